//! What a turn remembers of the project's own databases between two events.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::platform::paths::key_of;
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Attachment, Turn};
use crate::snapshot::store::vault::Vault;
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
    /// The last call may have started it.
    pub looks_again: bool,
    /// What a command line came upon, with when. The turn's end tells of it.
    pub untold: Vec<(Timestamp, Loss)>,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    /// As the project names it.
    pub name: String,
    pub saved: Attachment,
    pub time: Timestamp,
}

pub fn note_of(
    conversation: &str,
    context: SaveContext<'_>,
    vault: &Vault,
) -> (PathBuf, Option<TurnNote>) {
    let file = vault.note(
        &context.places.project,
        &format!("{}.{NOTE}", key_of(conversation.as_ref())),
    );
    let note = note_in(&file);
    (file, note)
}

pub fn note_in(file: &Path) -> Option<TurnNote> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
