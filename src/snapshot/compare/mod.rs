//! Finds what a call did, from the looks before and after it.

pub mod database;
mod deeds;
mod files;
mod git;
mod losses;
pub mod lost_repository;
pub mod notice;
mod owners;
pub mod states;
mod unknown;
mod view;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

pub use losses::{Harm, LostFile};
pub use owners::CallFacts;

use self::view::View;
use crate::platform::OrLog;
use crate::snapshot::context::SaveContext;
use crate::snapshot::git_write::commit;
use crate::snapshot::model::{Changes, FileChange, Gap, Part, Value};
use crate::snapshot::sqlite;
use crate::snapshot::store::open_call::OpenCall;
use crate::snapshot::store::reader::Reader;
use crate::snapshot::store::saver::FileSaver;
use crate::snapshot::store::vault::Vault;
use crate::snapshot::tables::Difference;

/// A change, with what only the comparison needs to know of it.
struct SeenChange {
    change: FileChange,
    /// The vault's name for the old content, unless that was committed.
    uncommitted: Option<blake3::Hash>,
    /// The new content is as HEAD has it.
    is_committed_now: bool,
}

impl From<FileChange> for SeenChange {
    fn from(change: FileChange) -> Self {
        Self {
            change,
            uncommitted: None,
            is_committed_now: false,
        }
    }
}

#[derive(Default)]
pub struct Comparison {
    pub changes: Changes,
    pub lost_files: Vec<LostFile>,
    /// The SQLite databases that were seen to differ.
    pub databases: Vec<(PathBuf, Difference)>,
    /// Git folders that are gone or replaced.
    pub lost_repositories: Vec<PathBuf>,
    /// What the look before had left out, and is gone now. By absolute paths.
    pub vanished: Vec<Gap>,
    /// As an operation has them.
    pub deeds: Vec<String>,
    pub commits: Vec<String>,
}

impl Comparison {
    pub fn has_lost(&self) -> bool {
        !self.lost_repositories.is_empty()
            || !self.lost_files.is_empty()
            || self.databases.iter().any(|(_, it)| !it.losses.is_empty())
            || self.changes.git.iter().any(|it| it.lost_any())
    }
}

