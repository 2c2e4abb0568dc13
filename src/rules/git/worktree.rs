//! Rules on resetting and cleaning the worktree and the index.

use super::{Known, edits, text};
use crate::rules::advice::spelled;
use crate::rules::command::Command;
use crate::rules::{Class, Hit, Rule};
use crate::stake::GitStake;

pub const RULES: &[Rule] = &[
    Rule {
        id: "git.reset-hard",
        class: Class::Destructive,
        reason: "git reset --hard throws away uncommitted work.",
        instead: "`git stash`",
        examples: &["git reset --hard", "git reset -q HEAD~1 --har", "git nuke"],
        near_misses: &["git reset --soft HEAD~1", "git reset -- --hard"],
        commands: &["git reset"],
        check: |command| command.has("hard").then(|| reset_hard(command))?,
    },
    Rule {
        id: "git.clean",
        class: Class::Destructive,
        reason: "git clean deletes files that git has no copy of.",
        instead: "preview with `git clean -nd`, or `git stash --include-untracked`",
        examples: &[
            "git clean -fd",
            "git -c clean.requireForce=no clean",
            "git clean -fe -n",
        ],
        near_misses: &["git clean -fdn", "git clean -d"],
        commands: &["git clean"],
        check: |command| {
            let runs = !command.has("dry-run")
                && (command.has("force")
                    || (command.has("interactive") && command.run.stdin.is_some())
                    || command.config_flag("clean.requireForce") == Some(false));
            let hit = runs.then(|| command.cleaning(cleaned(command)))??;
            let flag = ["x", "X"].into_iter().find(|flag| command.has(flag));
            Some(hit.advising(flag.map(|flag| {
                format!("preview with `git clean -nd{flag}`, then delete what should go by name")
            })))
        },
    },
    Rule {
        id: "git.abort",
        class: Class::Lossy,
        reason: "abandoning a merge or rebase drops the conflicts resolved so far.",
        instead: "",
        examples: &[
            "git rebase --abort",
            "git cherry-pick --skip",
            "git reset --merge",
        ],
        near_misses: &["git rebase --continue", "git merge -m --abort topic"],
        commands: &[
            "git am",
            "git cherry-pick",
            "git merge",
            "git rebase",
            "git reset",
            "git revert",
        ],
        check: |command| {
            let aborts = command.options.has_any(&["abort", "skip", "merge"]);
            aborts.then(|| {
                command.discarding(Ok(vec![GitStake::Operation, edits(Vec::new(), None)]))
            })?
        },
    },
    Rule {
        id: "git.unstage",
        class: Class::Lossy,
        reason: "unstaging drops content that is only in the index.",
        instead: "",
        examples: &[
            "git reset",
            "git restore --staged .",
            "git rm --cached src/util.rs",
        ],
        near_misses: &["git reset --soft HEAD~1", "git rm -n --cached src/util.rs"],
        commands: &[
            "git mv",
            "git read-tree",
            "git reset",
            "git restore",
            "git rm",
        ],
        check: |command| {
            let pathspecs = match command.name {
                "git reset" if !command.options.has_any(&["hard", "soft", "merge"]) => {
                    command.pathspecs(command.revision_operands())
                }
                "git restore" if command.has("staged") && !command.has("worktree") => {
                    command.pathspecs(0)
                }
                "git rm" if command.has("cached") && !command.has("dry-run") => {
                    command.pathspecs(0)
                }
                "git read-tree" if !command.options.has_any(&["u", "dry-run", "index-output"]) => {
                    Ok(Vec::new())
                }
                "git mv" if command.has("force") && !command.has("dry-run") => {
                    let pathspecs = command.pathspecs(0);
                    return command.at_stake(
                        pathspecs.map(|pathspecs| vec![GitStake::Tracked { pathspecs }]),
                    );
                }
                _ => return None,
            };
            let pathspecs = pathspecs.unwrap_or_default();
            command.at_stake(Ok(vec![GitStake::Staged { pathspecs }]))
        },
    },
    Rule {
        id: "git.apply-reverse",
        class: Class::Lossy,
        reason: "applying a patch in reverse takes edits out.",
        instead: "",
        examples: &["git diff | git apply -R"],
        near_misses: &["git apply fix.patch", "git apply -R --check fix.patch"],
        commands: &["git apply"],
        check: |command| {
            let reverses = command.has("reverse") && !command.has("dry-run");
            reverses.then(|| command.at_stake(Ok(vec![edits(Vec::new(), None)])))?
        },
    },
];

fn reset_hard(command: &Command) -> Option<Hit> {
    let revision = command.operands().first();
    let revision = revision.filter(|word| !matches!(&*word.text, "HEAD" | "@"));
    let parts = revision
        .map(|word| text(word))
        .transpose()
        .and_then(|source| {
            let moves = source.is_some();
            let mut parts = vec![edits(Vec::new(), source), GitStake::Operation];
            if moves {
                parts.extend(command.current_branch()?);
            }
            Ok(parts)
        });
    let revision = revision.and_then(|word| spelled(&[word]));
    let advice = revision.map(|to| format!("`git stash`, or `git reset --keep {to}`"));
    Some(command.discarding(parts)?.advising(advice))
}

fn cleaned(command: &Command) -> Known<Vec<GitStake>> {
    let mut pathspecs = command.pathspecs(0)?;
    if pathspecs.is_empty() {
        pathspecs.push(".".to_owned());
    }
    let nested = command.options.count("force") > 1;
    let mut parts = Vec::new();
    // With `-X`, a pattern from `-e` marks more files as ignored, and so to be deleted.
    if !command.has("X") || command.has("exclude") {
        let pathspecs = pathspecs.clone();
        parts.push(GitStake::Untracked { pathspecs, nested });
    }
    if command.options.has_any(&["x", "X"]) {
        parts.push(GitStake::Ignored { pathspecs, nested });
    }
    Ok(parts)
}
