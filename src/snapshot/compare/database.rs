//! What a call did to a SQLite database, told from the saved copies of its files.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::SeenChange;
use super::view::View;
use crate::platform::{OrLog, disk};
use crate::snapshot::model::Value;
use crate::snapshot::sqlite::tables::{Source, Tables, committed_pages};
use crate::snapshot::sqlite::{self, beside};
use crate::snapshot::store::open_call::OpenCall;
use crate::snapshot::store::vault::Vault;
use crate::snapshot::tables::Difference;

/// Reading all of a larger one after each call would take too long.
const ALWAYS_COUNTED: u64 = 512 << 10;

pub fn is_born_since(file: &Path, time: SystemTime) -> bool {
    let born = file.metadata().and_then(|it| it.created());
    born.is_ok_and(|born| born > time)
}

/// `counter` is the old content's number of changes.
pub fn is_replaced(file: &Path, counter: u32, since: SystemTime) -> bool {
    let now = (disk::open(file).ok()).and_then(|(file, _)| sqlite::change_counter(file));
    is_born_since(file, since) || now.is_none_or(|now| now < counter)
}

/// Whether a `-wal` holds a committed page that the database does not.
pub fn has_unwritten_pages(mut wal: impl Source, database: &Path) -> io::Result<bool> {
    let mut header = [0; 12];
    wal.read_exact(&mut header)?;
    wal.rewind()?;
    let size = u32::from_be_bytes([header[8], header[9], header[10], header[11]]).min(65_536);
    let (mut file, _) = disk::open(database)?;
    let (mut logged, mut written) = (vec![0; size as usize], vec![0; size as usize]);
    for (position, start) in committed_pages(&mut wal)? {
        wal.seek(SeekFrom::Start(start))?;
        wal.read_exact(&mut logged)?;
        file.seek(SeekFrom::Start(
            u64::from(position.saturating_sub(1)) * u64::from(size),
        ))?;
        if file.read_exact(&mut written).is_err() || written != logged {
            return Ok(true);
        }
    }
    Ok(false)
}

/// From what a state has at each path. None unless the vault holds a SQLite database there.
pub fn saved_tables(
    database: &Path,
    value_at: impl Fn(&Path) -> Option<Value>,
    vault: &Vault,
) -> Option<Tables> {
    let open = |value: Value| {
        Some(Box::new(vault.open_seeking(&value.in_vault()?).ok()?) as Box<dyn Source>)
    };
    let wal = match value_at(&beside(database, "-wal")) {
        None | Some(Value::Absent) => None,
        Some(value) => Some(open(value)?),
    };
    Tables::open(open(value_at(database)?)?, wal).ok()
}

/// The SQLite databases that these changed files may belong to.
pub fn databases_among<'a>(
    files: impl Iterator<Item = (&'a PathBuf, &'a Value)>,
    vault: &Vault,
) -> BTreeSet<PathBuf> {
    let is_one = |value: &Value| {
        value
            .in_vault()
            .is_some_and(|it| sqlite::change_counter(vault.open(&it)).is_some())
    };
    files
        .filter_map(|(path, before)| {
            sqlite::database_of(path).or_else(|| is_one(before).then(|| path.clone()))
        })
        .collect()
}

/// Marks the files of each database that undo is to take back, and returns how those differ.
pub(super) fn mark(
    seen: &mut [SeenChange],
    old: &View<'_>,
    new: &View<'_>,
    call: &OpenCall,
    vault: &Vault,
) -> Vec<(PathBuf, Difference)> {
    let has_pages = |it: &&SeenChange| {
        sqlite::database_of(&it.change.path).is_some()
            || it
                .change
                .path
                .metadata()
                .is_ok_and(|it| it.len().is_multiple_of(512))
    };
    let kept = seen.iter().filter(|it| {
        it.change.after != Value::Absent || sqlite::database_of(&it.change.path).is_some()
    });
    let databases = databases_among(
        kept.filter(has_pages)
            .map(|it| (&it.change.path, &it.change.before)),
        vault,
    );
    let mut found = Vec::new();
    for database in databases {
        let tables = |view: &View<'_>| {
            saved_tables(&database, |path| Some(view.at(path).ok()??.value), vault)
        };
        let Some((before, after)) = tables(old).zip(tables(new)) else {
            continue;
        };
        let is_written = call.writes_databases && (call.named.has(&database) || call.migrates);
        let counts_rows = is_written
            || database
                .metadata()
                .is_ok_and(|it| it.len() <= ALWAYS_COUNTED);
        let difference = compare(before, after, counts_rows)
            .or_log()
            .unwrap_or_default();
        let is_its = |it: &&mut SeenChange| sqlite::unit_of(&it.change.path) == database;

        for SeenChange { change, .. } in seen.iter_mut().filter(is_its) {
            change.lost |= !difference.losses.is_empty() && !sqlite::is_index(&change.path);
            change.named |=
                (difference.changes_schema || is_written) && !sqlite::is_index(&change.path);
            change.expected |= is_written;
        }
        if !difference.lines.is_empty() {
            found.push((database, difference));
        }
    }
    found
}

/// Without `counts_rows`, it is empty if only rows came and went.
fn compare(mut before: Tables, mut after: Tables, counts_rows: bool) -> Result<Difference> {
    if !counts_rows && !before.may_lose_in(&mut after)? {
        return Ok(Difference::default());
    }
    Ok(before.outline(false)?.difference_to(&after.outline(false)?))
}
