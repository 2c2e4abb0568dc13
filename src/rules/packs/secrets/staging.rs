//! A `git add` that takes a secret file along with others, or any file that holds a secret value.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;

use super::advice::as_argument;
use super::{committed, publishing};
use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::platform::OrLog;
use crate::platform::disk;
use crate::platform::paths::{as_bytes, typed};
use crate::rules::command::Command;
use crate::rules::paths::target::{self, Reach};
use crate::rules::risk::Risk;
use crate::secrets::Secret;
use crate::secrets::inventory;

pub fn check(command: &Command) -> Option<Risk> {
    match command.name {
        "git tag" => publishing::check_message(command),
        "git commit" => publishing::check_message(command).or_else(|| {
            let takes_worktree = command.has("all") || !command.operands().is_empty();
            publishing::check_commit(command)
                .or_else(|| takes_worktree.then(|| written_by_the_call(command))?)
        }),
        _ => check_add(command),
    }
}

fn check_add(command: &Command) -> Option<Risk> {
    let dir = command.dir.as_ref().filter(|_| !command.has("dry-run"))?;
    let operands = command.operands();
    if operands.is_empty() && !command.options.has_any(&["all", "update"]) {
        return None;
    }
    // What a substitution gives may be any file.
    let are_known = operands.iter().all(|it| it.is_known());
    let pathspecs = if are_known {
        Vec::from_iter(operands.iter().map(|word| word.text.clone()))
    } else {
        Vec::new()
    };
    let named = Vec::from_iter(
        pathspecs
            .iter()
            .map(|it| target::place(&typed(dir, it), Reach::Entry)),
    );
    // Where the repository or a pathspec cannot be read, git fails too.
    let Some(repo) = command.call.repos.containing(dir).ok()? else {
        return in_new_repository(command, dir, &named);
    };
    let mut pathspec = Pathspec::new(&repo, dir, &pathspecs).ok()?;
    // Named files need no search of the worktree.
    let mut paths = if !named.is_empty() && named.iter().all(|it| it.is_file()) {
        named
            .iter()
            .filter_map(|it| Some(it.strip_prefix(&repo.root).ok()?.into()))
            .collect()
    } else {
        candidates(command, &repo, &mut pathspec).ok()?
    };
    let is_removed = |inside: &Path| {
        command
            .call
            .steps
            .borrow()
            .removed
            .around(&repo.root.join(inside))
            .is_some()
    };
    paths.retain(|inside| pathspec.matches(inside, false) && !is_removed(inside));
    let search = publishing::Search::from_head(command, &repo);
    let found = paths.iter().find_map(|inside| {
        let path = repo.root.join(inside);
        let advice = match (command.call.policy.secrets).kind_of(&path, command.call.places) {
            // A file that is named is judged as any other operand is.
            Some(_) if named.contains(&path) || committed::stays_plain(command, &path) => return None,
            // git stages a link, not what it leads to.
            Some(_) if !path.symlink_metadata().is_ok_and(|meta| meta.is_file()) => return None,
            Some(kind) => advice(command, &Secret { kind, path }),
            None => {
                let (names, file) = (search.on_disk(inside)?, as_argument(command, &path));
                format!("{file} holds {names}, so have it read the variable, or stage the other files by name")
            }
        };
        let stays_out = gets_ignored(command, &repo.root, inside) && !repo.tracks(inside);
        (!stays_out).then(|| Risk::default().advising(advice))
    });
    found.or_else(|| written_by_the_call(command))
}

/// An earlier step puts a known value into a file, which the disk does not show yet.
fn written_by_the_call(command: &Command) -> Option<Risk> {
    let (earlier, _) = command.neighbours()?;
    let writers = earlier
        .iter()
        .filter(|it| !it.only_reads() && !it.is_opaque() && !it.source.contains("/tmp/"));
    let mut added = writers.flat_map(|writer| {
        let own = if writer.program == "sed" {
            let commands = writer
                .args
                .iter()
                .flat_map(|word| word.text.split([';', '\n']));
            Vec::from_iter(commands.map(text_added_by_sed))
        } else {
            vec![writer.source.as_str()]
        };
        own.into_iter().chain(writer.stdin.as_deref())
    });
    let names = added.find_map(|it| publishing::known_in(command, it.as_bytes()))?;
    Some(Risk::default().advising(format!(
        "this call writes the value of {names} into a file, so have that read the variable"
    )))
}

