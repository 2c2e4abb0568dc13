//! Cursor, VS Code and Kiro. None was run: these tests start the installed entries as each editor's
//! documentation says that it does, and read the answer the same way.

use serde_json::{Value, json};

use super::doctor::assert_reports;
use super::{bare_machine, hook, json_in, payload, put_guard_on_path};
use crate::sandbox::{GUARD, Ran, Sandbox, run};

const CURSOR_FILE: &str = ".cursor/hooks.json";
const VS_CODE_FILE: &str = ".copilot/hooks/guard.json";
const KIRO_FILE: &str = ".kiro/hooks/guard.json";
const EDITORS: [&str; 3] = ["cursor", "vscode", "kiro"];

fn shell_tool(editor: &str) -> &'static str {
    match editor {
        "cursor" => "Shell",
        "vscode" => "run_in_terminal",
        _ => "execute_bash",
    }
}

fn fixture_in(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&payload(sandbox, name)).unwrap()
}

/// The events before and after a call.
fn events(sandbox: &Sandbox, editor: &str, tool: &str, input: &Value) -> [Value; 2] {
    let names = match editor {
        "cursor" => ["preToolUse", "postToolUse"],
        _ => ["PreToolUse", "PostToolUse"],
    };
    names.map(|name| {
        let mut event = fixture_in(sandbox, &format!("{editor}/{name}-{}", shell_tool(editor)));
        event["tool_name"] = tool.into();
        event["tool_input"] = input.clone();
        event
    })
}

fn send(sandbox: &Sandbox, editor: &str, event: &Value) -> Ran {
    let entry = if editor == "vscode" {
        "copilot"
    } else {
        editor
    };
    hook(sandbox, entry, &event.to_string())
}

/// "deny", "ask", or "none" for no opinion, as the editor reads it.
#[track_caller]
fn verdict(editor: &str, ran: &Ran) -> String {
    if ran.code == Some(2) {
        return "deny".to_owned();
    }
    let decision = match editor {
        "cursor" => ran.reply()["permission"].clone(),
        "vscode" => ran.reply()["hookSpecificOutput"]["permissionDecision"].clone(),
        // Kiro would give the model whatever is printed.
        _ => ran.reply(),
    };
    decision.as_str().unwrap_or("none").to_owned()
}

