//! What a revert changes in the index.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gix::objs::Exists;

use crate::git::index::starting_with;
use crate::git::{Repo, as_bytes, as_path};
use crate::model::text::path_from;
use crate::snapshot::model::{GitChange, Stage};
use crate::snapshot::store::sources::Sources;

pub struct IndexChange {
    pub path: PathBuf,
    pub before: Vec<Stage>,
    pub after: Vec<Stage>,
    /// The blob of `after`, if a merge made it, and whether that was clean.
    pub merged: Option<(Vec<u8>, bool)>,
}

impl IndexChange {
    pub fn is_cleanly_merged(&self) -> bool {
        matches!(self.merged, Some((_, true)))
    }
}

pub fn changes(change: &GitChange, repo: &Repo, sources: &Sources) -> Result<Vec<IndexChange>> {
    let mut wanted = BTreeMap::<&Path, Vec<Stage>>::new();
    for (path, staged) in &change.index {
        // A partial clone fetches a committed blob when it needs it.
        let committed = || {
            sources
                .committed(sources.holder(&change.root)?, path)
                .ok()?
        };
        let is_there = |id: gix::ObjectId| {
            repo.objects.exists(&id) || committed().is_some_and(|leaf| leaf.id == id)
        };
        ensure!(
            staged.follows_head || staged.before.iter().filter_map(Stage::blob).all(is_there),
            "the repository has lost what was staged for {}",
            path_from(Path::new(""), path)
        );
        wanted.insert(path, staged.before.clone());
    }
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    // The index cannot have both `a` and `a/b`.
    let index = repo.index()?;
    let kept: Vec<&Path> = wanted
        .iter()
        .filter(|(_, stages)| !stages.is_empty())
        .map(|(path, _)| *path)
        .collect();
    for path in kept {
        let below = starting_with(index, index.entries(), &as_bytes(&path.join("")))
            .iter()
            .map(|entry| as_path(entry.path(index)));
        for other in path.ancestors().skip(1).chain(below) {
            wanted.entry(other).or_default();
        }
    }
    let mut changes = Vec::new();
    for (path, after) in wanted {
        let before = Stage::all_of(repo.stages(path)?);
        if before != after {
            changes.push(IndexChange {
                path: path.to_owned(),
                before,
                after,
                merged: None,
            });
        }
    }
    Ok(changes)
}
