//! `guard restore`: picks a snapshot, shows the plan, and carries it out.

mod pick;
pub(super) mod report;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};

use self::pick::pick;
use self::report::{list_losses, report, title};
use super::table::{BAD, BOLD};
use crate::decide::journal;
use crate::model::places::{Places, resolve};
use crate::model::text::{printable, quoted_path};
use crate::platform::paths::typed;
use crate::snapshot::model::Operation;
use crate::snapshot::revert::{Extent, Plan, newest_for};
use crate::snapshot::{Choice, Kind, Snapshots};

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
    let snapshots = Snapshots::open(&places)?;
    let paths: BTreeSet<_> = args
        .paths
        .iter()
        .map(|path| crate::git::locate(&places, path))
        .collect();
    let extent = match (args.all, paths.is_empty()) {
        (true, _) => Extent::All,
        (false, true) => Extent::Stake,
        (false, false) => Extent::Paths(paths.clone()),
    };
    let mut unrestored = Vec::new();
    let sources = match &args.id {
        Some(prefix) if snapshots.complete(prefix).is_err() && is_path(prefix, &snapshots) => {
            let path = quoted_path(Path::new(prefix));
            bail!("no snapshot has the id {path}\nTo restore a path: guard restore -- {path}")
        }
        Some(prefix) => vec![(snapshots.complete(prefix)?, extent)],
        None if !paths.is_empty() => {
            let found = newest_for(&snapshots, &paths)?.into_iter();
            found
                .map(|(id, paths)| (id, Extent::Paths(paths)))
                .collect()
        }
        None => match snapshots.choose()? {
            Choice::Clear(id, others) => {
                unrestored = others;
                vec![(id, extent)]
            }
            Choice::Unclear(why_unclear, candidates) => {
                match pick(why_unclear, &candidates, &snapshots)? {
                    Some(id) => vec![(id, extent)],
                    None => return Ok(ExitCode::FAILURE),
                }
            }
        },
    };
    let to = args
        .to
        .as_ref()
        .map(|folder| resolve(&typed(&places.cwd, folder)));
    let plan =
        |(id, extent): &(String, Extent)| Plan::of_restore(&snapshots, id, extent, to.as_deref());
    let plans = sources.iter().map(plan).collect::<Result<Vec<_>>>()?;
    // Paths that come from several snapshots are named by no one id.
    let id = match &sources[..] {
        [(id, _)] => Some(id.as_str()),
        _ => None,
    };
    for plan in &plans {
        if args.dry_run || plans.len() > 1 {
            plan.verify()?;
        }
        if args.dry_run {
            report(plan, "Would restore", usize::MAX, &places)?;
        }
    }
    let losses: Vec<_> = plans.iter().flat_map(|plan| &plan.losses).collect();
    if !losses.is_empty() && !args.force {
        return refuse(&losses, id, &args).map(|()| ExitCode::FAILURE);
    }
    if args.dry_run {
        if !plans.iter().all(Plan::is_empty) {
            let again = command(id, &args, args.force.then_some("--force"));
            writeln!(anstream::stdout(), "To go ahead: {again}")?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    carry_out(&plans[0], &unrestored, &snapshots)?;
    // Each restore changes the folders that the next was planned against.
    for source in &sources[1..] {
        carry_out(&plan(source)?, &[], &snapshots)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Of the `unrestored` snapshots, it points to one that the person may have meant as well.
fn carry_out(plan: &Plan, unrestored: &[Operation], snapshots: &Snapshots<'_>) -> Result<()> {
    let places = snapshots.places;
    let mut out = anstream::stdout();
    let applied = plan.apply(snapshots)?;
    let undo = &applied.way_back;
    if !plan.is_empty() && !plan.is_export {
        journal::record_restore(places, &plan.operation().id, undo.as_deref());
    }
    report(plan, "Restored", ROWS, places)?;
    for refusal in &applied.refusals {
        writeln!(out, "{}", printable(refusal))?;
    }
    let id = &plan.operation().id;
    if plan.is_empty() && !plan.is_export && Plan::holds_other_missing_files(snapshots, id) {
        writeln!(
            out,
            "It also holds files that are missing now: guard restore {id} --all --dry-run"
        )?;
    }
    let others = unrestored
        .iter()
        .filter(|other| plan.is_empty() || other.kind == Kind::Override);
    if let Some(other) = others
        .take(5)
        .find(|other| !plan.is_export && Plan::would_change(snapshots, &other.id) == Some(true))
    {
        writeln!(
            out,
            "Not restored yet: {}\nTo bring that back too: guard restore {}",
            title(other, true),
            other.id
        )?;
    }
    if std::env::current_dir().is_err() && places.cwd.is_dir() {
        writeln!(
            out,
            "Your shell is still in the deleted folder: cd {}",
            quoted_path(&places.cwd)
        )?;
    }
    if let Some(undo) = undo {
        writeln!(out, "Undo: {BOLD}guard restore {undo}{BOLD:#}")?;
    }
    Ok(())
}

/// Whether what was given as an id names a file: one that is there, was saved, or is spelled so.
fn is_path(word: &str, snapshots: &Snapshots<'_>) -> bool {
    let path = crate::git::locate(snapshots.places, Path::new(word));
    !word.is_empty()
        && (word.contains(['.', '/'])
            || path.exists()
            || newest_for(snapshots, &BTreeSet::from([path])).is_ok())
}

/// The same restore again, for a person to copy.
fn command(id: Option<&str>, args: &Args, option: Option<&str>) -> String {
    let words = ["guard restore"]
        .into_iter()
        .chain(id)
        .chain(args.all.then_some("--all"))
        .chain(option);
    let mut words: Vec<_> = words.map(str::to_owned).collect();
    words.extend(
        args.to
            .iter()
            .map(|folder| format!("--to {}", quoted_path(folder))),
    );
    words.extend((!args.paths.is_empty()).then(|| "--".to_owned()));
    words.extend(args.paths.iter().map(|path| quoted_path(path)));
    words.join(" ")
}

fn refuse(losses: &[&String], id: Option<&str>, args: &Args) -> Result<()> {
    let mut out = anstream::stderr().lock();
    writeln!(
        out,
        "{BAD}Nothing was changed.{BAD:#} Restoring {} would replace or drop what git does not otherwise hold:",
        id.unwrap_or("these paths")
    )?;
    list_losses(&mut out, losses)?;
    let [forced, aside] = ["--force", "--to DIR"].map(|option| command(id, args, Some(option)));
    writeln!(
        out,
        "To go ahead, with that saved first: {BOLD}{forced}{BOLD:#}"
    )?;
    Ok(writeln!(
        out,
        "To get the files side by side:      {aside}"
    )?)
}
