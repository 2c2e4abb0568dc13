//! Selects for `guard undo`: all that some calls changed, less what cannot be taken back.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::data::{ChosenData, DataPolicy};
use super::kept_objects::{parts_of, with_refs};
use super::narrowing::Narrowed;
use super::{Contents, Net, NetFile, Timeline};
use crate::git::Digest;
use crate::git::merge::OnConflict;
use crate::model::rebuildable::is_by_product;
use crate::model::text::{path_from, some_of};
use crate::platform::OrLog;
use crate::platform::disk::Stat;
use crate::snapshot::kinds;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{
    FileChange, GitChange, GitState, Operation, Reverted, Stage, Value, has_stash, is_in_git_folder,
};
use crate::snapshot::revert::{Manner, Plan, Selection};
use crate::snapshot::sqlite::{is_database, is_index, unit_of};
use crate::snapshot::store::sources::Sources;

pub enum Outcome {
    Plan(Box<Plan>),
    /// They changed something that matters, and undo can take none of it back. Each line says why.
    BeyondUndo(Vec<String>),
    OnlyByProducts,
    /// What they changed is as it was before them.
    Gone,
}

/// With a digest once one was needed.
type OnDisk = (Stat, Option<Digest>);

/// Works out what an undo of some calls would do. It keeps what it read from the disk, as it may be asked about many turns.
pub struct TakeBack<'a> {
    timeline: &'a Timeline<'a>,
    contents: &'a Contents<'a>,
    on_conflict: OnConflict,
    data: DataPolicy,
    present: RefCell<HashMap<PathBuf, Option<OnDisk>>>,
}

fn is_unknown(file: &NetFile<'_>) -> bool {
    file.has_unknown_side() || file.depends_on_unknown
}

impl<'a> TakeBack<'a> {
    pub fn new(
        timeline: &'a Timeline<'a>,
        contents: &'a Contents<'a>,
        on_conflict: OnConflict,
    ) -> Self {
        Self {
            timeline,
            contents,
            on_conflict,
            data: DataPolicy::IfWork,
            present: RefCell::default(),
        }
    }

    pub fn with_data(self, data: DataPolicy) -> Self {
        Self { data, ..self }
    }

    fn choose_data(&self, calls: &[&Operation], narrowed: &Narrowed<'_>) -> Result<ChosenData> {
        let mut chosen = ChosenData::default();
        let mut roots = kinds::net(
            calls
                .iter()
                .copied()
                .filter(|it| !self.timeline.is_restored(it)),
        );
        roots.retain(|root| {
            narrowed
                .net
                .roots
                .iter()
                .any(|it| kinds::is_same_root(&it.before, &root.before))
        });
        chosen.add_roots(&roots, self.data)?;
        // A path that is named goes back as any file does.
        if narrowed.only.is_none() {
            chosen.add_files(&narrowed.net, self.data, self.contents);
        }
        Ok(chosen)
    }

