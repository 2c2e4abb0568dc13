//! What is at a path.

use std::path::PathBuf;

use gix::ObjectId;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::is_default;
use crate::model::encoding::Text;

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Value {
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
    /// It was not seen, which does not mean that it was absent.
    Unknown,
}

impl Value {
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

    /// The vault's name for a file's bytes, if they are there.
    pub fn in_vault(&self) -> Option<blake3::Hash> {
        self.content().and_then(Content::in_vault)
    }

    /// The blob that a file's bytes come from, unless they are in the vault.
    pub fn blob(&self) -> Option<ObjectId> {
        self.content()?.blob()
    }
}

/// Where a file's exact bytes are. Two of these can name the same bytes, so compare them with a `Reader`.
#[serde_as]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Vault(#[serde_as(as = "DisplayFromStr")] blake3::Hash),
    Git(#[serde_as(as = "DisplayFromStr")] ObjectId),
    /// The blob with CRLF line ends.
    Crlf(#[serde_as(as = "DisplayFromStr")] ObjectId),
    /// The local LFS object that the blob points to.
    Lfs(#[serde_as(as = "DisplayFromStr")] ObjectId),
}

impl Content {
    pub fn blob(self) -> Option<ObjectId> {
        match self {
            Self::Vault(_) => None,
            Self::Git(id) | Self::Crlf(id) | Self::Lfs(id) => Some(id),
        }
    }

    pub fn in_vault(self) -> Option<blake3::Hash> {
        match self {
            Self::Vault(hash) => Some(hash),
            _ => None,
        }
    }
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde_as(as = "Text")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub value: Value,
    /// The file was an unedited checkout of this blob.
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clean: Option<ObjectId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: bool,
}

impl Entry {
    pub fn new(path: PathBuf, value: Value) -> Self {
        Self {
            path,
            value,
            clean: None,
            ignored: false,
        }
    }
}
