//! What a restore does to databases: it replaces each whole, or writes its dump to a file.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::contents::Contents;
use super::login::reconnect;
use super::{Connection, Dump};
use crate::model::text::{count, path_from, printable};
use crate::platform::disk;
use crate::snapshot::model::Attachment;
use crate::snapshot::root_kind::{Step, Writes};
use crate::snapshot::store::vault::{Batch, Vault};

#[derive(Default)]
pub struct DatabasePlan {
    changes: Vec<Change>,
    exports: Vec<(Dump, PathBuf)>,
    /// The rows that it would replace.
    losses: Vec<String>,
}

struct Change {
    dump: Dump,
    connection: Connection,
    rows_digest: String,
}

impl DatabasePlan {
    pub fn new(
        before: &[&Attachment],
        project: &Path,
        to: Option<&Path>,
        vault: &Vault,
    ) -> Result<Self> {
        let mut plan = Self::default();
        for attachment in before {
            let dump = Dump::of(attachment)?;
            match to {
                Some(folder) if dump.about.existed => plan.add_export(dump, folder)?,
                Some(_) => {}
                None => plan.add_change(dump, vault, project)?,
            }
        }
        Ok(plan)
    }

    fn add_export(&mut self, dump: Dump, folder: &Path) -> Result<()> {
        let name = &dump.about.database.name;
        let mut stem = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        while (self.exports.iter()).any(|(_, path)| path.file_stem() == Some(stem.as_ref())) {
            stem.push('_');
        }
        let path = folder.join(stem + ".sql");
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists, and --to replaces nothing",
            path_from(Path::new(""), &path)
        );
        self.exports.push((dump, path));
        Ok(())
    }

    /// Reading all of the dump also shows any damage before the database is touched.
    fn add_change(&mut self, dump: Dump, vault: &Vault, project: &Path) -> Result<()> {
        let database = &dump.about.database;
        let saved = Contents::read(database.engine, vault.open(&dump.content));
        let saved = saved.with_context(|| format!("the dump of {database} is damaged"))?;
        let connection = reconnect(database, project)?;
        if connection.exists {
            let now =
                (connection.dump(None)).and_then(|it| Ok(Contents::read(database.engine, it)?));
            let now = now.with_context(|| format!("cannot dump {database} as it is now"))?;
            if now == saved {
                return Ok(());
            }
            if dump.about.brought_back != Some(now.rows_digest()) {
                let loss = |(table, rows)| {
                    printable(&format!("{} of {table} in {database}", count(rows, "row")))
                };
                self.losses
                    .extend(now.rows_missing_from(&saved).into_iter().map(loss));
            }
        } else if !dump.about.existed {
            return Ok(());
        }
        self.changes.push(Change {
            dump,
            connection,
            rows_digest: saved.rows_digest(),
        });
        Ok(())
    }
}

impl Writes for DatabasePlan {
    fn losses(&self) -> &[String] {
        &self.losses
    }

    fn steps(&self, base: &Path) -> Vec<Step> {
        let changes = self.changes.iter().map(|change| {
            let action = match (change.connection.exists, change.dump.about.existed) {
                (false, _) => "bring back",
                (true, true) => "replace",
                (true, false) => "remove",
            };
            Step::new(action, printable(&change.dump.about.database.to_string()))
        });
        let exports = self
            .exports
            .iter()
            .map(|(_, path)| Step::new("bring back", path_from(base, path)));
        changes.chain(exports).collect()
    }

    fn save_present(&self, batch: &Batch) -> Result<Vec<Attachment>> {
        let dump = |change: &Change| {
            let mut dump = Dump::take(&change.connection, batch, u64::MAX - 1, None)?;
            dump.about.brought_back = Some(change.rows_digest.clone());
            dump.attachment()
        };
        self.changes.iter().map(dump).collect()
    }

    fn apply(&self, vault: &Vault) -> Result<Vec<String>> {
        for (dump, path) in &self.exports {
            std::fs::create_dir_all(path.with_file_name(""))?;
            let mut file = disk::private_options()
                .write(true)
                .create_new(true)
                .open(path)?;
            io::copy(&mut vault.open(&dump.content), &mut file)
                .inspect_err(|_| drop(disk::remove_file(path)))?;
        }
        let mut notes = Vec::new();
        for Change {
            dump, connection, ..
        } in &self.changes
        {
            let done = match dump.about.existed {
                true => connection.load(vault.open(&dump.content)),
                false => connection.remove().map(|()| Vec::new()),
            };
            notes.extend(done.with_context(|| dump.about.database.to_string())?);
        }
        Ok(notes)
    }
}
