//! What a restore brings back in a repository. A commit, a switch and a pull stay.

use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};
use gix::index::entry::Flags;
use gix::objs::FindExt;

use super::Restoring;
use crate::git::Repo;
use crate::git::refs::{StashEntry, Target};
use crate::git::trees::Leaf;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{
    Change, Changes, GitChange, GitState, Kind, Part, Seen, Stage, Stakes, WholeStake, has_stash,
    section_of,
};
use crate::snapshot::revert::selection::Extent;
use crate::snapshot::store::sources::Source;

/// Where the checked-out branch comes back, so does all that followed it.
pub fn let_files_follow_their_branch(seen: &mut Changes, parts: &[Part]) {
    for change in seen.git.iter_mut().filter(|it| it.head.is_none()) {
        let comes_back = |part: &Part| {
            let Target::Symbolic(branch) = &part.git.as_ref()?.head else {
                return None;
            };
            Some(change.refs.get(branch)?.lost || part.stakes.refs.contains(branch))
        };
        if parts
            .iter()
            .any(|part| part.root == change.root && comes_back(part) == Some(true))
        {
            let files = seen
                .files
                .iter_mut()
                .filter(|it| it.path.starts_with(&change.root));
            files.for_each(|file| file.follows_head = false);
            change
                .index
                .values_mut()
                .for_each(|staged| staged.follows_head = false);
        }
    }
}

pub fn keep_paths(change: &mut GitChange, extent: &Extent) {
    let mut index = std::mem::take(&mut change.index);
    index.retain(|path, _| extent.includes(&change.root.join(path), true));
    *change = GitChange {
        index,
        ..GitChange::at(&change.root)
    };
}

/// The index follows the files that a commit implies, but for what was staged.
pub fn add_committed(
    change: &mut GitChange,
    repo: &Repo,
    state: &GitState,
    committed: impl Iterator<Item = (PathBuf, Option<Leaf>)>,
) -> Result<()> {
    for (path, leaf) in committed {
        let mut stages = Stage::of_leaf(leaf);
        for (stage, now) in stages.iter_mut().zip(repo.stages(&path)?) {
            stage.flags = (now.flags & Flags::SKIP_WORKTREE).bits();
        }
        let staged = match state.index.get(&path) {
            Some(stages) => Change::unseen(stages.clone()),
            None => Change {
                follows_head: true,
                ..Change::unseen(stages)
            },
        };
        change.index.entry(path).or_insert(staged);
    }
    Ok(())
}

