//! Rules on pushes that replace or delete what a remote holds.

use super::text;
use crate::rules::command::Command;
use crate::rules::{Class, Hit, Rule};
use crate::shell::Word;
use crate::stake::GitStake;

pub const RULES: &[Rule] = &[
    Rule {
        id: "git.push-force",
        class: Class::Destructive,
        reason: "a force push replaces commits on the remote, which may be other people's.",
        instead: "`git pull --rebase`, then `git push`; or `git push origin HEAD:NEW_BRANCH`",
        examples: &[
            "git push -uf origin main",
            "git push --force-with-lease",
            "git push origin +main",
        ],
        near_misses: &[
            "git push -u origin fix-force",
            "git push --force --dry-run",
            "git push --follow-tags",
        ],
        commands: &["git push"],
        check: |command| {
            let flags = ["force", "force-with-lease", "force-if-includes"];
            let forces = command.options.has_any(&flags)
                || refspecs(command).iter().any(|it| it.starts_with('+'));
            forces.then(|| push(command))?
        },
    },
    Rule {
        id: "git.push-delete",
        class: Class::Destructive,
        reason: "this deletes branches or tags on the remote.",
        instead: "leave them to the user; `git fetch --prune` tidies the local view",
        examples: &[
            "git push origin :topic",
            "git push -d origin topic",
            "git push --prune origin",
        ],
        near_misses: &["git push origin main:topic", "git push origin :"],
        commands: &["git push"],
        check: |command| {
            let is_deletion = |refspec: &String| refspec.len() > 1 && refspec.starts_with(':');
            let deletes = command.options.has_any(&["delete", "prune"])
                || refspecs(command).iter().any(is_deletion);
            deletes.then(|| push(command))?
        },
    },
    Rule {
        id: "git.push-mirror",
        class: Class::Destructive,
        reason: "a mirror push overwrites and deletes the remote's refs, and publishes every local one.",
        instead: "`git push origin BRANCH`",
        examples: &[
            "git push --mirror origin",
            "git -c remote.origin.mirror=true push",
            "git push origin 'refs/*:refs/*'",
        ],
        near_misses: &["git push --all origin", "git push origin 'refs/tags/*'"],
        commands: &["git push"],
        check: |command| mirrors(command).then(|| push(command))?,
    },
];

fn named_remote(command: &Command) -> Option<Word> {
    let operand = command.operands().first().map(|word| (*word).clone());
    operand.or_else(|| Some(command.options.value("repo")?.to_word()))
}

/// The config key for a setting of the remote that the push goes to.
fn remote_key(command: &Command, setting: &str) -> String {
    let of_branch = |key| command.config(&format!("branch.{}.{key}", command.branch()?));
    let remote = named_remote(command)
        .map(|word| word.text)
        .or_else(|| of_branch("pushRemote"))
        .or_else(|| command.config("remote.pushDefault"))
        .or_else(|| of_branch("remote"));
    format!("remote.{}.{setting}", remote.as_deref().unwrap_or("origin"))
}

/// As typed, or else as configured for the remote.
fn refspecs(command: &Command) -> Vec<String> {
    match command.options.operands_from(1) {
        [] => command.facts().config(&remote_key(command, "push")),
        typed => typed.iter().map(|word| word.text.clone()).collect(),
    }
}

fn mirrors(command: &Command) -> bool {
    let takes_snapshots = |refspec: &String| {
        let source = refspec.trim_start_matches('+');
        let before_star = source.split_once('*').map(|(before, _)| before);
        before_star.is_some_and(|it| it.starts_with("refs/") && "refs/guard/".starts_with(it))
    };
    command.has("mirror")
        || refspecs(command).iter().any(takes_snapshots)
        || command.config_flag(&remote_key(command, "mirror")) == Some(true)
}

fn push(command: &Command) -> Option<Hit> {
    if command.has("dry-run") {
        return None;
    }
    let mirror = mirrors(command);
    // For a refspec that is not known, every tip of the remote is kept.
    let is_known = command.operands().iter().all(|word| text(word).is_ok());
    let mut refspecs = if is_known {
        refspecs(command)
    } else {
        Vec::new()
    };
    let every_ref = mirror || !is_known || command.options.has_any(&["all", "prune", "tags"]);
    if refspecs.is_empty() && !every_ref {
        refspecs.extend(command.scene.earlier.borrow().branch.clone());
    }
    let remote = named_remote(command).map(|word| text(&word)).transpose();
    command.at_stake(remote.map(|remote| {
        vec![GitStake::Remote {
            remote,
            refspecs,
            every_ref,
            mirror,
        }]
    }))
}
