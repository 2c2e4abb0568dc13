//! Read-only questions about a repository.

use std::path::{Path, PathBuf};

use anyhow::Result;

/// Opens the repository that git would find from `dir`, if there is one.
pub fn open(dir: &Path) -> Result<Option<gix::Repository>> {
    let is_git_dir = |dir: &Path| {
        ["HEAD", "objects", "refs"]
            .iter()
            .all(|n| dir.join(n).exists())
    };
    let worktree = crate::places::worktree_of(dir);
    let found = dir
        .ancestors()
        .find(|dir| Some(*dir) == worktree || is_git_dir(dir));
    found.map(|dir| Ok(gix::open(dir)?)).transpose()
}

/// Tracked paths with uncommitted changes, relative to the worktree. `pathspecs` are relative to
/// `dir`, and none means all. Empty outside a repository.
pub fn changed_paths(_dir: &Path, _pathspecs: &[String]) -> Result<Vec<PathBuf>> {
    todo!()
}

/// Changed and untracked paths, as `git status` would list them.
pub fn uncommitted_paths(_dir: &Path) -> Result<Vec<PathBuf>> {
    todo!()
}
