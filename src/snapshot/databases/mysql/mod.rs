//! MySQL and MariaDB, through `mysqldump` and `mysql`.

mod floats;
mod plan;
mod rights;
mod scan;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use gix::bstr::ByteSlice;

pub use self::scan::{Position, split_at_counter};

use self::plan::Plan;
use self::rights::{EVENTS, ROUTINES, Rights};
use super::connection::{Connection, in_its_container};
use super::script::{DATABASE, Script};
use crate::model::database::Database;
use crate::snapshot::client::{Client, Patience};

const MYSQL: &[&str] = &["mysql", "mariadb"];
const MYSQLDUMP: &[&str] = &["mysqldump", "mariadb-dump"];
const SERVERS_OWN: [&str; 4] = ["mysql", "sys", "information_schema", "performance_schema"];
/// How the options begin with which an option file would leave something out of a dump, or send
/// it elsewhere.
const NARROWING: &str = "no-data no-create ignore- where tab result-file xml force compatible \
    all-databases compact skip-add-drop skip-create-options skip-quote-names replace insert-ignore";

/// The client as the command starts it, before any address.
fn unaddressed(names: &[&str], database: &Database) -> Client {
    let is_choice = |option: &&String| Database::chooses_option_files(option);
    // MariaDB's images have only its own names for the programs.
    let is_mariadb = database
        .container
        .as_ref()
        .is_some_and(|it| it.server.starts_with("mariadb"));
    Client {
        args: (database.option_files.iter().filter(is_choice).cloned()).collect(),
        variables: database.variables.clone(),
        ..Client::of(&names[usize::from(is_mariadb)..], &["MYSQL_", "MARIADB_"])
    }
}

fn client(names: &[&str], database: &Database, args: &[&str]) -> Client {
    let mut client = unaddressed(names, database);
    if let Some(password) = &database.password {
        // A password in an option file would win over the variable.
        client.args = vec!["--no-defaults".to_owned()];
        (client.variables).push(("MYSQL_PWD".to_owned(), password.0.clone()));
    }
    let socket = database.socket.as_ref().map(|it| it.display().to_string());
    let given = [
        ("host", database.host.clone()),
        ("port", database.port.map(|port| port.to_string())),
        ("socket", socket),
        ("user", database.user.clone()),
    ];
    let given = given.into_iter();
    (client.args).extend(given.filter_map(|(key, value)| Some(format!("--{key}={}", value?))));
    in_its_container(client.with(args), database)
}

