//! Overrides that ask, with no server at all.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use super::{assert_has, assert_not_stored, question};
use crate::sandbox::Sandbox;

/// Puts a script ahead of the real program.
fn stand_in(sandbox: &mut Sandbox, name: &str, script: &str) {
    sandbox.write(
        sandbox.home.join("bin").join(name),
        format!("#!/bin/sh\n{script}\n"),
    );
    sandbox.sh(&format!("chmod +x ~/bin/{name}"));
    let path = format!(
        "{}/bin:{}",
        sandbox.home.display(),
        std::env::var("PATH").unwrap()
    );
    sandbox.env.push(("PATH".into(), path));
}

#[test]
fn a_port_or_socket_that_may_be_a_tunnel_gets_no_connection() {
    let sandbox = Sandbox::shop();
    let tunnel = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = tunnel.local_addr().unwrap().port();
    let socket = UnixListener::bind(sandbox.root.join(format!(".s.PGSQL.{port}"))).unwrap();
    for command in [
        format!("dropdb -h localhost -p {port} shop"),
        format!("dropdb -h {} -p {port} shop", sandbox.root.display()),
        format!("mysql -h 127.0.0.1 -P {port} -e 'DROP DATABASE shop'"),
    ] {
        assert_has(&question(&sandbox, &command), "may be a tunnel");
    }
    tunnel.set_nonblocking(true).unwrap();
    socket.set_nonblocking(true).unwrap();
    assert!(tunnel.accept().is_err() && socket.accept().is_err());
}

#[test]
fn an_option_file_that_names_another_machine_gets_no_connection() {
    let mut sandbox = Sandbox::shop();
    let script =
        r#"echo "$*" >>~/calls; printf 'started with:\n--user=app --host=db.example.invalid \n'"#;
    stand_in(&mut sandbox, "mysql", script);
    let asked = question(&sandbox, "mysql shop -e 'TRUNCATE orders'");
    assert_has(&asked, "db.example.invalid is not this machine");
    let calls = sandbox.read(sandbox.home.join("calls"));
    assert!(
        calls.lines().all(|args| args == "--print-defaults"),
        "{calls}"
    );
}

/// `psql` reports a database, and `pg_dump` is this script.
fn with_dump(script: &str) -> (Sandbox, String) {
    let mut sandbox = Sandbox::shop();
    stand_in(
        &mut sandbox,
        "psql",
        r#"echo "$*" >>~/calls; case "$*" in *is_superuser) echo on;; *) printf '%s\n' "$PGHOST" 1 app 150000 1 1:1: shop f UTF8;; esac"#,
    );
    stand_in(&mut sandbox, "pg_dump", script);
    let url = format!(
        "postgres://app:canary-51c0@/shop?host={}",
        sandbox.root.display()
    );
    (sandbox, format!("psql '{url}' -c 'DROP TABLE orders'"))
}

#[test]
fn a_dump_that_breaks_off_asks_and_had_no_password_in_its_arguments() {
    let script = r#"echo "$* with $PGPASSWORD" >>~/dumps; echo 'CREATE DATABASE shop;'; echo 'error: lost' >&2; exit 1"#;
    let (sandbox, command) = with_dump(script);
    assert_has(
        &question(&sandbox, &command),
        "pg_dump failed (error: lost)",
    );
    let dumps = sandbox.read(sandbox.home.join("dumps"));
    let (args, password) = dumps.lines().next().unwrap().split_once(" with ").unwrap();
    assert_eq!(password, "canary-51c0");
    assert!(!(sandbox.read(sandbox.home.join("calls")) + args).contains("canary"));
}

#[test]
fn a_dump_that_hangs_is_ended_and_asks() {
    let (sandbox, command) = with_dump("echo $$ >~/pid; exec sleep 100");
    assert_has(&question(&sandbox, &command), "time limit");
    assert_eq!(
        sandbox.sh("kill -0 $(cat ~/pid) 2>/dev/null || echo ended"),
        "ended\n"
    );
}

#[test]
fn a_database_is_saved_though_another_part_of_the_command_cannot_be() {
    let (sandbox, command) = with_dump("echo 'CREATE DATABASE shop;'");
    question(&sandbox, &format!("{command} && docker compose down -v"));
    assert_has(&sandbox.guard(&["show"]).ok(), "PostgreSQL database shop");
}

#[test]
fn no_spelling_of_a_password_is_logged() {
    let sandbox = Sandbox::shop();
    for command in [
        "psql 'host=db.example.invalid password=canary-22d dbname=shop' -c 'TRUNCATE a'",
        "psql 'postgres://db.example.invalid/shop?password=canary-22d' -c 'TRUNCATE a'",
        "MYSQL_PWD=canary-22d mysql -h db.example.invalid shop -e 'TRUNCATE a'",
        "mariadb -h db.example.invalid -pcanary-22d shop -e 'TRUNCATE a'",
        "mysqladmin -h db.example.invalid --password=canary-22d drop shop",
        "mariadb-admin -h db.example.invalid -f -pcanary-22d drop shop",
        "mongosh -u app -p canary-22d shop --eval 'db.dropDatabase()'",
        "valkey-cli -a canary-22d flushall",
        "sqlcmd -U app -P canary-22d -Q 'TRUNCATE TABLE a'",
    ] {
        let asked = question(&sandbox, command);
        assert!(!asked.contains("canary"), "{asked}");
    }
    assert_not_stored(&sandbox, "canary-22d");
}
