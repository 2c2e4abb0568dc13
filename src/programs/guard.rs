//! The arguments of `guard undo`, `redo` and `rewind`. The command line reads them, and so does the hook when an agent runs one.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use jiff::Timestamp;

use crate::model::text::{quoted_path, quoted_word};
use crate::model::when;

#[derive(Debug, Clone, Parser)]
pub enum TakingBack {
    /// Take back the agent's last turn, or a part of it. Later edits stay
    Undo(Undo),
    /// Take back the last undo or rewind. Later edits stay
    Redo(Redo),
    /// Make the worktree, index and branch what they were at a moment, whoever changed them
    Rewind(Rewind),
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Undo {
    /// The id of any call in the turn, or the start of it [default: the last turn that changed something]
    pub id: Option<String>,
    /// Take back only that call, not its turn
    #[arg(long, requires = "id", conflicts_with = "since")]
    pub call: bool,
    /// Take back all that one conversation changed since then: 20m, 2h, yesterday, 14:30
    #[arg(long, value_name = "TIME", value_parser = when::parse)]
    pub since: Option<Timestamp>,
    /// Take back only the hunks that touch these lines of today's file: 36-40, or 38
    #[arg(long, value_name = "A-B", value_parser = parse_lines, requires = "paths", conflicts_with = "patch")]
    pub lines: Option<RangeInclusive<usize>>,
    /// Ask for each hunk, as `git add -p` does
    #[arg(short, long)]
    pub patch: bool,
    /// Leave git's conflict markers where lines were changed again since
    #[arg(long)]
    pub merge: bool,
    /// Take back each database that the turn changed, whatever changed it and even if it has changed since
    #[arg(long, conflicts_with_all = ["no_data", "paths", "patch"])]
    pub data: bool,
    /// Take back no database
    #[arg(long)]
    pub no_data: bool,
    #[command(flatten)]
    pub consent: Consent,
    /// Take back only these files and folders. The rest is left for the next undo
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Redo {
    /// The id that the undo or rewind printed, or the start of it [default: the last that still stands]
    pub id: Option<String>,
    /// Leave git's conflict markers where lines were changed again since
    #[arg(long)]
    pub merge: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Debug, Clone, clap::Args)]
pub struct Rewind {
    /// A snapshot's id, the message of a `guard snapshot`, or a time: 20m, 2h, yesterday, 14:30
    #[arg(value_name = "ID|MESSAGE|TIME")]
    pub id: String,
    /// Also rewind the files that git ignores, and the databases that guard has saved
    #[arg(long)]
    pub data: bool,
    #[command(flatten)]
    pub consent: Consent,
    /// Rewind only these files and folders
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Consent {
    /// Print the plan and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Ask nothing, and go ahead even where conflicting lines, later rows or a pushed commit go too. They are saved first
    #[arg(short, long)]
    pub force: bool,
}

fn parse_lines(text: &str) -> Result<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let numbers = first.trim().parse().ok().zip(last.trim().parse().ok());
    let lines = numbers
        .map(|(first, last)| first..=last)
        .filter(|it| *it.start() > 0 && !it.is_empty());
    lines.context("write lines as 36-40 or 38, counting from 1")
}

impl TakingBack {
    /// None if guard would refuse these arguments.
    pub fn of_arguments<'a>(arguments: impl Iterator<Item = &'a str>) -> Option<Self> {
        Self::try_parse_from(std::iter::once("guard").chain(arguments)).ok()
    }

    pub fn verb(&self) -> &'static str {
        match self {
            Self::Undo(_) => "undo",
            Self::Redo(_) => "redo",
            Self::Rewind(_) => "rewind",
        }
    }

    pub fn consent(&self) -> Consent {
        match self {
            Self::Undo(Undo { consent, .. })
            | Self::Redo(Redo { consent, .. })
            | Self::Rewind(Rewind { consent, .. }) => *consent,
        }
    }

    pub fn leaves_markers(&self) -> bool {
        matches!(
            self,
            Self::Undo(Undo { merge: true, .. }) | Self::Redo(Redo { merge: true, .. })
        )
    }

    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Undo(Undo { paths, .. }) | Self::Rewind(Rewind { paths, .. }) => paths,
            Self::Redo(_) => &[],
        }
    }

    /// For a person to copy, with `option` added and with other paths if given. It has neither `--dry-run` nor `--force`.
    pub fn command(&self, option: Option<&str>, paths: Option<&[PathBuf]>) -> String {
        let mut words = vec![format!("guard {}", self.verb())];
        match self {
            Self::Undo(undo) => {
                words.extend(undo.id.iter().map(quoted_word));
                words.extend(undo.call.then(|| "--call".to_owned()));
                words.extend(undo.since.map(|time| format!("--since {time}")));
                if let Some(lines) = &undo.lines {
                    words.push(format!("--lines {}-{}", lines.start(), lines.end()));
                }
                words.extend(undo.patch.then(|| "--patch".to_owned()));
                words.extend((undo.data && paths.is_none()).then(|| "--data".to_owned()));
                words.extend(undo.no_data.then(|| "--no-data".to_owned()));
            }
            Self::Redo(redo) => words.extend(redo.id.iter().map(quoted_word)),
            Self::Rewind(rewind) => {
                words.push(quoted_word(&rewind.id));
                words.extend(rewind.data.then(|| "--data".to_owned()));
            }
        }
        words.extend(self.leaves_markers().then(|| "--merge".to_owned()));
        words.extend(option.map(str::to_owned));
        let paths = paths.unwrap_or(self.paths());
        words.extend((!paths.is_empty()).then(|| "--".to_owned()));
        words.extend(paths.iter().map(|path| quoted_path(path)));
        words.join(" ")
    }
}
