//! Tells what a call did from what others did meanwhile.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use gix::bstr::{BString, ByteSlice};

use crate::git::Repo;
use crate::git::refs::{StashEntry, Target, is_shared};
use crate::snapshot::model::{Changes, GitChange, GitState, Seen, Value, has_stash};
use crate::snapshot::store::open_call::OpenCall;

/// What is known of the call besides the two looks.
pub struct CallFacts<'a> {
    pub call: &'a OpenCall,
    /// Whether one of the conversation's calls made this ignored file.
    pub was_made_by_agent: &'a dyn Fn(&Path) -> bool,
    /// Whether a call in another worktree may have changed the refs or the stash meanwhile.
    pub shares_repository: &'a dyn Fn() -> bool,
    /// What `guard restore` or `undo` changed meanwhile.
    pub reverts: Vec<Changes>,
    /// The files as file tools and finished reverts left them meanwhile.
    pub written_beside: HashMap<PathBuf, Value>,
}

impl CallFacts<'_> {
    /// Whether the call can have changed this path. `staked` is what the rules expected it to.
    pub(super) fn owns(&self, file: &Path, staked: &HashSet<PathBuf>) -> bool {
        let is_reverted = |changes: &Changes| {
            let mut moved = changes.moves.iter().flat_map(|it| [&it.from, &it.to]);
            (changes.file(file).is_some() && !self.written_beside.contains_key(file))
                || moved.any(|path| file.starts_with(path))
        };
        !self.reverts.iter().any(is_reverted) && (staked.contains(file) || self.can_write(file))
    }

    pub(super) fn can_write(&self, file: &Path) -> bool {
        self.call.owned.as_ref().is_none_or(|owned| owned.has(file))
    }

    /// Takes out of a change what was guard's doing or another worktree's, and marks what may have been.
    pub(super) fn keep_own(
        &self,
        change: &mut GitChange,
        repo: &Repo,
        [before, after]: [&GitState; 2],
    ) {
        for revert in &self.reverts {
            let is_reverted = |state: &GitState| {
                let mut files = state
                    .in_progress
                    .iter()
                    .map(|it| repo.git_dir.join(&it.path));
                files.any(|file| revert.file(&file).is_some())
            };
            change
                .in_progress
                .take_if(|_| is_reverted(before) || is_reverted(after));
            for other in &revert.git {
                change.refs.retain(|name, _| !other.refs.contains_key(name));
                if other.stash.is_some() {
                    change.stash = None;
                }
                if other.root == change.root {
                    if other.head.is_some() {
                        change.head = None;
                    }
                    change
                        .index
                        .retain(|path, _| !other.index.contains_key(path));
                }
            }
        }
        if !change.refs.is_empty() || change.stash.is_some() {
            self.leave_to_other_worktrees(change, repo, [&before.head, &after.head]);
        }
        let is_kept = |name: &BString| {
            change
                .refs
                .contains_key([b"refs/heads/", name.as_slice()].concat().as_bstr())
        };
        change.config.retain(|(_, name), _| is_kept(name));
    }

    fn leave_to_other_worktrees(&self, change: &mut GitChange, repo: &Repo, heads: [&Target; 2]) {
        let is_head =
            |head: &Target, name: &BString| matches!(head, Target::Symbolic(it) if it == name);
        let since = self
            .call
            .started
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let (mut theirs, mut has_others) = (BTreeSet::new(), false);
        for other in repo.other_worktrees() {
            theirs.extend(
                other
                    .refs()
                    .ok()
                    .and_then(|it| Some(it.current_branch()?.to_owned())),
            );
            theirs.extend(other.branches_visited_since(since.as_secs() as i64));
            has_others = true;
        }
        theirs.retain(|name| !is_head(heads[1], name));
        let is_shared_now = has_others && (self.shares_repository)();
        let elsewhere = change
            .refs
            .extract_if(.., |name, it| theirs.contains(name) && !it.ended_as(&None));
        change.moved_elsewhere = elsewhere
            .map(|(name, _)| name)
            .filter(|_| !is_shared_now)
            .collect();
        if let Some(stash) = &mut change.stash
            && let Seen::Is(after) = &mut stash.after
        {
            after.retain(|it| {
                has_stash(&stash.before, it)
                    || branch_of(it).is_none_or(|name| !theirs.contains(&name))
            });
        }
        change.stash.take_if(|it| it.ended_as(&it.before));
        if is_shared_now {
            for (name, it) in &mut change.refs {
                it.doubt.is_unsure =
                    is_shared(name) && !heads.iter().any(|head| is_head(head, name));
            }
            if let Some(stash) = &mut change.stash {
                let own = |it: &StashEntry| {
                    branch_of(it).is_some_and(|name| heads.iter().any(|head| is_head(head, &name)))
                };
                let after = stash.after().map_or(&[][..], Vec::as_slice);
                let mut differing = (stash.before.iter().filter(|it| !has_stash(after, it)))
                    .chain(after.iter().filter(|it| !has_stash(&stash.before, it)));
                stash.doubt.is_unsure = !differing.all(own);
            }
        }
    }
}

/// git starts its message with `On main:` or `WIP on main:`.
fn branch_of(entry: &StashEntry) -> Option<BString> {
    let name = entry.message.split_once_str(":")?.0.fields().last()?;
    Some([b"refs/heads/", name].concat().into())
}
