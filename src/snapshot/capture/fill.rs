//! Turns a draft into a part, by reading its files in parallel.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::budget::rank;
use super::draft::{Capture, Draft, EntryList, Need, Pending};
use super::groups;
use super::known::Fact;
use crate::config::EXCLUDED;
use crate::snapshot::progress::Progress;
use crate::snapshot::store::saver::{ATTEMPTS, Failure, FileSaver, Kept, LARGE, RefStore};

use crate::platform::disk::Stat;
use crate::snapshot::git_write::portable::is_valid_in_tree;
use crate::snapshot::git_write::ref_pack::RefPack;
use crate::snapshot::model::{Content, Entry, GapKind, MirroredAs, Part, Value};
use crate::snapshot::sqlite;

struct Job {
    list: EntryList,
    path: PathBuf,
    file: PathBuf,
    pending: Pending,
    /// The repository may learn its name.
    is_in_tree: bool,
    /// The repository may learn its content.
    may_enter_repository: bool,
    outcome: Option<Result<Kept, Failure>>,
}

pub struct Filled {
    pub part: Part,
    pub in_tree: BTreeSet<PathBuf>,
}

/// With a `pack`, content that git may see goes there. What is not at stake has a time of its own.
pub fn fill(
    draft: &mut Draft,
    saver: &FileSaver<'_>,
    pack: Option<&RefPack>,
    time_for_the_rest: &Progress,
) -> Result<Filled> {
    let mut jobs = jobs(draft, pack.is_some())?;
    let store = draft.repo.as_ref().zip(pack).map(|(repo, pack)| RefStore {
        pack,
        hash: repo.hash(),
        with_copy: draft.is_watched,
        masker: draft.capture.masker(),
    });
    let read = |job: &mut Job| job.read(saver, store);
    let read_in_time = |job: &mut Job| match time_for_the_rest.check() {
        Err(error) if job.pending.need == Need::Extra => {
            job.outcome = Some(Err(Failure::Reading(error)))
        }
        _ => read(job),
    };
    let mut unread: Vec<_> = jobs
        .iter_mut()
        .filter(|job| job.outcome.is_none())
        .collect();
    // If time runs out, it should run out on what matters least.
    unread.sort_by_cached_key(|job| rank(draft, &job.path, &job.pending));
    // A few files are read sooner than threads start.
    match unread.len() {
        ..8 => unread.into_iter().for_each(read_in_time),
        _ => unread.into_iter().par_bridge().for_each(read_in_time),
    }
    settle_databases(&mut jobs, read);

    let mut filled = Filled {
        part: Part {
            root: draft.root.clone(),
            git: draft.state.take(),
            stakes: std::mem::take(&mut draft.stakes),
            is_watched: draft.is_watched,
            ..Part::default()
        },
        in_tree: BTreeSet::new(),
    };
    let mut deferred = Vec::new();
    for mut job in jobs {
        match job.outcome.take().unwrap_or(Ok((Value::Absent, None))) {
            Ok(kept) => filled.add(job, kept, draft),
            Err(Failure::Reading(error)) if error.kind() == ErrorKind::NotFound => {}
            Err(Failure::Writing(error)) if error.kind() != ErrorKind::TimedOut => {
                return Err(error).context("cannot write the snapshot");
            }
            Err(failure) => {
                let error = std::io::Error::from(failure);
                let can_wait = draft.is_watched
                    && job.pending.need == Need::Extra
                    && job.list == EntryList::Files;
                if can_wait && error.kind() == ErrorKind::TimedOut {
                    if job.pending.size() > 8 * LARGE {
                        draft.known().learn_that(&job.path, Fact::TakesTooLong);
                    }
                    deferred.push((job.path, job.pending));
                } else {
                    draft.fail(&job.file, &job.pending, error)?;
                }
            }
        }
    }
    draft.defer(deferred);
    groups::gather(draft, &mut filled.part, &saver.batch).context("cannot write the snapshot")?;
    if let Some(repo) = &draft.repo {
        filled.part.repository = draft.relies_on_git.then(|| repo.common_dir.clone());
        filled.part.mirrored_as = draft.is_watched.then(|| MirroredAs {
            common_dir: repo.common_dir.clone(),
            git_dir: repo.git_dir.clone(),
        });
    }
    let mut seen = HashSet::new();
    draft.gaps.skipped.retain(|gap| seen.insert(gap.clone()));
    filled.part.stakes.skipped = [&draft.gaps.unsaved[..], &draft.gaps.skipped].concat();
    if draft.is_watched || draft.root.parent().is_some() {
        filled.part.gaps = draft.gaps.take(draft.repo.as_deref());
    }
    Ok(filled)
}

