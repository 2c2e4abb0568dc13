//! The builtins that change the shell itself: its directory, variables, options and flow.

use std::path::Path;
use std::rc::Rc;

use super::command::{joined, texts};
use super::holes::{UNKNOWN, is_hole, is_known};
use super::options::Options;
use super::parameters::assigned_name;
use super::state::{ARGUMENTS, Jump, State};
use super::syntax::{Token, is_name};
use super::walk::Walker;
use super::{Origin, Word};

const DIRECTORY_STACK: &str = "DIRSTACK";

impl Walker {
    /// None when `program` is not one of them.
    pub fn run_builtin(
        &mut self,
        program: &str,
        args: &[Word],
        state: &State,
    ) -> Option<Vec<State>> {
        let mut state = state.clone().ending(Some(true));
        match program {
            "cd" | "pushd" | "popd" => return Some(self.change_folder(program, args, state)),
            "eval" => {
                return Some(self.run_text(&joined(Options::parse(args, "").operands), state));
            }
            "source" | "." => {
                let text = self.content_of(&args.first()?.text, &state)?;
                return Some(self.run_script(&text, state));
            }
            "exit" => state = jump(state, Jump::Exit, args),
            "return" => state = jump(state, Jump::Return, args),
            "break" => state.jump = Some(Jump::Break),
            "continue" => state.jump = Some(Jump::Continue),
            "true" | ":" | "export" | "local" | "declare" | "typeset" | "readonly" => {}
            "false" => state.succeeded = Some(false),
            "test" | "[" => state.succeeded = None,
            "set" => set(args, &mut state),
            "shopt" if texts(args).contains(&"dotglob") => {
                state.globs_dot_files = args[0].text == "-s"
            }
            "let" => {
                state.forget_counters(&joined(args));
                state.succeeded = None;
            }
            "shift" => self.shift(args, &mut state),
            "read" => self.read(args, &mut state),
            "mapfile" | "readarray" => self.read_lines(args, &mut state),
            "getopts" => [texts(args).get(1)?, "OPTARG"]
                .iter()
                .for_each(|name| state.put(name, None)),
            "unset" => args
                .iter()
                .for_each(|name| state.set(&name.text, Vec::new())),
            "printf" if args.first()?.text == "-v" => state.put(&args.get(1)?.text, None),
            "trap" => {
                if let [action, _, ..] = Options::parse(args, "").operands
                    && action.text != "-"
                {
                    Rc::make_mut(state.traps.get_or_insert_default())
                        .insert(action.text.as_str().into());
                }
            }
            "alias" => {
                for (name, text) in args.iter().filter_map(|arg| arg.text.split_once('=')) {
                    self.functions
                        .aliases
                        .insert(name.to_owned(), text.to_owned());
                }
            }
            _ => return None,
        }
        Some(vec![state])
    }

    /// Performs `export`, `local` or the like, whose assignments are not split, and returns its words.
    pub fn declare(&mut self, tokens: &[Token], state: &mut State) -> Vec<Word> {
        let builtin = tokens[0].source.as_str();
        let has_flag = |flag| {
            tokens.iter().any(|token| {
                token
                    .source
                    .as_str()
                    .strip_prefix('-')
                    .is_some_and(|flags| flags.contains(flag))
            })
        };
        let exports = builtin == "export" || has_flag('x');
        let is_local = !matches!(builtin, "export" | "readonly") && !has_flag('g');
        // References and associative arrays are not followed.
        let is_followed = !has_flag('n') && !has_flag('A');
        let mut words = vec![Word::literal(builtin)];
        for token in &tokens[1..] {
            let start = words.len();
            if let Some(name) = assigned_name(token) {
                self.assign(name, token, state);
                let value = state.value(name).unwrap_or_default();
                words.push(Word::new(format!("{name}={value}"), Origin::Expanded));
            } else {
                words.extend(self.expand_words(std::slice::from_ref(token), state));
            }
            for word in &words[start..] {
                let (name, value) = word.text.split_once('=').unzip();
                let name = name.unwrap_or(&word.text);
                if !is_name(name) {
                    continue;
                }
                match value {
                    _ if !is_followed => state.put(name, None),
                    Some(value) if assigned_name(token).is_none() => {
                        state.set(name, vec![value.to_owned()])
                    }
                    None if builtin == "local" => state.set(name, Vec::new()),
                    _ => {}
                }
                if is_local {
                    self.functions.declare_local(name);
                }
                if let Some(values) = self.values_of(name, state).filter(|_| exports) {
                    state.export(name, values);
                }
            }
        }
        words
    }

