//! A project's past as turns and calls: what each changed, and the versions that a file went through.

mod choosing;
mod contents;
mod data;
mod kept_objects;
mod moment;
mod narrowing;
mod net;
mod prepare;
mod renames;
mod rewind;
mod search;
mod standing;
mod take_back;
mod turn;
mod worktree_state;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rayon::prelude::*;

pub use crate::snapshot::store::events::Denial;
pub use contents::{Contents, Shown, Version};
pub use data::DataChange;
pub use narrowing::{Narrowing, Portion};
pub use net::{Net, NetFile, uncommitted_work};
pub use prepare::{Prepared, Ready};
pub use search::{Found, grep, value_at, versions};
pub use turn::{Turn, quoted_prompt};

use self::net::EditsBetween;
use self::standing::TakenBack;
use crate::model::places::Places;
use crate::snapshot::find::Snapshots;
use crate::snapshot::model::{Changes, Kind, Operation};
use crate::snapshot::store::events::Event;
use crate::snapshot::store::open_call::{last_missed_call, unfinished_calls};

pub struct Timeline<'a> {
    pub snapshots: &'a Snapshots<'a>,
    /// Newest first.
    pub operations: Vec<Operation>,
    taken_back: TakenBack,
}

impl Drop for Timeline<'_> {
    /// A command need not wait while a long history is freed.
    fn drop(&mut self) {
        let operations = std::mem::take(&mut self.operations);
        rayon::spawn(move || drop(operations));
    }
}

/// Whether it is a call in another worktree, of a turn that began in this one.
fn is_from_a_turn_here(operation: &Operation, places: &Places) -> bool {
    operation.home() == Some(&places.project) && operation.project.exists()
}

/// Linked worktrees share one list, and each undoes only its own turns, with what those did in the others.
fn is_of_this_worktree(operation: &Operation, places: &Places) -> bool {
    let is_gone_below =
        || operation.project.starts_with(&places.cwd) && !operation.project.exists();
    operation.roots().any(|root| *root == places.project)
        || is_from_a_turn_here(operation, places)
        || (!places.in_repository
            && (places.cwd.starts_with(&operation.project) || is_gone_below()))
}

impl<'a> Timeline<'a> {
    pub fn open(snapshots: &'a Snapshots<'a>, every_project: bool) -> Result<Self> {
        let mut operations = snapshots.list(true)?;
        // An undo of a turn that began here can be of another worktree.
        let is_near = |it: &Operation| {
            snapshots.is_about_here(it) || is_from_a_turn_here(it, snapshots.places)
        };
        let visited_worktrees: HashSet<_> = operations
            .iter()
            .filter(|it| is_from_a_turn_here(it, snapshots.places))
            .map(|it| it.project.clone())
            .collect();
        operations.retain(|it| {
            every_project
                || is_near(it)
                || (it.kind == Kind::Restore && visited_worktrees.contains(&it.project))
        });
        Ok(Self::of(snapshots, operations))
    }

    pub fn of(snapshots: &'a Snapshots<'a>, operations: Vec<Operation>) -> Self {
        let taken_back = TakenBack::in_log(&operations, &snapshots.vault.unfinished_reverts());
        Self {
            snapshots,
            operations,
            taken_back,
        }
    }

    /// For planning the undo that comes after this one in the same command.
    pub fn assume_undone(&mut self, calls: &[String]) {
        self.taken_back.undone.extend(calls.iter().cloned());
    }

