//! Makes databases part of the turn: saved before its first call that may write, and compared around each
//! call that is known to write to one, and at its end.

mod after_call;
mod note;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

pub use self::after_call::after_call;
use self::note::{Baseline, NOTE, TurnNote, note_in, note_of};
use super::{Loss, News, Watched, conversation};
use crate::platform::paths::{key_of, root_of};
use crate::platform::{OrLog, clock, disk};
use crate::snapshot::capture::{attach, can_watch, new_operation};
use crate::snapshot::context::{Request, SaveContext};
use crate::snapshot::databases::{KIND, Observer};
use crate::snapshot::kinds::{self, is_same_root};
use crate::snapshot::model::{Attachment, Kind, Part, Role, RootEnd, Snapshot, Turn};
use crate::snapshot::store::events::{DatabaseWrite, Event, Revert};
use crate::snapshot::store::vault::Vault;

/// After this long with no call, the turn was interrupted and the person has gone on.
const LATE: SignedDuration = SignedDuration::from_mins(5);

pub struct DatabaseWatch<'a> {
    context: SaveContext<'a>,
    vault: Vault,
    file: PathBuf,
    note: TurnNote,
    /// Only once there is something to look at.
    observer: Option<Observer<'a>>,
    /// The event at hand is the turn's own, so the agent is still at work.
    is_live: bool,
}

impl<'a> DatabaseWatch<'a> {
    /// Adds to `attachments`, which has what is at stake. None if there is nothing to note.
    pub fn before_call(
        call: &Watched<'_>,
        command: &str,
        attachments: &mut Vec<Attachment>,
        news: &mut News,
        context: SaveContext<'a>,
    ) -> Option<Self> {
        if !context.limits.databases
            || !context.limits.checkpoints
            || !can_watch(&context.places.project, context.places)
        {
            return None;
        }
        let vault = Vault::of(context.places);
        let (file, note) = note_of(call.conversation, context, &vault);
        let (is_first, is_known) = (
            note.is_none(),
            call.writes_databases || !attachments.is_empty(),
        );
        let note = note.unwrap_or_else(|| TurnNote {
            conversation: call.conversation.to_owned(),
            turn: conversation::current_or_new(&vault, call.conversation, &context.places.project),
            baselines: Vec::new(),
            commands: Vec::new(),
            lacks_one: false,
            looks_again: false,
            untold: Vec::new(),
        });
        let looks = is_first || is_known || note.looks_again;
        let may_matter = call.is_opaque
            && (note.lacks_one || (!note.baselines.is_empty() && note.commands.len() < 2));
        if !looks && !may_matter {
            return None;
        }
        let mut watch = Self {
            context,
            vault,
            file,
            note,
            observer: None,
            is_live: true,
        };
        if looks {
            watch.look(call, is_known, attachments, news);
        }
        let note = &mut watch.note;
        if attachments.iter().any(|it| it.kind != KIND) {
            // The volumes that are about to go are saved, and a database in them would seem lost.
            attachments.retain(|it| it.role == Role::AtStake);
            (note.baselines, note.lacks_one) = (Vec::new(), true);
        }
        note.looks_again = note.lacks_one && call.may_start_a_server;
        if call.is_opaque
            && !call.takes_back
            && !is_known
            && note.commands.len() < 2
            && !note.commands.iter().any(|it| it == command)
        {
            note.commands.push(command.to_owned());
        }
        Some(watch)
    }

