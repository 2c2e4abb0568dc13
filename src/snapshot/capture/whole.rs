//! Drafts all the uncommitted work of a worktree, at stake or not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::index::entry::Flags;
use gix::objs::FindHeader;

use super::draft::{Draft, Need, Shared, Shelf};
use super::look::Look;
use super::paths::obstacle;
use crate::disk::Stat;
use crate::repo::as_path;
use crate::snapshot::manifest::{IndexPath, Stage};

impl Draft {
    pub fn add_worktree(&mut self, shared: &Shared<'_>) -> Result<()> {
        let (repo, look) = (self.repo()?, self.look(shared)?);
        for path in look.survey.changed.iter().chain(&look.staged) {
            let found = match obstacle(&repo.root, path) == Some(path) {
                true => Stat::of(&repo.root.join(path)),
                false => Ok(None),
            };
            match found {
                Ok(stat) => {
                    // After `git rm --cached`, an ignored file is staged and yet no longer tracked.
                    let is_tracked = stat.is_none() || !repo.stages(path)?.is_empty();
                    let is_visible = is_tracked || !repo.matches_ignore_rule(path, false)?;
                    self.add(path, stat, Need::Extra)?.is_visible = is_visible;
                }
                Err(error) => self.give_up(&repo.root.join(path), Need::Extra, error, shared)?,
            }
        }
        // All of a home folder is untracked in a repository of dotfiles, and none of it is that repository's work.
        if repo.root != shared.setting.places.home {
            self.add_untracked(shared)?;
        }
        for (path, error) in look
            .survey
            .unreadable
            .iter()
            .chain(&look.unlisted.unreadable)
        {
            self.give_up(&repo.root.join(path), Need::Extra, error, shared)?;
        }
        self.add_index(&look)?;
        let state = self.state()?;
        (state.scope.whole, state.umask) = (true, look.umask);
        self.add_unusual_modes(&look)
    }

    fn add_untracked(&mut self, shared: &Shared<'_>) -> Result<()> {
        let Some(look) = self.complete_look(Need::Wanted, shared)? else {
            return Ok(());
        };
        let vault = shared.setting.places.vault.strip_prefix(&self.root).ok();
        let is_in_vault = |path: &Path| vault.is_some_and(|vault| path.starts_with(vault));
        for item in look
            .unlisted
            .untracked
            .iter()
            .filter(|item| !item.is_repository && !is_in_vault(&item.path))
        {
            self.add(&item.path, Some(item.stat), Need::Extra)?
                .is_visible = true;
        }
        Ok(())
    }

    fn add_index(&mut self, look: &Look) -> Result<()> {
        let repo = self.repo()?;
        let index = repo.index()?;
        let is_sparse = repo.is_enabled("core.sparseCheckout").unwrap_or(false);
        let by_hand = if is_sparse {
            Flags::ASSUME_VALID
        } else {
            Flags::ASSUME_VALID | Flags::SKIP_WORKTREE
        };
        let flagged = index
            .entries()
            .iter()
            .filter(|entry| entry.flags.intersects(by_hand));
        let paths: BTreeSet<&Path> = flagged
            .map(|entry| as_path(entry.path(index)))
            .chain(look.staged.iter().map(PathBuf::as_path))
            .collect();
        let listed = paths.into_iter().map(|path| {
            Ok(IndexPath {
                path: path.to_owned(),
                stages: Stage::all_of(repo.stages(path)?),
                at_stake: false,
            })
        });
        self.state()?.index = listed.collect::<Result<_>>()?;
        Ok(())
    }

    /// A tree keeps one permission bit and no empty folder.
    fn add_unusual_modes(&mut self, look: &Look) -> Result<()> {
        let repo = self.repo()?;
        let index = repo.index()?;
        for &(position, mode) in &look.survey.modes {
            let entry = index.entry(position as usize);
            let same_bit =
                (mode & 0o100 != 0) == (entry.mode == gix::index::entry::Mode::FILE_EXECUTABLE);
            if !look.is_usual(mode.into()) || !same_bit {
                self.add_clean(as_path(entry.path(index)))?;
            }
        }
        for folder in look
            .survey
            .folders
            .iter()
            .filter(|folder| !folder.path.as_os_str().is_empty())
        {
            if folder.is_empty || !look.is_usual(folder.stat.mode) {
                self.add(&folder.path, Some(folder.stat), Need::Extra)?
                    .is_visible = true;
            }
        }
        Ok(())
    }

