//! One look at the worktree, which every stake of a snapshot reads.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::draft::{Draft, Need, Shared};
use super::limits;
use crate::disk::Stat;
use crate::repo::survey::Survey;
use crate::repo::{Repo, Unlisted, once};
use crate::snapshot::manifest::Stage;

pub struct Look {
    pub survey: Survey,
    pub staged: BTreeSet<PathBuf>,
    pub unlisted: Unlisted,
    /// What most files were created under.
    pub umask: u32,
}

impl Look {
    /// The permission bits that a restore gives to what the manifest does not list.
    pub fn is_usual(&self, mode: u32) -> bool {
        mode == if mode & 0o100 == 0 { 0o666 } else { 0o777 } & !self.umask
    }

    pub fn has_work(&self) -> bool {
        !(self.survey.changed.is_empty()
            && self.staged.is_empty()
            && self.unlisted.untracked.is_empty())
    }

    /// Equal for equal uncommitted work. None while a file is too new for its status to vouch for it.
    pub fn status_digest(&self, repo: &Repo) -> Result<Option<String>> {
        // Wider than the tick of any file system's clock.
        let settled = jiff::Timestamp::now().as_second() - 2;
        let mut hasher = blake3::Hasher::new();
        for path in &self.staged {
            serde_json::to_writer(&mut hasher, &Stage::all_of(repo.stages(path)?))?;
        }
        let tracked = self.survey.changed.iter().chain(&self.staged);
        let tracked = tracked.map(|path| (path, Stat::of(&repo.root.join(path)).ok().flatten()));
        // A folder's status changes with the ignored files in it.
        let untracked = self
            .unlisted
            .untracked
            .iter()
            .filter(|item| !item.stat.is_folder());
        for (path, stat) in tracked.chain(untracked.map(|item| (&item.path, Some(item.stat)))) {
            if stat.is_some_and(|stat| stat.changed.0 >= settled) {
                return Ok(None);
            }
            hasher.update(format!("{path:?}{stat:?}").as_bytes());
        }
        Ok(Some(hasher.finalize().to_string()))
    }
}

fn commonest_umask(modes: &[(u32, u16)]) -> u32 {
    let mut votes = [0_u32; 0o100];
    for (_, mode) in modes {
        let missing = !mode & 0o066;
        votes[usize::from(missing | (missing & 0o044) >> 2)] += 1;
    }
    (0..0o100)
        .max_by_key(|umask| (votes[*umask as usize], *umask == 0o022))
        .unwrap_or(0o022)
}

impl Draft {
    pub fn look(&self, shared: &Shared<'_>) -> Result<Rc<Look>> {
        let look = || {
            let repo = self.repo()?;
            let survey = repo.survey()?;
            let unlisted = repo.sort_out(
                &survey.unlisted,
                2 * shared.setting.limits.max_files as usize + 1000,
            )?;
            let staged = if repo.is_bare() {
                BTreeSet::new()
            } else {
                repo.staged()?
            };
            Ok(Rc::new(Look {
                umask: commonest_umask(&survey.modes),
                survey,
                staged,
                unlisted,
            }))
        };
        once(&self.look, look).cloned()
    }

    /// None, and given up, if there are too many untracked files to have seen them all.
    pub fn complete_look(&mut self, need: Need, shared: &Shared<'_>) -> Result<Option<Rc<Look>>> {
        let look = self.look(shared)?;
        if look.unlisted.is_cut_short {
            let cause = limits::too_many_files(shared.setting.limits);
            return self
                .give_up(&self.root.clone(), need, cause, shared)
                .map(|()| None);
        }
        Ok(Some(look))
    }
}
