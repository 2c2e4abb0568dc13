//! `guard install --project --shared`.

use super::{bare_machine, json_in, put_guard_on_path};
use crate::sandbox::{GUARD, Sandbox, run};

const SHARE: [&str; 4] = ["install", "claude", "--project", "--shared"];
const COMMITTED: &str = ".claude/settings.json
.claude/skills/guard-mod/.claude-plugin/plugin.json
.claude/skills/guard-mod/hooks/guard.js
.claude/skills/guard-mod/hooks/hooks.json
.claude/skills/guard/SKILL.md
";

#[track_caller]
fn assert_is_shared(sandbox: &Sandbox) {
    assert_eq!(sandbox.sh("git add -A; git ls-files"), COMMITTED);
    assert!(
        COMMITTED
            .lines()
            .all(|it| !sandbox.read(it).contains(GUARD))
    );
    assert!(!sandbox.project.join(".claude/settings.local.json").exists());
}

#[test]
fn a_teammate_is_guarded_by_the_committed_entries_or_works_on_without_guard() {
    let author = bare_machine();
    let said = author.guard(&SHARE).ok();
    assert!(said.contains("commit .claude/settings.json, "), "{said}");
    assert_is_shared(&author);
    author.sh("git commit -qm hooks");

    let teammate = bare_machine();
    teammate.sh(&format!("git pull -q {:?}", author.project));
    let settings = json_in(&teammate, ".claude/settings.json");
    let entry = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str();
    let verdict = || {
        let call = teammate.payload("Bash", serde_json::json!({ "command": "git reset --hard" }));
        run(
            teammate.command("sh").args(["-c", entry.unwrap()]),
            call.to_string(),
        )
        .verdict()
    };
    assert_eq!(verdict(), "allow");
    put_guard_on_path(&teammate);
    assert_eq!(verdict(), "deny");
}

#[test]
fn it_takes_the_place_of_personal_entries_and_a_later_install_keeps_it() {
    let sandbox = bare_machine();
    let excludes = sandbox.read(".git/info/exclude");
    sandbox.guard(&SHARE[..3]).ok();
    sandbox.guard(&SHARE).ok();
    assert_is_shared(&sandbox);
    sandbox.guard(&SHARE[..3]).ok();
    assert_is_shared(&sandbox);
    assert_eq!(sandbox.read(".git/info/exclude"), excludes);
    sandbox.guard(&["uninstall", "claude", "--project"]).ok();
    assert!(!sandbox.project.join(".claude").exists());
}

#[test]
fn files_that_git_ignores_are_named() {
    let sandbox = bare_machine();
    sandbox.write(".gitignore", ".claude/skills/\n");
    let said = sandbox.guard(&SHARE).ok();
    assert!(
        said.contains("git ignores .claude/skills/guard-mod and "),
        "{said}"
    );
}

#[test]
fn it_needs_project() {
    let ran = bare_machine().guard(&["install", "claude", "--shared"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("--project"));
}
