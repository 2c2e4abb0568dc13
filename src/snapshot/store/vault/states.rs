//! Stores states and changes as texts, which share all that is equal in them.

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::batch::LARGEST_TEXT;
use super::{Batch, Vault};
use crate::snapshot::model::{
    Changes, Entry, Group, Operation, Part, State, StoredPart, json_line,
};

const SMALLEST_SHARED: usize = 2048;

pub(super) fn add_lines(
    text: &mut Vec<u8>,
    values: impl IntoIterator<Item = impl Serialize>,
) -> Result<()> {
    for value in values {
        serde_json::to_writer(&mut *text, &value)?;
        text.push(b'\n');
    }
    Ok(())
}

pub fn parse_lines<'t, T: DeserializeOwned>(
    lines: impl Iterator<Item = &'t [u8]>,
) -> Result<Vec<T>> {
    lines
        .map(|line| Ok(serde_json::from_str(str::from_utf8(line)?)?))
        .collect()
}

impl Batch<'_> {
    pub fn add_state(&self, parts: &mut [Part]) -> Result<State> {
        parts.iter_mut().map(|part| self.add_part(part)).collect()
    }

    /// One line for the repositories and the moves, and one for each file.
    pub fn add_changes(&self, changes: &Changes) -> Result<blake3::Hash> {
        let mut text = json_line(changes)?;
        add_lines(&mut text, &changes.files)?;
        // No other operation has the same, so small pieces would share nothing.
        Ok(self.add_text(&text, LARGEST_TEXT)?)
    }

    /// Stores the text of a group. Returns its hash and its length.
    pub fn add_group(&self, entries: &[Entry]) -> Result<(blake3::Hash, u64)> {
        let mut text = Vec::new();
        add_lines(&mut text, entries)?;
        Ok((self.add_text(&text, LARGEST_TEXT)?, text.len() as u64))
    }

    pub fn add_part(&self, part: &mut Part) -> Result<StoredPart> {
        let (mut files, mut groups) = (Vec::new(), Vec::new());
        add_lines(&mut files, &part.files)?;
        add_lines(&mut groups, &part.groups)?;
        let entries = std::mem::take(&mut part.files);
        // With one value a line, thousands of refs or staged paths share their pieces too.
        let rest = serde_json::to_vec_pretty(part);
        part.files = entries;
        Ok(StoredPart {
            root: part.root.clone(),
            repository: part.repository.clone(),
            head: part.git.as_ref().and_then(|state| state.head_commit),
            is_whole: part.is_whole(),
            files: self.add_text(&files, SMALLEST_SHARED)?,
            rest: self.add_text(&rest?, SMALLEST_SHARED)?,
            groups: (!groups.is_empty())
                .then(|| self.add_text(&groups, SMALLEST_SHARED))
                .transpose()?,
        })
    }
}

impl Vault {
    pub fn without_files(&self, stored: &StoredPart) -> Result<Part> {
        Ok(Part {
            root: stored.root.clone(),
            repository: stored.repository.clone(),
            ..serde_json::from_slice(&self.read(&stored.rest)?)?
        })
    }

    /// Empty for an operation with no end.
    pub fn changes(&self, operation: &Operation) -> Result<Changes> {
        let Some(end) = &operation.end else {
            return Ok(Changes::default());
        };
        let read = || -> Result<Changes> {
            let text = self.read(&end.changes)?;
            let mut lines = text.lines();
            let mut changes: Changes = serde_json::from_slice(lines.next().unwrap_or_default())?;
            changes.files = parse_lines(lines)?;
            if let Some([old, new]) = &operation.relocation {
                changes.relocate(old, new);
            }
            Ok(changes)
        };
        read().context("its record is damaged")
    }

    pub fn groups(&self, stored: &StoredPart) -> Result<Vec<Group>> {
        match stored.groups {
            Some(text) => parse_lines(self.read(&text)?.lines()),
            None => Ok(Vec::new()),
        }
    }

    pub fn entries_of<'g>(&self, group: &'g Group) -> Result<&'g [Entry]> {
        if let Some(entries) = group.entries.get() {
            return Ok(entries);
        }
        let text = self.read(&group.files).context("its state is damaged")?;
        let entries = parse_lines(text.lines())?;
        Ok(group.entries.get_or_init(|| entries))
    }

    /// Moves the entries of each group in among the part's other files.
    pub fn ungroup(&self, parts: &mut [Part]) -> Result<()> {
        for part in parts.iter_mut().filter(|part| !part.groups.is_empty()) {
            for group in std::mem::take(&mut part.groups) {
                part.files.extend_from_slice(self.entries_of(&group)?);
            }
            part.files.sort_by(|a, b| a.path.cmp(&b.path));
        }
        Ok(())
    }

    pub fn parts(&self, state: &[StoredPart]) -> Result<Vec<Part>> {
        let mut parts = self.grouped_parts(state)?;
        self.ungroup(&mut parts).map(|()| parts)
    }

    pub(super) fn grouped_parts(&self, state: &[StoredPart]) -> Result<Vec<Part>> {
        let part = |stored: &StoredPart| -> Result<Part> {
            let files = self.read(&stored.files)?;
            Ok(Part {
                files: parse_lines(files.lines())?,
                groups: self.groups(stored)?,
                ..self.without_files(stored)?
            })
        };
        let parts = state.iter().map(part).collect::<Result<_>>();
        parts.context("its state is damaged")
    }
}
