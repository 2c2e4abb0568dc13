//! A revert that was asked for on the screen: its plan as a page, its question, and carrying it out.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::past::{Page, Past};
use crate::cli::table::{BAD, BOLD, NOTABLE, PLAIN};
use crate::cli::take_back::past_tense;
use crate::decide::journal;
use crate::model::text::{path_from, printable, some_of};
use crate::programs::guard::TakingBack;
use crate::snapshot::revert::{Extent, Plan};
use crate::snapshot::timeline::{Narrowing, Prepared};

pub struct Reverting {
    plan: Plan,
    verb: &'static str,
    past_tense: &'static str,
    title: String,
    /// None for a restore.
    request: Option<(TakingBack, Narrowing)>,
}

impl Reverting {
    pub fn of(request: &TakingBack, narrowing: Narrowing, past: &Past<'_>) -> Result<Self> {
        let ready = match past.timeline.prepare(request, &narrowing, &past.contents)? {
            Prepared::Nothing(why) => bail!(why),
            Prepared::Ready(ready) => *ready,
        };
        let verb = if matches!(request, TakingBack::Redo(_)) {
            "Redo"
        } else {
            "Undo"
        };
        Ok(Self {
            plan: ready.plan,
            verb,
            past_tense: past_tense(request),
            title: ready.title,
            request: Some((ready.request, narrowing)),
        })
    }

    pub fn of_restore(id: &str, file: &Path, past: &Past<'_>) -> Result<Self> {
        let plan = Plan::of_restore(
            past.timeline.snapshots,
            id,
            &Extent::Paths(BTreeSet::from([file.to_owned()])),
            None,
        )?;
        let title = format!(
            "{} from {}",
            path_from(&plan.operation().project, file),
            printable(id)
        );
        if plan.is_empty() {
            bail!("Nothing to restore: {title} is in place");
        }
        Ok(Self {
            plan,
            verb: "Restore",
            past_tense: "Restored",
            title,
            request: None,
        })
    }

    pub fn needs_force(&self) -> bool {
        !self.plan.losses.is_empty()
    }

    /// The same without what is doubtful, if anything is.
    pub fn without_doubtful(&self, past: &Past<'_>) -> Option<Result<Self>> {
        let (request, narrowing) = self.request.as_ref()?;
        if self.plan.doubtful().is_empty() {
            return None;
        }
        Some(Self::of(
            request,
            Narrowing {
                keeps_doubtful: true,
                ..narrowing.clone()
            },
            past,
        ))
    }

    /// The same with conflict markers, if any lines conflict.
    pub fn with_markers(&self, past: &Past<'_>) -> Option<Result<Self>> {
        if !self.plan.has_conflicting_lines() {
            return None;
        }
        let (mut request, narrowing) = self.request.clone()?;
        match &mut request {
            TakingBack::Undo(undo) => undo.merge = true,
            TakingBack::Redo(redo) => redo.merge = true,
            TakingBack::Rewind(_) => return None,
        }
        Some(Self::of(&request, narrowing, past))
    }

    pub fn question(&self) -> String {
        let mut keys = vec![if self.needs_force() {
            "f force"
        } else {
            "y yes"
        }];
        if self.plan.has_conflicting_lines() {
            keys.push("m leave markers");
        }
        if !self.plan.doubtful().is_empty() {
            keys.push("k keep what is marked");
        }
        keys.push("n no");
        format!("{} this?  {}", self.verb, keys.join("  "))
    }

    pub fn page(&self) -> Page {
        let mut page = Page::default();
        page.add(BOLD, format!("{} {}", self.verb, self.title));
        if self.needs_force() {
            page.add(BAD, "It would also take back:");
            self.plan
                .losses
                .iter()
                .for_each(|loss| page.add(BAD, format!("  {loss}")));
        }
        for step in self.plan.steps(&self.plan.operation().project) {
            let style = if step.mark().is_empty() {
                PLAIN
            } else {
                NOTABLE
            };
            page.add(style, step.line());
        }
        self.plan
            .doubtful()
            .in_words(3)
            .into_iter()
            .for_each(|line| page.add(NOTABLE, line));
        self.plan
            .notes_for(&self.plan.operation().project)
            .iter()
            .for_each(|note| page.add(PLAIN, printable(note)));
        page
    }

    /// Returns one line for the screen, and the lines to print after it.
    pub fn carry_out(&self, past: &Past<'_>) -> Result<(String, Vec<String>)> {
        let plan = &self.plan;
        let snapshots = past.timeline.snapshots;
        let applied = plan.apply(snapshots)?;
        journal::record_restore(
            snapshots.places,
            &plan.operation().id,
            applied.way_back.as_deref(),
        );
        let names = some_of(
            plan.steps(&plan.operation().project)
                .into_iter()
                .map(|it| it.subject),
        );
        let mut report = vec![format!("{} {}: {names}", self.past_tense, self.title)];
        report.extend(
            plan.notes_for(&snapshots.places.cwd)
                .iter()
                .chain(&applied.refusals)
                .map(|it| printable(it)),
        );
        report.extend(
            applied
                .way_back
                .iter()
                .map(|id| format!("Undo: guard restore {id}")),
        );
        let hint = if matches!(self.request, Some((TakingBack::Undo(_), _))) {
            ". z redoes it"
        } else {
            ""
        };
        Ok((format!("{} {names}{hint}", self.past_tense), report))
    }
}
