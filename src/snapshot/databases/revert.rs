//! What a revert does to databases: it makes each what its dump has.

use std::cell::LazyCell;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::login::reconnect;
use super::route::Consent;
use super::script::Script;
use super::{Connection, Dump};
use crate::model::database::Database;
use crate::model::places::Places;
use crate::model::text::{printable, some_of};
use crate::rules::own_databases;
use crate::snapshot::client::Patience;
use crate::snapshot::model::{Attachment, Doubt};
use crate::snapshot::root_kind::{RootChange, Step, Writes};
use crate::snapshot::store::vault::{Batch, Vault};
use crate::snapshot::tables::Difference;

#[derive(Default)]
pub struct DatabasePlan {
    changes: Vec<Change>,
    /// The rows that it would replace.
    losses: Vec<String>,
}

struct Change {
    dump: Dump,
    saved: Script,
    connection: Connection,
    /// What it does to each table.
    difference: Difference,
    /// What differs, and is not this user's to change.
    foreign: Vec<String>,
    doubt: Doubt,
}

impl DatabasePlan {
    pub fn new(
        changes: &[&RootChange],
        project: &Path,
        left: &mut Vec<String>,
        vault: &Vault,
    ) -> Result<Self> {
        let mut plan = Self::default();
        let own = LazyCell::new(|| {
            Places::of(project)
                .map(|it| own_databases(&it))
                .unwrap_or_default()
        });
        for change in changes {
            let dump = Dump::of(&change.before)?;
            let database = dump.about.database.clone();
            let stays = match reach(&database, &own, project) {
                Ok(connection) => plan.add(dump, change, connection, vault)?,
                Err(error) if change.only_if_as_left => {
                    Some(format!("cannot be reached ({error:#})"))
                }
                Err(error) => {
                    let variable = database.engine.password_variable();
                    bail!(
                        "cannot reach {database}: {error:#}\nStart its server, or give its password in {variable}. To get the dump as a file: guard restore ID --to DIR"
                    )
                }
            };
            left.extend(stays.map(|cause| format!("{database}, which {cause}")));
        }
        Ok(plan)
    }

    /// Returns why it stays as it is, if it differs and does.
    fn add(
        &mut self,
        dump: Dump,
        change: &RootChange,
        connection: Connection,
        vault: &Vault,
    ) -> Result<Option<String>> {
        let (saved, now, database) = (
            dump.script(vault)?,
            connection.script()?,
            &dump.about.database,
        );
        let difference = now.outline.difference_to(&saved.outline);
        // A counter that has only moved on is no reason for an undo.
        if now.is_same_as(&saved) || (difference.lines.is_empty() && change.only_if_as_left) {
            return Ok(None);
        }
        let as_left = change
            .after
            .as_ref()
            .map(|it| Dump::of(it)?.script(vault))
            .transpose()?;
        let as_left = as_left.map(|it| it.outline);
        let known = Vec::from_iter([&saved.outline].into_iter().chain(&as_left));
        let later_rows = now.outline.rows_only_here(&known);
        if change.only_if_as_left {
            match &as_left {
                Some(left) if !left.has_same_data(&now.outline) => {
                    let tables = Vec::from_iter(left.tables_unlike(&now.outline).cloned());
                    let place = if tables.is_empty() {
                        "its schema".to_owned()
                    } else {
                        some_of(tables.into_iter())
                    };
                    return Ok(Some(format!("has changed since, in {place}")));
                }
                None if !later_rows.is_empty() => {
                    return Ok(Some(format!(
                        "has rows that may be later ones ({})",
                        some_of(later_rows.into_iter())
                    )));
                }
                _ => {}
            }
        }
        let foreign = match dump.about.existed {
            true => connection
                .beyond_reach(&saved, &dump.about.unseen, &now)
                .with_context(|| database.to_string())?,
            false => Vec::new(),
        };
        self.losses.extend(
            later_rows
                .iter()
                .map(|rows| printable(&format!("{rows} in {database}"))),
        );
        self.changes.push(Change {
            dump,
            saved,
            connection,
            difference,
            foreign,
            doubt: change.doubt,
        });
        Ok(None)
    }
}

fn reach(database: &Database, own: &[Database], project: &Path) -> Result<Connection> {
    reconnect(database, own, project, Consent::Asked, Patience::ENDLESS)?
        .ok_or_else(|| anyhow!("its container is not running"))
}

impl Writes for DatabasePlan {
    fn losses(&self) -> &[String] {
        &self.losses
    }

    fn steps(&self, _: &Path) -> Vec<Step> {
        let step = |change: &Change| {
            let action = match (change.connection.exists, change.dump.about.existed) {
                (false, _) => "bring back",
                (true, true) => "replace",
                (true, false) => "remove",
            };
            let tables = change
                .difference
                .lines
                .iter()
                .filter_map(|it| Some(it.split_once(": ")?.0.to_owned()));
            let tables = Vec::from_iter(tables.filter(|_| action == "replace"));
            let parts = if tables.is_empty() {
                String::new()
            } else {
                format!("{} of ", some_of(tables.into_iter()))
            };
            Step::new(
                action,
                printable(&format!("{parts}{}", change.dump.about.database)),
            )
            .doubting(change.doubt)
        };
        self.changes.iter().map(step).collect()
    }

    fn save_present(&self, batch: &Batch) -> Result<Vec<Attachment>> {
        let present = |change: &Change| {
            let (dump, _) = Dump::take(&change.connection, batch, u64::MAX - 1, Patience::ENDLESS)?;
            let name = format!("database {}", dump.about.database.name);
            let summary = Some(change.difference.summary(&name))
                .filter(|it| !it.is_empty())
                .unwrap_or(name);
            Ok(dump
                .attachment()?
                .about_to_be(&change.dump.attachment()?, summary))
        };
        self.changes.iter().map(present).collect()
    }

    fn apply(&self, vault: &Vault) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for Change {
            dump,
            saved,
            connection,
            foreign,
            ..
        } in &self.changes
        {
            let database = &dump.about.database;
            let done = match dump.about.existed {
                true => connection.load(saved, &dump.about.unseen, || vault.open(&dump.content)),
                false => connection.remove().map(|()| Vec::new()),
            };
            notes.extend(done.with_context(|| database.to_string())?);
            if !foreign.is_empty() {
                let names = some_of(foreign.iter().cloned());
                notes.push(format!(
                    "Not restored, as this user could not make them again: {names} in {database}"
                ));
            }
        }
        Ok(notes)
    }
}
