//! The user's and the project's settings, merged.

mod file;
mod keys;
mod pattern;

use std::path::PathBuf;

pub use pattern::{Deadline, Pattern};

use crate::places::{self, Places};
use crate::rules::Policy;
use crate::snapshot::{Limits, Setting};
use crate::text;

pub const DISABLING_VARIABLES: [&str; 2] = ["GUARD_DISABLE", "OPENCODE_GIT_GUARD_DISABLE"];
pub const PROJECT_FILES: [&str; 2] = [".guard.json", ".claude/command-guard.json"];

#[derive(Debug)]
pub struct Config {
    pub policy: Policy,
    pub snapshots: Limits,
    pub rules: Vec<CustomRule>,
    pub safe_patterns: Vec<SafePattern>,
    /// The ids of the built-in rules that are switched off.
    pub disabled: Vec<String>,
    /// A warning shows once in this many hits. At least 1.
    pub warning_throttle: u64,
    pub overrides: Overrides,
    pub commit_guard: bool,
    /// How the project's files make guard more lenient, such as ".guard.json:3 disables git.clean".
    pub loosened: Vec<String>,
    /// What is wrong in the files, each with its name, line and cause.
    pub problems: Vec<String>,
}

/// An entry of `rules`.
#[derive(Debug)]
pub struct CustomRule {
    pub target: Target,
    pub pattern: Pattern,
    pub message: String,
    pub severity: Severity,
    /// The file and line, such as ".guard.json:4".
    pub origin: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Command,
    FilePath,
    ToolName,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug)]
pub struct SafePattern {
    pub pattern: Pattern,
    pub origin: String,
    pub from_project: bool,
}

/// What an override comment does, in rising order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overrides {
    Comment,
    Ask,
    Off,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            snapshots: Limits::default(),
            rules: Vec::new(),
            safe_patterns: Vec::new(),
            disabled: Vec::new(),
            warning_throttle: 10,
            overrides: Overrides::Comment,
            commit_guard: false,
            loosened: Vec::new(),
            problems: Vec::new(),
        }
    }
}

impl Config {
    /// Never fails: what is broken is left out and named in `problems`.
    pub fn load(places: &Places) -> Self {
        let mut config = Self::default();
        let user_file = places.user_config.to_string_lossy();
        config.merge_file(&places.user_config, &text::printable(&user_file), false);
        config.snapshots.may_prune = config.problems.is_empty();
        let launched_in = launch_folder(places);
        for folder in launched_in.iter().chain([&places.project]) {
            for path in PROJECT_FILES.map(|name| folder.join(name)) {
                config.merge_file(&path, &text::path_from(&places.project, &path), true);
            }
        }
        config
    }

    pub fn is_disabled(&self, id: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == id)
    }

    pub fn setting<'a>(&'a self, places: &'a Places) -> Setting<'a> {
        Setting {
            places,
            limits: &self.snapshots,
            secrets: &self.policy.secrets,
        }
    }
}

/// Where Claude Code was started, when that is not the project: a package of a monorepo, or the
/// repository around a submodule. command-guard keeps its config there.
fn launch_folder(places: &Places) -> Option<PathBuf> {
    let elsewhere = |folder: &PathBuf| *folder != places.project;
    places::launch_folder()
        .filter(elsewhere)
        .map(|folder| places::resolve(&folder))
        .filter(elsewhere)
}

/// The variable in guard's own environment that turns denials off, if one is set.
pub fn disabling_variable() -> Option<&'static str> {
    let is_set = |name: &&str| std::env::var(name).is_ok_and(|value| is_on(&value));
    DISABLING_VARIABLES.into_iter().find(is_set)
}

/// Whether this value of a disabling variable turns denials off.
pub fn is_on(value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    !["", "0", "false", "no", "off"].contains(&value.as_str())
}

/// Whether this rule protects guard itself. A project's config cannot exempt a call from it.
pub fn protects_guard(id: &str) -> bool {
    id.starts_with("guard.")
}
