//! Runs one simple command: its assignments, its redirections, and the program that it names.

use std::path::Path;
use std::rc::Rc;

use super::words::parameters::assigned_name;
use super::{State, Walker, absence, builtins, conditions, functions, readers};
use crate::model::word::{Redirect, RedirectKind, UNKNOWN, Word, is_hole, is_known};
use crate::shell::escapes::quote;
use crate::shell::limits::STEP;
use crate::shell::syntax::{Node, Part, Redirection, Simple, Token};
use crate::shell::{Invocation, scripts};

/// The simple command that a program was reached from.
pub struct CallSite<'a> {
    pub source: &'a str,
    /// Handed to the first invocation that is recorded for the command.
    pub redirects: Vec<Redirect>,
    /// As [`Invocation::may_do_more`].
    pub may_do_more: bool,
}

impl<'a> CallSite<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            redirects: Vec::new(),
            may_do_more: false,
        }
    }
}

/// Shell text that gives these words back.
pub fn command_line(words: &[Word]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| quote(&word.text)).collect();
    quoted.join(" ")
}

/// Empty when it cannot be known.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name
        .strip_suffix(".exe")
        .or(name.strip_suffix(".EXE"))
        .unwrap_or(name);
    // `npx git-guard@1` runs this package's one program.
    if name.split('@').next() == Some("git-guard") {
        return "guard";
    }
    // macOS finds `GIT` too.
    let mut common = ["git", "rm", "find"].into_iter();
    let name = common
        .find(|it| it.eq_ignore_ascii_case(name))
        .unwrap_or(name);
    // zsh reads `=git` as the path of git.
    if is_known(name) {
        name.trim_start_matches('=')
    } else {
        ""
    }
}

impl Walker {
    pub fn run_simple(&mut self, command: &Simple, mut state: State) -> Vec<State> {
        if let [test] = &command.words[..]
            && let [Part::Opaque(parts, source)] = &test.parts[..]
            && self.is_in_script()
            && source.as_str().starts_with("[[")
        {
            let holds = conditions::bracketed(self, parts, &mut state);
            return vec![state.ending(holds)];
        }
        let is_assignment = |token: &&Token| assigned_name(token).is_some();
        let (assignments, tokens) = command
            .words
            .split_at(command.words.iter().take_while(is_assignment).count());
        let words = self.command_words(tokens, &mut state);
        let outer = state.clone();
        let mut may_fail = false;
        for (name, token) in assignments
            .iter()
            .filter_map(|token| Some((assigned_name(token)?, token)))
        {
            self.expander(&mut state).assign(name, token);
            // A variable that came from the environment stays exported.
            let is_exported = state.variable(name).is_some_and(|it| it.exported);
            state.env_unsure |= tokens.is_empty()
                && !is_exported
                && name != "PATH"
                && std::env::var_os(name).is_some();
            let has_result = state
                .value(name)
                .is_some_and(|value| !value.is_empty() && is_known(value));
            may_fail |= !has_result && token.source.as_str().contains(['(', '`']);
            if let Some(variable) = state.variable(name).filter(|_| !tokens.is_empty()) {
                state.export(name, variable.values.clone());
            }
        }
        // With no program to run, this is the result.
        state.succeeded = (!may_fail).then_some(true);
        let source = command.source.as_str();
        let mut states = self.with_redirections(
            &command.redirections,
            source,
            state,
            |walker, site, state| walker.run_words(&words, site, state),
        );
        for name in assignments
            .iter()
            .filter(|_| !tokens.is_empty())
            .filter_map(assigned_name)
        {
            states
                .iter_mut()
                .for_each(|state| state.put(name, outer.variable(name).cloned()));
        }
        states
    }

    fn command_words(&mut self, tokens: &[Token], state: &mut State) -> Vec<Word> {
        let Some(first) = tokens.first() else {
            return Vec::new();
        };
        if matches!(
            first.source.as_str(),
            "export" | "local" | "declare" | "typeset" | "readonly"
        ) {
            return builtins::declare(self, tokens, state);
        }
        // zsh would find no program in `$command`, but the host may have run bash after all.
        let keeps_values_whole = std::mem::take(&mut state.keeps_values_whole);
        let mut words = self.expander(state).words(&tokens[..1]);
        state.keeps_values_whole = keeps_values_whole;
        words.extend(self.expander(state).words(&tokens[1..]));
        // A default of several words is followed where the unknown program is run.
        if let Some(default) = default_of(&first.parts)
            && (!default.contains(' ') || first.source.as_str().contains(['"', '\'']))
            && let Some(program) = words.first_mut().filter(|word| !is_known(&word.text))
        {
            program.text = default.to_owned();
        }
        words
    }

