//! Replaces one of git's files under git's own lock, so that a killed guard can clean up after itself.
//!
//! The lock file is a hard link to a proof file in a folder of guard's. A lock that shares its inode
//! with a proof, when no other guard is at work, was left by a guard that died. No other is removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::git::{Repo, as_bytes, as_path};
use crate::platform::OrLog;
use crate::platform::disk::{self, Stat, if_present, lock_within};

const PROOFS: &str = "guard-locks";

/// While it lives, no other guard changes this repository's refs, index or config.
pub struct Locks {
    proofs: PathBuf,
    _alone: File,
}

impl Locks {
    pub fn enter(repo: &Repo) -> Result<Self> {
        let alone = lock_within(
            disk::open_to_lock(&repo.common_dir)?,
            Duration::from_secs(10),
        )
        .context("another guard is changing this repository: try again when it is done")?;
        let locks = Self {
            proofs: repo.common_dir.join(PROOFS),
            _alone: alone,
        };
        locks.clear_own()?;
        Ok(locks)
    }

    fn clear_own(&self) -> io::Result<()> {
        let Some(names) = if_present(disk::list(&self.proofs))? else {
            return Ok(());
        };
        for signpost in names.iter().map(|name| self.proofs.join(name)) {
            if signpost.extension().is_some()
                && let Ok(lock) = fs::read(&signpost).map(|lock| as_path(&lock).to_owned())
                && let (Some(proof), Some(found)) =
                    (Stat::of(&signpost.with_extension(""))?, Stat::of(&lock)?)
                && proof.inode == found.inode
                && lock.extension().is_some_and(|ending| ending == "lock")
            {
                fs::remove_file(lock)?;
            }
        }
        disk::remove_dir_all(&self.proofs)
    }

    pub fn take(&self, target: &Path) -> Result<Lock> {
        let lock = lock_of(target);
        let proof = self
            .proofs
            .join(&blake3::hash(&as_bytes(target)).to_hex()[..32]);
        fs::create_dir_all(&self.proofs)?;
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        let file = File::create_new(&proof)?;
        let linked = fs::write(proof.with_extension("at"), &*as_bytes(&lock))
            .and_then(|()| fs::hard_link(&proof, &lock));
        // Some file systems have no links. There the lock works, but can never be proved guard's own.
        match linked.map(|()| file).or_else(|_| File::create_new(&lock)) {
            Ok(file) => Ok(Lock {
                file,
                lock: Some(lock),
                proof,
                target: target.to_owned(),
            }),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => held(&lock),
            Err(error) => Err(error).with_context(|| format!("cannot lock {}", target.display())),
        }
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        self.clear_own().or_log();
    }
}

fn lock_of(target: &Path) -> PathBuf {
    target.with_added_extension("lock")
}

/// Fails if someone holds the lock of a file, so that a restore can stop before it writes anything.
pub fn check_free(target: &Path) -> Result<()> {
    let lock = lock_of(target);
    if lock.exists() { held(&lock) } else { Ok(()) }
}

fn held<T>(lock: &Path) -> Result<T> {
    bail!(
        "{} exists, and guard did not make it. Wait for git to finish, or remove the file if no git is running",
        lock.display()
    )
}

pub struct Lock {
    file: File,
    lock: Option<PathBuf>,
    proof: PathBuf,
    target: PathBuf,
}

impl Lock {
    pub fn replace(mut self, content: &[u8]) -> Result<()> {
        self.file.write_all(content)?;
        if let Some(old) = if_present(fs::metadata(&self.target))?.filter(fs::Metadata::is_file) {
            self.file.set_permissions(old.permissions())?;
        }
        self.file.sync_data()?;
        if let Some(lock) = &self.lock {
            disk::rename(lock, &self.target)
                .with_context(|| format!("cannot write {}", self.target.display()))?;
        }
        self.lock = None;
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        for file in self
            .lock
            .iter()
            .chain([&self.proof.with_extension("at"), &self.proof])
        {
            let _ = fs::remove_file(file);
        }
    }
}
