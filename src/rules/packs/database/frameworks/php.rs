//! Laravel and Symfony.

use std::path::PathBuf;

use super::{Parts, Targets, by_url};
use crate::model::text_file;
use crate::rules::packs::database::source::{self, Source};
use crate::rules::packs::database::target::Target;
use crate::rules::packs::database::variables::{Doubt, EnvFiles, Loading, Lookup};

/// How Laravel connects when the project has no config of its own.
const BUILT_IN: &str = "return ['default' => env('DB_CONNECTION', 'sqlite'), 'connections' => [
    'sqlite' => ['driver' => 'sqlite', 'url' => env('DB_URL'),
        'database' => env('DB_DATABASE', database_path('database.sqlite'))],
    'mysql' => ['driver' => 'mysql', SERVER], 'mariadb' => ['driver' => 'mariadb', SERVER],
    'pgsql' => ['driver' => 'pgsql', SERVER]]]";
const SERVER: &str = "'url' => env('DB_URL'), 'host' => env('DB_HOST', '127.0.0.1'),
    'port' => env('DB_PORT'), 'database' => env('DB_DATABASE'), 'unix_socket' => env('DB_SOCKET'),
    'username' => env('DB_USERNAME', 'root'), 'password' => env('DB_PASSWORD')";

/// The folder that is `levels` above the script.
fn root(lookup: &Lookup, levels: usize) -> Result<PathBuf, Doubt> {
    let dir = lookup.dir()?;
    let script = lookup.tool.path.map(|word| dir.join(lookup.text(word)));
    let root = script.as_deref().and_then(|it| it.ancestors().nth(levels));
    Ok(root.unwrap_or(dir).to_owned())
}

pub fn laravel(lookup: &Lookup) -> Targets {
    laravel_connection(lookup, lookup.option("database"))
}

/// `artisan db [CONNECTION]`.
pub fn laravel_shell(lookup: &Lookup) -> Targets {
    laravel_connection(lookup, lookup.operand(1))
}

fn laravel_connection(lookup: &Lookup, connection: Option<String>) -> Targets {
    let root = root(lookup, 1)?;
    if root.join("bootstrap/cache/config.php").exists() {
        return Err(
            "its config is cached, so .env does not say which database is meant".to_owned(),
        );
    }
    let path = root.join("config/database.php");
    let mut config = if path.exists() {
        Source::read(lookup, &path)?
    } else {
        Source::new(lookup, &path, &BUILT_IN.replace("SERVER", SERVER))?
    };
    // Without a file for the environment, Laravel takes `.env`, whatever `--env` says.
    let environment = lookup.option("env").or_else(|| lookup.variable("APP_ENV"));
    let own = environment.map(|name| format!(".env.{name}"));
    let name = own.filter(|name| root.join(name).is_file());
    let name = name.as_deref().unwrap_or(".env");
    config.files = EnvFiles::new(&root, &[name], Loading::FirstWins);
    if !root.join(name).is_file() && lookup.variable("DB_CONNECTION").is_none() {
        return Err("guard finds no .env, which says which database is meant".to_owned());
    }

    let inside = |text| {
        let inner = source::bracketed(str::trim_start(text));
        inner
            .map(|(inner, _)| inner)
            .ok_or_else(|| config.unclear())
    };
    let all = inside(
        config
            .text
            .split_once("return")
            .map_or("", |(_, rest)| rest),
    )?;
    let connection = connection.or(config.value_in(all, "default")?);
    let connections = inside(config.entry(all, ",", "connections")?.unwrap_or_default())?;
    let block = config.entry(connections, ",", &connection.unwrap_or_default())?;
    let block = inside(block.unwrap_or_default())?;
    if config.entry(block, ",", "write")?.is_some() {
        return Err(config.unclear());
    }
    let value_of = |key: &str| {
        let value = config.value_in(block, key)?;
        Ok(value.filter(|it| !matches!(it.as_str(), "" | "null" | "(null)")))
    };
    if let url @ Some(_) = value_of("url")? {
        return by_url(url, lookup);
    }
    let parts = Parts {
        driver: &value_of("driver")?.unwrap_or_default(),
        keys: [
            "database",
            "host",
            "port",
            "username",
            "password",
            "unix_socket",
        ],
        uses_socket: true,
    };
    parts.read(lookup, &root, value_of)
}

pub fn symfony(lookup: &Lookup) -> Targets {
    let root = root(lookup, 2)?;
    let base = EnvFiles::new(&root, &[".env.local", ".env"], Loading::FirstWins);
    let environment = lookup
        .option("env")
        .or_else(|| lookup.setting("APP_ENV", &base, false));
    let environment = environment.unwrap_or("dev".to_owned());
    let doctrine = text_file::read(root.join("config/packages/doctrine.yaml"));
    let doctrine = doctrine.unwrap_or_default();
    if !doctrine.contains("DATABASE_URL)%")
        || doctrine.contains("connections:")
        || lookup.options.has("connection")
        || root.join(".env.local.php").exists()
    {
        return Err("guard cannot tell from doctrine.yaml which database is meant".to_owned());
    }
    let (own, local) = (
        format!(".env.{environment}"),
        format!(".env.{environment}.local"),
    );
    let mut names = vec![&local, &own, ".env.local", ".env"];
    names.retain(|name| environment != "test" || *name != ".env.local");
    let url = lookup.setting(
        "DATABASE_URL",
        &EnvFiles::new(&root, &names, Loading::FirstWins),
        false,
    );
    let url = url.map(|it| it.replace("%kernel.project_dir%", &root.to_string_lossy()));
    let url = url.map(|it| it.replace("%kernel.environment%", &environment));
    let mut targets = by_url(url, lookup)?;
    if environment == "test" && doctrine.contains("dbname_suffix: '_test") {
        targets.retain(|target| !matches!(target, Target::Server(_)));
    }
    Ok(targets)
}
