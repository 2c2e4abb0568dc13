//! Databases that are really dropped and restored, on servers that each test starts for itself.
//! Every command names its server, so nothing falls back to a default port or socket.

mod containers;
mod engine;
mod frameworks;
mod inline;
mod mariadb;
mod postgres;
mod random_schemas;
mod refusals;
mod restorable;
mod rollback;
mod servers;
mod turns;
mod volumes;

use serde_json::{Value, json};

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

/// One word for the shell.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// What guard said, message by message.
#[derive(Debug, Default)]
struct Said {
    to_person: Vec<String>,
    to_agent: Vec<String>,
}

impl Said {
    fn all(&self) -> String {
        [&self.to_person[..], &self.to_agent].concat().join("\n")
    }
}

/// One turn of a conversation, from its prompt. Each call must be allowed.
struct Turn<'a> {
    sandbox: &'a Sandbox,
    session: &'a str,
    said: Said,
}

impl<'a> Turn<'a> {
    fn start(sandbox: &'a Sandbox) -> Self {
        Self::in_session(sandbox, "s1")
    }

    fn in_session(sandbox: &'a Sandbox, session: &'a str) -> Self {
        let said = Said::default();
        let mut turn = Self {
            sandbox,
            session,
            said,
        };
        turn.send(json!({ "prompt": "go on" }), "UserPromptSubmit");
        turn
    }

    fn send(&mut self, mut payload: Value, event: &str) -> Ran {
        payload["session_id"] = self.session.into();
        payload["cwd"] = json!(self.sandbox.project);
        payload["hook_event_name"] = event.into();
        let ran = self.sandbox.hook(&payload);
        let to_person = ran.reply()["systemMessage"].as_str().map(str::to_owned);
        self.said.to_person.extend(to_person);
        let to_agent = Some(ran.to_agent()).filter(|text| !text.is_empty());
        self.said.to_agent.extend(to_agent);
        ran
    }

    /// A call whose end the host does not report.
    #[track_caller]
    fn begin(&mut self, tool: &str, input: Value) -> Value {
        let payload = self.sandbox.payload(tool, input);
        let ran = self.send(payload.clone(), "PreToolUse");
        assert_eq!(ran.verdict(), "allow", "{ran:?}");
        payload
    }

    #[track_caller]
    fn around(mut self, tool: &str, input: Value, work: impl FnOnce()) -> Self {
        let mut payload = self.begin(tool, input);
        work();
        payload["tool_response"] = json!({ "stdout": "", "stderr": "", "interrupted": false });
        self.send(payload, "PostToolUse");
        self
    }

    /// `work` happens between the two events of `command`, which is not run.
    #[track_caller]
    fn during(self, command: &str, work: impl FnOnce()) -> Self {
        self.around("Bash", json!({ "command": command }), work)
    }

    /// Really runs the command.
    #[track_caller]
    fn call(self, command: &str) -> Self {
        let sandbox = self.sandbox;
        self.during(command, || drop(sandbox.sh(command)))
    }

    /// A program that guard cannot read does `work`.
    #[track_caller]
    fn program<T>(self, work: impl FnOnce() -> T) -> Self {
        self.during("./tool", || drop(work()))
    }

    #[track_caller]
    fn write(self, path: &str, content: &str) -> Self {
        let sandbox = self.sandbox;
        let input = json!({ "file_path": sandbox.project.join(path), "content": content });
        self.around("Write", input, || sandbox.write(path, content))
    }

    fn stop(mut self) -> Said {
        self.send(json!({ "stop_hook_active": false }), "Stop");
        self.said
    }
}
