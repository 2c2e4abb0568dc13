//! A revert is an operation too: it is saved before its first write, and finished after its last.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::objs::Exists;
use rayon::prelude::*;

use super::file_plan;
use super::git_plan::GitPlan;
use super::{Plan, Selection};
use crate::git::Repo;
use crate::git::index::leaf_of;
use crate::platform::disk::{self, Stat};
use crate::platform::paths::root_of;
use crate::platform::{OrLog, clock};
use crate::snapshot::capture::{attach, new_operation};
use crate::snapshot::context::Request;
use crate::snapshot::kinds::is_same_root;
use crate::snapshot::model::{
    Change, Changes, Content, End, Entry, FileChange, GitChange, GitState, Kind, Move, Operation,
    Part, Reverted, Section, Snapshot, Value, WholeStake, summary,
};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::events::{Event, Revert};
use crate::snapshot::store::saver::FileSaver;
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::Vault;
use crate::snapshot::store::{open_call, rescue};

/// The earlier tries at this revert that were stopped, oldest first.
pub fn unfinished(selection: &Selection, vault: &Vault) -> Vec<Operation> {
    let is_same = |it: &Reverted| it.is_same(&selection.reverts);
    let stored = vault
        .unfinished_reverts()
        .into_iter()
        .filter_map(|id| vault.load_without_state(&id).or_log()?);
    let mut tries: Vec<_> = stored
        .map(|it| it.operation)
        .filter(|it| it.reverts.as_ref().is_some_and(is_same))
        .collect();
    tries.sort_by_key(|it| it.number);
    tries
}

/// A revert whose writes are done. Until this is dropped, the same command run again still means this revert.
pub struct Applied {
    /// The snapshot that undoes it, if it changed anything that can be undone.
    pub way_back: Option<String>,
    /// What did not come back.
    pub refusals: Vec<String>,
    pub(super) marks: Vec<PathBuf>,
}

impl Drop for Applied {
    fn drop(&mut self) {
        for mark in &self.marks {
            disk::if_present(disk::remove_file(mark)).or_log();
        }
    }
}

/// Returns the id of a snapshot of all that the plan is about to change.
pub fn save(plan: &Plan, vault: &Vault) -> Result<String> {
    let _in_use = vault.enter()?;
    let progress = Progress::unlimited();
    let saver = FileSaver::new(vault, &progress);
    let sources = &plan.selection.sources;
    let mut changes = Changes {
        files: file_changes(plan, &saver)?,
        taken: plan.selection.changes.taken.clone(),
        ..Changes::default()
    };
    // Moves come after all else, in this revert and in the one that undoes it.
    for moved in &plan.files.moves {
        changes.relocate(&moved.from, &moved.to);
    }
    changes.moves = plan.files.moves.clone();
    let last_try = plan.tries.last();
    let earlier = last_try.map_or(Ok(Changes::default()), |it| vault.changes(it))?;
    add_earlier_files(&mut changes, earlier.files, earlier.moves);
    let mut parts = parts_of(&changes.files, sources, &plan.selection.operation.project)?;
    for git in plan.git.iter().filter(|git| !git.only_adds_history()) {
        let repo = git.repo(sources);
        // The worktree that the main one stood in for is about to exist, and to go again on the way back.
        let stands_in = sources.at(&git.change.root).is_some_and(|it| it.stands_in);
        let root = if stands_in {
            &repo.root
        } else {
            &git.change.root
        };
        let change = git_change(git, root);
        let part = parts.entry(root.clone()).or_insert_with(|| Part::at(root));
        add_git_state(part, git, &change);
        part.stakes.archive.extend(rescue::archive(
            repo,
            &dropped_objects(repo, git)?,
            vault,
            &saver,
        )?);
        part.repository = Some(repo.common_dir.clone());
        changes.git.push(change);
    }
    let stopped = last_try.map_or(Ok(None), |it| vault.load(&it.id))?;
    let old_parts = stopped.into_iter().flat_map(|it| it.parts);
    for old in old_parts.filter(|it| it.git.is_some()) {
        let part = parts
            .entry(old.root.clone())
            .or_insert_with(|| Part::at(&old.root));
        part.git = old.git;
        part.repository = old.repository;
        part.stakes.archive.extend(old.stakes.archive);
    }
    for git in earlier.git {
        add_earlier_git(&mut changes, git);
    }
    let parts = Vec::from_iter(parts.into_values());

    let reverts = Reverted {
        finishes: plan.tries.iter().map(|it| it.id.clone()).collect(),
        ..plan.selection.reverts.clone()
    };
    let command = format!("guard {} {}", reverts.verb(), reverts.id);
    let request = Request {
        kind: Kind::Restore,
        command: &command,
        ..Request::CHECKPOINT
    };
    let mut operation = new_operation(request, vault, &plan.selection.operation.project);
    operation.summary = summary::of_stake(&parts);
    let present = plan.others.iter().map(|it| it.save_present(&saver.batch));
    let mut present = present.collect::<Result<Vec<_>>>()?.concat();
    // The way back leads to before the first try.
    let earlier = last_try
        .map(|it| it.attachments.clone())
        .unwrap_or_default();
    present.retain(|it| earlier.iter().all(|first| !is_same_root(first, it)));
    attach(&mut operation, [earlier, present].concat())?;
    operation.reverts = Some(reverts);
    // A redo, and the undo of the rest, merge from what this one made.
    let results = changes
        .files
        .iter()
        .chain(&changes.taken)
        .filter_map(|it| vault.held(it.after.content()?));
    Vec::from_iter(results)
        .par_iter()
        .try_for_each(|bytes| saver.batch.add(bytes).map(drop))?;
    let end = End::new(
        operation.number,
        clock::now(),
        saver.batch.add_changes(&changes)?,
    );
    operation.end = Some(end.listing(&changes, &operation.project));
    saver.batch.commit()?;
    File::create(vault.unfinished_mark(&operation.id))?;
    disk::flush(&[vault.unfinished_mark("")])?;
    let mut snapshot = Snapshot::new(operation, parts);
    vault.store(&mut snapshot)?;
    let Operation {
        id, time, project, ..
    } = snapshot.operation;
    open_call::note_restore(vault, &id);
    Revert {
        time,
        way_back: id.clone(),
    }
    .add(vault, &project);
    Ok(id)
}

