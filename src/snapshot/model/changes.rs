//! How one state differs from another.

use std::path::{Path, PathBuf};

use gix::ObjectId;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{GitChange, Value, is_default, is_in_git_folder};
use crate::model::encoding::Text;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    /// In the order of their paths. Each is stored on a line of its own.
    #[serde(skip)]
    pub files: Vec<FileChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    pub git: Vec<GitChange>,
    /// Only an undo of some paths has these. `before` is a file as the calls had left it, and
    /// `after` is what later undos treat as their result.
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
    /// The new file may be the only copy of something unsaved, or is in a new repository.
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

/// A change to something of a repository, such as a ref or an index entry.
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

    pub(super) fn reverse(&mut self) {
        if let Seen::Is(after) = &mut self.after {
            std::mem::swap(&mut self.before, after);
        }
    }

    pub fn ended_as(&self, value: &T) -> bool {
        self.after() == Some(value)
    }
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

    /// Whether undo takes it back. Most ignored files, such as logs, change without anyone editing them.
    pub fn is_work(&self) -> bool {
        !self.ignored || self.named || self.lost || is_in_git_folder(&self.path)
    }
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

    /// The changes to files and links outside any git folder.
    pub fn of_files(&self) -> impl Iterator<Item = &FileChange> {
        let files = self.files.iter();
        files.filter(|change| change.is_of_file() && !is_in_git_folder(&change.path))
    }
}