    /// `calls` are oldest first.
    pub fn of(&self, calls: &[&Operation], narrowed: &Narrowed<'_>) -> Result<Outcome> {
        let Some(first) = calls.first() else {
            return Ok(Outcome::Gone);
        };
        let net = &narrowed.net;
        let (mut taken, mut left) = self.sort_out(net);
        let data = self.choose_data(calls, narrowed)?;
        taken.extend(left.extract_if(.., |it| {
            let database = unit_of(&it.path);
            // guard cannot read DuckDB's tables, so it goes back as any file does.
            let is_asked_for =
                self.data == DataPolicy::Always && is_database(&database) && !is_index(&it.path);
            (data.compared.contains_key(&database) || is_asked_for) && !is_unknown(it)
        }));
        taken.sort_by_key(|it| &it.path);
        for files in [&mut taken, &mut left] {
            files.retain(|it| !data.kept_files.contains(&unit_of(&it.path)));
        }
        let mut data_notes = self.data_notes(&data.left, first);
        let is_gone = net.moves.is_empty()
            && data.roots.is_empty()
            && taken.iter().all(|it| self.is_as_before(it))
            && net
                .git
                .values()
                .all(|it| self.is_git_as_before(it) == Some(true));
        if !is_gone || self.timeline.is_being_undone(first) || narrowed.only.is_some() {
            let mut plan = self
                .plan(calls, narrowed, &taken, data)
                .context("cannot undo")?;
            data_notes = self.data_notes(plan.data_left(), first);
            if !plan.is_empty() || plan.is_resumed() {
                plan.notes.extend(data_notes);
                plan.notes.extend(self.notes(calls, narrowed, &left));
                plan.notes.extend(narrowed.notes.iter().cloned());
                return Ok(Outcome::Plan(Box::new(plan)));
            }
        }
        let matters = |it: &&NetFile<'_>| {
            let was_there = it.before != Value::Absent
                && !is_by_product(
                    it.path.strip_prefix(&first.project).unwrap_or(&it.path),
                    true,
                );
            it.is_work()
                || (was_there && (it.after != Value::Absent || it.before == Value::Unknown))
        };
        let mut reasons = self.notes(
            calls,
            narrowed,
            &Vec::from_iter(left.iter().copied().filter(matters)),
        );
        reasons.extend(data_notes);
        Ok(if !reasons.is_empty() {
            Outcome::BeyondUndo(reasons)
        } else if !left.is_empty() {
            Outcome::OnlyByProducts
        } else {
            Outcome::Gone
        })
    }

    /// The changes that go back, and the files that differ and have to stay.
    pub fn sort_out<'n, 'h>(
        &self,
        net: &'n Net<'h>,
    ) -> (Vec<&'n NetFile<'h>>, Vec<&'n NetFile<'h>>) {
        let (taken, mut left): (Vec<_>, Vec<_>) = net
            .files
            .values()
            .partition(|it| it.is_work() && !is_unknown(it));
        left.retain(|it| it.is_of_file() && !self.is_as_before(it));
        (taken, left)
    }

    fn notes(
        &self,
        calls: &[&Operation],
        narrowed: &Narrowed<'_>,
        left: &[&NetFile<'_>],
    ) -> Vec<String> {
        let net = &narrowed.net;
        let mut notes = why_they_stay(left, &calls[0].project);
        let is_taken_back = |name| net.git.values().any(|it| it.refs.contains_key(name));
        for name in net
            .git
            .values()
            .flat_map(|it| &it.moved_elsewhere)
            .filter(|it| !is_taken_back(*it))
        {
            notes.push(format!(
                "Left in place, as another worktree has it: {}",
                ref_name(name.as_ref())
            ));
        }
        notes
    }

    fn data_notes(&self, left: &[String], first: &Operation) -> Vec<String> {
        let mut notes = Vec::from_iter(left.iter().map(|it| format!("Left in place: {it}")));
        if !notes.is_empty() && self.data == DataPolicy::IfWork {
            notes.push(format!(
                "To take that back too: guard undo {} --data",
                first.id
            ));
        }
        notes
    }

    pub fn is_as_before(&self, file: &NetFile<'_>) -> bool {
        let read = || {
            let stat = Stat::of(&file.path).ok()??;
            let hash = self
                .contents
                .repo(&file.first_call.project)
                .map(|repo| repo.hash());
            let is_needed = file.before.is_file_or_link()
                && (stat.is_file() || stat.is_link())
                && !stat.is_placeholder;
            Some((
                stat,
                is_needed
                    .then(|| Digest::of(&file.path, &stat, hash).ok())
                    .flatten(),
            ))
        };
        let mut present = self.present.borrow_mut();
        let known = present
            .get(&file.path)
            .filter(|it| it.is_none_or(|(_, digest)| digest.is_some()));
        let now = known.copied().unwrap_or_else(|| {
            let now = read();
            present.insert(file.path.clone(), now);
            now
        });
        match (&file.before, now) {
            (Value::Absent, now) => now.is_none(),
            (Value::Folder { mode }, Some((stat, _))) => stat.is_folder() && stat.mode == *mode,
            (Value::File { mode, .. }, Some((stat, _))) if stat.mode != *mode => false,
            (value, Some((stat, Some(digest)))) => self
                .contents
                .reader(file.first_call, &file.path)
                .has_content(&stat, &digest, value),
            _ => false,
        }
    }

    /// None if the repository cannot tell.
    fn is_git_as_before(&self, change: &GitChange) -> Option<bool> {
        let repo = self.contents.repo(&change.root)?;
        let now = repo.refs().ok()?;
        let is_staged = |(path, stages): (&PathBuf, &Vec<Stage>)| {
            repo.stages(path)
                .is_ok_and(|it| Stage::all_of(it) == *stages)
        };
        let stash = change.stash.as_ref();
        let mut made = stash.iter().flat_map(|it| {
            it.after()
                .into_iter()
                .flatten()
                .filter(|entry| !has_stash(&it.before, entry))
        });
        Some(
            change.in_progress.is_none()
                && change.head.iter().all(|it| it.before == now.head)
                && change
                    .refs
                    .iter()
                    .all(|(name, it)| it.before.as_ref() == now.named.get(name))
                && change
                    .index
                    .iter()
                    .map(|(path, it)| (path, &it.before))
                    .all(is_staged)
                && change.dropped_stashes().all(|it| has_stash(&now.stash, it))
                && made.all(|it| !has_stash(&now.stash, it)),
        )
    }

    /// The files whose change was staged after the calls, or of which some hunks are to leave the index.
    fn restaged(
        &self,
        calls: &[&Operation],
        narrowed: &Narrowed<'_>,
        files: &[&NetFile<'_>],
    ) -> Result<BTreeSet<PathBuf>> {
        let Some(repo) = self.contents.repo(&calls[0].project) else {
            return Ok(BTreeSet::new());
        };
        let own = narrowed.net.git.get(&repo.root);
        let ended = calls
            .iter()
            .map(|it| it.end_number())
            .max()
            .unwrap_or_default();
        let state_then = LazyCell::new(|| self.timeline.git_state_at(ended, &repo.root));
        let mut found = BTreeSet::new();
        for file in files
            .iter()
            .filter(|it| it.is_of_file() && !it.ignored && !is_in_git_folder(&it.path))
        {
            let Ok(path) = file.path.strip_prefix(&repo.root) else {
                continue;
            };
            let staged = Stage::all_of(repo.stages(path)?);
            let is_staged_since = || {
                state_then
                    .as_ref()
                    .is_none_or(|it| it.index.get(path) != Some(&staged))
            };
            if own.is_none_or(|it| !it.index.contains_key(path))
                && staged != Stage::of_leaf(repo.committed(path)?)
                && (narrowed.in_part.contains(&file.path) || is_staged_since())
            {
                found.insert(file.path.clone());
            }
        }
        Ok(found)
    }

    fn plan(
        &self,
        calls: &[&Operation],
        narrowed: &Narrowed<'_>,
        files: &[&NetFile<'_>],
        data: ChosenData,
    ) -> Result<Plan> {
        let vault = &self.timeline.snapshots.vault;
        let net = &narrowed.net;
        let project = &calls[0].project;
        let mut changes = net.changes_with(files);
        if narrowed.only.is_some() {
            // A later undo of the rest has to know what this one took back.
            changes.taken = files
                .iter()
                .map(|it| FileChange::new(it.path.clone(), it.after.clone(), it.before.clone()))
                .collect();
        }
        let mut parts = parts_of(calls, &changes, vault)?;
        let restaged = self
            .restaged(calls, narrowed, files)
            .or_log()
            .unwrap_or_default();
        if let Some(repo) = self.contents.repo(project)
            && !restaged.is_empty()
            && let Some(part) = parts.iter_mut().find(|it| it.root == *project)
            && changes.git_at(project).is_none()
        {
            changes.git.push(GitChange::at(project));
            part.git.get_or_insert(GitState::new(repo.refs()?));
            part.repository = Some(repo.common_dir.clone());
        }
        let sources = Sources::open(parts, &with_refs(calls), vault)?;
        for root in net.git.keys() {
            ensure!(
                sources.at(root).is_some_and(|it| !it.stands_in),
                "the repository at {} is gone\nTo bring it back: guard restore",
                path_from(Path::new(""), root)
            );
        }
        let selection = Selection {
            reverts: Reverted {
                calls: calls.iter().map(|call| call.id.clone()).collect(),
                only: narrowed.only.clone(),
                ..Reverted::of(&calls[0].id)
            },
            on_conflict: self.on_conflict,
            restaged,
            roots: data.roots,
            data_left: data.left,
            compared: data.compared,
            ..Selection::new(calls[0].clone(), Manner::Undo, changes, sources)
        };
        Plan::of(selection, vault)
    }
}

/// One note for each cause.
pub(super) fn why_they_stay(files: &[&NetFile<'_>], project: &Path) -> Vec<String> {
    let cause = |it: &NetFile<'_>| match (&it.before, &it.after) {
        (Value::Unknown, _) => "Not brought back, as guard had not saved them",
        (_, Value::Absent) if !it.is_work() => "Not brought back, as git ignores them",
        _ if !it.is_work() => "Left in place, as git ignores them",
        (_, Value::Unknown) => "Left in place, as guard has no copy of them",
        _ => "Left in place, as they may hold or belong to what guard had not saved",
    };
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        by_cause
            .entry(cause(file))
            .or_default()
            .push(path_from(project, &file.path));
    }
    by_cause
        .into_iter()
        .map(|(cause, names)| format!("{cause}: {}", some_of(names.into_iter())))
        .collect()
}
