//! The database that a command means, and what a snapshot can do about it.

use std::path::{Path, PathBuf};

use super::statement::DatabaseRef;
use super::variables::{Doubt, Lookup, UNKNOWN};
use crate::model::database::{Database, Destroys, Engine, is_loopback};
use crate::model::location::Location;
use crate::model::places::resolve;
use crate::model::stake::Stake;
use crate::model::word;
use crate::platform::paths;
use crate::rules::paths::target::Target as PathTarget;
use crate::rules::risk::Risk;

#[derive(Debug, Clone)]
pub enum Target {
    Server(Database),
    File(PathBuf),
    /// guard cannot save it. Its name is empty if that is not known.
    Other {
        name: String,
        cause: Doubt,
        /// Empty for the client's default, which is this machine. None if it is not known.
        host: Option<String>,
    },
}

impl Target {
    pub fn unknown(cause: impl Into<Doubt>) -> Self {
        Self::unsaved("", cause)
    }

    pub fn unsaved(name: &str, cause: impl Into<Doubt>) -> Self {
        Self::Other {
            name: name.to_owned(),
            cause: cause.into(),
            host: None,
        }
    }

    /// Says where a database that guard cannot save is. With no host, it is on this machine.
    pub fn on(mut self, given: Option<&str>) -> Self {
        if let Self::Other { host, .. } = &mut self {
            *host = Some(given.unwrap_or_default().to_owned());
        }
        self
    }

    /// What a client that guard cannot dump through connects to, by its `database` and `host`.
    pub fn of_client(lookup: &Lookup) -> Self {
        let name = lookup.option("database").unwrap_or_default();
        let cause = format!("guard cannot dump what {} connects to", lookup.tool.name);
        let target = Self::unsaved(&name, cause);
        match lookup.option("host") {
            Some(host) => target.on(Some(&host)),
            None => target,
        }
    }

    /// A server as a framework's driver reaches it, which is not through MySQL's option files.
    pub fn by_driver(mut database: Database, lookup: &Lookup) -> Self {
        match database.engine {
            Engine::Postgres => complete_postgres(&mut database, lookup),
            Engine::MySql => database.option_files = vec!["--no-defaults".to_owned()],
        }
        Self::Server(database)
    }

    /// A relative file is looked for in each of `folders`.
    pub fn of_url(url: &str, folders: &[&Path], lookup: &Lookup) -> Result<Vec<Self>, Doubt> {
        let url = url.strip_prefix("jdbc:").unwrap_or(url);
        let (scheme, rest) = url.split_once(':').ok_or("its URL is not known")?;
        if scheme == "file" || scheme.starts_with("sqlite") {
            let name = rest.split('?').next().unwrap_or(rest);
            let name = name.strip_prefix("//").unwrap_or(name);
            // Tools differ on whether `sqlite:///a.db` is relative.
            let relative = name.strip_prefix('/').filter(|_| rest.starts_with("///"));
            let names: Vec<_> = relative.into_iter().chain([name]).collect();
            return Ok(Self::files(&names, folders));
        }
        let engine = Engine::named(scheme);
        let mut database = Database::new(engine.unwrap_or(Engine::Postgres));
        database.set_url(url)?;
        if engine.is_none() {
            let cause = "guard dumps only PostgreSQL, MySQL and MariaDB";
            let host = database.host.as_deref();
            return Ok(vec![Self::unsaved(&database.name, cause).on(host)]);
        }
        prefer_tcp(&mut database);
        Ok(vec![Self::by_driver(database, lookup)])
    }

    /// Those that exist of the files that a name may mean, or else the first.
    pub fn files(names: &[&str], folders: &[&Path]) -> Vec<Self> {
        if names.iter().any(|name| name.ends_with(":memory:")) {
            return Vec::new();
        }
        let within = |name| {
            folders
                .iter()
                .map(move |it| resolve(&paths::typed(it, name)))
        };
        let mut paths: Vec<_> = names.iter().copied().flat_map(within).collect();
        if paths.iter().any(|path| path.is_file()) {
            paths.retain(|path| path.is_file())
        } else {
            paths.truncate(1)
        }
        paths.into_iter().map(Self::File).collect()
    }

    /// Another database on the same server.
    pub fn renamed(&self, name: &str) -> Self {
        match self {
            Self::Server(database) => Self::Server(Database {
                name: name.to_owned(),
                ..database.clone()
            }),
            Self::Other { cause, host, .. } => Self::Other {
                name: name.to_owned(),
                cause: cause.clone(),
                host: host.clone(),
            },
            Self::File(_) => Self::unsaved(name, "it is not the file that was opened"),
        }
    }

