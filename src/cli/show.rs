//! `guard show`: what a snapshot holds.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;

use super::list;
use super::table::{self, BOLD, DIM, NOTABLE, PLAIN};
use super::view::changes::patch_of;
use super::view::{pager, patch};
use crate::model::places::Places;
use crate::model::text;
use crate::model::text::{count, path_from, printable, quoted_path, shortened};
use crate::snapshot::model::summary::{ref_name, target_name};
use crate::snapshot::model::{Content, Entry, GitState, Operation, Part, Value, WholeStake};
use crate::snapshot::timeline::{self, Contents, Timeline};
use crate::snapshot::{Snapshots, Sources, kinds};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The snapshot's id, or the start of it [default: this project's newest]
    id: Option<String>,
    /// Also print how its files differ from the commit that was checked out. Secrets are left out
    #[arg(short, long)]
    patch: bool,
    /// Print this file as the snapshot has it [default id: the newest that holds it]
    #[arg(last = true, value_name = "PATH", conflicts_with = "patch")]
    path: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let snapshots = Snapshots::open(&places)?;
    if let Some(path) = &args.path {
        return print_file(&snapshots, args.id.as_deref(), path).map(|()| ExitCode::SUCCESS);
    }
    let id = match &args.id {
        Some(prefix) => snapshots.complete(prefix)?,
        None => {
            let operations = snapshots.list(false)?;
            list::likeliest(&operations).context("this project has no snapshot\nTo see those of other projects: guard list --all")?.id.clone()
        }
    };
    let (operation, sources) = snapshots.open_whole(&id)?;
    let mut out = Vec::new();
    write_header(&mut out, &operation, snapshots.is_pinned(&id))?;
    let mut rows: Vec<_> = sources
        .parts
        .iter()
        .map(|part| rows(part, &sources, &operation.project))
        .collect::<Result<Vec<_>>>()?
        .concat();
    for attachment in &operation.attachments {
        let root = kinds::describe(attachment)?;
        let size = root.bytes.map_or("absent".to_owned(), text::bytes);
        rows.insert(
            0,
            row(
                attachment.is_meant(),
                &attachment.kind,
                printable(&format!("{} ({size})", root.long)),
            ),
        );
    }
    writeln!(out)?;
    table::write(&mut out, [("", NOTABLE), ("", DIM), ("", PLAIN)], &rows)?;
    let purpose = if rows.iter().any(|[mark, _, _]| mark == "*") {
        "To bring back what is marked *:"
    } else {
        "To bring back what was lost:"
    };
    writeln!(out, "\n{purpose:31} {BOLD}guard restore {id}{BOLD:#}")?;
    if rows
        .iter()
        .any(|[mark, kind, _]| mark != "*" && kind != "skipped")
    {
        writeln!(
            out,
            "To bring back all of it:        guard restore {id} --all"
        )?;
    }
    let mut text = Vec::new();
    if args.patch {
        let contents = Contents::new(&snapshots);
        for (file, change) in timeline::uncommitted_work(&contents, &operation)?.edits() {
            match patch_of(&contents, file, change, &[])? {
                Ok(patch) if patch.is_empty() => {}
                Ok(patch) => patch.write(&mut text, None)?,
                Err(cause) => writeln!(text, "# {}: {cause}", path_from(&operation.project, file))?,
            }
        }
    }
    patch::print(out, &text)?;
    Ok(ExitCode::SUCCESS)
}

fn print_file(snapshots: &Snapshots<'_>, id: Option<&str>, path: &Path) -> Result<()> {
    let id = id.map(|prefix| snapshots.complete(prefix)).transpose()?;
    let timeline = Timeline::around(snapshots, id.as_deref())?;
    let contents = Contents::new(snapshots);
    let file = crate::git::locate(snapshots.places, path);
    let name = quoted_path(path);
    let operation = match &id {
        Some(id) => timeline.operation(id)?,
        None => {
            let operations: Vec<_> = timeline.operations.iter().collect();
            let versions = timeline::versions(&contents, &operations, std::slice::from_ref(&file));
            versions
                .first()
                .with_context(|| format!("no snapshot holds {name}"))?
                .operation
        }
    };
    let value = timeline::value_at(&contents, operation, &file)?;
    let id = &operation.id;
    if !value.is_file_or_link() {
        bail!("snapshot {id} holds no file {name}\nTo see its versions: guard list -- {name}");
    }
    let Some(mut content) = contents.stream(operation, &file, &value)? else {
        bail!(
            "{name} is a secret, so guard does not print it\nTo bring it back: guard restore {id} -- {name}"
        );
    };
    if !pager::is_for_a_person() {
        return Ok(io::copy(&mut content, &mut io::stdout().lock()).map(drop)?);
    }
    let mut bytes = Vec::new();
    content.read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        bail!("{name} is binary\nTo get a copy: guard show {id} -- {name} > FILE");
    }
    let lines: String = bytes
        .lines()
        .map(|line| patch::harmless(line) + "\n")
        .collect();
    Ok(pager::page(lines.as_bytes())?)
}

