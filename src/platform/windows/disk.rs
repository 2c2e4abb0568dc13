//! Files have a read-only flag in place of permission bits, and an open file can bar others.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIRECTORY, ERROR_INVALID_NAME, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Storage::FileSystem::*;

use crate::platform::disk::{Kind, Stat, if_present, walk};
use crate::platform::paths::{as_path, canonical, user_folders};

/// Git for Windows records no file number, and the time of creation as that of the last change.
pub(in crate::platform) const GIT_RECORDS_INODES: bool = false;
/// On FAT and exFAT a folder keeps its times when its names change.
pub(in crate::platform) const FOLDERS_ARE_DATED: bool = false;

const IN_THE_CLOUD: u32 =
    FILE_ATTRIBUTE_OFFLINE | FILE_ATTRIBUTE_RECALL_ON_OPEN | FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS;

fn is(error: &io::Error, codes: &[u32]) -> bool {
    (error.raw_os_error()).is_some_and(|code| codes.contains(&code.cast_unsigned()))
}

fn succeeded(result: i32) -> io::Result<()> {
    (result != 0)
        .then_some(())
        .ok_or_else(io::Error::last_os_error)
}

/// # Safety
/// `T` must be the structure that `class` fills in.
unsafe fn query<T: Default>(file: &File, class: FILE_INFO_BY_HANDLE_CLASS) -> io::Result<T> {
    let (mut info, handle, size) = (T::default(), file.as_raw_handle(), size_of::<T>() as u32);
    // SAFETY: the handle is open, and `info` has the size that is passed.
    succeeded(unsafe {
        GetFileInformationByHandleEx(handle, class, (&raw mut info).cast(), size)
    })?;
    Ok(info)
}

/// From tenths of microseconds since 1601.
fn unix_time(ticks: i64) -> (i64, u32) {
    let (seconds, rest) = (ticks.div_euclid(10_000_000), ticks.rem_euclid(10_000_000));
    (seconds - 11_644_473_600, rest as u32 * 100)
}

impl Stat {
    pub fn of_open(file: &File) -> io::Result<Self> {
        let mut ids = BY_HANDLE_FILE_INFORMATION::default();
        // SAFETY: the handle is open, and each structure is the one that its call fills in.
        let (basic, standard): (FILE_BASIC_INFO, FILE_STANDARD_INFO) = unsafe {
            succeeded(GetFileInformationByHandle(file.as_raw_handle(), &mut ids))?;
            (query(file, FileBasicInfo)?, query(file, FileStandardInfo)?)
        };
        let has = |attributes| basic.FileAttributes & attributes != 0;
        // A junction is a link too. A cloud file is a reparse point and no link.
        let (kind, mode) = if has(FILE_ATTRIBUTE_REPARSE_POINT) && file.metadata()?.is_symlink() {
            (Kind::Link, 0o777)
        } else if has(FILE_ATTRIBUTE_DIRECTORY) {
            (Kind::Folder, 0o755)
        } else if has(FILE_ATTRIBUTE_READONLY) {
            (Kind::File, 0o444)
        } else {
            (Kind::File, 0o644)
        };
        Ok(Self {
            kind,
            mode,
            size: standard.EndOfFile as u64,
            inode: u64::from(ids.nFileIndexHigh) << 32 | u64::from(ids.nFileIndexLow),
            modified: unix_time(basic.LastWriteTime),
            changed: unix_time(basic.ChangeTime),
            device: ids.dwVolumeSerialNumber.into(),
            disk_use: standard.AllocationSize as u64,
            links: standard.NumberOfLinks.into(),
            is_placeholder: has(IN_THE_CLOUD),
        })
    }
}

/// A listing would be cheaper, but it lags behind a file that is open for writing. Asking for no
/// access works whoever has the file open.
pub(in crate::platform) fn stat(path: &Path) -> io::Result<Stat> {
    let flags =
        FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_OPEN_NO_RECALL;
    let mut options = File::options();
    match options.access_mode(0).custom_flags(flags).open(path) {
        Err(error) if is(&error, &[ERROR_INVALID_NAME, ERROR_DIRECTORY]) => {
            Err(ErrorKind::NotFound.into())
        }
        opened => Stat::of_open(&opened?),
    }
}

pub struct OpenFolder(PathBuf);

impl OpenFolder {
    pub fn at(path: &Path) -> io::Result<Self> {
        path.metadata().map(|_| Self(path.to_owned()))
    }

    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        if self.stat(name)?.is_folder() {
            Ok(Self(self.0.join(as_path(name))))
        } else {
            Err(ErrorKind::NotADirectory.into())
        }
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        stat(&self.0.join(as_path(name)))
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        stat(&self.0)
    }

    pub fn list(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)? {
            visit(entry?.file_name().as_encoded_bytes());
        }
        Ok(())
    }
}

/// Unlike their namesakes on Unix, these move the file's position.
pub trait ReadWriteAt {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
}

impl ReadWriteAt for File {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            match self.seek_read(&mut buffer[done..], offset + done as u64)? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                length => done += length,
            }
        }
        Ok(())
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(ErrorKind::WriteZero.into()),
                length => done += length,
            }
        }
        Ok(())
    }
}

