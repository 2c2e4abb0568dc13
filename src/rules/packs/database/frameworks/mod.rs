//! The commands with which frameworks and migration tools reset a database, and where each keeps
//! the database's address.

mod elixir;
mod javascript;
mod php;
mod python;
mod ruby;

pub use javascript::prisma;
pub use php::{laravel_shell, symfony};
pub use python::django;
pub use ruby::rails;

use std::path::Path;

use super::target::{self, Target};
use super::variables::{Doubt, EnvFiles, Loading, Lookup};
use crate::model::database::{Database, Depth, Destroys, Engine};
use crate::programs::deeds;
use crate::rules::command::Command;
use crate::rules::forms::{self, Tool};
use crate::rules::packs::container::volumes;
use crate::rules::risk::Risk;

type Targets = Result<Vec<Target>, Doubt>;

/// The forms that reset, the options that `Locate` asks for, and how to find the database.
type Row = (&'static [&'static str], &'static str, Locate);
type Locate = fn(&Lookup) -> Targets;

/// The resets that leave the tables in place.
const ONLY_EMPTYING: &[&str] =
    &["flush|db:truncate|db:truncate_all|db:seed:replant|db:fixtures:load"];

#[rustfmt::skip]
fn resets(tool: &str) -> Option<Row> {
    Some(match tool {
        "prisma" | "npm:prisma" | "prisma-next" => (
            &[
                "migrate reset", "db push --force-reset|--accept-data-loss", "migrate diff --shadow-database-url",
                "db update --confirm|--delete|--yes|-y !--dry-run",
            ],
            "db|url= schema= config= shadow-database-url=",
            prisma,
        ),
        "drizzle-kit" => (&["push|push:* --force"], "url= config=", javascript::drizzle),
        "rails" | "rake" => (
            &[
                ".. db:drop|db:drop:*|db:reset|db:reset:*|db:purge|db:purge:*|db:truncate_all|db:seed:replant",
                ".. db:migrate:reset|db:migrate:reset:*|db:setup|db:setup:*|db:fixtures:load",
                ".. db:schema:load|db:schema:load:*|db:structure:load|db:structure:load:*",
            ],
            "e|environment=",
            rails,
        ),
        "artisan" | "art" => (&["migrate:fresh|migrate:refresh|migrate:reset|db:wipe !--pretend"], "env= database=", php::laravel),
        "console" => (
            &[
                "doctrine:database:drop|d:d:d|doctrine:schema:drop|d:s:d --force",
                "doctrine:database:drop|d:d:d|doctrine:schema:drop|d:s:d -f",
                "doctrine:fixtures:load|d:f:l !--append !--dry-run",
                "doctrine:migrations:migrate|doctrine:migration:migrate|d:m:m first|0 !--dry-run",
            ],
            "e|env= c|em|connection=",
            symfony,
        ),
        "manage.py" | "django-admin" | "django" => (&["flush|reset_db|reset_schema", "migrate * .. zero !--plan !--fake !--check"], "database= settings=", django),
        "alembic" => (&["downgrade base !--sql"], "c|config= n|name= x=", python::alembic),
        "flask" => (&["db downgrade base !--sql"], "", unread),
        "mix" => (
            &["ecto.drop|ecto.reset|ash.reset", "do .. ecto.drop*|ecto.reset*", "ecto.rollback --all", "do .. ecto.rollback* --all", "ecto.rollback 0 --to"],
            "r|repo=",
            elixir::ecto,
        ),
        // Supabase goes down by resetting, and then migrating up to the earlier version.
        "supabase" => (&["db reset", "migration|migrations down"], "", unread),
        "sequelize" | "sequelize-cli" => (&["db:drop|db:migrate:undo:all|db:seed:undo:all"], "url=", by_option),
        "knex" => (&["migrate:rollback --all"], "connection|url=", by_option),
        "typeorm" | "typeorm-ts-node-commonjs" | "typeorm-ts-node-esm" => (&["schema:drop"], "", unread),
        "mikro-orm" => (&["schema:drop|schema:fresh --run", "schema:drop|schema:fresh -r", "migration:fresh"], "t|to=", unread),
        "ace" => (&["migration:fresh|migration:refresh|migration:reset|db:wipe|db:truncate !--dry-run"], "batch|to=", unread),
        "phinx" | "cake" => (&[], "t|target|to=", unread),
        "payload" | "spark" => (&["migrate:fresh|migrate:refresh|migrate:reset"], "", unread),
        "yii" => (&["migrate/fresh", "migrate/down|migrate/redo all"], "", unread),
        "sqlx" => (&["database|db drop|reset"], "D|database-url|url= target-version|to=", by_variable),
        "diesel" => (&["database|db reset|drop", "migration revert|redo --all|-a"], "database-url|url=", by_variable),
        "dbmate" => (&["drop"], "u|url= e|env|env-file|elsewhere=", by_variable),
        "sea-orm-cli" => (&["migrate fresh|refresh|reset"], "u|database-url|url=", by_variable),
        "migrate" => (&["drop", "down --all"], "- database|url= path= source= prefetch= lock-timeout=", by_option),
        "goose" => (&[".. reset", ".. down-to 0"], "- dir= table=", goose),
        "atlas" => (&["schema clean !--dry-run"], "u|url=", by_option),
        "flyway" => (&[".. clean"], "", unread),
        "liquibase" => (&["drop-all|dropAll"], "", unread),
        "mvn" | "mvnw" | "gradle" | "gradlew" => (&[".. flyway:clean|flywayClean|liquibase:dropAll"], "", unread),
        "ef" | "dotnet-ef" => (&["database drop !--dry-run", "database update 0"], "", unread),
        "wp" => (&["db reset|drop|clean", "site empty"], "", unread),
        "drush" => (&[".. sql:drop|sql-drop|sql:create|sql-create|sql:sync|sql-sync|site:install|site-install|si|sin !--simulate"], "", unread),
        "influx" => (&["delete !--predicate|-p"], "", unread),
        "influx3" => (&["delete database|table"], "", unread),
        _ => return None,
    })
}

