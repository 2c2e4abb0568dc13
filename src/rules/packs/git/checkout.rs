//! Rules on switching branches, and the reading of `git checkout`, which also reverts paths.

use super::{Known, PACK, advice, at_stake, discarding, text};
use crate::model::stake::GitStake;
use crate::programs::options::Value;
use crate::rules::command::Command;
use crate::rules::paths::target::exists;
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Rule};
use crate::shell::Word;

pub const RULES: &[Rule] = &[
    Rule {
        id: "git.checkout-force",
        class: Class::Destructive,
        reason: "a forced switch throws away uncommitted work.",
        instead: "`git stash`, then `git checkout BRANCH`",
        examples: &[
            "git checkout -f topic",
            "git switch --discard-changes topic",
            "git checkout -f",
        ],
        near_misses: &[
            "git checkout topic",
            "git checkout -b fix-f",
            "git checkout -f README.md",
        ],
        commands: &["git checkout", "git switch"],
        check: |command| {
            let checkout = command.has("force").then(|| Checkout::of(command))?;
            let edits = checkout
                .source(command)
                .map(|it| GitStake::edits(Vec::new(), it));
            let parts = edits.map(|edits| vec![edits, GitStake::Head, GitStake::Operation]);
            let switches = checkout.paths.is_empty();
            let risk = switches.then(|| discarding(command, parts))??;
            Some(risk.advising(advice::for_switch(command, checkout.revision)))
        },
        ..PACK
    },
    Rule {
        id: "git.checkout-orphan",
        class: Class::Destructive,
        reason: "an orphan branch leaves all history behind, and is often a step to replacing it.",
        instead: "`git switch -c NAME`, or `git worktree add --orphan ../NAME`",
        examples: &["git checkout --orphan fresh", "git switch --orphan=fresh"],
        near_misses: &["git checkout -b orphan"],
        commands: &["git checkout", "git switch"],
        check: |command| {
            let name = text(&command.options.value("orphan")?.to_word());
            let parts =
                name.map(|it| vec![GitStake::Head, GitStake::ALL_EDITS, GitStake::branch(&it)]);
            at_stake(command, parts)
        },
        ..PACK
    },
    Rule {
        id: "git.checkout-reset-branch",
        class: Class::Destructive,
        reason: "this moves a branch that may exist, and can strand its commits.",
        instead: "`git switch -c NEW_NAME`, or `git switch BRANCH`",
        examples: &[
            "git checkout -B topic",
            "git switch -C topic v1",
            "git worktree add -B topic ../t",
        ],
        near_misses: &["git checkout -b topic2", "git switch -c topic2"],
        commands: &["git checkout", "git switch", "git worktree"],
        check: reset_branch,
        ..PACK
    },
    Rule {
        id: "git.overwrite-ignored",
        class: Class::Lossy,
        reason: "git overwrites an ignored file when the incoming commit has one of that name.",
        examples: &[
            "git switch topic",
            "git checkout v1",
            "git merge topic",
            "git pull",
        ],
        near_misses: &[
            "git switch -c fix",
            "git checkout README.md",
            "git merge --abort",
        ],
        commands: &[
            "git checkout",
            "git switch",
            "git merge",
            "git pull",
            "git rebase",
            "git reset",
        ],
        check: |command| {
            let revision = incoming(command)?;
            let resolves = command.facts().is_revision(&revision);
            resolves.then(|| at_stake(command, Ok(vec![GitStake::IgnoredInTheWayOf(revision)])))?
        },
        ..PACK
    },
    Rule {
        id: "git.checkout-merge",
        class: Class::Lossy,
        reason: "carrying edits to another branch by a merge can leave conflicts in their place.",
        examples: &["git checkout -m topic", "git switch --merge topic"],
        near_misses: &["git switch topic"],
        commands: &["git checkout", "git switch"],
        check: |command| {
            let merges = command.options.has_any(&["merge", "conflict"]);
            let switches = merges && Checkout::of(command).paths.is_empty();
            switches.then(|| at_stake(command, Ok(vec![GitStake::ALL_EDITS])))?
        },
        ..PACK
    },
];

/// The options that make a branch.
pub const CREATES: [&str; 3] = ["create", "force-create", "orphan"];

/// The operands of `git checkout` or `git switch`.
pub struct Checkout<'a> {
    pub revision: Option<&'a Word>,
    pub paths: &'a [&'a Word],
}

