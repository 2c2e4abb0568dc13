//! Gemini CLI. A headless run hangs on `ask`, so guard never asks.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::notes::Hearing;
use super::payload::{Fields, SYSTEM_SHELL};
use super::reply::Reply;
use super::setup::{
    Layout, Problem, Registration, Scope, Settings, Setup, Syntax, TIMEOUT_SECONDS, Wiring,
};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, common, output};
use crate::model::call::{Answer, Call, Event};
use crate::model::places::{Places, folder_from, resolve};
use crate::model::settings_files::SettingsFiles;

#[derive(Debug)]
pub struct Gemini;

impl Host for Gemini {
    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}

impl Protocol for Gemini {
    fn sent(&self, payload: Fields<'_>) -> bool {
        let event = payload.label("hook_event_name");
        event.is_some() && !matches!(self.moment(payload), Moment::End | Moment::Other)
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        match payload.label("hook_event_name") {
            Some("BeforeTool") | None => Moment::BeforeTool,
            Some("AfterTool") => Moment::AfterTool,
            Some("BeforeAgent") => Moment::Prompt,
            Some("AfterAgent") => Moment::Stop,
            Some("SessionEnd") => Moment::End,
            Some(_) => Moment::Other,
        }
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        call.can_ask = false;
        take_attachments(&mut call.event);
        if let Event::Stop { last_message, .. } = &mut call.event {
            *last_message = payload.label_or_empty("prompt_response");
        }
        Ok(call)
    }

    fn hearing(&self, _payload: Fields<'_>) -> Hearing {
        Hearing::AFTER_A_CALL
    }

    fn reply(&self, _payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let note = Reply::default().noting_agent(answer);
        let reply = match (moment, output::as_error(answer)) {
            (_, Some(text)) => Reply::default()
                .with("decision", Some("deny"))
                .with("reason", Some(text)),
            (Moment::BeforeTool, _) => Reply::refusing("deny", answer),
            (Moment::AfterTool, _) => Reply::default().nesting("AfterTool", note),
            (Moment::Prompt, _) => Reply::refusing("block", answer).nesting("BeforeAgent", note),
            _ => Reply::refusing("block", answer),
        };
        reply.noting_person(answer)
    }
}

pub const SHELL: &str = "run_shell_command";

pub const TOOLS: Tools = Tools {
    actions,
    inert: "ask_user web_fetch google_web_search write_todos update_topic enter_plan_mode \
        exit_plan_mode invoke_agent activate_skill get_internal_docs list_background_processes \
        read_background_output",
    workdir: &["dir_path"],
    output: |payload| payload.get("tool_response").get("llmContent"),
    runs_on: |payload| {
        let shown = payload.get("tool_response").label("returnDisplay");
        shown.is_some_and(|text| text.contains("moved to background"))
    },
    ..Tools::NONE
};

fn actions(tool: &str, input: Fields<'_>) -> Actions {
    Some(match tool {
        SHELL => input.shell("command", SYSTEM_SHELL),
        "read_file" => input.read("file_path"),
        "write_file" => input.write("file_path", "content"),
        "replace" => input.edit("file_path", "old_string", "new_string"),
        "grep_search" | "search_file_content" | "list_directory" => {
            input.search("dir_path", "include_pattern")
        }
        "read_many_files" => input.search("paths", "include"),
        "glob" => input.glob("dir_path", "pattern"),
        _ => return None,
    })
}

/// A prompt arrives with the mentioned files appended. Cuts them off and keeps their names.
pub fn take_attachments(event: &mut Event) {
    if let Event::Prompt {
        text, attachments, ..
    } = event
        && let Some(start) = text.find("\n--- Content from referenced files ---")
    {
        *attachments = (text.split_off(start).lines())
            .filter_map(|line| line.strip_prefix("Content from ")?.strip_suffix(':'))
            .map(|name| PathBuf::from(name.strip_prefix('@').unwrap_or(name)))
            .collect();
    }
}

const SETUP: Setup = Setup {
    program: "gemini",
    own_folder: None,
    files: SettingsFiles {
        folder: ".gemini",
        moved_by: Some(("GEMINI_CLI_HOME", "")),
        user: ".gemini/settings.json",
        project: &[".gemini/settings.json"],
        others: &[],
    },
    wiring: Wiring::Entries(Layout {
        syntax: Syntax::JsonWithComments,
        events: &["BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"],
        handler: |launch, _| {
            let milliseconds = TIMEOUT_SECONDS * 1000;
            json!({ "name": "guard", "type": "command", "command": launch.command(), "timeout": milliseconds })
        },
        ..common::LAYOUT
    }),
    status_line: None,
    next_step: |scope| {
        Some(match scope {
            Scope::User => "Gemini CLI runs hooks only in a folder that you trust.",
            Scope::Project => {
                "Gemini CLI runs these hooks only if you trust this project and start it in the top folder."
            }
        })
    },
    obstacles,
    sample: |command, cwd| {
        json!({
            "hook_event_name": "BeforeTool",
            "cwd": cwd,
            "tool_name": SHELL,
            "tool_input": { "command": command },
        })
    },
    denial: ["/decision", "/reason"],
};

fn obstacles(_registration: &Registration, places: &Places) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    let mut heeds_trust =
        std::env::var_os("GEMINI_CLI_TRUST_WORKSPACE").is_none_or(|it| it != "true");
    for file in [Scope::User, Scope::Project]
        .map(|scope| SETUP.files(scope, places))
        .concat()
    {
        let settings = Settings::read(&file, Syntax::JsonWithComments)?.value;
        heeds_trust &= settings["security"]["folderTrust"]["enabled"] != false;
        let config = &settings["hooksConfig"];
        let disabled = config["disabled"].as_array();
        if config["enabled"] == false || disabled.is_some_and(|it| it.contains(&json!("guard"))) {
            let what = format!("`hooksConfig` in {} switches guard off", file.display());
            problems.push(Problem::new(what, "remove that setting"));
        }
    }
    if heeds_trust && is_distrusted(places)? {
        problems.push(Problem::new(
            "Gemini CLI does not trust this folder, so it skips every hook here",
            "start gemini here, type /permissions and trust the folder",
        ));
    }
    Ok(problems)
}

/// The longest rule that covers the folder decides. With none, Gemini CLI asks before it starts.
fn is_distrusted(places: &Places) -> Result<bool> {
    let file = folder_from("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or(SETUP.folder(places).join("trustedFolders.json"));
    let rules = Settings::read(&file, Syntax::JsonWithComments)?.value;
    let covers = |(path, level): &(&String, &Value)| {
        let mut path = PathBuf::from(path);
        if *level == "TRUST_PARENT" {
            path.pop();
        }
        places.cwd.starts_with(resolve(&path))
    };
    let covering = rules.as_object().into_iter().flatten().filter(covers);
    let deciding = covering.max_by_key(|(path, _)| path.len());
    Ok(deciding.is_some_and(|(_, level)| level == "DO_NOT_TRUST"))
}
