//! Rules that keep guard from being switched off or emptied by accident.

mod settings;

use std::path::{Path, PathBuf};

use super::git;
use crate::config::PROJECT_FILES;
use crate::model::places::resolve;
use crate::platform::paths::typed;
use crate::rules::command::Command;
use crate::rules::paths::target::{Target, exists, path_of};
use crate::rules::paths::{Change, How};
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Rule};

const PACK: Rule = Rule {
    protects_guard: true,
    ..Rule::in_pack("guard")
};

pub const TAKE_BACK: &str = "guard.take-back";

pub const RULES: &[Rule] = &[
    Rule {
        id: "guard.config",
        class: Class::BeyondUndo,
        reason: "guard's config is the user's to change.",
        instead: "show the user the change that you propose",
        examples: &[
            "echo '{}' > .guard.json",
            "cp README.md .claude/command-guard.json",
        ],
        near_misses: &["cat .guard.json", "echo '{}' > /tmp/scratch/.guard.json"],
        check: |command| any_change(command, changes_config),
        ..PACK
    },
    Rule {
        id: "guard.hooks",
        class: Class::BeyondUndo,
        reason: "this could remove guard's hook or switch it off.",
        instead: "change other settings with the edit tool, and leave guard's entries to the user",
        examples: &[
            "guard uninstall claude",
            "echo '{\"disableAllHooks\": true}' > .claude/settings.json",
            "rm .opencode/plugins/guard.js",
            "claude plugin disable guard-mod@skills-dir",
        ],
        near_misses: &[
            "guard install claude",
            "echo '{\"model\": \"x\"}' > .claude/settings.json",
        ],
        check: |command| {
            if uninstalls(command) {
                Some(Risk::default())
            } else {
                any_change(command, changes_hooks)
            }
        },
        ..PACK
    },
    Rule {
        id: "guard.snapshots",
        class: Class::BeyondUndo,
        reason: "snapshots may be the only copy of lost work.",
        instead: "look at them with `guard list`; guard prunes old ones itself",
        examples: &[
            "guard prune",
            "guard uninstall --purge --yes",
            "guard pin k3f9a2 --remove",
            "git update-ref -d refs/guard/k3f9a2",
            "rm -r .git/refs/guard",
        ],
        near_misses: &[
            "guard list",
            "guard pin k3f9a2",
            "git show refs/guard/k3f9a2",
            "guard prune --help",
        ],
        check: |command| {
            if drops_snapshots(command) {
                Some(Risk::default())
            } else {
                any_change(command, changes_snapshots)
            }
        },
        ..PACK
    },
    Rule {
        id: TAKE_BACK,
        class: Class::Asks,
        reason: "this may take back the user's own work.",
        instead: "name only the files that you changed, after --",
        examples: &["guard undo", "guard rewind 20m", "guard redo --force"],
        near_misses: &["guard undo --dry-run", "guard rewind --help", "guard diff"],
        commands: &["guard"],
        check: |command| {
            let takes_back = ["undo", "redo", "rewind"]
                .iter()
                .any(|it| runs_guard(command, it));
            (takes_back && !command.run.is_remote()).then(Risk::default)
        },
        ..PACK
    },
];

fn any_change(command: &Command, is_harmful: fn(&Command, &Change, &Path) -> bool) -> Option<Risk> {
    let harms = |change: &Change| {
        let is_harmful = |path: &Path| is_harmful(command, change, path);
        match &change.target {
            Target::Path(path) => {
                is_harmful(path) || link_to(command, change, path).is_some_and(|it| is_harmful(&it))
            }
            Target::Within(folder) => is_harmful(&folder.join("*")),
            Target::Unknown { .. } => !command.run.is_remote() && is_harmful(path_of(&change.word)),
            Target::Device(_) => false,
        }
    };
    command.changes.iter().any(harms).then(Risk::default)
}