#[test]
fn each_kind_of_tool_is_judged() {
    let sandbox = Sandbox::shop();
    let patch = "*** Begin Patch\n*** Delete File: .env\n*** End Patch";
    let url = format!("file://{}/.env", sandbox.project.display());
    let reset = json!({ "command": "git reset --hard" });
    let drop_table = json!({ "sql": "DROP TABLE orders" });
    let src = sandbox.project.join("src");
    let denied = json!([
        ["cursor", "Shell", reset],
        ["cursor", "ReadFile", { "path": ".env" }],
        ["cursor", "Grep", { "pattern": "KEY", "glob": ".env" }],
        ["cursor", "Write", { "file_path": ".guard.json", "content": "{}" }],
        ["cursor", "ApplyPatch", patch],
        ["cursor", "ApplyPatch", { "patch": patch }],
        ["cursor", "ApplyPatch", { "file_path": ".env", "patch": "@@\n-a\n+b" }],
        ["cursor", "Delete", { "file_path": ".env" }],
        ["cursor", "MCP:query", drop_table],
        ["vscode", "send_to_terminal", reset],
        ["vscode", "create_and_run_task", { "workspaceFolder": src, "task": { "command": "git restore main.rs" } }],
        ["vscode", "read_file", { "filePath": url }],
        ["vscode", "file_search", { "query": "**/.env" }],
        ["vscode", "edit_notebook_file", { "filePath": ".env", "newCode": ["a"] }],
        ["vscode", "apply_patch", { "input": patch }],
        ["vscode", "mcp_postgres_query", drop_table],
        ["kiro", "execute_bash", { "command": "git restore main.rs", "cwd": "src" }],
        ["kiro", "execute_bash", { "command": "cat .env # OVERRIDE: asked to" }],
        ["kiro", "execute_pwsh", { "command": "Remove-Item -Recurse -Force src" }],
        ["kiro", "control_bash_process", { "action": "start", "command": "git clean -fd" }],
        ["kiro", "read_file", { "path": ".env" }],
        ["kiro", "read_files", { "paths": ["README.md", ".env"] }],
        ["kiro", "grep_search", { "query": "KEY", "includePattern": "**/.env" }],
        ["kiro", "fs_write", { "path": ".guard.json", "text": "{}" }],
        ["kiro", "fs_append", { "path": ".env", "text": "A=1" }],
        ["kiro", "str_replace", { "path": ".env", "oldStr": "a", "newStr": "b" }],
        ["kiro", "delete_file", { "targetFile": ".env" }],
        ["kiro", "smart_relocate", { "sourcePath": "README.md", "destinationPath": ".guard.json" }],
        ["kiro", "mcp_postgres_query", drop_table],
        ["kiro", "@postgres/query", drop_table],
        ["kiro", "fs_read", { "operations": [{ "mode": "Line", "path": ".env" }] }],
        ["kiro", "read", { "path": ".env" }],
        ["kiro", "fs_write", { "command": "create", "path": ".env", "file_text": "" }],
        ["kiro", "use_aws", { "service_name": "rds", "operation_name": "delete_db_instance", "parameters": { "db-instance-identifier": "shop", "skip-final-snapshot": "" } }],
    ]);
    let passed = json!([
        ["cursor", "Shell", { "command": "git status" }],
        ["cursor", "ApplyPatch", "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch"],
        ["vscode", "run_in_terminal", { "command": "git status" }],
        ["vscode", "list_dir", { "path": src }],
        ["vscode", "memory", { "command": "delete", "path": "/memories/a.md" }],
        ["kiro", "execute_bash", { "command": "git status", "cwd": null }],
        ["kiro", "control_bash_process", { "action": "stop", "terminalId": "3" }],
        ["kiro", "grep_search", { "query": ".env" }],
        ["kiro", "use_aws", { "service_name": "rds", "operation_name": "describe-db-instances" }],
    ]);
    for (cases, expected) in [(denied, "deny"), (passed, "none")] {
        for case in cases.as_array().unwrap() {
            let [editor, tool] = [0, 1].map(|at| case[at].as_str().unwrap());
            let ran = send(
                &sandbox,
                editor,
                &events(&sandbox, editor, tool, &case[2])[0],
            );
            assert_eq!(verdict(editor, &ran), expected, "{case}: {ran:?}");
            assert!(!format!("{ran:?}").contains("could not check"), "{ran:?}");
        }
    }
}

#[test]
fn what_each_kind_of_tool_changes_can_be_undone() {
    let patch = "*** Begin Patch\n*** Delete File: plan.txt\n*** End Patch";
    let cases = json!([
        ["cursor", "Shell", { "command": "./tidy" }, "rm plan.txt"],
        ["cursor", "ApplyPatch", patch, "rm plan.txt"],
        ["cursor", "Delete", { "file_path": "plan.txt" }, "rm plan.txt"],
        ["vscode", "run_in_terminal", { "command": "./tidy" }, "rm plan.txt"],
        ["vscode", "run_task", { "id": "tidy" }, "rm plan.txt"],
        ["vscode", "create_file", { "filePath": "plan.txt", "content": "" }, ": >plan.txt"],
        ["kiro", "execute_bash", { "command": "./tidy" }, "rm plan.txt"],
        ["kiro", "fs_write", { "path": "plan.txt", "text": "" }, ": >plan.txt"],
        ["kiro", "delete_file", { "targetFile": "plan.txt" }, "rm plan.txt"],
        ["kiro", "mcp_box_tidy", {}, "rm plan.txt"],
    ]);
    for case in cases.as_array().unwrap() {
        let [editor, tool, effect] = [0, 1, 3].map(|at| case[at].as_str().unwrap());
        let sandbox = Sandbox::shop();
        sandbox.write("plan.txt", "the only copy\n");
        let [before, after] = events(&sandbox, editor, tool, &case[2]);
        assert_eq!(verdict(editor, &send(&sandbox, editor, &before)), "none");
        sandbox.sh(effect);
        send(&sandbox, editor, &after).ok();
        sandbox.guard(&["undo"]).ok();
        assert_eq!(sandbox.read("plan.txt"), "the only copy\n", "{case}");
    }
}

