//! What guard calls saved comes back, and what it could not put back makes it ask.

use super::servers::{PASSWORD, Server, newest_postgres_programs, program, put_first_on_path};
use super::{assert_has, destroy, question, undo_id};
use crate::sandbox::Sandbox;

const ORDERS: &str = "
CREATE TABLE orders (id int PRIMARY KEY, note text);
INSERT INTO orders VALUES (1, 'first'), (2, 'second');";

/// Overrides the command, and restores. `state` must differ in between, and be as before at the end.
#[track_caller]
fn comes_back(sandbox: &Sandbox, command: &str, state: impl Fn() -> String) {
    let before = state();
    assert_has(&before, "second");
    let notice = destroy(sandbox, command);
    assert_ne!(state(), before, "{command}");
    sandbox.guard(&["restore", undo_id(&notice)]).ok();
    assert_eq!(state(), before, "{command}");
}

/// What the queries print, up to the first that fails.
fn reading<'a>(sandbox: &'a Sandbox, server: &'a Server, sql: &'a str) -> impl Fn() -> String + 'a {
    move || server.try_sql(sandbox, "shop", sql).stdout
}

/// app's table uses an extension and a function that only a superuser could make again.
fn with_a_superusers_objects() -> Option<(Sandbox, Server)> {
    let mut sandbox = Sandbox::shop();
    let server = Server::newest_postgres(&mut sandbox)?;
    let setup = format!(
        "CREATE EXTENSION vector; CREATE SCHEMA platform;
         CREATE FUNCTION tax() RETURNS int LANGUAGE sql AS 'SELECT 19';
         SET ROLE app; {ORDERS}
         ALTER TABLE orders ADD embedding vector(3) DEFAULT '[1,2,3]', ADD tax int DEFAULT tax();
         CREATE INDEX nearest ON orders USING hnsw (embedding vector_l2_ops);"
    );
    server.sql(&sandbox, "shop", &setup);
    Some((sandbox, server))
}

#[test]
fn a_plain_role_gets_its_table_back_and_a_superusers_objects_are_not_touched() {
    let Some((sandbox, server)) = with_a_superusers_objects() else {
        return;
    };
    let state = "SELECT oid, extowner FROM pg_extension WHERE extname = 'vector';
        SELECT oid, proowner FROM pg_proc WHERE proname = 'tax';
        SELECT oid, nspowner FROM pg_namespace WHERE nspname = 'platform';
        SELECT indexdef FROM pg_indexes WHERE tablename = 'orders' ORDER BY 1;
        TABLE orders ORDER BY id";
    for sql in ["TRUNCATE orders", "DROP TABLE orders"] {
        let command = format!("psql {} shop -c '{sql}'", server.socket_as("app"));
        comes_back(&sandbox, &command, reading(&sandbox, &server, state));
    }
}

#[test]
fn a_plain_role_is_asked_before_it_drops_a_superusers_objects_with_the_database() {
    let Some((sandbox, server)) = with_a_superusers_objects() else {
        return;
    };
    let dropdb = format!("dropdb {} shop", server.socket_as("app"));
    assert_has(&question(&sandbox, &dropdb), "shop");
}

#[track_caller]
fn survives_dropdb_and_truncate(sandbox: &Sandbox, setup: &str, state: &str) {
    let Some(server) = Server::postgres(sandbox) else {
        return;
    };
    server.sql(sandbox, "shop", &format!("{ORDERS} {setup}"));
    let state = format!("TABLE orders ORDER BY id; {state}");
    server.sql(sandbox, "shop", &state);
    let dropdb = format!("dropdb {} shop", server.socket_as("admin"));
    comes_back(sandbox, &dropdb, reading(sandbox, &server, &state));
    // Here the restore meets a database that is still full.
    let truncate = format!("{} shop -c 'TRUNCATE orders'", server.admin);
    comes_back(sandbox, &truncate, reading(sandbox, &server, &state));
}

#[test]
fn a_materialized_view_over_a_function_that_needs_the_search_path_comes_back() {
    let setup = "
        CREATE FUNCTION counted() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM orders';
        CREATE MATERIALIZED VIEW total AS SELECT counted();";
    let state = "TABLE total; SELECT pg_get_functiondef('counted'::regproc)";
    survives_dropdb_and_truncate(&Sandbox::shop(), setup, state);
}

