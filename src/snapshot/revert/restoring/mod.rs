//! Selects for `guard restore`: what an operation removed or replaced, or else what was at stake in it.

mod files;
mod git;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::files::Files;
use super::selection::{Extent, Manner, Selection};
use crate::git::{Repos, in_progress};
use crate::model::text::path_from;
use crate::snapshot::compare::lost_repository;
use crate::snapshot::kinds::first_saves;
use crate::snapshot::model::{
    Changes, FileChange, Kind, Operation, Part, Snapshot, Value, is_in_git_folder,
};
use crate::snapshot::progress::Progress;
use crate::snapshot::remote;
use crate::snapshot::store::saver::FileSaver;
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::Vault;

const LATER_OPERATION: &str = "A merge or rebase that began later is still under way. Aborting it resets files; git merge --quit or git rebase --quit does not";

/// What each part is selected by.
struct Restoring<'a> {
    operation: &'a Operation,
    extent: &'a Extent,
    /// Of an unsure call, only what went. A change with an unknown past is not among them.
    seen: &'a Changes,
    sources: &'a Sources,
    is_export: bool,
}

impl Restoring<'_> {
    /// No rule put anything at stake in a checkpoint, so its uncommitted work stands in for that.
    fn means_all_work(&self) -> bool {
        self.operation.kind == Kind::Checkpoint && !self.operation.is_sure()
    }
}

pub fn select(
    snapshot: Snapshot,
    extent: &Extent,
    is_export: bool,
    vault: &Vault,
) -> Result<Selection> {
    let Snapshot {
        operation,
        mut parts,
    } = snapshot;
    if operation.kind == Kind::Manual && *extent == Extent::Stake {
        // Its ignored files, and inner repositories other than submodules, come back only when asked for.
        parts.retain(|it| !it.stakes.is_empty() || it.root == operation.project);
        for part in parts.iter_mut().filter(|it| it.git.is_some()) {
            part.files
                .retain(|it| !it.ignored || part.stakes.files.contains(&it.path));
        }
    }
    let mut seen = vault.changes(&operation)?;
    seen.taken.clear();
    if operation.kind != Kind::Restore {
        narrow(&mut seen, &operation, &mut parts, extent, vault)?;
    }
    let sources = Sources::open(parts, &[&operation.id], vault)?;
    let mut selection = Selection::new(operation, Manner::Restore, seen, sources);
    let extent = match (extent, selection.operation.kind) {
        (Extent::Stake, Kind::Manual) => &Extent::All,
        _ => extent,
    };
    let settled = if selection.operation.kind == Kind::Restore {
        keep_extent(&mut selection, extent);
        Vec::new()
    } else {
        choose(&mut selection, extent, is_export)?
    };
    if is_export {
        selection.changes.git.clear();
        selection.changes.moves.clear();
    }
    do_without_lost_repositories(&mut selection, extent, is_export)?;
    for part in &selection.sources.parts {
        let skipped = part.stakes.skipped.iter();
        selection
            .notes
            .extend(skipped.map(|it| format!("Not in the snapshot (skipped): {it}")));
    }
    match extent {
        Extent::Paths(paths) => {
            let held = selection.changes.files.iter().map(|it| it.path.as_path());
            let held: BTreeSet<&Path> = held.chain(settled.iter().map(AsRef::as_ref)).collect();
            let is_held = |path: &Path| {
                held.range::<&Path, _>(path..)
                    .next()
                    .is_some_and(|it| it.starts_with(path))
            };
            selection.lacking = paths.iter().filter(|it| !is_held(it)).cloned().collect();
            selection.reverts.only = Some(super::selection::digest_of(paths));
        }
        _ => {
            let saves = selection.operation.attachments.iter();
            selection.roots = first_saves(saves.filter(|it| is_export || it.is_meant()));
        }
    }
    Ok(selection)
}

/// Leaves of a call's changes those that a restore can go by.
fn narrow(
    seen: &mut Changes,
    operation: &Operation,
    parts: &mut [Part],
    extent: &Extent,
    vault: &Vault,
) -> Result<()> {
    if operation.kind == Kind::Checkpoint && operation.end.is_none() && !extent.is_of_paths() {
        seen.files = what_went_with_its_repository(parts, vault)?;
    }
    let is_put_back = |it: &FileChange| operation.kind == Kind::Override && files::is_put_back(it);
    seen.files.retain(|it| {
        let has_gone = it.lost || it.after == Value::Absent || is_in_git_folder(&it.path);
        it.before != Value::Unknown && (operation.is_sure() || has_gone || is_put_back(it))
    });
    git::let_files_follow_their_branch(seen, parts);
    for part in parts {
        // Where a git folder comes back as files, those are all of its state.
        let common_dir = part
            .mirrored_as
            .as_ref()
            .and_then(|it| seen.file(&it.common_dir));
        if common_dir.is_some_and(|it| it.before.is_folder()) {
            part.git = None;
            part.repository = None;
        }
    }
    Ok(())
}

