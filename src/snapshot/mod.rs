//! Saves what is at stake, and puts it back.

use anyhow::Result;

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
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 2 << 30,
            max_files: 200_000,
            keep_days: 14,
            max_vault_bytes: 10 << 30,
            checkpoints: true,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Override,
    Manual,
    Quiet,
    Checkpoint,
    Restore,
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

/// The snapshot is whole and on disk when this returns. An error names the cause and the way forward.
pub fn take(_request: Request<'_>, _setting: Setting<'_>) -> Result<Saved> {
    todo!()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Prompt,
    ShellCall,
}

/// Takes a checkpoint if one is due. It never fails a call, and costs one `stat` when none is due.
pub fn checkpoint(_occasion: Occasion, _setting: Setting<'_>) {}

/// Words what is at stake right now, for a denial. It gives less detail rather than take 300 ms.
pub fn describe(_stakes: &[Stake], _places: &Places) -> String {
    String::new()
}

/// The bytes that the vault takes up.
pub fn vault_size(_places: &Places) -> Result<u64> {
    todo!()
}
