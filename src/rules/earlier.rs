//! What the earlier commands of a call will have done. The disk does not show it yet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arrivals::Arrivals;
use super::changes::How;
use super::command::Command;
use super::git::checkout::Checkout;
use super::git::{Known, branch_ref, edits};
use super::target::{exists, is_known};
use crate::places::resolve;
use crate::shell::Word;
use crate::stake::GitStake;

/// Each later command repeats these lists in its stakes, so they are kept about this short.
const LONG: usize = 32;

#[derive(Debug, Default)]
pub struct Earlier {
    pub arrivals: Arrivals,
    written: BTreeSet<PathBuf>,
    gone: BTreeSet<PathBuf>,
    /// What `git add` or a `git reset` that keeps the files has turned into edits.
    pub added: Vec<GitStake>,
    /// What `git stash` has put away.
    pub stashed: PutAway,
    /// What `git commit` or a rename has put on a branch.
    pub on_branches: PutAway,
    /// The last branch that was switched to.
    pub branch: Option<String>,
    /// Every branch that was switched to. A switch can fail, so any of them may be the current one.
    pub visited: BTreeSet<Known<String>>,
    /// Files may have left the index, and so count as untracked.
    pub unstaged: bool,
    /// Some tracked files may have been replaced with committed content.
    pub reverted: bool,
    /// Untracked files may have been stashed or cleaned away.
    pub swept: bool,
    /// A remote's branches may have moved.
    pub fetched: bool,
    /// The folders that get a `.git`.
    new_repositories: BTreeSet<PathBuf>,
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

/// Work that has left the worktree for a stash or a branch, which all worktrees share.
#[derive(Debug, Default)]
pub struct PutAway {
    pub parts: Vec<GitStake>,
    /// Where the commands that did so ran.
    pub dirs: BTreeSet<PathBuf>,
}

impl PutAway {
    fn add(&mut self, command: &Command, parts: impl IntoIterator<Item = GitStake>) {
        add_new(&mut self.parts, parts);
        self.dirs.extend(command.dir.clone());
    }
}

impl Earlier {
    /// What a stash or a commit would take out of the worktree by now.
    fn uncommitted(&self) -> Vec<GitStake> {
        [&[edits(Vec::new(), None)], &self.added[..]].concat()
    }

    /// Whether `path` or something below it will have been written.
    pub fn wrote(&self, path: &Path) -> bool {
        let next = self.written.range(path.to_owned()..).next();
        next.is_some_and(|written| written.starts_with(path))
    }

    /// Whether `path` or a folder above it will have been deleted or moved away.
    pub fn removed(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.gone.contains(above))
    }

    /// The folder at or above `dir` that is no repository now, and will be one.
    pub fn new_repository<'a>(&self, dir: &'a Path) -> Option<&'a Path> {
        let root = dir
            .ancestors()
            .find(|it| self.new_repositories.contains(*it));
        root.filter(|root| !exists(&root.join(".git")))
    }
}

