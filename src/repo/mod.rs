//! Read-only access to a repository: its refs, index, trees and worktree.

mod attributes;
pub mod facts;
pub mod history;
pub mod index;
pub mod pathspec;
pub mod refs;
pub mod sections;
mod status;
pub mod survey;
pub mod trees;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::BStr;

pub use status::Unlisted;

use crate::places::{resolve, worktree_of};

/// The worktree that holds `dir`, or the bare repository.
fn root_of(dir: &Path) -> Option<&Path> {
    let is_bare = |dir: &Path| {
        let is_in_git_folder = dir.iter().any(|name| name == ".git");
        !is_in_git_folder
            && ["HEAD", "objects", "refs"]
                .iter()
                .all(|name| dir.join(name).exists())
    };
    let worktree = worktree_of(dir);
    dir.ancestors()
        .find(|dir| Some(*dir) == worktree || is_bare(dir))
}

fn open_at(root: &Path) -> Result<gix::Repository> {
    gix::open(root).with_context(|| format!("cannot open the repository at {}", root.display()))
}

/// An open repository. What is costly to read is read once, when first needed.
pub struct Repo {
    pub git: gix::Repository,
    /// The worktree, or the folder of a bare repository.
    pub root: PathBuf,
    /// This worktree's own HEAD and index are here.
    pub git_dir: PathBuf,
    /// What all worktrees share is here.
    pub common_dir: PathBuf,
    /// Unlike `git`'s own handle, it sees through no `refs/replace/`.
    pub objects: gix::odb::Handle,
    pub trees: trees::Trees,
    head_tree: OnceCell<ObjectId>,
    index: OnceCell<gix::index::File>,
    index_tree: OnceCell<ObjectId>,
    refs: OnceCell<refs::Refs>,
    ignores: RefCell<Option<gix::worktree::Stack>>,
}

impl Repo {
    pub fn at(root: &Path) -> Result<Self> {
        let git = open_at(root)?;
        let common_dir = resolve(git.common_dir());
        let objects = gix::odb::at(common_dir.join("objects"), git.object_hash())?;
        Ok(Self {
            root: root.to_owned(),
            git_dir: resolve(git.git_dir()),
            common_dir,
            trees: trees::Trees::new(objects.clone(), git.object_hash()),
            objects,
            git,
            head_tree: OnceCell::new(),
            index: OnceCell::new(),
            index_tree: OnceCell::new(),
            refs: OnceCell::new(),
            ignores: RefCell::new(None),
        })
    }

    pub fn containing(dir: &Path) -> Result<Option<Self>> {
        root_of(dir).map(Self::at).transpose()
    }

    /// Reads objects from another store from now on.
    pub fn read_objects_from(&mut self, objects: gix::odb::Handle) {
        self.trees = trees::Trees::new(objects.clone(), self.hash());
        self.objects = objects;
    }

    pub fn hash(&self) -> gix::hash::Kind {
        self.git.object_hash()
    }

    pub fn is_bare(&self) -> bool {
        self.git.workdir().is_none()
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    pub fn setting(&self, key: &str) -> Option<String> {
        Some(self.git.config_snapshot().string(key)?.to_string())
    }

    pub fn is_enabled(&self, key: &str) -> Option<bool> {
        self.git.config_snapshot().boolean(key)
    }

    /// The empty tree before the first commit.
    pub fn head_tree(&self) -> Result<ObjectId> {
        once(&self.head_tree, || {
            self.trees.of_commit(self.head_commit()?)
        })
        .copied()
    }

    /// What HEAD has at a path relative to the worktree.
    pub fn committed(&self, path: &Path) -> Result<Option<trees::Leaf>> {
        self.trees.leaf(self.head_tree()?, path)
    }
}

/// Opens each repository once.
#[derive(Default)]
pub struct Repos {
    by_root: RefCell<HashMap<PathBuf, Rc<Repo>>>,
    by_folder: RefCell<HashMap<PathBuf, Option<Rc<Repo>>>>,
}

impl std::fmt::Debug for Repos {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_set()
            .entries(self.by_root.borrow().keys())
            .finish()
    }
}

impl Repos {
    pub fn containing(&self, dir: &Path) -> Result<Option<Rc<Repo>>> {
        root_of(dir).map(|root| self.at(root)).transpose()
    }

    /// The repository whose worktree has `path` as an entry. One that cannot be opened is none.
    pub fn owning(&self, path: &Path) -> Option<Rc<Repo>> {
        let folder = path.parent()?;
        let mut by_folder = self.by_folder.borrow_mut();
        if !by_folder.contains_key(folder) {
            let repo = worktree_of(folder).and_then(|root| self.at(root).ok());
            by_folder.insert(folder.to_owned(), repo.filter(|repo| !repo.is_bare()));
        }
        by_folder[folder]
            .clone()
            .filter(|repo| !path.starts_with(repo.root.join(".git")))
    }

    fn at(&self, root: &Path) -> Result<Rc<Repo>> {
        if let Some(repo) = self.by_root.borrow().get(root) {
            return Ok(repo.clone());
        }
        let repo = Rc::new(Repo::at(root)?);
        self.by_root
            .borrow_mut()
            .insert(root.to_owned(), repo.clone());
        Ok(repo)
    }
}

/// `OnceCell::get_or_try_init`, which is not stable.
pub fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

pub fn as_bytes(path: &Path) -> &BStr {
    BStr::new(path.as_os_str().as_bytes())
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
