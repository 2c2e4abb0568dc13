//! Claude Code's hook protocol and settings layout, which most other hosts adopted.

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::Fields;
use super::reply::Reply;
use super::setup::{Launch, Layout, Setup, Shape, Syntax, TIMEOUT_SECONDS, Wiring};
use super::tools::Tools;
use super::{Moment, output};
use crate::model::call::{Answer, Call, Event};
use crate::model::settings_files::SettingsFiles;

pub fn event_name(payload: Fields<'_>) -> &str {
    payload.label("hook_event_name").unwrap_or("PreToolUse")
}

pub fn moment(payload: Fields<'_>) -> Moment {
    moment_named(event_name(payload))
}

pub fn moment_named(event: &str) -> Moment {
    match event {
        "PreToolUse" => Moment::BeforeTool,
        "PostToolUse" | "PostToolUseFailure" => Moment::AfterTool,
        "UserPromptSubmit" => Moment::Prompt,
        "Stop" => Moment::Stop,
        "Interrupt" | "SessionEnd" => Moment::End,
        _ => Moment::Other,
    }
}

pub fn call(payload: Fields<'_>, moment: Moment, tools: &Tools) -> Result<Call> {
    let mut workdir = None;
    let event = match moment {
        Moment::BeforeTool | Moment::AfterTool => {
            let event;
            (event, workdir) = tools.event(payload, moment)?;
            event
        }
        Moment::Output => Event::Output(output::texts((tools.output)(payload))),
        Moment::Prompt => Event::Prompt {
            text: output::texts(payload.get("prompt")).join("\n"),
            attachments: Vec::new(),
            mentions_attach: true,
        },
        Moment::Stop => Event::Stop {
            last_message: payload.label_or_empty("last_assistant_message"),
            repeated: payload.flag("stop_hook_active"),
        },
        Moment::End => Event::End,
        Moment::Other => Event::Other,
    };
    let call_id = payload.label(payload.key_among(&["tool_use_id", "tool_call_id"]));
    Ok(Call {
        event,
        cwd: payload.cwd()?,
        workdir,
        conversation: payload.label_or_empty("session_id"),
        agent: payload.label("agent_id").map(str::to_owned),
        call_id: call_id.map(str::to_owned),
        sent_at: payload.milliseconds(),
        can_ask: true,
    })
}

pub fn reply(payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
    let event = event_name(payload);
    let reply = match moment {
        Moment::BeforeTool => {
            Reply::default().nesting(event, Reply::permission(answer).noting_agent(answer))
        }
        Moment::AfterTool | Moment::Prompt => {
            Reply::refusing("block", answer).nesting(event, Reply::default().noting_agent(answer))
        }
        Moment::End => return Reply::default(),
        Moment::Stop | Moment::Output | Moment::Other => Reply::refusing("block", answer),
    };
    reply.noting_person(answer)
}

/// What a host has unless it says otherwise. Each names its own `program` and `files`.
pub const SETUP: Setup = Setup {
    program: "",
    own_folder: None,
    files: SettingsFiles::NONE,
    wiring: Wiring::Entries(LAYOUT),
    status_line: None,
    next_step: |_| None,
    obstacles: |_, _| Ok(Vec::new()),
    sample: |command, cwd| sample("Bash", command, cwd),
    denial: [
        "/hookSpecificOutput/permissionDecision",
        "/hookSpecificOutput/permissionDecisionReason",
    ],
};

pub const LAYOUT: Layout = Layout {
    syntax: Syntax::Json,
    reads_bom: false,
    events: &["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"],
    optional_events: &["SessionEnd"],
    shape: Shape::Grouped,
    handler: |launch, event| handler(&launch.command_at(event)),
};

/// For a host that reports a failed call as an event of its own.
pub const EVENTS_WITH_FAILURE: &[&str] = &[
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "UserPromptSubmit",
    "Stop",
];

fn handler(command: &str) -> Value {
    json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS })
}

/// On any other event, `onFailure` would let a missing binary block every prompt.
pub fn failing_closed(launch: &Launch, event: &str) -> Value {
    let mut handler = handler(&launch.command());
    if event == "PreToolUse" {
        handler["onFailure"] = "block".into();
    }
    handler
}

pub fn sample(shell_tool: &str, command: &str, cwd: &str) -> Value {
    json!({
        "hook_event_name": "PreToolUse",
        "cwd": cwd,
        "tool_name": shell_tool,
        "tool_input": { "command": command },
    })
}
