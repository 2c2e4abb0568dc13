//! Carries out a plan's changes to files. Each file is whole or absent at every moment.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::file_plan::{FilePlan, PlannedFile, is_vacant};
use super::git_folder::{self, InTheWay};
use crate::git::as_bytes;
use crate::model::text::path_from;
use crate::platform::disk::{self, Stat};
use crate::snapshot::model::{Move, Value};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::reader::Reader;

/// A file without this permission bit cannot be opened again to be synced.
const READABLE: u32 = 0o400;
const TEMPORARY: &str = ".guard-restore-";

pub fn is_temporary(file: &Path) -> bool {
    file.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()))
}

/// The same name each time, so that a second run clears what a killed one left.
pub fn temporary_beside(file: &Path) -> PathBuf {
    file.with_file_name(format!(
        "{TEMPORARY}{}",
        &blake3::hash(&as_bytes(file)).to_hex()[..16]
    ))
}

/// Runs `work` on each file or link to be written, in parallel, and adds up what it returns.
fn for_each_write(
    plan: &FilePlan,
    reader: &Reader,
    work: impl Fn(&Reader, &Path, &PlannedFile) -> Result<u64> + Sync,
) -> Result<u64> {
    let writes: Vec<_> = plan
        .changes
        .iter()
        .filter(|(_, change)| change.writes_content())
        .collect();

    writes
        .par_iter()
        .with_min_len(16)
        .with_max_len(64)
        .map_init(reader.for_threads(), |reader, (file, change)| {
            work(reader, file, change)
        })
        .sum()
}

pub fn verify(plan: &FilePlan, reader: &Reader, project: &Path) -> Result<u64> {
    for_each_write(plan, reader, |reader, file, change| {
        change
            .want
            .value
            .content()
            .map_or(Ok(0), |content| reader.verify(content))
            .with_context(|| path_from(project, file))
    })
}

fn cannot_write(file: &Path) -> String {
    format!("cannot write {}", path_from(Path::new(""), file))
}

pub fn apply(plan: &FilePlan, reader: &Reader, undo_id: &str, bytes: u64) -> Result<()> {
    // A folder of another owner stays closed, and the write into it names the cause.
    let mut opened = plan.closed_folders()?;
    opened.retain(|(folder, mode)| disk::set_mode(folder, mode | 0o200).is_ok());
    let written = write_entries(plan, reader, undo_id, bytes);
    for (folder, mode) in opened {
        if plan
            .changes
            .get(folder)
            .is_none_or(PlannedFile::keeps_what_is_there)
        {
            disk::set_mode(folder, mode).with_context(|| cannot_write(folder))?;
        }
    }
    written?;
    if plan.moves.is_empty() {
        flush_and_set_modes(plan)
    } else {
        Ok(())
    }
}

fn flush_and_set_modes(plan: &FilePlan) -> Result<()> {
    // Before the modes are set, each folder can still be opened.
    flush(plan).context("cannot write the files through to the disk")?;
    set_modes(plan)
}

fn flush(plan: &FilePlan) -> std::io::Result<()> {
    let moved = plan
        .changes
        .iter()
        .filter(|(_, change)| !change.keeps_what_is_there());
    let files = moved.clone().filter(
        |(_, change)| matches!(change.want.value, Value::File { mode, .. } if mode & READABLE != 0),
    );
    let mut folders: BTreeSet<_> = moved.filter_map(|(file, _)| file.parent()).collect();
    // One that is gone, or that may only be written to, cannot be synced.
    folders.retain(|folder| fs::read_dir(folder).is_ok());
    let paths = files.map(|(file, _)| file.as_path()).chain(folders);
    disk::flush(&paths.map(Path::to_owned).collect::<Vec<_>>())
}

fn write_entries(plan: &FilePlan, reader: &Reader, undo_id: &str, bytes: u64) -> Result<()> {
    let progress = Progress::unlimited();
    progress.expect("Restoring", plan.changes.len(), bytes);
    for folder in &plan.git_folders {
        clear_away(folder, undo_id).with_context(|| cannot_write(&folder.path))?;
    }
    let is_above_a_move = |(file, _): &(&PathBuf, _)| {
        plan.moves
            .iter()
            .any(|it| it.from != **file && it.from.starts_with(file))
    };
    let (last, first): (Vec<_>, Vec<_>) = plan
        .changes
        .iter()
        .rev()
        .partition(|it| it.1.want.value == Value::Absent && is_above_a_move(it));
    let remove = |(file, change): (&PathBuf, _)| {
        remove_obstacle(file, change).with_context(|| cannot_write(file))
    };
    first.into_iter().try_for_each(remove)?;
    // Every folder is there before any link is, so no link that is written can be passed through.
    for (folder, change) in plan
        .changes
        .iter()
        .filter(|(_, change)| change.want.value.is_folder() && !change.keeps_what_is_there())
    {
        make_folder(folder, change).with_context(|| cannot_write(folder))?;
    }
    for_each_write(plan, reader, |reader, file, change| {
        write(reader, file, change).with_context(|| cannot_write(file))?;
        if progress.is_shown() {
            progress.advance(Stat::of(file)?.map_or(0, |stat| stat.size));
        }
        Ok(0)
    })?;
    if !plan.moves.is_empty() {
        // This goes by the paths of the plan, so it has to come before the moves.
        flush_and_set_modes(plan)?;
    }
    for Move { from, to } in &plan.moves {
        move_back(from, to).with_context(|| cannot_write(to))?;
    }
    last.into_iter().try_for_each(remove)
}

