//! Widens a git command's stakes by what the earlier commands of the call will have done.

use std::path::{Path, PathBuf};

use super::{Known, stakes_at};
use crate::places::worktree_of;
use crate::repo::uncommitted_paths;
use crate::rules::Hit;
use crate::rules::command::Command;
use crate::rules::earlier::PutAway;
use crate::rules::target::exists;
use crate::stake::{GitStake, Stake};

impl Command<'_> {
    /// As [`Self::at_stake`], for a command that discards edits: it also takes what earlier
    /// commands turn into edits, and the submodules' edits when it recurses into them.
    pub(super) fn discarding(&self, parts: Known<Vec<GitStake>>) -> Option<Hit> {
        let earlier = self.scene.earlier.borrow();
        let mut hit = self.at_stake(parts.map(|mut parts| {
            parts.extend(self.with_untracked_by_then(&earlier.added));
            parts.extend(earlier.popped.then_some(GitStake::Stash));
            parts
        }))?;
        if !earlier.added.is_empty() {
            hit.stakes.extend(self.moved_in());
        }
        hit.stakes.extend(self.new_repository());
        let recurses = self.options.switch("recurse-submodules");
        if recurses.or_else(|| self.config_flag("submodule.recurse")) == Some(true) {
            hit.stakes.extend(self.submodule_edits());
        }
        Some(hit)
    }

    /// As [`Self::at_stake`], for a command that deletes untracked files.
    pub(super) fn cleaning(&self, parts: Known<Vec<GitStake>>) -> Option<Hit> {
        let popped = self.scene.earlier.borrow().popped;
        let mut hit = self.at_stake(parts.map(|parts| {
            let mut parts = self.with_untracked_by_then(&parts);
            parts.extend(popped.then_some(GitStake::Stash));
            parts
        }))?;
        hit.stakes.extend(self.moved_in());
        hit.stakes.extend(self.new_repository());
        Some(hit)
    }

    /// As [`Self::at_stake`], for a command that drops what earlier ones may have stashed or
    /// committed, in this worktree or another.
    pub(super) fn dropping(&self, parts: Known<Vec<GitStake>>, put_away: &PutAway) -> Option<Hit> {
        let work = self.with_untracked_by_then(&put_away.parts);
        let mut hit = self.at_stake(parts.map(|parts| [&parts[..], &work].concat()))?;
        if !work.is_empty() {
            hit.stakes.extend(self.moved_in());
            for root in self.facts().worktrees() {
                let next = put_away.dirs.range(root.clone()..).next();
                let is_other = self.dir.as_deref().and_then(worktree_of) != Some(&root);
                if is_other && next.is_some_and(|dir| dir.starts_with(&root)) {
                    hit.stakes.extend(stakes_at(&root, &work));
                }
            }
        }
        Some(hit)
    }

    /// Where the folder is that will have been moved to `dir`.
    pub(super) fn where_it_is_now(&self, dir: &Path) -> PathBuf {
        let origins = self.scene.earlier.borrow().arrivals.stakes_in(dir);
        match &origins[..] {
            [Stake::Path(origin)] if !exists(dir) && origin.is_dir() => origin.clone(),
            _ => dir.to_owned(),
        }
    }

    /// What earlier commands move into the worktree, or about in it.
    fn moved_in(&self) -> Vec<Stake> {
        let top = self.dir.as_deref().and_then(worktree_of);
        let earlier = self.scene.earlier.borrow();
        top.map_or(Vec::new(), |top| earlier.arrivals.stakes_in(top))
    }

    /// In a folder that is no repository yet, git can replace any file.
    fn new_repository(&self) -> Option<Stake> {
        let root = (self.scene.earlier.borrow()).new_repository(self.dir.as_deref()?)?;
        Some(Stake::Path(root.to_owned()))
    }

    /// Adds the files that are ignored or tracked now, where they may be untracked by then.
    fn with_untracked_by_then(&self, parts: &[GitStake]) -> Vec<GitStake> {
        let (mut all, mut stops_ignoring) = (parts.to_vec(), None);
        for part in parts {
            let GitStake::Untracked { pathspecs, nested } = part.clone() else {
                continue;
            };
            if *stops_ignoring.get_or_insert_with(|| self.may_stop_ignoring()) {
                let pathspecs = pathspecs.clone();
                all.push(GitStake::PerhapsIgnored { pathspecs, nested });
            }
            if self.name == "git clean" && self.scene.earlier.borrow().unstaged {
                all.push(GitStake::Tracked { pathspecs });
            }
        }
        all
    }

    /// As in `git stash && git clean -fd`, when the line that ignores a folder is not committed.
    fn may_stop_ignoring(&self) -> bool {
        let earlier = self.scene.earlier.borrow();
        let uncommitted = match &self.dir {
            _ if earlier.ignores_changed => return true,
            Some(dir) if earlier.swept => uncommitted_paths(dir),
            Some(dir) if earlier.reverted => {
                let every_one = [":(top,glob)**/.gitignore".to_owned()];
                self.scene.places.repos.changed_paths(dir, &every_one)
            }
            _ => return false,
        };
        uncommitted.map_or(true, |paths| {
            paths.iter().any(|path| path.ends_with(".gitignore"))
        })
    }
}
