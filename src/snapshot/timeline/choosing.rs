//! Which calls a `guard undo` means.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};

use super::narrowing::Narrowing;
use super::prepare::{Prepared, Ready};
use super::take_back::{Outcome, TakeBack};
use super::{Contents, Net, Timeline, Turn};
use crate::model::text::{count, path_from, shortened, some_of};
use crate::programs::guard::{TakingBack, Undo};
use crate::snapshot::model::{Kind, Operation};
use crate::snapshot::revert::Plan;

/// `'h` is how long the history lives, which what is chosen refers to.
pub(super) struct Choosing<'a, 'h> {
    pub timeline: &'h Timeline<'h>,
    pub contents: &'a Contents<'a>,
    pub take_back: TakeBack<'a>,
    pub undo: &'a Undo,
    pub narrowing: &'a Narrowing,
}

impl<'h> Choosing<'_, 'h> {
    /// `named` is the snapshot whose id was given.
    pub fn named_calls(&self, named: Option<&'h Operation>) -> Result<Prepared<'h>> {
        let timeline = self.timeline;
        if let Some(Operation { id, kind, .. }) =
            named.filter(|it| it.turn.is_none() || it.kind == Kind::Restore)
        {
            let verb = if *kind == Kind::Manual {
                "rewind"
            } else {
                "restore"
            };
            bail!("snapshot {id} belongs to no turn\nTo go back to it: guard {verb} {id}");
        }
        if let Some(turn) = self.turn_with_data_left(named) {
            let calls = Vec::from_iter(
                turn.calls()
                    .into_iter()
                    .filter(|it| timeline.has_data_left(it)),
            );
            let net = timeline
                .net(&calls, self.contents)?
                .only_data(self.contents);
            return self.of_calls(format!("the data of turn {}", turn.title()), &calls, net);
        }
        let (title, calls) = match (named, self.undo.since) {
            (_, Some(since)) => {
                let mut calls = timeline.standing_calls_since(since);
                calls.retain(|call| named.is_none_or(|named| named.session() == call.session()));
                let mut turns = Turn::all_in(calls.iter().rev().copied());
                let title = format!(
                    "{} in {}",
                    count(calls.len(), "call"),
                    count(turns.len(), "turn")
                );
                let mut sessions = HashSet::new();
                turns.retain(|turn| sessions.insert(turn.session()));
                if turns.len() > 1 {
                    return Err(self.ask_for_a_name(&turns));
                }
                (title, calls)
            }
            (Some(call), None) if self.undo.call => (
                format!("call {} ({})", call.id, shortened(call.occasion(), 60)),
                Vec::from_iter(call.is_a_change().then_some(call)),
            ),
            (Some(operation), None) => {
                let turn = timeline.turn_of(operation);
                let mut calls = timeline.standing(&turn);
                // What an undo or a rewind left of a turn can still be named.
                if calls.is_empty() && !self.narrowing.only.is_empty() {
                    calls = turn.calls();
                }
                (format!("turn {}", turn.title()), calls)
            }
            (None, None) => return self.last_turn(),
        };
        self.of_calls(title, &calls, timeline.net(&calls, self.contents)?)
    }

    /// With `--data`, the turn that was just undone, or is named, if its undo left a database as it was.
    fn turn_with_data_left(&self, named: Option<&'h Operation>) -> Option<Turn<'h>> {
        let timeline = self.timeline;
        if !self.undo.data || self.undo.since.is_some() {
            return None;
        }
        let last_undone = || {
            let newest = timeline
                .operations
                .iter()
                .find(|it| it.reverts.is_some() || it.is_a_change())?;
            timeline.operation(newest.reverted_id()?).ok()
        };
        let turn = timeline.turn_of(named.or_else(last_undone)?);
        (timeline.standing(&turn).is_empty()
            && turn.calls().iter().any(|it| timeline.has_data_left(it)))
        .then_some(turn)
    }

    fn of_calls(&self, title: String, calls: &[&Operation], net: Net<'h>) -> Result<Prepared<'h>> {
        self.check_paths(&title, &net, String::new)?;
        let narrowed = self.narrowing.apply(net, self.contents)?;
        Ok(match self.take_back.of(calls, &narrowed)? {
            Outcome::Plan(plan) => self.ready(title, *plan, narrowed.net),
            Outcome::BeyondUndo(reasons) => bail!("{}", beyond_undo(&title, &reasons)),
            _ if self.narrowing.keeps_some() => {
                Prepared::Nothing("Nothing to undo: all that is left of it is kept".to_owned())
            }
            Outcome::OnlyByProducts => Prepared::Nothing(
                "Nothing to undo: those calls changed only files that git ignores".to_owned(),
            ),
            Outcome::Gone => Prepared::Nothing(
                "Nothing to undo: what those calls changed is as it was before them".to_owned(),
            ),
        })
    }

    fn check_paths(&self, title: &str, net: &Net<'_>, hint: impl FnOnce() -> String) -> Result<()> {
        let untouched = self
            .narrowing
            .only
            .iter()
            .filter(|(path, _)| !net.touches(path));
        let names = Vec::from_iter(
            untouched.map(|(path, _)| path_from(&self.timeline.snapshots.places.cwd, path)),
        );
        if !names.is_empty() {
            bail!(
                "nothing was changed: {title} has no change of {} to take back{}",
                some_of(names.into_iter()),
                hint()
            );
        }
        Ok(())
    }

    /// The newest turn that still changes something is the one meant.
    fn last_turn(&self) -> Result<Prepared<'h>> {
        let timeline = self.timeline;
        let unfinished = timeline.unfinished_call();
        let mut passed_over = None;
        let mut turns = timeline.standing_turns(self.contents);
        while let Some((turn, net)) = turns.next().transpose()? {
            let calls = timeline.standing(&turn);
            let title = || format!("turn {}", turn.title());
            let is_meant = |(path, _): &(PathBuf, _)| {
                net.below(path)
                    .any(|it| it.is_of_file() && !self.take_back.is_as_before(it))
            };
            let mut prepared = if self.narrowing.only.iter().any(is_meant) {
                self.of_calls(title(), &calls, net)?
            } else {
                let whole = Narrowing::default().apply(net, self.contents)?;
                let outcome = self.take_back.of(&calls, &whole)?;
                if let Outcome::Plan(_) | Outcome::BeyondUndo(_) = outcome {
                    self.check_paths(&title(), &whole.net, || {
                        self.hint_at_turn_with_paths(turns.by_ref().flatten())
                    })?;
                }
                match outcome {
                    Outcome::Plan(plan) if self.narrowing.is_none() => {
                        self.ready(title(), *plan, whole.net)
                    }
                    Outcome::Plan(_) => self.of_calls(title(), &calls, whole.net)?,
                    Outcome::BeyondUndo(reasons) => {
                        let hint = hint_at_turn_with_work(turns.flatten());
                        bail!("{}{hint}", beyond_undo(&title(), &reasons))
                    }
                    Outcome::OnlyByProducts => {
                        passed_over.get_or_insert_with(title);
                        continue;
                    }
                    Outcome::Gone => continue,
                }
            };
            if let Prepared::Ready(ready) = &mut prepared {
                self.check_is_last(&turn, &calls, unfinished, ready.plan.is_resumed())?;
                let note = |title| {
                    format!("Passed over {title}, which changed only files that git ignores")
                };
                ready.plan.notes.extend(passed_over.map(note));
            }
            return Ok(prepared);
        }
        match unfinished {
            Some(call) => bail!("{}", not_seen_to_end(call)),
            None => {
                bail!("no turn is left to undo in this worktree\nTo see what is saved: guard list")
            }
        }
    }

    /// Names the newest of the `earlier` turns that changed all the named paths. Empty if none did.
    fn hint_at_turn_with_paths(
        &self,
        mut earlier: impl Iterator<Item = (Turn<'h>, Net<'h>)>,
    ) -> String {
        let named = &self.narrowing.only;
        match earlier.find(|(_, net)| named.iter().all(|(path, _)| net.touches(path))) {
            Some((turn, _)) => format!(
                "\nTurn {} has: {}",
                turn.title(),
                self.command_for(turn.first())
            ),
            None => String::new(),
        }
    }

    /// Fails if another turn may be the last.
    fn check_is_last(
        &self,
        turn: &Turn<'_>,
        calls: &[&Operation],
        unfinished: Option<&Operation>,
        is_resumed: bool,
    ) -> Result<()> {
        let first = calls[0];
        let last = calls[calls.len() - 1];
        let instead = format!("To undo the turn before it: {}", self.command_for(first));
        if let Some(call) =
            unfinished.filter(|it| it.turn_key() != first.turn_key() && it.number > first.number)
        {
            bail!("{}\n{instead}", not_seen_to_end(call));
        }
        if is_resumed {
            return Ok(());
        }
        if self.timeline.has_missed_a_call_since(last) {
            bail!(
                "guard could not save before a later call, so what that changed is not known\n{instead}"
            );
        }
        let rivals = self.timeline.rivals_of(turn);
        if rivals.is_empty() {
            Ok(())
        } else {
            Err(self.ask_for_a_name(&[vec![turn.clone()], rivals].concat()))
        }
    }

    fn ask_for_a_name(&self, turns: &[Turn<'_>]) -> anyhow::Error {
        let rows: String = turns
            .iter()
            .map(|turn| {
                format!(
                    "  {}, {}\n",
                    turn.title(),
                    count(turn.calls().len(), "call")
                )
            })
            .collect();
        anyhow!(
            "nothing was changed: several conversations changed this worktree in that time\n{rows}Name one, as in: {}",
            self.command_for(turns[0].first())
        )
    }

    /// This undo with an id, so that it means the same turn even after the agent makes another.
    fn request_for(&self, call: &Operation) -> TakingBack {
        TakingBack::Undo(Undo {
            id: Some(call.id.clone()),
            ..self.undo.clone()
        })
    }

    fn command_for(&self, call: &Operation) -> String {
        self.request_for(call).command(None, None)
    }

    fn ready(&self, mut title: String, mut plan: Plan, net: Net<'h>) -> Prepared<'h> {
        let unfinished = self
            .timeline
            .unfinished_call()
            .map(not_seen_to_end)
            .unwrap_or_default();
        plan.notes.extend(unfinished.lines().map(str::to_owned));
        if !self.narrowing.is_none() {
            title.insert_str(0, "part of ");
        }
        Prepared::Ready(Box::new(Ready {
            title,
            request: self.request_for(plan.operation()),
            plan,
            net,
        }))
    }
}

/// Names the newest of the `earlier` turns that changed more than by-products. Empty if none did.
fn hint_at_turn_with_work<'h>(mut earlier: impl Iterator<Item = (Turn<'h>, Net<'h>)>) -> String {
    match earlier.find(|(_, net)| net.has_work()) {
        Some((turn, _)) => format!(
            "\nTo undo the turn before it: guard undo {}",
            turn.first().id
        ),
        None => String::new(),
    }
}

fn beyond_undo(title: &str, reasons: &[String]) -> String {
    format!(
        "nothing was changed: undo can take back nothing of {title}\n{}",
        reasons.join("\n")
    )
}

fn not_seen_to_end(call: &Operation) -> String {
    format!(
        "`{}` has not been seen to end, so what it changed is not known until the agent's next step\nTo bring back the work from before it: guard restore {}",
        shortened(call.occasion(), 60),
        call.id
    )
}
