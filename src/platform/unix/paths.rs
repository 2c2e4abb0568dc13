//! Paths are bytes below one root.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::BStr;

use crate::platform::paths::{
    UserFolders, composed, folder_in, ignores_unicode_form, is_found_in_other_case,
};
use crate::platform::{IS_MACOS, disk};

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
        crate::platform::restrict_user_lookups_if_static();
    }
    let home = std::env::home_dir()?;
    let data = if IS_MACOS {
        home.join("Library/Application Support")
    } else {
        folder_in("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"))
    };
    // Not macOS's own place for settings, which is the folder that holds the vault.
    let config = folder_in("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    Some(UserFolders { home, data, config })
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
    if is_found_in_other_case(path) != Some(true) && !ignores_unicode_form(path) {
        return None;
    }
    LAST_LISTED.with_borrow_mut(|(listed, names)| {
        if listed != folder || names.binary_search(&name).is_err() {
            (*listed, *names) = (folder.to_owned(), disk::list(folder).ok()?);
        }
        names.binary_search(&name).err()?;
        let folded = |name: &OsStr| composed(name.as_ref()).to_string_lossy().to_lowercase();
        let wanted = folded(&name);
        names.iter().find(|other| folded(other) == wanted).cloned()
    })
}
