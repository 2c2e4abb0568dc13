//! `guard check`.

use insta::assert_snapshot;

use super::*;

#[test]
fn it_explains_a_denial() {
    let sandbox = Sandbox::shop();
    let ran = sandbox.guard(&["check", "cd src && sudo git reset --hard"]);
    assert_eq!(ran.code, Some(1));
    assert_snapshot!(stable(&sandbox, &ran.stdout), @"");
}

#[test]
fn it_explains_exemptions_warnings_and_config_problems() {
    let rules = [rule("command", "stash", "warning")];
    let sandbox = shop_with(json!({ "safePatterns": ["stash drop"], "rules": rules, "strict": 1 }));
    let shown = sandbox.guard(&["check", "git stash drop"]).ok();
    assert_snapshot!(stable(&sandbox, &shown), @"");
}

#[test]
fn its_json_holds_the_trace() {
    let sandbox = Sandbox::shop();
    let command = "git branch -D topic # OVERRIDE: merged by squash";
    let shown = sandbox.guard(&["check", command, "--json"]).ok();
    assert_snapshot!(stable(&sandbox, &shown), @"");
}

#[test]
fn it_agrees_with_the_hook_and_writes_nothing() {
    let commands = [
        "",
        "ls",
        "rm draft.txt",
        "rm \"$FILE\"",
        "rm -r \"$DIR\"",
        "rm -rf notes",
        "rm -rf notes # OVERRIDE: moved",
        "rm -rf \"$DIR\" # OVERRIDE: moved",
        "cat .env # OVERRIDE: check the port",
        "git reset --hard; echo '",
    ];
    let sandbox = Sandbox::shop();
    let checked = commands.map(|command| sandbox.guard(&["check", "--json", command]));
    assert!(!sandbox.vault().exists());
    assert_eq!(sandbox.sh("git for-each-ref refs/guard"), "");
    for (command, ran) in commands.iter().zip(checked) {
        let verdict = sandbox.ask(command).verdict();
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!(report["verdict"], verdict, "{command}");
        assert_eq!(ran.code, Some(i32::from(verdict != "allow")), "{command}");
    }
}

#[test]
fn it_escapes_control_characters() {
    let shown = Sandbox::shop()
        .guard(&["check", "rm -rf 'a\u{1b}[2J\rb'"])
        .stdout;
    assert!(shown.contains(r"a\u{1b}[2J\rb") && !shown.contains(['\u{1b}', '\r']));
}
