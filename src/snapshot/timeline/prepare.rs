//! Turns a `guard undo`, `redo` or `rewind` into its plan. The command line, `guard browse` and the hook all ask here.

use anyhow::{Context, Result, bail};

use super::choosing::Choosing;
use super::data::DataPolicy;
use super::take_back::TakeBack;
use super::{Contents, Narrowing, Net, Timeline, is_of_this_worktree, rewind};
use crate::git::merge::OnConflict;
use crate::model::text::{ago, printable};
use crate::programs::guard::{Redo, TakingBack};
use crate::snapshot::find::Snapshots;
use crate::snapshot::model::Operation;
use crate::snapshot::revert::Plan;

pub enum Prepared<'a> {
    /// With the sentence that says why.
    Nothing(String),
    Ready(Box<Ready<'a>>),
}

pub struct Ready<'a> {
    /// What it takes back, or goes back to.
    pub title: String,
    pub plan: Plan,
    /// The request to run it again by. An undo or a redo has its id filled in.
    pub request: TakingBack,
    /// The changes that it is about. Empty for a redo.
    pub net: Net<'a>,
}

impl<'a> Timeline<'a> {
    /// Opens a timeline that has the snapshot which the request names.
    pub fn for_request(snapshots: &'a Snapshots<'a>, request: &TakingBack) -> Result<Self> {
        let prefix = match request {
            TakingBack::Undo(undo) => undo.id.as_ref(),
            TakingBack::Redo(redo) => redo.id.as_ref(),
            TakingBack::Rewind(_) => None,
        };
        Self::around(
            snapshots,
            prefix
                .map(|it| snapshots.complete(it))
                .transpose()?
                .as_deref(),
        )
    }

    pub fn prepare<'h>(
        &'h self,
        request: &TakingBack,
        narrowing: &Narrowing,
        contents: &Contents<'_>,
    ) -> Result<Prepared<'h>> {
        let on_conflict = if request.leaves_markers() {
            OnConflict::LeaveMarkers
        } else {
            OnConflict::TakeOldSide
        };
        let named = |id: &Option<String>| {
            id.as_ref()
                .map(|it| self.operation(&self.snapshots.complete(it)?))
                .transpose()
        };
        match request {
            TakingBack::Undo(undo) => {
                let take_back =
                    TakeBack::new(self, contents, on_conflict).with_data(DataPolicy::of(undo));
                Choosing {
                    timeline: self,
                    contents,
                    take_back,
                    undo,
                    narrowing,
                }
                .named_calls(named(&undo.id)?)
            }
            TakingBack::Redo(redo) => self.redo(redo, named(&redo.id)?, on_conflict),
            TakingBack::Rewind(args) => {
                let moment = self.moment(&args.id)?;
                let (plan, net) = rewind::plan(self, contents, moment, args.data, narrowing)?;
                let title = format!("to {}", moment.title());
                if plan.is_empty() && !plan.is_resumed() {
                    let lines = [
                        vec![format!("Nothing to rewind {title}")],
                        plan.notes.clone(),
                    ];
                    return Ok(Prepared::Nothing(lines.concat().join("\n")));
                }
                Ok(Prepared::Ready(Box::new(Ready {
                    title,
                    plan,
                    request: request.clone(),
                    net,
                })))
            }
        }
    }

    /// The undos and rewinds that still stand, newest first.
    fn redoable(&self) -> impl Iterator<Item = &Operation> {
        self.taken_back
            .redoable
            .iter()
            .map(|at| &self.operations[*at])
    }

    fn redo<'h>(
        &'h self,
        redo: &Redo,
        named: Option<&'h Operation>,
        on_conflict: OnConflict,
    ) -> Result<Prepared<'h>> {
        let places = self.snapshots.places;
        let is_here = |it: &&Operation| {
            let first_call = it
                .reverted_id()
                .and_then(|id| self.operations.iter().find(|call| call.id == id));
            is_of_this_worktree(it, places)
                || first_call.is_some_and(|call| is_of_this_worktree(call, places))
        };
        let mut standing = self.redoable().filter(is_here);
        let way_back = named
            .or_else(|| standing.next())
            .context("no undo or rewind is left to redo in this worktree")?;
        let id = &way_back.id;
        let Some(reverted) = way_back.reverts.as_ref().filter(|it| it.can_be_redone()) else {
            bail!("snapshot {id} is not of an undo or a rewind\nTo see those: guard list");
        };
        let title = format!(
            "what the {} {} ({}) took back",
            reverted.verb(),
            printable(id),
            ago(way_back.time)
        );
        let plan = Plan::of_redo(self.snapshots, id, on_conflict)
            .with_context(|| format!("cannot redo {id}"))?;
        if plan.is_empty() && !plan.is_resumed() {
            let earlier = standing.find(|it| it.number < way_back.number);
            let hint =
                earlier.map(|it| format!("\nTo redo the one before it: guard redo {}", it.id));
            bail!(
                "nothing was changed: {title} is in place again{}",
                hint.unwrap_or_default()
            );
        }
        let request = TakingBack::Redo(Redo {
            id: Some(id.clone()),
            ..redo.clone()
        });
        Ok(Prepared::Ready(Box::new(Ready {
            title,
            plan,
            request,
            net: Net::default(),
        })))
    }
}
