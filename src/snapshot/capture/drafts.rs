//! Hands each stake to the draft of the worktree that it is in.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::draft::{Draft, Need, Shared};
use super::paths::Skip;
use super::worktree_stakes::dropped_submodules;
use crate::disk::{self, Stat, if_present};
use crate::places::resolve;
use crate::repo::Repo;
use crate::repo::pathspec::Pathspec;
use crate::rules::is_rebuildable;
use crate::snapshot::{Kind, remote};
use crate::stake::{GitStake, Stake};

pub struct Drafts<'a> {
    shared: &'a Shared<'a>,
    kind: Kind,
    /// Every path that the command deletes.
    deleted: HashSet<&'a Path>,
    /// By the common git folder, as a command can name thousands of files.
    doomed: HashMap<PathBuf, bool>,
    /// Submodules that the revision being checked out lacks, each with its superproject.
    dropped_submodules: Vec<(Rc<Repo>, PathBuf)>,
    /// The worktrees whose untracked repositories are cleaned away.
    cleaned_of_repositories: HashSet<PathBuf>,
    by_root: BTreeMap<PathBuf, Draft>,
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
        // git deletes such a checkout when it recurses, which has stakes of its own, or in a `clean -ff`.
        let need = if self.kind == Kind::Quiet {
            Need::Wanted
        } else {
            Need::Required
        };
        for (repo, path) in std::mem::take(&mut self.dropped_submodules) {
            let (shared, folder) = (self.shared, repo.root.join(&path));
            let recursed = self
                .by_root
                .get(&folder)
                .and_then(|draft| draft.repo.clone());
            if recursed.is_some() || self.cleaned_of_repositories.contains(&repo.root) {
                self.of(repo)?
                    .add_tree(&path, need, Skip::RebuildableBelow, shared)?;
            }
            if let Some(submodule) = recursed {
                self.add_outside(&submodule.git_dir.join("config"), need)?;
                let mut all = Pathspec::new(&submodule, &submodule.root, &[])?;
                self.of(submodule)?.stake_tracked(&mut all, need, shared)?;
            }
        }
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

    /// A repository and the submodules checked out in it, at any depth, as far as time allows.
    pub fn with_submodules(&mut self, top: Rc<Repo>) -> Result<Vec<Rc<Repo>>> {
        let shared = self.shared;
        let (mut found, mut queue) = (Vec::new(), vec![top]);
        while let Some(repo) = queue.pop() {
            let look = self.of(repo.clone())?.look(shared)?;
            let folders = look
                .survey
                .submodules
                .iter()
                .map(|path| repo.root.join(path));
            for folder in folders.filter(|folder| folder.join(".git").exists()) {
                let mut open = || {
                    ensure!(
                        !shared.pace.is_half_over(),
                        "there was no time for this submodule"
                    );
                    let submodule = shared.repos.containing(&folder)?;
                    let submodule = submodule.filter(|submodule| submodule.root == folder);
                    let submodule = submodule.context("it is no repository")?;
                    self.of(submodule.clone())?.look(shared).map(|_| submodule)
                };
                match open() {
                    Ok(submodule) => queue.push(submodule),
                    Err(error) => self.of(repo.clone())?.give_up(
                        &folder,
                        Need::Extra,
                        format!("{error:#}"),
                        shared,
                    )?,
                }
            }
            found.push(repo);
        }
        Ok(found)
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

    fn add_outside(&mut self, file: &Path, need: Need) -> Result<()> {
        let shared = self.shared;
        self.outside().add_tree(
            file.strip_prefix("/")?,
            need,
            Skip::RebuildableBelow,
            shared,
        )
    }

    fn add_git(&mut self, repo: Rc<Repo>, dir: &Path, stake: &GitStake, need: Need) -> Result<()> {
        let shared = self.shared;
        let spec = |pathspecs: &[String]| Pathspec::new(&repo, dir, pathspecs);
        let draft = self.whole_of(repo.clone())?;
        match stake {
            GitStake::Edits { pathspecs, source } => {
                draft.stake_edits(&mut spec(pathspecs)?, source.as_deref(), need, shared)?;
                let Some(source) = source else { return Ok(()) };
                draft.add_what_a_fetch_may_bring(source, shared)?;
                self.note_dropped_submodules(&repo, source)
            }
            GitStake::Tracked { pathspecs } => {
                draft.stake_tracked(&mut spec(pathspecs)?, need, shared)
            }
            GitStake::Staged { pathspecs } => draft.stake_staged(&mut spec(pathspecs)?),
            GitStake::Untracked { pathspecs, nested } => {
                draft.stake_untracked(&mut spec(pathspecs)?, *nested, need, shared)?;
                self.cleaned_of_repositories
                    .extend(nested.then(|| repo.root.clone()));
                Ok(())
            }
            GitStake::Ignored { pathspecs, nested } => {
                draft.stake_ignored(&mut spec(pathspecs)?, *nested, need, shared)
            }
            GitStake::PerhapsIgnored { pathspecs, nested } => {
                draft.stake_perhaps_ignored(&mut spec(pathspecs)?, *nested, need, shared)
            }
            GitStake::IgnoredInTheWayOf(revision) => {
                draft.stake_ignored_in_the_way(revision, need, shared)?;
                self.note_dropped_submodules(&repo, revision)
            }
            GitStake::Stash => draft.stake_stash(),
            GitStake::Head => draft.state().map(|state| state.scope.head = true),
            GitStake::CurrentBranch => draft.stake_current_branch(need),
            GitStake::Ref(name) => draft.stake_ref(name.as_str().into(), need),
            GitStake::Operation => draft.stake_operation(need, shared),
            GitStake::Unreachable => draft.stake_unreachable(need),
            GitStake::History => {
                draft.endangers_refs = true;
                draft.stake_history(need, shared)
            }
            GitStake::Remote {
                remote,
                refspecs,
                every_ref,
                mirror,
            } => {
                let (remote, tips) = remote::tips(&repo, remote.as_deref(), refspecs, *every_ref)?;
                draft.endangers_refs |= mirror;
                draft
                    .gaps
                    .caveats
                    .push(remote::caveat(&repo, &remote, &tips, refspecs, *every_ref)?);
                draft.state().map(|state| state.remote.extend(tips))
            }
            GitStake::Submodules { pathspecs } => {
                let git_dirs = draft.stake_submodules(&mut spec(pathspecs)?, need, shared)?;
                git_dirs
                    .iter()
                    .try_for_each(|git_dir| self.add_outside(&git_dir.join("config"), need))
            }
            GitStake::Worktree(root) => self.add_worktree(&repo, root, need),
            GitStake::StaleWorktrees => {
                let mut stale = worktree_records(&repo)?;
                stale.retain(|(_, root)| !root.join(".git").exists());
                let head = |record| Repo::at(record).ok()?.head_commit().ok()?;
                draft
                    .tips
                    .extend(stale.iter().filter_map(|(record, _)| head(record)));
                stale
                    .iter()
                    .try_for_each(|(record, _)| self.add_outside(record, need))
            }
        }
    }

    fn note_dropped_submodules(&mut self, repo: &Rc<Repo>, revision: &str) -> Result<()> {
        let dropped = dropped_submodules(repo, revision)?.into_iter();
        (self.dropped_submodules).extend(dropped.map(|path| (repo.clone(), path)));
        Ok(())
    }

    fn add_worktree(&mut self, repo: &Repo, root: &Path, need: Need) -> Result<()> {
        let shared = self.shared;
        for (record, _) in worktree_records(repo)?
            .iter()
            .filter(|(_, found)| found == root)
        {
            self.add_outside(record, need)?;
            // As its own part, it leaves its clean files to git, and its ref keeps its HEAD and index.
            match shared
                .repos
                .containing(root)
                .ok()
                .flatten()
                .filter(|linked| linked.root == root)
            {
                Some(linked) => self.whole_of(linked)?.add_tree(
                    Path::new(""),
                    need,
                    Skip::RebuildableBelow,
                    shared,
                )?,
                None => self.add_outside(root, need)?,
            }
        }
        Ok(())
    }
}

/// git's folder for each linked worktree, and where that worktree is.
fn worktree_records(repo: &Repo) -> Result<Vec<(PathBuf, PathBuf)>> {
    let folder = repo.common_dir.join("worktrees");
    let records = if_present(disk::list(&folder))?
        .unwrap_or_default()
        .into_iter()
        .map(|name| folder.join(name));
    let with_root = |record: PathBuf| {
        let link = std::fs::read(record.join("gitdir")).unwrap_or_default();
        let dot_git = resolve(&record.join(crate::repo::as_path(link.trim_ascii_end())));
        (record, dot_git.parent().unwrap_or(&dot_git).to_owned())
    };
    Ok(records.map(with_root).collect())
}
