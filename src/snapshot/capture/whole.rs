//! Drafts all the uncommitted work of a worktree, at stake or not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::index::entry::Flags;

use super::conversions::add_converted;
use super::draft::{Draft, Need};
use super::paths::obstacle;
use super::scan::{WorktreeScan, complete_scan, scan_of};
use crate::git::as_path;
use crate::platform::disk::Stat;
use crate::snapshot::model::{Stage, WholeStake};

pub fn add_worktree(draft: &mut Draft) -> Result<()> {
    let (repo, scan) = (draft.repo()?, scan_of(draft)?);
    let changed = scan.survey.changed.iter().map(|(path, stat)| (path, *stat));
    for (path, seen) in changed.chain(scan.staged.iter().map(|path| (path, None))) {
        let found = if seen.is_none() && obstacle(&repo.root, path) == Some(path) {
            Stat::of(&repo.root.join(path))
        } else {
            Ok(seen)
        };
        match found {
            Ok(stat) => {
                // After `git rm --cached`, an ignored file is staged and yet no longer tracked.
                let is_tracked = seen.is_some() || stat.is_none() || !repo.stages(path)?.is_empty();
                let is_visible = is_tracked || !repo.matches_ignore_rule(path, false)?;
                let pending = draft.add(path, stat, Need::Extra);
                pending.is_visible = is_visible;
                pending.is_ignored = !is_visible;
            }
            Err(error) => draft.give_up(&repo.root.join(path), Need::Extra, error)?,
        }
    }
    // All of a home folder is untracked in a repository of dotfiles, and none of it is that repository's work.
    if repo.root != draft.capture.places.home {
        add_untracked(draft)?;
    }
    for (path, error) in scan
        .survey
        .unreadable
        .iter()
        .chain(&scan.unlisted.unreadable)
    {
        draft.give_up(&repo.root.join(path), Need::Extra, error)?;
    }
    add_index(draft, &scan)?;
    let state = draft.state()?;
    state.is_whole = true;
    state.umask = scan.umask;
    add_converted(draft, &scan)?;
    add_unusual_modes(draft, &scan)
}

fn add_untracked(draft: &mut Draft) -> Result<()> {
    let need = if draft.capture.is_routine {
        Need::Extra
    } else {
        Need::Wanted
    };
    if complete_scan(draft, need)?.is_none() && !draft.is_watched {
        return Ok(());
    }
    let scan = scan_of(draft)?;
    let vault = draft.capture.places.vault.strip_prefix(&draft.root).ok();
    let is_in_vault = |path: &Path| vault.is_some_and(|vault| path.starts_with(vault));
    for item in scan
        .unlisted
        .untracked
        .iter()
        .filter(|item| !item.is_repository && !is_in_vault(&item.path))
    {
        draft
            .add(&item.path, Some(item.stat), Need::Extra)
            .is_visible = true;
    }
    Ok(())
}

fn add_index(draft: &mut Draft, scan: &WorktreeScan) -> Result<()> {
    let repo = draft.repo()?;
    let index = repo.index()?;
    let is_sparse = repo.is_enabled("core.sparseCheckout").unwrap_or(false);
    let by_hand = if is_sparse {
        Flags::ASSUME_VALID
    } else {
        Flags::ASSUME_VALID | Flags::SKIP_WORKTREE
    };
    let flagged = repo
        .flagged()?
        .filter(|entry| entry.flags.intersects(by_hand));
    let paths: BTreeSet<&Path> = flagged
        .map(|entry| as_path(entry.path(index)))
        .chain(scan.staged.iter().map(PathBuf::as_path))
        .collect();
    let listed = paths
        .into_iter()
        .map(|path| Ok((path.to_owned(), Stage::all_of(repo.stages(path)?))));
    draft.state()?.index = listed.collect::<Result<_>>()?;
    Ok(())
}

/// git stores only the executable bit, and no empty folder, so these need entries of their own.
fn add_unusual_modes(draft: &mut Draft, scan: &WorktreeScan) -> Result<()> {
    let repo = draft.repo()?;
    let index = repo.index()?;
    let clean = scan.survey.clean.iter();
    for files in clean.filter(|it| !scan.is_usual(it.mode) || !it.has_indexed_bit) {
        for entry in &index.entries()[files.positions.clone()] {
            let path = as_path(entry.path(index));
            draft.add(path, Stat::of(&repo.root.join(path))?, Need::Extra);
        }
    }
    for folder in scan
        .survey
        .folders
        .iter()
        .filter(|folder| !folder.path.as_os_str().is_empty())
    {
        if folder.is_empty || !scan.is_usual(folder.stat.mode) {
            draft
                .add(&folder.path, Some(folder.stat), Need::Extra)
                .is_visible = true;
        }
    }
    Ok(())
}

fn skip_nested_repositories(draft: &mut Draft) -> Result<()> {
    let scan = scan_of(draft)?;
    for item in scan
        .unlisted
        .untracked
        .iter()
        .filter(|item| item.is_repository)
    {
        draft.give_up(
            &draft.root.join(&item.path),
            Need::Extra,
            "a repository of its own",
        )?;
    }
    Ok(())
}

/// For `guard snapshot`, which brings back all that it holds.
pub fn stake_everything(draft: &mut Draft) -> Result<()> {
    for pending in draft
        .pending
        .values_mut()
        .filter(|pending| pending.clean.is_none() && (pending.is_visible || !pending.is_ignored))
    {
        pending.need = Need::Required;
    }
    complete_scan(draft, Need::Required)?;
    if !draft.is_watched {
        skip_nested_repositories(draft)?;
    }
    let state = draft.state()?;
    let index = state.index.keys().cloned().collect();
    let refs = state.refs.keys().cloned().collect();
    draft.stakes.index = index;
    draft.stakes.refs = refs;
    draft
        .stakes
        .whole
        .extend([WholeStake::Head, WholeStake::Stash]);
    Ok(())
}
