//! Finds the way to a database, but only to one that is on this machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::connection::Connection;
use crate::model::containers::{EngineCommand, ServerContainer};
use crate::model::database::{self, Database, is_loopback};
use crate::model::places::resolve;
use crate::platform::OrLog;
use crate::platform::listener::{self, Endpoint, Listener};
use crate::platform::paths::find_program;
use crate::snapshot::client::Patience;
use crate::snapshot::engine::{Container, Engine, SERVICE_LABEL};

/// How the names begin of the programs that publish a container's port.
const PUBLISHERS: &str = "docker com.docker vpnkit rootlesskit rootlessport slirp4netns pasta conmon podman gvproxy orbstack limactl wslrelay";
const COMPOSE_FILES: [&str; 4] = [
    "compose.yaml",
    "compose.yml",
    "docker-compose.yml",
    "docker-compose.yaml",
];
/// With these, a container's clients would connect to wherever they say.
const REDIRECTING: [&str; 5] = [
    "PGHOST",
    "PGHOSTADDR",
    "PGSERVICE",
    "MYSQL_HOST",
    "MARIADB_HOST",
];

#[derive(Clone, Copy)]
pub enum Consent<'a> {
    /// A command is about to connect there, or a person asks for a restore.
    Asked,
    /// Only the files of this project name it.
    Unasked(&'a Path),
}

/// Finds the container that a command enters.
pub fn into_container(named: &Database, patience: Patience) -> Result<Database> {
    let Some(exec) = &named.exec else {
        return Ok(named.clone());
    };
    let engine = Engine::of(&exec.command, patience)?;
    let name = match exec.command.compose {
        Some(_) => engine
            .compose(&exec.command, &["ps", "--quiet", &exec.target])?
            .text(patience)?,
        None => exec.target.clone(),
    };
    let found = engine.inspect::<Container>("container", &Vec::from_iter(name.lines()))?;
    let [container] = &found[..] else {
        bail!("{} is not one running container", exec.target)
    };
    Ok(Database {
        container: Some(server_in(container, &engine, exec.user.clone(), named)?),
        exec: None,
        ..named.clone()
    })
}

/// The container that has a saved one's name now, if it runs.
pub fn find_again(saved: &Database, patience: Patience) -> Result<Option<(Database, Container)>> {
    let Some(known) = &saved.container else {
        return Ok(None);
    };
    let engine = Engine::at(&known.engine, patience)?;
    let running = engine
        .containers()?
        .into_iter()
        .find(|it| it.name() == known.name && it.state.running);
    let Some(container) = running else {
        return Ok(None);
    };
    let server = server_in(&container, &engine, known.user.clone(), saved)?;
    Ok(Some((
        Database {
            container: Some(server),
            ..saved.clone()
        },
        container,
    )))
}

fn server_in(
    container: &Container,
    engine: &Engine,
    user: Option<String>,
    database: &Database,
) -> Result<Box<ServerContainer>> {
    let name = container.name();
    let server = engine
        .processes(container)?
        .into_iter()
        .find(|it| database.engine.is_server(it));
    let server = server.with_context(|| {
        format!("the container {name} runs no such server, and may lead to another machine")
    })?;
    let variables = container.variables();
    let is_here = |host: &String| {
        host.is_empty() || host.starts_with('/') || is_loopback(host) || host == "%"
    };
    let is_given = database.host.is_some() && !variables.contains_key("PGHOSTADDR");
    ensure!(
        is_given
            || REDIRECTING
                .iter()
                .filter_map(|it| variables.get(*it))
                .all(is_here),
        "the variables of the container {name} name another host"
    );
    Ok(Box::new(ServerContainer {
        engine: engine.address.clone(),
        name: name.to_owned(),
        id: container.id.clone(),
        user,
        server: server
            .split([' ', ':'])
            .next()
            .unwrap_or_default()
            .to_owned(),
    }))
}

/// With the container's own clients, which suit its server and need not be installed here.
fn through(
    container: &Container,
    engine: &Engine,
    port: u16,
    named: &Database,
) -> Result<Database> {
    let mut database = Database {
        host: Some("127.0.0.1".to_owned()),
        port: Some(port),
        socket: None,
        option_files: Vec::from_iter(
            (named.engine == database::Engine::MySql).then(|| "--no-defaults".to_owned()),
        ),
        variables: Vec::new(),
        ..named.clone()
    };
    database.container = Some(server_in(container, engine, None, &database)?);
    Ok(database)
}

/// The running containers of each engine that is installed and on this machine.
fn running(patience: Patience) -> impl Iterator<Item = (Engine, Container)> {
    let installed = ["docker", "podman", "nerdctl"]
        .into_iter()
        .filter(|it| find_program(it).is_some());
    let engines = installed.filter_map(move |it| {
        Engine::of(&EngineCommand::plain(it, PathBuf::new()), patience).or_log()
    });
    engines.flat_map(|engine| {
        let containers = engine.containers().or_log().unwrap_or_default().into_iter();
        containers
            .filter(|it| it.state.running && !it.state.paused)
            .map(move |it| (engine.clone(), it))
    })
}

