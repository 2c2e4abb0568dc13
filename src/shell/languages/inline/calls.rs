//! Finds the calls that delete, run or open something, and records what a shell would have done.

use std::collections::{HashMap, HashSet};

use super::Console;
use super::Language::{self, JavaScript, Perl, Php, Python, Ruby};
use super::databases::{Databases, sets_variable};
use super::tokens::Token::{self, Command, Group, Mark, Member, Name};
use super::values::{MAX_EXPRESSION, keyword, positional};
use crate::model::word::{Redirect, RedirectKind, UNKNOWN, Word, is_hole, is_known};
use crate::programs::listed;
use crate::shell::eval::{CallSite, State, Walker};

#[derive(Clone, Copy)]
enum Effect {
    DeleteTree,
    /// A tree too, when it is passed `recursive`.
    Delete,
    Run,
    /// With None, the second argument gives the mode.
    Open(Option<RedirectKind>),
    ChangeFolder,
    /// This program does the same with the first two arguments.
    Like(&'static str),
}

const READ: Effect = Effect::Open(Some(RedirectKind::Read));
const OVERWRITE: Effect = Effect::Open(Some(RedirectKind::Overwrite));

/// The language, the names that the function must be called on (any, if empty; `-` for none), and
/// the function's names.
#[rustfmt::skip]
const CALLS: &[(Language, &str, &str, Effect)] = &[
    (Python, "", "rmtree remove_tree", Effect::DeleteTree),
    (Python, "os -", "remove", Effect::Delete),
    (Python, "", "unlink", Effect::Delete),
    (Python, "os -", "system popen", Effect::Run),
    (Python, "subprocess sp -", "run call", Effect::Run),
    (Python, "", "check_call check_output Popen getoutput getstatusoutput", Effect::Run),
    (Python, "", "open", Effect::Open(None)),
    (Python, "", "read read_text read_bytes dotenv_values", READ),
    (Python, "shutil", "copy copy2 copyfile", Effect::Like("cp")),
    (Python, "shutil", "move", Effect::Like("mv")),
    (Python, "os", "rename replace", Effect::Like("mv")),
    (Python, "", "write_text write_bytes", OVERWRITE),
    (Python, "os -", "chdir", Effect::ChangeFolder),
    (JavaScript, "", "rimraf rimrafSync removeSync emptyDir emptyDirSync", Effect::DeleteTree),
    (JavaScript, "rimraf", "sync", Effect::DeleteTree),
    (JavaScript, "fs fse fs-extra Deno", "remove", Effect::DeleteTree),
    (JavaScript, "", "rm rmSync rmdir rmdirSync unlink unlinkSync", Effect::Delete),
    (JavaScript, "child_process cp shell -", "exec", Effect::Run),
    (JavaScript, "", "execSync execFile execFileSync spawn spawnSync execa execaSync", Effect::Run),
    (JavaScript, "", "readFile readFileSync createReadStream readTextFile readTextFileSync", READ),
    (JavaScript, "", "writeFile writeFileSync createWriteStream", OVERWRITE),
    (JavaScript, "", "appendFile appendFileSync", Effect::Open(Some(RedirectKind::Append))),
    (JavaScript, "", "copyFile copyFileSync", Effect::Like("cp")),
    (JavaScript, "", "renameSync", Effect::Like("mv")),
    (JavaScript, "Bun", "file", READ),
    (JavaScript, "fs", "open openSync", Effect::Open(None)),
    (JavaScript, "process", "chdir", Effect::ChangeFolder),
    (Ruby, "", "rm_rf rm_r rmtree remove_dir remove_entry remove_entry_secure", Effect::DeleteTree),
    (Ruby, "File FileUtils", "delete unlink rm rm_f remove", Effect::Delete),
    (Ruby, "Kernel Process IO Open3 -", "system exec spawn popen popen3 capture2 capture2e capture3", Effect::Run),
    (Ruby, "File -", "open", Effect::Open(None)),
    (Ruby, "File IO", "read binread readlines foreach", READ),
    (Ruby, "File IO", "write binwrite", OVERWRITE),
    (Ruby, "Dir", "chdir", Effect::ChangeFolder),
    (Perl, "", "rmtree remove_tree", Effect::DeleteTree),
    (Perl, "", "unlink", Effect::Delete),
    (Perl, "", "system exec", Effect::Run),
    (Perl, "", "open", Effect::Open(None)),
    (Perl, "", "chdir", Effect::ChangeFolder),
    (Php, "-", "unlink", Effect::Delete),
    (Php, "-", "system exec shell_exec passthru", Effect::Run),
    (Php, "-", "file_get_contents readfile", READ),
    (Php, "-", "chdir", Effect::ChangeFolder),
];

pub struct Reader<'a> {
    pub walker: &'a mut Walker,
    pub language: Language,
    pub state: State,
    pub variables: HashMap<String, Vec<String>>,
    /// Which of their values these hold depends on branches, and those are not followed.
    pub reassigned: HashSet<String>,
    pub wants_certainty: bool,
    /// The pattern behind each item of a glob that does not recurse.
    pub globs: HashMap<String, String>,
    /// What dotenv has loaded into the environment.
    pub env_file: Option<String>,
    /// The framework's console that runs the code.
    pub console: Option<&'a Console>,
    pub databases: Databases,
    /// The real names behind `import a as b`.
    imports: HashMap<String, String>,
    pub source: &'a str,
}

