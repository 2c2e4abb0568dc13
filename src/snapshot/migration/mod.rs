//! Brings snapshots of formats 1 and 2 into today's. Nothing else knows those.
//!
//! Their folders first move below today's, where no older guard looks. Every later step can be
//! repeated, and the old manifests go last, so a killed migration is finished by the next.

mod changes;
mod manifests;
mod parts;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use blake3::Hash;
use serde_json::{Value as Json, json};

pub use manifests::decode_ref;

use self::manifests::{Converter, Failure};
use crate::platform::disk::{self, if_present, lock_within};
use crate::snapshot::model::Snapshot;
use crate::snapshot::store::vault::{Batch, Vault, sum_of_lines};

const OLD_FOLDERS: [&str; 3] = ["v2", "blobs", "snapshots"];

fn workplace(vault: &Vault) -> PathBuf {
    vault.folder("migrating")
}

pub fn is_due(vault: &Vault) -> bool {
    OLD_FOLDERS
        .iter()
        .any(|name| vault.root.join(name).exists())
        || is_under_way(vault)
}

/// Meanwhile the vault has content that none of its manifests names yet.
pub fn is_under_way(vault: &Vault) -> bool {
    workplace(vault).exists()
}

pub fn run(vault: &Vault) -> Result<()> {
    if !is_due(vault) {
        return Ok(());
    }
    let migrate = || {
        let (_in_use, alone) = (vault.enter()?, vault.lock_file("migration")?);
        alone.lock()?;
        finish(vault)?;
        if is_due(vault) {
            take_over(vault)?;
        }
        finish(vault)
    };
    migrate()
        .context("cannot bring the snapshots of an earlier guard into today's format; none is lost")
}

fn take_over(vault: &Vault) -> Result<()> {
    // A snapshot that an older guard is writing just now should come along whole.
    let writer = if_present(fs::File::open(vault.root.join("v2/in-use")))?;
    drop(writer.and_then(|lock| lock_within(lock, Duration::from_secs(2))));
    disk::folder_builder(0o700).create(workplace(vault))?;
    for name in OLD_FOLDERS {
        if_present(disk::rename(
            vault.root.join(name),
            workplace(vault).join(name),
        ))?;
    }
    Ok(disk::flush(&[
        workplace(vault),
        vault.folder(""),
        vault.root.clone(),
    ])?)
}

fn finish(vault: &Vault) -> Result<()> {
    if !is_under_way(vault) {
        return Ok(());
    }
    let old = workplace(vault);
    for folder in ["blobs", "v2/objects"] {
        merge_objects(&old.join(folder), vault)?;
    }
    merge_mirrors(&old.join("v2/mirrors"), vault)?;
    convert_manifests(
        &[
            disk::children(&old.join("snapshots"))?,
            disk::children(&old.join("v2/snapshots"))?,
        ]
        .concat(),
        vault,
    )?;
    carry_over_notes(&old.join("v2"), vault)?;
    vault.note_growth(sum_of_lines(&old.join("v2/size")));
    log::info!("migrated the vault");
    Ok(disk::remove_dir_all(old)?)
}

fn merge_objects(objects: &Path, vault: &Vault) -> Result<()> {
    let mut changed = vec![vault.folder("objects")];
    for folder in disk::children(objects)?
        .into_iter()
        .filter(|it| it.is_dir())
    {
        let target = vault.folder("objects").join(folder.strip_prefix(objects)?);
        if target.exists() || disk::rename(&folder, &target).is_err() {
            for file in disk::children(&folder)? {
                let newer = target.join(file.strip_prefix(&folder)?);
                let hash = Hash::from_hex(file.file_stem().unwrap_or_default().as_encoded_bytes());
                // Of two equal copies, the old one is sure to be on disk.
                let keeps_newer = newer.exists()
                    && fs::read(&newer)? != fs::read(&file)?
                    && hash.is_ok_and(|hash| vault.verify(&hash).is_ok());
                if !keeps_newer {
                    disk::rename(&file, &newer)?;
                }
            }
        }
        changed.push(target);
    }
    Ok(disk::flush(&changed)?)
}

fn merge_mirrors(mirrors: &Path, vault: &Vault) -> Result<()> {
    for mirror in disk::children(mirrors)? {
        let mut target = vault.folder("mirrors").join(mirror.strip_prefix(mirrors)?);
        if target.exists() {
            fs::write(mirror.join("retired"), "")?;
            target.set_extension(format!("until-{}", vault.next_number() / 1000));
        }
        disk::rename(&mirror, &target)?;
    }
    Ok(disk::flush(&[vault.folder("mirrors")])?)
}

/// A turn or a call can be under way during an upgrade.
fn carry_over_notes(old: &Path, vault: &Vault) -> Result<()> {
    for note in disk::children(&old.join("notes"))? {
        let target = vault.folder(note.strip_prefix(old)?);
        if !target.exists() {
            disk::rename(&note, &target)?;
        }
    }
    for file in disk::children(&old.join("calls"))? {
        if let Ok(mut call @ Json::Object(_)) = serde_json::from_slice(&fs::read(&file)?) {
            call["named"] =
                json!({ "exact": call["named"], "with_all_below": call["named_folders"] });
            call["unseen"] = json!([]);
            call["is_shared"] = false.into();
            vault.replace_json(&vault.folder(file.strip_prefix(old)?), &call)?;
        }
    }
    Ok(())
}

fn convert_manifests(files: &[PathBuf], vault: &Vault) -> Result<()> {
    let mut converter = Converter::new(vault);
    for files in files.chunks(1000) {
        let (batch, mut snapshots) = (Batch::new(vault), Vec::new());
        for file in files
            .iter()
            .filter(|it| it.extension().is_some_and(|end| end == "jsonl"))
        {
            let target =
                vault.manifest_path(&file.file_stem().unwrap_or_default().to_string_lossy());
            if fs::read(&target).is_ok_and(|text| Snapshot::decode(&text).is_ok()) {
                continue;
            }
            match converter.convert(&fs::read(file)?, &batch) {
                Ok(snapshot) => snapshots.push(snapshot),
                Err(Failure::Temporary(error)) => return Err(error),
                // It stays as it is, and pruning keeps the content that it names.
                Err(Failure::Damaged(error)) => {
                    log::warn!("{} is not migrated: {error:#}", file.display());
                    disk::rename(file, &target)?;
                }
            }
        }
        batch.commit()?;
        vault.number_above(
            snapshots
                .iter()
                .map(|it| it.operation.end_number())
                .max()
                .unwrap_or(0),
        );
        vault.sync(snapshots.iter().flat_map(|it| it.operation.texts()))?;
        snapshots
            .iter()
            .try_for_each(|it| vault.store_unsynced(it))?;
        let written = snapshots
            .iter()
            .map(|it| vault.manifest_path(&it.operation.id));
        disk::flush(&Vec::from_iter(written.chain([vault.folder("snapshots")])))?;
    }
    Ok(())
}
