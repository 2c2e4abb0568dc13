//! Hands each stake to the draft of the worktree that it is in.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::draft::{Capture, Draft, Need};
use super::paths::{Skip, add_tree};
use super::ref_stakes::add_refs;
use super::sqlite::complete_units;
use super::watched::{can_watch, watch};
use super::whole::add_worktree;
use super::worktree_stakes::stake_whole_index;
use crate::git::Repo;
use crate::model::rebuildable::{is_proven, is_rebuildable};
use crate::model::stake::Stake;
use crate::platform::OrLog;
use crate::platform::disk::Stat;
use crate::platform::paths::root_of;
use crate::snapshot::model::Kind;

pub struct Drafts<'a> {
    pub(super) capture: &'a Capture<'a>,
    pub(super) kind: Kind,
    /// Each repository that a git stake is in gets watched too.
    watches: bool,
    /// Every path that the command deletes.
    deleted: HashSet<&'a Path>,
    /// The answers of [`Drafts::loses_its_store`] by common git folder, since a command can name thousands of files.
    loses_store: HashMap<PathBuf, bool>,
    /// Submodules that the revision being checked out lacks, each with its superproject.
    pub(super) dropped_submodules: Vec<(Rc<Repo>, PathBuf)>,
    /// The worktrees whose untracked repositories are cleaned away.
    pub(super) cleaned_of_repositories: HashSet<PathBuf>,
    pub(super) by_root: BTreeMap<PathBuf, Draft<'a>>,
}

impl<'a> Drafts<'a> {
    pub fn new(
        kind: Kind,
        stakes: impl Iterator<Item = &'a Stake>,
        watches: bool,
        capture: &'a Capture<'a>,
    ) -> Self {
        let deleted = stakes.filter_map(|stake| match stake {
            Stake::Path(path) => Some(path.as_path()),
            _ => None,
        });
        Self {
            capture,
            kind,
            watches,
            deleted: deleted.collect(),
            loses_store: HashMap::new(),
            dropped_submodules: Vec::new(),
            cleaned_of_repositories: HashSet::new(),
            by_root: BTreeMap::new(),
        }
    }

