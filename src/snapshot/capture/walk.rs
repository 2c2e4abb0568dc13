//! Lists ignored folders, and a folder with no repository, in one parallel walk.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::known::{Fact, Known};
use crate::config::{EXCLUDED, Limits};
use crate::model::places::Places;
use crate::model::rebuildable::{CACHE_MARKS, is_tools_folder};
use crate::model::text::count;
use crate::platform::disk::{self, OpenFolder, Stat, if_present};
use crate::snapshot::model::GapKind;
use crate::snapshot::progress::Progress;

pub const REBUILDABLE: &str = "rebuildable";
pub const OWN_REPOSITORY: &str = "a repository of its own";
/// It takes time to find that a folder is too large, so a folder with this many of those counts as too large itself.
const MOST_CROWDED: usize = 4;

/// A path from the root, with its status.
pub type FoundPath = (PathBuf, Stat);

#[derive(Default)]
pub struct Listing {
    /// In the order of their paths. Each thread and folder adds its own list, so that joining copies nothing.
    found: Vec<Vec<FoundPath>>,
    count: usize,
    pub gaps: Vec<(PathBuf, GapKind, String)>,
    pub repositories: Vec<PathBuf>,
    /// The folders with more entries than a snapshot may have files.
    pub crowded: Vec<PathBuf>,
}

impl Listing {
    pub fn take_found(&mut self) -> Vec<FoundPath> {
        let mut all = Vec::with_capacity(self.count);
        self.found
            .drain(..)
            .for_each(|mut some| all.append(&mut some));
        all
    }

    fn add(&mut self, path: PathBuf, stat: Stat) {
        self.count += 1;
        match self.found.last_mut() {
            Some(last) => last.push((path, stat)),
            None => self.found.push(vec![(path, stat)]),
        }
    }

    fn followed_by(mut self, mut later: Self) -> Self {
        self.append(&mut later);
        self
    }

    fn append(&mut self, later: &mut Self) {
        self.found.append(&mut later.found);
        self.count += later.count;
        self.gaps.append(&mut later.gaps);
        self.repositories.append(&mut later.repositories);
        self.crowded.append(&mut later.crowded);
    }

    fn leave_out(&mut self, path: PathBuf, kind: GapKind, cause: impl ToString) {
        self.gaps.push((path, kind, cause.to_string()));
    }
}

pub struct Walk<'a> {
    pub root: &'a Path,
    pub device: Option<u64>,
    pub is_ignored: bool,
    pub places: &'a Places,
    pub limits: &'a Limits,
    pub progress: &'a Progress,
    /// Where to find the folders that were too large at an earlier look. With None, all are counted anew.
    pub known: Option<&'a Known>,
}

impl Walk<'_> {
    /// `items` are in order, and none is below another.
    pub fn all_of(&self, items: Vec<FoundPath>) -> Listing {
        let add = |mut listing, (path, stat)| {
            self.entry(path, stat, &mut listing);
            listing
        };
        let shares = items.into_par_iter().fold(Listing::default, add);
        shares.reduce(Listing::default, Listing::followed_by)
    }

    /// What is in the root. None if that is too much.
    pub fn all(&self) -> std::io::Result<Option<Listing>> {
        let (folder, names) = open(self.root)?;
        Ok(self.children(Path::new(""), &folder, &names))
    }

    fn entry(&self, path: PathBuf, stat: Stat, listing: &mut Listing) {
        if stat.is_folder() {
            self.folder(path, stat, listing);
        } else if self.is_excluded(&path) {
            listing.leave_out(path, GapKind::Excluded, EXCLUDED);
        } else {
            listing.add(path, stat);
        }
    }

    fn is_excluded(&self, path: &Path) -> bool {
        let (selection, places) = (&self.limits.selection, self.places);
        (self.is_ignored && !selection.ignored)
            || (selection.has_exclusions()
                && selection.excludes(&self.root.join(path), &places.project, places))
    }

    fn folder(&self, path: PathBuf, stat: Stat, listing: &mut Listing) {
        let file = self.root.join(&path);
        let may_be_cache = !self.limits.selection.includes(&file, self.places);
        if (may_be_cache && path.file_name().is_some_and(is_tools_folder))
            || file == self.places.vault
        {
            return listing.leave_out(path, GapKind::Harmless, REBUILDABLE);
        }
        if self.is_excluded(&path) {
            return listing.leave_out(path, GapKind::Excluded, EXCLUDED);
        }
        if Some(stat.device) != self.device {
            return listing.leave_out(path, GapKind::Bulk, crate::git::MOUNT_POINT);
        }
        if self
            .known
            .is_some_and(|it| it.has(&path, Fact::HasTooManyEntries))
        {
            return self.leave_out_crowded(path, listing);
        }
        let (folder, names) = match self.progress.check().and_then(|()| open(&file)) {
            Ok(opened) => opened,
            Err(error) => return listing.leave_out(path, GapKind::Unsaved, error),
        };
        let has = |name: &str| {
            names
                .binary_search_by(|it| it[..].cmp(name.as_bytes()))
                .is_ok()
        };
        if may_be_cache && CACHE_MARKS.into_iter().any(has) {
            listing.leave_out(path, GapKind::Harmless, REBUILDABLE);
        } else if has(".git") {
            listing.repositories.push(path.clone());
            listing.leave_out(path, GapKind::Harmless, OWN_REPOSITORY);
        } else if let Some(mut inside) = self.children(&path, &folder, &names) {
            listing.add(path, stat);
            listing.append(&mut inside);
        } else {
            self.leave_out_crowded(path, listing);
        }
    }

    fn leave_out_crowded(&self, path: PathBuf, listing: &mut Listing) {
        listing.crowded.push(path.clone());
        let most = count(self.limits.max_files as usize, "file");
        listing.leave_out(
            path,
            GapKind::Bulk,
            format!("it has over {most}; snapshots.maxFiles in your guard config raises that"),
        );
    }

    /// None as soon as they prove too many.
    fn children(&self, path: &Path, folder: &OpenFolder, names: &[Vec<u8>]) -> Option<Listing> {
        let most = self.limits.max_files as usize;
        let seen = AtomicUsize::new(names.len());
        let add = |mut listing: Listing, name: &Vec<u8>| {
            if seen.load(Relaxed) > most {
                return listing;
            }
            let mut below = PathBuf::with_capacity(path.as_os_str().len() + name.len() + 1);
            below.extend([path, disk::as_path(name)]);
            match if_present(folder.stat(name)) {
                Ok(Some(stat)) if stat.is_folder() => {
                    let work = |it: &Listing| it.count + it.crowded.len() * (most / MOST_CROWDED);
                    let before = work(&listing);
                    self.folder(below, stat, &mut listing);
                    seen.fetch_add((work(&listing) - before).saturating_sub(1), Relaxed);
                }
                Ok(Some(stat)) => self.entry(below, stat, &mut listing),
                Ok(None) => {}
                Err(error) => listing.leave_out(below, GapKind::Unsaved, error),
            }
            listing
        };
        let shares = names.par_iter().fold(Listing::default, add);
        let listing = shares.reduce(Listing::default, Listing::followed_by);
        (seen.into_inner() <= most).then_some(listing)
    }
}

/// With its names, in order.
fn open(folder: &Path) -> std::io::Result<(OpenFolder, Vec<Vec<u8>>)> {
    let (folder, mut names) = (OpenFolder::at(folder)?, Vec::new());
    folder.list(|name| names.push(name.to_vec()))?;
    names.par_sort_unstable();
    Ok((folder, names))
}