    fn observer(&mut self) -> &mut Observer<'a> {
        self.observer
            .get_or_insert_with(|| Observer::new(self.context))
    }

    fn look(
        &mut self,
        call: &Watched<'_>,
        is_known: bool,
        attachments: &mut Vec<Attachment>,
        news: &mut News,
    ) {
        self.observer().is_thorough = is_known;
        if is_known {
            self.compare(news);
        }
        let names = Vec::from_iter(self.note.baselines.iter().map(|it| it.name.clone()));
        let own = self
            .observer()
            .save_own(|name| names.iter().any(|it| it == name));
        self.note.lacks_one = own.iter().any(|(_, saved)| saved.is_none());
        for (name, saved) in own {
            let is_new = |saved: &Attachment| {
                self.note
                    .baselines
                    .iter()
                    .all(|it| !is_same_root(&it.saved, saved))
            };
            let baseline = saved.filter(is_new).map(|saved| Baseline {
                name,
                saved,
                time: clock::now(),
            });
            self.note.baselines.extend(baseline);
        }
        for Baseline { saved, .. } in &self.note.baselines {
            let is_at_stake = attachments.iter().any(|it| is_same_root(it, saved));
            attachments.push(saved.in_role(if call.writes_databases && !is_at_stake {
                Role::Written
            } else {
                Role::Watched
            }));
        }
        for database in &call.written_databases {
            let saved = self.observer().save_written(database, attachments);
            attachments.extend(saved.map(|it| it.in_role(Role::Written)));
        }
    }

    /// Records what has changed since the baselines, as an operation of its own.
    fn compare(&mut self, news: &mut News) {
        let (commands, mut changed) = (std::mem::take(&mut self.note.commands), Vec::new());
        let has_run_programs = !commands.is_empty();
        for mut baseline in std::mem::take(&mut self.note.baselines) {
            let mut steps = self.steps_around_known_writes(&mut baseline);
            match self.observer().look_again(&baseline.saved) {
                Some(now) => {
                    steps.push([baseline.saved, now.clone()]);
                    self.note.baselines.push(Baseline {
                        saved: now,
                        time: clock::now(),
                        ..baseline
                    });
                }
                None => changed.extend(
                    has_run_programs.then(|| (baseline.saved.in_role(Role::Unchecked), None)),
                ),
            }
            let compared = steps.iter().filter_map(|[before, after]| {
                ended(before, after, has_run_programs, &self.vault).or_log()
            });
            changed.splice(..0, compared.filter(|(it, _)| it.is_changed()));
        }
        if !changed.is_empty() {
            let command = if let [only] = &commands[..] { only } else { "" };
            self.record(changed, command, news).or_log();
        }
    }

    /// What a revert or another conversation's migration wrote is no change of this turn's. This moves the baseline
    /// past those, and returns the states between them.
    fn steps_around_known_writes(&self, baseline: &mut Baseline) -> Vec<[Attachment; 2]> {
        let project = &self.context.places.project;
        let reverts = Revert::all(&self.vault, project)
            .into_iter()
            .map(|it| (it.time, it.way_back));
        let calls = DatabaseWrite::all(&self.vault, project)
            .into_iter()
            .map(|it| (it.time, it.call));
        let since = BTreeSet::from_iter(
            reverts
                .chain(calls)
                .filter(|(time, _)| *time > baseline.time),
        );
        let stored = since
            .iter()
            .filter_map(|(_, id)| self.vault.load_without_state(id).ok()?);
        let mut steps = Vec::new();
        for written in stored.flat_map(|it| it.operation.attachments) {
            if let Some(end) = written
                .end
                .as_ref()
                .filter(|_| is_same_root(&written, &baseline.saved))
            {
                let earlier =
                    std::mem::replace(&mut baseline.saved, end.after.in_role(Role::Watched));
                steps.push([earlier, written]);
            }
        }
        steps
    }

    fn record(
        &mut self,
        changed: Vec<(Attachment, Option<String>)>,
        command: &str,
        news: &mut News,
    ) -> Result<()> {
        let (mut attachments, losses): (Vec<_>, Vec<_>) = changed.into_iter().unzip();
        let last_call =
            conversation::call_times(&self.note.conversation, self.context.places).pop();
        let last_call = last_call
            .and_then(|it| Timestamp::try_from(it.end).ok())
            .unwrap_or(self.note.turn.started);
        let is_late = !self.is_live && clock::since(last_call) > LATE;
        attachments
            .iter_mut()
            .filter_map(|it| it.end.as_mut())
            .for_each(|end| end.is_late = is_late);
        let project = &self.context.places.project;
        let kind = if losses.iter().any(Option::is_some) {
            Kind::Quiet
        } else {
            Kind::Checkpoint
        };
        let reason = if command.is_empty() {
            "during the turn"
        } else {
            ""
        };
        let mut operation = new_operation(
            Request {
                kind,
                command,
                reason,
                ..Request::CHECKPOINT
            },
            &self.vault,
            project,
        );
        operation.turn = Some(Turn {
            home: None,
            ..self.note.turn.clone()
        });
        attach(&mut operation, attachments)?;
        let mut snapshot = Snapshot::new(operation, vec![Part::at(root_of(project))]);
        self.vault.store(&mut snapshot)?;
        let operation = &snapshot.operation;
        self.observer()
            .held_by(&operation.id, &operation.attachments);
        news.losses.extend(
            losses
                .into_iter()
                .flatten()
                .map(|what| Loss::of_a_database(&operation.id, command, what, true)),
        );
        Ok(())
    }

    /// `attachments` are those of the snapshot `id`.
    pub fn finish(mut self, id: &str, attachments: &[Attachment], news: &mut News) {
        self.vault.replace_json(&self.file, &self.note).or_log();
        if let Some(mut observer) = self.observer.take() {
            observer.held_by(id, attachments);
            news.databases = observer.finish();
        }
    }
}

