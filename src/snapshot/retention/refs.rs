//! What snapshots have in repositories: their refs and their packs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Pruner;
use crate::git::Repo;
use crate::platform::OrLog;
use crate::snapshot::context::SaveContext;
use crate::snapshot::find;
use crate::snapshot::git_write::reclaim;
use crate::snapshot::git_write::ref_edits::id_of;
use crate::snapshot::model::Operation;
use crate::snapshot::store::vault::Vault;

/// Time enough to prove a small pack unused, even in a call.
const LEAST_PATIENCE: Duration = Duration::from_millis(50);

fn folders_of<'a>(operations: impl Iterator<Item = &'a Operation>) -> BTreeSet<PathBuf> {
    let parts = operations.filter(|it| it.has_ref).flat_map(|it| &it.before);
    parts.filter_map(|part| part.repository.clone()).collect()
}

/// Where these snapshots have refs. The project at hand may be one that has moved.
pub fn repositories<'a>(
    operations: impl Iterator<Item = &'a Operation>,
    context: SaveContext<'_>,
) -> Vec<Repo> {
    let folders = folders_of(operations);
    let here = (!folders.is_empty()).then(|| context.places.project.clone());
    let repos = folders
        .into_iter()
        .chain(here)
        .filter_map(|folder| Repo::at(&folder).ok());
    let distinct: BTreeMap<_, _> = repos.map(|repo| (repo.common_dir.clone(), repo)).collect();
    distinct.into_values().collect()
}

/// The disk that each snapshot's packs take, by its id.
pub fn pack_sizes(operations: &[Operation]) -> HashMap<String, u64> {
    let mut sizes = HashMap::new();
    for folder in folders_of(operations.iter()) {
        let found = Repo::at(&folder).and_then(|repo| reclaim::sizes(&repo));
        for (id, size) in found.unwrap_or_default() {
            *sizes.entry(id).or_default() += size;
        }
    }
    sizes
}

/// Returns the bytes freed. A ref that stays behind is a whole snapshot still, and expires when
/// guard next prunes there.
pub fn remove(repos: &[Repo], ids: &HashSet<&str>, vault: &Vault, patience: Duration) -> u64 {
    let is_stored = |id: &str| vault.manifest_path(id).exists();
    let remove = |repo| reclaim::remove(repo, ids, is_stored, patience.max(LEAST_PATIENCE));
    repos.iter().filter_map(|repo| remove(repo).or_log()).sum()
}

/// Removes the project's expired refs that the vault knows nothing of, and packs that had to wait.
pub fn remove_unstored(pruner: &Pruner<'_>) -> Result<usize> {
    let (vault, context, patience) = (&pruner.vault, pruner.context, pruner.patience());
    let Ok(Some(repo)) = Repo::containing(&context.places.project) else {
        return Ok(0);
    };
    let mut names = repo.snapshot_ids()?;
    names.retain(|name| {
        !vault.manifest_path(id_of(name)).exists()
            && find::refs::read(&repo, name)
                .ok()
                .flatten()
                .is_some_and(|found| pruner.has_expired(&found.operation))
    });
    remove(
        &[repo],
        &names.iter().map(|name| id_of(name)).collect(),
        vault,
        patience,
    );
    Ok(names.len())
}
