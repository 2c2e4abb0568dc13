//! What a kind of root other than files must be able to do. A state holds each as an attachment.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::model::{Attachment, Doubt};
use crate::snapshot::store::vault::{Batch, Vault};

pub trait RootKind {
    /// The `kind` of its attachments.
    fn name(&self) -> &'static str;

    /// Saves the roots that a request puts at stake, and fails if it cannot save a required one.
    fn look(
        &self,
        request: Request<'_>,
        time: Duration,
        saved: &mut Saved,
        context: SaveContext<'_>,
    ) -> Result<Vec<Attachment>>;

    fn describe(&self, attachment: &Attachment) -> Result<Description>;

    /// Compares these with the roots as they are now. With `to`, they become files in that folder.
    fn revert(
        &self,
        before: &[&Attachment],
        project: &Path,
        to: Option<&Path>,
        vault: &Vault,
    ) -> Result<Box<dyn Writes>>;
}

pub struct Description {
    pub short: String,
    pub long: String,
    /// None for a root that did not exist.
    pub bytes: Option<u64>,
}

/// One kind's share of a plan.
pub trait Writes {
    /// None at all if its roots are as they were. Paths are relative to `base`.
    fn steps(&self, base: &Path) -> Vec<Step>;

    /// What it would replace that nothing else holds.
    fn losses(&self) -> &[String];

    /// The roots that it changes as they are now, for the way back.
    fn save_present(&self, batch: &Batch<'_>) -> Result<Vec<Attachment>>;

    /// Returns what did not come back.
    fn apply(&self, vault: &Vault) -> Result<Vec<String>>;
}

/// One line of a plan.
pub struct Step {
    pub action: &'static str,
    pub subject: String,
    pub doubt: Doubt,
}

impl Step {
    pub fn new(action: &'static str, subject: String) -> Self {
        Self {
            action,
            subject,
            doubt: Doubt::default(),
        }
    }

    /// Empty for a step that takes back only an agent's work.
    pub fn mark(&self) -> &'static str {
        match self.doubt {
            Doubt {
                is_interrupted: true,
                ..
            } => "(by hand)",
            doubt if doubt.is_any() => "(doubtful)",
            _ => "",
        }
    }

    /// Indented, for where there is no table.
    pub fn line(&self) -> String {
        format!("  {} {} {}", self.action, self.subject, self.mark())
            .trim_end()
            .to_owned()
    }

    pub fn doubting(self, doubt: Doubt) -> Self {
        Self { doubt, ..self }
    }
}
