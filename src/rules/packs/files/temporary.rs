//! Which folders hold only temporary or cached files, so that `rm -rf` of them is ordinary work.

use std::path::Path;

use crate::git::Repo;
use crate::model::rebuildable::{is_plain_word, is_proven};
use crate::model::rebuildable::{is_rebuildable, is_report_folder, is_tool_cache};
use crate::programs::is_in;
use crate::rules::command::Command;
use crate::rules::paths::Change;
use crate::rules::paths::target::exists;
use crate::shell::Origin;

const TEMPORARY: &str = "tmp temp .tmp scratch";
/// A cache that is larger is made again sooner than it is saved.
const MOST_ENTRIES: usize = 2000;
const MOST_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// Nothing makes them again.
    Temporary,
    /// Their folder is one that only a tool writes to.
    Cached,
    /// The same call made the folder, so there is nothing in it yet.
    New,
}

/// None when what the change deletes may be work.
pub fn contents(command: &Command, change: &Change) -> Option<Contents> {
    let (call, path) = (command.call, change.target.path()?);
    if call.policy.strict || call.is_given_work(&change.target) {
        return None;
    }
    if !exists(path) {
        let steps = call.steps.borrow();
        let is_new = steps.moved.is_empty() && steps.made.around(path).is_some();
        return is_new.then_some(Contents::New);
    }
    if matches!(change.word.origin, Origin::Glob(_)) {
        return None;
    }
    let holds_no_worktree = |folder: &&Path| !call.work_folders().any(|it| it.starts_with(folder));
    let mut folders = path.ancestors().take_while(holds_no_worktree);
    folders.find_map(|folder| {
        let contents = by_name(folder)?;
        is_ignored(&*call.repos.owning(folder)?, folder, path)
            .ok()?
            .then_some(contents)
    })
}

fn by_name(folder: &Path) -> Option<Contents> {
    let name = folder.file_name()?;

    // `build` can be a checkout.
    if exists(&folder.join(".git")) {
        None
    } else if is_in(TEMPORARY, &name.to_string_lossy())
        || is_report_folder(name)
        || (is_plain_word(name) && !is_proven(folder))
    {
        Some(Contents::Temporary)
    } else {
        let is_cache =
            is_rebuildable(name) || is_tool_cache(name) || folder.join("CACHEDIR.TAG").is_file();
        is_cache.then_some(Contents::Cached)
    }
}

/// A rule such as `tmp/*` ignores the folder as well as `tmp/` does, but for what it makes exceptions of.
fn is_ignored(repo: &Repo, folder: &Path, target: &Path) -> anyhow::Result<bool> {
    let is_folder = target.is_dir();
    let (folder, target) = (
        folder.strip_prefix(&repo.root)?,
        target.strip_prefix(&repo.root)?,
    );
    Ok(repo.matches_ignore_rule(&folder.join("any-file"), false)?
        && (target == folder || repo.matches_ignore_rule(target, is_folder)?)
        && !repo.tracks_at_or_below(target)?)
}

pub fn is_worth_saving(command: &Command, change: &Change) -> bool {
    match contents(command, change) {
        Some(Contents::Temporary) => true,
        Some(Contents::Cached) => change.target.path().is_some_and(is_small),
        Some(Contents::New) | None => false,
    }
}

fn is_small(path: &Path) -> bool {
    let (mut pending, mut entries, mut bytes) = (vec![path.to_owned()], 0, 0);
    while let Some(path) = pending.pop() {
        let Ok(meta) = path.symlink_metadata() else {
            continue;
        };
        let inside = meta.is_dir().then(|| path.read_dir().ok()).flatten();
        pending.extend(
            inside
                .into_iter()
                .flatten()
                .flatten()
                .take(MOST_ENTRIES)
                .map(|it| it.path()),
        );
        (entries, bytes) = (entries + 1, bytes + meta.len());
        if entries + pending.len() > MOST_ENTRIES || bytes > MOST_BYTES {
            return false;
        }
    }
    true
}
