//! Decides when a project's uncommitted work is saved unasked, and remembers when it could not be.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Setting;
use super::capture::{self, Checkpointed};
use super::vault::{Vault, lock_within};
use crate::clock;
use crate::places::Places;

const INTERVAL: SignedDuration = SignedDuration::from_mins(5);
/// How long a project is left alone after a checkpoint that used up its time.
const REST_AFTER_TIMEOUT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Prompt,
    ShellCall,
    /// A routine command that loses data, with a target that cannot be known.
    UnknownTarget,
}

/// The note's modification time is that of the last attempt, so a shell call need not read it.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    status: Option<String>,
    content: String,
    failure: Option<String>,
    not_before: Option<Timestamp>,
}

/// Takes a checkpoint if one is due. It never fails a call, and costs one `stat` when none is due.
pub fn checkpoint(occasion: Occasion, setting: Setting<'_>) {
    let places = setting.places;
    if !setting.limits.checkpoints
        || !places.in_repository
        || places.home.starts_with(&places.project)
    {
        return;
    }
    let vault = Vault::of(places);
    let path = vault.project_note(&places.project, "checkpoint");
    if is_due(occasion, &path) {
        // With no vault to write to there is no note either. The next required snapshot names the cause.
        let _ = attempt(occasion, &vault, &path, setting);
    }
}

fn is_due(occasion: Occasion, note: &Path) -> bool {
    let last = fs::metadata(note)
        .ok()
        .filter(|note| note.len() > 0)
        .and_then(|note| note.modified().ok());
    let age = last
        .and_then(|last| Timestamp::try_from(last).ok())
        .map(clock::since);
    occasion != Occasion::ShellCall || age.is_none_or(|age| age.abs() > INTERVAL)
}

fn attempt(occasion: Occasion, vault: &Vault, path: &Path, setting: Setting<'_>) -> Result<()> {
    drop(vault.enter()?);
    let file = File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(path)?;
    let Some(mut file) =
        lock_within(file, Duration::from_secs(3)).filter(|_| is_due(occasion, path))
    else {
        return Ok(());
    };
    let mut note = read_note(path);
    if note.not_before.is_none_or(|time| time <= clock::now()) {
        let start = Instant::now();
        note = match capture::checkpoint(
            &Checkpointed {
                status: note.status.clone(),
                content: note.content.clone(),
            },
            setting,
        ) {
            Ok(Checkpointed { status, content }) => Note {
                status,
                content,
                ..Note::default()
            },
            Err(error) => {
                let rest = if start.elapsed() > Duration::from_secs(1) {
                    REST_AFTER_TIMEOUT
                } else {
                    INTERVAL
                };
                Note {
                    failure: Some(format!("{error:#}")),
                    not_before: Some(clock::now() + rest),
                    ..note
                }
            }
        };
    }
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&serde_json::to_vec(&note)?)?;
    Ok(file.set_modified(clock::system_now())?)
}

fn read_note(path: &Path) -> Note {
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

/// Makes the next checkpoint of a project save its work even if nothing changed.
pub fn forget(vault: &Vault, project: &Path) {
    let _ = fs::remove_file(vault.project_note(project, "checkpoint"));
}

/// Why the project's last checkpoint could not be taken, if it could not.
pub fn uncovered(places: &Places) -> Option<String> {
    read_note(&Vault::of(places).project_note(&places.project, "checkpoint")).failure
}