impl<'a> Checkout<'a> {
    pub fn of(command: &'a Command) -> Self {
        let creates = command.options.has_any(&CREATES);
        let count = if command.name == "git switch" || creates {
            command.operands().len()
        } else {
            revision_operands(command)
        };
        let (revisions, paths) = command.operands().split_at(count);
        Self {
            revision: revisions.first().copied(),
            paths,
        }
    }

    /// The revision that the files come from, by a name that resolves now.
    pub(super) fn source(&self, command: &Command) -> Known<Option<String>> {
        let source = self.revision.map(text).transpose()?.map(|name| {
            let is_new = !command.facts().is_revision(&name);
            let remote = is_new.then(|| command.facts().remote_branch(&name));
            match name.as_str() {
                "-" => "@{-1}".to_owned(),
                _ => remote.flatten().unwrap_or(name),
            }
        });
        Ok(source)
    }

    /// The branch that it ends on, where that is known. None when it stays on the same one.
    pub fn branch(&self, command: &Command) -> Option<Option<String>> {
        let created = CREATES.iter().find_map(|it| command.options.value(it));
        let word = created.or(self.revision.map(Value::from))?.to_word();
        let name = &word.text;
        if !word.is_known() || name == "-" || name.starts_with("@{") {
            return Some(None);
        }
        let is_valid = gix::refs::FullName::try_from(format!("refs/heads/{name}")).is_ok();
        (is_valid && name != "HEAD").then_some(Some(word.text))
    }
}

/// How many operands of `[REVISION] [--] [PATH...]` are the revision.
pub(super) fn revision_operands(command: &Command) -> usize {
    if let Some(count) = command.options.before_dashes {
        return count.min(1);
    }
    let Some(first) = command.operands().first() else {
        return 0;
    };
    let name = first.text.as_str();
    let on_disk = |name: &str| command.dir.iter().any(|dir| exists(&dir.join(name)));
    if !first.is_known() {
        // As in `src/$NAME`, or the `./` in front of what `git diff --name-only` prints.
        let in_folder = name
            .split_once('/')
            .is_some_and(|(folder, _)| !folder.is_empty() && on_disk(folder));
        let only_paths = in_folder || matches!(first.origin, crate::shell::Origin::Found(_));
        return usize::from(!only_paths && !command.has("side"));
    }
    let may_be_path =
        name.starts_with([':', '.']) || name.contains(['*', '?', '[']) || on_disk(name);
    // A lone name that is no file may be a branch that an earlier command makes or fetches.
    if !may_be_path && command.operands().len() == 1 && command.name == "git checkout" {
        return usize::from(!command.has("side"));
    }
    usize::from(!name.starts_with(':') && command.facts().is_revision(name))
}

fn reset_branch(command: &Command) -> Option<Risk> {
    let name = command.options.value("force-create")?;
    let advice = match command.name {
        "git worktree" => advice::for_new_branch(
            command,
            "worktree add -b",
            name.text,
            command.options.operands_from(1),
        ),
        _ => advice::for_new_branch(command, "switch -c", name.text, command.operands()),
    };
    let name = text(&name.to_word());
    let parts = name.and_then(|name| {
        let mut parts = vec![GitStake::branch(&name)];
        if command.name != "git worktree" {
            let source = Checkout::of(command).source(command)?;
            parts.push(GitStake::Head);
            parts.extend(source.map(|source| GitStake::edits(Vec::new(), Some(source))));
        }
        Ok(parts)
    });
    Some(at_stake(command, parts)?.advising(advice))
}

/// The revision whose files the command brings into the worktree, as far as it has been fetched.
fn incoming(command: &Command) -> Option<String> {
    let resumes = ["abort", "skip", "continue", "quit"];
    if command.options.has_any(&resumes) {
        return None;
    }
    match (command.name, command.operands()) {
        ("git reset", [revision]) if command.options.has_any(&["keep", "merge"]) => {
            text(revision).ok()
        }
        ("git reset", _) => None,
        ("git checkout" | "git switch", _) => {
            let checkout = Checkout::of(command);
            let switches = checkout.paths.is_empty();
            switches.then(|| checkout.source(command).ok())??
        }
        ("git pull", [remote, branch, ..]) => Some(format!("{}/{}", remote.text, branch.text)),
        ("git pull", _) | (_, []) => Some("@{upstream}".to_owned()),
        (_, [revision, ..]) => text(revision).ok(),
    }
}
