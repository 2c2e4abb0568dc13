//! What a repository that still stands has lost, and its mirror has.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Exists;

use super::{Mirror, is_object};
use crate::git::Repo;
use crate::git::reach::Reach;
use crate::platform::disk::{self, OpenFolder, Stat, if_present};
use crate::platform::paths::as_text;

/// What people write in a git folder.
const SETTINGS: [&str; 4] = ["config", "hooks", "info/exclude", "info/attributes"];
/// Their tools remove single files, but never the folder.
const STORES: [&str; 2] = ["logs", "lfs/objects"];

/// Differs when the mirror has to copy one of [`SETTINGS`] again, or a store came or went.
pub fn status_of_settings(common_dir: &Path) -> io::Result<String> {
    let stores = STORES.map(|name| common_dir.join(name).exists());
    let mut status = format!("{stores:?}");
    for name in SETTINGS {
        for (_, stat) in disk::walk(&common_dir.join(name))? {
            let _ = write!(status, "{:?}{}", stat.changed, stat.size);
        }
    }
    Ok(status)
}

impl Mirror {
    /// The settings, hooks, reflogs and LFS objects that are gone or emptied, by their paths in a git folder.
    pub fn lost_files(&self, common_dir: &Path, since: SystemTime) -> io::Result<Vec<PathBuf>> {
        let stores = STORES.iter().filter(|name| !common_dir.join(name).exists());
        let (git_dir, mut lost) = (self.git_dir(), Vec::new());
        for name in SETTINGS.iter().chain(stores) {
            for (copy, stat) in disk::walk(&git_dir.join(name))? {
                let path = copy.strip_prefix(&git_dir).unwrap_or(&copy);
                if stat.is_folder()
                    || stat.size == 0
                    || path.extension().is_some_and(|ending| ending == "sample")
                    || (is_object(path) && !stat.has_changed_since(since))
                {
                    continue;
                }
                if Stat::of(&common_dir.join(path))?.is_none_or(|now| now.size == 0) {
                    lost.push(path.to_owned());
                }
            }
        }
        Ok(lost)
    }

    /// Whether the refs or the index lead to an object that only the mirror still has. None if time ran out.
    pub fn has_what_is_missed(
        &self,
        repo: &Repo,
        since: Option<SystemTime>,
        deadline: Option<Instant>,
    ) -> Result<Option<bool>> {
        let mut dropped = self.dropped_objects(repo, since)?;
        // A shallow clone does without what lies beyond its edge.
        let edge = fs::read_to_string(repo.common_dir.join("shallow")).unwrap_or_default();
        for id in edge.lines().filter_map(|line| line.parse().ok()) {
            let parents = repo.commit(id)?.into_iter().flat_map(|it| it.parents);
            parents.for_each(|parent| _ = dropped.remove(&parent));
        }
        if dropped.is_empty() {
            return Ok(Some(false));
        }
        let staged = repo.index()?.entries();
        if staged.iter().any(|entry| dropped.contains(&entry.id)) {
            return Ok(Some(true));
        }
        let mut reach = Reach::new(repo, dropped, deadline);
        let sought = reach.sought.len();
        let ended = reach.from(repo.refs()?.tips());
        Ok(if reach.sought.len() < sought {
            Some(true)
        } else {
            ended?.map(|_| false)
        })
    }

    /// A file that loses its other name changes its status, and so does the folder that it was in.
    fn dropped_objects(&self, repo: &Repo, since: Option<SystemTime>) -> Result<HashSet<ObjectId>> {
        let is_touched = |stat: Stat| since.is_none_or(|since| stat.has_changed_since(since));
        let [own, theirs] = [&self.git_dir(), &repo.common_dir].map(|it| it.join("objects"));
        let mut dropped = HashSet::new();
        for folder in if_present(disk::list(&own))?.unwrap_or_default() {
            if !Stat::of(&theirs.join(&folder))?.is_none_or(is_touched) {
                continue;
            }
            let entries =
                if_present(OpenFolder::at(&own.join(&folder)).and_then(|it| it.entries()))?;
            for (name, stat) in entries.unwrap_or_default() {
                let path = Path::new(&folder).join(name);
                if !stat.is_ok_and(is_touched) || theirs.join(&path).exists() {
                    continue;
                }
                if path
                    .extension()
                    .is_some_and(|it| it == "pack" || it == "idx")
                {
                    let index = own.join(&path).with_extension("idx");
                    let index = gix::odb::pack::index::File::at(index, repo.hash());
                    dropped.extend(index.iter().flat_map(|it| it.iter()).map(|it| it.oid));
                } else {
                    dropped.extend(as_text(&path).replace('/', "").parse::<ObjectId>());
                }
            }
        }
        if !dropped.is_empty() {
            let mut objects = gix::odb::at(theirs, repo.hash())?;
            objects.refresh_never();
            dropped.retain(|id| !objects.exists(id));
        }
        Ok(dropped)
    }
}
