//! MariaDB's and MySQL's schemas, commands and state.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Case, Engine, TEXTS, check, maybe, names, one_in, pick};
use crate::databases::quoted;
use crate::databases::servers::{PASSWORD, Server};
use crate::sandbox::Sandbox;

/// Types, each with a value.
const TYPES: [(&str, &str); 9] = [
    ("blob", "0x00ff0a5c27"),
    ("bit(9)", "b'100000001'"),
    ("double", "0.1e0 + 0.2e0"),
    ("decimal(30,10)", "-12345678901234567890.0123456789"),
    ("json", r#"'{"a": [1, "ü"]}'"#),
    ("timestamp(6) NULL", "'2020-02-29 23:59:59.123456'"),
    ("enum('süß', 'so so')", "'so so'"),
    ("set('a', 'b')", "'a,b'"),
    ("varchar(9) CHARACTER SET latin1", "'süß'"),
];

/// MySQL would answer `auto_increment` from a cache. MariaDB passes over the first line.
const DEFINITIONS: &str = "
/*!80000 SET information_schema_stats_expiry = 0 */;
SELECT 'database', default_collation_name FROM schemata WHERE schema_name = 'shop';
SELECT 'table', table_name, engine, table_collation, IFNULL(auto_increment, 1), table_comment
    FROM tables WHERE table_schema = 'shop' AND table_type = 'BASE TABLE';
SELECT 'index', table_name, index_name, seq_in_index, column_name, non_unique FROM statistics WHERE table_schema = 'shop';
SELECT 'key', table_name, constraint_name, referenced_table_name, delete_rule
    FROM referential_constraints WHERE constraint_schema = 'shop';
SELECT 'partition', table_name, partition_name, partition_method FROM partitions
    WHERE table_schema = 'shop' AND partition_name IS NOT NULL;
SELECT 'view', table_name, definer, security_type, view_definition FROM views WHERE table_schema = 'shop';
SELECT 'trigger', trigger_name, event_object_table, definer, action_order, action_statement, sql_mode
    FROM triggers WHERE trigger_schema = 'shop';
SELECT 'routine', routine_name, definer, routine_definition, sql_mode FROM routines WHERE routine_schema = 'shop';
SELECT 'event', event_name, definer, event_definition, status FROM events WHERE event_schema = 'shop';
SELECT 'grant', grantee, table_name, privilege_type FROM table_privileges WHERE table_schema = 'shop';
SELECT 'column', table_name, column_name, data_type, ordinal_position, column_type, is_nullable,
    column_default, collation_name, extra, generation_expression, column_comment
    FROM columns WHERE table_schema = 'shop' AND table_name NOT LIKE 'view %';";

fn name(text: &str) -> String {
    format!("`{}`", text.replace('`', "``"))
}

fn literal(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('\'', "''");
    format!("'{}'", escaped.replace('\n', r"\n").replace('\r', r"\r"))
}

struct Table {
    name: String,
    column: String,
    rows: usize,
    takes_keys: bool,
}

fn table(rng: &mut Rng, sql: &mut Vec<String>, bare: &str) -> Table {
    let table = name(bare);
    let columns = Vec::from_iter(names(rng, 1..4).into_iter().map(name));
    let types = Vec::from_iter(columns.iter().map(|_| pick(rng, &TYPES)));
    let counted = maybe(rng, 2, " AUTO_INCREMENT");
    let mut parts = vec![format!(
        "id int{counted} PRIMARY KEY, note text COMMENT 'it''s; here'"
    )];
    parts.extend(
        columns
            .iter()
            .zip(&types)
            .map(|(column, it)| format!("{column} {}", it.0)),
    );
    let generated = [
        "",
        ", size int AS (length(note)) STORED",
        ", size int AS (length(note)) VIRTUAL",
    ];
    parts.push(format!("link int{}", pick(rng, &generated)));
    let kind = pick(
        rng,
        &[
            "",
            "",
            "",
            "ENGINE MyISAM",
            "PARTITION BY HASH (id) PARTITIONS 2",
        ],
    );
    let comment = maybe(rng, 3, "COMMENT 'süß \"so\"'");
    sql.push(format!(
        "CREATE TABLE {table} ({}) {comment} {kind}",
        parts.join(", ")
    ));
    let rows = pick(rng, &[0, 1, 3, 5]);
    for row in 1..=rows {
        let mut values = vec![row.to_string(), literal(pick(rng, &TEXTS))];
        values.extend(
            types
                .iter()
                .map(|it| pick(rng, &[it.1, it.1, "NULL"]).to_owned()),
        );
        let (columns, values) = (columns.join(", "), values.join(", "));
        sql.push(format!(
            "INSERT INTO {table} (id, note, {columns}) VALUES ({values})"
        ));
    }
    // Leaves the counter ahead of the rows.
    sql.push(format!("DELETE FROM {table} WHERE id = 5"));
    Table {
        name: table,
        column: columns[0].clone(),
        rows,
        takes_keys: kind.is_empty(),
    }
}

/// Views, triggers and routines over the table. The triggers would change rows during a load.
fn defined_objects(rng: &mut Rng, definers: &[&str], number: usize, table: &str) -> Vec<String> {
    let groups = [
        vec![
            format!("VIEW `view z{number}` AS SELECT id, note FROM {table}"),
            // Its name sorts before that of the view which it needs.
            format!("SQL SECURITY INVOKER VIEW `view a{number}` AS SELECT note FROM `view z{number}`"),
        ],
        vec![format!("TRIGGER `Mark {number}` BEFORE INSERT ON {table} FOR EACH ROW SET NEW.note = 'marked;'")],
        ["INSERT", "DELETE"].map(|it| format!(
            "TRIGGER log_{it}_{number} AFTER {it} ON {table} FOR EACH ROW INSERT INTO journal VALUES ('{it}')"
        )).to_vec(),
        vec![format!("FUNCTION count{number}() RETURNS int READS SQL DATA RETURN (SELECT count(*) FROM {table})")],
        vec![format!("PROCEDURE tidy{number}() DELETE FROM {table}")],
        vec![format!("EVENT nightly{number} ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM {table}")],
    ];
    let chosen = Vec::from_iter(groups.into_iter().filter(|_| one_in(rng, 4)).flatten());
    let create = |object| format!("CREATE DEFINER = {} {object}", pick(rng, definers));
    chosen.into_iter().map(create).collect()
}

struct Mysql<'a> {
    sandbox: &'a Sandbox,
    server: Server,
}

