//! The snapshots in a repository's refs.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::git::Repo;
use crate::platform::OrLog;
use crate::snapshot::git_write::ref_edits::{delete_snapshot_refs, id_of};
use crate::snapshot::git_write::{commit, portable};
use crate::snapshot::migration;
use crate::snapshot::model::{Operation, Snapshot};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::rescue;
use crate::snapshot::store::saver::FileSaver;
use crate::snapshot::store::vault::Vault;

fn as_written(repo: &Repo, id: &str) -> Result<Option<Snapshot>> {
    let decode = |commit| migration::decode_ref(&commit::manifest_text(repo, commit)?);
    commit::find(repo, id).map(decode).transpose()
}

/// The snapshot in a ref, less anything that a stranger's must not do.
pub fn read(repo: &Repo, id: &str) -> Result<Option<Snapshot>> {
    as_written(repo, id)?
        .map(|found| portable::adopt(found, id, repo))
        .transpose()
}

/// Its project is the worktree that this ref is of.
pub fn original_operation(repo: &Repo, id: &str) -> Option<Operation> {
    Some(as_written(repo, id).or_log()??.operation)
}

/// Moves the snapshots wholly into the vault, before a command publishes or rewrites every ref.
pub fn move_refs_to_vault(repo: &Repo, vault: &Vault, progress: &Progress) -> Result<()> {
    let names = repo.snapshot_ids()?;
    let commits: BTreeSet<_> = names
        .iter()
        .filter_map(|name| commit::find(repo, name))
        .collect();
    if commits.is_empty() {
        return Ok(());
    }
    migration::run(vault)?;
    let refs = repo.refs()?;
    let lasting = refs
        .named
        .values()
        .filter_map(|target| target.object())
        .collect();
    let mut objects = repo.objects_only_on(&commits, &lasting)?;
    let saver = FileSaver::new(vault, progress);
    let mut snapshots = Vec::new();
    for name in &names {
        // A ref whose manifest cannot be read is no snapshot that guard could restore, but its objects are kept too.
        let stored = vault.load(id_of(name)).ok().flatten();
        snapshots.extend(stored.or_else(|| read(repo, name).ok().flatten()));
    }
    let tips = snapshots
        .iter()
        .flat_map(|snapshot| &snapshot.parts)
        .flat_map(|part| part.git.iter().flat_map(|state| part.stakes.tips(state)));
    objects.extend(
        repo.objects_only_on(&tips.collect(), &commits.union(&lasting).copied().collect())?,
    );
    let archive = rescue::archive(repo, &objects, vault, &saver)?;
    saver.batch.commit()?;

    for mut snapshot in snapshots {
        let project = snapshot.operation.project.clone();
        let here = snapshot.parts.iter_mut().filter(|part| {
            part.repository.as_ref() == Some(&repo.common_dir) || part.root == project
        });
        for part in here.filter(|part| part.git.is_some()) {
            part.stakes.archive.extend(archive.iter().cloned());
        }
        snapshot.operation.has_ref = false;
        vault.store(&mut snapshot)?;
    }
    delete_snapshot_refs(repo, names.iter())
}
