//! Takes files out of stored snapshots: those that the config has since excluded, or to make room.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::platform::OrLog;
use crate::snapshot::context::SaveContext;
use crate::snapshot::find::search::StateSearch;
use crate::snapshot::model::{Content, Entry, Gap, GapKind, Operation, Part};
use crate::snapshot::sqlite::unit_of;
use crate::snapshot::store::vault::{Batch, Vault};

const WORTH_DROPPING: u64 = 64 << 10;
const NO_ROOM: &str = "dropped when the vault was full";

/// What a rule put at stake stays, and so does all of a pinned snapshot.
pub fn drop_excluded(
    vault: &Vault,
    operations: &mut [Operation],
    context: SaveContext<'_>,
) -> Result<()> {
    let selection = &context.limits.selection;
    if selection.ignored && !selection.has_exclusions() {
        return Ok(());
    }
    let _in_use = vault.enter()?;
    let mut search = StateSearch::new(vault);
    for operation in operations
        .iter_mut()
        .filter(|operation| !vault.pin(&operation.id).exists())
    {
        let project = operation.project.clone();
        let is_excluded =
            |file: &Path| !selection.ignored || selection.excludes(file, &project, context.places);
        let after = operation.end.iter().flat_map(|end| &end.after);
        let is_affected = operation.before.iter().chain(after).any(|part| {
            let ignored = search.ignored(part).unwrap_or_default();
            ignored
                .iter()
                .flat_map(|entries| entries.iter())
                .any(|entry| is_excluded(&part.root.join(&entry.path)))
        });
        if is_affected {
            let is_dropped = |file: &Path, entry: &Entry| entry.ignored && is_excluded(file);
            // A damaged snapshot is named when it is used.
            rewrite(
                vault,
                operation,
                is_dropped,
                (GapKind::Excluded, crate::config::EXCLUDED),
            )
            .or_log();
        }
    }
    Ok(())
}

/// Drops the large files that a call did not touch, so that the snapshot of its loss still fits in the vault.
pub fn slim(vault: &Vault, operation: &mut Operation) -> Result<()> {
    let _in_use = vault.enter()?;
    if operation.has_lost()
        && let Ok(changes) = vault.changes(operation)
    {
        let units = changes.files.into_iter().map(|it| unit_of(&it.path));
        let changed: HashSet<_> = units.collect();
        let is_dropped = |file: &Path, entry: &Entry| {
            !changed.contains(&unit_of(file))
                && matches!(entry.value.content(), Some(Content::Vault(hash))
                    if vault.size_of(&hash).is_ok_and(|size| size > WORTH_DROPPING))
        };
        rewrite(vault, operation, is_dropped, (GapKind::Unsaved, NO_ROOM)).or_log();
    }
    Ok(())
}

fn rewrite(
    vault: &Vault,
    operation: &mut Operation,
    is_dropped: impl Fn(&Path, &Entry) -> bool,
    (kind, cause): (GapKind, &str),
) -> Result<()> {
    let Some(mut snapshot) = vault.load(&operation.id)? else {
        return Ok(());
    };
    let (mut dropped, mut has_dropped) = (HashSet::new(), false);
    let mut drop_files = |parts: &mut [Part]| {
        for part in parts {
            let (root, staked) = (&part.root, &part.stakes.files);
            let gone = part.files.extract_if(.., |entry| {
                !staked.contains(&entry.path)
                    && !entry.path.ends_with(".git")
                    && is_dropped(&root.join(&entry.path), entry)
            });
            for Entry { path, .. } in gone {
                dropped.insert(root.join(&path));
                has_dropped = true;
                part.gaps.push(Gap {
                    path,
                    kind,
                    cause: cause.to_owned(),
                });
            }
            part.gaps.sort();
        }
    };
    let batch = Batch::new(vault);
    drop_files(&mut snapshot.parts);
    let mut changes = vault.changes(&snapshot.operation)?;
    if let Some(mut end) = snapshot.operation.end.take() {
        let mut after = vault.parts(&end.after)?;
        drop_files(&mut after);
        for part in &snapshot.parts {
            for path in &part.stakes.files {
                dropped.remove(&part.locate(path));
            }
        }
        changes.files.retain(|it| !dropped.contains(&it.path));
        end.after = batch.add_state(&mut after)?;
        end.changes = batch.add_changes(&changes)?;
        snapshot.operation.end = Some(end);
    }
    if has_dropped {
        batch.commit()?;
        vault.store(&mut snapshot)?;
        *operation = snapshot.operation;
    }
    Ok(())
}
