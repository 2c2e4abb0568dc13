//! What the vault holds besides readable snapshots and their content.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use jiff::Timestamp;

use super::usage::{Usage, size_of_mirror};
use super::{Pruner, is_expired};
use crate::config::Limits;
use crate::platform::OrLog;
use crate::platform::clock;
use crate::platform::disk::{self, Stat, if_present};
use crate::secrets::inventory;
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{FORMAT, Operation, Snapshot, format_of};
use crate::snapshot::store::mirror::Mirror;
use crate::snapshot::store::vault::Vault;

fn modified(path: &Path) -> Option<Timestamp> {
    Timestamp::from_second(Stat::of(path).ok()??.modified.0).ok()
}

/// Returns the manifests that cannot be read. A damaged one expires by its file's age.
pub fn sort_out_unreadable(vault: &Vault, limits: &Limits) -> Result<Vec<PathBuf>> {
    let mut unreadable = Vec::new();
    for (id, path) in vault.manifests()? {
        let Some(text) =
            if_present(fs::read(&path))?.filter(|text| Snapshot::decode(text).is_err())
        else {
            continue;
        };
        let is_newer = format_of(&text).is_ok_and(|format| format > FORMAT);
        let is_old = modified(&path).is_some_and(|time| is_expired(time, clock::now(), limits));
        if is_old && !is_newer && !vault.pin(&id).exists() {
            disk::remove_tree(&path)?
        } else {
            unreadable.push(path)
        }
    }
    Ok(unreadable)
}

/// A mirror stays while a snapshot may need it. `slack` is the time that a running call has in
/// which to find that it lost an object.
pub fn tidy_mirrors(pruner: &Pruner<'_>, kept: &[Operation], slack: Duration) -> Result<()> {
    let (vault, limits) = (&pruner.vault, pruner.context.limits);
    let is_old = |path: &Path| {
        modified(path).is_none_or(|time| is_expired(time, pruner.trusted_time, limits))
    };
    let may_go = |mirror: &Mirror, operations: &[Operation]| {
        let source = mirror.source();
        let mut parts = operations.iter().flat_map(|operation| &operation.before);
        let is_used = source.is_some() && parts.any(|part| part.repository == source);
        is_old(&mirror.folder) && (mirror.is_retired() || !is_used)
    };
    for mirror in Mirror::all(vault)? {
        if may_go(&mirror, kept) {
            // A call may have come to rely on it since `kept` was read.
            let alone = pruner.alone()?;
            if may_go(&mirror, &vault.operations()?) {
                discard(vault, &mirror.folder, alone)?;
                continue;
            }
        }
        for record in disk::children(&mirror.removed_worktrees())? {
            if is_old(&record) {
                discard(vault, &record, pruner.alone()?)?;
            }
        }
        if let Some(repo) = mirror.living_source() {
            // One that cannot be trimmed only takes more room.
            mirror.trim(&repo, slack, &pruner.progress).or_log();
        }
        pruner.progress.check()?;
    }
    Ok(())
}

/// Removes mirrors of repositories that are gone, largest first, while the vault is over its limit.
/// One stays if it is no larger than `least`, or a snapshot that it serves is `needed`.
pub fn evict_mirrors(
    pruner: &mut Pruner<'_>,
    usage: &mut Usage,
    kept: &[Operation],
    needed: impl Fn(&Operation) -> bool,
    least: u64,
) -> Result<()> {
    let limit = pruner.context.limits.max_vault_bytes;
    let mut mirrors = Vec::new();
    let all = Mirror::all(&pruner.vault)?;
    if usage.total() <= limit {
        return Ok(());
    }
    for mirror in all {
        let source = mirror.source();
        let serves = |it: &&Operation| {
            source.is_some()
                && (it.repository == source
                    || it.before.iter().any(|part| part.repository == source))
        };
        let since = modified(&mirror.folder);
        let mut served = kept
            .iter()
            .filter(serves)
            .filter(|it| !mirror.is_retired() || since.is_none_or(|since| it.time <= since));
        if mirror.living_source().is_none() && !served.any(&needed) {
            mirrors.push((size_of_mirror(&mirror)?, mirror.folder));
        }
    }
    mirrors.sort();
    while let Some((size, folder)) = mirrors
        .pop()
        .filter(|(size, _)| *size > least && usage.total() > limit)
    {
        discard(&pruner.vault, &folder, pruner.alone()?)?;
        usage.free(size);
        pruner.pruned.bytes += size;
    }
    Ok(())
}

/// The folder leaves in one step, so that no call finds half of it, or waits while it is emptied.
fn discard(vault: &Vault, folder: &Path, alone: fs::File) -> std::io::Result<()> {
    let aside = vault.staging().join("discarded");
    disk::remove_tree(&aside)?;
    if_present(disk::rename(folder, &aside))?;
    drop(alone);
    disk::remove_tree(&aside)
}

/// Removes what killed guards left, and notes that nothing has touched for long. The caller has the
/// vault alone.
pub fn clear(vault: &Vault, context: SaveContext<'_>) -> Result<()> {
    disk::children(&vault.staging())?
        .iter()
        .try_for_each(|path| disk::remove_tree(path))?;
    let most = context.limits.keep_days.max(1).saturating_mul(86_400);
    let is_old = |path: &&PathBuf| {
        modified(path).is_some_and(|time| {
            Timestamp::now()
                .duration_since(time)
                .as_secs()
                .unsigned_abs()
                > most
        })
    };
    let notes = [
        disk::children(&vault.folder("notes"))?,
        disk::children(&vault.folder("calls"))?,
        disk::children(&vault.folder("unfinished"))?,
        disk::children(&inventory::folder(context.places))?,
    ]
    .concat();
    Ok(notes
        .iter()
        .filter(is_old)
        .try_for_each(|path| disk::remove_tree(path))?)
}
