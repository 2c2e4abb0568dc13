//! The index: its entries, its tree, and how it differs from HEAD.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Mode};
use gix::index::{Entry, File, State, extension};
use gix::objs::Exists;

use super::trees::Leaf;
use super::{Repo, as_bytes, as_path, once};

/// None if it takes the repository to read this index.
pub(super) fn read_usual(git_dir: &Path) -> Option<File> {
    let config = std::fs::read(git_dir.join("config")).ok()?;
    if config.to_ascii_lowercase().contains_str("objectformat") {
        return None;
    }
    read(git_dir, gix::hash::Kind::Sha1)
        .ok()
        .filter(|it| !it.is_sparse())
}

fn read(git_dir: &Path, hash: gix::hash::Kind) -> Result<File> {
    // git does not verify the checksum on reading either.
    let index = File::at_or_default(git_dir.join("index"), hash, true, Default::default());
    index.context("cannot read git's index")
}

impl Repo {
    pub fn index(&self) -> Result<&File> {
        once(&self.index, || self.read_index())
    }

    /// A fresh copy, with the folders of a sparse index spelled out as files.
    pub fn read_index(&self) -> Result<File> {
        let mut index = read(&self.git_dir, self.hash())?;
        if index.is_sparse() {
            self.expand_sparse_folders(&mut index)?;
        }
        Ok(index)
    }

    fn expand_sparse_folders(&self, index: &mut State) -> Result<()> {
        let folders = index
            .entries()
            .iter()
            .filter(|entry| entry.mode == Mode::DIR);
        let folders: Vec<_> = folders
            .map(|entry| (as_path(entry.path(index)).to_owned(), entry.id))
            .collect();
        index.remove_entries(|_, _, entry| entry.mode == Mode::DIR);
        index.remove_tree();
        for (folder, tree) in folders {
            for (path, leaf) in self.trees.leaves(tree, Path::new(""))? {
                let flags = Flags::EXTENDED | Flags::SKIP_WORKTREE;
                index.dangerously_push_entry(
                    Default::default(),
                    leaf.id,
                    flags,
                    leaf.kind.into(),
                    &as_bytes(&folder.join(path)),
                );
            }
        }
        index.sort_entries();
        Ok(())
    }

    /// The few entries that are in conflict, only to be added, assumed unchanged or not checked out.
    pub fn flagged(&self) -> Result<impl Iterator<Item = &Entry>> {
        let flags =
            Flags::STAGE_MASK | Flags::INTENT_TO_ADD | Flags::ASSUME_VALID | Flags::SKIP_WORKTREE;
        let entries = self.index()?.entries();
        let found = (0..entries.len()).filter(|at| entries[*at].flags.intersects(flags));
        let positions = self.flagged.get_or_init(|| found.collect());
        Ok(positions.iter().map(|at| &entries[*at]))
    }

    /// The entries of one path: none, one, or the stages of a conflict.
    pub fn stages(&self, path: &Path) -> Result<&[Entry]> {
        let (index, path) = (self.index()?, as_bytes(path));
        let rest = from(index, index.entries(), &path);
        let own = rest.iter().take_while(|entry| *entry.path(index) == *path);
        Ok(&rest[..own.count()])
    }

    /// False if the index cannot be read.
    pub fn tracks(&self, path: &Path) -> bool {
        self.stages(path).is_ok_and(|stages| !stages.is_empty())
    }

    pub fn tracks_below(&self, folder: &Path) -> Result<bool> {
        let (index, folder) = (self.index()?, folder.join(""));
        let prefix = as_bytes(&folder);
        let next = from(index, index.entries(), &prefix).first();
        Ok(next.is_some_and(|entry| entry.path(index).starts_with(&prefix)))
    }

    pub fn tracks_at_or_below(&self, path: &Path) -> Result<bool> {
        Ok(!self.stages(path)?.is_empty() || self.tracks_below(path)?)
    }

