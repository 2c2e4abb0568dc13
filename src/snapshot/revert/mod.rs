//! Reverts a selection of changes, three ways: what was before, what was left, and what is there now.
//! One plan serves both the preview and the writes.

mod by_path;
mod conflicts;
mod export;
mod file_plan;
mod git_folder;
mod git_plan;
mod index_plan;
mod merging;
mod restoring;
mod selection;
mod sqlite;
mod steps;
mod unheld;
mod wanted;
mod way_back;
mod write_files;
mod write_git;
mod write_index;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

pub use by_path::newest_for;
pub use selection::Extent;
pub(super) use selection::{Manner, Selection, digest_of};
pub use way_back::Applied;

use self::file_plan::{FilePlan, Merge, is_vacant};
use self::git_plan::GitPlan;
use crate::git::merge::OnConflict;
use crate::model::installs;
use crate::model::text::path_from;
use crate::snapshot::find::Snapshots;
use crate::snapshot::git_write::lock::Locks;
use crate::snapshot::kinds;
use crate::snapshot::model::Operation;
use crate::snapshot::remote::Reversal;
use crate::snapshot::root_kind::Writes;
use crate::snapshot::store::vault::Vault;

pub struct Plan {
    selection: Selection,
    files: FilePlan,
    git: Vec<GitPlan>,
    /// Of the other kinds of root.
    others: Vec<Box<dyn Writes>>,
    /// The earlier tries at it that were stopped.
    tries: Vec<Operation>,
    /// What it would replace or drop that needs `--force`.
    pub losses: Vec<String>,
    /// What a person should know of what is left as it is.
    pub notes: Vec<String>,
    pub is_export: bool,
    _in_use: Option<File>,
}

impl Plan {
    /// With `to`, the files go below that folder and git is left alone.
    pub fn of_restore(
        snapshots: &Snapshots<'_>,
        id: &str,
        extent: &Extent,
        to: Option<&Path>,
    ) -> Result<Self> {
        Self::preview(snapshots, id, extent, to)?
            .assessed()
            .with_context(|| format!("cannot restore {id}"))
    }

    /// Takes back all that an undo or a rewind did, and keeps what was edited since.
    pub(super) fn of_redo(
        snapshots: &Snapshots<'_>,
        way_back: &str,
        on_conflict: OnConflict,
    ) -> Result<Self> {
        let vault = &snapshots.vault;
        let _in_use = enter(&snapshots.vault)?;
        let mut selection =
            restoring::select(snapshots.load(way_back)?, &Extent::Stake, false, vault)?;
        selection.manner = Manner::Redo;
        selection.reverts.is_redo = true;
        selection.on_conflict = on_conflict;
        Self::of(selection, vault)
    }

    pub(super) fn of(selection: Selection, vault: &Vault) -> Result<Self> {
        Self::unassessed(selection, None, vault)?.assessed()
    }

    /// Enough to tell what would come back, and not what that would cost.
    fn preview(
        snapshots: &Snapshots<'_>,
        id: &str,
        extent: &Extent,
        to: Option<&Path>,
    ) -> Result<Self> {
        let vault = &snapshots.vault;
        let _in_use = enter(vault)?;
        let snapshot = snapshots.load(id)?;
        let plan = || {
            Self::unassessed(
                restoring::select(snapshot, extent, to.is_some(), vault)?,
                to,
                vault,
            )
        };
        plan().with_context(|| format!("cannot restore {id}"))
    }

