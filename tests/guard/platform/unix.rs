use std::io::{BufRead, BufReader};
use std::process::Stdio;

use guard::platform::disk::{self, Stat};

use crate::sandbox::Sandbox;

#[test]
fn a_sparse_file_uses_less_than_its_size() {
    let file = tempfile::tempfile().unwrap();
    file.set_len(1 << 30).unwrap();
    assert!(Stat::of_open(&file).unwrap().disk_use < 1 << 20);
}

#[test]
fn a_database_is_in_use_while_real_sqlite_holds_its_lock() {
    let sandbox = Sandbox::empty();
    for (name, statement, holds) in [
        ("idle.db", "select * from t", false),
        ("writing.db", "begin immediate", true),
        ("wal.db", "pragma journal_mode=wal", true),
    ] {
        let database = sandbox.project.join(name);
        assert!(!disk::is_database_in_use(&database).unwrap());
        let script = "import sqlite3, sys\n\
            db = sqlite3.connect(sys.argv[1], isolation_level=None)\n\
            for sql in 'create table t(x)', sys.argv[2], 'select * from t': db.execute(sql).fetchall()\n\
            print(flush=True); sys.stdin.read()";
        let mut python = sandbox.command("python3");
        python.args(["-c", script, name, statement]);
        let piped = python.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut ready = BufReader::new(child.stdout.take().unwrap()).lines();
        ready.next().unwrap().unwrap();
        assert_eq!(
            disk::is_database_in_use(&database).unwrap(),
            holds,
            "{name}"
        );
        assert!(child.wait().unwrap().success());
        assert!(!disk::is_database_in_use(&database).unwrap());
    }
}

/// Run by the test below, in this dynamically linked program.
#[test]
#[ignore = "it is a part of another test"]
fn print_the_home_folder() {
    let home = guard::platform::paths::user_folders().map(|it| it.home);
    println!("home: {home:?}");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn only_a_static_build_ignores_the_systems_sources_of_users() {
    use crate::sandbox::{GUARD, run};

    let sandbox = Sandbox::empty();
    if run(sandbox.command("unshare").args(["-rm", "true"]), "").code != Some(0) {
        return crate::shell::note_skipped("user namespaces are not allowed");
    }
    sandbox.write(
        "passwd",
        format!("root:x:0:0::{}:/bin/sh\n", sandbox.home.display()),
    );
    let with_source = |source: &str, program: &str| {
        sandbox.write("nsswitch.conf", format!("passwd: {source}\n"));
        sandbox.sh(&format!(
            "unshare -rm sh -ec 'for it in passwd nsswitch.conf; do mount --bind $it /etc/$it; done
            env -u HOME {program} 2>&1 || true'"
        ))
    };
    let this_program = std::env::current_exe().unwrap();
    let dynamic = format!("{this_program:?} --ignored --nocapture print_the_home_folder");
    assert!(with_source("files", &dynamic).contains(&format!("home: Some({:?})", sandbox.home)));
    assert!(with_source("elsewhere", &dynamic).contains("home: None"));
    let is_static = !sandbox
        .sh(&format!("ldd '{GUARD}' || true"))
        .contains("libc.so");
    let report = with_source("elsewhere", &format!("{GUARD:?} doctor"));
    assert_eq!(
        report.contains(sandbox.vault().to_str().unwrap()),
        is_static,
        "{report}"
    );
}
