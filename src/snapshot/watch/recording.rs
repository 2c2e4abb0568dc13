//! Records what a call changed, from the looks before and after it.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Loss, between, conversation};
use crate::model::places::Places;
use crate::model::text::{path_from, quoted_path};
use crate::platform::paths::key_of;
use crate::platform::{OrLog, clock, disk};
use crate::programs::deeds;
use crate::snapshot::capture::{self, Effort, Look, LookScope};
use crate::snapshot::compare::{self, CallFacts, Comparison, notice};
use crate::snapshot::context::{Request, SaveContext};
use crate::snapshot::find::Snapshots;
use crate::snapshot::model::{
    Changes, End, FileChange, Kind, Operation, Part, Snapshot, Value, is_in_git_folder,
};
use crate::snapshot::progress::Progress;
use crate::snapshot::revert;
use crate::snapshot::store::open_call::{LONGEST_CALL, OpenCall};
use crate::snapshot::store::saver::FileSaver;
use crate::snapshot::store::vault::Vault;

pub struct Closed {
    pub operation: Operation,
    pub loss: Option<Loss>,
    pub has_lost: bool,
}

/// None if the snapshot is gone, or its project has only been renamed.
pub fn load(call: &OpenCall, vault: &Vault) -> Result<Option<Snapshot>> {
    Ok(vault
        .load_grouped(&call.id)?
        .filter(|it| !is_renamed(&it.operation)))
}

/// At the same roots, and at each single path that they may not account for.
pub fn look_again(call: &OpenCall, before: &Snapshot, context: SaveContext<'_>) -> Result<Look> {
    let roots = before
        .parts
        .iter()
        .filter(|part| part.is_watched && part.root.is_dir());
    let paths = before.parts.iter().flat_map(|part| {
        let entries = part
            .files
            .iter()
            .filter(|it| !part.is_watched || it.ignored || part.is_at_stake(it));
        entries.map(|entry| part.locate(&entry.path))
    });
    let scope = LookScope {
        roots: roots.map(|part| part.root.clone()).collect(),
        paths: paths.collect(),
        effort: Effort::Light,
        ..LookScope::default()
    };
    super::background::look(Request::CHECKPOINT, &scope, &call.conversation, context)
}

