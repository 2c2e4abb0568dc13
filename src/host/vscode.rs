//! VS Code's Local agent, from its documentation and source. It was not run. It loads Copilot CLI's
//! hook files and, if told to, Claude Code's, and sends one format through all of them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::{Fields, file_url_path};
use super::reply::{Reply, refusal};
use super::setup::{Problem, Registration, Scope, Settings, Setup, Syntax};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, common, copilot, output, transcript};
use crate::model::call::{Action, Answer, Call, Event};
use crate::model::patch;
use crate::model::places::{Places, folder_from};
use crate::model::settings_files::SettingsFiles;

#[derive(Debug)]
pub struct VsCode;

impl Host for VsCode {
    fn name(&self) -> &'static str {
        "vscode"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}

impl Protocol for VsCode {
    fn sent(&self, payload: Fields<'_>) -> bool {
        let transcript = payload.label("transcript_path").unwrap_or_default();
        let has_id = payload.has("tool_use_id") && !payload.has("permission_mode");
        payload.has("hookEventName") && !payload.has("toolArgs")
            || payload.has("timestamp") && (has_id || transcript.contains("copilot-chat"))
            || (payload.label("tool_name")).is_some_and(|it| SHELLS.contains(&it))
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        common::moment_named(event_name(payload))
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        call.conversation = payload.label_or_empty(payload.key_among(&["session_id", "sessionId"]));
        if let Some(file) = payload.label("transcript_path")
            && transcript::is_needed(&call)?
            && let Event::Stop { last_message, .. } = &mut call.event
        {
            // VS Code writes the transcript out before it starts a hook.
            let events = transcript::last_events(Path::new(file)).unwrap_or_default();
            *last_message = copilot::last_message_in(&events).unwrap_or_default();
        }
        Ok(call)
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let (outer, inner) = match moment {
            Moment::BeforeTool => (
                Reply::default(),
                Reply::permission(answer).noting_agent(answer),
            ),
            Moment::Prompt => (
                Reply::default()
                    .with("continue", refusal(answer).map(|_| false))
                    .with("stopReason", refusal(answer)),
                Reply::default().noting_agent(answer),
            ),
            Moment::Stop => (Reply::default(), Reply::refusing("block", answer)),
            _ => (Reply::default(), Reply::default().noting_agent(answer)),
        };
        (outer.nesting(event_name(payload), inner)).noting_person(answer)
    }
}

/// The source writes the first key, and the documentation the second.
fn event_name(payload: Fields<'_>) -> &str {
    let key = payload.key_among(&["hook_event_name", "hookEventName"]);
    payload.label(key).unwrap_or("PreToolUse")
}

/// The second is the name in the documentation's examples.
const SHELLS: [&str; 3] = ["run_in_terminal", "runTerminalCommand", "send_to_terminal"];

const TOOLS: Tools = Tools {
    actions,
    inert: "runSubagent search_subagent explore_subagent execution_subagent switch_agent skill \
        tool_search vscode_askQuestions vscode_reviewPlan manage_todo_list memory \
        resolve_memory_file_uri session_store_sql fetch_webpage github_repo github_text_search \
        get_vscode_api semantic_search search_workspace_symbols read_project_structure test_search \
        testFailure get_errors get_changed_files view_image copilot_getNotebookSummary \
        read_notebook_cell_output get_terminal_output get_task_output terminal_last_command \
        terminal_selection kill_terminal",
    workdir: &["workspaceFolder"],
    // A `block` after a call only adds a line to the result.
    unmaskable: |payload| payload.get("tool_response"),
    runs_on: |payload| payload.get("tool_input").get("task").flag("isBackground"),
    ..Tools::NONE
};

