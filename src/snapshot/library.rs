//! Finds snapshots, in the vault and among the refs of the repository at hand.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::SignedDuration;

use super::evacuate::id_of;
use super::manifest::{Header, Manifest};
use super::site::Site;
use super::vault::Vault;
use super::{Kind, commit};
use crate::clock;
use crate::disk::if_present;
use crate::places::{Places, resolve};
use crate::repo::Repo;
use crate::text::printable;

const RECENT: SignedDuration = SignedDuration::from_hours(1);

pub struct Library<'a> {
    pub places: &'a Places,
    pub(super) vault: Vault,
    here: Option<Repo>,
    /// The ids that have a ref in the repository at hand.
    refs: BTreeSet<String>,
}

/// Which snapshot a restore without an id means.
pub enum Choice {
    Clear(String),
    /// Why guard will not guess, and the candidates.
    Unclear(&'static str, Vec<Header>),
}

impl<'a> Library<'a> {
    pub fn open(places: &'a Places) -> Self {
        // A broken repository must not stand between a person and the vault.
        let here = Repo::containing(&places.cwd).ok().flatten();
        let refs = here
            .as_ref()
            .and_then(|repo| repo.snapshot_ids().ok())
            .unwrap_or_default();
        Self {
            places,
            vault: Vault::of(places),
            here,
            refs,
        }
    }

    /// Newest first.
    pub fn list(&self, every_project: bool) -> Result<Vec<Header>> {
        let mut headers = self.vault.headers()?;
        let stored: HashSet<_> = headers.iter().map(|header| header.id.as_str()).collect();
        let only_refs = self
            .refs
            .iter()
            .filter(|name| !stored.contains(id_of(name)));
        let only_refs: Vec<_> = only_refs
            .filter_map(|id| self.read_ref(id).ok().flatten())
            .collect();
        headers.extend(only_refs.into_iter().map(|manifest| manifest.header));
        headers.sort_by_key(|header| std::cmp::Reverse(header.time));

        let mut resolved = HashMap::new();
        headers.retain_mut(|header| {
            if header.project != self.places.project && self.has_moved_here(header, &mut resolved) {
                header.project = self.places.project.clone();
            }
            // Someone may have deleted the ref, or killed guard before it was written.
            if header.has_ref
                && self
                    .here
                    .as_ref()
                    .is_some_and(|here| here.root == header.project)
            {
                header.has_ref = self.refs.contains(&header.id);
            }
            every_project || self.is_about_here(&header.project)
        });
        Ok(headers)
    }

    fn read_ref(&self, id: &str) -> Result<Option<Manifest>> {
        self.here
            .as_ref()
            .map_or(Ok(None), |repo| commit::read(repo, id))
    }

    /// Whether the project at hand is the snapshot's own under another path, or a copy of it.
    fn has_moved_here(&self, header: &Header, seen: &mut HashMap<PathBuf, (bool, bool)>) -> bool {
        let Some(here) = &self.here else { return false };
        let &mut (leads_here, shares_refs) =
            seen.entry(header.project.clone()).or_insert_with(|| {
                let shares_refs = header.project.join(".git").exists()
                    && Repo::at(&header.project).is_ok_and(|old| old.common_dir == here.common_dir);
                (resolve(&header.project) == here.root, shares_refs)
            });
        let is_one_of_several = || {
            self.vault
                .load(&header.id)
                .ok()
                .flatten()
                .is_some_and(|found| found.parts.iter().any(|part| part.root == here.root))
        };
        leads_here
            || (self.refs.contains(&header.id)
                && !shares_refs
                && !header.linked_worktree
                && !is_one_of_several())
    }

    /// Outside a repository, the project may be a folder above, or one below that is gone.
    fn is_about_here(&self, project: &Path) -> bool {
        let places = self.places;
        let is_near = || {
            places.cwd.starts_with(project)
                || (project.starts_with(&places.cwd) && !project.exists())
        };
        project == places.project || (!places.in_repository && is_near())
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
            [] => bail!(
                "no snapshot has the id {}\nTo see them all: guard list --all",
                printable(prefix)
            ),
            [id, others @ ..] if others.is_empty() || id == prefix => Ok(id.clone()),
            several => bail!(
                "{} starts several ids: {}",
                printable(prefix),
                crate::text::some_of(several.iter().cloned())
            ),
        }
    }

