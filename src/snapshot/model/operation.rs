//! One entry of the log: a state, what came after it, and why. The catalog has a copy.

use std::path::{Path, PathBuf};

use gix::ObjectId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{Attachment, is_default};
use crate::model::encoding::Text;
use crate::platform::paths;
use crate::programs::deeds;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Override,
    Manual,
    Quiet,
    Checkpoint,
    Restore,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Override => "override",
            Self::Manual => "manual",
            Self::Quiet => "quiet",
            Self::Checkpoint => "checkpoint",
            Self::Restore => "restore",
        }
    }
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Operation {
    pub format: u32,
    pub id: String,
    /// Higher for each later one, whatever the clock does.
    pub number: u64,
    pub kind: Kind,
    pub time: jiff::Timestamp,
    #[serde_as(as = "Text")]
    pub project: PathBuf,
    /// Identifies the project's folder, even after a rename.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    /// The other worktrees that it holds something of.
    #[serde_as(as = "Vec<Text>")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<PathBuf>,
    /// The project is a linked worktree, so a ref that another worktree sees is not about that one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub linked_worktree: bool,
    pub has_ref: bool,
    pub command: String,
    pub reason: String,
    /// What a restore brings back, in words.
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts: Option<Reverted>,
    /// What its call did besides changing files, each in a few words, such as "push".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deeds: Vec<String>,
    /// The short id and the subject of the newest commits that its call made, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
    /// How its call changed each SQLite database, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<String>,
    /// The common git folder, which linked worktrees share.
    #[serde_as(as = "Option<Text>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
    /// Empty in a ref, whose manifest has its part inline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: State,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
    /// From where to where a worktree has moved since this was stored.
    #[serde(skip)]
    pub relocation: Option<[PathBuf; 2]>,
}

/// What a restore, an undo, a redo or a rewind took back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reverted {
    /// The snapshot that it was given, or the first of the calls.
    pub id: String,
    /// Only an undo has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// A rewind takes back each operation from this number on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewound_from: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_redo: bool,
    /// An undo that left a database or a volume as it was.
    #[serde(default, skip_serializing_if = "is_default")]
    pub leaves_data: bool,
    /// A digest of the paths, if only some were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<String>,
    /// The stopped tries at it, whose changes it has among its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finishes: Vec<String>,
}

impl Reverted {
    pub fn of(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            ..Self::default()
        }
    }

    /// The subcommand that did it.
    pub fn verb(&self) -> &'static str {
        match self {
            Self {
                rewound_from: Some(_),
                ..
            } => "rewind",
            Self { is_redo: true, .. } => "redo",
            _ if self.calls.is_empty() => "restore",
            _ => "undo",
        }
    }

    pub fn can_be_redone(&self) -> bool {
        self.rewound_from.is_some() || !self.calls.is_empty()
    }

    /// Whether the two are tries at one revert.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.id, &self.calls, self.verb(), &self.only)
            == (&other.id, &other.calls, other.verb(), &other.only)
    }
}

/// From a prompt to the agent's stop. `session` and `started` tell one from another.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub session: String,
    pub started: Timestamp,
    /// Its first line, redacted. Empty if guard did not see it.
    pub prompt: String,
    /// The project that it began in. An operation has it only if that is not its own.
    #[serde_as(as = "Option<Text>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<PathBuf>,
}

impl Turn {
    pub fn is_same(&self, other: &Self) -> bool {
        self.started == other.started && self.session == other.session
    }
}

/// Equal for equal files, index and refs.
pub type State = Vec<StoredPart>;

/// A [`super::Part`] as texts in the vault, with what a search needs to know beforehand.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredPart {
    #[serde_as(as = "Text")]
    pub root: PathBuf,
    #[serde_as(as = "Option<Text>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<PathBuf>,
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<ObjectId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_whole: bool,
    #[serde_as(as = "DisplayFromStr")]
    pub files: blake3::Hash,
    #[serde_as(as = "DisplayFromStr")]
    pub rest: blake3::Hash,
    /// The text of its groups, if it has any.
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<blake3::Hash>,
}

/// How an operation ended.
#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    /// On the same scale as [`Operation::number`].
    pub number: u64,
    pub closed: Timestamp,
    pub after: State,
    /// The text of its [`super::Changes`].
    #[serde_as(as = "DisplayFromStr")]
    pub changes: blake3::Hash,
    /// The number of files and links, and the first few of them, relative to the project.
    pub changed: usize,
    #[serde_as(as = "Vec<Text>")]
    pub sample: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: bool,
    /// Its command did not name what it lost, so there was a notice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub noticed: bool,
    /// It was closed late, or overlaps another conversation's call, so it may hold others' work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unsure: bool,
    /// It overlaps a call of another agent of its own conversation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
    /// guard could not read what the call does to files.
    #[serde(default, skip_serializing_if = "is_default")]
    pub opaque: bool,
    /// Its command ran git, which accounts for what changed in the repository.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ran_git: bool,
}

