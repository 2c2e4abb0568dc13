use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{HOSTS, bare_machine, json_in, put_guard_on_path};
use crate::sandbox::{GUARD, fixture, run};

/// Kimi Code reads no hooks from a project.
fn project_hosts() -> Vec<&'static str> {
    HOSTS.into_iter().filter(|host| *host != "kimi").collect()
}

#[test]
fn claude_gets_the_absolute_path_and_fails_closed_only_before_a_tool() {
    let sandbox = bare_machine();
    put_guard_on_path(&sandbox);
    sandbox.guard(&["install", "claude"]).ok();
    let command = format!("{}/bin/guard hook", sandbox.home.display());
    let plain = json!([{ "hooks": [{ "type": "command", "command": command, "timeout": 120 }] }]);
    let mut closed = plain.clone();
    closed[0]["hooks"][0]["onFailure"] = json!("block");
    assert_eq!(
        json_in(&sandbox, sandbox.home.join(".claude/settings.json")),
        json!({ "hooks": {
            "PreToolUse": closed, "PostToolUse": plain, "PostToolUseFailure": plain,
            "UserPromptSubmit": plain, "Stop": plain, "SessionEnd": plain,
        }})
    );
}

#[test]
fn the_plugin_hooks_the_same_events_as_install() {
    let sandbox = bare_machine();
    sandbox.guard(&["install", "claude"]).ok();
    let mut installed = json_in(&sandbox, sandbox.home.join(".claude/settings.json"));
    for (event, groups) in installed["hooks"].as_object_mut().unwrap() {
        groups[0]["hooks"][0]["command"] = json!(format!(
            "sh \"${{CLAUDE_PLUGIN_ROOT}}/hooks/run-guard.sh\" {event}"
        ));
    }
    installed["modules"] = json!(["./claude/mod.js"]);
    assert_eq!(json_in(&sandbox, fixture("../hooks/hooks.json")), installed);
    for manifest in [
        "../.claude-plugin/plugin.json",
        "../hooks/opencode/package.json",
    ] {
        assert_eq!(
            json_in(&sandbox, fixture(manifest))["version"],
            env!("CARGO_PKG_VERSION")
        );
    }
}

const THEIRS: &str = r#"{
    "zebra": 1e3,
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "tdd-guard hook"}]}
        ],
        "Notification": []
    },
    "apple": ["\u00e9", 12345678901234567890123]
}
"#;

#[test]
fn other_settings_come_back_byte_for_byte() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".claude/settings.json");
    for theirs in [
        THEIRS.to_owned(),
        THEIRS
            .replace("\n", "")
            .replace(' ', "")
            .replace("guardhook", "guard hook"),
        "{\n  \"hooks\": {\"PreToolUse\":[{\"command\": \"tdd-guard hook\"}]},\n  \"a\": 1\n}\n"
            .to_owned(),
        "{ \"hooks\": { \"Stop\": [\n  {\"command\": \"tdd-guard hook\"} ] } }".to_owned(),
        "{\"hooks\": {\"Stop\": [\n  {\"command\": \"tdd-guard hook\"}\n]}}".to_owned(),
        format!("\u{feff}{}", THEIRS.replace('\n', "\r\n")),
    ] {
        sandbox.write(&file, &theirs);
        sandbox.guard(&["install", "claude"]).ok();
        let installed = sandbox.read(&file);
        assert!(installed.contains("tdd-guard hook") && installed.contains("UserPromptSubmit"));
        assert!(
            sandbox
                .guard(&["install", "claude"])
                .ok()
                .contains("already installed")
        );
        assert_eq!(sandbox.read(&file), installed);
        sandbox.guard(&["uninstall", "claude"]).ok();
        assert_eq!(sandbox.read(&file), theirs);
    }
}

#[test]
fn geminis_comments_survive() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".gemini/settings.json");
    let theirs = "{\n  // dark is easier\n  \"theme\": \"dark\"\n}\n";
    sandbox.write(&file, theirs);
    sandbox.guard(&["install", "gemini"]).ok();
    assert!(sandbox.read(&file).contains("\"timeout\": 120000"));
    sandbox.guard(&["uninstall", "gemini"]).ok();
    assert_eq!(sandbox.read(&file), theirs);
}

#[test]
fn an_old_entry_is_replaced_and_its_neighbour_kept() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".claude/settings.json");
    let handlers = json!([{ "command": "'/old place/guard'", "args": [] }, { "command": "/old/guard", "args": ["hook"] }]);
    sandbox.write(
        &file,
        json!({ "hooks": { "Stop": [{ "hooks": handlers }] } }).to_string(),
    );
    sandbox.guard(&["install", "claude"]).ok();
    let text = sandbox.read(&file);
    assert!(
        text.contains("/old place/") && !text.contains("/old/"),
        "{text}"
    );
}

