//! New content on its way into the vault. A blob gets its name only once its bytes are on disk.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use blake3::Hash;

use super::Vault;
use crate::disk::{self, Digest, Stat};
use crate::snapshot::pace::Pace;

pub struct Batch<'a> {
    vault: &'a Vault,
    folder: tempfile::TempDir,
    staged: Mutex<HashMap<Hash, PathBuf>>,
    next_name: AtomicU64,
    bytes: AtomicU64,
}

impl<'a> Batch<'a> {
    pub fn new(vault: &'a Vault) -> io::Result<Self> {
        Ok(Self {
            vault,
            folder: tempfile::tempdir_in(vault.staging())?,
            staged: Mutex::default(),
            next_name: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
        })
    }

    pub fn add(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(bytes);
        // Comparing, and not only looking, keeps a damaged blob from spoiling new snapshots.
        if !fs::read(self.vault.blob(&hash)).is_ok_and(|stored| stored == bytes) {
            let path = self.new_name();
            disk::create_private(&path)?.write_all(bytes)?;
            self.stage(hash, path, bytes.len() as u64);
        }
        Ok(hash)
    }

    /// Streams or reflinks a file that hashed to `expected`, and returns the hash of what was copied.
    pub fn add_large(
        &self,
        path: &Path,
        file: &mut File,
        expected: Hash,
        pace: &Pace,
    ) -> io::Result<Hash> {
        if hash_file(&self.vault.blob(&expected)).is_ok_and(|stored| stored == expected) {
            return Ok(expected);
        }
        let copy_path = self.new_name();
        let copy = if reflink_copy::reflink(path, &copy_path).is_ok() {
            fs::set_permissions(&copy_path, fs::Permissions::from_mode(0o600))?;
            File::open(&copy_path)?
        } else {
            let mut copy = disk::create_private(&copy_path)?;
            file.rewind()?;
            while io::copy(&mut Read::by_ref(file).take(64 << 20), &mut copy)? > 0 {
                pace.check()?;
            }
            copy
        };
        let (hash, synced) = rayon::join(|| hash_file(&copy_path), || copy.sync_data());
        let hash = synced.and(hash)?;
        self.stage(hash, copy_path, Stat::of_open(&copy)?.size);
        Ok(hash)
    }

    fn new_name(&self) -> PathBuf {
        self.folder
            .path()
            .join(self.next_name.fetch_add(1, Ordering::Relaxed).to_string())
    }

    fn stage(&self, hash: Hash, path: PathBuf, size: u64) {
        self.bytes.fetch_add(size, Ordering::Relaxed);
        self.staged
            .lock()
            .expect("no holder panics")
            .insert(hash, path);
    }

    /// Returns how many bytes the vault grew by.
    pub fn commit(self) -> io::Result<u64> {
        let staged = self.staged.into_inner().expect("no holder panics");
        disk::flush(&staged.values().cloned().collect::<Vec<_>>())?;
        let mut folders = BTreeSet::new();
        for (hash, path) in staged {
            let blob = self.vault.blob(&hash);
            let folder = blob.parent().expect("a blob is in a folder");
            if folders.insert(folder.to_owned()) && !folder.is_dir() {
                fs::DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(folder)?;
                folders.insert(self.vault.root.join("blobs"));
            }
            fs::rename(path, &blob)?;
        }
        disk::flush(&Vec::from_iter(folders))?;
        Ok(self.bytes.into_inner())
    }
}

fn hash_file(path: &Path) -> io::Result<Hash> {
    let (file, stat) = disk::open(path)?;
    Ok(Digest::of_stream(file, stat.size, None)?.vault)
}
