//! Where git keeps a merge, rebase, cherry-pick, revert or `am` that is under way.

use std::io;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};

use super::Repo;
use super::refs::OPERATION_REFS;
use crate::platform::disk::{self, Stat};

/// Relative to the git folder. The last six can stay behind afterwards.
pub const NAMES: [&str; 12] = [
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "REBASE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "MERGE_AUTOSTASH",
    "MERGE_RR",
    "SQUASH_MSG",
];

/// Those that exist only while one is under way.
const MARKS: &[&str] = NAMES.split_at(6).0;

/// Whether a file of this name in the git folder means that one is under way.
pub fn marks_one(path: &Path) -> bool {
    MARKS.iter().any(|name| path == Path::new(name))
}

pub fn is_under_way(repo: &Repo) -> bool {
    MARKS.iter().any(|name| repo.git_dir.join(name).exists())
        || (repo.is_reftable()
            && OPERATION_REFS[..2]
                .iter()
                .any(|name| repo.revision(name).is_some()))
}

/// The files and folders, by their absolute paths.
pub fn files(repo: &Repo) -> io::Result<Vec<(PathBuf, Stat)>> {
    let found = NAMES
        .iter()
        .map(|name| disk::walk(&repo.git_dir.join(name)));
    Ok(found.collect::<io::Result<Vec<_>>>()?.concat())
}

/// The commits that the operation needs in order to go on or to be aborted.
pub fn tips(repo: &Repo) -> Vec<ObjectId> {
    let in_folders = ["rebase-merge", "rebase-apply"]
        .into_iter()
        .flat_map(|folder| {
            ["orig-head", "onto", "autostash"].map(|name| repo.git_dir.join(folder).join(name))
        });
    let files = OPERATION_REFS
        .iter()
        .chain(&["MERGE_HEAD"])
        .map(|name| repo.git_dir.join(name))
        .chain(in_folders);
    let text = files
        .filter_map(|file| std::fs::read(file).ok())
        .collect::<Vec<_>>()
        .join(&b'\n');
    text.fields()
        .filter_map(|word| ObjectId::from_hex(word).ok())
        .collect()
}

/// The uncommitted work that it set aside, to put back when it ends.
pub fn autostash(repo: &Repo) -> Option<ObjectId> {
    let files = [
        "rebase-merge/autostash",
        "rebase-apply/autostash",
        "MERGE_AUTOSTASH",
    ];
    ObjectId::from_hex(&first_of(repo, &files)?).ok()
}

/// The revision that an abort goes back to. Aborting a merge or one cherry-pick moves nothing.
pub fn origin(repo: &Repo) -> Option<String> {
    let files = [
        "rebase-merge/orig-head",
        "rebase-apply/orig-head",
        "sequencer/head",
    ];
    let is_applying = repo.git_dir.join("rebase-apply").exists();
    let recorded = first_of(repo, &files).map(|id| id.to_string());
    recorded.or_else(|| is_applying.then(|| "ORIG_HEAD".to_owned()))
}

pub fn rebased_branch(repo: &Repo) -> Option<BString> {
    first_of(repo, &["rebase-merge/head-name", "rebase-apply/head-name"])
}

fn first_of(repo: &Repo, files: &[&str]) -> Option<BString> {
    let text = files
        .iter()
        .find_map(|name| std::fs::read(repo.git_dir.join(name)).ok())?;
    Some(text.trim().into())
}
