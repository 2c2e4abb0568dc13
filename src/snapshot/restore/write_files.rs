//! Carries out a plan's changes to files. Each file is whole or absent at every moment.

use std::fs::{self, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::file_plan::{Change, FilePlan};
use super::git_folder::{self, InTheWay};
use crate::disk::{Stat, if_present};
use crate::repo::as_bytes;
use crate::snapshot::Site;
use crate::snapshot::manifest::Node;
use crate::snapshot::pace::Pace;
use crate::snapshot::site::Reader;
use crate::text::path_from;

const TEMPORARY: &str = ".guard-restore-";

pub fn is_temporary(file: &Path) -> bool {
    file.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()))
}

/// The same name each time, so that a second run clears what a killed one left.
pub fn temporary_beside(file: &Path) -> PathBuf {
    file.with_file_name(format!(
        "{TEMPORARY}{}",
        &blake3::hash(as_bytes(file)).to_hex()[..16]
    ))
}

/// Runs `work` on each file or link to be written, in parallel, and adds up what it returns.
fn for_each_write(
    plan: &FilePlan,
    sites: &[Site],
    work: impl Fn(&Reader, &Path, &Change) -> Result<u64> + Sync,
) -> Result<u64> {
    let writes: Vec<_> = plan
        .changes
        .iter()
        .filter(|(_, change)| change.writes_content())
        .collect();
    let readers = std::sync::Mutex::new(
        sites
            .iter()
            .map(|site| site.reader.clone())
            .collect::<Vec<_>>(),
    );
    let own_readers = || readers.lock().expect("no holder panics").clone();
    writes
        .par_iter()
        .with_min_len(16)
        .map_init(own_readers, |readers, (file, change)| {
            work(&readers[change.want.site], file, change)
        })
        .sum()
}

pub fn verify(plan: &FilePlan, sites: &[Site], project: &Path) -> Result<u64> {
    for_each_write(plan, sites, |reader, file, change| {
        change
            .want
            .node
            .content()
            .map_or(Ok(0), |content| reader.verify(content))
            .with_context(|| path_from(project, file))
    })
}

fn naming(file: &Path) -> String {
    format!("cannot write {}", path_from(Path::new(""), file))
}

pub fn apply(plan: &FilePlan, sites: &[Site], undo_id: &str, bytes: u64) -> Result<()> {
    // A folder of another owner stays closed, and the write into it names the cause.
    let mut opened = plan.closed_folders()?;
    opened.retain(|(folder, mode)| {
        fs::set_permissions(folder, Permissions::from_mode(mode | 0o200)).is_ok()
    });
    let written = write_entries(plan, sites, undo_id, bytes);
    for (folder, mode) in opened {
        if plan
            .changes
            .get(folder)
            .is_none_or(Change::keeps_what_is_there)
        {
            fs::set_permissions(folder, Permissions::from_mode(mode))
                .with_context(|| naming(folder))?;
        }
    }
    written.and_then(|()| set_modes(plan))
}

fn write_entries(plan: &FilePlan, sites: &[Site], undo_id: &str, bytes: u64) -> Result<()> {
    let pace = Pace::unlimited();
    pace.expect("Restoring", plan.changes.len(), bytes);
    for folder in &plan.git_folders {
        clear_away(folder, undo_id).with_context(|| naming(&folder.path))?;
    }
    for (file, change) in plan.changes.iter().rev() {
        remove_obstacle(file, change).with_context(|| naming(file))?;
    }
    // Every folder is there before any link is, so no link that is written can be passed through.
    for (folder, change) in plan
        .changes
        .iter()
        .filter(|(_, change)| change.want.node.is_folder() && !change.keeps_what_is_there())
    {
        make_folder(folder, change).with_context(|| naming(folder))?;
    }
    for_each_write(plan, sites, |reader, file, change| {
        write(reader, file, change)
            .inspect(|size| pace.advance(*size))
            .with_context(|| naming(file))
    })
    .map(drop)
}

fn set_modes(plan: &FilePlan) -> Result<()> {
    for (file, change) in plan
        .changes
        .iter()
        .rev()
        .filter(|(_, change)| !change.writes_content())
    {
        if let Node::File { mode, .. } | Node::Folder { mode } = change.want.node {
            fs::set_permissions(file, Permissions::from_mode(mode))
                .with_context(|| naming(file))?;
        }
    }
    Ok(())
}

fn clear_away(folder: &InTheWay, undo_id: &str) -> Result<()> {
    let beside = folder.path.with_extension(format!("guard-aside-{undo_id}"));
    fs::rename(&folder.path, &beside)?;
    if folder.is_replaced {
        fs::create_dir(&folder.path)?;
        Ok(fs::rename(
            beside,
            git_folder::aside(&folder.path, undo_id),
        )?)
    } else {
        Ok(fs::remove_dir_all(beside)?)
    }
}

/// The undo point has the file as it was planned, so one that changed since must not be touched.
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
fn remove_obstacle(file: &Path, change: &Change) -> Result<()> {
    let Some(now) = change.now.filter(|_| !change.keeps_what_is_there()) else {
        return Ok(());
    };
    if now.is_folder() {
        fs::remove_dir(file)?;
    } else if !change.want.node.is_file_or_link() {
        check_unchanged(file, Some(now))?;
        fs::remove_file(file)?;
    }
    Ok(())
}

fn make_folder(folder: &Path, change: &Change) -> Result<()> {
    let Node::Folder { mode } = change.want.node else {
        return Ok(());
    };
    let is_made =
        folder.ends_with(".git") && Stat::of(folder)?.is_some_and(|stat| stat.is_folder());
    if !is_made {
        fs::DirBuilder::new().mode(mode | 0o700).create(folder)?;
    }
    Ok(fs::set_permissions(
        folder,
        Permissions::from_mode(mode | 0o700),
    )?)
}

/// git rereads the files that are no older than its index. With a new time, the index would vouch
/// for one that was edited in the instant in which it was staged.
fn is_git_index(file: &Path) -> bool {
    file.ends_with("index") && file.iter().any(|name| name == ".git")
}

/// Returns the file's size.
fn write(reader: &Reader, file: &Path, change: &Change) -> Result<u64> {
    let temporary = temporary_beside(file);
    if_present(fs::remove_file(&temporary))?;
    let write_and_rename = || {
        let mut size = 0;
        match &change.want.node {
            Node::File { mode, content } => {
                let written = reader.copy_to(*content, &temporary)?;
                written.set_permissions(Permissions::from_mode(*mode))?;
                if is_git_index(file) {
                    written.set_modified(UNIX_EPOCH + Duration::from_secs(1))?;
                }
                size = written.metadata()?.len();
            }
            Node::Link { target } => std::os::unix::fs::symlink(target, &temporary)?,
            Node::Folder { .. } | Node::Absent => {}
        }
        let replaced = change.now.filter(|now| !now.is_folder());
        check_unchanged(file, replaced)?;
        // ext4 answers a rename over a file with a write to disk, and the undo point is there already.
        replaced.map(|_| fs::remove_file(file)).transpose()?;
        fs::rename(&temporary, file)?;
        Ok(size)
    };
    write_and_rename().inspect_err(|_| drop(fs::remove_file(&temporary)))
}
