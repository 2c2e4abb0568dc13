//! What the analysis of a command finds.

use std::path::PathBuf;

use crate::model::location::Location;
use crate::model::word::{Redirect, RedirectKind, Word};
use crate::programs::effect::{self, Effect};

#[derive(Debug, Clone, Default)]
pub struct Script {
    /// In the order that they would run. One that may run in several directories is listed for each.
    pub invocations: Vec<Invocation>,
    /// The text after the `#` of each real comment in the command itself.
    pub comments: Vec<String>,
    /// Some text did not parse, so `invocations` includes guesses from a scan of its words.
    pub not_parsed: bool,
    /// A function pipes into or backgrounds itself.
    pub fork_bomb: bool,
    /// It has a loop that may run a step more often than `invocations` lists it.
    pub repeats: bool,
    pub(super) detaches: bool,
}

impl Script {
    /// Whether it is sure to change no file. A tool that is no shell has an empty script, which is.
    pub fn only_reads(&self) -> bool {
        !self.not_parsed && !self.fork_bomb && self.invocations.iter().all(Invocation::only_reads)
    }

    /// Whether something that it starts may still run when the call returns.
    pub fn goes_on_in_background(&self) -> bool {
        self.detaches
    }

    pub fn append(&mut self, later: Self) {
        self.invocations.extend(later.invocations);
        self.comments.extend(later.comments);
        self.not_parsed |= later.not_parsed;
        self.fork_bomb |= later.fork_bomb;
        self.detaches |= later.detaches;
        self.repeats |= later.repeats;
    }
}

/// One program with its wrappers (`sudo`, `env`, `timeout`, `xargs`, `sh -c` and so on) removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Invocation {
    /// Without its folder or `.exe`. Empty when it cannot be known, for a bare redirection, and for
    /// a command such as `sh -c` or `ssh` whose own commands follow.
    pub program: String,
    pub args: Vec<Word>,
    /// Where it runs, when that can be known.
    pub dir: Option<PathBuf>,
    /// Otherwise how that path begins, as `/tmp/run-` after `cd /tmp/run-$$`.
    pub dir_start: Option<String>,
    pub redirects: Vec<Redirect>,
    /// Variables set for it by a prefix, `env` or an earlier `export`.
    pub env: Vec<(String, Word)>,
    /// The text of a heredoc, here-string or piped `echo`.
    pub stdin: Option<String>,
    /// The files that it reads as its input, through `<` or a piped `cat`.
    pub stdin_files: Vec<PathBuf>,
    /// The files that its arguments name and this call has written, with their text.
    pub written: Vec<(PathBuf, std::rc::Rc<String>)>,
    /// Files of variables that were sourced or loaded for it, in order. Their values are not in
    /// `env`, and whether they win over it is not known.
    pub env_files: Vec<PathBuf>,
    /// One of them was read without `set -a` or make's `export`, so a program may not get its values.
    pub env_files_stay_in_shell: bool,
    /// Its user or variables may differ in other ways, as after `sudo`, `unset` or `direnv exec`.
    pub env_unsure: bool,
    /// The project's scripts that it was reached through, outermost first, as a person would name them.
    pub scripts: Vec<String>,
    pub stdout: Stdout,
    /// For `cp`, a secret file that a test has shown to be missing if this runs.
    pub absent: Option<PathBuf>,
    /// The simple command as it was written, wrappers included.
    pub source: String,
    pub location: Location,
    /// It comes from the word scan of text that did not parse.
    pub guessed: bool,
    /// More may run than `program` says: it is unknown, a file such as `./test`, or behind a wrapper
    /// with work of its own.
    pub may_do_more: bool,
}

/// Where a program's output goes, apart from the files in its `redirects`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Stdout {
    #[default]
    Shown,
    /// A substitution or `/dev/null` takes it, at once or at the end of a pipe.
    Captured,
    /// The next few commands of its pipe, each as its program and arguments with spaces between.
    Piped(Vec<String>),
}

impl Invocation {
    /// The subcommand, if the program is guard.
    pub fn guard_verb(&self) -> Option<&str> {
        let first = self.args.first().filter(|_| self.program == "guard");
        first.map(|it| it.text.as_str())
    }

    pub fn is_remote(&self) -> bool {
        self.location.is_remote()
    }

    /// Whether its arguments and redirections leave open which files it changes.
    pub fn is_opaque(&self) -> bool {
        self.effect() == Effect::Opaque
    }

    /// Whether it writes to files that its arguments name, and not only through redirections.
    pub fn writes_operands(&self) -> bool {
        self.effect() == Effect::WritesNamed
    }

    pub fn only_reads(&self) -> bool {
        let is_harmless =
            |it: &Redirect| it.kind == RedirectKind::Read || effect::is_stream(&it.target.text);
        self.effect() == Effect::Reads && self.redirects.iter().all(is_harmless)
    }

    fn effect(&self) -> Effect {
        let changes_programs =
            |(name, value): &(String, Word)| effect::changes_programs(name, &value.text);
        match self.program.as_str() {
            _ if self.may_do_more || self.env.iter().any(changes_programs) => Effect::Opaque,
            "" => Effect::Reads,
            program => effect::of(program, &self.args),
        }
    }
}