/// As [`forms::find`], and knows Sail's short name for Artisan.
pub fn find_tool<'a, Row>(
    command: &Command<'a>,
    table: impl Fn(&str) -> Option<Row>,
) -> Option<(Tool<'a>, Row)> {
    match command.args {
        [first, args @ ..] if command.name == "sail" && first.text == "a" => {
            let tool = Tool {
                name: "artisan",
                path: None,
                args,
                wrapper: Some("sail"),
            };
            Some((tool, table(tool.name)?))
        }
        _ => forms::find(command, table),
    }
}

pub fn check(command: &Command) -> Option<Risk> {
    let (tool, (forms, syntax, locate)) = find_tool(command, resets)?;
    let lookup = Lookup::new(command, tool, syntax);
    let resets = tool.matches(forms) || migrates_to_nothing(&lookup) || agrees_to_reset(&lookup);
    let targets = || locate(&lookup).unwrap_or_else(|doubt| vec![Target::unknown(doubt)]);
    if !resets || only_names_a_reset(tool) {
        if deeds::of(tool.name, tool.args) == Some(deeds::MIGRATION) {
            target::note_writes(targets(), &lookup);
        }
        return None;
    }
    if tool.name == "supabase" {
        return Some(volumes::risk(command, tool));
    }
    let depth = if tool.matches(ONLY_EMPTYING) {
        Depth::Rows
    } else {
        Depth::Objects
    };
    target::risk(targets(), &Destroys::any(depth), &lookup)
}

/// The databases that a tool's config names, as for a command with no arguments.
pub fn configured(command: &Command) -> Vec<Database> {
    let Some((tool, (_, syntax, locate))) = find_tool(command, resets) else {
        return Vec::new();
    };
    let lookup = Lookup::new(command, tool, syntax);
    let targets = locate(&lookup).unwrap_or_default();
    if lookup.first_doubt().is_some() {
        return Vec::new();
    }
    target::servers(targets, &lookup)
}

/// The version before the first migration is spelled in ways that no form can give.
fn migrates_to_nothing(lookup: &Lookup) -> bool {
    let tool = lookup.tool;
    let mut args = tool.args.iter().map(|word| word.text.as_str());
    match tool.name {
        "rails" | "rake" => {
            let mut env = lookup.command.run.env.iter();
            tool.matches(&[".. db:migrate|db:migrate:*"])
                && (args.any(|it| it == "VERSION=0")
                    || env.any(|(name, value)| name == "VERSION" && value.text == "0"))
        }
        "alembic" | "flask" => {
            tool.matches(&["downgrade !--sql", "db downgrade !--sql"])
                && args.any(|it| it.ends_with("@base"))
        }
        _ => {
            let back = ".. rollback|migration:rollback|migration:down|revert !--dry-run";
            lookup.options.text("to") == Some("0") && tool.matches(&[back])
        }
    }
}

