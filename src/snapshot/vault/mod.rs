//! The private store in the user's data folder: manifests, and content by its hash.

mod batch;
mod catalog;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use batch::Batch;

use super::manifest::Manifest;
use crate::disk::{self, if_present};
use crate::places::Places;
use crate::repo::as_bytes;

const MANIFEST_ENDING: &str = ".jsonl";

#[derive(Clone)]
pub struct Vault {
    pub root: PathBuf,
}

impl Vault {
    pub fn of(places: &Places) -> Self {
        Self {
            root: places.vault.clone(),
        }
    }

    /// Makes the vault if need be. Nothing is pruned while the returned file is open.
    pub fn enter(&self) -> Result<File> {
        let enter = || {
            for folder in ["blobs", "snapshots", "staging", "projects", "pins"] {
                fs::DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(self.root.join(folder))?;
            }
            let root = File::open(&self.root)?;
            if root.metadata()?.permissions().mode() & 0o077 != 0 {
                root.set_permissions(fs::Permissions::from_mode(0o700))?;
            }
            let in_use = File::open(self.staging())?;
            in_use.lock_shared()?;
            std::io::Result::Ok(in_use)
        };
        enter().with_context(|| format!("cannot use the vault at {}", self.root.display()))
    }

    /// Keeps every other guard out, if none is in within `patience`.
    pub fn enter_alone(&self, patience: Duration) -> Result<Option<File>> {
        drop(self.enter()?);
        Ok(lock_within(File::open(self.staging())?, patience))
    }

    pub fn staging(&self) -> PathBuf {
        self.root.join("staging")
    }

    pub fn blob(&self, hash: &blake3::Hash) -> PathBuf {
        let hex = hash.to_hex();
        self.root.join("blobs").join(&hex[..2]).join(hex.as_str())
    }

    pub fn pin(&self, id: &str) -> PathBuf {
        self.root.join("pins").join(id)
    }

    /// A small file of notes about one project, which can be lost without harm.
    pub fn project_note(&self, project: &Path, subject: &str) -> PathBuf {
        let key = blake3::hash(as_bytes(project)).to_hex();
        self.root
            .join("projects")
            .join(format!("{}.{subject}", &key[..16]))
    }

    pub fn manifest_path(&self, id: &str) -> PathBuf {
        self.root
            .join("snapshots")
            .join(format!("{id}{MANIFEST_ENDING}"))
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let entries = if_present(fs::read_dir(self.root.join("snapshots")))?
            .into_iter()
            .flatten();
        let names = entries
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names
            .filter_map(|name| name.strip_suffix(MANIFEST_ENDING).map(str::to_owned))
            .collect())
    }

    pub fn load(&self, id: &str) -> Result<Option<Manifest>> {
        let bytes = if_present(fs::read(self.manifest_path(id)))?;
        bytes.map(|bytes| Manifest::decode(&bytes)).transpose()
    }

    /// The snapshot exists, and is on disk, from here on. Its content must already be.
    pub fn store(&self, manifest: &Manifest) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.staging())?;
        file.write_all(&manifest.encode()?)?;
        file.as_file().sync_all()?;
        file.persist(self.manifest_path(&manifest.header.id))
            .map_err(|failed| failed.error)?;
        disk::flush(&[self.root.join("snapshots")])?;
        self.add_to_catalog(&manifest.header);
        Ok(())
    }

    pub fn size(&self) -> Result<u64> {
        let files = disk::walk(&self.root)?
            .into_iter()
            .filter(|(_, stat)| stat.is_file());
        Ok(files.map(|(_, stat)| stat.size).sum())
    }
}

/// Waits only so long, since several hosts run the command when a hook times out.
pub fn lock_within(file: File, patience: Duration) -> Option<File> {
    let start = Instant::now();
    while file.try_lock().is_err() {
        if start.elapsed() >= patience {
            return None;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Some(file)
}
