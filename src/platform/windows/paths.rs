//! Paths begin with a drive or a share, take either slash, and ignore case.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use gix::bstr::BStr;
use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::Storage::FileSystem::{FindClose, FindFirstFileW, WIN32_FIND_DATAW};

use crate::platform::paths::{UserFolders, folder_in};
use crate::platform::windows_spelling::{from_posix, without_verbatim_prefix};

pub const NULL_DEVICE: &str = "NUL";
/// NTFS does, but not every file system or share.
pub(in crate::platform) const RESOLVING_MENDS_CASE: bool = false;

/// Bytes that are not UTF-8 name no file here, so they become a name that none can have.
pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("<not UTF-8>"))
}

pub fn as_bytes(path: &Path) -> Cow<'_, BStr> {
    gix::path::to_unix_separators(BStr::new(path.as_os_str().as_encoded_bytes()))
}

pub fn native(typed: &Path) -> Cow<'_, Path> {
    let temporary = || {
        std::env::temp_dir()
            .components()
            .as_path()
            .display()
            .to_string()
    };
    let respelled = |text| without_verbatim_prefix(text).or_else(|| from_posix(text, temporary));
    (typed.to_str().and_then(respelled)).map_or(typed.into(), |text| PathBuf::from(text).into())
}

pub fn user_folders() -> Option<UserFolders> {
    let home = std::env::home_dir()?;
    let folder = |variable, usual| folder_in(variable).unwrap_or_else(|| home.join(usual));
    Some(UserFolders {
        data: folder("LOCALAPPDATA", r"AppData\Local"),
        config: folder("APPDATA", r"AppData\Roaming"),
        home,
    })
}

/// Not `env::temp_dir`, which falls back on the home folder.
pub fn own_temporary_folder() -> Option<PathBuf> {
    let named = ["TMP", "TEMP"].into_iter().find_map(std::env::var_os);
    named.map(PathBuf::from)
}

pub fn shared_temporary_folders() -> &'static [&'static str] {
    &[r"C:\Windows\Temp"]
}

pub(in crate::platform) fn without_links(path: &Path) -> io::Result<PathBuf> {
    let resolved = path.canonicalize()?;
    let plain = resolved.to_str().and_then(without_verbatim_prefix);
    Ok(plain.map_or(resolved, PathBuf::from))
}

/// It also spells out a short name such as `GIT~1`, and drops the dots that end a name.
pub(in crate::platform) fn stored_name(path: &Path) -> Option<OsString> {
    let name = path.file_name()?.to_str()?;
    if name.contains(['*', '?', '<', '>', '"']) {
        return None;
    }
    let whole = path.components().as_path().as_os_str();
    let wide: Vec<u16> = whole.encode_wide().chain([0]).collect();
    let mut found = WIN32_FIND_DATAW::default();
    // SAFETY: `wide` ends in a zero, `found` is writable, and a valid search is closed once.
    unsafe {
        let search = FindFirstFileW(wide.as_ptr(), &mut found);
        (search != INVALID_HANDLE_VALUE).then(|| FindClose(search))?;
    }
    let name = found.cFileName.split(|unit| *unit == 0).next()?;
    Some(OsString::from_wide(name))
}
