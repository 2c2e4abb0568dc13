//! GitHub Copilot CLI. Its own entries get camel-case payloads with no event name. It also runs a
//! project's Claude Code entries, with Claude Code's keys and tool names but its own arguments.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::claude::{self, Claude};
use super::payload::{Fields, Reply, call_id_from_time, tool_event};
use super::setup::{
    Layout, Problem, Registration, Scope, Settings, Setup, Shape, Syntax, TIMEOUT_SECONDS, Wiring,
};
use super::{Host, Moment};
use crate::call::{Action, Answer, Call, Dialect, Event};
use crate::config::Config;
use crate::patch;
use crate::places::{Places, folder_from, resolve};

#[derive(Debug)]
pub struct Copilot;

impl Host for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn sent(&self, payload: Fields<'_>) -> bool {
        payload.has("timestamp") && !payload.has("tool_use_id") && !payload.has("permission_mode")
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        if in_claude_format(payload) {
            Claude.moment(payload)
        } else if payload.has("toolResult") || payload.has("error") {
            Moment::AfterTool
        } else if payload.has("prompt") {
            Moment::Prompt
        } else if payload.has("stopReason") {
            Moment::Stop
        } else {
            Moment::BeforeTool
        }
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = claude::call_with(payload, Moment::Other, actions)?;
        let key = |own, claudes| {
            if in_claude_format(payload) {
                claudes
            } else {
                own
            }
        };
        call.event = match moment {
            Moment::BeforeTool | Moment::AfterTool => {
                let name = payload.text(key("toolName", "tool_name"))?;
                let input = payload.get(key("toolArgs", "tool_input"));
                tool_event(moment, name, actions(name, input))?
            }
            Moment::Prompt => payload.prompt(Vec::new())?,
            Moment::Stop => {
                let repeated = payload.flag("stop_hook_active");
                // Only commitGuard reads the message, and getting it can mean a wait.
                let is_needed = !repeated && Config::load(&Places::of(&call.cwd)?).commit_guard;
                let last_message = (payload.label(key("transcriptPath", "transcript_path")))
                    .filter(|_| is_needed)
                    .and_then(|file| last_message(Path::new(file), payload.milliseconds()));
                Event::Stop {
                    last_message: last_message.unwrap_or_default(),
                    repeated,
                }
            }
            Moment::Other => Event::Other,
        };
        call.conversation = payload.label_or_empty(key("sessionId", "session_id"));
        call.call_id = call_id_from_time(payload, &call.event);
        Ok(call)
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let reply = match moment {
            Moment::BeforeTool if in_claude_format(payload) => {
                return Claude.reply(payload, moment, answer);
            }
            Moment::BeforeTool => Reply::permission(answer),
            _ => Reply::refusing("block", answer),
        };
        reply.noting_agent(answer).noting_person(answer)
    }
}

fn in_claude_format(payload: Fields<'_>) -> bool {
    payload.has("hook_event_name")
}

fn actions(tool: &str, input: Fields<'_>) -> Result<Vec<Action>> {
    // Older versions send the arguments as JSON text.
    if let Some(Ok(object @ Value::Object(_))) = input.0.as_str().map(serde_json::from_str) {
        return actions(tool, Fields(&object));
    }
    match (tool, input.0.as_str()) {
        ("apply_patch" | "Edit", Some(text)) => patch::actions(text),
        ("apply_patch", None) => patch::actions(input.text("input")?),
        ("bash" | "Bash", _) => input.shell("command", Dialect::Posix),
        ("powershell", _) => input.shell("command", Dialect::PowerShell),
        ("view" | "Read", _) => input.read("path"),
        ("create" | "Write", _) => input.write("path", "file_text"),
        ("edit" | "Edit", _) => input.edit("path", "old_str", "new_str"),
        ("grep" | "rg" | "Grep", _) => input.search("paths", "glob"),
        ("glob" | "Glob", _) => input.glob("paths", "pattern"),
        _ => Ok(super::other_tools::actions(input)),
    }
}

/// The stop payload lacks the agent's last message. The transcript has it, but is written a moment
/// late: it has caught up once it holds an event as new as the payload.
fn last_message(transcript: &Path, stopped_at: Option<i64>) -> Option<String> {
    let deadline = Instant::now() + Duration::from_secs(3);
    let may_grow = transcript.parent().is_some_and(Path::is_dir);
    loop {
        let events = last_events(transcript).unwrap_or_default();
        let written_at = events.last().and_then(|it| Fields(it).milliseconds());
        if written_at >= stopped_at || !may_grow || Instant::now() > deadline {
            let message = events
                .iter()
                .rfind(|it| it["type"] == "assistant.message")?;
            return Some(Fields(&message["data"]).label_or_empty("content"));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn last_events(transcript: &Path) -> std::io::Result<Vec<Value>> {
    const TAIL: u64 = 1 << 20;
    let size = transcript.metadata()?.len();
    let mut tail = Vec::new();
    // A pipe or a device has no size, and opening one could block.
    if size > 0 {
        let mut file = std::fs::File::open(transcript)?;
        file.seek(SeekFrom::Start(size.saturating_sub(TAIL)))?;
        file.read_to_end(&mut tail)?;
    }
    let lines = tail.split(|byte| *byte == b'\n');
    Ok(lines.flat_map(serde_json::from_slice).collect())
}

const SETUP: Setup = Setup {
    program: "copilot",
    folder,
    user_file: "hooks/guard.json",
    project_file: ".github/hooks/guard.json",
    personal_file: None,
    wiring: Wiring::Entries(Layout {
        syntax: Syntax::Json,
        reads_bom: false,
        events: &[
            "preToolUse",
            "postToolUse",
            "userPromptSubmitted",
            "agentStop",
        ],
        shape: Shape::Flat,
        handler: |command, _| json!({ "type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS }),
    }),
    next_step: |scope| {
        (scope == Scope::Project)
            .then_some("Copilot CLI runs a project's hooks only in a folder that you trust.")
    },
    obstacles,
    sample: |command, cwd| json!({ "cwd": cwd, "toolName": "bash", "toolArgs": { "command": command } }),
    denial: ["/permissionDecision", "/permissionDecisionReason"],
};

fn folder(places: &Places) -> PathBuf {
    folder_from("COPILOT_HOME").unwrap_or(places.home.join(".copilot"))
}

fn obstacles(registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut is_trusted = registration.scope == Scope::User;
    for file in ["config.json", "settings.json"].map(|name| folder(places).join(name)) {
        let settings = Settings::read(&file, Syntax::JsonWithComments)?.value;
        if settings["disableAllHooks"] == true {
            let what = format!("{} sets disableAllHooks", file.display());
            problems.push(Problem::new(what, "remove that key"));
        }
        let trusted: Vec<PathBuf> = Fields(&settings).texts("trustedFolders")?;
        is_trusted |= trusted
            .iter()
            .any(|it| places.project.starts_with(resolve(it)));
    }
    if !is_trusted {
        let what = "Copilot CLI does not trust this folder, so it skips its hooks";
        problems.push(Problem::new(
            what,
            "start copilot here and trust the folder",
        ));
    }
    Ok(problems)
}
