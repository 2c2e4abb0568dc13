//! The pack behind a snapshot's ref. It holds each object that nothing else is sure to keep, since
//! one that merely exists can be pruned at any moment.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Kind;
use gix::odb::pack::{Bundle, data::entry::Header};

use super::commit;
use super::pack::{PackWriter, TEMPORARY};
use super::ref_edits::id_of;
use crate::git::Repo;
use crate::git::refs::GUARD_REFS;
use crate::platform::OrLog;
use crate::platform::disk;

const KEEP_TEXT: &str = "guard is writing a ref to this pack\n";
/// More than any snapshot holds, so that git's own large packs need not be looked into.
const MOST_OBJECTS: u32 = 2_000_000;

pub struct RefPack {
    pub(super) writer: PackWriter,
    /// The packs that other snapshots' refs keep.
    kept: Vec<OwnPack>,
    /// While this is held, none of those is removed.
    borrowing: Option<File>,
}

/// Keeps `git gc` and guard's pruning from a pack until this is dropped.
#[must_use]
pub struct Held {
    _keep: Option<Keep>,
    _borrowing: Option<File>,
}

impl RefPack {
    /// None where guard cannot write, and in a repository of another owner, whom files of ours would trouble.
    pub fn open(repo: &Repo) -> Result<Option<Self>> {
        let refs = if repo.is_reftable() {
            "reftable"
        } else {
            GUARD_REFS
        };
        let can_write = |name: &str| {
            let path = repo.common_dir.join(name);
            path.ancestors()
                .find(|it| it.exists())
                .is_some_and(disk::can_write)
        };
        if !disk::is_own(&repo.common_dir)
            || !["objects", "objects/pack", refs].into_iter().all(can_write)
        {
            return Ok(None);
        }
        let writer = PackWriter::new(&folder_of(repo), repo.hash())?;
        clear_leftovers(repo)?;
        let borrowing = lock_file(repo)
            .ok()
            .filter(|file| file.try_lock_shared().is_ok());
        let mut kept = Vec::new();
        if borrowing.is_some() {
            let names = repo.snapshot_ids()?;
            kept = OwnPack::all_in(repo)?;
            kept.retain(|pack| names.contains(&pack.snapshot));
        }
        Ok(Some(Self {
            writer,
            kept,
            borrowing,
        }))
    }

    pub fn add_unless_kept(&self, id: ObjectId, kind: Kind, data: &[u8]) -> io::Result<()> {
        if self.kept.iter().any(|pack| pack.index.lookup(id).is_some()) {
            Ok(())
        } else {
            self.writer.add_as(id, kind, data)
        }
    }

    pub fn finish(self) -> Result<Held> {
        Ok(Held {
            _keep: finish_kept(self.writer)?,
            _borrowing: self.borrowing,
        })
    }
}

/// git's `.keep` file. It is locked, which tells it from one that a killed guard left.
pub struct Keep {
    path: PathBuf,
    _file: File,
}

impl Drop for Keep {
    fn drop(&mut self) {
        fs::remove_file(&self.path).or_log();
    }
}

/// `git repack -ad` deletes a pack that nothing reaches yet, unless it is marked from the start.
pub fn finish_kept(writer: PackWriter) -> Result<Option<Keep>> {
    let mut keep = None;
    writer.finish_after(|pack| {
        let mut file =
            tempfile::NamedTempFile::with_prefix_in(TEMPORARY, pack.parent().unwrap_or(pack))?;
        file.write_all(KEEP_TEXT.as_bytes())?;
        // Where there are no locks, none can be proved stale either.
        file.as_file().try_lock().or_log();
        let path = pack.with_extension("keep");
        // One that is there already keeps the same pack just as well.
        keep = file
            .persist_noclobber(&path)
            .ok()
            .map(|_file| Keep { path, _file });
        Ok(())
    })?;
    Ok(keep)
}

pub fn folder_of(repo: &Repo) -> PathBuf {
    repo.common_dir.join("objects").join("pack")
}

/// Shared by those who count on guard's packs, and held alone to remove one.
pub(super) fn lock_file(repo: &Repo) -> io::Result<File> {
    let path = lock_path(repo);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

pub(super) fn lock_path(repo: &Repo) -> PathBuf {
    repo.common_dir.join("objects/info/guard-packs")
}

fn has_ending(file: &Path, ending: &str) -> bool {
    file.extension().is_some_and(|found| found == ending)
}

/// Removes the `.keep` files and the half-written packs of a guard that was killed.
pub(super) fn clear_leftovers(repo: &Repo) -> io::Result<()> {
    const LONGEST_PAUSE: std::time::Duration = std::time::Duration::from_hours(1);
    for file in disk::children(&folder_of(repo))? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_stale = if name.starts_with(TEMPORARY) {
            let written = file.metadata().and_then(|it| it.modified());
            written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LONGEST_PAUSE))
        } else {
            has_ending(&file, "keep")
                && fs::read(&file).is_ok_and(|text| text == KEEP_TEXT.as_bytes())
                && File::open(&file).is_ok_and(|it| it.try_lock().is_ok())
        };
        if is_stale {
            disk::remove_file(file).or_log();
        }
    }
    Ok(())
}

/// A pack that guard wrote. It ends with a snapshot's commit, which reaches all else in it.
pub(super) struct OwnPack {
    pub path: PathBuf,
    pub index: gix::odb::pack::index::File,
    pub commit: ObjectId,
    pub snapshot: String,
}

impl OwnPack {
    pub fn all_in(repo: &Repo) -> io::Result<Vec<Self>> {
        let packs = disk::children(&folder_of(repo))?
            .into_iter()
            .filter(|file| has_ending(file, "pack"));
        Ok(packs.filter_map(|path| Self::at(path, repo)).collect())
    }

    fn at(path: PathBuf, repo: &Repo) -> Option<Self> {
        let is_gits = |ending: &&str| path.with_extension(ending).exists();
        if ["rev", "bitmap", "mtimes", "promisor"].iter().any(is_gits) {
            return None;
        }
        let Bundle { pack, index } = Bundle::at(&path, repo.hash()).ok()?;
        let positions = (index.num_objects() <= MOST_OBJECTS).then(|| 0..index.num_objects())?;
        let last = positions.max_by_key(|position| index.pack_offset_at_index(*position))?;
        let entry = pack.entry(index.pack_offset_at_index(last)).ok()?;
        let commit =
            (entry.header == Header::Commit).then(|| index.oid_at_index(last).to_owned())?;
        let mut data = vec![
            0;
            usize::try_from(entry.decompressed_size)
                .ok()
                .filter(|size| *size < 1 << 24)?
        ];
        pack.decompress_entry(&entry, &mut Default::default(), &mut data)
            .ok()?;
        let snapshot = id_of(&commit::snapshot_of(&data)?).to_owned();
        Some(Self {
            path,
            index,
            commit,
            snapshot,
        })
    }

    pub fn files(&self) -> [PathBuf; 2] {
        ["idx", "pack"].map(|ending| self.path.with_extension(ending))
    }
}
