//! Rules on switching branches, and the reading of `git checkout`, which also reverts paths.

use super::{Known, branch_ref, edits, text};
use crate::rules::command::Command;
use crate::rules::options::Value;
use crate::rules::target::{self, is_known};
use crate::rules::{Class, Hit, Rule};
use crate::shell::Word;
use crate::stake::GitStake;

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
            let parts = checkout.source(command).map(|source| {
                vec![
                    edits(Vec::new(), source),
                    GitStake::Head,
                    GitStake::Operation,
                ]
            });
            let hit = checkout
                .paths
                .is_empty()
                .then(|| command.discarding(parts))??;
            Some(hit.naming("BRANCH", command, checkout.revision.as_slice()))
        },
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
                name.map(|it| vec![GitStake::Head, edits(Vec::new(), None), branch_ref(&it)]);
            command.at_stake(parts)
        },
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
    },
    Rule {
        id: "git.overwrite-ignored",
        class: Class::Lossy,
        reason: "git overwrites an ignored file when the incoming commit has one of that name.",
        instead: "",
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
        ],
        check: |command| {
            let revision = incoming(command)?;
            let resolves = command.facts().is_revision(&revision);
            resolves.then(|| command.at_stake(Ok(vec![GitStake::IgnoredInTheWayOf(revision)])))?
        },
    },
    Rule {
        id: "git.checkout-merge",
        class: Class::Lossy,
        reason: "carrying edits to another branch by a merge can leave conflicts in their place.",
        instead: "",
        examples: &["git checkout -m topic", "git switch --merge topic"],
        near_misses: &["git switch topic"],
        commands: &["git checkout", "git switch"],
        check: |command| {
            let merges = command.options.has_any(&["merge", "conflict"]);
            let switches = merges && Checkout::of(command).paths.is_empty();
            switches.then(|| command.at_stake(Ok(vec![edits(Vec::new(), None)])))?
        },
    },
];

/// The operands of `git checkout` or `git switch`.
pub struct Checkout<'a> {
    pub revision: Option<&'a Word>,
    pub paths: &'a [&'a Word],
}

impl<'a> Checkout<'a> {
    pub fn of(command: &'a Command) -> Self {
        let creates = command
            .options
            .has_any(&["create", "force-create", "orphan"]);
        let count = match command.name == "git switch" || creates {
            true => command.operands().len(),
            false => command.revision_operands(),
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

    /// The branch that it ends on.
    pub fn branch(&self, command: &Command) -> Option<Known<String>> {
        let mut created = ["create", "force-create", "orphan"].into_iter();
        let created = created.find_map(|option| command.options.value(option));
        let word = created.or(self.revision.map(Value::from))?.to_word();
        let name = &word.text;
        if !is_known(&word) || name == "-" || name.starts_with("@{") {
            return Some(Err(format!(
                "the branch `{name}` is not known: give its name"
            )));
        }
        let is_valid = gix::refs::FullName::try_from(format!("refs/heads/{name}")).is_ok();
        (is_valid && name != "HEAD").then_some(Ok(word.text))
    }
}

impl Command<'_> {
    /// How many operands of `[REVISION] [--] [PATH...]` are the revision.
    pub(super) fn revision_operands(&self) -> usize {
        if let Some(count) = self.options.before_dashes {
            return count.min(1);
        }
        let Some(first) = self.operands().first() else {
            return 0;
        };
        let name = first.text.as_str();
        let on_disk = |name: &str| {
            self.dir
                .as_ref()
                .is_some_and(|dir| target::exists(&dir.join(name)))
        };
        if !is_known(first) {
            // As in `src/$NAME`, or the `./` in front of what `git diff --name-only` prints.
            let in_folder = name
                .split_once('/')
                .is_some_and(|(folder, _)| !folder.is_empty() && on_disk(folder));
            let only_paths = in_folder || matches!(first.origin, crate::shell::Origin::Found(_));
            return usize::from(!only_paths && !self.has("side"));
        }
        let may_be_path =
            name.starts_with([':', '.']) || name.contains(['*', '?', '[']) || on_disk(name);
        // A lone name that is no file may be a branch that an earlier command makes or fetches.
        if !may_be_path && self.operands().len() == 1 && self.name == "git checkout" {
            return usize::from(!self.has("side"));
        }
        usize::from(!name.starts_with(':') && self.facts().is_revision(name))
    }
}

fn reset_branch(command: &Command) -> Option<Hit> {
    let name = text(&command.options.value("force-create")?.to_word());
    let parts = name.and_then(|name| {
        let mut parts = vec![branch_ref(&name)];
        if command.name != "git worktree" {
            let source = Checkout::of(command).source(command)?;
            parts.push(GitStake::Head);
            parts.extend(source.map(|source| edits(Vec::new(), Some(source))));
        }
        Ok(parts)
    });
    command.dropping(parts, &command.scene.earlier.borrow().on_branches)
}

/// The revision whose files the command brings into the worktree, as far as it has been fetched.
fn incoming(command: &Command) -> Option<String> {
    if command
        .options
        .has_any(&["abort", "skip", "continue", "quit"])
    {
        return None;
    }
    match (command.name, command.operands()) {
        ("git checkout" | "git switch", _) => {
            let checkout = Checkout::of(command);
            checkout
                .paths
                .is_empty()
                .then(|| checkout.source(command).ok())??
        }
        ("git pull", [remote, branch, ..]) => Some(format!("{}/{}", remote.text, branch.text)),
        ("git pull", _) | (_, []) => Some("@{upstream}".to_owned()),
        (_, [revision, ..]) => text(revision).ok(),
    }
}