/// Records what the command does, for the commands after it.
pub fn note(command: &Command) {
    // It reads the record, so it comes before the record is borrowed for writing.
    let checkout =
        matches!(command.name, "git checkout" | "git switch").then(|| Checkout::of(command));
    let mut earlier = command.scene.earlier.borrow_mut();
    earlier.arrivals.note(command);
    for change in &command.changes {
        let Some(path) = change.target.path() else {
            continue;
        };
        let is_replaced = change.how != How::Alter || command.name.starts_with("git ");
        let has_ignore_rules = path.ends_with(".gitignore") || path.ends_with("info/exclude");
        earlier.ignores_changed |= is_replaced && has_ignore_rules;
        earlier.unstaged |= is_replaced && path.ends_with(".git/index");
        if change.how == How::Overwrite && path.ends_with(".git") {
            earlier
                .new_repositories
                .extend(path.parent().map(Path::to_owned));
        }
        let writes = match change.how {
            // What git puts back or removes is no uncommitted work.
            How::Alter => !matches!(command.name, "git rm" | "git checkout" | "git restore"),
            ref how => matches!(how, How::EditInPlace | How::Overwrite),
        };
        if writes {
            earlier.written.insert(path.to_owned());
        } else if change.how != How::Alter {
            earlier.gone.insert(path.to_owned());
        }
    }
    match checkout {
        Some(checkout) if checkout.paths.is_empty() => {
            earlier.ignores_changed |= checkout.revision.is_some() || command.has("orphan");
            if let Some(branch) = checkout.branch(command) {
                earlier.branch = branch.clone().ok();
                let too_many =
                    || Err("it switches between too many branches: split it up".to_owned());
                let has_room = earlier.visited.len() < LONG;
                earlier
                    .visited
                    .insert(if has_room { branch } else { too_many() });
            }
        }
        Some(checkout) => {
            earlier.reverted = true;
            earlier.ignores_changed |= checkout.revision.is_some_and(|it| it.text != "HEAD");
        }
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
            add_new(
                &mut earlier.added,
                forced.into_iter().chain([untracked(pathspecs)]),
            );
        }
        ("git stash", "pop" | "apply" | "branch") => {
            earlier.reworked = true;
            earlier.popped = true;
        }
        ("git stash", "" | "push" | "save") => {
            earlier.reverted = true;
            let mut parts = earlier.uncommitted();
            parts.push(GitStake::Operation);
            let takes_untracked = command.options.has_any(&["include-untracked", "all"]);
            earlier.swept |= takes_untracked;
            parts.extend(takes_untracked.then(|| untracked(Vec::new())));
            parts.extend(command.has("all").then(|| ignored(Vec::new())));
            earlier.stashed.add(command, parts);
        }
        ("git commit", _) => {
            let parts = earlier.uncommitted();
            earlier.on_branches.add(command, parts);
        }
        ("git branch", old) if command.options.has_any(&["move", "M"]) => {
            let renamed = match command.operands() {
                [_, _] => branch_ref(old),
                _ => GitStake::CurrentBranch,
            };
            earlier.on_branches.add(command, [renamed]);
        }
        ("git reset", revision) if command.has("hard") => {
            earlier.reverted = true;
            earlier.ignores_changed |= !matches!(revision, "" | "HEAD");
        }
        ("git reset", revision) => {
            earlier.unstaged |= !command.has("soft");
            if revision.contains(['~', '^']) || command.has("soft") {
                earlier.reworked = true;
                let source = command.operands().first().filter(|word| is_known(word));
                let undone = edits(Vec::new(), source.map(|word| word.text.clone()));
                add_new(&mut earlier.added, [GitStake::CurrentBranch, undone]);
            }
        }
        ("git restore", _) if command.has("staged") => earlier.unstaged = true,
        ("git restore", _) => {
            earlier.reverted = true;
            earlier.ignores_changed |= command.has("source");
        }
        ("git rm", _) if command.has("cached") => earlier.unstaged = true,
        ("git rm", _) => earlier.ignores_changed |= command.has("r"),
        ("git read-tree" | "git update-index", _) => earlier.unstaged = true,
        ("git clean", _) => earlier.swept |= !command.has("dry-run"),
        ("git fetch", _) | ("git remote", "update") => earlier.fetched = true,
        ("git pull" | "git merge" | "git rebase" | "git cherry-pick" | "git revert", _) => {
            earlier.fetched |= command.name == "git pull";
            earlier.ignores_changed |= !command.has("abort");
        }
        ("git init", folder) => {
            let root = command.dir.as_ref().map(|dir| resolve(&dir.join(folder)));
            earlier.new_repositories.extend(root);
        }
        ("git apply" | "patch", _) => earlier.reworked |= !command.has("dry-run"),
        ("git remote", "add") if command.has("mirror") => {
            let only_fetches = command
                .options
                .value("mirror")
                .is_some_and(|it| it.text == "fetch");
            if let ([_, name, ..], false) = (command.operands(), only_fetches) {
                earlier
                    .config
                    .push((format!("remote.{}.mirror", name.text), "true".to_owned()));
            }
        }
        ("git config", _) => {
            if let [.., key, value] = command.operands() {
                earlier.config.push((key.text.clone(), value.text.clone()));
            }
        }
        _ => {}
    }
}

/// Past [`LONG`], a part is widened to the whole worktree.
fn add_new(list: &mut Vec<GitStake>, parts: impl IntoIterator<Item = GitStake>) {
    for mut part in parts {
        if let GitStake::Untracked { pathspecs, .. } | GitStake::Ignored { pathspecs, .. } =
            &mut part
            && (list.len() >= LONG || pathspecs.len() > LONG * LONG)
        {
            pathspecs.clear();
        }
        if !list.contains(&part) {
            list.push(part);
        }
    }
}
