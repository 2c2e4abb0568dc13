//! Selects for `guard undo`: all that some calls changed, less what cannot be taken back.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Contents, Net, NetFile, Timeline};
use crate::git::Digest;
use crate::model::rebuildable::is_by_product;
use crate::model::text::{path_from, some_of};
use crate::platform::disk::Stat;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{Changes, GitChange, Operation, Part, Stage, Value, has_stash};
use crate::snapshot::revert::{Manner, Plan, Selection};
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::Vault;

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

/// Asks about many turns, and reads each file of the present once.
pub struct TakeBack<'a> {
    timeline: &'a Timeline<'a>,
    contents: &'a Contents<'a>,
    present: RefCell<HashMap<PathBuf, Option<OnDisk>>>,
}

fn is_unknown(file: &NetFile<'_>) -> bool {
    file.has_unknown_side() || file.depends_on_unknown
}

impl<'a> TakeBack<'a> {
    pub fn new(timeline: &'a Timeline<'a>, contents: &'a Contents<'a>) -> Self {
        Self {
            timeline,
            contents,
            present: RefCell::default(),
        }
    }

    /// `calls` are oldest first.
    pub fn of(&self, calls: &[&Operation], net: &Net<'_>) -> Result<Outcome> {
        let Some(first) = calls.first() else {
            return Ok(Outcome::Gone);
        };
        let (taken, left): (Vec<_>, Vec<_>) = net
            .files
            .values()
            .partition(|it| it.is_work() && !is_unknown(it));
        let left = Vec::from_iter(
            left.into_iter()
                .filter(|it| it.is_of_file() && !self.is_as_before(it)),
        );
        let is_gone = net.moves.is_empty()
            && taken.iter().all(|it| self.is_as_before(it))
            && net
                .git
                .values()
                .all(|it| self.is_git_as_before(it) == Some(true));
        if !is_gone || self.timeline.is_being_undone(first) {
            let mut plan = self.plan(calls, net, &taken).context("cannot undo")?;
            if !plan.is_empty() || plan.is_resumed() {
                plan.notes.extend(self.notes(calls, net, &left));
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
        let reasons = self.notes(
            calls,
            net,
            &Vec::from_iter(left.iter().copied().filter(matters)),
        );
        Ok(match () {
            () if !reasons.is_empty() => Outcome::BeyondUndo(reasons),
            () if !left.is_empty() => Outcome::OnlyByProducts,
            () => Outcome::Gone,
        })
    }

    fn notes(&self, calls: &[&Operation], net: &Net<'_>, left: &[&NetFile<'_>]) -> Vec<String> {
        let cause = |it: &NetFile<'_>| match (&it.before, &it.after) {
            (Value::Unknown, _) => "Not brought back, as guard had not saved them",
            _ if !it.is_work() => "Left in place, as git ignores them",
            (_, Value::Unknown) => "Left in place, as guard has no copy of them",
            _ => "Left in place, as they may hold or belong to what guard had not saved",
        };
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for file in left {
            by_cause
                .entry(cause(file))
                .or_default()
                .push(path_from(&calls[0].project, &file.path));
        }
        let mut notes = Vec::from_iter(
            by_cause
                .into_iter()
                .map(|(cause, names)| format!("{cause}: {}", some_of(names.into_iter()))),
        );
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
        for call in calls
            .iter()
            .filter(|it| !it.attachments.is_empty() && !self.timeline.is_restored(it))
        {
            notes.push(format!(
                "Undo takes back no database on a server. For that: guard restore {}",
                call.id
            ));
        }
        notes
    }

    fn is_as_before(&self, file: &NetFile<'_>) -> bool {
        let read = || {
            let stat = Stat::of(&file.path).ok()??;
            let hash = self
                .contents
                .repo(&file.calls[0].project)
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
                .reader(file.calls[0], &file.path)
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

    fn plan(&self, calls: &[&Operation], net: &Net<'_>, files: &[&NetFile<'_>]) -> Result<Plan> {
        let vault = &self.timeline.snapshots.vault;
        let changes = Changes {
            files: files.iter().map(|it| it.change.clone()).collect(),
            moves: net.moves.clone(),
            git: net.git.values().cloned().collect(),
        };
        let with_refs = Vec::from_iter(
            calls
                .iter()
                .filter(|it| it.has_ref)
                .map(|it| it.id.as_str()),
        );
        let sources = Sources::open(parts_of(calls, &changes, vault)?, &with_refs, vault)?;
        for root in net.git.keys() {
            ensure!(
                sources.at(root).is_some_and(|it| !it.stands_in),
                "the repository at {} is gone\nTo bring it back: guard restore",
                path_from(Path::new(""), root)
            );
        }
        let selection = Selection {
            calls: calls.iter().map(|call| call.id.clone()).collect(),
            ..Selection::new(calls[0].clone(), Manner::Undo, changes, sources)
        };
        Plan::of(selection, vault)
    }
}

/// Each root of the calls, without its files, and with all the objects that were kept for them.
fn parts_of(calls: &[&Operation], changes: &Changes, vault: &Vault) -> Result<Vec<Part>> {
    let mut parts = BTreeMap::<PathBuf, Part>::new();
    for call in calls {
        let stakes = vault
            .load_without_state(&call.id)?
            .with_context(|| format!("snapshot {} is gone", call.id))?
            .parts;
        for (stored, Part { stakes, .. }) in call.before.iter().zip(stakes) {
            let part = parts
                .entry(stored.root.clone())
                .or_insert_with(|| Part::at(&stored.root));
            if part.git.is_none() && stored.repository.is_some() {
                let saved = vault.without_files(stored)?;
                part.git = saved.git;
                part.repository = saved.repository;
                part.mirrored_as = saved.mirrored_as;
            }
            part.stakes.in_ref.extend(stakes.in_ref);
            for entry in stakes.archive {
                if part.stakes.archive.iter().all(|it| it.path != entry.path) {
                    part.stakes.archive.push(entry);
                }
            }
        }
    }
    for part in parts.values_mut() {
        // A git folder that the calls deleted comes back as files.
        let comes_back =
            |folder: &Path| changes.file(folder).is_some_and(|it| it.before.is_folder());
        if changes.git_at(&part.root).is_none() {
            part.repository.take_if(|folder| comes_back(folder));
            if part
                .mirrored_as
                .as_ref()
                .is_some_and(|it| comes_back(&it.git_dir))
            {
                part.git = None;
            }
        }
    }
    Ok(parts.into_values().collect())
}
