//! Calls that run outside the agent's own directory.

use std::path::Path;

use serde_json::json;

use super::{denial, hook};
use crate::sandbox::Sandbox;

fn is_denied(sandbox: &Sandbox, host: &str, workdir: &Path, command: &str) -> bool {
    let mut call = match host {
        "opencode" => json!({
            "input": { "tool": "bash" },
            "output": { "args": { "command": command, "workdir": workdir } },
        }),
        _ => json!({
            "hook_event_name": "BeforeTool",
            "tool_name": "run_shell_command",
            "tool_input": { "command": command, "dir_path": workdir },
        }),
    };
    call["cwd"] = json!(sandbox.project);
    denial(host, &hook(sandbox, host, &call.to_string()).reply()).is_some()
}

#[test]
fn a_scratch_workdir_is_no_project_and_the_config_still_applies() {
    let sandbox = Sandbox::shop();
    let scratch = sandbox.root.join("tmp/try");
    sandbox.write(scratch.join("old/file"), "x");
    let rule = json!({ "match": "command", "pattern": "^terraform", "severity": "error" });
    sandbox.write(".guard.json", json!({ "rules": [rule] }).to_string());
    let delete_project = format!("rm -r '{}'", sandbox.project.display());
    for host in ["opencode", "gemini"] {
        assert!(!is_denied(&sandbox, host, &scratch, "rm -rf old"), "{host}");
        assert!(
            is_denied(&sandbox, host, &scratch, "terraform destroy"),
            "{host}"
        );
        assert!(
            is_denied(&sandbox, host, &scratch, &delete_project),
            "{host}"
        );
        assert!(
            is_denied(&sandbox, host, Path::new("src"), "git restore main.rs"),
            "{host}"
        );
    }
}

#[test]
fn working_in_tmp_leaves_it_scratch_space() {
    let sandbox = Sandbox::empty();
    let verdict = |command: &str| {
        let mut call = sandbox.payload("Bash", json!({ "command": command }));
        call["cwd"] = "/tmp".into();
        sandbox.hook(&call).verdict()
    };
    assert_eq!(verdict("rm -rf no-such-folder-71"), "allow");
    assert_eq!(verdict("rm -rf /tmp"), "deny");
}

fn verdict_in(sandbox: &Sandbox, cwd: &Path, command: &str) -> String {
    let mut call = sandbox.payload("Bash", json!({ "command": command }));
    call["cwd"] = json!(cwd);
    sandbox.hook(&call).verdict()
}

fn launched_in(mut sandbox: Sandbox, folder: &str) -> Sandbox {
    let folder = sandbox.root.join(folder).display().to_string();
    sandbox.env.push(("CLAUDE_PROJECT_DIR".into(), folder));
    sandbox
}

#[test]
fn claude_code_keeps_its_project_after_a_cd_to_scratch_space() {
    let sandbox = launched_in(Sandbox::shop(), "home/code/shop/src");
    let scratch = sandbox.root.join("tmp/s");
    sandbox.write(scratch.join("foo/file"), "x");
    let rule = json!({ "match": "command", "pattern": "^terraform", "severity": "error" });
    sandbox.write(".guard.json", json!({ "rules": [rule] }).to_string());
    for (command, verdict) in [
        ("rm -rf $TMPDIR/s/foo", "allow"),
        ("echo A=1 > .env", "allow"),
        ("terraform destroy", "deny"),
        ("rm -r ~/code/shop", "deny"),
    ] {
        assert_eq!(
            verdict_in(&sandbox, &scratch, command),
            verdict,
            "{command}"
        );
    }
}

#[test]
fn a_project_in_scratch_space_stays_protected() {
    for (launch, cwd) in [
        ("tmp/app", "tmp/app"),
        ("tmp/app", "tmp/app/src"),
        ("tmp/app", "tmp/other"),
        ("tmp", "tmp/app"),
        ("home/code/shop", "tmp/clone"),
    ] {
        let sandbox = launched_in(Sandbox::empty(), launch);
        sandbox.sh("cd $TMPDIR; mkdir -p app/src app/lib other clone/lib; git init -q clone");
        let name = if cwd == "tmp/clone" { "clone" } else { "app" };
        let command = format!("rm -rf $TMPDIR/{name}/lib");
        let verdict = verdict_in(&sandbox, &sandbox.root.join(cwd), &command);
        assert_eq!(verdict, "deny", "{launch} {cwd}");
    }
}
