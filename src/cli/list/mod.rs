//! `guard list`: the turns and snapshots, newest first.

mod found;
mod turns;

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::table::{self, BOLD, DIM, NOTABLE, PLAIN};
use super::view::changes::{occasion_of, summary_of};
use super::view::pager;
use crate::model::places::Places;
use crate::model::text::{self, path_from, printable, shortened};
use crate::model::when;
use crate::snapshot::model::Operation;
use crate::snapshot::timeline::{self, Contents, Timeline};
use crate::snapshot::{self, Kind, Snapshots};

const COMPLETED_IDS: usize = 50;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List every snapshot of every project
    #[arg(long)]
    all: bool,
    /// List those since then: 20m, 2h, yesterday, 14:30
    #[arg(long, value_name = "TIME", value_parser = when::parse)]
    since: Option<jiff::Timestamp>,
    /// List the versions of files that have this text. Secrets are not searched, and ignored files only if named
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    grep: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print the newest ids for a shell to complete
    #[arg(long, hide = true)]
    ids: bool,
    /// List one snapshot for each version of these files
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Item<'a> {
    id: &'a str,
    kind: Kind,
    time: jiff::Timestamp,
    project: Cow<'a, str>,
    #[serde(rename = "ref")]
    ref_name: Option<String>,
    command: &'a str,
    reason: &'a str,
    session: Option<&'a str>,
    prompt: Option<&'a str>,
    /// The files that the call changed, relative to the project.
    changed: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let snapshots = Snapshots::open(&places)?;
    let timeline = if args.all {
        Timeline::open(&snapshots, true)?
    } else {
        Timeline::of(&snapshots, snapshots.list_with_linked()?)
    };
    let is_recent = |operation: &&Operation| args.since.is_none_or(|since| operation.time >= since);
    let mut operations: Vec<_> = timeline.operations.iter().filter(is_recent).collect();
    if args.ids {
        return write_ids(&operations).map(|()| ExitCode::SUCCESS);
    }
    let contents = Contents::new(&snapshots);
    let paths: Vec<_> = args
        .paths
        .iter()
        .map(|path| crate::git::locate(&places, path))
        .collect();
    let found = match &args.grep {
        Some(text) => Some(timeline::grep(&contents, &operations, text, &paths)),
        None => (!paths.is_empty()).then(|| timeline::versions(&contents, &operations, &paths)),
    };
    if let Some(found) = &found {
        operations = found.iter().map(|found| found.operation).collect();
        operations.dedup_by_key(|operation| &operation.id);
    }
    let warning = snapshot::watch_status(&places)
        .and_then(|status| status.failure)
        .map(|cause| {
            format!(
                "This project is not covered by checkpoints: {}",
                printable(&cause)
            )
        });
    if args.json {
        warning.inspect(|warning| eprintln!("{warning}"));
        return write_json(&operations, &timeline).map(|()| ExitCode::SUCCESS);
    }
    let mut out = Vec::new();
    let pins = snapshots.pins()?;
    let mut denials = if args.all || found.is_some() {
        Vec::new()
    } else {
        timeline.denials()
    };
    denials.retain(|it| args.since.is_none_or(|since| it.time >= since));
    match &found {
        _ if operations.is_empty() && denials.is_empty() => writeln!(out, "{}", nothing(&args))?,
        Some(found) => found::write(&mut out, found, &places)?,
        None if args.all => write_all(&mut out, &operations, &pins, &places.home)?,
        None => turns::write(
            &mut out,
            &timeline,
            &operations,
            &denials,
            &pins,
            args.since.is_some(),
        )?,
    }
    if found.is_none() {
        write_next_steps(&mut out, &timeline, &operations, args.all)?;
    }
    if let Some(warning) = warning {
        writeln!(out, "\n{NOTABLE}{warning}{NOTABLE:#}")?;
    }
    pager::page(&out)?;
    Ok(ExitCode::SUCCESS)
}

