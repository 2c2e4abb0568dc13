//! Puts a snapshot back. One plan serves both the preview and the writes.

mod export;
mod file_plan;
mod git_folder;
mod git_plan;
mod holdings;
mod index_plan;
mod steps;
mod undo;
mod wanted;
mod write_files;
mod write_git;
mod write_index;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use steps::Step;
pub use wanted::Extent;

use self::file_plan::FilePlan;
use self::git_plan::GitPlan;
use super::lock::Locks;
use super::manifest::Header;
use super::{Kind, Library, Site, remote};
use crate::text::path_from;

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
    is_export: bool,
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
            is_export: to.is_some(),
            _in_use: in_use,
        };
        plan.work_out(extent, to)
            .with_context(|| format!("cannot restore {id}"))?;
        Ok(plan)
    }

    fn work_out(&mut self, extent: &Extent, to: Option<&Path>) -> Result<()> {
        let brought_back: HashSet<&str> = self
            .sites
            .iter()
            .flat_map(|site| &site.part.brought_back)
            .map(String::as_str)
            .collect();
        let mut wanted = wanted::Wanted::new(self.is_export);
        for (position, site) in self.sites.iter().enumerate() {
            let mut git = match site.git().filter(|_| to.is_none()) {
                Some(_) => Some(GitPlan::new(
                    position,
                    site,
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
        wanted.check_covers(extent, &self.header.project)?;
        match to {
            Some(folder) => wanted = export::redirect(wanted, &self.header.project, folder),
            None => self.check_roots()?,
        }
        self.files = FilePlan::new(wanted, &self.sites, &self.header)?;
        if to.is_some() {
            return export::check_replaces_nothing(&self.files);
        }
        let found = holdings::assess(
            &mut self.files,
            &self.git,
            &self.sites,
            &brought_back,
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

    /// Whether it would put other content in a file, and not only remove one or change its mode.
    pub fn writes_content(&self) -> bool {
        self.files
            .changes
            .values()
            .any(|change| change.writes_content())
    }

    /// Reads all that would be written, so that damage shows before anything is. Returns its size.
    pub fn verify(&self) -> Result<u64> {
        let verified = write_files::verify(&self.files, &self.sites, &self.header.project);
        verified.with_context(|| {
            format!(
                "snapshot {} is damaged, so nothing was changed",
                self.header.id
            )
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
            .with_context(|| {
                let back = undo
                    .as_ref()
                    .map(|undo| format!(", or go back with: guard restore {undo}"))
                    .unwrap_or_default();
                format!(
                    "the restore stopped part of the way. Mend the cause and run it again{back}"
                )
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

/// The newest snapshot that holds other content for these paths than they have now.
pub fn newest_for(library: &Library<'_>, paths: &[PathBuf]) -> Result<String> {
    let extent = Extent::Paths(paths.to_vec());
    let differs = |id: &str| {
        Plan::new(library, id, &extent, None)
            .ok()
            .map(|plan| plan.writes_content())
    };
    let mut holder = None;
    for header in library.list(true)? {
        let concerns = |manifest: super::manifest::Manifest| {
            manifest
                .parts
                .iter()
                .any(|part| wanted::may_hold(part, paths))
        };
        if !library.load(&header.id).is_ok_and(concerns) {
            continue;
        }
        // Going back to what the last restore replaced would make a second run undo the first.
        if let Some(restored) = header
            .undoes
            .filter(|restored| differs(restored) == Some(false))
        {
            return Ok(restored);
        }
        match differs(&header.id) {
            Some(true) => return Ok(header.id),
            Some(false) => holder = holder.or(Some(header.id)),
            None => {}
        }
    }
    let names = crate::text::some_of(
        paths
            .iter()
            .map(|path| path_from(&library.places.cwd, path)),
    );
    ensure!(
        holder.is_some(),
        "no snapshot holds {names}\nTo see what there is: guard list"
    );
    Ok(holder.unwrap_or_default())
}
