//! Rules on git, and what they share: the repository that a command acts on, and its stakes.

mod advice;

pub mod checkout;
mod destination;
pub mod fetch;
pub mod history;
pub mod linked;
pub mod push;
pub mod record;
pub mod refs;
mod refspec;
pub mod revert;
pub mod sparse;
pub mod trial;
pub mod worktree;

use std::path::Path;

pub use destination::unpushed_commits;

use crate::model::places::existing_part;
use crate::model::stake::{GitStake, Stake};
use crate::rules::command::Command;
use crate::rules::paths::target::{self, exists};
use crate::rules::risk::Risk;
use crate::rules::rule::Rule;
use crate::shell::Word;

pub const PACK: Rule = Rule {
    saves_in_scripts: true,
    ..Rule::in_pack("git")
};

/// A value from the command line, or why it cannot be known.
pub type Known<T> = Result<T, String>;

fn text(word: &Word) -> Known<String> {
    if word.is_known() {
        Ok(word.text.clone())
    } else {
        Err(target::not_known(word))
    }
}

fn texts(words: &[&Word]) -> Known<Vec<String>> {
    words.iter().map(|word| text(word)).collect()
}

/// The operands as pathspecs, from this position on.
fn pathspecs_from(command: &Command, from: usize) -> Known<Vec<String>> {
    if command.options.has_any(&["pathspec-from-file", "stdin"]) {
        return Err("the paths are read from a file or a pipe: spell them out".to_owned());
    }
    texts(command.options.operands_from(from))
}

fn tracked(command: &Command) -> Known<Vec<GitStake>> {
    pathspecs_from(command, 0).map(|pathspecs| vec![GitStake::Tracked { pathspecs }])
}

/// The risk to these parts of the command's repository.
fn at_stake(command: &Command, parts: Known<Vec<GitStake>>) -> Option<Risk> {
    let stakes = match (&command.dir, parts) {
        (_, Err(cause)) => vec![Stake::Unknown(cause)],
        (_, Ok(parts)) if parts.is_empty() => return None,
        (None, _) if command.git.redirected => vec![Stake::Unknown(
            "--git-dir, --work-tree or a GIT_ variable hides the repository: use git -C FOLDER"
                .to_owned(),
        )],
        (None, _) => vec![Stake::Unknown(
            "the folder that git runs in is not known: spell it out".to_owned(),
        )],
        (Some(dir), Ok(parts)) => parts.into_iter().map(|part| part.at(dir)).collect(),
    };
    Risk::if_any(stakes)
}

/// As [`at_stake`], for a command that replaces or deletes files in the worktree.
fn discarding(command: &Command, parts: Known<Vec<GitStake>>) -> Option<Risk> {
    let mut risk = at_stake(command, parts)?;
    // In a folder that an earlier step makes a repository of, git holds no file yet.
    let is_new = |root: &&Path| {
        command.call.steps.borrow().written.has(&root.join(".git")) && !exists(&root.join(".git"))
    };
    let new_root = command
        .dir
        .iter()
        .flat_map(|dir| existing_part(dir).ancestors())
        .find(is_new);
    risk.stakes
        .extend(new_root.map(|root| Stake::Path(root.to_owned())));
    let recurses = command
        .options
        .switch("recurse-submodules")
        .or_else(|| command.config_flag("submodule.recurse"));
    if recurses == Some(true) && command.name != "git clean" {
        risk.stakes.extend(submodule_edits(command));
    }
    Some(risk)
}

/// The branch that HEAD is on now, and the one that an earlier step switches to.
fn current_branch(command: &Command) -> Vec<GitStake> {
    let switched = command
        .call
        .steps
        .borrow()
        .switches
        .last()
        .cloned()
        .flatten();
    let switched = switched.map(|name| GitStake::branch(&name));
    [GitStake::CurrentBranch]
        .into_iter()
        .chain(switched)
        .collect()
}

fn submodule_edits(command: &Command) -> impl Iterator<Item = Stake> {
    let dirs = command.facts().submodules().into_iter();
    dirs.flat_map(|dir| [GitStake::ALL_EDITS, GitStake::CurrentBranch].map(|part| part.at(&dir)))
}
