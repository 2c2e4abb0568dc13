//! Decides what a program's name means: a wrapper, a shell, an interpreter, or the end of the trail.

use super::command::program_name;
use super::runners::{git, launchers, per_item, wrappers};
use super::state::ARGUMENTS;
use super::words::holes::Hole;
use super::{CallSite, State, Walker, builtins};
use crate::model::call::Language;
use crate::model::word::{Word, is_hole, is_known, joined};
use crate::programs::wrappers::{Container, unwrap};
use crate::programs::{effect, listed};
use crate::shell::languages::inline::{self, Console};
use crate::shell::languages::windows::{self, Flavor};
use crate::shell::scripts;

const SHELLS: &str = "sh bash zsh dash ksh ash mksh fish csh tcsh";

pub fn is_shell(path: &str) -> bool {
    listed(SHELLS, program_name(path))
}

impl Walker {
    pub fn run_program(&mut self, words: &[Word], site: &mut CallSite, state: State) -> Vec<State> {
        let Some((first, args)) = words.split_first() else {
            self.record_site(site, &state);
            return vec![state];
        };
        let program = program_name(&first.text);
        site.may_do_more |= program.is_empty() || !effect::is_system_program(&first.text);
        self.script.detaches |= effect::detaches(program, args);
        self.deeper(|walker| match unwrap(program, args) {
            Some(wrapped) => {
                if wrapped.wrapper.is_judged {
                    let own = &args[..args.len() - wrapped.command.len()];
                    walker.record(program, own, site, &state);
                }
                wrappers::run_wrapped(walker, program, &wrapped, site, state)
            }
            None => walker.run_unwrapped(first, args, site, state),
        })
    }

    fn run_unwrapped(
        &mut self,
        first: &Word,
        args: &[Word],
        site: &mut CallSite,
        state: State,
    ) -> Vec<State> {
        let program = program_name(&first.text);
        if let Some(subcommand) = program.strip_prefix("git-").filter(|name| !name.is_empty()) {
            let args = [&[Word::literal(subcommand)], args].concat();
            return self.run_unwrapped(&Word::literal("git"), &args, site, state);
        }
        if is_shell(program) || self.holes.is_variable(&first.text, "SHELL") {
            return vec![self.run_shell(program, args, site, state)];
        }
        if let Some(container) = Container::started_by(program, args) {
            return vec![wrappers::run_container(
                self, program, &container, site, state,
            )];
        }
        match program {
            "xargs" | "gxargs" => return vec![per_item::run_xargs(self, args, site, state)],
            "parallel" => return vec![per_item::run_parallel(self, args, site, state)],
            "eval" => self.record_shell(&joined(args), site, &state),
            _ if windows::is_command(program, args) => {
                return vec![
                    Flavor::PowerShell
                        .shell(self)
                        .run_typed(first, args, site, state),
                ];
            }
            _ => self.record(program, args, site, &state),
        }
        if let Some(states) = builtins::run_builtin(self, program, args, &state) {
            return states;
        }
        if program.is_empty() {
            self.run_default(first, args, site, &state);
            self.run_printed_program(first, args, site.source, &state);
        }
        match program {
            "find" | "gfind" => return vec![per_item::run_find(self, args, site.source, state)],
            "fd" | "fdfind" => per_item::run_fd(self, args, site.source, &state),
            "git" => git::run_for_git(self, args, site.source, &state),
            "uv" if args.last().is_some_and(|script| script.text == "-")
                && args[0].text == "run" =>
            {
                inline::run_inline(self, Language::Python, &[], site.source, &state)
            }
            // An unknown word may be empty or a wrapper, as in `$SUDO rm`.
            "" if first.text.chars().all(is_hole)
                && args
                    .first()
                    .is_some_and(|next| next.text.starts_with(char::is_alphabetic)) =>
            {
                self.in_subshell(state.clone(), |walker, state| {
                    walker.run_program(args, site, state)
                });
            }
            _ if first.text.contains('/')
                && self.files.content_of(&first.text, &state).is_some() =>
            {
                self.run_written_file(first, args, site, &state);
            }
            "npm" | "pnpm" | "yarn" | "bun" | "make" | "gmake" | "just" | "npm-run-all"
            | "run-s" | "run-p" | "turbo" => {
                scripts::run_tasks(self, program, args, site.source, &state);
                if program == "bun" {
                    inline::run_inline(self, Language::JavaScript, args, site.source, &state);
                }
            }
            "node" if args.first().is_some_and(|it| it.text == "--run") => {
                let run = ["run", "--ignore-scripts"].map(Word::literal);
                scripts::run_tasks(
                    self,
                    "npm",
                    &[&run, &args[1..]].concat(),
                    site.source,
                    &state,
                );
            }
            _ if let Some(console) = Console::of(program, args, &state) => {
                inline::run_console(self, console, site.source, &state)
            }
            _ if let Some(language) = Language::of(program) => {
                inline::run_inline(self, language, args, site.source, &state)
            }
            _ if let Some(flavor) = Flavor::of(program) => {
                flavor.shell(self).run_arguments(args, &state)
            }
            _ => {
                launchers::run_launched(self, program, args, &state);
                if first.text.contains('/') {
                    scripts::run_executable(self, first, args, &state);
                } else {
                    scripts::run_from_path(self, program, args, &state);
                }
            }
        }
        vec![self.printer().finish(program, args, state)]
    }

