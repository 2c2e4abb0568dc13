//! How paths are spelled, and where the usual folders are.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use super::disk::Stat;
use super::os::paths as os;
pub use super::os::paths::*;

pub const IS_WINDOWS: bool = cfg!(windows);

pub struct UserFolders {
    pub home: PathBuf,
    /// It stays on this machine.
    pub data: PathBuf,
    pub config: PathBuf,
}

/// The folder that a variable names, if that is an absolute path.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from);
    named.filter(|folder| folder.is_absolute())
}

/// The path that `text` names in a command that runs in `dir`.
pub fn typed(dir: &Path, text: impl AsRef<Path>) -> PathBuf {
    dir.join(native(text.as_ref()))
}

/// The one name of an existing file: no links, the case that the disk has, and no `\\?\`.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let resolved = os::without_links(path)?;
    if os::RESOLVING_MENDS_CASE || !may_be_spelled_otherwise(&resolved) {
        return Ok(resolved);
    }
    let parts = resolved.components();
    Ok(parts.fold(PathBuf::new(), |above, part| as_stored(&above.join(part))))
}

fn may_be_spelled_otherwise(path: &Path) -> bool {
    folds_case(path) || ignores_unicode_form(path)
}

/// Whether an existing path is also found with its accents composed, or taken apart.
pub fn ignores_unicode_form(path: &Path) -> bool {
    let Some(text) = path.to_str().filter(|text| !text.is_ascii()) else {
        return false;
    };
    let forms = [
        composed(path).into_owned(),
        PathBuf::from(&*gix::utils::str::decompose(text.into())),
    ];
    forms
        .iter()
        .any(|other| other != path && is_also_found_as(path, other) == Some(true))
}

/// With each letter and its accents as one character.
pub fn composed(path: &Path) -> Cow<'_, Path> {
    gix::utils::str::precompose_path(path.into())
}

/// `path` with its last name as the disk has it: `.git` for `.GIT`, where case does not count.
pub fn as_stored(path: &Path) -> PathBuf {
    let stored = path.file_name().and_then(|_| os::stored_name(path));
    stored.map_or_else(|| path.to_owned(), |name| path.with_file_name(name))
}

/// Whether the nearest existing name at or above `path` is also found in another case.
pub fn folds_case(path: &Path) -> bool {
    let mut answers = path.ancestors().filter_map(is_found_in_other_case);
    answers.next().unwrap_or(false)
}

/// None if the name has no case, or nothing is there.
pub(super) fn is_found_in_other_case(path: &Path) -> Option<bool> {
    let name = path.file_name()?.to_str()?;
    let others = [name.to_ascii_uppercase(), name.to_ascii_lowercase()];
    let other = others.into_iter().find(|other| other != name)?;
    is_also_found_as(path, &path.with_file_name(other))
}

/// None if nothing is at `path`.
fn is_also_found_as(path: &Path, other: &Path) -> Option<bool> {
    let stat = |path: &Path| Stat::of(path).ok().flatten();
    // Some file systems in user space number each spelling anew.
    let likeness = |stat: Stat| (stat.kind, stat.size, stat.modified, stat.changed);
    let own = likeness(stat(path)?);
    Some(stat(other).map(likeness) == Some(own))
}

/// The executable that a shell would start for this name or absolute path. A relative folder on
/// the `PATH` does not count, since a cloned project could put a program there.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which_all_global(name)
        .ok()?
        .find(|file| file.is_absolute())
}

/// `/`, or the drive or share that an absolute path is on.
pub fn root_of(path: &Path) -> &Path {
    path.ancestors().last().unwrap_or(path)
}

/// All of an absolute path, to be put below a folder: `home/a`, `C\a` or `host\share\a`.
pub fn made_relative(path: &Path) -> PathBuf {
    let root = root_of(path);
    let names = root.to_string_lossy().into_owned();
    let names = names.split(['/', '\\', ':']).filter(|it| !it.is_empty());
    PathBuf::from_iter(names).join(path.strip_prefix(root).unwrap_or(path))
}

/// [`as_bytes`] as text, to show or to match against a pattern.
pub fn as_text(path: &Path) -> String {
    String::from_utf8_lossy(&as_bytes(path)).into_owned()
}

/// Unlike `join`, it adds no slash for an empty path, and spells git's slashes as the system does.
pub fn joined(folder: &Path, inside: &Path) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + inside.as_os_str().len() + 1);
    path.push(folder);
    path.extend(inside);
    path
}

/// A short file name that stands for a path or any other text.
pub fn key_of(owner: &Path) -> String {
    blake3::hash(&as_bytes(owner)).to_hex()[..16].to_owned()
}
