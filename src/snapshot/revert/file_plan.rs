//! Compares what is wanted, and what was left, with what is on disk.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::git_folder::{self, InTheWay};
use super::selection::{Manner, Selection};
use super::wanted::{Reason, Want, Wanted};
use crate::git::Digest;
use crate::model::rebuildable::is_output_of;
use crate::model::text::{path_from, some_of};
use crate::platform::disk::{self, Stat};
use crate::platform::paths;
use crate::snapshot::model::{Move, Value};
use crate::snapshot::store::reader::Reader;

/// One path of a plan: what it should be, and what it is now.
pub struct PlannedFile {
    pub want: Want,
    pub now: Option<Stat>,
    /// Of the file or link that is there now.
    pub digest: Option<Digest>,
    pub has_wanted_content: bool,
    /// What is there now is what the operation left, but perhaps for its permission bits.
    pub is_as_left: bool,
    /// How later edits were kept, if the file has any and they could be.
    pub merge: Option<Merge>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Merge {
    Clean,
    /// At these lines of today's file, which count from 0.
    Conflicts(Vec<std::ops::Range<usize>>),
}

impl PlannedFile {
    fn new(want: Want, now: Option<Stat>) -> Self {
        let is_as_left = now.map_or(want.left == Value::Absent, |now| {
            now.is_folder() && want.left.is_folder()
        });
        Self {
            want,
            now,
            digest: None,
            has_wanted_content: false,
            is_as_left,
            merge: None,
        }
    }

    fn read(
        &mut self,
        file: &Path,
        hash: Option<gix::hash::Kind>,
        reader: &Reader,
    ) -> io::Result<()> {
        if let Some(now) = self.now.filter(|now| now.is_file() || now.is_link()) {
            let blob = self.want.value.blob().or(self.want.left.blob());
            let digest = Digest::of(file, &now, blob.map(|id| id.kind()).or(hash))?;
            self.has_wanted_content = reader.has_content(&now, &digest, &self.want.value);
            self.is_as_left = reader.has_content(&now, &digest, &self.want.left);
            self.digest = Some(digest);
        }
        Ok(())
    }

    pub fn writes_content(&self) -> bool {
        self.want.value.is_file_or_link() && !self.has_wanted_content
    }

    /// What is there stays, and only its permission bits may change.
    pub fn keeps_what_is_there(&self) -> bool {
        self.has_wanted_content
            || (self.want.value.is_folder() && self.now.is_some_and(|now| now.is_folder()))
    }

    pub fn is_done(&self) -> bool {
        match (&self.want.value, self.now) {
            (Value::Absent, now) => now.is_none(),
            (Value::Unknown, _) => true,
            (Value::Link { .. }, _) => self.has_wanted_content,
            (Value::Folder { .. }, _) if self.want.is_implied() => self.keeps_what_is_there(),
            (Value::File { mode, .. } | Value::Folder { mode }, now) => {
                self.keeps_what_is_there() && now.is_some_and(|now| now.mode == *mode)
            }
        }
    }
}

#[derive(Default)]
pub struct FilePlan {
    /// By absolute path, so each folder comes before its content.
    pub changes: BTreeMap<PathBuf, PlannedFile>,
    pub git_folders: Vec<InTheWay>,
    /// Each is made once the changes are, from its `from` to its `to`.
    pub moves: Vec<Move>,
    /// Paths that should be absent. The folders above them may go too.
    absent: Vec<PathBuf>,
    /// Folders that are wanted.
    folders: BTreeSet<PathBuf>,
}

impl FilePlan {
    pub fn new(mut wanted: Wanted, selection: &Selection) -> Result<Self> {
        let Selection {
            operation, sources, ..
        } = selection;
        let mut plan = Self {
            git_folders: git_folder::find(&mut wanted, &sources.reader, |path| {
                Disk::default().stat(path)
            })?,
            ..Self::default()
        };
        let mut disk = Disk::without(&plan.git_folders);
        for (file, want) in &wanted {
            let mut now = disk.stat(file).with_context(|| {
                format!("cannot look at {}", path_from(&operation.project, file))
            })?;
            // Where case does not count, what is there may be a file of another name, which has to make way.
            if let Some(other) = now
                .filter(|now| !now.is_folder())
                .and_then(|_| disk.other_spelling(file))
                // A name with its accents in another form is the same name, unless both are in the plan.
                .filter(|other| {
                    wanted.contains_key(other) || paths::composed(other) != paths::composed(file)
                })
            {
                let is_wanted = want.value != Value::Absent;
                let stat = now.take();
                match wanted.get(&other) {
                    Some(rival) => ensure!(
                        !is_wanted || rival.value == Value::Absent,
                        "{} and {} are one file on this disk\nRestore one of them with --to DIR",
                        path_from(&operation.project, file),
                        path_from(&operation.project, &other)
                    ),
                    None if is_wanted => {
                        plan.note(other, Want::new(Value::Absent, Reason::MakesWay), stat)?
                    }
                    None => {}
                }
            }
            plan.note(file.clone(), want.clone(), now)?;
        }
        let hash = sources.repos().next().map(|repo| repo.hash());
        let mut present = Vec::from_iter(
            plan.changes
                .iter_mut()
                .filter(|(_, it)| it.now.is_some_and(|now| !now.is_folder())),
        );
        let own_reader = sources.reader.for_threads();
        present
            .par_iter_mut()
            .try_for_each_init(own_reader, |reader, (file, change)| {
                change
                    .read(file, hash, reader)
                    .with_context(|| format!("cannot read {}", path_from(&operation.project, file)))
            })?;
        plan.changes.retain(|_, change| !change.is_done());
        Ok(plan)
    }

