//! Drafts what a git command puts at stake in the worktree and the index.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::index::entry::Mode;
use gix::objs::Kind;

use super::draft::{Draft, Need, Shared};
use super::look::Look;
use super::paths::{IS_THE_VAULT, Skip, obstacle};
use crate::disk::{Digest, Stat};
use crate::repo::index::{leaf_of, starting_with};
use crate::repo::pathspec::Pathspec;
use crate::repo::{Repo, as_path};
use crate::snapshot::manifest::{IndexPath, Stage};

impl Draft {
    pub fn stake_edits(
        &mut self,
        spec: &mut Pathspec,
        source: Option<&str>,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let (repo, look) = (self.repo()?, self.look(shared)?);
        let mut in_index = look.staged.clone();
        if let Some(tree) = source.and_then(|revision| tree_of(&repo, revision)) {
            in_index.extend(
                repo.trees
                    .diff(repo.index_tree()?, tree)?
                    .into_iter()
                    .map(|difference| difference.path),
            );
        }
        in_index.retain(|path| spec.matches(path, false));
        let rewritten = changed_by_rewriting(&repo, &look)?;
        let edited = look.survey.changed.iter().chain(rewritten);
        let files: BTreeSet<_> = edited
            .filter(|path| spec.matches(path, false))
            .chain(&in_index)
            .collect();
        for path in files {
            if !is_submodule(&repo, path)? {
                self.add_with_obstacles(path, need, shared)?;
            }
        }
        self.stake_unreadable(&look.survey.unreadable, spec, need, shared)?;
        self.stake_index(in_index)
    }

    pub fn stake_tracked(
        &mut self,
        spec: &mut Pathspec,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let repo = self.repo()?;
        let mut paths = matching_entries(&repo, spec, |_| true)?;
        if !matching_entries(&repo, spec, |mode| mode == Mode::COMMIT)?.is_empty() {
            paths.insert(".gitmodules".into());
            self.stake_sections(|kind, _| kind == "submodule")?;
        }
        for path in &paths {
            self.add_with_obstacles(path, need, shared)?;
        }
        self.stake_index(paths)
    }

    pub fn stake_whole_index(&mut self) -> Result<()> {
        // With no index, a reset writes clean files anew too, with the usual permission bits.
        for pending in self.pending.values_mut().filter(|it| it.clean.is_some()) {
            pending.need = pending.need.max(Need::Wanted);
        }
        let repo = self.repo()?;
        let mut all = Pathspec::everything(&repo)?;
        let mut paths = matching_entries(&repo, &mut all, |_| true)?;
        paths.extend(repo.staged()?);
        self.stake_index(paths)
    }

    /// Unstaging loses something only where the index has what the file does not.
    pub fn stake_staged(&mut self, spec: &mut Pathspec) -> Result<()> {
        let repo = self.repo()?;
        let mut paths = repo.staged()?;
        paths.retain(|path| spec.matches(path, false));
        let mut is_at_risk = self.is_whole();
        for path in &paths {
            is_at_risk = is_at_risk || is_only_in_index(&repo, path)?;
        }
        if is_at_risk {
            self.stake_index(paths)
        } else {
            Ok(())
        }
    }

    pub fn stake_untracked(
        &mut self,
        spec: &mut Pathspec,
        nested: bool,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let Some(look) = self.complete_look(need, shared)? else {
            return Ok(());
        };
        let vault = shared.setting.places.vault.strip_prefix(&self.root).ok();
        for item in look
            .unlisted
            .untracked
            .iter()
            .filter(|item| covers(spec, &item.path, item.stat.is_folder()))
        {
            if let Some(inside) = vault.and_then(|vault| item.path.strip_prefix(vault).ok()) {
                if inside.as_os_str().is_empty() {
                    self.give_up(&shared.setting.places.vault, need, IS_THE_VAULT, shared)?;
                }
            } else if !item.is_repository {
                self.add(&item.path, Some(item.stat), need)?.is_visible = true;
            } else if nested {
                self.add_tree(&item.path, need, Skip::RebuildableBelow, shared)?;
            }
        }
        self.stake_unreadable(&look.unlisted.unreadable, spec, need, shared)
    }

