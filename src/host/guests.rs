//! Agents that have no entry of their own, but run Claude Code's with their own tool names:
//! Grok Build and Devin CLI. All of this is from their documentation, and neither was run.

use anyhow::Result;
use serde_json::{Map, Value};

use super::notes::Hearing;
use super::payload::{Fields, snake_case};
use super::reply::Reply;
use super::tools::{Actions, Tools};
use super::{Moment, Protocol, claude, common};
use crate::model::call::{Answer, Call};
use crate::model::patch;

#[derive(Debug, PartialEq, Eq)]
pub enum Guest {
    Grok,
    Devin,
}

impl Protocol for Guest {
    fn sent(&self, payload: Fields<'_>) -> bool {
        let key = payload.key_among(&["tool_name", "toolName"]);
        let tool = payload.label(key).unwrap_or_default();
        match self {
            Self::Grok => {
                payload.has("workspaceRoot")
                    || payload.has("toolInput")
                    || GROK_SHELLS.contains(&tool)
            }
            // Claude Code's own tools start with a capital.
            Self::Devin => tool.starts_with(char::is_lowercase) && !tool.starts_with("mcp__"),
        }
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        common::moment_named(&event_name(payload))
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        Ok(Call {
            can_ask: false,
            ..common::call(Fields(&in_snake_case(payload)), moment, &TOOLS)?
        })
    }

    fn hearing(&self, _payload: Fields<'_>) -> Hearing {
        Hearing::AFTER_A_CALL
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let event = event_name(payload);
        let inner = match moment {
            Moment::BeforeTool => Reply::permission(answer),
            Moment::Stop => Reply::refusing("block", answer),
            _ => Reply::default().noting_agent(answer),
        };
        let outer = match (self, moment) {
            (Self::Grok, Moment::BeforeTool) => Reply::refusing("deny", answer),
            _ => Reply::refusing("block", answer),
        };
        outer.nesting(&event, inner).noting_person(answer)
    }
}

/// Grok Build writes `pre_tool_use`.
fn event_name(payload: Fields<'_>) -> String {
    let name = payload.label(payload.key_among(&["hook_event_name", "hookEventName"]));
    let words = name.unwrap_or("PreToolUse").split('_');
    let capitalised = words.filter_map(|word| {
        let (first, rest) = word.split_at_checked(1)?;
        Some(first.to_ascii_uppercase() + rest)
    });
    capitalised.collect()
}

fn in_snake_case(payload: Fields<'_>) -> Value {
    let members = payload.0.as_object().into_iter().flatten();
    Map::from_iter(members.map(|(key, value)| (snake_case(key), value.clone()))).into()
}

const GROK_SHELLS: [&str; 2] = ["run_terminal_command", "run_terminal_cmd"];

const TOOLS: Tools = Tools {
    actions,
    inert: "run_subagent spawn_subagent task ask_questions ask_user_question web_fetch webfetch \
        web_search todo_write think skill get_terminal_output get_task_output get_output",
    workdir: &["workdir", "cwd"],
    unmaskable: |payload| payload.any_of(&["tool_response", "tool_result", "tool_output", "error"]),
    ..Tools::NONE
};

/// Arguments are read under each name that they are reported to have. A file tool whose path is
/// under none of them counts as unknown.
fn actions(tool: &str, input: Fields<'_>) -> Actions {
    let path = input.key_among(&[
        "filePath",
        "file_path",
        "target_file",
        "notebook_path",
        "path",
    ]);
    let folder = input.key_among(&["path", "target_directory"]);
    let old = input.key_among(&["oldString", "old_string"]);
    let new = input.key_among(&["newString", "new_string", "new_source"]);
    let patch = input.label(input.key_among(&["input", "patch"]));
    Some(match tool {
        _ if GROK_SHELLS.contains(&tool) || tool == "exec" => input.login_shell("command"),
        "apply_patch" => patch::actions(patch?),
        "grep_search" | "grep" | "list_dir" => input.search(
            folder,
            input.key_among(&["includePattern", "glob", "glob_pattern"]),
        ),
        "file_search" | "glob" => input.search(folder, input.key_among(&["query", "pattern"])),
        _ if !input.has(path) => return claude::actions(tool, input),
        "read_file" | "read" | "notebook_read" => input.read(path),
        "create_file" | "write" => input.write(path, "content"),
        "search_replace" | "edit" => input.edit(path, old, new),
        "notebook_edit" => input.edit(path, "", if input.0[new].is_array() { "" } else { new }),
        _ => return claude::actions(tool, input),
    })
}
