//! Which database a piece of code opens, and which of its variables lead there.

use super::calls::Reader;
use super::tokens::Token::{self, Group, Mark, Name, Text};
use super::values::{MAX_EXPRESSION, keyword, positional};
use crate::model::word::UNKNOWN;
use crate::programs::listed;

/// They open a database, whatever they are given.
const CONNECTS: &str = "connect Connection Client Pool createConnection createPool createClient \
    create_engine create_async_engine create_pool Database DatabaseSync SQLite3 PDO mysqli \
    mysqli_connect pg_connect Sequelize PrismaClient PGlite newDb MongoClient postgres neon";
/// Given nothing, they make a database in memory.
const IN_MEMORY_BY_DEFAULT: &str = "Database PGlite newDb";
const IN_MEMORY: &str = ":memory:";
const ADDRESS_KEYS: &str = "connectionString connection url dsn filename storage";
/// Beside a whole address, these replace a part of it.
const PART_KEYS: &str = "host hostaddr port dbname database db";
const FILE_ENDINGS: [&str; 5] = [".db", ".db3", ".sqlite", ".sqlite3", ".duckdb"];
const SCHEMES: [&str; 7] = ["postg", "pgsql", "mysql", "maria", "sqlite", "dbi", "mongo"];

impl Reader<'_> {
    /// The address of the database that an expression such as `connect("a.db").cursor()` leads to.
    pub fn database_of(&mut self, expression: &[Token]) -> Option<String> {
        for (at, token) in expression.iter().enumerate().take(MAX_EXPRESSION) {
            let before = &expression[..at];
            let is_member = matches!(before, [.., Mark('.') | Token::Member]);
            let address = match token {
                Name(name) if !is_member => self.databases.handles.get(*name).cloned(),
                Group('(', inside) if matches!(before, [] | [Name("await")]) => {
                    self.database_of(inside)
                }
                Group('(', args) => self.opened_by(before, args),
                _ => None,
            };
            if address.is_some() {
                return address;
            }
        }
        // DuckDB's module is itself a connection.
        matches!(expression, [Name("duckdb")]).then(|| IN_MEMORY.to_owned())
    }

    /// The address that a call opens. `callee` is all that comes before its arguments.
    pub fn opened_by(&mut self, callee: &[Token], args: &[Token]) -> Option<String> {
        let (name, receiver) = match callee {
            [.., Name(owner), _, Name(name)] => (*name, *owner),
            [.., Name(name)] => (*name, ""),
            _ => ("", ""),
        };
        let connects = listed(CONNECTS, name);
        let constructs = matches!(callee, [.., Name("new"), _] | [.., Group(..)])
            || listed("new sqlite drizzle knex", name);
        if !connects && !constructs {
            return None;
        }
        if args.is_empty() {
            return match name {
                _ if listed(IN_MEMORY_BY_DEFAULT, name) || receiver == "duckdb" => {
                    Some(IN_MEMORY.to_owned())
                }
                // This opens what its receiver was set up with.
                "connect" => None,
                _ => connects.then(|| UNKNOWN.into()),
            };
        }
        let wanted_certainty = std::mem::replace(&mut self.wants_certainty, true);
        let address = self.address_in(args);
        self.wants_certainty = wanted_certainty;
        let is_file = FILE_ENDINGS.iter().any(|it| address.ends_with(it))
            || listed("sqlite3 aiosqlite duckdb", receiver)
            || listed("Database DatabaseSync SQLite3", name);
        if is_file && !address.contains([':', '=']) {
            // Made absolute now, since the code may change its folder later.
            let path = match self.state.path(&address) {
                Some(path) if !address.is_empty() => self.walker.holes.name(path),
                _ => address,
            };
            return Some(format!("file:{path}"));
        }
        let has_parts = PART_KEYS.split(' ').any(|key| keyword(args, key).is_some());
        self.databases.is_unsure |= connects && has_parts;
        (connects || is_address(&address)).then_some(address)
    }

    /// A URL, a file's name, or settings as in `dbname=shop host=db`.
    fn address_in(&mut self, args: &[Token]) -> String {
        let whole = ADDRESS_KEYS.split(' ').find_map(|key| keyword(args, key));
        match whole.or(positional(args).next()) {
            Some(settings @ [Group('{', _)]) => return self.address_in(settings),
            // As a temporary file gives its path.
            Some([file @ .., Mark('.'), Name("name")]) => return self.value(file),
            Some(address) => return self.value(address),
            None => {}
        }
        let name = ["database", "dbname", "db"].map(|key| keyword(args, key));
        let Some(name) = name.into_iter().flatten().next() else {
            return UNKNOWN.into();
        };
        let name = self.value(name);
        if is_address(&name) || FILE_ENDINGS.iter().any(|it| name.ends_with(it)) {
            return name;
        }
        let host = keyword(args, "host").map(|host| self.value(host));
        format!("dbname={name} host={}", host.unwrap_or_default())
    }

    /// Follows an assignment of a connection or a cursor.
    pub fn bind_connection(&mut self, name: &str, value: &[Token]) {
        if matches!(value, [] | [Text { .. }, ..]) {
            return;
        }
        let address = self.database_of(value);
        let old = self.databases.handles.remove(name);
        // Which of two it holds depends on branches, and those are not followed.
        if let Some(address) = address
            && old.is_none_or(|old| old == address)
        {
            self.databases.handles.insert(name.to_owned(), address);
        }
    }

    /// A loop's variable or a function's parameter hides a connection of the same name.
    pub fn forget_hidden_connections(&mut self, tokens: &[Token]) {
        let names = match tokens {
            [Name("for"), name @ Name(_), ..] | [name @ Name(_), Name("of"), ..] => {
                std::slice::from_ref(name)
            }
            [Name("def" | "function"), Name(_), Group('(', names), ..]
            | [Name("function"), Group('(', names), ..]
            | [Group('(', names), Mark('='), Mark('>'), ..] => names,
            _ => return,
        };
        for token in names {
            if let Name(name) = token {
                self.databases.handles.remove(*name);
            }
        }
    }
}

fn is_address(text: &str) -> bool {
    let has_scheme = text.split_once(':').is_some_and(|(scheme, _)| {
        let scheme = scheme.to_ascii_lowercase();
        SCHEMES.iter().any(|it| scheme.starts_with(it))
    });
    has_scheme || text.contains(IN_MEMORY) || text.contains("dbname=")
}