impl Restoring<'_> {
    pub(super) fn of_repository(
        &self,
        part: &Part,
        state: &GitState,
        source: &Source,
        notes: &mut Vec<String>,
    ) -> Result<GitChange> {
        let repo = &source.repo;
        let seen = self.seen.git_at(&part.root);
        let meant = self.meant_in(part, state, repo)?;
        let mut wanted = meant.clone();
        if *self.extent != Extent::Stake {
            wanted.refs.extend(state.refs.keys().cloned());
            wanted.config.extend(state.config.keys().cloned());
            wanted.index.extend(state.index.keys().cloned());
            wanted
                .whole
                .extend([WholeStake::Head, WholeStake::Stash, WholeStake::InProgress]);
        }
        let mut change = GitChange::at_stake(&part.root, state, &wanted);
        change.in_progress.take_if(|_| !state.is_under_way());
        if self.operation.is_sure()
            && let Some(seen) = seen
        {
            for (path, staged) in &seen.index {
                if change.index.contains_key(path)
                    || !(staged.follows_head || staged.before.is_empty())
                {
                    change.index.insert(path.clone(), staged.clone());
                }
            }
        }
        if source.stands_in {
            change.head = None;
            change.in_progress = None;
            change.index.clear();
        }
        if self.extent.is_of_paths() || self.is_export {
            keep_paths(&mut change, self.extent);
            return Ok(change);
        }
        if part.stakes.has(WholeStake::History) {
            drop_what_rewriting_made(&mut change, repo)?;
        }
        self.spare_refs(&mut change, &meant, repo, notes)?;
        if let (Some(_), Target::Symbolic(branch), Some(commit)) =
            (&change.head, &state.head, state.head_commit)
            && !change.reverted(repo.refs()?).named.contains_key(branch)
        {
            change
                .refs
                .insert(branch.clone(), Change::unseen(Some(Target::Object(commit))));
        }
        Ok(change)
    }

    /// What was at stake, corrected by what the call was seen to do.
    fn meant_in(&self, part: &Part, state: &GitState, repo: &Repo) -> Result<Stakes> {
        let mut meant = part.stakes.clone();
        let is_sure = self.operation.is_sure();
        let seen = self.seen.git_at(&part.root);
        // The index of a worktree that went was not compared, and can have changed before it did.
        let has_gone = seen.is_none() && self.seen.file(&part.root.join(".git")).is_some();
        if self.means_all_work() || (is_sure && part.is_watched && has_gone) {
            meant.index = state.index.keys().cloned().collect();
        } else if is_sure && part.is_watched {
            meant
                .index
                .retain(|path| seen.is_some_and(|it| it.index.contains_key(path)));
        }
        // Its branch is often deleted along with a linked worktree.
        let record = part
            .mirrored_as
            .as_ref()
            .and_then(|it| self.seen.file(&it.git_dir));
        if let (Some(record), Target::Symbolic(branch)) = (record, &state.head)
            && record.before.is_folder()
            && !repo.refs()?.named.contains_key(branch)
        {
            meant.refs.insert(branch.clone());
        }
        let Some(seen) = seen else { return Ok(meant) };
        for (name, moved) in &seen.refs {
            if moved.lost || (is_sure && !moved.doubt.is_unsure && moved.ended_as(&None)) {
                meant.refs.insert(name.clone());
                meant
                    .config
                    .extend(section_of(name).filter(|key| state.config.contains_key(key)));
            }
        }
        let wholes = [
            (
                WholeStake::Stash,
                seen.lost_stashes > 0 || (is_sure && seen.dropped_stashes().next().is_some()),
            ),
            (WholeStake::Head, seen.lost_head()),
            // A stash or a reset ends a merge, and its staged result means nothing without it.
            (
                WholeStake::InProgress,
                is_sure && !seen.has_other_commit && !seen.index.is_empty(),
            ),
        ];
        meant
            .whole
            .extend(wholes.into_iter().filter(|it| it.1).map(|it| it.0));
        Ok(meant)
    }

    /// Leaves out, with a note, a ref that comes back only with the whole snapshot, if git has pruned its commit
    /// or another worktree has it checked out.
    fn spare_refs(
        &self,
        change: &mut GitChange,
        meant: &Stakes,
        repo: &Repo,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let now = &repo.refs()?.named;
        change
            .refs
            .retain(|name, it| it.before.as_ref() != now.get(name));
        for (name, moved) in change.refs.clone() {
            let Some(target) = moved.before else { continue };
            let words = ref_name(name.as_bstr());
            let is_meant = meant.refs.contains(&name);
            // Its files would stay as they are, and whoever works there has lost nothing.
            if (self.operation.kind == Kind::Manual || !is_meant)
                && now.contains_key(&name)
                && repo.other_worktrees().any(|it| it.is_on(name.as_bstr()))
            {
                notes.push(format!(
                    "Left in place: {words}, which another worktree has checked out"
                ));
            } else if !is_meant
                && target
                    .object()
                    .is_some_and(|id| !matches!(repo.peel(id), Ok(Some(_))))
            {
                notes.push(format!("Not restored: {words}, which was not at stake and whose commit git has since pruned"));
            } else {
                continue;
            }
            change.refs.remove(&name);
        }
        Ok(())
    }
}

/// A rewrite of history leaves refs to the originals, and copies of the stash's entries.
fn drop_what_rewriting_made(change: &mut GitChange, repo: &Repo) -> Result<()> {
    let now = repo.refs()?;
    let is_made =
        |name: &&BString| name.starts_with(b"refs/original/") || name.starts_with(b"refs/replace/");
    for name in now.named.keys().filter(is_made) {
        change
            .refs
            .entry(name.clone())
            .or_insert(Change::unseen(None));
    }
    let time_and_message = |entry: &StashEntry| {
        let mut buffer = Vec::new();
        let commit = repo.objects.find_commit(&entry.id, &mut buffer).ok()?;
        Some((
            commit.author().ok()?.seconds(),
            commit.message.trim().to_owned(),
        ))
    };
    if let Some(stash) = &mut change.stash {
        let saved: Vec<_> = stash.before.iter().filter_map(time_and_message).collect();
        let is_copy = |it: &&StashEntry| {
            !has_stash(&stash.before, it)
                && time_and_message(it).is_some_and(|own| saved.contains(&own))
        };
        stash.after = Seen::Is(now.stash.iter().filter(is_copy).cloned().collect());
    }
    Ok(())
}