    fn run_words(&mut self, words: &[Word], site: &mut CallSite, state: State) -> Vec<State> {
        let Some(first) = words.first() else {
            if !site.redirects.is_empty() {
                self.record_site(site, &state);
            }
            return vec![state];
        };
        if let Some(states) = absence::run_test(words, site.source, &state) {
            if !site.source.starts_with("[[") {
                self.record(&first.text, &words[1..], site, &state);
            }
            return states;
        }
        if site.source.starts_with("[[") || site.source.starts_with("((") {
            return vec![state.ending(None)];
        }
        scripts::run_sourced_function(self, words, &state);
        if self.functions.has(&first.text) {
            // Its definition may be out of scope, which would leave the program of that name.
            self.record(program_name(&first.text), &words[1..], site, &state);
        }
        match functions::run_defined(self, words, &state) {
            Some(states) => states,
            None => self.run_program(words, site, state),
        }
    }

    pub fn run_redirected(
        &mut self,
        body: &Node,
        redirections: &[Redirection],
        state: State,
    ) -> Vec<State> {
        let written: Vec<_> = redirections
            .iter()
            .map(|each| each.source.as_str())
            .collect();
        self.with_redirections(
            redirections,
            &written.join(" "),
            state,
            |walker, site, state| {
                if !site.redirects.is_empty() {
                    walker.record_site(site, &state);
                }
                walker.run(body, vec![state])
            },
        )
    }

    fn with_redirections(
        &mut self,
        redirections: &[Redirection],
        source: &str,
        mut state: State,
        work: impl FnOnce(&mut Self, &mut CallSite, State) -> Vec<State>,
    ) -> Vec<State> {
        let mut site = CallSite::new(source);
        let outer = state.clone();
        let (mut reads, mut writes, mut file) = (false, false, None);
        let mut discards = false;
        for redirection in redirections {
            let is_input = redirection.operator.starts_with('<');
            let content = self.open(redirection, &mut site, &mut state);
            if is_input && redirection.descriptor.unwrap_or(0) == 0 {
                reads = true;
                state.stdin = content;
                let file = site
                    .redirects
                    .last()
                    .filter(|_| redirection.operator == "<");
                state.stdin_files = file.and_then(|it| Some([state.path(&it.target.text)?].into()));
            } else if !is_input && redirection.descriptor.unwrap_or(1) == 1 {
                writes = true;
                discards = redirection.target.source.as_str() == "/dev/null";
                file = site
                    .redirects
                    .last()
                    .filter(|_| content.is_some())
                    .and_then(|last| state.path(&last.target.text));
                state.stdout = content;
            }
        }
        let start = self.script.invocations.len();
        let mut states = work(self, &mut site, state);
        if discards {
            readers::note_capture(&mut self.script.invocations[start..]);
        }
        if let Some((file, content)) = file.zip(self.any_output(&states)) {
            self.files.contents.insert(file, content);
        }
        for state in &mut states {
            if reads {
                state.stdin.clone_from(&outer.stdin);
                state.stdin_files.clone_from(&outer.stdin_files);
            }
            if writes {
                state.stdout.clone_from(&outer.stdout);
            }
        }
        states
    }

    /// Notes the files that a redirection names. Returns what it holds once open, if that is known.
    fn open(
        &mut self,
        redirection: &Redirection,
        site: &mut CallSite,
        state: &mut State,
    ) -> Option<Rc<String>> {
        if let Some(body) = &redirection.heredoc {
            return Some(Rc::new(self.expander(state).text(body.get()?).text));
        }
        if redirection.operator == "<<<" {
            return Some(Rc::new(
                self.expander(state).text(&redirection.target.parts).text + "\n",
            ));
        }
        let mut content = None;
        for target in self
            .expander(state)
            .words(std::slice::from_ref(&redirection.target))
        {
            let is_descriptor = target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
            let kind = match redirection.operator {
                "<&" | ">&" if is_descriptor => continue,
                "<" | "<&" => RedirectKind::Read,
                ">>" | "&>>" | "<>" => RedirectKind::Append,
                _ => RedirectKind::Overwrite,
            };
            content = match kind {
                RedirectKind::Read => self.files.content_of(&target.text, state),
                RedirectKind::Append => Some(
                    self.files
                        .content_of(&target.text, state)
                        .unwrap_or_else(|| Rc::new(format!("{UNKNOWN}\n"))),
                ),
                RedirectKind::Overwrite => Some(Rc::default()),
            };
            site.redirects.push(Redirect { kind, target });
        }
        content
    }

