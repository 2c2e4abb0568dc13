//! One look at the worktree, which every stake of a snapshot reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::budget;
use super::draft::{Capture, Draft, Effort, Need};
use crate::git::survey::{CleanFiles, Survey};
use crate::git::{Repo, Unlisted, once};
use crate::platform::OrLog;
use crate::platform::clock;
use crate::snapshot::store::vault::Vault;

pub struct WorktreeScan {
    pub survey: Survey,
    pub staged: BTreeSet<PathBuf>,
    pub unlisted: Unlisted,
    /// What most files were created under.
    pub umask: u32,
}

impl WorktreeScan {
    /// The permission bits that a restore gives to what the manifest does not list.
    pub fn is_usual(&self, mode: u32) -> bool {
        let full = if mode & 0o100 == 0 { 0o666 } else { 0o777 };
        mode == full & !self.umask
    }
}

fn commonest_umask(clean: &[CleanFiles]) -> u32 {
    let mut votes = [0; 0o100];
    for files in clean {
        let missing = !files.mode & 0o066;
        votes[(missing | (missing & 0o044) >> 2) as usize] += files.positions.len();
    }
    (0..0o100)
        .max_by_key(|umask| (votes[*umask as usize], *umask == 0o022))
        .unwrap_or(0o022)
}

/// Spares listing the folders that held only tracked names at the last look, and are unchanged.
/// A prompt, and a look that must save something, list them all.
fn survey_again(repo: &Repo, capture: &Capture<'_>) -> Result<Survey> {
    let vault = Vault::of(capture.places);
    let file = vault.note(&repo.root, "folders");
    let old = std::fs::read(&file).unwrap_or_default();
    let lists_all = capture.effort >= Effort::Thorough || capture.has_required;
    let keys = if lists_all { &[] } else { old.as_chunks().0 };
    let survey = repo.survey_sparing(&keys.iter().copied().collect(), || read_ahead(repo))?;
    let started = clock::as_system_time(capture.started);
    let settled = (survey.folders.iter()).filter(|it| it.stat.vouches_for_names_from(started));
    let new = Vec::from_iter(settled.filter_map(|it| it.all_tracked).flatten());
    if new != old {
        // Without it, the next look only takes longer.
        vault.replace(&file, &new).or_log();
    }
    Ok(survey)
}

/// Fills the repository's caches while the walk runs. An error comes up again when the value is used.
fn read_ahead(repo: &Repo) {
    let _ = (
        repo.refs(),
        repo.staged(),
        repo.matches_ignore_rule(Path::new(".git"), true),
    );
}

pub fn scan_of(draft: &Draft) -> Result<Rc<WorktreeScan>> {
    let scan = || {
        let repo = draft.repo()?;
        let survey = if draft.is_watched {
            survey_again(&repo, draft.capture)?
        } else {
            repo.survey()?
        };
        let unlisted = repo.sort_out(
            &survey.unlisted,
            2 * draft.capture.limits.max_files as usize + 1000,
        )?;
        let staged = if repo.is_bare() {
            BTreeSet::new()
        } else {
            repo.staged()?
        };
        Ok(Rc::new(WorktreeScan {
            umask: commonest_umask(&survey.clean),
            survey,
            staged,
            unlisted,
        }))
    };
    once(&draft.scan, scan).cloned()
}

/// None, and given up, if there are too many untracked files to have seen them all.
pub fn complete_scan(draft: &mut Draft, need: Need) -> Result<Option<Rc<WorktreeScan>>> {
    let scan = scan_of(draft)?;
    if scan.unlisted.is_cut_short {
        let cause = budget::too_many_files(draft.capture.limits);
        return draft
            .give_up(&draft.root.clone(), need, cause)
            .map(|()| None);
    }
    Ok(Some(scan))
}
