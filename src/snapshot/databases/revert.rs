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

    /// If the database differs but is left alone, returns the reason.
    fn add(
        &mut self,
        dump: Dump,
        change: &RootChange,
        connection: Connection,
        vault: &Vault,
    ) -> Result<Option<String>> {
        let saved = dump.script(vault)?;
        let now = connection.script()?;
        let database = &dump.about.database;
        let difference = now.outline.difference_to(&saved.outline);
        // A counter that has only moved on is no reason for an undo.
        if now.is_same_as(&saved) || (difference.lines.is_empty() && change.only_if_as_left) {
            return Ok(None);
        }
        // If its end was not seen in time, what the calls left cannot be told from later work.
        let is_end_reliable = !change.doubt.is_unsure && !change.doubt.is_interrupted;
        let as_left = match &change.after {
            Some(after) if is_end_reliable => Some(Dump::of(after)?.script(vault)?),
            _ => None,
        };
        let later = match &as_left {
            Some(left) => now.outline.later_than(&saved.outline, &left.outline),
            None => now.outline.rows_only_here(&[&saved.outline]),
        };
        let stays = match as_left {
            Some(left) => left
                .outline
                .changed_in(&now.outline)
                .map(|it| format!("has changed since, in {it}")),
            None => (!later.is_empty()).then(|| {
                format!(
                    "has rows that may be later ones ({})",
                    some_of(later.iter().cloned())
                )
            }),
        };
        if stays.is_some() && change.only_if_as_left {
            return Ok(stays);
        }
        let foreign = if dump.about.existed {
            connection
                .beyond_reach(&saved, &dump.about.unseen, &now)
                .with_context(|| database.to_string())?
        } else {
            Vec::new()
        };
        self.losses.extend(
            later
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
            let about = &change.dump.about;
            let subjects = &change.difference.subjects;
            let is_replaced = change.connection.exists && about.existed;
            let subject = if is_replaced && !subjects.is_empty() {
                format!(
                    "{} of {}",
                    some_of(subjects.iter().cloned()),
                    about.database
                )
            } else {
                about.database.to_string()
            };
            let action = Step::action_for(change.connection.exists, about.existed);
            Step::new(action, printable(&subject)).doubting(change.doubt)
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
            let done = if dump.about.existed {
                connection.load(saved, &dump.about.unseen, || vault.open(&dump.content))
            } else {
                connection.remove().map(|()| Vec::new())
            };
            notes.extend(done.with_context(|| database.to_string())?);
            if !foreign.is_empty() {
                let names = some_of(foreign.iter().cloned());
                notes.push(format!(
                    "Not restored, as guard or this user cannot make them again: {names} in {database}"
                ));
            }
        }
        Ok(notes)
    }
}
