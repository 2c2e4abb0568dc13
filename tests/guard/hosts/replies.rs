use std::fmt::Write;

use serde_json::json;

use super::{HOSTS, denial, hook, payload};
use crate::sandbox::{Sandbox, fixture};

fn dirty_project() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.sh("git init -q; mkdir sub; echo hello >a.txt; echo X=dummy >.env; echo .env >.git/info/exclude");
    sandbox
}

fn transcript(host: &str) -> String {
    let (plain, objecting) = (dirty_project(), dirty_project());
    let rule = |severity, message| json!({ "match": "tool_name", "pattern": ".", "severity": severity, "message": message });
    let rules = [rule("error", "No tools."), rule("warning", "Careful.")];
    let config =
        json!({ "rules": rules, "warningThrottle": 1, "commitGuard": true, "override": "off" });
    objecting.write(objecting.user_config(), config.to_string());

    let files = fixture(&format!("hosts/{host}")).read_dir().unwrap();
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.sort();
    let mut text = String::new();
    for file in files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let captured = std::fs::read(&file).unwrap();
        let call = guard::host::parse(guard::host::named(host).unwrap(), &captured).unwrap();
        // OpenCode's payloads name no folder, so the current one stands in.
        let call = format!("{call:?}").replace(env!("CARGO_MANIFEST_DIR"), ".");
        writeln!(text, "{name}\n  {call}").unwrap();
        for (label, sandbox) in [("plain", &plain), ("objecting", &objecting)] {
            let ran = hook(sandbox, host, &payload(sandbox, &format!("{host}/{name}")));
            let reply = match ran.code {
                Some(2) if ran.stdout.is_empty() => format!("exit 2, {:?}", ran.stderr),
                _ => ran.ok(),
            };
            let reply = reply.replace(sandbox.home.to_str().unwrap(), "~");
            writeln!(text, "{}", format!("  {label}: {reply}").trim_end()).unwrap();
        }
    }
    text
}

#[test]
fn each_payload_gets_its_exact_reply() {
    for host in HOSTS.into_iter().chain(["vscode", "kiro"]) {
        insta::with_settings!({ snapshot_path => fixture("hosts"), prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(host, transcript(host));
        });
    }
}

const SHELL_CALLS: [(&str, &str); 6] = [
    ("claude", "claude/PreToolUse-Bash"),
    ("opencode", "opencode/tool.execute.before-bash"),
    ("codex", "codex/PreToolUse-Bash"),
    ("gemini", "gemini/BeforeTool-run_shell_command"),
    ("copilot", "copilot/preToolUse-bash"),
    ("cursor", "cursor/preToolUse-Shell"),
];

fn running(sandbox: &Sandbox, fixture: &str, command: &str) -> String {
    payload(sandbox, fixture).replace("echo hi # OVERRIDE: because I said so", command)
}

#[test]
fn a_host_that_cannot_ask_denies_instead() {
    let sandbox = dirty_project();
    for (host, fixture) in SHELL_CALLS {
        let call = running(&sandbox, fixture, "cat .env # OVERRIDE: the user said so");
        let ran = hook(&sandbox, host, &call);
        let can_ask = matches!(host, "claude" | "copilot");
        assert_eq!(ran.stdout.contains("\"ask\""), can_ask, "{ran:?}");
        assert_eq!(denial(host, &ran.reply()).is_some(), !can_ask, "{ran:?}");
    }
}

#[test]
fn other_hosts_get_their_own_reply_through_claudes_entry() {
    let sandbox = dirty_project();
    for (host, fixture) in SHELL_CALLS.into_iter().filter(|it| it.0 != "opencode") {
        let reply = hook(
            &sandbox,
            "claude",
            &running(&sandbox, fixture, "git reset --hard"),
        )
        .reply();
        assert!(denial(host, &reply).unwrap().contains("git.reset-hard"));
    }
    let read = payload(&sandbox, "copilot/claude-format.PreToolUse-Read").replace("a.txt", ".env");
    let reply = hook(&sandbox, "claude", &read).reply();
    assert!(denial("claude", &reply).unwrap().contains("(secret"));
}

