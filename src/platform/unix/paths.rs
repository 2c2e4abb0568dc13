//! Paths are bytes below one root.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::BStr;

use crate::platform::disk;
use crate::platform::paths::{UserFolders, has_twin_in_other_case};

pub const NULL_DEVICE: &str = "/dev/null";
pub(in crate::platform) const RESOLVING_MENDS_CASE: bool = cfg!(target_os = "macos");

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// With `/` between the names on every system, as git and snapshots have it.
pub fn as_bytes(path: &Path) -> Cow<'_, BStr> {
    BStr::new(path.as_os_str().as_bytes()).into()
}

/// A path from a command, as the system spells it.
pub fn native(typed: &Path) -> Cow<'_, Path> {
    typed.into()
}

pub fn user_folders() -> Option<UserFolders> {
    if std::env::var_os("HOME").is_none_or(|home| home.is_empty()) {
        crate::platform::look_up_only_local_users();
    }
    let folders = directories::BaseDirs::new()?;
    Some(UserFolders {
        home: folders.home_dir().into(),
        data: folders.data_dir().into(),
        config: folders.config_dir().into(),
    })
}

/// The temporary folder that the environment names.
pub fn own_temporary_folder() -> Option<PathBuf> {
    std::env::var_os("TMPDIR").map(PathBuf::from)
}

pub fn shared_temporary_folders() -> &'static [&'static str] {
    &["/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp"]
}

pub(in crate::platform) fn without_links(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// None if it is spelled so already, or is not there.
pub(in crate::platform) fn stored_name(path: &Path) -> Option<OsString> {
    thread_local! {
        /// Spares `rm *` a listing for each name.
        static LAST_LISTED: RefCell<(PathBuf, Vec<OsString>)> = RefCell::default();
    }
    let (folder, name) = (path.parent()?, path.file_name()?.to_owned());
    if !has_twin_in_other_case(path)? {
        return None;
    }
    LAST_LISTED.with_borrow_mut(|(listed, names)| {
        if listed != folder || names.binary_search(&name).is_err() {
            (*listed, *names) = (folder.to_owned(), disk::list(folder).ok()?);
        }
        names.binary_search(&name).err()?;
        let folded = |name: &OsStr| name.to_string_lossy().to_lowercase();
        let wanted = folded(&name);
        names.iter().find(|other| folded(other) == wanted).cloned()
    })
}
