//! The one shared rule set.
//!
//! `judge` turns each invocation or file tool into a [`Command`]: its options parsed, and the
//! files that it changes resolved. Every [`Rule`] for that command then gets to check it.

mod advice;
mod arrivals;
mod changes;
mod command;
mod disposable;
mod earlier;
mod files;
mod find;
mod git;
mod itself;
mod judge;
mod options;
mod programs;
mod scratch;
mod secrets;
mod settings;
mod strict;
mod system;
mod target;
mod wrapped;

pub use judge::{judge_prompt, judge_tool};
pub use secrets::Secrets;

use crate::shell::Script;
use crate::stake::Stake;
use advice::Advice;
use command::Command;

/// The part of the config that changes what the built-in rules find.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub strict: bool,
    pub secrets: Secrets,
}

/// In rising order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Runs after a quiet save that never holds it up.
    Lossy,
    /// Runs after a quiet save that must succeed, as before a recursive delete.
    MustSave,
    Destructive,
    BeyondUndo,
}

impl Class {
    /// As in JSON output and the docs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lossy => "lossy",
            Self::MustSave => "must-save",
            Self::Destructive => "destructive",
            Self::BeyondUndo => "beyond-undo",
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub class: Class,
    /// Completes "BLOCKED by guard (id): ...".
    pub reason: &'static str,
    /// Completes "Instead: ...", with commands in backticks. Empty for a [`Class::Lossy`] rule.
    pub instead: &'static str,
    /// Commands that it fires on, in the project that `fixtures/cases/project.sh` builds.
    pub examples: &'static [&'static str],
    pub near_misses: &'static [&'static str],
    /// The [`Command::name`]s that it checks. Empty means all.
    commands: &'static [&'static str],
    check: fn(&Command) -> Option<Hit>,
}

/// What a rule's check found.
#[derive(Debug, Default)]
struct Hit {
    stakes: Vec<Stake>,
    advice: Advice,
    /// The loss is on another machine, where nothing can be saved.
    remote: bool,
}

impl Hit {
    /// A hit, unless nothing is at stake.
    fn if_any(stakes: impl IntoIterator<Item = Stake>) -> Option<Self> {
        let hit: Self = stakes.into_iter().collect();
        (!hit.stakes.is_empty()).then_some(hit)
    }
}

impl FromIterator<Stake> for Hit {
    fn from_iter<I: IntoIterator<Item = Stake>>(stakes: I) -> Self {
        Self {
            stakes: stakes.into_iter().collect(),
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    /// The rule's class, or a stricter one, as over `ssh`.
    pub class: Class,
    /// The command of a chain, or the path, that the rule fired on.
    pub subject: String,
    /// The index in [`Judgement::script`] of the invocation that it fired on.
    pub invocation: Option<usize>,
    /// A safer command for this very case, in place of the rule's general one.
    pub instead: Option<String>,
    pub stakes: Vec<Stake>,
}

/// All that the rules saw and found.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Empty for a tool that is not a shell.
    pub script: Script,
    pub findings: Vec<Finding>,
    /// A routine command loses data, and guard cannot tell where.
    pub has_unknown_target: bool,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    let families = [
        git::worktree::RULES,
        git::checkout::RULES,
        git::revert::RULES,
        git::refs::RULES,
        git::history::RULES,
        git::push::RULES,
        git::linked::RULES,
        files::delete::RULES,
        files::write::RULES,
        system::RULES,
        secrets::RULES,
        itself::RULES,
        strict::RULES,
    ];
    families.into_iter().flatten()
}

/// Whether a folder of this name holds only what a build can make again.
pub fn is_rebuildable(name: &std::ffi::OsStr) -> bool {
    const NAMES: [&str; 19] = [
        "node_modules",
        "dist",
        "build",
        "out",
        ".next",
        ".nuxt",
        ".turbo",
        ".cache",
        ".parcel-cache",
        "coverage",
        ".vite",
        ".svelte-kit",
        "target",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".tox",
        ".venv",
    ];
    NAMES.iter().any(|known| name == *known)
}