#[test]
fn more_tables_than_one_transaction_can_lock_come_back() {
    let table = |n| {
        format!(
            "CREATE TABLE t{n} (id int PRIMARY KEY, note text); INSERT INTO t{n} VALUES ({n}, 'row');\n"
        )
    };
    let setup: String = (0..1500).map(table).collect();
    let rows: String = (0..1500).map(|n| format!("TABLE t{n};\n")).collect();
    let state = rows + "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'";
    survives_dropdb_and_truncate(&Sandbox::shop(), &setup, &state);
}

#[test]
fn a_dump_by_newer_clients_loads_into_an_older_server() {
    let mut sandbox = Sandbox::shop();
    let Some(programs) = newest_postgres_programs() else {
        return;
    };
    put_first_on_path(&mut sandbox, &programs);
    let Some(server) = Server::old_postgres(&sandbox) else {
        return;
    };
    server.sql(&sandbox, "shop", ORDERS);
    let drop = format!("{} postgres -c 'DROP DATABASE shop'", server.admin);
    for command in [
        drop,
        format!("{} shop -c 'DROP SCHEMA public CASCADE'", server.admin),
    ] {
        comes_back(
            &sandbox,
            &command,
            reading(&sandbox, &server, "TABLE orders ORDER BY id"),
        );
    }
    survives_dropdb_and_truncate(&sandbox, "", "");
}

const MYSQL_STATE: &str = "
SELECT table_name, definer FROM information_schema.views WHERE table_schema = 'shop';
SELECT trigger_name, definer, action_statement FROM information_schema.triggers WHERE trigger_schema = 'shop';
SELECT * FROM names ORDER BY 1; SELECT * FROM orders ORDER BY id;";

/// root defines a view and a trigger that have nothing to do with `orders`.
fn with_roots_objects(start: fn(&mut Sandbox) -> Option<Server>) -> Option<(Sandbox, Server)> {
    let mut sandbox = Sandbox::shop();
    let server = start(&mut sandbox)?;
    let setup = format!(
        "{ORDERS} CREATE TABLE customers (name varchar(40));
         CREATE TRIGGER marked BEFORE INSERT ON customers FOR EACH ROW SET NEW.name = CONCAT(NEW.name, '!');
         CREATE VIEW names AS SELECT name FROM customers; INSERT INTO customers VALUES ('ann');"
    );
    server.sql(&sandbox, "shop", &setup);
    let state = server.sql(&sandbox, "shop", MYSQL_STATE);
    assert_has(&state, "names\troot@");
    assert_has(&state, "marked\troot@");
    Some((sandbox, server))
}

fn another_definers_objects_stay(start: fn(&mut Sandbox) -> Option<Server>) {
    let Some((mut sandbox, server)) = with_roots_objects(start) else {
        return;
    };
    sandbox.env.push(("MYSQL_PWD".into(), PASSWORD.into()));
    let app = server.mysql_as("app");
    let state = reading(&sandbox, &server, MYSQL_STATE);
    comes_back(
        &sandbox,
        &format!("{app} shop -e 'DROP TABLE orders'"),
        state,
    );
}

fn only_root_may_drop_the_database(start: fn(&mut Sandbox) -> Option<Server>) {
    let Some((sandbox, server)) = with_roots_objects(start) else {
        return;
    };
    let drop_as = |client: &str| format!("{client} -e 'DROP DATABASE shop'");
    let state = reading(&sandbox, &server, MYSQL_STATE);
    comes_back(&sandbox, &drop_as(&server.admin), state);
    assert_has(
        &question(&sandbox, &drop_as(&server.mysql_as("app"))),
        "shop",
    );
}

#[test]
fn mariadb_keeps_another_definers_view_and_trigger() {
    another_definers_objects_stay(|sandbox| Server::mariadb(sandbox));
}

#[test]
fn mysql_keeps_another_definers_view_and_trigger() {
    another_definers_objects_stay(Server::mysql);
}

#[test]
fn mariadb_comes_back_whole_for_root_and_asks_for_a_plain_user() {
    only_root_may_drop_the_database(|sandbox| Server::mariadb(sandbox));
}

#[test]
fn mysql_comes_back_whole_for_root_and_asks_for_a_plain_user() {
    only_root_may_drop_the_database(Server::mysql);
}

