//! What a revert changes among a repository's refs, stash, config and history.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};

use super::index_plan::{self, IndexChange};
use super::selection::Selection;
use crate::git::Repo;
use crate::git::refs::{Refs, StashEntry, Target};
use crate::git::sections::{Key, Values};
use crate::platform::disk::if_present;
use crate::platform::paths::folds_case;
use crate::snapshot::git_write::commit;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{Change, GitChange, has_stash};
use crate::snapshot::store::sources::Sources;

pub struct GitPlan {
    /// What it reverts.
    pub change: GitChange,
    pub before: Refs,
    pub after: Refs,
    pub index: Vec<IndexChange>,
    /// Each section with its values before and after.
    pub config: Vec<(Key, Values, Values)>,
    /// Object files to copy, from and to.
    pub objects: Vec<(PathBuf, PathBuf)>,
    /// Reflogs with their lost lines put back.
    pub reflogs: Vec<(PathBuf, Vec<u8>)>,
}

impl GitPlan {
    pub fn new(change: GitChange, selection: &Selection) -> Result<Self> {
        let sources = &selection.sources;
        let source = sources
            .at(&change.root)
            .context("a plan for git has a repository")?;
        let repo = &source.repo;
        let before = source.repo.refs()?.clone();
        let mut after = change.reverted(&before);
        for (name, target) in after
            .named
            .iter()
            .filter(|(name, target)| before.named.get(*name) != Some(target))
        {
            if let Some(id) = target.object() {
                check_present(repo, id, &ref_name(name.as_bstr()))?;
            }
        }
        if change.head.is_some()
            && let Some(commit) = after.head_commit()
        {
            check_present(repo, commit, "HEAD's commit")?;
        }
        if let Some(stash) = &change.stash {
            after.stash = reverted_stash(stash, &before.stash);
            after
                .stash
                .iter()
                .try_for_each(|entry| check_present(repo, entry.id, "a stash entry"))?;
        }
        check_names_fit(&after)?;
        if after.named != before.named
            && !repo.is_reftable()
            && folds_case(&repo.common_dir.join("HEAD"))
        {
            check_cases_fit(&before, &after)?;
        }
        Ok(Self {
            index: index_plan::changes(&change, repo, sources)?,
            config: config(&change, repo)?,
            objects: source.lost_object_files()?,
            reflogs: if selection.is_partial() {
                Vec::new()
            } else {
                reflogs(&change, repo, sources, &after)?
            },
            change,
            before,
            after,
        })
    }

    pub fn repo<'a>(&self, sources: &'a Sources) -> &'a Repo {
        &sources
            .at(&self.change.root)
            .expect("it was planned with one")
            .repo
    }

    /// The refs that change, with their targets before and after.
    pub fn ref_changes(
        &self,
    ) -> impl Iterator<Item = (&BString, Option<&Target>, Option<&Target>)> {
        let names: BTreeSet<_> = self
            .before
            .named
            .keys()
            .chain(self.after.named.keys())
            .collect();
        let pairs = names.into_iter().map(|name| {
            (
                name,
                self.before.named.get(name),
                self.after.named.get(name),
            )
        });
        pairs.filter(|(_, before, after)| before != after)
    }

    /// Objects and reflog lines displace nothing, so they need no undo.
    pub fn only_adds_history(&self) -> bool {
        self.before == self.after && self.index.is_empty() && self.config.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.only_adds_history() && self.objects.is_empty() && self.reflogs.is_empty()
    }
}

fn check_present(repo: &Repo, id: ObjectId, what: &str) -> Result<()> {
    repo.peel(id)?.map(drop).with_context(|| format!("the repository has lost {what} ({id})\nIf a later command rewrote history, restore its snapshot first: guard list"))
}

/// What the operation added goes, and what someone has dropped since stays dropped.
fn reverted_stash(change: &Change<Vec<StashEntry>>, now: &[StashEntry]) -> Vec<StashEntry> {
    if change.after().is_some_and(|left| left == now) {
        return change.before.clone();
    }
    let left = change.after().map_or(&[][..], Vec::as_slice);
    let saved = change
        .before
        .iter()
        .filter(|it| !has_stash(left, it) || has_stash(now, it));
    let kept = now
        .iter()
        .filter(|it| !has_stash(left, it) || has_stash(&change.before, it));
    merge_stash(&Vec::from_iter(saved.cloned()), kept.cloned().collect())
}