fn write_header(out: &mut impl Write, operation: &Operation, is_pinned: bool) -> io::Result<()> {
    let facts = [
        (
            "Snapshot",
            format!(
                "{} ({}{})",
                printable(&operation.id),
                operation.kind.name(),
                if is_pinned { ", pinned" } else { "" }
            ),
        ),
        (
            "Taken",
            format!("{} ({:.0})", text::ago(operation.time), operation.time),
        ),
        ("Project", path_from(Path::new(""), &operation.project)),
        (
            "Prompt",
            operation
                .turn
                .as_ref()
                .map(|turn| printable(&turn.prompt))
                .unwrap_or_default(),
        ),
        ("Command", printable(&operation.command)),
        ("Reason", printable(&operation.reason)),
        ("Ref", printable(&operation.ref_name().unwrap_or_default())),
    ];
    let rows: Vec<_> = facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| [name.to_owned(), value])
        .collect();
    table::write(out, [("", DIM), ("", PLAIN)], &rows)
}

fn row(at_stake: bool, kind: &str, subject: String) -> [String; 3] {
    [
        if at_stake { "*" } else { " " }.to_owned(),
        kind.to_owned(),
        subject,
    ]
}

fn rows(part: &Part, sources: &Sources, project: &Path) -> Result<Vec<[String; 3]>> {
    let entries: Vec<_> = part
        .files
        .iter()
        .filter(|entry| part.is_at_stake(entry) || entry.clean.is_none())
        .collect();

    let mut rows = Vec::new();
    let mut entries = entries.into_iter().peekable();
    while let Some(entry) = entries.next() {
        let name = path_from(project, &part.locate(&entry.path));
        let is_inside = |other: &&Entry| other.path.starts_with(&entry.path);
        if entry.path.ends_with(".git") && entry.value.is_folder() {
            let files = std::iter::from_fn(|| entries.next_if(is_inside))
                .filter(|inside| !inside.value.is_folder())
                .count();
            rows.push(row(
                part.is_at_stake(entry),
                "repository",
                format!("{name}/ ({})", count(files, "file")),
            ));
        } else if !entry.value.is_folder() {
            rows.push(row(
                part.is_at_stake(entry),
                kind_of(entry, part, sources)?,
                name,
            ));
        } else if !entries.peek().is_some_and(is_inside) {
            rows.push(row(part.is_at_stake(entry), "folder", format!("{name}/")));
        }
    }
    rows.extend(
        part.git
            .iter()
            .flat_map(|state| git_rows(state, part, project)),
    );
    rows.extend(
        part.stakes
            .skipped
            .iter()
            .map(|skipped| row(false, "skipped", printable(skipped))),
    );
    Ok(rows)
}

fn kind_of(entry: &Entry, part: &Part, sources: &Sources) -> Result<&'static str> {
    Ok(
        match (&entry.value, sources.committed(part, &entry.path)?) {
            (Value::Absent, _) => "absent",
            (Value::Link { .. }, _) => "link",
            (value, Some(leaf))
                if entry.clean.is_none() && value.content() != Some(Content::Git(leaf.id)) =>
            {
                "edited"
            }
            _ => "file",
        },
    )
}

fn git_rows(state: &GitState, part: &Part, project: &Path) -> Vec<[String; 3]> {
    let stakes = &part.stakes;
    let staged = state.index.iter().map(|(path, stages)| {
        row(
            stakes.index.contains(path),
            if stages.len() > 1 {
                "conflict"
            } else {
                "staged"
            },
            path_from(project, &part.locate(path)),
        )
    });
    let stash = state
        .stash
        .iter()
        .rev()
        .enumerate()
        .map(|(position, entry)| {
            row(
                stakes.has(WholeStake::Stash),
                "stash",
                format!(
                    "stash@{{{position}}}: {}",
                    shortened(&entry.message.to_str_lossy(), 70)
                ),
            )
        });
    let refs = stakes.refs.iter().map(|name| {
        let target = state.refs.get(name).map_or("absent".to_owned(), |target| {
            format!("at {}", target_name(target))
        });
        row(
            true,
            "ref",
            format!("{} {target}", ref_name(name.as_bstr())),
        )
    });
    let remote = stakes.remote.iter().map(|tip| {
        row(
            true,
            "remote",
            format!(
                "{} on {} at {}",
                ref_name(tip.name.as_str().into()),
                printable(&tip.remote),
                tip.id.to_hex_with_len(7)
            ),
        )
    });
    let mut rows: Vec<_> = staged.chain(stash).chain(refs).chain(remote).collect();
    let others = state
        .refs
        .keys()
        .filter(|name| !stakes.refs.contains(*name))
        .count();
    rows.extend((others > 0).then(|| row(false, "refs", count(others, "ref"))));
    rows.extend(
        (stakes.has(WholeStake::Head) || !state.refs.is_empty()).then(|| {
            row(
                stakes.has(WholeStake::Head),
                "HEAD",
                target_name(&state.head),
            )
        }),
    );
    rows.extend(state.is_under_way().then(|| {
        row(
            stakes.has(WholeStake::InProgress),
            "operation",
            "the merge or rebase under way".to_owned(),
        )
    }));
    rows.extend(
        stakes
            .has(WholeStake::Unreachable)
            .then(|| row(true, "history", "all objects and reflogs".to_owned())),
    );
    rows
}
