//! Removes snapshots that are too old or too many, and the content that only they named.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::manifest::{Content, Header, Manifest};
use super::ref_edits::{delete_snapshot_refs, id_of};
use super::vault::Vault;
use super::{Kind, Limits, Setting, checkpoint, commit};
use crate::clock;
use crate::disk::{self, if_present};
use crate::repo::Repo;

const INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const OVERRIDES_STAY: SignedDuration = SignedDuration::from_hours(24);
/// An id that was just printed must still work, whatever the vault's size.
const ALL_STAY: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Default)]
pub struct Pruned {
    pub snapshots: usize,
    pub bytes: u64,
    /// Manifests that are damaged or a newer guard's. While there is one, no content is removed.
    pub unreadable: Vec<PathBuf>,
}

pub fn prune(setting: Setting<'_>) -> Result<Pruned> {
    let vault = Vault::of(setting.places);
    let _alone = vault
        .enter_alone(Duration::from_secs(30))?
        .context("another guard is using the vault: try again")?;
    prune_alone(&vault, SignedDuration::ZERO, setting)
}

/// Prunes once an hour, and after a snapshot that took a good part of the vault's room.
pub fn prune_if_due(vault: &Vault, growth: u64, setting: Setting<'_>) {
    let stamp = vault.root.join("pruned");
    let last = fs::metadata(&stamp)
        .and_then(|stamp| stamp.modified())
        .ok()
        .and_then(|last| Timestamp::try_from(last).ok());
    let is_due = last.is_none_or(|last| clock::since(last).abs() > INTERVAL)
        || growth > setting.limits.max_vault_bytes / 100;
    if is_due
        && setting.limits.may_prune
        && let Ok(Some(_alone)) = vault.enter_alone(Duration::ZERO)
    {
        // Pruning is no part of the call at hand, and `guard prune` names whatever stops it.
        let _ = File::create(stamp).and_then(|stamp| stamp.set_modified(clock::system_now()));
        let _ = prune_alone(vault, ALL_STAY, setting);
    }
}

fn prune_alone(
    vault: &Vault,
    youngest_removed: SignedDuration,
    setting: Setting<'_>,
) -> Result<Pruned> {
    let (mut stored, mut unreadable) = (Vec::new(), Vec::new());
    for id in vault.ids()? {
        match vault.load(&id) {
            Ok(manifest) => stored.extend(manifest.map(Stored::new)),
            Err(_) => unreadable.push(vault.manifest_path(&id)),
        }
    }
    stored.sort_by_key(|snapshot| snapshot.header.time);
    let mut blobs = Blobs::new(vault, &stored)?;
    let mut doomed = Vec::new();
    for snapshot in stored
        .iter()
        .filter(|snapshot| !must_stay(&snapshot.header, vault))
    {
        let is_for_room = blobs.used_bytes > setting.limits.max_vault_bytes
            && clock::since(snapshot.header.time) >= youngest_removed;
        if is_expired(&snapshot.header, setting.limits)
            || (is_for_room && !snapshot.blobs.is_empty())
        {
            blobs.release(snapshot);
            doomed.push(snapshot);
        }
    }
    let mut pruned = Pruned {
        snapshots: doomed.len(),
        bytes: 0,
        unreadable,
    };
    remove(&doomed, vault, setting)?;
    pruned.snapshots += remove_expired_refs(vault, setting)?;
    // A manifest that is damaged, or a newer guard's, may name any blob.
    if pruned.unreadable.is_empty() {
        pruned.bytes = blobs.sweep()?;
    }
    for name in disk::list(&vault.staging())? {
        let leftover = vault.staging().join(name);
        fs::remove_file(&leftover).or_else(|_| fs::remove_dir_all(&leftover))?;
    }
    vault.compact_catalog()?;
    Ok(pruned)
}

fn must_stay(header: &Header, vault: &Vault) -> bool {
    (header.kind == Kind::Override && clock::since(header.time) < OVERRIDES_STAY)
        || vault.pin(&header.id).exists()
}

fn is_expired(header: &Header, limits: &Limits) -> bool {
    clock::since(header.time).as_secs_f64() > limits.keep_days as f64 * 86_400.0
}

/// What pruning needs of a manifest.
struct Stored {
    header: Header,
    blobs: HashSet<blake3::Hash>,
    repositories: Vec<PathBuf>,
}