    /// The tree that a commit would get now, less conflicts.
    pub fn index_tree(&self) -> Result<ObjectId> {
        let build = || {
            if self.is_bare() {
                self.head_tree()
            } else {
                self.index()
                    .and_then(|index| self.build_tree(index, index.entries(), 0, index.tree()))
            }
        };
        once(&self.index_tree, build).copied()
    }

    /// `entries` are one folder's, whose path with its slash is `depth` bytes long.
    fn build_tree(
        &self,
        index: &State,
        entries: &[Entry],
        depth: usize,
        cached: Option<&extension::Tree>,
    ) -> Result<ObjectId> {
        let is_current = |tree: &&extension::Tree| tree.num_entries == Some(entries.len() as u32);
        if let Some(tree) = cached
            .filter(is_current)
            .filter(|tree| self.objects.exists(&tree.id))
        {
            return Ok(tree.id);
        }
        let mut listing = Vec::new();
        for child in children(index, entries, depth) {
            let leaf = if child.is_folder {
                let cached = cached
                    .and_then(|tree| tree.children.iter().find(|sub| *sub.name == *child.name));
                let id =
                    self.build_tree(index, child.entries, depth + child.name.len() + 1, cached)?;
                (id != self.trees.empty()).then(|| Leaf::tree(id))
            } else {
                leaf_of(child.entries)
            };
            listing.extend(leaf.map(|leaf| (child.name.into(), leaf)));
        }
        self.trees.build(listing)
    }

    /// Paths whose entries differ from HEAD, with conflicts and files that are only to be added.
    pub fn staged(&self) -> Result<BTreeSet<PathBuf>> {
        once(&self.staged, || self.find_staged()).cloned()
    }

    fn find_staged(&self) -> Result<BTreeSet<PathBuf>> {
        let index = self.index()?;
        let differences = self.trees.diff(self.head_tree()?, self.index_tree()?)?;
        let treeless = self.flagged()?.filter(|entry| !fits_a_tree(entry));
        Ok(treeless
            .map(|entry| as_path(entry.path(index)).to_owned())
            .chain(differences.into_iter().map(|difference| difference.path))
            .collect())
    }
}

pub fn fits_a_tree(entry: &Entry) -> bool {
    !entry
        .flags
        .intersects(Flags::STAGE_MASK | Flags::INTENT_TO_ADD)
}

/// What a tree would hold for one path's entries.
pub fn leaf_of(stages: &[Entry]) -> Option<Leaf> {
    let entry = stages.first().filter(|entry| fits_a_tree(entry))?;
    Some(Leaf {
        kind: entry.mode.to_tree_entry_mode()?.kind(),
        id: entry.id,
    })
}

fn from<'a>(index: &State, entries: &'a [Entry], path: &[u8]) -> &'a [Entry] {
    &entries[entries.partition_point(|entry| entry.path(index) < path)..]
}

pub fn starting_with<'a>(index: &State, entries: &'a [Entry], prefix: &[u8]) -> &'a [Entry] {
    let rest = from(index, entries, prefix);
    &rest[..rest.partition_point(|entry| entry.path(index).starts_with(prefix))]
}

/// A name in a tracked folder, with the entries at or below it.
pub struct Child<'a> {
    pub name: &'a [u8],
    pub is_folder: bool,
    pub entries: &'a [Entry],
}

pub fn children<'a>(
    index: &'a State,
    mut entries: &'a [Entry],
    depth: usize,
) -> impl Iterator<Item = Child<'a>> {
    std::iter::from_fn(move || {
        let path: &[u8] = entries.first()?.path(index);
        let slash = path[depth..].find_byte(b'/').map(|offset| depth + offset);
        let count = match slash {
            Some(slash) => {
                entries.partition_point(|entry| entry.path(index).starts_with(&path[..=slash]))
            }
            // Only a path in conflict has several entries.
            None if entries[0].stage_raw() == 0 => 1,
            None => entries
                .iter()
                .take_while(|entry| *entry.path(index) == *path)
                .count(),
        };
        Some(Child {
            name: &path[depth..slash.unwrap_or(path.len())],
            is_folder: slash.is_some(),
            entries: entries.split_off(..count)?,
        })
    })
}
