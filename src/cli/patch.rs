//! A snapshot's files as a patch against the commit that was checked out.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::Result;
use similar::TextDiff;

use super::table::{BAD, BOLD, GOOD, PLAIN};
use crate::snapshot::Site;
use crate::snapshot::manifest::{Content, Entry};
use crate::text::{path_from, printable};

const LARGEST_TEXT: u64 = 4 << 20;

pub fn write(sites: &[Site], project: &Path, is_secret: impl Fn(&Path) -> bool) -> Result<()> {
    for site in sites {
        // What is in a `.git` is no one's edit, and its config can hold credentials.
        let is_work = |entry: &&Entry| {
            entry.clean.is_none() && !site.locate(&entry.path).iter().any(|name| name == ".git")
        };
        for entry in site.part.files.iter().filter(is_work) {
            let file = site.locate(&entry.path);
            let old = site
                .committed(&entry.path)?
                .filter(|leaf| leaf.is_file())
                .map(|leaf| Content::Git(leaf.id));
            let (name, new) = (path_from(project, &file), entry.node.content());
            if old == new {
                continue;
            }
            let patch = match is_secret(&file) {
                true => format!("{name}: secret, not shown\n"),
                false => diff(site, &name, old, new)?,
            };
            print(&patch)?;
        }
    }
    Ok(())
}

fn diff(site: &Site, name: &str, old: Option<Content>, new: Option<Content>) -> Result<String> {
    let (Some(old_text), Some(new_text)) = (text(site, old)?, text(site, new)?) else {
        return Ok(format!("{name}: binary or large, not shown\n"));
    };
    let label = |side: &str, content: Option<Content>| {
        content.map_or("/dev/null".to_owned(), |_| format!("{side}/{name}"))
    };
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(&old_text, &new_text);
    Ok(diff
        .unified_diff()
        .header(&label("a", old), &label("b", new))
        .to_string())
}

/// None if it is not text of a size to read.
fn text(site: &Site, content: Option<Content>) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if let Some(content) = content {
        site.reader
            .open(content)?
            .take(LARGEST_TEXT)
            .read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8(bytes)
        .ok()
        .filter(|text| (text.len() as u64) < LARGEST_TEXT && !text.contains('\0')))
}

/// Exact for a program that applies it, and harmless on a terminal.
fn print(patch: &str) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return io::stdout().write_all(patch.as_bytes());
    }
    let mut out = anstream::stdout().lock();
    for line in patch.lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => BOLD,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            _ => PLAIN,
        };
        writeln!(
            out,
            "{style}{}{style:#}",
            printable(&line.replace('\t', "    "))
        )?;
    }
    Ok(())
}
