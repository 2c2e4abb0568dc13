use serde_json::{Value, json};

use super::{HOSTS, denial, hook, payload};
use crate::sandbox::Sandbox;

#[test]
fn a_payload_that_is_no_call_is_denied_with_the_cause() {
    let sandbox = Sandbox::empty();
    for host in HOSTS {
        for (input, cause) in [
            ("", "not a JSON object"),
            ("git status", "not a JSON object"),
            ("[]", "not a JSON object"),
            ("{\"tool_name\": \"Ba", "not a JSON object"),
            (&"{\"a\":".repeat(9999), "recursion limit"),
            ("{}", "is missing"),
        ] {
            let reason = denial(host, &hook(&sandbox, host, input).reply());
            assert!(reason.unwrap().contains(cause), "{host}: {input}");
        }
    }
}

#[test]
fn a_known_tool_with_bad_arguments_is_denied() {
    let sandbox = Sandbox::empty();
    for (tool, input, cause) in [
        ("Bash", json!({}), "`command` is missing"),
        ("Bash", Value::Null, "`command` is missing"),
        (
            "Bash",
            json!({ "command": ["ls"] }),
            "`command` is not a string",
        ),
        (
            "Read",
            json!({ "file_path": 7 }),
            "`file_path` is not a string",
        ),
        (
            "Write",
            json!({ "file_path": "a", "content": {} }),
            "`content` is not a string",
        ),
        (
            "Grep",
            json!({ "path": [1] }),
            "`path` is not a list of strings",
        ),
        ("Glob", json!({}), "`pattern` is missing"),
    ] {
        let ran = sandbox.hook(&sandbox.payload(tool, input));
        assert_eq!(ran.verdict(), "deny");
        assert!(ran.to_agent().contains(cause), "{ran:?}");
    }
    let unknown = sandbox.payload("mcp__db__query", json!(7));
    assert!(sandbox.hook(&unknown).reply().is_null());
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let sandbox = Sandbox::empty();
    let call = payload(&sandbox, "claude/PreToolUse-Read").replace('\n', "\r\n");
    assert_eq!(
        hook(&sandbox, "claude", &format!("\u{feff}{call}")).ok(),
        ""
    );
}

#[test]
fn a_payload_over_the_limit_is_denied_before_a_tool_and_only_then() {
    let sandbox = Sandbox::empty();
    let huge = "x".repeat(17 << 20);
    let write = sandbox.payload("Write", json!({ "file_path": "a", "content": huge }));
    let write = write.to_string();
    let ran = hook(&sandbox, "claude", &write);
    assert_eq!(ran.verdict(), "deny");
    assert!(ran.to_agent().contains("16 MB"));
    let ran = hook(
        &sandbox,
        "claude",
        &write.replacen("PreToolUse", "PostToolUse", 1),
    );
    assert_eq!(ran.verdict(), "allow");
}

#[test]
fn a_failure_never_blocks_a_prompt_or_a_stop() {
    let sandbox = Sandbox::empty();
    for fixture in [
        "claude/UserPromptSubmit",
        "claude/Stop",
        "codex/UserPromptSubmit",
        "gemini/BeforeAgent",
        "gemini/AfterAgent",
        "copilot/userPromptSubmitted",
        "copilot/agentStop",
        "opencode/chat.message",
    ] {
        let whole = payload(&sandbox, fixture);
        let cut_off = whole.trim_end().strip_suffix('}').unwrap();
        let reply = hook(&sandbox, fixture.split('/').next().unwrap(), cut_off).reply();
        let keys: Vec<_> = reply.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["systemMessage"], "{fixture}");
    }
}

#[test]
fn half_of_a_surrogate_pair_is_only_text() {
    let sandbox = Sandbox::empty();
    let reply_to = |command: &str| {
        let call = sandbox
            .payload("Bash", json!({ "command": command }))
            .to_string();
        hook(
            &sandbox,
            "claude",
            &call.replace("CUT", r"\ud83d\ude00\\ud83d\ud83d"),
        )
        .ok()
    };
    assert_eq!(reply_to("echo 'CUT'"), "");
    assert!(reply_to("rm -rf 'CUT'").contains("rm -rf '😀\\\\ud83d\u{fffd}'"));
}
