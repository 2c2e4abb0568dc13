//! What the worktree was at a moment, and how it has changed since.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::kept_objects::{add_kept_objects, with_refs};
use super::moment::Moment;
use super::{Contents, Net, Timeline};
use crate::config::Config;
use crate::git::Repos;
use crate::model::text::path_from;
use crate::platform::disk::Stat;
use crate::platform::{OrLog, clock};
use crate::snapshot::capture::Effort;
use crate::snapshot::capture::{self, Look, LookScope, can_watch};
use crate::snapshot::compare::states;
use crate::snapshot::context::{Request, SaveContext};
use crate::snapshot::kinds;
use crate::snapshot::model::{
    Changes, Entry, FileChange, GitChange, GitState, Operation, Part, StoredPart, is_in_git_folder,
};
use crate::snapshot::store::sources::Sources;

/// A person waits for this look, and it has to be whole.
const TIME_TO_LOOK: Duration = Duration::from_secs(60);

/// A state that has all of the worktree, with its place in the log.
#[derive(Clone, Copy)]
struct WholeState<'a> {
    number: u64,
    parts: &'a [StoredPart],
}

/// The worktree at a moment.
pub(super) struct WorktreeState {
    pub sources: Sources,
    /// Where git's state at the moment differs from that in `sources`. Each `before` is the right value, and later ones win.
    pub git_corrections: Vec<GitChange>,
    _look: Option<Look>,
}

impl Timeline<'_> {
    /// In no order.
    fn whole_states(&self, root: &Path) -> impl Iterator<Item = WholeState<'_>> {
        let states = self.operations.iter().flat_map(|it| {
            let before = WholeState {
                number: it.number,
                parts: &it.before,
            };
            let after = it.end.as_ref().map(|end| WholeState {
                number: end.number,
                parts: &end.after,
            });
            std::iter::once(before).chain(after)
        });
        states.filter(move |state| state.parts.iter().any(|it| it.root == root && it.is_whole))
    }

    fn last_whole_state(&self, number: u64, root: &Path) -> Option<WholeState<'_>> {
        self.whole_states(root)
            .filter(|it| it.number <= number)
            .max_by_key(|it| it.number)
    }

    /// As the last look at all of the worktree saw it.
    pub(super) fn git_state_at(&self, number: u64, root: &Path) -> Option<GitState> {
        let part = self
            .last_whole_state(number, root)?
            .parts
            .iter()
            .find(|it| it.root == root)?;
        self.snapshots.vault.without_files(part).or_log()?.git
    }

    pub(super) fn present(&self) -> Result<WorktreeState> {
        let places = self.snapshots.places;
        ensure!(
            can_watch(&places.project, places),
            "this is not a project: run it in a repository or a project's folder"
        );
        let mut config = Config::load(places, crate::rules::lookup);
        config.snapshots.selection.ignored &= config.snapshots.checkpoints;
        let scope = LookScope {
            roots: vec![places.project.clone()],
            effort: Effort::Thorough,
            time: Some(TIME_TO_LOOK),
            ..LookScope::default()
        };
        let mut look = capture::look(
            Request::CHECKPOINT,
            &scope,
            SaveContext::new(places, &config, &Repos::default()),
        )?;
        if let Some(cause) = &look.failure {
            bail!("cannot look at the project: {cause}");
        }
        self.snapshots.vault.ungroup(&mut look.parts)?;
        let sources = Sources::open(std::mem::take(&mut look.parts), &[], &self.snapshots.vault)?;
        Ok(WorktreeState {
            sources,
            git_corrections: Vec::new(),
            _look: Some(look),
        })
    }

    /// A file tool's call, a restore and a plain time have no look at the whole worktree. For those it starts from the
    /// next such look, and reverts what calls changed in between and the edits whose file dates are after the moment.
    pub(super) fn state_at(&self, moment: Moment<'_>) -> Result<WorktreeState> {
        let vault = &self.snapshots.vault;
        let project = &self.snapshots.places.project;
        let number = moment.number();
        let next = self
            .whole_states(project)
            .filter(|it| it.number >= number)
            .min_by_key(|it| it.number);
        let is_exact = !moment.is_after && next.is_some_and(|it| it.number == number);
        let mut then = match next {
            Some(state) => self.open_state(state, number)?,
            None => self.present()?,
        };
        if is_exact {
            return Ok(then);
        }
        let until = next.map_or(u64::MAX, |it| it.number);
        for operation in self
            .of_this_worktree()
            .filter(|it| (number..until).contains(&it.number))
        {
            then.revert(vault.changes(operation)?);
        }
        if let Some(last) = self.last_whole_state(number - 1, project) {
            let mut earlier = self.open_state(last, number)?;
            for operation in self
                .of_this_worktree()
                .rev()
                .filter(|it| last.number < it.number && it.end_number() < number)
            {
                earlier.revert(vault.changes(operation)?.reversed());
            }
            let mut by_hand = states::between(&earlier.sources, &then.sources, None, vault)?;
            let time = clock::unmoved(moment.time);
            by_hand
                .files
                .retain(|it| came_after(it, time, &then.sources));
            by_hand
                .git
                .retain(|it| was_committed_after(&it.root, time, &then.sources));
            for git in std::mem::take(&mut by_hand.git) {
                // This change compares the looks without their corrections, so those have to come after it.
                let on_top = earlier
                    .git_corrections
                    .iter()
                    .filter(|it| it.root == git.root)
                    .cloned();
                then.git_corrections
                    .splice(..0, Vec::from_iter([git.clone()].into_iter().chain(on_top)));
            }
            then.revert(by_hand);
        }
        Ok(then)
    }

    /// With the objects that were kept for it by the operations from this number on.
    fn open_state(&self, state: WholeState<'_>, number: u64) -> Result<WorktreeState> {
        let vault = &self.snapshots.vault;
        let project = &self.snapshots.places.project;
        let inside = vault
            .parts(state.parts)?
            .into_iter()
            .filter(|it| it.root.starts_with(project) && it.is_whole());
        let mut parts = inside
            .map(|it| {
                (
                    it.root.clone(),
                    Part {
                        is_watched: true,
                        ..it
                    },
                )
            })
            .collect();
        let is_later =
            |it: &&Operation| it.end_number() >= number.min(state.number) && !it.before.is_empty();
        let later = Vec::from_iter(self.of_this_worktree().filter(is_later));
        add_kept_objects(&mut parts, &later, vault)?;
        let sources = Sources::open(parts.into_values().collect(), &with_refs(&later), vault)?;
        let top = sources.parts.iter().find(|it| it.root == *project);
        ensure!(
            top.is_some_and(|it| it.git.is_none() || sources.git(it).is_some()),
            "the repository at {} is gone\nTo bring it back: guard restore",
            path_from(Path::new(""), project)
        );
        Ok(WorktreeState {
            sources,
            git_corrections: Vec::new(),
            _look: None,
        })
    }

    /// From `then` to the present, or to the `later` moment.
    pub(super) fn changes_since(
        &self,
        moment: Moment<'_>,
        then: &WorktreeState,
        later: Option<Moment<'_>>,
    ) -> Result<Changes> {
        let new = later.map_or_else(|| self.present(), |it| self.state_at(it))?;
        let since = later
            .is_none()
            .then(|| clock::as_system_time(clock::unmoved(moment.time.max(moment.operation.time))));
        let changes = states::between(&then.sources, &new.sources, since, &self.snapshots.vault);
        changes.with_context(|| format!("cannot use snapshot {}", moment.operation.id))
    }

    /// How the worktree changed from one moment to another, or to now, whoever changed it.
    pub fn between<'h>(
        &'h self,
        from: Moment<'h>,
        to: Option<Moment<'h>>,
        contents: &Contents<'_>,
    ) -> Result<Net<'h>> {
        let changes = self.changes_since(from, &self.state_at(from)?, to)?;
        let is_between = |it: &&Operation| {
            it.number >= from.number() && to.is_none_or(|to| it.number < to.number())
        };
        Ok(Net {
            roots: kinds::net(self.of_this_worktree().rev().filter(is_between)),
            ..Net::of_states(
                changes,
                [from.operation, to.unwrap_or(from).operation],
                contents,
            )
        })
    }
}

