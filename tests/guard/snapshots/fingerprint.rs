//! Everything that a round trip must bring back, as lines that read well in a diff.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;

/// git's own folders are read through git, and snapshots skip the rebuildable ones.
const NOT_WALKED: [&str; 4] = [".git", "origin.git", "node_modules", "dist"];

const OPERATION_STATE: [&str; 8] = [
    "MERGE_HEAD",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

const GIT_VIEWS: [(&str, &str); 5] = [
    ("index", "ls-files --stage -v"),
    ("status", "status --porcelain=v2 --branch -uno"),
    ("ref", "for-each-ref --format=%(refname)=%(objectname)"),
    ("stash", "stash list --format=%gd:%H:%gs"),
    (
        "config",
        "config --get-regexp ^(branch|remote|submodule)[.]",
    ),
];

/// guard's own refs, and the backups that `filter-branch` adds.
const UNCOMPARED_REFS: [&str; 2] = ["refs/guard/", "refs/original/"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Fingerprint(BTreeSet<String>);

impl FromIterator<String> for Fingerprint {
    fn from_iter<T: IntoIterator<Item = String>>(lines: T) -> Self {
        Self(lines.into_iter().collect())
    }
}

impl Fingerprint {
    /// The project and its neighbours: their files, and what git says of each repository.
    pub fn of(sandbox: &Sandbox) -> Self {
        let top = sandbox.home.join("code");
        let mut print = Self::of_files(&top);
        for (path, _) in walk(&top, &NOT_WALKED) {
            if path.join(".git").exists() {
                print.add_repository(sandbox, &path, &name(&path, &top));
            }
        }
        print
    }

    /// Bytes, permission bits, links and folders below `top`.
    pub fn of_files(top: &Path) -> Self {
        let entries = walk(top, &NOT_WALKED).into_iter();
        let line = |(path, metadata): (PathBuf, Metadata)| {
            format!("{} {}", name(&path, top), describe(&path, &metadata))
        };
        Self(entries.map(line).collect())
    }

    /// Every file, those in `.git` too, with its inode and mtime. Only guard's refs and the object
    /// store are left out.
    pub fn of_disk(sandbox: &Sandbox) -> Self {
        let top = sandbox.home.join("code");
        let entries = walk(&top, &["objects", "guard"]).into_iter();
        let lines = entries
            .filter(|(path, metadata)| !(metadata.is_dir() && name(path, &top).contains(".git")))
            .map(|(path, metadata)| {
                format!(
                    "{} {} inode {} mtime {}.{:09}",
                    name(&path, &top),
                    describe(&path, &metadata),
                    metadata.ino(),
                    metadata.mtime(),
                    metadata.mtime_nsec()
                )
            });
        Self(lines.collect())
    }

    pub fn into_lines(self) -> impl Iterator<Item = String> {
        self.0.into_iter()
    }

    #[track_caller]
    pub fn assert_same(&self, actual: &Self, when: &str) {
        let lines = self.0.symmetric_difference(&actual.0).map(|line| {
            let sign = if self.0.contains(line) { '-' } else { '+' };
            format!("{sign} {line}\n")
        });
        let diff: String = lines.collect();
        assert!(diff.is_empty(), "{when} (- expected, + found):\n{diff}");
    }

    fn add_repository(&mut self, sandbox: &Sandbox, worktree: &Path, label: &str) {
        for (view, args) in GIT_VIEWS {
            let mut git = sandbox.command("git");
            git.current_dir(worktree).env("GIT_OPTIONAL_LOCKS", "0");
            let output = git.args(args.split(' ')).output().unwrap();
            let text = [output.stdout, output.stderr].concat();
            let text = String::from_utf8_lossy(&text);
            let lines = text
                .lines()
                .filter(|line| !UNCOMPARED_REFS.iter().any(|name| line.starts_with(name)));
            self.0
                .extend(lines.map(|line| format!("{label} [{view}] {line}")));
        }
        let git_dir = git_dir(worktree);
        for path in OPERATION_STATE.map(|state| git_dir.join(state)) {
            let below = walk(&path, &[]).into_iter().map(|(path, _)| path);
            for file in below.chain([path]).filter(|path| path.is_file()) {
                let state = name(&file, &git_dir);
                self.0
                    .insert(format!("{label} [operation] {state} {}", content(&file)));
            }
        }
    }
}

/// All that is below `top`, without following links.
pub fn walk(top: &Path, skipped_names: &[&str]) -> Vec<(PathBuf, Metadata)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(top).into_iter().flatten().map(Result::unwrap) {
        if skipped_names.iter().any(|name| entry.file_name() == *name) {
            continue;
        }
        let metadata = entry.metadata().unwrap();
        if metadata.is_dir() {
            found.extend(walk(&entry.path(), skipped_names));
        }
        found.push((entry.path(), metadata));
    }
    found
}

fn git_dir(worktree: &Path) -> PathBuf {
    let link = fs::read_to_string(worktree.join(".git")).unwrap_or_default();
    worktree.join(link.trim().strip_prefix("gitdir: ").unwrap_or(".git"))
}

fn name(path: &Path, top: &Path) -> String {
    let relative = path.strip_prefix(top).unwrap();
    relative.as_os_str().as_bytes().escape_ascii().to_string()
}

fn describe(path: &Path, metadata: &Metadata) -> String {
    let mode = metadata.mode() & 0o7777;
    if metadata.is_symlink() {
        format!("-> {:?}", fs::read_link(path).unwrap())
    } else if metadata.is_dir() {
        format!("folder {mode:o}")
    } else if metadata.is_file() {
        format!("file {mode:o} {}", content(path))
    } else {
        "special file".to_owned()
    }
}

fn content(path: &Path) -> String {
    let bytes = fs::read(path).unwrap();
    if bytes.len() <= 80 {
        format!("\"{}\"", bytes.escape_ascii())
    } else {
        format!("{} bytes, {}", bytes.len(), blake3::hash(&bytes))
    }
}
