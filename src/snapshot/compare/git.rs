//! How HEAD, the refs, the stash and the index differ between two looks, and what that lost.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};

use super::CallFacts;
use super::view::PartView;
use crate::git::Repo;
use crate::git::refs::Target;
use crate::snapshot::model::{Change, Entry, GitChange, GitState, Stage};
use crate::snapshot::store::rescue;
use crate::snapshot::store::saver::FileSaver;
use crate::snapshot::store::vault::Vault;

/// All that differs, whoever did it. None unless both have a repository.
pub fn between(past: &PartView<'_>, present: &PartView<'_>) -> Result<Option<GitChange>> {
    let (Some((_, before, _)), Some((_, after, _))) = (&past.git, &present.git) else {
        return Ok(None);
    };
    let names = before.refs.keys().chain(after.refs.keys());
    let moved = |name: &BString| {
        let change = Change::between(before.refs.get(name), after.refs.get(name))?;
        Some((
            name.clone(),
            Change::new(change.before.cloned(), after.refs.get(name).cloned()),
        ))
    };
    let mut change = GitChange {
        head: Change::between(before.head.clone(), after.head.clone()),
        has_other_commit: before.head_commit != after.head_commit,
        // A remote-tracking ref only records where the remote is, which no undo can change.
        refs: names
            .filter(|name| !name.starts_with(b"refs/remotes/"))
            .filter_map(moved)
            .collect(),
        stash: Change::between(before.stash.clone(), after.stash.clone()),
        index: index_changes(past, present)?,
        ..GitChange::at(&past.part.root)
    };
    change.add_what_goes_along(before, after);
    Ok(Some(change))
}

/// What a call did. None if nothing.
pub fn changes(
    past: &PartView<'_>,
    present: &PartView<'_>,
    facts: &CallFacts<'_>,
    is_changed: impl Fn(&Path) -> bool,
    changed_no_file: bool,
) -> Result<Option<GitChange>> {
    let (Some((repo, before, _)), Some((_, after, _)), Some(mut change)) =
        (&past.git, &present.git, between(past, present)?)
    else {
        return Ok(None);
    };
    facts.keep_own(&mut change, repo, [before, after]);

    let history = History { repo, before };
    for (name, moved) in &mut change.refs {
        let is_current = before.head == Target::Symbolic(name.clone()) && before.head == after.head;
        if !(is_current && changed_no_file)
            && let Some(tip) = moved.before.as_ref().and_then(Target::object)
        {
            moved.lost = history.lost(name.as_bstr(), tip)?;
        }
    }
    // A rebase or a bisect leaves commits behind as it goes.
    if !before.is_under_way()
        && !changed_no_file
        && let Some(head) = &mut change.head
        && let Some(tip) = head.before.object()
    {
        head.lost = history.lost("HEAD".into(), tip)?;
    }
    for id in Vec::from_iter(change.dropped_stashes().map(|entry| entry.id)) {
        let was_applied = stashed_paths(repo, id)?
            .iter()
            .any(|path| is_changed(&past.part.locate(path)));
        if !was_applied && history.is_unreachable(id)? {
            change.lost_stashes += 1;
        }
    }
    Ok((!change.is_empty()).then_some(change))
}

struct History<'a> {
    repo: &'a Repo,
    before: &'a GitState,
}

