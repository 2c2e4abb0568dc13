//! Drafts what git does not look after: ignored files, and the files of a folder with no repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::budget::is_precious;
use super::draft::{Capture, Draft, EntryList, Need, Pending};
use super::known::Fact;
use super::scan::scan_of;
use crate::config::EXCLUDED;
use crate::git::Item;
use crate::model::rebuildable::is_rebuildable;
use crate::model::text;
use crate::platform::disk::{self, OpenFolder, Stat, if_present};
use crate::snapshot::model::GapKind;

const MOST_ENTRIES: usize = 2000;
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES_WITHOUT_REPOSITORY: usize = 5000;
/// A folder is bulk too if it takes this many entries to find the bulk inside it.
const MOST_SEEN: usize = 5 * MOST_ENTRIES;
const REBUILDABLE: &str = "rebuildable";
pub const OWN_REPOSITORY: &str = "a repository of its own";

/// Returns the repositories among the ignored folders.
pub fn add_ignored(draft: &mut Draft) -> Result<Vec<PathBuf>> {
    let capture = draft.capture;
    let (scan, root) = (scan_of(draft)?, draft.root.clone());
    let mut walk = Walk::new(draft, true)?;
    // A folder with a tracked `.gitkeep` has each of its ignored files listed by itself.
    for items in scan
        .unlisted
        .ignored
        .chunk_by(|a, b| a.path.parent() == b.path.parent())
    {
        let folder = items[0]
            .path
            .parent()
            .filter(|folder| *folder != Path::new(""));
        // A cache that brings its own ignore rule is listed by its content too.
        let ignores_itself = |folder: &&Path| {
            let file = walk.draft.root.join(folder);
            items.iter().any(|item| item.path.ends_with(".gitignore"))
                && walk.is_cache(&file)
                && !capture.limits.selection.includes(&file, capture.places)
        };
        if let Some(folder) = folder.filter(ignores_itself) {
            walk.gaps
                .push((folder.to_owned(), GapKind::Harmless, REBUILDABLE.to_owned()));
            continue;
        }
        let is_included = |folder: &&Path| {
            capture
                .limits
                .selection
                .includes(&walk.draft.root.join(folder), capture.places)
        };
        let bulk = folder.filter(|folder| items.len() > MOST_ENTRIES && !is_included(folder));
        if let Some(folder) = bulk {
            walk.gaps.push((
                folder.to_owned(),
                GapKind::Bulk,
                format!("over {MOST_ENTRIES} ignored entries"),
            ));
        }
        let is_wanted =
            |item: &&Item| bulk.is_none() || is_precious(&root.join(&item.path), capture);
        for item in items
            .iter()
            .filter(is_wanted)
            .take(bulk.map_or(usize::MAX, |_| MOST_ENTRIES))
        {
            walk.seen = 0;
            walk.entry(item.path.clone(), item.stat);
        }
    }
    Ok(walk.finish())
}

/// Returns the repositories in the folder. Fails if it is too large to be one project.
pub fn add_plain_folder(draft: &mut Draft) -> Result<Vec<PathBuf>> {
    let mut walk = Walk::new(draft, false)?;
    let root = Path::new("");
    let is_large = walk.recall_bulk(root).is_some() || walk.children(root, false).is_err();
    if is_large {
        walk.draft.known().learn_that(root, Fact::HasTooManyEntries);
        walk.draft.known().save();
    }
    ensure!(
        !is_large,
        "it has no repository, and over {MOST_FILES_WITHOUT_REPOSITORY} files or {}",
        text::bytes(MOST_BYTES)
    );
    Ok(walk.finish())
}

struct Walk<'d, 'a> {
    draft: &'d mut Draft<'a>,
    capture: &'a Capture<'a>,
    device: Option<u64>,
    is_ignored: bool,
    found: Vec<(PathBuf, Stat)>,
    gaps: Vec<(PathBuf, GapKind, String)>,
    repositories: Vec<PathBuf>,
    /// Of `found`, less what the config includes.
    entries: usize,
    bytes: u64,
    seen: usize,
}

impl<'d, 'a> Walk<'d, 'a> {
    fn new(draft: &'d mut Draft<'a>, is_ignored: bool) -> Result<Self> {
        Ok(Self {
            device: Stat::of(&draft.root)?.map(|stat| stat.device),
            capture: draft.capture,
            draft,
            is_ignored,
            found: Vec::new(),
            gaps: Vec::new(),
            repositories: Vec::new(),
            entries: 0,
            bytes: 0,
            seen: 0,
        })
    }

    fn finish(self) -> Vec<PathBuf> {
        for (path, stat) in self.found {
            let pending = Pending {
                is_ignored: self.is_ignored,
                ..Pending::new(Some(stat), Need::Extra)
            };
            self.draft
                .pending
                .entry((EntryList::Files, path))
                .or_insert(pending);
        }
        for (path, kind, cause) in self.gaps {
            self.draft.leave_out(&path, kind, cause);
        }
        self.repositories
    }

