//! The files, links and folders that differ between two looks.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::SeenChange;
use super::view::{AtPath, PartView, View};
use crate::platform::disk::Stat;
use crate::snapshot::model::{Content, Entry, FileChange, Value};
use crate::snapshot::store::reader::Reader;

/// The paths that may differ: by what the looks list, and because HEAD moved.
pub fn candidates(old: &View<'_>, new: &View<'_>) -> Result<[HashSet<PathBuf>; 2]> {
    let mut candidates = HashSet::new();
    for (own, other) in [(old, new), (new, old)] {
        for view in &own.parts {
            candidates.extend(differently_listed(own, view, other)?);
        }
    }
    let mut moved_by_head = HashSet::new();
    for (past, present) in old.pairs_with(new) {
        let (Some((repo, before, old_tree)), Some((_, after, new_tree))) =
            (&past.git, &present.git)
        else {
            continue;
        };
        let differences = repo.trees.diff(*old_tree, *new_tree)?.into_iter();
        moved_by_head.extend(differences.map(|difference| past.part.locate(&difference.path)));
        // The usual permission bits are those of most files, so most files have changed.
        if before.umask != after.umask {
            for (path, _) in repo.trees.leaves(*old_tree, Path::new(""))? {
                candidates.extend(path.ancestors().map(|path| past.part.locate(path)));
            }
        }
    }
    // What was committed in a folder that was no repository before is listed by neither look.
    for view in &new.parts {
        if let Some((repo, _, tree)) = &view.git
            && old
                .at_root(&view.part.root)
                .is_some_and(|it| it.part.is_watched && it.part.git.is_none())
        {
            candidates.extend(
                repo.trees
                    .leaves(*tree, Path::new(""))?
                    .iter()
                    .map(|(path, _)| view.part.locate(path)),
            );
        }
    }
    Ok([candidates, moved_by_head])
}

pub fn changes(old: &View<'_>, new: &View<'_>, reader: &Reader) -> Result<Vec<SeenChange>> {
    let [candidates, moved_by_head] = candidates(old, new)?;
    let mut seen = Vec::new();
    for file in candidates.union(&moved_by_head) {
        if let Some(before) = old.at(file)? {
            seen.extend(change_of(
                file,
                before,
                new,
                moved_by_head.contains(file),
                reader,
            )?);
        }
    }
    // A new folder is not listed once git tracks what is in it.
    let made = seen.iter().filter(|it| it.change.before == Value::Absent);
    let mut folders: HashSet<_> = made
        .flat_map(|it| it.change.path.ancestors().skip(1).map(Path::to_owned))
        .collect();
    folders.retain(|folder| !candidates.contains(folder));
    for folder in &folders {
        if let Some(before) = old.at(folder)?.filter(|it| it.value == Value::Absent) {
            seen.extend(change_of(folder, before, new, false, reader)?);
        }
    }
    Ok(seen)
}

/// Makes `written`, which a file tool or a revert wrote during the call, the value before the change.
/// Returns false if no change is left.
pub fn start_from_written(seen: &mut SeenChange, written: &Value, reader: &Reader) -> bool {
    seen.change.before = written.clone();
    seen.change.checkout_of = None;
    seen.uncommitted = written.in_vault();
    !is_unchanged(&seen.change.path, written, &seen.change.after, reader)
}

/// The files that were written meanwhile, and that both looks have alike. The call may have put them back.
pub fn put_back(
    written: &HashMap<PathBuf, Value>,
    seen: &[SeenChange],
    new: &View<'_>,
) -> Result<Vec<SeenChange>> {
    if written.is_empty() {
        return Ok(Vec::new());
    }
    let differing: HashSet<_> = seen.iter().map(|it| &it.change.path).collect();
    let mut found = Vec::new();
    for (file, value) in written.iter().filter(|(file, _)| !differing.contains(file)) {
        if let Some(now) = new.at(file)?.filter(|now| !now.value.is_folder()) {
            let ignored = now.entry.is_some_and(|it| it.ignored);
            let is_committed_now = now.value.blob().is_some();
            found.push(SeenChange {
                is_committed_now,
                ..FileChange {
                    ignored,
                    ..FileChange::new(file.clone(), value.clone(), now.value)
                }
                .into()
            });
        }
    }
    Ok(found)
}

fn differently_listed<'a>(
    own: &View<'a>,
    view: &PartView<'a>,
    other: &View<'_>,
) -> Result<Vec<PathBuf>> {
    let counterpart = other.at_root(&view.part.root);
    let shared: HashSet<_> = counterpart
        .iter()
        .flat_map(|it| &it.part.groups)
        .map(|it| it.files)
        .collect();
    let mut entries = Vec::from_iter(&view.part.files);
    for group in view
        .part
        .groups
        .iter()
        .filter(|it| !shared.contains(&it.files))
    {
        entries.extend(own.entries_of(group)?);
    }
    let mut paths = Vec::new();
    for entry in entries {
        let listed = counterpart.map_or(Ok(None), |it| other.entry(it, &entry.path))?;
        if listed.is_none_or(|it| it.value != entry.value) {
            paths.push(view.part.locate(&entry.path));
        }
    }
    Ok(paths)
}

fn change_of(
    file: &Path,
    before: AtPath<'_>,
    new: &View<'_>,
    is_moved_by_head: bool,
    reader: &Reader,
) -> Result<Option<SeenChange>> {
    let after = new.at(file)?;
    let value_now = match after.as_ref().map(|found| &found.value) {
        // Whether a folder that is not listed exists, only the disk tells.
        None | Some(Value::Folder { .. }) => match Stat::of(file) {
            Ok(None) => Value::Absent,
            Ok(Some(stat)) if stat.is_folder() => Value::Folder { mode: stat.mode },
            Ok(Some(_)) => Value::Unknown,
            Err(_) => return Ok(None),
        },
        Some(value) => value.clone(),
    };
    if is_unchanged(file, &before.value, &value_now, reader) {
        return Ok(None);
    }
    let is_clean_now = after.as_ref().is_some_and(AtPath::is_clean);

    Ok(Some(SeenChange {
        uncommitted: uncommitted(before.entry),
        is_committed_now: value_now.blob().is_some(),
        change: FileChange {
            follows_head: is_moved_by_head && before.is_clean() && is_clean_now,
            ..before.change_to(file, value_now, after.and_then(|found| found.entry))
        },
    }))
}

pub fn uncommitted(entry: Option<&Entry>) -> Option<blake3::Hash> {
    entry
        .filter(|entry| entry.clean.is_none())?
        .value
        .in_vault()
}

/// The same bytes have one name in the vault and another in git, so then the file itself decides.
fn is_unchanged(file: &Path, before: &Value, after: &Value, reader: &Reader) -> bool {
    const LARGEST_REREAD: u64 = 256 << 20;
    let is_named_alike = |one: &Content, other: Content| discriminant(one) == discriminant(&other);
    match before {
        Value::File { mode, content }
            if *after == Value::Unknown
                || after
                    .content()
                    .is_some_and(|it| !is_named_alike(content, it)) =>
        {
            let stat = Stat::of(file).ok().flatten();
            stat.is_some_and(|it| {
                it.mode == *mode && it.size <= LARGEST_REREAD && reader.is_in(file, &it, *content)
            })
        }
        _ => before == after,
    }
}
