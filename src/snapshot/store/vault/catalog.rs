//! Every operation in one file, so that a listing need not open each manifest. It is only a cache.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;
use gix::bstr::ByteSlice;
use rayon::iter::Either;
use rayon::prelude::*;

use super::Vault;
use crate::platform::OrLog;
use crate::snapshot::model::{Operation, json_line};

impl Vault {
    fn catalog(&self) -> PathBuf {
        self.folder("catalog.jsonl")
    }

    /// The readable operations, newest first.
    pub fn operations(&self) -> Result<Vec<Operation>> {
        let manifests = self.manifests()?;
        let catalog = fs::read(self.catalog()).unwrap_or_default();
        // An operation is added again when its call ends, so the last line counts.
        let lines: HashMap<_, _> = (catalog.split_str("\n"))
            .filter_map(|line| Some((id_in(line)?, line)))
            .collect();
        let (mut operations, unlisted): (Vec<Operation>, Vec<_>) = manifests
            .par_iter()
            .with_min_len(64)
            .partition_map(|(id, path)| {
                let line = lines.get(id.as_str());
                let operation = line.and_then(|line| serde_json::from_slice(line).ok());
                operation.map_or(Either::Right(path), Either::Left)
            });
        let unlisted = Vec::from_iter(unlisted.into_iter().filter_map(|path| read_operation(path)));
        if !unlisted.is_empty() {
            self.add_to_catalog(&unlisted);
        }
        operations.extend(unlisted);
        operations.sort_by_cached_key(|operation| std::cmp::Reverse(operation.number));
        Ok(operations)
    }

    pub(super) fn add_to_catalog<'h>(&self, operations: impl IntoIterator<Item = &'h Operation>) {
        if let Some(lines) = lines_of(operations).or_log() {
            self.append(&self.catalog(), &lines);
        }
    }

    /// Drops the lines that no longer count. The caller has the vault alone.
    pub fn compact_catalog(&self) -> Result<()> {
        let lines = lines_of(self.operations()?.iter().rev())?;
        Ok(self.replace(&self.catalog(), &lines)?)
    }
}

/// Spares parsing the lines of snapshots that are gone.
fn id_in(line: &[u8]) -> Option<&str> {
    let (_, rest) = line.split_once_str("\"id\":\"")?;
    rest.split_once_str("\"")?.0.to_str().ok()
}

fn lines_of<'h>(operations: impl IntoIterator<Item = &'h Operation>) -> Result<Vec<u8>> {
    let lines = operations.into_iter().map(json_line);
    Ok(lines.collect::<Result<Vec<_>>>()?.concat())
}

fn read_operation(path: &Path) -> Option<Operation> {
    let file = BufReader::new(File::open(path).ok()?);
    Operation::decode(&file.split(b'\n').next()?.ok()?).ok()
}
