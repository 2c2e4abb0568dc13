//! The files that a restore brings back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::index::entry::Flags;

use super::Restoring;
use crate::git::Repo;
use crate::git::index::leaf_of;
use crate::git::trees::Leaf;
use crate::model::rebuildable::is_rebuildable;
use crate::model::text::{path_from, some_of};
use crate::platform::disk::Stat;
use crate::snapshot::git_write::portable::check_worktree_path;
use crate::snapshot::model::{
    Entry, FileChange, GitChange, GitState, Kind, Part, Value, is_in_git_folder,
};
use crate::snapshot::revert::selection::Extent;

/// Tracked paths that follow a commit, each with what that commit has.
pub type Committed = BTreeMap<PathBuf, Option<Leaf>>;

struct Candidate {
    change: FileChange,
    /// It comes back.
    is_chosen: bool,
}

pub struct Files<'a> {
    restoring: &'a Restoring<'a>,
    /// All that the snapshot lists or saw go, by absolute path.
    held: BTreeMap<PathBuf, Candidate>,
    /// What a commit implies, and is as it should be.
    settled: Vec<PathBuf>,
}

/// The person had deleted this committed file and the command brought it back, so a restore deletes it again.
pub fn is_put_back(change: &FileChange) -> bool {
    change.before == Value::Absent && change.after.blob().is_some()
}

/// What the call created stays, and so does what followed HEAD.
fn comes_back(change: &FileChange) -> bool {
    change.before != Value::Absent && !change.follows_head
}

impl Restoring<'_> {
    /// Old build output is no better than the new, unless the command was told to delete it.
    fn is_built_again(&self, seen: &FileChange) -> bool {
        let inside = seen.path.strip_prefix(&self.operation.project);
        let is_in_build_folder = inside.is_ok_and(|it| it.iter().any(is_rebuildable));
        seen.ignored && !seen.named && is_in_build_folder && seen.path.is_file()
    }

    fn is_meant(&self, part: &Part, entry: &Entry, file: &Path, seen: Option<&FileChange>) -> bool {
        let is_at_stake = if self.means_all_work() {
            entry.clean.is_none() && (part.is_watched || entry.value != Value::Absent)
        } else {
            part.is_at_stake(entry)
        };
        match seen {
            Some(seen) => {
                let is_deletion =
                    self.operation.kind == Kind::Override && part.is_watched && is_put_back(seen);
                is_at_stake || is_deletion || (comes_back(seen) && !self.is_built_again(seen))
            }
            // A git folder comes back whole or not at all.
            None if self.operation.is_sure() => {
                is_at_stake && is_in_git_folder(file) && !(file.ends_with(".git") && file.is_file())
            }
            // An ignored file goes on changing by itself, so it comes back only if it is missing.
            None if self.means_all_work() && entry.ignored && part.is_watched => {
                is_at_stake && file.symlink_metadata().is_err()
            }
            None => is_at_stake,
        }
    }

    /// What moves with HEAD, and what the saved HEAD has within an extent that is wider than the stake.
    pub(super) fn committed_files(
        &self,
        part: &Part,
        repo: &Repo,
        state: &GitState,
        change: &GitChange,
    ) -> Result<Committed> {
        let mut files = Committed::new();
        if repo.is_bare() {
            return Ok(files);
        }
        let now = repo.refs()?;
        let [from, to] = [now.head_commit(), change.reverted(now).head_commit()];
        if from != to && !self.is_export {
            let differences = repo
                .trees
                .diff(repo.trees.of_commit(from)?, repo.trees.of_commit(to)?)?;
            files.extend(differences.into_iter().map(|it| (it.path, it.new)));
        }
        let inside = |path: &'_ PathBuf| match path.strip_prefix(&part.root) {
            Ok(inside) => Some(inside.to_owned()),
            Err(_) => part.root.starts_with(path).then(PathBuf::new),
        };
        let named = match self.extent {
            Extent::Paths(paths) if state.is_whole => paths.iter().filter_map(inside).collect(),
            Extent::All if state.is_whole => vec![PathBuf::new()],
            _ => Vec::new(),
        };
        for path in named {
            let leaves = repo
                .trees
                .leaves(repo.trees.of_commit(state.head_commit)?, &path)?;
            files.extend(leaves.into_iter().map(|(path, leaf)| (path, Some(leaf))));
        }
        Ok(files)
    }
}

