//! A committed env file of plain settings is an ordinary file, as long as the call leaves it so.

use std::path::Path;

use gix::bstr::ByteSlice;

use super::patches;
use crate::model::call::Action;
use crate::model::text_file;
use crate::rules::command::Command;
use crate::secrets::content::{self, has_only_plain_settings};

pub fn stays_plain(command: &Command, path: &Path) -> bool {
    if command.call.policy.strict || command.run.is_remote() || path.is_symlink() {
        return false;
    }
    let Some(committed) = command.call.repos.committed_bytes(path) else {
        return false;
    };
    let committed = text_file::decode(&committed);
    let now = match content::read_text(path) {
        Ok(text) => text,
        Err(_) if !path.exists() => String::new(),
        Err(_) => return false,
    };
    let is_plain = |text: &str| {
        let (masker, bytes) = (command.call.masker(), text.as_bytes());
        has_only_plain_settings(bytes)
            && masker
                .unpublishable_in(bytes)
                .into_iter()
                .all(|it| committed.as_bytes().contains_str(&bytes[it.range]))
    };
    is_plain(&committed) && is_plain(&now) && is_plain(&written(command, path, &now))
}

/// What the file will hold, or else all that the call may put into it.
fn written(command: &Command, path: &Path, now: &str) -> String {
    match command.action {
        Some(Action::Write { content, .. }) => content.clone(),
        Some(Action::Edit { replacements, .. }) => {
            replacements
                .iter()
                .fold(now.to_owned(), |text, (old, new)| {
                    if !old.is_empty() && text.contains(old) {
                        text.replace(old, new)
                    } else {
                        format!("{text}\n{new}")
                    }
                })
        }
        None if patches::applies(command) => as_settings(&patches::texts(command).join("\n")),
        None if command.changes_below(path).next().is_some() => as_settings(command.call.text),
        _ => String::new(),
    }
}

/// A line for each word, which may be a setting, and for each variable that the text names.
fn as_settings(text: &str) -> String {
    let text = text.replace("\\n", " ");
    let words = text.split(|c: char| c.is_whitespace() || "'\"|;<>(){}".contains(c));
    let names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let variables = names
        .filter(|it| !it.contains(char::is_lowercase))
        .map(|it| format!("{it}=\n"));
    words.map(|it| format!("{it}\n")).chain(variables).collect()
}