/// The ways to try, the best first. Unasked, there is none to a server that is down.
pub fn ways_to(
    named: &Database,
    consent: Consent<'_>,
    patience: Patience,
) -> Result<Vec<Database>> {
    let host = named.host.as_deref().unwrap_or_default();
    match consent {
        Consent::Unasked(project) if may_be_a_service(named) => {
            return of_service(named, project, patience);
        }
        _ => ensure!(named.is_local(), "{host} is not this machine"),
    }
    if named.container.is_some() {
        return Ok(vec![named.clone()]);
    }
    let mut named = named.clone();
    let is_by_default = named.socket.is_none()
        && (named.host.is_none()
            || (named.engine == database::Engine::MySql
                && host == "localhost"
                && named.port.is_none()));
    if is_by_default {
        match (consent, usual_socket(&named)) {
            (Consent::Asked, _) => return Ok(vec![named]),
            (_, None) => return Ok(Vec::new()),
            (_, socket) => named.socket = socket,
        }
    }
    let socket = socket_of(&named).filter(|_| matches!(host, "" | "localhost"));
    let port = named.port_or_default();
    let endpoint = socket
        .as_deref()
        .map_or(Endpoint::Port(port), Endpoint::Socket);
    let listeners = listener::listeners(endpoint).context("cannot tell what listens there")?;
    let Some(other) = listeners
        .iter()
        .find(|it| !named.engine.is_server(&it.name))
    else {
        return match consent {
            Consent::Unasked(project) if listeners.is_empty() => {
                // An engine may publish a port by the firewall alone.
                if socket.is_none() && COMPOSE_FILES.iter().any(|it| project.join(it).exists()) {
                    Ok(Vec::from_iter(published(&named, patience)?))
                } else {
                    Ok(Vec::new())
                }
            }
            _ => Ok(vec![named]),
        };
    };
    let inside = match socket {
        Some(_) => None,
        None => published(&named, patience)?,
    };
    let is_forwarded = listeners
        .iter()
        .all(|it| is_publisher(it) || named.engine.is_server(&it.name));
    match (inside, consent) {
        (Some(inside), _) if is_forwarded => Ok(vec![inside, named]),
        (Some(inside), Consent::Unasked(_)) => Ok(vec![inside]),
        (Some(inside), Consent::Asked) if is_one_server(&inside, &named, patience) => {
            Ok(vec![inside])
        }
        (None, Consent::Asked)
            if listeners
                .iter()
                .all(|it| is_publisher(it) || !it.is_own || named.engine.is_server(&it.name)) =>
        {
            Ok(vec![named])
        }
        _ if other.name.is_empty() || is_publisher(other) => bail!(
            "guard cannot see what is behind that address, which may be a tunnel to another machine"
        ),
        _ => bail!(
            "what listens there is {}, which may be a tunnel to another machine",
            other.name
        ),
    }
}

/// Colima and Lima publish a port through `ssh`. A system's engine runs as root, unseen.
fn is_publisher(listener: &Listener) -> bool {
    let name = listener.name.to_lowercase();
    PUBLISHERS.split(' ').any(|it| name.starts_with(it))
        || (name == "ssh" && listener.title.contains("lima/"))
        || (name.is_empty() && !listener.is_own)
}

/// A tunnel may have taken the port before the container asked for it.
fn is_one_server(a: &Database, b: &Database, patience: Patience) -> bool {
    let server = |it| Connection::at(it, patience).or_log().map(|it| it.server);
    server(a).is_some_and(|a| Some(a) == server(b))
}

fn published(named: &Database, patience: Patience) -> Result<Option<Database>> {
    let found = running(patience)
        .find_map(|(engine, it)| Some((it.port_behind(named.port_or_default())?, engine, it)));
    found
        .map(|(port, engine, container)| through(&container, &engine, port, named))
        .transpose()
}

/// A host with no domain is how Compose's containers name each other.
pub fn may_be_a_service(named: &Database) -> bool {
    !named.is_local()
        && named
            .host
            .as_ref()
            .is_some_and(|it| !it.contains(['.', ':']))
}

fn of_service(named: &Database, project: &Path, patience: Patience) -> Result<Vec<Database>> {
    let is_it = |(_, container): &(Engine, Container)| {
        let folder = container
            .label("com.docker.compose.project.working_dir")
            .map(Path::new);
        let names = [container.label(SERVICE_LABEL), Some(container.name())];
        folder.is_some_and(|it| resolve(it).starts_with(project))
            && names.contains(&named.host.as_deref())
    };
    let found = running(patience).find(is_it);
    found
        .iter()
        .map(|(engine, container)| through(container, engine, named.port_or_default(), named))
        .collect()
}

fn socket_of(database: &Database) -> Option<PathBuf> {
    database.socket.as_ref().map(|path| match database.engine {
        database::Engine::Postgres => path.join(format!(".s.PGSQL.{}", database.port_or_default())),
        database::Engine::MySql => path.clone(),
    })
}

/// Where a client looks that is given no host.
fn usual_socket(named: &Database) -> Option<PathBuf> {
    let places: &[&str] = match named.engine {
        database::Engine::Postgres => &["/var/run/postgresql", "/run/postgresql", "/tmp"],
        database::Engine::MySql => &[
            "/var/run/mysqld/mysqld.sock",
            "/var/lib/mysql/mysql.sock",
            "/tmp/mysql.sock",
        ],
    };
    let is_there = |place: &PathBuf| {
        socket_of(&Database {
            socket: Some(place.clone()),
            ..named.clone()
        })
        .is_some_and(|it| it.exists())
    };
    places.iter().map(PathBuf::from).find(is_there)
}
