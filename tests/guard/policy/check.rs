//! `guard check`.

use insta::assert_snapshot;

use super::*;

#[test]
fn it_explains_a_denial() {
    let sandbox = Sandbox::shop();
    let ran = sandbox.guard(&["check", "cd src && sudo git reset --hard"]);
    assert_eq!(ran.code, Some(1));
    assert_snapshot!(stable(&sandbox, &ran.stdout), @r"
    Runs:     cd src
    Runs:     git reset --hard  (in ~/code/shop/src)
    Finding:  git.reset-hard (destructive) on sudo git reset --hard
              git reset --hard throws away uncommitted work.
              Instead: `git stash`
    At stake: edits in 2 files (src/main.rs, src/util.rs)
    Verdict:  would be denied: it is destructive and has no override
    ");
}

#[test]
fn it_explains_exemptions_warnings_and_config_problems() {
    let rules = [rule("command", "stash", "warning")];
    let sandbox = shop_with(json!({ "safePatterns": ["stash drop"], "rules": rules, "strict": 1 }));
    let shown = sandbox.guard(&["check", "git stash drop"]).ok();
    assert_snapshot!(stable(&sandbox, &shown), @r#"
    Runs:     git stash drop
    Finding:  git.stash-drop (destructive) on git stash drop
              a dropped stash may be the only copy of its work.
              Exempted by safePatterns at USER_CONFIG:1
    At stake: 2 stashes (On main: newer idea, On main: older idea)
    After:    guard warning (USER_CONFIG:1): House rule.
    Config:   USER_CONFIG:1: "strict" must be true or false
    Verdict:  would run: what it changes is saved quietly first
    "#);
}

#[test]
fn its_json_holds_the_trace() {
    let sandbox = Sandbox::shop();
    let command = "git branch -D topic # OVERRIDE: merged by squash";
    let shown = sandbox.guard(&["check", command, "--json"]).ok();
    assert_snapshot!(stable(&sandbox, &shown), @r#"
    {
      "verdict": "allow",
      "why": "it is overridden (merged by squash)",
      "snapshot": "override",
      "atStake": "branch topic with 1 commit that is on no other branch",
      "parsed": true,
      "invocations": [
        {
          "command": "git branch -D topic",
          "source": "git branch -D topic",
          "directory": "~/code/shop",
          "remote": false
        }
      ],
      "findings": [
        {
          "rule": "git.branch-delete",
          "origin": null,
          "class": "destructive",
          "subject": "git branch -D topic",
          "invocation": 0,
          "reason": "git branch -D deletes a branch even if its commits are on no other.",
          "instead": "`git branch -d topic`, which refuses when commits would be lost",
          "exemptedBy": null
        }
      ],
      "warnings": [],
      "problems": []
    }
    "#);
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