    /// What is left of the changes of these calls, which are oldest first.
    pub fn net<'h>(&self, calls: &[&'h Operation], contents: &Contents<'_>) -> Result<Net<'h>> {
        self.net_of(
            calls,
            net::changes_of(calls, &self.snapshots.vault)?,
            contents,
        )
    }

    fn net_of<'h>(
        &self,
        calls: &[&'h Operation],
        changes: Vec<Changes>,
        contents: &Contents<'_>,
    ) -> Result<Net<'h>> {
        Net::of_changes(
            calls,
            changes,
            &Vec::from_iter(self.parts_undone()),
            EditsBetween::MergeThem,
            contents,
        )
    }

    /// Oldest first.
    fn parts_undone(&self) -> impl Iterator<Item = &Operation> {
        self.taken_back
            .parts_undone
            .iter()
            .rev()
            .map(|at| &self.operations[*at])
    }

    /// Whether an undo took back some of the files that it changed.
    pub fn is_partly_undone(&self, call: &Operation) -> bool {
        let of_its_turn = self.parts_undone().filter(|it| {
            it.reverts
                .as_ref()
                .is_some_and(|it| it.calls.contains(&call.id))
        });
        let mut taken = of_its_turn.flat_map(|it| self.changed_by(it));
        let own = LazyCell::new(|| self.changed_by(call));
        taken.any(|path| own.contains(&path))
    }

    /// Oldest first.
    pub fn denials(&self) -> Vec<Denial> {
        Denial::all(&self.snapshots.vault, &self.snapshots.places.project)
    }

    /// This project's timeline, or that of all projects if the snapshot is of another.
    pub fn around(snapshots: &'a Snapshots<'a>, id: Option<&str>) -> Result<Self> {
        let here = Self::open(snapshots, false)?;
        match id {
            Some(id) if here.operation(id).is_err() => Self::open(snapshots, true),
            _ => Ok(here),
        }
    }

    pub fn operation(&self, id: &str) -> Result<&Operation> {
        match self.operations.iter().find(|operation| operation.id == id) {
            Some(operation) => Ok(operation),
            // Loading it names the damage.
            None => bail!(
                "cannot use snapshot {}",
                self.snapshots.load(id)?.operation.id
            ),
        }
    }

    pub fn is_undone(&self, call: &Operation) -> bool {
        self.taken_back.undone.contains(&call.id)
    }

    fn is_being_undone(&self, call: &Operation) -> bool {
        self.taken_back.half_undone.contains(&call.id)
    }

    /// Whether the undo of it left a database as it was.
    fn has_data_left(&self, call: &Operation) -> bool {
        self.taken_back.data_left.contains(&call.id)
    }

    fn is_restored(&self, snapshot: &Operation) -> bool {
        self.taken_back.restored.contains(&snapshot.id)
    }

    /// The turns that changed something in this worktree, with their snapshots of it.
    pub fn turns_here(&self) -> Vec<Turn<'_>> {
        let here = self
            .operations
            .iter()
            .filter(|operation| is_of_this_worktree(operation, self.snapshots.places));
        let mut turns = Turn::all_in(here.filter(|operation| operation.is_a_change()));
        turns.retain(|turn| turn.session().is_some());
        turns
    }

    /// The turn's calls that changed something and were not taken back, oldest first.
    pub fn standing<'h>(&self, turn: &Turn<'h>) -> Vec<&'h Operation> {
        let mut calls = turn.calls();
        calls.retain(|call| !self.is_undone(call));
        calls
    }

    /// Oldest first.
    pub fn standing_calls_since(&self, time: Timestamp) -> Vec<&Operation> {
        let turns = self.turns_here();
        let calls = turns.iter().flat_map(|turn| self.standing(turn));
        let mut calls: Vec<_> = calls.filter(|call| call.time >= time).collect();
        calls.sort_by_key(|call| call.number);
        calls
    }

    /// Newest first, each with what its standing calls changed. It reads ahead once the first is passed.
    pub fn standing_turns<'h>(
        &'h self,
        contents: &Contents<'_>,
    ) -> impl Iterator<Item = Result<(Turn<'h>, Net<'h>)>> {
        let mut turns = self.turns_here().into_iter();
        let mut ahead = 1;
        let vault = &self.snapshots.vault;
        let batches = std::iter::from_fn(move || {
            let with_calls = turns.by_ref().map(|turn| (self.standing(&turn), turn));
            let batch = Vec::from_iter(
                with_calls
                    .filter(|(calls, _)| !calls.is_empty())
                    .take(ahead),
            );
            ahead = (ahead * 4).min(1024);
            let read = batch
                .into_par_iter()
                .with_max_len(16)
                .map(|(calls, turn)| (net::changes_of(&calls, vault), calls, turn));
            Some(read.collect::<Vec<_>>()).filter(|it| !it.is_empty())
        });
        batches
            .flatten()
            .map(|(changes, calls, turn)| Ok((turn, self.net_of(&calls, changes?, contents)?)))
    }

    /// The newest whose changes to this worktree still stand.
    pub fn last_turn(&self, contents: &Contents<'_>) -> Result<Option<(Turn<'_>, Net<'_>)>> {
        let has_work =
            |found: &Result<(_, Net<'_>)>| found.as_ref().map_or(true, |(_, net)| net.has_work());
        self.standing_turns(contents).find(has_work).transpose()
    }

    /// The newest call in this worktree that is still running, or was interrupted. What it changed is not known yet.
    pub fn unfinished_call(&self) -> Option<&Operation> {
        let ids = unfinished_calls(&self.snapshots.vault);
        let is_unfinished = |operation: &&Operation| {
            ids.contains(&operation.id) && is_of_this_worktree(operation, self.snapshots.places)
        };
        self.operations.iter().find(is_unfinished)
    }

    /// Whether guard could not save before a call that came after this one.
    pub fn has_missed_a_call_since(&self, call: &Operation) -> bool {
        last_missed_call(&self.snapshots.vault, &self.snapshots.places.project)
            .is_some_and(|time| time > call.time)
    }

    /// The files that a call changed, relative to its project.
    pub fn changed_by(&self, call: &Operation) -> Vec<PathBuf> {
        let Some(end) = &call.end else {
            return Vec::new();
        };
        if end.changed <= end.sample.len() {
            return end.sample.clone();
        }
        let Ok(all) = self.snapshots.vault.changes(call) else {
            return end.sample.clone();
        };
        let files = all.files.iter().filter(|it| it.is_of_file());
        files
            .map(|it| {
                it.path
                    .strip_prefix(&call.project)
                    .unwrap_or(&it.path)
                    .to_owned()
            })
            .collect()
    }

    /// The turn of a snapshot, within that snapshot's worktree and those that the turn went to.
    pub fn turn_of<'h>(&'h self, operation: &'h Operation) -> Turn<'h> {
        let home = |it: &'h Operation| match it.home() {
            Some(home) if it.project.exists() => home,
            _ => &it.project,
        };
        let is_along = |other: &&'h Operation| {
            other.id == operation.id
                || (operation.turn.is_some()
                    && other.turn_key() == operation.turn_key()
                    && home(other) == home(operation))
        };
        Turn {
            snapshots: self.operations.iter().filter(is_along).collect(),
        }
    }

    /// Other conversations' turns that changed this worktree while `turn` ran, and still stand.
    pub fn rivals_of<'h>(&'h self, turn: &Turn<'h>) -> Vec<Turn<'h>> {
        let whole = self.turn_of(turn.first()).snapshots;
        let start = whole.iter().map(|it| it.number).min();
        let end = whole.iter().map(|it| it.end_number()).max();
        let is_rival = |call: &&Operation| {
            !self.is_undone(call) && Some(call.number) <= end && Some(call.end_number()) >= start
        };
        let mut turns = self.turns_here();
        turns.retain(|other| {
            other.session() != turn.session() && other.snapshots.iter().any(is_rival)
        });
        turns
    }
}
