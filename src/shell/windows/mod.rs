//! Follows PowerShell and `cmd` text from one command to the next. Every branch is taken.

mod commands;
mod tokens;

pub use self::commands::is_command;
use self::tokens::{Command, Piece, Scanner};
use super::command::{Site, joined};
use super::holes::{UNKNOWN, is_known};
use super::state::State;
use super::walk::Walker;
use super::{Origin, Redirect, RedirectKind, Word};

#[derive(Clone, Copy, PartialEq)]
pub enum Flavor {
    PowerShell,
    Cmd,
}

impl Flavor {
    pub fn of(program: &str) -> Option<Self> {
        let names = [
            ("pwsh", Self::PowerShell),
            ("powershell", Self::PowerShell),
            ("cmd", Self::Cmd),
        ];
        let (_, flavor) = names
            .into_iter()
            .find(|(name, _)| program.eq_ignore_ascii_case(name))?;
        Some(flavor)
    }
}

impl Walker {
    /// Follows `pwsh -Command ...` or `cmd /c ...`.
    pub fn run_windows_shell(&mut self, flavor: Flavor, args: &[Word], state: &State) {
        let introduces = |word: &Word| {
            let option = word.text.to_lowercase();
            match flavor {
                Flavor::PowerShell => option.len() > 1 && "-command".starts_with(&option),
                Flavor::Cmd => matches!(&*option, "/c" | "//c" | "/k" | "//k"),
            }
        };
        let start = args.iter().position(introduces).map(|at| at + 1);
        let start = start.or(args.iter().position(|arg| arg.text.contains(' ')));
        let text = match &args[start.unwrap_or(args.len())..] {
            [] => state.stdin.as_deref().cloned().unwrap_or_default(),
            [only] if only.text == "-" => state.stdin.as_deref().cloned().unwrap_or_default(),
            [only] => only.text.clone(),
            words if flavor == Flavor::PowerShell => joined(words),
            words => {
                let quoted = |word: &Word| {
                    if word.text.contains(' ') {
                        format!("\"{}\"", word.text)
                    } else {
                        word.text.clone()
                    }
                };
                words.iter().map(quoted).collect::<Vec<_>>().join(" ")
            }
        };
        self.run_windows_text(&text, flavor, state.clone());
    }

    /// Follows a Windows command that was typed into another shell, as it can be under Git Bash.
    pub fn run_as_windows(
        &mut self,
        first: &Word,
        args: &[Word],
        site: &mut Site,
        mut state: State,
    ) -> State {
        let words = [std::slice::from_ref(first), args].concat();
        self.run_windows_command(&words, Flavor::PowerShell, false, site, &mut state);
        state.ending(None)
    }

    /// Returns the comments in the text.
    pub fn run_windows_text(
        &mut self,
        text: &str,
        flavor: Flavor,
        mut state: State,
    ) -> Vec<String> {
        (state.stdin, state.stdout) = (None, None);
        let mut scanner = Scanner::new(text, flavor);
        if self.budget.spend(text.len() * 8) {
            match scanner.commands() {
                Ok(commands) => {
                    self.deeper(|walker| walker.run_windows_commands(&commands, flavor, &mut state))
                }
                Err(limit) => self.budget.over = Some(limit),
            }
        }
        self.script.not_parsed |= scanner.unclosed;
        scanner.comments
    }

    fn run_windows_commands(&mut self, commands: &[Command], flavor: Flavor, state: &mut State) {
        let mut lists_recursively = false;
        for command in commands {
            let mut words = &command.words[..];
            let mut variable = None;
            if let [target, equals, value @ ..] = words
                && let ([Piece::Variable(name)], [Piece::Bare(equals)]) = (&target[..], &equals[..])
                && equals.ends_with('=')
            {
                variable = Some(name);
                words = value;
            }
            let mut site = Site::new(&command.source);
            let mut expanded = self.windows_words(words, flavor, &mut site, state);
            if let Some(argument) = method_argument(words) {
                expanded.insert(1, self.windows_word(argument, flavor, state));
            }
            let is_value = !matches!(
                words.first().and_then(|word| word.first()),
                Some(Piece::Bare(_))
            );
            if let Some(name) = variable {
                // Branches are not told apart, so a second assignment leaves the value in doubt.
                let is_first = state.variable(name).is_none();
                let value = match &expanded[..] {
                    [value] if is_value && is_first => value.text.clone(),
                    _ => self.holes.written(&format!("${name}")).into(),
                };
                state.set(name, vec![value]);
            }
            if variable.is_none() || !is_value {
                let recursive_input = command.piped && lists_recursively;
                lists_recursively = recursive_input || expanded.iter().any(commands::is_recurse);
                self.run_windows_command(&expanded, flavor, recursive_input, &mut site, state);
            }
        }
    }

