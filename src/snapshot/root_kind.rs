//! What a kind of root other than files must be able to do. A state holds each as an attachment.

use std::path::Path;

use anyhow::Result;

use crate::model::text::bytes;
use crate::snapshot::client::Patience;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::model::{Attachment, Doubt, Role};
use crate::snapshot::store::vault::{Batch, Vault};
use crate::snapshot::tables::Difference;

pub trait RootKind {
    /// The `kind` of its attachments.
    fn name(&self) -> &'static str;

    /// Saves the roots that a request puts at stake, and fails if it cannot save a required one.
    fn look(
        &self,
        request: Request<'_>,
        patience: Patience,
        saved: &mut Saved,
        context: SaveContext<'_>,
    ) -> Result<Vec<Attachment>>;

    fn describe(&self, attachment: &Attachment) -> Result<Description>;

    /// What changed between two states of one root, for a kind that is looked at again after a call.
    fn compare(
        &self,
        _before: &Attachment,
        _after: &Attachment,
        _vault: &Vault,
    ) -> Result<Difference> {
        Ok(Difference::default())
    }

    /// Compares these with the roots as they are now, and adds to `left` why any stays as it is.
    fn revert(
        &self,
        changes: &[&RootChange],
        project: &Path,
        left: &mut Vec<String>,
        vault: &Vault,
    ) -> Result<Box<dyn Writes>>;
}

/// A root is over this many bytes.
#[derive(Debug)]
pub struct TooLarge(pub u64);

impl std::fmt::Display for TooLarge {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            "it is over the {} that snapshots.maxBytes leaves",
            bytes(self.0)
        )
    }
}

pub struct Description {
    pub short: String,
    pub long: String,
    /// None for a root that did not exist.
    pub bytes: Option<u64>,
    /// What it is called as a file, with its ending.
    pub file_name: String,
    /// Two attachments that share one of these are of one root.
    pub identities: Vec<String>,
    /// Equal for two saves between which it did not change.
    pub state: String,
}

/// What some calls did to one root.
#[derive(Debug, Clone)]
pub struct RootChange {
    pub before: Attachment,
    /// None if it was not seen.
    pub after: Option<Attachment>,
    pub doubt: Doubt,
    /// Whether undo takes it back unasked.
    pub is_work: bool,
    /// It stays, and is named, if it has changed since or cannot be reached.
    pub only_if_as_left: bool,
}

impl RootChange {
    pub fn of(attachment: &Attachment) -> Self {
        let end = attachment.end.as_deref();
        Self {
            before: attachment.clone(),
            after: end.map(|it| it.after.clone()),
            doubt: Doubt {
                is_opaque: matches!(attachment.role, Role::Watched | Role::Unchecked),
                is_unsure: end.is_some_and(|it| it.is_late),
                ..Doubt::default()
            },
            is_work: attachment.role != Role::Watched || end.is_some_and(|it| it.is_work),
            only_if_as_left: false,
        }
    }
}

/// One kind's share of a plan.
pub trait Writes {
    /// None at all if its roots are as they were. Paths are relative to `base`.
    fn steps(&self, base: &Path) -> Vec<Step>;

    /// What it would replace that nothing else holds.
    fn losses(&self) -> &[String];

    /// The roots that it changes as they are now, each ending as it is about to be, for the way back.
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

    /// The action that takes a root from how it is now to how it was saved.
    pub fn action_for(exists_now: bool, existed: bool) -> &'static str {
        match (exists_now, existed) {
            (false, _) => "bring back",
            (true, true) => "replace",
            (true, false) => "remove",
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
