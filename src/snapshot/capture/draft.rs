//! What one part of a snapshot will hold. Drafting reads no content, so limits are checked before any copy.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::objs::FindHeader;

use super::look::Look;
use crate::disk::Stat;
use crate::repo::{Repo, Repos};
use crate::snapshot::Setting;
use crate::snapshot::manifest::GitState;
use crate::snapshot::pace::Pace;
use crate::text::path_from;

/// What happens when something cannot be saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It is not at stake. The snapshot notes the gap.
    Extra,
    /// The command runs, with a warning.
    Wanted,
    /// The snapshot fails.
    Required,
}

/// The list of the manifest that an entry goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shelf {
    Files,
    Operation,
    Archive,
}

#[derive(Debug, Clone)]
pub struct Pending {
    /// None for a path that is recorded as absent.
    pub stat: Option<Stat>,
    pub need: Need,
    /// HEAD's blob at this path, if it has the file's size. If the bytes match too, nothing is copied.
    pub known: Option<ObjectId>,
    /// HEAD's blob at this path, if git calls the file unedited.
    pub clean: Option<ObjectId>,
    /// git tracks it or would, so the repository may learn of it.
    pub is_visible: bool,
    /// It is only being overwritten, and needs no entry if git holds it.
    pub only_if_edited: bool,
    /// It is at stake only if the command turns out to delete it.
    pub if_missing: bool,
}

impl Pending {
    pub fn new(stat: Option<Stat>, need: Need) -> Self {
        Self {
            stat,
            need,
            known: None,
            clean: None,
            is_visible: false,
            only_if_edited: false,
            if_missing: false,
        }
    }

    /// The bytes to copy, as far as can be told without reading.
    pub fn cost(&self) -> u64 {
        self.stat
            .filter(|stat| stat.is_file() && self.known.is_none())
            .map_or(0, |stat| stat.size)
    }
}

/// What all drafts of one snapshot share.
pub struct Shared<'a> {
    pub setting: Setting<'a>,
    pub repos: &'a Repos,
    pub pace: Pace,
}

pub struct Draft {
    pub root: PathBuf,
    pub repo: Option<Rc<Repo>>,
    /// False when the command destroys the object store, so that nothing can be left to it.
    pub relies_on_git: bool,
    /// The command would publish or rewrite `refs/guard/`.
    pub endangers_refs: bool,
    pub pending: BTreeMap<(Shelf, PathBuf), Pending>,
    pub state: Option<GitState>,
    /// Commits to keep that no ref names.
    pub tips: Vec<ObjectId>,
    pub gaps: Gaps,
    pub(super) look: OnceCell<Rc<Look>>,
}

#[derive(Debug, Default)]
pub struct Gaps {
    /// Left out by design, or not at stake.
    pub skipped: Vec<String>,
    /// At stake, and not saved.
    pub unsaved: Vec<String>,
    pub caveats: Vec<String>,
}

impl Draft {
    pub fn new(root: PathBuf, repo: Option<Rc<Repo>>, relies_on_git: bool) -> Self {
        Self {
            root,
            repo,
            relies_on_git,
            endangers_refs: false,
            pending: BTreeMap::new(),
            state: None,
            tips: Vec::new(),
            gaps: Gaps::default(),
            look: OnceCell::new(),
        }
    }

    pub fn repo(&self) -> Result<Rc<Repo>> {
        self.repo.clone().context("there is no repository here")
    }

    pub fn state(&mut self) -> Result<&mut GitState> {
        let state = match self.state.take() {
            Some(state) => state,
            None => GitState::new(self.repo()?.refs()?),
        };
        Ok(self.state.insert(state))
    }

    pub fn is_whole(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.scope.whole)
    }

    pub fn location(&self, shelf: Shelf, path: &Path) -> PathBuf {
        match (shelf, &self.repo) {
            (Shelf::Operation, Some(repo)) => repo.git_dir.join(path),
            (Shelf::Archive, Some(repo)) => repo.common_dir.join(path),
            _ => self.root.join(path).components().collect(),
        }
    }

    /// Adds a path of the worktree, or raises its need.
    pub fn add(&mut self, path: &Path, stat: Option<Stat>, need: Need) -> Result<&mut Pending> {
        let key = (Shelf::Files, path.to_owned());
        let mut pending = match self.pending.remove(&key) {
            Some(pending) => pending,
            None => self.describe(path, stat)?,
        };
        pending.need = pending.need.max(need);
        pending.only_if_edited = false;
        pending.if_missing &= need == Need::Extra;
        Ok(self.pending.entry(key).or_insert(pending))
    }

    fn describe(&self, path: &Path, stat: Option<Stat>) -> Result<Pending> {
        let mut pending = Pending::new(stat, Need::Extra);
        let Some(repo) = self.repo.as_ref().filter(|_| self.relies_on_git) else {
            return Ok(pending);
        };
        // A repository too broken to read is only a reason to copy.
        let Some(leaf) = repo.committed(path).ok().flatten() else {
            return Ok(pending);
        };
        pending.is_visible = true;
        if let Some(stat) = stat.filter(|stat| stat.is_file() && leaf.is_file()) {
            let size = repo
                .objects
                .try_header(&leaf.id)
                .ok()
                .flatten()
                .map(|header| header.size);
            pending.known = (size == Some(stat.size)).then_some(leaf.id);
            // A whole draft has every edited file from the start, so one that comes later is clean.
            pending.clean = self.is_whole().then_some(leaf.id);
        }
        Ok(pending)
    }

    /// Deals with something that cannot be saved, according to its need.
    pub fn give_up(
        &mut self,
        file: &Path,
        need: Need,
        cause: impl Display,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let name = path_from(&shared.setting.places.project, file);
        match need {
            Need::Required => bail!("cannot save {name}: {cause}"),
            Need::Wanted => self.gaps.unsaved.push(format!("{name} ({cause})")),
            Need::Extra => self.gaps.skipped.push(format!("{name} ({cause})")),
        }
        Ok(())
    }
}
