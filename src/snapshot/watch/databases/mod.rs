//! Makes databases part of the turn: saved before its first call that may write, and compared around each
//! call that is known to write to one, and at its end.

mod after_call;
mod note;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

pub use self::after_call::after_call;
use self::note::{Baseline, NOTE, TurnNote};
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
/// A change is put down to a command only if no other ran, so there is no need to note a third.
const MOST_COMMANDS: usize = 2;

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
    fn new(
        file: PathBuf,
        note: TurnNote,
        is_live: bool,
        vault: Vault,
        context: SaveContext<'a>,
    ) -> Self {
        Self {
            context,
            vault,
            file,
            note,
            observer: None,
            is_live,
        }
    }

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
        let file = TurnNote::file(call.conversation, &context.places.project, &vault);
        let note = TurnNote::read(&file);
        let is_first = note.is_none();
        let is_known_write = call.writes_databases || !attachments.is_empty();
        let note = note.unwrap_or_else(|| TurnNote {
            conversation: call.conversation.to_owned(),
            turn: conversation::current_or_new(&vault, call.conversation, &context.places.project),
            baselines: Vec::new(),
            commands: Vec::new(),
            lacks_one: false,
            looks_again: false,
            untold: Vec::new(),
        });
        let looks = is_first || is_known_write || note.looks_again;
        let may_matter = call.is_opaque
            && (note.lacks_one
                || (!note.baselines.is_empty() && note.commands.len() < MOST_COMMANDS));
        if !looks && !may_matter {
            return None;
        }
        let mut watch = Self::new(file, note, true, vault, context);
        if looks {
            watch.look(call, is_known_write, attachments, news);
        }
        let note = &mut watch.note;
        if attachments.iter().any(|it| it.kind != KIND) {
            // The volumes that are about to go are saved, and a database in them would seem lost.
            attachments.retain(|it| it.role == Role::AtStake);
            note.baselines.clear();
            note.lacks_one = true;
        }
        note.looks_again = note.lacks_one && call.may_start_a_server;
        if call.is_opaque
            && !call.takes_back
            && !is_known_write
            && note.commands.len() < MOST_COMMANDS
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
        is_known_write: bool,
        attachments: &mut Vec<Attachment>,
        news: &mut News,
    ) {
        self.observer().is_thorough = is_known_write;
        if is_known_write {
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
            let role = if call.writes_databases && !is_at_stake {
                Role::Written
            } else {
                Role::Watched
            };
            attachments.push(saved.in_role(role));
        }
        for database in &call.written_databases {
            let saved = self.observer().save_written(database, attachments);
            attachments.extend(saved.map(|it| it.in_role(Role::Written)));
        }
    }

    /// Records what has changed since the baselines, as an operation of its own.
    fn compare(&mut self, news: &mut News) {
        let commands = std::mem::take(&mut self.note.commands);
        let mut changed = Vec::new();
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
                None if has_run_programs => {
                    changed.push((baseline.saved.in_role(Role::Unchecked), None))
                }
                None => {}
            }
            let compared = steps.iter().filter_map(|[before, after]| {
                with_end(before, after, has_run_programs, &self.vault).or_log()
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
            if let Some(end) = &written.end
                && is_same_root(&written, &baseline.saved)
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

/// Returns `before` with `now` as its end, and what was lost between the two in words.
fn with_end(
    before: &Attachment,
    now: &Attachment,
    by_a_program: bool,
    vault: &Vault,
) -> Result<(Attachment, Option<String>)> {
    let difference = kinds::compare(before, now, vault)?;
    let root = kinds::describe(before)?;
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
    let project = &context.places.project;
    let file = TurnNote::file(conversation, project, &vault);
    let Some(mut note) = TurnNote::read(&file) else {
        return;
    };
    // Of two hook entries that see the event, one gets to remove the note.
    if disk::remove_file(&file).is_err() || note.baselines.is_empty() || !context.limits.databases {
        return;
    }
    if !note.untold.is_empty() {
        // A revert since a loss was found may have taken it back.
        let reverts = Revert::all(&vault, project);
        for (time, loss) in note.untold.drain(..) {
            if reverts.iter().all(|it| it.time < time) {
                news.losses.push(loss);
            }
        }
    }
    let mut watch = DatabaseWatch::new(file, note, is_live, vault, context);
    watch.compare(news);
    news.databases = watch.observer.map(Observer::finish).unwrap_or_default();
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
        let Some(note) = TurnNote::read(&file) else {
            continue;
        };
        if note.baselines.is_empty() || !context.limits.databases {
            continue;
        }
        let Some(_in_use) = vault.enter().or_log() else {
            continue;
        };
        let commands = note.commands.clone();
        let news = &mut News::default();
        let mut watch = DatabaseWatch::new(file, note, false, vault.clone(), context);
        watch.compare(news);
        // Comparing has cleared the commands, but one of them may still be running.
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
