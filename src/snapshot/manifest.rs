//! The stored form of a snapshot. `docs/format.md` describes it, and every later release must read it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::index::entry::Flags;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::Kind;
use crate::encoding::Text;
use crate::repo::refs::{StashEntry, Target};
use crate::repo::sections::Values;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone)]
pub struct Manifest {
    pub header: Header,
    pub parts: Vec<Part>,
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub id: String,
    pub kind: Kind,
    pub time: jiff::Timestamp,
    #[serde_as(as = "Text")]
    pub project: PathBuf,
    /// Tells the project's folder after it was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    /// The other worktrees that it holds something of.
    #[serde_as(as = "Vec<Text>")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<PathBuf>,
    /// The project is a linked worktree, so a ref that another worktree sees is not about that one.
    #[serde(default, skip_serializing_if = "is_false")]
    pub linked_worktree: bool,
    pub has_ref: bool,
    pub command: String,
    pub reason: String,
    /// What a restore brings back, in words.
    pub summary: String,
    /// The snapshot whose restore this one undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
}

/// What a snapshot holds of one worktree, or with the root `/`, of everything outside one.
#[serde_as]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Part {
    #[serde_as(as = "Text")]
    pub root: PathBuf,
    /// The git folder whose objects [`Content::Git`] names.
    #[serde_as(as = "Option<Text>")]
    pub repository: Option<PathBuf>,
    pub files: Vec<Entry>,
    pub git: Option<GitState>,
    /// What was left out, each with its cause.
    pub skipped: Vec<String>,
    /// Hashes of what the undone restore wrote. Undoing may remove these without `--force`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brought_back: Vec<String>,
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde_as(as = "Text")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub node: Node,
    #[serde(default, skip_serializing_if = "is_false")]
    pub at_stake: bool,
    /// It is at stake only while nothing is at its path.
    #[serde(default, skip_serializing_if = "is_false")]
    pub if_missing: bool,
    /// The file was an unedited checkout of this blob.
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clean: Option<ObjectId>,
}

impl Entry {
    pub fn at_stake(path: PathBuf, node: Node) -> Self {
        Self {
            path,
            node,
            at_stake: true,
            if_missing: false,
            clean: None,
        }
    }
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Node {
    File {
        mode: u32,
        content: Content,
    },
    Link {
        #[serde_as(as = "Text")]
        target: PathBuf,
    },
    Folder {
        mode: u32,
    },
    Absent,
}

impl Node {
    pub fn content(&self) -> Option<Content> {
        match self {
            Self::File { content, .. } => Some(*content),
            _ => None,
        }
    }

