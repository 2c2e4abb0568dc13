//! Drafts the files and folders below a path.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::draft::{Draft, Need, Pending, Shared, Shelf};
use super::limits;
use crate::disk::{self, Stat};
use crate::rules::is_rebuildable;

pub const IS_THE_VAULT: &str = "it is guard's vault, which holds the snapshots";

/// Which ignored things a walk leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    /// Rebuildable folders inside the target.
    RebuildableBelow,
    /// Those, and the target if it is one.
    Rebuildable,
    /// All of them, without a word: the target is a rebuildable folder, deleted as a matter of course.
    Ignored,
}

impl Draft {
    /// Adds a path with all below it.
    pub fn add_tree(
        &mut self,
        path: &Path,
        need: Need,
        skip: Skip,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let found = self.walk(&self.location(Shelf::Files, path), need, skip, shared)?;
        if skip == Skip::Ignored && found.iter().all(|(_, stat)| stat.is_folder()) {
            return Ok(());
        }
        for (file, stat) in found {
            let path = file.strip_prefix(&self.root)?.to_owned();
            self.add(&path, Some(stat), need)?;
        }
        Ok(())
    }

    /// Adds some of git's own files.
    pub fn shelve(&mut self, shelf: Shelf, files: Vec<(PathBuf, Stat)>, need: Need) -> Result<()> {
        let base = self.location(shelf, Path::new(""));
        for (file, stat) in files {
            let pending = Pending {
                is_visible: shelf == Shelf::Operation,
                ..Pending::new(Some(stat), need)
            };
            let slot = self
                .pending
                .entry((shelf, file.strip_prefix(&base)?.to_owned()))
                .or_insert(pending);
            slot.need = slot.need.max(need);
        }
        Ok(())
    }

    /// Adds what git would replace in order to write or remove a tracked path.
    pub fn add_with_obstacles(
        &mut self,
        path: &Path,
        need: Need,
        shared: &Shared<'_>,
    ) -> Result<()> {
        let obstacle = obstacle(&self.root, path);
        if obstacle != Some(path) {
            self.add(path, None, need)?.is_visible = true;
        }
        obstacle.map_or(Ok(()), |obstacle| {
            self.add_tree(obstacle, need, Skip::Rebuildable, shared)
        })
    }

    fn walk(
        &mut self,
        target: &Path,
        need: Need,
        skip: Skip,
        shared: &Shared<'_>,
    ) -> Result<Vec<(PathBuf, Stat)>> {
        let limits = shared.setting.limits;
        let (mut found, mut queue, mut files) = (Vec::new(), vec![target.to_owned()], 0);
        while let Some(file) = queue.pop() {
            let stat = match Stat::of(&file) {
                Ok(Some(stat)) => stat,
                Ok(None) => continue,
                Err(error) => {
                    self.give_up(&file, need, error, shared)?;
                    continue;
                }
            };
            if self.skips(&file, &stat, skip, file == target, shared)? {
                continue;
            }
            if file == shared.setting.places.vault {
                self.give_up(&file, need, IS_THE_VAULT, shared)?;
                continue;
            }
            if stat.is_folder() {
                match shared.pace.check().and_then(|()| disk::list(&file)) {
                    Ok(names) => queue.extend(names.iter().rev().map(|name| file.join(name))),
                    Err(error) => self.give_up(&file, need, error, shared)?,
                }
            }
            files += u64::from(!stat.is_folder());
            if files > limits.max_files {
                self.give_up(target, need, limits::too_many_files(limits), shared)?;
                return Ok(Vec::new());
            }
            found.push((file, stat));
        }
        Ok(found)
    }

    fn skips(
        &mut self,
        file: &Path,
        stat: &Stat,
        skip: Skip,
        is_target: bool,
        shared: &Shared<'_>,
    ) -> Result<bool> {
        if skip == Skip::Ignored {
            return Ok(is_ignored(file, stat, shared));
        }
        let is_candidate = stat.is_folder() && file.file_name().is_some_and(is_rebuildable);
        let is_skipped = is_candidate
            && (skip == Skip::Rebuildable || !is_target)
            && is_ignored(file, stat, shared);
        if is_skipped {
            self.give_up(file, Need::Extra, "ignored and rebuildable", shared)?;
        }
        Ok(is_skipped)
    }
}

/// Whether the repository around a file ignores it, and tracks nothing in it.
fn is_ignored(file: &Path, stat: &Stat, shared: &Shared<'_>) -> bool {
    let check = |repo: &crate::repo::Repo| -> Result<bool> {
        let path = file.strip_prefix(&repo.root)?;
        Ok(repo.matches_ignore_rule(path, stat.is_folder())?
            && repo.stages(path)?.is_empty()
            && !repo.tracks_below(path)?)
    };
    shared
        .repos
        .owning(file)
        .is_some_and(|repo| check(&repo).unwrap_or(false))
}

/// What stands at `path`, or in place of a folder above it.
pub fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let mut steps: Vec<_> = path
        .ancestors()
        .filter(|step| !step.as_os_str().is_empty())
        .collect();
    while let Some(step) = steps.pop() {
        match Stat::of(&root.join(step)) {
            Ok(None) => return None,
            Ok(Some(stat)) if stat.is_folder() && step != path => {}
            Ok(Some(_)) | Err(_) => return Some(step),
        }
    }
    None
}
