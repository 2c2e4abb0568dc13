//! Prompts, and the agent's attempt to finish.

use insta::assert_snapshot;

use super::*;

fn event(sandbox: &Sandbox, name: &str) -> Value {
    json!({ "session_id": "s1", "cwd": sandbox.project, "hook_event_name": name })
}

fn prompt(sandbox: &Sandbox, text: &str) -> Ran {
    sandbox.hook(&changed(event(sandbox, "UserPromptSubmit"), "prompt", text))
}

fn stop(sandbox: &Sandbox, message: &str, repeated: bool) -> Ran {
    let payload = changed(event(sandbox, "Stop"), "last_assistant_message", message);
    sandbox.hook(&changed(payload, "stop_hook_active", repeated))
}

#[test]
fn a_prompt_that_attaches_a_secret_is_blocked_and_its_text_is_not_logged() {
    let sandbox = Sandbox::shop();
    let ran = prompt(&sandbox, "private words about @.env");
    assert_eq!(ran.verdict(), "deny");
    assert_snapshot!(stable(&sandbox, &ran.to_agent()), @r"
    BLOCKED by guard (secrets.env-file): this prompt would send .env to the model.
    Name the file without the @ and do not attach it. If it holds no secret, add it to secrets.allow in guard's config.
    ");
    let log = sandbox.guard(&["log", "--json"]).ok();
    assert!(log.contains(".env") && !log.contains("private words"));
    assert_eq!(prompt(&sandbox, "is .env ignored? see @README.md").ok(), "");
}

#[test]
fn config_or_the_variable_lets_such_a_prompt_through() {
    for sandbox in [
        shop_with(json!({ "disable": ["secrets.env-file"] })),
        shop_with(json!({ "secrets": { "allow": [".env"] } })),
        with_env(Sandbox::shop(), "GUARD_DISABLE", "1"),
    ] {
        assert_eq!(prompt(&sandbox, "see @.env").verdict(), "allow");
    }
}

#[test]
fn a_prompt_or_a_shell_call_that_will_run_takes_a_checkpoint() {
    type Call = fn(&Sandbox) -> Ran;
    let calls: [(Call, usize); 3] = [
        (|sandbox| prompt(sandbox, "go on"), 1),
        (|sandbox| sandbox.ask("./script.sh"), 1),
        (|sandbox| sandbox.ask("git reset --hard"), 0),
    ];
    for (call, checkpoints) in calls {
        let sandbox = Sandbox::shop();
        call(&sandbox).ok();
        assert_eq!(json_list(&sandbox, "list").len(), checkpoints);
        assert_eq!(kinds(&sandbox), [""; 0]);
    }
}

#[test]
fn commit_guard_sends_the_agent_back_once() {
    let sandbox = shop_with(json!({ "commitGuard": true }));
    let ran = stop(&sandbox, "Done.", false);
    assert_eq!(ran.verdict(), "deny");
    assert_snapshot!(ran.to_agent(), @r"
    guard (commitGuard): there are uncommitted changes in 4 files (draft.txt, notes/todo.md, src/main.rs and 1 more).
    Commit your work. If it should stay uncommitted, say why and include UNCOMMITTED_OK in your last message.
    ");
    assert_eq!(stop(&sandbox, "Done.", true).ok(), "");
    assert_eq!(
        stop(&sandbox, "Left for review. UNCOMMITTED_OK", false).ok(),
        ""
    );
    sandbox.sh("git add -A && git commit -qm all");
    assert_eq!(stop(&sandbox, "Done.", false).ok(), "");
}

#[test]
fn commit_guard_is_silent_by_default_and_outside_a_repository() {
    for sandbox in [Sandbox::shop(), configured(json!({ "commitGuard": true }))] {
        assert_eq!(stop(&sandbox, "Done.", false).ok(), "");
    }
}
