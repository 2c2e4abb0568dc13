//! What a draft leaves out.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::git::Repo;
use crate::model::text::count;
use crate::snapshot::model::{Gap, GapKind};

/// More files than this of a folder in which git tracks nothing become one gap.
const MOST_NAMED: usize = 20;
/// The limit in any other folder. It is higher because a gap there also hides new files.
const MOST_AMONG_WORK: usize = 1000;

#[derive(Debug, Default)]
pub struct Gaps {
    /// Left out by design, or not at stake.
    pub skipped: Vec<String>,
    /// At stake, and not saved.
    pub unsaved: Vec<String>,
    pub caveats: Vec<String>,
    /// The outermost folders in which git looks after nothing.
    pub untracked_folders: HashSet<PathBuf>,
    /// A look with more time would leave out less.
    pub wants_more_time: bool,
    left_out: BTreeMap<PathBuf, (GapKind, String)>,
}

impl Gaps {
    pub fn leave_out(&mut self, path: &Path, kind: GapKind, cause: String) {
        self.left_out.insert(path.to_owned(), (kind, cause));
    }

    /// For files that git does not look after, in order. Many in one folder become a gap at that folder.
    pub fn leave_out_untracked(&mut self, files: Vec<PathBuf>, kind: GapKind, cause: &str) {
        let mut rest = &files[..];
        while let Some(first) = rest.first() {
            let untracked = first
                .ancestors()
                .find(|it| self.untracked_folders.contains(*it));
            let parent = first.parent().unwrap_or(first);
            let (folder, most, kind_of_folder) = match untracked {
                Some(folder) => (folder, MOST_NAMED, kind),
                None if kind == GapKind::Output => (parent, MOST_AMONG_WORK, kind),
                None => (parent, MOST_AMONG_WORK, GapKind::Bulk),
            };
            let is_beside = |file: &&PathBuf| match untracked {
                Some(_) => file.starts_with(folder),
                None => file.parent() == Some(folder),
            };
            let length = rest.iter().take_while(is_beside).count().max(1);
            let together = &rest[..length];
            rest = &rest[length..];
            let last = &together[together.len() - 1];
            let common = first
                .ancestors()
                .find(|it| last.starts_with(it))
                .unwrap_or(folder);
            if together.len() <= most || common == Path::new("") {
                together
                    .iter()
                    .for_each(|file| self.leave_out(file, kind, cause.to_owned()));
            } else if self
                .left_out
                .get(common)
                .is_none_or(|(other, _)| !other.is_uncovered())
            {
                let cause = format!("{} of it: {cause}", count(together.len(), "file"));
                self.leave_out(common, kind_of_folder, cause);
            }
        }
    }

    pub fn has(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|above| self.left_out.contains_key(above))
    }

    /// Whether something that would be missed stays out above or below this path.
    pub fn has_near(&self, path: &Path) -> bool {
        let mut gaps = self
            .left_out
            .iter()
            .filter(|(_, (kind, _))| *kind != GapKind::Harmless);
        gaps.any(|(gap, _)| gap.starts_with(path) || path.starts_with(gap))
    }

    /// Thousands of untracked files that did not fit become one gap, at the root.
    pub fn take(&mut self, repo: Option<&Repo>) -> Vec<Gap> {
        let mut gaps = std::mem::take(&mut self.left_out);
        let did_not_fit = |kind: GapKind| matches!(kind, GapKind::Unsaved | GapKind::Deferred);
        let one_too_many = gaps
            .values()
            .filter(|(kind, _)| did_not_fit(*kind))
            .nth(MOST_AMONG_WORK);
        if let Some(cause) = one_too_many.cloned() {
            let is_tracked =
                |path: &Path| repo.is_some_and(|repo| !matches!(repo.committed(path), Ok(None)));
            gaps.retain(|path, (kind, _)| !did_not_fit(*kind) || is_tracked(path));
            gaps.insert(PathBuf::new(), cause);
        }
        gaps.into_iter()
            .map(|(path, (kind, cause))| Gap { path, kind, cause })
            .collect()
    }
}
