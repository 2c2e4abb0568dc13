//! Where each host keeps its hooks, and putting guard there or taking it out.

mod entries;
mod json_edit;
mod launch;
mod pairing;
mod plugin;
mod probe;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::places::Places;
pub use entries::{Entry, Layout, Shape};
pub use launch::{Launch, find_program};
pub use pairing::{pair_git_permissions, unpair_git_permissions};
pub use probe::Workbench;
pub use settings::{Settings, Syntax, read_if_present, replace_file};

/// Several hosts run the call when a hook times out, so this is far above a snapshot's own limit.
pub const TIMEOUT_SECONDS: u64 = 120;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
}

/// Something that keeps guard from working.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub what: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            remedy: remedy.into(),
        }
    }
}

/// What `guard install` and `guard doctor` know about a host.
pub struct Setup {
    /// The client's name on `PATH`.
    pub program: &'static str,
    /// The user's settings folder.
    pub folder: fn(&Places) -> PathBuf,
    /// Below `folder`.
    pub user_file: &'static str,
    /// Below the project. Teams commit it.
    pub project_file: &'static str,
    /// Below the project, for a host with a file that stays on one machine.
    pub personal_file: Option<&'static str>,
    pub wiring: Wiring,
    /// What the person must still do after `guard install`.
    pub next_step: fn(Scope) -> Option<&'static str>,
    /// What would make the host skip the hook that is in this file.
    pub obstacles: fn(&Registration, &Places) -> Result<Vec<Problem>>,
    /// The payload before a shell command in a folder.
    pub sample: fn(&str, &str) -> Value,
    /// The JSON pointers to where the host reads "deny", and the reason.
    pub denial: [&'static str; 2],
}

pub enum Wiring {
    /// Entries in a JSON settings file.
    Entries(Layout),
    /// A JavaScript file of guard's own.
    Plugin,
}

/// guard as one of a host's files holds it.
#[derive(Debug)]
pub struct Registration {
    pub file: PathBuf,
    pub scope: Scope,
    /// How the host starts guard before a tool call.
    pub launch: Launch,
    pub entries: Vec<Entry>,
    /// What it lacks that `guard install` would write.
    pub gap: Option<String>,
    /// What mends it, where `guard install` does not.
    pub remedy: Option<&'static str>,
}

impl Setup {
    pub fn is_present(&self, places: &Places) -> bool {
        (self.folder)(places).is_dir() || find_program(self.program).is_some()
    }

    /// The files that the host loads hooks from. `guard install` writes to the first.
    pub fn files(&self, scope: Scope, places: &Places) -> Vec<PathBuf> {
        match scope {
            Scope::User => vec![(self.folder)(places).join(self.user_file)],
            // In the home folder, the project's files would be the user's.
            Scope::Project if places.project == places.home => Vec::new(),
            Scope::Project => (self.personal_file.into_iter().chain([self.project_file]))
                .map(|file| places.project.join(file))
                .collect(),
        }
    }

    /// Returns whether the file changed. No `launch` takes guard out.
    pub fn register(&self, file: &Path, launch: Option<&Launch>) -> Result<bool> {
        match &self.wiring {
            Wiring::Entries(layout) => layout.register(file, launch),
            Wiring::Plugin => plugin::register(file, launch),
        }
    }

    pub fn registration(&self, file: &Path, scope: Scope) -> Result<Option<Registration>> {
        match &self.wiring {
            Wiring::Entries(layout) => layout.registration(file, scope),
            Wiring::Plugin => plugin::registration(file, scope),
        }
    }
}