impl<'a> Files<'a> {
    pub(super) fn new(restoring: &'a Restoring<'a>) -> Self {
        let mut held = BTreeMap::<PathBuf, Candidate>::new();
        let left = |seen: Option<&FileChange>| match seen {
            Some(seen) if restoring.operation.is_sure() => seen.after.clone(),
            _ => Value::Unknown,
        };
        for part in &restoring.sources.parts {
            for entry in &part.files {
                let file = part.locate(&entry.path);
                let seen = restoring.seen.file(&file);
                let is_chosen = restoring
                    .extent
                    .includes(&file, restoring.is_meant(part, entry, &file, seen));
                let before = seen
                    .map(|it| &it.before)
                    .filter(|it| it.blob().is_none() || part.repository.is_some());
                let change = FileChange {
                    checkout_of: entry.clean,
                    ignored: entry.ignored,
                    ..FileChange::new(
                        file.clone(),
                        before.unwrap_or(&entry.value).clone(),
                        left(seen),
                    )
                };
                if is_chosen || !held.contains_key(&file) {
                    held.insert(file, Candidate { change, is_chosen });
                }
            }
        }
        for seen in restoring.seen.files.iter().filter(|it| comes_back(it)) {
            let change = FileChange::new(seen.path.clone(), seen.before.clone(), left(Some(seen)));
            let is_chosen = restoring.extent.includes(&seen.path, true);
            held.entry(seen.path.clone())
                .or_insert(Candidate { change, is_chosen });
        }
        Self {
            restoring,
            held,
            settled: Vec::new(),
        }
    }

    /// Returns those of them that the snapshot can vouch for, which the index follows too.
    pub fn add_committed(
        &mut self,
        part: &Part,
        repo: &Repo,
        state: &GitState,
        mut committed: Committed,
        notes: &mut Vec<String>,
    ) -> Result<Committed> {
        committed.retain(|path, _| {
            !part.hides_committed(path) || self.held.contains_key(&part.locate(path))
        });
        let mut from_blobs = Vec::new();
        for (path, leaf) in &committed {
            let file = part.locate(path);
            let is_current = |it: &FileChange| {
                it.checkout_of
                    .is_none_or(|id| Some(id) == leaf.map(|leaf| leaf.id))
            };
            match self.held.get(&file) {
                Some(listed) if is_current(&listed.change) => {
                    let from_here = self.held.range_mut(file.clone()..);
                    from_here
                        .take_while(|(other, _)| other.starts_with(&file))
                        .for_each(|(_, it)| it.is_chosen = true);
                }
                Some(listed) if listed.is_chosen => {}
                _ => {
                    check_worktree_path(repo, path)?;
                    let value =
                        leaf.map_or(Ok(Value::Absent), |leaf| state.value_of(leaf, repo))?;
                    if self.is_settled(&file, repo.stages(path)?, *leaf, &value)? {
                        self.settled.push(file.clone());
                    } else {
                        from_blobs.extend(value.content().map(|_| path));
                        let change = FileChange {
                            follows_head: true,
                            ..FileChange::new(file.clone(), value, Value::Unknown)
                        };
                        self.held.insert(
                            file.clone(),
                            Candidate {
                                change,
                                is_chosen: true,
                            },
                        );
                    }
                }
            }
            // The commit that took the path may have taken the place of an untracked file above it.
            self.choose_at_and_above(file.parent().unwrap_or(&file), |it| {
                it.path.starts_with(&part.root) && !it.follows_head && it.before.is_file_or_link()
            });
        }
        notes.extend(filter_note(repo, &from_blobs)?);
        let Restoring {
            operation,
            extent,
            is_export,
            ..
        } = self.restoring;
        if operation.kind == Kind::Checkpoint
            && operation.end.is_none()
            && **extent == Extent::Stake
            && !is_export
        {
            notes.extend(missing_note(part, repo, state, &operation.id)?);
        }
        Ok(committed)
    }

