//! Lets a person choose a snapshot when guard will not guess.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;

use crate::cli::list;
use crate::cli::table::{self, BOLD};
use crate::snapshot::manifest::Header;
use crate::snapshot::restore::Plan;
use crate::snapshot::{Kind, Library};

/// Lists the candidates. Only a person at a terminal gets to choose here.
pub fn pick(doubt: &str, candidates: &[Header], library: &Library<'_>) -> Result<Option<String>> {
    let (mut out, pins) = (anstream::stdout(), library.pins()?);
    let can_ask = io::stdin().is_terminal() && io::stdout().is_terminal();
    writeln!(out, "{doubt} guard does not guess which one you mean.\n")?;
    let (mut rows, mut useful) = (Vec::new(), None);
    for header in candidates {
        let mut row = list::row(header, &pins);
        match Plan::would_change(library, &header.id) {
            Some(false) => row[3] = "nothing new".to_owned(),
            Some(true) if header.kind != Kind::Restore => useful = useful.or(Some(header)),
            Some(true) | None => {}
        }
        rows.push(row);
    }
    if !can_ask {
        table::write(&mut out, list::COLUMNS, &rows)?;
        writeln!(
            out,
            "\nNothing was changed. Name one, as in: guard restore {}",
            useful.map_or("ID", |header| &header.id)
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
    write!(
        out,
        "\nRestore which? Type its number or id, or nothing to stop: "
    )?;
    out.flush()?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    let by_number = answer
        .trim()
        .parse::<usize>()
        .ok()
        .and_then(|number| candidates.get(number.checked_sub(1)?));
    match (by_number, answer.trim()) {
        (Some(header), _) => Ok(Some(header.id.clone())),
        (None, "") => Ok(None),
        (None, prefix) => library.complete(prefix).map(Some),
    }
}
