//! Carries out a plan's changes to git's objects, config and refs.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use gix::bstr::{BStr, ByteSlice};

use super::file_plan::FilePlan;
use super::git_plan::GitPlan;
use super::write_files::temporary_beside;
use super::write_index;
use crate::git::Repo;
use crate::git::refs::Refs;
use crate::platform::disk::{self, if_present};
use crate::snapshot::git_write::lock::{self, Locks};
use crate::snapshot::git_write::ref_edits::{self, RefEditor};

/// Fails if a running git holds a lock that the plan needs.
pub fn check_free(plan: &GitPlan, repo: &Repo) -> Result<()> {
    let others = [
        (!plan.index.is_empty(), repo.git_dir.join("index")),
        (!plan.config.is_empty(), repo.common_dir.join("config")),
        (
            plan.before.head != plan.after.head,
            repo.git_dir.join("HEAD"),
        ),
        (
            plan.before.stash != plan.after.stash,
            repo.common_dir.join(crate::git::refs::STASH),
        ),
        (
            plan.ref_changes().any(|(_, _, after)| after.is_none()),
            repo.common_dir.join("packed-refs"),
        ),
    ];
    let refs = plan
        .ref_changes()
        .map(|(name, ..)| ref_edits::file_of(repo, name.as_bstr()));
    refs.chain(
        others
            .into_iter()
            .filter_map(|(is_needed, file)| is_needed.then_some(file)),
    )
    .try_for_each(|file| lock::check_free(&file))
}

pub fn add_history(plan: &GitPlan) -> Result<()> {
    let mut copies = Vec::new();
    for (from, to) in &plan.objects {
        let temporary = temporary_beside(to);
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        if_present(disk::remove_file(&temporary))?;
        reflink_copy::reflink_or_copy(from, &temporary)?;
        disk::set_mode(&temporary, 0o444)?;
        copies.push(temporary);
    }
    // Refs are about to name these, and git never mends an object file that exists.
    disk::flush(&copies)?;
    copies
        .iter()
        .zip(&plan.objects)
        .try_for_each(|(temporary, (_, to))| disk::rename(temporary, to))?;
    let folders: BTreeSet<_> = plan
        .objects
        .iter()
        .filter_map(|(_, to)| Some(to.parent()?.to_owned()))
        .collect();
    Ok(disk::flush(&Vec::from_iter(folders))?)
}

pub fn apply(plan: &GitPlan, repo: &Repo, locks: &Locks, files: &FilePlan) -> Result<()> {
    if !plan.index.is_empty() {
        write_index::apply(&plan.index, &plan.change.root, repo, locks, files)?;
    }
    if !plan.config.is_empty() {
        write_config(plan, repo, locks)?;
    }
    let editor = RefEditor { repo, locks };
    let now = repo.read_refs()?;
    check_unmoved(plan, &now)?;
    if plan.before.stash != plan.after.stash && now.stash != plan.after.stash {
        editor.set_stash(&plan.after.stash)?;
    }
    let still_to_do = || {
        plan.ref_changes()
            .filter(|(name, _, after)| now.named.get(*name) != *after)
    };
    let deleted = still_to_do()
        .filter(|(_, _, after)| after.is_none())
        .map(|(name, ..)| name.as_bstr());
    let nests = |outer: &[u8], inner: &[u8]| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.starts_with(b"/"))
    };
    let is_in_the_way = |name: &&BStr| {
        plan.after.named.keys().any(|other| {
            nests(name, other) || nests(other, name) || name.to_lowercase() == other.to_lowercase()
        })
    };
    let (first, last): (Vec<_>, Vec<_>) = deleted.partition(is_in_the_way);
    editor.delete(&first)?;
    for (file, lines) in &plan.reflogs {
        locks.take(file)?.replace(lines)?;
    }
    for (name, before, after) in still_to_do() {
        if let Some(after) = after {
            editor.set(
                name.as_bstr(),
                before,
                after,
                [before.and_then(|before| before.object()), after.object()],
            )?;
        }
    }
    if plan.before.head != plan.after.head {
        editor.set(
            "HEAD".into(),
            Some(&plan.before.head),
            &plan.after.head,
            [plan.before.head_commit(), plan.after.head_commit()],
        )?;
    }
    editor.delete(&last)?;
    if !plan.only_adds_history() {
        flush_ref_folders(plan, repo)?;
    }
    Ok(())
}

/// A file's new name, or its absence, is on disk only once its folder is.
fn flush_ref_folders(plan: &GitPlan, repo: &Repo) -> Result<()> {
    let changed = plan
        .ref_changes()
        .map(|(name, ..)| name.as_bstr())
        .chain([crate::git::refs::STASH.into()]);
    let mut folders = BTreeSet::from([repo.git_dir.clone(), repo.common_dir.clone()]);
    for file in changed
        .map(|name| ref_edits::file_of(repo, name))
        .chain([repo.common_dir.join("logs/refs/stash")])
    {
        let above = file
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&repo.common_dir));
        folders.extend(
            above
                .filter(|folder| folder.is_dir())
                .map(ToOwned::to_owned),
        );
    }
    Ok(disk::flush(&Vec::from_iter(folders))?)
}

/// Other refs may move meanwhile, as when a fetch runs. Linked worktrees share theirs, so the plan of
/// one may find its work done by that of another.
fn check_unmoved(plan: &GitPlan, now: &Refs) -> Result<()> {
    fn is_as_planned<T: PartialEq>(now: T, before: T, after: T) -> bool {
        before == after || now == before || now == after
    }
    let before = &plan.before;
    let after = &plan.after;
    let is_unmoved = plan
        .ref_changes()
        .all(|(name, before, after)| is_as_planned(now.named.get(name), before, after))
        && is_as_planned(&now.stash, &before.stash, &after.stash)
        && is_as_planned(&now.head, &before.head, &after.head)
        && is_as_planned(now.head_commit(), before.head_commit(), after.head_commit());
    ensure!(is_unmoved, "a ref moved during the restore");
    Ok(())
}

fn write_config(plan: &GitPlan, repo: &Repo, locks: &Locks) -> Result<()> {
    let lock = locks.take(&repo.common_dir.join("config"))?;
    let mut config = repo.config_file()?;
    for ((kind, name), _, values) in &plan.config {
        while config.remove_section(kind, Some(name.as_bstr())).is_some() {}
        if !values.is_empty() {
            let mut section = config.new_section(kind, Some(name.clone()))?;
            for (key, value) in values {
                section.push(key, Some(value.as_bstr()))?;
            }
        }
    }
    lock.replace(&config.to_bstring())
}
