//! What happened lately in a project that no call's snapshot tells: denials, and who reverted what.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::vault::Vault;
use crate::platform::OrLog;
use crate::snapshot::model::Turn;

const MOST: usize = 200;

/// A kind of event, kept as a note with one line for each.
pub trait Event: Serialize + DeserializeOwned {
    const NOTE: &str;

    /// Oldest first.
    fn all(vault: &Vault, project: &Path) -> Vec<Self> {
        let text = std::fs::read_to_string(vault.note(project, Self::NOTE)).unwrap_or_default();
        text.lines().flat_map(serde_json::from_str).collect()
    }

    fn add(&self, vault: &Vault, project: &Path) {
        let file = vault.note(project, Self::NOTE);
        let add = || -> io::Result<()> {
            vault.append(&file, (serde_json::to_string(self)? + "\n").as_bytes());
            let text = std::fs::read_to_string(&file)?;
            let lines = Vec::from_iter(text.split_inclusive('\n'));
            if lines.len() > 2 * MOST {
                vault.replace(&file, lines[lines.len() - MOST..].concat().as_bytes())?;
            }
            Ok(())
        };
        add().or_log();
    }
}

#[derive(Serialize, Deserialize)]
pub struct Denial {
    pub time: Timestamp,
    pub turn: Turn,
    pub rule: String,
    /// Redacted.
    pub command: String,
}

impl Event for Denial {
    const NOTE: &str = "denials";
}

#[derive(Serialize, Deserialize)]
pub struct Revert {
    pub time: Timestamp,
    pub way_back: String,
}

impl Event for Revert {
    const NOTE: &str = "reverts";
}

/// Noted when the call that asked for it ends, since a call that the person declines never does.
#[derive(Serialize, Deserialize)]
pub struct RevertByAgent {
    pub way_back: String,
    pub conversation: String,
}

impl Event for RevertByAgent {
    const NOTE: &str = "agents-reverts";
}

/// A call that was known to write to a database, and was seen to end.
#[derive(Serialize, Deserialize)]
pub struct DatabaseWrite {
    pub time: Timestamp,
    pub call: String,
}

impl Event for DatabaseWrite {
    const NOTE: &str = "database-writes";
}
