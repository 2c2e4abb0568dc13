//! The rule on narrowing a sparse checkout.

use std::path::{Path, PathBuf};

use super::{PACK, text};
use crate::git::Repo;
use crate::model::places::resolve;
use crate::model::rebuildable::is_rebuildable;
use crate::model::stake::Stake;
use crate::model::text_file;
use crate::rules::command::Command;
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Rule};

pub const RULES: &[Rule] = &[Rule {
    id: "git.sparse-checkout",
    class: Class::Destructive,
    reason: "a folder that leaves a sparse checkout is deleted with its ignored files.",
    instead: "move those files out of the folders first, or keep their folders in the checkout",
    examples: &["git sparse-checkout set src", "git sparse-checkout init"],
    near_misses: &["git sparse-checkout set docs", "git sparse-checkout list"],
    commands: &["git sparse-checkout"],
    check: |command| {
        let repo = command.repo()?;
        let lost = left_outside(command, &repo, &cone(command, &repo)?);
        Risk::if_any(lost.unwrap_or_else(|error| vec![Stake::Unknown(format!("{error:#}"))]))
    },
    ..PACK
}];

/// The folders that stay, from the top of the worktree. None when git will delete no folder.
fn cone(command: &Command, repo: &Repo) -> Option<Vec<PathBuf>> {
    let is_sparse = command.config_flag("core.sparseCheckout") == Some(true);
    let is_cone = command.options.switch("cone").unwrap_or_else(|| {
        !is_sparse || command.config_flag("core.sparseCheckoutCone") == Some(true)
    });
    let mut folders = match command.verb() {
        _ if !is_cone || command.has("dry-run") => return None,
        "set" => Vec::new(),
        "init" => current_cone(repo),
        "add" | "reapply" | "clean" if is_sparse => current_cone(repo),
        _ => return None,
    };
    // A folder that is not known is taken to leave.
    let typed = command
        .options
        .operands_from(1)
        .iter()
        .filter_map(|word| text(word).ok());
    let piped = command.run.stdin.iter().filter(|_| command.has("stdin"));
    for name in typed.chain(piped.flat_map(|text| text.lines().map(str::to_owned))) {
        let folder = resolve(&command.dir.as_ref()?.join(name));
        folders.extend(folder.strip_prefix(&repo.root).map(Path::to_owned));
    }
    Some(folders)
}

/// git lists each folder as `/a/`, and adds `!/a/*/` for one that is only on the way to another.
fn current_cone(repo: &Repo) -> Vec<PathBuf> {
    let file = text_file::read(repo.git_dir.join("info/sparse-checkout")).unwrap_or_default();
    let lines: std::collections::HashSet<_> = file.lines().collect();
    let whole = lines
        .iter()
        .filter(|line| !lines.contains(&*format!("!{line}*/")));
    whole
        .filter_map(|line| Some(line.strip_prefix('/')?.strip_suffix('/')?.into()))
        .collect()
}

fn left_outside(command: &Command, repo: &Repo, cone: &[PathBuf]) -> anyhow::Result<Vec<Stake>> {
    let stays = |folder: &Path| {
        cone.iter()
            .any(|it| it.starts_with(folder) || folder.starts_with(it))
    };
    let mut unlisted = repo.survey()?.unlisted;
    unlisted.retain(|path| {
        path.parent()
            .is_some_and(|folder| folder != Path::new("") && !stays(folder))
    });
    let mut found = repo.sort_out(&unlisted, usize::MAX)?;
    found
        .ignored
        .retain(|item| !item.path.file_name().is_some_and(is_rebuildable));
    let untracked = found.untracked.iter().filter(|_| command.verb() == "clean");
    let lost = found.ignored.iter().chain(untracked);
    Ok(lost
        .map(|item| Stake::Path(repo.root.join(&item.path)))
        .collect())
}
