//! Finds snapshots, in the vault and among the refs of the repository at hand.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use jiff::SignedDuration;

use super::refs;
use crate::git::Repo;
use crate::model::places::{Places, resolve};
use crate::model::text::{path_from, printable};
use crate::platform::OrLog;
use crate::platform::clock;
use crate::platform::disk::if_present;
use crate::platform::threads;
use crate::snapshot::git_write::ref_edits::id_of;
use crate::snapshot::migration;
use crate::snapshot::model::{Kind, Operation, Snapshot};
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::Vault;

const RECENT: SignedDuration = SignedDuration::from_hours(1);

pub struct Snapshots<'a> {
    pub places: &'a Places,
    pub(in crate::snapshot) vault: Vault,
    here: Option<Repo>,
    /// The ids that have a ref in the repository at hand.
    refs: BTreeSet<String>,
    project_id: Option<String>,
}

/// Which snapshot a restore without an id means.
pub enum Choice {
    /// Its id, and the other recent ones that have not been restored.
    Clear(String, Vec<Operation>),
    /// Why guard will not guess, and the candidates.
    Unclear(&'static str, Vec<Operation>),
}

impl<'a> Snapshots<'a> {
    pub fn open(places: &'a Places) -> Result<Self> {
        let vault = Vault::of(places);
        threads::join_the_pool();
        migration::run(&vault)?;
        // A broken repository must not stand between a person and the vault.
        let here = Repo::containing(&places.cwd).or_log().flatten();
        let refs = here
            .as_ref()
            .and_then(|repo| repo.snapshot_ids().ok())
            .unwrap_or_default();
        Ok(Self {
            places,
            vault,
            here,
            refs,
            project_id: crate::platform::disk::identity(&places.project),
        })
    }

    /// Newest first.
    pub fn list(&self, every_project: bool) -> Result<Vec<Operation>> {
        let mut operations = self.vault.operations()?;
        let stored: HashSet<_> = operations
            .iter()
            .map(|operation| operation.id.as_str())
            .collect();
        let only_refs = self
            .refs
            .iter()
            .filter(|name| !stored.contains(id_of(name)));
        let only_refs: Vec<_> = only_refs
            .filter_map(|id| self.read_ref(id).ok().flatten())
            .collect();
        operations.extend(only_refs.into_iter().map(|snapshot| snapshot.operation));
        if !operations.is_sorted_by_key(|operation| Reverse(operation.number)) {
            operations.sort_by_cached_key(|operation| Reverse(operation.number));
        }

        let mut resolved = HashMap::new();
        operations.retain_mut(|operation| {
            if let Some(old) = self.former_place(operation, &mut resolved) {
                operation.relocate(&old, &self.places.project);
            }
            // Someone may have deleted the ref, or killed guard before it was written.
            if operation.has_ref
                && self
                    .here
                    .as_ref()
                    .is_some_and(|here| here.root == operation.project)
            {
                operation.has_ref = self.refs.contains(&operation.id);
            }
            every_project || self.is_about_here(operation)
        });
        Ok(operations)
    }

    /// Linked worktrees share one list, even those that are gone.
    pub fn list_with_linked(&self) -> Result<Vec<Operation>> {
        let repository = self.here.as_ref().map(|repo| &repo.common_dir);
        let is_linked = |operation: &Operation| {
            repository.is_some() && operation.repository.as_ref() == repository
        };
        let mut operations = self.list(true)?;
        operations.retain(|operation| is_linked(operation) || self.is_about_here(operation));
        Ok(operations)
    }

    fn read_ref(&self, id: &str) -> Result<Option<Snapshot>> {
        self.here
            .as_ref()
            .map_or(Ok(None), |repo| refs::read(repo, id))
    }

    /// Where the project at hand was in a snapshot, if it has moved since or is a copy.
    fn former_place(
        &self,
        operation: &Operation,
        seen: &mut HashMap<PathBuf, (bool, bool)>,
    ) -> Option<PathBuf> {
        if operation.roots().any(|root| *root == self.places.project) {
            return None;
        }
        if self.project_id.is_some() && operation.project_id == self.project_id {
            return Some(operation.project.clone());
        }
        let here = self.here.as_ref()?;
        let has_ref = self.refs.contains(&operation.id);
        // Of several worktrees, only the ref tells which one this repository was.
        let of_ref = (has_ref && !operation.others.is_empty())
            .then(|| refs::original_operation(here, &operation.id))
            .flatten();
        let of_ref = of_ref.filter(|found| operation.others.contains(&found.project));
        let Operation {
            project: old,
            linked_worktree,
            ..
        } = of_ref.as_ref().unwrap_or(operation);
        let &mut (leads_here, shares_refs) = seen.entry(old.clone()).or_insert_with(|| {
            let shares_refs = old.join(".git").exists()
                && Repo::at(old).is_ok_and(|old| old.common_dir == here.common_dir);
            (resolve(old) == here.root, shares_refs)
        });
        (leads_here || (has_ref && !shares_refs && !linked_worktree)).then(|| old.clone())
    }