    pub fn is_file_or_link(&self) -> bool {
        matches!(self, Self::File { .. } | Self::Link { .. })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

#[serde_as]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Git(#[serde_as(as = "DisplayFromStr")] ObjectId),
    Vault(#[serde_as(as = "DisplayFromStr")] blake3::Hash),
}

impl Content {
    /// As [`Part::brought_back`] lists it.
    pub fn hex(self) -> String {
        match self {
            Self::Git(id) => id.to_string(),
            Self::Vault(hash) => hash.to_string(),
        }
    }
}

/// A tracked path that neither `files` nor `index` lists was as `head_commit` has it.
#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GitState {
    pub scope: Scope,
    pub head: Target,
    #[serde_as(as = "Option<DisplayFromStr>")]
    pub head_commit: Option<ObjectId>,
    /// Gives the permission bits of the files and folders that `files` does not list.
    pub umask: u32,
    pub index: Vec<IndexPath>,
    pub refs: Vec<Ref>,
    /// Oldest first.
    pub stash: Vec<StashEntry>,
    pub config: Vec<Section>,
    /// The files of a merge or rebase under way, relative to the git folder.
    pub operation: Vec<Entry>,
    /// Object files and reflogs, relative to the common git folder. They are added, never removed.
    pub archive: Vec<Entry>,
    pub remote: Vec<RemoteTip>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Scope {
    /// All of the worktree was looked at, and not only what was at stake.
    pub whole: bool,
    pub head: bool,
    pub stash: bool,
    pub operation: bool,
    pub unreachable: bool,
    pub history: bool,
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IndexPath {
    #[serde_as(as = "Text")]
    pub path: PathBuf,
    /// Empty when the index did not have the path.
    pub stages: Vec<Stage>,
    pub at_stake: bool,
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

    /// None for a submodule, whose commit is in another repository, and for a file only to be added.
    pub fn blob(&self) -> Option<ObjectId> {
        let is_blob = self.mode != gix::index::entry::Mode::COMMIT.bits()
            && self.flags & Flags::INTENT_TO_ADD.bits() == 0;
        is_blob.then_some(self.id)
    }
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ref {
    #[serde_as(as = "Text")]
    pub name: BString,
    /// None when the ref did not exist.
    pub target: Option<Target>,
    pub at_stake: bool,
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Section {
    pub kind: String,
    #[serde_as(as = "Text")]
    pub name: BString,
    /// Empty when the section did not exist.
    #[serde_as(as = "Vec<(_, Text)>")]
    pub values: Values,
    pub at_stake: bool,
}

/// Where a ref on a remote was when it was last fetched.
#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteTip {
    pub remote: String,
    pub name: String,
    #[serde_as(as = "DisplayFromStr")]
    pub id: ObjectId,
}

fn is_false(value: &bool) -> bool {
    !value
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    checksum: String,
}

impl Header {
    pub fn decode(line: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let Versioned { format } =
            serde_json::from_slice(line).context("its manifest is damaged")?;
        ensure!(
            format <= FORMAT,
            "it has format {format}, which needs a newer guard"
        );
        serde_json::from_slice(line).context("its manifest is damaged")
    }

    pub fn relocate(&mut self, old: &Path, new: &Path) {
        for path in [&mut self.project].into_iter().chain(&mut self.others) {
            relocate(path, old, new);
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.project].into_iter().chain(&self.others)
    }

    /// The command without its override comment, or else the note.
    pub fn occasion(&self) -> &str {
        match self.command.rsplit_once("# OVERRIDE:") {
            Some((command, reason)) if reason.trim() == self.reason => command.trim_end(),
            _ if self.command.is_empty() => &self.reason,
            _ => &self.command,
        }
    }

    pub fn ref_name(&self) -> Option<String> {
        self.has_ref
            .then(|| format!("{}{}", crate::repo::refs::GUARD_REFS, self.id))
    }
}

impl Manifest {
    /// Notes in the header which worktrees the parts are of.
    pub fn new(mut header: Header, parts: Vec<Part>) -> Self {
        let roots = parts.iter().map(|part| &part.root);
        let others = roots.filter(|root| **root != header.project && root.parent().is_some());
        header.others = others.cloned().collect();
        Self { header, parts }
    }

    /// Makes all that was at or below `old` refer to `new`.
    pub fn relocate(&mut self, old: &Path, new: &Path) {
        self.header.relocate(old, new);
        for part in &mut self.parts {
            if let (Ok(old), Ok(new)) = (old.strip_prefix(&part.root), new.strip_prefix(&part.root))
                && part.root.parent().is_none()
            {
                part.files
                    .iter_mut()
                    .for_each(|entry| relocate(&mut entry.path, old, new));
            }
            for path in [&mut part.root].into_iter().chain(&mut part.repository) {
                relocate(path, old, new);
            }
        }
    }

    /// JSON Lines: the header, each part, and a checksum of those lines.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = json_line(&self.header)?;
        for part in &self.parts {
            bytes.extend(json_line(part)?);
        }
        bytes.extend(json_line(&Trailer {
            checksum: blake3::hash(&bytes).to_string(),
        })?);
        Ok(bytes)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let header = Header::decode(bytes.lines().next().unwrap_or_default())?;
        let (body, last_line) =
            bytes.split_at(bytes.trim_end().rfind_byte(b'\n').map_or(0, |end| end + 1));
        let trailer = serde_json::from_slice::<Trailer>(last_line);
        let is_whole =
            trailer.is_ok_and(|trailer| trailer.checksum == blake3::hash(body).to_string());
        ensure!(
            is_whole,
            "its manifest is damaged: the checksum does not match"
        );
        let parts = body
            .lines()
            .skip(1)
            .map(serde_json::from_slice)
            .collect::<Result<_, _>>();
        Ok(Self {
            header,
            parts: parts.context("its manifest is damaged")?,
        })
    }
}

fn relocate(path: &mut PathBuf, old: &Path, new: &Path) {
    if let Ok(inside) = path.strip_prefix(old) {
        *path = new.components().chain(inside.components()).collect();
    }
}

pub fn json_line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

impl Part {
    /// Its files, and those that it keeps of git's own.
    pub fn all_entries(&self) -> impl Iterator<Item = &Entry> {
        let of_git = self
            .git
            .iter()
            .flat_map(|git| git.operation.iter().chain(&git.archive));
        self.files.iter().chain(of_git)
    }
}

impl GitState {
    /// The state of a repository with nothing at stake yet.
    pub fn new(refs: &crate::repo::refs::Refs) -> Self {
        Self {
            scope: Scope::default(),
            head: refs.head.clone(),
            head_commit: refs.head_commit(),
            umask: 0o022,
            index: Vec::new(),
            refs: Vec::new(),
            stash: Vec::new(),
            config: Vec::new(),
            operation: Vec::new(),
            archive: Vec::new(),
            remote: Vec::new(),
        }
    }

    /// The objects that must outlive `git gc`, besides HEAD's commit and the staged blobs.
    pub fn tips(&self) -> impl Iterator<Item = ObjectId> {
        let refs = self.refs.iter().filter(|saved| saved.at_stake);
        refs.filter_map(|saved| saved.target.as_ref()?.object())
            .chain(self.stash.iter().map(|entry| entry.id))
            .chain(self.remote.iter().map(|tip| tip.id))
    }
}
