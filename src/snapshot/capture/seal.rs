//! Makes what was read a snapshot on disk. The manifest comes after its content and the ref comes
//! last, so whatever can be seen of a snapshot is whole.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use gix::ObjectId;

use super::Look;
use crate::git::Repo;
use crate::platform::{clock, disk};
use crate::snapshot::context::Request;
use crate::snapshot::find::refs;
use crate::snapshot::git_write::ref_pack::RefPack;
use crate::snapshot::git_write::{commit, ref_edits};
use crate::snapshot::kinds;
use crate::snapshot::model::{Attachment, FORMAT, Kind, Operation, Snapshot, summary};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::vault::Vault;

const LONGEST_COMMAND: usize = 2000;

pub fn new_operation(request: Request<'_>, vault: &Vault, project: &Path) -> Operation {
    const LETTERS: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
    let mut ids = std::iter::repeat_with(|| {
        (0..6)
            .map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())]))
            .collect::<String>()
    });
    let stored = |text: &str| text.chars().take(LONGEST_COMMAND).collect();
    let common_dir = crate::git::common_dir_of(project);
    Operation {
        format: FORMAT,
        id: ids
            .find(|id| !vault.manifest_path(id).exists())
            .expect("there is no last id"),
        kind: request.kind,
        time: clock::now(),
        project: project.to_owned(),
        project_id: disk::identity(project),
        others: Vec::new(),
        linked_worktree: common_dir.as_ref().is_some_and(|(_, is_linked)| *is_linked),
        has_ref: false,
        command: stored(request.command),
        reason: stored(request.reason),
        summary: String::new(),
        reverts: None,
        deeds: Vec::new(),
        commits: Vec::new(),
        tables: Vec::new(),
        number: vault.next_number(),
        repository: common_dir.map(|(folder, _)| folder),
        turn: None,
        before: Vec::new(),
        attachments: Vec::new(),
        end: None,
        relocation: None,
    }
}

/// Gives an operation its attachments, and has its summary name them.
pub fn attach(operation: &mut Operation, attachments: Vec<Attachment>) -> Result<()> {
    let named = attachments
        .iter()
        .filter(|it| operation.kind == Kind::Manual || it.is_meant());
    let names = named
        .map(|it| Ok(kinds::describe(it)?.short))
        .collect::<Result<Vec<_>>>()?;
    operation.summary = summary::with_others(&operation.summary, names.into_iter());
    operation.attachments = attachments;
    Ok(())
}

/// A part's commit, of which the pack has the files so far.
pub struct PlannedRef {
    pub part: usize,
    pub repo: Rc<Repo>,
    pub pack: RefPack,
    pub in_tree: BTreeSet<PathBuf>,
    pub tips: Vec<ObjectId>,
}

impl Look {
    /// Stores the snapshot, and returns its id. All but a checkpoint is on disk by then.
    pub fn seal(&mut self, mut operation: Operation, vault: &Vault) -> Result<String> {
        operation.summary = match operation.kind {
            Kind::Checkpoint => summary::of_all(&self.parts),
            _ => summary::of_stake(&self.parts),
        };
        operation.has_ref = !self.refs.is_empty();
        let (mut commits, mut held) = (Vec::new(), Vec::new());
        for PlannedRef {
            part,
            repo,
            pack,
            in_tree,
            tips,
        } in self.refs.drain(..)
        {
            let operation = Operation {
                linked_worktree: repo.is_linked_worktree(),
                ..operation.clone()
            };
            let commit =
                commit::write(&repo, &operation, &self.parts[part], &in_tree, &tips, &pack)?;
            held.push(pack.finish().context("cannot write to the repository")?);
            commits.push((repo, commit));
        }
        for repo in &self.endangered {
            refs::move_refs_to_vault(repo, vault, &Progress::within(super::TIME_IF_REQUIRED))
                .context("cannot move refs/guard/ to the vault")?;
        }
        operation.before = self.state.clone();
        attach(&mut operation, self.attachments.clone())?;
        let snapshot = Snapshot::new(operation, std::mem::take(&mut self.parts));
        let stored = match snapshot.operation.kind {
            Kind::Checkpoint => vault.store_unsynced(&snapshot),
            _ => vault.store_synced(&snapshot, []),
        };
        let id = snapshot.operation.id;
        self.parts = snapshot.parts;
        stored.context("cannot write the snapshot")?;
        ref_edits::create_snapshot_refs(&id, &commits)
            .context("cannot write the snapshot's ref")
            .inspect_err(|_| drop(fs::remove_file(vault.manifest_path(&id))))?;
        Ok(id)
    }
}
