//! The snapshots and the denials as a table, under the turns that they belong to.

use std::collections::HashSet;
use std::io::{self, Write};

use super::{COLUMNS, row};
use crate::cli::table::{self, BOLD, DIM};
use crate::model::text::{self, count, shortened};
use crate::snapshot::Kind;
use crate::snapshot::model::{self, Operation};
use crate::snapshot::timeline::{Denial, Timeline, Turn, quoted_prompt};

const ROWS: usize = 20;
/// One long turn must leave room for those before it.
const ROWS_OF_A_TURN: usize = 8;

#[derive(Clone, Copy)]
enum Event<'a> {
    Saved(&'a Operation),
    Denied(&'a Denial),
}

/// A turn, or a snapshot that belongs to none.
struct Group<'a> {
    turn: Option<&'a model::Turn>,
    /// Newest first, and never empty.
    events: Vec<Event<'a>>,
}

impl Event<'_> {
    fn time(self) -> jiff::Timestamp {
        match self {
            Self::Saved(operation) => operation.time,
            Self::Denied(denial) => denial.time,
        }
    }

    /// Edits and checkpoints must not push what someone is looking for off the screen.
    fn stands_out(self, pins: &HashSet<String>) -> bool {
        let Self::Saved(operation) = self else {
            return true;
        };
        matches!(operation.kind, Kind::Override | Kind::Manual)
            || pins.contains(&operation.id)
            || operation.has_outward_deed()
    }

    fn row(self, timeline: &Timeline<'_>, pins: &HashSet<String>) -> [String; 5] {
        let operation = match self {
            Self::Saved(operation) => operation,
            Self::Denied(it) => {
                return [
                    String::new(),
                    text::ago(it.time),
                    "denied".to_owned(),
                    shortened(&it.rule, 40),
                    shortened(&it.command, 50),
                ];
            }
        };
        let mut row = row(operation, pins);
        if timeline.is_undone(operation) {
            row[2] += ", undone";
        } else if timeline.is_partly_undone(operation) {
            row[2] += ", part undone";
        }
        if !timeline.snapshots.is_about_here(operation) {
            let name = operation
                .project
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            row[2] += &format!(", in {}", shortened(&name, 20));
        }
        row
    }
}

/// Newest first.
fn groups<'a>(
    operations: &[&'a Operation],
    denials: &'a [Denial],
    pins: &HashSet<String>,
) -> Vec<Group<'a>> {
    let is_an_event = |it: &&Operation| it.did_something() || pins.contains(&it.id);
    let of_turn = |turn: Turn<'a>| {
        let mut events = Vec::from_iter(
            turn.snapshots
                .iter()
                .copied()
                .filter(is_an_event)
                .map(Event::Saved),
        );
        let key = turn.snapshots[0].turn.as_ref();
        if events.is_empty()
            && !denials
                .iter()
                .any(|it| key.is_some_and(|key| key.is_same(&it.turn)))
        {
            events.push(Event::Saved(turn.snapshots[0]));
        }
        (!events.is_empty()).then_some(Group { turn: key, events })
    };
    let mut groups = Vec::from_iter(
        Turn::all_in(operations.iter().copied())
            .into_iter()
            .filter_map(of_turn),
    );
    for denial in denials {
        let own = groups
            .iter()
            .position(|it| it.turn.is_some_and(|turn| turn.is_same(&denial.turn)));
        let at = own.unwrap_or_else(|| {
            let at = groups
                .iter()
                .take_while(|it| it.events[0].time() > denial.time)
                .count();
            groups.insert(
                at,
                Group {
                    turn: Some(&denial.turn),
                    events: Vec::new(),
                },
            );
            at
        });
        let events = &mut groups[at].events;
        events.insert(
            events
                .iter()
                .take_while(|it| it.time() > denial.time)
                .count(),
            Event::Denied(denial),
        );
    }
    groups
}

/// Unless `is_whole`, only about a screenful.
pub fn write(
    out: &mut Vec<u8>,
    timeline: &Timeline<'_>,
    operations: &[&Operation],
    denials: &[Denial],
    pins: &HashSet<String>,
    is_whole: bool,
) -> io::Result<()> {
    let mut shown = Vec::new();
    let mut rows = Vec::new();
    let mut left_out = 0;
    for mut group in groups(operations, denials, pins) {
        let start = rows.len();
        let all = group.events.len();
        group.events.retain(|event| {
            let has_room = rows.len() < ROWS && rows.len() - start < ROWS_OF_A_TURN;
            let is_shown =
                is_whole || has_room || (rows.len() < 2 * ROWS && event.stands_out(pins));
            rows.extend(is_shown.then(|| event.row(timeline, pins)));
            is_shown
        });
        let hidden = all - group.events.len();
        left_out += hidden;
        shown.extend((hidden < all).then_some((group, hidden)));
    }
    let mut aligned = Vec::new();
    table::fit(&mut rows);
    table::write(&mut aligned, COLUMNS, &rows)?;
    let mut lines = aligned.split_inclusive(|byte| *byte == b'\n');
    out.extend(lines.next().unwrap_or_default());
    let sessions: HashSet<_> = shown
        .iter()
        .filter_map(|(group, _)| Some(&group.turn?.session))
        .collect();
    let mut was_a_turn = false;
    for (group, hidden) in &shown {
        if let Some(turn) = group.turn {
            let of = (sessions.len() > 1)
                .then(|| format!(", conversation {}", shortened(&turn.session, 9)));
            writeln!(
                out,
                "\n{BOLD}{}{BOLD:#} {DIM}{}{}{DIM:#}",
                quoted_prompt(&turn.prompt),
                text::ago(turn.started),
                of.unwrap_or_default()
            )?;
        } else if was_a_turn {
            writeln!(out)?;
        }
        was_a_turn = group.turn.is_some();
        for (event, line) in group.events.iter().zip(lines.by_ref()) {
            out.extend(line);
            if let Event::Saved(operation) = event {
                for commit in operation.commits.iter().rev() {
                    writeln!(out, "        {DIM}commit{DIM:#} {}", shortened(commit, 100))?;
                }
                for change in operation.data_summaries() {
                    writeln!(out, "        {DIM}data{DIM:#}   {}", shortened(change, 200))?;
                }
            }
        }
        if *hidden > 0 {
            writeln!(out, "{DIM}and {}{DIM:#}", count(*hidden, "more call"))?;
        }
    }
    if left_out > 0 {
        writeln!(
            out,
            "{DIM}and {left_out} more: guard list --since 7d, or guard list --all{DIM:#}"
        )?;
    }
    Ok(())
}
