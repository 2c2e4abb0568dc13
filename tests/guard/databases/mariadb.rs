use super::servers::{PASSWORD, Server};
use super::{assert_has, assert_not_stored, destroy, question, refusal, undo_id};
use crate::sandbox::Sandbox;

const SHOP: &str = r"
CREATE TABLE customers (id int AUTO_INCREMENT PRIMARY KEY, name text, photo blob);
CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, customer int, total double,
    FOREIGN KEY (customer) REFERENCES customers (id));
CREATE SEQUENCE invoices NOCACHE;
CREATE TRIGGER doubled BEFORE INSERT ON orders FOR EACH ROW SET NEW.total = NEW.total * 2;
CREATE VIEW big AS SELECT * FROM orders WHERE total > 1;
CREATE FUNCTION one() RETURNS int DETERMINISTIC RETURN 1;
INSERT INTO customers (name, photo) VALUES ('süß 😀', 0x00ff0a), ('two\nlines '' \\', NULL);
INSERT INTO orders (customer, total) VALUES (1, 0.1), (2, 7), (2, 9);
DELETE FROM orders WHERE id = 3;
DO NEXTVAL(invoices), NEXTVAL(invoices);";

const STATE: &str = "
SELECT id, name, HEX(photo) FROM customers ORDER BY id; SELECT * FROM orders ORDER BY id;
SELECT * FROM big; SELECT one(); SELECT 'next', next_not_cached_value FROM invoices;
SHOW CREATE TABLE orders; SHOW CREATE DATABASE shop;
SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = 'shop';";

#[test]
fn a_dropped_database_or_table_comes_back() {
    let mut sandbox = Sandbox::shop();
    let Some(server) = Server::mariadb(&sandbox) else {
        return;
    };
    let app = format!(
        "mysql --no-defaults -h 127.0.0.1 -P {} -u app -p{PASSWORD}",
        server.port
    );
    sandbox.write("../shop.sql", SHOP);
    sandbox.sh(&format!(
        "{app} --default-character-set=utf8mb4 shop < ../shop.sql"
    ));
    let before = server.sql(&sandbox, "shop", STATE);
    assert_has(&before, "AUTO_INCREMENT=4");
    assert_has(&before, "next\t3");

    let notice = destroy(&sandbox, &format!("{app} -e 'DROP DATABASE shop'"));
    assert_has(
        &notice,
        &format!("MySQL database shop on 127.0.0.1:{}", server.port),
    );
    assert_has(&refusal(sandbox.guard(&["restore"])), "MYSQL_PWD");
    sandbox.env.push(("MYSQL_PWD".into(), PASSWORD.into()));
    let restored = sandbox.guard(&["restore"]).ok();
    assert_eq!(server.sql(&sandbox, "shop", STATE), before);
    assert_has(
        &sandbox.guard(&["restore", undo_id(&notice)]).ok(),
        "Nothing to restore",
    );
    sandbox.guard(&["restore", undo_id(&restored)]).ok();
    assert_has(
        &server.try_sql(&sandbox, "shop", "").stderr,
        "Unknown database",
    );
    sandbox.guard(&["restore", undo_id(&notice)]).ok();
    assert_not_stored(&sandbox, PASSWORD);
    sandbox.env.clear();

    // Here only the option file names the server.
    let options = format!(
        "[client]\nuser=root\nsocket={}/socket\n",
        server.folder.display()
    );
    sandbox.write(sandbox.home.join(".my.cnf"), &options);
    let notice = destroy(&sandbox, "mysql shop -e 'UPDATE orders SET total = 0'");
    assert_has(&notice, &format!("at {}/socket", server.folder.display()));
    // What the command itself left needs no --force, and a later change does.
    server.sql(&sandbox, "shop", "UPDATE orders SET total = 1");
    assert_has(
        &refusal(sandbox.guard(&["restore", undo_id(&notice)])),
        "2 rows of orders",
    );
    sandbox
        .guard(&["restore", undo_id(&notice), "--force"])
        .ok();
    assert_eq!(server.sql(&sandbox, "shop", STATE), before);

    let truncate = "mysql shop -e 'TRUNCATE orders'";
    sandbox.write(
        sandbox.home.join(".my.cnf"),
        format!("{options}[mysqldump]\nno-data\n"),
    );
    assert_has(&question(&sandbox, truncate), "--no-data");
}
