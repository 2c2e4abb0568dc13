//! What a command asks to have reverted. Each command makes one, and one plan carries out any.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::git::merge::OnConflict;
use crate::platform::paths::key_of;
use crate::snapshot::model::{Changes, Operation, Reverted};
use crate::snapshot::remote::Reversal;
use crate::snapshot::root_kind::RootChange;
use crate::snapshot::store::sources::Sources;

/// How much of a snapshot to restore.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Extent {
    Stake,
    All,
    /// Absolute paths, with all below them.
    Paths(BTreeSet<PathBuf>),
}

impl Extent {
    pub(super) fn includes(&self, file: &Path, is_meant: bool) -> bool {
        match self {
            Self::Stake => is_meant,
            Self::All => true,
            Self::Paths(paths) => file.ancestors().any(|path| paths.contains(path)),
        }
    }

    pub(super) fn is_of_paths(&self) -> bool {
        matches!(self, Self::Paths(_))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// It brings things back, and may replace later work that git holds.
    Restore,
    /// The same, of changes that list all that a revert did.
    WayBack,
    /// It merges, and replaces only what is surely the calls' doing.
    Undo,
    /// It merges too, and returns to a state that the person has had.
    Redo,
    /// It replaces whatever is there, whoever made it.
    Rewind,
}

impl Manner {
    pub fn merges(self) -> bool {
        matches!(self, Self::Undo | Self::Redo)
    }

    pub fn is_a_restore(self) -> bool {
        matches!(self, Self::Restore | Self::WayBack)
    }
}

/// Tells one choice of paths from another.
pub fn digest_of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let keys: String = paths.into_iter().map(|path| key_of(path)).collect();
    key_of(Path::new(&keys))
}

pub struct Selection {
    /// The snapshot, or the first of the calls.
    pub operation: Operation,
    /// What its way back will say of it.
    pub reverts: Reverted,
    pub manner: Manner,
    pub changes: Changes,
    /// Of the roots that are not files.
    pub roots: Vec<RootChange>,
    /// The databases and volumes that stay as they are, each with why.
    pub data_left: Vec<String>,
    /// The SQLite databases that were compared by their rows, each with the later ones that it would lose.
    pub compared: BTreeMap<PathBuf, Vec<String>>,
    pub sources: Sources,
    pub on_conflict: OnConflict,
    /// The files whose change may have been staged since, and is to leave the index too.
    pub restaged: BTreeSet<PathBuf>,
    /// What a person should know of what is left as it is.
    pub notes: Vec<String>,
    /// Commands that would reverse a push.
    pub pushes: Vec<Reversal>,
    /// The named paths that the snapshot has nothing at.
    pub lacking: BTreeSet<PathBuf>,
}

impl Selection {
    pub fn new(operation: Operation, manner: Manner, changes: Changes, sources: Sources) -> Self {
        Self {
            reverts: Reverted::of(&operation.id),
            operation,
            manner,
            changes,
            roots: Vec::new(),
            data_left: Vec::new(),
            compared: BTreeMap::new(),
            sources,
            on_conflict: OnConflict::TakeOldSide,
            restaged: BTreeSet::new(),
            notes: Vec::new(),
            pushes: Vec::new(),
            lacking: BTreeSet::new(),
        }
    }

    /// Only some paths were asked for.
    pub fn is_partial(&self) -> bool {
        self.reverts.only.is_some()
    }
}
