//! Every operation in one file, so that a listing need not open each manifest. It is only a cache.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;
use gix::bstr::ByteSlice;
use rayon::prelude::*;

use super::states::add_lines;
use super::{Vault, open_to_append};
use crate::platform::OrLog;
use crate::platform::disk::{self, ReadWriteAt, if_present};
use crate::snapshot::model::Operation;

const BLOCK: u64 = 512 << 10;

impl Vault {
    fn catalog(&self) -> PathBuf {
        self.folder("catalog.jsonl")
    }

    /// The readable operations, newest first.
    pub fn operations(&self) -> Result<Vec<Operation>> {
        let mut unlisted: HashSet<String> = self.ids()?.into_iter().collect();
        let (mut operations, mut damaged) = (Vec::with_capacity(unlisted.len()), Vec::new());
        // An operation is added again when its call ends, so its last line counts.
        let read = read_backwards(&self.catalog(), |lines| {
            let lines = lines.rsplit_str("\n");
            let newest = lines.filter_map(|line| Some((unlisted.take(id_in(line)?)?, line)));
            let parsed = Vec::from_iter(newest)
                .into_par_iter()
                .with_max_len(32)
                .map(|(id, line)| parse(line).ok_or(id));
            for found in parsed.collect::<Vec<_>>() {
                match found {
                    Ok(operation) => operations.push(operation),
                    Err(id) => damaged.push(id),
                }
            }
        });
        if_present(read).or_log();
        let listed = operations.len();
        let manifests = unlisted
            .into_iter()
            .chain(damaged)
            .map(|id| self.manifest_path(&id));
        operations.extend(manifests.filter_map(|path| read_operation(&path)));
        if operations.len() > listed {
            self.add_to_catalog(&operations[listed..]);
        }
        operations.sort_by_cached_key(|operation| std::cmp::Reverse(operation.number));
        Ok(operations)
    }

    pub(super) fn add_to_catalog<'h>(&self, operations: impl IntoIterator<Item = &'h Operation>) {
        let add = || -> Result<()> {
            // The line before may have been cut short.
            let mut lines = vec![b'\n'];
            add_lines(&mut lines, operations)?;
            Ok(open_to_append(&self.catalog())?.write_all(&lines)?)
        };
        if add().or_log().is_none() {
            // Otherwise an operation's older line would count.
            disk::remove_file(self.catalog()).or_log();
        }
    }

    /// Drops the lines that no longer count. The caller has the vault alone.
    pub fn compact_catalog(&self) -> Result<()> {
        let mut lines = Vec::new();
        add_lines(&mut lines, self.operations()?.iter().rev())?;
        Ok(self.replace(&self.catalog(), &lines)?)
    }
}

/// Visits a file in blocks of whole lines, the last first.
fn read_backwards(path: &Path, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let file = File::open(path)?;
    let (mut end, mut size, mut block) = (file.metadata()?.len(), BLOCK, Vec::new());
    while end > 0 {
        let start = end.saturating_sub(size);
        block.resize((end - start) as usize, 0);
        file.read_exact_at(&mut block, start)?;
        let after_a_break = block[..block.len() - 1].find_byte(b'\n').map(|at| at + 1);
        match if start == 0 { Some(0) } else { after_a_break } {
            Some(first) => {
                visit(&block[first..]);
                end = start + first as u64;
            }
            None => size *= 2,
        }
    }
    Ok(())
}

fn parse(line: &[u8]) -> Option<Operation> {
    let mut operation: Operation = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
    // serde leaves room for four parts, and most states have one.
    operation.before.shrink_to_fit();
    operation
        .end
        .iter_mut()
        .for_each(|end| end.after.shrink_to_fit());
    Some(operation)
}

/// Spares parsing the lines that do not count. A line starts with its format and its id.
fn id_in(line: &[u8]) -> Option<&str> {
    line.split(|byte| *byte == b'"').nth(5)?.to_str().ok()
}

fn read_operation(path: &Path) -> Option<Operation> {
    let file = BufReader::new(File::open(path).ok()?);
    Operation::decode(&file.split(b'\n').next()?.ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_line_once_whatever_its_length() {
        let lengths = [0, 1, 700, BLOCK - 1, BLOCK, 3, 3 * BLOCK, 700];
        for ending in ["", "cut sho"] {
            let lines = lengths.map(|length| "x".repeat(length as usize) + "\n");
            let text = lines.concat() + ending;
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            let mut blocks = Vec::new();
            read_backwards(file.path(), |block| blocks.insert(0, block.to_vec())).unwrap();
            assert!(blocks.concat() == text.as_bytes());
            blocks.pop();
            assert!(blocks.len() > 1 && blocks.iter().all(|it| it.ends_with(b"\n")));
        }
    }
}
