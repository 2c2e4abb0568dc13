//! Tells what a restore did or would do.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::cli::table::{self, BOLD, DIM, GOOD, NOTABLE, PLAIN};
use crate::clock;
use crate::places::Places;
use crate::snapshot::manifest::Header;
use crate::snapshot::restore::Plan;
use crate::text::{count, path_from, printable, shortened};

pub fn title(header: &Header, with_command: bool) -> String {
    let occasion = match with_command && !header.command.is_empty() {
        true => format!(", before: {}", shortened(header.occasion(), 60)),
        false => String::new(),
    };
    format!(
        "{NOTABLE}{}{NOTABLE:#} ({}, {}{occasion})",
        printable(&header.id),
        header.kind.name(),
        clock::ago(header.time)
    )
}

pub fn report(plan: &Plan, verb: &str, most_rows: usize, places: &Places) -> Result<()> {
    let (mut out, header) = (anstream::stdout().lock(), &plan.header);
    // Beside the push that reverses it, the one that did the harm could be copied by mistake.
    let title = title(header, plan.pushes.is_empty());
    if plan.is_empty() && !plan.pushes.is_empty() {
        writeln!(out, "Nothing to restore on this machine from {title}")?;
    } else if plan.is_empty() && plan.is_export {
        writeln!(
            out,
            "Nothing to restore there from {title}: --to writes only files, and no stash or ref"
        )?;
    } else if plan.is_empty() {
        writeln!(
            out,
            "Nothing to restore from {title}: what it would bring back is in place"
        )?;
    } else {
        let is_here = header.roots().any(|root| *root == places.project);
        let elsewhere = if is_here {
            String::new()
        } else {
            format!(" in {}", path_from(Path::new(""), &header.project))
        };
        writeln!(out, "{verb} {title}{elsewhere}")?;
        let steps = plan.steps(if is_here {
            &places.project
        } else {
            &header.project
        });
        let rows: Vec<_> = steps
            .iter()
            .take(most_rows)
            .map(|step| [format!("  {}", step.action), step.subject.clone()])
            .collect();
        table::write(&mut out, [("", GOOD), ("", PLAIN)], &rows)?;
        if steps.len() > rows.len() {
            writeln!(out, "  {DIM}and {} more{DIM:#}", steps.len() - rows.len())?;
        }
    }
    for note in plan.notes.iter().take(most_rows) {
        writeln!(out, "{}", printable(note))?;
    }
    if plan.notes.len() > most_rows {
        writeln!(
            out,
            "and {}",
            count(plan.notes.len() - most_rows, "more note")
        )?;
    }
    if !plan.pushes.is_empty() {
        writeln!(
            out,
            "guard leaves remotes alone. To put back what was last fetched from there, run:"
        )?;
    }
    plan.pushes
        .iter()
        .try_for_each(|push| Ok(writeln!(out, "  {BOLD}{}{BOLD:#}", printable(push))?))
}
