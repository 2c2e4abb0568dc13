//! `guard diff`: what a turn or a call changed in the worktree's files.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::table::{self, BAD, DIM, GOOD, PLAIN};
use super::view::changes::patch_of;
use super::view::pager;
use super::view::patch::{self, FilePatch};
use crate::model::text::{count, path_from, printable, shortened};
use crate::model::when;
use crate::snapshot::model::{Kind, Operation};
use crate::snapshot::timeline::{Contents, DataChange, Net, Timeline};
use crate::snapshot::{self, Snapshots};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A call's id, or the start of it. A..B is all that changed between two moments, and A.. from one to now.
    /// A manual snapshot's id means ID.. [default: the last turn that changed something]
    #[arg(value_name = "ID|A..B|A..")]
    id: Option<String>,
    /// Show the whole turn that the call belongs to
    #[arg(long, requires = "id")]
    turn: bool,
    /// Show what all calls since then changed: 20m, 2h, yesterday, 14:30
    #[arg(long, value_name = "TIME", value_parser = when::parse, conflicts_with = "id")]
    since: Option<Timestamp>,
    /// Print the files with their numbers of changed lines
    #[arg(long)]
    stat: bool,
    /// Show only these files and folders, even if git ignores them
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = super::places_up_to_date()?;
    let snapshots = Snapshots::open(&places)?;
    let id = args
        .id
        .as_ref()
        .filter(|it| !it.contains(".."))
        .map(|id| snapshots.complete(id))
        .transpose()?;
    let timeline = Timeline::around(&snapshots, id.as_deref())?;
    let contents = Contents::new(&snapshots);
    let Some((title, net)) = choose(&timeline, &contents, id.as_deref(), &args)? else {
        eprintln!(
            "No call has changed this worktree{}.",
            args.since.map_or("", |_| " since then")
        );
        return Ok(ExitCode::SUCCESS);
    };
    let named: Vec<_> = args
        .paths
        .iter()
        .map(|path| crate::git::locate(&places, path))
        .collect();
    let mut notes = Vec::new();
    let mut body = Vec::new();
    let mut rows = Vec::new();
    let mut total = [0; 2];
    let mut ignored = 0;
    let databases = write_data_changes(&mut notes, net.data_changes(&contents)?, &named)?;
    for (file, change) in net.edits() {
        let project = &change.first_call.project;
        let is_shown_above = change.ignored && databases.contains(file);
        if is_shown_above || (!named.is_empty() && !named.iter().any(|path| file.starts_with(path)))
        {
            continue;
        } else if named.is_empty() && !change.is_work() {
            ignored += 1;
            continue;
        }
        let found = if file.starts_with(project) {
            patch_of(&contents, file, change, &named)?
        } else {
            Err("outside the project, not shown")
        };
        let name = path_from(project, file);
        match found {
            Ok(patch) if patch.is_empty() => {}
            Ok(patch) if args.stat => rows.push(stat_row(name, &patch, &mut total)),
            Ok(patch) => {
                let hash = contents
                    .repo(project)
                    .map_or(gix::hash::Kind::Sha1, |repo| repo.hash());
                patch.write(&mut body, (!pager::is_for_a_person()).then_some(hash))?;
            }
            Err(cause) if args.stat => {
                rows.push([name, String::new(), String::new(), cause.to_owned()])
            }
            Err(cause) => writeln!(notes, "# {name}: {cause}")?,
        }
    }
    let mut heading = Vec::new();
    if pager::is_for_a_person() {
        writeln!(heading, "{DIM}{title}{DIM:#}")?;
    }
    if ignored > 0 {
        writeln!(
            notes,
            "# {} changed too. Name a path to see it",
            count(ignored, "ignored file")
        )?;
    }
    if !rows.is_empty() {
        table::write(
            &mut heading,
            [("", PLAIN), ("", GOOD), ("", BAD), ("", DIM)],
            &rows,
        )?;
        writeln!(
            heading,
            "{} changed, {} added, {} removed",
            count(rows.len(), "file"),
            count(total[0], "line"),
            total[1]
        )?;
    }
    patch::print(heading, &[notes, body].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the files of the SQLite databases that it described.
fn write_data_changes(
    out: &mut Vec<u8>,
    changes: Vec<DataChange>,
    named: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    let is_named = |file: &PathBuf| named.iter().any(|it| file.starts_with(it));
    let mut databases = Vec::new();
    for DataChange { name, file, lines } in changes {
        if !named.is_empty() && !file.as_ref().is_some_and(is_named) {
            continue;
        }
        let unseen = if lines.is_empty() {
            "saved before the call"
        } else {
            ""
        };
        let heading = format!("# {}: {unseen}", printable(&name));
        writeln!(out, "{}", heading.trim_end())?;
        for line in lines {
            writeln!(out, "#   {line}")?;
        }
        databases.extend(file.iter().flat_map(|it| snapshot::files_of_database(it)));
    }
    Ok(databases)
}

/// What the arguments mean, with a title for it.
fn choose<'a>(
    timeline: &'a Timeline<'_>,
    contents: &Contents<'_>,
    id: Option<&str>,
    args: &Args,
) -> Result<Option<(String, Net<'a>)>> {
    let net = |calls: &[&'a Operation]| timeline.net(calls, contents);
    let range = |from: &str, to: &str| {
        let from = timeline.moment(from)?;
        let to = (!to.is_empty()).then(|| timeline.moment(to)).transpose()?;
        let title = format!(
            "From {} to {}",
            from.title(),
            to.map_or("now".to_owned(), |it| it.title())
        );
        Ok(Some((title, timeline.between(from, to, contents)?)))
    };
    if let Some((from, to)) = args.id.as_ref().and_then(|it| it.split_once("..")) {
        ensure!(
            !from.is_empty() && !args.turn,
            "write a range as A..B or A.., without --turn"
        );
        return range(from, to);
    }
    if let Some(since) = args.since {
        let calls = timeline.standing_calls_since(since);
        let title = format!("{} since {since:.0}", count(calls.len(), "call"));
        return Ok((!calls.is_empty()).then_some((title, net(&calls)?)));
    }
    let Some(id) = id else {
        let last = timeline.last_turn(contents)?;
        return Ok(last.map(|(turn, net)| (format!("Turn {}", turn.title()), net)));
    };
    let operation = timeline.operation(id)?;
    if operation.kind == Kind::Manual {
        return range(id, "");
    }
    let turn = timeline.turn_of(operation);
    if (args.turn && operation.kind != Kind::Restore)
        || (operation.turn.is_some() && operation.command.is_empty())
    {
        return Ok(Some((
            format!("Turn {}", turn.title()),
            net(&turn.calls())?,
        )));
    }
    if operation.end.is_none() && operation.changed_roots().next().is_none() {
        bail!(
            "guard saw no change after snapshot {id}\nTo see the work that it holds: guard show {id} --patch\nTo see all that changed since: guard diff {id}.."
        );
    }
    Ok(Some((
        format!("Call {id}: {}", shortened(operation.occasion(), 70)),
        net(&[operation])?,
    )))
}

fn stat_row(name: String, patch: &FilePatch, total: &mut [usize; 2]) -> [String; 4] {
    let counts = patch.line_counts();
    let [added, removed] = counts.unwrap_or_default();
    *total = [total[0] + added, total[1] + removed];
    let remark = match (&patch.old, &patch.new) {
        (None, _) => "new",
        (_, None) => "deleted",
        _ if counts.is_none() => "binary",
        (Some(old), Some(new)) if old.mode != new.mode => "mode",
        _ => "",
    };
    [
        name,
        format!("+{added}"),
        format!("-{removed}"),
        remark.to_owned(),
    ]
}
