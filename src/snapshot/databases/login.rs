//! Finds a database's password again, since a snapshot holds none.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::connection::Connection;
use super::route::{self, Consent};
use crate::model::database::{Database, Engine, Password};
use crate::secrets::env_file::EnvFile;
use crate::secrets::{content, has_env_format};
use crate::snapshot::client::{Patience, is_timeout};

type Variables = BTreeMap<String, String>;

/// Tries each password that is on record for this address and user, and then the client's own files.
/// `named` are the databases that the project or the command names. None if its server is down.
pub fn reconnect(
    saved: &Database,
    named: &[Database],
    project: &Path,
    consent: Consent<'_>,
    patience: Patience,
) -> Result<Option<Connection>> {
    let named = Vec::from_iter(
        named
            .iter()
            .filter(|it| (it.name.is_empty() || it.name == saved.name) && shares_login(it, saved)),
    );
    let passwords = Vec::from_iter(named.iter().map(|it| it.password.clone()));
    if saved.container.is_some()
        && let Some(password) = passwords.first()
    {
        let login = Database {
            password: password.clone(),
            ..saved.clone()
        };
        if let Some(connection) = Connection::in_saved_container(&login, patience)? {
            return Ok(Some(connection));
        }
    }
    let found = match saved.container {
        Some(_) => route::find_again(saved, patience)?
            .map(|(database, container)| (database, container.variables())),
        None => {
            let direct = route::ways_to(saved, consent, patience)?
                .into_iter()
                .find(|it| it.container.is_none());
            direct.map(|it| (it, Variables::new()))
        }
    };
    let Some((mut database, of_container)) = found else {
        return Ok(None);
    };
    let environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let environment: Variables = environment.collect();
    let handed_on = saved
        .engine
        .client_variables()
        .filter_map(|it| environment.get_key_value(it));
    if saved.container.is_none() {
        database.variables = handed_on
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        database
            .variables
            .extend(named.iter().flat_map(|it| it.variables.clone()));
    }
    // A file that the command named may be gone, and a framework read none.
    database
        .option_files
        .retain(|option| match option.split_once("-file=") {
            Some((_, file)) => Path::new(file).is_file(),
            None => option != "--no-defaults",
        });

    let on_record = [environment, of_container]
        .into_iter()
        .chain(std::iter::once_with(|| env_files(saved, project)).flatten());
    let on_record = on_record.flat_map(|it| passwords_in(&it, saved)).map(Some);
    let mut tried = Vec::new();
    let mut failure = anyhow!("it has no address");
    for password in passwords.into_iter().chain(on_record).chain([None]) {
        if tried.contains(&password) {
            continue;
        }
        tried.push(password.clone());
        let login = Database {
            password,
            ..database.clone()
        };
        match Connection::at(&login, patience) {
            Ok(connection) => {
                let reached = &connection.database;
                ensure!(
                    reached.is_same_as(saved),
                    "the client's settings lead to {reached}, and not to {saved}"
                );
                return Ok(Some(connection));
            }
            Err(error) if is_timeout(&error) => return Err(error),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// Whether its password may be tried: it names no other server or user.
fn shares_login(other: &Database, saved: &Database) -> bool {
    let is_same_server = match saved.container {
        Some(_) => other.is_local() || route::may_be_a_service(other),
        None => {
            other.is_local()
                && other
                    .port
                    .zip(saved.port)
                    .is_none_or(|(theirs, ours)| theirs == ours)
        }
    };
    other.engine == saved.engine
        && is_same_server
        && (other.user.is_none() || other.user == saved.user)
}

fn env_files(saved: &Database, project: &Path) -> Vec<Variables> {
    let folder = saved
        .folder
        .as_deref()
        .filter(|it| it.is_dir())
        .unwrap_or(project);
    let above = folder
        .ancestors()
        .skip(1)
        .take_while(|it| it.starts_with(project));
    let folders = [folder.to_owned(), folder.join("prisma")].into_iter();
    let folders = folders.chain(above.map(Path::to_owned));
    let files = folders.flat_map(|it| it.read_dir().into_iter().flatten().flatten());
    let files = files
        .map(|entry| entry.path())
        .filter(|path| has_env_format(path));
    let load = |bytes: Vec<u8>| EnvFile::from_bytes(&bytes).load(|_| None);
    files
        .filter_map(|path| content::read(&path).ok())
        .map(load)
        .collect()
}

/// Those in a URL, or in a group of variables such as `DB_HOST`, `DB_USER` and `DB_PASSWORD`, that
/// names no other server or user.
fn passwords_in(variables: &Variables, saved: &Database) -> Vec<Password> {
    let described = |(name, value): (&String, &String)| {
        let mut database = Database::new(saved.engine);
        if let Some((scheme, _)) = value.split_once("://") {
            if Engine::named(scheme) != Some(saved.engine) {
                return None;
            }
            database.set_url(value).ok()?;
            database.port.get_or_insert(saved.engine.default_port());
            return Some(database);
        }
        let mut endings = ["PASSWORD", "PASS", "PWD"].into_iter();
        let group = endings.find_map(|it| name.strip_suffix(it))?;
        let keys = [
            ("host", "HOST"),
            ("port", "PORT"),
            ("user", "USER"),
            ("user", "USERNAME"),
        ];
        for (key, ending) in keys {
            let value = variables.get(&format!("{group}{ending}"));
            database.set(key, value.map_or("", String::as_str)).ok()?;
        }
        database.set("password", value).ok()?;
        let is_for_a_database = ["PG", "POSTGRES", "MYSQL", "MARIADB", "DB", "DATABASE"];
        is_for_a_database
            .iter()
            .any(|it| group.contains(it))
            .then_some(database)
    };
    let described = variables
        .iter()
        .filter_map(described)
        .filter(|it| shares_login(it, saved));
    described.filter_map(|it| it.password).collect()
}
