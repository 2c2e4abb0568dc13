//! A worktree whose repository is gone, broken or replaced. The mirror stands in for that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Exists;

use super::SeenChange;
use super::files::uncommitted;

use crate::git::{Repo, Repos};
use crate::platform::disk::{self, Stat};
use crate::platform::paths;
use crate::snapshot::store::saver::FileSaver;

use crate::snapshot::model::{
    Content, Entry, FileChange, Gap, GapKind, GitState, MirroredAs, Part, Value,
};
use crate::snapshot::store::mirror::{self, Mirror};
use crate::snapshot::store::reader::Reader;
use crate::snapshot::store::vault::Vault;

const TIME_TO_CHECK_HISTORY: Duration = Duration::from_millis(500);

/// Whether the part's repository is gone, broken or replaced. `since` is when the call began, if
/// one is being compared.
pub fn is_lost(part: &Part, since: Option<SystemTime>, vault: &Vault, repos: &Repos) -> bool {
    let Some((state, mirrored)) = part.git.as_ref().zip(part.mirrored_as.as_ref()) else {
        return false;
    };
    let repo = (part.root.is_dir())
        .then(|| repos.containing(&part.root).ok().flatten())
        .flatten();
    let mirror = mirror_for(state, &mirrored.common_dir, vault);
    !repo.is_some_and(|repo| repo.root == part.root && is_sound(&repo, state, &mirror, since))
}

pub fn mirror_for(state: &GitState, common_dir: &Path, vault: &Vault) -> Mirror {
    Mirror::holding(vault, common_dir, &Vec::from_iter(state.tips()))
}

/// Whether it is the repository that it was, and has all that its history needs.
fn is_sound(repo: &Repo, before: &GitState, mirror: &Mirror, since: Option<SystemTime>) -> bool {
    let is_there = |tip: ObjectId| repo.objects.exists(&tip);
    let is_the_same = match mirror.has_store_of(repo) {
        Some(true) => true,
        Some(false) => before.tips().all(is_there),
        None => before.tips().next().is_none() || before.tips().any(is_there),
    };
    let deadline = Instant::now() + TIME_TO_CHECK_HISTORY;
    is_the_same
        && (repo.head_tree()).is_ok_and(|tree| repo.trees.list(tree).is_ok())
        && !matches!(
            mirror.has_what_is_missed(repo, since, Some(deadline)),
            Ok(Some(true))
        )
}

/// What a call took from a git folder that still stands: each file there, and the mirror's copy.
pub fn taken_from_git_folder(
    part: &Part,
    since: SystemTime,
    vault: &Vault,
) -> Vec<(PathBuf, PathBuf)> {
    let Some(MirroredAs { common_dir, .. }) = &part.mirrored_as else {
        return Vec::new();
    };
    let mirror = Mirror::of(vault, common_dir);
    let lost = mirror.lost_files(common_dir, since).unwrap_or_default();
    let located = |path: &PathBuf| (common_dir.join(path), mirror.git_dir().join(path));
    lost.iter().map(located).collect()
}

/// The loss of `file`, of which the mirror has a copy.
pub(super) fn salvage(file: PathBuf, copy: &Path, saver: &FileSaver<'_>) -> Result<SeenChange> {
    let before = saver.keep_in_vault(copy)?;
    let after = saver.keep_in_vault(&file).unwrap_or(Value::Unknown);
    Ok(FileChange {
        lost: true,
        ..ignored_change(file, before, after)
    }
    .into())
}

/// How a worktree whose repository is lost differs from its saved part.
#[derive(Default)]
pub struct Damage {
    root: PathBuf,
    pub(super) seen: Vec<SeenChange>,
    /// The git folder that has to come back whole.
    pub git_folder: Option<PathBuf>,
    pub unrecoverable: Option<Gap>,
}

impl Damage {
    /// Whether this replaces any other change found for `file`. That is so for the paths that it lists,
    /// and for all that still exists in the worktree outside `.git`.
    pub(super) fn covers(&self, file: &Path) -> bool {
        self.seen
            .binary_search_by(|it| it.change.path.as_path().cmp(file))
            .is_ok()
            || (file.starts_with(&self.root)
                && file.symlink_metadata().is_ok()
                && !file.starts_with(self.root.join(".git")))
    }

    pub fn into_changes(self) -> Vec<FileChange> {
        self.seen.into_iter().map(|it| it.change).collect()
    }
}

