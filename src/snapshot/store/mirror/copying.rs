//! Makes a mirror's folders like the repository's.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::{Mirror, is_object};
use crate::platform::disk::{self, Stat, if_present};
use crate::snapshot::progress::Progress;

/// Of a file that is not an object. A larger one is some other tool's cache.
const LARGEST_COPIED: u64 = 256 << 20;

pub struct Copying<'a> {
    pub from: &'a Path,
    pub mirror: &'a Mirror,
    pub links: bool,
    pub drops_after: Option<Duration>,
    pub progress: &'a Progress,
}

impl Copying<'_> {
    pub fn folder(&mut self, path: &Path, with_objects: bool) -> io::Result<()> {
        self.progress.check()?;
        let (from, to) = (self.from.join(path), self.mirror.git_dir().join(path));
        let Some(wanted) = if_present(entries(&from))? else {
            return Ok(());
        };
        let mut held = match if_present(entries(&to))? {
            Some(held) => held,
            None => disk::folder_builder(0o700)
                .create(&to)
                .map(|()| HashMap::new())?,
        };
        if let Some(stat) = Stat::of(&from)?.filter(|_| held.len() <= 1) {
            disk::set_mode(&to, stat.mode | 0o700)?;
        }
        for (name, kind) in wanted {
            let (path, mut had) = (path.join(&name), held.remove(&name));
            if is_temporary(&name) || (!with_objects && path == Path::new("objects")) {
                continue;
            }
            if let Some(other) = had.take_if(|had| *had != kind) {
                remove(&to.join(&name), other)?;
            }
            if kind.is_dir() {
                self.folder(&path, true)?;
            } else if !is_object(&path) {
                if_present(copy(&from.join(&name), &to.join(&name)))?;
            } else if had.is_none() && self.links {
                self.links = if_present(fs::hard_link(from.join(&name), to.join(&name))).is_ok();
            }
        }
        held.into_iter()
            .try_for_each(|(name, kind)| self.remove_stale(&path.join(name), kind))
    }

    /// For what the repository no longer has. An object stays until it is older than `drops_after`.
    fn remove_stale(&self, path: &Path, kind: FileType) -> io::Result<()> {
        let file = self.mirror.git_dir().join(path);
        if kind.is_dir() && (path.starts_with("worktrees") && path.iter().count() <= 2) {
            return self.keep_removed_worktree(path, &file);
        }
        if kind.is_dir() && !path.starts_with("refs") && !path.starts_with("logs") {
            for (name, kind) in entries(&file)? {
                self.remove_stale(&path.join(name), kind)?;
            }
            let _ = fs::remove_dir(file);
            return Ok(());
        }
        // Losing its other name changed its status time.
        let is_old = |age: Duration| {
            let since = |stat: Stat| jiff::Timestamp::now().as_second() - stat.changed.0;
            Stat::of(&file)
                .is_ok_and(|stat| stat.is_some_and(|stat| since(stat) >= age.as_secs() as i64))
        };
        if is_object(path) && !self.drops_after.is_some_and(is_old) {
            Ok(())
        } else {
            remove(&file, kind)
        }
    }

    fn keep_removed_worktree(&self, path: &Path, folder: &Path) -> io::Result<()> {
        if path == Path::new("worktrees") {
            for name in disk::list(folder)? {
                self.keep_removed_worktree(&path.join(&name), &folder.join(&name))?;
            }
            return fs::remove_dir(folder);
        }
        let kept = self.mirror.removed_worktrees();
        fs::create_dir_all(&kept)?;
        let kept = kept.join(path.file_name().unwrap_or_default());
        if_present(disk::remove_dir_all(&kept))?;
        fs::rename(folder, kept)
    }
}

/// Locks and half-written files, which would only be in the way of a restored repository.
fn is_temporary(name: &OsString) -> bool {
    let name = name.as_encoded_bytes();
    name.ends_with(b".lock")
        || name.ends_with(b".keep")
        || name.starts_with(b"tmp_")
        || name == b"guard-locks"
}

fn entries(folder: &Path) -> io::Result<HashMap<OsString, FileType>> {
    let entry = |entry: io::Result<fs::DirEntry>| {
        entry.and_then(|it| Ok((it.file_name(), it.file_type()?)))
    };
    fs::read_dir(folder)?.map(entry).collect()
}

fn remove(path: &Path, kind: FileType) -> io::Result<()> {
    if kind.is_dir() {
        disk::remove_dir_all(path)
    } else {
        disk::remove_file(path)
    }
}

/// A copy gets its original's time, by which it is later known to be current.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let likeness = |stat: Stat| (stat.size, stat.modified, stat.mode);
    let (Some(original), held) = (Stat::of(from)?, Stat::of(to)?) else {
        return Ok(());
    };
    if original.is_link() {
        if_present(disk::remove_file(to))?;
        return disk::symlink(fs::read_link(from)?, to);
    }
    if !original.is_file()
        || original.size > LARGEST_COPIED
        || held.map(likeness) == Some(likeness(original))
    {
        return Ok(());
    }
    let (mut file, _) = disk::open(from)?;
    let modified = file.metadata()?.modified()?;
    let temporary = to.with_file_name("tmp_guard");
    if_present(disk::remove_file(&temporary))?;
    let mut copy = disk::create_private(&temporary)?;
    io::copy(&mut file, &mut copy)?;
    copy.set_modified(modified)?;
    disk::set_mode(&temporary, original.mode)?;
    disk::rename(&temporary, to)
}
