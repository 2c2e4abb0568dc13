//! Rules on linked worktrees and submodules.

use super::{PACK, at_stake, pathspecs_from, submodule_edits, text};
use crate::model::places::resolve;
use crate::model::stake::GitStake;
use crate::platform::paths::typed;
use crate::rules::command::Command;
use crate::rules::risk::{Risk, spelled_paths};
use crate::rules::rule::{Class, Rule};

pub const RULES: &[Rule] = &[
    Rule {
        id: "git.worktree-remove-force",
        class: Class::Destructive,
        reason: "this deletes a worktree with its uncommitted work.",
        instead: "`git worktree remove FOLDER`, which refuses when work would be lost",
        examples: &[
            "git worktree remove --force ../other",
            "git worktree remove other -ff",
        ],
        near_misses: &[
            "git worktree remove ../other",
            "git worktree add -f ../other",
        ],
        commands: &["git worktree"],
        check: |command| {
            let risk = command.has("force").then(|| remove_worktree(command))??;
            Some(risk.naming(
                "FOLDER",
                command,
                spelled_paths(command.options.operands_from(1)),
            ))
        },
        ..PACK
    },
    Rule {
        id: "git.worktree-prune",
        class: Class::Destructive,
        reason: "this drops the index and HEAD of each worktree that is moved or not mounted.",
        instead: "preview with `git worktree prune -n`, or `git worktree repair`",
        examples: &["git worktree prune"],
        near_misses: &["git worktree prune --dry-run", "git worktree list"],
        commands: &["git worktree"],
        check: |command| {
            let prunes = command.verb() == "prune" && !command.has("dry-run");
            prunes.then(|| prune_worktrees(command))?
        },
        ..PACK
    },
    Rule {
        id: "git.submodule-deinit-force",
        class: Class::Destructive,
        reason: "this deletes a submodule's files with their uncommitted work.",
        instead: "`git submodule deinit PATH`, which refuses when work would be lost",
        examples: &[
            "git submodule deinit -f vendor",
            "git submodule deinit --all --force",
        ],
        near_misses: &["git submodule deinit vendor", "git submodule add -f ../lib"],
        commands: &["git submodule"],
        check: |command| {
            let risk = command.has("force").then(|| deinit(command))??;
            Some(risk.naming(
                "PATH",
                command,
                spelled_paths(command.options.operands_from(1)),
            ))
        },
        ..PACK
    },
    Rule {
        id: "git.worktree-remove",
        class: Class::Lossy,
        reason: "removing a worktree deletes its ignored files.",
        examples: &["git worktree remove ../other"],
        near_misses: &["git worktree add ../other"],
        commands: &["git worktree"],
        check: |command| {
            (!command.has("force"))
                .then(|| remove_worktree(command))?
                .map(Risk::that_must_be_saved)
        },
        ..PACK
    },
    Rule {
        id: "git.submodule-discard",
        class: Class::Lossy,
        reason: "this drops a submodule's ignored files or edits.",
        examples: &["git submodule deinit vendor"],
        near_misses: &["git submodule update --init"],
        commands: &["git submodule"],
        check: |command| match (command.verb(), command.has("force")) {
            ("update", true) => Risk::if_any(submodule_edits(command)),
            (_, true) => None,
            (_, false) => deinit(command).map(Risk::that_must_be_saved),
        },
        ..PACK
    },
];

fn remove_worktree(command: &Command) -> Option<Risk> {
    let name = (command.verb() == "remove").then(|| command.operands().get(1))??;
    let path = text(name).map(|name| {
        // git first takes the name as the end of a worktree's path.
        let mut worktrees = command.facts().worktrees();
        worktrees.retain(|path| path.ends_with(&name));
        match &worktrees[..] {
            [only] => only.clone(),
            _ => resolve(&typed(&command.dir.clone().unwrap_or_default(), name)),
        }
    });
    at_stake(command, path.map(|path| vec![GitStake::Worktree(path)]))
}

fn prune_worktrees(command: &Command) -> Option<Risk> {
    let steps = command.call.steps.borrow();
    let worktrees = command.facts().worktrees().into_iter();
    let stale_by_then = worktrees.filter(|root| steps.removed.around(&root.join(".git")).is_some());
    let mut parts = vec![GitStake::StaleWorktrees];
    parts.extend(stale_by_then.map(GitStake::Worktree));
    at_stake(command, Ok(parts))
}

fn deinit(command: &Command) -> Option<Risk> {
    let pathspecs = (command.verb() == "deinit").then(|| pathspecs_from(command, 1))?;
    let parts = pathspecs.map(|pathspecs| vec![GitStake::Submodules { pathspecs }]);
    at_stake(command, parts)
}
