//! What to run in place of a git command, fitted to the state of the repository.

use std::collections::BTreeSet;

use super::destination::{Update, remote};
use crate::model::text::{quoted_path, quoted_word, some_of};
use crate::rules::command::Command;
use crate::rules::paths::target::exists;
use crate::rules::risk::{spelled, spelled_or, spelled_paths};
use crate::rules::stashing;
use crate::shell::Word;

/// The words as arguments, or else the placeholder. After `git -C`, a path would mean something else.
fn paths(command: &Command, words: &[&Word]) -> String {
    let names = spelled_paths(words).filter(|_| command.dir == command.run.dir);
    names.unwrap_or_else(|| "PATH".to_owned())
}

pub fn stash_paths(command: &Command, words: &[&Word]) -> String {
    match words {
        [] => stashing::advice(command, "", ""),
        words => stashing::advice(command, &format!("push -- {}", paths(command, words)), ""),
    }
}

pub fn for_rm(command: &Command) -> String {
    let stash = stash_paths(command, command.operands());
    let paths = paths(command, command.operands());
    // git refuses to untrack a file whose staged content is nowhere else.
    let has_staged = command
        .repo()
        .and_then(|repo| repo.staged().ok())
        .is_none_or(|staged| {
            let mut names = command
                .operands()
                .iter()
                .map(|it| it.text.trim_start_matches("./"));
            names.any(|name| command.has("r") || staged.iter().any(|it| it.ends_with(name)))
        });
    if has_staged || !stash.ends_with('`') {
        stash
    } else {
        format!("`git rm --cached {paths}`, or {stash} first")
    }
}

pub fn for_reset(command: &Command, revision: Option<&Word>) -> String {
    let to = revision.and_then(|word| Some((word, spelled(&[word])?)));
    let rest = to.map(|(word, to)| match in_the_way(command, &word.text) {
        Some(files) => {
            format!(". Move {files} aside before any reset, since {to} would replace it")
        }
        None => format!(", or `git reset --keep {to}`"),
    });
    stashing::advice(command, "", &rest.unwrap_or_default())
}

pub fn for_switch(command: &Command, revision: Option<&Word>) -> String {
    let rest = revision.map(|word| {
        let to = spelled(&[word]).unwrap_or_else(|| "BRANCH".to_owned());
        match in_the_way(command, &word.text) {
            Some(files) => {
                format!(". Move {files} aside before you switch, since {to} would replace it")
            }
            None => format!(", then `git checkout {to}`"),
        }
    });
    stashing::advice(command, "", &rest.unwrap_or_default())
}

/// The untracked and ignored files whose names a revision has too. git replaces an ignored one without a word.
fn in_the_way(command: &Command, revision: &str) -> Option<String> {
    let repo = command.repo()?;
    let commit = repo.peel(repo.revision(revision)?).ok()??.id;
    let now = repo.head_tree().ok()?;
    let then = repo.trees.of_commit(Some(commit)).ok()?;
    let mut added = repo.trees.diff(now, then).ok()?;
    added.retain(|it| {
        it.old.is_none()
            && exists(&repo.root.join(&it.path))
            && repo.stages(&it.path).is_ok_and(<[_]>::is_empty)
    });
    let names = added.iter().map(|it| quoted_path(&it.path));
    (!added.is_empty()).then(|| some_of(names))
}

/// For a command that makes a branch by force. `start` is how the gentle form of it begins.
pub fn for_new_branch(command: &Command, start: &str, name: &str, rest: &[&Word]) -> String {
    let rest = spelled(rest)
        .map(|rest| format!(" {rest}"))
        .unwrap_or_default();
    if command.facts().is_revision(&format!("refs/heads/{name}")) {
        format!(
            "`git {start} NEW_NAME{rest}`, since {} exists",
            quoted_word(name)
        )
    } else {
        format!(
            "`git {start} {}{rest}`, which never replaces one",
            spelled_or(name, "NAME")
        )
    }
}

/// Pulling brings back what an amend or a rebase replaced, so it is advised only for other people's commits.
pub fn for_force_push(command: &Command) -> Option<String> {
    let [update] = &Update::all(command)?[..] else {
        return None;
    };
    let (repo, fetched) = (command.repo()?, update.fetched?);
    let [remote, from, to] =
        [&update.remote, &update.from, &update.to].map(|name| spelled(&[&Word::literal(name)]));
    let (remote, from, to) = (remote?, from?, to?);
    let refspec = if from == to {
        from.clone()
    } else {
        format!("{from}:{to}")
    };
    let aside = format!("`git push {remote} {from}:refs/heads/NEW_BRANCH`");
    if update.replaces_own_work(command) && !command.call.policy.strict {
        return Some(format!(
            "`git push --force-with-lease {remote} {refspec}`, with no fetch before it in the same command"
        ));
    }
    let beyond =
        |tips: &BTreeSet<_>| Some(repo.commits_only_on(&[fetched].into(), tips).ok()?.len());
    let dropped = beyond(&[repo.revision(&format!("refs/heads/{}", update.from))?].into())?;
    let is_rewritten =
        command.call.steps.borrow().rewrote_history || beyond(&update.own_tips(command))? < dropped;
    Some(if is_rewritten {
        format!(
            "{aside}, which replaces nothing. Do not pull: that brings back the commits that you rewrote"
        )
    } else if dropped == 0 {
        format!("`git push {remote} {refspec}`, since nothing that was fetched needs force")
    } else if command.branch().as_ref() == Some(&update.from) {
        format!(
            "`git pull --rebase --autostash {remote} {to}`, then `git push {remote} {refspec}`; or {aside}"
        )
    } else {
        format!("{aside}, which replaces nothing")
    })
}

pub fn for_mirror_remote(command: &Command) -> String {
    let remote = spelled_or(&remote(command), "REMOTE");
    format!("`git -c remote.{remote}.mirror=false push {remote} BRANCH`")
}
