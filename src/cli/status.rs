//! `guard status`: what is covered here and what is not, the last turn, and the vault's size.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::table::{self, DIM, PLAIN};
use crate::config::Config;
use crate::model::places::Places;
use crate::model::text::{ago, bytes, count, path_from, printable, some_of};
use crate::snapshot::timeline::{Contents, Net, Timeline};
use crate::snapshot::{self, Snapshots};

const MOST_GAPS: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print one short line, for an agent's status line
    #[arg(long)]
    line: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.line {
        // A host shows nothing at all for a status line that fails.
        let line = line().unwrap_or_else(|error| printable(&error.to_string()));
        writeln!(std::io::stdout(), "guard: {line}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let places = Places::here()?;
    let snapshots = Snapshots::open(&places)?;
    let limits = Config::load(&places, crate::rules::lookup).snapshots;
    let timeline = Timeline::open(&snapshots, false)?;
    let contents = Contents::new(&snapshots);
    let mut rows = vec![[
        "Project".to_owned(),
        path_from(std::path::Path::new(""), &places.project),
    ]];
    let mut add = |title: &str, lines: Vec<String>| {
        let titles = std::iter::once(title).chain(std::iter::repeat(""));
        rows.extend(
            titles
                .zip(lines)
                .map(|(title, line)| [title.to_owned(), line]),
        );
    };
    let (mut covered, mut uncovered) = coverage(&places, limits.checkpoints);
    if !limits.databases {
        uncovered.push(
            "what programs do to databases on servers: snapshots.databases is off".to_owned(),
        );
    } else if limits.checkpoints && !covered.is_empty() {
        let databases = snapshot::database_coverage(&places);
        covered.extend(databases.covered);
        uncovered.splice(..0, databases.uncovered);
    }
    add("Covered", covered);
    add("Not covered", uncovered);
    let last = timeline.last_turn(&contents)?;
    let last_lines = match &last {
        Some((turn, net)) => {
            let calls = count(timeline.standing(turn).len(), "call");
            vec![
                turn.title(),
                format!("{calls} changed {}", changed(net, &places)),
            ]
        }
        None => vec!["none that changed something".to_owned()],
    };
    add("Last turn", last_lines);
    let size = format!(
        "{} of {}, with {} of this project",
        bytes(snapshot::vault_size(&places)?),
        bytes(limits.max_vault_bytes),
        count(timeline.operations.len(), "snapshot")
    );
    add("Vault", vec![size]);
    let mut out = anstream::stdout().lock();
    table::write(&mut out, [("", DIM), ("", PLAIN)], &rows)?;
    if last.is_some() {
        writeln!(
            out,
            "\nTo see the last turn: guard diff\nTo take it back:      guard undo"
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// What is covered, and what is not.
fn coverage(places: &Places, has_checkpoints: bool) -> (Vec<String>, Vec<String>) {
    let mut covered = vec!["what a command that guard knows puts at stake".to_owned()];
    let rest = "what scripts and other programs destroy";
    let seen = match snapshot::watch_status(places) {
        _ if !has_checkpoints => {
            return (
                covered,
                vec![format!("{rest}: snapshots.checkpoints is off")],
            );
        }
        None => {
            return (
                covered,
                vec![format!(
                    "{rest}: no hook has looked at this project yet. To check the hooks: guard doctor"
                )],
            );
        }
        Some(seen) => seen,
    };
    if let Err(error) = snapshot::watch::check_vault(places) {
        return (
            Vec::new(),
            vec![format!(
                "anything new: {}",
                printable(&format!("{error:#}"))
            )],
        );
    }
    if let Some(cause) = &seen.failure {
        return (Vec::new(), vec![format!("{rest}: {}", printable(cause))]);
    }
    let work = if places.in_repository {
        "uncommitted work, the index, refs and the stash"
    } else {
        "this folder's files"
    };
    covered.insert(0, format!("{work}, last seen {}", ago(seen.time)));
    if seen.ignored_files > 0 {
        covered.insert(
            1,
            format!(
                "{} ({})",
                count(seen.ignored_files, "ignored file"),
                bytes(seen.ignored_bytes)
            ),
        );
    }
    if places.in_repository && seen.history.is_none() {
        covered.insert(1, "all of .git".to_owned());
    }
    let gaps = seen.gaps.iter().take(MOST_GAPS);
    let mut uncovered: Vec<_> = gaps
        .map(|gap| {
            format!(
                "{}: {}",
                path_from(&places.project, &gap.path),
                printable(&gap.cause)
            )
        })
        .collect();
    uncovered.extend(
        (seen.gaps.len() > MOST_GAPS).then(|| format!("and {} more", seen.gaps.len() - MOST_GAPS)),
    );
    uncovered.extend(
        seen.history
            .map(|cause| format!("some of .git: {}", printable(&cause))),
    );
    uncovered.extend(seen.is_slow.then(|| {
        "some calls: a look takes over a second here, so guard looks less often".to_owned()
    }));
    uncovered
        .push("caches such as node_modules, and what programs do outside the project".to_owned());
    (covered, uncovered)
}

fn changed(net: &Net<'_>, places: &Places) -> String {
    let files = net.edits().filter(|(_, file)| file.is_work());
    let names: Vec<_> = files
        .map(|(path, _)| path_from(&places.project, path))
        .collect();
    let files = (!names.is_empty()).then(|| {
        format!(
            "{} ({})",
            count(names.len(), "file"),
            some_of(names.into_iter())
        )
    });
    let git = (!net.git.is_empty()).then(|| "the commits, refs or index".to_owned());
    let words: Vec<_> = files
        .into_iter()
        .chain(git)
        .chain(net.root_names().map(|it| printable(&it)))
        .collect();
    if words.is_empty() {
        "folders".to_owned()
    } else {
        words.join(" and ")
    }
}

/// A host asks for this many times a minute, so it reads only the note of the last look.
fn line() -> Result<String> {
    let places = Places::here()?;
    let state = match snapshot::watch_status(&places) {
        _ if !Config::load(&places, crate::rules::lookup)
            .snapshots
            .checkpoints =>
        {
            "checkpoints off".to_owned()
        }
        None => "nothing saved yet".to_owned(),
        Some(seen) if seen.failure.is_some() => "not covered, see guard status".to_owned(),
        Some(seen) if seen.gaps.is_empty() => format!("saved {}", ago(seen.time)),
        Some(seen) => format!(
            "saved {}, {} not covered",
            ago(seen.time),
            count(seen.gaps.len(), "path")
        ),
    };
    Ok(format!(
        "{state}, vault {}",
        bytes(snapshot::vault_size_estimate(&places))
    ))
}