    pub fn stake_ignored(
        &mut self,
        spec: &mut Pathspec,
        nested: bool,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let Some(look) = self.complete_look(need, shared)? else {
            return Ok(());
        };
        for item in look
            .unlisted
            .ignored
            .iter()
            .filter(|item| nested || !item.is_repository)
        {
            let is_folder = item.stat.is_folder();
            if covers(spec, &item.path, is_folder)
                || (is_folder && spec.may_match_below(&item.path))
            {
                self.add_tree(&item.path, need, Skip::Rebuildable, shared)?;
            }
        }
        Ok(())
    }

    /// Most likely they stay and go on changing, which a restore must not undo.
    pub fn stake_perhaps_ignored(
        &mut self,
        spec: &mut Pathspec,
        nested: bool,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let certain = self.pending.iter();
        let certain =
            certain.filter(|(_, pending)| pending.need > Need::Extra && !pending.if_missing);
        let certain: BTreeSet<_> = certain.map(|(key, _)| key.clone()).collect();
        self.stake_ignored(spec, nested, need, shared)?;
        for (key, pending) in &mut self.pending {
            pending.if_missing = pending.need > Need::Extra && !certain.contains(key);
        }
        Ok(())
    }

    /// git refuses to switch over an untracked file, but overwrites an ignored one without a word.
    pub fn stake_ignored_in_the_way(
        &mut self,
        revision: &str,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let repo = self.repo()?;
        let Some(tree) = tree_of(&repo, revision) else {
            return Ok(());
        };
        let differences = repo.trees.diff(repo.head_tree()?, tree)?;
        let added = differences
            .iter()
            .filter(|difference| difference.old.is_none());
        let obstacles: Vec<_> = added
            .filter_map(|added| obstacle(&repo.root, &added.path))
            .map(Path::to_owned)
            .collect();
        for item in repo.sort_out(&obstacles, usize::MAX)?.ignored {
            if repo.stages(&item.path)?.is_empty() && !is_submodule(&repo, &item.path)? {
                self.add_tree(&item.path, need, Skip::Rebuildable, shared)?;
            }
        }
        Ok(())
    }

    /// Returns the git folders of the submodules, which `deinit` changes too.
    pub fn stake_submodules(
        &mut self,
        spec: &mut Pathspec,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<Vec<PathBuf>> {
        let repo = self.repo()?;
        let mut git_dirs = Vec::new();
        for path in matching_entries(&repo, spec, |mode| mode == Mode::COMMIT)? {
            self.add_tree(&path, need, Skip::RebuildableBelow, shared)?;
            git_dirs.extend(Repo::at(&repo.root.join(path)).map(|submodule| submodule.git_dir));
        }
        self.stake_sections(|kind, _| kind == "submodule")?;
        Ok(git_dirs)
    }

    fn stake_unreadable(
        &mut self,
        folders: &[(PathBuf, std::io::Error)],
        spec: &mut Pathspec,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        for (path, error) in folders
            .iter()
            .filter(|(path, _)| spec.may_match_below(path))
        {
            self.give_up(&self.root.join(path), need, error, shared)?;
        }
        Ok(())
    }

    fn stake_index(&mut self, mut paths: BTreeSet<PathBuf>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let repo = self.repo()?;
        let listed = &mut self.state()?.index;
        for staged in listed.iter_mut() {
            staged.at_stake |= paths.remove(&staged.path);
        }
        for path in paths {
            listed.push(IndexPath {
                stages: Stage::all_of(repo.stages(&path)?),
                path,
                at_stake: true,
            });
        }
        Ok(())
    }
}

/// git writes a touched file anew, with the usual permission bits and its own line ends.
fn changed_by_rewriting<'a>(repo: &Repo, look: &'a Look) -> Result<Vec<&'a PathBuf>> {
    if look.survey.touched.is_empty() {
        return Ok(Vec::new());
    }
    let mut is_converted = repo.checkout_conversion_test()?;
    let mut changed = Vec::new();
    for path in &look.survey.touched {
        let stat = Stat::of(&repo.root.join(path)).ok().flatten();
        if let Some(stat) = stat.filter(Stat::is_file)
            && (!look.is_usual(stat.mode) || is_converted(path)?)
        {
            changed.push(path);
        }
    }
    Ok(changed)
}

