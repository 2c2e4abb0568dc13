//! Gives back the disk that expired snapshots take in a repository.
//!
//! git does not write an object again that any pack has, so a commit or the index can come to rely on
//! one of guard's. Whatever is still reached moves to a new pack first. In doubt, a pack is left to `git gc`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::commit;
use super::lock::Locks;
use super::pack::{PackWriter, TEMPORARY};
use super::ref_edits::{delete_snapshot_refs, id_of};
use super::ref_pack::{OwnPack, clear_leftovers, finish_kept, folder_of, lock_file, lock_path};
use crate::git::Repo;
use crate::git::reach::{Reach, roots};
use crate::git::refs::GUARD_REFS;
use crate::platform::clock;
use crate::platform::disk::{self, Stat};
use crate::platform::paths::IS_WINDOWS;

/// As long as `git gc` keeps an object that nothing reaches, such as a dropped stash.
const GRACE: Duration = Duration::from_hours(14 * 24);

/// The disk that each snapshot's packs take, by its id. What `git gc` has repacked is git's.
pub fn sizes(repo: &Repo) -> Result<HashMap<String, u64>> {
    let mut sizes = HashMap::new();
    for pack in OwnPack::all_in(repo)? {
        *sizes.entry(pack.snapshot.clone()).or_default() += size_of(&pack);
    }
    Ok(sizes)
}

fn size_of(pack: &OwnPack) -> u64 {
    let stats = pack.files().map(|file| Stat::of(&file).ok().flatten());
    stats.iter().flatten().map(|stat| stat.disk_use).sum()
}

/// Removes the refs of `expired`, and then each pack whose snapshot has no ref and is not stored.
/// Returns the bytes freed. Packs that cannot be proved unused within `patience` wait for a later call.
pub fn remove(
    repo: &Repo,
    expired: &HashSet<&str>,
    is_stored: impl Fn(&str) -> bool,
    patience: Duration,
) -> Result<u64> {
    let deadline = Instant::now().checked_add(patience);
    let names = repo.snapshot_ids()?;
    delete_snapshot_refs(
        repo,
        names.iter().filter(|name| expired.contains(id_of(name))),
    )?;
    clear_leftovers(repo)?;
    let sort_out = || -> Result<(Vec<OwnPack>, Vec<OwnPack>)> {
        // A pack has its `.keep` until it has its ref, so the refs are read last.
        let mut packs = OwnPack::all_in(repo)?;
        let is_marked: HashSet<_> = packs
            .iter()
            .filter(|pack| pack.path.with_extension("keep").exists())
            .map(|pack| pack.commit)
            .collect();
        let names = repo.snapshot_ids()?;
        let with_ref: HashSet<_> = names.iter().map(|name| id_of(name)).collect();
        let unused = packs.extract_if(.., |pack| {
            let id = pack.snapshot.as_str();
            !is_marked.contains(&pack.commit)
                && !with_ref.contains(id)
                && (expired.contains(id) || !is_stored(id))
                && !is_in_gits_care(repo, pack)
        });
        Ok((unused.collect(), packs))
    };
    if repo.is_enabled("extensions.preciousObjects") == Some(true) || sort_out()?.0.is_empty() {
        return Ok(0);
    }
    let (alone, _no_restore) = (lock_file(repo)?, Locks::enter(repo)?);
    if alone.try_lock().is_err() {
        return Ok(0);
    }
    let (unused, lasting) = sort_out()?;
    let before: u64 = unused.iter().chain(&lasting).map(size_of).sum();
    if !move_out_what_is_reached(repo, &unused, &lasting, deadline)? {
        return Ok(0);
    }
    unused.into_iter().try_for_each(delete)?;
    Ok(before.saturating_sub(sizes(repo)?.values().sum()))
}

/// As [`remove`], for a guard that is being removed: its lock file and its folder of refs go too.
pub fn remove_for_good(repo: &Repo, ids: &HashSet<&str>, patience: Duration) -> Result<()> {
    remove(repo, ids, |_| false, patience)?;
    disk::remove_tree(&lock_path(repo))?;
    // It fails on a folder that holds anything.
    let _ = std::fs::remove_dir(repo.common_dir.join(GUARD_REFS));
    Ok(())
}

