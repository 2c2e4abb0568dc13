//! Reading and merging the files, exemptions, and what is said about them.

use insta::assert_snapshot;

use super::*;

const DEPLOY: &str = r#"{
  "rules": [
    { "match": "command", "pattern": "deploy", "message": "Ask first.", "severity": "error" }
  ]
}
"#;

#[test]
fn lists_add_up_across_the_three_files_and_the_last_value_wins() {
    let sandbox = Sandbox::shop();
    let config = |name, overrides| {
        json!({ "rules": [rule("command", name, "error")], "override": overrides }).to_string()
    };
    sandbox.write(sandbox.user_config(), config("one", "off"));
    sandbox.write(".guard.json", config("two", "comment"));
    sandbox.write(".claude/command-guard.json", config("three", "ask"));
    for command in ["one", "two", "three"] {
        let in_subfolder = changed(
            bash(&sandbox, command),
            "cwd",
            json!(sandbox.project.join("src")),
        );
        assert_eq!(sandbox.hook(&in_subfolder).verdict(), "deny");
    }
    assert_eq!(sandbox.ask("one # OVERRIDE: it is fine").verdict(), "ask");
}

#[test]
fn the_folder_that_claude_code_started_in_has_a_say() {
    let sandbox = Sandbox::shop();
    sandbox.write("src/.claude/command-guard.json", DEPLOY);
    assert_eq!(sandbox.ask("deploy").verdict(), "allow");
    let package = sandbox.project.join("src");
    let sandbox = with_env(sandbox, "CLAUDE_PROJECT_DIR", package.to_str().unwrap());
    assert_eq!(sandbox.ask("deploy").verdict(), "deny");
}

#[test]
fn a_bom_crlf_or_an_empty_file_reads_like_a_clean_one() {
    let sandbox = Sandbox::empty();
    sandbox.write(".guard.json", DEPLOY);
    let clean = sandbox.ask("deploy").ok();
    assert!(clean.contains("(.guard.json:3): Ask first."));
    sandbox.write(
        ".guard.json",
        format!("\u{feff}{}", DEPLOY.replace('\n', "\r\n")),
    );
    assert_eq!(sandbox.ask("deploy").ok(), clean);
    sandbox.write(".guard.json", DEPLOY.replace("error", " Error"));
    assert_eq!(sandbox.ask("deploy").ok(), clean);
    for empty in ["", " \r\n", "\u{feff}", "{}"] {
        sandbox.write(".guard.json", empty);
        assert_eq!(sandbox.ask("deploy").ok(), "");
    }
}

#[test]
fn a_broken_file_warns_on_every_call_and_the_rest_still_applies() {
    let sandbox = Sandbox::shop();
    sandbox.write(".guard.json", "{\n  \"strict\": true,,\n}");
    sandbox.write(".claude/command-guard.json", DEPLOY);
    for (command, verdict) in [
        ("ls", "allow"),
        ("deploy", "deny"),
        ("git stash drop", "deny"),
    ] {
        let ran = sandbox.ask(command);
        assert_eq!(ran.verdict(), verdict);
        for told in [ran.to_agent(), to_person(&ran)] {
            assert!(told.contains(".guard.json:2:18: not valid JSON"), "{told}");
        }
    }
}

#[test]
fn comments_and_trailing_commas_cost_no_rule() {
    let sandbox = Sandbox::empty();
    let config = r#"// House rules
{
  /* "strict": true, */
  "rules": [
    { "match": "command", "pattern": "//prod", "message": "No.", "severity": "error", }, // why
  ],
}"#;
    sandbox.write(".guard.json", config);
    assert_eq!(sandbox.ask("deploy ssh://prod").verdict(), "deny");
    assert_eq!(sandbox.ask("ls .env").stdout, "");
}

