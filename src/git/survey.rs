//! Compares the worktree with the index, in one parallel walk.
//!
//! gix's own status runs clean filters and misses edits to assume-unchanged files, so this takes
//! `lstat` of each entry itself, and hashes raw bytes where that leaves a doubt.

use std::hash::{BuildHasher, Hash, Hasher};
use std::io::{self, ErrorKind::NotADirectory, ErrorKind::NotFound};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashSet;
use gix::index::entry::{Flags, Mode};
use gix::index::{Entry, State};
use rayon::prelude::*;

use super::index::{Child, children, fits_a_tree, starting_with};
use super::pathspec::Pathspec;
use super::{Digest, Repo, as_path};
use crate::platform::disk::{OpenFolder, Stat};
use crate::platform::threads::side_by_side;

/// A larger file whose status changed counts as edited, unread.
const LARGEST_HASHED: u64 = 256 << 20;
/// Entries that one thread takes at a time in a large folder.
const BATCH: usize = 256;

/// Paths are relative to the worktree.
#[derive(Default)]
pub struct Survey {
    /// Tracked paths that are edited, missing or in conflict, with the status of those found.
    pub changed: Vec<(PathBuf, Option<Stat>)>,
    /// Clean files that git would write anew, as their status is not what it last saw.
    pub touched: Vec<PathBuf>,
    /// The clean files, in no order.
    pub clean: Vec<CleanFiles>,
    pub folders: Vec<Folder>,
    /// Those that have a folder, checked out or not.
    pub submodules: Vec<PathBuf>,
    /// The names in tracked folders that the index lacks, ignored or not.
    pub unlisted: Vec<PathBuf>,
    /// Tracked folders that could not be read.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// Neighbours in the index that are clean, and have the same permission bits.
pub struct CleanFiles {
    pub positions: Range<usize>,
    pub mode: u32,
    /// The index agrees on whether they are executable.
    pub has_indexed_bit: bool,
}

pub struct Folder {
    pub path: PathBuf,
    pub stat: Stat,
    pub is_empty: bool,
    /// None unless it has names, and all of them are tracked.
    pub all_tracked: Option<FolderKey>,
}

/// A digest of a folder's status and of the names that the index has in it.
pub type FolderKey = [u8; 8];

fn key_of(stat: &Stat, children: &[Child<'_>]) -> FolderKey {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    (stat.version(), stat.device).hash(&mut hasher);
    for child in children {
        child.name.hash(&mut hasher);
    }
    hasher.finish().to_le_bytes()
}

impl Survey {
    pub fn changed_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.changed.iter().map(|(path, _)| path)
    }

    fn add_clean(&mut self, position: usize, mode: u32, has_indexed_bit: bool) {
        match self.clean.last_mut() {
            Some(last)
                if (last.positions.end, last.mode, last.has_indexed_bit)
                    == (position, mode, has_indexed_bit) =>
            {
                last.positions.end += 1
            }
            _ => self.clean.push(CleanFiles {
                positions: position..position + 1,
                mode,
                has_indexed_bit,
            }),
        }
    }

    fn merge(mut self, mut other: Self) -> Self {
        self.changed.append(&mut other.changed);
        self.touched.append(&mut other.touched);
        self.clean.append(&mut other.clean);
        self.folders.append(&mut other.folders);
        self.submodules.append(&mut other.submodules);
        self.unlisted.append(&mut other.unlisted);
        self.unreadable.append(&mut other.unreadable);
        self
    }
}

impl Repo {
    pub fn survey(&self) -> Result<Survey> {
        self.survey_sparing(&HashSet::default(), || {})
    }

    /// Does not list a folder whose [`Folder::all_tracked`] an earlier survey gave. This thread runs
    /// `meanwhile` before it joins the walk.
    pub fn survey_sparing(
        &self,
        all_tracked: &HashSet<FolderKey>,
        meanwhile: impl FnOnce(),
    ) -> Result<Survey> {
        if self.is_bare() {
            return Ok(Survey::default());
        }
        self.walk(self.index()?.entries(), Some(all_tracked), meanwhile)
    }

