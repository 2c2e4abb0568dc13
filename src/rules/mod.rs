//! The one shared rule set.

mod secrets;

pub use secrets::Secrets;

use crate::call::Tool;
use crate::places::Places;
use crate::shell::Script;
use crate::stake::Stake;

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

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub class: Class,
    /// Completes "BLOCKED by guard (id): ...".
    pub reason: &'static str,
    /// Completes "Instead: ...".
    pub instead: &'static str,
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

/// All that the rules saw and found. The hook decides from it and `guard check` prints it.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Empty for a tool that is not a shell.
    pub script: Script,
    pub findings: Vec<Finding>,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    std::iter::empty()
}

/// Applies the built-in rules to a tool call. It changes nothing.
pub fn judge_tool(_tool: &Tool, _policy: &Policy, _places: &Places) -> anyhow::Result<Judgement> {
    todo!()
}

/// Finds the secrets that a prompt mentions with `@` or attaches.
pub fn judge_prompt(
    _text: &str,
    _attachments: &[std::path::PathBuf],
    _policy: &Policy,
    _places: &Places,
) -> Vec<Finding> {
    todo!()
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