impl Stored {
    fn new(manifest: Manifest) -> Self {
        let contents = manifest
            .parts
            .iter()
            .flat_map(|part| part.all_entries())
            .filter_map(|entry| entry.node.content());
        let blobs = contents.filter_map(|content| match content {
            Content::Vault(hash) => Some(hash),
            Content::Git(_) => None,
        });
        let repositories = manifest
            .parts
            .iter()
            .filter(|_| manifest.header.has_ref)
            .filter_map(|part| part.repository.clone());
        Self {
            blobs: blobs.collect(),
            repositories: repositories.collect(),
            header: manifest.header,
        }
    }
}

/// Each blob's size and the number of snapshots that name it.
struct Blobs<'a> {
    vault: &'a Vault,
    usage: HashMap<blake3::Hash, (u64, usize)>,
    used_bytes: u64,
}

impl<'a> Blobs<'a> {
    fn new(vault: &'a Vault, stored: &[Stored]) -> Result<Self> {
        let files = disk::walk(&vault.root.join("blobs"))?.into_iter();
        let sized = files.filter_map(|(path, stat)| {
            Some((path.file_name()?.to_str()?.parse().ok()?, (stat.size, 0)))
        });
        let mut usage: HashMap<blake3::Hash, (u64, usize)> = sized.collect();
        for hash in stored.iter().flat_map(|snapshot| &snapshot.blobs) {
            usage.entry(*hash).or_default().1 += 1;
        }
        let used_bytes = usage
            .values()
            .filter(|(_, users)| *users > 0)
            .map(|(size, _)| size)
            .sum();
        Ok(Self {
            vault,
            usage,
            used_bytes,
        })
    }

    fn release(&mut self, snapshot: &Stored) {
        for hash in &snapshot.blobs {
            let (size, users) = self.usage.entry(*hash).or_default();
            *users -= 1;
            self.used_bytes -= if *users == 0 { *size } else { 0 };
        }
    }

    fn sweep(self) -> Result<u64> {
        let unused = self.usage.iter().filter(|(_, (_, users))| *users == 0);
        unused
            .map(|(hash, (size, _))| {
                Ok(if_present(fs::remove_file(self.vault.blob(hash)))?.map_or(0, |()| *size))
            })
            .sum()
    }
}

fn remove(doomed: &[&Stored], vault: &Vault, setting: Setting<'_>) -> Result<()> {
    let ids: HashSet<&str> = doomed
        .iter()
        .map(|snapshot| snapshot.header.id.as_str())
        .collect();
    let recorded = doomed
        .iter()
        .flat_map(|snapshot| &snapshot.repositories)
        .map(PathBuf::as_path);
    // The project at hand may be one that has moved.
    let folders: BTreeSet<&Path> = recorded
        .chain([setting.places.project.as_path()])
        .filter(|_| !ids.is_empty())
        .collect();
    for repo in folders
        .into_iter()
        .filter_map(|folder| Repo::at(folder).ok())
    {
        // A ref that stays behind is a whole snapshot still, and expires when guard next prunes there.
        let _ = repo.snapshot_ids().and_then(|names| {
            delete_snapshot_refs(&repo, names.iter().filter(|name| ids.contains(id_of(name))))
        });
    }
    for snapshot in doomed {
        fs::remove_file(vault.manifest_path(&snapshot.header.id))?;
        if snapshot.header.kind == Kind::Checkpoint {
            checkpoint::forget(vault, &snapshot.header.project);
        }
    }
    // No manifest may come back after a crash to find its blobs gone.
    Ok(disk::flush(&[vault.root.join("snapshots")])?)
}

/// The project's refs that the vault knows nothing of.
fn remove_expired_refs(vault: &Vault, setting: Setting<'_>) -> Result<usize> {
    let Ok(Some(repo)) = Repo::containing(&setting.places.project) else {
        return Ok(0);
    };
    let mut names = repo.snapshot_ids()?;
    names.retain(|name| {
        let header = (!vault.manifest_path(id_of(name)).exists())
            .then(|| commit::read(&repo, name).ok().flatten())
            .flatten()
            .map(|found| found.header);
        header
            .is_some_and(|header| is_expired(&header, setting.limits) && !must_stay(&header, vault))
    });
    delete_snapshot_refs(&repo, names.iter())?;
    Ok(names.len())
}