fn actions(tool: &str, input: Fields<'_>) -> Actions {
    let replacement = |edit: Fields<'_>| edit.edit("filePath", "oldString", "newString");
    let actions = match tool {
        _ if SHELLS.contains(&tool) => input.login_shell("command"),
        "create_and_run_task" => task(input.get("task")),
        "read_file" => input.read("filePath"),
        "create_file" => input.write("filePath", "content"),
        "replace_string_in_file" => replacement(input),
        "multi_replace_string_in_file" => (input.items("replacements").map(replacement))
            .collect::<Result<Vec<_>>>()
            .map(|edits| edits.concat()),
        "insert_edit_into_file" => input.edit("filePath", "", "code"),
        "edit_notebook_file" => notebook_edit(input),
        "apply_patch" => input.text("input").and_then(patch::actions),
        "grep_search" | "list_dir" => input.search("path", "includePattern"),
        "file_search" => input.glob("path", "query"),
        _ => return None,
    };
    Some(actions.map(|actions| actions.into_iter().map(with_plain_path).collect()))
}

/// A task is a command line, and arguments that VS Code quotes.
fn task(task: Fields<'_>) -> Result<Vec<Action>> {
    let args = shlex::try_join(task.texts::<&str>("args")?)?;
    let line = format!("{} {args}", task.text("command")?);
    Fields(&json!({ "command": line.trim_end() })).login_shell("command")
}

/// The new code is a text or a list of lines.
fn notebook_edit(input: Fields<'_>) -> Result<Vec<Action>> {
    let code = output::texts(input.get("newCode")).join("\n");
    Ok(vec![Action::Edit {
        path: input.text("filePath")?.into(),
        replacements: vec![(String::new(), code)],
    }])
}

/// A file that is named by its `file://` URL is judged as that file.
fn with_plain_path(mut action: Action) -> Action {
    if let Action::Read { path }
    | Action::Write { path, .. }
    | Action::Edit { path, .. }
    | Action::Delete { path } = &mut action
        && let Some(plain) = path.to_str().and_then(file_url_path)
    {
        *path = plain;
    }
    action
}

const WORKSPACE_SETTINGS: &str = ".vscode/settings.json";
/// Below the system's folder for settings.
const USER_SETTINGS: [&str; 2] = [
    "Code/User/settings.json",
    "Code - Insiders/User/settings.json",
];

/// A file of its own would be loaded by Copilot CLI too, and each call would start guard twice.
const SETUP: Setup = Setup {
    program: "code",
    own_folder: Some(".vscode"),
    files: SettingsFiles {
        moved_by: None,
        others: &[WORKSPACE_SETTINGS, USER_SETTINGS[0], USER_SETTINGS[1]],
        ..copilot::FILES
    },
    wiring: copilot::WIRING,
    next_step: |_| {
        Some("guard has never run in VS Code: see it deny a command before you rely on it.")
    },
    obstacles,
    sample: |command, cwd| common::sample(SHELLS[0], command, cwd),
    ..common::SETUP
};

pub fn is_present(places: &Places) -> bool {
    SETUP.is_present(places)
}

/// The settings that make VS Code skip this file. The workspace's win over the user's.
fn obstacles(registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let location = match registration.scope {
        Scope::User => "~/.copilot/hooks",
        Scope::Project => ".github/hooks",
    };
    let mut layers = Vec::new();
    for file in settings_files(places) {
        let settings = Settings::read(&file, Syntax::JsonWithComments)?.value;
        layers.push((file, settings));
    }
    let switches: [&[&str]; 2] = [&["chat.useHooks"], &["chat.hookFilesLocations", location]];
    let problem = |keys: &[&str]| {
        let (file, value) = layers.iter().find_map(|(file, settings)| {
            let value = keys.iter().fold(settings, |value, key| &value[key]);
            (!value.is_null()).then_some((file, value))
        })?;
        let what = format!("{} turns off {}", file.display(), keys.join(" for "));
        (*value == Value::Bool(false)).then(|| Problem::new(what, "remove that key"))
    };
    Ok(switches.into_iter().filter_map(problem).collect())
}

/// Strongest first. The user's are listed for each system, and those that are missing are empty.
fn settings_files(places: &Places) -> Vec<PathBuf> {
    let folders = [
        folder_from("APPDATA"),
        folder_from("XDG_CONFIG_HOME").or(Some(places.home.join(".config"))),
        Some(places.home.join("Library/Application Support")),
    ];
    let users =
        (folders.into_iter().flatten()).flat_map(|it| USER_SETTINGS.map(|name| it.join(name)));
    let workspace = places.project.join(WORKSPACE_SETTINGS);
    std::iter::once(workspace).chain(users).collect()
}
