//! Puts a snapshot back. One plan serves both the preview and the writes.

mod by_path;
mod export;
mod file_plan;
mod git_folder;
mod git_plan;
mod holdings;
mod implied;
mod index_plan;
mod steps;
mod undo;
mod wanted;
mod write_files;
mod write_git;
mod write_index;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

pub use by_path::newest_for;
pub use wanted::Extent;

use self::file_plan::FilePlan;
use self::git_plan::GitPlan;
use super::lock::Locks;
use super::manifest::Header;
use super::{Kind, Library, Site, operation, remote};
use crate::text::path_from;

const LATER_OPERATION: &str = "A merge or rebase that began later is still under way. Aborting it resets files; git merge --quit or git rebase --quit does not";

pub struct Plan {
    pub header: Header,
    sites: Vec<Site>,
    files: FilePlan,
    git: Vec<GitPlan>,
    /// What the restore would replace or drop that git does not otherwise hold.
    pub losses: Vec<String>,
    /// What a person should know of what is left as it is.
    pub notes: Vec<String>,
    /// Commands that would reverse a push.
    pub pushes: Vec<String>,
    /// The named paths that the snapshot has nothing at.
    lacking: BTreeSet<PathBuf>,
    pub is_export: bool,
    _in_use: Option<File>,
}

impl Plan {
    /// With `to`, the files go below that folder and git is left alone.
    pub fn new(
        library: &Library<'_>,
        id: &str,
        extent: &Extent,
        to: Option<&Path>,
    ) -> Result<Self> {
        let mut plan = Self::preview(library, id, extent, to)?;
        plan.assess()
            .with_context(|| format!("cannot restore {id}"))?;
        Ok(plan)
    }

    /// Enough to tell what would come back, and not what that would cost.
    fn preview(
        library: &Library<'_>,
        id: &str,
        extent: &Extent,
        to: Option<&Path>,
    ) -> Result<Self> {
        let in_use = library
            .vault
            .root
            .exists()
            .then(|| library.vault.enter())
            .transpose()?;
        let manifest = library.load(id)?;
        let header = manifest.header.clone();
        let extent = match extent {
            Extent::Stake if header.kind == Kind::Manual => &Extent::All,
            extent => extent,
        };
        let sites = library.sites(manifest)?;
        let mut plan = Self {
            header,
            sites,
            files: FilePlan::default(),
            git: Vec::new(),
            losses: Vec::new(),
            notes: Vec::new(),
            pushes: Vec::new(),
            lacking: BTreeSet::new(),
            is_export: to.is_some(),
            _in_use: in_use,
        };
        plan.work_out(extent, to)
            .with_context(|| format!("cannot restore {id}"))?;
        Ok(plan)
    }

    fn work_out(&mut self, extent: &Extent, to: Option<&Path>) -> Result<()> {
        let brought_back = brought_back(&self.sites);
        let mut wanted = wanted::Wanted::new(self.is_export);
        for (position, site) in self.sites.iter().enumerate() {
            let mut git = match site.git().filter(|_| to.is_none()) {
                Some(_) => Some(GitPlan::new(
                    position,
                    site,
                    self.header.kind,
                    extent,
                    &brought_back,
                    &mut self.notes,
                )?),
                None => None,
            };
            let moved = wanted.add(
                position,
                site,
                &self.header,
                extent,
                git.as_ref(),
                &mut self.notes,
            )?;
            if let (Some(git), Some((repo, state))) = (&mut git, site.git()) {
                git.index = index_plan::changes(repo, state, site, extent, &moved)?;
                if !matches!(extent, Extent::Paths(_)) {
                    self.pushes.extend(remote::reversals(repo, &state.remote));
                    let has_tag = state.remote.iter().any(|tip| remote::is_tag(&tip.name));
                    self.notes
                        .extend(has_tag.then(|| remote::TAGS_ARE_UNKNOWN.to_owned()));
                }
                let knew_of_none = matches!(self.header.kind, Kind::Override | Kind::Manual)
                    && state.operation.is_empty();
                if knew_of_none && operation::is_under_way(repo) {
                    self.notes.push(LATER_OPERATION.to_owned());
                }
            }
            self.git.extend(git);
            self.notes.extend(
                site.part
                    .skipped
                    .iter()
                    .map(|skipped| format!("Not in the snapshot (skipped): {skipped}")),
            );
        }
        self.lacking = wanted.lacking(extent);
        match to {
            Some(folder) => wanted = export::redirect(wanted, &self.header.project, folder),
            None => self.check_roots()?,
        }
        self.files = FilePlan::new(wanted, &self.sites, &self.header)?;
        Ok(())
    }