    /// A sparse checkout has no such file, and one that git converted is right as it is.
    fn is_settled(
        &self,
        file: &Path,
        stages: &[gix::index::Entry],
        leaf: Option<Leaf>,
        value: &Value,
    ) -> Result<bool> {
        Ok(match Stat::of(file)? {
            None => stages
                .iter()
                .any(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)),
            Some(stat) => {
                !self.restoring.is_export
                    && matches!(value, Value::File { mode, .. } if *mode == stat.mode)
                    && leaf_of(stages) == leaf
                    && stat.is_as_indexed(&stages[0].stat)
            }
        })
    }

    fn choose_at_and_above(&mut self, folder: &Path, is_needed: impl Fn(&FileChange) -> bool) {
        for above in folder.ancestors() {
            if let Some(Candidate { change, is_chosen }) = self.held.get_mut(above) {
                *is_chosen = *is_chosen || is_needed(change);
            }
        }
    }

    /// With the saved folders above them. Also returns the settled paths.
    pub fn finish(mut self) -> (Vec<FileChange>, Vec<PathBuf>) {
        let chosen = self
            .held
            .values()
            .filter(|it| it.is_chosen)
            .map(|it| &it.change);
        let mut folders: Vec<_> = chosen
            .filter(|it| !(it.follows_head && it.before == Value::Absent))
            .filter_map(|it| Some((it.path.parent()?.to_owned(), it.before == Value::Absent)))
            .collect();
        folders.dedup();
        for (folder, is_absent) in folders {
            // git removes an empty folder along with the tracked path that was missing from it.
            self.choose_at_and_above(&folder, |it| {
                it.before.is_folder() && (!is_absent || !it.path.exists())
            });
        }
        let chosen = self.held.into_values().filter(|it| it.is_chosen);
        (chosen.map(|it| it.change).collect(), self.settled)
    }
}

fn filter_note(repo: &Repo, from_blobs: &[&PathBuf]) -> Result<Option<String>> {
    if from_blobs.is_empty() {
        return Ok(None);
    }
    let mut is_filtered = repo.filter_test()?;
    let filtered = from_blobs
        .iter()
        .filter(|path| is_filtered(path).unwrap_or(false));
    let names: Vec<_> = filtered
        .map(|path| path_from(Path::new(""), path))
        .collect();
    let note = "come back as git stores them, since guard runs no filter. Delete them and run git restore to check them out";
    Ok((!names.is_empty()).then(|| format!("{} {note}", some_of(names.into_iter()))))
}

/// Points to the clean files that a script deleted along with a checkpoint's work.
fn missing_note(part: &Part, repo: &Repo, state: &GitState, id: &str) -> Result<Option<String>> {
    if !state.is_whole {
        return Ok(None);
    }
    let Ok(tree) = repo.trees.of_commit(state.head_commit) else {
        return Ok(None);
    };
    let mut missing = Vec::new();
    for (path, _) in repo.trees.leaves(tree, Path::new(""))? {
        let is_expected = |entry: &gix::index::Entry| !entry.flags.contains(Flags::SKIP_WORKTREE);
        if matches!(Stat::of(&part.locate(&path)), Ok(None))
            && part.entry(&path).is_none_or(|it| it.clean.is_some())
            && repo.stages(&path)?.iter().any(is_expected)
        {
            missing.push(path_from(Path::new(""), &path));
        }
    }
    Ok((!missing.is_empty()).then(|| {
        format!("Also missing, and unedited at the time: {}. To bring those back too: guard restore {id} --all", some_of(missing.into_iter()))
    }))
}