#[test]
fn duckdb_rows_that_are_only_in_the_log_come_back() {
    let sandbox = Sandbox::shop();
    if program("duckdb").is_none() {
        return;
    }
    // No checkpoint of the project holds the second one's log by chance.
    for file in ["var/shop.duckdb", "../shop.duckdb"] {
        sandbox.sh(&format!(
            "duckdb {file} \"PRAGMA disable_checkpoint_on_shutdown; {ORDERS}\"
             grep -q second {file}.wal; if grep -q second {file}; then exit 1; fi"
        ));
        // A writer would move the rows out of the log.
        let read = format!("duckdb -readonly -csv {file} 'FROM orders ORDER BY id' || true");
        let command = format!("duckdb {file} 'DROP TABLE orders'");
        comes_back(&sandbox, &command, || sandbox.sh(&read));
    }
}

fn postgres_with(setup: &str) -> Option<(Sandbox, Server)> {
    let sandbox = Sandbox::shop();
    let server = Server::postgres(&sandbox)?;
    server.sql(&sandbox, "shop", &format!("{ORDERS}{setup}"));
    Some((sandbox, server))
}

#[test]
fn rows_that_a_check_no_longer_allows_come_back() {
    let setup = "CREATE TABLE limits AS SELECT 9 AS most;
        CREATE FUNCTION most() RETURNS int LANGUAGE sql AS 'SELECT most FROM limits';
        ALTER TABLE orders ADD CONSTRAINT old CHECK (id <= most()), ADD CONSTRAINT good CHECK (id > 0);
        UPDATE limits SET most = 1;";
    let Some((sandbox, server)) = postgres_with(setup) else {
        return;
    };
    let state = "TABLE orders ORDER BY id; SELECT conname FROM pg_constraint WHERE conrelid = 'orders'::regclass ORDER BY 1";
    for sql in ["DROP TABLE orders", "TRUNCATE orders"] {
        comes_back(
            &sandbox,
            &format!("{} shop -c '{sql}'", server.admin),
            reading(&sandbox, &server, state),
        );
    }
}

#[test]
fn the_rows_of_an_extensions_own_table_come_back() {
    let setup = "CREATE EXTENSION citext; ALTER EXTENSION citext ADD TABLE orders;
        UPDATE pg_extension SET extconfig = ARRAY['orders'::regclass::oid], extcondition = '{WHERE id > 1}' WHERE extname = 'citext';";
    let Some((sandbox, server)) = postgres_with(setup) else {
        return;
    };
    let command = format!(
        "{} shop -c \"UPDATE orders SET note = replace(note, 'second', 'other')\"",
        server.admin
    );
    comes_back(
        &sandbox,
        &command,
        reading(&sandbox, &server, "TABLE orders ORDER BY id"),
    );
}

#[test]
fn a_database_in_a_legacy_encoding_comes_back() {
    let Some((sandbox, server)) = postgres_with("") else {
        return;
    };
    server.sql(
        &sandbox,
        "postgres",
        "DROP DATABASE shop; CREATE DATABASE shop ENCODING 'LATIN1' TEMPLATE template0;",
    );
    server.sql(
        &sandbox,
        "shop",
        "SET client_encoding = 'UTF8'; CREATE TABLE bücher AS SELECT 'second süß' AS note",
    );
    let command = format!(
        "PGCLIENTENCODING=UTF8 {} shop -c 'TRUNCATE bücher'",
        server.admin
    );
    comes_back(
        &sandbox,
        &command,
        reading(
            &sandbox,
            &server,
            "SET client_encoding = 'UTF8'; TABLE bücher",
        ),
    );
}

#[test]
fn a_float_comes_back_with_all_its_digits() {
    let table = r"CREATE TABLE places (lat float, note text, photo blob, flags bit(9), seen timestamp(6) NULL, size enum('s', 'm'),
            spot point, twice double AS (lat * 2), `it's` decimal(30, 10));
        INSERT INTO places (lat, note, photo, flags, seen, size, spot, `it's`) VALUES (16777216, NULL, '', NULL, NULL, NULL, NULL, NULL),
            (52.520008, 'second\r\n\\n '' süß 😀\0', 0x00ff0a, 300, '2020-02-29 23:59:59.123456', 'm', POINT(1, 2), 0.1);";
    let state = "SELECT lat + 0e0, note, HEX(note), HEX(photo), flags + 0, seen, size, ST_AsText(spot), twice, `it's` FROM places ORDER BY 1";
    for start in [|it: &mut Sandbox| Server::mariadb(it), Server::mysql] {
        let mut sandbox = Sandbox::shop();
        let Some(server) = start(&mut sandbox) else {
            continue;
        };
        server.sql(&sandbox, "shop", table);
        comes_back(
            &sandbox,
            &format!("{} shop -e 'DROP TABLE places'", server.admin),
            reading(&sandbox, &server, state),
        );
    }
}
