//! Dumps of PostgreSQL and MySQL databases on this machine, made with their own programs.

mod client;
mod connection;
mod contents;
mod login;
mod look;
mod mysql;
mod postgres;
mod revert;

use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use self::connection::Connection;
use crate::model::database::Database;
use crate::model::text;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::model::{Attachment, Content};
use crate::snapshot::root_kind::{Description, RootKind, Writes};
use crate::snapshot::store::vault::{Batch, Vault};

const KIND: &str = "database";

pub struct Databases;

impl RootKind for Databases {
    fn name(&self) -> &'static str {
        KIND
    }

    fn look(
        &self,
        request: Request<'_>,
        time: Duration,
        saved: &mut Saved,
        context: SaveContext<'_>,
    ) -> Result<Vec<Attachment>> {
        look::dump_stakes(request, time, saved, context)?
            .iter()
            .map(Dump::attachment)
            .collect()
    }

    fn describe(&self, attachment: &Attachment) -> Result<Description> {
        let About {
            database,
            bytes,
            existed,
            ..
        } = Dump::of(attachment)?.about;
        Ok(Description {
            short: format!("database {}", database.name),
            long: database.to_string(),
            bytes: existed.then_some(bytes),
        })
    }

    fn revert(
        &self,
        before: &[&Attachment],
        project: &Path,
        to: Option<&Path>,
        vault: &Vault,
    ) -> Result<Box<dyn Writes>> {
        Ok(Box::new(revert::DatabasePlan::new(
            before, project, to, vault,
        )?))
    }
}

#[derive(Debug, Clone)]
pub struct Dump {
    pub about: About,
    /// Its SQL in the vault.
    pub content: blake3::Hash,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct About {
    #[serde(flatten)]
    pub database: Database,
    pub bytes: u64,
    /// False in the undo of a restore that created the database. The dump is then empty.
    pub existed: bool,
    /// In an undo, the digest of the rows of what the restore wrote. Replacing those rows
    /// loses nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brought_back: Option<String>,
}

impl Dump {
    fn of(attachment: &Attachment) -> Result<Self> {
        match (About::deserialize(&attachment.about), attachment.content) {
            (Ok(about), Content::Vault(content)) => Ok(Self { about, content }),
            _ => bail!("its record of a database is damaged"),
        }
    }

    /// Streams the database into the vault.
    pub fn take(
        connection: &Connection,
        batch: &Batch,
        max_bytes: u64,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let (content, bytes) = match connection.exists {
            true => {
                let room = max_bytes.saturating_add(1);
                let mut dump = connection.dump(deadline)?.take(room);
                (batch.add_stream(&mut dump)?, room - dump.limit())
            }
            false => (batch.add(&[])?, 0),
        };
        ensure!(
            bytes <= max_bytes,
            "it is over the {} that snapshots.maxBytes leaves",
            text::bytes(max_bytes)
        );
        let about = About {
            database: connection.database.clone(),
            bytes,
            existed: connection.exists,
            brought_back: None,
        };
        Ok(Self { about, content })
    }

    pub fn attachment(&self) -> Result<Attachment> {
        Ok(Attachment {
            kind: KIND.to_owned(),
            about: serde_json::to_value(&self.about)?,
            content: Content::Vault(self.content),
        })
    }
}
