//! Containers and volumes, as a command names them.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::text::some_of;

/// The start of a command of `docker` or its like, which says what engine and Compose project it means.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EngineCommand {
    /// `docker`, `podman` or `nerdctl`.
    pub engine: String,
    #[serde(skip)]
    pub options: Vec<String>,
    /// The program and the words that lead to Compose's verb, as in `docker compose -f dev.yml`.
    pub compose: Option<Vec<String>>,
    /// What the command sets. Any may be a secret, so they are not stored.
    #[serde(skip)]
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
}

impl EngineCommand {
    pub fn plain(engine: &str, folder: PathBuf) -> Self {
        Self {
            engine: engine.to_owned(),
            options: Vec::new(),
            compose: None,
            variables: Vec::new(),
            folder,
        }
    }
}

/// A `docker exec` or `compose exec`, up to the program that it runs.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Exec {
    pub command: EngineCommand,
    /// A container, or with Compose a service.
    pub target: String,
    pub user: Option<String>,
}

/// An engine on this machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EngineAddress {
    pub program: String,
    /// Docker's socket. The other engines find their own.
    pub socket: Option<String>,
}

/// A running container whose own process is a database server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerContainer {
    pub engine: EngineAddress,
    /// It stays when Compose makes the container anew, and the id does not.
    pub name: String,
    pub id: String,
    /// Who the clients run as in it.
    pub user: Option<String>,
    /// The server's program, such as `mariadbd`.
    pub server: String,
}

/// The volumes that a command removes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Volumes {
    pub command: EngineCommand,
    pub which: Removed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Removed {
    Named(Vec<String>),
    /// The anonymous volumes of these containers.
    OfContainers(Vec<String>),
    /// The anonymous volumes of a Compose project's containers.
    OfServices,
    /// Those, and the volumes that the project declares.
    OfProject,
    /// All that no running container uses.
    Idle,
    /// All with this label.
    Labelled(String),
}

impl fmt::Display for Volumes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let list = |names: &[String]| some_of(names.iter().cloned());
        match &self.which {
            Removed::Named(names) if names.len() == 1 => write!(out, "the volume {}", list(names)),
            Removed::Named(names) => write!(out, "the volumes {}", list(names)),
            Removed::OfContainers(names) => write!(out, "the volumes of {}", list(names)),
            Removed::OfServices => out.write_str("the services' anonymous volumes"),
            Removed::OfProject | Removed::Labelled(_) => out.write_str("the project's volumes"),
            Removed::Idle => out.write_str("the volumes that no container uses"),
        }
    }
}
