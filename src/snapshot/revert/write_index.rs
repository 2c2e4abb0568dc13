//! Carries out a plan's changes to the index.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::index::State;
use gix::index::entry::{Flags, Mode};
use rayon::prelude::*;

use super::file_plan::FilePlan;
use super::index_plan::IndexChange;
use crate::git::index::fits_a_tree;
use crate::git::survey::is_racy;
use crate::git::{Digest, Repo, as_bytes};
use crate::platform::disk::Stat;
use crate::snapshot::git_write::lock::Locks;
use crate::snapshot::git_write::pack::PackWriter;
use crate::snapshot::git_write::ref_pack::{self, Keep};
use crate::snapshot::model::Stage;

pub fn apply(
    changes: &[IndexChange],
    root: &Path,
    repo: &Repo,
    locks: &Locks,
    files: &FilePlan,
) -> Result<()> {
    let lock = locks.take(&repo.git_dir.join("index"))?;
    let _held = add_blobs(changes, repo)?;
    let mut index = repo.read_index()?;
    // The new index is younger, which would vouch for a file edited in the instant of the old one.
    for position in 0..index.entries().len() {
        if is_racy(&index, index.entry(position)) {
            index.entries_mut()[position].stat = Default::default();
        }
    }
    replace_entries(&mut index, changes)?;
    record_status(&mut index, changes, root, files);
    let extensions = gix::index::write::Extensions::Given {
        tree_cache: true,
        untracked_cache: false,
        end_of_index_entry: false,
    };
    let options = gix::index::write::Options {
        extensions,
        skip_hash: false,
    };
    let mut bytes = Vec::with_capacity(index.path_backing().len() + 96 * index.entries().len());
    index.write_to(&mut bytes, options)?;
    lock.replace(&bytes)
}

/// Those that merges made, and the empty one of `git add -N`, which no snapshot keeps from `git gc`.
fn add_blobs(changes: &[IndexChange], repo: &Repo) -> Result<Option<Keep>> {
    let mut blobs = Vec::from_iter(
        changes
            .iter()
            .flat_map(|it| &it.merged)
            .map(|(blob, _)| blob.as_slice()),
    );
    let mut stages = changes.iter().flat_map(|change| &change.after);
    if stages.any(|stage| stage.flags & Flags::INTENT_TO_ADD.bits() != 0) {
        blobs.push(&[]);
    }
    if blobs.is_empty() {
        return Ok(None);
    }
    let pack = PackWriter::new(&ref_pack::folder_of(repo), repo.hash())?;
    for blob in blobs {
        pack.add(gix::objs::Kind::Blob, blob)?;
    }
    ref_pack::finish_kept(pack)
}

fn range_of(index: &State, path: &Path) -> Range<usize> {
    index.entry_range(&as_bytes(path)).unwrap_or_default()
}

fn replace_entries(index: &mut State, changes: &[IndexChange]) -> Result<()> {
    let mut is_replaced = vec![false; index.entries().len()];
    for change in changes {
        let range = range_of(index, &change.path);
        ensure!(
            Stage::all_of(&index.entries()[range.clone()]) == change.before,
            "the index changed during the restore"
        );
        is_replaced[range].fill(true);
    }
    index.remove_entries(|position, _, _| is_replaced[position]);
    for change in changes {
        for stage in &change.after {
            let mut flags = Flags::from_bits_retain(stage.flags) & Stage::FLAGS;
            flags.set(
                Flags::EXTENDED,
                flags.intersects(Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE),
            );
            let mode = Mode::from_bits_retain(stage.mode);
            let path = as_bytes(&change.path);
            index.dangerously_push_entry(Default::default(), stage.id, flags, mode, &path);
        }
        forget_cached_trees(index.tree_mut(), &change.path);
    }
    index.sort_entries();
    Ok(())
}

/// Brings the entries of restaged and rewritten files up to date with those files.
fn record_status(index: &mut State, changes: &[IndexChange], root: &Path, files: &FilePlan) {
    let rewritten = files
        .changes
        .keys()
        .filter_map(|file| file.strip_prefix(root).ok());
    let paths = changes
        .iter()
        .map(|change| change.path.as_path())
        .chain(rewritten);
    let positions: BTreeSet<_> = paths
        .flat_map(|path| range_of(index, path).map(move |position| (position, path)))
        .collect();
    let status = |(position, path): (usize, &Path)| {
        let entry = index.entry(position);
        let file = root.join(path);
        let written = files
            .changes
            .get(&file)
            .and_then(|change| change.want.checkout_of);
        let has_blob = written.or_else(|| blob_id(&file, entry)) == Some(entry.id);
        (
            position,
            has_blob.then(|| status_to_record(&file, entry)).flatten(),
        )
    };
    for (position, stat) in positions.into_par_iter().map(status).collect::<Vec<_>>() {
        index.entries_mut()[position].stat = stat.unwrap_or_default();
    }
}

fn blob_id(file: &Path, entry: &gix::index::Entry) -> Option<ObjectId> {
    let digest = Digest::of(file, &Stat::of(file).ok()??, Some(entry.id.kind()));
    digest.ok()?.git
}

/// Some of git, such as `merge --abort`, takes a file with no recorded status for an edited one.
fn status_to_record(file: &Path, entry: &gix::index::Entry) -> Option<gix::index::entry::Stat> {
    let status = gix::index::fs::Metadata::from_path_no_follow(file).ok()?;
    fits_a_tree(entry).then(|| gix::index::entry::Stat::from_fs(&status).ok())?
}

fn forget_cached_trees(mut tree: Option<&mut gix::index::extension::Tree>, path: &Path) {
    let mut names = path.iter();
    while let Some(cached) = tree {
        cached.num_entries = None;
        let name = names.next().map(|name| name.as_encoded_bytes());
        tree = cached
            .children
            .iter_mut()
            .find(|child| Some(&*child.name) == name);
    }
}
