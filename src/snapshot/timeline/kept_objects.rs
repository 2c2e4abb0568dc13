//! Gathers what several operations kept from `git gc`, for a revert that reaches back past them all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::snapshot::model::{Changes, Operation, Part};
use crate::snapshot::store::vault::Vault;

pub(super) fn with_refs<'h>(operations: &[&'h Operation]) -> Vec<&'h str> {
    operations
        .iter()
        .filter(|it| it.has_ref)
        .map(|it| it.id.as_str())
        .collect()
}

/// Gives each part the objects that were kept for its root with any of these operations.
pub(super) fn add_kept_objects(
    parts: &mut BTreeMap<PathBuf, Part>,
    operations: &[&Operation],
    vault: &Vault,
) -> Result<()> {
    let load = |it: &&Operation| {
        vault
            .load_without_state(&it.id)?
            .with_context(|| format!("snapshot {} is gone", it.id))
    };
    let stored = operations
        .par_iter()
        .with_min_len(64)
        .map(load)
        .collect::<Result<Vec<_>>>()?;
    for (operation, snapshot) in operations.iter().zip(stored) {
        for (stored, Part { stakes, .. }) in operation.before.iter().zip(snapshot.parts) {
            let Some(part) = parts.get_mut(&stored.root) else {
                continue;
            };
            part.stakes.in_ref.extend(stakes.in_ref);
            for entry in stakes.archive {
                if part.stakes.archive.iter().all(|it| it.path != entry.path) {
                    part.stakes.archive.push(entry);
                }
            }
        }
    }
    Ok(())
}

/// Each root of the calls, without its files, and with all the objects that were kept for them.
pub(super) fn parts_of(
    calls: &[&Operation],
    changes: &Changes,
    vault: &Vault,
) -> Result<Vec<Part>> {
    let mut parts = BTreeMap::<PathBuf, Part>::new();
    for stored in calls.iter().flat_map(|call| &call.before) {
        let part = parts
            .entry(stored.root.clone())
            .or_insert_with(|| Part::at(&stored.root));
        if part.git.is_none() && stored.repository.is_some() {
            let saved = vault.without_files(stored)?;
            part.git = saved.git;
            part.repository = saved.repository;
            part.mirrored_as = saved.mirrored_as;
        }
    }
    add_kept_objects(&mut parts, calls, vault)?;
    for part in parts.values_mut() {
        // A git folder that the calls deleted comes back as files.
        let comes_back =
            |folder: &Path| changes.file(folder).is_some_and(|it| it.before.is_folder());
        if changes.git_at(&part.root).is_none() {
            part.repository.take_if(|folder| comes_back(folder));
            if part
                .mirrored_as
                .as_ref()
                .is_some_and(|it| comes_back(&it.git_dir))
            {
                part.git = None;
            }
        }
    }
    Ok(parts.into_values().collect())
}
