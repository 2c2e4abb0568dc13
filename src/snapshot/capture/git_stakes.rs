//! Takes each of a git command's stakes to the code that drafts it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::draft::Need;
use super::drafts::Drafts;
use super::paths::Skip;
use crate::disk::{self, if_present};
use crate::places::resolve;
use crate::repo::Repo;
use crate::repo::pathspec::Pathspec;
use crate::snapshot::remote;
use crate::stake::GitStake;

impl Drafts<'_> {
    pub(super) fn add_git(
        &mut self,
        repo: Rc<Repo>,
        dir: &Path,
        stake: &GitStake,
        need: Need,
    ) -> Result<()> {
        let shared = self.shared;
        let spec = |pathspecs: &[String]| Pathspec::new(&repo, dir, pathspecs);
        let draft = self.whole_of(repo.clone())?;
        match stake {
            GitStake::Edits { pathspecs, source } => {
                draft.stake_edits(&mut spec(pathspecs)?, source.as_deref(), need, shared)?;
                let Some(source) = source else { return Ok(()) };
                draft.add_what_a_fetch_may_bring(source, shared)?;
                self.note_dropped_submodules(&repo, source)
            }
            GitStake::Tracked { pathspecs } => {
                draft.stake_tracked(&mut spec(pathspecs)?, need, shared)
            }
            GitStake::Staged { pathspecs } => draft.stake_staged(&mut spec(pathspecs)?),
            GitStake::Untracked { pathspecs, nested } => {
                draft.stake_untracked(&mut spec(pathspecs)?, *nested, need, shared)?;
                self.cleaned_of_repositories
                    .extend(nested.then(|| repo.root.clone()));
                Ok(())
            }
            GitStake::Ignored { pathspecs, nested } => {
                draft.stake_ignored(&mut spec(pathspecs)?, *nested, need, shared)
            }
            GitStake::PerhapsIgnored { pathspecs, nested } => {
                draft.stake_perhaps_ignored(&mut spec(pathspecs)?, *nested, need, shared)
            }
            GitStake::IgnoredInTheWayOf(revision) => {
                draft.stake_ignored_in_the_way(revision, need, shared)?;
                self.note_dropped_submodules(&repo, revision)
            }
            GitStake::Stash => draft.stake_stash(),
            GitStake::Head => draft.state().map(|state| state.scope.head = true),
            GitStake::CurrentBranch => draft.stake_current_branch(need),
            GitStake::Ref(name) => draft.stake_ref(name.as_str().into(), need),
            GitStake::Operation => draft.stake_operation(need, shared),
            GitStake::Unreachable => draft.stake_unreachable(need),
            GitStake::History => {
                draft.endangers_refs = true;
                draft.stake_history(need, shared)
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
                draft.state().map(|state| state.remote.extend(tips))
            }
            GitStake::Submodules { pathspecs } => {
                let git_dirs = draft.stake_submodules(&mut spec(pathspecs)?, need, shared)?;
                git_dirs
                    .iter()
                    .try_for_each(|git_dir| self.add_outside(&git_dir.join("config"), need))
            }
            GitStake::Worktree(root) => self.add_worktree(&repo, root, need),
            GitStake::StaleWorktrees => {
                let mut stale = worktree_records(&repo)?;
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
        let shared = self.shared;
        for (record, _) in worktree_records(repo)?
            .iter()
            .filter(|(_, found)| found == root)
        {
            self.add_outside(record, need)?;
            // As its own part, it leaves its clean files to git, and its ref keeps its HEAD and index.
            match shared
                .repos
                .containing(root)
                .ok()
                .flatten()
                .filter(|linked| linked.root == root)
            {
                Some(linked) => self.whole_of(linked)?.add_tree(
                    Path::new(""),
                    need,
                    Skip::RebuildableBelow,
                    shared,
                )?,
                None => self.add_outside(root, need)?,
            }
        }
        Ok(())
    }
}

/// git's folder for each linked worktree, and where that worktree is.
fn worktree_records(repo: &Repo) -> Result<Vec<(PathBuf, PathBuf)>> {
    let folder = repo.common_dir.join("worktrees");
    let records = if_present(disk::list(&folder))?
        .unwrap_or_default()
        .into_iter()
        .map(|name| folder.join(name));
    let with_root = |record: PathBuf| {
        let link = std::fs::read(record.join("gitdir")).unwrap_or_default();
        let dot_git = resolve(&record.join(crate::repo::as_path(link.trim_ascii_end())));
        (record, dot_git.parent().unwrap_or(&dot_git).to_owned())
    };
    Ok(records.map(with_root).collect())
}