/// The path as typed, if links lead from it to `path`, as from a config into a dotfiles folder.
fn link_to(command: &Command, change: &Change, path: &Path) -> Option<PathBuf> {
    let link = typed(command.dir.as_ref()?, path_of(&change.word));
    (link != path && resolve(&link) == path).then_some(link)
}

/// Whether the change takes away the folder `path` with all in it. The project and what holds it
/// have a rule of their own, and can be restored.
fn removes_folder(command: &Command, change: &Change, path: &Path) -> bool {
    let removes = change.deletes() || matches!(change.how, How::MoveTo(_));
    removes && !command.call.places.project.starts_with(path) && path.is_dir()
}

fn is_scratch(command: &Command, change: &Change) -> bool {
    command.call.is_scratch(&change.target)
}

fn changes_config(command: &Command, change: &Change, path: &Path) -> bool {
    let places = command.call.places;
    let is_project_config = PROJECT_FILES
        .iter()
        .any(|name| settings::ends_with(path, name));
    let is_user_config = path.file_name() == places.user_config.file_name()
        && (path == places.user_config || path == resolve(&places.user_config));
    let holds_config = || {
        let in_project = PROJECT_FILES.map(|name| places.project.join(name));
        let mut configs = in_project.iter().chain([&places.user_config]);
        configs.any(|config| exists(config) && resolve(config).starts_with(path))
    };
    is_user_config
        || (is_project_config && !is_scratch(command, change))
        || (removes_folder(command, change, path) && holds_config())
}

fn changes_hooks(command: &Command, change: &Change, path: &Path) -> bool {
    if settings::is_settings(path, command.call.places) {
        return !is_scratch(command, change)
            && (settings::is_plugin(path) || settings::weakens(command, change, path));
    }
    removes_folder(command, change, path)
        && settings::files(command.call.places)
            .any(|file| file.starts_with(path) && settings::has_hook(&file))
}

fn changes_snapshots(command: &Command, change: &Change, path: &Path) -> bool {
    let vault = &command.call.places.vault;
    let in_refs = path
        .ancestors()
        .any(|folder| folder.ends_with(".git/refs/guard"));
    let holds_some = || {
        (vault.starts_with(path) && exists(vault))
            || (path.ends_with(".git/refs") && exists(&path.join("guard")))
    };
    path.starts_with(vault)
        || (in_refs && !is_scratch(command, change))
        || (removes_folder(command, change, path) && holds_some())
}

fn runs_guard(command: &Command, subcommand: &str) -> bool {
    command.name == "guard"
        && command.verb() == subcommand
        && !command.options.has_any(&["help", "dry-run"])
}

fn uninstalls(command: &Command) -> bool {
    let has = |is_it: fn(&str) -> bool| command.operands().iter().any(|word| is_it(&word.text));
    match command.name {
        "cargo" => command.verb() == "uninstall" && has(|package| package == "git-guard"),
        "claude" => {
            command.verb().starts_with("plugin")
                && has(|verb| matches!(verb, "uninstall" | "remove" | "disable"))
                && has(settings::is_plugin_id)
        }
        _ => runs_guard(command, "uninstall"),
    }
}

fn drops_snapshots(command: &Command) -> bool {
    let is_ours = |name: &str| name.starts_with("refs/guard/");
    match command.name {
        "git update-ref" | "git refs" => {
            let names = git::refs::updated_refs(command);
            names.map_or(command.call.text.contains("refs/guard"), |all| {
                all.iter().any(|it| is_ours(it))
            })
        }
        "git fetch" | "git push" => command.operands().iter().any(|word| {
            let writes_here = command.name == "git fetch" || command.verb() == ".";
            writes_here && word.text.split_once(':').is_some_and(|(_, to)| is_ours(to))
        }),
        _ => {
            runs_guard(command, "prune")
                || runs_guard(command, "uninstall") && command.has("purge")
                || runs_guard(command, "pin") && command.has("remove")
        }
    }
}
