//! Saves what is at stake, and puts it back.

mod capture;
mod checkpoint;
mod commit;
mod describe;
mod evacuate;
mod library;
mod lock;
pub mod manifest;
mod operation;
mod pace;
mod pack;
mod portable;
mod progress;
mod ref_edits;
mod remote;
mod repositories;
mod rescue;
pub mod restore;
mod retention;
mod site;
pub mod summary;
mod vault;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use capture::take;
pub use checkpoint::{Occasion, checkpoint, uncovered};
pub use describe::describe;
pub use library::{Choice, Library};
pub use retention::prune;
pub use site::Site;

use crate::places::Places;
use crate::rules::Secrets;
use crate::stake::Stake;

/// The config's `snapshots` key.
#[derive(Debug, Clone)]
pub struct Limits {
    pub max_bytes: u64,
    pub max_files: u64,
    pub keep_days: u64,
    pub max_vault_bytes: u64,
    pub checkpoints: bool,
    /// Off while the user's config has a fault, since it may be meant to keep more than the defaults do.
    pub may_prune: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 2 << 30,
            max_files: 200_000,
            keep_days: 14,
            max_vault_bytes: 10 << 30,
            checkpoints: true,
            may_prune: true,
        }
    }
}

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

#[derive(Debug, Clone, Copy)]
pub struct Setting<'a> {
    pub places: &'a Places,
    pub limits: &'a Limits,
    pub secrets: &'a Secrets,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub kind: Kind,
    /// What must be saved whole, or the snapshot fails.
    pub required: &'a [Stake],
    /// What is saved as far as possible. The rest is named in [`Saved::unsaved`].
    pub optional: &'a [Stake],
    /// Stored with credentials redacted, as is `reason`.
    pub command: &'a str,
    pub reason: &'a str,
    pub call_id: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Saved {
    /// None when nothing needed saving.
    pub id: Option<String>,
    /// Such as "4 files and 2 stashes".
    pub summary: String,
    /// What was at stake and could not be saved, each with its cause. Worth a warning.
    pub unsaved: Vec<String>,
    /// Sentences on what the snapshot does not cover by design, such as newer remote commits.
    pub caveats: Vec<String>,
}

/// The bytes that the vault takes up.
pub fn vault_size(places: &Places) -> Result<u64> {
    vault::Vault::of(places).size()
}
