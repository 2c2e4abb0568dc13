//! `guard show`: what a snapshot holds.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::table::{self, BOLD, DIM, NOTABLE, PLAIN};
use super::{list, patch};
use crate::clock;
use crate::config::Config;
use crate::places::Places;
use crate::snapshot::manifest::{Content, Entry, GitState, Header, Node};
use crate::snapshot::summary::{ref_name, target_name};
use crate::snapshot::{Library, Site};
use crate::text::{count, path_from, printable, shortened};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The snapshot's id, or the start of it [default: this project's newest]
    id: Option<String>,
    /// Also print how its files differ from the commit that was checked out. Secrets are left out
    #[arg(short, long)]
    patch: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let library = Library::open(&places);
    let id = match &args.id {
        Some(prefix) => library.complete(prefix)?,
        None => {
            let headers = library.list(false)?;
            list::likeliest(&headers).context("this project has no snapshot\nTo see those of other projects: guard list --all")?.id.clone()
        }
    };
    let manifest = library.load(&id)?;
    let header = manifest.header.clone();
    let sites = library.sites(manifest)?;
    let mut out = anstream::stdout();
    write_header(&mut out, &header, library.is_pinned(&id))?;
    let rows: Vec<_> = sites
        .iter()
        .map(|site| rows(site, &header.project))
        .collect::<Result<Vec<_>>>()?
        .concat();
    writeln!(out)?;
    table::write(&mut out, [("", NOTABLE), ("", DIM), ("", PLAIN)], &rows)?;
    writeln!(
        out,
        "\nTo bring back what is marked *: {BOLD}guard restore {id}{BOLD:#}"
    )?;
    if rows
        .iter()
        .any(|[mark, kind, _]| mark != "*" && kind != "skipped")
    {
        writeln!(
            out,
            "To bring back all of it:        guard restore {id} --all"
        )?;
    }
    if args.patch {
        // The snapshot's own project may call more files secret than the one at hand.
        let folders = header.roots().chain([&places.cwd]);
        let places = folders
            .map(|folder| Places::of(folder))
            .collect::<Result<Vec<_>>>()?;
        let policies: Vec<_> = places
            .iter()
            .map(|places| (Config::load(places).policy.secrets, places))
            .collect();
        patch::write(&sites, &header.project, |file| {
            policies
                .iter()
                .any(|(secrets, places)| secrets.is_secret(file, places))
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_header(out: &mut impl Write, header: &Header, is_pinned: bool) -> io::Result<()> {
    let facts = [
        (
            "Snapshot",
            format!(
                "{} ({}{})",
                printable(&header.id),
                header.kind.name(),
                if is_pinned { ", pinned" } else { "" }
            ),
        ),
        (
            "Taken",
            format!("{} ({:.0})", clock::ago(header.time), header.time),
        ),
        ("Project", path_from(Path::new(""), &header.project)),
        ("Command", printable(&header.command)),
        ("Reason", printable(&header.reason)),
        ("Ref", printable(&header.ref_name().unwrap_or_default())),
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

fn rows(site: &Site, project: &Path) -> Result<Vec<[String; 3]>> {
    let mut entries: Vec<_> = site
        .part
        .files
        .iter()
        .filter(|entry| entry.at_stake || entry.clean.is_none())
        .collect();
    entries.sort_by_key(|entry| &entry.path);
    let (mut rows, mut entries) = (Vec::new(), entries.into_iter().peekable());
    while let Some(entry) = entries.next() {
        let name = path_from(project, &site.locate(&entry.path));
        let is_inside = |other: &&Entry| other.path.starts_with(&entry.path);
        if entry.path.ends_with(".git") && entry.node.is_folder() {
            let files = std::iter::from_fn(|| entries.next_if(is_inside))
                .filter(|inside| !inside.node.is_folder())
                .count();
            rows.push(row(
                entry.at_stake,
                "repository",
                format!("{name}/ ({})", count(files, "file")),
            ));
        } else if !entry.node.is_folder() {
            rows.push(row(entry.at_stake, kind_of(entry, site)?, name));
        } else if !entries.peek().is_some_and(is_inside) {
            rows.push(row(entry.at_stake, "folder", format!("{name}/")));
        }
    }
    rows.extend(
        site.part
            .git
            .iter()
            .flat_map(|state| git_rows(state, site, project)),
    );
    rows.extend(
        site.part
            .skipped
            .iter()
            .map(|skipped| row(false, "skipped", printable(skipped))),
    );
    Ok(rows)
}

fn kind_of(entry: &Entry, site: &Site) -> Result<&'static str> {
    Ok(match (&entry.node, site.committed(&entry.path)?) {
        (Node::Absent, _) => "absent",
        (Node::Link { .. }, _) => "link",
        (node, Some(leaf))
            if entry.clean.is_none() && node.content() != Some(Content::Git(leaf.id)) =>
        {
            "edited"
        }
        _ => "file",
    })
}

fn git_rows(state: &GitState, site: &Site, project: &Path) -> Vec<[String; 3]> {
    let staged = state.index.iter().map(|staged| {
        row(
            staged.at_stake,
            if staged.stages.len() > 1 {
                "conflict"
            } else {
                "staged"
            },
            path_from(project, &site.locate(&staged.path)),
        )
    });
    let stash = state
        .stash
        .iter()
        .rev()
        .enumerate()
        .map(|(position, entry)| {
            row(
                state.scope.stash,
                "stash",
                format!(
                    "stash@{{{position}}}: {}",
                    shortened(&entry.message.to_str_lossy(), 70)
                ),
            )
        });
    let refs = state
        .refs
        .iter()
        .filter(|saved| saved.at_stake)
        .map(|saved| {
            let target = saved.target.as_ref().map_or("absent".to_owned(), |target| {
                format!("at {}", target_name(target))
            });
            row(
                true,
                "ref",
                format!("{} {target}", ref_name(saved.name.as_bstr())),
            )
        });
    let remote = state.remote.iter().map(|tip| {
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
    let others = state.refs.iter().filter(|saved| !saved.at_stake).count();
    rows.extend((others > 0).then(|| row(false, "refs", count(others, "ref"))));
    rows.extend(
        (state.scope.head || !state.refs.is_empty())
            .then(|| row(state.scope.head, "HEAD", target_name(&state.head))),
    );
    rows.extend((!state.operation.is_empty()).then(|| {
        row(
            state.scope.operation,
            "operation",
            "the merge or rebase under way".to_owned(),
        )
    }));
    rows.extend(
        state
            .scope
            .unreachable
            .then(|| row(true, "history", "all objects and reflogs".to_owned())),
    );
    rows
}
