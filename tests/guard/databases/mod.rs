//! Databases that are really dropped and restored, on servers that each test starts for itself.
//! Every command names its server, so nothing falls back to a default port or socket.

mod containers;
mod engine;
mod frameworks;
mod inline;
mod mariadb;
mod postgres;
mod refusals;
mod rollback;
mod servers;
mod volumes;

use serde_json::json;

use crate::sandbox::{Ran, Sandbox};

const OVERRIDE: &str = " # OVERRIDE: start from nothing";

/// Has the command denied, overrides that, and really runs it. Returns guard's notice.
#[track_caller]
fn destroy(sandbox: &Sandbox, command: &str) -> String {
    assert_eq!(sandbox.ask(command).verdict(), "deny", "{command}");
    let mut payload = sandbox.payload("Bash", json!({ "command": command.to_owned() + OVERRIDE }));
    let answer = sandbox.hook(&payload);
    assert_eq!(answer.verdict(), "allow", "{}", answer.to_agent());
    sandbox.sh(command);
    payload["hook_event_name"] = "PostToolUse".into();
    payload["tool_response"] = json!({ "stdout": "", "stderr": "" });
    sandbox.hook(&payload).ok();
    answer.to_agent()
}

/// The question that an override of this command leads to. The command is not run.
#[track_caller]
fn question(sandbox: &Sandbox, command: &str) -> String {
    let answer = sandbox.ask(&(command.to_owned() + OVERRIDE));
    assert_eq!(answer.verdict(), "ask", "{}", answer.to_agent());
    answer.to_agent()
}

/// The id in the last "guard restore ID" of a message.
#[track_caller]
fn undo_id(text: &str) -> &str {
    let (_, rest) = text.rsplit_once("Undo: guard restore ").expect(text);
    &rest[..6]
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
fn refusal(ran: Ran) -> String {
    assert_ne!(ran.code, Some(0), "{ran:?}");
    ran.stderr
}

/// Looks in all that guard keeps, git's objects included.
#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, password: &str) {
    let vault = sandbox.vault().display().to_string();
    let found = sandbox.sh(&format!(
        "grep -rlF {password} '{vault}' || true
         git cat-file --batch-all-objects --batch | grep -aF {password} || true"
    ));
    assert_eq!(found, "");
}
