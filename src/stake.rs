//! What a command puts at risk. One value words the denial, tells the snapshot what to add, and
//! is the default scope of a restore.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stake {
    /// A file, link or folder with all below it. Absolute, with symlinks resolved in every
    /// component but the last, so a write through a link names the link's target. It need not exist.
    Path(PathBuf),
    /// Like `Path`, for a file whose content is replaced. That needs no save while git holds it.
    Content(PathBuf),
    /// Part of the repository that git would find from `dir`.
    Git { dir: PathBuf, part: GitStake },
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
    /// Like `Ignored`, for a command that deletes them only if an earlier one ends their being ignored.
    PerhapsIgnored {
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

impl GitStake {
    /// As a stake in the repository that git would find from `dir`.
    pub fn at(self, dir: &Path) -> Stake {
        Stake::Git {
            dir: dir.to_owned(),
            part: self,
        }
    }
}
