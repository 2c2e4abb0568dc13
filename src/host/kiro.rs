//! Kiro's IDE and CLI, from their documentation. Neither was run. They read no JSON from a hook:
//! exit status 2 denies, and what it prints with status 0 is text for the model.

use anyhow::Result;
use serde_json::Value;

use super::exchange::Response;
use super::notes::Hearing;
use super::payload::{Fields, snake_case};
use super::reply::refusal;
use super::setup::{Scope, Setup, Wiring};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, common};
use crate::model::call::{Action, Answer, Call, Dialect, Event};
use crate::model::settings_files::SettingsFiles;

#[derive(Debug)]
pub struct Kiro;

impl Host for Kiro {
    fn name(&self) -> &'static str {
        "kiro"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}

impl Protocol for Kiro {
    fn moment(&self, payload: Fields<'_>) -> Moment {
        // CLI 2 writes `preToolUse`.
        let mut event = common::event_name(payload).to_owned();
        if let Some(first) = event.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        common::moment_named(&event)
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        call.can_ask = false;
        // The event does not say whether the agent was sent back before, so that could never end.
        if let Event::Stop { repeated, .. } = &mut call.event {
            *repeated = true;
        }
        Ok(call)
    }

    /// Kiro's pages disagree on whether the model gets what a hook prints after a call. So a note
    /// is printed there, and kept for the next prompt too.
    fn hearing(&self, _payload: Fields<'_>) -> Hearing {
        Hearing {
            agent: &[Moment::Prompt],
            ..Hearing::USUAL
        }
    }

    fn response(&self, _payload: Fields<'_>, moment: Moment, answer: &Answer) -> Response {
        match (moment, refusal(answer), &answer.to_agent) {
            (Moment::BeforeTool | Moment::Prompt, Some(reason), _) => {
                Response::Refusal(reason.to_owned())
            }
            (Moment::AfterTool | Moment::Prompt, _, Some(note)) => Response::Output(note.clone()),
            _ => Response::Silence,
        }
    }
}

const TOOLS: Tools = Tools {
    actions,
    inert: "invoke_sub_agent use_subagent subagent subagent_response remote_web_search web_search \
        web_fetch disclose_context introspect tool_load tool_search todo_list thinking read_code \
        read_files get_diagnostics get_process_output list_processes update_session_information",
    workdir: &["cwd", "working_dir", "path"],
    unmaskable: |payload| payload.get("tool_response"),
    runs_on: |payload| payload.get("tool_input").label("action") == Some("start"),
    ..Tools::NONE
};

/// Where an arm has several names, the later ones are CLI 2's.
fn actions(tool: &str, input: Fields<'_>) -> Actions {
    let stops_a_process = input.label("action") == Some("stop") && !input.has("command");
    Some(match tool {
        "control_bash_process" | "control_pwsh_process" if stops_a_process => Ok(Vec::new()),
        "execute_bash" | "control_bash_process" | "shell" | "execute_cmd" => {
            input.login_shell("command")
        }
        "execute_pwsh" | "control_pwsh_process" => input.shell("command", Dialect::PowerShell),
        "use_aws" | "aws" => aws_command(input),
        "read_file" => input.read("path"),
        "fs_read" | "read" if !input.has("operations") => read_operation(input),
        "fs_read" | "read" => (input.items("operations").map(read_operation))
            .collect::<Result<Vec<_>>>()
            .map(|reads| reads.concat()),
        "list_directory" | "grep_search" | "grep" => {
            input.search("path", input.key_among(&["includePattern", "include"]))
        }
        "file_search" | "glob" => input.glob("path", input.key_among(&["query", "pattern"])),
        "fs_write" | "write" => match input.label("command") {
            None => input.write("path", "text"),
            Some("create") => input.write("path", "file_text"),
            Some(_) => input.edit("path", "old_str", "new_str"),
        },
        "fs_append" => input.edit("path", "", "text"),
        "str_replace" => input.edit("path", "oldStr", "newStr"),
        "delete_file" => input.delete(input.key_among(&["targetFile", "path"])),
        "createHook" => hook_file(input),
        _ => return None,
    })
}

fn read_operation(operation: Fields<'_>) -> Result<Vec<Action>> {
    match operation.label("mode") {
        Some("Directory") => operation.search("path", ""),
        Some("Image") => {
            let paths = operation.texts("image_paths")?.into_iter();
            Ok(paths.map(|path| Action::Read { path }).collect())
        }
        _ => operation.read("path"),
    }
}

/// `createHook` writes the file that its id names, which can be guard's.
fn hook_file(input: Fields<'_>) -> Result<Vec<Action>> {
    Ok(vec![Action::Edit {
        path: format!(".kiro/hooks/{}.json", input.text("id")?).into(),
        replacements: vec![Default::default()],
    }])
}

/// The `aws` command that the tool runs.
fn aws_command(input: Fields<'_>) -> Result<Vec<Action>> {
    let dashed = |name: &str| snake_case(name.trim_start_matches('-')).replace('_', "-");
    let mut words = vec![
        "aws".to_owned(),
        input.text("service_name")?.to_owned(),
        dashed(input.text("operation_name")?),
    ];
    words.extend(input.texts::<String>("positional_args")?);
    for (key, option) in [("region", "--region"), ("profile_name", "--profile")] {
        if let Some(value) = input.optional(key)? {
            words.extend([option, value].map(str::to_owned));
        }
    }
    for (name, value) in input.0["parameters"].as_object().into_iter().flatten() {
        words.push(format!("--{}", dashed(name)));
        match value {
            // That stands for an option with no value.
            Value::String(text) if text.is_empty() => {}
            Value::String(text) => words.push(text.clone()),
            other => words.push(other.to_string()),
        }
    }
    let command = shlex::try_join(words.iter().map(String::as_str))?;
    let dialect = Dialect::Posix;
    Ok(vec![Action::Shell { command, dialect }])
}

const SETUP: Setup = Setup {
    program: "kiro-cli",
    files: SettingsFiles {
        folder: ".kiro",
        moved_by: Some(("KIRO_HOME", ".kiro")),
        user: ".kiro/hooks/guard.json",
        project: &[".kiro/hooks/guard.json"],
        others: &[],
    },
    wiring: Wiring::Triggers(&["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"]),
    next_step: |scope| {
        Some(match scope {
            Scope::User => {
                "guard has never run in Kiro: see it deny a command before you rely on it. \
                 The IDE may read only a project's hooks, so for that add --project."
            }
            Scope::Project => {
                "guard has never run in Kiro: trust the folder, and see it deny a command before you rely on it."
            }
        })
    },
    sample: |command, cwd| common::sample("execute_bash", command, cwd),
    ..common::SETUP
};
