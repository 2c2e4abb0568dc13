//! A database on a server, as a command names it.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::containers::{Exec, ServerContainer};

/// The servers that guard can dump.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Postgres,
    /// MariaDB too.
    MySql,
}

impl Engine {
    /// By any name that a URL or a framework has for it: `postgis`, `mysql+pymysql`, `pgsql`.
    pub fn named(name: &str) -> Option<Self> {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has(&["postg", "pgsql"]) {
            return Some(Self::Postgres);
        }
        has(&["mysql", "mariadb", "trilogy", "myxql"]).then_some(Self::MySql)
    }

    pub fn password_variable(self) -> &'static str {
        match self {
            Self::Postgres => "PGPASSWORD",
            Self::MySql => "MYSQL_PWD",
        }
    }

    /// The names for [`Database::variables`].
    pub fn client_variables(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Postgres => "PGPASSFILE PGSSLMODE PGCLUSTER",
            Self::MySql => {
                "MYSQL_HOST MARIADB_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT MYSQL_HOME MYSQL_GROUP_SUFFIX"
            }
        };
        names.split(' ')
    }

    /// Whether a process of this name is such a server.
    pub fn is_server(self, process: &str) -> bool {
        let names = match self {
            Self::Postgres => ["postgres", "postmaster"],
            Self::MySql => ["mysqld", "mariadbd"],
        };
        // A title may follow the name, as in `postgres: checkpointer`.
        let name = process
            .trim_start_matches('.')
            .split([':', '.', ' ', '-'])
            .next();
        names
            .iter()
            .any(|it| name.is_some_and(|name| name.eq_ignore_ascii_case(it)))
    }

    pub fn default_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::MySql => 3306,
        }
    }
}

/// What is `None` is left to the client's defaults.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Database {
    pub engine: Engine,
    pub name: String,
    pub host: Option<String>,
    pub port: Option<u16>,
    /// For PostgreSQL, the folder that the socket is in.
    pub socket: Option<PathBuf>,
    pub user: Option<String>,
    /// Arguments that choose MySQL's option files, such as `--no-defaults`.
    pub option_files: Vec<String>,
    /// Where the command runs, and so where `.env` files are.
    pub folder: Option<PathBuf>,
    /// The container that its clients run in. The address is then as they see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<Box<ServerContainer>>,
    /// How the command enters that container, until guard has found it.
    #[serde(skip)]
    pub exec: Option<Box<Exec>>,
    #[serde(skip)]
    pub destroys: Destroys,
    #[serde(skip)]
    pub password: Option<Password>,
    /// Variables that the client reads by itself, such as `PGPASSFILE`.
    #[serde(skip)]
    pub variables: Vec<(String, String)>,
}

/// What a command destroys in a database, which its user must be able to make again.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Destroys {
    pub depth: Depth,
    /// The words, in lower case, that may name a table that it destroys. None if it may destroy any.
    pub tables: Option<BTreeSet<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Rows,
    /// With what depends on them.
    Tables,
    /// Anything in the database.
    #[default]
    Objects,
    Database,
}

impl Destroys {
    pub fn any(depth: Depth) -> Self {
        Self {
            depth,
            tables: None,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.depth = self.depth.max(other.depth);
        match (&mut self.tables, other.tables) {
            (Some(tables), Some(more)) => tables.extend(more),
            _ => self.tables = None,
        }
    }

    pub fn may_name(&self, table: &str) -> bool {
        self.tables
            .as_ref()
            .is_none_or(|words| words.contains(&table.to_lowercase()))
    }
}

/// What a call writes through a database's client or a migration tool, whether or not that is denied.
#[derive(Debug, Default)]
pub struct DatabaseWrites {
    /// It writes to some database, though guard may not know which.
    pub is_any: bool,
    pub servers: Vec<Database>,
    pub files: Vec<PathBuf>,
}

impl DatabaseWrites {
    pub fn append(&mut self, later: Self) {
        self.is_any |= later.is_any;
        self.servers.extend(later.servers);
        self.files.extend(later.files);
    }
}

/// It can be neither serialised nor printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Password")
    }
}

