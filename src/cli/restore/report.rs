//! Tells what a restore did or would do.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::cli::table::{self, BOLD, DIM, GOOD, NOTABLE, PLAIN};
use crate::model::places::Places;
use crate::model::text;
use crate::model::text::{count, path_from, printable, shortened};
use crate::snapshot::model::Operation;
use crate::snapshot::revert::Plan;

pub fn title(operation: &Operation, with_command: bool) -> String {
    let occasion = if with_command && !operation.command.is_empty() {
        format!(", before: {}", shortened(operation.occasion(), 60))
    } else {
        String::new()
    };
    format!(
        "{NOTABLE}{}{NOTABLE:#} ({}, {}{occasion})",
        printable(&operation.id),
        operation.kind.name(),
        text::ago(operation.time)
    )
}

pub fn report(plan: &Plan, verb: &str, most_rows: usize, places: &Places) -> Result<()> {
    let mut out = anstream::stdout().lock();
    let operation = plan.operation();
    // Beside the push that reverses it, the one that did the harm could be copied by mistake.
    let title = title(operation, plan.pushes().is_empty());
    if plan.is_empty() && !plan.pushes().is_empty() {
        writeln!(out, "Nothing to restore on this machine from {title}")?;
    } else if plan.is_empty() && plan.is_export {
        writeln!(
            out,
            "Nothing to restore there from {title}: its files are there already, and --to writes no stash or ref"
        )?;
    } else if plan.is_empty() {
        writeln!(
            out,
            "Nothing to restore from {title}: what it would bring back is in place"
        )?;
    } else {
        let is_here = operation.roots().any(|root| *root == places.project);
        let elsewhere = if is_here {
            String::new()
        } else {
            format!(" in {}", path_from(Path::new(""), &operation.project))
        };
        writeln!(out, "{verb} {title}{elsewhere}")?;
        list_steps(&mut out, plan, most_rows, places)?;
    }
    list_notes(&mut out, plan, most_rows, places)?;
    if !plan.pushes().is_empty() {
        writeln!(
            out,
            "guard leaves remotes alone. To put back what was last fetched from there, run:"
        )?;
    }
    plan.pushes().iter().try_for_each(|push| {
        Ok(writeln!(
            out,
            "  {BOLD}{}{BOLD:#}",
            push.command(&places.cwd)
        )?)
    })
}

pub fn list_steps(
    out: &mut impl Write,
    plan: &Plan,
    most_rows: usize,
    places: &Places,
) -> io::Result<()> {
    let here = plan
        .operation()
        .roots()
        .find(|root| **root == places.project);
    let steps = plan.steps(here.unwrap_or(&plan.operation().project));
    let rows = steps.iter().take(most_rows).map(|step| {
        [
            format!("  {}", step.action),
            step.subject.clone(),
            step.mark().to_owned(),
        ]
    });
    table::write(
        out,
        [("", GOOD), ("", PLAIN), ("", NOTABLE)],
        &rows.collect::<Vec<_>>(),
    )?;
    write_rest(out, steps.len(), most_rows)
}

pub fn list_notes(
    out: &mut impl Write,
    plan: &Plan,
    most_rows: usize,
    places: &Places,
) -> io::Result<()> {
    let notes = plan.notes_for(&places.cwd);
    for note in notes.iter().take(most_rows) {
        writeln!(out, "{}", printable(note))?;
    }
    match notes.len().saturating_sub(most_rows) {
        0 => Ok(()),
        more => writeln!(out, "and {}", count(more, "more note")),
    }
}

pub fn list_losses(out: &mut impl Write, losses: &[&String]) -> io::Result<()> {
    for loss in losses.iter().take(super::ROWS) {
        writeln!(out, "  {loss}")?;
    }
    write_rest(out, losses.len(), super::ROWS)
}

fn write_rest(out: &mut impl Write, all: usize, shown: usize) -> io::Result<()> {
    match all.saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(out, "  {DIM}and {more} more{DIM:#}"),
    }
}
