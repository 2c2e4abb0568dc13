//! `guard list`: the snapshots, newest first.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::table::{self, BOLD, DIM, NOTABLE, PLAIN};
use crate::clock;
use crate::places::Places;
use crate::snapshot::manifest::Header;
use crate::snapshot::{self, Kind, Library};
use crate::text::{path_from, printable, shortened};

const ROWS: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List every snapshot of every project
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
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
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let library = Library::open(&places);
    let (headers, pins) = (library.list(args.all)?, library.pins()?);
    let warning = snapshot::uncovered(&places).map(|cause| {
        format!(
            "This project is not covered by checkpoints: {}",
            printable(&cause)
        )
    });
    if args.json {
        warning.inspect(|warning| eprintln!("{warning}"));
        return write_json(&headers).map(|()| ExitCode::SUCCESS);
    }
    let mut out = anstream::stdout().lock();
    match (headers.is_empty(), args.all) {
        (true, true) => writeln!(out, "No snapshots. To take one: guard snapshot")?,
        (true, false) => writeln!(
            out,
            "No snapshots of this project. To see those of other projects: guard list --all"
        )?,
        (false, true) => write_all(&mut out, &headers, &pins, &places.home)?,
        (false, false) => write_recent(&mut out, &headers, &pins)?,
    }
    if let Some(newest) = likeliest(&headers) {
        writeln!(
            out,
            "\nTo look inside: guard show {0}\nTo bring back:  guard restore {0}",
            newest.id
        )?;
    }
    if let Some(warning) = warning {
        writeln!(out, "\n{NOTABLE}{warning}{NOTABLE:#}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_all(
    out: &mut impl Write,
    headers: &[Header],
    pins: &HashSet<String>,
    home: &Path,
) -> io::Result<()> {
    let with_project = |header: &Header| {
        let [id, when, kind, summary, before] = row(header, pins);
        let project = path_from(home, &header.project);
        [id, when, kind, project, summary, before]
    };
    let rows: Vec<_> = headers.iter().map(with_project).collect();
    let [id, when, kind, summary, before] = COLUMNS;
    let columns = [id, when, kind, ("PROJECT", PLAIN), summary, before];
    table::write(out, columns, &rows)
}

fn write_recent(
    out: &mut impl Write,
    headers: &[Header],
    pins: &HashSet<String>,
) -> io::Result<()> {
    // Checkpoints and quiet saves must not push what someone is looking for off the screen.
    let is_deliberate = |header: &Header| {
        matches!(header.kind, Kind::Override | Kind::Manual) || pins.contains(&header.id)
    };
    let older = headers
        .iter()
        .skip(ROWS)
        .filter(|header| is_deliberate(header))
        .take(ROWS / 2);
    let rows: Vec<_> = headers
        .iter()
        .take(ROWS)
        .chain(older)
        .map(|header| row(header, pins))
        .collect();
    table::write(out, COLUMNS, &rows)?;
    if headers.len() > rows.len() {
        writeln!(
            out,
            "{DIM}and {} more: guard list --all{DIM:#}",
            headers.len() - rows.len()
        )?;
    }
    Ok(())
}

/// The newest that is no undo point, and a checkpoint only if there is nothing else.
pub fn likeliest(headers: &[Header]) -> Option<&Header> {
    headers.iter().min_by_key(|header| match header.kind {
        Kind::Override | Kind::Manual | Kind::Quiet => 0,
        Kind::Checkpoint => 1,
        Kind::Restore => 2,
    })
}

fn write_json(headers: &[Header]) -> Result<()> {
    let items = headers.iter().map(|header| Item {
        id: &header.id,
        kind: header.kind,
        time: header.time,
        project: header.project.to_string_lossy(),
        ref_name: header.ref_name(),
        command: &header.command,
        reason: &header.reason,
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
    ("BRINGS BACK", BOLD),
    ("BEFORE", PLAIN),
];

pub fn row(header: &Header, pins: &HashSet<String>) -> [String; 5] {
    let kind = format!(
        "{}{}",
        header.kind.name(),
        if pins.contains(&header.id) {
            ", pinned"
        } else {
            ""
        }
    );
    [
        printable(&header.id),
        clock::ago(header.time),
        kind,
        shortened(&header.summary, 40),
        shortened(header.occasion(), 50),
    ]
}
