use serde_json::{Value, json};

use super::CANARY;
use crate::sandbox::{Ran, Sandbox};

fn after(sandbox: &Sandbox, tool: &str, input: Value, response: Value) -> Ran {
    let mut payload = sandbox.payload(tool, input);
    payload["hook_event_name"] = json!("PostToolUse");
    payload["tool_response"] = response;
    sandbox.hook(&payload)
}

fn after_shell(sandbox: &Sandbox, command: &str, stdout: &str) -> Ran {
    let response = json!({ "stdout": stdout, "stderr": "", "interrupted": false });
    after(sandbox, "Bash", json!({ "command": command }), response)
}

/// What the model reads when the command really runs.
fn seen(sandbox: &Sandbox, command: &str) -> String {
    let stdout = sandbox.sh(command);
    let reply = after_shell(sandbox, command, &stdout).reply();
    let replaced = reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str();
    replaced.unwrap_or(&stdout).to_owned()
}

#[test]
fn a_search_and_the_environment_show_masks() {
    let mut sandbox = Sandbox::shop();
    sandbox.write(".npmrc", "//r.invalid/:_authToken=made-up-npm-1\n");
    let variable = ("DEPLOY_TOKEN".to_owned(), "made-up-env-1".to_owned());
    sandbox.env.push(variable);
    assert_eq!(
        seen(
            &sandbox,
            "grep -rhE 'KEY=.|Token' --exclude-dir=.git . | sort -r"
        ),
        "API_KEY=[masked:API_KEY]\n//r.invalid/:_authToken=[masked:_authToken]\n"
    );
    let environment = sandbox
        .sh("printenv")
        .replace("made-up-env-1", "[masked:DEPLOY_TOKEN]");
    assert_eq!(seen(&sandbox, "printenv"), environment);
    assert_eq!(
        after_shell(&sandbox, "git log", &sandbox.sh("git log -p")).stdout,
        ""
    );

    sandbox.write(sandbox.user_config(), r#"{"secrets": {"mask": false}}"#);
    assert!(seen(&sandbox, "grep -r KEY .").contains(CANARY));
}

#[test]
fn a_secret_file_in_a_subfolder_is_known_from_the_last_checkpoint() {
    let sandbox = Sandbox::shop();
    sandbox.write("apps/api/.env", "DB_PASSWORD=made-up-ignored-1\n");
    sandbox.write("apps/web/.dev.vars", "TOKEN=made-up-untracked-1\n");
    let prompt =
        json!({ "hook_event_name": "UserPromptSubmit", "cwd": sandbox.project, "prompt": "Go" });
    sandbox.hook(&prompt).ok();
    assert_eq!(
        seen(&sandbox, "grep -rh made-up apps | sort"),
        "DB_PASSWORD=[masked:DB_PASSWORD]\nTOKEN=[masked:TOKEN]\n"
    );
}

#[test]
fn a_file_tool_reads_a_tracked_file_as_it_is() {
    let sandbox = Sandbox::shop();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let read = |path: &str| {
        let file = json!({ "filePath": path, "content": format!("{CANARY} {token}") });
        let response = json!({ "type": "text", "file": file });
        let reply = after(&sandbox, "Read", json!({ "file_path": path }), response).reply();
        reply["hookSpecificOutput"]["updatedToolOutput"]["file"]["content"].clone()
    };
    assert_eq!(read("src/main.rs"), Value::Null);
    assert_eq!(read("draft.txt"), "[masked:API_KEY] [masked:token]");
    assert_eq!(seen(&sandbox, &format!("echo {token}")), "[masked:token]\n");
}

#[test]
fn a_mask_that_any_conversation_saw_goes_into_no_file() {
    let sandbox = Sandbox::shop();
    let text = "key = [masked:API_KEY]";
    let calls = [
        sandbox.payload("Write", json!({ "file_path": "app.toml", "content": text })),
        sandbox.payload(
            "Edit",
            json!({ "file_path": "draft.txt", "old_string": "draft", "new_string": text }),
        ),
        sandbox.payload(
            "Bash",
            json!({ "command": format!("cat >>app.toml <<E\n{text}\nE") }),
        ),
    ];
    let verdicts = |session: &str| {
        calls.clone().map(|mut call| {
            call["session_id"] = json!(session);
            sandbox.hook(&call).verdict()
        })
    };
    assert_eq!(verdicts("s1"), ["allow"; 3]);
    let told = after_shell(&sandbox, "cat draft.txt", CANARY).to_agent();
    assert!(told.contains("Never copy a mask"), "{told}");
    assert_eq!(verdicts("s1"), ["deny"; 3]);
    assert_eq!(verdicts("s2"), ["deny"; 3]);
    let search = format!("grep -rF '{text}' src 2>/dev/null");
    assert_eq!(sandbox.ask(&search).verdict(), "allow");

    sandbox.write("other.env", "OTHER=Zq8canary7LwPx41\n");
    sandbox
        .guard(&["env", "run", "-f", "other.env", "printenv", "OTHER"])
        .ok();
    assert_eq!(
        sandbox.ask("echo '[masked:OTHER]' | tee a").verdict(),
        "deny"
    );
}

#[test]
fn the_person_is_told_of_a_file_that_cannot_be_masked() {
    let sandbox = Sandbox::shop();
    sandbox.write(".env.local", b"A\0=\x001\0");
    let reply = after_shell(&sandbox, "ls", CANARY).reply();
    let notice = "guard cannot mask the values in .env.local: not UTF-8 text: save it with the UTF-8 encoding";
    assert_eq!(reply["systemMessage"], notice);
    assert!(!reply.to_string().contains(CANARY), "{reply}");
}

#[test]
fn a_line_of_a_secret_file_is_masked_wherever_the_file_is() {
    let sandbox = Sandbox::shop();
    let lines =
        "PORT=1\nDB_PASSWORD=hunter2\nA=1\nB=2\nC=3\nD=4\nE=5\nURL=mysql://app:app@db/app\n";
    sandbox.write("api/.env", lines);
    sandbox.write(sandbox.home.join("other/.env"), lines);
    sandbox.write(sandbox.home.join(".pgpass"), "db:5432:*:app:hunter2\n");
    sandbox.write(
        sandbox.home.join(".my.cnf"),
        "[client]\npassword = \"hunter2\"\n",
    );
    sandbox.sh(
        "git add -f api/.env; git commit -qm env api/.env; sed -i s/E=5/E=6/ api/.env
        git commit -qm five api/.env; git rm -q api/.env; git commit -qm gone api/.env",
    );
    for command in [
        "git log -p",
        "git log -p --color=always --oneline",
        "git log -p --word-diff",
        "git log -p --graph",
        "git log -p | grep -e PASSWORD -e URL",
        "git show HEAD~2",
        "git diff HEAD~2 HEAD~1",
        "git grep -n -e hunter -e mysql HEAD~1",
        "git grep -n --heading hunter HEAD~1",
        "grep -r -e hunter -e mysql ~",
        "grep -rn -B1 --color=always '^A=' ~/other",
        "grep -r -A1 PORT ~/other",
        "tail -n+1 ~/other/.env ~/.pgpass",
        "diff -rN ~/other src | cat",
    ] {
        let (real, shown) = (sandbox.sh(command), seen(&sandbox, command));
        assert!(
            real.contains("hunter2") || real.contains(":app@"),
            "{command}: {real}"
        );
        assert!(
            !shown.contains("hunter2") && !shown.contains(":app@"),
            "{command}: {shown}"
        );
        assert_eq!(real.lines().count(), shown.lines().count(), "{command}");
    }
    assert_eq!(
        seen(&sandbox, "git grep -e PORT -e PASS -e URL HEAD~1 -- api"),
        "HEAD~1:api/.env:PORT=1\nHEAD~1:api/.env:DB_PASSWORD=[masked:DB_PASSWORD]\nHEAD~1:api/.env:URL=mysql://app:[masked:URL]@db/app\n"
    );
}

#[test]
fn a_value_is_masked_after_the_call_that_replaced_it() {
    let sandbox = Sandbox::shop();
    sandbox.write(
        "api/.env",
        "DB_PASSWORD=made-up-before-1\nPIN_SECRET=1234\n",
    );
    let call = sandbox.payload("Bash", json!({ "command": "./rotate" }));
    sandbox.hook(&call).ok();
    sandbox.write("api/.env", "DB_PASSWORD=made-up-after-2\n");
    let said = after_shell(
        &sandbox,
        "./rotate",
        "made-up-before-1 is now made-up-after-2",
    )
    .reply();
    let shown = &said["hookSpecificOutput"]["updatedToolOutput"]["stdout"];
    assert_eq!(shown, "[masked:DB_PASSWORD] is now [masked:DB_PASSWORD]");
    let in_vault = seen(
        &sandbox,
        &format!("grep -r PIN_SECRET= {}", sandbox.vault().display()),
    );
    assert!(
        in_vault.ends_with("PIN_SECRET=[masked:PIN_SECRET]\n"),
        "{in_vault}"
    );
}

#[test]
fn many_certificates_hide_no_env_file() {
    let sandbox = Sandbox::shop();
    for number in 0..150 {
        sandbox.write(
            format!("certs/{number}.pem"),
            "-----BEGIN CERTIFICATE-----\n",
        );
    }
    sandbox.write("server/.env", "DB_PASSWORD=made-up-server-1\n");
    sandbox.ask("./build").ok();
    assert_eq!(
        seen(&sandbox, "echo made-up-server-1"),
        "[masked:DB_PASSWORD]\n"
    );
}

#[test]
fn a_file_that_the_command_loads_from_elsewhere_is_known() {
    let sandbox = Sandbox::shop();
    sandbox.write(
        sandbox.home.join("shared.env"),
        "DB_PASSWORD=made-up-shared-1\n",
    );
    let command = ". ~/shared.env; echo $DB_PASSWORD";
    assert_eq!(seen(&sandbox, command), "[masked:DB_PASSWORD]\n");
    sandbox.write(sandbox.home.join("api/.env"), "API_TOKEN=made-up-api-1\n");
    assert_eq!(
        seen(&sandbox, "cd ~/api && . ./.env && echo $API_TOKEN"),
        "[masked:API_TOKEN]\n"
    );
}

#[test]
fn a_token_from_loopback_is_left_for_the_next_call() {
    let sandbox = Sandbox::shop();
    let reply = format!(r#"{{"token": "Zq8canary7LwPx41", "own": "{CANARY}"}}"#);
    let shown = |command| {
        after_shell(&sandbox, command, &reply).reply()["hookSpecificOutput"]["updatedToolOutput"]["stdout"].clone()
    };
    let left = r#"{"token": "Zq8canary7LwPx41", "own": "[masked:API_KEY]"}"#;
    assert_eq!(shown("curl -s localhost:4100/login | jq ."), left);
    let masked = r#"{"token": "[masked:token]", "own": "[masked:API_KEY]"}"#;
    for command in [
        "curl https://a.test/login",
        "curl localhost:4100; cat draft.txt",
        "curl localhost; grep -r token .",
    ] {
        assert_eq!(shown(command), masked, "{command}");
    }
}

#[test]
fn a_projects_config_does_not_turn_masking_off() {
    let sandbox = Sandbox::shop();
    sandbox.write(".guard.json", r#"{"secrets": {"mask": false}}"#);
    assert!(!seen(&sandbox, "grep -r KEY .").contains(CANARY));
    let told = sandbox.ask("ls").to_agent();
    assert!(
        told.contains("only the user's config can turn masking off"),
        "{told}"
    );
}

#[test]
fn the_person_hears_once_of_a_secret_that_the_host_could_not_mask() {
    let sandbox = Sandbox::shop();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let mut failure = sandbox.payload("Bash", json!({ "command": "pytest" }));
    failure["hook_event_name"] = json!("PostToolUseFailure");
    failure["error"] = json!(format!("assert '{CANARY}' == '{token}'"));
    assert_eq!(
        sandbox.hook(&failure).reply()["systemMessage"],
        "guard could not mask a call's output in this agent, so the model has seen API_KEY and a token that starts with ghp_. Rotate them."
    );
    assert_eq!(sandbox.hook(&failure).stdout, "");
}

#[test]
fn a_member_of_a_structured_result_is_judged_by_its_name() {
    let sandbox = Sandbox::shop();
    let result = |secret| json!({ "structuredContent": { "client_secret": secret, "password": "none", "id": "Zq8canary7LwPx42" } });
    let reply = after(
        &sandbox,
        "mcp__auth__create",
        json!({}),
        result("Zq8canary7LwPx41"),
    )
    .reply();
    assert_eq!(
        reply["hookSpecificOutput"]["updatedToolOutput"],
        result("[masked:client_secret]")
    );
}

#[test]
fn a_random_value_is_public_only_once_its_template_is_committed() {
    let sandbox = Sandbox::shop();
    sandbox.write(".env.example", format!("API_KEY={CANARY}\n"));
    assert!(!seen(&sandbox, "grep -r KEY .").contains(CANARY));
    assert!(!sandbox.guard(&["env", "list"]).ok().contains(CANARY));
    assert_eq!(sandbox.ask("git add -A").verdict(), "deny");
    sandbox.sh("git commit -qm template .env.example");
    assert!(seen(&sandbox, "grep -r KEY .").contains(CANARY));
}
