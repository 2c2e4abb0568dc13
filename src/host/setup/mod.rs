//! Where each host keeps its hooks, and putting guard there or taking it out.

mod entries;
mod json_edit;
mod launch;
mod pairing;
pub(super) mod plugin;
mod probe;
mod settings;
pub mod skill;
pub mod status_line;
mod tables;
mod triggers;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::model::places::Places;
use crate::model::settings_files::SettingsFiles;
use crate::platform::paths::find_program;

pub use entries::{Entry, Layout, Shape};
pub use launch::Launch;
pub use pairing::{pair_git_permissions, unpair_git_permissions};
pub use probe::Workbench;
pub use settings::{
    Settings, Syntax, read_if_present, remove_empty_folders_above, remove_file, replace_file,
};

/// Several hosts run the call when a hook times out, so this is far above a snapshot's own limit.
pub const TIMEOUT_SECONDS: u64 = 120;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
}

impl Scope {
    pub fn install_command(self, host: &str) -> String {
        match self {
            Self::User => format!("guard install {host}"),
            Self::Project => format!("guard install {host} --project"),
        }
    }
}

pub const SCOPES: [Scope; 2] = [Scope::User, Scope::Project];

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
    /// For a client that loads another's files: the folder below the home that shows it is here.
    pub own_folder: Option<&'static str>,
    pub files: SettingsFiles,
    pub wiring: Wiring,
    /// The file below the home folder, and the keys in it, of a host that has a status line.
    pub status_line: Option<(&'static str, &'static [&'static str])>,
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
    /// A `[[hooks]]` table in a TOML file for each of these events.
    Tables(&'static [&'static str]),
    /// An item in a JSON file's one list of hooks for each of these events.
    Triggers(&'static [&'static str]),
    /// A JavaScript file of guard's own, with this source.
    Plugin(&'static str),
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
    /// Events that it works without, and that `guard install` would add.
    pub missing_events: Vec<&'static str>,
    /// What mends it, where `guard install` does not.
    pub remedy: Option<&'static str>,
}

impl Registration {
    pub fn new(file: &Path, scope: Scope, launch: Launch) -> Self {
        Self {
            file: file.to_owned(),
            scope,
            launch,
            entries: Vec::new(),
            gap: None,
            missing_events: Vec::new(),
            remedy: None,
        }
    }
}

impl Setup {
    pub fn folder(&self, places: &Places) -> PathBuf {
        self.files.at_home(self.files.folder, places)
    }

    pub fn is_present(&self, places: &Places) -> bool {
        let own_folder = self.own_folder.map(|it| places.home.join(it));
        own_folder.unwrap_or(self.folder(places)).is_dir() || find_program(self.program).is_some()
    }

    /// The files that the host loads hooks from. `guard install` writes to the first.
    pub fn files(&self, scope: Scope, places: &Places) -> Vec<PathBuf> {
        let files = match scope {
            Scope::User => vec![self.files.at_home(self.files.user, places)],
            // In the home folder, the project's files would be the user's.
            Scope::Project if places.project == places.home => Vec::new(),
            Scope::Project => (self.files.project.iter())
                .map(|file| places.project.join(file))
                .collect(),
        };
        match &self.wiring {
            Wiring::Entries(layout) => files.into_iter().flat_map(|it| layout.files(it)).collect(),
            _ => files,
        }
    }

    /// Returns whether the file changed. No `launch` takes guard out.
    pub fn register(&self, file: &Path, launch: Option<&Launch>) -> Result<bool> {
        match &self.wiring {
            Wiring::Entries(layout) => layout.register(file, launch),
            Wiring::Tables(events) => tables::register(file, events, launch),
            Wiring::Triggers(events) => triggers::register(file, events, launch),
            Wiring::Plugin(source) => plugin::register(file, source, launch),
        }
    }

    pub fn registration(&self, file: &Path, scope: Scope) -> Result<Option<Registration>> {
        match &self.wiring {
            Wiring::Entries(layout) => layout.registration(file, scope),
            Wiring::Tables(events) => tables::registration(file, events, scope),
            Wiring::Triggers(events) => triggers::registration(file, events, scope),
            Wiring::Plugin(source) => plugin::registration(file, source, scope),
        }
    }

    /// The user's and the project's.
    pub fn registrations(&self, places: &Places) -> impl Iterator<Item = Result<Registration>> {
        // A client that shares another's files has no registration unless it is installed itself.
        let is_absent = self.own_folder.is_some() && !self.is_present(places);
        let scopes: &[Scope] = if is_absent { &[] } else { &SCOPES };
        scopes.iter().flat_map(move |&scope| {
            let files = self.files(scope, places).into_iter();
            files.filter_map(move |file| self.registration(&file, scope).transpose())
        })
    }

    /// A problem for each of the host's files in which one of these JSON pointers leads to `true`.
    pub fn switched_off_by(&self, switches: &[&str], places: &Places) -> Result<Vec<Problem>> {
        let mut problems = Vec::new();
        for file in SCOPES.map(|scope| self.files(scope, places)).concat() {
            let settings = Settings::read(&file, Syntax::JsonWithComments)?.value;
            let is_on = |switch: &&&str| settings.pointer(switch) == Some(&Value::Bool(true));
            problems.extend(switches.iter().find(is_on).map(|switch| {
                let what = format!("{} sets {}", file.display(), switch[1..].replace('/', "."));
                Problem::new(what, "remove that key")
            }));
        }
        Ok(problems)
    }
}