/// The way back from a revert that took several tries leads to before the first.
fn add_earlier_files(changes: &mut Changes, files: Vec<FileChange>, moves: Vec<Move>) {
    let mut all: BTreeMap<_, _> = files.into_iter().map(|it| (it.path.clone(), it)).collect();
    for change in changes.files.drain(..) {
        // A try can stop between removing a file and writing it, or before it gives a folder its mode.
        if change.before.is_file_or_link() || !all.contains_key(&change.path) {
            all.insert(change.path.clone(), change);
        }
    }
    changes.files = all.into_values().collect();
    changes.moves.retain(|it| !moves.contains(it));
    changes.moves.extend(moves);
}

fn add_earlier_git(changes: &mut Changes, mut earlier: GitChange) {
    for later in changes
        .git
        .extract_if(.., |it| it.root == earlier.root)
        .collect::<Vec<_>>()
    {
        earlier.head = later.head.or(earlier.head);
        earlier.stash = earlier.stash.or(later.stash);
        earlier.refs.extend(later.refs);
        earlier.index.extend(later.index);
        earlier.config.extend(later.config);
    }
    changes.git.push(earlier);
}

fn file_changes(plan: &Plan, saver: &FileSaver<'_>) -> Result<Vec<FileChange>> {
    let cleared = &plan.files.git_folders;
    let sources = &plan.selection.sources;
    let mut files = Vec::<(FileChange, _)>::with_capacity(plan.files.changes.len());
    for (file, planned) in &plan.files.changes {
        let mut change = FileChange::new(file.clone(), Value::Absent, planned.want.value.clone());
        change.ignored = planned.want.ignored;
        change.named = true;
        if cleared.is_empty() {
            leave_to_git(&mut change, planned, sources)?;
        }
        files.push((change, planned.now));
    }
    let planned = files.len();
    for folder in cleared {
        for (file, stat) in disk::walk(&folder.path)? {
            match files[..planned].binary_search_by(|(it, _)| it.path.cmp(&file)) {
                Ok(at) => files[at].1 = Some(stat),
                Err(_) => files.push((
                    FileChange::new(file, Value::Absent, Value::Absent),
                    Some(stat),
                )),
            }
        }
    }
    files.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
    let keep = |(mut change, now): (FileChange, Option<Stat>)| {
        let now = now.filter(|it| it.is_file() || it.is_link() || it.is_folder());
        if let Some(stat) = now
            && change.before == Value::Absent
        {
            change.before = saver
                .keep(&change.path, &stat, None, None)
                .map_err(std::io::Error::from)?
                .0;
        }
        Ok(change)
    };
    files.into_par_iter().map(keep).collect()
}

