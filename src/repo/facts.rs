//! What the rules need to know about a repository to read a git command.

use std::path::{Path, PathBuf};

use crate::places::resolve;

/// The repository at a directory. Where there is none, or it cannot be read, nothing is known.
#[derive(Debug, Default)]
pub struct Facts(Option<gix::Repository>);

impl Facts {
    pub fn of(dir: &Path) -> Self {
        Self(super::open(dir).ok().flatten())
    }

    /// Every value of a config key, the one that wins last. A key with no value is `true`.
    pub fn config(&self, key: &str) -> Vec<String> {
        let read = |file: &gix::config::File| {
            if file.string_implicit(key) == Some(None) {
                return vec!["true".to_owned()];
            }
            let values = file.strings(key).unwrap_or_default();
            values.iter().map(ToString::to_string).collect()
        };
        match &self.0 {
            Some(repo) => read(repo.config_snapshot().plumbing()),
            None => gix::config::File::from_globals().map_or(Vec::new(), |file| read(&file)),
        }
    }

    /// The short name of the branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        let name = self.readable_refs()?.head_name().ok()??;
        Some(name.shorten().to_string())
    }

    /// None when the refs cannot be read.
    pub fn is_revision(&self, name: &str) -> Option<bool> {
        Some(self.readable_refs()?.rev_parse_single(name).is_ok())
    }

    /// The remote-tracking branch that `git switch NAME` would make a new branch from.
    pub fn remote_branch(&self, name: &str) -> Option<String> {
        let remotes = self.0.as_ref()?.remote_names();
        let mut branches = remotes.iter().map(|remote| format!("{remote}/{name}"));
        branches.find(|branch| self.is_revision(branch) == Some(true))
    }

    /// The main worktree and the linked ones.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let Some(repo) = &self.0 else {
            return Vec::new();
        };
        let linked = repo.worktrees().unwrap_or_default();
        let linked = linked.iter().filter_map(|worktree| worktree.base().ok());
        let main = repo.main_repo().ok();
        let main = main.as_ref().and_then(|main| main.workdir());
        let all = linked.chain(main.map(Path::to_owned));
        all.map(|path| resolve(&path)).collect()
    }

    /// The submodules that are checked out, at any depth.
    pub fn submodules(&self) -> Vec<PathBuf> {
        let submodules = self.0.as_ref().and_then(|repo| repo.submodules().ok()?);
        let top = self.0.as_ref().and_then(|repo| repo.workdir()).map(resolve);
        let mut dirs = Vec::new();
        for submodule in submodules.into_iter().flatten() {
            let dir = submodule.work_dir().ok().flatten().map(|dir| resolve(&dir));
            let is_below = |dir: &PathBuf| top.as_ref().is_some_and(|top| dir.starts_with(top) && dir != top);
            if let Some(dir) = dir.filter(|dir| is_below(dir) && dir.join(".git").exists()) {
                dirs.extend(Self::of(&dir).submodules());
                dirs.push(dir);
            }
        }
        dirs
    }

    /// gix opens a reftable repository but sees none of its refs.
    fn readable_refs(&self) -> Option<&gix::Repository> {
        let repo = self.0.as_ref()?;
        (!repo.common_dir().join("reftable").exists()).then_some(repo)
    }
}

/// The worktrees that share a repository with `project`. With none, it opens no repository.
pub fn sibling_worktrees(project: &Path) -> Vec<PathBuf> {
    let git = project.join(".git");
    if git.is_file() || git.join("worktrees").exists() {
        Facts::of(project).worktrees()
    } else {
        Vec::new()
    }
}
