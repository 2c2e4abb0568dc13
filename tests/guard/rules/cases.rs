//! The calls in `fixtures/cases/`, through the real hook.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, fixture};

fn judge_all(file: &str) {
    let sandbox = Sandbox::shop();
    let cases = std::fs::read_to_string(fixture("cases").join(file)).unwrap();
    let wrong = cases.lines().filter_map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let payload = match case["tool"].as_str() {
            Some(tool) => sandbox.payload(tool, case["input"].clone()),
            None => sandbox.payload("Bash", json!({ "command": case["command"] })),
        };
        let ran = sandbox.hook(&payload);
        // guard also denies when it fails, which must not pass for a rule's denial.
        let by_rule = ran.verdict() != "deny" || ran.to_agent().contains("BLOCKED by guard (");
        (ran.verdict() != case["expect"] || !by_rule).then(|| format!("{line}\n  {}", ran.stdout))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn base() {
    judge_all("base.jsonl");
}

#[test]
fn field() {
    judge_all("field.jsonl");
}

#[test]
fn git() {
    judge_all("git.jsonl");
}

#[test]
fn files() {
    judge_all("files.jsonl");
}

#[test]
fn secrets() {
    judge_all("secrets.jsonl");
}

#[test]
fn itself() {
    judge_all("itself.jsonl");
}

#[test]
fn indirect() {
    judge_all("indirect.jsonl");
}

#[test]
fn tools() {
    judge_all("tools.jsonl");
}

#[test]
fn a_new_ssh_key_may_not_replace_one() {
    let sandbox = Sandbox::empty();
    let command = "yes | ssh-keygen -t ed25519 -N '' -f ~/.ssh/id_ed25519";
    assert_eq!(sandbox.ask(command).verdict(), "allow");
    sandbox.write(sandbox.home.join(".ssh/id_ed25519"), "key");
    assert_eq!(sandbox.ask(command).verdict(), "deny");
}
