//! The databases that a project's own `.env` files and framework config name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::frameworks;
use super::target::{self, Target};
use super::variables::Lookup;
use crate::config::Policy;
use crate::git::Repos;
use crate::model::database::{Database, Engine};
use crate::model::places::Places;
use crate::programs::listed;
use crate::rules::command::Command;
use crate::rules::context::CallContext;
use crate::rules::forms::Tool;
use crate::secrets::content;
use crate::secrets::env_file::EnvFile;
use crate::secrets::inventory::Inventory;
use crate::shell::Invocation;

type Variables = BTreeMap<String, String>;

/// A later one wins. No other is read, so none of production or staging.
const ENV_FILES: [&str; 7] = [
    "prisma/.env",
    ".dev.vars",
    ".env",
    ".env.dev",
    ".env.development",
    ".env.local",
    ".env.development.local",
];
/// A file, and the tool that it is a sign of.
const CONFIGS: [(&str, &str); 13] = [
    ("manage.py", "manage.py"),
    ("alembic.ini", "alembic"),
    ("config/database.yml", "rails"),
    ("artisan", "artisan"),
    ("config/packages/doctrine.yaml", "console"),
    ("config/dev.exs", "mix"),
    ("prisma", "prisma"),
    ("prisma.config.ts", "prisma"),
    ("drizzle.config.ts", "drizzle-kit"),
    ("drizzle.config.js", "drizzle-kit"),
    ("drizzle.config.mjs", "drizzle-kit"),
    ("drizzle.config.cjs", "drizzle-kit"),
    ("drizzle.config.json", "drizzle-kit"),
];
const USUAL_FOLDERS: [&str; 5] = ["", "backend", "server", "api", "app"];
/// These choose a framework's environment. Only that of development is read.
const MODES: [&str; 6] = [
    "RAILS_ENV",
    "RACK_ENV",
    "APP_ENV",
    "MIX_ENV",
    "NODE_ENV",
    "DJANGO_SETTINGS_MODULE",
];
/// Parts of a name that say that it is not for development.
const NOT_DEVELOPMENT: &str =
    "prod production staging stage live test tests testing shadow example examples fixtures";

/// Each part, and how the names of its variables end.
const ADDRESS: [(&str, &str); 3] = [
    ("host", "HOST SERVER"),
    ("port", "PORT"),
    ("socket", "SOCKET"),
];
const LOGIN: [(&str, &str); 2] = [("user", "USER USERNAME"), ("password", "PASSWORD PASS")];

fn is_not_for_development(name: &str) -> bool {
    name.to_lowercase()
        .split(|it: char| !it.is_alphanumeric())
        .any(|part| listed(NOT_DEVELOPMENT, part))
}

/// The databases may be on any host. Finding them opens no connection and runs none of the project's code.
pub fn own_databases(places: &Places) -> Vec<Database> {
    let (policy, repos) = (Policy::default(), Repos::default());
    let call = CallContext::new(places, &repos, &policy, "");
    let mut found = Vec::<Database>::new();
    for folder in folders(places) {
        let run = Invocation {
            dir: Some(folder.clone()),
            ..Invocation::default()
        };
        let variables = variables_in(&folder);
        let files_choose_other = |mode: &&str| {
            variables
                .get(*mode)
                .is_some_and(|it| is_not_for_development(it))
        };
        if MODES.iter().any(files_choose_other) {
            continue;
        }
        let process_chooses_other =
            |mode: &&str| std::env::var(mode).is_ok_and(|it| is_not_for_development(&it));
        let tools = CONFIGS.iter().filter(|(file, _)| {
            folder.join(file).exists() && !MODES.iter().any(process_chooses_other)
        });
        let configured = tools
            .flat_map(|(_, tool)| frameworks::configured(&Command::new(&call, &run, tool, &[])));
        let command = Command::new(&call, &run, "", &[]);
        let lookup = Lookup::new(&command, Tool::of(&command), "");
        for database in configured.chain(target::servers(named_by(&variables, &lookup), &lookup)) {
            if !found.iter().any(|it| is_same_database(it, &database)) {
                found.push(database);
            }
        }
    }
    found
}

/// All names of this machine count as one host.
fn is_same_database(a: &Database, b: &Database) -> bool {
    let remote_host = |it: &Database| if it.is_local() { None } else { it.host.clone() };
    a.engine == b.engine
        && a.name == b.name
        && a.port_or_default() == b.port_or_default()
        && remote_host(a) == remote_host(b)
}