/// With its end, and what it lost in words.
fn ended(
    before: &Attachment,
    now: &Attachment,
    by_a_program: bool,
    vault: &Vault,
) -> Result<(Attachment, Option<String>)> {
    let (difference, root) = (
        kinds::compare(before, now, vault)?,
        kinds::describe(before)?,
    );
    let end = RootEnd {
        after: now.in_role(Role::default()),
        summary: difference.summary(&root.short),
        lost: !difference.losses.is_empty(),
        is_work: difference.changes_schema || (by_a_program && !difference.losses.is_empty()),
        is_late: false,
    };
    Ok((
        Attachment {
            end: Some(Box::new(end)),
            ..before.clone()
        },
        difference.losses_in(&root.long),
    ))
}

/// At a stop, or at the next prompt where none came.
pub fn end_turn(conversation: &str, is_live: bool, news: &mut News, context: SaveContext<'_>) {
    let vault = Vault::of(context.places);
    // Of two hook entries that see the event, one gets to remove the note.
    let (file, Some(mut note)) = note_of(conversation, context, &vault) else {
        return;
    };
    if disk::remove_file(&file).is_ok() && !note.baselines.is_empty() && context.limits.databases {
        let still_stands = |(time, _): &(Timestamp, Loss)| {
            Revert::all(&vault, &context.places.project)
                .iter()
                .all(|it| it.time < *time)
        };
        news.losses.extend(
            note.untold
                .drain(..)
                .filter(still_stands)
                .map(|(_, loss)| loss),
        );
        let mut watch = DatabaseWatch {
            context,
            vault,
            file,
            note,
            observer: None,
            is_live,
        };
        watch.compare(news);
        news.databases = watch.observer.map(Observer::finish).unwrap_or_default();
    }
}

/// Records what the turns that have not ended did to databases so far, so that it can be shown and taken back.
/// False if there was nothing to look at.
pub fn catch_up(context: SaveContext<'_>) -> bool {
    let vault = Vault::of(context.places);
    let own = key_of(&context.places.project);
    let names = disk::list(&vault.folder("notes"))
        .unwrap_or_default()
        .into_iter()
        .filter_map(|it| it.into_string().ok());
    let mut has_looked = false;
    for file in names
        .filter(|it| it.starts_with(&own) && it.ends_with(NOTE))
        .map(|it| vault.folder("notes").join(it))
    {
        let Some((note, _in_use)) = note_in(&file)
            .filter(|it| !it.baselines.is_empty() && context.limits.databases)
            .and_then(|it| Some((it, vault.enter().or_log()?)))
        else {
            continue;
        };
        let (commands, news) = (note.commands.clone(), &mut News::default());
        let mut watch = DatabaseWatch {
            context,
            vault: vault.clone(),
            file,
            note,
            observer: None,
            is_live: false,
        };
        watch.compare(news);
        // One of them may still be running.
        watch.note.commands = commands;
        watch
            .note
            .untold
            .extend(news.losses.drain(..).map(|it| (clock::now(), it)));
        watch.finish("", &[], news);
        has_looked = true;
    }
    has_looked
}
