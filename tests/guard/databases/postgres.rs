use super::servers::{PASSWORD, Server};
use super::{assert_has, assert_not_stored, destroy, question, refusal, undo_id};
use crate::sandbox::Sandbox;

const SHOP: &str = r#"
SET ROLE app;
CREATE EXTENSION citext;
CREATE SCHEMA audit;
CREATE TYPE status AS ENUM ('open', 'paid');
CREATE TABLE customers (id serial PRIMARY KEY, email citext, photo bytea);
CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer int REFERENCES customers, state status, note text, total float8);
CREATE TABLE audit.events (day int PRIMARY KEY) PARTITION BY RANGE (day);
CREATE TABLE audit.early PARTITION OF audit.events FOR VALUES FROM (0) TO (9);
CREATE PROCEDURE tidy() LANGUAGE plpgsql AS $$
BEGIN
COMMIT;
END $$;
CREATE VIEW paid AS SELECT * FROM customers;
COMMENT ON TABLE orders IS 'it''s $$ here';
GRANT SELECT ON orders TO PUBLIC;
ALTER DATABASE shop SET work_mem = '7MB';
INSERT INTO customers (email, photo) VALUES ('ann@example.com', '\x00ff0a'), (NULL, NULL);
INSERT INTO orders (customer, state, note, total) VALUES
    (1, 'open', E'two\nlines\t\\.\n\\connect other', 0.1 + 0.2::float8), (2, 'paid', 'süß ☃', NULL),
    (1, 'open', 'COMMIT;', 1), (1, 'open', 'gone', 2);
DELETE FROM orders WHERE note = 'gone';
INSERT INTO audit.events VALUES (1);
SELECT lo_from_bytea(4242, 'large');
"#;

/// Read with queries, so that it does not depend on the dump that is tested.
const STATE: &str = "
SELECT c::text FROM customers c ORDER BY id; SELECT o::text FROM orders o ORDER BY id;
SELECT * FROM audit.events; SELECT count(*) FROM paid; SELECT lo_get(4242); SHOW work_mem;
SELECT sequencename, last_value FROM pg_sequences ORDER BY 1;
SELECT conname FROM pg_constraint WHERE oid >= 16384 ORDER BY 1;
SELECT prosrc FROM pg_proc WHERE proname = 'tidy';
SELECT relowner::regrole, relacl, obj_description(oid) FROM pg_class WHERE relname = 'orders';
SELECT has_schema_privilege('public', 'public', 'USAGE');";

fn shop() -> Option<(Sandbox, Server, String)> {
    let sandbox = Sandbox::shop();
    let server = Server::postgres(&sandbox)?;
    server.sql(&sandbox, "shop", SHOP);
    let state = server.sql(&sandbox, "shop", STATE);
    assert_has(&state, "orders_id_seq|4");
    Some((sandbox, server, state))
}

#[test]
fn a_dropped_table_comes_back_and_the_restore_can_be_undone() {
    let Some((sandbox, server, before)) = shop() else {
        return;
    };
    let state = || server.sql(&sandbox, "shop", STATE);
    let notice = destroy(
        &sandbox,
        &format!("{} shop -c 'DROP TABLE orders'", server.admin),
    );
    let name = format!("PostgreSQL database shop at {}", server.folder.display());
    assert_has(&notice, &name);
    assert_has(&sandbox.guard(&["show", undo_id(&notice)]).ok(), &name);
    assert_has(&sandbox.guard(&["list"]).ok(), "database shop");

    let is_gone = || server.try_sql(&sandbox, "shop", "TABLE orders").code != Some(0);
    assert_has(&sandbox.guard(&["restore", "--dry-run"]).ok(), &name);
    sandbox.guard(&["restore", "--to", "../aside"]).ok();
    assert_has(&sandbox.read("../aside/shop.sql"), "süß ☃");
    assert_has(
        &refusal(sandbox.guard(&["restore", "--to", "../aside"])),
        "exists",
    );
    assert!(is_gone());

    let restored = sandbox.guard(&["restore"]).ok();
    assert_eq!(state(), before);
    let again = sandbox.guard(&["restore", undo_id(&notice)]).ok();
    assert_has(&again, "Nothing to restore");
    sandbox.guard(&["restore", undo_id(&restored)]).ok();
    assert!(is_gone());

    // A row that was written since is not replaced unasked, and not lost if it is.
    server.sql(
        &sandbox,
        "shop",
        "INSERT INTO customers (email) VALUES ('later')",
    );
    let later = || {
        server.sql(
            &sandbox,
            "shop",
            "SELECT count(*) FROM customers WHERE email = 'later'",
        )
    };
    let refused = refusal(sandbox.guard(&["restore", undo_id(&notice)]));
    assert_has(&refused, "1 row of customers");
    assert_eq!(later(), "1\n");
    let forced = sandbox
        .guard(&["restore", undo_id(&notice), "--force"])
        .ok();
    assert_eq!(state(), before);
    sandbox.guard(&["restore", undo_id(&forced)]).ok();
    assert_eq!(later(), "1\n");
}