impl Engine for Mysql<'_> {
    fn case(&self, rng: &mut Rng) -> Case {
        let definers: [&[&str]; 3] = [
            &["app"],
            &["app", "app", "CURRENT_USER"],
            &["app", "other", "CURRENT_USER"],
        ];
        let definers = pick(rng, &definers);
        let mut sql = vec!["CREATE TABLE journal (entry text)".to_owned()];
        let tables = Vec::from_iter(
            names(rng, 2..6)
                .into_iter()
                .map(|it| table(rng, &mut sql, it)),
        );
        for (number, from) in tables.iter().enumerate() {
            // It may lead to any table, so there are cycles.
            let to = &tables[rng.usize(..tables.len())];
            let table = &from.name;
            if from.takes_keys && to.takes_keys {
                let link = if to.rows > 0 { "1" } else { "NULL" };
                let action = pick(rng, &["CASCADE", "SET NULL"]);
                sql.push(format!(
                    "UPDATE {table} SET link = {link};
ALTER TABLE {table} ADD CONSTRAINT key{number} FOREIGN KEY (link) REFERENCES {} (id) ON DELETE {action}",
                    to.name
                ));
            }
            sql.extend(defined_objects(rng, definers, number, table));
            sql.extend(one_in(rng, 3).then(|| format!("GRANT SELECT ON {table} TO reader")));
        }
        let Table { name, column, .. } = &tables[rng.usize(..tables.len())];
        let unchecked = maybe(rng, 2, "SET foreign_key_checks = 0; ");
        let statement = match rng.u8(..7) {
            0 => format!("{unchecked}TRUNCATE {name}"),
            1 => format!("DELETE FROM {name}"),
            2 => format!("UPDATE {name} SET note = 'same'"),
            3 | 4 => format!("{unchecked}DROP TABLE {name}"),
            5 => format!(
                "ALTER TABLE {name} DROP COLUMN {}",
                pick(rng, &["note", column])
            ),
            _ => "DROP DATABASE shop".into(),
        };
        let (client, env) = match pick(rng, &["root", "root", "root", "app", "app", "other"]) {
            "root" => (self.server.admin.clone(), Vec::new()),
            user => (
                self.server.mysql_as(user),
                vec![("MYSQL_PWD".into(), PASSWORD.into())],
            ),
        };
        let command = format!("{client} shop -e {}", quoted(&statement));
        Case {
            schema: sql.join(";\n") + ";",
            command,
            env,
        }
    }

    fn load(&self, schema: &str) {
        // Grants outlive their tables.
        let anew = "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop CHARACTER SET utf8mb4;
            DROP USER IF EXISTS reader; CREATE USER reader ACCOUNT LOCK;";
        self.server.sql(self.sandbox, "mysql", anew);
        self.server.sql(self.sandbox, "shop", schema);
    }

    fn state(&self) -> String {
        let sql = |sql: &str| self.server.sql(self.sandbox, "information_schema", sql);
        let definitions = sql(DEFINITIONS);
        let mut tables = BTreeMap::<&str, Vec<String>>::new();
        for line in definitions.lines() {
            if let ["column", table, column, kind, ..] = Vec::from_iter(line.split('\t'))[..] {
                let show = if matches!(kind, "blob" | "bit") {
                    "HEX"
                } else {
                    "QUOTE"
                };
                tables
                    .entry(table)
                    .or_default()
                    .push(format!("{show}({})", name(column)));
            }
        }
        let queries = tables.into_iter().map(|(table, mut columns)| {
            columns.sort();
            let (label, columns) = (literal(table), columns.join(", "));
            format!(
                "SELECT 'row', {label}, {columns} FROM shop.{};\n",
                name(table)
            )
        });
        sql(&queries.collect::<String>()) + &definitions
    }
}

fn check_on(sandbox: &Sandbox, server: Option<Server>) {
    let Some(server) = server else { return };
    let other =
        format!("CREATE USER other IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON shop.* TO other");
    server.sql(sandbox, "mysql", &other);
    check(sandbox, &Mysql { sandbox, server });
}

#[test]
fn what_is_called_saved_comes_back_on_mariadb() {
    let sandbox = Sandbox::empty();
    check_on(&sandbox, Server::mariadb(&sandbox));
}

#[test]
fn what_is_called_saved_comes_back_on_mysql() {
    let mut sandbox = Sandbox::empty();
    let server = Server::mysql(&mut sandbox);
    check_on(&sandbox, server);
}
