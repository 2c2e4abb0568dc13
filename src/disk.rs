//! Files as they are on disk: their status and their hashes. No link is ever followed.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::UNIX_EPOCH;

use gix::ObjectId;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

/// What `lstat` says. Two equal values mean an unchanged file, unless it changed within one tick.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stat {
    pub kind: FileType,
    /// The permission bits.
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub modified: (i64, u32),
    pub changed: (i64, u32),
}

impl From<rustix::fs::Stat> for Stat {
    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ between platforms"
    )]
    fn from(stat: rustix::fs::Stat) -> Self {
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as u32),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as u32),
        }
    }
}

impl Stat {
    /// None when nothing is there.
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        match rustix::fs::lstat(path) {
            Ok(stat) => Ok(Some(stat.into())),
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn of_open(file: &File) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileType::RegularFile
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub fn is_link(&self) -> bool {
        self.kind == FileType::Symlink
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// Whether git saw this very file when it wrote an index entry, which keeps 32 bits of each value.
    pub fn is_as_indexed(&self, indexed: &gix::index::entry::Stat) -> bool {
        let same_time = |(secs, nsecs): (i64, u32), time: gix::index::entry::stat::Time| {
            secs as u32 == time.secs && (nsecs == time.nsecs || time.nsecs == 0)
        };
        self.size as u32 == indexed.size
            && self.inode as u32 == indexed.ino
            && same_time(self.modified, indexed.mtime)
            && same_time(self.changed, indexed.ctime)
    }
}

/// What stays the same when a folder is renamed, and no later folder has. Inodes alone are reused.
pub fn identity(folder: &Path) -> Option<String> {
    let status = folder.symlink_metadata().ok()?;
    let born = status.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    (!born.is_zero()).then(|| format!("{}-{}", status.ino(), born.as_nanos()))
}

/// Opens a regular file. Whatever has taken its place, such as a FIFO, is an error and not a hang.
pub fn open(path: &Path) -> io::Result<(File, Stat)> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let stat = Stat::of_open(&file)?;
    stat.is_file()
        .then_some((file, stat))
        .ok_or_else(|| io::Error::other("it is not a regular file"))
}

pub fn create_private(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

/// The names that content has in the vault and in git.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Digest {
    pub vault: blake3::Hash,
    pub git: Option<ObjectId>,
}

impl Digest {
    /// Of a file's bytes, or of a link's target.
    pub fn of(path: &Path, stat: &Stat, git: Option<gix::hash::Kind>) -> io::Result<Self> {
        if stat.is_link() {
            let target = std::fs::read_link(path)?;
            let bytes = target.as_os_str().as_bytes();
            return Self::of_stream(bytes, bytes.len() as u64, git);
        }
        let (file, stat) = open(path)?;
        Self::of_stream(file, stat.size, git)
    }

    pub fn of_stream(
        mut stream: impl Read,
        size: u64,
        git: Option<gix::hash::Kind>,
    ) -> io::Result<Self> {
        let (mut vault, mut git) = (blake3::Hasher::new(), git.map(gix::hash::hasher));
        if let Some(git) = &mut git {
            git.update(&gix::objs::encode::loose_header(
                gix::objs::Kind::Blob,
                size,
            ));
        }
        let mut buffer = vec![0; size.clamp(1, 1 << 18) as usize];
        while let length @ 1.. = stream.read(&mut buffer)? {
            vault.update(&buffer[..length]);
            if let Some(git) = &mut git {
                git.update(&buffer[..length]);
            }
        }
        let git = git
            .map(|git| git.try_finalize())
            .transpose()
            .map_err(io::Error::other)?;
        Ok(Self {
            vault: vault.finalize(),
            git,
        })
    }
}

/// The names in a folder, in order.
pub fn list(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    let names = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// `path` and all below it, each folder before its content.
pub fn walk(path: &Path) -> io::Result<Vec<(std::path::PathBuf, Stat)>> {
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

/// Writes files or folders of one file system through to the disk.
pub fn flush(paths: &[std::path::PathBuf]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if paths.len() > 32 {
        return Ok(rustix::fs::syncfs(File::open(&paths[0])?)?);
    }
    // On macOS `sync_all` also empties the drive's cache, which is slow and needed only once.
    let Some((last, others)) = paths.split_last() else {
        return Ok(());
    };
    for path in others {
        rustix::fs::fsync(File::open(path)?)?;
    }
    File::open(last)?.sync_all()
}
