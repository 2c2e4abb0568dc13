//! Finds every program that a command line would run. It executes nothing.

mod braces;
mod builtins;
mod command;
mod escapes;
mod expand;
mod functions;
mod git;
pub mod glob;
mod holes;
mod inline;
mod launchers;
mod limits;
mod loops;
mod options;
mod output;
mod parameters;
mod per_item;
mod programs;
mod state;
mod syntax;
mod walk;
mod windows;
mod wrappers;

use std::path::{Path, PathBuf};

use crate::call::Dialect;
use crate::places::Places;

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
    /// The simple command as it was written, wrappers included.
    pub source: String,
    /// It runs on another machine or in a container, as under `ssh` or `docker exec`.
    pub remote: bool,
    /// In a new container, all that it can write to outside itself, when that is known.
    pub mounts: Option<std::rc::Rc<[Mount]>>,
    /// It comes from the word scan of text that did not parse.
    pub guessed: bool,
}

/// One argument after expansion. Braces, globs that match and split variables give a word each.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Word {
    /// The value without quotes. What cannot be known stays as written, such as `$DIR/out`.
    pub text: String,
    /// The exact name, when a glob matched one that is not UTF-8.
    pub raw: Option<std::ffi::OsString>,
    pub origin: Origin,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Written out, perhaps in quotes or braces.
    #[default]
    Literal,
    /// Known, through `~`, a variable or a substitution. A `mktemp` result is a made-up name in the
    /// folder that `mktemp` would use.
    Expanded,
    /// A name that this glob matched, or the glob itself when it matched nothing.
    Glob(String),
    /// Stands for what a `find` selects, as `{}` in `-exec` or through `| xargs`. Holds the
    /// arguments and directory of that `find`.
    Found(std::rc::Rc<Find>),
    /// Part of it cannot be known. `text[..known_prefix]` can.
    Unknown { known_prefix: usize },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Find {
    pub args: Vec<Word>,
    pub dir: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Mount {
    /// A path outside the container, or the name of a volume.
    pub source: Word,
    pub destination: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Redirect {
    pub kind: RedirectKind,
    pub target: Word,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RedirectKind {
    Read,
    Overwrite,
    Append,
}

/// An error names the limit that the text is over.
pub fn analyze(
    command: &str,
    dialect: Dialect,
    dir: &Path,
    places: &Places,
) -> anyhow::Result<Script> {
    let command = command.trim_start_matches('\u{feff}');
    let mut walker = walk::Walker::new(command);
    // The command's own private-use characters must not pass for holes that stand for something.
    let command = command.replace(holes::is_hole, &holes::UNKNOWN.to_string());
    let state = walker.first_state(dir, places);
    match dialect {
        Dialect::PowerShell => {
            walker.script.comments =
                walker.run_windows_text(&command, windows::Flavor::PowerShell, state);
        }
        Dialect::Posix => {
            let parsed = syntax::parse(&command)?;
            walker.script.comments = parsed.comments;
            let mut ends = Vec::new();
            walker.in_subshell(state, |walker, state| {
                ends = walker.run(&parsed.tree, vec![state]);
                ends.clone()
            });
            walker.run_uncalled_functions(&ends);
        }
    }
    match walker.budget.over {
        Some(limit) => Err(limit.into()),
        None => Ok(walker.script),
    }
}
