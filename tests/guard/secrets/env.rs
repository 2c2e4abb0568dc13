use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::{GUARD, Sandbox};

const AS_SAVED: &str = "\u{feff}# Shop\r\nexport API_KEY = \"canary-4f1c9a\" # prod\r\n\
    PORT=4100\r\nDEBUG=true\r\nNODE_ENV=test\r\nDB_PASSWORD=test\r\nHOST=db.internal\r\n\
    NAME=shop\r\nEMPTY=\r\nPEM='made-up-line-1\r\nLINE=made-up-2'";

fn with_env_file(text: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write(".env", text);
    sandbox
}

fn env(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.guard(&[&["env"], args].concat()).ok()
}

#[test]
fn list_and_diff_show_names_and_only_harmless_values() {
    let sandbox = with_env_file(AS_SAVED);
    sandbox.write(
        ".env.example",
        "API_KEY=\nNAME=shop\nHOST=localhost\nNEW=\n",
    );
    assert_snapshot!(env(&sandbox, &["list"]), @"
    API_KEY      set
    PORT         set    4100
    DEBUG        set    true
    NODE_ENV     set    test
    DB_PASSWORD  set
    HOST         set
    NAME         set    shop
    EMPTY        empty
    PEM          set
    ");
    sandbox.write(".env.local", "API_KEY=x\nNAME=y\nHOST=z\nOWN=1\n");
    assert_snapshot!(env(&sandbox, &["diff", "--file", ".env.local"]), @"
    NEW  only in .env.example
    OWN  only in .env.local
    ");
}

#[test]
fn list_hides_a_value_that_the_template_has_under_another_name() {
    let sandbox = with_env_file("DB_USER=shopper\nDB_PASSWORD=shopper\n");
    sandbox.write(".env.example", "DB_USER=shopper\nDB_PASSWORD=\n");
    assert_snapshot!(env(&sandbox, &["list"]), @"
    DB_USER      set  shopper
    DB_PASSWORD  set
    ");
}

#[test]
fn an_edit_changes_one_line_and_can_be_restored() {
    let sandbox = Sandbox::shop();
    sandbox.write(".env", AS_SAVED);
    let said = env(&sandbox, &["set", "NAME=two words"]);
    let edited = AS_SAVED.replace("=shop", "='two words'");
    assert_eq!(sandbox.read(".env"), edited);
    let (said, undo) = said.trim().split_once(" Undo: guard ").unwrap();
    assert_eq!(said, "Set NAME in .env.");
    env(&sandbox, &["unset", "PORT", "NONE"]);
    assert!(!sandbox.read(".env").contains("PORT"));
    sandbox.write("draft.txt", "later");
    sandbox.guard(&Vec::from_iter(undo.split(' '))).ok();
    assert_eq!(sandbox.read("draft.txt"), "later");
    assert_eq!(sandbox.read(".env"), AS_SAVED);
}

#[test]
#[cfg(unix)]
fn a_new_file_is_private_and_an_old_one_keeps_its_mode_and_link() {
    let sandbox = Sandbox::empty();
    let said = env(&sandbox, &["set", "A", "B", "--generate"]);
    assert_eq!(said, "Set A and B in .env.\n");
    let text = sandbox.read(".env");
    let values: Vec<_> = text.lines().map(|line| &line[2..]).collect();
    assert!(values[0].len() == 64 && values[0] != values[1], "{text}");
    assert!(sandbox.sh("ls -l .env").starts_with("-rw-------"));

    sandbox.sh("chmod 640 .env; ln -s .env .env.local");
    env(&sandbox, &["set", "C=it's #5", "-f", ".env.local"]);
    assert!(
        sandbox
            .sh("test -L .env.local; ls -l .env")
            .starts_with("-rw-r-----")
    );
    assert_eq!(
        sandbox.sh(". ./.env; echo \"$C\"; ls -A"),
        "it's #5\n.env\n.env.local\n"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_keeps_its_owner_and_group() {
    let sandbox = with_env_file("A=longer\n");
    if sandbox.sh("id -u") != "0\n" {
        return crate::shell::note_skipped("only root can give a file away");
    }
    sandbox.sh("chown 1234:5678 .env; chmod 660 .env");
    let state = "stat -c '%u:%g %a' .env; cat .env; ls -A";
    env(&sandbox, &["set", "A=long"]);
    assert_eq!(sandbox.sh(state), "1234:5678 660\nA=long\n.env\n");
    // Like any other user, this one may not give a file away.
    sandbox.sh(&format!(
        "setpriv --bounding-set -chown '{GUARD}' env set A=1"
    ));
    assert_eq!(sandbox.sh(state), "1234:5678 660\nA=1\n.env\n");
}

#[test]
fn a_value_that_loaders_would_read_differently_is_refused() {
    let sandbox = with_env_file("A=1\n");
    let said = ["B=a\rb", "B=${A}", "B=it's $(id)", "É=1"].map(|setting| {
        let ran = sandbox.guard(&["env", "set", "A=2", setting]);
        assert_eq!(ran.code, Some(1));
        ran.stderr
    });
    assert_snapshot!(said.concat(), @"
    guard: cannot set B, so .env is as it was: its value has a carriage return, which `node --env-file` drops
    guard: cannot set B, so .env is as it was: its value has a `${…}`, which Python's dotenv fills in and Node's leaves. Give the whole value
    guard: cannot set B, so .env is as it was: the loaders of Node and Python read its value's mix of quotes, backslashes and `$` differently, or a shell would run part of it. Choose another value, or encode it
    guard: cannot set É, so .env is as it was: Node's dotenv skips a name that is not ASCII
    ");
    assert_eq!(sandbox.read(".env"), "A=1\n");
    let said = env(&sandbox, &["set", "A=$5", "B=it's $5", "a.b=1"]);
    assert!(said.contains("would misread B and a.b."), "{said}");
}

#[test]
fn edits_at_the_same_time_all_arrive() {
    let sandbox = &with_env_file("A=1\n");
    std::thread::scope(|scope| {
        for number in 0..6 {
            scope.spawn(move || env(sandbox, &["set", &format!("N{number}=1")]));
        }
    });
    assert_eq!(sandbox.read(".env").lines().count(), 7);
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let sandbox = with_env_file("A=1\n");
    sandbox.write("wide.env", b"A\0=\x001\0");
    sandbox.write("app.json", "{}\n");
    let mistakes: [&[&str]; 8] = [
        &["set", "A"],
        &["set", "A", "hunter2"],
        &["set", "A B=hunter2"],
        &["set", "A=[masked:B]"],
        &["set", "A=2", "-f", "wide.env"],
        &["set", "A=2", "-f", "app.json"],
        &["list", "-f", "none.env"],
        &["diff"],
    ];
    let said = mistakes.map(|args| {
        let ran = sandbox.guard(&[&["env"], args].concat());
        assert_eq!(ran.code, Some(1));
        ran.stderr
    });
    assert_snapshot!(said.concat(), @"
    guard: there is no terminal to ask at. Give A=VALUE or --generate, or have the user run this in their own terminal
    guard: write each setting as NAME=VALUE, in quotes if it has a space
    guard: a name has only letters, digits, `_`, `.` and `-`
    guard: [masked:B] only stands for a value that guard hid, so A was not set
    guard: cannot read wide.env: not UTF-8 text: save it with the UTF-8 encoding
    guard: app.json: skipped what is not NAME=VALUE, on line 1
    guard: app.json is not a .env file, and was left as it is
    guard: there is no none.env here: name another with --file
    guard: .env has no template, such as .env.example
    ");
    assert_eq!(
        sandbox.read(".env") + &sandbox.read("app.json"),
        "A=1\n{}\n"
    );
}

#[test]
fn run_loads_the_file_masks_both_streams_and_passes_on_the_status() {
    let sandbox = with_env_file(AS_SAVED);
    let script = r#"echo $PORT ${#API_KEY}; printf canary-; sleep 0.1; echo 4f1c9a; echo $API_KEY >&2; exit 7"#;
    let ran = sandbox.guard(&["env", "run", "--", "sh", "-c", script]);
    assert_eq!(ran.stdout, "4100 13\n[masked:API_KEY]\n");
    assert_eq!((ran.code, &*ran.stderr), (Some(7), "[masked:API_KEY]\n"));
    assert_eq!(
        sandbox.guard(&["env", "run", "no-such-program"]).code,
        Some(127)
    );
}

#[test]
#[cfg(unix)]
fn run_streams_and_hands_a_signal_on() {
    let sandbox = with_env_file("A=1\n");
    let script = "trap 'echo bye; kill -9 $$' TERM; echo ready; read a; echo $a; \
        for i in $(seq 100); do sleep 0.1; done";
    let mut command = sandbox.command(GUARD);
    command.args(["env", "run", "sh", "-c", script]);
    let mut child = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || lines.next().unwrap().unwrap();
    assert_eq!(next(), "ready");
    writeln!(child.stdin.as_ref().unwrap(), "typed").unwrap();
    assert_eq!(next(), "typed");
    sandbox.sh(&format!("kill {}", child.id()));
    assert_eq!(next(), "bye");
    assert_eq!(child.wait().unwrap().code(), Some(128 + 9));
}

#[test]
fn a_value_that_is_set_is_stored_nowhere_else() {
    let sandbox = Sandbox::shop();
    let command = "guard env set DB=hunter2pw && git clean -fd # OVERRIDE: start afresh";
    assert_eq!(sandbox.ask(command).verdict(), "allow");
    env(&sandbox, &["set", "DB=hunter2pw"]);
    for view in ["log", "list"] {
        let shown = sandbox.guard(&[view, "--json"]).ok();
        assert!(shown.contains("guard env set DB=[redacted]"), "{shown}");
        assert!(!shown.contains("hunter2pw"), "{shown}");
    }
}

#[test]
fn setting_up_from_the_template_needs_no_person_and_gets_no_notice() {
    let mut sandbox = Sandbox::shop();
    sandbox.sh("rm .env");
    let folder = std::path::Path::new(GUARD).parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    sandbox.env.push(("PATH".to_owned(), path));
    let mut printed = String::new();
    for command in [
        "[ -f .env ] || cp .env.example .env",
        "guard env set API_KEY --generate",
        "guard env set API_KEY --generate",
        "guard env run -- sh -c 'echo ${#API_KEY}'",
    ] {
        let mut payload = sandbox.payload("Bash", json!({ "command": command }));
        let before = sandbox.hook(&payload);
        assert_eq!(
            (&*before.verdict(), &*before.to_agent()),
            ("allow", ""),
            "{command}"
        );
        printed = sandbox.sh(command);
        payload["hook_event_name"] = json!("PostToolUse");
        assert_eq!(sandbox.hook(&payload).to_agent(), "", "{command}");
    }
    assert_eq!(printed, "64\n");
}

#[test]
fn a_denial_names_the_command_that_fits() {
    let sandbox = Sandbox::shop();
    sandbox.write("api/.env", "A=1\n");
    sandbox.write("api/.env.local", "A=1\n");
    for (command, fitting) in [
        ("cat .env", "`guard env list`"),
        ("cd api && head .env", "`guard env list --file api/.env`"),
        ("echo A=1 >> .env", "`guard env set NAME=VALUE`"),
        ("sed -i /A/d .env", "`guard env unset NAME`"),
        ("set -a; . ./.env", "`guard env run -- COMMAND`"),
        ("export $(cat .env | xargs)", "`guard env run -- COMMAND`"),
        ("diff .env .env.example", "`guard env diff`"),
        ("cp .env.example .env", "`guard env diff`"),
        ("echo A=1 > .env.test", "`cp .env.example .env.test`"),
        ("git add .", "add api/.env.local to .gitignore"),
    ] {
        let denial = sandbox.ask(command).to_agent();
        assert!(denial.contains(fitting), "{denial}");
    }
}

#[test]
fn run_masks_a_file_in_which_the_host_collects_output_but_not_a_redirect() {
    const SECRET: &str = "q8Zt3vLw0Xr7Kp2Mn5Bc";
    let sandbox = with_env_file(&format!("API_KEY={SECRET}\n"));
    let mut as_droid_does = std::fs::File::options();
    as_droid_does.read(true).append(true).create(true);
    let collected = as_droid_does
        .open(sandbox.project.join("collected"))
        .unwrap();
    let print = format!("'{GUARD}' env run -- printenv API_KEY");
    let mut shell = sandbox.command("sh");
    shell.args(["-ec", &format!("{print}; {print} >new; {print} >>new 2>&1")]);
    assert!(shell.stdout(collected).status().unwrap().success());
    assert_eq!(sandbox.read("collected"), "[masked:API_KEY]\n");
    assert_eq!(sandbox.read("new"), format!("{SECRET}\n{SECRET}\n"));
}
