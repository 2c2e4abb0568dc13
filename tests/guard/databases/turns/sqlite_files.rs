//! guard reads SQLite's pages by itself, so these hold it to what SQLite wrote.

use super::Shop;
use crate::databases::assert_has;

/// Trees of several levels, values over several pages, a key that is not the first column, and a column with no bytes.
const TABLES: &str = "
CREATE TABLE long (id integer PRIMARY KEY, \"a, b\" text CHECK (1 IN (1, 2)), twice AS (id * 2), [empty] blob, last);
CREATE TABLE keyed (empty text, filled text, k text, PRIMARY KEY (k)) WITHOUT ROWID;
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
    INSERT INTO long (\"a, b\", last) SELECT printf('%.*c', i % 700 * 9, 'x'), -i FROM n;
INSERT INTO keyed SELECT NULL, \"a, b\", 'k' || id FROM long;
ALTER TABLE long ADD added text DEFAULT 'typed by hand';
CREATE VIRTUAL TABLE search USING fts5 (words); INSERT INTO search VALUES ('one');";

on!(only_columns_with_values_are_losses: sqlite, sqlite_wal);
fn only_columns_with_values_are_losses(shop: &Shop) {
    shop.sql(TABLES);
    let said = |sql: &str| shop.program_turn(sql).all();
    let rebuild = "CREATE TABLE new (k text, renamed text); INSERT INTO new SELECT k, filled FROM keyed; DROP TABLE keyed; ALTER TABLE new RENAME TO keyed";
    for harmless in [
        "ALTER TABLE long DROP empty; ALTER TABLE long DROP twice; ALTER TABLE keyed DROP empty",
        rebuild,
        "VACUUM",
    ] {
        assert_eq!(said(harmless), "", "{harmless}");
    }
    assert_has(
        &said("ALTER TABLE long DROP added"),
        "dropped the column added of long",
    );
    assert_has(
        &said("ALTER TABLE long DROP last"),
        "dropped the column last of long",
    );
    assert_has(
        &said("DELETE FROM keyed"),
        "emptied the table keyed (3000 rows)",
    );
    assert_has(
        &said("DROP TABLE long"),
        "dropped the table long (3000 rows)",
    );
}

on!(a_damaged_file_fails_no_call: sqlite);
fn a_damaged_file_fails_no_call(shop: &Shop) {
    let file = shop.sandbox.project.join("var/shop.db");
    let (whole, mut random) = (std::fs::read(&file).unwrap(), fastrand::Rng::with_seed(7));
    for _ in 0..25 {
        let mut damaged = whole.clone();
        for _ in 0..8 {
            // The start of a page says where all else in it is.
            let at = random.usize(..whole.len() / 4096) * 4096 + random.usize(..120);
            damaged[at] = random.u8(..);
        }
        let said = shop
            .turn()
            .program(|| std::fs::write(&file, &damaged).unwrap())
            .stop()
            .all();
        assert!(
            !said.contains("panic") && !said.contains("cannot tell"),
            "{said}"
        );
        std::fs::write(&file, &whole).unwrap();
    }
}