#[test]
fn a_linked_file_stays_a_link_and_keeps_its_mode() {
    let sandbox = bare_machine();
    sandbox.sh("cd; mkdir .claude dots; echo {} >dots/real; chmod 600 dots/real; ln -s real dots/hop; ln -s ../dots/hop .claude/settings.json");
    sandbox.guard(&["install", "claude"]).ok();
    let real = sandbox.home.join("dots/real");
    assert!(sandbox.home.join(".claude/settings.json").is_symlink());
    assert!(sandbox.read(&real).contains("PreToolUse"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.guard(&["uninstall", "claude"]).ok();
    assert_eq!(
        json_in(&sandbox, sandbox.home.join(".claude/settings.json")),
        json!({})
    );
}

#[test]
fn an_unreadable_file_is_left_alone_and_the_other_hosts_go_ahead() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".claude/settings.json");
    for (content, cause) in [
        (&b"{\n\"a\": 1,\n}"[..], "line 3"),
        (b"[]", "JSON object"),
        (b"{\"hooks\": []}", "`hooks` is not an object"),
        (b"{\"hooks\": {\"Stop\": {}}}", "`hooks.Stop` is not a list"),
        (b"{\"hooks\": {}, \"hooks\": {}}", "a key twice"),
        (b"{\0}\0", "not valid JSON"),
    ] {
        sandbox.write(&file, content);
        let ran = sandbox.guard(&["install", "claude", "codex"]);
        assert_eq!(ran.code, Some(1));
        assert!(
            ran.stderr.contains("settings.json") && ran.stderr.contains(cause),
            "{ran:?}"
        );
        assert!(ran.stdout.contains("type /hooks and trust"));
        assert_eq!(std::fs::read(&file).unwrap(), content);
    }
}

#[test]
fn with_no_host_named_those_present_are_used() {
    let sandbox = bare_machine();
    let ran = sandbox.guard(&["install"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("found no agent"));
    sandbox.sh("mkdir ~/.gemini; ln -s sh ~/bin/copilot");
    let said = sandbox.guard(&["install"]).ok();
    let named: Vec<_> = HOSTS
        .into_iter()
        .filter(|host| said.lines().any(|line| line.starts_with(host)))
        .collect();
    assert_eq!(named, ["gemini", "copilot"]);
    sandbox.guard(&["uninstall"]).ok();
    assert!(!sandbox.home.join(".copilot/hooks/guard.json").exists());
    assert!(!sandbox.home.join(".gemini/settings.json").exists());
    let said = sandbox.guard(&["uninstall"]).ok();
    assert_eq!(said, "guard is not hooked into any agent.\n");
}

#[test]
fn uninstall_names_the_other_scope_and_leaves_no_file_of_its_own() {
    let sandbox = bare_machine();
    let excludes = sandbox.read(".git/info/exclude");
    let install = [&["install", "--project", "--ask-git"], &project_hosts()[..]].concat();
    sandbox.guard(&install).ok();
    let said = sandbox.guard(&["uninstall"]).ok();
    for host in project_hosts() {
        assert!(said.contains(&format!("guard uninstall {host} --project")));
    }
    sandbox.guard(&["uninstall", "--project"]).ok();
    assert_eq!(sandbox.sh("git ls-files --others --directory"), "");
    assert_eq!(sandbox.read(".git/info/exclude"), excludes);
}

#[test]
fn the_exclude_line_stays_while_a_file_needs_it_or_if_it_is_the_persons() {
    const FILE: &str = ".claude/settings.local.json";
    for before in [
        format!("mkdir .claude; echo '{{\"model\": \"x\"}}' >{FILE}"),
        format!("echo /{FILE} >>.git/info/exclude"),
        format!(
            "git commit -q --allow-empty -m a; git worktree add -q ../w; cd ../w; {GUARD} install claude --project"
        ),
    ] {
        let sandbox = bare_machine();
        sandbox.sh(&before);
        sandbox.guard(&["install", "claude", "--project"]).ok();
        sandbox.guard(&["uninstall", "claude", "--project"]).ok();
        assert!(sandbox.read(".git/info/exclude").contains(FILE), "{before}");
    }
}

#[test]
fn what_git_would_commit_holds_no_path_and_spares_a_teammate() {
    let sandbox = bare_machine();
    sandbox
        .guard(&[&["install", "--project"], &project_hosts()[..]].concat())
        .ok();
    assert!(sandbox.read(".claude/settings.local.json").contains(GUARD));
    let committed = sandbox.sh("git add -A; git ls-files");
    let (skills, entries): (Vec<_>, Vec<_>) = committed
        .split_inclusive('\n')
        .partition(|it| it.ends_with("/skills/guard/SKILL.md\n"));
    assert_eq!(skills.len(), entries.len());
    assert_eq!(
        entries.concat(),
        ".codex/hooks.json\n.cursor/hooks.json\n.factory/hooks.json\n.gemini/settings.json\n.github/hooks/guard.json\n.kilo/plugins/guard.js\n.opencode/plugins/guard.js\n.pi/extensions/guard.js\n.qwen/settings.json\n"
    );
    assert!(
        committed
            .lines()
            .all(|file| !sandbox.read(file).contains(GUARD))
    );
    let hooks = json_in(&sandbox, ".codex/hooks.json");
    let command = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    assert_eq!(
        run(sandbox.command("sh").args(["-c", command]), "{}").ok(),
        ""
    );

    sandbox.sh("git add -f .claude");
    sandbox.guard(&["install", "--project", "claude"]).ok();
    assert!(!sandbox.read(".claude/settings.local.json").contains(GUARD));
}

#[test]
fn someone_elses_guard_js_is_not_touched() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".config/opencode/plugins/guard.js");
    sandbox.write(&file, "export const Mine = 1\n");
    assert_eq!(sandbox.guard(&["install", "opencode"]).code, Some(1));
    sandbox.guard(&["uninstall", "opencode"]).ok();
    assert_eq!(sandbox.read(&file), "export const Mine = 1\n");
}

