//! From an argument to the files that it names.

use std::path::{Component, Path, PathBuf};

use super::command::Command;
use super::find::Search;
use crate::places::resolve;
use crate::shell::{Origin, Word};
use crate::stake::Stake;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// As in [`crate::stake::Stake::Path`].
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

impl Command<'_> {
    /// One target, or as many as a `find` selects. An empty argument names nothing.
    pub fn targets(&self, word: &Word, reach: Reach) -> Vec<Target> {
        match &word.origin {
            Origin::Found(find) => {
                let dir = find.dir.as_deref().filter(|_| !self.run.remote);
                Search::parse(&find.args).targets(dir, reach, self.run.remote)
            }
            _ if word.text.is_empty() && is_known(word) => Vec::new(),
            _ => vec![self.locate(word, reach)],
        }
    }

    /// The shell opens the file, so git's `-C` does not apply.
    pub fn redirect_target(&self, word: &Word) -> Target {
        let run = self.run;
        match run.dir.as_deref().filter(|_| !run.remote) {
            dir if dir == self.dir.as_deref() => self.locate(word, Reach::Content),
            dir => locate(word, dir, Reach::Content, run.remote),
        }
    }

    /// As [`locate`], also in a directory of which only the start is known.
    fn locate(&self, word: &Word, reach: Reach) -> Target {
        let mut target = locate(word, self.dir.as_deref(), reach, self.run.remote);
        let stays_inside = is_known(word) && path_of(word).is_relative() && !climbs(path_of(word));
        if let (Target::Unknown { prefix, .. }, Some(start)) = (&mut target, &self.run.dir_start)
            && stays_inside
            && !self.name.starts_with("git ")
        {
            *prefix = known_start(&self::word(start), None);
        }
        target
    }
}

pub fn locate(word: &Word, dir: Option<&Path>, reach: Reach, remote: bool) -> Target {
    let typed = path_of(word);
    let is_device = typed.starts_with("/dev") && !typed.starts_with("/dev/shm");
    if (is_device || typed.starts_with("/proc")) && !climbs(typed) {
        return Target::Device(typed.to_owned());
    }
    let absolute = match dir {
        Some(dir) => Some(dir.join(typed)),
        None => typed.is_absolute().then(|| typed.to_owned()),
    };
    match absolute {
        Some(path) if is_known(word) && !remote => Target::Path(place(&path, reach)),
        None if is_known(word) => Target::Unknown {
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
    let bytes = path.as_os_str().as_encoded_bytes();
    let follows = reach == Reach::Content || bytes.ends_with(b"/") || bytes.ends_with(b"/.");
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !follows => resolve(parent).join(name),
        _ => resolve(path),
    }
}

fn known_start(word: &Word, dir: Option<&Path>) -> Option<String> {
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
    let base = if known.starts_with('/') {
        Path::new("/")
    } else {
        dir?
    };
    Some(format!("{}/{name}", resolve(&base.join(folder)).display()))
}

pub fn not_known(word: &Word) -> String {
    match word.text.trim_start_matches("./") {
        "…" => "the targets come from another command's output: spell them out".to_owned(),
        _ => format!("the target `{}` is not known: spell it out", word.text),
    }
}

pub fn is_known(word: &Word) -> bool {
    !matches!(word.origin, Origin::Unknown { .. } | Origin::Found(_))
}

pub fn path_of(word: &Word) -> &Path {
    word.raw.as_ref().map_or(word.text.as_ref(), Path::new)
}

pub fn word(text: &str) -> Word {
    Word {
        text: text.to_owned(),
        ..Word::default()
    }
}

pub fn climbs(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

/// A link exists even when it leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
