//! What a command asks to have reverted. Each command makes one, and one plan carries out any.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::snapshot::model::{Attachment, Changes, Operation};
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
    /// It replaces only what is as the calls left it, and surely theirs.
    Undo,
}

pub struct Selection {
    /// The snapshot, or the first of the calls.
    pub operation: Operation,
    /// Empty for a restore.
    pub calls: Vec<String>,
    pub manner: Manner,
    pub changes: Changes,
    pub attachments: Vec<Attachment>,
    pub sources: Sources,
    /// Only some paths were asked for.
    pub is_partial: bool,
    /// What a person should know of what is left as it is.
    pub notes: Vec<String>,
    /// Commands that would reverse a push.
    pub pushes: Vec<String>,
    /// The named paths that the snapshot has nothing at.
    pub lacking: BTreeSet<PathBuf>,
}

impl Selection {
    pub fn new(operation: Operation, manner: Manner, changes: Changes, sources: Sources) -> Self {
        Self {
            operation,
            calls: Vec::new(),
            manner,
            changes,
            attachments: Vec::new(),
            sources,
            is_partial: false,
            notes: Vec::new(),
            pushes: Vec::new(),
            lacking: BTreeSet::new(),
        }
    }
}
