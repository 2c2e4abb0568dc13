//! What the earlier commands of a call will have done. The disk does not show it yet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::changes::How;
use super::command::Command;
use super::git::checkout::Checkout;
use super::target::Target;
use crate::shell::Word;
use crate::stake::GitStake;

#[derive(Debug, Default)]
pub struct Earlier {
    /// Where each moved path comes from, by where it went.
    moves: BTreeMap<PathBuf, Vec<PathBuf>>,
    written: BTreeSet<PathBuf>,
    /// What `git add` has made tracked.
    pub added: Vec<GitStake>,
    /// What `git stash` has put away.
    pub stashed: Vec<GitStake>,
    /// The last branch that was switched to.
    pub branch: Option<String>,
    /// Files may have left the index, and so count as untracked.
    pub unstaged: bool,
    /// Some tracked files may have been replaced with committed content.
    pub reverted: bool,
    /// A `.gitignore` may have changed.
    pub ignores_changed: bool,
    /// Any tracked file may have uncommitted changes by now.
    pub reworked: bool,
    /// A stash entry has become edits.
    pub popped: bool,
    pub config: Vec<(String, String)>,
    /// Stands for what the last `find` selects.
    pub found: Option<Word>,
}

impl Earlier {
    /// The present paths of what will have been moved to `path`, into it, or around it.
    pub fn origins(&self, path: &Path) -> Vec<PathBuf> {
        let inside = self.moves.range(path.to_owned()..);
        let inside = inside.take_while(|(to, _)| to.starts_with(path));
        let mut origins: Vec<_> = inside.flat_map(|(_, from)| from.clone()).collect();
        for above in path.ancestors().skip(1) {
            if let (Some(from), Ok(rest)) = (self.moves.get(above), path.strip_prefix(above)) {
                origins.extend(from.iter().map(|from| from.join(rest)));
            }
        }
        origins.sort();
        origins.dedup();
        origins
    }

    /// Whether `path` or something below it will have been written.
    pub fn wrote(&self, path: &Path) -> bool {
        let next = self.written.range(path.to_owned()..).next();
        next.is_some_and(|written| written.starts_with(path))
    }
}

/// Records what the command does, for the commands after it.
pub fn note(command: &Command) {
    // It reads the record, so it comes before the record is borrowed for writing.
    let checkout =
        matches!(command.name, "git checkout" | "git switch").then(|| Checkout::of(command));
    let mut earlier = command.scene.earlier.borrow_mut();
    for change in &command.changes {
        let Some(path) = change.target.path() else {
            continue;
        };
        earlier.ignores_changed |= change.how != How::Alter && path.ends_with(".gitignore");
        match &change.how {
            How::MoveTo(Target::Path(to)) => {
                let origins = earlier.moves.entry(to.clone()).or_default();
                origins.push(path.to_owned());
            }
            How::Alter | How::EditInPlace | How::Overwrite if command.name != "git rm" => {
                earlier.written.insert(path.to_owned());
            }
            _ => {}
        }
    }
    match checkout {
        Some(checkout) if checkout.paths.is_empty() => {
            earlier.ignores_changed |= checkout.revision.is_some();
            earlier.branch = checkout.branch(command).or(earlier.branch.take());
        }
        Some(_) => earlier.reverted = true,
        None if command.name == "find" => earlier.found = Some(command.found()),
        None => note_git(command, &mut earlier),
    }
}

fn note_git(command: &Command, earlier: &mut Earlier) {
    let untracked = |pathspecs| GitStake::Untracked {
        pathspecs,
        nested: false,
    };
    let ignored = |pathspecs| GitStake::Ignored {
        pathspecs,
        nested: false,
    };
    match (command.name, command.verb()) {
        ("git add" | "git stage", _) if !command.has("dry-run") => {
            let pathspecs = command.pathspecs_from_anywhere();
            let forced = command.has("force").then(|| ignored(pathspecs.clone()));
            earlier.added.extend(forced);
            earlier.added.push(untracked(pathspecs));
        }
        ("git stash", "pop" | "apply" | "branch") => {
            earlier.reworked = true;
            earlier.popped = true;
        }
        ("git stash", "" | "push" | "save") => {
            earlier.reverted = true;
            earlier.stashed.push(super::git::edits(Vec::new(), None));
            if command.options.has_any(&["include-untracked", "all"]) {
                earlier.stashed.push(untracked(Vec::new()));
            }
            earlier
                .stashed
                .extend(command.has("all").then(|| ignored(Vec::new())));
        }
        ("git reset", revision) if command.has("hard") => {
            earlier.reverted = true;
            earlier.ignores_changed |= !matches!(revision, "" | "HEAD");
        }
        ("git reset", revision) => {
            earlier.unstaged |= !command.has("soft");
            earlier.reworked |= revision.contains(['~', '^']) || command.has("soft");
        }
        ("git restore", _) if command.has("staged") => earlier.unstaged = true,
        ("git restore", _) => earlier.reverted = true,
        ("git rm", _) => earlier.unstaged |= command.has("cached"),
        ("git apply" | "patch", _) => earlier.reworked |= !command.has("dry-run"),
        ("git config", _) => {
            if let [.., key, value] = command.operands() {
                earlier.config.push((key.text.clone(), value.text.clone()));
            }
        }
        _ => {}
    }
}