    fn is_for_tests(&self, lookup: &Lookup) -> bool {
        let name = match self {
            Self::Server(Database { name, .. }) | Self::Other { name, .. } => name.into(),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy(),
        };
        let name = name.to_lowercase();
        // Parallel test runs number their databases.
        let unnumbered = match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            stem if stem == name => stem,
            stem => stem.strip_suffix(['_', '-']).unwrap_or(stem),
        };
        // On a shared server, `test_results` may be real data.
        unnumbered.ends_with("_test") || (name.starts_with("test_") && self.is_here(lookup))
    }

    /// Whether it is on this machine, which includes its containers.
    fn is_here(&self, lookup: &Lookup) -> bool {
        let run = lookup.command.run;
        let in_container = run.location.is_a_container();
        // guard does not see the variables there, but they seldom name another machine.
        let has_usual_defaults =
            (in_container || run.source.starts_with("sudo ")) && !lookup.options.has("host");
        let is_near = |host: &str| match host {
            UNKNOWN => has_usual_defaults,
            "" => true,
            // A name with no domain is another container's.
            _ => is_loopback(host) || (in_container && !host.contains(['.', ':'])),
        };
        let is_on_this_host = match self {
            Self::File(_) => true,
            Self::Other { host, .. } => host.as_deref().is_some_and(is_near),
            Self::Server(database) => {
                let mut variables = database.variables.iter();
                let by_variable = variables.find(|(name, _)| name.ends_with("_HOST"));
                let host = database.host.as_ref().or(by_variable.map(|(_, it)| it));
                let mut option_files = database.option_files.iter();
                is_near(host.map_or("", String::as_str))
                    && option_files.all(|it| it == "--no-defaults")
            }
        };
        is_on_this_host && run.location != Location::AnotherMachine
    }

    fn into_stake(self, lookup: &Lookup) -> Result<Stake, Doubt> {
        let unsure = |doubt| format!("guard is not sure which database is meant: {doubt}");
        let exec = lookup.command.run.location.exec();
        match (self, lookup.first_doubt()) {
            (_, Some(doubt)) => Err(unsure(doubt)),
            (Self::Other { cause, .. }, _) => Err(cause),
            (Self::File(_), _) if exec.is_some() => {
                Err("its file is inside a container".to_owned())
            }
            (Self::File(path), _) => Ok(Stake::Path(path)),
            (Self::Server(database), _) if !database.is_local() => {
                Err(format!("{database} is on another machine"))
            }
            // In a container, psql's default name is that of guard's own psql there.
            (Self::Server(Database { name, engine, .. }), _)
                if (name.is_empty() && (exec.is_none() || engine != Engine::Postgres))
                    || name.contains(UNKNOWN)
                    || name.contains('$')
                    || !word::is_known(&name) =>
            {
                Err(unsure("its name is not known".to_owned()))
            }
            (Self::Server(mut database), _) => {
                database.folder = utf8_folder(lookup);
                database.exec = exec.cloned().map(Box::new);
                Ok(Stake::Database(Box::new(database)))
            }
        }
    }
}

/// Where the command runs, unless that path is not UTF-8.
fn utf8_folder(lookup: &Lookup) -> Option<PathBuf> {
    let folder = lookup.command.dir.clone();
    folder.filter(|it| it.to_str().is_some())
}

/// The databases that SQL loses data in. With `are_files`, it names others by their paths.
pub fn lost(
    losses: Vec<DatabaseRef>,
    connected: &[Target],
    are_files: bool,
    lookup: &Lookup,
) -> Vec<Target> {
    let mut targets = Vec::new();
    for database in losses {
        match database {
            DatabaseRef::Connected => targets.extend_from_slice(connected),
            DatabaseRef::Named(file) if are_files => targets.extend(existing(&file, lookup)),
            DatabaseRef::Named(name) => {
                targets.extend(connected.iter().map(|it| it.renamed(&name)))
            }
            DatabaseRef::Unknown(cause) => targets.push(Target::unknown(cause)),
        }
    }
    targets
}

/// Each target's stake, or why it has none. Test databases and scratch files are left out.
pub fn stakes(targets: Vec<Target>, lookup: &Lookup) -> Vec<Result<Stake, Doubt>> {
    let is_scratch = |target: &Target| match target {
        Target::File(path) if lookup.first_doubt().is_none() => {
            (lookup.command.call).is_scratch(&PathTarget::Path(path.clone()))
        }
        _ => false,
    };
    let targets = targets.into_iter();
    let targets = targets.filter(|target| !target.is_for_tests(lookup) && !is_scratch(target));
    targets.map(|target| target.into_stake(lookup)).collect()
}