    fn windows_words(
        &mut self,
        words: &[Vec<Piece>],
        flavor: Flavor,
        site: &mut Site,
        state: &mut State,
    ) -> Vec<Word> {
        let mut expanded = Vec::new();
        let mut redirection = None;
        for pieces in words {
            if let [Piece::Bare(arrow)] = &pieces[..]
                && arrow.ends_with('>')
            {
                redirection = Some(if arrow.ends_with(">>") {
                    RedirectKind::Append
                } else {
                    RedirectKind::Overwrite
                });
                continue;
            }
            let word = self.windows_word(pieces, flavor, state);
            match redirection.take() {
                None => expanded.push(word),
                Some(_)
                    if word.text.starts_with('&')
                        || matches!(&*word.text.to_lowercase(), "nul" | "$null") => {}
                Some(kind) => site.redirects.extend(
                    self.windows_paths(&word, state)
                        .into_iter()
                        .map(|target| Redirect { kind, target }),
                ),
            }
        }
        expanded
    }

    fn windows_word(&mut self, pieces: &[Piece], flavor: Flavor, state: &mut State) -> Word {
        let mut word = Word::default();
        for piece in pieces {
            match piece {
                Piece::Bare(text) | Piece::Quoted(text) => word.text.push_str(text),
                Piece::Variable(name) => {
                    let value = self.windows_variable(name, state);
                    self.budget
                        .spend(value.len())
                        .then(|| word.text.push_str(&value));
                    word.origin = Origin::Expanded;
                }
                Piece::Block(commands) => {
                    self.deeper(|walker| walker.run_windows_commands(commands, flavor, state));
                    word.text.push(UNKNOWN);
                }
            }
        }
        word
    }

    fn windows_variable(&mut self, name: &str, state: &State) -> String {
        let name = match name {
            "null" | "true" | "false" => return format!("${name}"),
            "env:temp" | "env:tmp" | "env:tmpdir" => return state.temporary_folder().to_owned(),
            "home" | "env:home" | "env:userprofile" => "HOME",
            "pwd" | "env:cd" => "PWD",
            _ => name,
        };
        let value = self
            .values_of(name, state)
            .and_then(|mut values| values.pop());
        value.unwrap_or_else(|| self.holes.written(&format!("${name}")).into())
    }

    /// The paths on this machine that a word names. One on a drive or a share is unknown.
    fn windows_paths(&mut self, word: &Word, state: &State) -> Vec<Word> {
        let mut text = word.text.replace('\\', "/");
        if word.text.starts_with('\\') || matches!(text.as_bytes(), [_, b':', ..]) {
            // The last name is kept, since it may be a secret's.
            let (folder, name) = word.text.split_at(text.rfind('/').unwrap_or(text.len()));
            text = format!("{}{}", self.holes.written(folder), name.replace('\\', "/"));
        } else if let Some((rest, home)) = text.strip_prefix('~').zip(state.value("HOME")) {
            text = format!("{home}{rest}");
        }
        if is_known(&text) && text.contains(['*', '?']) {
            let mut state = state.clone();
            state.globs_dot_files = true;
            return self.glob_words(&text, &text.replace('[', "\\["), &state);
        }
        vec![Word::new(text, word.origin.clone())]
    }
}

/// The first argument of a call such as `[IO.File]::ReadAllText("a")`, unless it runs commands.
fn method_argument(words: &[Vec<Piece>]) -> Option<&[Piece]> {
    let [Piece::Bare(method), Piece::Block(inside)] = &words.first()?[..] else {
        return None;
    };
    let argument = inside.first()?.words.first()?;
    let is_value = |piece: &Piece| matches!(piece, Piece::Quoted(_) | Piece::Variable(_));
    (method.contains("]::") && argument.iter().all(is_value)).then_some(argument)
}
