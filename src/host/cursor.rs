//! Cursor, from its documentation. It was not run. The documentation gives only the shell tool's
//! arguments, so the others are read under each name that they are reported to have.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::notes::Hearing;
use super::payload::{Fields, url_path};
use super::reply::{Reply, refusal};
use super::setup::{Launch, Layout, Registration, Scope, Setup, Shape, TIMEOUT_SECONDS, Wiring};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, claude, common, output};
use crate::model::call::{Action, Answer, Call, Event, ToolKind, Verdict};
use crate::model::patch;
use crate::model::places::Places;
use crate::model::settings_files::SettingsFiles;

const BEFORE_TOOL: &str = "preToolUse";
/// The event at which Cursor can ask the person about a command. `preToolUse` ignores `ask`.
const BEFORE_SHELL: &str = "beforeShellExecution";
/// Some reads come with no `preToolUse`.
const BEFORE_READ: &str = "beforeReadFile";
/// Cursor reads no reply to it.
const AFTER_FAILURE: &str = "postToolUseFailure";

/// Cursor runs the hooks in its own settings and in Claude Code's. This says which started guard.
#[derive(Debug, PartialEq, Eq)]
pub enum Cursor {
    OwnEntry,
    ClaudesEntry,
}

impl Host for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}

impl Protocol for Cursor {
    fn sent(&self, payload: Fields<'_>) -> bool {
        let marks = ["cursor_version", "conversation_id", "workspace_roots"];
        marks.iter().any(|key| payload.has(key))
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        let has_finished = !matches!(payload.label("status"), Some("aborted" | "error"));
        match common::event_name(payload) {
            BEFORE_TOOL | BEFORE_SHELL | BEFORE_READ => Moment::BeforeTool,
            "postToolUse" | AFTER_FAILURE => Moment::AfterTool,
            "beforeSubmitPrompt" => Moment::Prompt,
            // An agent that was interrupted or failed is not sent back to work.
            "stop" if has_finished => Moment::Stop,
            "stop" | "sessionEnd" => Moment::End,
            _ => common::moment(payload),
        }
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        call.conversation = payload.label_or_empty("conversation_id");
        call.can_ask = common::event_name(payload) == BEFORE_SHELL;
        // A user's hook starts in `~/.cursor`, and `cwd` is empty unless the model names a folder.
        if let Some(root) = workspace_root(payload, &call)? {
            call.cwd = std::path::absolute(root)?;
            let named = payload.optional("cwd")?.filter(|it| !it.is_empty());
            let workdir = call.workdir.or(named.map(PathBuf::from));
            call.workdir = workdir.filter(|it| *it != call.cwd);
        }
        let is_shell = call.tool().is_some_and(|it| it.kind == ToolKind::Shell);
        if is_shell && !call.can_ask {
            self.leave_to_shell_entry(&mut call);
        }
        match &mut call.event {
            Event::Prompt { attachments, .. } => {
                let files = payload.items("attachments");
                let paths =
                    files.filter_map(|it| it.label(it.key_among(&["file_path", "filePath"])));
                *attachments = paths.map(PathBuf::from).collect();
            }
            Event::Stop { repeated, .. } => {
                *repeated = payload.get("loop_count").0.as_u64() > Some(0);
            }
            _ => {}
        }
        Ok(call)
    }

    fn hearing(&self, payload: Fields<'_>) -> Hearing {
        let is_heard = common::event_name(payload) != AFTER_FAILURE;
        Hearing {
            agent: if is_heard { &[Moment::AfterTool] } else { &[] },
            ..Hearing::USUAL
        }
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let event = common::event_name(payload);
        let reason = refusal(answer);
        let permission = match answer.verdict {
            Verdict::Ask(_) => "ask",
            _ => "deny",
        };
        let reply = Reply::default();
        match moment {
            // Some versions give the model `user_message`, so both carry the whole reason.
            Moment::BeforeTool => reply
                .with("permission", reason.map(|_| permission))
                .with("user_message", reason)
                .with("agent_message", reason.filter(|_| event != BEFORE_READ)),
            Moment::AfterTool if event == AFTER_FAILURE => reply,
            Moment::AfterTool => reply
                .with(
                    "updated_mcp_tool_output",
                    output::joined(answer).map(mcp_result),
                )
                .with("additional_context", answer.to_agent.as_deref()),
            Moment::Prompt => reply
                .with("continue", reason.map(|_| false))
                .with("user_message", reason),
            _ => reply.with("followup_message", reason),
        }
    }
}

impl Cursor {
    /// Only `beforeShellExecution` can ask the person, so if guard has that entry, it alone judges
    /// a command. It gets no call id, so the other events drop theirs to pair up with it.
    fn leave_to_shell_entry(&self, call: &mut Call) {
        let found = registrations(&call.cwd);
        let has_shell_entry = |registration: &Registration| {
            let mut entries = registration.entries.iter();
            entries.any(|it| it.event == BEFORE_SHELL && it.matcher.is_none())
        };
        if found.is_empty() || !found.iter().all(has_shell_entry) {
            return;
        }
        call.call_id = None;
        // A project's entry does nothing in an untrusted workspace, or where guard is not on PATH.
        let will_run = *self == Self::OwnEntry || found.iter().any(|it| it.scope == Scope::User);
        if will_run && matches!(call.event, Event::BeforeTool(_)) {
            call.event = Event::Other;
        }
    }
}