#[test]
fn a_dropped_database_comes_back_with_a_password_that_is_never_stored() {
    let Some((mut sandbox, server, before)) = shop() else {
        return;
    };
    let port = server.port;
    let dropdb = format!("PGPASSWORD={PASSWORD} dropdb -h 127.0.0.1 -p {port} -U app");
    let notice = destroy(&sandbox, &format!("{dropdb} shop"));
    assert_has(
        &notice,
        &format!("PostgreSQL database shop on 127.0.0.1:{port}"),
    );
    assert_has(&refusal(sandbox.guard(&["restore"])), "PGPASSWORD");

    // These name another server, and must not lead the restore there.
    sandbox
        .env
        .push(("PGHOST".into(), sandbox.root.display().to_string()));
    sandbox.env.push(("PGDATABASE".into(), "postgres".into()));
    sandbox
        .env
        .push(("DATABASE_URL".into(), server.url("postgres")));
    let restored = sandbox.guard(&["restore"]).ok();
    assert_eq!(server.sql(&sandbox, "shop", STATE), before);
    sandbox.guard(&["restore", undo_id(&restored)]).ok();
    assert_has(
        &server.try_sql(&sandbox, "shop", "").stderr,
        "does not exist",
    );
    assert_has(
        &destroy(&sandbox, &format!("{dropdb} --if-exists shop")),
        "There is no PostgreSQL database shop",
    );

    sandbox.guard(&["restore", undo_id(&notice)]).ok();
    let wipe = "psql \"$DATABASE_URL\" -c 'DROP SCHEMA public CASCADE; CREATE SCHEMA public'";
    let notice = destroy(&sandbox, wipe);
    sandbox.env.clear();
    sandbox.write(
        sandbox.home.join(".pgpass"),
        format!("127.0.0.1:{port}:*:app:{PASSWORD}\n"),
    );
    sandbox.sh("chmod 600 ~/.pgpass");
    sandbox.guard(&["restore", undo_id(&notice)]).ok();
    assert_eq!(server.sql(&sandbox, "shop", STATE), before);
    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn what_cannot_be_dumped_or_put_back_asks_and_a_failed_restore_changes_nothing() {
    let Some((sandbox, server, _)) = shop() else {
        return;
    };
    let truncate = |url: &str| format!("psql {url} -c 'TRUNCATE orders'");
    let wrong = server.url("postgres").replace(PASSWORD, "wrong");
    assert_has(
        &question(&sandbox, &truncate(&wrong)),
        "authentication failed",
    );

    sandbox.write(
        sandbox.user_config(),
        r#"{"snapshots": {"maxBytes": 2000}}"#,
    );
    assert_has(
        &question(&sandbox, &truncate(&server.url("postgres"))),
        "snapshots.maxBytes",
    );
    std::fs::remove_file(sandbox.user_config()).unwrap();

    let theirs = "CREATE TABLE theirs (id int); GRANT ALL ON theirs TO app";
    server.sql(&sandbox, "shop", theirs);
    assert_has(
        &question(&sandbox, &truncate(&server.url("postgres"))),
        "does not own every table",
    );

    server.sql(
        &sandbox,
        "shop",
        "CREATE ROLE leaver; ALTER TABLE theirs OWNER TO leaver",
    );
    let notice = destroy(
        &sandbox,
        &format!("{} shop -c 'DROP TABLE theirs'", server.admin),
    );
    server.sql(&sandbox, "shop", "DROP ROLE leaver");
    let left = server.sql(&sandbox, "shop", STATE);
    assert_has(
        &refusal(sandbox.guard(&["restore", undo_id(&notice)])),
        "leaver",
    );
    assert_eq!(server.sql(&sandbox, "shop", STATE), left);
}

#[test]
fn rewind_takes_a_database_back_only_with_data() {
    let Some((sandbox, server, before)) = shop() else {
        return;
    };
    sandbox.guard(&["snapshot", "-m", "start"]).ok();
    destroy(
        &sandbox,
        &format!("{} shop -c 'DROP TABLE orders'", server.admin),
    );
    let is_gone = || server.try_sql(&sandbox, "shop", "TABLE orders").code != Some(0);
    assert_has(&sandbox.guard(&["rewind", "start"]).ok(), "add --data");
    assert!(is_gone());
    sandbox.guard(&["rewind", "start", "--data"]).ok();
    assert_eq!(server.sql(&sandbox, "shop", STATE), before);
    sandbox.guard(&["redo"]).ok();
    assert!(is_gone());
}
