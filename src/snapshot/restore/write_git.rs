//! Carries out a plan's changes to git's objects, index, config and refs.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, ensure};
use gix::bstr::{BStr, ByteSlice};
use gix::index::entry::{Flags, Mode};

use super::file_plan::FilePlan;
use super::git_plan::GitPlan;
use super::write_files::temporary_beside;
use crate::disk::{self, Digest, Stat, if_present};
use crate::repo::survey::is_racy;
use crate::repo::{Repo, as_bytes, as_path};
use crate::snapshot::Site;
use crate::snapshot::lock::{self, Locks};
use crate::snapshot::manifest::Stage;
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
        write_index(plan, site, repo, locks, files)?;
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

fn write_index(
    plan: &GitPlan,
    site: &Site,
    repo: &Repo,
    locks: &Locks,
    files: &FilePlan,
) -> Result<()> {
    let lock = locks.take(&repo.git_dir.join("index"))?;
    let mut index = repo.read_index()?;
    let changed: HashSet<&BStr> = plan
        .index
        .iter()
        .map(|change| as_bytes(&change.path))
        .collect();
    let rewritten: HashSet<&BStr> = files
        .changes
        .keys()
        .filter_map(|file| file.strip_prefix(&repo.root).ok())
        .map(as_bytes)
        .collect();
    for change in &plan.index {
        let entries = index
            .entry_range(as_bytes(&change.path))
            .map_or(&[][..], |range| &index.entries()[range]);
        ensure!(
            Stage::all_of(entries) == change.before,
            "the index changed during the restore"
        );
    }
    // The new index is younger, which would vouch for a file edited in the instant of the old one.
    let racy: Vec<_> = (0..index.entries().len())
        .filter(|position| is_racy(&index, index.entry(*position)))
        .collect();
    racy.into_iter()
        .for_each(|position| index.entries_mut()[position].stat = Default::default());

    index.remove_entries(|_, path, _| changed.contains(path));
    for change in &plan.index {
        for stage in &change.after {
            let mut flags = Flags::from_bits_retain(stage.flags) & Stage::FLAGS;
            flags.set(
                Flags::EXTENDED,
                flags.intersects(Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE),
            );
            index.dangerously_push_entry(
                Default::default(),
                stage.id,
                flags,
                Mode::from_bits_retain(stage.mode),
                as_bytes(&change.path),
            );
        }
        forget_cached_trees(index.tree_mut(), &change.path);
    }
    index.sort_entries();

    let checkouts: HashMap<&Path, _> = site
        .part
        .files
        .iter()
        .filter_map(|entry| Some((entry.path.as_path(), entry.clean?)))
        .collect();
    for (entry, path) in index
        .entries_mut_with_paths()
        .filter(|(_, path)| changed.contains(path) || rewritten.contains(path))
    {
        let is_checkout =
            rewritten.contains(path) && checkouts.get(as_path(path)) == Some(&entry.id);
        entry.stat =
            status_if_clean(&repo.root.join(as_path(path)), entry, is_checkout).unwrap_or_default();
    }
    let extensions = gix::index::write::Extensions::Given {
        tree_cache: true,
        untracked_cache: false,
        end_of_index_entry: false,
    };
    let mut bytes = Vec::new();
    index.write_to(
        &mut bytes,
        gix::index::write::Options {
            extensions,
            skip_hash: false,
        },
    )?;
    lock.replace(&bytes)
}

/// Some of git, such as `merge --abort`, takes a file with no recorded status for an edited one.
fn status_if_clean(
    file: &Path,
    entry: &gix::index::Entry,
    is_checkout: bool,
) -> Option<gix::index::entry::Stat> {
    let status = gix::index::fs::Metadata::from_path_no_follow(file).ok()?;
    let has_blob = || {
        Some(
            Digest::of(file, &Stat::of(file).ok()??, Some(entry.id.kind()))
                .ok()?
                .git
                == Some(entry.id),
        )
    };
    let is_plain = !entry
        .flags
        .intersects(Flags::STAGE_MASK | Flags::INTENT_TO_ADD);
    (is_plain && (is_checkout || has_blob()?))
        .then(|| gix::index::entry::Stat::from_fs(&status).ok())?
}

fn forget_cached_trees(mut tree: Option<&mut gix::index::extension::Tree>, path: &Path) {
    let mut names = path.iter();
    while let Some(cached) = tree {
        cached.num_entries = None;
        let name = names.next().map(|name| name.as_encoded_bytes());
        tree = cached
            .children
            .iter_mut()
            .find(|child| Some(&*child.name) == name);
    }
}
