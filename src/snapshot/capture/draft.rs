//! What one part of a snapshot will hold. Drafting reads no content, so limits are checked before any copy.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::budget::Class;
use super::gaps::Gaps;
use super::groups::Groups;
use super::known::Known;
use super::scan::WorktreeScan;
use crate::git::Repo;
use crate::model::text::path_from;
use crate::platform::disk::Stat;
use crate::platform::paths;
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Content, GapKind, GitState, Stakes};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::saver::LARGE;
use crate::snapshot::store::vault::{Vault, is_clone};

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

/// How much a look does about what is not at stake. What it defers is saved in the background.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// Nothing is about to run, so large files can wait.
    Light,
    #[default]
    Usual,
    /// It also lists every folder, and counts bulk anew.
    Thorough,
    /// It takes as long as it needs, and defers nothing.
    Complete,
}

/// The list of the manifest that an entry goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryList {
    Files,
    InProgress,
    Archive,
}

#[derive(Debug, Clone)]
pub struct Pending {
    /// None for a path that is recorded as absent.
    pub stat: Option<Stat>,
    pub need: Need,
    /// HEAD's blob at this path, until it proves to have another size. If the bytes match, nothing is copied.
    pub head_blob: Option<ObjectId>,
    /// HEAD's blob at this path, if git calls the file unedited.
    pub clean: Option<ObjectId>,
    /// For a clean file, the content in git from which its bytes can be made.
    pub held: Option<Content>,
    /// git tracks it or would, so the repository may learn of it.
    pub is_visible: bool,
    /// It is only being overwritten, and needs no entry if git holds it.
    pub only_if_edited: bool,
    pub is_ignored: bool,
    /// It is listed whatever git holds, so that it can be compared after the call.
    pub is_observed: bool,
    /// The vault has had its content since an earlier look.
    pub saved: Option<blake3::Hash>,
    /// It is too large to copy, and the vault can take a clone.
    pub is_cloned: bool,
    /// It is remembered with its group, and not by itself.
    pub is_grouped: bool,
}

impl Pending {
    pub fn new(stat: Option<Stat>, need: Need) -> Self {
        Self {
            stat,
            need,
            head_blob: None,
            clean: None,
            held: None,
            is_visible: false,
            only_if_edited: false,
            is_ignored: false,
            is_observed: false,
            saved: None,
            is_cloned: false,
            is_grouped: false,
        }
    }

    /// With what HEAD of `repo` has at its path.
    fn of(path: &Path, stat: Option<Stat>, repo: Option<&Repo>, whole: Option<&GitState>) -> Self {
        let mut pending = Self::new(stat, Need::Extra);
        // A repository too broken to read is only a reason to copy.
        let committed = repo.and_then(|repo| repo.committed(path).ok().flatten());
        let Some(leaf) = committed else {
            return pending;
        };
        pending.is_visible = true;
        if stat.is_some_and(|stat| stat.is_file()) && leaf.is_file() {
            pending.head_blob = Some(leaf.id);
            // A whole draft has every edited file from the start, so one that comes later is clean.
            pending.clean = whole.map(|_| leaf.id);
            pending.held = whole.map(|state| state.content_of(leaf.id));
        }
        pending
    }

    /// The bytes to copy, as far as can be told without reading.
    pub fn cost(&self) -> u64 {
        let held = self.held.filter(|_| self.need == Need::Extra);
        match (self.head_blob, self.saved, held) {
            (None, None, None) if !self.is_cloned => self.size(),
            _ => 0,
        }
    }

