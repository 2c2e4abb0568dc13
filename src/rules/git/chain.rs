//! Widens a git command's stakes by what the earlier commands of the call will have done.

use std::path::{Path, PathBuf};

use super::{Known, stakes_at};
use crate::places::worktree_of;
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
            parts.extend(self.with_no_longer_ignored(&earlier.added));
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
        let earlier = self.scene.earlier.borrow();
        let mut hit = self.at_stake(parts.map(|parts| {
            let mut all = self.with_no_longer_ignored(&parts);
            for part in parts {
                if let GitStake::Untracked { pathspecs, .. } = part {
                    all.extend(earlier.unstaged.then_some(GitStake::Tracked { pathspecs }));
                }
            }
            all.extend(earlier.popped.then_some(GitStake::Stash));
            all
        }))?;
        hit.stakes.extend(self.moved_in());
        hit.stakes.extend(self.new_repository());
        Some(hit)
    }

    /// As [`Self::at_stake`], for a command that drops what earlier ones may have stashed or
    /// committed, in this worktree or another.
    pub(super) fn dropping(&self, parts: Known<Vec<GitStake>>, put_away: &PutAway) -> Option<Hit> {
        let work = self.with_no_longer_ignored(&put_away.parts);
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
        if exists(dir) {
            return dir.to_owned();
        }
        match &self.scene.earlier.borrow().arrivals.stakes_in(dir)[..] {
            [Stake::Path(origin)] if origin.is_dir() => origin.clone(),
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

    /// Adds the files that are ignored now, where they may be untracked by then.
    fn with_no_longer_ignored(&self, parts: &[GitStake]) -> Vec<GitStake> {
        let (mut all, mut stops_ignoring) = (parts.to_vec(), None);
        for part in parts {
            let GitStake::Untracked { pathspecs, nested } = part.clone() else {
                continue;
            };
            if *stops_ignoring.get_or_insert_with(|| self.may_stop_ignoring()) {
                all.push(GitStake::PerhapsIgnored { pathspecs, nested });
            }
        }
        all
    }

    /// As in `git stash && git clean -fd`, when the line that ignores a folder is not committed.
    fn may_stop_ignoring(&self) -> bool {
        let (earlier, repos) = (self.scene.earlier.borrow(), &self.scene.places.repos);
        let uncommitted = match &self.dir {
            _ if earlier.ignores_changed => return true,
            Some(dir) if earlier.swept => repos.uncommitted_paths(dir),
            Some(dir) if earlier.reverted => {
                let every_one = [":(top,glob)**/.gitignore".to_owned()];
                repos.changed_paths(dir, &every_one)
            }
            _ => return false,
        };
        uncommitted.map_or(true, |paths| {
            paths.iter().any(|path| path.ends_with(".gitignore"))
        })
    }
}
