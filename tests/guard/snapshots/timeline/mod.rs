//! Turns and calls: finding what they changed, and taking it back.

mod browse;
mod by_the_agent;
mod exact_bytes;
mod merging;
mod order;
mod owners;
mod parts;
mod questions;
mod random_merge;
mod random_undo;
mod rewind;
mod screen;
mod stopped_undo;
mod undo;
mod unseen;
mod views;

use std::path::PathBuf;

use serde_json::{Value, json};

use super::trip::Trip;
use crate::sandbox::{GUARD, Ran, run};

/// Commits `list.txt`, each of whose 40 lines is its own number.
const NUMBERED: &str = "seq 40 >list.txt; git add list.txt; git commit -qm list list.txt";

#[track_caller]
fn undo(trip: &Trip, args: &[&str]) -> String {
    trip.guard(&[&["undo"], args].concat()).ok()
}

#[track_caller]
fn refused(trip: &Trip, args: &[&str]) -> String {
    refuses(trip, &[&["undo"], args].concat())
}

/// Asserts that guard exits 1 and changes nothing. Returns why.
#[track_caller]
fn refuses(trip: &Trip, args: &[&str]) -> String {
    let ran = trip.changes_nothing(|| trip.guard(args));
    assert_eq!(ran.code, Some(1), "{ran:?}");
    ran.stderr
}

/// The lines that are no numbers, each after its own, as in `2:agent 38:mine`.
fn words_in(text: &str) -> String {
    let words = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.parse::<u32>().is_err());
    Vec::from_iter(words.map(|(line, number)| format!("{number}:{line}"))).join(" ")
}

/// One conversation with an agent, whose calls really run.
struct Agent<'a> {
    trip: &'a Trip,
    session: &'a str,
    subagent: Option<&'a str>,
    folder: PathBuf,
}

impl Trip {
    fn agent<'a>(&'a self, session: &'a str) -> Agent<'a> {
        Agent {
            trip: self,
            session,
            subagent: None,
            folder: self.project.clone(),
        }
    }

    fn edits(&self) -> String {
        words_in(&self.read("list.txt"))
    }

    fn staged_edits(&self) -> String {
        words_in(&self.sh("git show :list.txt"))
    }

    /// A whole turn of shell calls.
    #[track_caller]
    pub fn turn(&self, prompt: &str, commands: &[&str]) {
        let agent = self.agent("s1");
        agent.prompt(prompt);
        commands.iter().for_each(|command| agent.call(command));
        agent.stop();
    }

    /// A whole turn in which a program that guard cannot read runs `script`.
    #[track_caller]
    fn program_turn(&self, script: &str) {
        let agent = self.agent("s1");
        agent.prompt("run it");
        agent.run_program(script);
        agent.stop();
    }

    /// Runs a bare `guard undo`, which may refuse. Returns all that it printed.
    #[track_caller]
    fn try_undo(&self) -> String {
        let ran = self.guard(&["undo"]);
        assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
        ran.stdout + &ran.stderr
    }

    #[track_caller]
    fn rows(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_str(&self.guard(&[&["list", "--json"], args].concat()).ok()).unwrap()
    }

    #[track_caller]
    fn id_of(&self, command: &str) -> String {
        let found = self
            .list()
            .into_iter()
            .find(|row| row["command"] == command);
        found.unwrap()["id"].as_str().unwrap().to_owned()
    }
}

impl Agent<'_> {
    /// Works in a folder beside the project.
    fn beside(mut self, name: &str) -> Self {
        self.folder.set_file_name(name);
        self
    }

    fn send(&self, mut payload: Value, event: &str) -> Ran {
        payload["session_id"] = json!(self.session);
        if let Some(id) = self.subagent {
            payload["agent_id"] = json!(id);
            payload["agent_type"] = json!("general-purpose");
        }
        payload["cwd"] = json!(self.folder);
        payload["hook_event_name"] = json!(event);
        let mut hook = self.trip.command(GUARD);
        if self.folder.is_dir() {
            hook.current_dir(&self.folder);
        }
        run(hook.arg("hook"), payload.to_string())
    }

    #[track_caller]
    fn sh(&self, script: &str) {
        let mut bash = self.trip.command("bash");
        run(bash.current_dir(&self.folder).args(["-ec", script]), "").ok();
    }

    #[track_caller]
    fn tell(&self, payload: Value, event: &str) {
        let ran = self.send(payload, event);
        assert_eq!(ran.verdict(), "allow", "{ran:?}");
    }

    fn prompt(&self, text: &str) {
        self.tell(json!({ "prompt": text }), "UserPromptSubmit");
    }

    fn stop(&self) {
        self.tell(json!({ "stop_hook_active": false }), "Stop");
    }

    #[track_caller]
    fn around(&self, mut payload: Value, work: impl FnOnce()) {
        self.tell(payload.clone(), "PreToolUse");
        work();
        payload["tool_response"] = json!({ "stdout": "", "stderr": "", "interrupted": false });
        self.tell(payload, "PostToolUse");
    }

    /// `work` happens between the two events of `command`, which is not run.
    #[track_caller]
    fn during(&self, command: &str, work: impl FnOnce()) {
        let payload = self.trip.payload("Bash", json!({ "command": command }));
        self.around(payload, work);
    }

    #[track_caller]
    fn call(&self, command: &str) {
        let payload = self.trip.payload("Bash", json!({ "command": command }));
        self.around(payload, || self.sh(command));
    }

    /// Runs `script` as a program that guard cannot read.
    #[track_caller]
    fn run_program(&self, script: &str) {
        let payload = self
            .trip
            .payload("Bash", json!({ "command": "some-program" }));
        self.around(payload, || self.sh(script));
    }

    #[track_caller]
    fn write(&self, path: &str, content: &str) {
        let path = self.folder.join(path);
        let input = json!({ "file_path": path, "content": content });
        self.around(self.trip.payload("Write", input), || {
            self.trip.write(path, content)
        });
    }
}