impl Database {
    pub fn new(engine: Engine) -> Self {
        Self {
            engine,
            name: String::new(),
            host: None,
            port: None,
            socket: None,
            user: None,
            option_files: Vec::new(),
            folder: None,
            container: None,
            exec: None,
            destroys: Destroys::default(),
            password: None,
            variables: Vec::new(),
        }
    }

    /// Sets a part by its name in a connection string. An empty value sets nothing. An error
    /// says why the database is then not certain.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            _ if value.is_empty() => {}
            "dbname" | "database" => self.name = value.to_owned(),
            "host" if value.contains(',') => return Err("it names several hosts".to_owned()),
            "host" if value.starts_with('/') => self.use_socket(value),
            "host" => {
                self.host = Some(value.to_owned());
                // To PostgreSQL, the host and the socket's folder are one setting.
                if self.engine == Engine::Postgres {
                    self.socket = None;
                }
            }
            "socket" | "unix_socket" | "socketPath" => self.use_socket(value),
            "port" => self.port = Some(value.parse().map_err(|_| "its port is not a number")?),
            "user" => self.user = Some(value.to_owned()),
            "password" => self.password = Some(Password(value.to_owned())),
            "passfile" => self.variables.push(("PGPASSFILE".into(), value.into())),
            "service" | "hostaddr" | "read_default_file" => {
                return Err(format!("guard does not follow its `{key}` setting"));
            }
            _ => {}
        }
        Ok(())
    }

    fn use_socket(&mut self, path: &str) {
        self.host = None;
        self.socket = Some(path.into());
    }

    /// Sets each part that `scheme://user:password@host:port/name?key=value` has.
    pub fn set_url(&mut self, url: &str) -> Result<(), String> {
        let (_, rest) = url.split_once("://").ok_or("its URL has no scheme")?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, name) = rest.split_once('/').unwrap_or((rest, ""));
        if name.contains('@') || (query.contains('@') && name.is_empty() && authority.contains(':'))
        {
            return Err("its URL has a password that is not percent-encoded".to_owned());
        }
        let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (host, port) = match address.rsplit_once(':') {
            // The colons of `[::1]` start no port.
            Some(host_and_port) if !address.ends_with(']') => host_and_port,
            _ => (address, ""),
        };
        let parts = [
            ("user", user),
            ("password", password),
            ("host", host.trim_matches(['[', ']'])),
            ("port", port),
            ("dbname", name),
        ];
        let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
        (parts.into_iter().chain(parameters)).try_for_each(|(key, value)| {
            self.set(key, &percent_decode_str(value).decode_utf8_lossy())
        })
    }

    /// Whether this argument of a MySQL program is one for [`Self::option_files`].
    pub fn chooses_option_files(argument: &str) -> bool {
        let starts = ["--no-defaults", "--defaults-", "--login-path="];
        starts.iter().any(|start| argument.starts_with(start))
    }

    /// Whether both are one database, whichever user logs in. A server must have confirmed both addresses.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_same_server = match (&self.container, &other.container) {
            (Some(own), Some(others)) => own.engine == others.engine && own.name == others.name,
            (None, None) => {
                self.port == other.port
                    && self.socket == other.socket
                    && (self.socket.is_some() || self.host == other.host)
            }
            _ => false,
        };
        is_same_server && self.engine == other.engine && self.name == other.name
    }

    pub fn port_or_default(&self) -> u16 {
        self.port.unwrap_or(self.engine.default_port())
    }

    /// Its host is none, or a loopback address. The port may still be a tunnel.
    pub fn is_local(&self) -> bool {
        self.host.as_deref().is_none_or(is_loopback)
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

/// "PostgreSQL database shop on localhost:5432".
impl fmt::Display for Database {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let engine = match self.engine {
            Engine::Postgres => "PostgreSQL",
            Engine::MySql => "MySQL",
        };
        write!(out, "{engine} database")?;
        if !self.name.is_empty() {
            write!(out, " {}", self.name)?;
        }
        let named = self.exec.as_ref().map(|it| &it.target);
        if let Some(container) = self.container.as_ref().map(|it| &it.name).or(named) {
            return write!(out, " in container {container}");
        }
        match (&self.host, &self.socket) {
            (_, Some(socket)) => write!(out, " at {}", socket.display()),
            (Some(host), None) => write!(out, " on {host}:{}", self.port_or_default()),
            (None, None) => Ok(()),
        }
    }
}
