//! `.env` files as people write them, and edits that leave every other line alone.

mod assign;
mod loaders;
mod parse;
mod quoting;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

pub use parse::{is_in_name, is_name};
use quoting::Quote;

use crate::model::text::quoted_path;
use crate::model::text_file;

/// For a file with a NUL in its text, such as one that PowerShell's `>>` has added UTF-16 to.
pub const NOT_TEXT: &str = "not UTF-8 text: save it with the UTF-8 encoding";

/// Holds secrets, so it has no `Debug`.
#[derive(Default)]
pub struct EnvFile {
    text: String,
    /// In the file's order. Of two with one name, the later counts.
    pub entries: Vec<Entry>,
    /// The numbers of the lines that are no assignment, comment or blank.
    pub unread_lines: Vec<usize>,
}

pub struct Entry {
    pub name: String,
    /// Without its quotes and escapes. A `${NAME}` is still as written.
    pub value: String,
    quote: Quote,
    /// The value as written, with its quotes.
    written: Range<usize>,
    /// Its lines, with the last one's ending.
    lines: Range<usize>,
    /// The text of those lines.
    source: String,
}

impl Entry {
    /// The distinct values that guard, the loaders of Node and Python, a shell and Docker get from
    /// this assignment, guard's first. None is empty, and a `${NAME}` is still as written.
    pub fn readings(&self) -> Vec<String> {
        let mut all = vec![self.value.clone()];
        let loaders = loaders::LOADERS.iter();
        all.extend(loaders.filter_map(|loader| (loader.read)(&self.source).remove(&self.name)));
        let source = self.source.replace("\r\n", "\n");
        let assignment = parse::without_export(source.trim_start()).strip_prefix(&self.name);
        if let Some(after_sign) = assignment.and_then(|rest| rest.strip_prefix('=')) {
            all.extend(loaders::shell_value(after_sign));
            all.push(loaders::docker_value(after_sign).to_owned());
        }
        let mut seen = BTreeSet::new();
        all.retain(|value| !value.is_empty() && seen.insert(value.clone()));
        all
    }
}

impl EnvFile {
    /// For reading only: an edit would not keep the file's other bytes.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::parse(text_file::decode(bytes).into_owned())
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.entry(name).map(|entry| entry.value.as_str())
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.name == name)
    }

    /// Each name once, in the file's order.
    pub fn names(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let names = self.entries.iter().map(|entry| entry.name.as_str());
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// The values that a program gets, with `${NAME}` filled in. As in most loaders, a variable
    /// that `environment` has keeps its value.
    pub fn load(&self, environment: impl Fn(&str) -> Option<String>) -> BTreeMap<String, String> {
        let mut loaded = BTreeMap::<String, String>::new();
        for entry in &self.entries {
            let lookup = |name: &str| environment(name).or_else(|| loaded.get(name).cloned());
            let written = &self.text[entry.written.clone()];
            let value = environment(&entry.name)
                .unwrap_or_else(|| entry.quote.decode(written, Some(&lookup)));
            loaded.insert(entry.name.clone(), value);
        }
        loaded
    }

    /// Each name's last value, as written.
    fn values(&self) -> BTreeMap<String, String> {
        let entries = self.entries.iter();
        (entries.map(|entry| (entry.name.clone(), entry.value.clone()))).collect()
    }

    /// The text without any assignment to this name.
    pub fn without(&self, name: &str) -> String {
        let mut text = self.text.clone();
        for entry in self.entries.iter().rev().filter(|it| it.name == name) {
            text.replace_range(entry.lines.clone(), "");
        }
        text
    }
}

/// What a printed `guard env` command needs to work on this file.
pub fn file_option(path: &Path) -> String {
    if path == Path::new(".env") {
        return String::new();
    }
    format!(" --file {}", quoted_path(path))
}

/// Whether a secret file's new version lacks a value that the old one had. Adding, reordering and
/// requoting lose nothing. In a file of another format, such as a key, each line is a value.
pub fn loses_a_value(before: &[u8], after: &[u8]) -> bool {
    let (before, after) = (EnvFile::from_bytes(before), EnvFile::from_bytes(after));
    if before.unread_lines.is_empty() {
        let kept = after.values();
        return (before.values().iter())
            .any(|(name, value)| !value.is_empty() && kept.get(name) != Some(value));
    }
    let kept: BTreeSet<_> = after.text.lines().map(str::trim).collect();
    let mut lines = before.text.lines().map(str::trim);
    lines.any(|line| !line.is_empty() && !line.starts_with('#') && !kept.contains(line))
}

#[cfg(test)]
mod tests;
