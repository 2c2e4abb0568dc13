//! Which changes get a notice, and how they are shown.

use serde_json::json;

use super::{ORDERS, Shop, VALUE};
use crate::databases::{assert_has, undo_id};

on!(a_loss_gets_a_notice_and_comes_back: postgres, mariadb, sqlite, sqlite_wal);
fn a_loss_gets_a_notice_and_comes_back(shop: &Shop) {
    let before = shop.rows();
    let losses = [
        "DELETE FROM orders",
        "ALTER TABLE orders DROP COLUMN remark",
        "DROP TABLE orders",
    ];
    for sql in losses {
        for way_back in ["restore", "undo"] {
            let said = shop.program_turn(sql).all();
            assert_ne!(shop.rows(), before);
            assert_has(&said, "orders");
            assert_has(&said, "guard restore");
            assert!(
                !said.contains("customers") && !said.contains(VALUE),
                "{said}"
            );
            shop.guard(&[way_back]).ok();
            assert_eq!(shop.rows(), before, "{way_back} after {sql}");
        }
    }
}

on!(a_loss_is_noticed_though_the_calls_end_is_not_reported: postgres, sqlite);
fn a_loss_is_noticed_though_the_calls_end_is_not_reported(shop: &Shop) {
    let before = shop.rows();
    let mut turn = shop.turn();
    turn.begin("Bash", json!({ "command": "./tool" }));
    shop.sql("DELETE FROM orders");
    assert_has(&turn.stop().all(), "orders");
    shop.guard(&["undo"]).ok();
    assert_eq!(shop.rows(), before);
}

on!(what_loses_no_value_gets_no_notice: postgres, mariadb, sqlite, sqlite_wal);
fn what_loses_no_value_gets_no_notice(shop: &Shop) {
    for sql in [
        "INSERT INTO orders VALUES (100, 'new', NULL)",
        "DROP TABLE drafts",
        "ALTER TABLE orders DROP COLUMN spare",
        "ALTER TABLE orders RENAME COLUMN remark TO memo",
        "ALTER TABLE orders RENAME TO purchases",
    ] {
        assert_eq!(shop.program_turn(sql).all(), "", "{sql}");
    }
    // The silence was not for want of looking.
    assert_has(
        &shop.program_turn("DELETE FROM purchases").all(),
        "purchases",
    );
}

on!(diff_and_list_show_names_and_counts_and_no_value: postgres, mariadb, sqlite, sqlite_wal);
fn diff_and_list_show_names_and_counts_and_no_value(shop: &Shop) {
    let shown = |args: &[&str]| {
        let text = shop.guard(args).ok();
        assert!(!text.contains(VALUE), "{args:?} shows a value:\n{text}");
        text
    };
    shop.program_turn("ALTER TABLE orders DROP COLUMN remark");
    for text in [shown(&["diff"]), shown(&["list"])] {
        assert_has(&text, "orders");
        assert_has(&text, "remark");
    }

    shop.program_turn(&format!(
        "DELETE FROM orders; INSERT INTO customers VALUES (2, '{VALUE}-bob')"
    ));
    assert_has(&shown(&["diff"]), "customers");
    for text in [shown(&["diff"]), shown(&["list"])] {
        let mut words = text.split(|it: char| !it.is_alphanumeric());
        assert!(
            words.any(|word| word == ORDERS.to_string()),
            "no count in:\n{text}"
        );
    }
    shown(&["diff", "--stat"]);
    shown(&["list", "--json"]);
}

on!(a_dump_to_pick_rows_from_is_written_aside: postgres, mariadb);
fn a_dump_to_pick_rows_from_is_written_aside(shop: &Shop) {
    let said = shop.program_turn("DELETE FROM orders").all();
    let after = shop.rows();
    shop.guard(&["restore", undo_id(&said), "--to", "../aside"])
        .ok();
    assert_has(
        &shop.sandbox.read("../aside/shop.sql"),
        &format!("{VALUE}-{ORDERS}"),
    );
    assert_eq!(shop.rows(), after);
}
