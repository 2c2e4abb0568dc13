//! Dumps of PostgreSQL and MySQL databases on this machine, made with their own programs.

mod connection;
mod login;
mod look;
mod mysql;
mod observer;
mod postgres;
mod revert;
mod route;
mod script;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

pub use self::observer::{DatabaseNews, Observer, coverage, first_save_in_words};

use self::connection::Connection;
use self::script::{Reading, Script};
use crate::model::database::Database;
use crate::snapshot::client::Patience;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::model::{Attachment, Content};
use crate::snapshot::root_kind::{Description, RootChange, RootKind, TooLarge, Writes};
use crate::snapshot::store::vault::{Batch, Vault};
use crate::snapshot::tables::{Difference, Outline};

pub const KIND: &str = "database";

pub struct Databases;

impl RootKind for Databases {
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
        look::dump_stakes(request, patience, saved, context)?
            .iter()
            .map(Dump::attachment)
            .collect()
    }

    fn describe(&self, attachment: &Attachment) -> Result<Description> {
        let Dump { about, content } = Dump::of(attachment)?;
        let (name, long) = (&about.database.name, about.database.to_string());
        Ok(Description {
            short: format!("database {name}"),
            bytes: about.existed.then_some(about.bytes),
            file_name: format!("{name}.sql"),
            identities: [long.clone()]
                .into_iter()
                .chain(about.server.map(|it| format!("{name} of {it}")))
                .collect(),
            state: about.outline.unwrap_or(content).to_string(),
            long,
        })
    }

    fn compare(
        &self,
        before: &Attachment,
        after: &Attachment,
        vault: &Vault,
    ) -> Result<Difference> {
        let (before, after) = (Dump::of(before)?, Dump::of(after)?);
        if before.about.outline.is_some() && before.about.outline == after.about.outline {
            return Ok(Difference::default());
        }
        Ok(before.outline(vault)?.difference_to(&after.outline(vault)?))
    }

    fn revert(
        &self,
        changes: &[&RootChange],
        project: &Path,
        left: &mut Vec<String>,
        vault: &Vault,
    ) -> Result<Box<dyn Writes>> {
        Ok(Box::new(revert::DatabasePlan::new(
            changes, project, left, vault,
        )?))
    }
}

#[derive(Debug, Clone)]
pub struct Dump {
    pub about: About,
    /// Its SQL in the vault.
    pub content: blake3::Hash,
}

#[serde_as]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct About {
    #[serde(flatten)]
    pub database: Database,
    pub bytes: u64,
    /// If it did not, the dump is empty.
    pub existed: bool,
    /// As a [`Connection`] has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// Its [`Outline`] in the vault, which spares reading the dump to compare it.
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outline: Option<blake3::Hash>,
    /// What the dump does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unseen: Vec<String>,
}

impl Dump {
    fn of(attachment: &Attachment) -> Result<Self> {
        match (About::deserialize(&attachment.about), attachment.content) {
            (Ok(about), Content::Vault(content)) => Ok(Self { about, content }),
            _ => bail!("its record of a database is damaged"),
        }
    }

    /// Streams the database into the vault.
    fn take(
        connection: &Connection,
        batch: &Batch,
        max_bytes: u64,
        patience: Patience,
    ) -> Result<(Self, Script)> {
        let (content, bytes, script, unseen) = if connection.exists {
            let (output, unseen) = connection.dump(patience).map_err(connection::explain)?;
            let room = max_bytes.saturating_add(1);
            let mut dump = Reading::new(connection.database.engine, output, false).take(room);
            let content = batch
                .add_stream(&mut dump)
                .map_err(|it| connection::explain(it.into()))?;
            (
                content,
                room - dump.limit(),
                dump.into_inner().finish(),
                unseen,
            )
        } else {
            (batch.add(&[])?, 0, Script::default(), Vec::new())
        };
        if bytes > max_bytes {
            bail!(TooLarge(max_bytes));
        }
        let about = About {
            database: connection.database.clone(),
            bytes,
            existed: connection.exists,
            server: Some(connection.server.clone()),
            outline: Some(batch.add(&serde_json::to_vec(&script.outline)?)?),
            unseen,
        };
        Ok((Self { about, content }, script))
    }

    /// Whether it is of the database that was reached, perhaps by another address.
    fn is_of(&self, connection: &Connection) -> bool {
        let (own, other) = (&self.about.database, &connection.database);
        own.is_same_as(other)
            || (own.name == other.name && self.about.server.as_ref() == Some(&connection.server))
    }

    /// With each row's hash. It is checked, so that damage shows before a database is touched.
    fn script(&self, vault: &Vault) -> Result<Script> {
        let database = &self.about.database;
        let script = vault
            .verify(&self.content)
            .and_then(|_| Script::read(database.engine, vault.open(&self.content)));
        script.with_context(|| format!("the dump of {database} is damaged"))
    }

    fn outline(&self, vault: &Vault) -> Result<Outline> {
        let stored = self
            .about
            .outline
            .and_then(|it| serde_json::from_slice(&vault.read(&it).ok()?).ok());
        stored.map_or_else(|| Ok(self.script(vault)?.outline), Ok)
    }

    fn attachment(&self) -> Result<Attachment> {
        Ok(Attachment::new(KIND, &self.about, self.content)?)
    }
}