impl Job {
    fn read(&mut self, saver: &FileSaver<'_>, store: Option<RefStore<'_>>) {
        let store = if self.may_enter_repository {
            store
        } else {
            None
        };
        let read = |stat| {
            if self.pending.is_cloned {
                saver.keep_as_clone(&self.file, &stat)
            } else {
                saver.keep(&self.file, &stat, self.pending.head_blob, store)
            }
        };
        self.outcome = self.pending.stat.map(read);
    }

    /// None for a file that is at stake, which is always read.
    fn value_without_reading(&self) -> Option<Kept> {
        let Some(Stat { mode, .. }) = self.pending.stat else {
            return Some((Value::Absent, None));
        };
        let saved = self.pending.saved.filter(|_| !self.may_enter_repository);
        let content = self.pending.held.or(saved.map(Content::Vault))?;
        (self.pending.need == Need::Extra).then_some((Value::File { mode, content }, None))
    }
}

/// Reads a database and its companions again until the database has stood still throughout.
fn settle_databases(jobs: &mut [Job], read: impl Fn(&mut Job)) {
    let mut units = HashMap::<PathBuf, Vec<usize>>::new();
    for (at, job) in jobs.iter().enumerate() {
        if let Some(database) = sqlite::database_of(&job.file) {
            units.entry(database).or_default().push(at);
        }
    }
    if units.is_empty() {
        return;
    }
    for at in 0..jobs.len() {
        let Some(companions) = units
            .get(&jobs[at].file)
            .filter(|_| jobs[at].pending.size() > 0)
        else {
            continue;
        };
        let members = || [at].into_iter().chain(companions.iter().copied());
        let is_still = |job: &Job| Stat::of(&job.file).is_ok_and(|now| now == job.pending.stat);
        for _ in 0..ATTEMPTS {
            if is_still(&jobs[at]) {
                break;
            }
            for member in members() {
                jobs[member].pending.stat = Stat::of(&jobs[member].file).ok().flatten();
                read(&mut jobs[member]);
            }
        }
        let has_failed = |job: &Job| matches!(&job.outcome, Some(Err(Failure::Reading(error))) if error.kind() != ErrorKind::NotFound);
        if !is_still(&jobs[at]) || members().any(|member| has_failed(&jobs[member])) {
            for member in members() {
                if !matches!(jobs[member].outcome, Some(Err(_))) {
                    jobs[member].outcome = Some(Err(Failure::keeps_changing()));
                }
            }
        }
    }
}

