//! From an argument to the files that it names.

use std::path::{Component, Path, PathBuf};

use crate::model::places::{existing_part, resolve};
use crate::model::stake::Stake;
use crate::platform::paths;
use crate::shell::{Origin, Word};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// As in [`crate::model::stake::Stake::Path`].
    Path(PathBuf),
    /// Some of what is in this folder.
    Within(PathBuf),
    /// `/dev/null`, a terminal, a disk and the like.
    Device(PathBuf),
    Unknown {
        cause: String,
        /// How its absolute path begins, which may be in the middle of a name.
        prefix: Option<String>,
    },
}

/// How far an operation on a name reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The directory entry alone, even if it is a link.
    Entry,
    /// The entry and all below it.
    Tree,
    /// What the name leads to, through any link.
    Content,
}

impl Target {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }

    /// Its path, or how that begins.
    pub fn start(&self) -> Option<&Path> {
        match self {
            Self::Path(path) | Self::Within(path) => Some(path),
            Self::Unknown { prefix, .. } => prefix.as_deref().map(Path::new),
            Self::Device(_) => None,
        }
    }

    pub fn into_stake(self) -> Option<Stake> {
        match self {
            Self::Path(path) | Self::Within(path) => Some(Stake::Path(path)),
            Self::Device(_) => None,
            Self::Unknown { cause, .. } => Some(Stake::Unknown(cause)),
        }
    }

    /// False only when it is certain that nothing is there.
    pub fn may_exist(&self) -> bool {
        match self {
            Self::Path(path) | Self::Within(path) => exists(path),
            Self::Device(_) => false,
            Self::Unknown { .. } => true,
        }
    }
}

/// No system opens a longer path.
const LONGEST_PATH: usize = 32 << 10;

pub fn names_device(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
}

pub fn locate(word: &Word, dir: Option<&Path>, reach: Reach, remote: bool) -> Target {
    if word.text.len() + dir.map_or(0, |dir| dir.as_os_str().len()) > LONGEST_PATH {
        let cause = "the path is longer than any system allows".to_owned();
        return Target::Unknown {
            cause,
            prefix: None,
        };
    }
    let typed = path_of(word);
    if (names_device(typed) || typed.starts_with("/proc")) && !climbs(typed) {
        return Target::Device(typed.to_owned());
    }
    let typed = paths::native(typed);
    let absolute = match dir {
        Some(dir) => Some(dir.join(typed)),
        None => typed.is_absolute().then(|| typed.into_owned()),
    };
    match absolute {
        Some(path) if word.is_known() && !remote => Target::Path(place(&path, reach)),
        None if word.is_known() => Target::Unknown {
            cause: format!(
                "the folder that `{}` is in is not known: spell the path out",
                word.text
            ),
            prefix: None,
        },
        _ => Target::Unknown {
            cause: not_known(word),
            prefix: known_start(word, dir),
        },
    }
}

/// Resolves an absolute path. As for the kernel, `link/` and `link/.` are what the link leads to.
pub fn place(path: &Path, reach: Reach) -> PathBuf {
    let bytes = paths::as_bytes(path);
    let follows = reach == Reach::Content || bytes.ends_with(b"/") || bytes.ends_with(b"/.");
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !follows => paths::as_stored(&resolve(parent).join(name)),
        _ => resolve(path),
    }
}

pub fn known_start(word: &Word, dir: Option<&Path>) -> Option<String> {
    let known = match word.origin {
        Origin::Unknown { known_prefix } => word.text.get(..known_prefix)?,
        Origin::Found(_) => return None,
        _ => &word.text,
    };
    // What is not known may be an absolute path of its own.
    if known.is_empty() || climbs(Path::new(&word.text)) {
        return None;
    }
    let (folder, name) = known.split_at(known.rfind('/').map_or(0, |slash| slash + 1));
    let folder = paths::native(folder.as_ref());
    let base = if folder.is_absolute() {
        Path::new("/")
    } else {
        dir?
    };
    let folder = resolve(&base.join(folder));
    Some(format!("{}/{name}", paths::as_bytes(&folder)))
}

pub fn not_known(word: &Word) -> String {
    match word.text.trim_start_matches("./") {
        "…" => "the targets come from another command's output: spell them out".to_owned(),
        _ => format!("the target `{}` is not known: spell it out", word.text),
    }
}

pub fn path_of(word: &Word) -> &Path {
    word.raw.as_ref().map_or(word.text.as_ref(), Path::new)
}

pub fn climbs(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

/// The highest folder at or above a resolved path that is not there.
pub fn first_missing(path: &Path) -> Option<&Path> {
    let depth = existing_part(path).components().count();
    path.ancestors()
        .nth(path.components().count().checked_sub(depth + 1)?)
        .filter(|it| !exists(it))
}

/// A link exists even when it leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A link to a folder is not one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

/// The folder that a glob is matched in. Any other path is left whole.
pub fn before_wildcard(path: &Path) -> &Path {
    let is_wild = |part: Component| {
        part.as_os_str()
            .as_encoded_bytes()
            .iter()
            .any(|it| b"*?[".contains(it))
    };
    let wild = path.components().skip_while(|part| !is_wild(*part)).count();
    path.ancestors()
        .nth(wild)
        .filter(|_| wild == 0 || !exists(path))
        .unwrap_or(path)
}
