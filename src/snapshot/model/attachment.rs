//! What a state holds of a root that is not files, such as a database's dump.

use serde::{Deserialize, Serialize};

use super::{Content, is_default};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: String,
    pub about: serde_json::Value,
    pub content: Content,
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<Box<RootEnd>>,
}

/// Why it was saved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    AtStake,
    /// The call runs a migration, or writes through a known client.
    Written,
    /// Only to be compared with later.
    Watched,
    /// Programs ran since it was saved, and guard could not look at it again.
    Unchecked,
}

/// The root as its operation left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RootEnd {
    pub after: Attachment,
    /// Empty if nothing changed.
    pub summary: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: bool,
    /// It lost something to a program, or its schema changed, so undo takes it back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_work: bool,
    /// It was seen long after the turn's last call, so it may hold a person's work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_late: bool,
}

impl Attachment {
    pub fn new(
        kind: &str,
        about: &impl Serialize,
        content: blake3::Hash,
    ) -> serde_json::Result<Self> {
        Ok(Self {
            kind: kind.to_owned(),
            about: serde_json::to_value(about)?,
            content: Content::Vault(content),
            role: Role::AtStake,
            end: None,
        })
    }

    /// A copy without its end, to attach to another operation.
    pub fn in_role(&self, role: Role) -> Self {
        Self {
            role,
            end: None,
            ..self.clone()
        }
    }

    /// Sets its end in advance, since a revert knows what it will leave.
    pub fn about_to_be(self, after: &Self, summary: String) -> Self {
        let end = RootEnd {
            after: after.in_role(Role::default()),
            summary,
            lost: false,
            is_work: false,
            is_late: false,
        };
        Self {
            end: Some(Box::new(end)),
            ..self
        }
    }

    /// Whether it was seen to change, or may have changed unseen.
    pub fn is_changed(&self) -> bool {
        self.end
            .as_ref()
            .map_or(self.role != Role::Watched, |end| !end.summary.is_empty())
    }

    /// Before, and after if that was seen.
    pub fn contents(&self) -> impl Iterator<Item = Content> {
        [self.content]
            .into_iter()
            .chain(self.end.as_ref().map(|it| it.after.content))
    }

    pub fn has_lost(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.lost)
    }

    /// Whether a restore of its operation brings it back.
    pub fn is_meant(&self) -> bool {
        self.role == Role::AtStake || self.is_changed()
    }
}
