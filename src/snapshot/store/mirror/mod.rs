//! A second `.git` in the vault, for the day that the first is deleted. Its objects are hard links,
//! which cost nothing while the repository has them too, and are never written to.

mod copying;
mod missing;

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::objs::Exists;

use self::copying::Copying;
use super::rescue;
use super::vault::Vault;
use crate::git::{Repo, as_path};
use crate::platform::disk::{self, lock_within};
use crate::platform::paths::key_of;
use crate::snapshot::git_write::pack::PackWriter;
use crate::snapshot::model::Stage;
use crate::snapshot::progress::Progress;

const MOST_COMMITS_COPIED: usize = 5000;
const ONLY_UNPUSHED: &str = "the vault cannot link to this repository's objects, as on another drive, so of its history guard keeps only the commits that are not pushed";

pub struct Mirror {
    pub folder: PathBuf,
}

impl Mirror {
    pub fn of(vault: &Vault, common_dir: &Path) -> Self {
        Self {
            folder: vault.folder("mirrors").join(key_of(common_dir)),
        }
    }

    /// The one with most of these commits, which is a retired one if the repository was replaced since.
    pub fn holding(vault: &Vault, common_dir: &Path, tips: &[ObjectId]) -> Self {
        let current = Self::of(vault, common_dir);
        let mut retired = Self::all(vault).unwrap_or_default();
        retired.retain(|it| {
            it.folder != current.folder && it.folder.with_extension("") == current.folder
        });
        retired.sort_by(|a, b| a.folder.cmp(&b.folder));
        let count = |mirror: &Self| {
            let repo = Repo::at(&mirror.git_dir());
            repo.map_or(0, |repo| {
                tips.iter().filter(|tip| repo.objects.exists(tip)).count()
            })
        };
        match retired.into_iter().max_by_key(count) {
            Some(retired) if count(&retired) > count(&current) => retired,
            _ => current,
        }
    }

    pub fn all(vault: &Vault) -> io::Result<Vec<Self>> {
        let folder = vault.folder("mirrors");
        let names = disk::list(&folder)?.into_iter();
        Ok(names
            .map(|name| Self {
                folder: folder.join(name),
            })
            .collect())
    }

    pub fn git_dir(&self) -> PathBuf {
        self.folder.join("git")
    }

    /// Whether it was set aside, under a name with an ending, because its repository was replaced.
    pub fn is_retired(&self) -> bool {
        self.folder.extension().is_some()
    }

    /// The git folder that it mirrors.
    pub fn source(&self) -> Option<PathBuf> {
        Some(as_path(&fs::read(self.folder.join("source")).ok()?).to_owned())
    }

    /// The repository that it mirrors, unless that is gone or another has taken its place.
    pub fn living_source(&self) -> Option<Repo> {
        let repo = Repo::at(&self.source()?).ok()?;
        (!self.folder.join("retired").exists() && self.is_of(&repo)).then_some(repo)
    }

    /// git's records of linked worktrees that it has dropped. Their checkpoints still need them.
    pub fn removed_worktrees(&self) -> PathBuf {
        self.folder.join("removed-worktrees")
    }

    /// Present where links failed. It names the commits that were copied.
    fn copied_tips(&self) -> PathBuf {
        self.folder.join("copied")
    }

    /// Whether the object store is the very folder that was mirrored, which `git gc` leaves it and a
    /// new clone or `git init` does not. None where the file system cannot tell.
    pub fn has_store_of(&self, repo: &Repo) -> Option<bool> {
        let mirrored = fs::read_to_string(self.folder.join("identity")).ok()?;
        Some(mirrored == disk::identity(&repo.common_dir.join("objects"))?)
    }

    /// Whether `repo` is still what was mirrored, and not a broken or a new one in its place.
    fn is_of(&self, repo: &Repo) -> bool {
        let tips = Repo::at(&self.git_dir()).and_then(|own| Ok(own.refs()?.tips()));
        let tips = tips.unwrap_or_default();
        let is_there = |tip: &ObjectId| repo.objects.exists(tip);
        match self.has_store_of(repo) {
            Some(false) => tips.iter().all(is_there),
            _ => tips.is_empty() || tips.iter().any(is_there),
        }
    }

