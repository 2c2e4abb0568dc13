//! The snapshots as a table, under the turns that they belong to.

use std::collections::HashSet;
use std::io::{self, Write};

use super::{COLUMNS, row};
use crate::cli::table::{self, BOLD, DIM};
use crate::cli::view::changes::prompt_of;
use crate::model::text::{self, count, shortened};
use crate::snapshot::Kind;
use crate::snapshot::model::Operation;
use crate::snapshot::timeline::{Timeline, Turn};

const ROWS: usize = 20;
/// One long turn must leave room for those before it.
const ROWS_OF_A_TURN: usize = 8;

/// Unless `is_whole`, only about a screenful.
pub fn write(
    out: &mut Vec<u8>,
    timeline: &Timeline<'_>,
    operations: &[&Operation],
    pins: &HashSet<String>,
    is_whole: bool,
) -> io::Result<()> {
    // Checkpoints and quiet saves must not push what someone is looking for off the screen.
    let is_deliberate = |operation: &Operation| {
        matches!(operation.kind, Kind::Override | Kind::Manual) || pins.contains(&operation.id)
    };
    let (mut groups, mut rows, mut left_out) = (Vec::new(), Vec::new(), 0);
    for turn in Turn::all_in(operations.iter().copied()) {
        let is_an_event = |operation: &&Operation| {
            operation.call_end().is_some()
                || operation.kind != Kind::Checkpoint
                || is_deliberate(operation)
        };
        let mut events: Vec<_> = turn.snapshots.iter().copied().filter(is_an_event).collect();
        if events.is_empty() {
            events.push(turn.snapshots[0]);
        }
        let start = rows.len();
        for operation in &events {
            let has_room = rows.len() < ROWS && rows.len() - start < ROWS_OF_A_TURN;
            if is_whole || has_room || (is_deliberate(operation) && rows.len() < 2 * ROWS) {
                let mut row = row(operation, pins);
                row[2] += if timeline.is_undone(operation) {
                    ", undone"
                } else {
                    ""
                };
                if !timeline.snapshots.is_about_here(operation) {
                    let name = operation
                        .project
                        .file_name()
                        .unwrap_or_default()
                        .to_string_lossy();
                    row[2] += &format!(", in {}", shortened(&name, 20));
                }
                rows.push(row);
            }
        }
        match rows.len() - start {
            0 => left_out += events.len(),
            shown => groups.push((turn, shown, events.len() - shown)),
        }
    }
    let mut aligned = Vec::new();
    table::fit(&mut rows);
    table::write(&mut aligned, COLUMNS, &rows)?;
    let mut lines = aligned.split_inclusive(|byte| *byte == b'\n');
    out.extend(lines.next().unwrap_or_default());
    let sessions: HashSet<_> = groups
        .iter()
        .filter_map(|(turn, ..)| turn.session())
        .collect();
    let mut was_a_turn = false;
    for (turn, shown, hidden) in &groups {
        if let Some(session) = turn.session() {
            let of =
                (sessions.len() > 1).then(|| format!(", conversation {}", shortened(session, 9)));
            writeln!(
                out,
                "\n{BOLD}{}{BOLD:#} {DIM}{}{}{DIM:#}",
                prompt_of(turn, 60),
                text::ago(turn.started()),
                of.unwrap_or_default()
            )?;
        } else if was_a_turn {
            writeln!(out)?;
        }
        was_a_turn = turn.session().is_some();
        out.extend(lines.by_ref().take(*shown).flatten());
        if *hidden > 0 {
            writeln!(out, "{DIM}and {}{DIM:#}", count(*hidden, "more call"))?;
        }
        left_out += hidden;
    }
    if left_out > 0 {
        writeln!(
            out,
            "{DIM}and {left_out} more: guard list --since 7d, or guard list --all{DIM:#}"
        )?;
    }
    Ok(())
}
