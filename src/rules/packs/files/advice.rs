//! What to run in place of an `rm -rf`, fitted to what it would delete.

use std::path::Path;

use crate::model::rebuildable::is_rebuildable;
use crate::model::text::quoted_path;
use crate::rules::command::Command;
use crate::rules::paths::Change;
use crate::rules::paths::target::{self, is_folder};
use crate::rules::risk::{spelled_for_git, spelled_paths};
use crate::rules::stashing;
use crate::shell::Word;

pub fn for_forced_delete(command: &Command, lost: &[&Change]) -> Option<String> {
    let paths: Option<Vec<_>> = lost.iter().map(|it| it.target.path()).collect();
    let Some(paths) = paths else {
        return (!command.run.is_remote())
            .then(|| "spell the path out, so that guard can see what it holds".to_owned());
    };
    let build_folder = |path: &Path| {
        let below = path.strip_prefix(command.dir.as_ref()?).ok()?;
        let folder = below
            .ancestors()
            .find(|it| it.file_name().is_some_and(is_rebuildable))?;
        let is_checkout = target::exists(&command.dir.as_ref()?.join(folder).join(".git"));
        (!is_checkout).then(|| quoted_path(folder))
    };
    if lost.iter().any(|it| command.call.is_given_work(&it.target)) {
        return Some(
            "make the move on its own, so that guard can see what the rm would take".to_owned(),
        );
    }
    if let Some(folder) = build_folder(paths.first()?)
        && paths
            .iter()
            .all(|path| build_folder(path).as_ref() == Some(&folder))
    {
        return Some(format!(
            "`rm -rf {folder}`, if the whole build folder may go"
        ));
    }
    let (present, paths): (Vec<_>, Vec<_>) = lost
        .iter()
        .zip(paths)
        .filter(|(_, path)| target::exists(path))
        .map(|(change, path)| (&change.word, path))
        .unzip();
    if present.is_empty() {
        let missing = spelled_paths(&Vec::from_iter(lost.iter().map(|it| &it.word)));
        return Some(match missing {
            Some(names) => format!("leave {names} out of the rm, since that is not there now"),
            None => "name only what is there now".to_owned(),
        });
    }
    let names = spelled_paths(&present);
    if !paths.iter().any(|path| is_folder(path)) {
        let files = names.unwrap_or("FILE...".to_owned());
        return Some(format!(
            "`rm -f {files}` on its own, since only a folder needs -r"
        ));
    }
    let names = names?;
    let by_hand = || format!("list it with `ls -R {names}`, then delete what should go by name");
    Some(by_git(command, &paths, &present).unwrap_or_else(by_hand))
}

/// `git rm` takes only what is committed, and refuses a file with edits.
fn by_git(command: &Command, paths: &[&Path], words: &[&Word]) -> Option<String> {
    let repo = command.repo()?;
    let is_committed = |path: &&Path| {
        let inside = path
            .strip_prefix(&repo.root)
            .ok()
            .filter(|it| *it != Path::new(""));
        inside.is_some_and(|it| matches!(repo.committed(it), Ok(Some(_))))
    };
    let names = spelled_for_git(words).filter(|_| paths.iter().all(is_committed))?;
    let remove = format!("`git rm -r {names}` for what git tracks");
    let changed = command.call.repos.changed_paths(&repo.root, &[]).ok()?;
    let is_named = |file: &Path| paths.iter().any(|path| file.starts_with(path));
    if !changed.iter().any(|it| is_named(&repo.root.join(it))) {
        return Some(format!("{remove}, or `rm FILE` for single files"));
    }
    let (push, rest) = (format!("push -- {names}"), format!(", then {remove}"));
    Some(stashing::advice(command, &push, &rest))
}
