//! What guard remembers of one conversation: notices given, warnings counted and calls just seen.
//! Losing it costs only a repeated message, so no failure here fails a call.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Context;
use crate::config::CustomRule;
use crate::decide::journal;
use crate::model::call::{Call, Event, Tool};
use crate::model::places::Places;
use crate::platform::OrLog;
use crate::platform::clock;

const KEEP_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const KEEP_CONVERSATIONS: usize = 200;
/// How far apart two hook entries may see one call: when it has an id, and when it has none.
const SAME_CALL_WITH_ID: SignedDuration = SignedDuration::from_secs(60);
const SAME_CALL_WITHOUT_ID: SignedDuration = SignedDuration::from_secs(3);

/// Every string is a digest, so the file holds no command or path.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Memory {
    told: BTreeSet<String>,
    hits: BTreeMap<String, u64>,
    recent: Vec<Seen>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Seen {
    call: String,
    time: Timestamp,
    /// The hook entries that saw it.
    entries: Vec<String>,
}

/// One hook entry's sight of a call. A host can run several, such as a plugin's and a setting's.
#[derive(Debug)]
pub struct Sighting {
    /// The same for each entry, even where the host gives calls no id.
    pub id: String,
    pub is_first: bool,
}

/// True the first time that a conversation meets this fact.
pub fn is_news(fact: &str, call: &Call, places: &Places) -> bool {
    update(call, places, |memory| memory.told.insert(digest(&[fact])))
}

pub fn sight(tool: &Tool, call: &Call, places: &Places) -> Sighting {
    update(call, places, |memory| memory.sight(tool, call))
}

/// Counts a hit for each rule, and keeps those that are due to be shown.
pub fn due_warnings<'a>(
    mut rules: Vec<&'a CustomRule>,
    tool: &Tool,
    call: &Call,
    context: Context,
) -> Vec<&'a CustomRule> {
    if rules.is_empty() {
        return rules;
    }
    let cwd = context.places.cwd.to_string_lossy();
    update(call, context.places, |memory| {
        let is_first = memory.sight(tool, call).is_first;
        let mut counted = BTreeSet::new();
        rules.retain(|rule| {
            let key = digest(&[&cwd, &rule.pattern.source, &rule.message]);
            if !is_first || !counted.insert(key.clone()) {
                return false;
            }
            let hits = memory.hits.entry(key).or_default();
            *hits += 1;
            (*hits - 1).is_multiple_of(context.config.warning_throttle)
        });
    });
    rules
}

impl Memory {
    /// Without an id, an entry that sees the same call again is seeing it run again.
    fn sight(&mut self, tool: &Tool, call: &Call) -> Sighting {
        let (key, entry) = (call_key(tool, call), entry_key(tool));
        self.recent
            .retain(|seen| clock::since(seen.time).abs() < SAME_CALL_WITH_ID);
        let seen_before = self.recent.iter().position(|seen| {
            let just_seen_by_another =
                || clock::since(seen.time) < SAME_CALL_WITHOUT_ID && !seen.entries.contains(&entry);
            seen.call == key && (call.dedup_key().is_some() || just_seen_by_another())
        });
        let index = seen_before.unwrap_or_else(|| {
            self.recent.push(Seen {
                call: key,
                time: clock::now(),
                entries: Vec::new(),
            });
            self.recent.len() - 1
        });
        let seen = &mut self.recent[index];
        seen.entries.push(entry);
        Sighting {
            id: digest(&[&seen.call, &seen.time.to_string()]),
            is_first: seen_before.is_none(),
        }
    }
}

/// One host can show a tool under two names, so the name counts only when there is nothing else.
fn call_key(tool: &Tool, call: &Call) -> String {
    let phase = matches!(call.event, Event::AfterTool { .. }).to_string();
    let name = if tool.actions.is_empty() {
        &tool.name
    } else {
        ""
    };
    let id = call.dedup_key().unwrap_or_default();
    digest(&[
        &phase,
        &id,
        name,
        &format!("{:?}", (&call.cwd, &call.workdir, &tool.actions)),
    ])
}

fn entry_key(tool: &Tool) -> String {
    let command_line: Vec<_> = std::env::args_os().collect();
    digest(&[&tool.name, &format!("{command_line:?}")])
}

fn digest(parts: &[&str]) -> String {
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..16].to_owned()
}

/// Changes the conversation's memory under a lock, and writes it only if it did change.
fn update<T>(call: &Call, places: &Places, change: impl FnOnce(&mut Memory) -> T) -> T {
    // Where the host names no conversation, a day stands in for one.
    let name = match call.conversation.as_str() {
        "" => format!("day-{}", clock::now().as_second() / 86_400),
        conversation => digest(&[conversation]),
    };
    let folder = places.vault.join("sessions");
    let mut stored = Vec::new();
    let file = journal::open_private(&folder.join(name + ".json"))
        .and_then(|mut file| file.read_to_end(&mut stored).map(|_| file));
    let mut memory = serde_json::from_slice(&stored).unwrap_or_default();
    let result = change(&mut memory);
    file.and_then(|mut file| {
        let changed = serde_json::to_vec(&memory)?;
        if changed != stored {
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(&changed)?;
        }
        if stored.is_empty() {
            prune(&folder)?;
        }
        Ok(())
    })
    .or_log();
    result
}

fn prune(folder: &Path) -> io::Result<()> {
    let dated = |entry: io::Result<std::fs::DirEntry>| {
        let path = entry.ok()?.path();
        let modified = path.metadata().ok()?.modified().ok()?;
        Some((modified.elapsed().unwrap_or_default(), path))
    };
    let mut files: Vec<_> = folder.read_dir()?.filter_map(dated).collect();
    files.sort();
    for (newer, (age, path)) in files.into_iter().enumerate() {
        if newer >= KEEP_CONVERSATIONS || age > KEEP_FOR.unsigned_abs() {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}