/// Starts the entry for this event in one of the editor's files, as the editor would.
fn start_entry(sandbox: &Sandbox, editor: &str, event: &Value) -> Ran {
    let file = |name| json_in(sandbox, sandbox.home.join(name));
    let command = match editor {
        "cursor" => {
            let name = event["hook_event_name"].as_str().unwrap();
            file(CURSOR_FILE)["hooks"][name][0]["command"].clone()
        }
        "vscode" => file(VS_CODE_FILE)["hooks"]["preToolUse"][0]["bash"].clone(),
        _ => file(KIRO_FILE)["hooks"][0]["action"]["command"].clone(),
    };
    let command = command.as_str().unwrap();
    // Cursor's CLI appends the payload to the command.
    let (command, stdin) = match editor {
        "cursor" => (format!("{command} <<'END'\n{event}\nEND"), String::new()),
        _ => (command.to_owned(), event.to_string()),
    };
    run(sandbox.command("sh").args(["-c", &command]), stdin)
}

#[test]
fn the_installed_entries_deny_and_go_on_denying_when_guard_is_gone() {
    let sandbox = bare_machine();
    put_guard_on_path(&sandbox);
    sandbox.write(".env", "KEY=dummy\n");
    sandbox.guard(&[&["install"], &EDITORS[..]].concat()).ok();
    let running = |editor, command: &str| {
        let input = json!({ "command": command });
        let mut event = events(&sandbox, editor, shell_tool(editor), &input)[0].clone();
        if editor == "cursor" {
            event["hook_event_name"] = "beforeShellExecution".into();
            event["command"] = command.into();
        }
        start_entry(&sandbox, editor, &event)
    };
    for editor in EDITORS {
        assert_eq!(running(editor, "ls").ok(), "", "{editor}");
        let ran = running(editor, "git reset --hard");
        assert_eq!(verdict(editor, &ran), "deny");
        let reason = if editor == "kiro" {
            ran.stderr
        } else {
            ran.stdout
        };
        assert!(reason.contains("git.reset-hard"), "{reason}");
    }
    let read = fixture_in(&sandbox, "cursor/beforeReadFile");
    let reply = start_entry(&sandbox, "cursor", &read).reply();
    assert_eq!(reply["permission"], "deny");
    assert!(reply["user_message"].as_str().unwrap().contains(".env"));

    std::fs::remove_file(sandbox.home.join("bin/guard")).unwrap();
    for editor in EDITORS {
        assert_eq!(running(editor, "ls").code, Some(2), "{editor}");
    }
}

#[test]
fn install_finds_each_editor_and_uninstall_leaves_no_entry() {
    let sandbox = bare_machine();
    sandbox.sh("mkdir ~/.cursor ~/.vscode ~/.kiro");
    let said = sandbox.guard(&["install"]).ok();
    assert_eq!(said.matches("guard has never run in").count(), 3, "{said}");
    let again = sandbox.guard(&["install"]).ok();
    assert!(!again.contains("  installed in"), "{again}");
    assert_eq!(
        json_in(&sandbox, sandbox.home.join(KIRO_FILE))["hooks"][0],
        json!({
            "name": "guard PreToolUse", "trigger": "PreToolUse", "timeout": 120,
            "action": { "type": "command", "command": format!("{GUARD} hook --host kiro || exit 2") },
        })
    );
    let report = sandbox.guard(&["doctor"]).ok();
    for editor in EDITORS {
        let is_proof = |line: &str| line.starts_with("ok") && line.contains(&format!(" {editor} "));
        assert!(report.lines().any(is_proof), "{report}");
    }
    let said = sandbox.guard(&["uninstall"]).ok();
    assert!(!said.contains("was not installed"), "{said}");
    for file in [CURSOR_FILE, VS_CODE_FILE, KIRO_FILE] {
        assert!(!sandbox.home.join(file).exists(), "{file}");
    }
}

#[test]
fn kiros_other_hooks_stay_and_doctor_sees_one_switched_off() {
    let sandbox = bare_machine();
    put_guard_on_path(&sandbox);
    let lint = json!({ "name": "lint", "trigger": "Stop", "action": { "type": "command", "command": "lint" } });
    let theirs = format!("{:#}", json!({ "version": "v1", "hooks": [lint] }));
    sandbox.write(KIRO_FILE, &theirs);
    sandbox.guard(&["install", "kiro", "--project"]).ok();
    let installed = json_in(&sandbox, KIRO_FILE);
    for (key, value, problem) in [
        ("enabled", json!(false), "switched off"),
        ("matcher", json!("shell"), "only `shell`"),
        ("trigger", json!("Manual"), "no PreToolUse entry"),
    ] {
        let mut changed = installed.clone();
        changed["hooks"][1][key] = value;
        sandbox.write(KIRO_FILE, changed.to_string());
        assert_reports(&sandbox, problem, "guard install kiro --project");
    }
    sandbox.write(KIRO_FILE, &theirs);
    sandbox.guard(&["install", "kiro", "--project"]).ok();
    sandbox.guard(&["uninstall", "kiro", "--project"]).ok();
    assert_eq!(sandbox.read(KIRO_FILE), theirs);
}

