//! Turns a manifest of format 1 or 2 into a snapshot.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind::InvalidData, ErrorKind::NotFound};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use blake3::Hash;
use gix::bstr::ByteSlice;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::changes;
use super::parts::OldPart;
use crate::git::Repos;
use crate::platform::OrLog;
use crate::snapshot::model::{
    Changes, End, FORMAT, Kind, Operation, Part, Snapshot, StoredPart, checked_lines, format_of,
    parse,
};
use crate::snapshot::store::vault::{Batch, Vault};

pub enum Failure {
    Damaged(anyhow::Error),
    Temporary(anyhow::Error),
}

impl Failure {
    /// A read that may work next time is no damage.
    fn of_reading(error: anyhow::Error) -> Self {
        match error.downcast_ref::<io::Error>().map(io::Error::kind) {
            None | Some(NotFound | InvalidData) => Self::Damaged(error),
            Some(_) => Self::Temporary(error),
        }
    }
}

/// Passes over damage to the record of a call, since its snapshot can be restored without that.
fn unless_damaged<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(Failure::Damaged(error)) => Ok(Err(error).or_log()),
        result => result.map(Some),
    }
}

struct OldManifest {
    format: u32,
    /// With the old texts as its states and its changes.
    operation: Operation,
    inline: Vec<OldPart>,
}

/// The old formats had no numbers, and ordered operations by their times.
fn number_at(time: &Json) -> Result<Json> {
    Ok(Timestamp::deserialize(time)?
        .as_microsecond()
        .unsigned_abs()
        .into())
}

impl OldManifest {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let (format, mut lines) = (format_of(bytes)?, checked_lines(bytes)?);
        ensure!(format < FORMAT, "it has format {format}");
        let mut header: Map<String, Json> = parse(lines.next().unwrap_or_default())?;
        let mut take = |key| header.remove(key).filter(|it| !it.is_null());
        let (state, record, undoes, calls) = (
            take("state"),
            take("record"),
            take("undoes"),
            take("takes_back"),
        );
        let number = number_at(header.get("time").unwrap_or(&Json::Null))?;
        let mut header = Json::Object(header);
        header["format"] = FORMAT.into();
        header["number"] = number;
        header["before"] = state.unwrap_or(json!([]));
        header["reverts"] = undoes
            .map(|id| json!({ "id": id, "calls": calls.unwrap_or(json!([])) }))
            .into();
        if let Some(mut record) = record {
            record["number"] = number_at(&record["closed"])?;
            header["end"] = record;
        }
        Ok(Self {
            format,
            operation: Operation::deserialize(header).context("its manifest is damaged")?,
            inline: lines.map(parse).collect::<Result<_>>()?,
        })
    }
}

/// A ref stays as it was written, so one of an old format is converted each time that it is read.
pub fn decode_ref(bytes: &[u8]) -> Result<Snapshot> {
    if format_of(bytes)? >= FORMAT {
        return Snapshot::decode(bytes);
    }
    let OldManifest {
        operation, inline, ..
    } = OldManifest::decode(bytes)?;
    Ok(Snapshot {
        operation,
        parts: inline.into_iter().map(OldPart::convert).collect(),
    })
}

struct Converted {
    part: Part,
    stored: StoredPart,
    brought_back: Vec<String>,
}

pub struct Converter<'a> {
    vault: &'a Vault,
    repos: Repos,
    /// By their old texts. One call's state after is mostly the next one's before.
    recent: HashMap<[Hash; 2], Rc<Converted>>,
}

impl<'a> Converter<'a> {
    pub fn new(vault: &'a Vault) -> Self {
        Self {
            vault,
            repos: Repos::default(),
            recent: HashMap::new(),
        }
    }

    pub fn convert(&mut self, manifest: &[u8], batch: &Batch<'_>) -> Result<Snapshot, Failure> {
        let OldManifest {
            format,
            mut operation,
            inline,
        } = OldManifest::decode(manifest).map_err(Failure::Damaged)?;
        let mut before = self.state(&operation.before, batch)?;
        for old in inline {
            before.push(store(old, batch, |part| {
                if format == 1 {
                    self.fill_in_format_1(part, operation.kind);
                }
            })?);
        }
        let stored = |state: &[Rc<Converted>]| state.iter().map(|it| it.stored.clone()).collect();
        operation.before = stored(&before);
        let mut parts = Vec::from_iter(before.iter().map(|it| it.part.clone()));
        let add = |changes: &Changes| batch.add_changes(changes).map_err(Failure::Temporary);
        if let Some(mut end) = operation.end.take() {
            let after = unless_damaged(self.state(&end.after, batch))?.unwrap_or_default();
            let text = self.vault.read(&end.changes).map_err(anyhow::Error::from);
            let later = Vec::from_iter(after.iter().map(|it| &it.part));
            let changes = text.and_then(|text| changes::of_call(&text, &parts, &later));
            if let Some(changes) = unless_damaged(changes.map_err(Failure::of_reading))? {
                end.changes = add(&changes)?;
                end.after = stored(&after);
                operation.end = Some(end);
            }
        } else if operation.kind == Kind::Restore {
            let written: HashSet<_> = before
                .iter()
                .flat_map(|it| it.brought_back.iter().cloned())
                .collect();
            let changes = add(&changes::of_restore(&parts, &written))?;
            operation.end = Some(End::new(operation.number, operation.time, changes));
        }
        parts.iter_mut().for_each(|part| part.files = Vec::new());
        Ok(Snapshot { operation, parts })
    }

    fn state(
        &mut self,
        state: &[StoredPart],
        batch: &Batch<'_>,
    ) -> Result<Vec<Rc<Converted>>, Failure> {
        const MOST_REMEMBERED: usize = 64;
        let mut parts = Vec::new();
        for stored in state {
            let key = [stored.files, stored.rest];
            let part = match self.recent.get(&key) {
                Some(part) => part.clone(),
                None => store(
                    self.read(stored).map_err(Failure::of_reading)?,
                    batch,
                    |_| {},
                )?,
            };
            if self.recent.len() == MOST_REMEMBERED {
                self.recent.clear();
            }
            self.recent.insert(key, part.clone());
            parts.push(part);
        }
        Ok(parts)
    }

    fn read(&self, stored: &StoredPart) -> Result<OldPart> {
        let mut part: OldPart = parse(&self.vault.read(&stored.rest)?)?;
        part.files = self
            .vault
            .read(&stored.files)?
            .lines()
            .map(parse)
            .collect::<Result<_>>()?;
        Ok(part)
    }

    /// Format 1 did not say what git ignores. Its checkpoints left out secrets, so they cannot vouch that a file was clean.
    fn fill_in_format_1(&self, part: &mut Part, kind: Kind) {
        if kind == Kind::Checkpoint
            && let Some(state) = &mut part.git
        {
            state.is_whole = false;
        }
        for entry in &mut part.files {
            let file = part.root.join(&entry.path);
            entry.ignored = self
                .repos
                .ignores(&file, entry.value.is_folder())
                .unwrap_or(true);
        }
    }
}

fn store(
    mut old: OldPart,
    batch: &Batch<'_>,
    adjust: impl FnOnce(&mut Part),
) -> Result<Rc<Converted>, Failure> {
    let (brought_back, mut part) = (std::mem::take(&mut old.brought_back), old.convert());
    adjust(&mut part);
    let stored = batch.add_part(&mut part).map_err(Failure::Temporary)?;
    Ok(Rc::new(Converted {
        part,
        stored,
        brought_back,
    }))
}