    /// Adds the clean files whose bytes are not their blob's, as under `text=auto` or a filter.
    pub fn add_converted(&mut self, shared: &Shared<'_>) -> Result<()> {
        let repo = self.repo()?;
        if !repo.may_convert()? {
            return Ok(());
        }
        let (index, mut is_filtered) = (repo.index()?, repo.filter_test()?);
        for &(position, _) in &self.look(shared)?.survey.modes {
            let entry = index.entry(position as usize);
            let path = as_path(entry.path(index));
            let size = repo
                .objects
                .try_header(&entry.id)?
                .map(|header| header.size as u32);
            if size != Some(entry.stat.size) || is_filtered(path)? {
                self.add_clean(path)?;
            }
        }
        Ok(())
    }

    fn add_clean(&mut self, path: &Path) -> Result<()> {
        let stat = Stat::of(&self.location(Shelf::Files, path))?;
        self.add(path, stat, Need::Extra).map(drop)
    }

    fn skip_nested_repositories(&mut self, shared: &Shared<'_>) -> Result<()> {
        let look = self.look(shared)?;
        for item in look
            .unlisted
            .untracked
            .iter()
            .filter(|item| item.is_repository)
        {
            self.give_up(
                &self.root.join(&item.path),
                Need::Extra,
                "a repository of its own",
                shared,
            )?;
        }
        Ok(())
    }

    /// Adds small ignored files if a fetch earlier in the command can change what `revision` holds.
    /// git overwrites them without a word, and a restore takes those that it did.
    pub fn add_what_a_fetch_may_bring(
        &mut self,
        revision: &str,
        shared: &Shared<'_>,
    ) -> Result<()> {
        const LARGEST: u64 = 1 << 20;
        const MOST: usize = 200;
        let repo = self.repo()?;
        let is_of_a_remote = revision.contains("FETCH_HEAD")
            || revision.contains("@{")
            || revision.contains("remotes/")
            || repo
                .git
                .remote_names()
                .iter()
                .any(|name| revision.as_bytes().starts_with(name));
        if !self.is_whole() || (!is_of_a_remote && repo.revision(revision).is_some()) {
            return Ok(());
        }
        let look = self.look(shared)?;
        let ignored = look.unlisted.ignored.iter();
        let mut small: Vec<_> = ignored
            .filter(|item| !item.stat.is_folder() && item.stat.size <= LARGEST)
            .collect();
        small.sort_by_key(|item| item.stat.size);
        for item in small.into_iter().take(MOST) {
            self.add(&item.path, Some(item.stat), Need::Extra)?;
        }
        Ok(())
    }

    /// For `guard snapshot`, which brings back all that it holds.
    pub fn stake_everything(&mut self, shared: &Shared<'_>) -> Result<()> {
        self.add_converted(shared)?;
        for pending in self
            .pending
            .values_mut()
            .filter(|pending| pending.clean.is_none())
        {
            pending.need = Need::Required;
        }
        self.complete_look(Need::Required, shared)?;
        self.skip_nested_repositories(shared)?;
        let state = self.state()?;
        state
            .index
            .iter_mut()
            .for_each(|staged| staged.at_stake = true);
        state
            .refs
            .iter_mut()
            .for_each(|saved| saved.at_stake = true);
        (state.scope.head, state.scope.stash) = (true, true);
        Ok(())
    }

    /// For a checkpoint, which holds no clean file and no secret, and passes over what it cannot read.
    pub fn stake_uncommitted_work(&mut self, shared: &Shared<'_>) -> Result<()> {
        let (root, look) = (self.root.clone(), self.look(shared)?);
        let is_secret = |path: &Path| {
            shared
                .setting
                .secrets
                .is_secret(&root.join(path), shared.setting.places)
        };
        self.pending.retain(|(_, path), pending| {
            pending.is_visible && pending.clean.is_none() && !is_secret(path)
        });
        self.pending
            .values_mut()
            .for_each(|pending| pending.need = Need::Wanted);
        self.skip_nested_repositories(shared)?;
        let index = &mut self.state()?.index;
        index.retain(|staged| look.staged.contains(&staged.path) && !is_secret(&staged.path));
        index.iter_mut().for_each(|staged| staged.at_stake = true);
        Ok(())
    }
}