    pub fn finish(mut self) -> Result<Vec<Draft<'a>>> {
        self.add_dropped_submodules()?;
        self.by_root.values_mut().for_each(super::groups::cut);
        self.by_root.values_mut().try_for_each(complete_units)?;
        Ok(self.by_root.into_values().collect())
    }

    /// Whether the command deletes the repository's objects or refs, and a snapshot's with them.
    fn loses_its_store(&mut self, repo: &Repo) -> bool {
        *self
            .loses_store
            .entry(repo.common_dir.clone())
            .or_insert_with(|| {
                let stores = ["objects", "refs", "reftable"].map(|name| repo.common_dir.join(name));
                self.deleted.iter().any(|path| {
                    path.starts_with(&stores[0])
                        || stores.iter().any(|store| store.starts_with(path))
                })
            })
    }

    pub fn of(&mut self, repo: Rc<Repo>) -> Result<&mut Draft<'a>> {
        let root = repo.root.clone();
        let draft = match self.by_root.remove(&root) {
            Some(draft) => draft,
            None => Draft::new(
                root.clone(),
                Some(repo.clone()),
                !self.loses_its_store(&repo),
                self.capture,
            ),
        };
        Ok(self.by_root.entry(root).or_insert(draft))
    }

    /// The draft of a repository that a git stake is in, with all that this kind of snapshot holds.
    pub fn whole_of(&mut self, repo: Rc<Repo>) -> Result<&mut Draft<'a>> {
        let capture = self.capture;
        if self.watches
            && repo.root.join(".git").exists()
            && can_watch(&repo.root, capture.places)
            && !self.by_root.contains_key(&repo.root)
        {
            // If it cannot be read, the stake says so.
            watch(self, &repo.root).or_log();
        }
        let draft = self.of(repo)?;
        draft.has_git_stake = true;
        draft.wants_ref = !capture.is_routine;
        if draft.wants_ref && !draft.is_whole() {
            add_worktree(draft)?;
            add_refs(draft)?;
        }
        Ok(draft)
    }

    /// Whatever is in no project, on the drive that has this file.
    pub fn outside(&mut self, file: &Path) -> &mut Draft<'a> {
        self.plain(root_of(file))
    }

    pub fn plain(&mut self, root: &Path) -> &mut Draft<'a> {
        let draft = self.by_root.entry(root.to_owned());
        draft.or_insert_with(|| Draft::new(root.to_owned(), None, false, self.capture))
    }

    /// Starts from the project, if it is a repository that can be read.
    pub fn add_project(&mut self) -> Result<()> {
        let project = &self.capture.places.project;
        let Some(repo) = self.capture.repos.containing(project)? else {
            return Ok(());
        };
        let root = repo.root.clone();
        let added = self.whole_of(repo).map(drop);
        added.inspect_err(|_| drop(self.by_root.remove(&root)))
    }

    pub fn add(&mut self, stake: &Stake, need: Need) -> Result<()> {
        match stake {
            Stake::Path(path) => self.add_path(path, need),
            Stake::Content(path) => self.add_content(path, need),
            Stake::Git { dir, part } => match self.capture.repos.containing(dir)? {
                Some(repo) if self.loses_its_store(&repo) => self.add_outside(&repo.root, need),
                Some(repo) => self.add_git(repo, dir, part, need),
                None => Ok(()),
            },
            // It is dumped once the files are read.
            Stake::Database(_) | Stake::Volumes(_) => Ok(()),
            Stake::Unknown(cause) => bail!("{cause}"),
        }
    }

    /// The draft that a file belongs to, and its path there.
    pub(super) fn locate<'p>(&mut self, file: &'p Path) -> Result<(&mut Draft<'a>, &'p Path)> {
        let draft = match self
            .capture
            .repos
            .owning(file)
            .filter(|repo| !self.loses_its_store(repo))
        {
            Some(repo) => self.of(repo)?,
            None => {
                let is_plain = |root: &&Path| {
                    self.by_root
                        .get(*root)
                        .is_some_and(|it| it.is_watched && it.repo.is_none())
                };
                let root = file.ancestors().skip(1).find(is_plain);
                self.plain(root.unwrap_or(root_of(file)))
            }
        };
        let path = file.strip_prefix(&draft.root)?;
        Ok((draft, path))
    }

    fn add_path(&mut self, file: &Path, need: Need) -> Result<()> {
        // git keeps rewriting this file, so it comes back by its entries, if those can be read.
        if file.ends_with(".git/index")
            && let Ok(Some(repo)) = self.capture.repos.containing(file)
            && !self.loses_its_store(&repo)
            && repo.index().is_ok()
        {
            return stake_whole_index(self.whole_of(repo)?);
        }
        let is_routine = need < Need::Required
            && file.file_name().is_some_and(is_rebuildable)
            && !file.is_file()
            && is_proven(file);
        let skip = if is_routine {
            Skip::Ignored
        } else {
            Skip::CachesBelow
        };
        let (draft, path) = self.locate(file)?;
        add_tree(draft, path, need, skip)
    }

    fn add_content(&mut self, file: &Path, need: Need) -> Result<()> {
        let stat = Stat::of(file)?.filter(|stat| stat.is_file() && self.kind == Kind::Quiet);
        if stat.is_none() {
            return self.add_path(file, need);
        }
        let is_also_deleted = file.ancestors().any(|above| self.deleted.contains(above));
        let (draft, path) = self.locate(file)?;
        draft.add(path, stat, need).only_if_edited = !is_also_deleted;
        Ok(())
    }

    pub(super) fn add_outside(&mut self, file: &Path, need: Need) -> Result<()> {
        add_tree(
            self.outside(file),
            file.strip_prefix(root_of(file))?,
            need,
            Skip::CachesBelow,
        )
    }
}