/// When git would write an object that a pack already has, it updates that pack's modification time instead.
fn reused_at(index: &Path, pack: &Path) -> Option<std::time::SystemTime> {
    let [written, touched] =
        [index, pack].map(|file| file.metadata().and_then(|it| it.modified()).ok());
    touched.filter(|_| touched > written)
}

fn is_freshly_reused(index: &Path, pack: &Path) -> bool {
    let age = |time| clock::system_now().duration_since(time).unwrap_or_default();
    reused_at(index, pack).is_some_and(|time| age(time) < GRACE)
}

/// Whether git reused it lately, or names it in a file that only git rewrites.
fn is_in_gits_care(repo: &Repo, pack: &OwnPack) -> bool {
    let [index, data] = pack.files();
    let folder = folder_of(repo);
    let mut head = Vec::new();
    // The names of the packs come first.
    let _ = File::open(folder.join("multi-pack-index"))
        .and_then(|file| file.take(4 << 20).read_to_end(&mut head));
    let has_commit = |graph: gix::commitgraph::Graph| graph.lookup(pack.commit).is_some();
    is_freshly_reused(&index, &data)
        || head.contains_str(index.file_name().unwrap_or_default().as_encoded_bytes())
        || folder.join("multi-pack-index.d").exists()
        || repo.git.commit_graph().is_ok_and(has_commit)
}

/// False if time ran out.
fn move_out_what_is_reached(
    repo: &Repo,
    unused: &[OwnPack],
    lasting: &[OwnPack],
    deadline: Option<Instant>,
) -> Result<bool> {
    let doomed = unused
        .iter()
        .flat_map(|pack| pack.index.iter().map(|entry| entry.oid));
    let mut reach = Reach::new(repo, doomed.collect(), deadline);
    let Some(of_git) = reach.from(roots(repo)?)? else {
        return Ok(false);
    };
    let names = repo.snapshot_ids()?;
    let commits = names.iter().filter_map(|name| commit::find(repo, name));
    let commits: BTreeSet<_> = commits
        .chain(lasting.iter().map(|pack| pack.commit))
        .collect();
    let mut commits: Vec<_> = commits.into_iter().collect();
    // The newest snapshot expires last, so what it takes over is copied least often.
    commits.sort_by_cached_key(|id| {
        std::cmp::Reverse(repo.commit(*id).ok().flatten().map(|it| it.time))
    });
    let mut heirs = vec![(of_git, None)];
    for commit in commits {
        let Some(objects) = reach.from([commit])? else {
            return Ok(false);
        };
        heirs.push((objects, Some(commit)));
    }
    for (mut objects, commit) in heirs.into_iter().filter(|(objects, _)| !objects.is_empty()) {
        // Ending with a snapshot's commit makes the pack that snapshot's.
        objects.retain(|id| Some(*id) != commit);
        let writer = PackWriter::new(&folder_of(repo), repo.hash())?;
        objects
            .into_iter()
            .chain(commit)
            .try_for_each(|id: ObjectId| writer.copy_from(repo, id))?;
        finish_kept(writer)?;
    }
    Ok(true)
}

fn delete(pack: OwnPack) -> Result<()> {
    let files = pack.files();
    drop(pack);
    let aside = files.clone().map(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        file.with_file_name(format!("{TEMPORARY}{}", name.replace('.', "_")))
    });
    // Once it is aside git can reuse nothing in it, and its time tells whether it just did.
    let moved = files
        .iter()
        .zip(&aside)
        .try_for_each(|(file, aside)| disk::rename(file, aside));
    if moved.is_ok() && !is_freshly_reused(&aside[0], &aside[1]) {
        // Windows keeps a file while it is mapped, as by the open repository. It then goes as a leftover.
        let removed = aside.each_ref().map(std::fs::remove_file).into_iter();
        return Ok(removed.filter(|_| !IS_WINDOWS).collect::<Result<_, _>>()?);
    }
    for (file, aside) in files.iter().zip(&aside).rev() {
        disk::if_present(disk::rename(aside, file))?;
    }
    Ok(())
}
