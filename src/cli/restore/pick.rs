//! Lets a person choose a snapshot when guard will not guess.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use crate::cli::list;
use crate::cli::table::{self, BOLD};
use crate::snapshot::model::Operation;
use crate::snapshot::revert::Plan;
use crate::snapshot::{Kind, Snapshots};

/// Lists the candidates. Only a person at a terminal gets to choose here.
pub fn pick(
    why_unclear: &str,
    candidates: &[Operation],
    snapshots: &Snapshots<'_>,
) -> Result<Option<String>> {
    let mut out = anstream::stdout();
    let pins = snapshots.pins()?;
    let can_ask = io::stdin().is_terminal() && io::stdout().is_terminal();
    writeln!(
        out,
        "{why_unclear} guard does not guess which one you mean.\n"
    )?;
    let mut rows = Vec::new();
    let mut useful = None;
    for operation in candidates {
        let mut row = list::row(operation, &pins);
        match Plan::would_change(snapshots, &operation.id) {
            Some(false) => row[3] = "nothing new".to_owned(),
            Some(true) if operation.kind != Kind::Restore => useful = useful.or(Some(operation)),
            Some(true) | None => {}
        }
        rows.push(row);
    }
    if !can_ask {
        table::write(&mut out, list::COLUMNS, &rows)?;
        writeln!(
            out,
            "\nNothing was changed. Name one, as in: guard restore {}",
            useful.map_or("ID", |operation| &operation.id)
        )?;
        return Ok(None);
    }
    let [id, when, kind, summary, before] = list::COLUMNS;
    let numbered =
        rows.into_iter()
            .zip(1_usize..)
            .map(|([id, when, kind, summary, before], number)| {
                [number.to_string(), id, when, kind, summary, before]
            });
    table::write(
        &mut out,
        [("#", BOLD), id, when, kind, summary, before],
        &numbered.collect::<Vec<_>>(),
    )?;
    loop {
        write!(
            out,
            "\nRestore which? Type its number or id, or nothing to stop: "
        )?;
        out.flush()?;
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if answer.trim().is_empty() {
            return Ok(None);
        }
        match chosen(answer.trim(), candidates, snapshots) {
            Ok(id) => return Ok(Some(id)),
            Err(error) => writeln!(out, "{error}")?,
        }
    }
}

/// A mistyped number must not be taken for the start of some id.
fn chosen(answer: &str, candidates: &[Operation], snapshots: &Snapshots<'_>) -> Result<String> {
    let is_whole_id = || snapshots.complete(answer).is_ok_and(|id| id == answer);
    match answer.parse::<usize>() {
        Ok(number) if (1..=candidates.len()).contains(&number) => {
            Ok(candidates[number - 1].id.clone())
        }
        Ok(_) if !is_whole_id() => bail!("The numbers go from 1 to {}.", candidates.len()),
        _ => snapshots.complete(answer),
    }
}
