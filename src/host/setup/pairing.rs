//! OpenCode's `permission.bash` rows that make git commands ask, unless they only read.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::{Scope, Settings, Syntax};
use crate::model::places::Places;

/// The last row that matches wins, so the `allow` rows come after the `ask`.
const ROWS: [(&str, &str); 13] = [
    ("git *", "ask"),
    ("git status *", "allow"),
    ("git diff *", "allow"),
    ("git log *", "allow"),
    ("git show *", "allow"),
    ("git blame *", "allow"),
    ("git ls-files *", "allow"),
    ("git rev-parse *", "allow"),
    ("git branch", "allow"),
    ("git branch --show-current", "allow"),
    ("git remote -v", "allow"),
    ("git stash list *", "allow"),
    ("git worktree list *", "allow"),
];

fn config_file(scope: Scope, places: &Places) -> PathBuf {
    let folder = match scope {
        Scope::User => crate::host::opencode::SETUP.folder(places),
        Scope::Project => places.project.clone(),
    };
    let with_comments = folder.join("opencode.jsonc");
    if with_comments.exists() {
        with_comments
    } else {
        folder.join("opencode.json")
    }
}

/// The person's own rows stay after these, and so still win. Returns the file if it changed.
pub fn pair_git_permissions(scope: Scope, places: &Places) -> Result<Option<PathBuf>> {
    let file = config_file(scope, places);
    let mut settings = Settings::read(&file, Syntax::JsonWithComments)?;
    let odd = || format!("`permission` in {} is not a table of rows", file.display());
    let permission = rows_of(&mut settings.value["permission"]).with_context(odd)?;
    let for_all_tools = permission.get("*").cloned();
    let bash = rows_of(permission.entry("bash").or_insert(Value::Null)).with_context(odd)?;
    if let Some(action) = bash.get("git *") {
        ensure!(
            action == "ask",
            "{} has its own row for `git *`: remove it to use --ask-git",
            file.display()
        );
        return Ok(None);
    }
    ensure!(
        bash.get("*").or(for_all_tools.as_ref()) != Some(&json!("deny")),
        "{} denies git commands, and --ask-git would loosen that",
        file.display()
    );
    let mut at = bash
        .keys()
        .position(|row| row == "*")
        .map_or(0, |at| at + 1);
    for (pattern, action) in ROWS {
        if !bash.contains_key(pattern) {
            bash.shift_insert(at, pattern.to_owned(), action.into());
            at += 1;
        }
    }
    Ok(settings.save()?.then_some(file))
}

/// A bare action stands for one row that matches everything.
fn rows_of(value: &mut Value) -> Option<&mut Map<String, Value>> {
    match value {
        Value::Null => *value = json!({}),
        Value::String(action) => *value = json!({ "*": action }),
        _ => {}
    }
    value.as_object_mut()
}

/// Removes the rows that were added, if they are unchanged: otherwise they are the person's.
pub fn unpair_git_permissions(scope: Scope, places: &Places) -> Result<Option<PathBuf>> {
    let file = config_file(scope, places);
    let mut settings = Settings::read(&file, Syntax::JsonWithComments)?;
    if let Value::Object(root) = &mut settings.value
        && let Some(Value::Object(permission)) = root.get_mut("permission")
        && let Some(Value::Object(bash)) = permission.get_mut("bash")
        && ROWS.iter().all(|(pattern, _)| bash.contains_key(*pattern))
        && bash["git *"] == "ask"
    {
        for pattern in added_rows(bash) {
            bash.shift_remove(&pattern);
        }
        if bash.is_empty() {
            permission.shift_remove("bash");
        }
        if permission.is_empty() {
            root.shift_remove("permission");
        }
    }
    Ok(settings.save_or_delete()?.then_some(file))
}

/// They follow each other in the order of [`ROWS`], less those that the person had already.
fn added_rows(bash: &Map<String, Value>) -> Vec<String> {
    let mut ours = ROWS.iter();
    (bash.iter().skip_while(|(pattern, _)| *pattern != "git *"))
        .take_while(|(pattern, action)| ours.any(|row| row.0 == *pattern && *action == row.1))
        .map(|(pattern, _)| pattern.clone())
        .collect()
}
