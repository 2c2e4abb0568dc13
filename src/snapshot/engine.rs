//! A container engine on this machine, through its own client.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_with::{DefaultOnNull, serde_as};

use super::client::{Client, Patience};
use crate::model::containers::{EngineAddress, EngineCommand};
use crate::programs::http::Url;

pub const PROJECT_LABEL: &str = "com.docker.compose.project";
pub const SERVICE_LABEL: &str = "com.docker.compose.service";
/// These would lead a client away from the engine that guard has checked.
const OTHER_ENGINES: &[&str] = &[
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "CONTAINER_HOST",
    "CONTAINER_CONNECTION",
];

#[derive(Debug, Clone)]
pub struct Engine {
    pub address: EngineAddress,
    pub patience: Patience,
}

#[serde_as]
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Container {
    pub id: String,
    name: String,
    #[serde_as(as = "DefaultOnNull")]
    pub args: Vec<String>,
    pub image: String,
    pub state: State,
    config: Config,
    #[serde_as(as = "DefaultOnNull")]
    mounts: Vec<Mount>,
    network_settings: Network,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct State {
    pub running: bool,
    pub paused: bool,
}

#[serde_as]
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Config {
    #[serde_as(as = "DefaultOnNull")]
    env: Vec<String>,
    #[serde_as(as = "DefaultOnNull")]
    labels: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Mount {
    /// A volume's. Empty for a folder of this machine.
    pub name: String,
    pub destination: String,
}

#[serde_as]
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Network {
    #[serde_as(as = "DefaultOnNull")]
    ports: BTreeMap<String, Option<Vec<Binding>>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Binding {
    host_port: String,
}

impl Container {
    pub fn name(&self) -> &str {
        self.name.trim_start_matches('/')
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.config.labels.get(name).map(String::as_str)
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let pairs = self.config.env.iter().filter_map(|it| it.split_once('='));
        pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect()
    }

    pub fn volumes(&self) -> impl Iterator<Item = &Mount> {
        self.mounts.iter().filter(|it| !it.name.is_empty())
    }

    pub fn mount_of(&self, volume: &str) -> Option<&Mount> {
        self.volumes().find(|it| it.name == volume)
    }

    /// The port inside it that a port of this machine leads to.
    pub fn port_behind(&self, published: u16) -> Option<u16> {
        let is_it = |it: &Binding| it.host_port.parse() == Ok(published);
        let mut ports = self.network_settings.ports.iter();
        let (inner, _) = ports.find(|(_, bindings)| bindings.iter().flatten().any(is_it))?;
        inner.strip_suffix("/tcp")?.parse().ok()
    }
}

impl Engine {
    /// Fails for an engine that may be on another machine. Asking that connects to none.
    pub fn of(command: &EngineCommand, patience: Patience) -> Result<Self> {
        let ask = |args: &[&str]| {
            let client = Client {
                variables: command.variables.clone(),
                ..Client::of(&[&command.engine], &[])
            };
            client.with(&command.options).with(args).text(patience)
        };
        let mut socket = None;
        if command.engine == "docker" {
            let host = ask(&[
                "context",
                "inspect",
                "--format",
                "{{.Endpoints.docker.Host}}",
            ])?;
            socket = Some(host.trim().to_owned());
        } else {
            let is_set = |name: &&str| {
                command.variables.iter().any(|(it, _)| it == name)
                    || std::env::var_os(name).is_some()
            };
            let mut choices = OTHER_ENGINES
                .iter()
                .filter(|it| it.starts_with("CONTAINER_"));
            ensure!(
                command.options.is_empty() && !choices.any(is_set),
                "guard follows only the default engine of {}",
                command.engine
            );
        }
        if command.engine == "podman" {
            let connections = ask(&[
                "system",
                "connection",
                "list",
                "--format",
                "{{.Default}} {{.URI}}",
            ])?;
            let mut defaults = connections
                .lines()
                .filter_map(|it| it.strip_prefix("true "));
            ensure!(
                defaults.all(|it| Url(it.to_owned()).is_loopback()),
                "its engine is on another machine"
            );
        }
        Self::at(
            &EngineAddress {
                program: command.engine.clone(),
                socket,
            },
            patience,
        )
    }

    pub fn at(address: &EngineAddress, patience: Patience) -> Result<Self> {
        let is_local =
            |socket: &String| socket.starts_with("unix://") || socket.starts_with("npipe:");
        ensure!(
            address.socket.as_ref().is_none_or(is_local),
            "its engine may be on another machine"
        );
        Ok(Self {
            address: address.clone(),
            patience,
        })
    }

    pub fn client(&self, args: &[impl AsRef<str>]) -> Client {
        client_of(&self.address, &self.address.program, &[]).with(args)
    }

    /// Compose, as the command starts it.
    pub fn compose(&self, command: &EngineCommand, args: &[&str]) -> Result<Client> {
        let words = command.compose.as_deref().and_then(<[String]>::split_first);
        let (program, own) = words.context("it is no Compose project")?;
        let client = client_of(&self.address, program, &command.variables)
            .with(own)
            .with(args);
        Ok(Client {
            folder: Some(command.folder.clone()),
            ..client
        })
    }

    pub fn run(&self, args: &[impl AsRef<str>]) -> Result<String> {
        self.client(args).text(self.patience)
    }

    /// Runs a verb on all of these, if there are any.
    pub fn run_on(&self, verb: &[&str], names: &[impl AsRef<str>]) -> Result<String> {
        if names.is_empty() {
            return Ok(String::new());
        }
        self.client(verb)
            .with(&["--"])
            .with(names)
            .text(self.patience)
    }

    /// `kind` is "container" or "volume".
    pub fn inspect<T: DeserializeOwned>(
        &self,
        kind: &str,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<T>> {
        match self.run_on(&[kind, "inspect"], names)?.as_str() {
            "" => Ok(Vec::new()),
            json => serde_json::from_str(json).with_context(|| {
                format!(
                    "guard does not understand what {} says of a {kind}",
                    self.address.program
                )
            }),
        }
    }

    /// The stopped ones too.
    pub fn containers(&self) -> Result<Vec<Container>> {
        let ids = self.run(&["ps", "--all", "--quiet", "--no-trunc"])?;
        self.inspect("container", &Vec::from_iter(ids.lines()))
    }

    /// The command line of each process in a running container, with no folder before the program.
    pub fn processes(&self, container: &Container) -> Result<Vec<String>> {
        let table = self.run(&["top", &container.id])?;
        let mut lines = table.lines().map(|line| line.split_ascii_whitespace());
        let column = lines
            .next()
            .and_then(|mut titles| titles.position(|it| it == "CMD" || it == "COMMAND"));
        let column = column.context("guard cannot see what runs in the container")?;
        let command_line = |words: std::str::SplitAsciiWhitespace| {
            let mut words = words.skip(column);
            let program = words.next().and_then(|it| it.rsplit('/').next());
            Vec::from_iter(program.into_iter().chain(words)).join(" ")
        };
        Ok(lines.map(command_line).collect())
    }
}

fn client_of(address: &EngineAddress, program: &str, variables: &[(String, String)]) -> Client {
    let own = variables
        .iter()
        .filter(|(name, _)| !OTHER_ENGINES.contains(&name.as_str()))
        .cloned();
    let socket = address
        .socket
        .clone()
        .map(|it| ("DOCKER_HOST".to_owned(), it));
    Client {
        variables: own.chain(socket).collect(),
        ..Client::of(&[program], OTHER_ENGINES)
    }
}

/// The same program inside a container. Its variables go by name, so that no value is an argument.
pub fn inside(
    inner: Client,
    address: &EngineAddress,
    container: &str,
    user: Option<&str>,
) -> Client {
    let mut client =
        client_of(address, &address.program, &inner.variables).with(&["exec", "--interactive"]);
    client.args.extend(user.map(|it| format!("--user={it}")));
    client.args.extend(
        inner
            .variables
            .iter()
            .map(|(name, _)| format!("--env={name}")),
    );
    client
        .with(&[container])
        .with(&inner.names[..1])
        .with(&inner.args)
}