pub fn record(
    call: &OpenCall,
    mut before: Snapshot,
    look: &Look,
    is_unsure: bool,
    context: SaveContext<'_>,
) -> Result<Closed> {
    let vault = Vault::of(context.places);
    let removed = between::removed_worktrees(&before.parts, &vault);
    let has_more_parts = !removed.is_empty();
    before.parts.extend(removed);
    before.parts.sort_by(|a, b| a.root.cmp(&b.root));
    let is_intact = |part: &Part| compare::is_intact(part, call.started, context);
    let is_same = look.state == before.operation.before
        && look.failure.is_none()
        && before.parts.iter().all(is_intact);
    // A script may push, and that changes no state.
    let mut pushes = Vec::new();
    if call.is_opaque && !is_unsure {
        pushes.extend(
            look.watched
                .iter()
                .flat_map(|repo| repo.pushed_since(call.started)),
        );
    }
    if is_same && before.operation.end.is_none() && call.restores.is_empty() && pushes.is_empty() {
        return Ok(Closed {
            operation: before.operation,
            loss: None,
            has_lost: false,
        });
    }
    // Without a later look at a root, all of it is compared with the disk.
    let is_seen_again = |part: &Part| {
        look.parts
            .iter()
            .any(|it| it.root == part.root && it.git.is_some() == part.git.is_some())
    };
    let can_stay_grouped =
        |part: &Part| part.groups.is_empty() || (is_seen_again(part) && is_intact(part));
    if !before.parts.iter().all(can_stay_grouped) {
        vault.ungroup(&mut before.parts)?;
    }
    let progress = Progress::within(capture::TIME_IF_REQUIRED);
    let saver = FileSaver::new(&vault, &progress);
    let made = LazyCell::new(|| conversation::made(&vault, &call.conversation));
    let unfinished = vault.unfinished_reverts();
    let (mut reverts, mut written_beside) = (Vec::new(), HashMap::new());
    for (operation, changes) in operations_during(call, &vault) {
        let is_known = |it: &&FileChange| match operation.kind {
            Kind::Restore => {
                it.is_of_file()
                    && !is_in_git_folder(&it.path)
                    && !unfinished.contains(&operation.id)
            }
            _ => it.after != Value::Unknown,
        };
        let written = changes.files.iter().filter(is_known);
        written_beside.extend(written.map(|it| (it.path.clone(), it.after.clone())));
        if operation.kind == Kind::Restore {
            reverts.push(changes);
        }
    }
    let facts = CallFacts {
        call,
        was_made_by_agent: &|file| made.contains(&key_of(file)),
        shares_repository: &|| shares_repository(call, &vault),
        reverts,
        written_beside,
    };
    let found = compare::compare(&mut before.parts, &look.parts, &facts, &saver, context)
        .with_context(|| {
            format!(
                "cannot tell what the call changed; if anything is missing: guard restore {}",
                call.id
            )
        })?;
    let loss = loss_of(&found, &before, call, is_unsure, context.places);
    let changes = &found.changes;
    log::info!(
        "call {} changed {} paths and {} repositories",
        call.id,
        changes.files.len(),
        changes.git.len()
    );
    let has_new_deeds = add_deeds(&mut before.operation, &found, &pushes);
    if !changes.is_empty() || before.operation.end.is_some() || has_new_deeds {
        let end = End {
            after: look.state.clone(),
            ran_git: call.runs_git,
            lost: found.has_lost(),
            noticed: loss.is_some(),
            unsure: is_unsure,
            shared: call.is_shared,
            opaque: call.is_opaque,
            ..End::new(
                vault.next_number(),
                clock::now(),
                saver.batch.add_changes(changes)?,
            )
            .listing(changes, &before.operation.project)
        };
        if has_more_parts {
            before.operation.before = saver.batch.add_state(&mut before.parts)?;
        }
        saver.batch.commit()?;
        store(&mut before, end, changes, &vault)?;
        if !is_unsure {
            conversation::note_made(&vault, &call.conversation, new_ignored_files(changes));
        }
        let has_moved_refs = changes
            .git
            .iter()
            .any(|it| !it.refs.is_empty() || it.stash.is_some());
        if has_moved_refs && let Some(repository) = &call.repository {
            vault
                .replace(
                    &vault.note(repository, "refs"),
                    key_of(&before.operation.project).as_bytes(),
                )
                .or_log();
        }
    }
    Ok(Closed {
        operation: before.operation,
        loss,
        has_lost: found.has_lost(),
    })
}

/// What was seen takes the place of what the command said, and of what an earlier comparison saw.
/// True if that changes the deeds.
fn add_deeds(operation: &mut Operation, found: &Comparison, pushes: &[String]) -> bool {
    let is_unseen =
        |deed: &&String| *deed == deeds::MIGRATION || (*deed == deeds::PUSH && pushes.is_empty());
    let mut deeds = found.deeds.clone();
    deeds.extend(
        pushes
            .iter()
            .map(|branch| format!("{} to {branch}", deeds::PUSH)),
    );

    deeds.extend(operation.deeds.iter().filter(is_unseen).cloned());
    operation.commits = found.commits.clone();
    let summaries = found
        .databases
        .iter()
        .map(|(file, it)| it.summary(&path_from(&operation.project, file)));
    operation.tables = summaries.collect();
    std::mem::replace(&mut operation.deeds, deeds) != operation.deeds
}

/// The reverts and the file tools that ran during a call, oldest first.
fn operations_during(call: &OpenCall, vault: &Vault) -> Vec<(Operation, Changes)> {
    let stored = call
        .restores
        .iter()
        .chain(&call.edits_beside)
        .filter_map(|id| vault.load_without_state(id).or_log()?);
    let mut found = Vec::from_iter(stored.filter_map(|it| {
        vault
            .changes(&it.operation)
            .or_log()
            .map(|changes| (it.operation, changes))
    }));
    found.sort_by_key(|(operation, _)| operation.number);
    found
}

