//! What `cp`, `mv`, `install`, `ln` and `rsync` replace.

use std::path::{Path, PathBuf};

use crate::programs::options::Value;
use crate::rules::command::Command;
use crate::rules::paths::target::{self, Reach, Target, exists};
use crate::rules::paths::{Change, How};
use crate::shell::{Origin, Word, glob};

/// How many entries of a copied folder are compared with the destination.
const BUDGET: usize = 10_000;

pub fn changes(command: &Command) -> Vec<Change> {
    let options = &command.options;
    let needs_force = matches!(command.name, "ln" | "git mv");
    let idle = options.has_any(&["dry-run", "directory"]);
    let Some((destination, sources)) = arguments(command).filter(|_| !idle) else {
        return Vec::new();
    };
    let keeps = options.has("no-clobber") || (needs_force && !options.has("force"));
    let moves = matches!(command.name, "mv" | "git mv") || options.has("remove-source-files");
    let mut changes = Vec::new();
    if !keeps && matches!(destination.origin, Origin::Found(_)) {
        changes = command.change(How::Overwrite, Reach::Content, [&destination]);
    }
    for source in sources {
        let from = match host_of(command, source) {
            Some(_) => vec![Target::Path(target::path_of(source).to_owned())],
            None => command.targets(source, Reach::Tree),
        };
        for from in from {
            let to = landing(command, source, &from, &destination, sources.len());
            // rsync's `--ignore-existing` keeps files from being overwritten, and not from being deleted.
            let (how, replaced) = if command.has("delete") {
                (How::DeleteTree, vec![to.clone()])
            } else if keeps {
                (How::Alter, vec![to.clone()])
            } else if matches!(source.origin, Origin::Glob(_)) && !from.may_exist() {
                (How::Overwrite, matching(command, &to))
            } else {
                (How::Overwrite, replaced(command, &from, &to))
            };
            changes.extend(replaced.into_iter().map(|target| Change {
                how: how.clone(),
                target,
                word: destination.clone(),
            }));
            changes.extend(moves.then(|| Change {
                how: How::MoveTo(to),
                target: from,
                word: (*source).clone(),
            }));
        }
    }
    changes
}

/// The destination and the sources.
pub fn arguments<'a>(command: &'a Command) -> Option<(Word, &'a [&'a Word])> {
    match command.options.value("target-directory") {
        Some(folder) => Some((Value::to_word(folder), command.operands())),
        None => {
            let (last, sources) = command.operands().split_last()?;
            Some(((*last).clone(), sources))
        }
    }
}

/// The machine that an rsync operand such as `host:path` is on.
pub fn host_of<'a>(command: &Command, word: &'a Word) -> Option<&'a str> {
    let (host, _) = word.text.split_once(':')?;
    (command.name == "rsync" && !host.contains('/')).then_some(host)
}

/// Where one source ends up.
fn landing(command: &Command, source: &Word, from: &Target, to: &Word, sources: usize) -> Target {
    let remote = command.run.is_remote() || host_of(command, to).is_some();
    let dir = command.dir.as_deref().filter(|_| !remote);
    let last = if command.name == "cp" {
        Reach::Content
    } else {
        Reach::Entry
    };
    let as_named = || target::locate(to, dir, last, remote);
    let Target::Path(folder) = target::locate(to, dir, Reach::Content, remote) else {
        return as_named();
    };
    let copies_tree = command.name == "rsync" && from.path().is_some_and(Path::is_dir);
    let into_folder = folder.is_dir() || sources > 1 || to.text.ends_with('/') || copies_tree;
    if !into_folder || command.has("no-target-directory") {
        return as_named();
    }
    let typed = target::path_of(source);
    let slash_means_content =
        command.name == "rsync" || (command.name == "cp" && crate::platform::IS_MACOS);
    let only_content = source.text == "."
        || source.text.ends_with("/.")
        || (slash_means_content && source.text.ends_with('/'));
    let name = match from {
        _ if only_content => return Target::Path(folder),
        Target::Path(_) if command.options.has_any(&["parents", "relative"]) => {
            Some(typed.strip_prefix("/").unwrap_or(typed).as_os_str())
        }
        Target::Path(_) if source.is_known() => typed.file_name(),
        Target::Path(path) => path.file_name(),
        _ => None,
    };
    match name {
        Some(name) => Target::Path(target::place(&folder.join(name), last)),
        None if command.has("delete") => Target::Within(folder),
        None => Target::Unknown {
            cause: target::not_known(source),
            prefix: Some(format!("{}/", folder.join("*").display())),
        },
    }
}

/// A glob that matches nothing yet may match what an earlier command makes. `to` ends in its pattern.
fn matching(command: &Command, to: &Target) -> Vec<Target> {
    let Some((folder, pattern)) = to.path().and_then(|to| to.parent().zip(to.file_name())) else {
        return vec![to.clone()];
    };
    let pattern = pattern.as_encoded_bytes();
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let is_match = |name: &[u8]| {
        name.starts_with(b".") == pattern.starts_with(b".") && glob::matches(pattern, name)
    };
    let matches = entries.filter(|entry| is_match(entry.file_name().as_encoded_bytes()));
    let replaced = |path: PathBuf| {
        if path.is_dir() {
            command.has("recursive").then_some(Target::Within(path))
        } else {
            Some(Target::Path(path))
        }
    };
    matches.filter_map(|entry| replaced(entry.path())).collect()
}

/// A copied folder is merged into one that is there, and replaces only the files of the same name.
fn replaced(command: &Command, from: &Target, to: &Target) -> Vec<Target> {
    let (Some(from), Some(folder)) = (from.path(), to.path().filter(|to| to.is_dir())) else {
        return vec![to.clone()];
    };
    if !command.has("recursive") {
        return Vec::new();
    }
    match namesakes(from, folder) {
        Some(files) => files.into_iter().map(Target::Path).collect(),
        None => vec![Target::Within(folder.to_owned())],
    }
}

fn namesakes(from: &Path, to: &Path) -> Option<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    let mut budget = BUDGET;
    while let Some((from, to)) = pending.pop() {
        for entry in from.read_dir().ok()?.flatten() {
            budget = budget.checked_sub(1)?;
            let namesake = to.join(entry.file_name());
            if namesake.is_dir() && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push((entry.path(), namesake));
            } else if exists(&namesake) {
                files.push(target::place(&namesake, Reach::Content));
            }
        }
    }
    Some(files)
}
