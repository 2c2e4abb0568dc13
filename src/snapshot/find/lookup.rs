//! What each of many snapshots holds at a path, without opening them whole.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;

use super::Snapshots;
use super::search::StateSearch;
use crate::git::Repos;
use crate::git::trees::Leaf;
use crate::platform::paths;
use crate::snapshot::model::{Entry, Operation, Part};

pub struct Lookup<'a> {
    snapshots: &'a Snapshots<'a>,
    search: StateSearch<'a>,
    repos: Repos,
    /// By commit and path.
    leaves: HashMap<(ObjectId, PathBuf), Option<Leaf>>,
}

#[derive(Default)]
pub struct Held {
    /// Those at and below the path, with absolute paths.
    pub entries: Vec<Entry>,
    /// What the commit that was checked out has there, where the snapshot saw a whole worktree.
    pub committed: Vec<Leaf>,
}

fn located(root: &Path, entries: Vec<Entry>) -> impl Iterator<Item = Entry> {
    entries.into_iter().map(|entry| Entry {
        path: paths::joined(root, &entry.path),
        ..entry
    })
}

impl<'a> Lookup<'a> {
    pub fn new(snapshots: &'a Snapshots<'a>) -> Self {
        Self {
            snapshots,
            search: StateSearch::new(&snapshots.vault),
            repos: Repos::default(),
            leaves: HashMap::new(),
        }
    }

    pub fn at(&mut self, operation: &Operation, path: &Path) -> Result<Held> {
        let inside = |root: &Path| {
            path.strip_prefix(root)
                .ok()
                .or(root.starts_with(path).then_some(Path::new("")))
        };
        let mut held = Held::default();
        for stored in &operation.before {
            if let Some(inside) = inside(&stored.root) {
                held.entries.extend(located(
                    &stored.root,
                    self.search.at_or_below(stored, inside)?,
                ));
                held.committed.extend(self.leaf(
                    &stored.root,
                    stored.head.filter(|_| stored.is_whole),
                    inside,
                ));
            }
        }
        for mut part in self.inline_parts(operation)? {
            if let Some(inside) = inside(&part.root) {
                part.files.retain(|entry| entry.path.starts_with(inside));
                let head = part
                    .git
                    .filter(|state| state.is_whole)
                    .and_then(|state| state.head_commit);
                held.committed.extend(self.leaf(&part.root, head, inside));
                held.entries.extend(located(&part.root, part.files));
            }
        }
        Ok(held)
    }

    /// With absolute paths. It may leave out what an earlier call returned.
    pub fn unseen(&mut self, operation: &Operation) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for stored in &operation.before {
            entries.extend(located(&stored.root, self.search.unseen(stored)?));
        }
        for part in self.inline_parts(operation)? {
            entries.extend(located(&part.root, part.files));
        }
        Ok(entries)
    }

    /// The parts of a snapshot that has them in its manifest, as one that is only a ref does.
    fn inline_parts(&self, operation: &Operation) -> Result<Vec<Part>> {
        if operation.before.is_empty() {
            Ok(self.snapshots.load(&operation.id)?.parts)
        } else {
            Ok(Vec::new())
        }
    }

    fn leaf(&mut self, root: &Path, commit: Option<ObjectId>, path: &Path) -> Option<Leaf> {
        let find = || {
            let trees = &self.repos.at(root).ok()?.trees;
            trees.leaf(trees.of_commit(commit).ok()?, path).ok()?
        };
        *self
            .leaves
            .entry((commit?, path.to_owned()))
            .or_insert_with(find)
    }
}
