//! guard's `[[hooks]]` tables in a host's TOML file. Every other line stays as it was typed.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use toml_edit::{Document, Item, Table, value};

use super::settings::{read_if_present, remove_file, replace_file};
use super::{Launch, Registration, Scope, TIMEOUT_SECONDS};

/// toml_edit would print the whole file with other line endings, so it only finds and prints
/// guard's tables.
pub fn register(file: &Path, events: &[&str], launch: Option<&Launch>) -> Result<bool> {
    let old = read_if_present(file)?.unwrap_or_default();
    let document = Document::parse(&old).with_context(|| invalid(file))?;
    let hooks = document.get("hooks").unwrap_or(&Item::None);
    let tables = hooks.as_array_of_tables().into_iter().flatten();
    let mut new = old.clone();
    let spans: Vec<_> = tables.filter_map(span_if_ours).collect();
    for span in spans.into_iter().rev() {
        new.replace_range(with_blank_line_before(&old, lines_around(&old, span)), "");
    }
    if let Some(launch) = launch {
        // TOML cannot add a table to a list that is written inline.
        if let Some(list) = hooks.as_array()
            && list.is_empty()
            && let Some(span) = list.span()
        {
            new.replace_range(lines_around(&old, span), "");
        }
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        for event in events {
            let table = Table::from_iter([
                ("event", value(*event)),
                ("command", value(launch.command_at(event))),
                ("timeout", value(TIMEOUT_SECONDS as i64)),
            ]);
            new += &format!("\n[[hooks]]\n{table}").replace('\n', line_end);
        }
    }
    if new == old {
        return Ok(false);
    }
    let cannot = || format!("write `hooks` in {} as [[hooks]] tables", file.display());
    Document::parse(&new).ok().with_context(cannot)?;
    if new.is_empty() && !file.is_symlink() {
        remove_file(file)?;
    } else {
        replace_file(file, &new)?;
    }
    Ok(true)
}

pub fn registration(file: &Path, events: &[&str], scope: Scope) -> Result<Option<Registration>> {
    let text = read_if_present(file)?.unwrap_or_default();
    let settings: Value = toml_edit::de::from_str(&text).with_context(|| invalid(file))?;
    let hooks = settings["hooks"].as_array().into_iter().flatten();
    let ours: Vec<_> = hooks.filter(|hook| launch_of(hook).is_some()).collect();
    let covers = |event: &str| {
        let for_all = |hook: &Value| hook["matcher"].as_str().is_none_or(str::is_empty);
        ours.iter().any(|it| it["event"] == event && for_all(it))
    };
    let Some(launch) = ours.first().and_then(|it| launch_of(it)) else {
        return Ok(None);
    };
    let lacking = events.iter().find(|event| !covers(event));
    Ok(Some(Registration {
        gap: lacking.map(|event| format!("has no {event} entry for all tools")),
        ..Registration::new(file, scope, launch)
    }))
}

fn invalid(file: &Path) -> String {
    format!("{} is not valid TOML", file.display())
}

fn launch_of(hook: &Value) -> Option<Launch> {
    Launch::parse(hook["command"].as_str()?)
}

/// From its header to its last value. Comments after that belong to the next table.
fn span_if_ours(table: &Table) -> Option<Range<usize>> {
    Launch::parse(table.get("command")?.as_str()?)?;
    let values = table.get_values();
    let end = values
        .iter()
        .filter_map(|(_, value)| Some(value.span()?.end))
        .max()?;
    Some(table.span()?.start..end)
}

fn lines_around(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[span.end..].find('\n');
    start..end.map_or(text.len(), |at| span.end + at + 1)
}

fn with_blank_line_before(text: &str, lines: Range<usize>) -> Range<usize> {
    let before = text[..lines.start].split_inclusive('\n').next_back();
    let blank = before.filter(|line| line.trim().is_empty());
    lines.start - blank.map_or(0, str::len)..lines.end
}