    fn unassessed(mut selection: Selection, to: Option<&Path>, vault: &Vault) -> Result<Self> {
        let in_use = enter(vault)?;
        let is_restore_of_paths = selection.is_partial() && selection.manner.is_a_restore();
        let tries = if to.is_none() && !is_restore_of_paths {
            way_back::unfinished(&selection, vault)
        } else {
            Vec::new()
        };
        let mut moves = std::mem::take(&mut selection.changes.moves);
        if !tries.is_empty() {
            // The stopped try has made these moves already.
            for done in moves.extract_if(.., |it| !it.to.exists() && !is_vacant(&it.from)) {
                selection.changes.relocate(&done.to, &done.from);
            }
        }
        let project = &selection.operation.project.clone();
        let mut wanted = wanted::of(&mut selection)?;
        sqlite::complete(&mut wanted, &selection);
        match to {
            Some(folder) => wanted = export::redirect(wanted, project, folder),
            None => check_roots(&selection)?,
        }
        let git = std::mem::take(&mut selection.changes.git).into_iter();
        let mut git: Vec<_> = git
            .map(|change| GitPlan::new(change, &selection))
            .collect::<Result<_>>()?;
        if selection.manner.merges() {
            for plan in &mut git {
                merging::index(plan, &selection, &wanted)?;
            }
        }
        let mut files = FilePlan::new(wanted, &selection)?;
        if selection.manner.merges() {
            let stopped = tries.last().map(|it| vault.changes(it)).transpose()?;
            merging::files(&mut files, &selection, &stopped.unwrap_or_default(), vault)?;
        }
        sqlite::spare_settled_indexes(&mut files);
        let mut notes = files.add_moves(&moves, project);
        if selection.manner.merges() && !selection.is_partial() && tries.is_empty() {
            notes.extend(files.leave_output_made_again(project));
        }
        notes.append(&mut selection.notes);
        // After a stopped try a database may be half restored, and so no longer as the calls left it.
        for root in &mut selection.roots {
            root.only_if_as_left &= tries.is_empty();
        }
        let others = kinds::revert(
            &selection.roots,
            project,
            to,
            &mut selection.data_left,
            vault,
        )?;
        selection.reverts.leaves_data = !selection.data_left.is_empty();
        Ok(Self {
            others,
            selection,
            files,
            git,
            tries,
            notes,
            losses: Vec::new(),
            is_export: to.is_some(),
            _in_use: in_use,
        })
    }

    fn assessed(mut self) -> Result<Self> {
        let Selection {
            operation,
            sources,
            lacking,
            manner,
            ..
        } = &self.selection;
        let project = &operation.project;
        if let Some(path) = lacking.first() {
            bail!("it does not hold {}", path_from(project, path));
        }
        if self.is_export {
            return export::check_replaces_nothing(&self.files).map(|()| self);
        }
        sqlite::check_closed(&self.files, project)?;
        self.losses = self
            .others
            .iter()
            .flat_map(|it| it.losses())
            .cloned()
            .collect();
        self.losses
            .extend(self.selection.compared.values().flatten().cloned());
        let found = if manner.is_a_restore() {
            unheld::assess(&mut self.files, &self.git, sources, project)?
        } else {
            conflicts::find(&self.files, &self.git, &self.selection, self.is_resumed())?
        };
        self.losses.extend(found.losses);
        self.notes.extend(found.notes);
        self.files.remove_emptied_folders(&self.selection)?;
        Ok(self)
    }

    /// The notes, and the commands that install what the plan adds to a manifest.
    pub fn notes_for(&self, cwd: &Path) -> Vec<String> {
        let mut notes = self.notes.clone();
        if !self.is_export {
            notes.extend(self.install_advice(cwd));
        }
        notes
    }

    fn install_advice(&self, cwd: &Path) -> Vec<String> {
        let changes = &self.files.changes;
        let rewritten = changes.iter().filter(|(_, it)| !it.keeps_what_is_there());
        let will_exist = |file: &Path| {
            changes
                .get(file)
                .map_or(file.exists(), |it| it.want.value.is_file_or_link())
        };
        installs::advice(
            rewritten.map(|(file, _)| file.as_path()),
            &self.operation().project,
            cwd,
            &will_exist,
        )
    }

    pub fn changes_file(&self, file: &Path) -> bool {
        self.files.changes.contains_key(file)
    }

    /// Whether `--merge` would do something about its losses.
    pub fn has_conflicting_lines(&self) -> bool {
        let mut merges = self.files.changes.values().map(|it| &it.merge);
        self.selection.on_conflict == OnConflict::TakeOldSide
            && merges.any(|it| matches!(it, Some(Merge::Conflicts(_))))
    }

    /// The databases and volumes that stay as they are, each with why.
    pub fn data_left(&self) -> &[String] {
        &self.selection.data_left
    }

    pub fn moves_a_ref(&self) -> bool {
        self.git.iter().any(|it| it.before != it.after)
    }

    /// The snapshot, or the first of the calls.
    pub fn operation(&self) -> &Operation {
        &self.selection.operation
    }

    /// The calls that count as undone after it.
    pub fn undone_calls(&self) -> &[String] {
        if self.selection.is_partial() {
            &[]
        } else {
            &self.selection.reverts.calls
        }
    }

    /// Commands that would reverse a push.
    pub fn pushes(&self) -> &[Reversal] {
        &self.selection.pushes
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.git.iter().all(GitPlan::is_empty) && self.others.is_empty()
    }

    /// Whether an earlier try was stopped. It has to be finished, even if no write is left.
    pub fn is_resumed(&self) -> bool {
        !self.tries.is_empty()
    }