    fn entry(&mut self, path: PathBuf, stat: Stat) {
        let (places, selection) = (self.capture.places, &self.capture.limits.selection);
        let file = self.draft.root.join(&path);
        let is_included = selection.includes(&file, places);
        let is_cache = stat.is_folder() && !is_included && self.is_cache(&file);
        let gap = if is_cache || file == places.vault {
            Some((GapKind::Harmless, REBUILDABLE.to_owned()))
        } else if (self.is_ignored && !selection.ignored)
            || selection.excludes(&file, &places.project, places)
        {
            Some((GapKind::Excluded, EXCLUDED.to_owned()))
        } else if stat.is_folder() && Some(stat.device) != self.device {
            Some((GapKind::Bulk, crate::git::MOUNT_POINT.to_owned()))
        } else if stat.is_folder() && file.join(".git").exists() {
            self.repositories.push(path.clone());
            Some((GapKind::Harmless, OWN_REPOSITORY.to_owned()))
        } else if stat.is_folder() {
            self.folder(&path, is_included)
        } else {
            None
        };
        match gap {
            Some((kind, cause)) => self.gaps.push((path, kind, cause)),
            None => {
                self.entries += usize::from(!is_included && (self.is_ignored || !stat.is_folder()));
                self.bytes += if is_included { 0 } else { stat.size };
                self.found.push((path, stat));
            }
        }
    }

    /// With no ignore rules, a name such as `build` or `out` proves nothing.
    fn is_cache(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default();
        let is_telling =
            self.is_ignored || !name.as_encoded_bytes().iter().all(u8::is_ascii_lowercase);
        (is_rebuildable(name) && is_telling)
            || ["CACHEDIR.TAG", "pyvenv.cfg"]
                .iter()
                .any(|mark| folder.join(mark).exists())
    }

    /// Returns why the folder stays out, if it does.
    fn folder(&mut self, path: &Path, is_included: bool) -> Option<(GapKind, String)> {
        let has_limits = self.is_ignored && !is_included;
        let lengths = (self.found.len(), self.gaps.len(), self.repositories.len());
        let sizes = (self.entries, self.bytes);
        let walked = match self.recall_bulk(path).filter(|_| has_limits) {
            Some(fact) => Err(fact),
            None => self.children(path, is_included),
        };
        let fact = match walked {
            Ok(Ok(())) => return None,
            Ok(Err(error)) => return Some((GapKind::Unsaved, error.to_string())),
            // The top of a folder with no repository sees the excess too, and gives up.
            Err(_) if !self.is_ignored => {
                self.seen += MOST_SEEN;
                return None;
            }
            Err(fact) => fact,
        };
        self.found.truncate(lengths.0);
        self.gaps.truncate(lengths.1);
        self.repositories.truncate(lengths.2);
        (self.entries, self.bytes) = sizes;
        self.draft.known().learn_that(path, fact);
        let excess = match fact {
            Fact::HasTooManyBytes => text::bytes(MOST_BYTES),
            _ => format!("{MOST_ENTRIES} entries"),
        };
        Some((GapKind::Bulk, format!("ignored, and over {excess}")))
    }

    /// A prompt or an override counts again, since the folder may have shrunk.
    fn recall_bulk(&mut self, path: &Path) -> Option<Fact> {
        let (is_thorough, known) = (self.capture.is_thorough, self.draft.known());
        let mut facts = [Fact::HasTooManyEntries, Fact::HasTooManyBytes].into_iter();
        facts.find(|fact| !is_thorough && known.recalls(path, *fact))
    }

    /// Stops as soon as the folder proves too large.
    fn children(&mut self, path: &Path, is_included: bool) -> Result<std::io::Result<()>, Fact> {
        let (most, (entries, bytes)) = match self.is_ignored {
            true => (MOST_ENTRIES, (self.entries, self.bytes)),
            false => (MOST_FILES_WITHOUT_REPOSITORY - 1, (0, 0)),
        };
        let (file, mut names) = (self.draft.root.join(path), Vec::new());
        let folder = self
            .capture
            .progress
            .check()
            .and_then(|()| OpenFolder::at(&file));
        let listed = folder.and_then(|folder| {
            folder
                .list(|name| names.push(name.to_vec()))
                .map(|()| folder)
        });
        let folder = match listed {
            Ok(folder) => folder,
            Err(error) => return Ok(Err(error)),
        };
        self.seen += names.len().min(most) * usize::from(!is_included);
        let may_include = is_included || !self.capture.limits.selection.include.is_empty();
        if names.len() > most && !may_include {
            return Err(Fact::HasTooManyEntries);
        }
        for name in names {
            let path = path.join(disk::as_path(&name));
            match if_present(folder.stat(&name)) {
                Ok(stat) => stat
                    .into_iter()
                    .for_each(|stat| self.entry(path.clone(), stat)),
                Err(error) => self.gaps.push((path, GapKind::Unsaved, error.to_string())),
            }
            if self.entries - entries > most || self.seen > MOST_SEEN {
                return Err(Fact::HasTooManyEntries);
            }
            if self.bytes - bytes > MOST_BYTES {
                return Err(Fact::HasTooManyBytes);
            }
        }
        Ok(Ok(()))
    }
}
