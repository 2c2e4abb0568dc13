//! A state opened for reading, with the repositories that it leans on, even if a command took their `.git`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::objs::{Exists, Kind};

use super::reader::Reader;
use super::vault::Vault;
use crate::git::trees::Leaf;
use crate::git::{Repo, alternates_line};
use crate::model::places::resolve;
use crate::platform::disk;
use crate::platform::paths::as_text;
use crate::snapshot::git_write::commit;
use crate::snapshot::git_write::pack::PackWriter;
use crate::snapshot::model::{Content, GitState, Part, Value};

pub struct Sources {
    pub parts: Vec<Part>,
    pub reader: Reader,
    /// By root. A part has none when it needs none, or that is gone.
    repos: BTreeMap<PathBuf, Source>,
}

pub struct Source {
    pub repo: Rc<Repo>,
    /// The part is of a linked worktree that was removed, and this is the main one. The part's HEAD
    /// and index come back as files, in git's record of it.
    pub stands_in: bool,
    /// An object store of what the snapshot has and the repository has lost.
    lost: Option<tempfile::TempDir>,
}

impl Sources {
    /// `ids` are of the snapshots whose refs may keep objects for it.
    pub(in crate::snapshot) fn open(parts: Vec<Part>, ids: &[&str], vault: &Vault) -> Result<Self> {
        let mut repos = BTreeMap::new();
        for part in &parts {
            if let Some((mut repo, stands_in)) = repository_of(part, &parts, vault) {
                let lost = gather_lost_objects(&mut repo, part, ids, vault)?;
                repos.insert(
                    part.root.clone(),
                    Source {
                        repo: Rc::new(repo),
                        stands_in,
                        lost,
                    },
                );
            }
        }
        let reader = Reader::new(vault, repos.values().map(|it| &*it.repo)).preferring_refs(&parts);
        Ok(Self {
            parts,
            reader,
            repos,
        })
    }

    pub fn at(&self, root: &Path) -> Option<&Source> {
        self.repos.get(root)
    }

    pub fn repos(&self) -> impl Iterator<Item = &Repo> {
        self.repos.values().map(|source| &*source.repo)
    }

    /// The part's own repository and its saved state, if it has one that is still there.
    pub fn git<'a>(&'a self, part: &'a Part) -> Option<(&'a Repo, &'a GitState)> {
        let source = self.at(&part.root).filter(|it| !it.stands_in)?;
        Some((&source.repo, part.git.as_ref()?))
    }

    /// The innermost part that a file is in.
    pub fn holder(&self, file: &Path) -> Option<&Part> {
        let around = self.parts.iter().filter(|it| file.starts_with(&it.root));
        around.max_by_key(|it| it.root.as_os_str().len())
    }

    /// What an unedited checkout of the saved HEAD had at a path.
    pub fn committed_value(&self, part: &Part, path: &Path) -> Result<Option<Value>> {
        let found = self.git(part).zip(self.committed(part, path)?);
        found
            .map(|((repo, state), leaf)| state.value_of(leaf, repo))
            .transpose()
    }

    /// What the saved HEAD has at a path.
    pub fn committed(&self, part: &Part, path: &Path) -> Result<Option<Leaf>> {
        let Some((repo, state)) = self.git(part) else {
            return Ok(None);
        };
        repo.trees
            .leaf(repo.trees.of_commit(state.head_commit)?, path)
    }
}

/// With whether it only stands in.
fn repository_of(part: &Part, parts: &[Part], vault: &Vault) -> Option<(Repo, bool)> {
    let common_dir = part.repository.as_ref()?;
    let common = || Repo::at(common_dir).ok();
    let own = match &part.git {
        None => common(),
        Some(_) if common_dir.starts_with(&part.root) => Repo::at(&part.root).ok(),
        Some(_) => common()
            .filter(|repo| repo.root == part.root)
            .or_else(|| Repo::at(&part.root).ok()),
    };
    if let Some(repo) = own {
        return Some((repo, false));
    }
    let git_dir = saved_link(&part.root, parts, vault)?;
    if let Ok(mut repo) = Repo::at(&git_dir) {
        repo.root = part.root.clone();
        return Some((repo, false));
    }
    let common = common().filter(|_| git_dir.starts_with(common_dir.join("worktrees")))?;
    Some((
        Repo::at(common.git.workdir().unwrap_or(common_dir)).ok()?,
        true,
    ))
}

