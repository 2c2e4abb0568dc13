//! Copies git objects into the vault, for a snapshot that has no ref to keep them from `git gc`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Exists;

use crate::git::Repo;
use crate::snapshot::git_write::pack::PackWriter;

use super::saver::FileSaver;
use crate::snapshot::model::{Entry, GitState, Stage, Stakes, WholeStake};
use crate::snapshot::store::vault::Vault;

/// What the stakes need and the refs that they leave alone do not hold.
pub fn endangered(
    repo: &Repo,
    state: &GitState,
    stakes: &Stakes,
    also: &[ObjectId],
) -> Result<BTreeSet<ObjectId>> {
    let refs = repo.refs()?;
    let lasting = refs.named.iter().filter(|(name, _)| {
        // The current branch cannot be deleted, so its reflog keeps its commits, and spares a copy of all history.
        let is_current = refs
            .current_branch()
            .is_some_and(|it| it == name.as_slice());
        let is_pushed_over = !stakes.remote.is_empty() && name.starts_with(b"refs/remotes/");
        (is_current || !stakes.refs.contains(*name)) && !is_pushed_over
    });
    let others = lasting.filter_map(|(_, target)| target.object()).collect();
    let head = state.head.object().filter(|_| stakes.has(WholeStake::Head));
    let mut tips: BTreeSet<_> = stakes
        .tips(state)
        .chain(head)
        .chain(also.iter().copied())
        .collect();
    for (path, stages) in &state.index {
        tips.extend(uncommitted_blobs(repo, path, stages)?);
    }
    repo.objects_only_on(&tips, &others)
}

/// The blobs of a path's index entries, less the one that HEAD has there.
pub fn uncommitted_blobs(repo: &Repo, path: &Path, stages: &[Stage]) -> Result<Vec<ObjectId>> {
    let committed = repo.committed(path)?.map(|leaf| leaf.id);
    let blobs = stages.iter().filter_map(Stage::blob);
    Ok(blobs.filter(|id| Some(*id) != committed).collect())
}

/// Packs `objects`, and returns the pack's files as entries of [`Stakes::archive`].
pub fn archive(
    repo: &Repo,
    objects: &BTreeSet<ObjectId>,
    vault: &Vault,
    saver: &FileSaver<'_>,
) -> Result<Vec<Entry>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let folder = tempfile::tempdir_in(vault.staging())?;
    let pack = PackWriter::new(folder.path(), repo.hash())?;
    // A partial clone lacks some, and fetches them again when it needs them.
    for id in objects.iter().filter(|id| repo.objects.exists(id)) {
        saver.progress.check()?;
        pack.copy_from(repo, *id)?;
    }
    let entry = |file: &Path| {
        let path = Path::new("objects/pack").join(file.strip_prefix(folder.path())?);
        Ok(Entry::new(path, saver.keep_in_vault(file)?))
    };
    pack.finish()?
        .iter()
        .flatten()
        .map(|file| entry(file))
        .collect()
}
