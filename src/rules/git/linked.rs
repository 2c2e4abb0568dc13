//! Rules on linked worktrees and submodules.

use std::path::PathBuf;

use super::text;
use crate::places::resolve;
use crate::rules::command::Command;
use crate::rules::{Class, Hit, Rule};
use crate::stake::GitStake;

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
        check: |command| command.has("force").then(|| remove_worktree(command))?,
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
        check: |command| command.has("force").then(|| deinit(command))?,
    },
    Rule {
        id: "git.worktree-remove",
        class: Class::Lossy,
        reason: "removing a worktree deletes its ignored files.",
        instead: "",
        examples: &["git worktree remove ../other"],
        near_misses: &["git worktree add ../other"],
        commands: &["git worktree"],
        check: |command| (!command.has("force")).then(|| remove_worktree(command))?,
    },
    Rule {
        id: "git.submodule-discard",
        class: Class::Lossy,
        reason: "this drops a submodule's ignored files or edits.",
        instead: "",
        examples: &["git submodule deinit vendor"],
        near_misses: &["git submodule update --init"],
        commands: &["git submodule"],
        check: |command| match (command.verb(), command.has("force")) {
            ("update", true) => Hit::if_any(command.submodule_edits()),
            (_, true) => None,
            (_, false) => deinit(command),
        },
    },
];

fn remove_worktree(command: &Command) -> Option<Hit> {
    let name = command
        .operands()
        .get(1)
        .filter(|_| command.verb() == "remove")?;
    let path = text(name).map(|name| {
        // git first takes the name as the end of a worktree's path.
        let mut worktrees = command.facts().worktrees();
        worktrees.retain(|path| path.ends_with(&name));
        match &worktrees[..] {
            [only] => only.clone(),
            _ => resolve(&command.dir.clone().unwrap_or_default().join(name)),
        }
    });
    let earlier = command.scene.earlier.borrow();
    let moved_in = path
        .as_ref()
        .map_or(Vec::new(), |path| earlier.arrivals.stakes_in(path));
    let worktree = |path: PathBuf| vec![GitStake::Worktree(command.where_it_is_now(&path))];
    let mut hit = command.at_stake(path.map(worktree))?;
    hit.stakes.extend(moved_in);
    Some(hit)
}

fn prune_worktrees(command: &Command) -> Option<Hit> {
    let earlier = command.scene.earlier.borrow();
    let worktrees = command.facts().worktrees().into_iter();
    let stale_by_then = worktrees.filter(|root| earlier.removed(&root.join(".git")));
    let mut parts = vec![GitStake::StaleWorktrees];
    parts.extend(stale_by_then.map(GitStake::Worktree));
    command.at_stake(Ok(parts))
}

fn deinit(command: &Command) -> Option<Hit> {
    let pathspecs = (command.verb() == "deinit").then(|| command.pathspecs(1))?;
    command.at_stake(pathspecs.map(|pathspecs| vec![GitStake::Submodules { pathspecs }]))
}
