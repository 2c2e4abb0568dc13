//! Files through descriptors and permission bits.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
pub use std::fs::{remove_dir_all, remove_file, rename};
use std::io::{self, Seek};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt};
pub use std::os::unix::fs::{FileExt as ReadWriteAt, symlink};
use std::os::unix::prelude::*;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::platform::disk::{Kind, Stat, if_present};

pub(in crate::platform) const GIT_RECORDS_INODES: bool = true;
pub(in crate::platform) const FOLDERS_ARE_DATED: bool = true;
const UNFOLLOWED: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

impl From<rustix::fs::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "the types differ by system")]
    fn from(stat: rustix::fs::Stat) -> Self {
        Self {
            kind: match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => Kind::File,
                FileType::Directory => Kind::Folder,
                FileType::Symlink => Kind::Link,
                _ => Kind::Other,
            },
            mode: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as u32),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as u32),
            device: stat.st_dev as u64,
            disk_use: stat.st_blocks as u64 * 512,
            links: stat.st_nlink as u64,
            is_placeholder: is_placeholder(&stat),
        }
    }
}

#[cfg(target_os = "macos")]
fn is_placeholder(stat: &rustix::fs::Stat) -> bool {
    const SF_DATALESS: u32 = 0x4000_0000;
    stat.st_flags & SF_DATALESS != 0
}

#[cfg(not(target_os = "macos"))]
fn is_placeholder(_: &rustix::fs::Stat) -> bool {
    false
}

impl Stat {
    pub fn of_open(file: &File) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }
}

pub(in crate::platform) fn stat(path: &Path) -> io::Result<Stat> {
    Ok(rustix::fs::lstat(path)?.into())
}

/// Names in it are found without walking its path again.
pub struct OpenFolder(File);

impl OpenFolder {
    pub fn at(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    /// Anything but a folder, even a link to one, is `NotADirectory`.
    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        match rustix::fs::openat(&self.0, name, UNFOLLOWED | OFlags::DIRECTORY, Mode::empty()) {
            Err(Errno::LOOP) => Err(Errno::NOTDIR.into()),
            opened => Ok(Self(opened?.into())),
        }
    }

    // As a call of its own, this makes a walk about 15% slower.
    #[inline(always)]
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Stat::of_open(&self.0)
    }

    /// Visits each name, in no order.
    pub fn list(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        (&self.0).rewind()?;
        #[cfg(target_os = "linux")]
        let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
        #[cfg(target_os = "linux")]
        let mut entries = rustix::fs::RawDir::new(&self.0, &mut buffer);
        #[cfg(not(target_os = "linux"))]
        let mut entries = rustix::fs::Dir::read_from(&self.0)?;
        #[allow(clippy::while_let_on_iterator, reason = "RawDir is no iterator")]
        while let Some(entry) = entries.next() {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => visit(name),
            }
        }
        Ok(())
    }
}

pub(in crate::platform) fn open_unfollowed(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, UNFOLLOWED | OFlags::NONBLOCK, Mode::empty())?.into())
}

/// A handle whose lock stands for the folder.
pub fn open_to_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// A file that these create is its owner's alone.
pub fn private_options() -> OpenOptions {
    File::options().mode(0o600).clone()
}

pub fn folder_builder(mode: u32) -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(mode);
    builder
}

/// For a temporary file with the permissions of any new file.
pub fn usual_temporary() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o666));
    builder
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_mode_of(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Gives `file` the owner and group of another. Only root may give a file away.
pub fn try_copy_owner(other: &fs::Metadata, file: &File) -> bool {
    std::os::unix::fs::fchown(file, Some(other.uid()), Some(other.gid())).is_ok()
}

pub fn is_own(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw())
}

pub fn can_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

pub fn is_block_device(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.file_type().is_block_device())
}

/// Writes an open file through to the disk. On macOS that takes `F_FULLFSYNC`, which some file
/// systems refuse.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_refusal(&error) => fsync(file),
        synced => synced,
    }
}

/// Where a file system has no way to sync, there is nothing more to do.
fn fsync(file: &File) -> io::Result<()> {
    match rustix::fs::fsync(file).map_err(io::Error::from) {
        Err(error) if is_refusal(&error) => Ok(()),
        synced => synced,
    }
}

fn is_refusal(error: &io::Error) -> bool {
    let refusals = [
        Errno::INVAL,
        Errno::NOTSUP,
        Errno::OPNOTSUPP,
        Errno::NOTTY,
        Errno::NOSYS,
    ];
    Errno::from_io_error(error).is_some_and(|errno| refusals.contains(&errno))
}

/// Emptying the drive's cache is slow on macOS, and needed only after the last file.
pub(in crate::platform) fn sync_path(path: &Path, is_last: bool) -> io::Result<()> {
    let file = File::open(path)?;
    if is_last { sync(&file) } else { fsync(&file) }
}

/// Whether another process holds one of SQLite's locks on the database. In WAL mode every
/// connection that has read holds one, and otherwise only a transaction does.
pub fn is_database_in_use(database: &Path) -> io::Result<bool> {
    let mut shared_memory = database.as_os_str().to_owned();
    shared_memory.push("-shm");
    let lock_bytes = [(database, 1 << 30, 512), (shared_memory.as_ref(), 120, 9)];
    for (path, start, length) in lock_bytes {
        let wanted = Flock {
            start,
            length,
            ..FlockType::WriteLock.into()
        };
        if let Some(file) = if_present(open_unfollowed(path))?
            && fcntl_getlk(file, &wanted)?.is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}
