//! Dumps the databases that are at stake.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{Connection, Dump};
use crate::model::database::Database;
use crate::model::stake::Stake;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::store::vault::{Batch, Vault};

/// A look that has failed is tried again with nothing required, and a dump may be what was slow.
const TIME_IF_OPTIONAL: Duration = Duration::from_secs(8);

pub fn dump_stakes(
    request: Request<'_>,
    time: Duration,
    saved: &mut Saved,
    context: SaveContext<'_>,
) -> Result<Vec<Dump>> {
    let time = match request.required {
        [] => time.min(TIME_IF_OPTIONAL),
        _ => time,
    };
    let (mut dumps, deadline) = (Vec::new(), Instant::now() + time);
    for (at, stake) in request.required.iter().chain(request.optional).enumerate() {
        let Stake::Database(database) = stake else {
            continue;
        };
        let added = add_one(&mut dumps, &mut saved.caveats, database, deadline, context);
        match added.with_context(|| format!("cannot dump {database}")) {
            Err(error) if at >= request.required.len() => saved.unsaved.push(format!("{error:#}")),
            added => added?,
        }
    }
    Ok(dumps)
}

fn add_one(
    dumps: &mut Vec<Dump>,
    caveats: &mut Vec<String>,
    database: &Database,
    deadline: Instant,
    context: SaveContext<'_>,
) -> Result<()> {
    let connection = Connection::open(database, Some(deadline))?;
    let database = &connection.database;
    if (dumps.iter()).any(|dump| dump.about.database.is_same_as(database)) {
        return Ok(());
    }
    if !connection.exists {
        caveats.push(format!("There is no {database}."));
        return Ok(());
    }
    if let Some(obstacle) = connection.obstacle {
        bail!("{obstacle}, so guard could not put it back");
    }
    let used = dumps.iter().map(|dump| dump.about.bytes).sum();
    let room = context.limits.max_bytes.saturating_sub(used);
    let vault = Vault::of(context.places);
    let batch = Batch::new(&vault);
    let dump = Dump::take(&connection, &batch, room, Some(deadline))?;
    batch.commit()?;
    dumps.push(dump);
    if !connection.can_create {
        let name = &database.name;
        caveats.push(format!(
            "Its user cannot create databases: if {name} is dropped, create it before you restore."
        ));
    }
    Ok(())
}
