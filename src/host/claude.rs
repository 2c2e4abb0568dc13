//! Claude Code. Its payloads and replies are also the base of Codex's and Copilot's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::{Fields, Reply, tool_event};
use super::setup::{
    Launch, Layout, Problem, Registration, Scope, Settings, Setup, Shape, Syntax, TIMEOUT_SECONDS,
    Wiring,
};
use super::{Host, Moment};
use crate::call::{Action, Answer, Call, Dialect, Event};
use crate::config;
use crate::places::{Places, folder_from};

#[derive(Debug)]
pub struct Claude;

impl Host for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn plugin(&self, places: &Places) -> Option<Registration> {
        plugin(places)
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        match event_name(payload) {
            "PreToolUse" => Moment::BeforeTool,
            "PostToolUse" | "PostToolUseFailure" => Moment::AfterTool,
            "UserPromptSubmit" => Moment::Prompt,
            "Stop" => Moment::Stop,
            _ => Moment::Other,
        }
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        call_with(payload, moment, actions)
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let event = event_name(payload);
        let reply = match moment {
            Moment::BeforeTool => {
                Reply::default().nesting(event, Reply::permission(answer).noting_agent(answer))
            }
            Moment::AfterTool | Moment::Prompt => Reply::refusing("block", answer)
                .nesting(event, Reply::default().noting_agent(answer)),
            Moment::Stop | Moment::Other => Reply::refusing("block", answer),
        };
        reply.noting_person(answer)
    }
}

fn event_name(payload: Fields<'_>) -> &str {
    payload.label("hook_event_name").unwrap_or("PreToolUse")
}

/// Reads a payload of Claude Code's shape from a host with its own tools.
pub fn call_with(
    payload: Fields<'_>,
    moment: Moment,
    actions: fn(&str, Fields<'_>) -> Result<Vec<Action>>,
) -> Result<Call> {
    let event = match moment {
        Moment::BeforeTool | Moment::AfterTool => {
            let name = payload.text("tool_name")?;
            tool_event(moment, name, actions(name, payload.get("tool_input")))?
        }
        Moment::Prompt => payload.prompt(Vec::new())?,
        Moment::Stop => Event::Stop {
            last_message: payload.label_or_empty("last_assistant_message"),
            repeated: payload.flag("stop_hook_active"),
        },
        Moment::Other => Event::Other,
    };
    Ok(Call {
        event,
        cwd: payload.cwd()?,
        workdir: None,
        conversation: payload.label_or_empty("session_id"),
        call_id: payload.label("tool_use_id").map(str::to_owned),
        can_ask: true,
    })
}

pub fn actions(tool: &str, input: Fields<'_>) -> Result<Vec<Action>> {
    match tool {
        "Bash" => input.shell("command", Dialect::Posix),
        // It can also watch a socket, with no command.
        "Monitor" if !input.has("ws") || input.has("command") => {
            input.shell("command", Dialect::Posix)
        }
        "PowerShell" => input.shell("command", Dialect::PowerShell),
        "Read" => input.read("file_path"),
        "Write" => input.write("file_path", "content"),
        "Edit" | "MultiEdit" => input.edit("file_path", "old_string", "new_string"),
        "NotebookEdit" => input.edit("notebook_path", "old_source", "new_source"),
        "Glob" => input.glob("path", "pattern"),
        "Grep" => Ok(vec![Action::Search {
            paths: input.texts("path")?,
            globs: split_globs(input.optional("glob")?.unwrap_or_default()),
        }]),
        _ => Ok(super::other_tools::actions(input)),
    }
}

/// Grep takes several globs in one string: `*.js,*.env *.{ts,tsx}`.
fn split_globs(list: &str) -> Vec<String> {
    (list.split_whitespace())
        .flat_map(|word| word.split(|c| c == ',' && !word.contains('{')))
        .filter(|glob| !glob.is_empty())
        .map(str::to_owned)
        .collect()
}

const SETUP: Setup = Setup {
    program: "claude",
    folder,
    user_file: "settings.json",
    project_file: ".claude/settings.json",
    personal_file: Some(".claude/settings.local.json"),
    wiring: Wiring::Entries(Layout {
        syntax: Syntax::Json,
        reads_bom: true,
        events: &[
            "PreToolUse",
            "PostToolUse",
            "PostToolUseFailure",
            "UserPromptSubmit",
            "Stop",
        ],
        shape: Shape::Grouped,
        handler,
    }),
    next_step: |_| None,
    obstacles,
    sample,
    denial: DENIAL,
};

pub const DENIAL: [&str; 2] = [
    "/hookSpecificOutput/permissionDecision",
    "/hookSpecificOutput/permissionDecisionReason",
];

fn folder(places: &Places) -> PathBuf {
    folder_from("CLAUDE_CONFIG_DIR").unwrap_or(places.home.join(".claude"))
}

/// On any other event, `onFailure` would let a missing binary block every prompt.
pub fn handler(command: &str, before_tool: bool) -> Value {
    let mut handler = json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS });
    if before_tool {
        handler["onFailure"] = "block".into();
    }
    handler
}

pub fn sample(command: &str, cwd: &str) -> Value {
    json!({
        "hook_event_name": "PreToolUse",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": { "command": command },
    })
}

/// The settings in force, strongest first. A broken file is reported where its hooks are read.
fn layers(places: &Places) -> Vec<(PathBuf, Value)> {
    let files = [Scope::Project, Scope::User].map(|scope| SETUP.files(scope, places));
    (files.into_iter().flatten())
        .filter_map(|file| {
            Some((
                file.clone(),
                Settings::read(&file, Syntax::Json).ok()?.value,
            ))
        })
        .collect()
}

fn obstacles(_registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let layers = layers(places);
    let in_force = |pointer: &str| {
        (layers.iter())
            .find_map(|(file, settings)| Some((file.display(), settings.pointer(pointer)?)))
    };
    let mut problems = Vec::new();
    if let Some((file, Value::Bool(true))) = in_force("/disableAllHooks") {
        let what = format!("{file} sets disableAllHooks");
        problems.push(Problem::new(what, "remove that key"));
    }
    for name in config::DISABLING_VARIABLES {
        if let Some((file, value)) = in_force(&format!("/env/{name}"))
            && config::is_on(value.to_string().trim_matches('"'))
        {
            let what = format!("{file} sets {name}, so destructive commands run");
            problems.push(Problem::new(what, "remove it from `env`"));
        }
    }
    Ok(problems)
}

/// guard's plugin, if it is installed and enabled.
fn plugin(places: &Places) -> Option<Registration> {
    let list = folder(places).join("plugins/installed_plugins.json");
    let installed = Settings::read(&list, Syntax::Json).ok()?.value;
    let layers = layers(places);
    let is_enabled = |id: &str| {
        let mut choices = layers.iter().map(|(_, it)| &it["enabledPlugins"][id]);
        choices.find_map(Value::as_bool) == Some(true)
    };
    let script = (installed["plugins"].as_object()?.iter())
        .filter(|(id, _)| id.starts_with("guard@") && is_enabled(id))
        .filter_map(|(_, copies)| copies[0]["installPath"].as_str())
        .map(|root| format!("{root}/hooks/run-guard.sh"))
        .find(|script| Path::new(script).is_file())?;
    Some(Registration {
        file: PathBuf::from(&script),
        scope: Scope::User,
        launch: Launch {
            program: "sh".to_owned(),
            args: vec![script, "PreToolUse".to_owned()],
            optional: false,
        },
        entries: Vec::new(),
        gap: None,
        remedy: Some("put guard on PATH or in ~/.cargo/bin"),
    })
}
