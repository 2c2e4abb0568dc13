//! Read-only access to a repository: its refs, index, trees and worktree.

mod attributes;
pub mod conversion;
mod digest;
pub mod facts;
pub mod history;
pub mod in_progress;
pub mod index;
pub mod merge;
pub mod pathspec;
pub mod reach;
pub mod refs;
pub mod sections;
mod status;
pub mod survey;
pub mod trees;
mod unicode;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use gix::ObjectId;

pub use digest::Digest;
pub use status::{Item, MOUNT_POINT, Unlisted};
pub use unicode::locate;

use crate::model::places::{existing_part, resolve, worktree_of};
use crate::platform::disk;
pub use crate::platform::paths::{as_bytes, as_path};
use crate::platform::threads::side_by_side;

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
    existing_part(dir)
        .ancestors()
        .find(|dir| Some(*dir) == worktree || is_bare(dir))
}

/// The git folder that a worktree shares with others, and whether it is a linked one. It opens no
/// repository.
pub fn common_dir_of(root: &Path) -> Option<(PathBuf, bool)> {
    let dot_git = root.join(".git");
    let git_dir = if dot_git.metadata().ok()?.is_file() {
        gix::discover::path::from_gitdir_file(&dot_git).ok()?
    } else {
        dot_git
    };
    let common = std::fs::read(git_dir.join("commondir")).unwrap_or_default();
    let common_dir = resolve(&git_dir.join(as_path(common.trim_ascii_end())));
    Some((common_dir, !common.is_empty()))
}

fn open_at(root: &Path) -> Result<gix::Repository> {
    // A path in git's config may start with `~user`.
    crate::platform::restrict_user_lookups_if_static();
    gix::open(root).with_context(|| format!("cannot open the repository at {}", root.display()))
}

/// An open repository. What is costly to read is read once, when first needed.
pub struct Repo {
    pub git: gix::Repository,
    /// The worktree, which `core.worktree` can put away from its `.git`, or a bare repository's folder.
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
    flagged: OnceCell<Vec<usize>>,
    index_tree: OnceCell<ObjectId>,
    staged: OnceCell<BTreeSet<PathBuf>>,
    refs: OnceCell<refs::Refs>,
    ignores: RefCell<Option<gix::worktree::Stack>>,
}

impl Repo {
    pub fn at(root: &Path) -> Result<Self> {
        open_at(root).and_then(|git| Self::new(root, git))
    }

    /// Reads the index while another core opens the repository.
    fn with_index(root: &Path) -> Result<Self> {
        let (git, index) = side_by_side(|| open_at(root), || index::read_usual(&root.join(".git")));
        let mut repo = Self::new(root, git?)?;
        if let Some(index) = index.filter(|it| it.path() == repo.git_dir.join("index")) {
            repo.index = index.into();
        }
        Ok(repo)
    }