/// For a database whose address [`connect`] has settled.
fn settled(names: &[&str], database: &Database, args: &[&str]) -> Client {
    let protocol = if database.socket.is_some() {
        "--protocol=socket"
    } else {
        "--protocol=tcp"
    };
    client(names, database, &[&[protocol], args].concat())
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A name as a value in a query, whatever the session's mode.
fn as_sql(name: &str) -> String {
    let hex: String = name.bytes().map(|it| format!("{it:02x}")).collect();
    format!("CONVERT(X'{hex}' USING utf8mb4) COLLATE utf8mb4_general_ci")
}

/// The options that a program takes from its option files, last first. This connects to nothing.
fn defaults(
    names: &[&str],
    database: &Database,
    patience: Patience,
) -> Result<Vec<(String, String)>> {
    let client = unaddressed(names, database);
    if client.args.iter().any(|arg| arg == "--no-defaults") {
        return Ok(Vec::new());
    }
    let printed = in_its_container(client.with(&["--print-defaults"]), database).text(patience)?;
    let (_, options) = printed.split_once('\n').unwrap_or_default();
    let option = |text: &str| {
        let (key, value) = text.trim().split_once('=').unwrap_or((text.trim(), ""));
        let key = key.trim_start_matches('-').replace('_', "-");
        (
            key.trim_start_matches("loose-").to_owned(),
            value.to_owned(),
        )
    };
    Ok(options.rsplit(" --").map(option).collect())
}

/// Fills in what the command leaves to option files and variables, which can name another machine.
pub fn with_defaults(database: &Database, patience: Patience) -> Result<Database> {
    ensure!(
        !SERVERS_OWN.contains(&database.name.to_lowercase().as_str()),
        "it is the server's own, and holds its accounts"
    );
    let files = defaults(MYSQL, database, patience)?;
    let default = |option: &str, variables: &[&str]| {
        let in_files = files.iter().find(|(key, _)| key == option);
        let mut set = database.variables.iter();
        let found = in_files.or_else(|| set.find(|(key, _)| variables.contains(&key.as_str())));
        found.map(|(_, value)| value.clone())
    };
    let mut whole = database.clone();
    whole.user = whole.user.or_else(|| default("user", &[]));
    whole.host = (whole.host).or_else(|| default("host", &["MYSQL_HOST", "MARIADB_HOST"]));
    let wants_tcp = default("protocol", &[]).is_some_and(|it| it.eq_ignore_ascii_case("tcp"));
    let is_localhost = whole.host.as_deref().is_none_or(|host| host == "localhost");
    if is_localhost && !wants_tcp {
        // The clients differ on whether a port alone means TCP, so the choice stays theirs.
        let socket = || default("socket", &["MYSQL_UNIX_PORT"]).map(Into::into);
        if whole.port.is_none() {
            whole.socket = whole.socket.or_else(socket);
        }
        whole.host = Some("localhost".to_owned());
        return Ok(whole);
    }
    if is_localhost {
        whole.host = Some("127.0.0.1".to_owned());
    }
    whole.socket = None;
    whole.port = (whole.port).or_else(|| default("port", &["MYSQL_TCP_PORT"])?.parse().ok());
    Ok(whole)
}

/// While these counters stand still, nothing was written.
const WRITES: &str = "SHOW GLOBAL STATUS WHERE Variable_name REGEXP \
    '^(Com_(insert|update|delete|replace|truncate|load|alter|create|drop|rename|commit|xa_commit)|Innodb_(redo_log_current_lsn|lsn_current))'";

pub fn connect(database: &Database, patience: Patience) -> Result<Connection> {
    let mut database = database.clone();
    let questions = format!(
        "--execute=status;\nSELECT CONCAT('Found: ', COUNT(*)) FROM information_schema.schemata WHERE schema_name = {};\n\
         SELECT CONCAT_WS(' ', 'Instance:', @@hostname, @@port, @@datadir);\n{WRITES}",
        as_sql(&database.name)
    );
    // Without the last option, a new client of MySQL's sends `status` to the server.
    let args = [
        "--batch",
        "--connect-timeout=5",
        "--loose-commands=ON",
        &questions,
    ];
    let status = client(MYSQL, &database, &args).text(patience)?;
    let field = |title: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(title));
        value.map(str::trim)
    };
    match (field("UNIX socket:"), field("TCP port:")) {
        (Some(socket), _) => {
            database.socket = Some(socket.into());
            database.port = None;
        }
        (None, Some(port)) => {
            database.socket = None;
            database.port = Some(port.parse()?);
            if database.host.as_deref() == Some("localhost") {
                database.host = Some("127.0.0.1".to_owned());
            }
        }
        (None, None) => bail!("mysql does not say which server it reached"),
    }
    let account = field("Current user:").and_then(|it| it.rsplit_once('@'));
    database.user = account.map(|(user, _)| user.to_owned()).or(database.user);
    let found = field("Found:").context("mysql does not say whether it exists")?;
    let counters = status.rsplit("Instance:").next().unwrap_or_default();
    Ok(Connection {
        database,
        exists: found != "0",
        version: 0,
        unseen: Vec::new(),
        server: field("Instance:").unwrap_or_default().to_owned(),
        stamp: blake3::hash(counters.as_bytes()).to_hex()[..32].to_owned(),
    })
}

