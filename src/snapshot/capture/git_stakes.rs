//! Takes each of a git command's stakes to the code that drafts it.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::draft::Need;
use super::drafts::Drafts;
use super::paths::{Skip, add_tree};
use super::ref_stakes::{
    stake_current_branch, stake_history, stake_operation, stake_ref, stake_stash,
    stake_unreachable, stake_whole,
};
use super::worktree_stakes::{
    stake_edits, stake_ignored, stake_ignored_in_the_way, stake_staged, stake_submodules,
    stake_tracked, stake_untracked,
};
use crate::git::{Repo, worktree_records};
use crate::model::stake::GitStake;
use crate::snapshot::coverage::Coverage;
use crate::snapshot::model::WholeStake;
use crate::snapshot::remote;

impl Drafts<'_> {
    pub(super) fn add_git(
        &mut self,
        repo: Rc<Repo>,
        dir: &Path,
        stake: &GitStake,
        need: Need,
    ) -> Result<()> {
        let draft = self.whole_of(repo.clone())?;
        let covered = &mut Coverage::of(&repo, dir, stake)?;
        match stake {
            GitStake::Edits { source, .. } => {
                stake_edits(draft, &mut covered.spec, source.as_deref(), need)?;
                let Some(source) = source else { return Ok(()) };
                self.note_dropped_submodules(&repo, source)
            }
            GitStake::Tracked { .. } => stake_tracked(draft, &mut covered.spec, need),
            GitStake::Staged { .. } => stake_staged(draft, &mut covered.spec),
            GitStake::Untracked { nested, .. } => {
                stake_untracked(draft, covered, need)?;
                if *nested {
                    self.cleaned_of_repositories.insert(repo.root.clone());
                }
                Ok(())
            }
            GitStake::Ignored { .. } => stake_ignored(draft, covered, need),
            GitStake::IgnoredInTheWayOf(revision) => {
                stake_ignored_in_the_way(draft, revision, need)?;
                self.note_dropped_submodules(&repo, revision)
            }
            GitStake::Stash => stake_stash(draft),
            GitStake::Head => stake_whole(draft, WholeStake::Head),
            GitStake::CurrentBranch => stake_current_branch(draft, need),
            GitStake::Ref(name) => stake_ref(draft, name.as_str().into(), need),
            GitStake::Operation => stake_operation(draft, need),
            GitStake::Unreachable => stake_unreachable(draft, need),
            GitStake::History => {
                draft.endangers_refs = true;
                stake_history(draft, need)
            }
            GitStake::Remote {
                remote,
                refspecs,
                every_ref,
                mirror,
            } => {
                let (remote, tips) = remote::tips(&repo, remote.as_deref(), refspecs, *every_ref)?;
                draft.endangers_refs |= mirror;
                draft
                    .gaps
                    .caveats
                    .push(remote::caveat(&repo, &remote, &tips, refspecs, *every_ref)?);
                draft.stakes.remote.extend(tips);
                draft.state().map(drop)
            }
            GitStake::Submodules { .. } => {
                let git_dirs = stake_submodules(draft, &mut covered.spec, need)?;
                git_dirs
                    .iter()
                    .try_for_each(|git_dir| self.add_outside(&git_dir.join("config"), need))
            }
            GitStake::Worktree(root) => self.add_worktree(&repo, root, need),
            GitStake::StaleWorktrees => {
                let mut stale = worktree_records(&repo.common_dir)?;
                stale.retain(|(_, root)| !root.join(".git").exists());
                let head = |record| Repo::at(record).ok()?.head_commit().ok()?;
                draft
                    .tips
                    .extend(stale.iter().filter_map(|(record, _)| head(record)));
                stale
                    .iter()
                    .try_for_each(|(record, _)| self.add_outside(record, need))
            }
        }
    }

    fn add_worktree(&mut self, repo: &Repo, root: &Path, need: Need) -> Result<()> {
        let capture = self.capture;
        for (record, _) in worktree_records(&repo.common_dir)?
            .iter()
            .filter(|(_, found)| found == root)
        {
            self.add_outside(record, need)?;
            // As its own part, it leaves its clean files to git, and its ref keeps its HEAD and index.
            match capture
                .repos
                .containing(root)
                .ok()
                .flatten()
                .filter(|linked| linked.root == root)
            {
                Some(linked) => add_tree(
                    self.whole_of(linked)?,
                    Path::new(""),
                    need,
                    Skip::CachesBelow,
                )?,
                None => self.add_outside(root, need)?,
            }
        }
        Ok(())
    }
}
