//! What several calls changed in all: each thing as it was before the first and after the last.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::Contents;
use super::renames::renames_in;
use crate::git::refs::{StashEntry, is_shared};
use crate::model::rebuildable::is_output_of;
use crate::snapshot::kinds;
use crate::snapshot::model::{
    Change, Changes, Doubt, FileChange, GitChange, Move, Operation, Seen, Value, has_stash,
    is_in_git_folder, section_of,
};
use crate::snapshot::root_kind::RootChange;
use crate::snapshot::store::vault::Vault;

#[derive(Default)]
pub struct Net<'a> {
    /// By absolute path.
    pub files: BTreeMap<PathBuf, NetFile<'a>>,
    pub moves: Vec<Move>,
    /// By worktree. What the worktrees of a repository share is with the first of them.
    pub git: BTreeMap<PathBuf, GitChange>,
    /// Of the roots that are not files.
    pub roots: Vec<RootChange>,
}

/// What to make of an edit that someone else made to a file between two of the calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EditsBetween {
    /// It counts as made before the first call, where it merges.
    MergeThem,
    MarkThem,
}

#[derive(Clone)]
pub struct NetFile<'a> {
    pub change: FileChange,
    /// Of the calls that changed it.
    pub first_call: &'a Operation,
    pub last_call: &'a Operation,
    /// The path that its content had before, and which went.
    pub renamed_from: Option<PathBuf>,
}

impl<'a> NetFile<'a> {
    fn new(change: FileChange, [first_call, last_call]: [&'a Operation; 2]) -> Self {
        Self {
            change,
            first_call,
            last_call,
            renamed_from: None,
        }
    }
}

impl std::ops::Deref for NetFile<'_> {
    type Target = FileChange;

    fn deref(&self) -> &FileChange {
        &self.change
    }
}

pub(super) fn changes_of(calls: &[&Operation], vault: &Vault) -> Result<Vec<Changes>> {
    let read = |call: &&Operation| {
        vault
            .changes(call)
            .with_context(|| format!("cannot use snapshot {}", call.id))
    };
    calls.par_iter().with_min_len(64).map(read).collect()
}

/// Adds one more call's changes in git to the net change of the calls before it.
#[derive(Clone, Copy)]
struct NextCall {
    doubt: Doubt,
    /// It ran beside an earlier one, so each saw what the other did.
    overlaps: bool,
    ends_last: bool,
}

impl NextCall {
    fn follow<T: PartialEq>(self, so_far: &mut Option<Change<T>>, mut next: Change<T>) {
        next.doubt.add(self.doubt);
        let Some(net) = so_far else {
            *so_far = Some(next);
            return;
        };
        net.doubt.add(next.doubt);
        net.doubt.is_interrupted |=
            !self.overlaps && !net.ended_as(&next.before) && net.after != next.after;
        if self.ends_last {
            net.after = next.after;
        }
    }

    fn follow_all<K: Ord, T: PartialEq>(
        self,
        so_far: &mut BTreeMap<K, Change<T>>,
        next: impl IntoIterator<Item = (K, Change<T>)>,
    ) {
        for (key, next) in next {
            let mut net = so_far.remove(&key);
            self.follow(&mut net, next);
            so_far.extend(net.map(|net| (key, net)));
        }
    }

    /// Others push and drop entries between two calls, so it follows each entry by itself.
    fn follow_stash(
        self,
        so_far: &mut Option<Change<Vec<StashEntry>>>,
        next: Change<Vec<StashEntry>>,
    ) {
        let net =
            so_far.get_or_insert_with(|| Change::new(next.before.clone(), next.before.clone()));
        let (Seen::Is(left), Some(after)) = (&mut net.after, next.after()) else {
            return;
        };
        for dropped in next.before.iter().filter(|it| !has_stash(after, it)) {
            if !has_stash(left, dropped) && !has_stash(&net.before, dropped) {
                net.before.push(dropped.clone());
            }
            left.retain(|it| it.id != dropped.id);
        }
        let made = Vec::from_iter(
            after
                .iter()
                .filter(|it| !has_stash(&next.before, it) && !has_stash(left, it)),
        );
        left.extend(made.into_iter().cloned());
        net.doubt.add(next.doubt);
        net.doubt.add(self.doubt);
    }
}

