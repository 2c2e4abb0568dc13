//! PostgreSQL, through `pg_dump` and `psql`.

mod catalog;
mod load;
mod plan;
mod scan;

use std::io::Read;

use anyhow::{Result, bail};

pub use self::load::create;
pub use self::scan::{Ids, Position, has_random_key};

use self::catalog::Catalog;
use self::plan::{Plan, unsupported_extension};
use super::connection::{Connection, in_its_container};
use super::script::Script;
use crate::model::database::{Database, Depth};
use crate::snapshot::client::{Client, Output, Patience, is_timeout};

/// To create or drop a database, one must be connected to another.
const MAINTENANCE: [&str; 2] = ["postgres", "template1"];

/// A dump does not show that this schema was dropped.
const NO_PUBLIC: &str = "that public is gone";

/// All goes by variables: as an argument, a name with `=` in it would be a connection string.
fn client(program: &str, database: &Database, name: &str) -> Client {
    let socket = database.socket.as_ref().map(|it| it.display().to_string());
    let given = [
        ("PGHOST", database.host.clone().or(socket)),
        ("PGPORT", database.port.map(|port| port.to_string())),
        ("PGUSER", database.user.clone()),
        ("PGPASSWORD", database.password.clone().map(|it| it.0)),
        ("PGDATABASE", (!name.is_empty()).then(|| name.to_owned())),
        ("PGCONNECT_TIMEOUT", Some("5".to_owned())),
        ("PGAPPNAME", Some("guard".to_owned())),
    ];
    let given = given
        .into_iter()
        .filter_map(|(variable, value)| Some((variable.to_owned(), value?)));
    let variables = database.variables.iter().cloned().chain(given).collect();
    let client = Client {
        variables,
        ..Client::of(&[program], &["PG"])
    };
    in_its_container(client.with(&["--no-password"]), database)
}

fn psql(database: &Database, name: &str) -> Client {
    client("psql", database, name).with(&[
        "--no-psqlrc",
        "-qAt",
        "--set=ON_ERROR_STOP=1",
        "--set=VERBOSITY=verbose",
    ])
}

fn pg_dump(database: &Database, patience: Patience) -> Client {
    let wait = format!("--lock-wait-timeout={}", patience.lock_wait.as_millis());
    // A subscription would hold another server's password.
    client("pg_dump", database, &database.name).with(&["--create", "--no-subscriptions", &wait])
}

/// Any transaction that writes moves the snapshot, so the same one means that nothing was written.
pub fn connect(database: &Database, patience: Patience) -> Result<Connection> {
    const FACTS: &str = "SELECT concat_ws(E'\\n', current_setting('server_version_num'), \
        extract(epoch FROM pg_postmaster_start_time()), txid_current_snapshot(), current_database(), \
        to_regnamespace('public') IS NULL, current_setting('server_encoding'))";
    let ask = |through: &str, last: &[&str]| {
        let questions = ["\\echo :HOST", "\\echo :PORT", "\\echo :USER", FACTS]
            .iter()
            .chain(last);
        psql(database, through)
            .with(&Vec::from_iter(questions.flat_map(|it| ["-c", it])))
            .text(patience)
    };
    let (answers, exists) = match ask(&database.name, &[]) {
        Ok(answers) => (answers, true),
        // Only a server that is there, and has let this user in, names the database.
        Err(error) if is_timeout(&error) || !error.to_string().contains(&database.name) => {
            return Err(error);
        }
        Err(error) => {
            let name = database.name.replace('\\', "\\\\").replace('\'', "''");
            let exists = format!(
                "SELECT EXISTS (SELECT FROM pg_catalog.pg_database WHERE datname = E'{name}')"
            );
            let answers = MAINTENANCE
                .into_iter()
                .find_map(|other| ask(other, &[&exists]).ok());
            let is_absent = |it: &String| it.lines().next_back() == Some("f") && !name.is_empty();
            (answers.filter(is_absent).ok_or(error)?, false)
        }
    };
    let [
        host,
        port,
        user,
        version,
        started,
        snapshot,
        name,
        lacks_public,
        encoding,
        ..,
    ] = answers.lines().collect::<Vec<_>>()[..]
    else {
        bail!("psql gave an answer that guard does not understand");
    };
    let mut database = database.clone();
    let name = if database.name.is_empty() { name } else { "" };
    for (key, value) in [
        ("host", host),
        ("port", port),
        ("user", user),
        ("dbname", name),
    ] {
        // Of a default socket, an older psql knows no host.
        database
            .set(key, if value == ":HOST" { "" } else { value })
            .map_err(anyhow::Error::msg)?;
    }
    // Names are then compared as text. Bytes of no encoding cannot be converted.
    if encoding != "SQL_ASCII" {
        database
            .variables
            .push(("PGCLIENTENCODING".to_owned(), "UTF8".to_owned()));
    }
    Ok(Connection {
        database,
        exists,
        version: version.parse()?,
        server: started.to_owned(),
        stamp: snapshot.to_owned(),
        unseen: Vec::from_iter((lacks_public == "t").then(|| NO_PUBLIC.to_owned())),
    })
}

pub fn dump(database: &Database, patience: Patience) -> Result<Output> {
    pg_dump(database, patience).output(patience)
}

/// Why this user could not put back what the command destroys. Adds what else it should know to `caveats`.
pub fn obstacle(
    database: &Database,
    saved: &Script,
    caveats: &mut Vec<String>,
    patience: Patience,
) -> Result<Option<String>> {
    if let Some(extension) = unsupported_extension(saved) {
        return Ok(Some(format!("{extension} needs its own way of restoring")));
    }
    let is_superuser = psql(database, &database.name)
        .with(&["-c", "SHOW is_superuser"])
        .text(patience)?;
    if is_superuser.trim() == "on" {
        return Ok(None);
    }
    let catalog = Catalog::read(database, patience)?;
    if !catalog.facts.may_create_database && database.destroys.depth == Depth::Objects {
        caveats.push(format!(
            "Its user cannot create databases: if {} is dropped, create it before you restore.",
            database.name
        ));
    }
    Ok(catalog.obstacle(database, saved))
}

pub fn remove(database: &Database) -> Result<()> {
    let name = database.name.replace('"', "\"\"");
    maintain(database, format!("DROP DATABASE \"{name}\";").as_bytes())
}

fn maintain(database: &Database, statement: &[u8]) -> Result<()> {
    let other = MAINTENANCE[usize::from(database.name == MAINTENANCE[0])];
    psql(database, other).feed(|psql| psql.write_all(statement))?;
    Ok(())
}

/// The objects that a restore has to leave as they are. It fails if the restore would.
pub fn beyond_reach(
    database: &Database,
    saved: &Script,
    unsaved: &[String],
    now: &Script,
) -> Result<Vec<String>> {
    let catalog = Catalog::read(database, Patience::ENDLESS)?;
    Ok(Plan::new(saved, unsaved, now, &catalog)?.foreign)
}

pub fn load<R: Read>(
    connection: &Connection,
    saved: &Script,
    unsaved: &[String],
    now: &Script,
    dump: impl Fn() -> R,
) -> Result<Vec<String>> {
    let catalog = Catalog::read(&connection.database, Patience::ENDLESS)?;
    load::load(
        connection,
        &Plan::new(saved, unsaved, now, &catalog)?,
        saved,
        catalog.facts.is_superuser,
        dump,
    )
}