fn move_back(from: &Path, to: &Path) -> Result<()> {
    ensure!(is_vacant(to), "it changed during the restore");
    let folders = [from, to].map(|it| it.parent().unwrap_or(it).to_owned());
    fs::create_dir_all(&folders[1])?;
    if to.is_dir() {
        fs::remove_dir(to)?;
    }
    disk::rename(from, to)?;
    Ok(disk::flush(&folders)?)
}

fn set_modes(plan: &FilePlan) -> Result<()> {
    for (file, change) in plan
        .changes
        .iter()
        .rev()
        .filter(|(_, change)| !change.writes_content())
    {
        if let Value::File { mode, .. } | Value::Folder { mode } = change.want.value {
            disk::set_mode(file, mode).with_context(|| cannot_write(file))?;
        }
    }
    Ok(())
}

fn clear_away(folder: &InTheWay, undo_id: &str) -> Result<()> {
    let beside = folder.path.with_extension(format!("guard-aside-{undo_id}"));
    disk::rename(&folder.path, &beside)?;
    if folder.is_replaced {
        fs::create_dir(&folder.path)?;
        let inside = git_folder::aside(&folder.path, undo_id);
        Ok(disk::rename(&beside, &inside)?)
    } else {
        Ok(disk::remove_dir_all(beside)?)
    }
}

/// The way back has the file as it was planned, so one that changed since must not be touched.
fn check_unchanged(file: &Path, planned: Option<Stat>) -> Result<()> {
    // Removing one hard link changes the status time of the others.
    let essence = |stat: Stat| (stat.inode, stat.size, stat.modified);
    ensure!(
        Stat::of(file)?.map(essence) == planned.map(essence),
        "it changed during the restore"
    );
    Ok(())
}

/// Removes what a rename cannot replace.
fn remove_obstacle(file: &Path, change: &PlannedFile) -> Result<()> {
    let Some(now) = change.now.filter(|_| !change.keeps_what_is_there()) else {
        return Ok(());
    };
    if now.is_folder() {
        fs::remove_dir(file)?;
    } else if !change.want.value.is_file_or_link() {
        check_unchanged(file, Some(now))?;
        disk::remove_file(file)?;
    }
    Ok(())
}

fn make_folder(folder: &Path, change: &PlannedFile) -> Result<()> {
    let Value::Folder { mode } = change.want.value else {
        return Ok(());
    };
    let is_made =
        folder.ends_with(".git") && Stat::of(folder)?.is_some_and(|stat| stat.is_folder());
    if !is_made {
        disk::folder_builder(mode | 0o700).create(folder)?;
    }
    Ok(disk::set_mode(folder, mode | 0o700)?)
}

/// git rereads the files that are no older than its index. With a new time, the index would vouch
/// for one that was edited in the instant in which it was staged.
fn is_git_index(file: &Path) -> bool {
    file.ends_with("index") && file.iter().any(|name| name == ".git")
}

/// Makes the file or link under a name of its own.
fn make(reader: &Reader, temporary: &Path, file: &Path, value: &Value) -> Result<()> {
    match value {
        Value::File { mode, content } => {
            let written = reader.copy_to(*content, temporary)?;
            disk::set_mode_of(&written, *mode)?;
            if is_git_index(file) {
                written.set_modified(UNIX_EPOCH + Duration::from_secs(1))?;
            }
            if mode & READABLE == 0 {
                disk::sync(&written)?;
            }
        }
        Value::Link { target } => disk::symlink(target, temporary)?,
        Value::Folder { .. } | Value::Absent | Value::Unknown => {}
    }
    Ok(())
}

fn write(reader: &Reader, file: &Path, change: &PlannedFile) -> Result<()> {
    let temporary = temporary_beside(file);
    let write_and_rename = || {
        let make = || make(reader, &temporary, file, &change.want.value);
        // A restore that was killed may have left one.
        make().or_else(|error| disk::remove_file(&temporary).map_or(Err(error), |()| make()))?;
        let replaced = change.now.filter(|now| !now.is_folder());
        check_unchanged(file, replaced)?;
        // On ext4 a rename over a file waits for the disk, so remove the file first: the way back has a copy.
        // A merged file is replaced in one step, since a second try after a crash would have to merge it again.
        if replaced.is_some()
            && !change
                .want
                .value
                .content()
                .is_some_and(|it| reader.is_made(it))
        {
            disk::remove_file(file)?;
        }
        disk::rename(&temporary, file)?;
        Ok(())
    };
    write_and_rename().inspect_err(|_| drop(disk::remove_file(&temporary)))
}