/// Also returns what the dump has to leave out.
pub fn dump(
    database: &Database,
    patience: Patience,
) -> Result<(Box<dyn Read + Send>, Vec<String>)> {
    if database.password.is_none() {
        for (option, _) in defaults(MYSQLDUMP, database, patience)? {
            let mut narrowing = NARROWING.split_ascii_whitespace();
            let narrows = narrowing.any(|start| option.starts_with(start));
            ensure!(!narrows, "an option file gives mysqldump --{option}");
        }
    }
    let unseen = Rights::read(database, patience)?.unseen;
    let unless_unseen = |group: &str| {
        if unseen.iter().any(|it| it == group) {
            format!("--skip-{group}")
        } else {
            format!("--{group}")
        }
    };
    let mut options = vec![
        unless_unseen(ROUTINES),
        unless_unseen(EVENTS),
        format!(
            "--loose-init-command=SET lock_wait_timeout = {}",
            patience.lock_wait.as_secs().max(1)
        ),
    ];
    let views = unseen.iter().filter_map(|it| it.strip_prefix("view "));
    options.extend(views.map(|it| format!("--ignore-table={}.{it}", database.name)));
    let args = [
        "--single-transaction",
        "--triggers",
        "--hex-blob",
        "--no-tablespaces",
        "--skip-dump-date",
        "--default-character-set=utf8mb4",
        "--max-allowed-packet=1G",
        // One row to a line, so that two dumps can be compared, and one commit to a table.
        "--skip-extended-insert",
        "--no-autocommit",
        // Only MySQL's has these. A dump with GTIDs does not load into the server that it is from.
        "--loose-set-gtid-purged=OFF",
        "--loose-column-statistics=0",
        "--databases",
        "--",
        &database.name,
    ];
    let args = Vec::from_iter(options.iter().map(String::as_str).chain(args));
    Ok((
        floats::exact(settled(MYSQLDUMP, database, &args), database, patience)?,
        unseen,
    ))
}

pub fn obstacle(database: &Database, saved: &Script, patience: Patience) -> Result<Option<String>> {
    Ok(Rights::read(database, patience)?.obstacle(database, saved))
}

fn run(database: &Database, statement: &[u8]) -> Result<()> {
    let mysql = settled(
        MYSQL,
        database,
        &[
            "--skip-force",
            "--comments",
            "--default-character-set=utf8mb4",
        ],
    );
    mysql.feed(|mysql| {
        writeln!(mysql, "SET SESSION lock_wait_timeout = 10;")?;
        mysql.write_all(statement)
    })?;
    Ok(())
}

pub fn remove(database: &Database) -> Result<()> {
    run(
        database,
        format!("DROP DATABASE IF EXISTS {};", quoted(&database.name)).as_bytes(),
    )
}

pub fn create(database: &Database, saved: &Script) -> Result<()> {
    let entry = saved.entries.iter().find(|it| it.key.kind == DATABASE);
    run(
        database,
        entry.context("the dump is cut off")?.text.as_bytes(),
    )
}

fn plan(database: &Database, saved: &Script, unsaved: &[String], now: &Script) -> Result<Plan> {
    Ok(Plan::new(
        saved,
        unsaved,
        now,
        &Rights::read(database, Patience::ENDLESS)?,
    ))
}

/// The objects that a restore has to leave as they are.
pub fn beyond_reach(
    database: &Database,
    saved: &Script,
    unsaved: &[String],
    now: &Script,
) -> Result<Vec<String>> {
    Ok(plan(database, saved, unsaved, now)?.foreign)
}

/// MySQL cannot roll back a `DROP`, so loading goes on past an error, to bring back all that it can.
pub fn load(
    database: &Database,
    saved: &Script,
    unsaved: &[String],
    now: &Script,
    dump: impl Read,
) -> Result<()> {
    let plan = plan(database, saved, unsaved, now)?;
    let name = format!("--database={}", database.name);
    let args = [
        "--force",
        "--binary-mode",
        "--comments",
        "--max-allowed-packet=1G",
        "--default-character-set=utf8mb4",
        &name,
    ];
    let complaints = settled(MYSQL, database, &args).feed(|mysql| plan.write(dump, mysql))?;
    match complaints.lines().find(|line| line.starts_with("ERROR")) {
        Some(error) => bail!("not all of it came back ({error})"),
        None => Ok(()),
    }
}