    pub fn load(&self, id: &str) -> Result<Manifest> {
        let found = self
            .vault
            .load(id)
            .and_then(|stored| stored.map_or_else(|| self.read_ref(id), |stored| Ok(Some(stored))));
        let mut manifest = found
            .and_then(|found| found.context("it is gone"))
            .with_context(|| format!("cannot use snapshot {id}"))?;
        let (old, new) = (manifest.header.project.clone(), &self.places.project);
        if old != *new && self.has_moved_here(&manifest.header, &mut HashMap::new()) {
            let paths = manifest
                .parts
                .iter_mut()
                .flat_map(|part| [&mut part.root].into_iter().chain(&mut part.repository));
            for path in paths.chain([&mut manifest.header.project]) {
                if let Ok(inside) = path.strip_prefix(&old) {
                    *path = new.components().chain(inside.components()).collect();
                }
            }
        }
        Ok(manifest)
    }

    /// Makes a snapshot's content readable.
    pub fn sites(&self, manifest: Manifest) -> Result<Vec<Site>> {
        let header = manifest.header;
        let sites = manifest
            .parts
            .into_iter()
            .map(|part| Site::open(part, &header.id, &self.vault));
        sites
            .collect::<Result<_>>()
            .with_context(|| format!("cannot use snapshot {}", header.id))
    }

    pub fn choose(&self) -> Result<Choice> {
        let all = self.list(false)?;
        let restored: HashSet<_> = all
            .iter()
            .filter_map(|header| header.undoes.as_deref())
            .collect();
        let mut candidates = all
            .iter()
            .filter(|header| matches!(header.kind, Kind::Override | Kind::Quiet | Kind::Manual));
        let doubt = match candidates.next() {
            None if all.is_empty() => bail!(
                "this project has no snapshot\nTo see those of other projects: guard list --all"
            ),
            None => "There are only checkpoints and undo points.",
            Some(newest) if clock::since(newest.time) > RECENT => {
                "The newest snapshot is over an hour old."
            }
            Some(newest) => {
                let mut just_before = candidates
                    .take_while(|header| newest.time.duration_since(header.time) <= RECENT);
                let hides_override = just_before
                    .any(|header| header.kind == Kind::Override && !restored.contains(&*header.id));
                if newest.kind != Kind::Quiet || !hides_override {
                    return Ok(Choice::Clear(newest.id.clone()));
                }
                "The newest snapshot is a quiet save, and an override came shortly before it."
            }
        };
        // However many saves came since, the newest override is among those offered.
        let newest_override = all.iter().position(|header| header.kind == Kind::Override);
        let offered = all
            .iter()
            .enumerate()
            .filter(|(position, _)| *position < 9 || Some(*position) == newest_override);
        Ok(Choice::Unclear(
            doubt,
            offered.map(|(_, header)| header.clone()).collect(),
        ))
    }

    pub fn is_pinned(&self, id: &str) -> bool {
        self.vault.pin(id).exists()
    }

    pub fn pins(&self) -> Result<HashSet<String>> {
        let names = if_present(crate::disk::list(&self.vault.pin("")))?.unwrap_or_default();
        Ok(names
            .into_iter()
            .filter_map(|name| name.into_string().ok())
            .collect())
    }

    pub fn set_pinned(&self, id: &str, is_pinned: bool) -> Result<()> {
        let (_in_use, pin) = (self.vault.enter()?, self.vault.pin(id));
        match is_pinned {
            true => File::create(&pin).map(drop)?,
            false => if_present(std::fs::remove_file(&pin)).map(drop)?,
        }
        Ok(crate::disk::flush(&[self.vault.pin("")])?)
    }
}