impl<'a> Reader<'a> {
    pub fn new(walker: &'a mut Walker, language: Language, source: &'a str, state: State) -> Self {
        Self {
            walker,
            language,
            state,
            variables: HashMap::new(),
            reassigned: HashSet::new(),
            wants_certainty: false,
            globs: HashMap::new(),
            env_file: None,
            console: None,
            databases: Databases::default(),
            imports: HashMap::new(),
            source,
        }
    }

    pub fn read(&mut self, tokens: &[Token]) {
        self.bind_file_find(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..at], &tokens[at + 1..]);
            self.forget_hidden_connections(&tokens[at..]);
            match token {
                _ if self.walker.budget.over.is_some() => return,
                Group(open, inside) => {
                    if *open == '(' {
                        self.note_connection(before, inside);
                    }
                    self.bind_comprehension(inside);
                    self.bind_parameter(before, inside);
                    self.read(inside);
                }
                Command(text) => {
                    let text = self.interpolate(text);
                    self.run(&[text], self.state.clone());
                }
                Name("do") if !before.ends_with(&[Member]) => self.bind_parameter(before, after),
                Name(name) => {
                    self.bind(before, name, after);
                    self.databases.is_unsure |= sets_variable(name, after);
                    self.call(before, name, after);
                }
                _ => {}
            }
        }
    }

    /// In `[f(x) for x in items]`, the use of `x` comes first.
    fn bind_comprehension(&mut self, tokens: &[Token]) {
        if self.language != Python {
            return;
        }
        for at in 1..tokens.len() {
            if let (before, [Name(name), after @ ..]) = tokens.split_at(at)
                && (*name == "in" || before.ends_with(&[Name("for")]))
            {
                self.bind(before, name, after);
            }
        }
    }

    fn bind(&mut self, before: &[Token], name: &str, after: &[Token]) {
        if name == "in" {
            self.bind_walk(before, after);
            return;
        }
        let values = match (before, after) {
            (_, [Mark('='), Mark('=' | '>' | '~'), ..]) | ([.., Mark('.')], _) => return,
            // A keyword argument, or one of several targets.
            ([.., Mark(',')], [Mark('='), value @ ..]) => {
                if self.language == JavaScript {
                    self.bind_for_databases(name, statement(value));
                }
                vec![UNKNOWN.into()]
            }
            (_, [Mark('='), value @ ..]) => {
                self.bind_for_databases(name, statement(value));
                self.list(statement(value))
            }
            ([.., Name(real), Name("as")], _) => {
                self.imports.insert(name.to_owned(), (*real).to_owned());
                return;
            }
            ([value @ .., Name("as")], _) => {
                self.bind_for_databases(name, operand(value));
                vec![self.value(operand(value))]
            }
            (
                [.., Name("for" | "const" | "let")],
                [Name("in" | "of"), items @ Group('[' | '(', _), next @ ..],
            ) if !matches!(next, [Mark('.' | '+'), ..]) => self.list(std::slice::from_ref(items)),
            ([.., Name("for" | "const" | "let" | "var")], [Name("in" | "of"), items @ ..])
                if let Some(item) = self.loop_item(items) =>
            {
                vec![item]
            }
            ([.., Name("for")], _)
            | (_, [Name("in" | "of"), ..] | [Mark('+' | '/' | '.'), Mark('='), ..]) => {
                if !self.variables.contains_key(name)
                    || matches!(before, [.., Name("if" | "not" | "assert")])
                {
                    return;
                }
                vec![UNKNOWN.into()]
            }
            _ => return,
        };
        self.set(name, values);
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        let old = self.variables.insert(name.to_owned(), values);
        if old.is_some_and(|old| Some(&old) != self.variables.get(name)) {
            self.reassigned.insert(name.to_owned());
        }
    }

    fn call(&mut self, before: &[Token], name: &str, after: &[Token]) {
        let may_be_call =
            matches!(after, [Group(..) | Token::Text { .. }, ..]) || self.language.is_shell_like();
        if !may_be_call || matches!(before, [.., Name("def" | "function" | "sub")]) {
            return;
        }
        let receiver = match before {
            [receiver @ .., Member] if self.language == Php => operand(receiver),
            [receiver @ .., Mark('.')] if self.language != Php => operand(receiver),
            _ => &[],
        };
        let effect = self.effect_of(receiver, name);
        if effect.is_none() {
            self.database_call(before, name, after);
        }
        let args = match after {
            [Group('(', args), ..] => args,
            _ if self.language.is_shell_like() => statement(after),
            _ => return,
        };
        self.record_delete_request(receiver, name, args);
        if let Some(file) = self.shown_env_file(receiver, name, after) {
            self.open(Some(RedirectKind::Read), &[file], None);
        }
        let Some(effect) = effect else {
            return;
        };
        self.wants_certainty =
            matches!(effect, Effect::DeleteTree) || keyword(args, "recursive").is_some();
        let mut arguments: Vec<_> = positional(args).map(|arg| self.list(arg)).collect();
        if self.is_method_of_path(receiver, name, arguments.is_empty()) {
            arguments.insert(0, vec![self.value(receiver)]);
        } else if let Some(path) = keyword(args, "path").or(keyword(args, "args")) {
            arguments.insert(0, self.list(path));
        } else if (name, args) == ("unlink", &[]) {
            arguments.extend(self.item_in("$_").map(|item| vec![item]));
        }
        let start = before.len() - receiver.len() - usize::from(!receiver.is_empty());
        for value in arguments.iter_mut().flatten() {
            let path = self.rejoined(std::mem::take(value));
            *value = self.narrowed(path, &before[..start], after);
        }
        self.apply(effect, arguments, args);
        self.wants_certainty = false;
    }

    fn effect_of(&self, receiver: &[Token], name: &str) -> Option<Effect> {
        let real = |name| self.imports.get(name).map_or(name, String::as_str);
        let owner = match receiver {
            [] => "-",
            [.., Name(owner)] => real(*owner),
            [.., Name("require" | "__import__"), Group(_, module)] => match &module[..] {
                [Token::Text { text, .. }] => text.trim_start_matches("node:"),
                _ => "",
            },
            _ => "",
        };
        let name = real(name);
        let mut calls = CALLS
            .iter()
            .filter(|(language, _, names, _)| *language == self.language && listed(names, name));
        let (.., effect) =
            calls.find(|(_, owners, ..)| owners.is_empty() || listed(owners, owner))?;
        Some(*effect)
    }

    /// Whether the path is what the method is called on, as in `Path("a").unlink()`.
    fn is_method_of_path(&self, receiver: &[Token], name: &str, has_no_arguments: bool) -> bool {
        let is_path = match receiver {
            [Name(name)] => self.variables.contains_key(*name),
            [.., Name("Path"), Group(..)] | [Group(..)] => true,
            _ => false,
        };
        let opens_path = self.language == Python && name == "open" && is_path;
        let writes_path = matches!(name, "write_text" | "write_bytes" | "read_text");
        !receiver.is_empty() && (has_no_arguments || opens_path || writes_path)
    }

    fn apply(&mut self, effect: Effect, mut arguments: Vec<Vec<String>>, args: &[Token]) {
        match effect {
            Effect::DeleteTree | Effect::Delete => {
                if !self.language.is_shell_like() {
                    arguments.truncate(1);
                }
                let recursive =
                    keyword(args, "recursive").is_some_and(|value| value != [Name("false")]);
                let recursive = recursive || matches!(effect, Effect::DeleteTree);
                // Without arguments it is only named, as in an import.
                if !arguments.is_empty() || matches!(args, [_, ..]) {
                    let values = arguments.concat().into_iter();
                    let targets = if recursive {
                        values.map(Word::literal).collect()
                    } else {
                        values.flat_map(|value| self.files(&value)).collect()
                    };
                    self.walker.record_delete(
                        targets,
                        recursive,
                        &mut CallSite::new(self.source),
                        &self.state,
                    );
                }
            }
            Effect::Run => {
                let mut state = self.state.clone();
                if let Some(folder) = keyword(args, "cwd").or(keyword(args, "chdir")) {
                    state = state.in_folder(&self.value(folder));
                }
                // After a command that a shell reads comes only a callback or a mode.
                if arguments
                    .first()
                    .is_some_and(|first| matches!(&first[..], [text] if text.contains(' ')))
                {
                    arguments.truncate(1);
                }
                self.run(&arguments.concat(), state);
            }
            Effect::Open(kind) => {
                let mode = keyword(args, "mode").map(|mode| self.value(mode));
                match arguments.split_first() {
                    // A loop's variable holds each of its items.
                    Some((paths, rest)) if paths.len() > 1 => {
                        for path in paths {
                            self.open(
                                kind,
                                &[vec![path.clone()], rest.concat()].concat(),
                                mode.clone(),
                            );
                        }
                    }
                    _ => self.open(kind, &arguments.concat(), mode),
                }
            }
            Effect::Like(program) => {
                if let [from, to, ..] = &arguments[..] {
                    let words = [&["--".to_owned()], &from[..], to].concat();
                    let words: Vec<_> = words.into_iter().map(Word::literal).collect();
                    self.walker.record(
                        program,
                        &words,
                        &mut CallSite::new(self.source),
                        &self.state,
                    );
                }
            }
            Effect::ChangeFolder => {
                self.state = self.state.clone().in_folder(&arguments.concat().concat())
            }
        }
    }

    fn run(&mut self, command: &[String], state: State) {
        let mut site = CallSite::new(self.source);
        self.walker
            .in_subshell(state, |walker, state| match command {
                [] => vec![state],
                [first, ..] if command.len() == 1 || first.contains(' ') => {
                    walker.run_text(&command.join("\n"), state)
                }
                _ => walker.run_program(
                    &command.iter().map(Word::literal).collect::<Vec<_>>(),
                    &mut site,
                    state,
                ),
            });
    }

    fn open(&mut self, kind: Option<RedirectKind>, values: &[String], mode: Option<String>) {
        let (path, mode) = match (self.language, values) {
            (Perl, [_, both]) => {
                let path = both.trim_start_matches(['<', '>', '+', ' ']);
                (path, &both[..both.len() - path.len()])
            }
            (Perl, [_, mode, path, ..]) | (_, [path, mode, ..]) => (path.as_str(), mode.as_str()),
            (_, [path]) => (path.as_str(), mode.as_deref().unwrap_or("r")),
            _ => return,
        };
        let kind = kind.unwrap_or(match mode.as_bytes() {
            [b'a', ..] | [b'>', b'>', ..] => RedirectKind::Append,
            [b'w' | b'>', ..] => RedirectKind::Overwrite,
            _ => RedirectKind::Read,
        });
        let mut files = self.files(path);
        // The end of a name is enough to tell a secret, but only a whole name can be saved.
        let can_tell = |path: &str| !path.ends_with(is_hole) || self.find_of(path).is_some();
        files.retain(|it| is_known(&it.text) || (kind == RedirectKind::Read && can_tell(&it.text)));
        if !files.is_empty() {
            let mut site = CallSite::new(self.source);
            site.redirects
                .extend(files.into_iter().map(|target| Redirect { kind, target }));
            self.walker.record_site(&mut site, &self.state);
        }
    }
}