/// Whether a pathspec names a path or a folder above it.
pub fn covers(spec: &mut Pathspec, path: &Path, is_folder: bool) -> bool {
    let mut folders = path
        .ancestors()
        .skip(1)
        .filter(|folder| !folder.as_os_str().is_empty());
    spec.matches(path, is_folder) || folders.any(|folder| spec.matches(folder, true))
}

fn matching_entries(
    repo: &Repo,
    spec: &mut Pathspec,
    has_mode: impl Fn(Mode) -> bool,
) -> Result<BTreeSet<PathBuf>> {
    let index = repo.index()?;
    let entries = starting_with(index, index.entries(), spec.prefix())
        .iter()
        .filter(|entry| has_mode(entry.mode));
    let paths = entries.map(|entry| (as_path(entry.path(index)), entry.mode == Mode::COMMIT));
    Ok(paths
        .filter(|(path, is_folder)| spec.matches(path, *is_folder))
        .map(|(path, _)| path.to_owned())
        .collect())
}

/// A reset or checkout moves only a submodule's entry, and leaves its files.
fn is_submodule(repo: &Repo, path: &Path) -> Result<bool> {
    Ok(repo
        .stages(path)?
        .iter()
        .any(|entry| entry.mode == Mode::COMMIT)
        && repo.root.join(path).is_dir())
}

fn is_only_in_index(repo: &Repo, path: &Path) -> Result<bool> {
    let (stages, file) = (repo.stages(path)?, repo.root.join(path));
    let Some(leaf) = leaf_of(stages) else {
        return Ok(stages.iter().any(|entry| entry.stage_raw() != 0));
    };
    let Some(stat) = Stat::of(&file)? else {
        return Ok(true);
    };
    let has_the_bytes = || {
        Digest::of(&file, &stat, Some(repo.hash())).is_ok_and(|digest| digest.git == Some(leaf.id))
    };
    let is_settled = stat.is_as_indexed(&stages[0].stat)
        && !crate::repo::survey::is_racy(repo.index()?, &stages[0]);
    Ok(!stat.is_folder() && !is_settled && !has_the_bytes())
}

/// The tree that git would check out for a name, which may be `-`, `A...B` or a branch of a remote.
pub fn tree_of(repo: &Repo, revision: &str) -> Option<ObjectId> {
    let merge_base = || {
        let (one, other) = revision.split_once("...")?;
        let commit = |name: &str| {
            Some(
                repo.peel(repo.revision(if name.is_empty() { "HEAD" } else { name })?)
                    .ok()??
                    .id,
            )
        };
        Some(
            repo.git
                .merge_base(commit(one)?, commit(other)?)
                .ok()??
                .detach(),
        )
    };
    let on_a_remote = || {
        let remotes = repo.git.remote_names();
        remotes
            .iter()
            .find_map(|remote| repo.revision(&format!("refs/remotes/{remote}/{revision}")))
    };
    let id = repo
        .revision(if revision == "-" { "@{-1}" } else { revision })
        .or_else(on_a_remote)
        .or_else(merge_base)?;
    let peeled = repo.peel(id).ok()??;
    match peeled.kind {
        Kind::Commit => repo.trees.of_commit(Some(peeled.id)).ok(),
        Kind::Tree => Some(peeled.id),
        Kind::Blob | Kind::Tag => None,
    }
}
