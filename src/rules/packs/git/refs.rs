//! Rules on deleting and moving branches, tags and stashes.

use super::{Known, PACK, advice, at_stake, current_branch, texts};
use crate::model::stake::GitStake;
use crate::rules::command::Command;
use crate::rules::risk::{Risk, spelled, spelled_or};
use crate::rules::rule::{Class, Rule};
use crate::shell::Word;

pub const RULES: &[Rule] = &[
    Rule {
        id: "git.branch-delete",
        class: Class::Destructive,
        reason: "git branch -D deletes a branch even if its commits are on no other.",
        instead: "`git branch -d BRANCH`, which refuses when commits would be lost",
        examples: &["git branch -D topic", "git branch --delete topic --force"],
        near_misses: &["git branch -d topic", "git branch --list 'D*'"],
        commands: &["git branch"],
        check: |command| {
            let remotes = command.has("remotes");
            let folder = if remotes { "remotes" } else { "heads" };
            let deletes = is_forced(command, "delete", "D");

            let risk =
                deletes.then(|| at_stake(command, refs_in(folder, command.operands())))??;
            let tracking = spelled(command.operands()).filter(|_| remotes);
            let risk = risk.naming("BRANCH", command, spelled(command.operands()));
            Some(risk.advising(tracking.map(|names| format!("`git branch -dr {names}`"))))
        },
        ..PACK
    },
    Rule {
        id: "git.branch-force",
        class: Class::Destructive,
        reason: "this replaces a branch that may exist, and can strand its commits.",
        instead: "`git branch -m NEW_NAME` or `git branch NEW_NAME`, which never replace one",
        examples: &[
            "git branch -M trunk",
            "git branch -C main topic",
            "git branch -f topic HEAD",
        ],
        near_misses: &[
            "git branch -m trunk",
            "git branch fix",
            "git branch --format=%(refname)",
        ],
        commands: &["git branch"],
        check: branch_force,
        ..PACK
    },
    Rule {
        id: "git.tag-delete",
        class: Class::Destructive,
        reason: "a deleted tag has no reflog to come back from.",
        instead: "leave it, and `git tag NEW_NAME`",
        examples: &["git tag -d v1", "git tag --del v1 v2"],
        near_misses: &["git tag -l", "git tag -m -d v2"],
        commands: &["git tag"],
        check: |command| {
            let tags = command.has("delete").then(|| command.operands())?;
            at_stake(command, refs_in("tags", tags))
        },
        ..PACK
    },
    Rule {
        id: "git.tag-force",
        class: Class::Destructive,
        reason: "git tag -f replaces a tag, and a tag has no reflog to come back from.",
        instead: "`git tag NEW_NAME`",
        examples: &["git tag -f v1", "git tag -fam again v1 HEAD"],
        near_misses: &["git tag v2", "git tag -F notes/todo.md v2"],
        commands: &["git tag"],
        check: |command| {
            let name = command
                .has("force")
                .then(|| command.operands().get(..1))??;
            at_stake(command, refs_in("tags", name))
        },
        ..PACK
    },
    Rule {
        id: "git.stash-drop",
        class: Class::Destructive,
        reason: "a dropped stash may be the only copy of its work.",
        instead: "leave it, since an entry is in nobody's way; `git stash list` shows them",
        examples: &[
            "git stash drop",
            "git stash drop -q stash@{1}",
            "git stash clear",
        ],
        near_misses: &[
            "git stash list",
            "git stash push -m drop",
            "git stash -- clear",
        ],
        commands: &["git stash"],
        check: |command| {
            let drops = matches!(stash_verb(command), "drop" | "clear");

            drops.then(|| at_stake(command, Ok(vec![GitStake::Stash])))?
        },
        ..PACK
    },
    Rule {
        id: "git.update-ref",
        class: Class::Destructive,
        reason: "git update-ref moves or deletes a ref without a check.",
        instead: "`git branch NAME COMMIT`, `git branch -d BRANCH` or `git reset --keep COMMIT`",
        examples: &[
            "git update-ref -d refs/heads/topic",
            "git update-ref HEAD v1",
            "git refs delete refs/heads/topic",
        ],
        near_misses: &["git show-ref", "git update-ref -h"],
        commands: &["git update-ref", "git refs"],
        check: |command| {
            let parts =
                |names: Vec<String>| names.iter().flat_map(|it| parts_for(command, it)).collect();
            at_stake(command, updated_refs(command).map(parts))
        },
        ..PACK
    },
    Rule {
        id: "git.stash-pop",
        class: Class::Lossy,
        reason: "git stash pop drops the entry that it applies.",
        examples: &["git stash pop", "git stash branch idea"],
        near_misses: &["git stash apply", "git stash"],
        commands: &["git stash"],
        check: |command| {
            let pops = matches!(stash_verb(command), "pop" | "branch");
            pops.then(|| at_stake(command, Ok(vec![GitStake::Stash])))?
        },
        ..PACK
    },
];