/// The start of `tokens`, up to the end of the statement.
pub fn statement<'a, 'b>(tokens: &'a [Token<'b>]) -> &'a [Token<'b>] {
    let goes_on = |at: &usize| match tokens[..=*at] {
        [.., Mark('+'), Mark('\n')] => true,
        [.., Mark(';' | '\n')] => false,
        _ => true,
    };
    let longest = tokens.len().min(MAX_EXPRESSION + 1);
    let tokens = &tokens[..(0..longest).take_while(goes_on).count()];
    let is_modifier =
        |token: &Token| matches!(token, Name("if" | "unless" | "or" | "and" | "do" | "end"));
    match tokens.iter().position(is_modifier) {
        Some(at) if !tokens.contains(&Name("else")) => &tokens[..at],
        _ => tokens,
    }
}

/// The end of `tokens`, back to the start of its last operand, such as `a.b("c").d`.
pub fn operand<'a, 'b>(tokens: &'a [Token<'b>]) -> &'a [Token<'b>] {
    let is_linked = |pair: &&[Token]| match pair {
        [Name("with" | "in" | "return" | "if" | "not"), _] => false,
        _ => matches!(
            pair,
            [Mark('.') | Member, _] | [_, Mark('.') | Member] | [Name(_) | Group(..), Group(..)]
        ),
    };
    let links = tokens
        .windows(2)
        .rev()
        .take(MAX_EXPRESSION)
        .take_while(is_linked)
        .count();
    &tokens[tokens.len().saturating_sub(links + 1)..]
}
