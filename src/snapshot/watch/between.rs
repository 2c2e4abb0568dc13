//! What a call left, between its end and the next look at the whole worktree.
//!
//! The state after a call is no snapshot, since the next look usually holds the same.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::WatchStatus;
use crate::platform::OrLog;
use crate::platform::disk;
use crate::snapshot::capture::{Look, new_operation};
use crate::snapshot::context::Request;
use crate::snapshot::model::summary;
use crate::snapshot::model::{Content, FileChange, Operation, Part, Snapshot};
use crate::snapshot::store::vault::Vault;

fn note(vault: &Vault, root: &Path) -> PathBuf {
    vault.note(root, "recent")
}

/// Notes that this call changed these worktrees.
pub fn add_call(vault: &Vault, id: &str, roots: &[PathBuf]) {
    for root in roots {
        vault.append(&note(vault, root), format!("{id}\n").as_bytes());
    }
}

/// Whether a call has changed the worktree since the last look at all of it.
pub fn has_calls(vault: &Vault, root: &Path) -> bool {
    note(vault, root).exists()
}

/// Makes a checkpoint of each state after a call that has content which this look does not.
pub fn keep_what_is_gone(vault: &Vault, root: &Path, look: &Look) {
    let Ok(ids) = fs::read_to_string(note(vault, root)) else {
        return;
    };
    disk::remove_file(note(vault, root)).or_log();
    let mut later = HashSet::new();
    for id in ids.lines().rev() {
        let Ok(Some(call)) = vault.load_without_state(id) else {
            continue;
        };
        // What a later call replaced is in that call's snapshot.
        let mut files = vault.changes(&call.operation).unwrap_or_default().files;
        files.retain(|change| later.insert(change.path.clone()));
        if files.iter().any(|change| is_gone(change, root, look)) {
            list_state_after(call.operation, vault).or_log();
        }
    }
}

/// An ignored file goes on changing by itself, so only its absence counts.
fn is_gone(change: &FileChange, root: &Path, look: &Look) -> bool {
    let Some(left @ Content::Vault(_)) = change.after.content() else {
        return false;
    };
    let entry = look
        .parts
        .iter()
        .find_map(|part| part.entry(change.path.strip_prefix(&part.root).ok()?));
    let now = entry.and_then(|it| it.value.content());
    change.path.starts_with(root)
        && if change.ignored {
            change.path.symlink_metadata().is_err()
        } else {
            now != Some(left)
        }
}

fn list_state_after(call: Operation, vault: &Vault) -> Result<()> {
    let Some(end) = call.end else {
        return Ok(());
    };
    let parts = vault.parts(&end.after)?;
    let operation = Operation {
        number: end.number,
        time: end.closed,
        summary: summary::of_all(&parts),
        before: end.after,
        others: call.others,
        turn: call.turn,
        ..new_operation(Request::CHECKPOINT, vault, &call.project)
    };
    vault.store_unsynced(&Snapshot { operation, parts })
}

/// The last checkpoints of the linked worktrees inside these parts that are gone, and had work.
pub fn removed_worktrees(parts: &[Part], vault: &Vault) -> Vec<Part> {
    let inner = parts.iter().flat_map(Part::inner_worktrees);
    let gone = inner.filter(|root| !root.exists() && parts.iter().all(|it| it.root != *root));
    let last_saved = |root: PathBuf| {
        let mut saved = vault
            .parts(WatchStatus::load(vault, &root)?.listed_state()?)
            .ok()?;
        saved.retain(|part| part.root.starts_with(&root));
        saved.iter().any(Part::has_work).then_some(saved)
    };
    gone.filter_map(last_saved).flatten().collect()
}
