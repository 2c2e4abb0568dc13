//! OpenCode, and Kilo, which loads the same plugin from its own folders. The plugin in
//! `hooks/opencode` passes each hook's `input` and `output` on, with `cwd` added, and acts on the reply.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::notes::Hearing;
use super::payload::{Fields, file_url_path};
use super::reply::Reply;
use super::setup::{Setup, Wiring};
use super::tools::{Actions, Tools};
use super::{Host, Moment, Protocol, common, output};
use crate::model::call::{Answer, Call, Event};
use crate::model::patch;
use crate::model::settings_files::SettingsFiles;

#[derive(Debug)]
pub enum PluginHost {
    OpenCode,
    Kilo,
}

impl Host for PluginHost {
    fn setup(&self) -> &'static Setup {
        match self {
            Self::OpenCode => &SETUP,
            Self::Kilo => &KILO_SETUP,
        }
    }
}

impl Protocol for PluginHost {
    fn moment(&self, payload: Fields<'_>) -> Moment {
        let input = payload.get("input");
        match payload.get("event").label("type") {
            Some("session.idle") => Moment::Stop,
            Some("dispose") => Moment::End,
            Some(_) => Moment::Other,
            None if input.has("args") => Moment::AfterTool,
            None if input.has("sessionID") && !input.has("tool") && !input.has("callID") => {
                Moment::Prompt
            }
            None => Moment::BeforeTool,
        }
    }

    fn tools(&self) -> &'static Tools {
        &TOOLS
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let mut call = common::call(payload, moment, &TOOLS)?;
        let session = if payload.has("event") {
            payload.get("event").get("properties")
        } else {
            payload.get("input")
        };
        call.conversation = session.label_or_empty("sessionID");
        call.call_id = session.label("callID").map(str::to_owned);
        call.can_ask = false;
        match moment {
            Moment::Prompt => call.event = prompt(payload.get("output")),
            Moment::Stop => {
                call.event = Event::Stop {
                    last_message: payload.label_or_empty("lastMessage"),
                    repeated: payload.flag("repeated"),
                }
            }
            _ => {}
        }
        Ok(call)
    }

    fn hearing(&self, payload: Fields<'_>) -> Hearing {
        Hearing {
            agent: if payload.flag("failed") {
                // The model has had the error by then.
                &[]
            } else if payload.flag("takesNotes") {
                &[Moment::Prompt]
            } else {
                &[Moment::AfterTool]
            },
            ..Hearing::USUAL
        }
    }

    fn reply(&self, payload: Fields<'_>, _moment: Moment, answer: &Answer) -> Reply {
        Reply::refusing("deny", answer)
            .with("output", output::replaced((TOOLS.output)(payload), answer))
            .noting_agent(answer)
            .noting_person(answer)
    }
}

const TOOLS: Tools = Tools {
    used: |payload| {
        let (input, output) = (payload.get("input"), payload.get("output"));
        let holder = if input.has("args") { input } else { output };
        Ok((input.text("tool")?, holder.get("args")))
    },
    actions,
    inert: "task question webfetch websearch codesearch todowrite todoread skill lsp plan_enter \
        plan_exit board_post board_read schedule_wakeup cancel_wakeup kilo_local_recall",
    workdir: &["workdir"],
    // An MCP tool's result is a list of parts.
    output: |payload| {
        let result = payload.get("output");
        result.get(result.key_among(&["content", "output"]))
    },
    unmaskable: |payload| payload.get("error"),
    ..Tools::NONE
};

fn actions(tool: &str, args: Fields<'_>) -> Actions {
    Some(match tool {
        "bash" => args.login_shell("command"),
        "background_process" if args.label("command").is_some() => args.login_shell("command"),
        "read" => args.read("filePath"),
        "write" => args.write("filePath", "content"),
        "edit" | "multiedit" => args.edit("filePath", "oldString", "newString"),
        "grep" | "list" => args.search("path", "include"),
        "glob" => args.glob("path", "pattern"),
        "apply_patch" | "patch" => args.text("patchText").and_then(patch::actions),
        _ => return None,
    })
}

/// OpenCode has already turned mentions into file parts, so an `@` left in the text is only text.
fn prompt(message: Fields<'_>) -> Event {
    let typed = message.items("parts").filter(|it| !it.flag("synthetic"));
    Event::Prompt {
        text: Vec::from_iter(typed.filter_map(|it| it.label("text"))).join("\n"),
        attachments: message.items("parts").filter_map(attached_path).collect(),
        mentions_attach: false,
    }
}

/// From a file part's `file:` URL. A pasted file has only a name.
fn attached_path(part: Fields<'_>) -> Option<PathBuf> {
    let path = part.label("url").and_then(file_url_path);
    path.or(part.label("filename").map(PathBuf::from))
}

pub const SETUP: Setup = Setup {
    program: "opencode",
    files: SettingsFiles {
        folder: ".config/opencode",
        moved_by: Some(("XDG_CONFIG_HOME", ".config")),
        user: ".config/opencode/plugins/guard.js",
        project: &[".opencode/plugins/guard.js"],
        others: &[
            ".opencode/plugin/guard.js",
            ".config/opencode/plugin/guard.js",
        ],
    },
    wiring: Wiring::Plugin(include_str!("../../hooks/opencode/guard.js")),
    sample: |command, cwd| json!({ "cwd": cwd, "input": { "tool": "bash" }, "output": { "args": { "command": command } } }),
    denial: ["/decision", "/reason"],
    ..common::SETUP
};

const KILO_SETUP: Setup = Setup {
    program: "kilo",
    files: SettingsFiles {
        folder: ".config/kilo",
        moved_by: Some(("XDG_CONFIG_HOME", ".config")),
        user: ".config/kilo/plugins/guard.js",
        project: &[".kilo/plugins/guard.js"],
        others: &[
            ".config/kilo/plugin/guard.js",
            ".kilo/plugin/guard.js",
            ".kilocode/plugin/guard.js",
            ".kilocode/plugins/guard.js",
        ],
    },
    ..SETUP
};
