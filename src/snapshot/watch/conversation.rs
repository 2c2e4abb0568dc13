//! What watching remembers of a conversation: its turn, what it made and when, and its notices.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::git::common_dir_of;
use crate::model::places::Places;
use crate::platform::paths::key_of;
use crate::platform::{OrLog, clock};
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Operation, Turn};
use crate::snapshot::store::vault::{Vault, read_json};

const LONGEST_PROMPT: usize = 200;
const LONGEST_SESSION: usize = 100;

/// The first line of a prompt, as it may be stored.
pub fn title_of(prompt: &str, context: SaveContext<'_>) -> String {
    let line = prompt.lines().map(str::trim).find(|line| !line.is_empty());
    // Cutting first could leave half of a secret that no longer looks like one.
    let line = String::from_iter(line.unwrap_or_default().chars().take(100 * LONGEST_PROMPT));
    context.masker().redact(&line)
}

pub fn begin_turn(vault: &Vault, conversation: &str, prompt: &str, project: &Path) -> Turn {
    let turn = Turn {
        session: conversation.chars().take(LONGEST_SESSION).collect(),
        started: clock::now(),
        prompt: prompt.chars().take(LONGEST_PROMPT).collect(),
        home: Some(project.to_owned()),
    };
    let file = vault.note(conversation, "turn");
    vault.replace_json(&file, &turn).or_log();
    turn
}

pub fn current(vault: &Vault, conversation: &str) -> Option<Turn> {
    read_json(&vault.note(conversation, "turn"))
}

/// Where guard saw no prompt, the first call starts a turn.
pub fn current_or_new(vault: &Vault, conversation: &str, project: &Path) -> Turn {
    current(vault, conversation).unwrap_or_else(|| begin_turn(vault, conversation, "", project))
}

pub fn turn(vault: &Vault, conversation: &str, operation: &Operation) -> Turn {
    let mut turn = current_or_new(vault, conversation, &operation.project);
    let is_sibling = |home: &Path| {
        common_dir_of(home).is_some_and(|(folder, _)| Some(folder) == operation.repository)
    };
    turn.home
        .take_if(|home| *home == operation.project || !is_sibling(home));
    turn
}

/// False if this loss was told while the call ran, as when two calls that overlap both see it.
pub fn is_news(vault: &Vault, conversation: &str, loss: &str, started: SystemTime) -> bool {
    let (file, key) = (vault.note(conversation, "losses"), key_of(Path::new(loss)));
    let micros = |time: SystemTime| {
        time.duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_micros()
    };
    let told = fs::read_to_string(&file).unwrap_or_default();
    let mut times = told
        .lines()
        .filter_map(|line| line.strip_prefix(&key)?.trim().parse::<u128>().ok());
    let is_news = times.all(|time| time < micros(started));
    if is_news {
        vault.append(
            &file,
            format!("{key} {}\n", micros(SystemTime::now())).as_bytes(),
        );
    }
    is_news
}

pub fn note_made<'a>(vault: &Vault, conversation: &str, files: impl Iterator<Item = &'a Path>) {
    let lines: String = files.map(|file| key_of(file) + "\n").collect();
    if !lines.is_empty() {
        vault.append(&vault.note(conversation, "made"), lines.as_bytes());
    }
}

/// By [`key_of`] their paths.
pub fn made(vault: &Vault, conversation: &str) -> HashSet<String> {
    let text = fs::read_to_string(vault.note(conversation, "made")).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

/// Notes when a call ran that may have changed something.
pub fn note_call(vault: &Vault, conversation: &str, time: Range<SystemTime>) {
    if let Some(line) = serde_json::to_string(&time).or_log() {
        vault.append(&vault.note(conversation, "calls"), (line + "\n").as_bytes());
    }
}

/// When the conversation's calls were changing files.
pub fn call_times(conversation: &str, places: &Places) -> Vec<Range<SystemTime>> {
    let text =
        fs::read_to_string(Vault::of(places).note(conversation, "calls")).unwrap_or_default();
    text.lines().flat_map(serde_json::from_str).collect()
}