    /// The paths of [`Survey::changed`] that match. It looks at no other file, and lists no folder.
    pub fn survey_matching(&self, pathspec: &mut Pathspec) -> Result<Vec<PathBuf>> {
        if self.is_bare() {
            return Ok(Vec::new());
        }
        let index = self.index()?;
        let changed_among = |entries: &[Entry]| {
            Ok(self
                .walk(entries, None, || {})?
                .changed_paths()
                .cloned()
                .collect())
        };
        if pathspec.matches_everything() {
            return changed_among(index.entries());
        }
        let near = starting_with(index, index.entries(), pathspec.prefix()).iter();
        let matching: Vec<_> = near
            .filter(|entry| pathspec.matches(as_path(entry.path(index)), false))
            .cloned()
            .collect();
        changed_among(&matching)
    }

    fn walk(
        &self,
        entries: &[Entry],
        spared_folders: Option<&HashSet<FolderKey>>,
        meanwhile: impl FnOnce(),
    ) -> Result<Survey> {
        let index = self.index()?;
        let walk = Walk {
            root: &self.root,
            index,
            spared_folders,
            trusts_executable_bit: self.is_enabled("core.fileMode").unwrap_or(true),
            folds_names: self.is_enabled("core.ignoreCase") == Some(true) || self.precomposes(),
        };
        let root = OpenFolder::at(&self.root)
            .with_context(|| format!("cannot read {}", self.root.display()))?;
        Ok(side_by_side(|| walk.folder(root, b"", entries), meanwhile).0)
    }
}

struct Walk<'a> {
    root: &'a Path,
    index: &'a State,
    /// The folders that need no listing. With None, no folder is listed.
    spared_folders: Option<&'a HashSet<FolderKey>>,
    trusts_executable_bit: bool,
    /// The file system may spell a tracked name in another case or Unicode form.
    folds_names: bool,
}

