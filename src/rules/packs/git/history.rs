//! Rules on rewriting history and on dropping git's own means of recovery.

use super::{PACK, at_stake};
use crate::model::stake::GitStake;
use crate::rules::command::Command;

use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Rule};

pub const RULES: &[Rule] = &[
    Rule {
        id: "git.reflog-expire",
        class: Class::Destructive,
        reason: "the reflog is the only way back to commits that are on no branch.",
        instead: "leave it, since git expires old entries by itself",
        examples: &[
            "git reflog expire --expire=now --all",
            "git reflog delete HEAD@{1}",
        ],
        near_misses: &["git reflog", "git reflog expire --dry-run --all"],
        commands: &["git reflog"],
        check: |command| {
            let drops = matches!(command.verb(), "expire" | "delete" | "drop");
            let may_be_stash = |word: &&crate::shell::Word| {
                super::text(word).map_or(true, |name| name.contains("stash"))
            };
            let stash = command.has("all") || command.operands().iter().any(may_be_stash);
            drops.then(|| unreachable(command, stash))?
        },
        ..PACK
    },
    Rule {
        id: "git.prune",
        class: Class::Destructive,
        reason: "pruning deletes dropped commits and stashes for good.",
        instead: "`git gc --no-prune`, which packs the repository and keeps them",
        examples: &[
            "git gc --prune=now",
            "git prune",
            "git -c gc.pruneExpire=now gc",
        ],
        near_misses: &[
            "git gc",
            "git gc --prune=never",
            "git prune -n",
            "git fetch --prune",
        ],
        commands: &["git gc", "git prune"],
        check: |command| {
            let prunes = command.name == "git prune" || gc_prunes(command);
            prunes.then(|| unreachable(command, false))?
        },
        ..PACK
    },
    Rule {
        id: "git.filter-history",
        class: Class::Destructive,
        reason: "this rewrites the repository's history.",
        instead: "try it in a copy from `git clone . ../COPY`",
        examples: &[
            "git filter-branch --tree-filter true HEAD",
            "git filter-repo --path src",
        ],
        near_misses: &["git filter-repo --analyze", "git log --diff-filter=D"],
        commands: &["git filter-branch", "git filter-repo"],
        check: |command| {
            let mut parts = vec![GitStake::History, GitStake::Stash, GitStake::ALL_EDITS];
            // filter-repo ends by expiring the reflogs and pruning.
            parts.extend((command.name == "git filter-repo").then_some(GitStake::Unreachable));
            let parts = if command.has("target") {
                Err("--target hides the repository: run it there".to_owned())
            } else {
                Ok(parts)
            };
            let idle = command.options.has_any(&["dry-run", "version"]);
            (!idle).then(|| at_stake(command, parts))?
        },
        ..PACK
    },
];

fn gc_prunes(command: &Command) -> bool {
    const EXPIRIES: [&str; 3] = [
        "gc.pruneExpire",
        "gc.reflogExpire",
        "gc.reflogExpireUnreachable",
    ];
    let given = |key| command.git.given(command.call, key);
    let expires = |key| given(key).is_some_and(|it| it != "never");
    let until = command.options.value("prune");
    let never = until.is_some_and(|it| it.text == "never");
    (command.has("prune") && !never) || EXPIRIES.into_iter().any(expires)
}

fn unreachable(command: &Command, stash: bool) -> Option<Risk> {
    let mut parts = vec![GitStake::Unreachable];
    parts.extend(stash.then_some(GitStake::Stash));
    (!command.has("dry-run")).then(|| at_stake(command, Ok(parts)))?
}