/// Whether `-D` or `--delete --force` is given, and likewise for `-M` and `-C`.
fn is_forced(command: &Command, long: &str, capital: &str) -> bool {
    command.has(capital) || (command.has(long) && command.has("force"))
}

fn refs_in(folder: &str, names: &[&Word]) -> Known<Vec<GitStake>> {
    let part = |name: String| {
        if name.starts_with("@{") || name == "-" {
            Err(format!("the branch `{name}` is not known: give its name"))
        } else {
            Ok(GitStake::Ref(format!("refs/{folder}/{name}")))
        }
    };
    texts(names)?.into_iter().map(part).collect()
}

fn branch_force(command: &Command) -> Option<Risk> {
    let names = command.operands();
    let parts = if is_forced(command, "move", "M") {
        refs_in("heads", names).and_then(|mut parts| {
            if names.len() == 1 {
                let cause = "the branch to rename is not known: give both names";
                parts.push(GitStake::branch(&command.branch().ok_or(cause)?));
            }
            parts.push(GitStake::Head);
            Ok(parts)
        })
    } else if is_forced(command, "copy", "C") {
        refs_in("heads", &[names.last()?])
    } else if command.has("force") && !command.options.has_any(&["delete", "D", "list"]) {
        refs_in("heads", names.get(..1)?)
    } else {
        return None;
    };
    let risk = at_stake(command, parts)?;
    Some(risk.advising(match names {
        [name] if is_forced(command, "move", "M") => {
            advice::for_new_branch(command, "branch -m", &name.text, &[])
        }
        [old, name] if is_forced(command, "move", "M") => advice::for_new_branch(
            command,
            &format!("branch -m {}", spelled_or(&old.text, "BRANCH")),
            &name.text,
            &[],
        ),
        [from @ .., name] if is_forced(command, "copy", "C") => {
            advice::for_new_branch(command, "branch", &name.text, from)
        }
        names => advice::for_new_branch(command, "branch", &names.first()?.text, &names[1..]),
    }))
}

/// `git stash -m x drop` and `git stash -- drop` stash a file named `drop`.
fn stash_verb<'a>(command: &'a Command) -> &'a str {
    let is_operand = command.options.before_dashes != Some(0) && !command.has("message");
    if is_operand { command.verb() } else { "" }
}

/// The refs that a `git update-ref` or `git refs` writes.
pub fn updated_refs(command: &Command) -> Known<Vec<String>> {
    if command.name == "git refs" {
        let writes = matches!(command.verb(), "delete" | "update" | "rename");
        return texts(
            command
                .operands()
                .get(1..2)
                .filter(|_| writes)
                .unwrap_or_default(),
        );
    }
    if !command.has("stdin") {
        return texts(command.operands().get(..1).unwrap_or_default());
    }
    let input = command.run.stdin.as_ref();
    let input = input.ok_or("the refs are read from a pipe: spell them out")?;
    let names = input.lines().filter(|line| !line.starts_with("option"));
    let names = names.filter_map(|line| line.split(' ').nth(1));
    Ok(names.map(str::to_owned).collect())
}

fn parts_for(command: &Command, name: &str) -> Vec<GitStake> {
    match name {
        "HEAD" | "@" => current_branch(command),
        "refs/stash" => vec![GitStake::Stash],
        _ => vec![GitStake::Ref(name.to_owned())],
    }
}
