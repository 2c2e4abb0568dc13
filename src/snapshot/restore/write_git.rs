//! Carries out a plan's changes to git's objects, config and refs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Result, ensure};
use gix::bstr::{BStr, ByteSlice};

use super::file_plan::FilePlan;
use super::git_plan::GitPlan;
use super::write_files::temporary_beside;
use super::write_index;
use crate::disk::{self, if_present};
use crate::repo::Repo;
use crate::snapshot::Site;
use crate::snapshot::lock::{self, Locks};
use crate::snapshot::ref_edits::{self, RefEditor};

/// Fails if a running git holds a lock that the plan needs.
pub fn check_free(plan: &GitPlan, site: &Site) -> Result<()> {
    let Some(repo) = &site.repo else {
        return Ok(());
    };
    let others = [
        (!plan.index.is_empty(), repo.git_dir.join("index")),
        (!plan.config.is_empty(), repo.common_dir.join("config")),
        (
            plan.before.head != plan.after.head,
            repo.git_dir.join("HEAD"),
        ),
        (
            plan.before.stash != plan.after.stash,
            repo.common_dir.join(crate::repo::refs::STASH),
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
        if_present(fs::remove_file(&temporary))?;
        reflink_copy::reflink_or_copy(from, &temporary)?;
        fs::set_permissions(&temporary, fs::Permissions::from_mode(0o444))?;
        copies.push(temporary);
    }
    // Refs are about to name these, and git never mends an object file that exists.
    disk::flush(&copies)?;
    copies
        .iter()
        .zip(&plan.objects)
        .try_for_each(|(temporary, (_, to))| Ok(fs::rename(temporary, to)?))
}

pub fn apply(
    plan: &GitPlan,
    site: &Site,
    repo: &Repo,
    locks: &Locks,
    files: &FilePlan,
) -> Result<()> {
    if !plan.index.is_empty() {
        write_index::apply(&plan.index, site, repo, locks, files)?;
    }
    if !plan.config.is_empty() {
        write_config(plan, repo, locks)?;
    }
    let editor = RefEditor { repo, locks };
    if plan.before != plan.after {
        ensure!(
            repo.read_refs()? == plan.before,
            "a ref moved during the restore"
        );
    }
    if plan.before.stash != plan.after.stash {
        editor.set_stash(&plan.after.stash)?;
    }
    let deleted = plan
        .ref_changes()
        .filter(|(_, _, after)| after.is_none())
        .map(|(name, ..)| name.as_bstr());
    let nests = |outer: &[u8], inner: &[u8]| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.starts_with(b"/"))
    };
    let is_in_the_way = |name: &&BStr| {
        plan.after
            .named
            .keys()
            .any(|other| nests(name, other) || nests(other, name))
    };
    let (first, last): (Vec<_>, Vec<_>) = deleted.partition(is_in_the_way);
    editor.delete(&first)?;
    for (file, lines) in &plan.reflogs {
        locks.take(file)?.replace(lines)?;
    }
    for (name, before, after) in plan.ref_changes() {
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
    editor.delete(&last)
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
