//! Each host's payloads and replies, and setting guard up in it.

mod claude_mod;
mod doctor;
mod editors;
mod events;
mod failures;
mod full_doctor;
mod guests;
mod install;
mod layouts;
mod output;
mod replay;
mod replies;
mod sharing;
mod tool_commands;
mod unchecked;
mod workdir;

use serde_json::Value;

use crate::sandbox::{GUARD, Ran, Sandbox, fixture, run};

const HOSTS: [&str; 11] = [
    "claude", "opencode", "codex", "gemini", "copilot", "cursor", "pi", "kilo", "qwen", "kimi",
    "droid",
];

/// A fixture's text, moved into the sandbox.
fn payload(sandbox: &Sandbox, name: &str) -> String {
    let text = std::fs::read_to_string(fixture(&format!("hosts/{name}.json"))).unwrap();
    text.replace("/home/user/project", sandbox.project.to_str().unwrap())
}

fn hook(sandbox: &Sandbox, host: &str, payload: &str) -> Ran {
    run(
        sandbox.command(GUARD).args(["hook", "--host", host]),
        payload,
    )
}

/// The reason, if the reply is a denial in the one form that this host obeys.
fn denial(host: &str, reply: &Value) -> Option<String> {
    let (holder, decision, reason) = match host {
        "claude" | "codex" | "qwen" | "kimi" | "droid" => (
            &reply["hookSpecificOutput"],
            "permissionDecision",
            "permissionDecisionReason",
        ),
        "copilot" => (reply, "permissionDecision", "permissionDecisionReason"),
        "cursor" => (reply, "permission", "agent_message"),
        _ => (reply, "decision", "reason"),
    };
    (holder[decision] == "deny").then(|| holder[reason].as_str().unwrap().to_owned())
}

/// A sandbox whose `PATH` has git and a shell, but none of this machine's agents, nor guard.
fn bare_machine() -> Sandbox {
    let mut sandbox = Sandbox::empty();
    sandbox.sh("git init -q; mkdir ~/bin; for it in bash cat chmod cp git ln mkdir sh; do ln -s \"$(command -v $it)\" ~/bin; done");
    let bin = sandbox.home.join("bin");
    sandbox.env.push(("PATH".into(), bin.display().to_string()));
    sandbox
}

fn put_guard_on_path(sandbox: &Sandbox) {
    std::os::unix::fs::symlink(GUARD, sandbox.home.join("bin/guard")).unwrap();
}

fn json_in(sandbox: &Sandbox, path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}