/// The commands that a person is likely to want for what was listed.
fn write_next_steps(
    out: &mut impl Write,
    timeline: &Timeline<'_>,
    operations: &[&Operation],
    every_project: bool,
) -> io::Result<()> {
    let is_here = |operation: &Operation| timeline.snapshots.is_about_here(operation);
    let mut standing = operations
        .iter()
        .copied()
        .filter(|it| !timeline.is_undone(it));
    let offered = standing.clone().filter(|it| every_project || is_here(it));
    let Some(Operation { id, kind, .. }) = likeliest(offered) else {
        return Ok(());
    };
    writeln!(out)?;
    if !every_project && standing.any(|it| it.call_end().is_some() && is_here(it)) {
        writeln!(out, "The last turn:  guard diff, guard undo")?;
    }
    writeln!(
        out,
        "To look inside: guard show {id}\nTo bring back:  guard restore {id}"
    )?;
    if *kind == Kind::Manual && !every_project {
        writeln!(out, "To go back:     guard rewind {id}")?;
    }
    Ok(())
}

fn nothing(args: &Args) -> &'static str {
    match args {
        Args { grep: Some(_), .. } => {
            "No snapshot has that text. Secrets are not searched, and ignored files only if named.\nTo search commits: git log -S TEXT"
        }
        _ if !args.paths.is_empty() => {
            "No snapshot holds that. To search commits: git log --all -- PATH"
        }
        Args { since: Some(_), .. } => "No snapshots since then.",
        Args { all: true, .. } => "No snapshots. To take one: guard snapshot",
        _ => "No snapshots of this project. To see those of other projects: guard list --all",
    }
}

fn write_ids(operations: &[&Operation]) -> Result<()> {
    let mut out = io::stdout().lock();
    // A ref from elsewhere can have any name, and a shell would expand it.
    let plain = operations
        .iter()
        .filter(|operation| operation.id.bytes().all(|it| it.is_ascii_alphanumeric()));
    for operation in plain.take(COMPLETED_IDS) {
        writeln!(
            out,
            "{}\t{} {}",
            operation.id,
            text::ago(operation.time),
            shortened(operation.occasion(), 50)
        )?;
    }
    Ok(())
}

fn write_all(
    out: &mut impl Write,
    operations: &[&Operation],
    pins: &HashSet<String>,
    home: &Path,
) -> io::Result<()> {
    let with_project = |operation: &Operation| {
        let [id, when, kind, summary, before] = row(operation, pins);
        let project = path_from(home, &operation.project);
        [id, when, kind, project, summary, before]
    };
    let mut rows: Vec<_> = operations.iter().copied().map(with_project).collect();
    table::fit(&mut rows);
    let [id, when, kind, summary, before] = COLUMNS;
    let columns = [id, when, kind, ("PROJECT", PLAIN), summary, before];
    table::write(out, columns, &rows)
}

/// The newest that is no undo point, and a checkpoint only if there is nothing else.
pub fn likeliest<'a>(operations: impl IntoIterator<Item = &'a Operation>) -> Option<&'a Operation> {
    operations
        .into_iter()
        .min_by_key(|operation| match operation.kind {
            Kind::Override | Kind::Manual | Kind::Quiet => 0,
            Kind::Checkpoint => 1,
            Kind::Restore => 2,
        })
}

fn write_json(operations: &[&Operation], timeline: &Timeline<'_>) -> Result<()> {
    let items = operations.iter().map(|operation| Item {
        id: &operation.id,
        kind: operation.kind,
        time: operation.time,
        project: operation.project.to_string_lossy(),
        ref_name: operation.ref_name(),
        command: &operation.command,
        reason: &operation.reason,
        session: operation.session(),
        prompt: operation.turn.as_ref().map(|turn| turn.prompt.as_str()),
        changed: timeline
            .changed_by(operation)
            .iter()
            .map(|path| crate::git::as_bytes(path).to_string())
            .collect(),
    });
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer(&mut out, &items.collect::<Vec<_>>()).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

pub const COLUMNS: [(&str, anstyle::Style); 5] = [
    ("ID", NOTABLE),
    ("WHEN", DIM),
    ("KIND", PLAIN),
    ("WHAT", BOLD),
    ("BEFORE", PLAIN),
];

pub fn row(operation: &Operation, pins: &HashSet<String>) -> [String; 5] {
    let kind = format!(
        "{}{}",
        operation.kind.name(),
        if pins.contains(&operation.id) {
            ", pinned"
        } else {
            ""
        }
    );
    [
        printable(&operation.id),
        text::ago(operation.time),
        kind,
        shortened(&summary_of(operation), 40),
        shortened(&occasion_of(operation), 50),
    ]
}