/// Opening the reparse point itself would bypass the drivers that supply compressed and
/// deduplicated content, so a link is ruled out first.
pub(in crate::platform) fn open_unfollowed(path: &Path) -> io::Result<File> {
    if stat(path)?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// A folder cannot be locked, so an empty file in the person's data folder stands for it.
pub fn open_to_lock(folder: &Path) -> io::Result<File> {
    let name = blake3::hash(canonical(folder)?.as_os_str().as_encoded_bytes()).to_hex();
    let data = user_folders().ok_or(ErrorKind::NotFound)?.data;
    let locks = data.join("guard").join("locks");
    fs::create_dir_all(&locks)?;
    let mut options = File::options();
    (options.read(true).append(true).create(true)).open(locks.join(&name[..32]))
}

/// A new file inherits its folder's access list, which below the home folder admits no other user.
pub fn private_options() -> OpenOptions {
    File::options()
}

pub fn folder_builder(_mode: u32) -> DirBuilder {
    DirBuilder::new()
}

pub fn usual_temporary() -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}

/// On a folder the read-only flag means something else, so it stays.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let metadata = path.metadata()?;
    let (mut permissions, read_only) = (metadata.permissions(), mode & 0o200 == 0);
    if metadata.is_dir() || permissions.readonly() == read_only {
        return Ok(());
    }
    permissions.set_readonly(read_only);
    fs::set_permissions(path, permissions)
}

pub fn set_mode_of(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    // Windows follows no forward slash in a link.
    let (target, link) = (PathBuf::from_iter(target.as_ref()), link.as_ref());
    let made = if link.with_file_name(&target).is_dir() {
        symlink_dir(target, link)
    } else {
        symlink_file(target, link)
    };
    made.and_then(|()| link.read_link().map(drop))
        .map_err(|error| {
            io::Error::new(error.kind(), format!("links need Developer Mode: {error}"))
        })
}

/// Runs `change` with the read-only flag of `path` lifted if that bars it, and outwaits a virus
/// scanner or an indexer that has the file open.
fn despite_bars<T>(path: &Path, change: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let is_barred = |error: &io::Error| is(error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]);
    let mut result = change();
    if !result.as_ref().is_err_and(is_barred) {
        return result;
    }
    let is_read_only = stat(path).is_ok_and(|stat| stat.mode & 0o200 == 0);
    if is_read_only {
        set_mode(path, 0o644)?;
    }
    for pause in [0, 10, 40, 150, 400] {
        std::thread::sleep(Duration::from_millis(pause));
        result = change();
        if !result.as_ref().is_err_and(is_barred) {
            return result;
        }
    }
    if is_read_only {
        set_mode(path, 0o444)?;
    }
    match is_open_elsewhere(path) {
        Ok(true) => Err(io::Error::new(
            ErrorKind::ResourceBusy,
            "another program has it open",
        )),
        _ => result,
    }
}

pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    despite_bars(to.as_ref(), || fs::rename(&from, &to))
}

pub fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    // A link to a folder is removed as a folder is.
    despite_bars(path, || match fs::remove_file(path) {
        Err(_) if path.is_symlink() => fs::remove_dir(path),
        removed => removed,
    })
}

/// FAT and many shares delete no read-only file, which each of git's objects is.
pub fn remove_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    fs::remove_dir_all(path).or_else(|error| {
        if !is(&error, &[ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION]) {
            return Err(error);
        }
        let mut files = walk(path)?.into_iter().filter(|(_, stat)| stat.is_file());
        files.try_for_each(|(file, _)| remove_file(file))?;
        fs::remove_dir_all(path)
    })
}

/// Here, metadata holds neither a file's owner nor its access list.
pub fn try_copy_owner(_other: &std::fs::Metadata, _file: &File) -> bool {
    false
}

pub fn is_own(path: &Path) -> bool {
    gix::sec::identity::is_path_owned_by_current_user(path).unwrap_or(false)
}

pub fn can_write(folder: &Path) -> bool {
    tempfile::tempfile_in(folder).is_ok()
}

pub fn is_block_device(path: &Path) -> bool {
    let name = path.to_string_lossy().replace('/', r"\").to_lowercase();
    let device = name.strip_prefix(r"\\.\").unwrap_or_default();
    device.starts_with("physicaldrive") || device.ends_with(':')
}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// It takes a handle that may write. NTFS logs a change to a folder itself.
pub(in crate::platform) fn sync_path(path: &Path, _is_last: bool) -> io::Result<()> {
    let stat = stat(path)?;
    if !stat.is_file() {
        return Ok(());
    }
    let file = despite_bars(path, || File::options().write(true).open(path))?;
    set_mode(path, stat.mode)?;
    file.sync_all()
}

fn is_open_elsewhere(path: &Path) -> io::Result<bool> {
    match if_present(File::options().read(true).share_mode(0).open(path)) {
        Err(error) if is(&error, &[ERROR_SHARING_VIOLATION]) => Ok(true),
        opened => opened.map(|_| false),
    }
}

/// Any open connection counts, since it would also bar replacing the file.
pub fn is_database_in_use(database: &Path) -> io::Result<bool> {
    is_open_elsewhere(database)
}
