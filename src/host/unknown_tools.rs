//! Tools that guard does not know, such as an MCP server's. It goes by their names and
//! their arguments' names.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::payload::{Fields, file_url_path};
use crate::model::call::Action;
use crate::programs::listed;

/// How the name of an argument that holds a path ends, in lower case and without a plural.
const PATH_ENDINGS: [&str; 3] = ["path", "file", "filename"];
/// These hold a path in some tools, and anything in others.
const VAGUE_NAMES: [&str; 5] = ["source", "src", "destination", "dest", "target"];
/// Files that are left out or that only a program reads, and names that only sound like a file.
const UNREAD: &str = "exclude ignore envfile dotenv identity key jsonpath xpath profile";

/// The verbs in a tool's name. The first one there counts, and a tool with none reads.
const VERBS: [(Verb, &str); 6] = [
    (
        Verb::Read,
        "read get list search find view show stat preview diff",
    ),
    (Verb::Write, "write create save put overwrite"),
    (
        Verb::Edit,
        "edit replace update patch insert append modify set truncate",
    ),
    (Verb::Delete, "delete remove rm unlink trash"),
    (Verb::Move, "move mv rename relocate"),
    (Verb::Copy, "copy cp"),
];
/// How the name of the argument that a move or copy writes to starts.
const DESTINATIONS: [&str; 5] = ["dest", "dst", "target", "new", "to"];

#[derive(Clone, Copy)]
enum Verb {
    Read,
    Write,
    Edit,
    Delete,
    Move,
    Copy,
}

/// What the tool's name says that it does, to each file that the arguments name.
pub fn actions(tool: &str, input: Fields<'_>) -> Vec<Action> {
    let verb = verb_in(tool);
    let action = |(path, name): (PathBuf, String)| {
        let is_destination = DESTINATIONS.iter().any(|it| name.starts_with(it));
        match (verb, input.label("content")) {
            (Verb::Move | Verb::Copy, _) if is_destination => unknown_edit(path),
            (Verb::Read | Verb::Copy, _) => Action::Read { path },
            (Verb::Delete | Verb::Move, _) => Action::Delete { path },
            // It may upload a file as well as write one.
            _ if name.starts_with("source") || name.starts_with("src") => Action::Read { path },
            (Verb::Write, Some(content)) => Action::Write {
                path,
                content: content.to_owned(),
            },
            (Verb::Write | Verb::Edit, _) => Action::Edit {
                path,
                replacements: replacements(input),
            },
        }
    };
    paths(input).into_iter().map(action).collect()
}

/// For a tool that is known to write nothing.
pub fn reads(input: Fields<'_>) -> Vec<Action> {
    let paths = paths(input).into_keys();
    paths.map(|path| Action::Read { path }).collect()
}

fn verb_in(tool: &str) -> Verb {
    let verb = |word: &String| VERBS.iter().find(|(_, words)| listed(words, word));
    let words = words_in(tool.rsplit("__").next().unwrap_or(tool));
    let is_about_code = words.iter().any(|word| listed("symbol semantic", word));
    match words.iter().find_map(verb).map_or(Verb::Read, |it| it.0) {
        // Renaming a symbol leaves its file where it is.
        Verb::Move if is_about_code => Verb::Edit,
        verb => verb,
    }
}

/// In lower case, from `read_file`, `readFile` or `runSQL`.
pub fn words_in(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if follows_lower_case && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        follows_lower_case = letter.is_ascii_lowercase();
    }
    let words = spaced.split(|letter: char| !letter.is_ascii_alphabetic());
    words.map(str::to_owned).collect()
}

/// An argument's name in lower case, with nothing between its words.
pub fn plain_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '-'], "")
}

/// With no old text, the rules cannot work out what the file will hold.
fn unknown_edit(path: PathBuf) -> Action {
    let replacements = vec![Default::default()];
    Action::Edit { path, replacements }
}

/// Pairs of arguments named `old...` and `new...`. Without an old text, any text may be the new one.
fn replacements(input: Fields<'_>) -> Vec<(String, String)> {
    let text = |edit: Fields<'_>, start| {
        let mut members = edit.0.as_object()?.iter();
        let (_, text) = members.find(|(name, _)| name.starts_with(start))?;
        text.as_str().map(str::to_owned)
    };
    let edits = input.items("edits").chain([input]);
    let pairs: Vec<_> = edits
        .filter_map(|edit| Some((text(edit, "old")?, text(edit, "new")?)))
        .collect();
    if pairs.is_empty() {
        vec![(String::new(), super::output::texts(input).join("\n"))]
    } else {
        pairs
    }
}

/// Each with the name of its argument.
fn paths(input: Fields<'_>) -> BTreeMap<PathBuf, String> {
    let mut paths = BTreeMap::new();
    collect("", input.0, &mut paths);
    paths
}

fn collect(name: &str, value: &Value, paths: &mut BTreeMap<PathBuf, String>) {
    match value {
        Value::String(text) => paths.extend(path_in(name, text).map(|it| (it, name.to_owned()))),
        Value::Array(items) => items.iter().for_each(|item| collect(name, item, paths)),
        Value::Object(members) => {
            for (name, value) in members {
                let name = plain_name(name);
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
    let is_path = if VAGUE_NAMES.contains(&name) {
        !text.contains(char::is_whitespace)
    } else {
        PATH_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !text.contains('\n')
    };
    match text.contains("://") {
        _ if !is_path => None,
        true => file_url_path(text),
        false => Some(text.into()),
    }
}
