//! How a repository's HEAD, refs, stash, index and config differ between two states.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gix::bstr::BString;
use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use super::{Change, Entry, GitState, Stage, Stakes, WholeStake, is_default};
use crate::git::refs::{Refs, StashEntry, Target};
use crate::git::sections::Key;
use crate::model::encoding::Text;

/// The keys and values of a config section. Empty for one that does not exist.
#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Section(#[serde_as(as = "Vec<(_, Text)>")] pub crate::git::sections::Values);

/// What changed in a repository, as one worktree sees it.
#[serde_as]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GitChange {
    #[serde_as(as = "Text")]
    pub root: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<Change<Target>>,
    /// Whether HEAD leads to another commit.
    #[serde(skip_serializing_if = "is_default")]
    pub has_other_commit: bool,
    #[serde_as(as = "Vec<(Text, _)>")]
    pub refs: BTreeMap<BString, Change<Option<Target>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stash: Option<Change<Vec<StashEntry>>>,
    /// The entries that were dropped without being applied.
    #[serde(skip_serializing_if = "is_default")]
    pub lost_stashes: usize,
    /// The branches of other worktrees that moved with no call there to account for it. They are left to those.
    #[serde_as(as = "BTreeSet<Text>")]
    #[serde(skip_serializing_if = "is_default")]
    pub moved_elsewhere: BTreeSet<BString>,
    /// By paths relative to the worktree.
    #[serde_as(as = "Vec<(Text, _)>")]
    pub index: BTreeMap<PathBuf, Change<Vec<Stage>>>,
    #[serde_as(as = "Vec<((_, Text), _)>")]
    pub config: BTreeMap<Key, Change<Section>>,
    /// The files of a merge or rebase, which go back together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_progress: Option<Change<Vec<Entry>>>,
}

impl GitChange {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    /// What was at stake, with no word on what became of it.
    pub fn at_stake(root: &Path, state: &GitState, stakes: &Stakes) -> Self {
        let refs = stakes
            .refs
            .iter()
            .map(|name| (name.clone(), Change::unseen(state.refs.get(name).cloned())));
        let index = stakes.index.iter().map(|path| {
            (
                path.clone(),
                Change::unseen(state.index.get(path).cloned().unwrap_or_default()),
            )
        });
        let config = stakes
            .config
            .iter()
            .map(|key| (key.clone(), Change::unseen(state.section(key))));
        Self {
            head: stakes
                .has(WholeStake::Head)
                .then(|| Change::unseen(state.head.clone())),
            refs: refs.collect(),
            stash: stakes
                .has(WholeStake::Stash)
                .then(|| Change::unseen(state.stash.clone())),
            index: index.collect(),
            config: config.collect(),
            in_progress: stakes
                .has(WholeStake::InProgress)
                .then(|| Change::unseen(state.in_progress.clone())),
            ..Self::at(root)
        }
    }

    /// Adds the merge or rebase, and the config that git makes and deletes along with a branch.
    pub fn add_what_goes_along(&mut self, before: &GitState, after: &GitState) {
        self.in_progress = Change::between(before.in_progress.clone(), after.in_progress.clone());
        let made_or_deleted = self
            .refs
            .iter()
            .filter(|(_, it)| it.before.is_none() || it.ended_as(&None));
        for key in made_or_deleted.filter_map(|(name, _)| section_of(name)) {
            let change = Change::new(before.section(&key), after.section(&key));
            self.config.insert(key, change);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_none()
            && self.stash.is_none()
            && self.in_progress.is_none()
            && self.refs.is_empty()
            && self.moved_elsewhere.is_empty()
            && self.index.is_empty()
            && self.config.is_empty()
    }

    /// Whether HEAD leads to another commit after it. `now` tells which branch is checked out.
    pub fn moves_head(&self, now: &Refs) -> bool {
        self.reverted(now).head_commit() != now.head_commit()
    }

    pub fn lost_head(&self) -> bool {
        self.head.as_ref().is_some_and(|head| head.lost)
    }

    pub fn lost_any(&self) -> bool {
        self.lost_head() || self.lost_stashes > 0 || self.refs.values().any(|it| it.lost)
    }

    pub fn dropped_stashes(&self) -> impl Iterator<Item = &StashEntry> {
        self.stash.iter().flat_map(|stash| {
            let after = stash.after().map_or(&[][..], Vec::as_slice);
            stash.before.iter().filter(|it| !has_stash(after, it))
        })
    }

    /// HEAD and the refs as they are once this is reverted.
    pub fn reverted(&self, now: &Refs) -> Refs {
        let mut refs = now.clone();
        if let Some(head) = &self.head {
            refs.head = head.before.clone();
        }
        for (name, change) in &self.refs {
            match &change.before {
                Some(target) => refs.named.insert(name.clone(), target.clone()),
                None => refs.named.remove(name),
            };
        }
        refs
    }
}

/// The config section of a branch.
pub fn section_of(name: &[u8]) -> Option<Key> {
    Some((
        "branch".to_owned(),
        name.strip_prefix(b"refs/heads/")?.into(),
    ))
}

pub fn has_stash(entries: &[StashEntry], entry: &StashEntry) -> bool {
    entries.iter().any(|other| other.id == entry.id)
}
