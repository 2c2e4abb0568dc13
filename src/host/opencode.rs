//! OpenCode. The plugin in `hooks/opencode` passes each hook's `input` and `output` on as they
//! are, with `cwd` added, and acts on the reply.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::payload::{Fields, Reply, file_url_path, tool_event};
use super::setup::{Setup, Wiring};
use super::{Host, Moment};
use crate::call::{Action, Answer, Call, Dialect, Event};
use crate::patch;
use crate::places::{Places, folder_from};

#[derive(Debug)]
pub struct OpenCode;

impl Host for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        let input = payload.get("input");
        match payload.get("event").label("type") {
            Some("session.idle") => Moment::Stop,
            Some(_) => Moment::Other,
            None if input.has("args") => Moment::AfterTool,
            None if input.has("sessionID") && !input.has("tool") && !input.has("callID") => {
                Moment::Prompt
            }
            None => Moment::BeforeTool,
        }
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        let (input, output) = (payload.get("input"), payload.get("output"));
        let mut workdir = None;
        let mut session = input;
        let event = match moment {
            Moment::BeforeTool | Moment::AfterTool => {
                let name = input.text("tool")?;
                let args = if input.has("args") { input } else { output }.get("args");
                if name == "bash" {
                    workdir = args.optional("workdir")?.map(PathBuf::from);
                }
                tool_event(moment, name, actions(name, args))?
            }
            Moment::Prompt => prompt(output),
            Moment::Stop => {
                session = payload.get("event").get("properties");
                Event::Stop {
                    last_message: payload.label_or_empty("lastMessage"),
                    // The plugin does not ask again about a session that it sent back.
                    repeated: false,
                }
            }
            Moment::Other => Event::Other,
        };
        Ok(Call {
            event,
            cwd: payload.cwd()?,
            workdir,
            conversation: session.label_or_empty("sessionID"),
            call_id: input.label("callID").map(str::to_owned),
            can_ask: false,
        })
    }

    fn reply(&self, _payload: Fields<'_>, _moment: Moment, answer: &Answer) -> Reply {
        Reply::refusing("deny", answer)
            .noting_agent(answer)
            .noting_person(answer)
    }
}

fn actions(tool: &str, args: Fields<'_>) -> Result<Vec<Action>> {
    match tool {
        "bash" => args.shell("command", Dialect::Posix),
        "read" => args.read("filePath"),
        "write" => args.write("filePath", "content"),
        "edit" | "multiedit" => args.edit("filePath", "oldString", "newString"),
        "grep" | "list" => args.search("path", "include"),
        "glob" => args.glob("path", "pattern"),
        "apply_patch" | "patch" => patch::actions(args.text("patchText")?),
        _ => Ok(super::other_tools::actions(args)),
    }
}

/// OpenCode has already turned mentions into file parts, so an `@` left in the text is only text.
fn prompt(message: Fields<'_>) -> Event {
    let files = message.items("parts");
    Event::Prompt {
        text: String::new(),
        attachments: files.filter_map(attached_path).collect(),
    }
}

/// From a file part's `file:` URL. A pasted file has only a name.
fn attached_path(part: Fields<'_>) -> Option<PathBuf> {
    let path = part.label("url").and_then(file_url_path);
    path.or(part.label("filename").map(PathBuf::from))
}

const SETUP: Setup = Setup {
    program: "opencode",
    folder,
    user_file: "plugins/guard.js",
    project_file: ".opencode/plugins/guard.js",
    personal_file: None,
    wiring: Wiring::Plugin,
    next_step: |_| None,
    obstacles: |_, _| Ok(Vec::new()),
    sample: |command, cwd| json!({ "cwd": cwd, "input": { "tool": "bash" }, "output": { "args": { "command": command } } }),
    denial: ["/decision", "/reason"],
};

/// The same on macOS.
pub fn folder(places: &Places) -> PathBuf {
    let config = folder_from("XDG_CONFIG_HOME").unwrap_or(places.home.join(".config"));
    config.join("opencode")
}
