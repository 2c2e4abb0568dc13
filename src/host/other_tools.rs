//! Tools that guard does not know, such as an MCP server's. It goes by their arguments' names.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::payload::{Fields, file_url_path};
use crate::call::Action;

/// How the name of an argument that holds a path ends, in lower case and without a plural.
const PATH_ENDINGS: [&str; 3] = ["path", "file", "filename"];
/// These hold a path in some tools, and anything in others.
const VAGUE_NAMES: [&str; 5] = ["source", "src", "destination", "dest", "target"];
/// Files that are left out or that only a program reads, and names that only sound like a file.
const UNREAD: &str = "exclude ignore envfile dotenv identity key jsonpath xpath profile";

/// Each file that the arguments name counts as read, so only the rules on secrets apply.
pub fn actions(input: Fields<'_>) -> Vec<Action> {
    let mut paths = BTreeSet::new();
    collect("", input.0, &mut paths);
    paths
        .into_iter()
        .map(|path| Action::Read { path })
        .collect()
}

fn collect(name: &str, value: &Value, paths: &mut BTreeSet<PathBuf>) {
    match value {
        Value::String(text) => paths.extend(path_in(name, text)),
        Value::Array(items) => items.iter().for_each(|item| collect(name, item, paths)),
        Value::Object(members) => {
            for (name, value) in members {
                let name = name.to_ascii_lowercase().replace(['_', '-'], "");
                if !UNREAD.split(' ').any(|word| name.contains(word)) {
                    collect(name.trim_end_matches('s'), value, paths);
                }
            }
        }
        _ => {}
    }
}

fn path_in(name: &str, text: &str) -> Option<PathBuf> {
    if name.ends_with("uri") || name.ends_with("url") {
        return file_url_path(text);
    }
    let is_path = match VAGUE_NAMES.contains(&name) {
        true => !text.contains(char::is_whitespace),
        false => PATH_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !text.contains('\n'),
    };
    match text.contains("://") {
        _ if !is_path => None,
        true => file_url_path(text),
        false => Some(text.into()),
    }
}
