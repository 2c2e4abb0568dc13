//! The folders that a call is judged against.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::settings_files::SettingsFiles;
use crate::platform::paths::{self, shared_temporary_folders};

/// Every path is absolute, with symlinks resolved as far as it exists.
#[derive(Debug, Clone)]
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
    /// The hosts' settings files, which the rules protect. Empty where no call is judged.
    pub hosts: Vec<&'static SettingsFiles>,
}

impl Places {
    pub fn of(cwd: &Path) -> Result<Self> {
        let dirs = paths::user_folders().context("cannot find the home folder: set HOME")?;
        let cwd = resolve(&paths::native(cwd));
        let worktree = worktree_of(&cwd).map(Path::to_owned);
        Ok(Self {
            in_repository: worktree.is_some(),
            project: worktree.unwrap_or_else(|| cwd.clone()),
            cwd,
            home: resolve(&dirs.home),
            tmpdir: paths::own_temporary_folder()
                .filter(|dir| dir.is_absolute())
                .map(|dir| resolve(&dir)),
            vault: resolve(&dirs.data.join("guard")),
            user_config: dirs.config.join("guard").join("config.json"),
            hosts: Vec::new(),
        })
    }

    pub fn with_hosts(self, hosts: Vec<&'static SettingsFiles>) -> Self {
        Self { hosts, ..self }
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
        !self.is_at_home(&self.cwd)
            && self
                .temporary_roots()
                .any(|root| self.cwd.starts_with(root))
    }

    /// Windows keeps the temporary folder below the home folder, and it does not count.
    pub fn is_at_home(&self, path: &Path) -> bool {
        let holds_it = |folder: &Path| path.starts_with(folder) && !self.home.starts_with(folder);
        let is_temporary = paths::IS_WINDOWS && self.tmpdir.as_deref().is_some_and(holds_it);
        path.starts_with(&self.home) && self.home.parent().is_some() && !is_temporary
    }

    pub fn temporary_roots(&self) -> impl Iterator<Item = &Path> {
        let roots = shared_temporary_folders()
            .iter()
            .map(Path::new)
            .chain(self.tmpdir.as_deref());
        roots.filter(|root| root.parent().is_some())
    }

    /// Working in `/tmp` does not make all of it a project.
    pub fn has_project(&self) -> bool {
        self.in_repository
            || !shared_temporary_folders()
                .iter()
                .any(|root| self.project == Path::new(root))
    }

    /// For a call with a directory of its own. Outside a repository, as in `/tmp/try`, that is no
    /// project, and the agent's own still supplies the config and is still protected.
    pub fn running_in(mut self, workdir: Option<&Path>) -> Self {
        if let Some(workdir) = workdir {
            self.cwd = resolve(&self.tool_path(workdir));
            if let Some(worktree) = worktree_of(&self.cwd) {
                self.project = worktree.to_owned();
                self.in_repository = true;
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

    /// A path as a tool or a mention gives it, which may start with `~`, made absolute.
    pub fn tool_path(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => paths::typed(&self.cwd, path),
        }
    }

    /// A path as it was typed, made absolute. A link that is named stands for itself.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let path = paths::typed(&self.cwd, path);
        let is_plain = path.starts_with(&self.project) && !path.iter().any(|name| name == "..");
        if is_plain {
            path.components().collect()
        } else {
            itself(&path)
        }
    }
}

/// Whether the vault's usual place is a link to a folder elsewhere.
pub fn is_vault_linked() -> bool {
    paths::user_folders().is_some_and(|dirs| dirs.data.join("guard").is_symlink())
}

/// The folder that an environment variable names.
pub fn folder_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

/// Where Claude Code was started.
pub fn launch_folder() -> Option<PathBuf> {
    paths::folder_in("CLAUDE_PROJECT_DIR")
}

/// The longest start of a path that exists. It bisects, as a path can have a million names.
pub fn existing_part(path: &Path) -> &Path {
    if path.exists() {
        return path;
    }
    let starts: Vec<_> = path.ancestors().collect();
    let missing = starts.partition_point(|start| !start.exists());
    starts[missing.min(starts.len() - 1)]
}

/// The nearest folder at or above `dir` that has a `.git`. It opens no repository.
pub fn worktree_of(dir: &Path) -> Option<&Path> {
    existing_part(dir).ancestors().find(|dir| {
        let git = dir.join(".git");
        git.join("HEAD").exists() || git.is_file()
    })
}

/// Resolves symlinks and `..` in the part of an absolute path that exists, and `..` in the rest.
pub fn resolve(path: &Path) -> PathBuf {
    for existing in existing_part(path).ancestors() {
        let Ok(mut resolved) = paths::canonical(existing) else {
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

/// As [`resolve`], but the file that a link leads to need not exist yet.
pub fn link_target(path: &Path) -> PathBuf {
    let target = path.read_link().map(|to| path.with_file_name("").join(to));
    resolve(target.as_deref().unwrap_or(path))
}

/// As [`resolve`], but a link stands for itself.
pub fn itself(file: &Path) -> PathBuf {
    match file.parent().zip(file.file_name()) {
        Some((folder, name)) => resolve(folder).join(name),
        None => resolve(file),
    }
}