    /// Records a command that has no program of its own to judge: only its text and redirections.
    pub fn record_site(&mut self, site: &mut CallSite, state: &State) {
        self.record("", &[], site, state);
    }

    /// Records another language's delete as the `rm` that does the same. No target is an unknown one.
    pub fn record_delete(
        &mut self,
        mut targets: Vec<Word>,
        recursive: bool,
        site: &mut CallSite,
        state: &State,
    ) {
        if targets.is_empty() {
            targets.push(Word::literal(UNKNOWN));
        }
        for target in targets
            .iter_mut()
            .filter(|target| target.text.starts_with('-'))
        {
            target.text.insert_str(0, "./");
        }
        if recursive {
            targets.insert(0, Word::literal("-rf"));
        }
        self.record("rm", &targets, site, state);
    }

    pub fn record(&mut self, program: &str, args: &[Word], site: &mut CallSite, state: &State) {
        let stdin = state
            .stdin
            .as_deref()
            .filter(|text| text.contains(|c| !is_hole(c) && c != '\n'));
        let sizes = args
            .iter()
            .map(|arg| arg.text.as_str())
            .chain(state.exported().map(|(_, value)| value));
        let size: usize = sizes
            .chain(stdin.map(String::as_str))
            .chain(state.dir_start.as_deref())
            .chain([site.source])
            .map(|text| self.holes.shown_size(text) + STEP / 4)
            .sum();
        let size = size
            + state
                .stdin_files
                .as_ref()
                .map_or(0, |files| files.len() * STEP);
        let dir = state.dir.as_deref();
        if !self
            .budget
            .spend(STEP + size + dir.map_or(0, |dir| dir.as_os_str().len()))
        {
            return;
        }
        let holes = &self.holes;
        let filled = |redirect: Redirect| Redirect {
            target: holes.fill(&redirect.target),
            ..redirect
        };
        let variable =
            |(name, value): (&str, &str)| (name.to_owned(), holes.fill(&Word::literal(value)));
        self.script.invocations.push(Invocation {
            program: program.to_owned(),
            args: args.iter().map(|arg| holes.fill(arg)).collect(),
            dir: dir.map(Path::to_owned),
            dir_start: state.dir_start.as_deref().map(str::to_owned),
            redirects: site.redirects.drain(..).map(filled).collect(),
            env: state.exported().map(variable).collect(),
            stdin: stdin.map(|text| holes.shown(text)),
            stdin_files: state.stdin_files.as_deref().unwrap_or_default().to_vec(),
            env_files: state.env_files.as_deref().unwrap_or_default().to_vec(),
            env_files_stay_in_shell: state.env_files_stay_in_shell,
            env_unsure: state.env_unsure,
            written: self.files.named_by(args, state),
            scripts: self.scripts.open.clone(),
            stdout: Default::default(),
            absent: (state.absent.as_deref().filter(|_| program == "cp")).map(Path::to_owned),
            source: holes.shown(site.source),
            location: state.location.clone(),
            guessed: self.guessing,
            may_do_more: site.may_do_more || state.variable("PATH").is_some(),
        });
    }
}

/// The `git` of `${GIT:-git}`: the best guess at a program that a variable may replace.
fn default_of(parts: &[Part]) -> Option<&str> {
    match parts {
        [Part::DoubleQuoted(inner)] => default_of(inner),
        [Part::Parameter(parameter)] if parameter.operator.ends_with(['-', '=']) => {
            match &parameter.operand[..] {
                [Part::Bare(text) | Part::Quoted(text)] => Some(text),
                _ => None,
            }
        }
        _ => None,
    }
}
