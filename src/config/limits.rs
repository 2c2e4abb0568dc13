//! How much the snapshots may hold, and for how long.

use std::path::Path;

use crate::model::globs::Globs;
use crate::model::places::Places;

pub const EXCLUDED: &str = "excluded by the config";

/// The config's `snapshots` key.
#[derive(Debug, Clone)]
pub struct Limits {
    pub max_bytes: u64,
    pub max_files: u64,
    pub keep_days: u64,
    pub max_vault_bytes: u64,
    pub checkpoints: bool,
    /// Whether databases on servers are saved unasked.
    pub databases: bool,
    pub selection: Selection,
    /// Off while the user's config has a fault, since it may be meant to keep more than the defaults do.
    pub may_prune: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 2 << 30,
            max_files: 200_000,
            keep_days: 14,
            max_vault_bytes: 10 << 30,
            checkpoints: true,
            databases: true,
            selection: Selection {
                ignored: true,
                exclude: Globs::default(),
                project_exclude: Globs::default(),
                include: Globs::default(),
            },
            may_prune: true,
        }
    }
}

/// Which ignored files a checkpoint holds.
#[derive(Debug, Clone)]
pub struct Selection {
    pub ignored: bool,
    pub exclude: Globs,
    /// From the config of the project at hand, and for that project only.
    pub project_exclude: Globs,
    /// What is saved first, even if it is a cache.
    pub include: Globs,
}

impl Selection {
    pub fn has_exclusions(&self) -> bool {
        !self.exclude.is_empty() || !self.project_exclude.is_empty()
    }

    pub fn excludes(&self, file: &Path, project: &Path, places: &Places) -> bool {
        let covers = |globs: &Globs| globs.covers(file, project, &places.home);
        covers(&self.exclude) || (covers(&self.project_exclude) && project == places.project)
    }

    pub fn includes(&self, file: &Path, places: &Places) -> bool {
        self.include.covers(file, &places.project, &places.home)
    }
}
