//! Codex CLI. It runs the call if a reply says `ask` or has a key that Codex does not know.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::claude::{self, Claude};
use super::payload::{Fields, Reply};
use super::setup::{
    Entry, Layout, Problem, Registration, Scope, Setup, Shape, Syntax, Wiring, read_if_present,
};
use super::{Host, Moment};
use crate::call::{Action, Answer, Call};
use crate::patch;
use crate::places::{Places, folder_from};

#[derive(Debug)]
pub struct Codex;

impl Host for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn sent(&self, payload: Fields<'_>) -> bool {
        payload.has("turn_id") && !payload.has("prompt_id")
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        Claude.moment(payload)
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        Ok(Call {
            can_ask: false,
            ..claude::call_with(payload, moment, actions)?
        })
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        Claude.reply(payload, moment, answer)
    }
}

fn actions(tool: &str, input: Fields<'_>) -> Result<Vec<Action>> {
    match tool {
        "apply_patch" => patch::actions(input.text("command")?),
        _ => claude::actions(tool, input),
    }
}

const SETUP: Setup = Setup {
    program: "codex",
    folder,
    user_file: "hooks.json",
    project_file: ".codex/hooks.json",
    personal_file: None,
    wiring: Wiring::Entries(Layout {
        syntax: Syntax::Json,
        reads_bom: false,
        events: &["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"],
        shape: Shape::Grouped,
        handler: claude::handler,
    }),
    next_step: |scope| {
        Some(match scope {
            Scope::User => {
                "Codex skips a hook until you trust it: start codex, type /hooks and trust guard's entries."
            }
            Scope::Project => {
                "Codex skips a hook until you trust it: start codex here, trust the project, type /hooks and trust guard's entries."
            }
        })
    },
    obstacles,
    sample: claude::sample,
    denial: claude::DENIAL,
};

fn folder(places: &Places) -> PathBuf {
    folder_from("CODEX_HOME").unwrap_or(places.home.join(".codex"))
}

fn obstacles(registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let file = folder(places).join("config.toml");
    let config: Value = toml::from_str(&read_if_present(&file)?.unwrap_or_default())
        .with_context(|| format!("{} is not valid TOML", file.display()))?;
    let mut problems = Vec::new();
    if config["features"]["hooks"] == false {
        let what = format!("{} switches hooks off", file.display());
        problems.push(Problem::new(what, "remove `hooks = false` from [features]"));
    }
    let trust = &config["projects"][&*places.project.to_string_lossy()]["trust_level"];
    if registration.scope == Scope::Project && trust != "trusted" {
        let what = "Codex does not trust this project, so it skips its hooks";
        problems.push(Problem::new(what, "start codex here and trust the project"));
    }
    let states = &config["hooks"]["state"];
    let untrusted: Vec<_> = (registration.entries.iter())
        .filter(|entry| !is_trusted(entry, &registration.file, states))
        .map(|entry| entry.event.clone())
        .collect();
    if !untrusted.is_empty() {
        let events = crate::text::and_list(&untrusted);
        problems.push(Problem::new(
            format!("guard's hook for {events} is untrusted or switched off, so Codex skips it"),
            "start codex, type /hooks and trust guard's entries",
        ));
    }
    Ok(problems)
}

/// Codex keeps a hash of each handler that the person trusted, under its file and position.
fn is_trusted(entry: &Entry, file: &Path, states: &Value) -> bool {
    let event = snake_case(&entry.event);
    let mut handler = json!({ "async": false, "timeout": 600 });
    for (key, value) in entry.handler.as_object().into_iter().flatten() {
        handler[key] = value.clone();
    }
    let mut identity = json!({ "event_name": event, "hooks": [handler] });
    if let Some(matcher) = &entry.matcher {
        identity["matcher"] = matcher.as_str().into();
    }
    identity.sort_all_objects();
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha256);
    hasher.update(identity.to_string().as_bytes());
    let (group, index) = entry.position;
    let state = &states[format!("{}:{event}:{group}:{index}", file.display())];
    let hash = hasher.try_finalize().map(|hash| format!("sha256:{hash}"));
    hash.is_ok_and(|hash| state["trusted_hash"] == hash) && state["enabled"] != false
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
