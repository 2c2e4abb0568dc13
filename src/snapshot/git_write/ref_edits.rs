//! Writes refs and the stash. gix's transactions would leave locks that no one could prove stale.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};

use super::commit::signature;
use super::lock::Locks;
use crate::git::refs::{GUARD_REFS, STASH, StashEntry, Target, is_shared};
use crate::git::{Repo, as_path};
use crate::platform::disk::{self, if_present};

const REFLOG_MESSAGE: &str = "guard restore";

/// Makes the refs of a new snapshot, one for each worktree's commit.
pub fn create_snapshot_refs(id: &str, commits: &[(Rc<Repo>, ObjectId)]) -> Result<()> {
    // Worktrees share their refs, so of two in one snapshot the second gets a name of its own.
    for (position, (repo, commit)) in commits.iter().enumerate() {
        let is_second = commits[..position]
            .iter()
            .any(|(other, _)| other.common_dir == repo.common_dir);
        let name = if is_second {
            &format!("{id}-{position}")
        } else {
            id
        };
        create_snapshot_ref(repo, name, *commit)?;
    }
    Ok(())
}

/// The snapshot that a name under `refs/guard/` belongs to.
pub fn id_of(name: &str) -> &str {
    name.split_once('-').map_or(name, |(id, _)| id)
}

pub fn delete_snapshot_refs<'a>(
    repo: &Repo,
    names: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let names: Vec<BString> = names
        .map(|name| format!("{GUARD_REFS}{name}").into())
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    let locks = &Locks::enter(repo)?;
    let names: Vec<_> = names.iter().map(|name| name.as_bstr()).collect();
    RefEditor { repo, locks }.delete(&names)
}

/// Its name is new, so it needs no lock, and it gets no reflog.
fn create_snapshot_ref(repo: &Repo, name: &str, commit: ObjectId) -> Result<()> {
    if repo.is_reftable() {
        return repo
            .run_git([
                "update-ref",
                &format!("{GUARD_REFS}{name}"),
                &commit.to_string(),
                "",
            ])
            .map(drop);
    }
    let folder = repo.common_dir.join(GUARD_REFS);
    fs::create_dir_all(&folder)?;
    let mut file = disk::usual_temporary()
        .prefix("tmp_ref_guard_")
        .tempfile_in(repo.common_dir.join("objects"))?;
    writeln!(file, "{commit}")?;
    file.as_file().sync_data()?;
    file.persist_noclobber(folder.join(name))
        .map_err(|failed| failed.error)?;
    Ok(disk::flush(&[repo.common_dir.join("refs"), folder])?)
}

/// The folder that a ref's file and reflog are below.
fn home_of<'a>(repo: &'a Repo, name: &BStr) -> &'a Path {
    if is_shared(name) {
        &repo.common_dir
    } else {
        &repo.git_dir
    }
}

pub fn file_of(repo: &Repo, name: &BStr) -> PathBuf {
    home_of(repo, name).join(as_path(name))
}

fn log_of(repo: &Repo, name: &BStr) -> PathBuf {
    home_of(repo, name).join("logs").join(as_path(name))
}

pub struct RefEditor<'a> {
    pub repo: &'a Repo,
    pub locks: &'a Locks,
}

