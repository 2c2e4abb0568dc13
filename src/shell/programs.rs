//! Decides what a program's name means: a wrapper, a shell, an interpreter, or the end of the trail.

use super::command::{Site, program_name};
use super::holes::is_hole;
use super::inline::Language;
use super::options::listed;
use super::state::{ARGUMENTS, State};
use super::walk::Walker;
use super::windows::{self, Flavor};
use super::{Word, wrappers};

const SHELLS: &str = "sh bash zsh dash ksh ash mksh fish csh tcsh";

impl Walker {
    pub fn run_program(&mut self, words: &[Word], site: &mut Site, state: State) -> Vec<State> {
        let Some((first, args)) = words.split_first() else {
            self.record_site(site, &state);
            return vec![state];
        };
        self.deeper(
            |walker| match wrappers::unwrap(program_name(&first.text), args) {
                Some(wrapped) => walker.run_wrapped(&wrapped, site, state),
                None => walker.run_unwrapped(first, args, site, state),
            },
        )
    }

    fn run_unwrapped(
        &mut self,
        first: &Word,
        args: &[Word],
        site: &mut Site,
        state: State,
    ) -> Vec<State> {
        let program = program_name(&first.text);
        if let Some(subcommand) = program.strip_prefix("git-").filter(|name| !name.is_empty()) {
            let args = [&[Word::literal(subcommand)], args].concat();
            return self.run_unwrapped(&Word::literal("git"), &args, site, state);
        }
        if listed(SHELLS, program) || self.holes.is_variable(&first.text, "SHELL") {
            return vec![self.run_shell(program, args, site, state)];
        }
        if let Some(container) = wrappers::Container::started_by(program, args) {
            return vec![self.run_container(program, &container, site, state)];
        }
        match program {
            "xargs" | "gxargs" => return vec![self.run_xargs(args, site, state)],
            "parallel" => return vec![self.run_parallel(args, site, state)],
            "eval" => self.record_site(site, &state),
            _ if windows::is_command(program, args) => {
                return vec![self.run_as_windows(first, args, site, state)];
            }
            _ => self.record(program, args, site, &state),
        }
        if let Some(states) = self.run_builtin(program, args, &state) {
            return states;
        }
        match program {
            "find" | "gfind" => return vec![self.run_find(args, site.source, state)],
            "fd" | "fdfind" => self.run_fd(args, site.source, &state),
            "git" => self.run_for_git(args, site.source, &state),
            "uv" if args.last().is_some_and(|script| script.text == "-")
                && args[0].text == "run" =>
            {
                self.run_inline(Language::Python, &[], site.source, &state)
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
            _ if first.text.contains('/') && self.content_of(&first.text, &state).is_some() => {
                self.run_written_file(first, args, site, &state);
            }
            _ if let Some(language) = Language::of(program) => {
                self.run_inline(language, args, site.source, &state)
            }
            _ if let Some(flavor) = Flavor::of(program) => {
                self.run_windows_shell(flavor, args, &state)
            }
            _ => self.run_launched(program, args, &state),
        }
        vec![self.finish(program, args, state)]
    }

    /// Runs a file that the command wrote earlier, with the interpreter on its first line.
    fn run_written_file(&mut self, file: &Word, args: &[Word], site: &mut Site, state: &State) {
        let content = self.content_of(&file.text, state).unwrap_or_default();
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
        site: &mut Site,
        mut state: State,
    ) -> State {
        let (flags, operands) = shell_flags(args);
        let operand = operands.first().map(|word| word.text.as_str());
        let from_stdin = !flags.contains('c') && (flags.contains('s') || operand.is_none());
        let text = match operand {
            _ if flags.contains('n') => None,
            _ if from_stdin => state.stdin.as_deref().cloned(),
            Some(text) if flags.contains('c') => Some(text.to_owned()),
            _ => operand.and_then(|file| self.content_of(file, &state).as_deref().cloned()),
        };
        let Some(text) = text.filter(|text| text.contains(|c: char| !is_hole(c) && c != '\n'))
        else {
            self.record(program, args, site, &state);
            self.print(None, &mut state);
            return state.ending(None);
        };
        self.record_site(site, &state);
        let mut parameters = operands
            .iter()
            .skip(usize::from(flags.contains('c')))
            .map(|word| word.text.clone());
        self.in_subshell(state, |walker, state| {
            let mut state = state.in_new_shell();
            state.exits_on_error = flags.contains('e');
            if from_stdin {
                state.stdin = None;
            } else if let Some(name) = parameters.next() {
                state.set("0", vec![name]);
            }
            state.set(ARGUMENTS, parameters.collect());
            walker.run_script(&text, state)
        })
    }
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
