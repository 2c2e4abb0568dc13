//! Where a project's secret files are. Each look notes them, so that masking need not search.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};

use super::Secrets;
use crate::git::common_dir_of;
use crate::model::encoding::Text;
use crate::model::places::Places;
use crate::platform::disk;
use crate::platform::paths::key_of;

/// Looked for even in a folder that is too large to list.
const USUAL_NAMES: [&str; 4] = [".env", ".env.local", ".dev.vars", ".envrc"];
const MAX_LISTED: usize = 200;
const MAX_EARLIER: usize = 20;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    /// A hash of the paths and contents of all candidates. While it is the same, none is read again.
    digest: String,
    files: Vec<Version>,
    /// What the files held before, newest first.
    earlier: Vec<Version>,
}

#[serde_as]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    #[serde_as(as = "Text")]
    pub path: PathBuf,
    /// Its content in the vault, if it is there.
    #[serde_as(as = "Option<DisplayFromStr>")]
    pub saved: Option<blake3::Hash>,
}

pub fn folder(places: &Places) -> PathBuf {
    places.vault.join("secret-files")
}

impl Inventory {
    fn path(root: &Path, places: &Places) -> PathBuf {
        folder(places).join(key_of(root))
    }

    pub fn of(root: &Path, places: &Places) -> Self {
        let stored = std::fs::read(Self::path(root, places)).unwrap_or_default();
        serde_json::from_slice(&stored).unwrap_or_default()
    }

    /// `candidates` are the files of a look whose names may make them secret.
    pub fn update(
        root: &Path,
        mut candidates: Vec<Version>,
        secrets: &Secrets,
        places: &Places,
    ) -> io::Result<()> {
        let last = Self::of(root, places);
        let digest = blake3::hash(&serde_json::to_vec(&candidates)?)
            .to_hex()
            .to_string();
        let is_saved = |it: &Version| it.saved.is_some();
        let is_unchanged = digest == last.digest && candidates.iter().all(is_saved);
        let never_had_any = candidates.is_empty() && last.digest.is_empty();
        if is_unchanged || never_had_any {
            return Ok(());
        }
        candidates.retain(|it| secrets.kind_of(&it.path, places).is_some());
        let earlier = last.versions().cloned();
        let earlier = earlier.filter(|it| is_saved(it) && !candidates.contains(it));
        let inventory = Self {
            digest,
            earlier: earlier.take(MAX_EARLIER).collect(),
            files: candidates,
        };
        if inventory == last {
            return Ok(());
        }
        disk::folder_builder(0o700)
            .recursive(true)
            .create(folder(places))?;
        let mut file = tempfile::NamedTempFile::new_in(folder(places))?;
        io::Write::write_all(&mut file, &serde_json::to_vec(&inventory)?)?;
        file.persist(Self::path(root, places))?;
        Ok(())
    }

    /// Each version that a look has seen lately.
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.files.iter().chain(&self.earlier)
    }
}

/// The secret files that the last look found, and those now in the project's root and the call's
/// folder. Loaders also reach a `.env` above that folder, and the env files of the main worktree.
pub fn secret_files(secrets: &Secrets, places: &Places) -> BTreeSet<PathBuf> {
    let noted = Inventory::of(&places.project, places).files;
    let mut paths = BTreeSet::from_iter(noted.into_iter().map(|it| it.path));
    for folder in BTreeSet::from([&places.project, &places.cwd]) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let listed: Vec<_> = entries.take(MAX_LISTED).collect();
        if listed.len() == MAX_LISTED {
            paths.extend(USUAL_NAMES.map(|name| folder.join(name)));
        }
        paths.extend(listed.iter().map(|entry| entry.path()));
    }
    if let Some((common_dir, is_linked)) = common_dir_of(&places.project)
        && is_linked
    {
        let in_main_worktree = USUAL_NAMES.map(|name| common_dir.with_file_name(name));
        paths.extend(in_main_worktree.into_iter().filter(|it| it.is_file()));
    }
    let above = places.cwd.ancestors().map(|folder| folder.join(".env"));
    paths.extend(above.filter(|path| path.is_file()));
    paths.retain(|path| secrets.kind_of(path, places).is_some());
    paths
}
