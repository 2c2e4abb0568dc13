//! How one state differs from another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::BString;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{Entry, GitState, Stage, Stakes, Value, WholeStake, is_default, is_in_git_folder};
use crate::git::refs::{Refs, StashEntry, Target};
use crate::git::sections::Key;
use crate::model::encoding::Text;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    /// In the order of their paths. Each is stored on a line of its own.
    #[serde(skip)]
    pub files: Vec<FileChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    pub git: Vec<GitChange>,
    /// Of an undo of only some paths: each file as the calls had left it, and as they count as leaving it from now on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taken: Vec<FileChange>,
}

/// A file, link or folder, by its absolute path.
#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileChange {
    #[serde_as(as = "Text")]
    pub path: PathBuf,
    pub before: Value,
    pub after: Value,
    /// Before, it was an unedited checkout of this blob, with other bytes.
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout_of: Option<ObjectId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: bool,
    /// The command named it, or a rule put it at stake.
    #[serde(default, skip_serializing_if = "is_default")]
    pub named: bool,
    /// The call ran a program that guard cannot read, and another of its steps accounts for this change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: bool,
    /// It was clean before and after, and changed because HEAD moved.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows_head: bool,
    /// It may be all that is left of something that guard did not save, or belong to such a thing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depends_on_unknown: bool,
    #[serde(skip)]
    pub doubt: Doubt,
}

/// Something that guard did not save got another path. Moving it back needs no copy.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    #[serde_as(as = "Text")]
    pub from: PathBuf,
    #[serde_as(as = "Text")]
    pub to: PathBuf,
}

/// Why a change may not be all the agent's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Doubt {
    /// Someone else changed it between two of the calls.
    pub is_interrupted: bool,
    /// Another call ran at the same time, or this one was not seen to end.
    pub is_unsure: bool,
    /// A program ran whose writes guard cannot tell from a person's.
    pub is_opaque: bool,
}

impl Doubt {
    pub fn is_any(self) -> bool {
        self != Self::default()
    }

    pub fn add(&mut self, other: Self) {
        self.is_interrupted |= other.is_interrupted;
        self.is_unsure |= other.is_unsure;
        self.is_opaque |= other.is_opaque;
    }
}

/// Of anything but a file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change<T> {
    pub before: T,
    pub after: Seen<T>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows_head: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Doubt,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen<T> {
    Is(T),
    Unknown,
}

impl<T: PartialEq> Change<T> {
    pub fn new(before: T, after: T) -> Self {
        Self {
            after: Seen::Is(after),
            ..Self::unseen(before)
        }
    }

    /// None if nothing changed.
    pub fn between(before: T, after: T) -> Option<Self> {
        (before != after).then(|| Self::new(before, after))
    }

    /// What it became was not seen.
    pub fn unseen(before: T) -> Self {
        Self {
            before,
            after: Seen::Unknown,
            lost: false,
            follows_head: false,
            doubt: Doubt::default(),
        }
    }

    pub fn after(&self) -> Option<&T> {
        match &self.after {
            Seen::Is(after) => Some(after),
            Seen::Unknown => None,
        }
    }

    fn reverse(&mut self) {
        if let Seen::Is(after) = &mut self.after {
            std::mem::swap(&mut self.before, after);
        }
    }

    pub fn ended_as(&self, value: &T) -> bool {
        self.after() == Some(value)
    }
}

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

impl FileChange {
    pub fn new(path: PathBuf, before: Value, after: Value) -> Self {
        Self {
            path,
            before,
            after,
            checkout_of: None,
            ignored: false,
            named: false,
            expected: false,
            lost: false,
            follows_head: false,
            depends_on_unknown: false,
            doubt: Doubt::default(),
        }
    }

    /// Whether it is about a file or a link, and not only a folder.
    pub fn is_of_file(&self) -> bool {
        self.before.is_file_or_link() || self.after.is_file_or_link() || self.has_unknown_side()
    }

    pub fn has_unknown_side(&self) -> bool {
        self.before == Value::Unknown || self.after == Value::Unknown
    }

    /// Whether undo takes it back. An ignored file goes on changing by itself.
    pub fn is_work(&self) -> bool {
        !self.ignored || self.named || self.lost || is_in_git_folder(&self.path)
    }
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

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.moves.is_empty() && self.git.is_empty()
    }

    pub fn file(&self, path: &Path) -> Option<&FileChange> {
        let at = self
            .files
            .binary_search_by(|it| it.path.as_path().cmp(path));
        self.files.get(at.ok()?)
    }

    pub fn relocate(&mut self, old: &Path, new: &Path) {
        let files = self
            .files
            .iter_mut()
            .chain(&mut self.taken)
            .map(|change| &mut change.path);
        let moves = self
            .moves
            .iter_mut()
            .flat_map(|it| [&mut it.from, &mut it.to]);
        let roots = self.git.iter_mut().map(|change| &mut change.root);
        files
            .chain(moves)
            .chain(roots)
            .for_each(|path| super::relocate(path, old, new));
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
    }

    /// The files, HEAD, the refs and the index, from how it left them to how they were.
    pub fn reversed(mut self) -> Self {
        for file in &mut self.files {
            std::mem::swap(&mut file.before, &mut file.after);
        }
        for git in &mut self.git {
            git.head.iter_mut().for_each(Change::reverse);
            git.refs.values_mut().for_each(Change::reverse);
            git.index.values_mut().for_each(Change::reverse);
        }
        self
    }

    pub fn git_at(&self, root: &Path) -> Option<&GitChange> {
        self.git.iter().find(|change| change.root == root)
    }

    /// Less folders, and what is in a git folder.
    pub fn of_files(&self) -> impl Iterator<Item = &FileChange> {
        let files = self.files.iter();
        files.filter(|change| change.is_of_file() && !is_in_git_folder(&change.path))
    }
}
