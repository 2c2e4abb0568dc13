//! Finds the versions of a file, and the files that held some text.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Contents, Shown};
use crate::git::Digest;
use crate::platform::disk::Stat;
use crate::platform::paths::as_bytes;
use crate::snapshot::find::lookup::Lookup;
use crate::snapshot::model::{Content, FileChange, Operation, Value};
use crate::snapshot::progress::Progress;

/// One version of a file, in the newest snapshot that holds it.
pub struct Found<'a> {
    pub operation: &'a Operation,
    pub path: PathBuf,
    hash: blake3::Hash,
    /// The first line with the text that was searched for, and its number.
    pub line: Option<(usize, Vec<u8>)>,
}

impl Found<'_> {
    /// Whether the file has this content now.
    pub fn is_current(&self) -> bool {
        let stat = Stat::of(&self.path).ok().flatten();
        stat.is_some_and(|stat| {
            Digest::of(&self.path, &stat, None).is_ok_and(|now| now.vault == self.hash)
        })
    }
}

/// What a snapshot holds at exactly this path.
pub fn value_at(contents: &Contents<'_>, operation: &Operation, file: &Path) -> Result<Value> {
    let (_, sources) = contents.snapshots.open_whole(&operation.id)?;
    for part in sources.parts.iter().rev() {
        let Ok(path) = file.strip_prefix(&part.root) else {
            continue;
        };
        if let Some(entry) = part.entry(path) {
            return Ok(entry.value.clone());
        }
        if part.is_whole()
            && !part.hides_committed(path)
            && let Some(value) = sources.committed_value(part, path)?
        {
            return Ok(value);
        }
    }
    Ok(Value::Absent)
}

/// One for each version of each of `paths`, which may be folders. `operations` are newest first.
pub fn versions<'a>(
    contents: &Contents<'_>,
    operations: &[&'a Operation],
    paths: &[PathBuf],
) -> Vec<Found<'a>> {
    let mut lookup = Lookup::new(contents.snapshots);
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut hashes = HashSet::new();
    for (&operation, path) in operations
        .iter()
        .flat_map(|operation| paths.iter().map(move |path| (operation, path)))
    {
        // A damaged snapshot hides no other.
        let Ok(held) = lookup.at(operation, path) else {
            continue;
        };
        let is_listed = held.entries.iter().any(|entry| entry.path == *path);
        let committed = held
            .committed
            .iter()
            .filter(|leaf| leaf.is_file() && !is_listed);
        let committed = committed.map(|leaf| {
            (
                path.clone(),
                Value::File {
                    mode: 0o644,
                    content: Content::Git(leaf.id),
                },
            )
        });
        let listed = held
            .entries
            .into_iter()
            .map(|entry| (entry.path, entry.value));
        // A call's record has the committed files that it changed below a folder.
        let is_folder = held.committed.iter().any(|leaf| leaf.is_tree());
        let changed = if is_folder {
            changed_by(contents, operation)
        } else {
            Vec::new()
        };
        let changed = changed
            .into_iter()
            .filter(|it| it.path.starts_with(path))
            .map(|it| (it.path, it.before));
        for (file, value) in listed.chain(committed).chain(changed) {
            let hash = match &value {
                Value::File { content, .. } if seen.insert((file.clone(), *content)) => {
                    contents.hash(operation, &file, *content).ok()
                }
                Value::Link { target } => Some(blake3::hash(&as_bytes(target))),
                _ => None,
            };
            if let Some(hash) = hash.filter(|hash| hashes.insert((file.clone(), *hash))) {
                found.push(Found {
                    operation,
                    path: file,
                    hash,
                    line: None,
                });
            }
        }
    }
    found
}

/// Empty for what is no call, and for a call whose record cannot be read.
fn changed_by(contents: &Contents<'_>, call: &Operation) -> Vec<FileChange> {
    if call.call_end().is_none() {
        return Vec::new();
    }
    let changes = contents.snapshots.vault.changes(call);
    changes.map(|it| it.files).unwrap_or_default()
}

/// Searches uncommitted work, and the committed files that a call changed. With `paths` it searches only
/// those, and an ignored file only then. Without a capital letter, `text` matches either case.
pub fn grep<'a>(
    contents: &Contents<'_>,
    operations: &[&'a Operation],
    text: &str,
    paths: &[PathBuf],
) -> Vec<Found<'a>> {
    let mut lookup = Lookup::new(contents.snapshots);
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    let mut hashes = HashSet::new();
    let finder = gix::bstr::Finder::new(text);
    let any_case = !text.chars().any(char::is_uppercase);
    let progress = Progress::unlimited();
    progress.expect_steps("Searching", operations.len());
    for &operation in operations {
        progress.advance(1);
        let entries = lookup.unseen(operation).unwrap_or_default().into_iter();
        let listed = entries.map(|entry| (entry.path, entry.value, entry.ignored));
        let changed = changed_by(contents, operation)
            .into_iter()
            .map(|it| (it.path, it.before, it.ignored));
        for (path, value, is_ignored) in listed.chain(changed) {
            let is_named = paths.iter().any(|named| path.starts_with(named));
            let is_searched = is_named || (paths.is_empty() && !is_ignored);
            if !is_searched
                || !value
                    .content()
                    .is_some_and(|content| seen.insert((path.clone(), content)))
            {
                continue;
            }
            let Ok(Shown::Is(Some(version))) = contents.version(operation, &path, &value) else {
                continue;
            };
            let bytes = version.bytes;
            let at = if any_case {
                finder.find(bytes.to_ascii_lowercase())
            } else {
                finder.find(&bytes)
            };
            if let Some((at, hash)) = at.map(|at| (at, blake3::hash(&bytes)))
                && hashes.insert((path.clone(), hash))
            {
                let start = bytes[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
                let number = 1 + bytes[..start].find_iter("\n").count();
                // Of a very long line, the part with the text.
                let shown = &bytes[start.max(at.saturating_sub(40))..bytes.len().min(at + 400)];
                let line = shown.lines().next().unwrap_or_default().trim().to_vec();
                found.push(Found {
                    operation,
                    path,
                    hash,
                    line: Some((number, line)),
                });
            }
        }
    }
    found
}
