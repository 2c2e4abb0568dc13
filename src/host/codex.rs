//! Codex CLI. It runs the call if a reply says `ask` or has a key that Codex does not know.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::payload::{Fields, SYSTEM_SHELL, snake_case};
use super::reply::Reply;
use super::setup::{
    Entry, Launch, Layout, Problem, Registration, Scope, Setup, Wiring, read_if_present,
};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, claude, common, output};
use crate::model::call::{Answer, Call};
use crate::model::patch;
use crate::model::places::Places;
use crate::model::settings_files::SettingsFiles;
use crate::platform::paths::IS_WINDOWS;

#[derive(Debug)]
pub struct Codex;

impl Host for Codex {
    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}

impl Protocol for Codex {
    fn sent(&self, payload: Fields<'_>) -> bool {
        payload.has("turn_id") && !payload.has("prompt_id")
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        Ok(Call {
            can_ask: false,
            ..common::call(payload, moment, &TOOLS)?
        })
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        // The reason for a block takes the result's place.
        let output = output::joined(answer);
        common::reply(payload, moment, answer)
            .with("decision", output.as_ref().map(|_| "block"))
            .with("reason", output)
    }
}

const TOOLS: Tools = Tools {
    actions,
    inert: "update_plan view_image web_search tool_search request_user_input spawn_agent \
        send_input send_message wait_agent close_agent resume_agent list_agents list_agent_models \
        list_mcp_resources list_mcp_resource_templates read_mcp_resource",
    output: |payload| payload.get("tool_response"),
    ..Tools::NONE
};

fn actions(tool: &str, input: Fields<'_>) -> Actions {
    match tool {
        "Bash" if !IS_WINDOWS => Some(input.login_shell("command")),
        "Bash" => Some(input.shell("command", SYSTEM_SHELL)),
        "apply_patch" => Some(input.text("command").and_then(patch::actions)),
        _ => claude::actions(tool, input),
    }
}

const SETUP: Setup = Setup {
    program: "codex",
    files: SettingsFiles {
        folder: ".codex",
        moved_by: Some(("CODEX_HOME", ".codex")),
        user: ".codex/hooks.json",
        project: &[".codex/hooks.json"],
        others: &[],
    },
    wiring: Wiring::Entries(Layout {
        optional_events: ENDINGS,
        handler,
        ..common::LAYOUT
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
    ..common::SETUP
};

const ENDINGS: &[&str] = &["Interrupt", "SessionEnd"];

fn handler(launch: &Launch, event: &str) -> Value {
    let mut handler = common::failing_closed(launch, event);
    if ENDINGS.contains(&event) {
        // The most that Codex allows there.
        handler["timeout"] = 3.into();
    }
    handler
}

fn obstacles(registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let file = SETUP.folder(places).join("config.toml");
    let config: Value = toml_edit::de::from_str(&read_if_present(&file)?.unwrap_or_default())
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
        let events = crate::model::text::and_list(&untrusted);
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
