//! Dumps the databases that are at stake.

use anyhow::{Context, Result};

use super::route::Consent;
use super::{Connection, Dump};
use crate::model::database::Database;
use crate::model::stake::Stake;
use crate::snapshot::client::Patience;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::store::vault::{Batch, Vault};

pub fn dump_stakes(
    request: Request<'_>,
    patience: Patience,
    saved: &mut Saved,
    context: SaveContext<'_>,
) -> Result<Vec<Dump>> {
    let mut dumps = Vec::new();
    request.save_each(&mut saved.unsaved, |stake| match stake {
        Stake::Database(database) => {
            add_one(&mut dumps, &mut saved.caveats, database, patience, context)
                .with_context(|| format!("cannot save {database}"))
        }
        _ => Ok(()),
    })?;
    Ok(dumps)
}

fn add_one(
    dumps: &mut Vec<Dump>,
    caveats: &mut Vec<String>,
    database: &Database,
    patience: Patience,
    context: SaveContext<'_>,
) -> Result<()> {
    let connection =
        Connection::open(database, Consent::Asked, patience)?.context("its server is down")?;
    let (database, vault) = (&connection.database, Vault::of(context.places));
    if !connection.exists {
        caveats.push(format!("There is no {database}."));
        return Ok(());
    }
    // A later step may destroy more of it.
    if let Some(dump) = dumps.iter().find(|it| it.is_of(&connection)) {
        let restorer = Database {
            destroys: database.destroys.clone(),
            ..dump.about.database.clone()
        };
        return Connection {
            database: restorer,
            ..connection
        }
        .check_can_restore(&dump.script(&vault)?, &mut Vec::new(), patience);
    }
    let used = dumps.iter().map(|dump| dump.about.bytes).sum();
    let room = context.limits.max_bytes.saturating_sub(used);
    let batch = Batch::new(&vault);
    let (dump, script) = Dump::take(&connection, &batch, room, patience)?;
    connection.check_can_restore(&script, caveats, patience)?;
    batch.commit()?;
    dumps.push(dump);
    Ok(())
}