#[test]
fn each_kind_of_mistake_is_named_with_its_line() {
    let sandbox = Sandbox::empty();
    let mut told = String::new();
    for content in [
        &b"{\n\"rules\": [{\"pattern\": \"a\\s\"}]}"[..],
        b"{\n/* note\n}",
        b"[]",
        b"{\n\"rule\": []}",
        b"{\n\"strict\": \"yes\",\n\"override\": \"never\",\n\"warningThrottle\": 1.5}",
        b"{\"disable\": [\n\"git.reset\",\n7]}",
        b"{\"safePatterns\": [\n\"(a\",\n\"[z-a]\",\n\"(a)\\\\2\",\n\"\"]}",
        b"{\"rules\": [\n{\"match\": \"path\", \"pattern\": \"a\"},\n\"a\"]}",
        b"{\"secrets\": {\n\"deny\": \"*.pem\"},\n\"snapshots\": {}}",
    ] {
        sandbox.write(".guard.json", content);
        for line in sandbox.ask("ls").to_agent().lines().skip(1) {
            told.extend([line.trim(), "\n"]);
        }
    }
    assert_snapshot!(told, @r#"
    .guard.json:2:25: not valid JSON (invalid escape; in JSON, a regex's \s is written \\s). The whole file is ignored
    .guard.json:2:1: not valid JSON (unterminated comment block). The whole file is ignored
    .guard.json:1: the config must be an object
    .guard.json:2: unknown key "rule" (the config takes $schema, rules, safePatterns, warningThrottle, disable, override, secrets, commitGuard, strict, snapshots)
    .guard.json:2: "strict" must be true or false
    .guard.json:3: "override" must be one of "auto", "comment", "ask", "off"
    .guard.json:4: "warningThrottle" must be a whole number, 0 or more
    .guard.json:3: each entry of "disable" must be a string with text in it
    .guard.json:2: no built-in rule is called "git.reset" (`guard rules` lists them)
    .guard.json:5: each entry of "safePatterns" must be a string with text in it
    .guard.json:2: the regex (a is broken: Opening parenthesis without closing parenthesis
    .guard.json:3: the regex [z-a] is broken: invalid character class range, the start must be <= the end
    .guard.json:4: the regex (a)\2 is broken: Invalid back reference to group 2
    .guard.json:2: the rule has no "severity"
    .guard.json:2: "match" must be one of "command", "file_path", "tool_name"
    .guard.json:3: a rule must be an object
    .guard.json:2: "deny" must be a list
    .guard.json:3: "snapshots" counts only in the user's config
    "#);
}

#[test]
fn a_broken_rule_leaves_its_neighbours_working() {
    let rules = [
        rule("command", "(deploy", "error"),
        rule("command", "publish", "error"),
    ];
    let sandbox = configured(json!({ "rules": rules, "colour": true }));
    assert_eq!(sandbox.ask("deploy").verdict(), "allow");
    assert_eq!(sandbox.ask("publish").verdict(), "deny");
}

#[test]
fn a_pipe_or_a_huge_file_is_not_read() {
    let sandbox = Sandbox::empty();
    sandbox.sh("mkfifo .guard.json");
    sandbox.write(".claude/command-guard.json", vec![b' '; 2 << 20]);
    assert_snapshot!(sandbox.ask("ls").to_agent(), @r"
    guard's config has 2 problems. Its other rules still apply.
      .guard.json: not a regular file. The whole file is ignored
      .claude/command-guard.json: larger than 1.00 MiB. The whole file is ignored
    ");
}

#[test]
fn an_exempt_command_runs_after_a_save_that_must_succeed() {
    for config in [
        json!({ "disable": ["files.rm-rf"] }),
        json!({ "safePatterns": ["^RM -rf "] }),
    ] {
        let sandbox = shop_with(config);
        assert_eq!(sandbox.ask("rm -rf notes").ok(), "");
        assert_eq!(kinds(&sandbox), ["quiet"]);
        assert_eq!(sandbox.ask("rm -rf \"$DIR\"").verdict(), "ask");
        assert_eq!(
            sandbox.ask("rm -rf notes; git stash drop").verdict(),
            "deny"
        );
    }
}

#[test]
fn only_the_user_can_switch_off_self_protection() {
    let command = "echo {} > .guard.json";
    for config in [
        json!({ "disable": ["guard.config"] }),
        json!({ "safePatterns": ["."] }),
    ] {
        let sandbox = configured(config.clone());
        assert_eq!(sandbox.ask(command).verdict(), "deny");
        sandbox.write(sandbox.user_config(), config.to_string());
        assert_eq!(sandbox.ask(command).verdict(), "allow");
    }
}

#[test]
fn a_project_cannot_change_snapshot_limits() {
    let sandbox = Sandbox::shop();
    sandbox.write(".guard.json", r#"{"snapshots": {"maxBytes": 1}}"#);
    assert_eq!(sandbox.ask("rm -r notes").verdict(), "allow");
    assert_eq!(kinds(&sandbox), ["quiet"]);
}

#[test]
fn secrets_and_strict_reach_the_rules() {
    let secrets = json!({ "deny": ["*.pem"], "allow": [".env.test"] });
    let sandbox = shop_with(json!({ "secrets": secrets, "strict": true }));
    let commands = ["cat tls.pem", "cat .env.test", "echo 'git reset --hard'"];
    let verdicts = commands.map(|command| sandbox.ask(command).verdict());
    assert_eq!(verdicts, ["deny", "allow", "deny"]);
}

#[test]
fn the_person_hears_once_a_conversation_that_the_project_loosens_a_rule() {
    let sandbox = configured(json!({ "disable": ["git.clean"], "strict": false }));
    sandbox.write(
        sandbox.user_config(),
        r#"{"strict": true, "safePatterns": ["make"]}"#,
    );
    let first = sandbox.ask("ls");
    assert_snapshot!(to_person(&first), @"guard: this project's config loosens the rules: .guard.json:1 disables git.clean, .guard.json:1 turns off strict.");
    assert_eq!(first.to_agent(), "");
    assert_eq!(sandbox.ask("ls").ok(), "");
    let elsewhere = sandbox.hook(&changed(bash(&sandbox, "ls"), "session_id", "../s2"));
    assert_eq!(to_person(&elsewhere), to_person(&first));

    for config in [
        r#"{"safePatterns": ["x"]}"#,
        r#"{"secrets": {"allow": [".env"]}}"#,
    ] {
        sandbox.write(".guard.json", config);
        assert!(
            to_person(&sandbox.ask("ls")).contains("loosens"),
            "{config}"
        );
    }
    sandbox.write(".guard.json", r#"{"override": "off", "commitGuard": true}"#);
    assert_eq!(sandbox.ask("ls").ok(), "");
}

#[test]
fn the_person_hears_once_a_conversation_that_guard_is_disabled() {
    let sandbox = with_env(Sandbox::empty(), "GUARD_DISABLE", "1");
    let mut told = at_once(8, |_| to_person(&sandbox.ask("ls")));
    told.retain(|note| !note.is_empty());
    assert_snapshot!(told.join("\n"), @"guard: GUARD_DISABLE is set, so destructive commands run after a snapshot, and secrets are not protected.");
}
