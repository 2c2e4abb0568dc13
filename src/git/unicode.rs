//! `core.precomposeUnicode`. macOS finds `é` as one character or as `e` and an accent, and lists
//! it as it was written. With this setting git composes each name that it is given or lists.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Repo, Repos};
use crate::model::places::Places;
use crate::platform::disk::Stat;
use crate::platform::paths::{composed, joined};

impl Repo {
    pub fn precomposes(&self) -> bool {
        self.is_enabled("core.precomposeUnicode") == Some(true)
    }

    /// A path as git reads it from the disk or from its arguments.
    pub fn as_git_reads<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        match composed(path) {
            Cow::Owned(changed) if self.precomposes() => changed.into(),
            _ => path.into(),
        }
    }

    /// None unless the index has this path, or a folder above it, only in its composed form.
    fn respelled_as_indexed(&self, path: &Path) -> Option<PathBuf> {
        let is_tracked = |path: &Path| self.tracks_at_or_below(path).unwrap_or(false);
        let stat = |path: &Path| Stat::of(&self.root.join(path)).ok();
        for start in path.ancestors() {
            let as_read = self.as_git_reads(start);
            if as_read == start || is_tracked(start) {
                break;
            }
            if is_tracked(&as_read) && stat(&as_read) == stat(start) {
                return Some(joined(&as_read, path.strip_prefix(start).ok()?));
            }
        }
        None
    }
}

impl Repos {
    /// An absolute path with its tracked names as the index spells them, so that a file has one name.
    pub fn as_indexed(&self, file: PathBuf) -> PathBuf {
        if composed(&file) == file {
            return file;
        }
        let respelled = self.owning(&file).and_then(|repo| {
            let inside = repo.respelled_as_indexed(file.strip_prefix(&repo.root).ok()?)?;
            Some(joined(&repo.root, &inside))
        });
        respelled.unwrap_or(file)
    }
}

/// A path that was given to guard, made absolute and spelled as snapshots have it.
pub fn locate(places: &Places, typed: &Path) -> PathBuf {
    Repos::default().as_indexed(places.locate(typed))
}
