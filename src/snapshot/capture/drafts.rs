//! Hands each stake to the draft of the worktree that it is in.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};

use super::draft::{Draft, Need, Shared};
use super::paths::Skip;
use crate::disk::Stat;
use crate::repo::Repo;
use crate::rules::is_rebuildable;
use crate::snapshot::Kind;
use crate::stake::Stake;

pub struct Drafts<'a> {
    pub(super) shared: &'a Shared<'a>,
    pub(super) kind: Kind,
    /// Every path that the command deletes.
    deleted: HashSet<&'a Path>,
    /// By the common git folder, as a command can name thousands of files.
    doomed: HashMap<PathBuf, bool>,
    /// Submodules that the revision being checked out lacks, each with its superproject.
    pub(super) dropped_submodules: Vec<(Rc<Repo>, PathBuf)>,
    /// The worktrees whose untracked repositories are cleaned away.
    pub(super) cleaned_of_repositories: HashSet<PathBuf>,
    pub(super) by_root: BTreeMap<PathBuf, Draft>,
}

impl<'a> Drafts<'a> {
    pub fn new(
        kind: Kind,
        stakes: impl Iterator<Item = &'a Stake>,
        shared: &'a Shared<'a>,
    ) -> Self {
        let deleted = stakes.filter_map(|stake| match stake {
            Stake::Path(path) => Some(path.as_path()),
            _ => None,
        });
        Self {
            shared,
            kind,
            deleted: deleted.collect(),
            doomed: HashMap::new(),
            dropped_submodules: Vec::new(),
            cleaned_of_repositories: HashSet::new(),
            by_root: BTreeMap::new(),
        }
    }

    pub fn finish(mut self) -> Result<Vec<Draft>> {
        self.add_dropped_submodules()?;
        Ok(self.by_root.into_values().collect())
    }

    /// Whether the command deletes the repository's objects or refs, and a snapshot's with them.
    fn is_doomed(&mut self, repo: &Repo) -> bool {
        *self
            .doomed
            .entry(repo.common_dir.clone())
            .or_insert_with(|| {
                let stores = ["objects", "refs", "reftable"].map(|name| repo.common_dir.join(name));
                self.deleted.iter().any(|path| {
                    path.starts_with(&stores[0])
                        || stores.iter().any(|store| store.starts_with(path))
                })
            })
    }

    pub fn of(&mut self, repo: Rc<Repo>) -> Result<&mut Draft> {
        let root = repo.root.clone();
        let draft = match self.by_root.remove(&root) {
            Some(draft) => draft,
            None => Draft::new(root.clone(), Some(repo.clone()), !self.is_doomed(&repo)),
        };
        Ok(self.by_root.entry(root).or_insert(draft))
    }

    /// The draft of a repository, with all that this kind of snapshot holds in any case.
    pub fn whole_of(&mut self, repo: Rc<Repo>) -> Result<&mut Draft> {
        let (shared, is_quiet) = (self.shared, self.kind == Kind::Quiet);
        let with_refs = self.kind != Kind::Checkpoint;
        let draft = self.of(repo)?;
        if !is_quiet && !draft.is_whole() {
            draft.add_worktree(shared)?;
            if with_refs {
                draft.add_refs()?;
            }
        }
        Ok(draft)
    }

    /// Whatever is in no worktree.
    pub fn outside(&mut self) -> &mut Draft {
        self.by_root
            .entry("/".into())
            .or_insert_with(|| Draft::new("/".into(), None, false))
    }

    /// Starts from the project, if it is a repository that can be read.
    pub fn add_project(&mut self) -> Result<()> {
        let project = &self.shared.setting.places.project;
        let Some(repo) = self.shared.repos.containing(project)? else {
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
            Stake::Git { dir, part } => match self.shared.repos.containing(dir)? {
                Some(repo) if self.is_doomed(&repo) => self.add_outside(&repo.root, need),
                Some(repo) => self.add_git(repo, dir, part, need),
                None => Ok(()),
            },
            Stake::Unknown(cause) => bail!("{cause}"),
        }
    }

    /// The draft that a file belongs to, and its path there.
    fn locate<'p>(&mut self, file: &'p Path) -> Result<(&mut Draft, &'p Path)> {
        let draft = match self
            .shared
            .repos
            .owning(file)
            .filter(|repo| !self.is_doomed(repo))
        {
            Some(repo) => self.of(repo)?,
            None => self.outside(),
        };
        let path = file.strip_prefix(&draft.root)?;
        Ok((draft, path))
    }

    fn add_path(&mut self, file: &Path, need: Need) -> Result<()> {
        // git keeps rewriting this file, so it comes back by its entries, if those can be read.
        if file.ends_with(".git/index")
            && let Ok(Some(repo)) = self.shared.repos.containing(file)
            && !self.is_doomed(&repo)
            && repo.index().is_ok()
        {
            return self.whole_of(repo)?.stake_whole_index();
        }
        let is_routine = need < Need::Required
            && file.file_name().is_some_and(is_rebuildable)
            && !file.is_file();
        let skip = if is_routine {
            Skip::Ignored
        } else {
            Skip::RebuildableBelow
        };
        let shared = self.shared;
        let (draft, path) = self.locate(file)?;
        draft.add_tree(path, need, skip, shared)
    }

    fn add_content(&mut self, file: &Path, need: Need) -> Result<()> {
        let stat = Stat::of(file)?.filter(|stat| stat.is_file() && self.kind == Kind::Quiet);
        if stat.is_none() {
            return self.add_path(file, need);
        }
        let is_also_deleted = file.ancestors().any(|above| self.deleted.contains(above));
        let (draft, path) = self.locate(file)?;
        draft.add(path, stat, need)?.only_if_edited = !is_also_deleted;
        Ok(())
    }

    pub(super) fn add_outside(&mut self, file: &Path, need: Need) -> Result<()> {
        let shared = self.shared;
        self.outside().add_tree(
            file.strip_prefix("/")?,
            need,
            Skip::RebuildableBelow,
            shared,
        )
    }
}
