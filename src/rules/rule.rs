//! What a rule says of itself, and what it reports.

use super::command::Command;
use super::risk::Risk;
use crate::model::database::DatabaseWrites;
use crate::model::stake::Stake;
use crate::shell::Script;

/// In rising order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Runs after a quiet save that never holds it up.
    Lossy,
    /// Runs after a quiet save that must succeed, as before a recursive delete.
    MustSave,
    Destructive,
    /// Put to the person, with no override needed. Only `decide/` can tell whether it applies.
    Asks,
    BeyondUndo,
}

impl Class {
    /// As in JSON output and the docs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lossy => "lossy",
            Self::MustSave => "must-save",
            Self::Destructive => "destructive",
            Self::Asks => "asks",
            Self::BeyondUndo => "beyond-undo",
        }
    }
}

/// Where the harm is done, which says what a rule means in a container or on another machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    /// To the disk that the command runs on. In a container that holds no work, there is none.
    WhereItRuns,
    /// To a server, wherever the command runs.
    OnAServer,
    /// A secret reaches the model, and no snapshot has a part in it.
    Disclosure,
}

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub class: Class,
    /// Completes "BLOCKED by guard (id): ...".
    pub reason: &'static str,
    /// Completes "Instead: ...", with commands in backticks. Empty for a [`Class::Lossy`] rule.
    pub instead: &'static str,
    /// Commands that it fires on, in the project that `tests/guard/rules/table.rs` sets up.
    pub examples: &'static [&'static str],
    pub near_misses: &'static [&'static str],
    /// The [`Command::name`]s that it checks. Empty means all.
    pub(super) commands: &'static [&'static str],
    pub(super) check: fn(&Command) -> Option<Risk>,
    pub pack: &'static str,
    pub(super) harm: Harm,
    /// A project's config cannot exempt a call from it.
    pub protects_guard: bool,
    pub only_if_strict: bool,
    /// Where the config lifts its denial, what is at stake must still be saved.
    pub saves_when_exempt: bool,
    /// It applies inside a script as if typed, since no save covers its harm.
    pub in_scripts: bool,
    /// Inside a script it has what is at stake saved, and denies only what cannot be.
    pub(super) saves_in_scripts: bool,
}

impl Rule {
    /// What a pack's rules leave unsaid, for `..PACK` at the end of each.
    pub(super) const fn in_pack(pack: &'static str) -> Self {
        Self {
            id: "",
            class: Class::Destructive,
            reason: "",
            instead: "",
            examples: &[],
            near_misses: &[],
            commands: &[],
            check: |_| None,
            pack,
            harm: Harm::WhereItRuns,
            protects_guard: false,
            only_if_strict: false,
            saves_when_exempt: true,
            in_scripts: false,
            saves_in_scripts: false,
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
    /// The project's scripts that lead to `subject`.
    pub scripts: Vec<String>,
    /// A safer command for this very case, in place of the rule's general one.
    pub instead: Option<String>,
    pub stakes: Vec<Stake>,
    /// No entry of a project's config lifts it.
    pub is_beyond_project_config: bool,
    /// Lines that tell the agent what it may know of what it asked for.
    pub answer: Vec<String>,
}

impl Finding {
    pub(super) fn new(rule: &'static Rule, subject: &str, mut risk: Risk) -> Self {
        risk.stakes.dedup();
        Self {
            rule,
            class: rule.class,
            subject: subject.to_owned(),
            invocation: None,
            scripts: Vec::new(),
            instead: risk.advice.fitted(rule.instead),
            stakes: risk.stakes,
            is_beyond_project_config: rule.protects_guard || risk.is_outside_project,
            answer: risk.answer,
        }
    }
}

/// All that the rules saw and found.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Empty for a tool that is not a shell.
    pub script: Script,
    pub findings: Vec<Finding>,
    /// The paths that the call moves, if any of its steps may lose something. No stake names them,
    /// since their new places do not exist yet.
    pub touched: Vec<std::path::PathBuf>,
    pub database_writes: DatabaseWrites,
}
