//! What a save is asked for, works with, and tells.

use anyhow::Result;

use crate::config::{Config, Limits};
use crate::git::Repos;
use crate::model::places::Places;
use crate::model::stake::Stake;
use crate::secrets::Secrets;
use crate::secrets::mask::Masker;
use crate::snapshot::model::Kind;

#[derive(Debug, Clone, Copy)]
pub struct SaveContext<'a> {
    pub places: &'a Places,
    pub limits: &'a Limits,
    pub secrets: &'a Secrets,
    pub repos: &'a Repos,
}

impl<'a> SaveContext<'a> {
    pub fn masker(self) -> &'a Masker {
        self.secrets.masker(self.places)
    }

    pub fn new(places: &'a Places, config: &'a Config, repos: &'a Repos) -> Self {
        Self {
            places,
            limits: &config.snapshots,
            secrets: &config.policy.secrets,
            repos,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub kind: Kind,
    /// What must be saved whole, or the snapshot fails.
    pub required: &'a [Stake],
    /// What is saved as far as possible. The rest is named in [`Saved::unsaved`].
    pub optional: &'a [Stake],
    /// Like `required`, where no look at a whole project holds it anyway.
    pub unless_covered: &'a [Stake],
    /// Stored as it is, so the caller redacts it and `reason`.
    pub command: &'a str,
    pub reason: &'a str,
    pub call_id: Option<&'a str>,
}

impl<'a> Request<'a> {
    pub const CHECKPOINT: Self = Self {
        kind: Kind::Checkpoint,
        required: &[],
        optional: &[],
        unless_covered: &[],
        command: "",
        reason: "",
        call_id: None,
    };

    /// Fails with a required stake. Why an optional one could not be saved goes to `unsaved`.
    pub fn save_each(
        self,
        unsaved: &mut Vec<String>,
        mut save: impl FnMut(&Stake) -> Result<()>,
    ) -> Result<()> {
        self.required.iter().try_for_each(&mut save)?;
        let errors = self.optional.iter().filter_map(|it| save(it).err());
        unsaved.extend(errors.map(|error| format!("{error:#}")));
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Saved {
    /// None when nothing needed saving.
    pub id: Option<String>,
    /// Such as "4 files and 2 stashes".
    pub summary: String,
    /// What is at stake, by name: "src/main.rs, draft.txt and branch main".
    pub stake: String,
    /// What was at stake and could not be saved, each with its cause. Worth a warning.
    pub unsaved: Vec<String>,
    /// Sentences on what the snapshot does not cover by design, such as newer remote commits.
    pub caveats: Vec<String>,
}
