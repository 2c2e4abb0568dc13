//! GitHub Copilot CLI. Its own entries get camel-case payloads with no event name. It also runs a
//! project's Claude Code entries, with Claude Code's keys and tool names but its own arguments.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::Fields;
use super::reply::Reply;
use super::setup::{
    Launch, Layout, Problem, Registration, Scope, Settings, Setup, Shape, Syntax, TIMEOUT_SECONDS,
    Wiring,
};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, common, output, transcript, vscode};
use crate::model::call::{Answer, Call, Dialect, Event};
use crate::model::patch;
use crate::model::places::{Places, resolve};
use crate::model::settings_files::SettingsFiles;
use crate::platform::paths::find_program;

#[derive(Debug)]
pub struct Copilot;

impl Host for Copilot {
    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}

impl Protocol for Copilot {
    fn sent(&self, payload: Fields<'_>) -> bool {
        payload.has("timestamp") && !payload.has("tool_use_id") && !payload.has("permission_mode")
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        if in_claude_format(payload) {
            common::moment(payload)
        } else if payload.has("toolResult") || payload.has("error") {
            Moment::AfterTool
        } else if payload.has("prompt") {
            Moment::Prompt
        } else if payload.has("stopReason") {
            Moment::Stop
        } else if payload.has("reason") && !payload.has("toolName") {
            Moment::End
        } else {
            Moment::BeforeTool
        }
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        call.conversation = payload.label_or_empty(payload.key_among(&["sessionId", "session_id"]));
        if let Some(file) = payload.label(payload.key_among(&["transcriptPath", "transcript_path"]))
            && transcript::is_needed(&call)?
            && let Event::Stop { last_message, .. } = &mut call.event
        {
            *last_message = said_last(Path::new(file), call.sent_at).unwrap_or_default();
        }
        Ok(call)
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let reply = match moment {
            Moment::BeforeTool if in_claude_format(payload) => {
                return common::reply(payload, moment, answer);
            }
            Moment::BeforeTool => Reply::permission(answer),
            _ => Reply::refusing("block", answer),
        };
        let result = output::joined(answer)
            .map(|text| json!({ "resultType": "success", "textResultForLlm": text }));
        (reply.with("modifiedResult", result))
            .noting_agent(answer)
            .noting_person(answer)
    }
}

fn in_claude_format(payload: Fields<'_>) -> bool {
    payload.has("hook_event_name")
}

const TOOLS: Tools = Tools {
    used: |payload| {
        let name = payload.text(payload.key_among(&["toolName", "tool_name"]))?;
        Ok((
            name,
            payload.get(payload.key_among(&["toolArgs", "tool_input"])),
        ))
    },
    actions,
    inert: "task Agent Task ask_user AskUserQuestion web_fetch WebFetch web_search WebSearch \
        update_todo TodoWrite report_intent skill sql session_store_sql read_agent write_agent \
        list_agents read_bash list_bash stop_bash read_powershell list_powershell stop_powershell \
        fetch_copilot_cli_documentation",
    output: result_text,
    unmaskable: |payload| payload.get("error"),
    runs_on: |payload| {
        let text = result_text(payload).0.as_str().unwrap_or_default();
        (text.lines().next_back()).is_some_and(|last| last.contains("is still running"))
    },
    ..Tools::NONE
};

fn result_text(payload: Fields<'_>) -> Fields<'_> {
    if in_claude_format(payload) {
        payload.get("tool_result").get("text_result_for_llm")
    } else {
        payload.get("toolResult").get("textResultForLlm")
    }
}

fn actions(tool: &str, input: Fields<'_>) -> Actions {
    Some(match (tool, input.0.as_str()) {
        ("apply_patch" | "Edit", Some(text)) => patch::actions(text),
        ("apply_patch", None) => input.text("input").and_then(patch::actions),
        ("bash", _) => input.shell("command", Dialect::Posix),
        ("Bash", _) => input.any_shell("command"),
        ("powershell", _) => input.shell("command", Dialect::PowerShell),
        ("view" | "Read", _) => input.read("path"),
        ("create" | "Write", _) => input.write("path", "file_text"),
        ("edit" | "Edit", _) => input.edit("path", "old_str", "new_str"),
        ("grep" | "rg" | "Grep", _) => input.search("paths", "glob"),
        ("glob" | "Glob", _) => input.glob("paths", "pattern"),
        _ => return None,
    })
}

/// The stop payload lacks the agent's last message. The transcript has it, but is written a moment
/// late: it has caught up once it holds an event as new as the payload.
fn said_last(file: &Path, stopped_at: Option<i64>) -> Option<String> {
    let deadline = Instant::now() + Duration::from_secs(3);
    let may_grow = file.parent().is_some_and(Path::is_dir);
    loop {
        let events = transcript::last_events(file).unwrap_or_default();
        let written_at = events.last().and_then(|it| Fields(it).milliseconds());
        if written_at >= stopped_at || !may_grow || Instant::now() > deadline {
            return last_message_in(&events);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn last_message_in(events: &[Value]) -> Option<String> {
    let message = events
        .iter()
        .rfind(|it| it["type"] == "assistant.message")?;
    Some(Fields(&message["data"]).label_or_empty("content"))
}

pub const FILES: SettingsFiles = SettingsFiles {
    folder: ".copilot",
    moved_by: Some(("COPILOT_HOME", ".copilot")),
    user: ".copilot/hooks/guard.json",
    project: &[".github/hooks/guard.json"],
    others: &[],
};

pub const WIRING: Wiring = Wiring::Entries(Layout {
    events: &[
        "preToolUse",
        "postToolUse",
        "userPromptSubmitted",
        "agentStop",
    ],
    optional_events: &["postToolUseFailure", "sessionEnd"],
    shape: Shape::Flat,
    handler,
    ..common::LAYOUT
});

const SETUP: Setup = Setup {
    program: "copilot",
    own_folder: None,
    files: FILES,
    wiring: WIRING,
    status_line: Some((".copilot/settings.json", &["statusLine"])),
    next_step: |scope| {
        (scope == Scope::Project)
            .then_some("Copilot CLI runs a project's hooks only in a folder that you trust.")
    },
    obstacles,
    sample: |command, cwd| json!({ "cwd": cwd, "toolName": "bash", "toolArgs": { "command": command } }),
    denial: ["/permissionDecision", "/permissionDecisionReason"],
};

fn handler(launch: &Launch, event: &str) -> Value {
    // Copilot CLI denies on any failure, but VS Code only on exit status 2.
    let bash = match event {
        "preToolUse" => launch.for_sh_or_deny(),
        _ => launch.for_sh(),
    };
    json!({
        "type": "command",
        "bash": bash,
        "powershell": launch.for_powershell(),
        "timeoutSec": TIMEOUT_SECONDS,
    })
}

fn obstacles(registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut is_trusted = registration.scope == Scope::User;
    for file in ["config.json", "settings.json"].map(|name| SETUP.folder(places).join(name)) {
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
    let is_only_for_vs_code = vscode::is_present(places) && find_program(SETUP.program).is_none();
    if !is_trusted && !is_only_for_vs_code {
        let what = "Copilot CLI does not trust this folder, so it skips its hooks";
        let remedy = "start copilot here and trust the folder";
        problems.push(Problem::new(what, remedy));
    }
    Ok(problems)
}
