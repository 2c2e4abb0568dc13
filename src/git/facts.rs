//! What the rules need to know about a repository to read a git command.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Repo, Repos};
use crate::model::places::resolve;

/// The repository at a directory. Where there is none, or it cannot be read, nothing is known.
#[derive(Default)]
pub struct Facts(Option<Rc<Repo>>);

impl Facts {
    pub fn of(repos: &Repos, dir: &Path) -> Self {
        Self(repos.containing(dir).ok().flatten())
    }

    fn git(&self) -> Option<&gix::Repository> {
        Some(&self.0.as_ref()?.git)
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
        match self.git() {
            Some(git) => read(git.config_snapshot().plumbing()),
            None => gix::config::File::from_globals().map_or(Vec::new(), |file| read(&file)),
        }
    }

    pub fn precomposes(&self) -> bool {
        self.0.as_ref().is_some_and(|repo| repo.precomposes())
    }

    /// The short name of the branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        let repo = self.0.as_ref()?;
        let name = if repo.is_reftable() {
            repo.refs().ok()?.current_branch()?.to_string()
        } else {
            repo.git.head_name().ok()??.as_bstr().to_string()
        };
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    pub fn is_revision(&self, name: &str) -> bool {
        self.0
            .as_ref()
            .is_some_and(|it| it.revision(name).is_some())
    }

    /// The remote-tracking branch that `git switch NAME` would make a new branch from.
    pub fn remote_branch(&self, name: &str) -> Option<String> {
        let remotes = self.git()?.remote_names();
        let mut branches = remotes.iter().map(|remote| format!("{remote}/{name}"));
        branches.find(|branch| self.is_revision(branch))
    }

    pub fn remotes(&self) -> Vec<String> {
        let names = self.git().map(|git| git.remote_names()).unwrap_or_default();
        names.iter().map(ToString::to_string).collect()
    }

    /// The full name of every ref.
    pub fn ref_names(&self) -> Vec<String> {
        let refs = self.0.iter().filter_map(|repo| repo.refs().ok());
        let names = refs.flat_map(|refs| refs.named.keys());
        names.map(ToString::to_string).collect()
    }

    /// The main worktree and the linked ones.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let Some(git) = self.git() else {
            return Vec::new();
        };
        let linked = git.worktrees().unwrap_or_default();
        let linked = linked.iter().filter_map(|worktree| worktree.base().ok());
        let main = git.main_repo().ok();
        let main = main.as_ref().and_then(|main| main.workdir());
        let all = linked.chain(main.map(Path::to_owned));
        all.map(|path| resolve(&path)).collect()
    }

    /// The submodules that are checked out, at any depth.
    pub fn submodules(&self) -> Vec<PathBuf> {
        let Some(repo) = &self.0 else {
            return Vec::new();
        };
        let is_below = |dir: &PathBuf| dir.starts_with(&repo.root) && *dir != repo.root;
        let mut dirs = Vec::new();
        for submodule in repo.git.submodules().ok().flatten().into_iter().flatten() {
            let dir = submodule.work_dir().ok().flatten().map(|dir| resolve(&dir));
            if let Some(dir) = dir.filter(|dir| is_below(dir) && dir.join(".git").exists()) {
                dirs.extend(Self::of(&Repos::default(), &dir).submodules());
                dirs.push(dir);
            }
        }
        dirs
    }
}

/// The worktrees that share a repository with `project`. With none, it opens no repository.
pub fn sibling_worktrees(project: &Path) -> Vec<PathBuf> {
    let git = project.join(".git");
    if git.is_file() || git.join("worktrees").exists() {
        Facts::of(&Repos::default(), project).worktrees()
    } else {
        Vec::new()
    }
}