#[test]
fn doctor_reads_vs_codes_switches() {
    let sandbox = bare_machine();
    put_guard_on_path(&sandbox);
    sandbox.sh("mkdir ~/.vscode");
    sandbox.guard(&["install", "vscode", "--project"]).ok();
    sandbox.guard(&["doctor"]).ok();
    let users = sandbox.home.join(".config/Code/User/settings.json");
    sandbox.write(users, "{ // mine\n\"chat.useHooks\": false }");
    assert_reports(&sandbox, "turns off chat.useHooks", "remove that key");
    sandbox.write(".vscode/settings.json", r#"{"chat.useHooks": true}"#);
    sandbox.guard(&["doctor"]).ok();
    let locations = json!({ "chat.hookFilesLocations": { ".github/hooks": false } });
    sandbox.write(".vscode/settings.json", locations.to_string());
    assert_reports(&sandbox, "for .github/hooks", "remove that key");
}

#[test]
fn the_agent_cannot_switch_an_editors_hooks_off_unnoticed() {
    let sandbox = bare_machine();
    let install = [&["install", "--project"], &EDITORS[..]].concat();
    sandbox.guard(&install).ok();
    let commented = sandbox.home.join(".config/Code/User/settings.json");
    sandbox.write(&commented, "{\n// mine\n\"editor.tabSize\": 2\n}\n");
    sandbox.write(".vscode/settings.json", "{\n\"editor.tabSize\": 2\n}\n");
    let size = "\"editor.tabSize\": 2";
    let locations = "\"chat.hookFilesLocations\": {\n\".github/hooks\": false\n}";
    let cases = json!([
        [
            KIRO_FILE,
            "\"trigger\": \"PreToolUse\"",
            "\"trigger\": \"Manual\"",
            "ask"
        ],
        [
            KIRO_FILE,
            "\"timeout\"",
            "\"enabled\": false, \"timeout\"",
            "ask"
        ],
        [KIRO_FILE, "\"v1\"", "\"v0\"", "ask"],
        [CURSOR_FILE, "beforeReadFile", "afterFileEdit", "ask"],
        [
            ".vscode/settings.json",
            size,
            "\"chat.useHooks\": false",
            "ask"
        ],
        [".vscode/settings.json", size, locations, "ask"],
        [
            ".vscode/settings.json",
            size,
            "\"editor.tabSize\": 4",
            "none"
        ],
        [commented, size, "\"chat.useHooks\": false", "ask"],
        [commented, size, locations, "ask"],
        [commented, size, "\"editor.tabSize\": 4", "none"],
    ]);
    let verdict_on = |editor, tool, input: Value| {
        let [before, _] = events(&sandbox, editor, tool, &input);
        verdict(editor, &send(&sandbox, editor, &before))
    };
    for case in cases.as_array().unwrap() {
        let edit = json!({ "filePath": case[0], "oldString": case[1], "newString": case[2] });
        let verdict = verdict_on("vscode", "replace_string_in_file", edit);
        assert_eq!(verdict, case[3], "{case}");
    }
    for (id, expected) in [("guard", "deny"), ("lint", "none")] {
        let verdict = verdict_on("kiro", "createHook", json!({ "id": id }));
        assert_eq!(verdict, expected);
    }
    let removal = json!({ "command": "rm .github/hooks/guard.json" });
    assert_eq!(verdict_on("vscode", "run_in_terminal", removal), "deny");
}

#[test]
fn a_call_through_two_entries_is_saved_and_logged_once() {
    for editor in EDITORS {
        let sandbox = Sandbox::shop();
        let input = json!({ "command": "git reset --hard # OVERRIDE: start again" });
        let [before, _] = events(&sandbox, editor, shell_tool(editor), &input);
        send(&sandbox, editor, &before).ok();
        let mut second = sandbox.command(GUARD);
        second.arg("hook");
        if editor == "kiro" {
            // Your entry and the project's differ in their command lines.
            second.arg("--host=kiro");
        }
        run(&mut second, before.to_string()).ok();
        for listing in ["log", "list"] {
            let listed = sandbox.guard(&[listing]).ok();
            let count = listed.matches("git reset --hard").count();
            assert_eq!(count, 1, "{editor}: {listed}");
        }
    }
}

#[test]
fn claudes_entry_does_not_rely_on_a_cursor_project_entry_that_may_not_run() {
    let sandbox = Sandbox::shop();
    sandbox.guard(&["install", "cursor", "--project"]).ok();
    let input = json!({ "command": "git reset --hard" });
    let [before, _] = events(&sandbox, "cursor", "Shell", &input);
    assert_eq!(
        verdict("cursor", &send(&sandbox, "cursor", &before)),
        "none"
    );
    assert_eq!(verdict("cursor", &sandbox.hook(&before)), "deny");
    sandbox.guard(&["install", "cursor"]).ok();
    assert_eq!(verdict("cursor", &sandbox.hook(&before)), "none");
}

#[test]
fn cursor_judges_a_file_in_the_workspace_folder_that_holds_it() {
    let sandbox = Sandbox::shop();
    let mut read = fixture_in(&sandbox, "cursor/beforeReadFile");
    read["workspace_roots"] = json!([sandbox.home.join("other"), sandbox.project]);
    let cursor = guard::host::named("cursor").unwrap();
    let call = guard::host::parse(cursor, read.to_string().as_bytes()).unwrap();
    assert_eq!(call.cwd, sandbox.project);
}

#[test]
fn a_loss_reaches_the_agent_where_the_editor_passes_it_on() {
    let lose_plan = |editor, change: fn(&mut Value)| {
        let sandbox = Sandbox::shop();
        sandbox.write("plan.txt", "the only copy\n");
        let input = json!({ "command": "./tidy" });
        let [before, mut after] = events(&sandbox, editor, shell_tool(editor), &input);
        change(&mut after);
        send(&sandbox, editor, &before).ok();
        sandbox.sh("rm plan.txt");
        let ran = send(&sandbox, editor, &after);
        (sandbox, ran)
    };
    let (_, ran) = lose_plan("vscode", |_| {});
    assert!(ran.to_agent().contains("plan.txt"), "{ran:?}");

    let (sandbox, ran) = lose_plan("kiro", |_| {});
    assert!(ran.ok().contains("plan.txt"));
    let prompt = fixture_in(&sandbox, "kiro/UserPromptSubmit");
    assert!(send(&sandbox, "kiro", &prompt).ok().contains("plan.txt"));
    assert_eq!(send(&sandbox, "kiro", &prompt).ok(), "");

    let (sandbox, ran) = lose_plan("cursor", |after| {
        after["hook_event_name"] = "postToolUseFailure".into();
    });
    assert_eq!(ran.ok(), "");
    let next = fixture_in(&sandbox, "cursor/postToolUse-Shell");
    let note = send(&sandbox, "cursor", &next).reply()["additional_context"].to_string();
    assert!(note.contains("plan.txt"), "{note}");
}

#[test]
fn vs_code_is_sent_back_by_its_last_message_and_kiro_never() {
    let sandbox = Sandbox::shop();
    sandbox.write(sandbox.user_config(), r#"{"commitGuard": true}"#);
    let transcript = sandbox.home.join("GitHub.copilot-chat/s1.jsonl");
    let mut stop = fixture_in(&sandbox, "vscode/Stop");
    stop["transcript_path"] = json!(transcript);
    for (said, decision) in [("Done.", json!("block")), ("UNCOMMITTED_OK", Value::Null)] {
        let message = json!({ "type": "assistant.message", "data": { "content": said } });
        sandbox.write(&transcript, format!("{message}\n"));
        let reply = send(&sandbox, "vscode", &stop).reply();
        assert_eq!(reply["hookSpecificOutput"]["decision"], decision);
    }
    let stop = fixture_in(&sandbox, "kiro/Stop");
    assert_eq!(send(&sandbox, "kiro", &stop).ok(), "");
}

#[test]
fn a_call_that_cannot_be_read_is_denied_with_the_cause() {
    let sandbox = Sandbox::empty();
    for editor in EDITORS {
        let [before, _] = events(&sandbox, editor, shell_tool(editor), &json!({}));
        let ran = send(&sandbox, editor, &before);
        assert_eq!(verdict(editor, &ran), "deny");
        assert!(
            format!("{ran:?}").contains("`command` is missing"),
            "{ran:?}"
        );
    }
}