#[test]
fn a_patch_is_judged_by_each_file_that_it_names() {
    let sandbox = dirty_project();
    for (host, fixture) in [
        ("codex", "codex/PreToolUse-apply_patch"),
        ("opencode", "opencode/tool.execute.before-apply_patch"),
        ("copilot", "copilot/preToolUse-apply_patch"),
    ] {
        for header in [
            "Add File: p.txt\\n+x\\n*** Delete File: .env",
            "Update File: .env\\n*** Move to: p.txt",
            "Update File: a.txt\\n*** Move to: .env",
        ] {
            let call = payload(&sandbox, fixture).replace("Add File: p.txt", header);
            let reason = denial(host, &hook(&sandbox, host, &call).reply());
            assert!(reason.unwrap().contains("(secret"), "{host}: {header}");
        }
    }
}

#[test]
fn each_glob_in_a_grep_list_is_judged() {
    let sandbox = dirty_project();
    for (glob, verdict) in [
        ("*.js,*.env", "deny"),
        ("*.js .env", "deny"),
        ("*.{js,ts} *.md", "allow"),
    ] {
        let call = sandbox.payload("Grep", json!({ "pattern": "KEY", "glob": glob, "-C": 1 }));
        assert_eq!(sandbox.hook(&call).verdict(), verdict, "{glob}");
    }
}

#[test]
fn gemini_hears_of_a_snapshot_once_after_the_call() {
    let sandbox = dirty_project();
    let send = |event| {
        let fixture = format!("gemini/{event}-run_shell_command");
        let call = running(&sandbox, &fixture, "git clean -fd # OVERRIDE: start afresh");
        hook(&sandbox, "gemini", &call).reply()
    };
    let before = send("BeforeTool");
    assert!(
        before["systemMessage"]
            .as_str()
            .unwrap()
            .contains("guard restore")
    );
    let undo = |note: &serde_json::Value| {
        note.as_str()
            .unwrap()
            .rsplit_once("Undo: ")
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(
        undo(&send("AfterTool")["hookSpecificOutput"]["additionalContext"]),
        undo(&before["systemMessage"])
    );
    assert!(send("AfterTool").is_null());
}

#[test]
fn copilots_last_message_comes_from_its_transcript() {
    let sandbox = dirty_project();
    sandbox.write(sandbox.user_config(), r#"{"commitGuard": true}"#);
    let transcript = sandbox.home.join("events.jsonl");
    let stop =
        json!({ "cwd": sandbox.project, "stopReason": "end_turn", "transcriptPath": transcript });
    let said = |text| json!({ "type": "assistant.message", "data": { "content": text } });
    for (earlier, last, sent_back) in [
        ("Hm.", "UNCOMMITTED_OK", false),
        ("UNCOMMITTED_OK", "Done.", true),
    ] {
        sandbox.write(
            &transcript,
            format!("{}\n{}\n{{}}\n", said(earlier), said(last)),
        );
        let reply = hook(&sandbox, "copilot", &stop.to_string()).reply();
        assert_eq!(reply["decision"] == "block", sent_back);
    }
}

#[test]
fn copilots_transcript_is_awaited() {
    let sandbox = dirty_project();
    sandbox.write(sandbox.user_config(), r#"{"commitGuard": true}"#);
    let transcript = sandbox.home.join("events.jsonl");
    let said = |text, time| json!({ "type": "assistant.message", "timestamp": time, "data": { "content": text } });
    let earlier = said("Hm.", "1970-01-01T00:00:01Z");
    let last = said("UNCOMMITTED_OK", "1970-01-01T00:00:02Z");
    sandbox.write(&transcript, format!("{earlier}\n"));
    let stop = json!({ "cwd": sandbox.project, "timestamp": 2000, "stopReason": "end_turn", "transcriptPath": transcript });
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(500));
            sandbox.write(&transcript, format!("{earlier}\n{last}\n"));
        });
        assert_eq!(hook(&sandbox, "copilot", &stop.to_string()).ok(), "");
    });
}