    /// Catches up if the refs, the index or the settings changed. Returns what it cannot cover.
    pub fn refresh(&self, repo: &Repo, progress: &Progress) -> Result<Option<&'static str>> {
        let seen = self.folder.join(format!("seen-{}", key_of(&repo.git_dir)));
        let settings = missing::status_of_settings(&repo.common_dir)?;
        let status = format!("{:?}{}{settings}", repo.refs()?, repo.index_tree()?);
        let status = blake3::hash(status.as_bytes()).to_hex();
        if !fs::read(&seen).is_ok_and(|seen| seen == status.as_bytes()) {
            if !self.is_of(repo) {
                self.retire()?;
            }
            let Some(_alone) = self.lock(repo)? else {
                return Ok(None);
            };
            self.catch_up(repo, None, progress)?;
            if let Some(identity) = disk::identity(&repo.common_dir.join("objects"))
                && self.has_store_of(repo) != Some(true)
            {
                fs::write(self.folder.join("identity"), identity)?;
            }
            fs::write(seen, status.as_bytes())?;
        }
        Ok(self.copied_tips().exists().then_some(ONLY_UNPUSHED))
    }

    /// Lets go of the objects that the repository dropped at least `age` ago, unless it still needs some.
    pub fn trim(&self, repo: &Repo, age: Duration, progress: &Progress) -> Result<()> {
        if self.has_what_is_missed(repo, None, progress.deadline())? != Some(false) {
            return Ok(());
        }
        match self.lock(repo)? {
            Some(_alone) if !self.copied_tips().exists() => {
                self.catch_up(repo, Some(age), progress)
            }
            _ => Ok(()),
        }
    }

    /// It may be all that is left of a history, so it stays until pruning finds it old.
    fn retire(&self) -> io::Result<()> {
        let old = self
            .folder
            .with_extension(format!("until-{}", jiff::Timestamp::now().as_millisecond()));
        fs::write(self.folder.join("retired"), "")?;
        fs::rename(&self.folder, old)
    }

    fn lock(&self, repo: &Repo) -> io::Result<Option<fs::File>> {
        disk::folder_builder(0o700)
            .recursive(true)
            .create(self.git_dir())?;
        if self.source().is_none_or(|source| source != repo.common_dir) {
            fs::write(
                self.folder.join("source"),
                repo.common_dir.as_os_str().as_encoded_bytes(),
            )?;
        }
        Ok(lock_within(
            fs::File::create(self.folder.join("lock"))?,
            Duration::from_millis(200),
        ))
    }

    /// Objects come first, so that no ref names one that is missing.
    fn catch_up(
        &self,
        repo: &Repo,
        drops_after: Option<Duration>,
        progress: &Progress,
    ) -> Result<()> {
        let mut copying = Copying {
            from: &repo.common_dir,
            mirror: self,
            links: !self.copied_tips().exists(),
            drops_after,
            progress,
        };
        copying.folder(Path::new("objects"), true)?;
        if !copying.links {
            self.copy_unpushed(repo, progress)?;
        }
        Ok(copying.folder(Path::new(""), false)?)
    }

    fn copy_unpushed(&self, repo: &Repo, progress: &Progress) -> Result<()> {
        let refs = repo.refs()?;
        let copied = fs::read_to_string(self.copied_tips()).unwrap_or_default();
        let remote = refs
            .named
            .iter()
            .filter(|(name, _)| name.starts_with(b"refs/remotes/"));
        let held: BTreeSet<ObjectId> = (remote.filter_map(|(_, target)| target.object()))
            .chain(copied.lines().filter_map(|line| line.parse().ok()))
            .collect();
        let mut tips = refs.tips();
        for path in repo.staged()? {
            tips.extend(rescue::uncommitted_blobs(
                repo,
                &path,
                &Stage::all_of(repo.stages(&path)?),
            )?);
        }
        ensure!(
            repo.commits_only_on(&tips, &held)?.len() <= MOST_COMMITS_COPIED,
            "the vault cannot link to its objects, and over {MOST_COMMITS_COPIED} commits are not pushed"
        );
        let pack = PackWriter::new(&self.git_dir().join("objects/pack"), repo.hash())?;
        for id in repo.objects_only_on(&tips, &held)? {
            progress.check()?;
            if repo.objects.exists(&id) {
                pack.copy_from(repo, id)?;
            }
        }
        pack.finish()?;
        let lines: String = tips.iter().map(|tip| format!("{tip}\n")).collect();
        Ok(fs::write(self.copied_tips(), lines)?)
    }
}

/// Whether a file of a git folder is named by its content, and so never changes.
pub fn is_object(path: &Path) -> bool {
    let mut folders = path
        .iter()
        .take_while(|name| *name != "refs" && *name != "logs");
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    folders.any(|name| name == "objects")
        && name
            .split(|byte| !byte.is_ascii_hexdigit())
            .any(|run| run.len() >= 32)
        && !name.ends_with(b".keep")
}
