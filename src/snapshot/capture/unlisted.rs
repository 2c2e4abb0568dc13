//! Drafts what git does not look after: ignored files, and the files of a folder with no repository.
//! They share one budget of bytes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::budget::{self, Class};
use super::draft::{Draft, Effort};
use super::known::{Fact, Known};
use super::scan::scan_of;
use super::walk::{FoundPath, Listing, REBUILDABLE, Walk};
use crate::model::rebuildable::is_cache;
use crate::model::text;
use crate::platform::disk::Stat;
use crate::snapshot::model::GapKind;
use crate::snapshot::store::vault::CLONED_FROM;

const BUDGET: u64 = 1 << 30;

/// Returns the repositories among the ignored folders.
pub fn add_ignored(draft: &mut Draft) -> Result<Vec<PathBuf>> {
    let scan = scan_of(draft)?;
    let capture = draft.capture;
    let mut items = Vec::new();
    for siblings in scan
        .unlisted
        .ignored
        .chunk_by(|a, b| a.path.parent() == b.path.parent())
    {
        // A cache with its own `.gitignore` shows up as its ignored files, and not as one ignored folder.
        let ignores_itself = |folder: &&Path| {
            let file = draft.root.join(folder);
            *folder != Path::new("")
                && siblings
                    .iter()
                    .any(|item| item.path.ends_with(".gitignore"))
                && is_cache(&file)
                && !capture.limits.selection.includes(&file, capture.places)
        };
        match siblings[0].path.parent().filter(ignores_itself) {
            Some(folder) => draft.leave_out(folder, GapKind::Harmless, REBUILDABLE),
            None => items.extend(siblings.iter().map(|item| (item.path.clone(), item.stat))),
        }
    }
    items.par_sort_by(|a, b| a.0.cmp(&b.0));

    let listing = walk(draft)?.all_of(items);
    Ok(add(draft, listing))
}

/// Returns the repositories in the folder. Fails if it is too large to be one project.
pub fn add_plain_folder(draft: &mut Draft) -> Result<Vec<PathBuf>> {
    let (walk, root) = (walk(draft)?, Path::new(""));
    let was_too_large = walk
        .known
        .is_some_and(|it| it.has(root, Fact::HasTooManyEntries));
    let listing = if was_too_large { None } else { walk.all()? };
    if listing.is_none() {
        remember_crowded(draft.known(), root);
        draft.known().save();
    }
    let listing = listing.with_context(|| {
        let limit = budget::too_many_files(draft.capture.limits);
        format!("it has no repository, and is {limit}")
    })?;

    Ok(add(draft, listing))
}

fn walk<'d>(draft: &'d Draft) -> Result<Walk<'d>> {
    let capture = draft.capture;
    Ok(Walk {
        root: &draft.root,
        device: Stat::of(&draft.root)?.map(|stat| stat.device),
        is_ignored: draft.repo.is_some(),
        places: capture.places,
        limits: capture.limits,
        progress: &capture.progress,
        // A folder may have shrunk.
        known: draft
            .known
            .as_ref()
            .filter(|_| capture.effort < Effort::Thorough),
    })
}

fn remember_crowded(known: &mut Known, folder: &Path) {
    if !known.recalls(folder, Fact::HasTooManyEntries) {
        known.learn_that(folder, Fact::HasTooManyEntries);
    }
}

fn add(draft: &mut Draft, mut listing: Listing) -> Vec<PathBuf> {
    let (found, mut outermost) = (listing.take_found(), None);
    for (folder, _) in found.iter().filter(|(_, stat)| stat.is_folder()) {
        if outermost.is_none_or(|it| !folder.starts_with(it)) {
            draft.gaps.untracked_folders.insert(folder.clone());
            outermost = Some(folder);
        }
    }
    for folder in &listing.crowded {
        remember_crowded(draft.known(), folder);
    }
    for (path, kind, cause) in listing.gaps {
        draft.leave_out(&path, kind, cause);
    }
    let found = within_budget(draft, found);
    super::groups::add(draft, found);
    listing.repositories
}

/// Keeps the most precious that fit, each class from small to large. A clone takes no room.
fn within_budget(draft: &mut Draft, found: Vec<FoundPath>) -> Vec<FoundPath> {
    let size = |stat: &Stat| if stat.is_file() { stat.size } else { 0 };
    let limits = draft.capture.limits;
    let mut bytes_left = BUDGET;
    let mut files_left = (limits.max_files as usize).saturating_sub(draft.pending.len());
    if found.len() <= files_left
        && found.iter().map(|(_, stat)| size(stat)).sum::<u64>() <= bytes_left
    {
        return found;
    }
    let class_of = budget::classifier(draft);
    let files = found
        .par_iter()
        .enumerate()
        .filter(|(_, (_, stat))| !stat.is_folder());
    let mut ranked: Vec<_> = files
        .map(|(at, (path, stat))| (class_of(path, Some(stat)), size(stat), at))
        .collect();
    drop(class_of);
    ranked.par_sort_unstable();
    let mut left_out = vec![None; found.len()];
    for (class, size, at) in ranked {
        let (path, stat) = &found[at];
        let fits = size <= bytes_left;
        if files_left == 0 {
            left_out[at] = Some(class);
        } else if (!fits || size > CLONED_FROM) && draft.can_clone(path, stat) {
            draft.add_unlisted(path.clone(), *stat).is_cloned = true;
        } else if fits {
            bytes_left -= size;
        } else {
            left_out[at] = Some(class);
        }
        if left_out[at].is_none() {
            files_left -= 1;
        }
    }
    let cause = match files_left {
        0 => budget::too_many_files(limits),
        _ => format!(
            "over the {} that guard keeps of what git does not track here",
            text::bytes(BUDGET)
        ),
    };
    let (mut kept, mut output, mut unsaved) = (Vec::new(), Vec::new(), Vec::new());
    for ((path, stat), class) in found.into_iter().zip(left_out) {
        match class {
            None => kept.push((path, stat)),
            Some(Class::Output) => output.push(path),
            Some(_) => unsaved.push(path),
        }
    }
    draft
        .gaps
        .leave_out_untracked(output, GapKind::Output, &cause);
    draft
        .gaps
        .leave_out_untracked(unsaved, GapKind::Unsaved, &cause);
    kept
}
