//! When undo, redo and rewind take a database with the files, and when they leave it.

use super::Shop;
use crate::databases::assert_has;
use crate::sandbox::Ran;

const FILE: &str = "feature.txt";
const LOSS: &str = "ALTER TABLE orders DROP COLUMN remark";
const NEW_ROW: &str = "INSERT INTO orders VALUES (100, 'new', NULL)";
const LATER_ROW: &str = "INSERT INTO customers VALUES (2, 'later')";

/// A turn that writes [`FILE`], and has a program run the SQL. Returns the rows before and after.
#[track_caller]
fn work(shop: &Shop, sql: &str) -> (String, String) {
    let before = shop.rows();
    shop.turn()
        .write(FILE, "new\n")
        .program(|| shop.sql(sql))
        .stop();
    let after = shop.rows();
    assert_ne!(before, after, "{sql}");
    (before, after)
}

#[track_caller]
fn assert_state(shop: &Shop, has_file: bool, rows: &str) {
    assert_eq!((shop.has(FILE), shop.rows().as_str()), (has_file, rows));
}

#[track_caller]
fn printed(ran: Ran, code: i32) -> String {
    assert_eq!(ran.code, Some(code), "{ran:?}");
    ran.stdout + &ran.stderr
}

on!(a_write_through_a_client_goes_back_with_the_files: postgres, mariadb, sqlite, sqlite_wal);
fn a_write_through_a_client_goes_back_with_the_files(shop: &Shop) {
    let before = shop.rows();
    for sql in ["UPDATE orders SET remark = 'x' WHERE id = 1", NEW_ROW] {
        shop.turn()
            .write(FILE, "new\n")
            .call(&shop.typed(sql))
            .stop();
        assert_ne!(shop.rows(), before);
        shop.guard(&["undo"]).ok();
        assert_state(shop, false, &before);
    }
}

on!(a_loss_or_a_new_schema_goes_back_and_is_redone: postgres, mariadb, sqlite, sqlite_wal);
fn a_loss_or_a_new_schema_goes_back_and_is_redone(shop: &Shop) {
    for sql in [
        "ALTER TABLE orders ADD COLUMN extra int",
        LOSS,
        "DELETE FROM orders",
    ] {
        let (before, after) = work(shop, sql);
        shop.guard(&["undo", "--dry-run"]).ok();
        assert_state(shop, true, &after);
        shop.guard(&["undo"]).ok();
        assert_state(shop, false, &before);
        shop.guard(&["redo"]).ok();
        assert_state(shop, true, &after);
        shop.sandbox.sh(&format!("rm {FILE}"));
    }
}

on!(rows_that_a_program_added_stay_until_data_is_asked_for: postgres, mariadb, sqlite, sqlite_wal);
fn rows_that_a_program_added_stay_until_data_is_asked_for(shop: &Shop) {
    let (before, after) = work(shop, NEW_ROW);
    assert_has(&printed(shop.guard(&["undo"]), 0), shop.name);
    assert_state(shop, false, &after);
    shop.guard(&["undo", "--data"]).ok();
    assert_state(shop, false, &before);

    work(shop, NEW_ROW);
    shop.guard(&["undo", "--data"]).ok();
    assert_state(shop, false, &before);
}

on!(a_database_that_changed_since_is_named_and_left: postgres, sqlite, sqlite_wal);
fn a_database_that_changed_since_is_named_and_left(shop: &Shop) {
    let (before, _) = work(shop, LOSS);
    shop.sql(LATER_ROW);
    let later = shop.rows();
    assert_has(&printed(shop.guard(&["undo"]), 0), shop.name);
    assert_state(shop, false, &later);
    assert_has(&printed(shop.guard(&["undo", "--data"]), 1), "customers");
    assert_state(shop, false, &later);
    shop.guard(&["undo", "--data", "--force"]).ok();
    assert_state(shop, false, &before);
}

on!(later_rows_need_force_and_are_not_lost_by_it: postgres, mariadb, sqlite, sqlite_wal);
fn later_rows_need_force_and_are_not_lost_by_it(shop: &Shop) {
    let (before, _) = work(shop, LOSS);
    shop.sql(LATER_ROW);
    let later = shop.rows();
    assert_has(&printed(shop.guard(&["undo", "--data"]), 1), "customers");
    assert_state(shop, true, &later);
    shop.guard(&["undo", "--data", "--force"]).ok();
    assert_state(shop, false, &before);
    shop.guard(&["redo"]).ok();
    assert_state(shop, true, &later);
}

on!(no_data_takes_only_the_files: postgres, sqlite, sqlite_wal);
fn no_data_takes_only_the_files(shop: &Shop) {
    let (_, after) = work(shop, LOSS);
    shop.guard(&["undo", "--no-data"]).ok();
    assert_state(shop, false, &after);
}

on!(a_turn_that_changed_only_the_database_is_not_passed_over: postgres, sqlite, sqlite_wal);
fn a_turn_that_changed_only_the_database_is_not_passed_over(shop: &Shop) {
    let before = shop.rows();
    shop.turn().write(FILE, "good\n").stop();
    shop.program_turn(LOSS);
    shop.guard(&["undo"]).ok();
    assert_state(shop, true, &before);

    // This one undo does not take unasked, and it must not take the older turn instead.
    shop.program_turn(NEW_ROW);
    let after = shop.rows();
    let ran = shop.guard(&["undo"]);
    assert_has(&(ran.stdout + &ran.stderr), shop.name);
    assert_state(shop, true, &after);
}

on!(rewind_with_data_goes_back_to_a_manual_snapshot: postgres, mariadb, sqlite);
fn rewind_with_data_goes_back_to_a_manual_snapshot(shop: &Shop) {
    // Only the snapshot sees this row.
    shop.sql(LATER_ROW);
    let before = shop.rows();
    shop.guard(&["snapshot", "-m", "start"]).ok();
    shop.sql("DELETE FROM customers");
    let (_, after) = work(shop, "DELETE FROM orders");
    shop.guard(&["rewind", "start"]).ok();
    assert_state(shop, false, &after);
    shop.guard(&["rewind", "start", "--data"]).ok();
    assert_state(shop, false, &before);
}

#[test]
fn another_local_database_is_saved_before_a_client_writes_to_it() {
    let Some(shop) = Shop::postgres() else {
        return;
    };
    shop.sandbox.write(".env", "");
    let before = shop.rows();
    let client = format!("psql {} shop", shop.server().socket_as("app"));
    shop.turn()
        .call(&format!("{client} -c 'delete from orders where id = 3'"))
        .stop();
    assert_ne!(shop.rows(), before);
    shop.guard(&["undo"]).ok();
    assert_eq!(shop.rows(), before);
}
