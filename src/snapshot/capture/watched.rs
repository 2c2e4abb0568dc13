//! Drafts all of a project, whatever a command may do to it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::draft::{Draft, EntryList, Need, Pending};
use super::drafts::Drafts;
use super::known::Known;
use super::ref_stakes::add_refs;
use super::scan::scan_of;
use super::unlisted::{add_ignored, add_plain_folder};
use super::walk::OWN_REPOSITORY;
use super::whole::add_worktree;
use crate::git::Repo;
use crate::model::places::{Places, worktree_of};
use crate::model::stake::{GitStake, Stake};
use crate::platform::disk::Stat;
use crate::platform::threads::side_by_side;
use crate::snapshot::model::GapKind;
use crate::snapshot::store::saver::LARGE;
use crate::snapshot::store::vault::Vault;

/// The home folder, the folders above it and a temporary root hold more than one project.
pub fn can_watch(root: &Path, places: &Places) -> bool {
    !places.home.starts_with(root)
        && !places
            .temporary_roots()
            .any(|temporary| temporary.starts_with(root))
        && !root.starts_with(&places.vault)
}

/// Adds a worktree or a plain folder, and the repositories in it as far as time allows.
pub fn watch(drafts: &mut Drafts<'_>, root: &Path) -> Result<()> {
    let mut queue = watch_one(drafts, root)?;
    while let Some((outer, path)) = queue.pop() {
        let inner = outer.join(&path);
        let watched = is_worktree_of(drafts, &inner, &outer).and_then(|is_linked| {
            ensure!(
                is_linked || !drafts.capture.progress.is_half_over(),
                "there was no time for this repository"
            );
            // A linked worktree is a project of its own, wherever it lies.
            if is_linked {
                return Ok((GapKind::Worktree, "a linked worktree"));
            }
            queue.extend(watch_one(drafts, &inner)?);
            Ok((GapKind::Harmless, OWN_REPOSITORY))
        });
        let (kind, cause) = match watched {
            Ok((kind, cause)) => (kind, cause.to_owned()),
            Err(error) => (GapKind::Unsaved, format!("{error:#}")),
        };
        if let Some(draft) = drafts.by_root.get_mut(&outer) {
            draft.leave_out(&path, kind, cause);
        }
    }
    Ok(())
}

fn is_checked_out_at(repo: &Repo, root: &Path) -> bool {
    repo.root == root && !repo.is_bare()
}

fn is_worktree_of(drafts: &Drafts<'_>, inner: &Path, outer: &Path) -> Result<bool> {
    let repo = drafts.capture.repos.containing(inner)?;
    let inner = repo
        .filter(|repo| is_checked_out_at(repo, inner))
        .context("its .git is no repository")?;
    let outer = drafts
        .by_root
        .get(outer)
        .and_then(|draft| draft.repo.as_ref());
    Ok(outer.is_some_and(|outer| outer.common_dir == inner.common_dir))
}

/// Returns the repositories directly inside, each as this root and a path from it.
fn watch_one(drafts: &mut Drafts<'_>, root: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    if is_watched(drafts, root) {
        return Ok(Vec::new());
    }
    let capture = drafts.capture;
    let (vault, started) = (Vault::of(capture.places), capture.started);
    let (known, repo) = side_by_side(
        || Known::load(vault, root, started),
        || capture.repos.containing_with_index(root),
    );
    let draft = match repo?.filter(|repo| is_checked_out_at(repo, root)) {
        Some(repo) => drafts.of(repo)?,
        None if root.join(".git").exists() => {
            bail!("its .git is broken, or is set to another worktree")
        }
        None => drafts.plain(root),
    };
    draft.is_watched = true;
    draft.known = Some(known);
    let inner = if draft.repo.is_some() {
        add_repository(draft)
    } else {
        add_plain_folder(draft)
    };
    let inner = inner.inspect_err(|_| drop(drafts.by_root.remove(root)))?;
    Ok(inner
        .into_iter()
        .map(|path| (root.to_owned(), path))
        .collect())
}

fn add_repository(draft: &mut Draft) -> Result<Vec<PathBuf>> {
    if !draft.is_whole() {
        add_worktree(draft)?;
        add_refs(draft)?;
    }
    let scan = scan_of(draft)?;
    let mut inner = add_ignored(draft)?;
    let untracked = scan
        .unlisted
        .untracked
        .iter()
        .filter(|item| item.is_repository);
    let submodules = scan
        .survey
        .submodules
        .iter()
        .filter(|path| draft.root.join(path).join(".git").exists());
    inner.extend(untracked.map(|item| &item.path).chain(submodules).cloned());
    // A `.git` file is all that ties a linked worktree or a submodule to its git folder.
    if let Some(stat) = Stat::of(&draft.root.join(".git"))?.filter(Stat::is_file) {
        let link = Pending {
            is_ignored: true,
            ..Pending::new(Some(stat), Need::Extra)
        };
        draft
            .pending
            .entry((EntryList::Files, ".git".into()))
            .or_insert(link);
    }
    Ok(inner)
}

/// Adds one path as it is now, or its absence, unless the draft of a whole project accounts for it.
pub fn observe(drafts: &mut Drafts<'_>, file: &Path) -> Result<()> {
    let (draft, path) = drafts.locate(file)?;
    let is_accounted_for = draft.is_watched && !draft.gaps.has(path);
    if !is_accounted_for && path != Path::new("") {
        draft.add(path, Stat::of(file)?, Need::Extra).is_observed = true;
    }
    Ok(())
}

/// Whether a watched project holds all that matters of a stake.
pub fn covers(drafts: &mut Drafts<'_>, stake: &Stake) -> bool {
    match stake {
        Stake::Path(file) | Stake::Content(file) => drafts
            .locate(file)
            .is_ok_and(|(draft, path)| holds_all_below(draft, path)),
        Stake::Git {
            part: GitStake::Worktree(root),
            ..
        } => is_watched(drafts, root),
        // These take files too, wherever in the worktree they are.
        Stake::Git {
            dir,
            part: GitStake::Edits { .. } | GitStake::Untracked { .. } | GitStake::Ignored { .. },
        } => {
            let draft = worktree_of(dir).and_then(|root| drafts.by_root.get_mut(root));
            draft.is_some_and(|draft| holds_all_below(draft, Path::new("")))
        }
        Stake::Git { dir, .. } => {
            stake.is_on_this_machine()
                && worktree_of(dir).is_some_and(|root| is_watched(drafts, root))
        }
        Stake::Database(_) | Stake::Volumes(_) | Stake::Unknown(_) => false,
    }
}

fn is_watched(drafts: &Drafts<'_>, root: &Path) -> bool {
    drafts
        .by_root
        .get(root)
        .is_some_and(|draft| draft.is_watched)
}

/// Whether the draft holds all that is at or below `path`. If so, none of that may be deferred any more.
fn holds_all_below(draft: &mut Draft, path: &Path) -> bool {
    let from_here = draft.pending.range((EntryList::Files, path.to_owned())..);
    let mut below = from_here.take_while(|((_, other), _)| other.starts_with(path));
    // There may be no time for a large file that is not at stake.
    let holds_all = draft.is_watched
        && !draft.gaps.has_near(path)
        && below.all(|(_, pending)| pending.held.is_some() || pending.size() <= LARGE);
    if holds_all {
        draft.needed_now.push(path.to_owned());
    }
    holds_all
}