    fn assess(&mut self) -> Result<()> {
        if let Some(path) = self.lacking.first() {
            bail!("it does not hold {}", path_from(&self.header.project, path));
        }
        if self.is_export {
            return export::check_replaces_nothing(&self.files);
        }
        let found = holdings::assess(
            &mut self.files,
            &self.git,
            &self.sites,
            &brought_back(&self.sites),
            &self.header.project,
        )?;
        self.losses = found.losses;
        self.notes.extend(found.notes);
        self.files.remove_emptied_folders(&self.sites, &self.header)
    }

    /// A link in place of a whole project is someone's arrangement, which not even `--force` undoes.
    fn check_roots(&self) -> Result<()> {
        for root in self.sites.iter().map(|site| &site.part.root) {
            if let Some(link) = root.ancestors().find(|folder| folder.is_symlink()) {
                bail!(
                    "{} has become a symlink, and guard writes through none\nRun guard restore in the project, or add --to DIR",
                    path_from(Path::new(""), link)
                );
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.git.iter().all(GitPlan::is_empty)
    }

    /// Whether restoring a snapshot's stake would change anything. None if it cannot be restored.
    pub fn would_change(library: &Library<'_>, id: &str) -> Option<bool> {
        let plan = Self::preview(library, id, &Extent::Stake, None).ok()?;
        Some(!plan.is_empty() || !plan.pushes.is_empty())
    }

    /// Whether the snapshot holds files that were not at stake and are missing now.
    pub fn holds_other_missing_files(library: &Library<'_>, id: &str) -> bool {
        Self::preview(library, id, &Extent::All, None).is_ok_and(|plan| {
            let mut changes = plan.files.changes.values();
            changes.any(|change| change.now.is_none() && change.writes_content())
        })
    }

    /// Reads all that would be written, so that damage shows before anything is. Returns its size.
    pub fn verify(&self) -> Result<u64> {
        let verified = write_files::verify(&self.files, &self.sites, &self.header.project);
        verified.map_err(|error| {
            let id = &self.header.id;
            anyhow!("snapshot {id} is damaged, so nothing was changed: {error:#}\nIf a later command pruned git's objects, restore its snapshot first: guard list\nOther files still come back by name: guard restore {id} -- PATH")
        })
    }

    /// Returns the id of the snapshot that undoes it, if it changed anything that can be undone.
    pub fn apply(&self, library: &Library<'_>) -> Result<Option<String>> {
        let bytes = self.verify()?;
        // Entering also clears the locks of a restore that was killed, even if nothing else is left to do.
        let mut locks = BTreeMap::<PathBuf, Locks>::new();
        for repo in self
            .git
            .iter()
            .filter_map(|git| self.sites[git.site].repo.as_ref())
        {
            if !locks.contains_key(&repo.common_dir) {
                locks.insert(repo.common_dir.clone(), Locks::enter(repo)?);
            }
        }
        for git in &self.git {
            write_git::check_free(git, &self.sites[git.site]).context("nothing was changed")?;
        }
        let needs_undo = !self.is_export
            && (!self.files.is_empty() || !self.git.iter().all(GitPlan::only_adds_history));
        let undo = needs_undo.then(|| undo::save(self, library)).transpose();
        let undo =
            undo.context("cannot save what the restore would change, so nothing was changed")?;
        self.write(&locks, undo.as_deref().unwrap_or(&self.header.id), bytes)
            .map_err(|error| {
                let back = undo
                    .as_ref()
                    .map(|undo| format!(", or go back with: guard restore {undo}"))
                    .unwrap_or_default();
                anyhow!("the restore stopped part of the way: {error:#}\nMend the cause and run it again{back}")
            })?;
        Ok(undo)
    }

    /// HEAD moves last: until it has, running the restore again works out the same files.
    fn write(&self, locks: &BTreeMap<PathBuf, Locks>, undo_id: &str, bytes: u64) -> Result<()> {
        for git in &self.git {
            write_git::add_history(git)?;
        }
        write_files::apply(&self.files, &self.sites, undo_id, bytes)?;
        for git in &self.git {
            let site = &self.sites[git.site];
            let repo = site
                .repo
                .as_ref()
                .context("a plan for git has a repository")?;
            write_git::apply(git, site, repo, &locks[&repo.common_dir], &self.files)?;
        }
        Ok(())
    }
}

fn brought_back(sites: &[Site]) -> HashSet<&str> {
    let hashes = sites.iter().flat_map(|site| &site.part.brought_back);
    hashes.map(String::as_str).collect()
}
