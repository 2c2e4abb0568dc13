//! The tool calls in Claude Code's and Codex's transcripts, as their hooks would have been shown them.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::codex::Codex;
use super::payload::Fields;
use super::{CLAUDE, Host, Moment};
use crate::model::call::Call;
use crate::model::places::Places;

#[derive(Debug, Default)]
pub struct Transcript {
    /// Each `call_id` is the same in a resumed or forked session, which repeats the earlier calls.
    pub calls: Vec<Call>,
    /// Lines that are not JSON, and calls with arguments that the host would have refused.
    pub unreadable: usize,
}

/// Where the two hosts keep transcripts.
pub fn folders(places: &Places) -> [PathBuf; 3] {
    let (claude, codex) = (CLAUDE.setup().folder(places), Codex.setup().folder(places));
    [
        claude.join("projects"),
        codex.join("sessions"),
        codex.join("archived_sessions"),
    ]
}

/// The `.jsonl` files at any depth, oldest name first.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let entries = folder.read_dir();
    for entry in entries.with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            files.extend(files_below(&path)?);
        } else if path.extension().is_some_and(|it| it == "jsonl") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

pub fn read(file: &Path) -> Result<Transcript> {
    let mut transcript = Transcript::default();
    let unreadable = each_row(file, |row, cwd| {
        let (host, payloads): (&dyn Host, Vec<_>) = match row.label("type") {
            Some("assistant") => (CLAUDE, claude_payloads(row, cwd).collect()),
            Some("response_item") => (
                &Codex,
                Vec::from_iter(codex_payload(row.get("payload"), cwd)),
            ),
            _ => return,
        };
        for payload in payloads {
            match host.call(Fields(&payload), Moment::BeforeTool) {
                Ok(call) => transcript.calls.push(call),
                Err(_) => transcript.unreadable += 1,
            }
        }
    })?;
    transcript.unreadable += unreadable;
    Ok(transcript)
}

/// Each text that the person, the model or a tool has sent, with the folder that the agent was in.
/// Returns the number of lines that are not JSON.
pub fn each_text(file: &Path, mut visit: impl FnMut(&str, &str)) -> Result<usize> {
    each_row(file, |row, cwd| {
        for text in super::output::texts(row) {
            // Codex keeps a call's arguments and output as JSON in a string.
            if text.starts_with('{')
                && let Ok(json) = serde_json::from_str::<Value>(&text)
            {
                for inner in super::output::texts(Fields(&json)) {
                    visit(&inner, cwd);
                }
            }
            visit(&text, cwd);
        }
    })
}

/// Visits each row with the last folder that a row has named. Returns the number of lines that are not JSON.
fn each_row(file: &Path, mut visit: impl FnMut(Fields<'_>, &str)) -> Result<usize> {
    let cannot_read = || format!("cannot read {}", file.display());
    let mut cwd = String::new();
    let mut unreadable = 0;
    let mut is_transcript = false;
    let mut is_empty = true;
    for line in BufReader::new(File::open(file).with_context(cannot_read)?).split(b'\n') {
        let line = line.with_context(cannot_read)?;
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() {
            continue;
        }
        is_empty = false;
        let Ok(row) = super::exchange::json_object(line.as_bytes()) else {
            unreadable += 1;
            continue;
        };
        let row = Fields(&row);
        is_transcript |= row.has("type") && ROW_KEYS.iter().any(|key| row.has(key));
        if let Some(folder) = row.label("cwd").or(row.get("payload").label("cwd")) {
            folder.clone_into(&mut cwd);
        }
        visit(row, &cwd);
    }
    ensure!(
        is_transcript || is_empty,
        "{} is not a transcript of Claude Code or Codex",
        file.display()
    );
    Ok(unreadable)
}

/// A transcript's rows have a `type`, and one of these.
const ROW_KEYS: [&str; 4] = ["sessionId", "message", "summary", "payload"];

fn claude_payloads<'a>(row: Fields<'a>, cwd: &'a str) -> impl Iterator<Item = Value> + 'a {
    let blocks = row.get("message").items("content");
    let uses = blocks.filter(|block| block.label("type") == Some("tool_use"));
    uses.map(move |block| {
        let id = id_from([row.label("uuid"), block.label("id")]);
        json!({ "cwd": cwd, "tool_name": block.0["name"], "tool_input": block.0["input"], "tool_use_id": id })
    })
}

/// Codex shows a hook each of its shells as `Bash`, in the folder that the call names.
fn codex_payload(item: Fields<'_>, cwd: &str) -> Option<Value> {
    let (name, mut input) = match item.label("type")? {
        "function_call" => {
            let arguments = serde_json::from_str(item.label("arguments")?);
            (item.label("name")?, arguments.unwrap_or_default())
        }
        "custom_tool_call" => (item.label("name")?, json!({ "input": item.0["input"] })),
        "local_shell_call" => ("shell", item.0["action"].clone()),
        _ => return None,
    };
    let arguments = Fields(&input);
    let mut cwd = PathBuf::from(cwd);
    let name = match (item.label("namespace"), name) {
        (Some(server), _) if server.starts_with("mcp__") => {
            format!("{}__{name}", server.trim_end_matches('_'))
        }
        (_, "exec_command" | "shell" | "shell_command") => {
            cwd.extend(arguments.label(arguments.key_among(&["workdir", "working_directory"])));
            let words: Vec<&str> = arguments
                .texts(arguments.key_among(&["cmd", "command"]))
                .ok()?;
            let command = match words[..] {
                [line] | [_, "-c" | "-lc", line] => line.to_owned(),
                _ => shlex::try_join(words).ok()?,
            };
            input = json!({ "command": command });
            "Bash".to_owned()
        }
        (_, "apply_patch") => {
            input = json!({ "command": input["input"] });
            name.to_owned()
        }
        // No hook sees it.
        (_, "write_stdin") => return None,
        _ => name.to_owned(),
    };
    let id = id_from([item.label("id"), item.label("call_id")]);
    Some(json!({ "cwd": cwd, "tool_name": name, "tool_input": input, "tool_use_id": id }))
}

fn id_from(parts: [Option<&str>; 2]) -> Option<String> {
    Some(String::from_iter(parts.into_iter().flatten())).filter(|id| !id.is_empty())
}