    /// `${COMPOSE:-docker compose} down` runs its default, unless the variable is set outside.
    fn run_default(&mut self, first: &Word, args: &[Word], site: &mut CallSite, state: &State) {
        let written = self.holes.shown(&first.text);
        let Some(default) = literal_default(&written) else {
            return;
        };
        let mut words: Vec<_> = default.split_whitespace().map(Word::literal).collect();
        words.extend_from_slice(args);
        self.in_subshell(state.clone(), |walker, state| {
            walker.run_program(&words, site, state)
        });
    }

    /// make's `$(shell command -v podman || echo docker) rm` runs any program that it may print.
    fn run_printed_program(&mut self, first: &Word, args: &[Word], source: &str, state: &State) {
        let Some(Hole::OutputOf(command)) = self.holes.only(&first.text).cloned() else {
            return;
        };
        for output in scripts::possible_outputs(self, &command, state) {
            let mut words: Vec<_> = output.split_whitespace().map(Word::literal).collect();
            if words
                .first()
                .is_none_or(|it| program_name(&it.text).is_empty())
            {
                continue;
            }
            words.extend_from_slice(args);
            let source = source.replacen(&first.text, &output, 1);
            self.in_subshell(state.clone(), |walker, state| {
                walker.run_program(&words, &mut CallSite::new(&source), state)
            });
        }
    }

    /// Records a command that hands `text` to a shell. What is unknown in it may be more commands.
    pub fn record_shell(&mut self, text: &str, site: &mut CallSite, state: &State) {
        site.may_do_more |= !is_known(text);
        self.record_site(site, state);
    }

    /// Runs a file that the command wrote earlier, with the interpreter on its first line.
    fn run_written_file(&mut self, file: &Word, args: &[Word], site: &mut CallSite, state: &State) {
        let content = self.files.content_of(&file.text, state).unwrap_or_default();
        let interpreter = content
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("#!"));
        let mut words: Vec<_> = interpreter
            .unwrap_or("sh")
            .split_whitespace()
            .map(Word::literal)
            .collect();
        words.extend([file].into_iter().chain(args).cloned());
        self.run_program(&words, site, state.clone());
    }

    fn run_shell(
        &mut self,
        program: &str,
        args: &[Word],
        site: &mut CallSite,
        mut state: State,
    ) -> State {
        let (flags, operands) = shell_flags(args);
        let operand = operands.first().map(|word| word.text.as_str());
        let from_stdin = !flags.contains('c') && (flags.contains('s') || operand.is_none());
        let text = match operand {
            _ if flags.contains('n') => None,
            _ if from_stdin => state.stdin.as_deref().cloned(),
            Some(text) if flags.contains('c') => Some(text.to_owned()),
            _ => operand.and_then(|file| self.files.content_of(file, &state).as_deref().cloned()),
        };
        let Some(text) = text.filter(|text| text.contains(|c: char| !is_hole(c) && c != '\n'))
        else {
            self.record(program, args, site, &state);
            if let Some(file) = operand.filter(|_| !flags.contains(['n', 'c', 's'])) {
                let words = [&[Word::literal(program)], args].concat();
                scripts::run_operand(self, file, &words, &state);
            } else if from_stdin && !flags.contains('n') {
                scripts::run_stdin(self, program, operands, &state);
            }
            state.print(None, &mut self.budget);
            return state.ending(None);
        };
        self.record_shell(&text, site, &state);
        // With no name, it is `$SHELL`.
        let is_zsh = program == "zsh" || (program.is_empty() && state.is_zsh);
        let mut parameters = operands
            .iter()
            .skip(usize::from(flags.contains('c')))
            .map(|word| word.text.clone());
        self.in_subshell(state, |walker, state| {
            let mut state = state.in_new_shell().in_zsh(is_zsh);
            state.exits_on_error = flags.contains('e');
            if from_stdin {
                state.stdin = None;
            } else if let Some(name) = parameters.next() {
                state.set("BASH_SOURCE", vec![name.clone()]);
                state.set("0", vec![name]);
            }
            state.set(ARGUMENTS, parameters.collect());
            walker.run_script(&text, state)
        })
    }
}

/// The `text` of `${NAME:-text}` or `${NAME:=text}`, unless it has an expansion of its own.
fn literal_default(written: &str) -> Option<&str> {
    let inner = written.strip_prefix("${")?.strip_suffix('}')?;
    let (name, default) = inner.split_once(['-', '='])?;
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    if !name.trim_end_matches(':').chars().all(is_in_name) || default.contains(['$', '`']) {
        return None;
    }
    Some(default.trim_matches(['"', '\'']))
}

/// The letters of a shell's short options, and its operands.
fn shell_flags(mut args: &[Word]) -> (String, &[Word]) {
    let mut flags = String::new();
    while let [option, rest @ ..] = args
        && option.text.starts_with(['-', '+'])
    {
        let text = option.text.as_str();
        let is_long = text.starts_with("--");
        let has_value =
            matches!(text, "--rcfile" | "--init-file") || (!is_long && text.ends_with(['o', 'O']));
        args = rest.get(usize::from(has_value)..).unwrap_or_default();
        match text {
            "-" | "--" => break,
            "--command" => flags.push('c'),
            _ if !is_long => flags.extend(text.strip_prefix('-')),
            _ => {}
        }
    }
    (flags, args)
}