    fn new(root: &Path, git: gix::Repository) -> Result<Self> {
        let common_dir = resolve(git.common_dir());
        let git_dir = if git.git_dir() == git.common_dir() {
            common_dir.clone()
        } else {
            resolve(git.git_dir())
        };
        let store = git.objects.store();
        // gix limits the size of another owner's objects.
        let is_plain =
            store.replacements().next().is_none() && git.git_dir_trust() == gix::sec::Trust::Full;
        let objects = if is_plain {
            store.to_cache()
        } else {
            gix::odb::at(common_dir.join("objects"), git.object_hash())?
        };
        // Linked worktrees share the config, and not this key.
        let moved = git
            .config_snapshot()
            .string("core.worktree")
            .filter(|_| git_dir == common_dir && git.workdir().is_some())
            .map(|folder| resolve(&git_dir.join(as_path(&folder))));
        Ok(Self {
            root: moved.unwrap_or_else(|| root.to_owned()),
            git_dir,
            common_dir,
            trees: trees::Trees::new(objects.clone(), git.object_hash()),
            objects,
            git,
            head_tree: OnceCell::new(),
            index: OnceCell::new(),
            flagged: OnceCell::new(),
            index_tree: OnceCell::new(),
            staged: OnceCell::new(),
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
        if self.is_known_unstaged(path) {
            let stages = self.stages(path)?;
            if !stages.is_empty() || !self.tracks_below(path)? {
                return Ok(index::leaf_of(stages));
            }
        }
        self.trees.leaf(self.head_tree()?, path)
    }

    /// Whether the index can answer for HEAD, which spares reading a tree for each folder.
    fn is_known_unstaged(&self, path: &Path) -> bool {
        let is_file_path = !self.is_bare() && path.file_name().is_some();
        let Some(staged) = self.staged.get().filter(|_| is_file_path) else {
            return false;
        };
        let next = staged.range::<Path, _>((Included(path), Unbounded)).next();
        !next.is_some_and(|next| next.starts_with(path))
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
            let opened = self.by_root.borrow();
            let moved = opened
                .iter()
                .filter(|(at, repo)| **at != repo.root)
                .map(|(_, repo)| repo.clone());
            let holders = repo
                .into_iter()
                .chain(moved)
                .filter(|repo| !repo.is_bare() && folder.starts_with(&repo.root));
            by_folder.insert(
                folder.to_owned(),
                holders.max_by_key(|repo| repo.root.as_os_str().len()),
            );
        }
        by_folder[folder]
            .clone()
            .filter(|repo| !path.starts_with(repo.root.join(".git")))
    }

    /// Whether the repository around a path tracks it or anything below it. True if it cannot tell.
    pub fn tracks(&self, file: &Path) -> bool {
        self.owning(file).is_some_and(|repo| {
            let inside = file.strip_prefix(&repo.root).unwrap_or(file);
            repo.tracks_at_or_below(inside).unwrap_or(true)
        })
    }

    /// What the last commit of the repository around a file has there, unless that is large.
    pub fn committed_bytes(&self, file: &Path) -> Option<Vec<u8>> {
        let file = crate::model::places::itself(file);
        let repo = self.owning(&file)?;
        let leaf = repo.committed(file.strip_prefix(&repo.root).ok()?).ok()??;
        repo.small_blob(leaf.id, 32 << 20)
    }

    /// Whether the repository around a file ignores it. None if its rules cannot be read.
    pub fn ignores(&self, file: &Path, is_folder: bool) -> Option<bool> {
        let Some(repo) = self.owning(file) else {
            return Some(false);
        };
        repo.ignores(file.strip_prefix(&repo.root).ok()?, is_folder)
            .ok()
    }

    pub fn at(&self, root: &Path) -> Result<Rc<Repo>> {
        self.opened(root, Repo::at)
    }

    /// Like [`Repos::containing`], and faster for a caller that will read the index.
    pub fn containing_with_index(&self, dir: &Path) -> Result<Option<Rc<Repo>>> {
        let open = |root| self.opened(root, Repo::with_index);
        root_of(dir).map(open).transpose()
    }

    fn opened(&self, root: &Path, open: fn(&Path) -> Result<Repo>) -> Result<Rc<Repo>> {
        if let Some(repo) = self.by_root.borrow().get(root) {
            return Ok(repo.clone());
        }
        let repo = Rc::new(open(root)?);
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

/// git's folder for each linked worktree, and where that worktree is.
pub fn worktree_records(common_dir: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let records = disk::children(&common_dir.join("worktrees"))?;
    let with_root = |record: PathBuf| {
        let link = std::fs::read(record.join("gitdir")).unwrap_or_default();
        let dot_git = resolve(&record.join(as_path(link.trim_ascii_end())));
        (record, dot_git.parent().unwrap_or(&dot_git).to_owned())
    };
    Ok(records.into_iter().map(with_root).collect())
}

/// Names an object folder in `info/alternates`. Quoted as git does, since a path may hold a line break.
pub fn alternates_line(objects: &Path) -> Vec<u8> {
    use gix::bstr::ByteSlice;
    let escaped = as_bytes(objects)
        .replace("\\", "\\\\")
        .replace("\"", "\\\"");
    [b"\"", &escaped.replace("\n", "\\n")[..], b"\"\n"].concat()
}
