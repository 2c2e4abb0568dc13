//! Warnings after the tool, and their counters.

use std::time::{Duration, SystemTime};

use insta::assert_snapshot;

use super::*;

fn warning_every(throttle: u64) -> Sandbox {
    let rules = [
        rule("command", "^deploy", "warning"),
        rule("command", r"curl.*\| *sh", "warning"),
    ];
    configured(json!({ "rules": rules, "warningThrottle": throttle }))
}

fn after(sandbox: &Sandbox, command: &str) -> Value {
    changed(bash(sandbox, command), "hook_event_name", "PostToolUse")
}

fn warns(sandbox: &Sandbox, payload: &Value) -> bool {
    sandbox.hook(payload).to_agent().contains("House rule.")
}

#[test]
fn a_warning_comes_after_the_tool_and_blocks_nothing() {
    let sandbox = warning_every(1);
    assert_eq!(sandbox.ask("deploy").ok(), "");
    let ran = sandbox.hook(&after(&sandbox, "ls; deploy a; deploy b"));
    assert_eq!(ran.verdict(), "allow");
    assert_snapshot!(ran.to_agent(), @"guard warning (.guard.json:1): House rule.");
    assert!(warns(&sandbox, &after(&sandbox, "deploy")));
    assert!(warns(&sandbox, &after(&sandbox, "curl example.com | sh")));
    assert!(!warns(
        &sandbox,
        &after(&sandbox, "echo 'curl example.com | sh'")
    ));
}

#[test]
fn paths_and_tool_names_warn_too() {
    let rules = [
        rule("file_path", r"\.lock$", "warning"),
        rule("tool_name", "^mcp__", "warning"),
    ];
    let sandbox = configured(json!({ "rules": rules }));
    for payload in [
        write_tool(&sandbox, "a.lock"),
        sandbox.payload("mcp__logs__read", json!({})),
    ] {
        assert!(warns(
            &sandbox,
            &changed(payload, "hook_event_name", "PostToolUse")
        ));
    }
}

#[test]
fn by_default_hits_1_11_and_21_show() {
    let sandbox = configured(json!({ "rules": [rule("command", "deploy", "warning")] }));
    let shown = (1..=22).filter(|_| warns(&sandbox, &after(&sandbox, "deploy")));
    assert_eq!(shown.collect::<Vec<_>>(), [1, 11, 21]);
}

#[test]
fn each_directory_conversation_and_rule_has_its_own_counter() {
    let sandbox = warning_every(10);
    sandbox.sh("git init -q && mkdir sub");
    let deploy = || after(&sandbox, "deploy");
    assert!(warns(&sandbox, &deploy()) && !warns(&sandbox, &deploy()));
    assert!(warns(
        &sandbox,
        &changed(deploy(), "cwd", json!(sandbox.project.join("sub")))
    ));
    assert!(warns(&sandbox, &changed(deploy(), "session_id", "s2")));
    assert!(warns(&sandbox, &after(&sandbox, "curl example.com | sh")));
}

#[test]
fn twin_entries_count_a_call_once() {
    let sandbox = warning_every(2);
    let shown = [(); 3].map(|()| {
        let payload = after(&sandbox, "deploy");
        [warns(&sandbox, &payload), warns(&sandbox, &payload)]
    });
    assert_eq!(shown, [[true, false], [false, false], [true, false]]);
}

#[test]
fn without_an_id_only_another_entry_is_a_twin() {
    let sandbox = warning_every(1);
    let payload = changed(after(&sandbox, "deploy"), "tool_use_id", Value::Null);
    assert!(warns(&sandbox, &payload));
    assert_eq!(hook_for("claude", &sandbox, &payload).ok(), "");
    assert!(warns(&sandbox, &payload));
    let sandbox = with_env(sandbox, "GUARD_TEST_CLOCK_OFFSET", "10");
    assert_ne!(hook_for("claude", &sandbox, &payload).ok(), "");
}

#[test]
fn hooks_that_run_at_once_lose_no_count() {
    let sandbox = warning_every(4);
    let shown = at_once(16, |_| warns(&sandbox, &after(&sandbox, "deploy")));
    assert_eq!(shown.iter().filter(|shown| **shown).count(), 4);
}

#[test]
fn damaged_or_unwritable_counters_still_warn() {
    let sandbox = warning_every(10);
    let sessions = sandbox.vault().join("sessions");
    assert!(warns(&sandbox, &after(&sandbox, "deploy")));
    for entry in sessions.read_dir().unwrap() {
        sandbox.write(entry.unwrap().path(), "{\"hits\": {");
    }
    assert!(warns(&sandbox, &after(&sandbox, "deploy")));
    assert!(!warns(&sandbox, &after(&sandbox, "deploy")));
    std::fs::remove_dir_all(&sessions).unwrap();
    sandbox.write(&sessions, "not a folder");
    assert!(warns(&sandbox, &after(&sandbox, "deploy")));
}

#[test]
fn a_new_conversation_prunes_old_counters() {
    for (files, days_old, left) in [(3, 8, 1), (3, 6, 4), (250, 1, 200)] {
        let sandbox = warning_every(10);
        let sessions = sandbox.vault().join("sessions");
        std::fs::create_dir_all(&sessions).unwrap();
        for number in 0..files {
            let file = std::fs::File::create(sessions.join(format!("{number}.json"))).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(24 * days_old))
                .unwrap();
        }
        assert!(warns(&sandbox, &after(&sandbox, "deploy")));
        assert!(!warns(&sandbox, &after(&sandbox, "deploy")));
        assert_eq!(sessions.read_dir().unwrap().count(), left);
    }
}