/// Whether a call in another worktree of the repository is running, or has moved a ref since this one began.
fn shares_repository(call: &OpenCall, vault: &Vault) -> bool {
    let Some(note) = call.repository.as_ref().map(|it| vault.note(it, "refs")) else {
        return false;
    };
    let has_moved = note
        .metadata()
        .and_then(|it| it.modified())
        .is_ok_and(|time| time >= call.started)
        && fs::read_to_string(&note)
            .is_ok_and(|mover| call.roots.iter().all(|root| key_of(root) != mover));
    let is_running = |other: &OpenCall| {
        other.repository == call.repository
            && other.owned.is_none()
            && !other.is_closed
            && !other.is_near(&call.roots)
            && other.started.elapsed().is_ok_and(|age| age < LONGEST_CALL)
    };
    has_moved || OpenCall::all(vault).iter().any(is_running)
}

fn new_ignored_files(changes: &Changes) -> impl Iterator<Item = &Path> {
    let moved: HashSet<_> = changes
        .files
        .iter()
        .filter_map(|it| it.before.content())
        .collect();
    let is_new = move |it: &&FileChange| {
        it.ignored
            && it.before == Value::Absent
            && !it.depends_on_unknown
            && it.after.content().is_none_or(|it| !moved.contains(&it))
    };
    changes
        .files
        .iter()
        .filter(is_new)
        .map(|it| it.path.as_path())
}

fn store(before: &mut Snapshot, end: End, changes: &Changes, vault: &Vault) -> Result<()> {
    let (operation, has_lost) = (&mut before.operation, end.lost);
    if has_lost && operation.kind == Kind::Checkpoint {
        operation.kind = Kind::Quiet;
    }
    if operation.kind != Kind::Override && !end.unsure && !changes.is_empty()
        || has_lost && operation.kind == Kind::Quiet
    {
        operation.summary = notice::summary(changes);
    }
    operation.end = (!changes.is_empty()).then_some(end);
    if operation.kind == Kind::Checkpoint {
        return vault.store_unsynced(before);
    }
    // What was at stake has been on disk since before the call.
    let unstaked = changes
        .files
        .iter()
        .filter(|it| it.lost || (has_lost && !it.named));
    vault.store_synced(
        before,
        unstaked.filter_map(|change| change.before.content()),
    )
}

fn loss_of(
    found: &Comparison,
    before: &Snapshot,
    call: &OpenCall,
    is_unsure: bool,
    places: &Places,
) -> Option<Loss> {
    let earlier = earlier_versions(found, places);
    let words = notice::words(
        found,
        before,
        &|file| call.named.has(file),
        &earlier.iter().map(|it| it.0).collect(),
    )?;
    let restore =
        |(path, id): &(&PathBuf, String)| format!("guard restore {id} -- {}", quoted_path(path));
    let contents = found
        .lost_files
        .iter()
        .filter(|file| !file.is_named)
        .map(|file| file.content);
    let stashes = found
        .changes
        .git
        .iter()
        .flat_map(|it| it.dropped_stashes())
        .map(|it| it.id);
    Some(Loss {
        id: words.is_saved.then(|| call.id.clone()),
        command: before.operation.occasion().to_owned(),
        fingerprint: format!(
            "{}{:?}{:?}",
            words.text,
            Vec::from_iter(contents),
            Vec::from_iter(stashes)
        ),
        what: words.text,
        earlier: earlier.iter().map(restore).collect(),
        is_unsure: is_unsure || call.is_shared,
    })
}

/// Of what has vanished unsaved, each path that some snapshot has, with the newest of those.
fn earlier_versions<'f>(found: &'f Comparison, places: &Places) -> Vec<(&'f PathBuf, String)> {
    const MOST: usize = 5;
    let snapshots = LazyCell::new(|| Snapshots::open(places).or_log());
    let paths = found
        .vanished
        .iter()
        .map(|gap| &gap.path)
        .filter(|it| !is_in_git_folder(it));
    let newest = |path: &'f PathBuf| {
        let by_id = revert::newest_for(snapshots.as_ref()?, &[path.clone()].into()).ok()?;
        Some((
            path,
            by_id.into_iter().find(|(_, paths)| paths.contains(path))?.0,
        ))
    };
    paths.take(MOST).filter_map(newest).collect()
}

/// A snapshot follows its project, and a record would call all of it deleted.
fn is_renamed(operation: &Operation) -> bool {
    if operation.project_id.is_none() || operation.project.exists() {
        return false;
    }
    let Some(parent) = operation.project.parent() else {
        return false;
    };
    let siblings = disk::list(parent).unwrap_or_default();
    siblings
        .iter()
        .any(|name| disk::identity(&parent.join(name)) == operation.project_id)
}