impl RefEditor<'_> {
    /// Fails unless the ref is still at `old`, and notes the commits of `moves` in its reflog.
    /// In a reftable `old` is not checked, and git writes the reflog.
    pub fn set(
        &self,
        name: &BStr,
        old: Option<&Target>,
        new: &Target,
        moves: [Option<ObjectId>; 2],
    ) -> Result<()> {
        if self.repo.is_reftable() {
            let (command, value) = match new {
                Target::Object(id) => (&["update-ref", "--no-deref"][..], id.to_string().into()),
                Target::Symbolic(target) => (&["symbolic-ref"][..], target.clone()),
            };
            let words = command.iter().chain(&["-m", REFLOG_MESSAGE]).map(Path::new);
            return self
                .repo
                .run_git(words.chain([as_path(name), as_path(&value)]))
                .map(drop);
        }
        let file = file_of(self.repo, name);
        remove_empty_folders(&file);
        let lock = self.locks.take(&file)?;
        self.expect(name, old)?;
        if let [from, Some(to)] = moves {
            self.append_to_log(name, from, to)?;
        }
        lock.replace(&match new {
            Target::Object(id) => format!("{id}\n").into_bytes(),
            Target::Symbolic(target) => [b"ref: ", target.as_slice(), b"\n"].concat(),
        })
    }

    fn expect(&self, name: &BStr, old: Option<&Target>) -> Result<()> {
        let now = self
            .repo
            .git
            .refs
            .try_find(name)?
            .map(|found| Target::from(found.target));
        ensure!(
            now.as_ref() == old,
            "{name} moved during the restore: run it again"
        );
        Ok(())
    }

    fn append_to_log(&self, name: &BStr, from: Option<ObjectId>, to: ObjectId) -> Result<()> {
        let log = log_of(self.repo, name);
        remove_empty_folders(&log);
        if log.exists() || (name.starts_with(b"refs/heads/") && !self.repo.is_bare()) {
            let mut who = Vec::new();
            signature(crate::platform::clock::now()).write_to(&mut who)?;
            fs::create_dir_all(log.parent().unwrap_or(&log))?;
            let line = log_line(
                from.unwrap_or(self.repo.hash().null()),
                to,
                &who,
                REFLOG_MESSAGE.as_bytes(),
            );
            File::options()
                .append(true)
                .create(true)
                .open(log)?
                .write_all(&line)?;
        }
        Ok(())
    }

    pub fn delete(&self, names: &[&BStr]) -> Result<()> {
        if self.repo.is_reftable() {
            let delete = |name: &&BStr| {
                self.repo.run_git([
                    Path::new("update-ref"),
                    Path::new("--no-deref"),
                    Path::new("-d"),
                    as_path(name),
                ])
            };
            return names.iter().try_for_each(|name| delete(name).map(drop));
        }
        self.unpack(names)?;
        for name in names {
            let files = [file_of(self.repo, name), log_of(self.repo, name)];
            let lock = self.locks.take(&files[0])?;
            // A reflog that a kill left alone would come back with the next ref of that name.
            files
                .iter()
                .rev()
                .try_for_each(|file| if_present(fs::remove_file(file)).map(drop))?;
            drop(lock);
            // An empty `refs/heads/a/` would be in the way of a branch `a`.
            let depth = name.split_str("/").count().saturating_sub(3);
            for folder in files
                .iter()
                .flat_map(|file| file.ancestors().skip(1).take(depth))
            {
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(())
    }

    /// Takes refs out of `packed-refs`, each with the line for its peeled value.
    fn unpack(&self, names: &[&BStr]) -> Result<()> {
        let file = self.repo.common_dir.join("packed-refs");
        if names.is_empty() || !file.exists() {
            return Ok(());
        }
        let names: std::collections::HashSet<&[u8]> =
            names.iter().map(|name| name.as_bytes()).collect();
        let lock = self.locks.take(&file)?;
        let (before, mut is_dropped) = (fs::read(&file)?, false);
        let kept = before.lines_with_terminator().filter(|line| {
            if !line.starts_with(b"^") {
                is_dropped = line
                    .split_once_str(" ")
                    .is_some_and(|(_, name)| names.contains(name.trim_ascii_end()));
            }
            !is_dropped
        });
        let after = kept.collect::<Vec<_>>().concat();
        if after == before {
            Ok(())
        } else {
            lock.replace(&after)
        }
    }

    /// Makes the stash exactly `entries`, oldest first.
    pub fn set_stash(&self, entries: &[StashEntry]) -> Result<()> {
        let name = BStr::new(STASH);
        let Some(top) = entries.last() else {
            return self.delete(&[name]);
        };
        if self.repo.is_reftable() {
            self.delete(&[name])?;
            for entry in entries {
                let message = if entry.message.is_empty() {
                    REFLOG_MESSAGE.to_owned()
                } else {
                    entry.message.to_string()
                };
                let log = if entry.signature.is_empty() {
                    "--no-create-reflog"
                } else {
                    "--create-reflog"
                };
                let id = entry.id.to_string();
                self.repo
                    .run_git(["update-ref", log, "-m", &message, STASH, &id])?;
            }
            return Ok(());
        }
        let (mut log, mut previous) = (Vec::new(), self.repo.hash().null());
        for entry in entries.iter().filter(|entry| !entry.signature.is_empty()) {
            log.extend(log_line(
                previous,
                entry.id,
                &entry.signature,
                &entry.message,
            ));
            previous = entry.id;
        }
        let tip = self.locks.take(&file_of(self.repo, name))?;
        // Killed between the two, a tip that the log lacks still reads as an entry, and is put in order next time.
        tip.replace(format!("{}\n", top.id).as_bytes())?;
        self.locks.take(&log_of(self.repo, name))?.replace(&log)
    }
}

fn log_line(from: ObjectId, to: ObjectId, signature: &[u8], message: &[u8]) -> Vec<u8> {
    [
        format!("{from} {to} ").as_bytes(),
        signature,
        b"\t",
        message,
        b"\n",
    ]
    .concat()
}

/// git leaves `refs/heads/a/` behind when it deletes `a/b`.
fn remove_empty_folders(path: &Path) {
    for (folder, _) in disk::walk(path)
        .unwrap_or_default()
        .iter()
        .rev()
        .filter(|(_, stat)| stat.is_folder())
    {
        let _ = fs::remove_dir(folder);
    }
}
