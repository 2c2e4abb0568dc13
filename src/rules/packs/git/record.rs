//! Notes what a git command does, for the verdicts on the steps after it.

use std::path::PathBuf;

use super::checkout::{Checkout, revision_operands};
use super::{fetch, text, trial};
use crate::model::places::{resolve, worktree_of};
use crate::rules::command::Command;

pub fn note(command: &Command) {
    if !command.name.starts_with("git ") && command.name != "patch" {
        return;
    }
    // These read the record, so they come before it is borrowed for writing.
    let switch = switch(command);
    let remote = added_remote(command);
    let made = trial::made_by(command);
    let rewrites = rewrites_history(command);
    let mut steps = command.call.steps.borrow_mut();
    steps.switches.extend(switch);
    steps.remotes.extend(remote);
    steps.new_worktrees.extend(added_worktree(command));
    steps.config.extend(setting(command));
    made.into_iter()
        .for_each(|root| steps.scratch_repositories.add(root));
    for path in restaged(command) {
        if command.name == "git rm" {
            steps.untracked.add(path.clone());
        }
        steps.restaged.add(path);
    }
    steps.merged_or_tagged.extend(merged_or_tagged(command));
    steps.fetched |= fetch::fetches(command);
    steps.rewrote_history |= rewrites;
    steps.has_new_edits |= match (command.name, command.verb()) {
        ("git stash", verb) => matches!(verb, "pop" | "apply" | "branch"),
        ("git reset", to) => {
            !command.has("hard") && (to.contains(['~', '^']) || command.has("soft"))
        }
        ("git apply" | "patch", _) => !command.has("dry-run"),
        _ => false,
    };
}

fn merged_or_tagged(command: &Command) -> Vec<gix::ObjectId> {
    let names = match (command.name, command.operands()) {
        ("git merge" | "git cherry-pick", operands) | ("git tag", [_, operands @ ..])
            if !operands.is_empty() =>
        {
            Vec::from_iter(operands.iter().map(|it| it.text.as_str()))
        }
        ("git tag", [_]) if !command.has("delete") => vec!["HEAD"],
        _ => return Vec::new(),
    };
    names
        .into_iter()
        .filter_map(|name| command.repo()?.revision(name))
        .collect()
}

fn restaged(command: &Command) -> Vec<PathBuf> {
    let restages = matches!(
        command.name,
        "git add" | "git stage" | "git rm" | "git reset" | "git restore"
    );
    if !restages || command.has("soft") {
        return Vec::new();
    }
    let Some(dir) = command.dir.as_deref() else {
        return Vec::new();
    };
    match command.operands() {
        [] => Vec::from_iter(worktree_of(dir).map(resolve)),
        operands => operands
            .iter()
            .map(|it| resolve(&dir.join(&it.text)))
            .collect(),
    }
}

fn rewrites_history(command: &Command) -> bool {
    match command.name {
        "git reset" => command.verb() != "HEAD" && revision_operands(command) > 0,
        name => name == "git rebase" || command.has("amend"),
    }
}

/// The branch that it leaves checked out, if it changes that.
fn switch(command: &Command) -> Option<Option<String>> {
    match (command.name, command.operands()) {
        ("git checkout" | "git switch", _) => {
            let checkout = Checkout::of(command);
            checkout
                .paths
                .is_empty()
                .then(|| checkout.branch(command))?
        }
        ("git rebase", [_, branch]) => {
            let branch = text(branch).ok();
            // Naming `HEAD` detaches it, after which a push takes no other branch either.
            let stays = |name: &str| {
                matches!(name, "HEAD" | "@") || command.branch().as_deref() == Some(name)
            };
            (!branch.as_deref().is_some_and(stays)).then_some(branch)
        }
        ("git branch", [name]) if command.options.has_any(&["move", "M"]) => Some(text(name).ok()),
        _ => None,
    }
}

fn added_worktree(command: &Command) -> Option<(PathBuf, PathBuf)> {
    if command.name != "git worktree" || command.verb() != "add" {
        return None;
    }
    let dir = command.dir.as_deref()?;
    let new = command.operands().get(1)?;
    Some((resolve(worktree_of(dir)?), resolve(&dir.join(&new.text))))
}

fn added_remote(command: &Command) -> Option<(String, bool)> {
    let (name, url) = match (command.name, command.operands()) {
        ("git clone", [url, ..]) => (command.options.text("origin").unwrap_or("origin"), url),
        ("git remote", [verb, name, url, ..]) if matches!(&*verb.text, "add" | "set-url") => {
            (&*name.text, url)
        }
        _ => return None,
    };
    Some((name.to_owned(), trial::names_one(command, url)))
}

fn setting(command: &Command) -> Option<(String, String)> {
    match (command.name, command.operands()) {
        ("git config", [.., key, value]) => Some((key.text.clone(), value.text.clone())),
        ("git remote", [verb, name, ..]) if verb.text == "add" && command.has("mirror") => {
            let pushes = command.options.text("mirror") != Some("fetch");
            pushes.then(|| (format!("remote.{}.mirror", name.text), "true".to_owned()))
        }
        _ => None,
    }
}
