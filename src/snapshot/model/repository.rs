//! What a state holds of a repository besides its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::BString;
use gix::index::entry::{Flags, Mode};
use gix::objs::FindExt;
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{Content, Entry, Section, Value, is_default};
use crate::git::refs::{Refs, StashEntry, Target};
use crate::git::sections::Key;
use crate::git::trees::Leaf;
use crate::git::{Repo, as_path, in_progress};
use crate::model::encoding::Text;

/// A tracked path that neither the part's files nor `index` list was as `head_commit` has it.
#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GitState {
    /// All of the worktree was looked at, and not only what was at stake.
    pub is_whole: bool,
    pub head: Target,
    #[serde_as(as = "Option<DisplayFromStr>")]
    pub head_commit: Option<ObjectId>,
    /// Gives the permission bits of the files and folders that are not listed.
    pub umask: u32,
    /// The text files that are not listed had CRLF line ends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub crlf: bool,
    /// A path with no stage was not in the index.
    #[serde_as(as = "Vec<(Text, _)>")]
    pub index: BTreeMap<PathBuf, Vec<Stage>>,
    #[serde_as(as = "Vec<(Text, _)>")]
    pub refs: BTreeMap<BString, Target>,
    /// Oldest first.
    pub stash: Vec<StashEntry>,
    #[serde_as(as = "Vec<((_, Text), _)>")]
    pub config: BTreeMap<Key, Section>,
    /// The files of a merge or rebase, relative to the git folder.
    pub in_progress: Vec<Entry>,
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub mode: u32,
    #[serde_as(as = "DisplayFromStr")]
    pub id: ObjectId,
    /// The bits of [`Stage::FLAGS`], as git numbers them.
    pub flags: u32,
}

impl Stage {
    pub const FLAGS: Flags = Flags::STAGE_MASK
        .union(Flags::ASSUME_VALID)
        .union(Flags::INTENT_TO_ADD)
        .union(Flags::SKIP_WORKTREE);

    pub fn all_of(entries: &[gix::index::Entry]) -> Vec<Self> {
        let stage = |entry: &gix::index::Entry| Self {
            mode: entry.mode.bits(),
            id: entry.id,
            flags: (entry.flags & Self::FLAGS).bits(),
        };
        entries.iter().map(stage).collect()
    }

    /// What the index has for a path that is as a commit has it.
    pub fn of_leaf(leaf: Option<Leaf>) -> Vec<Self> {
        Vec::from_iter(leaf.filter(|leaf| !leaf.is_tree()).map(|leaf| Self {
            mode: Mode::from(leaf.kind).bits(),
            id: leaf.id,
            flags: 0,
        }))
    }

    /// None for a submodule, whose commit is in another repository, and for a file only to be added.
    pub fn blob(&self) -> Option<ObjectId> {
        let is_blob =
            self.mode != Mode::COMMIT.bits() && self.flags & Flags::INTENT_TO_ADD.bits() == 0;
        is_blob.then_some(self.id)
    }
}

impl GitState {
    /// Knows only HEAD so far.
    pub fn new(refs: &Refs) -> Self {
        Self {
            is_whole: false,
            head: refs.head.clone(),
            head_commit: refs.head_commit(),
            umask: 0o022,
            crlf: false,
            index: BTreeMap::new(),
            refs: BTreeMap::new(),
            stash: Vec::new(),
            config: BTreeMap::new(),
            in_progress: Vec::new(),
        }
    }

    /// What HEAD, the refs and the stash named.
    pub fn tips(&self) -> impl Iterator<Item = ObjectId> {
        let refs = self.refs.values().filter_map(Target::object);
        refs.chain(self.head_commit)
            .chain(self.stash.iter().map(|entry| entry.id))
    }

    /// Empty for one that did not exist.
    pub fn section(&self, key: &Key) -> Section {
        self.config.get(key).cloned().unwrap_or_default()
    }

    /// Some of the files stay behind when a merge or rebase is over.
    pub fn is_under_way(&self) -> bool {
        let mut paths = self.in_progress.iter().map(|entry| &entry.path);
        paths.any(|path| in_progress::marks_one(path))
            || (self.refs.keys()).any(|name| in_progress::marks_one(as_path(name)))
    }

    /// The bytes of an unlisted checkout of a blob.
    pub fn content_of(&self, blob: ObjectId) -> Content {
        if self.crlf {
            Content::Crlf(blob)
        } else {
            Content::Git(blob)
        }
    }

    /// What an unlisted checkout of a tree's leaf was. A submodule is an empty folder.
    pub fn value_of(&self, leaf: Leaf, repo: &Repo) -> Result<Value> {
        let content = self.content_of(leaf.id);
        let file = |mode: u32| Value::File {
            mode: mode & !self.umask,
            content,
        };
        Ok(match leaf.kind {
            EntryKind::Blob => file(0o666),
            EntryKind::BlobExecutable => file(0o777),
            EntryKind::Link => Value::Link {
                target: as_path(repo.objects.find_blob(&leaf.id, &mut Vec::new())?.data).to_owned(),
            },
            EntryKind::Commit | EntryKind::Tree => Value::Folder {
                mode: 0o777 & !self.umask,
            },
        })
    }
}