/// Where HEAD has the file's very bytes, they need no copy.
fn leave_to_git(
    change: &mut FileChange,
    planned: &file_plan::PlannedFile,
    sources: &Sources,
) -> Result<()> {
    let git = sources
        .holder(&change.path)
        .and_then(|part| sources.git(part));
    let (Some((repo, _)), Some(now)) = (git, planned.now.filter(Stat::is_file)) else {
        return Ok(());
    };
    let Ok(path) = change.path.strip_prefix(&repo.root) else {
        return Ok(());
    };
    let committed = repo.committed(path)?.map(|leaf| leaf.id);
    if let Some(id) = planned
        .digest
        .and_then(|it| it.git)
        .filter(|id| Some(*id) == committed && repo.objects.exists(id))
    {
        change.before = Value::File {
            mode: now.mode,
            content: Content::Git(id),
        };
        // Bytes that stay get no copy in the vault, so neither side may point there.
        if let Value::File { content, .. } = &mut change.after
            && planned.has_wanted_content
        {
            *content = Content::Git(id);
        }
    } else if let stages @ [entry] = repo.stages(path)?
        && now.is_as_indexed(&entry.stat)
        && !crate::git::survey::is_racy(repo.index()?, entry)
    {
        change.checkout_of = leaf_of(stages).map(|leaf| leaf.id);
    }
    Ok(())
}

/// The state before the changes, by root.
fn parts_of(
    changes: &[FileChange],
    sources: &Sources,
    project: &Path,
) -> Result<BTreeMap<PathBuf, Part>> {
    // Even a revert of nothing but a database has a state.
    let mut parts = BTreeMap::from([(root_of(project).to_owned(), Part::at(root_of(project)))]);
    for change in changes {
        let file = &change.path;
        let is_of_git = |part: &&Part| {
            sources
                .git(part)
                .is_some_and(|(repo, _)| file.starts_with(&repo.git_dir))
        };
        let holder = sources.holder(file).filter(|it| !is_of_git(it));
        let root = holder.map_or(root_of(file), |it| &it.root);
        let part = parts
            .entry(root.to_owned())
            .or_insert_with(|| Part::at(root));
        if change.before.blob().or(change.after.blob()).is_some() {
            part.repository = holder.and_then(|it| it.repository.clone());
        }
        let path = file.strip_prefix(root)?.to_owned();
        part.files.push(Entry {
            ignored: change.ignored,
            ..Entry::new(path, change.before.clone())
        });
    }
    for part in parts.values_mut() {
        part.stakes.files = part.files.iter().map(|it| it.path.clone()).collect();
    }
    Ok(parts)
}

fn git_change(git: &GitPlan, root: &Path) -> GitChange {
    let refs = git
        .ref_changes()
        .map(|(name, before, after)| (name.clone(), Change::new(before.cloned(), after.cloned())));
    let index = git.index.iter().map(|it| {
        (
            it.path.clone(),
            Change::new(it.before.clone(), it.after.clone()),
        )
    });
    let config = git
        .config
        .iter()
        .cloned()
        .map(|(key, before, after)| (key, Change::new(Section(before), Section(after))));
    GitChange {
        head: Change::between(git.before.head.clone(), git.after.head.clone()),
        refs: refs.collect(),
        stash: Change::between(git.before.stash.clone(), git.after.stash.clone()),
        index: index.collect(),
        config: config.collect(),
        ..GitChange::at(root)
    }
}

fn add_git_state(part: &mut Part, git: &GitPlan, change: &GitChange) {
    let stakes = &mut part.stakes;
    stakes.refs = change.refs.keys().cloned().collect();
    stakes.index = change.index.keys().cloned().collect();
    stakes
        .whole
        .extend(change.head.is_some().then_some(WholeStake::Head));
    stakes
        .whole
        .extend(change.stash.is_some().then_some(WholeStake::Stash));
    let refs = change
        .refs
        .iter()
        .filter_map(|(name, it)| Some((name.clone(), it.before.clone()?)));
    part.git = Some(GitState {
        refs: refs.collect(),
        index: change
            .index
            .iter()
            .map(|(path, it)| (path.clone(), it.before.clone()))
            .collect(),
        stash: change
            .stash
            .as_ref()
            .map(|it| it.before.clone())
            .unwrap_or_default(),
        ..GitState::new(&git.before)
    });
}

/// What nothing will keep from `git gc` once the restore is done.
fn dropped_objects(repo: &Repo, git: &GitPlan) -> Result<BTreeSet<gix::ObjectId>> {
    let mut tips = git.before.tips();
    for change in &git.index {
        tips.extend(rescue::uncommitted_blobs(
            repo,
            &change.path,
            &change.before,
        )?);
    }
    repo.objects_only_on(&tips, &git.after.tips())
}