    fn note(&mut self, file: PathBuf, want: Want, now: Option<Stat>) -> Result<()> {
        let is_folder_now = now.is_some_and(|now| now.is_folder());
        match want.value {
            Value::Folder { .. } => _ = self.folders.insert(file.clone()),
            Value::Absent => self.absent.push(file.clone()),
            // A folder in place of a file has to go, with all that is in it.
            _ if is_folder_now => {
                for (inside, stat) in disk::walk(&file)?.into_iter().skip(1) {
                    let want = Want::new(Value::Absent, Reason::MakesWay);
                    self.changes
                        .insert(inside, PlannedFile::new(want, Some(stat)));
                }
            }
            _ => {}
        }
        // A folder that should be absent goes only if it ends up empty.
        if !(want.value == Value::Absent && is_folder_now) {
            let change = self
                .changes
                .entry(file)
                .or_insert_with(|| PlannedFile::new(want.clone(), now));
            *change = PlannedFile::new(want, change.now);
        }
        Ok(())
    }

    /// Like git, leaves no folder behind that was there only for the files that are removed.
    pub fn remove_emptied_folders(&mut self, selection: &Selection) -> Result<()> {
        let sources = &selection.sources;
        let mut candidates = BTreeSet::new();
        for file in &self.absent {
            candidates.insert(file.as_path());
            // The other manners have each folder among their changes.
            if selection.manner == Manner::Restore
                && let Some(part) = sources.holder(file)
                && let Some((repo, _)) = sources.git(part)
                && !file.starts_with(&repo.git_dir)
            {
                let is_saved = |folder: &Path| {
                    let entry = folder
                        .strip_prefix(&part.root)
                        .ok()
                        .and_then(|path| part.entry(path));
                    folder == part.root || entry.is_some_and(|it| it.value.is_folder())
                };
                candidates.extend(file.ancestors().skip(1).take_while(|it| !is_saved(it)));
            }
        }
        let mut disk = Disk::without(&self.git_folders);
        let is_needed = |folder: &&Path| {
            self.folders.contains(*folder) || self.moves.iter().any(|it| it.to.starts_with(folder))
        };
        for folder in candidates.into_iter().rev().filter(|it| !is_needed(it)) {
            // A file that takes the folder's place has a change of its own.
            let is_replaced = self.changes.contains_key(folder);
            let Some(now) = disk
                .stat(folder)?
                .filter(|now| now.is_folder() && !is_replaced)
            else {
                continue;
            };
            let is_removed = |file: PathBuf| {
                self.changes
                    .get(&file)
                    .is_some_and(|change| change.want.value == Value::Absent)
                    || self.git_folders.iter().any(|found| found.path == file)
                    || self.moves.iter().any(|it| it.from == file)
            };
            if disk::list(folder)?
                .iter()
                .all(|name| is_removed(folder.join(name)))
            {
                let want = Want::new(Value::Absent, Reason::Implied);
                self.changes
                    .insert(folder.to_owned(), PlannedFile::new(want, Some(now)));
            }
        }
        Ok(())
    }

    /// A later build or clean-up is no reason to refuse an undo. Returns a note on what stays.
    pub fn leave_output_made_again(&mut self, project: &Path) -> Option<String> {
        let stays = |file: &PathBuf, change: &mut PlannedFile| {
            let is_of_file =
                change.want.value.is_file_or_link() || change.want.left.is_file_or_link();
            is_of_file && change.want.ignored && !change.is_as_left && is_output_of(project, file)
        };
        let left = self.changes.extract_if(.., stays);
        let names = Vec::from_iter(left.map(|(file, _)| path_from(project, &file)));
        (!names.is_empty()).then(|| {
            format!(
                "Left as they are, since git ignores them and they were changed since: {}",
                some_of(names.into_iter())
            )
        })
    }

