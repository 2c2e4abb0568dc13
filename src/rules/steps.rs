//! What a verdict needs to know of the earlier steps of a call.
//!
//! This is no model of the disk. What a call really destroys is seen by comparing before and after.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::paths::target::{Target, before_wildcard};
use crate::model::stake::{GitStake, Stake};
use crate::shell::Word;

#[derive(Debug, Default)]
pub struct EarlierSteps {
    pub written: PathSet,
    pub removed: PathSet,
    /// The folders that `mkdir` makes.
    pub made: PathSet,
    /// Where work is moved or linked to. Such a place is not scratch space or a cache any more.
    pub given_work: PathSet,
    /// Where each new symlink leads.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// What is moved, and is not scratch.
    pub moved: BTreeSet<Target>,
    /// The part of `moved` that no finding has among its stakes yet.
    pub unclaimed: Vec<Target>,
    /// Work is deleted or replaced, even if only where an earlier step will have put it.
    pub may_lose: bool,
    /// Stands for what the last `find` selects.
    pub found: Option<Word>,
    /// The branch of each switch, where that is known.
    pub switches: Vec<Option<String>>,
    /// Any tracked file may have uncommitted changes by now.
    pub has_new_edits: bool,
    /// A commit may have been amended, rebased or reset away.
    pub rewrote_history: bool,
    pub fetched: bool,
    /// The commits that are merged, picked or tagged, which a later push may send.
    pub merged_or_tagged: Vec<gix::ObjectId>,
    /// The paths whose entries in the index change.
    pub restaged: PathSet,
    /// Those of them that `git rm` takes out of the index.
    pub untracked: PathSet,
    pub config: Vec<(String, String)>,
    /// Each `git worktree add`: the worktree that it runs in, and the new one.
    pub new_worktrees: Vec<(PathBuf, PathBuf)>,
    /// The repositories that are made in scratch space.
    pub scratch_repositories: PathSet,
    /// The name of each remote that is added, and whether it is one of `scratch_repositories`.
    pub remotes: Vec<(String, bool)>,
}

impl EarlierSteps {
    /// What was moved may be among these stakes by the time that they are destroyed.
    pub fn claim_moved(&mut self, stakes: &mut Vec<Stake>) {
        let is_given_work = |stake: &Stake| match stake {
            Stake::Path(place)
            | Stake::Git {
                part: GitStake::Worktree(place),
                ..
            }
            | Stake::Git {
                dir: place,
                part: GitStake::Untracked { .. },
            } => self.given_work.overlaps(before_wildcard(place)),
            _ => false,
        };
        if !self.unclaimed.is_empty() && stakes.iter().any(is_given_work) {
            stakes.extend(self.unclaimed.drain(..).filter_map(Target::into_stake));
        }
    }

    /// Where the work is now that the steps move, if any of them may lose something.
    pub fn moved_before_a_loss(&self, has_findings: bool) -> impl Iterator<Item = PathBuf> {
        let moved = self
            .moved
            .iter()
            .filter(move |_| has_findings || self.may_lose);
        moved.filter_map(|it| match it {
            Target::Path(path) | Target::Within(path) if it.may_exist() => Some(path.clone()),
            _ => None,
        })
    }
}

#[derive(Debug, Default)]
pub struct PathSet(BTreeSet<PathBuf>);

impl PathSet {
    pub fn add(&mut self, path: impl Into<PathBuf>) {
        self.0.insert(path.into());
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    /// Whether it has `path` or something below it.
    pub fn has_within(&self, path: &Path) -> bool {
        let next = self.0.range(path.to_owned()..).next();
        next.is_some_and(|member| member.starts_with(path))
    }

    /// The nearest member at or above `path`.
    pub fn around<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|above| self.0.contains(*above))
    }

    pub fn overlaps(&self, path: &Path) -> bool {
        self.has_within(path) || self.around(path).is_some()
    }
}
