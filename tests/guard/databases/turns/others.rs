//! What the person, the app and other conversations do to the database is not the turn's.

use super::Shop;
use crate::databases::{Turn, assert_has, refusal};

on!(a_later_definition_keeps_the_database_in_place: postgres, mariadb);
fn a_later_definition_keeps_the_database_in_place(shop: &Shop) {
    shop.turn()
        .write("0002.sql", "")
        .call(&shop.typed("ALTER TABLE orders ADD extra int"))
        .stop();
    shop.sql("ALTER TABLE customers ALTER name SET DEFAULT 'mine'");
    assert_has(
        &shop.guard(&["undo"]).ok(),
        "has changed since, in table customers",
    );
    assert_has(
        &refusal(shop.guard(&["undo", "--data"])),
        "definition of table customers",
    );
}

on!(a_definition_that_the_server_spells_anew_is_no_later_one: postgres);
fn a_definition_that_the_server_spells_anew_is_no_later_one(shop: &Shop) {
    shop.sql("ALTER TABLE orders ADD state varchar(9) CHECK (state IN ('open', 'paid')), ADD CHECK (id BETWEEN 0 AND 99 AND id <> 50)");
    let before = shop.rows();
    for column in ["spare", "remark"] {
        shop.program_turn(&format!("ALTER TABLE orders DROP {column}"));
    }
    for verb in ["undo", "undo", "redo", "undo"] {
        shop.guard(&[verb]).ok();
    }
    assert_eq!(shop.rows(), before);
}

on!(another_conversations_migration_is_not_undone: postgres);
fn another_conversations_migration_is_not_undone(shop: &Shop) {
    let writing = Turn::in_session(&shop.sandbox, "s2")
        .write("docs.md", "words")
        .program(|| ());
    shop.turn()
        .call(&shop.typed("DELETE FROM orders WHERE id > 0"))
        .stop();
    assert_eq!(writing.stop().all(), "");
    let migrated = shop.rows();
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&shop.guard(&["list", "--json"]).ok()).unwrap();
    let call = rows.iter().find(|it| it["session"] == "s2").unwrap();
    shop.guard(&["undo", call["id"].as_str().unwrap()]).ok();
    assert!(!shop.has("docs.md"));
    assert_eq!(shop.rows(), migrated);
}

on!(a_drained_queue_and_ended_sessions_are_no_loss: postgres, sqlite);
fn a_drained_queue_and_ended_sessions_are_no_loss(shop: &Shop) {
    shop.sql(
        "CREATE TABLE jobs (id int, queue text); CREATE TABLE sessions (id int, last_activity int); CREATE TABLE job_offers (id int);
         INSERT INTO jobs VALUES (1, 'mail'); INSERT INTO sessions VALUES (1, 1); INSERT INTO job_offers VALUES (1);",
    );
    assert_eq!(
        shop.program_turn("DELETE FROM jobs; DELETE FROM sessions")
            .all(),
        ""
    );
    assert_has(
        &shop.program_turn("DELETE FROM job_offers").all(),
        "job_offers",
    );
}

on!(a_turn_that_ran_no_program_does_not_own_an_emptied_table: postgres);
fn a_turn_that_ran_no_program_does_not_own_an_emptied_table(shop: &Shop) {
    let turn = shop.turn().write("docs.md", "words");
    shop.sql("DELETE FROM customers");
    assert_has(
        &turn.stop().all(),
        "something in this turn emptied the table customers",
    );
    let emptied = shop.rows();
    assert_has(&shop.guard(&["undo"]).ok(), shop.name);
    assert_eq!(shop.rows(), emptied);
}

on!(a_rename_is_no_loss_though_rows_come_with_it: postgres, sqlite);
fn a_rename_is_no_loss_though_rows_come_with_it(shop: &Shop) {
    for sql in [
        "ALTER TABLE orders RENAME COLUMN remark TO note; INSERT INTO orders VALUES (90, 'new', NULL)",
        "ALTER TABLE orders RENAME TO purchases; INSERT INTO purchases VALUES (91, 'newer', NULL)",
    ] {
        assert_eq!(shop.program_turn(sql).all(), "", "{sql}");
    }
    let replaced = "ALTER TABLE customers DROP COLUMN name; ALTER TABLE customers ADD title text; INSERT INTO customers VALUES (2, 'other')";
    assert_has(&shop.program_turn(replaced).all(), "column name");
}
