//! Gathers many small unlisted files in groups, so that an unchanged one costs only its `lstat`.
//!
//! The paths themselves say where a group ends, so a new or a deleted file changes only its own.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::budget::is_precious;
use super::draft::Draft;
use super::known::Key;
use super::walk::FoundPath;
use crate::platform::clock;
use crate::platform::paths::as_bytes;
use crate::snapshot::model::{Group, Part};
use crate::snapshot::store::vault::Batch;

/// Fewer files cost little enough one by one.
const FEWEST_FILES: usize = 500;
/// When one file of a group changes, all of them are read again.
const LARGEST_FILE: u64 = 128 << 10;
const USUAL_LENGTH: u32 = 128;

/// What a draft has of groups.
#[derive(Default)]
pub struct Groups {
    /// The small files, in order, until all stakes are drafted.
    candidates: Vec<FoundPath>,
    unchanged: Vec<Group>,
    /// Those whose files are to be read. The key is None if one of them could change unseen.
    new: Vec<(Vec<PathBuf>, Option<Key>)>,
}

/// Drafts what a walk found.
pub fn add(draft: &mut Draft, mut found: Vec<FoundPath>) {
    let are_many = found.len() >= FEWEST_FILES;
    let is_single =
        |(_, stat): &mut FoundPath| !are_many || (stat.is_file() && stat.size > LARGEST_FILE);
    for (path, stat) in found.extract_if(.., is_single) {
        draft.add_unlisted(path, stat);
    }
    draft.groups.candidates = found;
}

/// Cuts the small files that nothing else has drafted into groups, and drafts those that changed.
pub fn cut(draft: &mut Draft) {
    let mut found = std::mem::take(&mut draft.groups.candidates);
    if found.is_empty() {
        return;
    }
    let drafted: foldhash::HashSet<_> = draft
        .pending
        .keys()
        .map(|(_, path)| path.as_os_str())
        .collect();
    found.retain(|(path, _)| !drafted.contains(path.as_os_str()));
    let is_last =
        |(path, _): &FoundPath| crc32fast::hash(&as_bytes(path)).is_multiple_of(USUAL_LENGTH);
    for members in found.split_inclusive(is_last) {
        add_group(draft, members);
    }
}

fn add_group(draft: &mut Draft, members: &[FoundPath]) {
    let (capture, key) = (draft.capture, key_of(draft, members));
    let files = members.iter().filter(|(_, stat)| !stat.is_folder());
    if let Some(text) = draft.known().recall_group(key) {
        let file_count = files.clone().count();
        draft.groups.unchanged.push(group(
            &members[0].0,
            &members[members.len() - 1].0,
            text,
            file_count,
        ));
        if draft.repo.is_some() {
            let saved = files.filter(|(_, stat)| stat.is_file());
            saved.for_each(|(_, stat)| draft.count_ignored(stat.size));
        }
        return;
    }
    // Secrets and databases are looked for among a part's own entries.
    let is_group = !files
        .clone()
        .any(|(path, _)| is_precious(&draft.root.join(path), capture.secrets, capture.places));
    for (path, stat) in members {
        draft.add_unlisted(path.clone(), *stat).is_grouped = is_group;
    }
    if is_group {
        let started = clock::as_system_time(capture.started);
        let is_settled = !files
            .clone()
            .any(|(_, stat)| stat.has_changed_since(started));
        let paths = members.iter().map(|(path, _)| path.clone()).collect();
        draft.groups.new.push((paths, is_settled.then_some(key)));
    }
}

/// A digest of all that the group's entries follow from.
fn key_of(draft: &Draft, members: &[FoundPath]) -> Key {
    let mut bytes = Vec::with_capacity(members.len() * 128);
    bytes.push(u8::from(draft.repo.is_some()));
    bytes.extend(draft.capture.secrets.fingerprint().to_le_bytes());
    for (path, stat) in members {
        bytes.extend_from_slice(&as_bytes(path));
        bytes.push(0);
        bytes.extend(stat.mode.to_le_bytes());
        // A folder's times change with each file that comes or goes.
        if !stat.is_folder() {
            bytes.extend(stat.version());
        }
    }
    Key::of(&bytes)
}

fn group(
    first: &std::path::Path,
    last: &std::path::Path,
    files: blake3::Hash,
    file_count: usize,
) -> Group {
    Group {
        first: first.to_owned(),
        last: last.to_owned(),
        files,
        file_count,
        entries: Default::default(),
    }
}

/// Moves the entries of each new group out of the part, if all of its files were saved.
pub fn gather(draft: &mut Draft, part: &mut Part, batch: &Batch<'_>) -> Result<()> {
    let Groups { unchanged, new, .. } = std::mem::take(&mut draft.groups);
    part.groups = unchanged;
    let mut is_gathered = vec![false; part.files.len()];
    for (paths, key) in new {
        let Some(positions) = positions_of(&paths, part) else {
            continue;
        };
        let entries = Vec::from_iter(positions.iter().map(|at| part.files[*at].clone()));
        let (text, length) = batch.add_group(&entries)?;
        if let Some(key) = key {
            draft.known().learn_group(key, text, length);
        }
        let file_count = entries
            .iter()
            .filter(|it| it.value.is_file_or_link())
            .count();
        part.groups
            .push(group(&paths[0], &paths[paths.len() - 1], text, file_count));
        positions.into_iter().for_each(|at| is_gathered[at] = true);
    }
    let mut is_gathered = is_gathered.into_iter();
    part.files.retain(|_| is_gathered.next() == Some(false));
    part.groups.sort_by(|a, b| a.first.cmp(&b.first));
    Ok(())
}

/// None unless the part has an entry for each of the paths, which are in order.
fn positions_of(paths: &[PathBuf], part: &Part) -> Option<Vec<usize>> {
    let mut rest: Range<usize> =
        part.files.partition_point(|it| it.path < paths[0])..part.files.len();
    let find = |path: &PathBuf| {
        rest.find(|at| part.files[*at].path >= *path)
            .filter(|at| part.files[*at].path == *path)
    };
    paths.iter().map(find).collect()
}
