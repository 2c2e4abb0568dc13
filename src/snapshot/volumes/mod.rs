//! Copies of a container engine's volumes, as tar archives.

mod copying;
mod look;
mod revert;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::model::containers::{EngineAddress, EngineCommand};
use crate::snapshot::client::Patience;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::engine::{Container, SERVICE_LABEL};
use crate::snapshot::model::{Attachment, Content};
use crate::snapshot::root_kind::{Description, RootChange, RootKind, Writes};
use crate::snapshot::store::vault::Vault;

const KIND: &str = "volume";

pub struct Volumes;

impl RootKind for Volumes {
    fn name(&self) -> &'static str {
        KIND
    }

    fn look(
        &self,
        request: Request<'_>,
        patience: Patience,
        saved: &mut Saved,
        context: SaveContext<'_>,
    ) -> Result<Vec<Attachment>> {
        look::copy_stakes(request, patience, saved, context)?
            .iter()
            .map(Archive::attachment)
            .collect()
    }

    fn describe(&self, attachment: &Attachment) -> Result<Description> {
        let Archive { about, content } = Archive::of(attachment)?;
        let long = about.to_string();
        Ok(Description {
            short: long.clone(),
            bytes: about.existed.then_some(about.bytes),
            file_name: format!("{}.tar", about.name),
            identities: vec![format!("{long} of {:?}", about.engine.socket)],
            state: content.to_string(),
            long,
        })
    }

    fn revert(
        &self,
        changes: &[&RootChange],
        _: &Path,
        left: &mut Vec<String>,
        vault: &Vault,
    ) -> Result<Box<dyn Writes>> {
        Ok(Box::new(revert::VolumePlan::new(changes, left, vault)?))
    }
}

#[derive(Clone)]
struct Archive {
    about: About,
    content: blake3::Hash,
}

#[derive(Clone, Serialize, Deserialize)]
struct About {
    engine: EngineAddress,
    name: String,
    labels: BTreeMap<String, String>,
    bytes: u64,
    /// If it did not, the archive is empty.
    existed: bool,
    users: Vec<User>,
    /// How its containers are made again.
    compose: Option<Compose>,
}

/// A container that mounts the volume.
#[derive(Clone, Serialize, Deserialize)]
struct User {
    id: String,
    name: String,
    destination: String,
    is_running: bool,
    service: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Compose {
    command: EngineCommand,
    project: String,
    /// The services that had a container, and whether it ran.
    services: BTreeMap<String, bool>,
}

/// The engine names those at random.
fn is_anonymous(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|it| it.is_ascii_hexdigit())
}

fn users_of(volume: &str, containers: &[Container]) -> Vec<User> {
    let user = |container: &Container| {
        Some(User {
            destination: container.mount_of(volume)?.destination.clone(),
            id: container.id.clone(),
            name: container.name().to_owned(),
            is_running: container.state.running,
            service: container.label(SERVICE_LABEL).map(str::to_owned),
        })
    };
    containers.iter().filter_map(user).collect()
}

impl About {
    /// The container that an anonymous volume belongs to, if Compose can make it again.
    fn owner(&self) -> Option<&User> {
        if is_anonymous(&self.name) && self.compose.is_some() {
            self.users.first()
        } else {
            None
        }
    }
}

impl std::fmt::Display for About {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.users.first() {
            Some(user) if is_anonymous(&self.name) => {
                write!(out, "volume at {} in {}", user.destination, user.name)
            }
            _ => write!(out, "volume {}", self.name),
        }
    }
}

impl Archive {
    fn of(attachment: &Attachment) -> Result<Self> {
        match (About::deserialize(&attachment.about), attachment.content) {
            (Ok(about), Content::Vault(content)) => Ok(Self { about, content }),
            _ => bail!("its record of a volume is damaged"),
        }
    }

    fn attachment(&self) -> Result<Attachment> {
        Ok(Attachment::new(KIND, &self.about, self.content)?)
    }
}
