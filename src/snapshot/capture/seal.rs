//! Makes drafts a snapshot on disk. The manifest comes after its content and the ref comes last,
//! so whatever can be seen of a snapshot is whole.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::draft::{Draft, Shared};
use super::fill::Filled;
use super::keeper::Keeper;
use crate::places::Places;
use crate::redact::redact;
use crate::repo::Repo;
use crate::snapshot::manifest::{Entry, FORMAT, Header, Manifest, Part};
use crate::snapshot::pack::PackWriter;
use crate::snapshot::vault::{Batch, Vault, lock_within};
use crate::snapshot::{Kind, Saved, commit, evacuate, ref_edits, rescue, retention, summary};
use crate::text::some_of;

/// How long a snapshot can be shared with another hook entry that sees the same call.
const TWIN_WINDOW: SignedDuration = SignedDuration::from_secs(30);
const LONGEST_COMMAND: usize = 2000;

#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub kind: Kind,
    pub command: &'a str,
    pub reason: &'a str,
}

pub fn new_header(label: Label<'_>, vault: &Vault, project: &std::path::Path) -> Header {
    const LETTERS: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
    let mut ids = std::iter::repeat_with(|| {
        (0..6)
            .map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())]))
            .collect::<String>()
    });
    let stored = |text: &str| redact(text).chars().take(LONGEST_COMMAND).collect();
    Header {
        format: FORMAT,
        id: ids
            .find(|id| !vault.manifest_path(id).exists())
            .expect("there is no last id"),
        kind: label.kind,
        time: crate::clock::now(),
        project: project.to_owned(),
        project_id: crate::disk::identity(project),
        others: Vec::new(),
        linked_worktree: project.join(".git").is_file()
            && Repo::at(project).is_ok_and(|repo| repo.is_linked_worktree()),
        has_ref: false,
        command: stored(label.command),
        reason: stored(label.reason),
        summary: String::new(),
        undoes: None,
    }
}

/// One draft on its way to disk.
struct Piece {
    draft: Draft,
    filled: Filled,
    /// Present if the part gets a ref.
    pack: Option<PackWriter>,
}

/// `twin` is the host's id for the call, if a second hook entry may see the same one.
pub fn seal(
    mut drafts: Vec<Draft>,
    label: Label<'_>,
    twin: Option<&str>,
    shared: &Shared<'_>,
) -> Result<Saved> {
    let places = shared.setting.places;
    if drafts
        .iter()
        .all(|draft| draft.pending.is_empty() && draft.state.is_none())
    {
        return Ok(report(None, drafts.iter_mut()));
    }
    let vault = Vault::of(places);
    let in_use = vault.enter()?;
    let _turn = wait_for_turn(&vault, places);
    let keeper = Keeper {
        batch: Batch::new(&vault).context("cannot write the snapshot")?,
        pace: &shared.pace,
    };
    let mut pieces = read(drafts, label.kind != Kind::Quiet, &keeper, shared)?;
    let parts: Vec<_> = pieces.iter().map(|piece| &piece.filled.part).collect();
    if parts.iter().all(|part| is_empty(part)) {
        return Ok(report(
            None,
            pieces.iter_mut().map(|piece| &mut piece.draft),
        ));
    }
    let fingerprint = digest(&(twin, label.kind, label.command, &parts))?;
    let summary = summary::of_all(&parts);
    let note = vault.project_note(&places.project, "last");
    let (id, growth) = match twin.and_then(|_| recent_twin(&note, &fingerprint, &vault)) {
        Some(id) => (id, 0),
        None => store(&mut pieces, label, keeper, &vault, places)?,
    };
    let _ = fs::write(&note, format!("{fingerprint} {id} {}", crate::clock::now()));
    drop(in_use);
    retention::prune_if_due(&vault, growth, shared.setting);
    Ok(Saved {
        summary,
        ..report(Some(id), pieces.iter_mut().map(|piece| &mut piece.draft))
    })
}

/// Returns the digest of what the newest checkpoint now holds.
pub fn seal_checkpoint(drafts: Vec<Draft>, last: &str, shared: &Shared<'_>) -> Result<String> {
    let (places, vault) = (shared.setting.places, Vault::of(shared.setting.places));
    let in_use = vault.enter()?;
    let keeper = Keeper {
        batch: Batch::new(&vault)?,
        pace: &shared.pace,
    };
    let mut pieces = read(drafts, false, &keeper, shared)?;
    shared.pace.check()?;
    let work: Vec<_> = pieces
        .iter()
        .map(|piece| &piece.filled.part)
        .map(|part| (&part.files, part.git.as_ref().map(|state| &state.index)))
        .collect();
    let has_work = |(files, index): &(&Vec<Entry>, Option<&Vec<_>>)| {
        files.iter().any(|entry| entry.node.is_file_or_link())
            || index.is_some_and(|index| !index.is_empty())
    };
    let content = digest(&work)?;
    if content != last && work.iter().any(has_work) {
        let (_, growth) = store(
            &mut pieces,
            Label {
                kind: Kind::Checkpoint,
                command: "",
                reason: "",
            },
            keeper,
            &vault,
            places,
        )?;
        drop(in_use);
        retention::prune_if_due(&vault, growth, shared.setting);
    }
    Ok(content)
}

