//! Drafts the files and folders below a path.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::budget;
use super::draft::{Capture, Draft, EntryList, Need, Pending};
use crate::model::rebuildable::{is_built, is_cache, is_rebuildable};
use crate::platform::disk::{self, Stat};
use crate::snapshot::store::saver::LARGE;

const LARGEST_SCRIPT: u64 = 1 << 20;
pub const IS_THE_VAULT: &str = "it is guard's vault, which holds the snapshots";

/// Which ignored things a walk leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    /// Caches inside the target.
    CachesBelow,
    /// Those, and the target if it is one.
    Caches,
    /// All of them, without a word: the target is proven to be rebuildable, and is deleted as a matter of course.
    Ignored,
}

/// Adds a path with all below it.
pub fn add_tree(draft: &mut Draft, path: &Path, need: Need, skip: Skip) -> Result<()> {
    let found = walk(draft, &draft.location(EntryList::Files, path), need, skip)?;
    if skip == Skip::Ignored && found.iter().all(|(_, stat)| stat.is_folder()) {
        return Ok(());
    }
    let mut output: Option<PathBuf> = None;
    for (file, stat) in found {
        output.take_if(|folder| !file.starts_with(folder));
        let is_output = || {
            stat.is_folder()
                && file.file_name().is_some_and(is_rebuildable)
                && is_ignored(&file, &stat, draft.capture)
        };
        if output.is_none() && is_output() {
            output = Some(file.clone());
        }
        let is_program = stat.is_executable() && stat.size > LARGEST_SCRIPT;
        let is_built = output.is_some()
            && stat.is_file()
            && file
                .file_name()
                .is_some_and(|name| is_built(name.as_ref(), is_program));
        // Build output is never required, so failing to save it asks no question. The checkpoint
        // saves the small files of it anyway, so those need not be at stake.
        let is_left_to_checkpoint = draft.capture.is_routine
            && draft.is_watched
            && stat.size <= LARGE
            && !draft.gaps.has(file.strip_prefix(&draft.root)?);
        if !(is_built && is_left_to_checkpoint) {
            let need = if is_built {
                need.min(Need::Wanted)
            } else {
                need
            };
            draft.add(file.strip_prefix(&draft.root)?, Some(stat), need);
        }
    }
    Ok(())
}

/// Adds some of git's own files.
pub fn add_to_list(
    draft: &mut Draft,
    list: EntryList,
    files: Vec<(PathBuf, Stat)>,
    need: Need,
) -> Result<()> {
    let base = draft.location(list, Path::new(""));
    for (file, stat) in files {
        let pending = Pending {
            is_visible: list == EntryList::InProgress,
            ..Pending::new(Some(stat), need)
        };
        let slot = draft
            .pending
            .entry((list, file.strip_prefix(&base)?.to_owned()))
            .or_insert(pending);
        slot.need = slot.need.max(need);
    }
    Ok(())
}

/// Adds what git would replace in order to write or remove a tracked path.
pub fn add_with_obstacles(draft: &mut Draft, path: &Path, need: Need) -> Result<()> {
    let obstacle = obstacle(&draft.root, path);
    if obstacle != Some(path) {
        draft.add(path, None, need).is_visible = true;
    }
    obstacle.map_or(Ok(()), |obstacle| {
        add_tree(draft, obstacle, need, Skip::Caches)
    })
}

fn walk(draft: &mut Draft, target: &Path, need: Need, skip: Skip) -> Result<Vec<(PathBuf, Stat)>> {
    let capture = draft.capture;
    let limits = capture.limits;
    let (mut found, mut queue, mut files) = (Vec::new(), vec![target.to_owned()], 0);
    while let Some(file) = queue.pop() {
        let stat = match Stat::of(&file) {
            Ok(Some(stat)) => stat,
            Ok(None) => continue,
            Err(error) => {
                draft.give_up(&file, need, error)?;
                continue;
            }
        };
        if skips(draft, &file, &stat, skip, file == target)? {
            continue;
        }
        if file == capture.places.vault {
            draft.give_up(&file, need, IS_THE_VAULT)?;
            continue;
        }
        if stat.is_folder() {
            match capture.progress.check().and_then(|()| disk::list(&file)) {
                Ok(names) => {
                    let inside = names.iter().rev().map(|name| file.join(name));
                    queue.extend(inside.map(|path| capture.repos.as_indexed(path)));
                }
                Err(error) => draft.give_up(&file, need, error)?,
            }
        }
        files += u64::from(!stat.is_folder());
        if files > limits.max_files {
            draft.give_up(target, need, budget::too_many_files(limits))?;
            return Ok(Vec::new());
        }
        found.push((file, stat));
    }
    Ok(found)
}

fn skips(draft: &mut Draft, file: &Path, stat: &Stat, skip: Skip, is_target: bool) -> Result<bool> {
    if skip == Skip::Ignored {
        return Ok(draft.repo.is_none() || is_ignored(file, stat, draft.capture));
    }
    let is_candidate = stat.is_folder() && is_cache(file);
    let is_skipped = is_candidate
        && (skip == Skip::Caches || !is_target)
        && is_ignored(file, stat, draft.capture);
    if is_skipped {
        draft.pass_over(file, "ignored and rebuildable", true);
    }
    Ok(is_skipped)
}

/// Whether the repository around a file ignores it, and tracks nothing in it.
fn is_ignored(file: &Path, stat: &Stat, capture: &Capture<'_>) -> bool {
    let check = |repo: &crate::git::Repo| -> Result<bool> {
        let path = file.strip_prefix(&repo.root)?;
        Ok(repo.matches_ignore_rule(path, stat.is_folder())? && !repo.tracks_at_or_below(path)?)
    };
    capture
        .repos
        .owning(file)
        .is_some_and(|repo| check(&repo).unwrap_or(false))
}

/// What stands at `path`, or in place of a folder above it.
pub fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let mut steps: Vec<_> = path
        .ancestors()
        .filter(|step| !step.as_os_str().is_empty())
        .collect();
    while let Some(step) = steps.pop() {
        match Stat::of(&root.join(step)) {
            Ok(None) => return None,
            Ok(Some(stat)) if stat.is_folder() && step != path => {}
            Ok(Some(_)) | Err(_) => return Some(step),
        }
    }
    None
}
