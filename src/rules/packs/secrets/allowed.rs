//! Ordinary work on a secret file that shows and loses nothing. Strict mode allows none of it.

use std::path::{Path, PathBuf};

use super::secret_at;
use crate::git::facts::sibling_worktrees;
use crate::model::places::worktree_of;
use crate::platform::paths::typed;
use crate::rules::command::Command;
use crate::rules::effects::copy;
use crate::rules::paths::target::{self, Reach, exists};
use crate::secrets::is_template;
use crate::shell::Word;

/// Whether it prints at most a number or a file's name.
pub fn only_counts(command: &Command) -> bool {
    let counts = match command.name {
        "wc" => !command.args.iter().any(|it| it.text.starts_with("--f")),
        "grep" | "git grep" | "rg" => {
            command.has("no-lines") && !command.options.has_any(&["file", "json"])
        }
        _ => false,
    };
    counts && !command.call.policy.strict
}

/// Whether it is a `cp` that replaces no secret, and makes each from a template or from a file of
/// the same name in another worktree.
pub fn copies_onto_nothing(command: &Command) -> bool {
    if command.name != "cp" || command.call.policy.strict {
        return false;
    }
    let Some(dir) = &command.dir else {
        return false;
    };
    let Some((destination, sources)) = copy::arguments(command) else {
        return false;
    };
    let named = placed(&typed(dir, &destination.text));
    let into_folder = named.is_dir() || sources.len() > 1 || destination.text.ends_with(['/', '.']);
    let is_allowed = |source: &&Word| {
        let from = placed(&typed(dir, &source.text));
        let to = match from.file_name() {
            Some(name) if into_folder => named.join(name),
            _ => named.clone(),
        };
        let replaces_nothing = !exists(&to)
            || command.has("no-clobber")
            || command.run.absent.as_deref().map(placed) == Some(placed(&to));
        let is_fit = match secret_at(command, &from) {
            Some(_) => is_same_file_of_sibling(command, &from, &placed(&to)),
            None if secret_at(command, &to).is_none() => return source.is_known(),
            None => is_template(&from),
        };
        source.is_known() && is_fit && replaces_nothing
    };
    // Through a link, a later change to the secret would land in the template.
    let copies = !command.options.has_any(&["link", "parents"]);
    copies && destination.is_known() && !sources.is_empty() && sources.iter().all(is_allowed)
}

/// A worktree's `.env` may itself be a link.
fn placed(path: &Path) -> PathBuf {
    target::place(path, Reach::Entry)
}

fn is_same_file_of_sibling(command: &Command, from: &Path, to: &Path) -> bool {
    let Some(root) = worktree_of(from) else {
        return false;
    };

    let mut siblings = sibling_worktrees(root);
    let added = &command.call.steps.borrow().new_worktrees;
    let added_here = added
        .iter()
        .filter(|(by, _)| by == root || siblings.contains(by));
    siblings.extend(added_here.map(|(_, new)| new.clone()).collect::<Vec<_>>());
    // A worktree can lie inside another.
    let is_in = |sibling: &PathBuf| {
        to.starts_with(sibling) && (sibling.starts_with(root) || !to.starts_with(root))
    };
    from.file_name() == to.file_name() && siblings.iter().any(|it| it != root && is_in(it))
}