/// Lets a twin hook entry finish first, so that its snapshot can be shared.
fn wait_for_turn(vault: &Vault, places: &Places) -> Option<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(vault.project_note(&places.project, "turn"));
    lock_within(file.ok()?, Duration::from_secs(1))
}

fn recent_twin(note: &std::path::Path, fingerprint: &str, vault: &Vault) -> Option<String> {
    let text = fs::read_to_string(note).ok()?;
    let (id, time) = text.strip_prefix(fingerprint)?.trim().split_once(' ')?;
    let age = crate::clock::since(time.parse::<Timestamp>().ok()?);
    (age.abs() < TWIN_WINDOW && vault.load(id).is_ok_and(|found| found.is_some()))
        .then(|| id.to_owned())
}

fn digest(value: &impl serde::Serialize) -> Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(value)?).to_string())
}

fn is_empty(part: &Part) -> bool {
    part.files.is_empty() && part.git.is_none()
}

fn read(
    drafts: Vec<Draft>,
    wants_refs: bool,
    keeper: &Keeper<'_>,
    shared: &Shared<'_>,
) -> Result<Vec<Piece>> {
    let files = || {
        drafts
            .iter()
            .flat_map(|draft| draft.pending.values())
            .filter_map(|pending| pending.stat)
            .filter(|stat| stat.is_file())
    };
    shared.pace.expect(
        "Saving",
        files().count(),
        files().map(|stat| stat.size).sum(),
    );
    let read_one = |mut draft: Draft| {
        let can_have_ref =
            wants_refs && draft.is_whole() && draft.relies_on_git && !draft.endangers_refs;
        // git refuses to work in a repository of another owner, and files of ours would trouble that owner.
        let repo = draft
            .repo
            .clone()
            .filter(|repo| can_have_ref && is_own(repo));
        let pack = repo
            .map(|repo| PackWriter::new(&repo.common_dir.join("objects/pack"), repo.hash()))
            .transpose();
        let pack = pack.context("cannot write to the repository")?;
        let filled = draft.fill(keeper, pack.as_ref(), shared)?;
        Ok(Piece {
            draft,
            filled,
            pack,
        })
    };
    drafts.into_iter().map(read_one).collect()
}

fn is_own(repo: &Repo) -> bool {
    rustix::fs::stat(&repo.common_dir)
        .is_ok_and(|stat| stat.st_uid == rustix::process::geteuid().as_raw())
}

/// Returns the id, and the bytes that the vault grew by.
fn store(
    pieces: &mut [Piece],
    label: Label<'_>,
    keeper: Keeper<'_>,
    vault: &Vault,
    places: &Places,
) -> Result<(String, u64)> {
    let mut header = new_header(label, vault, &places.project);
    header.has_ref = pieces.iter().any(|piece| piece.pack.is_some());
    header.summary = summary::of_stake(
        &pieces
            .iter()
            .map(|piece| &piece.filled.part)
            .collect::<Vec<_>>(),
    );
    let mut refs = Vec::new();
    for Piece {
        draft,
        filled,
        pack,
    } in pieces.iter_mut()
    {
        let (Some(repo), Some(state)) = (&draft.repo, &mut filled.part.git) else {
            continue;
        };
        if let Some(pack) = pack.take() {
            let header = Header {
                linked_worktree: repo.is_linked_worktree(),
                ..header.clone()
            };
            let commit = commit::write(
                repo,
                &header,
                &filled.part,
                &filled.in_tree,
                &draft.tips,
                &pack,
            )?;
            pack.finish().context("cannot write to the repository")?;
            refs.push((repo.clone(), commit));
        } else if draft.relies_on_git && !state.scope.unreachable {
            let objects = rescue::endangered(repo, repo.refs()?, state, &draft.tips)?;
            state
                .archive
                .extend(rescue::archive(repo, &objects, vault, &keeper)?);
        }
        if draft.endangers_refs {
            evacuate::move_refs_to_vault(repo, vault, keeper.pace)
                .context("cannot move refs/guard/ to the vault")?;
        }
    }
    let growth = keeper.batch.commit().context("cannot write the snapshot")?;
    let parts = pieces
        .iter_mut()
        .map(|piece| std::mem::take(&mut piece.filled.part));
    let parts = parts.filter(|part| !is_empty(part) || !part.skipped.is_empty());
    let manifest = Manifest::new(header, parts.collect());
    vault
        .store(&manifest)
        .context("cannot write the snapshot")?;
    let id = manifest.header.id;
    ref_edits::create_snapshot_refs(&id, &refs)
        .context("cannot write the snapshot's ref")
        .inspect_err(|_| drop(fs::remove_file(vault.manifest_path(&id))))?;
    Ok((id, growth))
}

fn report<'a>(id: Option<String>, drafts: impl Iterator<Item = &'a mut Draft>) -> Saved {
    let mut saved = Saved {
        id,
        ..Saved::default()
    };
    let mut skipped = Vec::new();
    for draft in drafts {
        saved.unsaved.append(&mut draft.gaps.unsaved);
        saved.caveats.append(&mut draft.gaps.caveats);
        skipped.append(&mut draft.gaps.skipped);
    }
    skipped.dedup();
    if !skipped.is_empty() {
        saved
            .caveats
            .push(format!("Not saved: {}.", some_of(skipped.into_iter())));
    }
    saved
}