/// Where the parts of a project usually are, and wherever a look has seen an env file.
fn folders(places: &Places) -> BTreeSet<PathBuf> {
    let inventory = Inventory::of(&places.project, places);
    let seen = inventory.versions().filter_map(|it| it.path.parent());
    let usual = USUAL_FOLDERS.map(|name| places.project.join(name));
    let is_own = |folder: &&Path| {
        let inside = folder.strip_prefix(&places.project);
        inside.is_ok_and(|it| !is_not_for_development(&it.to_string_lossy())) && folder.is_dir()
    };
    let all = usual
        .iter()
        .map(PathBuf::as_path)
        .chain(seen)
        .chain([places.cwd.as_path()]);
    all.filter(is_own)
        .map(|it| it.components().collect())
        .collect()
}

fn variables_in(folder: &Path) -> Variables {
    let mut variables = Variables::new();
    for path in ENV_FILES.map(|name| folder.join(name)) {
        let Ok(bytes) = content::read(&path) else {
            continue;
        };
        // `.env` may be a link to `.env.production`.
        if path
            .read_link()
            .is_ok_and(|it| is_not_for_development(&it.to_string_lossy()))
        {
            continue;
        }
        let file = EnvFile::from_bytes(&bytes);
        let earlier = |name: &str| match file.get(name) {
            Some(_) => None,
            None => variables.get(name).cloned(),
        };
        variables.extend(file.load(earlier));
    }
    variables
}

/// Each URL, and each group such as `DB_NAME`, `DB_HOST` and `DB_USER`.
fn named_by(variables: &Variables, lookup: &Lookup) -> Vec<Target> {
    let usable = || {
        variables
            .iter()
            .filter(|(name, _)| !is_not_for_development(name))
    };
    let mut found = Vec::new();
    let is_database_url = |value: &str| {
        value
            .split_once("://")
            .is_some_and(|(scheme, _)| Engine::named(scheme).is_some())
    };
    for (name, url) in usable().filter(|(_, value)| is_database_url(value)) {
        for mut target in Target::of_url(url, &[], lookup).unwrap_or_default() {
            // A JDBC URL leaves the login to the variables beside it.
            if let (Target::Server(database @ Database { user: None, .. }), Some(group)) =
                (&mut target, name.strip_suffix("URL"))
            {
                set_from_group(database, &LOGIN, group, variables);
            }
            found.push(target);
        }
    }
    // Beside a URL, a group such as `POSTGRES_DB` only sets up the server's container.
    let has_url = !found.is_empty();
    for (name, value) in usable() {
        let group = ["DATABASE", "DBNAME", "NAME", "DB"]
            .iter()
            .find_map(|it| name.strip_suffix(it));
        let database = group
            .filter(|it| !has_url || listed("DB_ DATABASE_", it))
            .and_then(|it| of_group(it, value, variables));
        found.extend(database.map(|it| Target::by_driver(it, lookup)));
    }
    found
}

fn in_group<'a>(group: &str, endings: &str, variables: &'a Variables) -> Option<&'a String> {
    endings
        .split(' ')
        .find_map(|it| variables.get(&format!("{group}{it}")))
}

fn set_from_group(
    database: &mut Database,
    keys: &[(&str, &str)],
    group: &str,
    variables: &Variables,
) -> Option<()> {
    keys.iter().try_for_each(|(key, endings)| {
        let value = in_group(group, endings, variables).map_or("", String::as_str);
        database.set(key, value).ok()
    })
}

fn of_group(group: &str, name: &str, variables: &Variables) -> Option<Database> {
    let value = |endings: &str| in_group(group, endings, variables);
    let engine = match (
        group,
        value("CONNECTION ENGINE DIALECT DRIVER CLIENT TYPE"),
        value("PORT").map(String::as_str),
    ) {
        ("PG" | "PG_", ..) => Engine::Postgres,
        ("DB_" | "DATABASE_", Some(driver), _) => {
            Engine::named(if driver == "pg" { "postgres" } else { driver })?
        }
        ("DB_" | "DATABASE_", None, Some("3306" | "3307")) => Engine::MySql,
        ("DB_" | "DATABASE_", None, Some(port)) if port.starts_with("543") => Engine::Postgres,
        _ => Engine::named(&group.to_lowercase())?,
    };
    let mut database = Database::new(engine);
    database.set("dbname", name).ok()?;
    set_from_group(
        &mut database,
        &[ADDRESS.as_slice(), &LOGIN].concat(),
        group,
        variables,
    )?;
    if database.host.is_none() && database.socket.is_none() {
        database.host = Some("localhost".to_owned());
    }
    target::prefer_tcp(&mut database);
    Some(database)
}
