//! The user's and the project's settings, merged.

mod file;
mod keys;
mod limits;
mod pattern;

use std::path::PathBuf;

pub use limits::{EXCLUDED, Limits};
pub use pattern::{Deadline, Pattern};

use crate::model::places::{self, Places};
use crate::model::text;
use crate::secrets::Secrets;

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
    /// Those of them that only the project's files name.
    pub disabled_by_project: Vec<String>,
    /// A warning shows once in this many hits. At least 1.
    pub warning_throttle: u64,
    pub overrides: Overrides,
    pub commit_guard: bool,
    pub mask_secrets: bool,
    /// How the project's files make guard more lenient, such as ".guard.json:3 disables git.clean".
    pub loosened: Vec<String>,
    /// What is wrong in the files, each with its name, line and cause.
    pub problems: Vec<String>,
}

/// The part of the config that changes what the built-in rules find.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub strict: bool,
    pub secrets: Secrets,
    /// The masks in this call that guard has shown to any conversation. No file sets it.
    pub shown_masks: Vec<String>,
}

/// What the config needs to know of a built-in rule. The rules hand it down.
#[derive(Debug, Clone, Copy)]
pub struct BuiltInRule {
    pub id: &'static str,
    /// A project's config cannot exempt a call from such a rule.
    pub protects_guard: bool,
}

/// The rules that an entry of `disable` names.
pub type RuleLookup = fn(&str) -> Vec<BuiltInRule>;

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
    /// No comment is needed where a snapshot can hold the whole stake.
    Auto,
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
            disabled_by_project: Vec::new(),
            warning_throttle: 10,
            overrides: Overrides::Comment,
            commit_guard: false,
            mask_secrets: true,
            loosened: Vec::new(),
            problems: Vec::new(),
        }
    }
}

impl Config {
    /// Never fails: what is broken is left out and named in `problems`.
    pub fn load(places: &Places, rules: RuleLookup) -> Self {
        let mut config = Self::default();
        let user_file = places.user_config.to_string_lossy();
        config.merge_file(
            &places.user_config,
            &text::printable(&user_file),
            false,
            rules,
        );
        let misplaced = places.vault.join("config.json");
        if misplaced.exists() && misplaced != places::resolve(&places.user_config) {
            let problem = format!(
                "{} is not read: move it to {user_file}",
                misplaced.display()
            );
            config.problems.push(text::printable(&problem));
        }
        config.snapshots.may_prune = config.problems.is_empty();
        let launched_in = launch_folder(places);
        for folder in launched_in.iter().chain([&places.project]) {
            for path in PROJECT_FILES.map(|name| folder.join(name)) {
                config.merge_file(&path, &text::path_from(&places.project, &path), true, rules);
            }
        }
        config
    }

    /// As [`Self::is_disabled`], for a finding that may be beyond a project's config.
    pub fn lifts(&self, id: &str, is_beyond_project_config: bool) -> bool {
        let is_projects = || self.disabled_by_project.iter().any(|it| it == id);
        self.is_disabled(id) && !(is_beyond_project_config && is_projects())
    }

    pub fn is_disabled(&self, id: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == id)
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