/// None when all the targets are test databases or scratch files.
pub fn risk(targets: Vec<Target>, destroys: &Destroys, lookup: &Lookup) -> Option<Risk> {
    let (mut risk, mut saved) = (Risk::default(), Vec::new());
    for stake in stakes(targets, lookup) {
        match stake {
            Ok(Stake::Database(database)) => saved.push(Stake::Database(Box::new(Database {
                destroys: destroys.clone(),
                ..*database
            }))),
            Ok(stake) => saved.push(stake),
            Err(cause) => risk = Risk::beyond_undo(cause),
        }
    }
    risk.stakes.splice(..0, saved);
    lookup.command.call.database_writes.borrow_mut().is_any |= !risk.stakes.is_empty();
    (!risk.stakes.is_empty()).then_some(risk)
}

/// Those on a server, wherever that is, less the test databases.
pub fn servers(targets: Vec<Target>, lookup: &Lookup) -> Vec<Database> {
    let real = targets
        .into_iter()
        .filter(|target| !target.is_for_tests(lookup));
    let on_servers = real.filter_map(|target| match target {
        Target::Server(database) if !database.name.is_empty() => Some(Database {
            folder: utf8_folder(lookup),
            ..database
        }),
        _ => None,
    });
    on_servers.collect()
}

/// Notes the databases that an allowed command writes to, so that they are saved before it runs.
pub fn note_writes(targets: Vec<Target>, lookup: &Lookup) {
    let run = lookup.command.run;
    let is_reached = !run.is_remote() || run.location.exec().is_some();
    for stake in stakes(targets, lookup) {
        let mut writes = lookup.command.call.database_writes.borrow_mut();
        writes.is_any = true;
        match stake {
            Ok(Stake::Database(database)) if is_reached => writes.servers.push(*database),
            Ok(Stake::Path(file)) if is_reached => writes.files.push(file),
            _ => {}
        }
    }
}

/// To a driver that is not built on MySQL's C library, `localhost` is an address like any other.
pub fn prefer_tcp(database: &mut Database) {
    let is_localhost = database.host.as_deref().is_none_or(|it| it == "localhost");
    if database.engine == Engine::MySql && is_localhost && database.socket.is_none() {
        database.host = Some("127.0.0.1".to_owned());
        database.port = Some(database.port_or_default());
    }
}

/// Takes from libpq's variables what the command leaves out.
pub fn complete_postgres(database: &mut Database, lookup: &Lookup) {
    let has_host = database.host.is_some() || database.socket.is_some();
    let missing = [
        ("host", "PGHOST", !has_host),
        ("port", "PGPORT", database.port.is_none()),
        ("user", "PGUSER", database.user.is_none()),
        ("password", "PGPASSWORD", database.password.is_none()),
        ("dbname", "PGDATABASE", database.name.is_empty()),
        ("service", "PGSERVICE", true),
        ("hostaddr", "PGHOSTADDR", true),
    ];
    for (key, variable, _) in missing.into_iter().filter(|(.., is_missing)| *is_missing) {
        set(database, key, lookup.variable(variable), lookup);
    }
    if database.name.is_empty() && lookup.first_doubt().is_none() && !lookup.command.run.is_remote()
    {
        let user = database.user.clone().or_else(|| lookup.variable("USER"));
        database.name = user.unwrap_or_default();
    }
    hand_on_variables(database, lookup);
}

pub fn hand_on_variables(database: &mut Database, lookup: &Lookup) {
    for name in database.engine.client_variables() {
        let value = lookup.variable(name);
        (database.variables).extend(value.map(|value| (name.to_owned(), value)));
    }
}

/// A part that cannot be set is a doubt, and leaves the others as they are.
pub fn set(database: &mut Database, key: &str, value: Option<String>, lookup: &Lookup) {
    let value = value.unwrap_or_default();
    if let Err(doubt) = database.set(key, &value) {
        let unknown = lookup.doubt(doubt);
        if matches!(key, "host" | "hostaddr" | "service") && value != UNKNOWN {
            database.host = Some(unknown);
        }
    }
}

/// A file that is not there yet holds nothing to lose.
pub fn existing(name: &str, lookup: &Lookup) -> Vec<Target> {
    let name = match name.strip_prefix("file:") {
        Some(uri) if uri.contains("mode=ro") || uri.contains("mode=memory") => return Vec::new(),
        Some(uri) => uri.split('?').next().unwrap_or(uri),
        None => name,
    };
    match lookup.dir() {
        _ if matches!(name, "" | ":memory:") => Vec::new(),
        Ok(dir) if !name.contains(UNKNOWN) => {
            let mut files = Target::files(&[name], &[dir]);
            files.retain(|it| matches!(it, Target::File(path) if path.is_file()));
            files
        }
        _ => {
            let stem = Path::new(name).file_stem().unwrap_or_default();
            vec![Target::unsaved(&stem.to_string_lossy(), "its file is not known").on(None)]
        }
    }
}