    /// Gives the state after a success and, unless the folder is sure to exist, after a failure.
    fn change_folder(&mut self, program: &str, args: &[Word], state: State) -> Vec<State> {
        let here = self
            .values_of("PWD", &state)
            .unwrap_or_else(|| vec![UNKNOWN.into()]);
        let mut stack = self.values_of(DIRECTORY_STACK, &state).unwrap_or_default();
        let operand = Options::parse(args, "").operands.first();
        let target = match (program, operand.map(|word| word.text.as_str())) {
            ("popd", None) => stack.pop(),
            ("cd", None) => state.value("HOME").map(str::to_owned),
            (_, Some("-")) => state.value("OLDPWD").map(str::to_owned),
            (_, target) => target
                .filter(|target| !target.starts_with('+'))
                .map(str::to_owned),
        };
        let target = target.unwrap_or(UNKNOWN.into());
        let mut moved = state.clone().in_folder(&target);
        self.budget
            .spend(moved.dir.as_ref().map_or(0, |dir| dir.as_os_str().len()));
        if program == "pushd" {
            stack.extend_from_slice(&here);
        }
        if program != "cd" {
            moved.set(DIRECTORY_STACK, stack);
        }
        moved.set("OLDPWD", here);

        let was_made = self.made_folders.contains(Path::new(&target));
        if was_made || moved.dir.as_deref().is_some_and(|dir| self.is_folder(dir)) {
            return vec![moved];
        }
        vec![moved, state.ending(Some(false))]
    }

    fn shift(&mut self, args: &[Word], state: &mut State) {
        let count = args.first().map_or(Ok(1), |count| count.text.parse());
        let rest = self
            .values_of(ARGUMENTS, state)
            .zip(count.ok())
            .and_then(|(values, count)| {
                let (dropped, rest) = values.split_at_checked(count)?;
                dropped
                    .iter()
                    .all(|value| !value.contains(UNKNOWN))
                    .then(|| rest.to_vec())
            });
        match rest {
            Some(rest) => state.set(ARGUMENTS, rest),
            None => state.put(ARGUMENTS, None),
        }
    }

    fn read(&mut self, args: &[Word], state: &mut State) {
        let options = Options::parse(args, "-a -d -i -n -N -p -t -u");
        let mut names = texts(options.operands);
        if names.is_empty() {
            names.push(options.value("-a").unwrap_or("REPLY"));
        }
        names.iter().for_each(|name| state.put(name, None));
        state.succeeded = None;
        let Some(input) = state.stdin.clone().filter(|_| !options.has("-a -n -N -u")) else {
            return;
        };
        let (mut line, rest) = input.split_once(['\n', '\0']).unwrap_or((&input, ""));
        // A line that is not known stands for any number of lines, so it is never used up.
        if is_known(line) && self.budget.spend(rest.len()) {
            state.succeeded = Some(!input.is_empty());
            state.stdin = Some(Rc::new(rest.to_owned()));
        }
        if input.is_empty() || (names.len() > 1 && line.contains(is_hole)) {
            return;
        }
        let separators = state.value("IFS").unwrap_or(" \t").to_owned();
        for (index, name) in names.iter().enumerate() {
            line = line.trim_matches(|c: char| c.is_whitespace() && separators.contains(c));
            let separates = |c| index + 1 < names.len() && separators.contains(c);
            let (value, rest) = line.split_once(separates).unwrap_or((line, ""));
            state.set(name, vec![value.to_owned()]);
            line = rest;
        }
    }

    fn read_lines(&mut self, args: &[Word], state: &mut State) {
        let options = Options::parse(args, "-d -n -O -s -u -C -c");
        let name = options
            .operands
            .first()
            .map_or("MAPFILE", |name| &name.text);
        match state
            .stdin
            .clone()
            .filter(|input| self.budget.spend(input.len()))
        {
            Some(input) => state.set(name, input.lines().map(str::to_owned).collect()),
            None => state.put(name, None),
        }
    }
}

fn jump(mut state: State, jump: Jump, args: &[Word]) -> State {
    state.jump = Some(jump);
    state.ending(
        args.first()
            .and_then(|code| code.text.parse().ok())
            .map(|code: u8| code == 0),
    )
}

fn set(args: &[Word], state: &mut State) {
    let mut rest = args;
    while let [option, later @ ..] = rest {
        let text = option.text.as_str();
        if text == "--" || !text.starts_with(['-', '+']) {
            let values = if text == "--" { later } else { rest };
            return state.set(
                ARGUMENTS,
                values.iter().map(|value| value.text.clone()).collect(),
            );
        }
        let named = later.first().filter(|_| text.ends_with('o'));
        if text.contains('e') || named.is_some_and(|name| name.text == "errexit") {
            state.exits_on_error = text.starts_with('-');
        }
        rest = &later[usize::from(named.is_some())..];
    }
}
