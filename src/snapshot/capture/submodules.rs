//! Finds the submodules that a snapshot needs besides their superproject.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use gix::objs::tree::EntryKind;

use super::draft::Need;
use super::drafts::Drafts;
use super::paths::Skip;
use super::worktree_stakes::tree_of;
use crate::repo::Repo;
use crate::repo::pathspec::Pathspec;
use crate::repo::trees::Leaf;
use crate::snapshot::Kind;

impl Drafts<'_> {
    /// A repository and the submodules checked out in it, at any depth, as far as time allows.
    pub fn with_submodules(&mut self, top: Rc<Repo>) -> Result<Vec<Rc<Repo>>> {
        let shared = self.shared;
        let (mut found, mut queue) = (Vec::new(), vec![top]);
        while let Some(repo) = queue.pop() {
            let look = self.of(repo.clone())?.look(shared)?;
            let folders = look
                .survey
                .submodules
                .iter()
                .map(|path| repo.root.join(path));
            for folder in folders.filter(|folder| folder.join(".git").exists()) {
                let mut open = || {
                    ensure!(
                        !shared.pace.is_half_over(),
                        "there was no time for this submodule"
                    );
                    let submodule = shared.repos.containing(&folder)?;
                    let submodule = submodule.filter(|submodule| submodule.root == folder);
                    let submodule = submodule.context("it is no repository")?;
                    self.of(submodule.clone())?.look(shared).map(|_| submodule)
                };
                match open() {
                    Ok(submodule) => queue.push(submodule),
                    Err(error) => self.of(repo.clone())?.give_up(
                        &folder,
                        Need::Extra,
                        format!("{error:#}"),
                        shared,
                    )?,
                }
            }
            found.push(repo);
        }
        Ok(found)
    }

    pub(super) fn note_dropped_submodules(
        &mut self,
        repo: &Rc<Repo>,
        revision: &str,
    ) -> Result<()> {
        let dropped = dropped_submodules(repo, revision)?.into_iter();
        (self.dropped_submodules).extend(dropped.map(|path| (repo.clone(), path)));
        Ok(())
    }

    /// git deletes such a checkout when it recurses, which has stakes of its own, or in a `clean -ff`.
    pub(super) fn add_dropped_submodules(&mut self) -> Result<()> {
        let need = if self.kind == Kind::Quiet {
            Need::Wanted
        } else {
            Need::Required
        };
        for (repo, path) in std::mem::take(&mut self.dropped_submodules) {
            let (shared, folder) = (self.shared, repo.root.join(&path));
            let recursed = self
                .by_root
                .get(&folder)
                .and_then(|draft| draft.repo.clone());
            if recursed.is_some() || self.cleaned_of_repositories.contains(&repo.root) {
                self.of(repo)?
                    .add_tree(&path, need, Skip::RebuildableBelow, shared)?;
            }
            if let Some(submodule) = recursed {
                self.add_outside(&submodule.git_dir.join("config"), need)?;
                let mut all = Pathspec::everything(&submodule)?;
                self.of(submodule)?.stake_tracked(&mut all, need, shared)?;
            }
        }
        Ok(())
    }
}

/// The submodules of the index that a revision does not have.
fn dropped_submodules(repo: &Repo, revision: &str) -> Result<Vec<PathBuf>> {
    let has_any = repo.root.join(".gitmodules").exists();
    let Some(tree) = has_any.then(|| tree_of(repo, revision)).flatten() else {
        return Ok(Vec::new());
    };
    let is_submodule = |leaf: Option<Leaf>| leaf.is_some_and(|leaf| leaf.kind == EntryKind::Commit);
    let differences = repo.trees.diff(repo.index_tree()?, tree)?.into_iter();
    Ok(differences
        .filter(|found| is_submodule(found.old) && !is_submodule(found.new))
        .map(|found| found.path)
        .collect())
}