/// A sed command without what it searches for, since it may be taking a value out.
fn text_added_by_sed(command: &str) -> &str {
    let after_address = match command.trim_start().strip_prefix('/') {
        Some(address) => address.split_once('/').map_or("", |(_, rest)| rest),
        None => command,
    };
    let verb =
        after_address.trim_start_matches(|it: char| it.is_ascii_digit() || " ,$".contains(it));
    let mut letters = verb.chars();
    match (letters.next(), letters.next()) {
        (Some('s'), Some(delimiter)) => letters
            .as_str()
            .split_once(delimiter)
            .map_or("", |(_, new)| new),
        _ => verb,
    }
}

/// After `git init` in the same call, there is no repository to ask yet.
fn in_new_repository(command: &Command, dir: &Path, named: &[PathBuf]) -> Option<Risk> {
    let (secrets, places) = (&command.call.policy.secrets, command.call.places);
    let is_ignored = |path: &Path| {
        path.ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(dir))
            .any(|folder| !command.has("force") && ignores(folder, path))
    };
    let mut files = inventory::secret_files(secrets, places)
        .into_iter()
        .chain(disk::children(dir).ok()?);
    let path = files.find(|path| {
        path.strip_prefix(dir)
            .is_ok_and(|inside| !gets_ignored(command, dir, inside))
            && (named.is_empty() || named.iter().any(|it| path.starts_with(it) && it != path))
            && path.is_file()
            && secrets.kind_of(path, places).is_some()
            && !is_ignored(path)
    })?;
    Some(Risk::default().advising(ignore_first(&as_argument(command, &path))))
}

/// Whether the `.gitignore` in `folder` names the file, or a folder that holds it.
fn ignores(folder: &Path, file: &Path) -> bool {
    let source = folder.join(".gitignore");
    let patterns = std::fs::read(&source).unwrap_or_default();
    let mut search = gix::ignore::Search::default();
    search
        .add_patterns_buffer(&patterns, source, None, Default::default())
        .or_log();
    let inside = file.strip_prefix(folder).unwrap_or(file);
    inside
        .ancestors()
        .filter(|it| *it != Path::new(""))
        .any(|path| {
            let is_folder = Some(path != inside);
            let found =
                search.pattern_matching_relative_path(&as_bytes(path), is_folder, Case::Sensitive);
            found.is_some_and(|it| !it.pattern.is_negative())
        })
}

/// The paths whose content it may stage, relative to the worktree.
fn candidates(command: &Command, repo: &Repo, pathspec: &mut Pathspec) -> Result<Vec<PathBuf>> {
    if command.has("update") {
        return repo.survey_matching(pathspec);
    }
    let mut survey = repo.survey()?;
    (survey.unlisted).retain(|path| pathspec.may_match_below(path));
    let unlisted = repo.sort_out(&survey.unlisted, usize::MAX)?;
    let mut paths = Vec::from_iter(survey.changed_paths().cloned());
    paths.extend(unlisted.untracked.into_iter().map(|item| item.path));
    for item in unlisted.ignored.iter().filter(|_| command.has("force")) {
        let below = disk::walk(&repo.root.join(&item.path))?.into_iter();
        paths.extend(below.filter_map(|(it, _)| Some(it.strip_prefix(&repo.root).ok()?.into())));
    }
    Ok(paths)
}

/// As in `echo .env >> .gitignore && git add -A`, which the disk does not show yet.
fn gets_ignored(command: &Command, root: &Path, inside: &Path) -> bool {
    let steps = command.call.steps.borrow();
    let mut words = command.call.text.split([' ', '\n', '\'', '"', '/', '\\']);
    let matches = |glob: &str| {
        inside.iter().any(|name| {
            gix::glob::wildmatch(glob.into(), name.as_encoded_bytes().into(), Mode::empty())
        })
    };
    steps.written.has_within(&root.join(".gitignore"))
        && !command.has("force")
        && words.any(|word| word != "*" && matches(word))
}

fn ignore_first(name: &str) -> String {
    format!("add {name} to .gitignore first, or stage the other files by name")
}

pub fn advice(command: &Command, secret: &Secret) -> String {
    let name = as_argument(command, &secret.path);
    let repo = command.call.repos.owning(&secret.path);
    let may_be_ignored = repo.is_some_and(|repo| {
        let inside = secret.path.strip_prefix(&repo.root).unwrap_or(&secret.path);
        !repo.tracks(inside) && !repo.matches_ignore_rule(inside, false).unwrap_or(true)
    });
    if may_be_ignored && !command.has("force") {
        ignore_first(&name)
    } else {
        format!("stage the other files by name, without {name}")
    }
}
