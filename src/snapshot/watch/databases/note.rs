//! What a turn remembers of the project's own databases between two events.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::platform::paths::key_of;
use crate::snapshot::model::{Attachment, Turn};
use crate::snapshot::store::vault::{Vault, read_json};
use crate::snapshot::watch::Loss;

pub const NOTE: &str = "baselines";

/// What a conversation's turn knows of the project's own databases.
#[derive(Serialize, Deserialize)]
pub struct TurnNote {
    pub conversation: String,
    pub turn: Turn,
    pub baselines: Vec<Baseline>,
    /// Up to two of the programs that have run since those were saved.
    pub commands: Vec<String>,
    /// Some database was down.
    pub lacks_one: bool,
    /// The last call may have started the server that was down.
    pub looks_again: bool,
    /// The losses that `catch_up` found, each with the time. They are told at the turn's end.
    pub untold: Vec<(Timestamp, Loss)>,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    /// As the project names it.
    pub name: String,
    pub saved: Attachment,
    pub time: Timestamp,
}

impl TurnNote {
    pub fn file(conversation: &str, project: &Path, vault: &Vault) -> PathBuf {
        vault.note(
            project,
            &format!("{}.{NOTE}", key_of(conversation.as_ref())),
        )
    }

    pub fn read(file: &Path) -> Option<Self> {
        read_json(file)
    }
}
