//! Which moment in a worktree's past some words mean.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::Timeline;
use crate::model::text::{ago, printable, shortened, some_of};
use crate::model::when;
use crate::snapshot::model::{Kind, Operation};

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub operation: &'a Operation,
    /// It is the operation's end, and not its start.
    pub(super) is_after: bool,
    /// It is later than the operation if a time was asked for, and earlier if guard has nothing that old.
    pub(super) time: Timestamp,
}

impl Moment<'_> {
    /// The operations from this number on came later.
    pub fn number(self) -> u64 {
        if self.is_after {
            self.operation.end_number() + 1
        } else {
            self.operation.number
        }
    }

    /// `k3f9a2 (5 min ago, before: npm test)`
    pub fn title(self) -> String {
        let Operation {
            id,
            command,
            reason,
            ..
        } = self.operation;
        let occasion = match (command.is_empty(), self.is_after) {
            (true, _) if reason.is_empty() => String::new(),
            (true, _) => format!(", \"{}\"", shortened(reason, 60)),
            (false, true) => format!(", after: {}", shortened(self.operation.occasion(), 60)),
            (false, false) => format!(", before: {}", shortened(self.operation.occasion(), 60)),
        };
        let caveat = if self.time < self.operation.time {
            ", the oldest snapshot, as guard has nothing that old"
        } else {
            ""
        };
        format!(
            "{} ({}{occasion}){caveat}",
            printable(id),
            ago(self.time.max(self.operation.time))
        )
    }
}

impl Timeline<'_> {
    /// Newest first.
    pub(super) fn of_this_worktree(&self) -> impl DoubleEndedIterator<Item = &Operation> {
        let project = &self.snapshots.places.project;
        self.operations
            .iter()
            .filter(move |it| it.roots().any(|root| root == project))
    }

    /// A whole id, a manual snapshot's message, a time, the start of an id, or a part of a message: in that order.
    pub fn moment<'h>(&'h self, words: &str) -> Result<Moment<'h>> {
        let start_of = |operation: &'h Operation| Moment {
            operation,
            is_after: false,
            time: operation.time,
        };
        let manual = || {
            self.of_this_worktree()
                .filter(|it| it.kind == Kind::Manual && !it.reason.is_empty())
        };
        let id = self.snapshots.complete(words);
        let by_id = |id: &str| {
            let found = self.of_this_worktree().find(|it| it.id == id);
            found.map(start_of).with_context(|| format!("snapshot {id} is not of this worktree\nRun this there, or use guard restore {id}"))
        };
        if id.as_ref().is_ok_and(|id| id == words) {
            return by_id(words);
        }
        if let Some(operation) = manual().find(|it| it.reason.trim() == words.trim()) {
            return Ok(start_of(operation));
        }
        if let Ok(time) = when::parse(words) {
            let Some(operation) = self.of_this_worktree().find(|it| it.time <= time) else {
                return self
                    .of_this_worktree()
                    .next_back()
                    .map(|it| Moment {
                        time,
                        ..start_of(it)
                    })
                    .context("this worktree has no snapshot yet");
            };
            let is_after = operation.end.as_ref().is_none_or(|end| end.closed <= time);
            return Ok(Moment {
                operation,
                is_after,
                time,
            });
        }
        let has_words = |it: &&Operation| {
            !words.is_empty() && it.reason.to_lowercase().contains(&words.to_lowercase())
        };
        match (&Vec::from_iter(manual().filter(has_words))[..], id) {
            ([], Ok(id)) => by_id(&id),
            ([only], Err(_)) => Ok(start_of(only)),
            ([], Err(_)) => bail!(
                "\"{}\" is no time, and no one snapshot here has that id or message\nTo see the snapshots: guard list",
                printable(words)
            ),
            (several, id) => {
                let names = several.iter().map(|it| start_of(it).title()).chain(id.ok());
                bail!(
                    "\"{}\" fits several snapshots: {}\nName one by its id",
                    printable(words),
                    some_of(Vec::from_iter(names).into_iter())
                )
            }
        }
    }
}
