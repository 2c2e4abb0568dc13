//! An operation with the state before it, and the file that makes it exist.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use gix::bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Operation, Part, relocate};

pub const FORMAT: u32 = 3;
const DAMAGED: &str = "its manifest is damaged";

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub operation: Operation,
    /// In the order of their roots.
    pub parts: Vec<Part>,
}

impl Snapshot {
    /// Notes in the operation which worktrees the parts are of.
    pub fn new(mut operation: Operation, parts: Vec<Part>) -> Self {
        let roots = parts.iter().map(|part| &part.root);
        let others = roots.filter(|root| **root != operation.project && root.parent().is_some());
        operation.others = others.cloned().collect();
        Self { operation, parts }
    }

    /// Makes all that was at or below `old` refer to `new`.
    pub fn relocate(&mut self, old: &Path, new: &Path) {
        self.operation.relocate(old, new);
        for part in &mut self.parts {
            if let (Ok(old), Ok(new)) = (old.strip_prefix(&part.root), new.strip_prefix(&part.root))
                && part.root.parent().is_none()
            {
                for entry in &mut part.files {
                    if part.stakes.files.remove(&entry.path) {
                        relocate(&mut entry.path, old, new);
                        part.stakes.files.insert(entry.path.clone());
                    } else {
                        relocate(&mut entry.path, old, new);
                    }
                }
                part.files.sort_by(|a, b| a.path.cmp(&b.path));
            }
            for path in [&mut part.root].into_iter().chain(&mut part.repository) {
                relocate(path, old, new);
            }
        }
    }

    /// JSON Lines: the operation, each part's stakes, the parts unless the vault has them, and a checksum.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = json_line(&self.operation)?;
        for part in &self.parts {
            bytes.extend(json_line(&part.stakes)?);
            if self.operation.before.is_empty() {
                bytes.extend(json_line(part)?);
            }
        }
        let checksum = blake3::hash(&bytes).to_string();
        bytes.extend(json_line(&Trailer { checksum })?);
        Ok(bytes)
    }

    /// Where the vault has the parts, these lack their states.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let operation = Operation::decode(bytes)?;
        let mut lines = checked_lines(bytes)?.skip(1);
        let mut parts = Vec::new();
        while let Some(stakes) = lines.next() {
            let mut part = match operation.before.get(parts.len()) {
                Some(stored) => Part {
                    repository: stored.repository.clone(),
                    ..Part::at(&stored.root)
                },
                None => parse(lines.next().unwrap_or_default())?,
            };
            part.stakes = parse(stakes)?;
            parts.push(part);
        }
        Ok(Self { operation, parts })
    }
}

impl Operation {
    /// From the start of a manifest.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let format = format_of(bytes)?;
        ensure!(
            format <= FORMAT,
            "it has format {format}, which needs a newer guard"
        );
        ensure!(format == FORMAT, DAMAGED);
        parse(bytes.lines().next().unwrap_or_default())
    }
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    checksum: String,
}

pub fn format_of(manifest: &[u8]) -> Result<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    parse(manifest.lines().next().unwrap_or_default()).map(|it: Versioned| it.format)
}

/// A manifest's lines before its checksum.
pub fn checked_lines(bytes: &[u8]) -> Result<impl Iterator<Item = &[u8]>> {
    let end = bytes.trim_end().rfind_byte(b'\n').map_or(0, |end| end + 1);
    let (body, last_line) = bytes.split_at(end);
    let is_whole =
        parse(last_line).is_ok_and(|it: Trailer| it.checksum == blake3::hash(body).to_string());
    ensure!(is_whole, "{DAMAGED}: the checksum does not match");
    Ok(body.lines())
}

pub fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T> {
    serde_json::from_slice(line).context(DAMAGED)
}

pub fn json_line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
