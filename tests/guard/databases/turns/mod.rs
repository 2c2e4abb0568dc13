//! The project's own database is part of each turn: saved before, compared after, and taken back.

/// Makes a test of the function for each of these kinds of [`Shop`].
macro_rules! on {
    ($test:ident: $($kind:ident),+) => {
        mod $test {
            $(#[test]
            fn $kind() {
                if let Some(shop) = super::Shop::$kind() {
                    shop.idle_turn();
                    super::$test(&shop);
                }
            })+
        }
    };
}

mod frameworks;
mod losses;
mod naming;
mod others;
mod saving;
mod sqlite_files;
mod undo;
mod unfinished;

use super::servers::{Server, program};
use super::{Said, Turn, quoted};
use crate::sandbox::{Ran, Sandbox, run};

/// Each value in the tables starts with it.
const VALUE: &str = "private";
const ORDERS: usize = 37;

/// A project whose database has `orders` and `customers` with rows, and `drafts` with none.
struct Shop {
    sandbox: Sandbox,
    server: Option<Server>,
    /// What an agent types, up to the SQL.
    client: String,
    /// How a program reaches the database, up to the SQL.
    driver: String,
    /// What guard's messages call the database.
    name: &'static str,
}

impl Shop {
    fn postgres() -> Option<Self> {
        let sandbox = Sandbox::shop();
        let server = Server::postgres(&sandbox)?;
        let url = server.url("postgres");
        Some(Self::served(
            sandbox,
            server,
            &url,
            format!("psql {url} -XqAt -c"),
        ))
    }

    fn mariadb() -> Option<Self> {
        let sandbox = Sandbox::shop();
        let server = Server::mariadb(&sandbox)?;
        let (url, client) = (server.url("mysql"), server.mysql_as("app") + " shop -e");
        Some(Self::served(sandbox, server, &url, client))
    }

    fn served(sandbox: Sandbox, server: Server, url: &str, client: String) -> Self {
        sandbox.write(".env", format!("DATABASE_URL={url}\n"));
        let shop = Self {
            sandbox,
            server: Some(server),
            driver: client.clone(),
            client,
            name: "database shop",
        };
        shop.filled()
    }

    fn sqlite() -> Option<Self> {
        Some(Self::in_file("")?.filled())
    }

    /// The rows stay in the log, as they do while an app has the file open.
    fn sqlite_wal() -> Option<Self> {
        let options = "-cmd '.output /dev/null' -cmd '.dbconfig no_ckpt_on_close on' -cmd .output";
        let shop = Self::in_file(options)?;
        shop.sql("PRAGMA journal_mode = WAL");
        let shop = shop.filled();
        shop.sandbox.sh(&format!("grep -q {VALUE} var/shop.db-wal"));
        Some(shop)
    }

    fn in_file(options: &str) -> Option<Self> {
        program("sqlite3")?;
        Some(Self {
            sandbox: Sandbox::shop(),
            server: None,
            client: "sqlite3 var/shop.db".into(),
            driver: format!("sqlite3 {options} var/shop.db"),
            name: "shop.db",
        })
    }

    fn filled(self) -> Self {
        let orders = Vec::from_iter((1..=ORDERS).map(|id| format!("({id}, '{VALUE}-{id}', NULL)")));
        self.sql(&format!(
            "CREATE TABLE orders (id int PRIMARY KEY, remark varchar(40), spare int);
             CREATE TABLE customers (id int PRIMARY KEY, name varchar(40)); CREATE TABLE drafts (id int);
             INSERT INTO orders VALUES {}; INSERT INTO customers VALUES (1, '{VALUE}-ann');",
            orders.join(", ")
        ));
        self
    }

    fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    /// Runs it unseen by guard.
    #[track_caller]
    fn sql(&self, sql: &str) -> String {
        self.sandbox.sh(&format!("{} {}", self.driver, quoted(sql)))
    }

    /// The command with which an agent would run it.
    fn typed(&self, sql: &str) -> String {
        format!("{} {}", self.client, quoted(sql))
    }

    /// Leaves out a table that is gone.
    fn rows(&self) -> String {
        let read = |table| format!("{} 'SELECT * FROM {table} ORDER BY id'", self.driver);
        let script = ["orders", "customers"].map(read).join("\n");
        run(self.sandbox.command("sh").args(["-c", &script]), "").stdout
    }

    fn turn(&self) -> Turn<'_> {
        Turn::start(&self.sandbox)
    }

    /// A turn that might have written, and did not. The first one gets what guard says only once.
    fn idle_turn(&self) -> Said {
        self.turn().program(|| ()).stop()
    }

    /// A turn in which a program that guard cannot read runs the SQL.
    #[track_caller]
    fn program_turn(&self, sql: &str) -> Said {
        self.turn().program(|| self.sql(sql)).stop()
    }

    fn guard(&self, args: &[&str]) -> Ran {
        self.sandbox.guard(args)
    }

    fn has(&self, path: &str) -> bool {
        self.sandbox.project.join(path).exists()
    }
}