    /// Whether restoring a snapshot's stake would change anything. None if it cannot be restored.
    pub fn would_change(snapshots: &Snapshots<'_>, id: &str) -> Option<bool> {
        let plan = Self::preview(snapshots, id, &Extent::Stake, None).ok()?;
        Some(!plan.is_empty() || !plan.pushes().is_empty())
    }

    /// Whether the snapshot holds files that were not at stake and are missing now.
    pub fn holds_other_missing_files(snapshots: &Snapshots<'_>, id: &str) -> bool {
        Self::preview(snapshots, id, &Extent::All, None).is_ok_and(|plan| {
            let mut changes = plan.files.changes.values();
            changes.any(|change| change.now.is_none() && change.writes_content())
        })
    }

    /// Reads all that would be written, so that damage shows before anything is. Returns its size.
    pub fn verify(&self) -> Result<u64> {
        let verified = write_files::verify(
            &self.files,
            &self.selection.sources.reader,
            &self.operation().project,
        );
        verified.map_err(|error| {
            let id = &self.operation().id;
            anyhow!("snapshot {id} is damaged, so nothing was changed: {error:#}\nIf a later command pruned git's objects, restore its snapshot first: guard list\nOther files still come back by name: guard restore {id} -- PATH")
        })
    }

    pub fn apply(&self, snapshots: &Snapshots<'_>) -> Result<Applied> {
        let vault = &snapshots.vault;
        let sources = &self.selection.sources;
        let bytes = self.verify()?;
        // Entering also clears the locks of a revert that was killed, even if nothing else is left to do.
        let mut locks = BTreeMap::<PathBuf, Locks>::new();
        for git in &self.git {
            let repo = git.repo(sources);
            if !locks.contains_key(&repo.common_dir) {
                locks.insert(repo.common_dir.clone(), Locks::enter(repo)?);
            }
            write_git::check_free(git, repo).context("nothing was changed")?;
        }
        let displaces = !self.files.is_empty()
            || !self.others.is_empty()
            || !self.git.iter().all(GitPlan::only_adds_history);
        let way_back = (!self.is_export && (displaces || self.is_resumed()))
            .then(|| way_back::save(self, vault));
        let way_back = way_back
            .transpose()
            .context("cannot save what the restore would change, so nothing was changed")?;
        let id = way_back.as_deref().unwrap_or(&self.operation().id);
        let refusals = self.write(&locks, id, bytes, vault).map_err(|error| {
            let back = way_back.as_ref().map(|id| format!(", or go back with: guard restore {id}")).unwrap_or_default();
            anyhow!("the restore stopped part of the way: {error:#}\nMend the cause and run it again{back}")
        })?;
        let mut finished = Vec::from_iter(self.tries.iter().map(|it| &it.id));
        // What is being reverted may itself be a stopped revert. Taking all of that back finishes it too.
        if !self.is_export
            && !self.selection.is_partial()
            && self.selection.manner != Manner::Rewind
        {
            finished.push(&self.operation().id);
        }
        finished.extend(&way_back);
        let marks = finished
            .into_iter()
            .map(|id| vault.unfinished_mark(id))
            .collect();
        Ok(Applied {
            way_back,
            refusals,
            marks,
        })
    }

    /// HEAD moves last: until it has, running a restore again works out the same files.
    fn write(
        &self,
        locks: &BTreeMap<PathBuf, Locks>,
        undo_id: &str,
        bytes: u64,
        vault: &Vault,
    ) -> Result<Vec<String>> {
        let sources = &self.selection.sources;
        self.git.iter().try_for_each(write_git::add_history)?;
        write_files::apply(&self.files, &sources.reader, undo_id, bytes)?;
        for git in &self.git {
            let repo = git.repo(sources);
            write_git::apply(git, repo, &locks[&repo.common_dir], &self.files)?;
        }
        let refusals = self.others.iter().map(|it| it.apply(vault));
        Ok(refusals.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// A link in place of a whole project is someone's arrangement, which not even `--force` undoes.
fn check_roots(selection: &Selection) -> Result<()> {
    for root in selection.sources.parts.iter().map(|part| &part.root) {
        if let Some(link) = root.ancestors().find(|folder| folder.is_symlink()) {
            bail!(
                "{} has become a symlink, and guard writes through none\nRun guard restore in the project, or add --to DIR",
                path_from(Path::new(""), link)
            );
        }
    }
    Ok(())
}

/// Keeps the vault from being pruned, and makes none where there is none.
fn enter(vault: &Vault) -> Result<Option<File>> {
    vault.root.exists().then(|| vault.enter()).transpose()
}
