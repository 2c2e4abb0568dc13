//! Which deletes are a routine clean-up of what a build or an install makes again.

use std::ffi::OsStr;
use std::path::Path;

use crate::model::places::worktree_of;
use crate::model::rebuildable::{
    is_lock_file, is_proven, is_rebuildable, is_report_folder, is_tool_cache, is_tool_made,
    is_tools_file,
};
use crate::rules::command::Command;
use crate::rules::paths::Change;
use crate::rules::paths::find::Search;
use crate::rules::paths::target::{self, Target};
use crate::shell::{Origin, Word};

pub fn search_of(word: &Word) -> Option<Search<'_>> {
    match &word.origin {
        Origin::Found(find) => Some(Search::parse(&find.args)),
        _ => None,
    }
}

/// The path or the glob as it was typed, unless that leaves open where it leads.
fn spelled_out<'a>(command: &Command, change: &'a Change) -> Option<&'a Path> {
    let typed = match &change.word.origin {
        Origin::Literal => target::path_of(&change.word),
        Origin::Glob(glob) if !command.call.policy.strict => Path::new(glob),
        _ => return None,
    };
    (!target::climbs(typed)).then_some(typed)
}

/// Whether the command names a folder of a project that has a rebuildable name.
pub fn names_rebuildable(command: &Command, change: &Change) -> bool {
    let has_name = |path: &Path| path.file_name().is_some_and(is_rebuildable);
    let is_named = spelled_out(command, change).is_some_and(has_name)
        || search_of(&change.word)
            .is_some_and(|search| search.selects_only_folders(is_rebuildable));
    // `dist/` can be a link to something else, and `build` can be a checkout.
    let is_output = |path: &Path| has_name(path) && !target::exists(&path.join(".git"));
    is_named
        && change
            .target
            .path()
            .is_none_or(|path| is_output(path) && may_go(command, path))
}

/// Outside a project, `build` is as likely to be someone's work as any other folder.
fn may_go(command: &Command, path: &Path) -> bool {
    let places = command.call.places;
    let is_project = |root: &Path| path.starts_with(root) && !places.home.starts_with(root);
    let is_in_a_project = || {
        is_project(&places.project)
            || is_project(&places.cwd)
            || path.parent().and_then(worktree_of).is_some_and(is_project)
            || (path.starts_with(&places.project) && is_proven(path))
    };
    !command.call.steps.borrow().given_work.has_within(path)
        && (!target::exists(path) || is_in_a_project())
}

/// Whether it is a lock file, or a cache that git does not track. Those may go with a rebuildable folder.
pub fn is_lock_or_cache(command: &Command, change: &Change) -> bool {
    let Some((typed, path)) = spelled_out(command, change).zip(change.target.path()) else {
        return false;
    };
    let is_cache =
        |name: &OsStr| is_tool_cache(name) || is_report_folder(name) || is_cache_file(name);

    let has_fitting_name = |spelling: &Path| {
        if is_lock_file(spelling) {
            !spelling.is_dir()
        } else {
            spelling.file_name().is_some_and(is_cache) && !command.call.repos.tracks(path)
        }
    };
    !command.call.policy.strict
        && has_fitting_name(typed)
        && has_fitting_name(path)
        && may_go(command, path)
}

/// A folder that is only called `cache` can be source.
fn is_cache_file(name: &OsStr) -> bool {
    let text = name.to_string_lossy();
    is_tools_file(name, false)
        || (text.starts_with('.') && text.ends_with("cache"))
        || [".egg-info", ".tsbuildinfo"]
            .iter()
            .any(|ending| text.ends_with(ending))
}

fn is_ignored(command: &Command, path: &Path) -> bool {
    command.call.repos.ignores(path, target::is_folder(path)) == Some(true)
}

/// Whether git ignores the file, and its name or its folder shows that a tool made it.
pub fn is_ignored_by_product(command: &Command, file: &Path) -> bool {
    // These are models, maps and data sets too.
    let may_be_data = ["obj", "map", "test"]
        .iter()
        .any(|it| file.extension() == Some(it.as_ref()));
    let is_made = |root: &Path| {
        let mut folders = file.ancestors().skip(1).take_while(|it| *it != root);
        (!may_be_data && file.strip_prefix(root).is_ok_and(is_tool_made)) || folders.any(is_proven)
    };
    is_ignored(command, file)
        && command
            .call
            .repos
            .owning(file)
            .is_some_and(|repo| is_made(&repo.root))
}

/// Whether a `find` asks for by-products by their names, and git ignores all that it finds.
pub fn finds_only_by_products(command: &Command, search: &Search<'_>) -> bool {
    let is_by_product = |pattern: &str| {
        // As in `*.py[co]`.
        let (start, endings) = pattern
            .strip_suffix(']')
            .and_then(|it| it.rsplit_once('['))
            .unwrap_or((pattern, ""));
        let has_name = |name: &str| is_tool_made(Path::new(name));
        has_name(pattern)
            || (!endings.is_empty()
                && endings
                    .chars()
                    .all(|last| has_name(&format!("{start}{last}"))))
    };
    if command.call.policy.strict
        || command.run.is_remote()
        || !search.selects_only_names(is_by_product)
    {
        return false;
    }
    let roots: Vec<_> = search
        .roots()
        .iter()
        .map(|root| command.locate(root, target::Reach::Content))
        .collect();
    let is_in_repository = |root: &Target| {
        root.path().is_some_and(|it| worktree_of(it).is_some()) && !command.call.is_given_work(root)
    };
    let mut found = command.changes.iter().filter(|it| it.deletes()).peekable();

    // With nothing there yet, an earlier step may still make some.
    let would_be_ignored = |pattern: &&str| {
        let name = pattern.replace(['*', '?'], "x").replace(['[', ']'], "");
        let ignores_name = |root: &Target| {
            root.path()
                .is_some_and(|root| is_ignored(command, &root.join(&name)))
        };
        pattern.ends_with(']') || is_rebuildable(pattern.as_ref()) || roots.iter().all(ignores_name)
    };
    roots.iter().all(is_in_repository)
        && (found.peek().is_some() || search.wanted_patterns().iter().all(would_be_ignored))
        && found.all(|change| match &change.target {
            Target::Path(path) | Target::Within(path) => is_ignored(command, path),
            // The search ran out of time. `files.rm-rebuildable` then asks the person.
            Target::Unknown { .. } => true,
            Target::Device(_) => false,
        })
}