/// Compares a part with the disk. What it needs of the mirror goes into the batch.
pub fn survey(part: &Part, all: &[Part], saver: &FileSaver<'_>, vault: &Vault) -> Result<Damage> {
    let mut damage = Damage {
        root: part.root.clone(),
        ..Damage::default()
    };
    let (
        Some(state),
        Some(MirroredAs {
            common_dir,
            git_dir,
        }),
    ) = (&part.git, &part.mirrored_as)
    else {
        return Ok(damage);
    };
    let mirror = mirror_for(state, common_dir, vault);
    let living = (Repo::at(common_dir).ok()).filter(|repo| is_sound(repo, state, &mirror, None));
    let mirrored = Repo::at(&mirror.git_dir()).ok().filter(|repo| {
        state.tips().any(|tip| repo.objects.exists(&tip)) || state.head_commit.is_none()
    });
    let lost_folder = match living {
        None if mirrored.is_some() => Some((common_dir, mirror.git_dir())),
        None => None,
        Some(_) if git_dir.join("HEAD").exists() => None,
        Some(_) => git_dir.file_name().and_then(|name| {
            let copies = [
                mirror.git_dir().join("worktrees").join(name),
                mirror.removed_worktrees().join(name),
            ];
            Some((git_dir, copies.into_iter().find(|copy| copy.exists())?))
        }),
    };
    if let Some((folder, copy)) = lost_folder {
        let is_staked = |part: &Part| {
            folder
                .strip_prefix(&part.root)
                .is_ok_and(|path| part.stakes.files.contains(path))
        };
        if !all.iter().any(is_staked) {
            damage.seen = adopt(folder, &copy, saver)?;
            damage.git_folder = Some(folder.clone());
        }
    }
    let keeps_objects = living.is_some();
    let objects = living.or(mirrored);
    let reader = Reader::new(vault, &objects);
    let mut files: BTreeMap<PathBuf, (Value, Option<&Entry>)> = BTreeMap::new();
    let committed = objects
        .as_ref()
        .and_then(|repo| committed_files(repo, state).ok());
    let mut lacks_files = committed.is_none();
    files.extend(
        committed
            .into_iter()
            .flatten()
            .filter(|(path, _)| !part.hides_committed(path))
            .map(|(path, value)| (path, (value, None))),
    );
    files.extend(
        part.files
            .iter()
            .map(|entry| (entry.path.clone(), (entry.value.clone(), Some(entry)))),
    );
    for (path, (mut value, entry)) in files {
        saver.progress.check()?;
        let file = part.locate(&path);
        let Some(after) = now_if_changed(&file, &value, saver, &reader) else {
            continue;
        };
        if let Value::File { content, .. } = &mut value
            && content.blob().is_some()
            && !keeps_objects
        {
            let Ok(mut stream) = reader.open(*content) else {
                lacks_files = true;
                continue;
            };
            *content = Content::Vault(match *content {
                Content::Lfs(_) => saver.batch.add_stream(stream)?,
                _ => {
                    let mut bytes = Vec::new();
                    stream.read_to_end(&mut bytes)?;
                    saver.batch.add(&bytes)?
                }
            });
        }
        let change = FileChange {
            ignored: entry.is_some_and(|entry| entry.ignored),
            checkout_of: entry.and_then(|entry| entry.clean),
            ..ignored_change(file, value, after)
        };
        damage.seen.push(SeenChange {
            change,
            uncommitted: uncommitted(entry),
            is_committed_now: false,
        });
    }
    damage
        .seen
        .sort_by(|a, b| a.change.path.cmp(&b.change.path));
    damage.unrecoverable = lacks_files.then(|| Gap {
        path: common_dir.clone(),
        kind: GapKind::Unsaved,
        cause: "guard had no full copy of its history: clone it again".to_owned(),
    });
    Ok(damage)
}

fn committed_files(repo: &Repo, state: &GitState) -> Result<Vec<(PathBuf, Value)>> {
    let leaves = repo
        .trees
        .leaves(repo.trees.of_commit(state.head_commit)?, Path::new(""))?;
    leaves
        .into_iter()
        .map(|(path, leaf)| Ok((path, state.value_of(leaf, repo)?)))
        .collect()
}

/// None if it is as it was. Otherwise what is there now, as far as that can be saved.
fn now_if_changed(
    file: &Path,
    before: &Value,
    saver: &FileSaver<'_>,
    reader: &Reader,
) -> Option<Value> {
    if let (Value::File { mode, content }, Ok(Some(stat))) = (before, Stat::of(file))
        && stat.mode == *mode
        && reader.is_in(file, &stat, *content)
    {
        return None;
    }
    Some(saver.keep_in_vault(file).unwrap_or(Value::Unknown)).filter(|now| now != before)
}

fn ignored_change(path: PathBuf, before: Value, after: Value) -> FileChange {
    FileChange {
        ignored: true,
        ..FileChange::new(path, before, after)
    }
}

/// All of the mirror's `copy` of a git folder, since two git folders are never merged.
fn adopt(folder: &Path, copy: &Path, saver: &FileSaver<'_>) -> Result<Vec<SeenChange>> {
    let mut seen = Vec::new();
    for (file, stat) in disk::walk(copy)? {
        saver.progress.check()?;
        let path = file.strip_prefix(copy)?;
        let before = if stat.is_file() && mirror::is_object(path) {
            Value::File {
                mode: stat.mode,
                content: Content::Vault(saver.batch.adopt(&file)?),
            }
        } else {
            saver.keep_in_vault(&file)?
        };
        let original = paths::joined(folder, path);
        let after = if original.symlink_metadata().is_err() {
            Value::Absent
        } else {
            Value::Unknown
        };
        let change = FileChange {
            lost: original == folder,
            ..ignored_change(original, before, after)
        };
        seen.push(change.into());
    }
    Ok(seen)
}
