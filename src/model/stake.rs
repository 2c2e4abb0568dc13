//! What a command puts at risk. One value words the denial, tells the snapshot what to add, and
//! is the default scope of a restore.

use std::path::{Path, PathBuf};

use super::containers::Volumes;
use super::database::Database;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stake {
    /// A file, link or folder with all below it. Absolute, with symlinks resolved in every
    /// component but the last, so a write through a link names the link's target. It need not exist.
    Path(PathBuf),
    /// Like `Path`, for a file whose content is replaced. That needs no save while git holds it.
    Content(PathBuf),
    /// Part of the repository that git would find from `dir`.
    Git { dir: PathBuf, part: GitStake },
    /// All of a database on a server of this machine.
    Database(Box<Database>),
    /// Volumes of a container engine on this machine.
    Volumes(Box<Volumes>),
    /// guard cannot tell what would be lost. Holds the cause and the way forward, such as
    /// "the target `$DIR` is not known: spell it out".
    Unknown(String),
}

/// Pathspecs are git's, relative to the stake's `dir`. None at all means the whole worktree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GitStake {
    /// Uncommitted changes to tracked files, staged or not. With a `source` revision, also the
    /// files that taking that revision's content would change, create or replace.
    Edits {
        pathspecs: Vec<String>,
        source: Option<String>,
    },
    /// Tracked files, changed or not, and their index entries (`git rm`).
    Tracked { pathspecs: Vec<String> },
    /// What is staged, while the files stay as they are (`git reset PATH`, `git rm --cached`).
    Staged { pathspecs: Vec<String> },
    /// Untracked files and folders that git does not ignore. `nested` adds nested repositories.
    Untracked {
        pathspecs: Vec<String>,
        nested: bool,
    },
    /// Ignored files and folders. `nested` adds nested repositories.
    Ignored {
        pathspecs: Vec<String>,
        nested: bool,
    },
    /// Ignored files that a switch to this revision would overwrite.
    IgnoredInTheWayOf(String),
    /// Every stash entry.
    Stash,
    /// Which branch is checked out.
    Head,
    /// HEAD, and the commit of the branch that it is on.
    CurrentBranch,
    /// One ref by its full name, with a branch's upstream. It need not exist yet.
    Ref(String),
    /// A merge, rebase, cherry-pick, revert or `am` under way, with its edits and HEAD.
    Operation,
    /// Reflogs, and the objects that only they or nothing keep alive.
    Unreachable,
    /// Every ref and all history (`filter-branch`, `filter-repo`).
    History,
    /// A linked worktree by its absolute path: its files and git's record of it.
    Worktree(PathBuf),
    /// git's records of linked worktrees whose folders are missing.
    StaleWorktrees,
    /// Submodule checkouts and their config (`git submodule deinit`).
    Submodules { pathspecs: Vec<String> },
    /// Refs on a remote. `remote` and `refspecs` are as typed, and git's defaults apply where they
    /// are missing. `every_ref` is set for `--mirror`, `--all`, `--prune`, `--tags` and a refspec
    /// that is not known. `mirror` is set when the push would publish `refs/guard/`.
    Remote {
        remote: Option<String>,
        refspecs: Vec<String>,
        every_ref: bool,
        mirror: bool,
    },
}

impl Stake {
    /// Whether it is known, and a restore needs no other machine.
    pub fn is_on_this_machine(&self) -> bool {
        match self {
            Self::Git { part, .. } => !matches!(part, GitStake::Remote { .. }),
            other => !matches!(other, Self::Unknown(_)),
        }
    }
}

impl GitStake {
    /// Every uncommitted change to a tracked file.
    pub const ALL_EDITS: Self = Self::edits(Vec::new(), None);

    pub const fn edits(pathspecs: Vec<String>, source: Option<String>) -> Self {
        Self::Edits { pathspecs, source }
    }

    pub fn branch(name: &str) -> Self {
        Self::Ref(format!("refs/heads/{name}"))
    }

    pub fn uncommitted_work() -> [Self; 3] {
        let (pathspecs, nested) = (Vec::new(), false);
        [
            Self::ALL_EDITS,
            Self::Untracked { pathspecs, nested },
            Self::Stash,
        ]
    }

    /// As a stake in the repository that git would find from `dir`.
    pub fn at(self, dir: &Path) -> Stake {
        Stake::Git {
            dir: dir.to_owned(),
            part: self,
        }
    }
}
