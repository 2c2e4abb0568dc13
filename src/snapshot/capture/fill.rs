//! Turns a draft into a part, by reading its files in parallel.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::draft::{Draft, Need, Pending, Shared, Shelf};
use super::keeper::{Failure, Keeper, Store};
use crate::snapshot::manifest::{Content, Entry, Node, Part};
use crate::snapshot::pack::PackWriter;
use crate::snapshot::portable::is_valid_in_tree;

struct Job {
    shelf: Shelf,
    path: PathBuf,
    file: PathBuf,
    pending: Pending,
    /// The repository may learn its name.
    is_in_tree: bool,
    /// The repository may learn its content.
    may_enter: bool,
}

pub struct Filled {
    pub part: Part,
    pub in_tree: BTreeSet<PathBuf>,
}

impl Draft {
    /// With a `pack`, content that git may see goes there.
    pub fn fill(
        &mut self,
        keeper: &Keeper<'_>,
        pack: Option<&PackWriter>,
        shared: &Shared<'_>,
    ) -> Result<Filled> {
        let jobs = self.jobs(pack.is_some(), shared)?;
        let odb = self
            .repo
            .as_ref()
            .zip(pack)
            .map(|(repo, pack)| (repo.objects.store(), pack, repo.hash()));
        let open_store = || {
            odb.as_ref().map(|(odb, pack, hash)| {
                let mut objects = odb.to_cache_arc();
                // Most lookups miss, and each miss would otherwise scan the pack folder again.
                objects.refresh_never();
                (objects, *pack, *hash)
            })
        };
        let read = |store: &mut Option<(_, &PackWriter, _)>, job: &Job| {
            let Some(stat) = &job.pending.stat else {
                return Ok(Node::Absent);
            };
            let store = store
                .as_ref()
                .filter(|_| job.may_enter)
                .map(|(objects, pack, hash)| Store {
                    pack,
                    objects,
                    hash: *hash,
                });
            keeper.keep(&job.file, stat, job.pending.known, store)
        };
        // A few files are read sooner than threads start.
        let nodes: Vec<_> = match jobs.len() {
            ..8 => jobs
                .iter()
                .map(|job| read(&mut open_store(), job))
                .collect(),
            _ => jobs.par_iter().map_init(open_store, read).collect(),
        };

        let mut filled = Filled {
            part: Part {
                root: self.root.clone(),
                git: self.state.take(),
                ..Part::default()
            },
            in_tree: BTreeSet::new(),
        };
        for (job, node) in jobs.into_iter().zip(nodes) {
            match node {
                Ok(node) => filled.add(job, node),
                Err(Failure::Reading(error)) if error.kind() == ErrorKind::NotFound => {}
                Err(Failure::Writing(error)) if error.kind() != ErrorKind::TimedOut => {
                    return Err(error).context("cannot write the snapshot");
                }
                Err(failure) => self.give_up(
                    &job.file,
                    job.pending.need,
                    std::io::Error::from(failure),
                    shared,
                )?,
            }
        }
        filled.part.repository = self
            .repo
            .as_ref()
            .filter(|_| self.relies_on_git)
            .map(|repo| repo.common_dir.clone());
        let mut seen = HashSet::new();
        self.gaps.skipped.retain(|gap| seen.insert(gap.clone()));
        filled.part.skipped = [&self.gaps.unsaved[..], &self.gaps.skipped].concat();
        Ok(filled)
    }

    fn jobs(&mut self, has_ref: bool, shared: &Shared<'_>) -> Result<Vec<Job>> {
        let repo = self.repo.clone().filter(|repo| has_ref && !repo.is_bare());
        let mut is_filtered = repo.as_ref().map(|repo| repo.filter_test()).transpose()?;
        let mut jobs = Vec::with_capacity(self.pending.len());
        for ((shelf, path), pending) in std::mem::take(&mut self.pending) {
            let file = self.location(shelf, &path);
            let stat = pending.stat;
            if stat.is_some_and(|stat| !stat.is_file() && !stat.is_folder() && !stat.is_link()) {
                self.give_up(&file, Need::Extra, "a FIFO, socket or device", shared)?;
                continue;
            }
            // `git fsck` objects to a tree in which one of these is a link.
            let names = [".gitmodules", ".gitignore", ".gitattributes", ".mailmap"];
            let is_refused = stat.is_some_and(|stat| stat.is_link())
                && names.iter().any(|name| path.ends_with(name));
            let is_in_tree =
                has_ref && pending.is_visible && is_valid_in_tree(&path) && !is_refused;
            let mut may_enter = is_in_tree && stat.is_some_and(|stat| stat.is_file());
            if let (true, Shelf::Files, Some(is_filtered)) = (may_enter, shelf, &mut is_filtered) {
                may_enter = !shared
                    .setting
                    .secrets
                    .is_secret(&file, shared.setting.places)
                    && !is_filtered(&path)?;
            }
            jobs.push(Job {
                shelf,
                path,
                file,
                pending,
                is_in_tree,
                may_enter,
            });
        }
        // If time runs out, it should run out on what matters least.
        jobs.sort_by_key(|job| std::cmp::Reverse(job.pending.need));
        Ok(jobs)
    }
}

impl Filled {
    fn add(&mut self, job: Job, node: Node) {
        let is_held = job
            .pending
            .known
            .is_some_and(|id| node.content() == Some(Content::Git(id)));
        if job.pending.only_if_edited && is_held {
            return;
        }
        if job.is_in_tree && job.shelf == Shelf::Files {
            self.in_tree.insert(job.path.clone());
        }
        let entry = Entry {
            if_missing: job.pending.if_missing,
            path: job.path,
            node,
            at_stake: job.pending.need > Need::Extra,
            clean: job.pending.clean,
        };
        match (job.shelf, &mut self.part.git) {
            (Shelf::Operation, Some(state)) => state.operation.push(entry),
            (Shelf::Archive, Some(state)) => state.archive.push(entry),
            _ => self.part.files.push(entry),
        }
    }
}