fn registrations(root: &Path) -> Vec<Registration> {
    let Ok(places) = Places::of(root) else {
        return Vec::new();
    };
    // Cursor reads a project's hooks in the workspace's own folder.
    let places = Places {
        project: places.cwd.clone(),
        ..places
    };
    SETUP.registrations(&places).flatten().collect()
}

/// Of the workspace's folders, the one that holds the call's file, or else the first.
fn workspace_root<'a>(payload: Fields<'a>, call: &Call) -> Result<Option<&'a str>> {
    let roots = payload.texts::<&str>("workspace_roots")?;
    let roots: Vec<_> = roots.into_iter().map(url_path).collect();
    let holder = match call.tool().and_then(|tool| tool.actions.first()) {
        Some(
            Action::Read { path }
            | Action::Write { path, .. }
            | Action::Edit { path, .. }
            | Action::Delete { path },
        ) => roots.iter().find(|root| path.starts_with(root)),
        _ => None,
    };
    Ok(holder.or(roots.first()).copied())
}

/// Cursor sends a result as JSON text, and takes only an object in its place.
fn mcp_result(text: String) -> Value {
    let object = serde_json::from_str(&text).ok().filter(Value::is_object);
    object.unwrap_or_else(|| json!({ "content": [{ "type": "text", "text": text }] }))
}

const TOOLS: Tools = Tools {
    used: |payload| match common::event_name(payload) {
        BEFORE_SHELL => Ok(("Shell", payload)),
        BEFORE_READ => Ok(("Read", payload)),
        _ => (Tools::NONE.used)(payload),
    },
    actions,
    inert: "Task WebFetch WebSearch TodoWrite AskQuestion ReadLints SemanticSearch",
    workdir: &["working_directory", "cwd"],
    output: |payload| {
        if is_mcp(payload) {
            return payload.get("tool_output");
        }
        Fields::NONE
    },
    unmaskable: |payload| {
        if is_mcp(payload) {
            return payload.any_of(&["error_message", "error"]);
        }
        payload.any_of(&["tool_output", "error_message", "error"])
    },
    ..Tools::NONE
};

fn is_mcp(payload: Fields<'_>) -> bool {
    (payload.label("tool_name")).is_some_and(|name| name.starts_with("MCP:"))
}

fn actions(tool: &str, input: Fields<'_>) -> Actions {
    let path = input.key_among(&["file_path", "path", "filePath", "target_directory"]);
    Some(match tool {
        "Shell" => input.login_shell("command"),
        "Read" | "ReadFile" => input.read(path),
        "Write" if !input.has("new_string") => {
            input.write(path, input.key_among(&["content", "contents"]))
        }
        "Write" | "Edit" | "StrReplace" => input.edit(path, "old_string", "new_string"),
        "ApplyPatch" => apply_patch(input, path),
        "Delete" => input.delete(path),
        "Grep" => input.search(path, "glob"),
        "Glob" => input.glob(path, input.key_among(&["pattern", "glob_pattern"])),
        _ => return claude::actions(tool, input),
    })
}

/// The patch is the whole input or one argument. One that has no headers changes the file at `path`.
fn apply_patch(input: Fields<'_>, path: &str) -> Result<Vec<Action>> {
    let key = input.key_among(&["patch", "input", "diff"]);
    let text = input.0.as_str().map_or_else(|| input.text(key), Ok);
    match text.and_then(patch::actions) {
        Err(_) if input.has(path) => input.edit(path, "", key),
        actions => actions,
    }
}

const SETUP: Setup = Setup {
    program: "cursor-agent",
    files: SettingsFiles {
        folder: ".cursor",
        user: ".cursor/hooks.json",
        project: &[".cursor/hooks.json"],
        ..SettingsFiles::NONE
    },
    wiring: Wiring::Entries(Layout {
        events: &[BEFORE_TOOL, "postToolUse", "beforeSubmitPrompt", "stop"],
        optional_events: &[BEFORE_SHELL, BEFORE_READ, AFTER_FAILURE, "sessionEnd"],
        shape: Shape::Flat,
        handler,
        ..common::LAYOUT
    }),
    next_step: |_| {
        Some("guard has never run in Cursor: see it deny a command before you rely on it.")
    },
    sample: |command, cwd| json!({ "hook_event_name": BEFORE_SHELL, "workspace_roots": [cwd], "command": command, "cwd": "" }),
    denial: ["/permission", "/agent_message"],
    ..common::SETUP
};

/// `failClosed` would also block on empty output, which is how guard has no opinion.
fn handler(launch: &Launch, event: &str) -> Value {
    let command = match event {
        BEFORE_TOOL | BEFORE_SHELL | BEFORE_READ => launch.group_or_deny(),
        _ => launch.command(),
    };
    json!({ "command": command, "timeout": TIMEOUT_SECONDS })
}