    pub fn size(&self) -> u64 {
        self.stat.filter(Stat::is_file).map_or(0, |stat| stat.size)
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct FileTotal {
    pub files: usize,
    pub bytes: u64,
}

/// What all drafts of one snapshot share.
pub struct Capture<'a> {
    pub context: SaveContext<'a>,
    pub progress: Progress,
    /// By the system's own clock, which dates files.
    pub started: jiff::Timestamp,
    pub effort: Effort,
    /// A checkpoint or a quiet save, of which no one expects a list of what it left out.
    pub is_routine: bool,
    pub has_required: bool,
}

impl<'a> std::ops::Deref for Capture<'a> {
    type Target = SaveContext<'a>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}

pub struct Draft<'a> {
    pub capture: &'a Capture<'a>,
    pub root: PathBuf,
    pub repo: Option<Rc<Repo>>,
    /// False when the command destroys the object store, so that nothing can be left to it.
    pub relies_on_git: bool,
    /// The command would publish or rewrite `refs/guard/`.
    pub endangers_refs: bool,
    pub pending: BTreeMap<(EntryList, PathBuf), Pending>,
    pub state: Option<GitState>,
    /// `files` stays empty until the draft is filled, and is then set from each [`Pending::need`].
    pub stakes: Stakes,
    /// Commits to keep that no ref names.
    pub tips: Vec<ObjectId>,
    pub gaps: Gaps,
    pub is_watched: bool,
    pub wants_ref: bool,
    /// Without a ref, the objects that it needs are copied to the vault.
    pub has_git_stake: bool,
    pub ignored_saved: FileTotal,
    /// What a script destroys, so that nothing at or below these is deferred.
    pub(super) needed_now: Vec<PathBuf>,
    pub(super) groups: Groups,
    /// Whether the vault can clone from each drive that was tried.
    cloning_drives: HashMap<u64, bool>,
    pub(super) known: Option<Known>,
    pub(super) scan: OnceCell<Rc<WorktreeScan>>,
}

impl<'a> Draft<'a> {
    pub fn new(
        root: PathBuf,
        repo: Option<Rc<Repo>>,
        relies_on_git: bool,
        capture: &'a Capture<'a>,
    ) -> Self {
        Self {
            capture,
            root,
            repo,
            relies_on_git,
            endangers_refs: false,
            pending: BTreeMap::new(),
            state: None,
            stakes: Stakes::default(),
            tips: Vec::new(),
            gaps: Gaps::default(),
            is_watched: false,
            wants_ref: false,
            has_git_stake: false,
            ignored_saved: FileTotal::default(),
            needed_now: Vec::new(),
            groups: Groups::default(),
            cloning_drives: HashMap::new(),
            known: None,
            scan: OnceCell::new(),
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
        self.state.as_ref().is_some_and(|state| state.is_whole)
    }

    pub fn location(&self, list: EntryList, path: &Path) -> PathBuf {
        match (list, &self.repo) {
            (EntryList::InProgress, Some(repo)) => repo.git_dir.join(path),
            (EntryList::Archive, Some(repo)) => repo.common_dir.join(path),
            _ => paths::joined(&self.root, path),
        }
    }

    /// Adds a path of the worktree, or raises its need.
    pub fn add(&mut self, path: &Path, stat: Option<Stat>, need: Need) -> &mut Pending {
        let whole = self.state.as_ref().filter(|state| state.is_whole);
        let repo = self.repo.as_deref().filter(|_| self.relies_on_git);
        let entry = self.pending.entry((EntryList::Files, path.to_owned()));
        let pending = entry.or_insert_with(|| Pending::of(path, stat, repo, whole));
        pending.need = pending.need.max(need);
        pending.only_if_edited = false;
        pending
    }

    /// Deals with something that cannot be saved, according to its need.
    pub fn give_up(&mut self, file: &Path, need: Need, cause: impl Display) -> Result<()> {
        let name = path_from(&self.capture.places.project, file);
        match need {
            Need::Required => bail!("cannot save {name}: {cause}"),
            Need::Wanted => self.gaps.unsaved.push(format!("{name} ({cause})")),
            Need::Extra if self.capture.is_routine => {}
            Need::Extra => self.gaps.skipped.push(format!("{name} ({cause})")),
        }
        if let Ok(path) = file.strip_prefix(&self.root) {
            self.leave_out(path, GapKind::Unsaved, cause);
        }
        Ok(())
    }

    /// Like [`Draft::give_up`], for a file that was drafted.
    pub fn fail(&mut self, file: &Path, pending: &Pending, cause: impl Display) -> Result<()> {
        match file.strip_prefix(&self.root) {
            Ok(path) if pending.is_ignored && pending.need == Need::Extra => {
                self.leave_out(path, GapKind::Unsaved, cause)
            }
            _ => self.give_up(file, pending.need, cause)?,
        }
        Ok(())
    }

    pub fn drop_pending(&mut self, key: &(EntryList, PathBuf), cause: impl Display) -> Result<()> {
        let (file, pending) = (self.location(key.0, &key.1), self.pending.remove(key));
        pending.map_or(Ok(()), |pending| self.fail(&file, &pending, cause))
    }

    /// Leaves out what no snapshot holds, and no one would miss.
    pub fn pass_over(&mut self, file: &Path, cause: &str, is_listed: bool) {
        let name = path_from(&self.capture.places.project, file);
        if is_listed {
            self.gaps.skipped.push(format!("{name} ({cause})"));
        }
        if let Ok(path) = file.strip_prefix(&self.root) {
            self.leave_out(path, GapKind::Harmless, cause);
        }
    }

    pub fn leave_out(&mut self, path: &Path, kind: GapKind, cause: impl Display) {
        self.gaps.leave_out(path, kind, cause.to_string());
    }

    /// Adds an ignored file, or one of a folder with no repository, unless the draft has it.
    pub fn add_unlisted(&mut self, path: PathBuf, stat: Stat) -> &mut Pending {
        let pending = Pending {
            is_ignored: self.repo.is_some(),
            ..Pending::new(Some(stat), Need::Extra)
        };
        self.pending
            .entry((EntryList::Files, path))
            .or_insert(pending)
    }

    /// Whether git does not look after this file.
    pub fn is_unlisted(&self, pending: &Pending) -> bool {
        pending.is_ignored || self.repo.is_none()
    }

    pub fn count_ignored(&mut self, size: u64) {
        self.ignored_saved.files += 1;
        self.ignored_saved.bytes += size;
    }

    /// Whether the vault has this file as a clone, or can take it as one.
    pub fn can_clone(&mut self, path: &Path, stat: &Stat) -> bool {
        if stat.size <= LARGE || stat.is_placeholder {
            return false;
        }
        let vault = Vault::of(self.capture.places);
        if self.is_watched
            && let Some(name) = self.known().recall(path, stat)
        {
            return is_clone(&name);
        }
        let file = self.location(EntryList::Files, path);
        *self
            .cloning_drives
            .entry(stat.device)
            .or_insert_with(|| vault.can_clone(&file))
    }

    /// Leaves files that are not at stake to a look with more time. They are in order.
    pub fn defer(&mut self, files: Vec<(PathBuf, Pending)>) {
        const CAUSE: &str = "being saved in the background";
        let (mut output, mut unlisted) = (Vec::new(), Vec::new());
        for (path, pending) in files {
            let is_output = super::budget::class_of(self, &path, &pending) == Class::Output;
            // Large build output alone starts no background save, since every call may build it anew.
            self.gaps.wants_more_time |=
                !is_output || pending.size() <= LARGE || self.capture.effort >= Effort::Thorough;
            if is_output {
                output.push(path);
            } else if self.is_unlisted(&pending) {
                unlisted.push(path);
            } else {
                if !self.capture.is_routine {
                    let name = path_from(&self.capture.places.project, &self.root.join(&path));
                    self.gaps
                        .skipped
                        .push(format!("{name} (there was no time)"));
                }
                self.leave_out(&path, GapKind::Deferred, CAUSE);
            }
        }
        self.gaps
            .leave_out_untracked(output, GapKind::Output, CAUSE);
        self.gaps
            .leave_out_untracked(unlisted, GapKind::Deferred, CAUSE);
    }

    pub fn known(&mut self) -> &mut Known {
        let load = || {
            Known::load(
                Vault::of(self.capture.places),
                &self.root,
                self.capture.started,
            )
        };
        self.known.get_or_insert_with(load)
    }
}