    /// Plans to move back what can be, and returns a note on each of the rest.
    pub fn add_moves(&mut self, moves: &[Move], project: &Path) -> Vec<String> {
        let mut notes = Vec::new();
        for Move {
            from: home,
            to: away,
        } in moves
        {
            let is_written = |path: &PathBuf| {
                self.changes
                    .get(path)
                    .map(|it| it.want.value != Value::Absent)
            };
            let below = self.changes.range(home.clone()..).next();
            let is_free = is_vacant(home) && !below.is_some_and(|(file, _)| file.starts_with(home));
            let [home_name, away_name] = [home, away].map(|it| path_from(project, it));
            let will_exist = is_written(away).unwrap_or(away.symlink_metadata().is_ok());
            match (will_exist, is_free) {
                (true, true) => self.moves.push(Move {
                    from: away.clone(),
                    to: home.clone(),
                }),
                (true, false) => notes.push(format!(
                    "Left in place: {away_name}, since something else is at {home_name}"
                )),
                (false, true) if is_written(away).is_none() => notes.push(format!(
                    "Not moved back to {home_name}: {away_name}, which is gone"
                )),
                (false, _) => {}
            }
        }
        notes
    }

    /// The read-only folders that get or lose an entry, each with its permission bits.
    pub fn closed_folders(&self) -> io::Result<Vec<(&Path, u32)>> {
        let moving = self
            .changes
            .iter()
            .filter(|(_, change)| !change.keeps_what_is_there())
            .map(|(file, _)| file);
        let files = moving.chain(self.git_folders.iter().map(|found| &found.path));
        let parents: HashSet<_> = files.filter_map(|file| file.parent()).collect();
        let mut disk = Disk::without(&self.git_folders);
        let mut closed = Vec::new();
        for folder in parents {
            let stat = disk
                .stat(folder)?
                .filter(|stat| stat.is_folder() && stat.mode & 0o200 == 0);
            closed.extend(stat.map(|stat| (folder, stat.mode)));
        }
        Ok(closed)
    }

    /// In words, for each `.git` in the way that has commits of its own.
    pub fn unknown_commits(&self, project: &Path) -> impl Iterator<Item = String> {
        let with_own = self
            .git_folders
            .iter()
            .filter(|it| !it.unknown_tips.is_empty());
        with_own.map(|it| format!("the commits in {}", path_from(project, &it.path)))
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.git_folders.is_empty() && self.moves.is_empty()
    }
}

/// Nothing is there, or an empty folder.
pub fn is_vacant(path: &Path) -> bool {
    Stat::of(path).is_ok_and(|now| {
        now.is_none_or(|now| now.is_folder() && disk::list(path).is_ok_and(|it| it.is_empty()))
    })
}

/// Looks at paths without passing through a symlink.
#[derive(Default)]
struct Disk {
    is_folder: HashMap<PathBuf, bool>,
    folds_case: HashMap<PathBuf, bool>,
    cleared: Vec<PathBuf>,
}

impl Disk {
    /// As it will be once these are out of the way.
    fn without(folders: &[InTheWay]) -> Self {
        Self {
            cleared: folders.iter().map(|found| found.path.clone()).collect(),
            ..Self::default()
        }
    }

    /// The path of an existing file as the disk spells it, if that differs.
    fn other_spelling(&mut self, file: &Path) -> Option<PathBuf> {
        let folds = self.folds_case.entry(file.parent()?.to_owned());
        let may_differ =
            *folds.or_insert_with(|| paths::folds_case(file)) || paths::ignores_unicode_form(file);
        let stored = may_differ.then(|| paths::as_stored(file));
        stored.filter(|stored| stored != file)
    }

    fn stat(&mut self, path: &Path) -> io::Result<Option<Stat>> {
        if self.cleared.iter().any(|cleared| cleared == path) {
            return Ok(None);
        }
        let Some(parent) = path.parent() else {
            return Stat::of(path);
        };
        let is_reachable = match self.is_folder.get(parent) {
            Some(known) => *known,
            None => {
                let is_folder = self.stat(parent)?.is_some_and(|stat| stat.is_folder());
                *self.is_folder.entry(parent.to_owned()).or_insert(is_folder)
            }
        };
        if is_reachable {
            Stat::of(path)
        } else {
            Ok(None)
        }
    }
}