/// The saved entries in their order, with the newer ones on top.
fn merge_stash(saved: &[StashEntry], mut newer: Vec<StashEntry>) -> Vec<StashEntry> {
    let mut listed = newer.iter().filter(|entry| !entry.signature.is_empty());
    if saved
        .iter()
        .all(|entry| listed.any(|other| other.id == entry.id))
    {
        return newer;
    }
    let mut merged = Vec::new();
    for entry in saved {
        let found = newer
            .iter()
            .position(|other| other.id == entry.id)
            .map(|position| newer.remove(position));
        merged.push(
            found
                .filter(|found| !found.signature.is_empty())
                .unwrap_or_else(|| entry.clone()),
        );
    }
    merged.extend(newer);
    // Only the top entry can do without a line in the reflog.
    for entry in merged
        .iter_mut()
        .rev()
        .skip(1)
        .filter(|entry| entry.signature.is_empty())
    {
        let _ = commit::signature(crate::platform::clock::now()).write_to(&mut *entry.signature);
    }
    merged
}

/// git cannot have both `a` and `a/b`.
fn check_names_fit(refs: &Refs) -> Result<()> {
    for name in refs.named.keys() {
        let mut above = name.find_iter("/").map(|slash| name[..slash].as_bstr());
        if let Some(other) = above.find(|other| refs.named.contains_key(*other)) {
            bail!(
                "{} and {} cannot both exist\nRename the newer one",
                ref_name(other),
                ref_name(name.as_bstr())
            );
        }
    }
    Ok(())
}

/// Where case does not count, the file of branch `Topic` would be that of `topic` too.
fn check_cases_fit(before: &Refs, after: &Refs) -> Result<()> {
    let written = after
        .named
        .iter()
        .filter(|(name, target)| before.named.get(*name) != Some(target));
    for (name, _) in written {
        let differs_only_in_case =
            |other: &&BString| *other != name && other.to_lowercase() == name.to_lowercase();
        if let Some(other) = after.named.keys().find(differs_only_in_case) {
            bail!(
                "{} and {} cannot both exist on this disk\nRename the newer one",
                ref_name(other.as_bstr()),
                ref_name(name.as_bstr())
            );
        }
    }
    Ok(())
}

fn config(change: &GitChange, repo: &Repo) -> Result<Vec<(Key, Values, Values)>> {
    let now = repo.sections()?;
    let changes = change.config.iter().map(|(key, it)| {
        (
            key.clone(),
            now.get(key).cloned().unwrap_or_default(),
            it.before.0.clone(),
        )
    });
    Ok(changes
        .filter(|(_, before, after)| before != after)
        .collect())
}

fn reflogs(
    change: &GitChange,
    repo: &Repo,
    sources: &Sources,
    refs: &Refs,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut merged = Vec::new();
    let parts = sources.parts.iter().filter(|part| part.root == change.root);
    for entry in parts
        .flat_map(|part| &part.stakes.archive)
        .filter(|entry| !entry.path.starts_with("objects"))
    {
        let file = repo.common_dir.join(&entry.path);
        let has_owner = match entry.path.strip_prefix("logs") {
            Ok(name) => {
                name.ends_with("HEAD") || refs.named.contains_key(&*crate::git::as_bytes(name))
            }
            Err(_) => entry
                .path
                .ancestors()
                .any(|folder| repo.common_dir.join(folder).join("gitdir").exists()),
        };
        if !has_owner {
            continue;
        }
        let Some(content) = entry.value.content() else {
            continue;
        };
        sources
            .reader
            .verify(content)
            .with_context(|| format!("its copy of git's {} is damaged", entry.path.display()))?;
        let saved = sources.reader.bytes(content)?;
        let now = if_present(std::fs::read(&file))
            .ok()
            .flatten()
            .unwrap_or_default();
        // Expiry rewrites the old value of the lines that stay, so that does not tell lines apart.
        let identity = |line: &'_ [u8]| {
            line.split_once_str(" ")
                .map_or(Vec::new(), |(_, rest)| rest.to_vec())
        };
        let [saved_lines, lines_now] = [&saved, &now].map(|log| {
            log.lines_with_terminator()
                .map(identity)
                .collect::<HashSet<_>>()
        });
        // A line that names a pruned commit would make `git fsck` fail.
        let is_whole = || {
            saved
                .lines()
                .flat_map(|line| line.fields().take(2))
                .filter_map(|id| ObjectId::from_hex(id).ok())
                .all(|id| id.is_null() || gix::objs::Exists::exists(&repo.objects, &id))
        };
        if !saved_lines.is_subset(&lines_now) && is_whole() {
            let newer = now
                .lines_with_terminator()
                .filter(|line| !saved_lines.contains(&identity(line)));
            merged.push((
                file,
                [saved.as_slice()]
                    .into_iter()
                    .chain(newer)
                    .collect::<Vec<_>>()
                    .concat(),
            ));
        }
    }
    Ok(merged)
}
