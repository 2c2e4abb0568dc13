//! What became of the things that a look left out, and which changes depend on them.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::view::View;
use crate::git::{Digest, Repos, as_bytes};
use crate::platform::OrLog;
use crate::platform::disk::{self, Stat};
use crate::snapshot::model::{FileChange, Gap, GapKind, Move, Part, Value, is_in_git_folder};
use crate::snapshot::store::open_call::OpenCall;
use crate::snapshot::store::reader::Reader;
use crate::snapshot::store::vault::{identity_of, is_clone};

fn missed(part: &Part) -> impl Iterator<Item = Gap> {
    part.located_gaps().filter(|gap| {
        matches!(
            gap.kind,
            GapKind::Unsaved | GapKind::Deferred | GapKind::Bulk
        )
    })
}

/// What stayed out and has changed since, each with whether it is gone or emptied. By absolute paths.
pub fn touched(part: &Part, since: SystemTime) -> impl Iterator<Item = (Gap, bool)> {
    missed(part).filter_map(move |gap| {
        let is_gone = match Stat::of(&gap.path).ok()? {
            Some(now) if !now.has_changed_since(since) => return None,
            Some(now) if now.is_folder() => {
                if gap.path.read_dir().ok()?.next().is_some() {
                    return None;
                }
                true
            }
            Some(now) if now.size == 0 => true,
            Some(_) if is_written_since(&gap.path, since) => false,
            Some(_) => return None,
            None => true,
        };
        Some((gap, is_gone))
    })
}

fn is_written_since(file: &Path, time: SystemTime) -> bool {
    let modified = file.symlink_metadata().and_then(|it| it.modified());
    modified.is_ok_and(|modified| modified >= time)
}

/// What the look before left out, and is at another path now.
pub fn moves<'a>(
    call: &OpenCall,
    made: impl Iterator<Item = &'a PathBuf>,
    old: &View<'_>,
    new: &View<'_>,
) -> Result<Vec<Move>> {
    let has_left =
        |(path, identity): &&(PathBuf, String)| disk::identity(path).as_ref() != Some(identity);
    let mut sought: Vec<_> = call.unseen.iter().filter(has_left).collect();
    let gaps = new.parts.iter().flat_map(|view| view.part.located_gaps());
    let mut found = Vec::new();
    for to in made.cloned().chain(gaps.map(|gap| gap.path)) {
        if sought.is_empty() {
            break;
        }
        let identity = disk::identity(&to);
        if let Some(at) = sought
            .iter()
            .position(|it| Some(&it.1) == identity.as_ref())
            && old
                .at(&to)?
                .is_none_or(|before| before.value == Value::Absent)
        {
            found.push(Move {
                from: sought.swap_remove(at).0.clone(),
                to,
            });
        }
    }
    Ok(found)
}

fn unseen_change(path: PathBuf, before: Value, after: Value, repos: &Repos) -> FileChange {
    let ignored = repos.ignores(&path, !path.is_file()).unwrap_or(false);
    FileChange {
        ignored,
        ..FileChange::new(path, before, after)
    }
}

pub fn change_of(gap: &Gap, is_gone: bool, repos: &Repos) -> FileChange {
    let after = if gap.path.symlink_metadata().is_ok() {
        Value::Unknown
    } else {
        Value::Absent
    };
    FileChange {
        lost: is_gone,
        ..unseen_change(gap.path.clone(), Value::Unknown, after, repos)
    }
}

pub fn new_roots<'a>(old: &View<'_>, new: &'a View<'_>) -> impl Iterator<Item = &'a PathBuf> {
    let watched = new
        .parts
        .iter()
        .map(|view| view.part)
        .filter(|part| part.is_watched);
    let roots: Vec<_> = watched
        .map(|part| &part.root)
        .filter(|root| old.at_root(root).is_none())
        .collect();
    roots.into_iter()
}

/// The new files that could not be saved, and the new repositories, whose histories no look holds.
pub fn arrivals(old: &View<'_>, new: &View<'_>, repos: &Repos) -> Result<Vec<FileChange>> {
    let unsaved = new
        .parts
        .iter()
        .flat_map(|view| missed(view.part))
        .filter(|gap| gap.kind != GapKind::Bulk);
    let mut found = Vec::new();
    for path in unsaved
        .map(|gap| gap.path)
        .chain(new_roots(old, new).cloned())
    {
        if old
            .at(&path)?
            .is_some_and(|before| before.value == Value::Absent)
        {
            found.push(unseen_change(path, Value::Absent, Value::Unknown, repos));
        }
    }
    Ok(found)
}

/// Marks the files that came from where no look reaches, or are part of a new repository.
pub fn mark_dependents(
    changes: &mut [FileChange],

    since: SystemTime,
    [old, new]: [&View<'_>; 2],
    reader: &Reader,
) {
    let roots: Vec<_> = new_roots(old, new).collect();
    let replaced = Vec::from_iter(changes.iter().map(|it| it.before.clone()));
    let saved = LazyCell::new(|| {
        let listed = old
            .entries()
            .or_log()
            .into_iter()
            .flatten()
            .map(|it| &it.value);
        let hash = |value: &Value| match value {
            Value::Link { target } => Some(blake3::hash(&as_bytes(target))),
            _ => reader.hash(value.content()?).ok(),
        };
        listed
            .chain(&replaced)
            .filter_map(hash)
            .collect::<HashSet<_>>()
    });
    let repos = || old.parts.iter().flat_map(|view| &view.git);
    let committed = LazyCell::new(|| {
        let leaves =
            repos().filter_map(|(repo, _, tree)| repo.trees.leaves(*tree, Path::new("")).ok());
        leaves
            .flatten()
            .map(|(_, leaf)| leaf.id)
            .collect::<HashSet<_>>()
    });
    let is_saved = |FileChange {
                        path: file, after, ..
                    }: &FileChange| {
        if let Some(name) = after.in_vault().filter(is_clone) {
            return saved.contains(&identity_of(name));
        }
        let digest = || {
            Digest::of(
                file,
                &Stat::of(file).ok()??,
                repos().next().map(|it| it.0.hash()),
            )
            .ok()
        };
        digest().is_some_and(|it| {
            saved.contains(&it.vault) || it.git.is_some_and(|id| committed.contains(&id))
        })
    };
    for change in changes.iter_mut().filter(|it| it.after.is_file_or_link()) {
        change.depends_on_unknown = (change.before == Value::Absent
            && roots.iter().any(|root| change.path.starts_with(root)))
            || (!change.follows_head
                && !is_in_git_folder(&change.path)
                && is_older(&change.path, since)
                && !is_saved(change));
    }
}

/// Whether the file was there before, under another name.
fn is_older(file: &Path, time: SystemTime) -> bool {
    file.symlink_metadata().is_ok_and(|it| {
        let times = [it.created(), it.modified()];
        times
            .into_iter()
            .flatten()
            .all(|dated| dated + disk::TICK < time)
    })
}
