//! All that guard has stored, in the vault and in repositories, and deleting it for good.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::git::Repo;
use crate::model::places::{Places, is_vault_linked};
use crate::model::text::quoted_path;
use crate::platform::OrLog;
use crate::platform::disk;
use crate::snapshot::git_write::reclaim;
use crate::snapshot::git_write::ref_edits::id_of;
use crate::snapshot::migration;
use crate::snapshot::store::vault::Vault;

const PATIENCE: Duration = Duration::from_secs(30);

/// All that any release has put in the vault's folder. A config may lie there too.
const OWN_NAMES: [&str; 12] = [
    "locks",
    "v3",
    "v2",
    "blobs",
    "snapshots",
    "pins",
    "sessions",
    "masks",
    "secret-files",
    "env.lock",
    "log.jsonl",
    "log.1.jsonl",
];

pub struct Stored {
    /// Its folder and its size, if anything of guard's is there.
    pub vault: Option<(PathBuf, u64)>,
    /// The repositories that have refs or packs of guard's, with their snapshots' ids.
    pub refs: Vec<(Repo, BTreeSet<String>)>,
    /// In words: where refs may be that cannot be found.
    pub out_of_reach: Vec<String>,
    /// Where guard has worked.
    pub projects: BTreeSet<PathBuf>,
}

impl Stored {
    /// It finds the repositories that the vault names, and the one at hand.
    pub fn find(places: &Places) -> Self {
        let vault = Vault::of(places);
        migration::run(&vault).or_log();
        let mut out_of_reach = Vec::new();
        let operations = vault.operations().unwrap_or_else(|error| {
            out_of_reach.push(format!(
                "any refs in other repositories, since the vault cannot be read: {error:#}"
            ));
            Vec::new()
        });
        let mut has_refs = BTreeMap::new();
        for operation in &operations {
            for folder in operation
                .before
                .iter()
                .filter_map(|part| part.repository.clone())
            {
                *has_refs.entry(folder).or_default() |= operation.has_ref;
            }
        }
        has_refs.entry(places.project.clone()).or_default();
        let mut refs = BTreeMap::new();
        for (folder, has_refs) in has_refs {
            match with_snapshot_ids(&folder) {
                Ok((_, ids)) if ids.is_empty() => {}
                Ok((repo, ids)) => _ = refs.insert(repo.common_dir.clone(), (repo, ids)),
                Err(_) if has_refs => out_of_reach.push(format!(
                    "any refs of the repository that was at {}: purge again where it is now",
                    folder.display()
                )),
                Err(_) => {}
            }
        }
        let is_used = OWN_NAMES.iter().any(|name| vault.root.join(name).exists());
        Self {
            vault: is_used.then(|| (vault.root.clone(), vault.size().unwrap_or_default())),
            refs: refs.into_values().collect(),
            out_of_reach,
            projects: operations.into_iter().map(|it| it.project).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.vault.is_none() && self.refs.is_empty()
    }

    /// Returns what is left, in words. The vault goes last, since only it knows the repositories.
    pub fn purge(&self, places: &Places) -> Result<Vec<String>> {
        let vault = Vault::of(places);
        let alone = vault.enter_alone(PATIENCE)?;
        let alone = alone.context("another guard is using the vault: try again")?;
        let mut left = Vec::new();
        for (repo, ids) in &self.refs {
            let folder = repo.common_dir.display();
            let own_packs = reclaim::sizes(repo)?;
            let was_repacked = ids.iter().any(|id| !own_packs.contains_key(id));
            let ids = ids.iter().map(String::as_str).collect();
            reclaim::remove_for_good(repo, &ids, PATIENCE).with_context(|| {
                format!("the vault is kept, since the refs in {folder} cannot be removed")
            })?;
            if was_repacked || !reclaim::sizes(repo)?.is_empty() {
                left.push(format!(
                    "copies of your files in git's own packs. It drops them in time, or at once with: git -C {} gc --prune=now",
                    quoted_path(&repo.common_dir)
                ));
            }
        }
        // Windows removes no file that is open.
        drop(alone);
        for path in OWN_NAMES.map(|name| vault.root.join(name)) {
            disk::remove_tree(&path)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        if !disk::list(&vault.root)?.is_empty() {
            left.push(format!(
                "{}, for what is not guard's in it",
                vault.root.display()
            ));
        } else if !is_vault_linked() {
            fs::remove_dir(&vault.root)?;
        }
        Ok(left)
    }
}

fn with_snapshot_ids(folder: &Path) -> Result<(Repo, BTreeSet<String>)> {
    let repo = Repo::at(folder)?;
    let names = repo.snapshot_ids()?;
    let of_refs = names.iter().map(|name| id_of(name).to_owned());
    let ids = of_refs.chain(reclaim::sizes(&repo)?.into_keys()).collect();
    Ok((repo, ids))
}
