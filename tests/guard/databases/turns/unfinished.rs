//! Turns that were interrupted, or whose database could not be looked at when they ended.

use super::Shop;
use crate::databases::{assert_has, refusal};

const DROP: &str = "ALTER TABLE orders DROP COLUMN remark";

on!(undo_in_a_turn_that_has_not_ended_takes_the_database_back: postgres, mariadb);
fn undo_in_a_turn_that_has_not_ended_takes_the_database_back(shop: &Shop) {
    let before = shop.rows();
    let turn = shop
        .turn()
        .write("0002.sql", DROP)
        .program(|| shop.sql(DROP));
    assert_has(&shop.guard(&["diff"]).ok(), "dropped column remark");
    shop.guard(&["undo"]).ok();
    assert!(!shop.has("0002.sql"));
    assert_eq!(shop.rows(), before);
    assert_eq!(turn.stop().all(), "");
}

on!(a_diff_in_the_turn_does_not_swallow_its_notice: postgres);
fn a_diff_in_the_turn_does_not_swallow_its_notice(shop: &Shop) {
    let turn = shop.turn().program(|| shop.sql(DROP));
    shop.guard(&["diff"]).ok();
    assert_has(&turn.stop().all(), "dropped the column remark");
}

on!(the_agents_own_undo_of_what_a_program_did_is_put_to_the_person: postgres);
fn the_agents_own_undo_of_what_a_program_did_is_put_to_the_person(shop: &Shop) {
    let _turn = shop.turn().program(|| shop.sql(DROP));
    let answer = shop.sandbox.ask("guard undo");
    assert_eq!(answer.verdict(), "ask");
    assert_has(&answer.to_agent(), shop.name);
}

#[test]
fn rows_written_long_after_an_interrupt_are_not_the_turns() {
    let Some(mut shop) = Shop::postgres() else {
        return;
    };
    shop.turn()
        .write("0002.sql", DROP)
        .program(|| shop.sql("DELETE FROM orders"));
    shop.sql("INSERT INTO customers VALUES (2, 'later')");
    shop.sandbox
        .env
        .push(("GUARD_TEST_CLOCK_OFFSET".into(), "7200".into()));
    shop.turn().stop();
    assert_has(&shop.guard(&["undo"]).ok(), "1 row of customers");
    assert_has(
        &refusal(shop.guard(&["undo", "--data"])),
        "1 row of customers",
    );
    assert_has(&shop.rows(), "later");
}

on!(a_database_that_cannot_be_seen_at_the_turns_end_still_comes_back: postgres);
fn a_database_that_cannot_be_seen_at_the_turns_end_still_comes_back(shop: &Shop) {
    let before = shop.rows();
    let allow = |is_open: bool| {
        shop.server().sql(
            &shop.sandbox,
            "postgres",
            &format!("ALTER DATABASE shop ALLOW_CONNECTIONS {is_open}"),
        )
    };
    shop.turn()
        .write("0002.sql", "")
        .program(|| (shop.sql("DELETE FROM orders"), allow(false)))
        .stop();
    assert_has(
        &shop.guard(&["undo", "--dry-run"]).ok(),
        "cannot be reached",
    );
    allow(true);
    shop.guard(&["undo"]).ok();
    assert_eq!(shop.rows(), before);
}