/// The git folder of a submodule or linked worktree whose `.git` file the same snapshot brings back.
fn saved_link(root: &Path, parts: &[Part], vault: &Vault) -> Option<PathBuf> {
    let link = root.join(".git");
    let saved = |part: &Part| {
        part.entry(link.strip_prefix(&part.root).ok()?)?
            .value
            .content()
    };
    let hash = parts.iter().find_map(saved)?.in_vault()?;
    let git_dir = gix::discover::parse::gitdir(&vault.read(&hash).ok()?).ok()?;
    Some(resolve(&root.join(git_dir)))
}

/// Makes an object store of what the part has and the repository has lost, and has the repository read from it.
fn gather_lost_objects(
    repo: &mut Repo,
    part: &Part,
    ids: &[&str],
    vault: &Vault,
) -> Result<Option<tempfile::TempDir>> {
    let mut tags = Vec::new();
    for commit in ids.iter().filter_map(|id| commit::find(repo, id)) {
        tags.extend(commit::lost_tags(repo, commit)?);
    }
    let objects = part.stakes.archive.iter().filter_map(|entry| {
        Some((
            entry.path.strip_prefix("objects").ok()?,
            entry.value.content()?,
        ))
    });
    let own = repo.common_dir.join("objects");
    let all: Vec<_> = objects.collect();
    // A pack is of use only with its index, so one missing file brings its siblings along.
    let missing: BTreeSet<_> = all
        .iter()
        .filter(|(path, _)| !own.join(path).exists())
        .map(|(path, _)| path.with_extension(""))
        .collect();
    if missing.is_empty() && tags.is_empty() {
        return Ok(None);
    }
    drop(vault.enter()?);
    let store = tempfile::tempdir_in(vault.staging())?;
    for (path, content) in all
        .into_iter()
        .filter(|(path, _)| missing.contains(&path.with_extension("")))
    {
        let (Content::Vault(hash), link) = (content, store.path().join(path)) else {
            continue;
        };
        vault
            .verify(&hash)
            .with_context(|| format!("its copy of git's {} is damaged", path.display()))?;
        fs::create_dir_all(link.parent().unwrap_or(store.path()))?;
        if !link.exists() {
            vault.link_to(&hash, &link)?;
        }
    }
    let pack = PackWriter::new(&store.path().join("pack"), repo.hash())?;
    tags.iter()
        .try_for_each(|text| pack.add(Kind::Tag, text).map(drop))?;
    pack.finish()?;
    fs::create_dir(store.path().join("info"))?;
    fs::write(store.path().join("info/alternates"), alternates_line(&own))?;
    let objects = gix::odb::at(store.path(), repo.hash())?;
    repo.read_objects_from(objects);
    Ok(Some(store))
}

impl Source {
    /// The object files that would give the repository something back, each with its place there.
    pub fn lost_object_files(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let (repo, Some(store)) = (&self.repo, &self.lost) else {
            return Ok(Vec::new());
        };
        let own = repo.common_dir.join("objects");
        let mut objects = gix::odb::at(&own, repo.hash())?;
        objects.refresh_never();
        let mut files = Vec::new();
        for (file, _) in disk::walk(store.path())?
            .into_iter()
            .filter(|(_, stat)| stat.is_file())
        {
            let path = file.strip_prefix(store.path())?;
            let is_needed = if path.starts_with("pack") {
                let index =
                    gix::odb::pack::index::File::at(file.with_extension("idx"), repo.hash());
                index.is_ok_and(|index| index.iter().any(|entry| !objects.exists(&entry.oid)))
            } else {
                ObjectId::from_hex(as_text(path).replace('/', "").as_bytes())
                    .is_ok_and(|id| !objects.exists(&id))
            };
            if is_needed {
                files.push((file.clone(), own.join(path)));
            }
        }
        // git finds a pack by its index, so that comes last.
        files.sort_by_key(|(file, _)| file.extension().is_some_and(|ending| ending == "idx"));
        Ok(files)
    }
}