    /// A project that lost its `.git`, or is gone, counts from the folders in it or above it too.
    pub fn is_about_here(&self, operation: &Operation) -> bool {
        let places = self.places;
        let project = &operation.project;
        let is_around = || {
            places.cwd.starts_with(project)
                && (!places.in_repository || project.starts_with(&places.project))
        };
        let is_gone_below = || {
            project.starts_with(&places.cwd)
                && !(places.in_repository && operation.linked_worktree)
                && !project.exists()
        };
        operation.roots().any(|root| *root == places.project) || is_around() || is_gone_below()
    }

    /// The id that starts with `prefix`.
    pub fn complete(&self, prefix: &str) -> Result<String> {
        let mut ids: BTreeSet<_> = self.vault.ids()?.into_iter().collect();
        let only_refs: Vec<_> = self
            .refs
            .iter()
            .filter(|name| !ids.contains(id_of(name)))
            .cloned()
            .collect();
        ids.extend(only_refs);
        let found: Vec<_> = ids
            .iter()
            .filter(|id| !prefix.is_empty() && id.starts_with(prefix))
            .cloned()
            .collect();
        match &found[..] {
            [] if !prefix.is_empty() && self.places.cwd.join(prefix).exists() => {
                let path = printable(prefix);
                bail!("no snapshot has the id {path}\nPut -- before a path")
            }
            [] => bail!(
                "no snapshot has the id {}\nTo see them all: guard list --all",
                printable(prefix)
            ),
            [id, others @ ..] if others.is_empty() || id == prefix => Ok(id.clone()),
            several => bail!(
                "{} starts several ids: {}",
                printable(prefix),
                crate::model::text::some_of(several.iter().cloned())
            ),
        }
    }

    pub fn load(&self, id: &str) -> Result<Snapshot> {
        let found = match self.vault.load(id) {
            Ok(None) => self.read_ref(id),
            Err(error) if self.read_ref(id).is_ok_and(|found| found.is_some()) => {
                let damaged = path_from(Path::new(""), &self.vault.manifest_path(id));
                Err(anyhow!(
                    "{error:#}\nIts ref is intact. To restore what that holds, move {damaged} away"
                ))
            }
            stored => stored,
        };
        let mut snapshot = found
            .and_then(|found| found.context("it is gone"))
            .with_context(|| format!("cannot use snapshot {id}"))?;
        if let Some(old) = self.former_place(&snapshot.operation, &mut HashMap::new()) {
            snapshot.relocate(&old, &self.places.project);
        }
        Ok(snapshot)
    }

    /// With its content readable.
    pub fn open_whole(&self, id: &str) -> Result<(Operation, Sources)> {
        let Snapshot { operation, parts } = self.load(id)?;
        let sources = Sources::open(parts, &[id], &self.vault);
        Ok((
            operation,
            sources.with_context(|| format!("cannot use snapshot {id}"))?,
        ))
    }

    pub fn choose(&self) -> Result<Choice> {
        let all = self.list(false)?;
        let restored: HashSet<_> = all.iter().filter_map(Operation::reverted_id).collect();
        let mut candidates = all.iter().filter(|operation| {
            matches!(operation.kind, Kind::Override | Kind::Quiet | Kind::Manual)
        });
        let why_unclear = match candidates.next() {
            None if all.is_empty() => bail!(
                "this project has no snapshot\nTo see those of other projects: guard list --all"
            ),
            None => "There are only checkpoints and undo points.",
            Some(newest) if clock::since(newest.time) > RECENT => {
                "The newest snapshot is over an hour old."
            }
            Some(newest) => {
                let mut just_before = candidates
                    .take_while(|operation| newest.time.duration_since(operation.time) <= RECENT);
                let hides_override = just_before.any(|operation| {
                    operation.kind == Kind::Override && !restored.contains(&*operation.id)
                });
                if newest.kind != Kind::Quiet || !hides_override {
                    let others = all.iter().filter(|operation| {
                        operation.id != newest.id
                            && operation.kind != Kind::Restore
                            && clock::since(operation.time) <= RECENT
                            && !restored.contains(&*operation.id)
                    });
                    return Ok(Choice::Clear(newest.id.clone(), others.cloned().collect()));
                }
                "The newest snapshot is a quiet save, and an override came shortly before it."
            }
        };
        // However many saves came since, the newest override is among those offered.
        let newest_override = all
            .iter()
            .position(|operation| operation.kind == Kind::Override);
        let offered = all
            .iter()
            .enumerate()
            .filter(|(position, _)| *position < 9 || Some(*position) == newest_override);
        Ok(Choice::Unclear(
            why_unclear,
            offered.map(|(_, operation)| operation.clone()).collect(),
        ))
    }

    pub fn is_pinned(&self, id: &str) -> bool {
        self.vault.pin(id).exists()
    }

    pub fn pins(&self) -> Result<HashSet<String>> {
        let names =
            if_present(crate::platform::disk::list(&self.vault.pin("")))?.unwrap_or_default();
        Ok(names
            .into_iter()
            .filter_map(|name| name.into_string().ok())
            .collect())
    }

    pub fn set_pinned(&self, id: &str, is_pinned: bool) -> Result<()> {
        let _in_use = self.vault.enter()?;
        let pin = self.vault.pin(id);
        if is_pinned {
            File::create(&pin).map(drop)?
        } else {
            if_present(std::fs::remove_file(&pin)).map(drop)?
        }
        Ok(crate::platform::disk::flush(&[self.vault.pin("")])?)
    }
}
