//! Files as they are on disk: their status and their content. No link is ever followed.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

pub use super::os::disk::*;
pub use super::paths::as_path;

/// The step of the clock that dates files, on a file system that stores fractions of a second.
pub const TICK: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

/// What `lstat` says. Two equal values mean an unchanged file, unless it changed within one tick.
#[derive(Debug, Clone, Copy, Eq)]
pub struct Stat {
    pub kind: Kind,
    /// The permission bits.
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub modified: (i64, u32),
    pub changed: (i64, u32),
    pub device: u64,
    /// In bytes. Less than `size` for a sparse file.
    pub disk_use: u64,
    /// How many names it has.
    pub links: u64,
    /// Its content is in the cloud, and reading it would start a download.
    pub is_placeholder: bool,
}

impl PartialEq for Stat {
    /// Disk use is left out, since it settles some time after a write.
    fn eq(&self, other: &Self) -> bool {
        let file = |it: &Self| (it.device, it.inode, it.kind, it.mode, it.size);
        let times = |it: &Self| (it.modified, it.changed);
        file(self) == file(other) && times(self) == times(other)
    }
}

impl Stat {
    /// Files are dated by a coarser clock, so one that changed just before counts too.
    pub fn has_changed_since(&self, time: std::time::SystemTime) -> bool {
        let tick = if self.changed.1 == 0 {
            Duration::from_secs(2)
        } else {
            TICK
        };
        self.changed_at() + tick >= time
    }

    pub fn changed_at(&self) -> std::time::SystemTime {
        let (seconds, nanoseconds) = self.changed;
        UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds)
    }

    /// Whether this folder's status is sure to differ once its names change after `time`. A file
    /// system that counts whole seconds is too simple to be relied on for that.
    pub fn vouches_for_names_from(&self, time: std::time::SystemTime) -> bool {
        FOLDERS_ARE_DATED && self.changed.1 != 0 && !self.has_changed_since(time)
    }

    /// What tells this version of the file from others on its drive, for a cache's key.
    pub fn version(&self) -> Vec<u8> {
        let [modified, changed] =
            [self.modified, self.changed].map(|(seconds, nanos)| [seconds as u64, nanos.into()]);
        let numbers = [[self.inode, self.size], modified, changed].concat();
        numbers.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    /// None when nothing is there.
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        if_present(stat(path))
    }

    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn is_link(&self) -> bool {
        self.kind == Kind::Link
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// Whether git saw this very file when it wrote an index entry, which keeps 32 bits of each value.
    pub fn is_as_indexed(&self, indexed: &gix::index::entry::Stat) -> bool {
        let same_time = |(secs, nsecs): (i64, u32), time: gix::index::entry::stat::Time| {
            secs as u32 == time.secs && (nsecs == time.nsecs || time.nsecs == 0)
        };
        let same_file = self.inode as u32 == indexed.ino && same_time(self.changed, indexed.ctime);
        self.size as u32 == indexed.size
            && same_time(self.modified, indexed.mtime)
            && (same_file || !GIT_RECORDS_INODES)
    }
}

impl OpenFolder {
    /// Each name with its status, in order. One that has just vanished is left out.
    pub fn entries(&self) -> io::Result<Vec<(OsString, io::Result<Stat>)>> {
        let mut entries = Vec::new();
        self.list(|name| {
            if let Some(stat) = if_present(self.stat(name)).transpose() {
                entries.push((OsString::from(as_path(name)), stat));
            }
        })?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }
}

/// What stays the same when a folder is renamed, and no later folder has. Inodes alone are reused.
pub fn identity(folder: &Path) -> Option<String> {
    let born = folder.symlink_metadata().ok()?.created().ok()?;
    let (born, inode) = (
        born.duration_since(UNIX_EPOCH).ok()?,
        stat(folder).ok()?.inode,
    );
    (!born.is_zero()).then(|| format!("{inode}-{}", born.as_nanos()))
}

/// Opens a regular file. Whatever has taken its place, such as a FIFO, is an error and not a hang.
pub fn open(path: &Path) -> io::Result<(File, Stat)> {
    let file = open_unfollowed(path)?;
    let stat = Stat::of_open(&file)?;
    stat.is_file()
        .then_some((file, stat))
        .ok_or_else(|| io::Error::other("it is not a regular file"))
}

pub fn create_private(path: &Path) -> io::Result<File> {
    private_options().write(true).create_new(true).open(path)
}

/// Writes all of a person's file or none of it, and keeps its owner and permissions. A new file
/// has those of `temporary`.
pub fn replace(path: &Path, bytes: &[u8], temporary: &tempfile::Builder) -> io::Result<()> {
    let mut file = temporary.tempfile_in(path.with_file_name(""))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(old) = if_present(path.metadata())? {
        if !try_copy_owner(&old, file.as_file()) {
            // The copy has shown that there is room, and now frees it.
            drop(file);
            return overwrite(path, bytes);
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    sync(file.as_file())?;
    file.persist(path)?;
    Ok(())
}

/// Not atomic, but the only way to keep an owner that this user cannot give to a new file.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    sync(&file)
}

/// The names in a folder, in order.
pub fn list(folder: &Path) -> io::Result<Vec<OsString>> {
    let names = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// The paths in a folder, and none if it is not there.
pub fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let names = if_present(list(folder))?.unwrap_or_default();
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

/// `path` and all below it, each folder before its content.
pub fn walk(path: &Path) -> io::Result<Vec<(PathBuf, Stat)>> {
    let (mut found, mut queue) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = queue.pop() {
        let Some(stat) = Stat::of(&path)? else {
            continue;
        };
        if stat.is_folder() {
            queue.extend(list(&path)?.iter().rev().map(|name| path.join(name)));
        }
        found.push((path, stat));
    }
    Ok(found)
}

/// Removes whatever is at `path`, if anything, with all below it.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    if_present(remove_file(path).or_else(|_| remove_dir_all(path))).map(drop)
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// Writes files or folders of one drive through to the disk, and nothing else that is waiting to
/// be written. Syncs that wait together share one commit of the file system's journal.
pub fn flush(paths: &[PathBuf]) -> io::Result<()> {
    const THREADS: usize = 64;
    let Some((last, others)) = paths.split_last() else {
        return Ok(());
    };
    let sync_each = |paths: &[PathBuf]| paths.iter().try_for_each(|path| sync_path(path, false));
    std::thread::scope(|scope| {
        let mut shares = others.chunks(others.len().div_ceil(THREADS).max(4));
        let own = shares.next().unwrap_or_default();
        let threads = Vec::from_iter(shares.map(|share| scope.spawn(|| sync_each(share))));
        sync_each(own)?;
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("a sync does not panic"))
    })?;
    sync_path(last, true)
}

/// Waits only so long, since several hosts run the command when a hook times out.
pub fn lock_within(file: File, patience: std::time::Duration) -> Option<File> {
    let start = std::time::Instant::now();
    while file.try_lock().is_err() {
        if start.elapsed() >= patience {
            return None;
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    Some(file)
}
