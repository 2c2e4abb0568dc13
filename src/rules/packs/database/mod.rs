//! Rules on databases. Each finds what would be lost, and which database it would be lost from.

mod admin;
mod clients;
mod drivers;
mod frameworks;
mod nosql;
mod other_clients;
mod own;
mod prose;
mod redis;
mod requests;
mod source;
mod sql;
mod statement;
mod target;
mod transaction;
mod variables;

pub use own::own_databases;
pub use sql::Flavor;
pub use statement::is as is_keyword;

use crate::rules::command::Command;
use crate::rules::risk::Risk;
use crate::rules::rule::{Harm, Rule};
use crate::shell::SQL_DRIVER;

pub const PACK: Rule = Rule {
    harm: Harm::OnAServer,
    in_scripts: true,
    saves_when_exempt: false,
    ..Rule::in_pack("database")
};

pub const RULES: &[Rule] = &[
    Rule {
        id: "database.sql",
        reason: "DROP, TRUNCATE, and DELETE or UPDATE with no WHERE lose a whole table's data.",
        instead: "name the rows with WHERE, rename the table in place of dropping it, or use a database whose name ends in _test",
        examples: &[
            "psql shop -c 'DROP TABLE orders'",
            "echo 'TRUNCATE orders' | mysql shop",
            "sqlite3 var/app.db 'DELETE FROM orders'",
            "docker exec db psql -c 'UPDATE orders SET paid = true'",
        ],
        near_misses: &[
            "psql shop -c 'DELETE FROM orders WHERE id = 1'",
            "psql shop -c \"SELECT 'DROP TABLE orders'\"",
            "mysql shop_test -e 'TRUNCATE orders'",
            "sqlite3 :memory: 'DROP TABLE orders'",
        ],
        check: check_sql,
        ..PACK
    },
    Rule {
        id: "database.drop",
        reason: "this drops a database, or all its tables.",
        instead: "make a new database beside it, as with `createdb NAME_test`",
        examples: &[
            "dropdb shop",
            "mysqladmin -f drop shop",
            "pg_restore --clean -d shop shop.dump",
        ],
        near_misses: &[
            "dropdb --if-exists shop_test",
            "mysqladmin status",
            "pg_restore --clean -f shop.sql shop.dump",
        ],
        check: admin::check,
        ..PACK
    },
    Rule {
        id: "database.flush",
        reason: "this empties a Redis or MongoDB database, or a whole collection.",
        instead: "delete the keys or documents that you mean, by name or with a filter",
        examples: &[
            "redis-cli FLUSHALL",
            "mongosh shop --eval 'db.dropDatabase()'",
            "mongosh shop --eval 'db.orders.deleteMany({})'",
        ],
        near_misses: &[
            "redis-cli GET flushall",
            "mongosh shop --eval 'db.orders.deleteMany({paid: false})'",
            "mongosh shop_test --eval 'db.dropDatabase()'",
        ],
        check: nosql::check,
        ..PACK
    },
    Rule {
        id: "database.reset",
        reason: "resetting a database deletes the data in it.",
        instead: "write a migration and apply it forward, or point the command at a database whose name ends in _test",
        examples: &[
            "npx prisma migrate reset",
            "bin/rails db:create db:schema:load",
            "php artisan migrate:fresh --env=testing",
            "python manage.py flush",
        ],
        near_misses: &[
            "npx prisma migrate deploy",
            "bin/rails db:rollback",
            "php artisan migrate:reset --pretend",
            "DATABASE_URL=postgres://localhost/shop_test npx prisma migrate reset",
        ],
        check: frameworks::check,
        ..PACK
    },
];

fn check_sql(command: &Command) -> Option<Risk> {
    if command.name == SQL_DRIVER {
        return drivers::check(command);
    }
    match clients::find(command) {
        Some((tool, client)) => clients::check(command, tool, client),
        None => requests::check(command).or_else(|| other_clients::check(command)),
    }
}
