//! Temporary folders, whose content is not work.

use std::path::{Path, PathBuf};

use super::command::Scene;
use super::target::Target;
use crate::repo::facts;

impl Scene<'_> {
    /// Whether all that the target can be is below a temporary folder, and clear of the project,
    /// its linked worktrees and the home folder.
    pub fn is_scratch(&self, target: &Target) -> bool {
        if self.policy.strict {
            return false;
        }
        let below_root = |path: &Path| {
            self.places
                .temporary_roots()
                .any(|it| path.starts_with(it) && path != it)
        };
        let is_clear = |path: &Path| {
            let overlaps = |kept: &Path| path.starts_with(kept) || kept.starts_with(path);
            !self.kept().any(overlaps)
        };
        match target {
            Target::Path(path) => below_root(path) && is_clear(path),
            Target::Within(path) => {
                (below_root(path) || self.is_temporary_root(path)) && is_clear(path)
            }
            Target::Unknown { prefix, .. } => prefix.as_ref().is_some_and(|prefix| {
                let may_name = |kept: &Path| kept.to_string_lossy().starts_with(prefix);
                below_root(prefix.as_ref())
                    && is_clear(prefix.as_ref())
                    && !self.kept().any(may_name)
            }),
            Target::Device(_) => false,
        }
    }

    pub fn is_temporary_root(&self, path: &Path) -> bool {
        self.places.temporary_roots().any(|root| path == root)
    }

    fn kept(&self) -> impl Iterator<Item = &Path> {
        let places = self.places;
        let worktrees = self
            .worktrees
            .get_or_init(|| facts::sibling_worktrees(&places.project));
        let project = places.has_project().then_some(&places.project);
        let kept = project.into_iter().chain([&places.home]).chain(worktrees);
        // In a container, the working directory or home can be the root, which holds everything.
        kept.map(PathBuf::as_path)
            .filter(|path| path.parent().is_some())
    }
}