/// For a project or a worktree that went while no call ran, as when a client removes it at exit.
fn what_went_with_its_repository(parts: &[Part], vault: &Vault) -> Result<Vec<FileChange>> {
    let mut changes = Vec::new();
    let repos = Repos::default();
    let progress = Progress::unlimited();
    for part in parts
        .iter()
        .filter(|part| lost_repository::is_lost(part, None, vault, &repos))
    {
        let saver = FileSaver::new(vault, &progress);
        changes.extend(lost_repository::survey(part, parts, &saver, vault)?.into_changes());
        saver.batch.commit()?;
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}

/// A revert's changes are complete, and all of them are meant.
fn keep_extent(selection: &mut Selection, extent: &Extent) {
    let changes = &mut selection.changes;
    selection.manner = Manner::WayBack;
    changes.files.retain(|it| extent.includes(&it.path, true));
    changes.moves.retain(|it| extent.includes(&it.from, true));
    if extent.is_of_paths() {
        for change in &mut changes.git {
            git::keep_paths(change, extent);
        }
    }
}

/// Returns the paths that are in the extent and need no change.
fn choose(selection: &mut Selection, extent: &Extent, is_export: bool) -> Result<Vec<PathBuf>> {
    let seen = std::mem::take(&mut selection.changes);
    let Selection {
        operation,
        sources,
        notes,
        changes,
        pushes,
        ..
    } = selection;
    let restoring = Restoring {
        operation,
        extent,
        seen: &seen,
        sources,
        is_export,
    };
    let mut files = Files::new(&restoring);
    for part in &sources.parts {
        let Some((source, state)) = sources.at(&part.root).zip(part.git.as_ref()) else {
            continue;
        };
        let mut change = restoring.of_repository(part, state, source, notes)?;
        if !source.stands_in {
            let committed = restoring.committed_files(part, &source.repo, state, &change)?;
            let implied = files.add_committed(part, &source.repo, state, committed, notes)?;
            if !extent.is_of_paths() {
                git::add_committed(&mut change, &source.repo, state, implied.into_iter())?;
            }
            let knew_of_none =
                matches!(operation.kind, Kind::Override | Kind::Manual) && !state.is_under_way();
            if knew_of_none && !is_export && in_progress::is_under_way(&source.repo) {
                notes.push(LATER_OPERATION.to_owned());
            }
        }
        if !extent.is_of_paths() && !is_export {
            pushes.extend(remote::reversals(&source.repo, &part.stakes.remote));
            let has_tag = part
                .stakes
                .remote
                .iter()
                .any(|tip| remote::is_tag(&tip.name));
            if has_tag {
                notes.push(remote::TAGS_ARE_UNKNOWN.to_owned());
            }
        }
        if !extent.is_of_paths() || !change.is_empty() {
            changes.git.push(change);
        }
    }
    let (chosen, settled) = files.finish();
    changes.files = chosen;
    Ok(settled)
}

/// With a repository gone, only what the vault holds is left.
fn do_without_lost_repositories(
    selection: &mut Selection,
    extent: &Extent,
    is_export: bool,
) -> Result<()> {
    let Selection {
        operation,
        sources,
        changes,
        notes,
        ..
    } = selection;
    changes
        .git
        .retain(|change| sources.at(&change.root).is_some());
    for part in sources
        .parts
        .iter()
        .filter(|it| it.repository.is_some() && sources.at(&it.root).is_none())
    {
        let is_in_git = |it: &FileChange| {
            it.before.blob().is_some()
                && sources
                    .holder(&it.path)
                    .is_some_and(|holder| holder.root == part.root)
        };
        let root = path_from(Path::new(""), &part.root);
        let stakes = &part.stakes;
        let has_stake =
            !(stakes.whole.is_empty() && stakes.refs.is_empty() && stakes.remote.is_empty());
        let needs_state = part.git.is_some()
            && (*extent == Extent::All || (*extent == Extent::Stake && has_stake));
        let is_submodule = operation.kind == Kind::Manual && part.root != operation.project;
        if is_export || operation.kind == Kind::Checkpoint || is_submodule {
            changes.files.retain(|it| !is_in_git(it));
            notes.push(format!(
                "The repository at {root} is gone, so only the files that the vault holds come back"
            ));
        } else if needs_state || changes.files.iter().any(is_in_git) {
            bail!(
                "it needs the repository at {root}, which is gone\nIf that moved, run guard restore there, or move it back. If it was deleted, first restore the snapshot taken then: guard list --all\nTo get the files that the vault holds, add --to DIR"
            );
        }
    }
    Ok(())
}