impl WorktreeState {
    /// Makes it what it was before these changes.
    fn revert(&mut self, changes: Changes) {
        self.git_corrections.extend(changes.git);
        for change in changes.files {
            let mut innermost_first = self.sources.parts.iter_mut().rev();
            let holder = innermost_first
                .find_map(|part| Some((change.path.strip_prefix(&part.root).ok()?, part)));
            let Some((path, part)) =
                holder.filter(|(path, _)| *path != Path::new("") && !is_in_git_folder(path))
            else {
                continue;
            };
            let entry = Entry {
                ignored: change.ignored,
                ..Entry::new(path.to_owned(), change.before)
            };
            match part
                .files
                .binary_search_by(|it| it.path.as_path().cmp(path))
            {
                Ok(at) => part.files[at] = entry,
                Err(at) => part.files.insert(at, entry),
            }
        }
    }
}

/// Whether the disk shows that a change was made after that time. A file that has changed again since shows nothing.
fn came_after(change: &FileChange, time: Timestamp, sources: &Sources) -> bool {
    // File dates are coarse, and in doubt a person's edit stays.
    let time = clock::as_system_time(time) + Duration::from_millis(20);
    let mut nearest = change
        .path
        .ancestors()
        .filter_map(|path| Some((path, Stat::of(path).ok()??)));
    let Some((path, stat)) = nearest.next() else {
        return false;
    };
    let is_as_left = change
        .after
        .content()
        .is_none_or(|it| path == change.path && sources.reader.is_in(path, &stat, it));
    is_as_left && stat.has_changed_since(time)
}

fn was_committed_after(root: &Path, time: Timestamp, sources: &Sources) -> bool {
    let git = sources.holder(root).and_then(|part| sources.git(part));
    let commit = git.and_then(|(repo, state)| repo.commit(state.head_commit?).ok()?);
    commit.is_some_and(|it| it.time > time.as_second())
}