impl History<'_> {
    fn is_unreachable(&self, tip: ObjectId) -> Result<bool> {
        Ok(!self
            .repo
            .commits_only_on(&[tip].into(), &self.repo.refs()?.tips())?
            .is_empty())
    }

    /// Commits that were rewritten are not lost.
    fn lost(&self, name: &BStr, tip: ObjectId) -> Result<bool> {
        let is_rewrite = |action: &String| {
            ["amend", "rebase", "(finish)"]
                .iter()
                .any(|it| action.contains(it))
        };
        if !self.is_unreachable(tip)? || self.repo.actions_since(name, tip).iter().any(is_rewrite) {
            return Ok(false);
        }
        let tree_of =
            |id: ObjectId| Some(self.repo.commit(self.repo.peel(id).ok()??.id).ok()??.tree);
        let tips = self.repo.refs()?.tips();
        let made = self
            .repo
            .commits_only_on(&tips, &self.before.tips().collect())?;
        let mut trees = made
            .into_iter()
            .chain(tips)
            .filter_map(tree_of)
            .chain([self.repo.index_tree()?]);
        Ok(
            tree_of(tip).is_some_and(|own| trees.all(|tree| tree != own))
                && !self.is_squashed(name, tip)?,
        )
    }

    /// Whether it was reset and committed again, with none of its files back as they were before it.
    fn is_squashed(&self, name: &BStr, tip: ObjectId) -> Result<bool> {
        let (repo, actions) = (self.repo, self.repo.actions_since(name, tip));
        if !["reset", "commit"]
            .iter()
            .all(|it| actions.iter().any(|action| action == it))
        {
            return Ok(false);
        }
        let dropped = repo.commits_only_on(&[tip].into(), &repo.refs()?.tips())?;
        let commits = dropped.iter().filter_map(|id| repo.commit(*id).ok()?);
        let base = commits
            .flat_map(|it| it.parents)
            .find(|id| !dropped.contains(id));
        let changed = |tree| -> Result<BTreeSet<_>> {
            let differences = repo.trees.diff(repo.trees.of_commit(base)?, tree)?;
            Ok(differences.into_iter().map(|it| it.path).collect())
        };
        Ok(changed(repo.trees.of_commit(Some(tip))?)?.is_subset(&changed(repo.index_tree()?)?))
    }
}

/// What a stash entry changes, its untracked files included.
pub fn stashed_paths(repo: &Repo, stash: ObjectId) -> Result<BTreeSet<PathBuf>> {
    let Some(commit) = repo.commit(stash)? else {
        return Ok(BTreeSet::new());
    };
    let parent = |position: usize| repo.trees.of_commit(commit.parents.get(position).copied());
    let differences = [
        repo.trees.diff(parent(0)?, commit.tree)?,
        repo.trees.diff(repo.trees.empty(), parent(2)?)?,
    ];
    Ok(differences
        .into_iter()
        .flatten()
        .map(|difference| difference.path)
        .collect())
}

fn index_changes(
    past: &PartView<'_>,
    present: &PartView<'_>,
) -> Result<BTreeMap<PathBuf, Change<Vec<Stage>>>> {
    let mut changes = BTreeMap::new();
    let (Some((repo, old, old_tree)), Some((_, new, new_tree))) = (&past.git, &present.git) else {
        return Ok(changes);
    };
    let moved = repo.trees.diff(*old_tree, *new_tree)?;
    let moved: BTreeSet<_> = moved.iter().map(|difference| &difference.path).collect();
    for path in BTreeSet::from_iter(
        old.index
            .keys()
            .chain(new.index.keys())
            .chain(moved.iter().copied()),
    ) {
        let committed = |tree: &ObjectId| repo.trees.leaf(*tree, path).map(Stage::of_leaf);
        let staged = |state: &GitState, tree| {
            state
                .index
                .get(path)
                .map_or_else(|| committed(tree), |it| Ok(it.clone()))
        };
        if let Some(mut change) = Change::between(staged(old, old_tree)?, staged(new, new_tree)?) {
            change.follows_head = moved.contains(path) && change.ended_as(&committed(new_tree)?);
            changes.insert(path.clone(), change);
        }
    }
    Ok(changes)
}

/// Copies what the call left to `git gc`, unless the snapshot's own ref holds it.
pub fn archive_dropped(
    past: &PartView<'_>,
    change: &GitChange,
    own_ref: Option<ObjectId>,
    saver: &FileSaver<'_>,
    vault: &Vault,
) -> Result<Vec<Entry>> {
    let Some((repo, before, tree)) = &past.git else {
        return Ok(Vec::new());
    };
    let targets = change
        .refs
        .values()
        .filter_map(|moved| moved.before.as_ref())
        .chain([&before.head]);
    let mut tips: BTreeSet<_> = targets.filter_map(Target::object).collect();
    tips.extend(before.stash.iter().map(|entry| entry.id));
    for (path, staged) in &change.index {
        let committed = repo.trees.leaf(*tree, path)?.map(|leaf| leaf.id);
        tips.extend(
            staged
                .before
                .iter()
                .filter_map(Stage::blob)
                .filter(|id| Some(*id) != committed),
        );
    }
    let mut held = repo.refs()?.tips();
    held.extend(own_ref);
    rescue::archive(repo, &repo.objects_only_on(&tips, &held)?, vault, saver)
}
