//! The folders that a call is judged against.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::repo::Repos;

const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp"];

/// Every path is absolute, with symlinks resolved as far as it exists.
#[derive(Debug)]
pub struct Places {
    pub cwd: PathBuf,
    /// The worktree that holds `cwd`, or else the agent's worktree or directory.
    pub project: PathBuf,
    pub in_repository: bool,
    pub home: PathBuf,
    pub tmpdir: Option<PathBuf>,
    /// guard's private data: snapshots, the log and counters.
    pub vault: PathBuf,
    pub user_config: PathBuf,
    /// Shared, so that the rules and the snapshot read an index only once.
    pub repos: Repos,
}

impl Places {
    pub fn of(cwd: &Path) -> Result<Self> {
        let dirs = directories::BaseDirs::new().context("cannot find the home folder: set HOME")?;
        let cwd = resolve(cwd);
        let worktree = worktree_of(&cwd).map(Path::to_owned);
        Ok(Self {
            in_repository: worktree.is_some(),
            project: worktree.unwrap_or_else(|| cwd.clone()),
            cwd,
            home: resolve(dirs.home_dir()),
            tmpdir: std::env::var_os("TMPDIR")
                .map(PathBuf::from)
                .filter(|dir| dir.is_absolute())
                .map(|dir| resolve(&dir)),
            vault: resolve(&dirs.data_dir().join("guard")),
            user_config: dirs.config_dir().join("guard/config.json"),
            repos: Repos::default(),
        })
    }

    /// Claude Code's directory follows each `cd`. Where that leads to no repository, in scratch
    /// space or below the folder that it started in, the project is still the one it started in.
    pub fn keeping_launch_project(mut self) -> Self {
        if !self.in_repository
            && let Some(launch) = launch_folder().map(|folder| resolve(&folder))
            && !self.temporary_roots().any(|root| root.starts_with(&launch))
            && (self.is_in_scratch_space() || self.cwd.starts_with(&launch) && launch != self.home)
        {
            let worktree = worktree_of(&launch).map(Path::to_owned);
            self.in_repository = worktree.is_some();
            self.project = worktree.unwrap_or(launch);
        }
        self
    }

    fn is_in_scratch_space(&self) -> bool {
        let is_at_home = self.cwd.starts_with(&self.home) && self.home.parent().is_some();
        !is_at_home
            && self
                .temporary_roots()
                .any(|root| self.cwd.starts_with(root))
    }

    pub fn temporary_roots(&self) -> impl Iterator<Item = &Path> {
        let roots = TEMPORARY
            .iter()
            .map(Path::new)
            .chain(self.tmpdir.as_deref());
        roots.filter(|root| root.parent().is_some())
    }

    /// Working in `/tmp` does not make all of it a project.
    pub fn has_project(&self) -> bool {
        self.in_repository || !TEMPORARY.iter().any(|root| self.project == Path::new(root))
    }

    /// For a call with a directory of its own. Outside a repository, as in `/tmp/try`, that is no
    /// project, and the agent's own still supplies the config and is still protected.
    pub fn running_in(mut self, workdir: Option<&Path>) -> Self {
        if let Some(workdir) = workdir {
            self.cwd = resolve(&self.cwd.join(workdir));
            if let Some(worktree) = worktree_of(&self.cwd) {
                (self.project, self.in_repository) = (worktree.to_owned(), true);
            }
        }
        self
    }

    pub fn here() -> Result<Self> {
        // A shell can stand in a folder that was just deleted, and only it remembers the path.
        let remembered = std::env::var_os("PWD").map(PathBuf::from);
        let cwd = std::env::current_dir()
            .or_else(|error| remembered.filter(|dir| dir.is_absolute()).ok_or(error));
        Self::of(&cwd.context("cannot find the current directory")?)
    }
}

/// The folder that an environment variable names.
pub fn folder_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

/// Where Claude Code was started.
pub fn launch_folder() -> Option<PathBuf> {
    let folder = PathBuf::from(std::env::var_os("CLAUDE_PROJECT_DIR")?);
    folder.is_absolute().then_some(folder)
}

/// The nearest folder at or above `dir` that has a `.git`. It opens no repository.
pub fn worktree_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| {
        let git = dir.join(".git");
        git.join("HEAD").exists() || git.is_file()
    })
}

/// Resolves symlinks and `..` in the part of an absolute path that exists, and `..` in the rest.
pub fn resolve(path: &Path) -> PathBuf {
    for existing in path.ancestors() {
        let Ok(mut resolved) = existing.canonicalize() else {
            continue;
        };
        for component in path.components().skip(existing.components().count()) {
            if component == std::path::Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(component);
            }
        }
        return resolved;
    }
    path.to_owned()
}
