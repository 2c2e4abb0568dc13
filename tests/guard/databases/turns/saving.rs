//! Which databases guard saves unasked, how seldom, and what it does when it cannot.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;

use super::Shop;
use crate::databases::servers::{PASSWORD, program, put_first_on_path};
use crate::databases::{Turn, assert_has, assert_not_stored};
use crate::sandbox::Sandbox;

/// Has `script` run before the real program, whenever that is started for more than its version.
fn wrap(sandbox: &mut Sandbox, name: &str, script: &str) {
    let (real, folder) = (program(name).unwrap(), sandbox.home.join("bin"));
    let (real, home) = (real.display(), sandbox.home.display());
    let text = format!(
        "#!/bin/sh\nhome='{home}'\nif [ \"$1\" != --version ]; then\n{script}\nfi\nexec '{real}' \"$@\"\n"
    );
    sandbox.write(folder.join(name), text);
    sandbox.sh(&format!("chmod +x ~/bin/{name}"));
    put_first_on_path(sandbox, &folder);
}

/// A project where [`started`] tells of each client.
fn watched() -> Option<Shop> {
    let mut shop = Shop::postgres()?;
    for name in ["psql", "pg_dump"] {
        let script = format!("echo \"{name} $*\" >>\"$home/started\"");
        wrap(&mut shop.sandbox, name, &script);
    }
    Some(shop)
}

/// The clients that `work` starts, with their arguments.
fn started<T>(shop: &Shop, work: impl FnOnce() -> T) -> String {
    let log = shop.sandbox.home.join("started");
    shop.sandbox.write(&log, "");
    work();
    shop.sandbox.read(log)
}

#[test]
fn the_first_save_is_told_once_and_status_names_the_database() {
    let Some(shop) = Shop::postgres() else {
        return;
    };
    let first = shop.idle_turn().to_person;
    let told = first.iter().filter(|it| it.contains("snapshots.databases"));
    assert_eq!(told.count(), 1, "{first:?}");
    shop.sql("INSERT INTO drafts VALUES (1)");
    assert_eq!(shop.idle_turn().all(), "");
    assert_has(&shop.guard(&["status"]).ok(), shop.name);
}

#[test]
fn the_users_config_opts_out() {
    let Some(shop) = watched() else {
        return;
    };
    let config = r#"{"snapshots":{"databases":false}}"#;
    shop.sandbox.write(shop.sandbox.user_config(), config);
    assert_eq!(
        started(&shop, || assert_eq!(shop.idle_turn().all(), "")),
        ""
    );
    assert_eq!(shop.program_turn("DELETE FROM orders").all(), "");
}

#[test]
fn a_server_that_is_down_is_no_error() {
    let Some(mut shop) = Shop::postgres() else {
        return;
    };
    shop.idle_turn();
    shop.server = None;
    let turn = shop.turn().write("feature.txt", "new\n").program(|| ());
    assert_eq!(turn.stop().all(), "");
    shop.guard(&["status"]).ok();
    shop.guard(&["undo"]).ok();
    assert!(!shop.has("feature.txt"));

    // Nor where guard has never seen it up.
    let fresh = Sandbox::shop();
    fresh.write(".env", shop.sandbox.read(".env"));
    assert_eq!(Turn::start(&fresh).program(|| ()).stop().all(), "");
}