impl End {
    pub fn new(number: u64, closed: Timestamp, changes: blake3::Hash) -> Self {
        Self {
            number,
            closed,
            after: Vec::new(),
            changes,
            changed: 0,
            sample: Vec::new(),
            lost: false,
            noticed: false,
            unsure: false,
            shared: false,
            opaque: false,
            ran_git: false,
        }
    }

    /// Counts the changed files, and keeps the first few names.
    pub fn listing(mut self, changes: &super::Changes, project: &Path) -> Self {
        const SAMPLE: usize = 5;
        let paths = changes
            .of_files()
            .map(|it| it.path.strip_prefix(project).unwrap_or(&it.path));
        self.sample = paths.take(SAMPLE).map(Path::to_owned).collect();
        self.changed = changes.of_files().count();
        self
    }
}

impl Operation {
    pub fn reverted_id(&self) -> Option<&str> {
        self.reverts.as_ref().map(|reverted| reverted.id.as_str())
    }

    /// How it ended, if it is a call that was seen to change something.
    pub fn call_end(&self) -> Option<&End> {
        self.end.as_ref().filter(|_| self.kind != Kind::Restore)
    }

    /// The project that its turn began in, if that is another.
    pub fn home(&self) -> Option<&PathBuf> {
        self.turn.as_ref()?.home.as_ref()
    }

    /// Whether all that it changed was seen, and is its own doing.
    pub fn is_sure(&self) -> bool {
        (self.end.as_ref()).is_some_and(|end| !end.unsure && !end.shared)
    }

    pub fn has_lost(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.lost)
            || self.attachments.iter().any(Attachment::has_lost)
    }

    /// Whether it is a call that changed something, or may have changed a database.
    pub fn is_a_change(&self) -> bool {
        self.kind != Kind::Restore && (self.end.is_some() || self.changed_roots().next().is_some())
    }

    pub fn changed_roots(&self) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(|it| it.is_changed())
    }

    /// How it changed each database, in words.
    pub fn data_summaries(&self) -> impl Iterator<Item = &String> {
        self.changed_roots()
            .filter_map(|it| Some(&it.end.as_ref()?.summary))
            .chain(&self.tables)
    }

    /// False only for a checkpoint after which nothing happened.
    pub fn did_something(&self) -> bool {
        self.end.is_some()
            || self.changed_roots().next().is_some()
            || self.kind != Kind::Checkpoint
            || !self.deeds.is_empty()
    }

    /// Whether its call committed, pushed or migrated.
    pub fn has_outward_deed(&self) -> bool {
        !self.commits.is_empty()
            || self
                .deeds
                .iter()
                .any(|it| it.starts_with(deeds::PUSH) || it == deeds::MIGRATION)
    }

    pub fn end_number(&self) -> u64 {
        self.end.as_ref().map_or(self.number, |end| end.number)
    }

    pub fn session(&self) -> Option<&str> {
        self.turn.as_ref().map(|turn| turn.session.as_str())
    }

    /// Equal for the operations of one turn.
    pub fn turn_key(&self) -> Option<(&str, Timestamp)> {
        self.session()
            .zip(self.turn.as_ref().map(|turn| turn.started))
    }

    pub fn relocate(&mut self, old: &Path, new: &Path) {
        let after = self.end.iter_mut().flat_map(|end| &mut end.after);
        let parts = self.before.iter_mut().chain(after);
        let of_parts =
            parts.flat_map(|part| [&mut part.root].into_iter().chain(&mut part.repository));
        let own = [&mut self.project].into_iter().chain(&mut self.others);
        let home = self.turn.iter_mut().flat_map(|turn| &mut turn.home);
        for path in own.chain(home).chain(&mut self.repository).chain(of_parts) {
            relocate(path, old, new);
        }
        self.relocation = Some([old, new].map(Path::to_owned));
    }

    /// The vault's names for its state before and its changes.
    pub fn texts(&self) -> impl Iterator<Item = blake3::Hash> {
        let before = self
            .before
            .iter()
            .flat_map(|part| [part.files, part.rest].into_iter().chain(part.groups));
        before.chain(self.end.iter().map(|end| end.changes))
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
            .then(|| format!("{}{}", crate::git::refs::GUARD_REFS, self.id))
    }
}

pub fn relocate(path: &mut PathBuf, old: &Path, new: &Path) {
    if let Ok(inside) = path.strip_prefix(old) {
        *path = paths::joined(new, inside);
    }
}
