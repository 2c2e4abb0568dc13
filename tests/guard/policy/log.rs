//! The journal and `guard log`.

use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;

use super::*;
use crate::sandbox::fixture;

#[test]
fn it_records_denials_questions_overrides_and_restores() {
    let sandbox = Sandbox::shop();
    assert_snapshot!(sandbox.guard(&["log"]).ok(), @"The log is empty: guard has not denied, asked or restored anything.");
    for command in [
        "ls",
        "git reset --hard",
        "rm -r \"$DIR\"",
        "git reset --hard # OVERRIDE: start over",
    ] {
        sandbox.ask(command);
    }
    sandbox.sh("git reset --hard");
    sandbox.guard(&["restore"]).ok();
    let log = json_list(&sandbox, "log");
    let line = |record: &Value| {
        let keys = ["event", "rules", "command", "reason", "snapshot", "undo"];
        keys.map(|key| record[key].to_string()).join(" ") + "\n"
    };
    assert_snapshot!(stable(&sandbox, &log.iter().map(line).collect::<String>()), @r#"
    "restore" [] null null "ID" "ID"
    "override" ["git.reset-hard"] "git reset --hard # OVERRIDE: start over" "start over" "ID" null
    "ask" ["files.rm-recursive"] "rm -r \"$DIR\"" null null null
    "deny" ["git.reset-hard"] "git reset --hard" null null null
    "#);
    assert_eq!(log[0]["snapshot"], log[1]["snapshot"]);
}

#[test]
fn it_is_private_redacted_and_safe_to_print() {
    let sandbox = Sandbox::empty();
    sandbox.ask("git push -f https://bob:hunter2@example.com/a.git '\u{1b}[2J'");
    sandbox.ask("cat > .env <<EOF\nHOST=hunter2\nEOF");
    sandbox.ask("sed -i s/^A=.*/A=hunter2/ .env");
    sandbox.ask(r#"python3 -c "open(\".env\",\"w\").write(\"A=hunter2\")""#);
    sandbox.ask("echo hunter2 | sudo -S rm -rf /opt/x");
    sandbox.hook(&sandbox.payload(
        "Write",
        json!({ "file_path": ".env", "content": "hunter2" }),
    ));
    let log = sandbox.vault().join("log.jsonl");
    let stored = sandbox.read(&log);
    assert!(
        stored.lines().count() == 6 && !stored.contains("hunter2"),
        "{stored}"
    );
    let shown = sandbox.guard(&["log"]).ok();
    assert!(shown.contains(r"\u{1b}[2J"), "{shown}");
    let sessions = sandbox.vault().join("sessions");
    let session = sessions.read_dir().unwrap().next().unwrap().unwrap().path();
    let modes = [sandbox.vault(), sessions, log, session]
        .map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o700, 0o600, 0o600]);
}

fn with_first_format() -> Sandbox {
    let sandbox = Sandbox::empty();
    let log = std::fs::read(fixture("format-1/log.jsonl")).unwrap();
    sandbox.write(sandbox.vault().join("log.jsonl"), log);
    sandbox
}

#[test]
fn it_reads_the_first_format() {
    let then: jiff::Timestamp = "2026-12-02T14:40:30Z".parse().unwrap();
    let offset = then.as_second() - jiff::Timestamp::now().as_second();
    let sandbox = with_env(
        with_first_format(),
        "GUARD_TEST_CLOCK_OFFSET",
        &offset.to_string(),
    );
    assert_snapshot!(sandbox.guard(&["log"]).ok(), @r"
    WHEN        EVENT     PROJECT  RULE              SNAPSHOT  COMMAND
    30 min ago  ask       blog     secrets.env-file            cat .env  (check the port)
    1 day ago   restore   shop                       k3f9a2    (undo: guard restore p7c1d8)
    1 day ago   override  shop     git.reset-hard    k3f9a2    git reset --hard HEAD~1  (drop the failed merge)
    1 day ago   deny      shop     git.reset-hard              git reset --hard HEAD~1
    ");
    assert!(
        sandbox
            .guard(&["log", "-n", "1"])
            .ok()
            .ends_with("3 older records: guard log -n 4\n")
    );
    assert_eq!(
        json_list(&sandbox, "log")[2]["reason"],
        "drop the failed merge"
    );
}

#[test]
fn a_torn_line_costs_no_other_record() {
    let sandbox = with_first_format();
    let path = sandbox.vault().join("log.jsonl");
    sandbox.write(&path, sandbox.read(&path) + "{\"version\":1,\"ti");
    sandbox.ask("cat .env");
    assert_eq!(json_list(&sandbox, "log").len(), 5);
    assert!(sandbox.guard(&["log"]).stderr.contains("skipped 1 line"));
}

#[test]
fn it_stays_bounded_and_loses_no_record_to_hooks_that_run_at_once() {
    let sandbox = with_first_format();
    let [current, previous] = ["log.jsonl", "log.1.jsonl"].map(|name| sandbox.vault().join(name));
    let line = sandbox.read(&current).lines().next().unwrap().to_owned() + "\n";
    let nearly_full = (1 << 20) / line.len() - 20;
    sandbox.write(&previous, line.repeat(100));
    sandbox.write(&current, line.repeat(nearly_full));
    at_once(16, |n| {
        sandbox
            .ask(&format!("cat .env {n} {}", "x".repeat(10_000)))
            .ok()
    });
    assert_eq!(json_list(&sandbox, "log").len(), nearly_full + 16);
    assert!(sandbox.read(&current).len() < 16 * 2500);
}

#[test]
fn a_log_that_cannot_be_written_changes_no_answer() {
    let sandbox = Sandbox::empty();
    std::fs::create_dir_all(sandbox.vault().join("log.jsonl")).unwrap();
    let ran = sandbox.ask("cat .env");
    assert!(ran.to_agent().starts_with("BLOCKED by guard (secrets."));
    assert!(ran.stderr.contains("cannot write its log"));
}
