//! Keeps later edits: where a file or its staged version has changed since, only the reverted lines go back.

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::file_plan::{FilePlan, Merge, PlannedFile};
use super::git_plan::GitPlan;
use super::index_plan::IndexChange;
use super::selection::Selection;
use super::wanted::{Reason, Want, Wanted};
use crate::git::index::leaf_of;
use crate::git::merge::{self, Merged, OnConflict};
use crate::git::{Repo, Repos};
use crate::model::text::path_from;
use crate::platform::{OrLog, disk};
use crate::snapshot::model::{Changes, Content, Stage, Value, is_in_git_folder};
use crate::snapshot::store::reader::{Reader, text_from};
use crate::snapshot::store::vault::Vault;

/// `stopped` is what an earlier try at this revert set out to write.
pub fn files(
    plan: &mut FilePlan,
    selection: &Selection,
    stopped: &Changes,
    vault: &Vault,
) -> Result<()> {
    let reader = &selection.sources.reader;
    let repos = Repos::default();
    let on_conflict = selection.on_conflict;
    plan.changes.retain(|file, change| {
        change.is_as_left = change.is_as_left || is_checkout(file, change, &repos) == Some(true);
        let written = stopped.file(file).zip(change.now.zip(change.digest));
        let is_merged_already = written.is_some_and(|(tried, (now, digest))| {
            matches!(tried.after, Value::File { mode, .. } if mode == now.mode)
                && reader.has_content(&now, &digest, &tried.after)
        });
        !is_merged_already
    });
    let is_mergeable = |(file, change): &(&_, &mut PlannedFile)| {
        change.want.reason == Reason::Selected
            && change.now.is_some_and(|now| now.is_file())
            && !is_in_git_folder(file)
    };
    let mut present = Vec::from_iter(
        plan.changes
            .iter_mut()
            .map(|(file, it)| (file.as_path(), it))
            .filter(is_mergeable),
    );
    present
        .par_iter_mut()
        .try_for_each_init(reader.for_threads(), |reader, (file, change)| {
            merge_file(file, change, on_conflict, reader, vault)
                .with_context(|| format!("cannot read {}", path_from(Path::new(""), file)))
        })?;
    plan.changes.retain(|_, change| !change.is_done());
    Ok(())
}

/// git may have checked the same blob out again, with other line ends.
fn is_checkout(file: &Path, change: &PlannedFile, repos: &Repos) -> Option<bool> {
    let blob = change.want.left.blob()?;
    let now = change.now.filter(|it| it.is_file())?;
    let repo = repos.owning(file)?;
    let stages = repo.stages(file.strip_prefix(&repo.root).ok()?).ok()?;
    Some(leaf_of(stages)?.id == blob && now.is_as_indexed(&stages[0].stat))
}

fn merge_file(
    file: &Path,
    change: &mut PlannedFile,
    on_conflict: OnConflict,
    reader: &Reader,
    vault: &Vault,
) -> Result<()> {
    let (
        Value::File { mode, content },
        Value::File {
            mode: left_mode,
            content: left,
        },
        Some(now),
        Some(digest),
    ) = (
        &mut change.want.value,
        &change.want.left,
        change.now,
        change.digest,
    )
    else {
        return Ok(());
    };
    *mode = merge::revert_mode(now.mode, *left_mode, *mode);
    if change.is_as_left {
        return Ok(());
    }
    if change.has_wanted_content || reader.is_same(*content, *left) {
        *content = Content::Vault(digest.vault);
        change.has_wanted_content = true;
        change.merge = Some(Merge::Clean);
    } else if let Some(today) = text_from(disk::open(file)?.0)?
        && let Some(merged) = merge_into(&today, *left, *content, on_conflict, reader)
    {
        change.has_wanted_content = merged.bytes == today;
        change.merge = Some(merged.conflicts.map_or(Merge::Clean, Merge::Conflicts));
        *content = vault.hold(merged.bytes);
    } else {
        return Ok(());
    }
    change.want.checkout_of = None;
    Ok(())
}

/// None unless both sides of the change are text, and can still be read.
fn merge_into(
    today: &[u8],
    left: Content,
    before: Content,
    on_conflict: OnConflict,
    reader: &Reader,
) -> Option<Merged> {
    let text = |content| reader.text(content).or_log()?;
    merge::revert(today, &text(left)?, &text(before)?, on_conflict)
}

/// The one entry of a path that is staged as a plain file.
fn plain(stages: &[Stage]) -> Option<&Stage> {
    let [stage] = stages else { return None };
    (stage.mode >> 12 == 0o10 && stage.flags == 0).then_some(stage)
}

/// Keeps what was staged since, and takes the reverted lines out of it.
pub fn index(plan: &mut GitPlan, selection: &Selection, wanted: &Wanted) -> Result<()> {
    let repo = plan.repo(&selection.sources);
    let reader = &selection.sources.reader;
    for planned in &mut plan.index {
        let staged = plan
            .change
            .index
            .get(&planned.path)
            .filter(|it| !it.ended_as(&planned.before));
        let sides = staged.and_then(|it| Some((plain(it.after()?)?, plain(&it.before)?)));
        if let Some(((left, before), now)) = sides.zip(plain(&planned.before)) {
            let mode = merge::revert_mode(now.mode, left.mode, before.mode);
            let sides = [left, before].map(|it| Content::Git(it.id));
            merge_staged(planned, mode, sides, repo, reader)?;
        }
    }
    for file in &selection.restaged {
        if let Ok(path) = file.strip_prefix(&plan.change.root)
            && let Some(want) = wanted.get(file)
            && plan.index.iter().all(|it| it.path != path)
        {
            plan.index.extend(follow_file(path, want, repo, reader)?);
        }
    }
    plan.index.retain(|it| it.before != it.after);
    Ok(())
}

fn merge_staged(
    change: &mut IndexChange,
    mode: u32,
    [left, before]: [Content; 2],
    repo: &Repo,
    reader: &Reader,
) -> Result<()> {
    let today = reader
        .text(Content::Git(change.before[0].id))
        .or_log()
        .flatten();
    if let Some(merged) =
        today.and_then(|it| merge_into(&it, left, before, OnConflict::TakeOldSide, reader))
    {
        let id = gix::objs::compute_hash(repo.hash(), gix::objs::Kind::Blob, &merged.bytes)?;
        change.after = vec![Stage { mode, id, flags: 0 }];
        change.merged = Some((merged.bytes, merged.conflicts.is_none()));
    }
    Ok(())
}

/// What the index should have where a file's change was staged by someone else. None where that is unclear.
fn follow_file(
    path: &Path,
    want: &Want,
    repo: &Repo,
    reader: &Reader,
) -> Result<Option<IndexChange>> {
    let staged = Stage::all_of(repo.stages(path)?);
    let committed = Stage::of_leaf(repo.committed(path)?);
    let mut change = IndexChange {
        path: path.to_owned(),
        before: staged.clone(),
        after: committed,
        merged: None,
    };
    let follows = match (plain(&staged), want.left.content(), want.value.content()) {
        (Some(now), Some(left), Some(before)) => {
            merge_staged(&mut change, now.mode, [left, before], repo, reader)?;
            change.is_cleanly_merged()
        }
        (Some(now), Some(left), None) => {
            want.value == Value::Absent && reader.is_same(Content::Git(now.id), left)
        }
        _ => staged.is_empty() && want.left == Value::Absent,
    };
    Ok(follows.then_some(change))
}
