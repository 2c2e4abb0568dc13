//! `guard restore`: picks a snapshot, shows the plan, and carries it out.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::list;
use super::table::{self, BAD, BOLD, DIM, GOOD, NOTABLE, PLAIN};
use crate::places::{Places, resolve};
use crate::snapshot::manifest::Header;
use crate::snapshot::restore::{Extent, Plan, newest_for};
use crate::snapshot::{Choice, Library};
use crate::text::{count, path_from, printable, shortened};
use crate::{clock, journal};

const ROWS: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The snapshot's id, or the start of it [default: this project's newest]
    id: Option<String>,
    /// Print the plan and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Go ahead even if that replaces work that git does not hold. It is saved first
    #[arg(short, long)]
    force: bool,
    /// Restore the whole snapshot, not only what was at stake
    #[arg(long, conflicts_with = "paths")]
    all: bool,
    /// Write the files below this folder and change nothing else
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Restore only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let library = Library::open(&places);
    let paths: Vec<_> = args
        .paths
        .iter()
        .map(|path| absolute(&places, path))
        .collect();
    let id = match &args.id {
        Some(prefix) if places.cwd.join(prefix).exists() && library.complete(prefix).is_err() => {
            bail!(
                "no snapshot has the id {prefix}\nTo restore a path: guard restore -- {}",
                quoted(Path::new(prefix))
            )
        }
        Some(prefix) => library.complete(prefix)?,
        None if !paths.is_empty() => newest_for(&library, &paths)?,
        None => match library.choose()? {
            Choice::Clear(id) => id,
            Choice::Unclear(doubt, candidates) => match pick(doubt, &candidates, &library)? {
                Some(id) => id,
                None => return Ok(ExitCode::FAILURE),
            },
        },
    };
    let extent = match (args.all, paths.is_empty()) {
        (true, _) => Extent::All,
        (false, true) => Extent::Stake,
        (false, false) => Extent::Paths(paths),
    };
    let to = args
        .to
        .as_ref()
        .map(|folder| resolve(&places.cwd.join(folder)));
    let plan = Plan::new(&library, &id, &extent, to.as_deref())?;
    let is_refused = !plan.losses.is_empty() && !args.force;
    if args.dry_run {
        plan.verify()?;
        report(&plan, "Would restore", usize::MAX, &places)?;
    }
    if is_refused {
        return refuse(&plan, &args).map(|()| ExitCode::FAILURE);
    }
    let mut out = anstream::stdout();
    if args.dry_run {
        if !plan.is_empty() {
            writeln!(out, "To go ahead: {}", command(&id, &args, args.force))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let undo = plan.apply(&library)?;
    if !plan.is_empty() && to.is_none() {
        journal::record_restore(&places, &id, undo.as_deref());
    }
    report(&plan, "Restored", ROWS, &places)?;
    if let Some(undo) = undo {
        writeln!(out, "Undo: {BOLD}guard restore {undo}{BOLD:#}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A link that is named stands for itself, not for what it points to.
fn absolute(places: &Places, path: &Path) -> PathBuf {
    let path = places.cwd.join(path);
    let is_plain = path.starts_with(&places.project) && !path.iter().any(|name| name == "..");
    match (path.parent(), path.file_name()) {
        _ if is_plain => path.components().collect(),
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => resolve(&path),
    }
}

fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    printable(&shlex::try_quote(&text).unwrap_or_default())
}

/// The same restore again, for a person to copy.
fn command(id: &str, args: &Args, force: bool) -> String {
    let mut words = vec![format!("guard restore {id}")];
    words.extend(
        [(args.all, "--all"), (force, "--force")]
            .into_iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, flag)| flag.to_owned()),
    );
    words.extend(
        args.to
            .iter()
            .map(|folder| format!("--to {}", quoted(folder))),
    );
    words.extend((!args.paths.is_empty()).then(|| "--".to_owned()));
    words.extend(args.paths.iter().map(|path| quoted(path)));
    words.join(" ")
}

/// Lists the candidates. Only a person at a terminal gets to choose here.
fn pick(doubt: &str, candidates: &[Header], library: &Library<'_>) -> Result<Option<String>> {
    let (mut out, pins) = (anstream::stdout(), library.pins()?);
    let can_ask = io::stdin().is_terminal() && io::stdout().is_terminal();
    writeln!(out, "{doubt} guard does not guess which one you mean.\n")?;
    let rows: Vec<_> = candidates
        .iter()
        .map(|header| list::row(header, &pins))
        .collect();
    if !can_ask {
        table::write(&mut out, list::COLUMNS, &rows)?;
        writeln!(
            out,
            "\nNothing was changed. Name one, as in: guard restore {}",
            candidates[0].id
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

fn report(plan: &Plan, verb: &str, most_rows: usize, places: &Places) -> Result<()> {
    let (mut out, header) = (anstream::stdout().lock(), &plan.header);
    // Beside the push that reverses it, the one that did the harm could be copied by mistake.
    let occasion = if header.command.is_empty() || !plan.pushes.is_empty() {
        String::new()
    } else {
        format!(", before: {}", shortened(&header.command, 60))
    };
    let title = format!(
        "{NOTABLE}{}{NOTABLE:#} ({}, {}{occasion})",
        printable(&header.id),
        header.kind.name(),
        clock::ago(header.time)
    );
    if plan.is_empty() && !plan.pushes.is_empty() {
        writeln!(out, "Nothing to restore on this machine from {title}")?;
    } else if plan.is_empty() {
        writeln!(out, "Nothing to restore: all is as in {title}")?;
    } else {
        let elsewhere = if header.project == places.project {
            String::new()
        } else {
            format!(" in {}", path_from(Path::new(""), &header.project))
        };
        writeln!(out, "{verb} {title}{elsewhere}")?;
        let steps = plan.steps(&header.project);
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

fn refuse(plan: &Plan, args: &Args) -> Result<()> {
    let (mut out, id) = (anstream::stderr().lock(), &plan.header.id);
    writeln!(
        out,
        "{BAD}Nothing was changed.{BAD:#} Restoring {id} would replace or drop what git does not otherwise hold:"
    )?;
    for loss in plan.losses.iter().take(ROWS) {
        writeln!(out, "  {loss}")?;
    }
    if plan.losses.len() > ROWS {
        writeln!(out, "  {DIM}and {} more{DIM:#}", plan.losses.len() - ROWS)?;
    }
    writeln!(
        out,
        "To go ahead, with that saved first: {BOLD}{}{BOLD:#}",
        command(id, args, true)
    )?;
    Ok(writeln!(
        out,
        "To get the files side by side:      guard restore {id} --to DIR"
    )?)
}
