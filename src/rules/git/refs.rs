//! Rules on deleting and moving branches, tags and stashes.

use super::{Known, branch_ref, text, texts};
use crate::rules::advice::spelled;
use crate::rules::command::Command;
use crate::rules::{Class, Hit, Rule};
use crate::shell::Word;
use crate::stake::GitStake;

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
            let folder = if command.has("remotes") {
                "remotes"
            } else {
                "heads"
            };
            let deletes = is_forced(command, "delete", "D");
            let put_away = &command.scene.earlier.borrow().on_branches;
            let hit = deletes
                .then(|| command.dropping(refs_in(folder, command.operands()), put_away))??;
            Some(hit.naming("BRANCH", command, command.operands()))
        },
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
            let tags = command
                .has("delete")
                .then(|| refs_in("tags", command.operands()))?;
            command.at_stake(tags)
        },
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
                .operands()
                .get(..1)
                .filter(|_| command.has("force"))?;
            command.at_stake(refs_in("tags", name))
        },
    },
    Rule {
        id: "git.stash-drop",
        class: Class::Destructive,
        reason: "a dropped stash may be the only copy of its work.",
        instead: "leave it, or `git stash pop` to apply it",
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
            let put_away = &command.scene.earlier.borrow().stashed;
            drops.then(|| command.dropping(Ok(vec![GitStake::Stash]), put_away))?
        },
    },
    Rule {
        id: "git.update-ref",
        class: Class::Destructive,
        reason: "git update-ref moves or deletes a ref without a check.",
        instead: "`git branch NAME COMMIT`, `git branch -d BRANCH` or `git reset --keep COMMIT`",
        examples: &[
            "git update-ref -d refs/heads/topic",
            "git update-ref HEAD v1",
        ],
        near_misses: &["git show-ref", "git update-ref -h"],
        commands: &["git update-ref"],
        check: |command| {
            let parts = updated_refs(command).and_then(|names| {
                let parts: Known<Vec<_>> =
                    names.iter().map(|name| parts_for(command, name)).collect();
                Ok(parts?.concat())
            });
            command.at_stake(parts)
        },
    },
    Rule {
        id: "git.stash-pop",
        class: Class::Lossy,
        reason: "git stash pop drops the entry that it applies.",
        instead: "",
        examples: &["git stash pop", "git stash branch idea"],
        near_misses: &["git stash apply", "git stash"],
        commands: &["git stash"],
        check: |command| {
            let pops = matches!(stash_verb(command), "pop" | "branch");
            pops.then(|| command.at_stake(Ok(vec![GitStake::Stash])))?
        },
    },
    Rule {
        id: "git.fetch-force",
        class: Class::Lossy,
        reason: "a forced fetch into a local branch can strand its commits.",
        instead: "",
        examples: &[
            "git fetch origin +main:topic",
            "git fetch -f origin main:refs/heads/topic",
        ],
        near_misses: &["git fetch --force", "git fetch origin main:topic"],
        commands: &["git fetch"],
        check: |command| {
            let forced = command.options.operands_from(1).iter().filter_map(|word| {
                let refspec = text(word).ok().filter(|it| !it.contains('*'))?;
                let (from, to) = refspec.split_once(':')?;
                let forced = (from.starts_with('+') || command.has("force")) && !to.is_empty();
                forced.then(|| branch_ref(to.trim_start_matches("refs/heads/")))
            });
            command.at_stake(Ok(forced.collect()))
        },
    },
    Rule {
        id: "git.fetch-prune-tags",
        class: Class::Lossy,
        reason: "this deletes the tags that the remote does not have.",
        instead: "",
        examples: &["git fetch --prune --prune-tags", "git fetch -pP origin"],
        near_misses: &["git fetch --prune", "git fetch --tags"],
        commands: &["git fetch"],
        check: |command| {
            let prunes = command.has("prune-tags") && !command.has("dry-run");
            let tags = prunes.then(|| command.facts().tags())?;
            command.at_stake(Ok(tags.into_iter().map(GitStake::Ref).collect()))
        },
    },
];

/// Whether `-D` or `--delete --force` is given, and likewise for `-M` and `-C`.
fn is_forced(command: &Command, long: &str, capital: &str) -> bool {
    command.has(capital) || (command.has(long) && command.has("force"))
}

fn refs_in(folder: &str, names: &[&Word]) -> Known<Vec<GitStake>> {
    let part = |name: String| match name.starts_with("@{") || name == "-" {
        true => Err(format!("the branch `{name}` is not known: give its name")),
        false => Ok(GitStake::Ref(format!("refs/{folder}/{name}"))),
    };
    texts(names)?.into_iter().map(part).collect()
}

fn branch_force(command: &Command) -> Option<Hit> {
    let names = command.operands();
    let parts = if is_forced(command, "move", "M") {
        refs_in("heads", names).and_then(|mut parts| {
            if names.len() == 1 {
                let cause = "the branch to rename is not known: give both names";
                parts.push(branch_ref(&command.branch().ok_or(cause)?));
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
    let hit = command.dropping(parts, &command.scene.earlier.borrow().on_branches)?;
    let renamed = spelled(names).filter(|_| is_forced(command, "move", "M"));
    Some(hit.advising(
        renamed.map(|names| format!("`git branch -m {names}`, which never replaces one")),
    ))
}

/// `git stash -m x drop` and `git stash -- drop` stash a file named `drop`.
fn stash_verb<'a>(command: &'a Command) -> &'a str {
    let is_operand = command.options.before_dashes != Some(0) && !command.has("message");
    if is_operand { command.verb() } else { "" }
}

/// The refs that a `git update-ref` writes.
pub fn updated_refs(command: &Command) -> Known<Vec<String>> {
    if !command.has("stdin") {
        return texts(command.operands().get(..1).unwrap_or_default());
    }
    let input = command.run.stdin.as_ref();
    let input = input.ok_or("the refs are read from a pipe: spell them out")?;
    let names = input.lines().filter(|line| !line.starts_with("option"));
    let names = names.filter_map(|line| line.split(' ').nth(1));
    Ok(names.map(str::to_owned).collect())
}

fn parts_for(command: &Command, name: &str) -> Known<Vec<GitStake>> {
    match name {
        "HEAD" | "@" => command.current_branch(),
        "refs/stash" => Ok(vec![GitStake::Stash]),
        _ => Ok(vec![GitStake::Ref(name.to_owned())]),
    }
}