impl Walk<'_> {
    /// `prefix` is the folder's path with its slash, or empty for the root.
    fn folder(&self, handle: OpenFolder, prefix: &[u8], entries: &[Entry]) -> Survey {
        let mut all = Vec::with_capacity(entries.len().min(BATCH));
        all.extend(children(self.index, entries, prefix.len()));
        let in_files = all.par_chunks(BATCH).map(|batch| {
            let mut survey = Survey::default();
            for child in batch.iter().filter(|child| !child.is_folder) {
                self.file(&handle, child, &mut survey);
            }
            survey
        });
        let folders = Vec::from_iter(all.iter().filter(|child| child.is_folder));
        let in_folders = folders
            .par_iter()
            .map(|child| self.subfolder(&handle, prefix.len(), child));
        let mut own = Survey::default();
        let path = as_path(prefix.strip_suffix(b"/").unwrap_or(prefix));
        if let Some(spared) = self.spared_folders
            && let Err(error) = self.add_folder(&handle, path, &all, spared, &mut own)
        {
            own.unreadable.push((path.to_owned(), error));
        }
        // Left to itself, rayon gives a thread several folders at once, and the others wait for the last.
        let shares = in_files.chain(in_folders).with_max_len(1);
        shares.reduce(Survey::default, Survey::merge).merge(own)
    }

    fn subfolder(&self, parent: &OpenFolder, depth: usize, child: &Child<'_>) -> Survey {
        let prefix = &child.entries[0].path(self.index)[..=depth + child.name.len()];
        let path = as_path(&prefix[..prefix.len() - 1]);
        let mut survey = Survey::default();
        match parent.child(child.name) {
            Ok(handle) => return self.folder(handle, prefix, child.entries),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {
                child
                    .entries
                    .iter()
                    .for_each(|entry| self.missing(entry, &mut survey));
                if error.kind() != NotFound {
                    survey.unlisted.push(path.to_owned());
                }
            }
            Err(error) => survey.unreadable.push((path.to_owned(), error)),
        }
        survey
    }

    fn add_folder(
        &self,
        handle: &OpenFolder,
        path: &Path,
        children: &[Child<'_>],
        spared: &HashSet<FolderKey>,
        survey: &mut Survey,
    ) -> io::Result<()> {
        let stat = handle.own_stat()?;
        let key = key_of(&stat, children);
        let (is_empty, mut unlisted) = if spared.contains(&key) {
            (false, Vec::new())
        } else {
            self.list(handle, path, children)?
        };
        survey.folders.push(Folder {
            path: path.to_owned(),
            stat,
            is_empty,
            all_tracked: (!is_empty && unlisted.is_empty()).then_some(key),
        });
        survey.unlisted.append(&mut unlisted);
        Ok(())
    }

    /// Returns whether the folder is empty, and the paths in it that the index lacks.
    fn list(
        &self,
        handle: &OpenFolder,
        path: &Path,
        children: &[Child<'_>],
    ) -> io::Result<(bool, Vec<PathBuf>)> {
        let tracked: HashSet<&[u8]> = children.iter().map(|child| child.name).collect();
        let (mut is_empty, mut unlisted, mut seen) = (true, Vec::new(), 0);
        handle.list(|name| {
            is_empty = false;
            if tracked.contains(name) {
                seen += 1;
            } else if name != b".git" {
                unlisted.push(path.join(as_path(name)));
            }
        })?;
        if self.folds_names && seen < tracked.len() {
            let inode = |path: &Path| Some(Stat::of(&self.root.join(path)).ok()??.inode);
            let inodes: HashSet<_> = tracked
                .iter()
                .map(|name| inode(&path.join(as_path(name))))
                .collect();
            unlisted.retain(|path| !inodes.contains(&inode(path)));
        }
        Ok((is_empty, unlisted))
    }

    fn missing(&self, entry: &Entry, survey: &mut Survey) {
        if !entry.flags.contains(Flags::SKIP_WORKTREE) {
            survey
                .changed
                .push((as_path(entry.path(self.index)).to_owned(), None));
        }
    }

    fn file(&self, folder: &OpenFolder, child: &Child<'_>, survey: &mut Survey) {
        let entry = &child.entries[0];
        let path = as_path(entry.path(self.index));
        let Ok(stat) = folder.stat(child.name) else {
            return self.missing(entry, survey);
        };
        if stat.is_folder() && child.entries.iter().all(|it| it.mode != Mode::COMMIT) {
            survey.unlisted.push(path.to_owned());
        }
        if !fits_a_tree(entry) || !self.has_type_of(entry, &stat) {
            return survey.changed.push((path.to_owned(), Some(stat)));
        }
        if entry.mode == Mode::COMMIT {
            return survey.submodules.push(path.to_owned());
        }
        if !stat.is_as_indexed(&entry.stat) || is_racy(self.index, entry) {
            if !self.has_content_of(entry, path, &stat) {
                return survey.changed.push((path.to_owned(), Some(stat)));
            }
            survey.touched.push(path.to_owned());
        }
        if stat.is_file()
            && let Some(position) = self.index.entries().element_offset(entry)
        {
            survey.add_clean(position, stat.mode, has_indexed_bit(entry, &stat));
        }
    }

    fn has_type_of(&self, entry: &Entry, stat: &Stat) -> bool {
        match entry.mode {
            Mode::COMMIT => stat.is_folder(),
            Mode::SYMLINK => stat.is_link(),
            _ => stat.is_file() && (has_indexed_bit(entry, stat) || !self.trusts_executable_bit),
        }
    }

    fn has_content_of(&self, entry: &Entry, path: &Path, stat: &Stat) -> bool {
        // git writes a size of zero for a file that it has not looked at.
        let size_fits = entry.stat.size == 0 || entry.stat.size == stat.size as u32;
        let digest = || Digest::of(&self.root.join(path), stat, Some(entry.id.kind()));
        size_fits
            && !stat.is_placeholder
            && stat.size <= LARGEST_HASHED
            && digest().is_ok_and(|digest| digest.git == Some(entry.id))
    }
}

fn has_indexed_bit(entry: &Entry, stat: &Stat) -> bool {
    stat.is_executable() == (entry.mode == Mode::FILE_EXECUTABLE)
}

/// Whether the file could have changed again in the instant in which the index was written.
pub fn is_racy(index: &State, entry: &Entry) -> bool {
    let (written, modified) = (index.timestamp(), entry.stat.mtime);
    let nanos = if modified.nsecs == 0 {
        0
    } else {
        written.nanoseconds()
    };
    (i64::from(modified.secs), modified.nsecs) >= (written.unix_seconds(), nanos)
}