fn jobs(draft: &mut Draft, has_ref: bool) -> Result<Vec<Job>> {
    let capture = draft.capture;
    let repo = draft.repo.clone().filter(|repo| has_ref && !repo.is_bare());
    let mut is_filtered = repo.as_ref().map(|repo| repo.filter_test()).transpose()?;
    let pendings = std::mem::take(&mut draft.pending);
    let is_orphan = |path: &Path| {
        sqlite::database_of(path).is_some_and(|database| {
            draft.gaps.has(&database) && !pendings.contains_key(&(EntryList::Files, database))
        })
    };
    let orphans: Vec<_> = pendings
        .keys()
        .filter(|(_, path)| is_orphan(path))
        .cloned()
        .collect();
    let mut jobs = Vec::with_capacity(pendings.len());
    for ((list, path), mut pending) in pendings {
        let (file, stat) = (draft.location(list, &path), pending.stat);
        if stat.is_some_and(|stat| !stat.is_file() && !stat.is_folder() && !stat.is_link()) {
            draft.pass_over(
                &file,
                "a FIFO, socket or device",
                pending.need > Need::Extra || !pending.is_ignored,
            );
            continue;
        }
        if pending.need == Need::Extra && orphans.iter().any(|(_, orphan)| *orphan == path) {
            draft.leave_out(&path, GapKind::Harmless, "its database is not saved");
            continue;
        }
        if list == EntryList::Files && !pending.is_visible && !pending.is_ignored {
            pending.is_ignored = draft.repo.as_ref().is_some_and(|repo| {
                repo.ignores(&path, stat.is_some_and(|it| it.is_folder()))
                    .unwrap_or(false)
            });
            if pending.is_ignored
                && pending.need == Need::Extra
                && pending.size() > 0
                && is_excluded(&file, capture)
            {
                draft.leave_out(&path, GapKind::Excluded, EXCLUDED);
                continue;
            }
        }
        // `git fsck` objects to a tree in which one of these is a link.
        let names = [".gitmodules", ".gitignore", ".gitattributes", ".mailmap"];
        let is_refused = stat.is_some_and(|stat| stat.is_link())
            && names.iter().any(|name| path.ends_with(name));
        let is_in_tree = has_ref && pending.is_visible && is_valid_in_tree(&path) && !is_refused;
        let mut may_enter_repository = is_in_tree && stat.is_some_and(|stat| stat.is_file());
        if may_enter_repository
            && list == EntryList::Files
            && let Some(is_filtered) = &mut is_filtered
        {
            may_enter_repository =
                !capture.secrets.is_secret(&file, capture.places) && !is_filtered(&path)?;
        }
        let mut job = Job {
            list,
            path,
            file,
            pending,
            is_in_tree,
            may_enter_repository,
            outcome: None,
        };
        job.outcome = job.value_without_reading().map(Ok);
        jobs.push(job);
    }
    Ok(jobs)
}

fn is_excluded(file: &Path, capture: &Capture<'_>) -> bool {
    let (selection, places) = (&capture.limits.selection, capture.places);
    !selection.ignored || selection.excludes(file, &places.project, places)
}

impl Filled {
    fn add(&mut self, job: Job, (value, blob): Kept, draft: &mut Draft) {
        let Job { pending, list, .. } = job;
        let is_held = pending
            .head_blob
            .is_some_and(|id| value.content() == Some(Content::Git(id)));
        let needs_no_save = pending.only_if_edited && is_held;
        if needs_no_save && !draft.is_watched && !pending.is_observed {
            return;
        }
        if job.is_in_tree && list == EntryList::Files {
            self.in_tree.insert(job.path.clone());
        }
        let is_at_stake = pending.need > Need::Extra && !needs_no_save;
        if is_at_stake && list == EntryList::Files {
            self.part.stakes.files.insert(job.path.clone());
        }
        self.part.stakes.in_ref.extend(value.in_vault().zip(blob));
        let entry = Entry {
            path: job.path,
            value,
            clean: pending.clean,
            ignored: pending.is_ignored,
        };
        if let (Some(stat), None, Some(Content::Vault(hash))) =
            (pending.stat, pending.saved, entry.value.content())
            && draft.is_watched
            && !pending.is_grouped
        {
            draft.known().learn(&entry.path, &stat, hash);
        }
        if entry.ignored
            && !is_at_stake
            && entry.value.content().is_some()
            && !entry.path.ends_with(".git")
        {
            draft.count_ignored(pending.size());
        }
        match (list, &mut self.part.git) {
            (EntryList::InProgress, Some(state)) => state.in_progress.push(entry),
            (EntryList::Archive, _) => self.part.stakes.archive.push(entry),
            _ => self.part.files.push(entry),
        }
    }
}
