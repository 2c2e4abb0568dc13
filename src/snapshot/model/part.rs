//! What a state holds of one root.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use super::{Entry, GitState, Stakes, is_default};
use crate::model::encoding::Text;
use crate::platform::paths;

/// One worktree or plain folder. If `root` is a drive's root, it holds the files outside any project.
#[serde_as]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Part {
    #[serde_as(as = "Text")]
    pub root: PathBuf,
    /// The git folder whose blobs its files name.
    #[serde_as(as = "Option<Text>")]
    pub repository: Option<PathBuf>,
    /// In the order of their paths.
    pub files: Vec<Entry>,
    /// More entries, in order. Only a look, and the comparison after a call, leave them in groups.
    #[serde(skip)]
    pub groups: Vec<super::Group>,
    pub git: Option<GitState>,
    /// All of the root was looked at, ignored files too, but for the `gaps`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_watched: bool,
    /// In the order of their paths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mirrored_as: Option<MirroredAs>,
    /// They belong to the operation, and are no part of the stored state.
    #[serde(skip)]
    pub stakes: Stakes,
}

/// A path that stayed out, with all below it. Its value is unknown.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gap {
    /// Empty for all that git does not track.
    #[serde_as(as = "Text")]
    pub path: PathBuf,
    pub kind: GapKind,
    /// For a person to read.
    pub cause: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GapKind {
    /// It should have been saved, and did not fit or could not be read.
    Unsaved,
    /// There was no time for it, so it is saved in the background.
    Deferred,
    /// Too large a folder to look at before each call.
    Bulk,
    /// Build output and other by-products, for which there was no time or room.
    Output,
    /// By the config.
    Excluded,
    /// No one would miss it, or another part has it.
    Harmless,
    /// A linked worktree, which has checkpoints of its own.
    Worktree,
}

impl GapKind {
    /// Whether nothing could bring it back.
    pub fn is_uncovered(self) -> bool {
        !matches!(self, Self::Output | Self::Harmless | Self::Worktree)
    }
}

/// Where a repository was when it was mirrored, whatever has moved since.
#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MirroredAs {
    #[serde_as(as = "Text")]
    pub common_dir: PathBuf,
    #[serde_as(as = "Text")]
    pub git_dir: PathBuf,
}

impl Part {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    pub fn entry(&self, path: &Path) -> Option<&Entry> {
        self.at_and_below(path).next().filter(|it| it.path == path)
    }

    pub fn at_and_below<'a>(&'a self, path: &Path) -> impl Iterator<Item = &'a Entry> {
        let start = self.files.partition_point(|it| it.path.as_path() < path);
        let from_here = self.files[start..].iter();
        from_here.take_while(move |entry| entry.path.starts_with(path))
    }

    /// Whether a path that `files` does not list would have been listed, had it differed from HEAD.
    pub fn is_whole(&self) -> bool {
        self.is_watched || self.git.as_ref().is_some_and(|state| state.is_whole)
    }

    /// The gap at the root does not count, since it leaves tracked files known.
    pub fn is_in_gap(&self, path: &Path) -> bool {
        self.gaps_around(path).next().is_some()
    }

    /// Whether a committed file here may have been edited unseen. Bulk and output are never such files.
    pub fn hides_committed(&self, path: &Path) -> bool {
        self.gaps_around(path)
            .any(|gap| !matches!(gap.kind, GapKind::Bulk | GapKind::Output))
    }

    fn gaps_around<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Gap> {
        let above = path.ancestors();
        let above = above.take_while(|it| !self.gaps.is_empty() && *it != Path::new(""));
        above.filter_map(|above| {
            let at = self
                .gaps
                .binary_search_by(|gap| gap.path.as_path().cmp(above));
            self.gaps.get(at.ok()?)
        })
    }

    /// The gaps with absolute paths. One that was saved after all, for a stake, is left out.
    pub fn located_gaps(&self) -> impl Iterator<Item = Gap> {
        let gaps = self.gaps.iter();
        let is_saved = |entry: &Entry| !entry.value.is_folder() || self.is_at_stake(entry);
        gaps.filter(move |gap| !self.entry(&gap.path).is_some_and(is_saved))
            .map(|gap| Gap {
                path: self.locate(&gap.path),
                ..gap.clone()
            })
    }

    /// The roots of the linked worktrees that lie inside it.
    pub fn inner_worktrees(&self) -> impl Iterator<Item = PathBuf> {
        let linked = self.gaps.iter().filter(|gap| gap.kind == GapKind::Worktree);
        linked.map(|gap| self.locate(&gap.path))
    }

    /// Whether it has an edit, a new file or something staged.
    pub fn has_work(&self) -> bool {
        let is_work = |entry: &Entry| entry.clean.is_none() && !entry.path.ends_with(".git");
        self.files.iter().any(is_work)
            || !self.groups.is_empty()
            || (self.git.as_ref()).is_some_and(|it| !it.index.is_empty())
    }

    pub fn has_all_untracked(&self) -> bool {
        let first = self.gaps.first();
        self.is_watched && first.is_none_or(|gap| gap.path != Path::new(""))
    }

    pub fn is_at_stake(&self, entry: &Entry) -> bool {
        self.stakes.files.contains(&entry.path)
    }

    /// What a folder that is not listed was like.
    pub fn usual_folder(&self) -> super::Value {
        let umask = self.git.as_ref().map_or(0o022, |state| state.umask);
        super::Value::Folder {
            mode: 0o777 & !umask,
        }
    }

    pub fn locate(&self, path: &Path) -> PathBuf {
        paths::joined(&self.root, path)
    }
}

pub fn is_in_git_folder(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}