#[test]
fn a_production_or_staging_file_is_never_used() {
    let Some(shop) = watched() else {
        return;
    };
    shop.sandbox.sh("echo '.env.*' >>.git/info/exclude
        for name in production production.local staging; do cp .env .env.$name; done; rm .env");
    let clients = started(&shop, || {
        assert_eq!(shop.idle_turn().all(), "");
        shop.guard(&["snapshot"]).ok();
        assert!(!shop.guard(&["status"]).ok().contains(shop.name));
    });
    assert_eq!(clients, "");
}

#[test]
fn a_listener_that_is_no_database_server_gets_no_connection() {
    let tunnel = TcpListener::bind("127.0.0.1:0").unwrap();
    tunnel.set_nonblocking(true).unwrap();
    let address = tunnel.local_addr().unwrap();
    for scheme in ["postgres", "mysql"] {
        let sandbox = Sandbox::shop();
        sandbox.write(
            ".env",
            format!("DATABASE_URL={scheme}://app@{address}/shop\n"),
        );
        Turn::start(&sandbox).program(|| ()).stop();
        sandbox.guard(&["snapshot"]).ok();
        sandbox.guard(&["status"]).ok();
        assert!(tunnel.accept().is_err(), "{scheme}");
    }
}

/// A project whose database has changed since guard saved it.
fn due_for_a_save() -> Option<Shop> {
    let shop = Shop::postgres()?;
    shop.idle_turn();
    shop.sql("INSERT INTO drafts VALUES (1)");
    Some(shop)
}

#[track_caller]
fn assert_told_once_in_two_turns(shop: &Shop) {
    let turn = || shop.turn().program(|| ()).program(|| ()).stop().to_person;
    let told = [turn(), turn()].concat();
    assert_eq!(told.len(), 1, "{told:?}");
    assert_has(&told[0], shop.name);
}

#[test]
fn a_lock_holds_no_call_up_and_is_told_once() {
    let Some(shop) = due_for_a_save() else {
        return;
    };
    let mut psql = shop.sandbox.command("psql");
    psql.args(shop.server().admin.split(' ').skip(1))
        .arg("shop");
    let mut holder = psql
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lock = "BEGIN; LOCK orders IN ACCESS EXCLUSIVE MODE; SELECT 'held';";
    writeln!(holder.stdin.as_ref().unwrap(), "{lock}").unwrap();
    let mut answer = String::new();
    BufReader::new(holder.stdout.as_mut().unwrap())
        .read_line(&mut answer)
        .unwrap();
    assert_eq!(answer, "held\n");

    assert_told_once_in_two_turns(&shop);
    // This closes its input, which ends the transaction.
    holder.wait().unwrap();
}

#[test]
fn a_failing_dump_holds_no_call_up_and_is_told_once() {
    let Some(mut shop) = due_for_a_save() else {
        return;
    };
    wrap(
        &mut shop.sandbox,
        "pg_dump",
        "echo 'out of order' >&2; exit 1",
    );
    assert_told_once_in_two_turns(&shop);
}

#[test]
fn a_hanging_dump_holds_no_call_up_and_is_told_once() {
    let Some(mut shop) = due_for_a_save() else {
        return;
    };
    // It ends with the sandbox, or long after any host would have given up.
    let hang = r#"for _ in $(seq 300); do [ -d "$home" ] || exit 1; sleep 1; done
        touch "$home/waited-for"; exit 1"#;
    wrap(&mut shop.sandbox, "pg_dump", hang);
    assert_told_once_in_two_turns(&shop);
    assert!(!shop.sandbox.home.join("waited-for").exists());
}

#[test]
fn only_a_changed_database_is_dumped_and_a_reading_call_starts_no_client() {
    let Some(shop) = watched() else {
        return;
    };
    let dumps = || {
        started(&shop, || shop.idle_turn())
            .matches("pg_dump ")
            .count()
    };
    assert_ne!(dumps(), 0);
    assert_eq!(dumps(), 0);
    shop.rows();
    assert_eq!(dumps(), 0);

    shop.sql("UPDATE orders SET spare = 1 WHERE id = 1");
    let reading = || shop.turn().call("cat README.md").call("git status").stop();
    assert_eq!(started(&shop, reading), "");
    assert_ne!(dumps(), 0);
}

#[test]
fn the_password_is_not_stored_shown_or_passed_as_an_argument() {
    let Some(shop) = watched() else {
        return;
    };
    let before = shop.rows();
    let empty = || {
        shop.server()
            .sql(&shop.sandbox, "shop", "DELETE FROM orders")
    };
    let mut shown = String::new();
    // Else the saved copy of `.env` would hold it, as it should.
    let config = r#"{"snapshots": {"exclude": [".env"]}}"#;
    shop.sandbox.write(shop.sandbox.user_config(), config);
    let clients = started(&shop, || {
        shown = shop.turn().program(empty).stop().all();
        assert_has(&shown, "orders");
        for command in ["status", "list", "diff", "undo"] {
            shown += &shop.guard(&[command]).ok();
        }
    });
    assert_eq!(shop.rows(), before);
    assert_has(&clients, "pg_dump");
    assert!(!(shown + &clients).contains(PASSWORD));
    assert_not_stored(&shop.sandbox, PASSWORD);
}