/// These ask before they lose data, and the command's input says yes.
fn agrees_to_reset(lookup: &Lookup) -> bool {
    let answer = lookup.command.run.stdin.as_deref().unwrap_or_default();
    answer.starts_with(['y', 'Y'])
        && match lookup.tool.name {
            "prisma" | "prisma-next" => lookup
                .tool
                .matches(&["db push|update !--dry-run", "migrate dev !--create-only"]),
            // With no count, it goes all the way down.
            "migrate" => matches!(lookup.options.operands[..], [only] if only.text == "down"),
            _ => false,
        }
}

/// It shows a task, or makes a migration that happens to have such a name.
fn only_names_a_reset(tool: Tool) -> bool {
    let shows = "-n|--dry-run|-T|--tasks|-D|--describe|-W|--where";
    match tool.name {
        "rails" | "rake" => forms::has_flag(tool.args, shows) || tool.matches(&["g|generate"]),
        "goose" => tool.matches(&[".. create"]),
        _ => false,
    }
}

/// `goose DRIVER ADDRESS COMMAND`, or with the address in a variable.
fn goose(lookup: &Lookup) -> Targets {
    match lookup.operand(1) {
        Some(url) if url.contains("://") => by_url(Some(url), lookup),
        _ => unread(lookup),
    }
}

fn unread(lookup: &Lookup) -> Targets {
    let tool = lookup.tool.name;
    Err(format!("guard does not read which database {tool} uses"))
}

fn by_url(url: Option<String>, lookup: &Lookup) -> Targets {
    let url = url.ok_or("guard does not see the database's URL")?;
    // Behind `docker exec` there is no folder, and the URL can still name a test database.
    let folder = lookup.command.dir.as_deref().unwrap_or(Path::new(""));
    Target::of_url(&url, &[folder], lookup)
}

fn by_option(lookup: &Lookup) -> Targets {
    match lookup.option("url") {
        None => unread(lookup),
        url => by_url(url, lookup),
    }
}

fn by_variable(lookup: &Lookup) -> Targets {
    if lookup.options.has_any(&["url", "elsewhere"]) {
        return by_option(lookup);
    }
    // These tools load the nearest `.env`.
    let mut folders = lookup.dir()?.ancestors();
    let folder = folders.find(|folder| folder.join(".env").is_file());
    let files = EnvFiles::new(
        folder.unwrap_or(lookup.dir()?),
        &[".env"],
        Loading::FirstWins,
    );
    by_url(lookup.setting("DATABASE_URL", &files, false), lookup)
}

/// A config that gives the address part by part.
struct Parts<'a> {
    /// As the framework names it.
    driver: &'a str,
    /// The config's own keys for the name, host, port, user, password and socket.
    keys: [&'a str; 6],
    /// For MySQL, the driver takes `localhost` to mean the default socket.
    uses_socket: bool,
}

impl Parts<'_> {
    fn read(
        &self,
        lookup: &Lookup,
        folder: &Path,
        value_of: impl Fn(&str) -> Result<Option<String>, Doubt>,
    ) -> Targets {
        let name = value_of(self.keys[0])?.unwrap_or_default();
        if self.driver.contains("sqlite") && !name.is_empty() {
            return Ok(Target::files(&[&name], &[folder]));
        }
        let Some(engine) = Engine::named(self.driver) else {
            let cause = "guard dumps only PostgreSQL, MySQL and MariaDB";
            let host = value_of(self.keys[1]).unwrap_or_else(|doubt| Some(lookup.doubt(doubt)));
            return Ok(vec![Target::unsaved(&name, cause).on(host.as_deref())]);
        };
        let mut database = Database::new(engine);
        let keys = ["dbname", "host", "port", "user", "password", "socket"];
        for (key, own) in keys.into_iter().zip(self.keys) {
            // The name may be clear though the rest is not.
            let value = value_of(own).unwrap_or_else(|doubt| Some(lookup.doubt(doubt)));
            target::set(&mut database, key, value, lookup);
        }
        if !self.uses_socket {
            target::prefer_tcp(&mut database);
        } else if engine == Engine::MySql
            && database.host.as_deref().is_none_or(|it| it == "localhost")
        {
            // The driver goes through a socket, so the port is dropped.
            let port = database.port.take();
            if port.is_some_and(|it| it != engine.default_port()) && database.socket.is_none() {
                lookup.doubt("`localhost` with a port means a socket to some drivers");
            }
        }
        Ok(vec![Target::by_driver(database, lookup)])
    }
}
