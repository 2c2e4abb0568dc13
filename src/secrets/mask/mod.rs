//! Replaces secret values with masks such as `[masked:API_KEY]`. All text that guard shows, stores or
//! passes on to the model goes through here.

mod assigned;
mod attribution;
mod commands;
mod file_lines;
mod known;
mod lead;
mod spellings;
mod stream;
mod stripped;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

pub use stream::Stream;

use super::{Secrets, content, env_file, inventory, tokens};
use crate::model::places::Places;
use file_lines::FileLines;
use known::Known;
use stripped::Stripped;

const OPENING: &str = "[masked:";

/// By default it knows no values, and goes by their shape and what stands before them.
#[derive(Default, Clone)]
pub struct Masker {
    known: Known,
    file_lines: Option<FileLines>,
    /// The secret files whose values it does not know, each with the cause.
    pub unread: Vec<(PathBuf, String)>,
}

/// A secret in a text.
#[derive(Debug, Clone)]
pub struct Found {
    pub range: Range<usize>,
    /// The name in its mask.
    pub label: String,
    pub basis: Basis,
}

/// Why a piece of text is taken for a secret, from the surest reason to the least sure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    KnownValue,
    /// A plain value, after its own name.
    KnownLine,
    FileLine,
    /// A token of a known format, or a private key.
    Format,
    /// A JWT, which any server hands out.
    Session,
    /// A random-looking value under a secret-like name, or a URL's password.
    Context,
}

impl Found {
    fn new(range: Range<usize>, name: &str, basis: Basis) -> Self {
        Self {
            range,
            label: label_of(name),
            basis,
        }
    }

    pub fn mask(&self) -> String {
        format!("{OPENING}{}]", self.label)
    }

    /// Which secret it is, for a person who must replace it: its variable, or its format.
    pub fn described(&self, text: &str) -> String {
        let value = &text.as_bytes()[self.range.clone()];
        let prefixes = tokens::FORMATS.iter().map(|it| it.prefix);
        let prefix = prefixes
            .filter(|it| value.starts_with(it.as_bytes()))
            .max_by_key(|it| it.len());
        match (self.basis, &*self.label, prefix) {
            (Basis::Session, ..) => "a JWT".to_owned(),
            (Basis::Format, "private-key", _) => "a private key".to_owned(),
            (Basis::Format, _, Some(prefix)) => format!("a token that starts with {prefix}"),
            (Basis::Context, "password", _) => "a password".to_owned(),
            _ => self.label.clone(),
        }
    }
}

impl std::fmt::Debug for Masker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Masker").finish_non_exhaustive()
    }
}

impl Masker {
    pub(super) fn for_project(secrets: &Secrets, places: &Places) -> Self {
        let mut masker = Self {
            file_lines: Some(FileLines {
                secrets: secrets.clone(),
                places: places.clone(),
            }),
            ..Self::default()
        };
        for path in inventory::secret_files(secrets, places) {
            masker.add_file(&path);
        }
        masker.known.add_environment();
        masker
    }

    pub fn add_file(&mut self, path: &Path) {
        use io::ErrorKind::{InvalidInput, NotADirectory, NotFound};
        match content::read(path) {
            Ok(bytes) => self.add_content(&bytes, path),
            // It is gone, or is a folder or a password manager's pipe.
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidInput) => {}
            Err(error) => self.unread.push((path.to_owned(), error.to_string())),
        }
    }

    /// A version of the secret file at `path`.
    pub fn add_content(&mut self, bytes: &[u8], path: &Path) {
        if let Err(error) = self.known.add_content(bytes, path) {
            self.unread.push((path.to_owned(), error.to_string()));
        }
    }

    /// In order, with overlapping ones joined under the surest one's label.
    pub fn find(&self, text: &[u8]) -> Vec<Found> {
        let Some(plain) = Stripped::of(text) else {
            return self.find_in_stripped(text);
        };
        let mut found = self.find_in_stripped(&plain.text);
        for secret in &mut found {
            secret.range = plain.original(&secret.range);
        }
        found
    }

    fn find_in_stripped(&self, text: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        for token in tokens::tokens(text) {
            let is_jwt = text[token.start..].starts_with(b"eyJ");
            let basis = if is_jwt {
                Basis::Session
            } else {
                Basis::Format
            };
            found.push(Found::new(token, "token", basis));
        }
        for key in tokens::private_keys(text) {
            found.push(Found::new(key, "private-key", Basis::Format));
        }
        assigned::find(text, &mut found);
        if let Some(lines) = &self.file_lines {
            lines.find(text, &mut found);
        }
        found.retain(|it| !it.range.is_empty() && !self.is_public(it, text));
        self.known.find(text, &mut found);
        self.known.find_pieces(text, &mut found);
        joined(found)
    }

    fn is_public(&self, found: &Found, text: &[u8]) -> bool {
        self.known
            .is_public(&text[found.range.clone()].to_str_lossy())
    }

    /// The secrets in the whole text of a secret file.
    pub fn find_in_file(bytes: &[u8], path: &Path) -> Vec<Found> {
        let mut masker = Self::default();
        masker.add_content(bytes, path);
        let mut found = masker.find_in_stripped(bytes);
        let mut start = 0;
        for line in bytes.lines_with_terminator() {
            found.extend(file_lines::secrets_in(line, start, path));
            start += line.len();
        }
        found.retain(|it| !masker.is_public(it, bytes));
        joined(found)
    }

    pub fn mask(&self, text: &str) -> String {
        with_masks(text, &self.find(text.as_bytes()))
    }

    /// For a command, a prompt or a reason that is stored or quoted. It also hides what a command
    /// gives to a password option or writes to a secret file.
    pub fn redact(&self, text: &str) -> String {
        commands::without_credentials(&self.mask(text))
    }

    /// The known values in a text that must stay out of git.
    pub fn unpublishable_in(&self, text: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        self.known.find(text, &mut found);
        found.retain(|it| !self.known.is_publishable(&text[it.range.clone()]));
        found
    }

    pub fn knows_unpublishable_values(&self) -> bool {
        self.known.has_unpublishable()
    }
}

/// As [`Masker::redact`], for text that belongs to no project.
pub fn redact(text: &str) -> String {
    Masker::default().redact(text)
}

fn joined(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|it| (it.range.start, it.basis));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if next.basis < kept.basis {
                kept.label = std::mem::take(&mut next.label);
                kept.basis = next.basis;
            }
        }
        overlaps
    });
    found
}

fn label_of(name: &str) -> String {
    name.chars().filter(|c| env_file::is_in_name(*c)).collect()
}

pub fn with_masks(text: &str, found: &[Found]) -> String {
    replace(text.as_bytes(), found).to_str_lossy().into_owned()
}

fn replace(text: &[u8], found: &[Found]) -> Vec<u8> {
    let (mut masked, mut at) = (Vec::with_capacity(text.len()), 0);
    for secret in found {
        masked.extend_from_slice(&text[at..secret.range.start]);
        masked.extend_from_slice(secret.mask().as_bytes());
        at = secret.range.end;
    }
    masked.extend_from_slice(&text[at..]);
    masked
}

/// Whatever in the text is spelled like a mask.
pub fn masks_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let rest = text[start + OPENING.len()..].trim_start_matches(env_file::is_in_name);
        Some(&text[start..text.len() - rest.strip_prefix(']')?.len()])
    })
}

#[cfg(test)]
mod tests;