/// Adds to the stakes of `before` a copy of the objects that the call left to `git gc`.
pub fn compare(
    before: &mut [Part],
    after: &[Part],
    facts: &CallFacts<'_>,
    saver: &FileSaver<'_>,
    context: SaveContext<'_>,
) -> Result<Comparison> {
    let vault = Vault::of(context.places);
    let call = facts.call;
    let mut found = Comparison::default();
    let (lost, standing): (Vec<&Part>, Vec<&Part>) = (before.iter()).partition(|part| {
        lost_repository::is_lost(part, Some(call.started), &vault, context.repos)
    });
    let old = View::of_the_past(standing.iter().copied(), &vault, context.repos)?;
    let new = View::of_the_present(after, &vault, context.repos)?;
    let repos = old
        .parts
        .iter()
        .chain(&new.parts)
        .flat_map(|view| &view.git);
    let reader = Reader::new(&vault, repos.map(|(repo, ..)| &**repo));
    let staked = before
        .iter()
        .flat_map(|part| part.stakes.files.iter().map(|it| part.locate(it)));
    let staked: HashSet<_> = staked.collect();

    let mut seen = Vec::from_iter(
        unknown::arrivals(&old, &new, context.repos)?
            .into_iter()
            .map(SeenChange::from),
    );
    seen.extend(files::changes(&old, &new, &reader)?);
    for part in &lost {
        let damage = lost_repository::survey(part, before, saver, &vault)?;
        seen.retain(|it| !damage.covers(&it.change.path));
        found.lost_repositories.extend(damage.git_folder);
        found.vanished.extend(damage.unrecoverable);
        seen.extend(damage.seen);
    }
    let taken = standing
        .iter()
        .flat_map(|it| lost_repository::taken_from_git_folder(it, call.started, &vault));
    for (file, copy) in taken {
        seen.push(lost_repository::salvage(file, &copy, saver)?);
    }
    found
        .lost_repositories
        .retain(|folder| facts.owns(folder, &staked));

    let made = seen
        .iter()
        .map(|it| &it.change)
        .filter(|it| it.before == Value::Absent);
    let mut moves = unknown::moves(call, made.map(|it| &it.path), &old, &new)?;
    seen.retain(|it| {
        !moves
            .iter()
            .any(|moved| it.change.path.starts_with(&moved.to))
    });

    for (gap, is_gone) in before
        .iter()
        .flat_map(|part| unknown::touched(part, call.started))
    {
        let is_gone = is_gone
            || call.has_cut_short(&gap.path)
            || (sqlite::is_named_like_a_database(&gap.path) && call.has_replaced(&gap.path));
        if moves.iter().all(|it| it.from != gap.path) && facts.owns(&gap.path, &staked) {
            seen.push(unknown::change_of(&gap, is_gone, context.repos).into());

            // What a command moves by name is not missed.
            if is_gone && !call.named.has_all_below(&gap.path) {
                found.vanished.push(gap);
            }
        }
    }
    moves.retain(|it| facts.owns(&it.from, &staked));

    seen.extend(files::put_back(&facts.written_beside, &seen, &new)?);
    seen.retain_mut(|it| {
        let written = facts.written_beside.get(&it.change.path);
        facts.owns(&it.change.path, &staked)
            && written.is_none_or(|written| files::start_from_written(it, written, &reader))
    });
    seen.sort_by(|a, b| a.change.path.cmp(&b.change.path));
    seen.dedup_by(|a, b| a.change.path == b.change.path);
    mark_expected_and_named(&mut seen, &staked, call, context);

    let mut archives = Vec::new();
    for (past, present) in old.pairs_with(&new) {
        let root = &past.part.root;
        let is_changed = |path: &Path| {
            seen.binary_search_by(|it| it.change.path.as_path().cmp(path))
                .is_ok()
        };
        let changed_no_file = !seen.iter().any(|it| it.change.path.starts_with(root));
        if facts.can_write(&root.join(".git"))
            && let Some(change) = git::changes(past, present, facts, is_changed, changed_no_file)?
        {
            let own_ref = past
                .git
                .as_ref()
                .and_then(|(repo, ..)| commit::find(repo, &call.id));
            // The mirror and the reflog hold them too, for a while.
            let archive = git::archive_dropped(past, &change, own_ref, saver, &vault).or_log();
            archives.push((root.clone(), archive.unwrap_or_default()));
            let [deeds, commits] = deeds::of(past, &change, context)
                .or_log()
                .unwrap_or_default();
            found.deeds.extend(deeds);
            found.commits.extend(commits);
            found.changes.git.push(change);
        }
    }

    found.lost_files = losses::mark(&mut seen, &old, &new, facts, context)?;
    found
        .lost_files
        .extend(seen.iter().filter_map(lost_from_git_folder));
    found.databases = database::mark(&mut seen, &old, &new, call, &vault);
    found.changes.files = seen.into_iter().map(|it| it.change).collect();
    found.changes.moves = moves;
    unknown::mark_dependents(
        &mut found.changes.files,
        call.started,
        [&old, &new],
        &reader,
    );
    drop(old);
    for (root, mut archive) in archives {
        if let Some(part) = before.iter_mut().find(|part| part.root == root) {
            archive.retain(|entry| !part.stakes.archive.contains(entry));
            part.stakes.archive.extend(archive);
        }
    }
    Ok(found)
}

fn mark_expected_and_named(
    seen: &mut [SeenChange],
    staked: &HashSet<PathBuf>,
    call: &OpenCall,
    context: SaveContext<'_>,
) {
    for SeenChange {
        change,
        is_committed_now,
        ..
    } in seen
    {
        change.expected = call.is_opaque
            && (staked.contains(&change.path)
                || call.expected.has(&change.path)
                || (call.runs_git && *is_committed_now));
        change.named |= (staked.contains(&change.path)
            && !call.staked_by_scripts.has(&change.path))
            || call.named.has(&change.path)
            || (call.edits_secrets && context.secrets.is_secret(&change.path, context.places));
    }
}

fn lost_from_git_folder(
    SeenChange {
        change,
        uncommitted,
        ..
    }: &SeenChange,
) -> Option<LostFile> {
    if uncommitted.is_some() || !change.lost {
        return None;
    }
    Some(LostFile {
        content: change.before.in_vault()?,
        path: change.path.clone(),
        harm: if change.after == Value::Absent {
            Harm::Deleted
        } else {
            Harm::Emptied
        },
        is_named: change.named,
    })
}

/// Whether the git folder and the gaps are unharmed. Comparing two states cannot tell, since neither holds those.
pub fn is_intact(part: &Part, since: SystemTime, context: SaveContext<'_>) -> bool {
    let vault = Vault::of(context.places);
    !lost_repository::is_lost(part, Some(since), &vault, context.repos)
        && lost_repository::taken_from_git_folder(part, since, &vault).is_empty()
        && unknown::touched(part, since).next().is_none()
}
