//! What the rules expected an operation to destroy in one part, and what was kept aside for that.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use gix::ObjectId;
use gix::bstr::BString;
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::{Entry, GitState, is_default};
use crate::git::sections::Key;
use crate::model::encoding::Text;

/// A ref or a config section that is at stake and not in the state was absent.
#[serde_as]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stakes {
    #[serde_as(as = "BTreeSet<Text>")]
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeSet<PathBuf>,
    #[serde_as(as = "BTreeSet<Text>")]
    #[serde(skip_serializing_if = "is_default")]
    pub index: BTreeSet<PathBuf>,
    #[serde_as(as = "BTreeSet<Text>")]
    #[serde(skip_serializing_if = "is_default")]
    pub refs: BTreeSet<BString>,
    #[serde_as(as = "BTreeSet<(_, Text)>")]
    #[serde(skip_serializing_if = "is_default")]
    pub config: BTreeSet<Key>,
    #[serde(skip_serializing_if = "is_default")]
    pub whole: BTreeSet<WholeStake>,
    #[serde(skip_serializing_if = "is_default")]
    pub remote: Vec<RemoteTip>,
    /// Object files and reflogs, relative to the common git folder. A revert adds them, and never removes one.
    #[serde(skip_serializing_if = "is_default")]
    pub archive: Vec<Entry>,
    /// The blob by which the snapshot's ref holds some of the vault's content too.
    #[serde_as(as = "HashMap<DisplayFromStr, DisplayFromStr>")]
    #[serde(skip_serializing_if = "is_default")]
    pub in_ref: HashMap<blake3::Hash, ObjectId>,
    /// What was left out, each with its cause.
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: Vec<String>,
}

/// Something of a repository that is at stake as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WholeStake {
    Head,
    Stash,
    InProgress,
    Unreachable,
    History,
}

/// Where a ref on a remote was when it was last fetched.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RemoteTip {
    pub remote: String,
    pub name: String,
    #[serde_as(as = "DisplayFromStr")]
    pub id: ObjectId,
}

impl Stakes {
    pub fn has(&self, stake: WholeStake) -> bool {
        self.whole.contains(&stake)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
            && self.index.is_empty()
            && self.refs.is_empty()
            && self.config.is_empty()
            && self.whole.is_empty()
            && self.remote.is_empty()
            && self.archive.is_empty()
    }

    /// The objects that must outlive `git gc`, besides HEAD's commit and the staged blobs.
    pub fn tips<'a>(&'a self, state: &'a GitState) -> impl Iterator<Item = ObjectId> {
        let refs = self.refs.iter();
        refs.filter_map(|name| state.refs.get(name)?.object())
            .chain(state.stash.iter().map(|entry| entry.id))
            .chain(self.remote.iter().map(|tip| tip.id))
    }
}