#[test]
fn ask_git_rows_go_after_the_catch_all_and_before_the_persons_own() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".config/opencode/opencode.json");
    let theirs = json!({ "permission": { "bash": { "*": "allow", "git push *": "deny" } } });
    sandbox.write(&file, format!("{theirs:#}"));
    sandbox.guard(&["install", "opencode", "--ask-git"]).ok();
    let config = json_in(&sandbox, &file);
    let rows = config["permission"]["bash"].as_object().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|(pattern, action)| format!("{pattern}={}", action.as_str().unwrap()))
        .collect();
    assert_eq!(rows[..3], ["*=allow", "git *=ask", "git status *=allow"]);
    assert_eq!(
        rows.iter().position(|row| row.ends_with("deny")),
        Some(rows.len() - 1)
    );
    sandbox.guard(&["uninstall", "opencode"]).ok();
    assert_eq!(json_in(&sandbox, &file), theirs);
}

#[test]
fn ask_git_spares_the_persons_own_rows() {
    let sandbox = bare_machine();
    let file = sandbox.home.join(".config/opencode/opencode.json");
    for (bash, refusal) in [
        (json!({ "git log *": "allow", "git diff *": "ask" }), None),
        (json!({ "git *": "ask", "git status *": "allow" }), None),
        (json!({ "git *": "allow" }), Some("its own row")),
        (json!("deny"), Some("would loosen")),
    ] {
        let theirs = json!({ "permission": { "bash": bash } });
        sandbox.write(&file, format!("{theirs:#}"));
        let ran = sandbox.guard(&["install", "opencode", "--ask-git"]);
        assert!(ran.stdout.contains("installed in"), "{ran:?}");
        match refusal {
            Some(cause) => assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:?}"),
            None => assert_eq!(
                json_in(&sandbox, &file)["permission"]["bash"]["git *"],
                "ask"
            ),
        }
        sandbox.guard(&["uninstall", "opencode"]).ok();
        assert_eq!(json_in(&sandbox, &file), theirs);
    }
}

#[test]
fn completions_and_the_man_page_cover_the_subcommands() {
    let sandbox = bare_machine();
    let script = sandbox.guard(&["completions", "bash"]).ok();
    let offered = sandbox.sh(&format!("{script}\nset +e; COMP_WORDS=(guard unin) COMP_CWORD=1; _guard guard unin guard; echo $COMPREPLY"));
    assert_eq!(offered, "uninstall\n");
    let page = sandbox.guard(&["man"]).ok();
    assert!(page.contains(".SS guard install") && page.contains("\\-\\-project"));
}

#[test]
fn each_host_gets_the_skill_and_a_persons_own_is_left_alone() {
    let sandbox = bare_machine();
    let folders = [
        ("claude", ".claude"),
        ("opencode", ".config/opencode"),
        ("cursor", ".cursor"),
        ("codex", ".codex"),
        ("gemini", ".gemini"),
        ("copilot", ".copilot"),
        ("pi", ".pi/agent"),
        ("kilo", ".config/kilo"),
        ("qwen", ".qwen"),
        ("kimi", ".kimi-code"),
        ("droid", ".factory"),
    ];
    for (host, folder) in folders {
        let skills = sandbox.home.join(folder).join("skills");
        sandbox.guard(&["install", host]).ok();
        let text = sandbox.read(skills.join("guard/SKILL.md"));
        assert!(
            text.starts_with("---\nname: guard\n") && text.contains("guard rewind"),
            "{host}"
        );
        // Kimi Code cuts a longer one.
        assert!(text.lines().nth(2).unwrap().len() <= "description: ".len() + 250);
        sandbox.guard(&["uninstall", host]).ok();
        assert!(!skills.exists(), "{host}");
    }
    let own = sandbox.home.join(".claude/skills/guard/SKILL.md");
    sandbox.write(&own, "mine\n");
    assert!(
        sandbox
            .guard(&["install", "claude"])
            .ok()
            .contains("left out its skill")
    );
    sandbox.guard(&["uninstall", "claude"]).ok();
    assert_eq!(sandbox.read(&own), "mine\n");
}
