//! Claude Code. Its payloads and replies are also the base of Codex's and Copilot's.

use anyhow::Result;

use super::payload::{Fields, Reply, tool_event};
use super::{Host, Moment};
use crate::call::{Action, Answer, Call, Dialect, Event};

#[derive(Debug)]
pub struct Claude;

impl Host for Claude {
    fn name(&self) -> &'static str {
        "claude"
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
        _ => Ok(Vec::new()),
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
