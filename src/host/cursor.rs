//! Cursor, from its documented format. It has not been run against the real client, so arguments
//! are read under each name that they are reported to have.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::payload::{Fields, Reply, refusal, tool_event};
use super::setup::{Layout, Setup, Shape, Syntax, TIMEOUT_SECONDS, Wiring};
use super::{Host, Moment, claude};
use crate::call::{Action, Answer, Call, Dialect, Event};

#[derive(Debug)]
pub struct Cursor;

impl Host for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn sent(&self, payload: Fields<'_>) -> bool {
        let marks = ["cursor_version", "conversation_id", "workspace_roots"];
        marks.iter().any(|key| payload.has(key))
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        match payload.label("hook_event_name") {
            Some("preToolUse" | "beforeShellExecution" | "beforeReadFile") => Moment::BeforeTool,
            Some("postToolUse") => Moment::AfterTool,
            Some("beforeSubmitPrompt") => Moment::Prompt,
            // An agent that the person interrupted is not sent back to work.
            Some("stop") if payload.label("status") != Some("aborted") => Moment::Stop,
            _ => claude::Claude.moment(payload),
        }
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let input = payload.get("tool_input");
        let event = match (moment, payload.label("hook_event_name")) {
            (_, Some("beforeShellExecution")) => {
                tool_event(moment, "Shell", actions("Shell", payload))?
            }
            (_, Some("beforeReadFile")) => tool_event(moment, "Read", actions("Read", payload))?,
            (Moment::BeforeTool | Moment::AfterTool, _) => {
                let name = payload.text("tool_name")?;
                tool_event(moment, name, actions(name, input))?
            }
            (Moment::Prompt, _) => {
                let files = payload.items("attachments");
                let paths = files.filter_map(|file| file.label("file_path"));
                payload.prompt(paths.map(PathBuf::from).collect())?
            }
            (Moment::Stop, _) => Event::Stop {
                last_message: String::new(),
                repeated: payload.get("loop_count").0.as_u64() > Some(0),
            },
            (Moment::Other, _) => Event::Other,
        };
        // User hooks start in `~/.cursor`, and `cwd` may be missing or empty.
        let mut cwd: PathBuf = (payload.texts("workspace_roots")?.into_iter().next())
            .map_or_else(|| payload.cwd(), Ok)?;
        cwd.extend(payload.optional("cwd")?);
        let workdir = input.label("working_directory").or(input.label("cwd"));
        Ok(Call {
            event,
            cwd: std::path::absolute(cwd)?,
            workdir: workdir.map(PathBuf::from),
            conversation: payload.label_or_empty("conversation_id"),
            call_id: payload.label("tool_use_id").map(str::to_owned),
            can_ask: false,
        })
    }

    fn reply(&self, _payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let reason = refusal(answer);
        let reply = Reply::default();
        match moment {
            // Some versions give the model `user_message`, so both carry the whole reason.
            Moment::BeforeTool => reply
                .with("permission", reason.map(|_| "deny"))
                .with("user_message", reason)
                .with("agent_message", reason),
            Moment::AfterTool => reply.with("additional_context", answer.to_agent.as_deref()),
            Moment::Prompt => reply
                .with("continue", reason.map(|_| false))
                .with("user_message", reason),
            Moment::Stop | Moment::Other => reply.with("followup_message", reason),
        }
    }
}

fn actions(tool: &str, input: Fields<'_>) -> Result<Vec<Action>> {
    let either = |usual, other| if input.has(other) { other } else { usual };
    let path = either("file_path", "path");
    match tool {
        "Shell" => input.shell("command", Dialect::Posix),
        "Read" => input.read(path),
        "Write" if !input.has("new_string") => input.write(path, either("content", "contents")),
        "Write" | "Edit" | "StrReplace" => input.edit(path, "old_string", "new_string"),
        "Delete" => Ok(vec![Action::Delete {
            path: input.text(path)?.into(),
        }]),
        "Grep" => input.search(path, "glob"),
        "Glob" => input.glob(
            either(path, "target_directory"),
            either("pattern", "glob_pattern"),
        ),
        _ => claude::actions(tool, input),
    }
}

const SETUP: Setup = Setup {
    program: "cursor-agent",
    folder: |places| places.home.join(".cursor"),
    user_file: "hooks.json",
    project_file: ".cursor/hooks.json",
    personal_file: None,
    wiring: Wiring::Entries(Layout {
        syntax: Syntax::Json,
        reads_bom: false,
        events: &["preToolUse", "postToolUse", "beforeSubmitPrompt", "stop"],
        shape: Shape::Flat,
        // No `failClosed`: it is reported to block on empty output, which is how guard has no opinion.
        handler: |command, _| json!({ "command": command, "timeout": TIMEOUT_SECONDS }),
    }),
    next_step: |_| {
        Some(
            "guard has not been tested against the real Cursor: see it deny a command before you rely on it.",
        )
    },
    obstacles: |_, _| Ok(Vec::new()),
    sample: |command, cwd| {
        json!({
            "hook_event_name": "preToolUse",
            "workspace_roots": [cwd],
            "tool_name": "Shell",
            "tool_input": { "command": command },
        })
    },
    denial: ["/permission", "/agent_message"],
};
