//! The secrets in lines that the output says are from a secret file. The file may be anywhere, or only
//! in git's history, so each line is judged by itself.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::known::{label_for, parts_of_setting};
use super::{Basis, Found, attribution};
use crate::model::places::Places;
use crate::secrets::Secrets;
use crate::secrets::settings::settings;
use crate::secrets::variables::Name;

/// Given in place of a variable's name, so that its value surely counts as a secret.
const SECRET_NAME: &str = "secret";

#[derive(Clone)]
pub struct FileLines {
    pub secrets: Secrets,
    pub places: Places,
}

impl FileLines {
    pub fn find(&self, text: &[u8], found: &mut Vec<Found>) {
        let select = |name: &[u8]| self.candidate(name);
        let mut judge = |file: &Path, range: Range<usize>| {
            let line = &text[range.clone()];
            if self.is_in_vault(file) || self.secrets.is_secret_with(file, line, &self.places) {
                for (at, version) in versions_in(line) {
                    found.extend(secrets_in(version, range.start + at, file));
                }
            }
        };
        attribution::under_headings(text, &select, &mut judge);
        attribution::after_paths(text, &select, &mut judge);
    }

    /// The file, if its name may make it secret.
    fn candidate(&self, name: &[u8]) -> Option<PathBuf> {
        if name.starts_with(b" ") {
            return None;
        }
        let last = name.rsplit(|it| b"/\\".contains(it)).next()?;
        let is_in_name =
            |it: &u8| it.is_ascii_alphanumeric() || b"._-~".contains(it) || !it.is_ascii();
        let is_path = name.iter().any(|it| b"./".contains(it)) && last.iter().all(is_in_name);
        if !is_path || last.is_empty() {
            return None;
        }
        let file = self.places.cwd.join(&*name.to_str_lossy());
        (self.is_in_vault(&file) || self.secrets.may_be_secret(&file, &self.places)).then_some(file)
    }

    /// The vault names a copy by its hash, so any of them may be of a secret file.
    fn is_in_vault(&self, file: &Path) -> bool {
        file.file_name().is_some_and(|name| name.len() == 64)
            && file
                .ancestors()
                .nth(2)
                .is_some_and(|it| it.ends_with("objects"))
    }
}

/// The line, or the old and the new text that `--word-diff` puts side by side, each with its start.
fn versions_in(line: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    const BETWEEN: &str = "-]{+";
    line.split_str(BETWEEN).scan(0, |at, piece| {
        let text = piece
            .strip_prefix(b"[-")
            .or(piece.strip_prefix(b"{+"))
            .unwrap_or(piece);
        let start = *at + piece.len() - text.len();
        *at += piece.len() + BETWEEN.len();
        let inside = text.strip_suffix(b"+}").or(text.strip_suffix(b"-]"));
        Some((start, inside.unwrap_or(text)))
    })
}

/// The secret values in one line of a secret file, which starts at `offset` in the text.
pub fn secrets_in(line: &[u8], offset: usize, file: &Path) -> Vec<Found> {
    let mut found = Vec::new();
    for (name, value) in settings(&line.to_str_lossy()) {
        // The value is looked for after its name or a URL's user, which may hold the same letters.
        let after_name = line.find(&name).map_or(0, |at| at + name.len());
        let is_variable = !name.contains(char::is_lowercase) && Name::of(&name).is_secret_like();
        let judged_name = if is_variable { SECRET_NAME } else { &name };
        for part in parts_of_setting(judged_name, &value) {
            let from = match line.find(&part.lead) {
                Some(at) if part.lead != SECRET_NAME => at + part.lead.len(),
                _ => after_name,
            };
            let after_lead = line[from..].find(&part.text).map(|at| from + at);
            if let Some(start) = after_lead.or_else(|| line.rfind(&part.text)) {
                let range = offset + start..offset + start + part.text.len();
                found.push(Found::new(range, &label_for(&name, file), Basis::FileLine));
            }
        }
    }
    found
}