impl<'a> Net<'a> {
    /// The difference between two states, with the operations that they are from.
    pub(super) fn of_states(
        changes: Changes,
        calls: [&'a Operation; 2],
        contents: &Contents<'_>,
    ) -> Self {
        let renames = renames_in(&changes.files, calls[0], contents);
        let files = changes
            .files
            .into_iter()
            .map(|change| (change.path.clone(), NetFile::new(change, calls)));
        let git = changes
            .git
            .into_iter()
            .map(|change| (change.root.clone(), change));
        let mut net = Self {
            files: files.collect(),
            moves: Vec::new(),
            git: git.collect(),
            roots: Vec::new(),
        };
        net.add_renames(renames);
        net
    }

    /// `calls` are oldest first. `parts_undone` are the undos of only some paths that still stand, oldest first too.
    pub(super) fn of_changes(
        calls: &[&'a Operation],
        changes: Vec<Changes>,
        parts_undone: &[&Operation],
        between: EditsBetween,
        contents: &Contents<'_>,
    ) -> Result<Self> {
        let mut net = Self::default();
        let mut first_roots = HashMap::new();
        let mut last_end = 0;
        for (&call, changes) in calls.iter().zip(changes) {
            let Some(end) = &call.end else { continue };
            // Calls that ran side by side each saw the other's changes. That matters only if one goes back alone.
            let doubt = Doubt {
                is_unsure: end.unsure || (end.shared && calls.len() == 1),
                is_opaque: end.opaque,
                is_interrupted: false,
            };
            let next_call = NextCall {
                doubt: Doubt {
                    is_opaque: end.opaque && !end.ran_git,
                    ..doubt
                },
                overlaps: call.number < last_end,
                ends_last: last_end <= end.number,
            };
            last_end = last_end.max(end.number);
            // Content that may stand in for something unsaved still may after this call moves it.
            let of_dependents = changes.files.iter().filter(|it| {
                net.files
                    .get(&it.path)
                    .is_some_and(|it| it.depends_on_unknown)
            });
            let carried: HashSet<_> = of_dependents.filter_map(|it| it.before.content()).collect();
            let renames = renames_in(&changes.files, call, contents);

            for mut change in changes.files {
                change.depends_on_unknown |= change
                    .after
                    .content()
                    .is_some_and(|it| carried.contains(&it));
                change.doubt = doubt_of_file(&change, call, doubt, !changes.git.is_empty());
                net.add_file(change, call, between, contents);
            }
            net.add_renames(renames);
            for moved in changes.moves {
                match net.moves.iter_mut().find(|it| it.to == moved.from) {
                    Some(earlier) => earlier.to = moved.to,
                    None => net.moves.push(moved),
                }
            }
            for change in changes.git {
                let part = call.before.iter().find(|part| part.root == change.root);
                let repository = part
                    .and_then(|it| it.repository.as_ref())
                    .unwrap_or(&change.root);
                let first = first_roots
                    .entry(repository.clone())
                    .or_insert(change.root.clone());
                net.add_git(change, first, next_call);
            }
            for undo in parts_undone
                .iter()
                .filter(|it| undo_ends_with(it, call, calls))
            {
                net.leave_out(contents.snapshots.vault.changes(undo)?.taken, contents);
            }
        }
        net.roots = kinds::net(calls.iter().copied());
        net.settle(contents);
        net.mark_what_may_stand_in(contents);
        Ok(net)
    }

    /// What an undo has taken back is no longer the calls' change.
    fn leave_out(&mut self, taken: Vec<FileChange>, contents: &Contents<'_>) {
        for taken in taken {
            if let Some(file) = self.files.get_mut(&taken.path)
                && contents.is_same(
                    &taken.path,
                    (file.last_call, &file.after),
                    (file.last_call, &taken.before),
                )
            {
                file.change.after = taken.after;
            }
        }
    }

    /// If the calls removed something that guard had not saved, any new file may be all that is left of it.
    /// Marks those files, so that they stay. A copy of a saved file needs no mark.
    pub(super) fn mark_what_may_stand_in(&mut self, contents: &Contents<'_>) {
        if !self
            .files
            .values()
            .any(|it| it.before == Value::Unknown && it.lost)
        {
            return;
        }
        let hash = |it: &NetFile<'_>, value: &Value| {
            contents
                .hash(it.first_call, &it.path, value.content()?)
                .ok()
        };
        let saved: HashSet<_> = self
            .files
            .values()
            .filter_map(|it| hash(it, &it.before))
            .collect();
        for file in self
            .files
            .values_mut()
            .filter(|it| it.before == Value::Absent && !is_in_git_folder(&it.path))
        {
            file.change.depends_on_unknown |= !file.follows_head
                && hash(file, &file.after).is_some_and(|it| !saved.contains(&it));
        }
    }

    fn add_file(
        &mut self,
        next: FileChange,
        call: &'a Operation,
        between: EditsBetween,
        contents: &Contents<'_>,
    ) {
        let Some(NetFile {
            change: net,
            last_call: last,
            ..
        }) = self.files.get_mut(&next.path)
        else {
            self.files
                .insert(next.path.clone(), NetFile::new(next, [call; 2]));
            return;
        };
        // Calls that overlap each see what the other does.
        let was_edited = last.end_number() <= call.number
            && !contents.is_same(&next.path, (last, &net.after), (call, &next.before));
        if was_edited
            && between == EditsBetween::MergeThem
            && let Some((before, is_clean)) =
                contents.revert(call, &next.path, [&next.before, &net.after, &net.before])
        {
            net.before = before;
            net.checkout_of = None;
            net.doubt.is_interrupted |= !is_clean;
        } else {
            net.doubt.is_interrupted |= was_edited;
        }
        net.doubt.add(next.doubt);
        net.ignored |= next.ignored;
        net.named |= next.named;
        net.lost |= next.lost;
        net.follows_head &= next.follows_head;
        net.depends_on_unknown |= next.depends_on_unknown;
        if last.end_number() <= call.end_number() {
            net.after = next.after;
            *last = call;
        }
    }

    fn add_git(&mut self, change: GitChange, first_root: &Path, next_call: NextCall) {
        let (shared_refs, own_refs): (Vec<_>, Vec<_>) = change
            .refs
            .into_iter()
            .partition(|(name, _)| is_shared(name));
        let own = self
            .git
            .entry(change.root.clone())
            .or_insert_with(|| GitChange::at(&change.root));
        if let Some(head) = change.head {
            next_call.follow(&mut own.head, head);
        }
        if let Some(in_progress) = change.in_progress {
            next_call.follow(&mut own.in_progress, in_progress);
        }
        next_call.follow_all(&mut own.index, change.index);
        next_call.follow_all(&mut own.refs, own_refs);
        own.moved_elsewhere.extend(change.moved_elsewhere);
        let shared = self
            .git
            .entry(first_root.to_owned())
            .or_insert_with(|| GitChange::at(first_root));
        next_call.follow_all(&mut shared.refs, shared_refs);
        next_call.follow_all(&mut shared.config, change.config);
        if let Some(stash) = change.stash {
            next_call.follow_stash(&mut shared.stash, stash);
        }
    }

    /// Forgets what ended as it began, and tells which ignored files belong with the work.
    fn settle(&mut self, contents: &Contents<'_>) {
        fn ended_as_it_began<T: PartialEq>(change: &mut Change<T>) -> bool {
            change.ended_as(&change.before)
        }
        self.files.retain(|path, it| {
            it.has_unknown_side()
                || !contents.is_same(path, (it.first_call, &it.before), (it.last_call, &it.after))
        });
        self.moves.retain(|it| it.from != it.to);
        self.git.retain(|_, git| {
            git.head.take_if(ended_as_it_began);
            git.stash.take_if(ended_as_it_began);
            git.in_progress.take_if(ended_as_it_began);
            git.refs.retain(|_, it| !ended_as_it_began(it));
            git.index.retain(|_, it| !ended_as_it_began(it));
            let sections: HashSet<_> = git
                .refs
                .keys()
                .filter_map(|name| section_of(name))
                .collect();
            git.config
                .retain(|key, it| sections.contains(key) || !ended_as_it_began(it));
            !git.is_empty()
        });
        if self.files.values().any(|it| !it.is_work()) {
            self.name_what_belongs_with_work();
        }
    }

    /// With only these of its files.
    pub(super) fn changes_with(&self, files: &[&NetFile<'_>]) -> Changes {
        Changes {
            files: files.iter().map(|it| it.change.clone()).collect(),
            moves: self.moves.clone(),
            git: self.git.values().cloned().collect(),
            taken: Vec::new(),
        }
    }

    /// The changed files and links, without the folders and git's own files.
    pub fn edits(&self) -> impl Iterator<Item = (&PathBuf, &NetFile<'a>)> {
        self.files
            .iter()
            .filter(|(path, file)| file.is_of_file() && !is_in_git_folder(path))
    }

    /// Whether it changed more than the by-products that git ignores.
    pub fn has_work(&self) -> bool {
        !self.git.is_empty()
            || !self.roots.is_empty()
            || !self.moves.is_empty()
            || self.files.values().any(|it| it.is_work())
    }
}

/// Whether a person may have made this change to a file, given the doubt about the call as a whole.
fn doubt_of_file(
    change: &FileChange,
    call: &Operation,
    of_call: Doubt,
    has_changed_git: bool,
) -> Doubt {
    // A folder goes only if it is empty, and no person saves their work as a by-product.
    if !change.is_of_file() || (change.ignored && is_output_of(&call.project, &change.path)) {
        return Doubt::default();
    }
    // A command that guard can read changes no file but those that it names.
    let is_unexplained = !change.named && !has_changed_git;
    let is_foreseen = change.expected || change.follows_head;
    Doubt {
        is_opaque: (of_call.is_opaque || is_unexplained) && !is_foreseen,
        ..of_call
    }
}

/// Whether `call` is the last of an undo's calls, and `calls` reach back to its first.
fn undo_ends_with(undo: &Operation, call: &Operation, calls: &[&Operation]) -> bool {
    undo.reverts.as_ref().is_some_and(|it| {
        it.calls.last() == Some(&call.id) && calls.iter().any(|call| call.id == it.id)
    })
}

/// A snapshot's files, as changes to the commit that was checked out.
pub fn uncommitted_work<'a>(contents: &Contents<'_>, operation: &'a Operation) -> Result<Net<'a>> {
    let sources = contents.snapshots.open_whole(&operation.id)?.1;
    let mut net = Net::default();
    for part in &sources.parts {
        for entry in part.files.iter().filter(|entry| entry.clean.is_none()) {
            let before = sources
                .committed_value(part, &entry.path)?
                .unwrap_or(Value::Absent);
            if before != entry.value {
                let change = FileChange {
                    ignored: entry.ignored,
                    named: part.is_at_stake(entry),
                    ..FileChange::new(part.locate(&entry.path), before, entry.value.clone())
                };
                net.files
                    .insert(change.path.clone(), NetFile::new(change, [operation; 2]));
            }
        }
    }
    Ok(net)
}
