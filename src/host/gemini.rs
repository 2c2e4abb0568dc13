//! Gemini CLI. A headless run hangs on `ask`, so guard never asks.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::{Fields, Reply, call_id_from_time, fingerprint, refusal};
use super::setup::{
    Layout, Problem, Registration, Scope, Settings, Setup, Shape, Syntax, TIMEOUT_SECONDS, Wiring,
};
use super::{Host, Moment, claude};
use crate::call::{Action, Answer, Call, Dialect, Event, Tool};
use crate::places::{Places, folder_from, resolve};

#[derive(Debug)]
pub struct Gemini;

impl Host for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn sent(&self, payload: Fields<'_>) -> bool {
        let event = payload.label("hook_event_name");
        event.is_some() && self.moment(payload) != Moment::Other
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        match payload.label("hook_event_name") {
            Some("BeforeTool") | None => Moment::BeforeTool,
            Some("AfterTool") => Moment::AfterTool,
            Some("BeforeAgent") => Moment::Prompt,
            Some("AfterAgent") => Moment::Stop,
            Some(_) => Moment::Other,
        }
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = claude::call_with(payload, moment, actions)?;
        call.can_ask = false;
        call.call_id = call_id_from_time(payload, &call.event);
        match &mut call.event {
            Event::Prompt { text, attachments } => *attachments = take_attachments(text),
            Event::Stop { last_message, .. } => {
                *last_message = payload.label_or_empty("prompt_response");
            }
            Event::BeforeTool(tool) | Event::AfterTool(tool) if tool.name == SHELL => {
                call.workdir = payload
                    .get("tool_input")
                    .optional("dir_path")?
                    .map(PathBuf::from);
            }
            _ => {}
        }
        Ok(call)
    }

    /// The model gets no note from before a tool, so the note waits on disk until after it.
    fn answer(&self, call: &Call) -> Result<Answer> {
        let mut answer = crate::decide::answer(call)?;
        match (&call.event, &answer.to_agent) {
            (Event::BeforeTool(tool), Some(note)) if refusal(&answer).is_none() => {
                // The person has the note too, so losing it is no reason to deny the call.
                let _ = keep_note(call, tool, note);
            }
            (Event::AfterTool(tool), later) => {
                if let Ok(kept) = take_note(call, tool) {
                    answer.to_agent = Some(match later {
                        Some(later) if *later != kept => format!("{kept}\n{later}"),
                        _ => kept,
                    });
                }
            }
            _ => {}
        }
        Ok(answer)
    }

    fn reply(&self, _payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        let note = Reply::default().noting_agent(answer);
        let reply = match moment {
            Moment::BeforeTool => Reply::refusing("deny", answer),
            Moment::AfterTool => Reply::default().nesting("AfterTool", note),
            Moment::Prompt => Reply::refusing("block", answer).nesting("BeforeAgent", note),
            Moment::Stop | Moment::Other => Reply::refusing("block", answer),
        };
        reply.noting_person(answer)
    }
}

const SHELL: &str = "run_shell_command";

fn actions(tool: &str, input: Fields<'_>) -> Result<Vec<Action>> {
    match tool {
        SHELL => input.shell("command", Dialect::Posix),
        "read_file" => input.read("file_path"),
        "write_file" => input.write("file_path", "content"),
        "replace" => input.edit("file_path", "old_string", "new_string"),
        "grep_search" | "search_file_content" | "list_directory" => {
            input.search("dir_path", "include_pattern")
        }
        "read_many_files" => input.search("paths", "include"),
        "glob" => input.glob("dir_path", "pattern"),
        _ => Ok(super::other_tools::actions(input)),
    }
}

/// The prompt arrives with the mentioned files appended. Cuts them off and returns their names.
fn take_attachments(prompt: &mut String) -> Vec<PathBuf> {
    let Some(start) = prompt.find("\n--- Content from referenced files ---") else {
        return Vec::new();
    };
    (prompt.split_off(start).lines())
        .filter_map(|line| line.strip_prefix("Content from @")?.strip_suffix(':'))
        .map(PathBuf::from)
        .collect()
}

/// There, a note whose tool never ran is pruned along with the old conversations.
fn notes_folder(call: &Call) -> Result<PathBuf> {
    Ok(Places::of(&call.cwd)?.vault.join("sessions"))
}

fn note_name(call: &Call, tool: &Tool) -> String {
    let conversation = blake3::hash(call.conversation.as_bytes()).to_hex();
    format!("{}-{}", &conversation[..16], fingerprint(tool))
}

fn keep_note(call: &Call, tool: &Tool, note: &str) -> Result<()> {
    let folder = notes_folder(call)?;
    (fs::DirBuilder::new().recursive(true).mode(0o700)).create(&folder)?;
    Ok(fs::write(folder.join(note_name(call, tool)), note)?)
}

fn take_note(call: &Call, tool: &Tool) -> Result<String> {
    let path = notes_folder(call)?.join(note_name(call, tool));
    let note = fs::read_to_string(&path)?;
    fs::remove_file(path)?;
    Ok(note)
}

const SETUP: Setup = Setup {
    program: "gemini",
    folder,
    user_file: "settings.json",
    project_file: ".gemini/settings.json",
    personal_file: None,
    wiring: Wiring::Entries(Layout {
        syntax: Syntax::JsonWithComments,
        reads_bom: false,
        events: &["BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"],
        shape: Shape::Grouped,
        handler: |command, _| {
            let milliseconds = TIMEOUT_SECONDS * 1000;
            json!({ "name": "guard", "type": "command", "command": command, "timeout": milliseconds })
        },
    }),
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

fn folder(places: &Places) -> PathBuf {
    let home = folder_from("GEMINI_CLI_HOME").unwrap_or(places.home.clone());
    home.join(".gemini")
}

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
        .unwrap_or(folder(places).join("trustedFolders.json"));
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
