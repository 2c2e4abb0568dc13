//! OpenCode's `permission.bash` rows that make git commands ask, unless they only read.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::{Scope, Settings, Syntax};
use crate::places::Places;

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
        Scope::User => crate::host::opencode::folder(places),
        Scope::Project => places.project.clone(),
    };
    let with_comments = folder.join("opencode.jsonc");
    match with_comments.exists() {
        true => with_comments,
        false => folder.join("opencode.json"),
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
    let broad = [bash.get("*").or(for_all_tools.as_ref()), bash.get("git *")];
    ensure!(
        !broad.contains(&Some(&json!("deny"))),
        "{} denies git commands, and --ask-git would loosen that",
        file.display()
    );
    let after = |bash: &Map<_, _>, row| bash.keys().position(|key| key == row).map(|at| at + 1);
    let mut at = after(bash, "*").max(after(bash, "git *")).unwrap_or(0);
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

/// Removes the rows only when they are all there unchanged: otherwise they are the person's.
pub fn unpair_git_permissions(scope: Scope, places: &Places) -> Result<Option<PathBuf>> {
    let file = config_file(scope, places);
    let mut settings = Settings::read(&file, Syntax::JsonWithComments)?;
    if let Some(Value::Object(bash)) = settings.value.pointer_mut("/permission/bash")
        && (ROWS.iter()).all(|(pattern, action)| bash.get(*pattern).is_some_and(|it| it == action))
    {
        bash.retain(|pattern, _| ROWS.iter().all(|(ours, _)| ours != pattern));
    }
    Ok(settings.save()?.then_some(file))
}
