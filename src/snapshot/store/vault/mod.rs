//! The private store in the user's data folder: manifests, and content by its hash.
//!
//! Each format has a folder of its own, so that an older guard finds nothing of it to prune.

mod batch;
mod catalog;
mod clones;
mod objects;
mod seeking;
mod states;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};

pub use batch::Batch;
pub use clones::{CLONED_FROM, identity_of, is_clone, is_clone_of};
pub use objects::Object;
pub use states::parse_lines;

use crate::model::places::Places;
use crate::platform::disk::{self, OpenFolder, Stat, if_present, lock_within};
use crate::platform::paths::key_of;
use crate::platform::{OrLog, clock};
use crate::snapshot::model::{Attachment, Content, Snapshot};

const MANIFEST_ENDING: &str = ".jsonl";
const FOLDERS: [&str; 7] = [
    "objects",
    "snapshots",
    "mirrors",
    "notes",
    "calls",
    "unfinished",
    "staging",
];

#[derive(Clone)]
pub struct Vault {
    pub root: PathBuf,
    /// What merges have made. It reads like stored content, and is stored only with the revert that writes it.
    made: Arc<Mutex<HashMap<blake3::Hash, Arc<[u8]>>>>,
}

impl Vault {
    pub fn of(places: &Places) -> Self {
        Self {
            root: places.vault.clone(),
            made: Arc::default(),
        }
    }

    /// Gives bytes a name that this vault's readers know, without writing anything.
    pub fn hold(&self, bytes: Vec<u8>) -> Content {
        let hash = blake3::hash(&bytes);
        self.made
            .lock()
            .expect("no holder panics")
            .insert(hash, bytes.into());
        Content::Vault(hash)
    }

    pub fn held(&self, content: Content) -> Option<Arc<[u8]>> {
        let hash = content.in_vault()?;
        self.made
            .lock()
            .expect("no holder panics")
            .get(&hash)
            .cloned()
    }

    pub fn folder(&self, name: impl AsRef<Path>) -> PathBuf {
        // With room for an object's name, which is added for each read.
        let mut path = PathBuf::with_capacity(self.root.as_os_str().len() + 96);
        path.extend([&*self.root, Path::new("v3"), name.as_ref()]);
        path
    }

    /// Makes the vault if need be. No content is removed while the returned file is open.
    pub fn enter(&self) -> Result<File> {
        let enter = || {
            if !self.staging().is_dir() {
                for folder in [self.pin("")]
                    .into_iter()
                    .chain(FOLDERS.map(|name| self.folder(name)))
                {
                    disk::folder_builder(0o700).recursive(true).create(folder)?;
                }
                disk::flush(&[self.folder(""), self.root.clone()])?;
            }
            if Stat::of(&self.root)?.is_some_and(|root| root.mode & 0o077 != 0) {
                disk::set_mode(&self.root, 0o700)?;
            }
            let in_use = self.lock_file("in-use")?;
            in_use.lock_shared()?;
            io::Result::Ok(in_use)
        };
        enter().with_context(|| format!("cannot use the vault at {}", self.root.display()))
    }

    /// Keeps every other guard out, if none is in within `patience`.
    pub fn enter_alone(&self, patience: Duration) -> Result<Option<File>> {
        drop(self.enter()?);
        Ok(lock_within(self.lock_file("in-use")?, patience))
    }

    pub fn lock_file(&self, name: &str) -> io::Result<File> {
        let mut options = disk::private_options();
        options
            .read(true)
            .write(true)
            .create(true)
            .open(self.folder(name))
    }

    pub fn staging(&self) -> PathBuf {
        self.folder("staging")
    }

    pub fn pin(&self, id: &str) -> PathBuf {
        self.root.join("pins").join(id)
    }

    /// A file of notes about a project or a conversation, which can be lost without harm.
    pub fn note(&self, owner: impl AsRef<Path>, subject: &str) -> PathBuf {
        self.folder("notes")
            .join(format!("{}.{subject}", key_of(owner.as_ref())))
    }

    /// Replaces a file in one step, without syncing it.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.staging())?;
        file.as_file_mut().write_all(bytes)?;
        // ext4 answers a rename over a file with a write to disk.
        if_present(disk::remove_file(path))?;
        Ok(file.persist(path).map(drop)?)
    }

    pub fn replace_json(&self, path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
        self.replace(path, &serde_json::to_vec(value)?)
    }

    /// For what can be lost without harm.
    #[track_caller]
    pub fn append(&self, path: &Path, bytes: &[u8]) {
        let file = open_to_append(path);
        file.and_then(|mut file| file.write_all(bytes)).or_log();
    }

    /// Higher than any before it. It follows the clock when that is ahead, so losing the counter loses little.
    pub fn next_number(&self) -> u64 {
        self.number_above(clock::now().as_microsecond().unsigned_abs())
    }

    pub fn number_above(&self, floor: u64) -> u64 {
        let mut number = floor + 1;
        let mut count = || {
            let (mut file, mut last) = (self.lock_file("counter")?, [0; 8]);
            file.lock()?;
            if file.read(&mut last)? == last.len() {
                number = number.max(u64::from_le_bytes(last).saturating_add(1));
            }
            file.rewind()?;
            file.write_all(&number.to_le_bytes())
        };
        count().or_log();
        number
    }

    /// A file that is there for as long as a revert has writes left to do.
    pub fn unfinished_mark(&self, id: &str) -> PathBuf {
        self.folder("unfinished").join(id)
    }

    pub fn unfinished_reverts(&self) -> Vec<String> {
        let names = disk::list(&self.folder("unfinished")).unwrap_or_default();
        names
            .into_iter()
            .filter_map(|name| name.into_string().ok())
            .collect()
    }

    pub fn manifest_path(&self, id: &str) -> PathBuf {
        self.folder("snapshots")
            .join(format!("{id}{MANIFEST_ENDING}"))
    }

    /// Each manifest's id and path.
    pub fn manifests(&self) -> Result<Vec<(String, PathBuf)>> {
        let with_path = |id: String| (id.clone(), self.manifest_path(&id));
        Ok(self.ids()?.into_iter().map(with_path).collect())
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        if let Some(folder) = if_present(OpenFolder::at(&self.folder("snapshots")))? {
            folder.list(|name| {
                let id = str::from_utf8(name)
                    .ok()
                    .and_then(|it| it.strip_suffix(MANIFEST_ENDING));
                ids.extend(id.map(str::to_owned));
            })?;
        }
        Ok(ids)
    }

    pub fn load(&self, id: &str) -> Result<Option<Snapshot>> {
        let mut snapshot = self.load_grouped(id)?;
        if let Some(snapshot) = &mut snapshot {
            self.ungroup(&mut snapshot.parts)?;
        }
        Ok(snapshot)
    }

    /// It leaves the entries of groups unread.
    pub fn load_grouped(&self, id: &str) -> Result<Option<Snapshot>> {
        let Some(mut snapshot) = self.load_without_state(id)? else {
            return Ok(None);
        };
        let states = self.grouped_parts(&snapshot.operation.before)?;
        for (part, state) in snapshot.parts.iter_mut().zip(states) {
            let stakes = std::mem::replace(part, state).stakes;
            part.stakes = stakes;
        }
        Ok(Some(snapshot))
    }

    /// Its parts have only their roots, repositories and stakes.
    pub fn load_without_state(&self, id: &str) -> Result<Option<Snapshot>> {
        let bytes = if_present(fs::read(self.manifest_path(id)))?;
        bytes.map(|bytes| Snapshot::decode(&bytes)).transpose()
    }

    /// The snapshot exists from here on, and is on disk with all that is at stake in it.
    /// Its files' content must have been committed.
    pub fn store(&self, snapshot: &mut Snapshot) -> Result<()> {
        let batch = Batch::new(self);
        snapshot.operation.before = batch.add_state(&mut snapshot.parts)?;
        batch.commit()?;
        self.store_synced(snapshot, [])
    }

    /// For a snapshot whose state is stored. `also` is content to sync that is not at stake.
    pub fn store_synced(
        &self,
        snapshot: &Snapshot,
        also: impl IntoIterator<Item = Content>,
    ) -> Result<()> {
        let Snapshot { operation, parts } = snapshot;
        let at_stake = parts.iter().flat_map(|part| {
            let files = part.files.iter().filter(|entry| part.is_at_stake(entry));
            let in_progress = part.git.iter().flat_map(|state| &state.in_progress);
            let entries = files.chain(in_progress).chain(&part.stakes.archive);
            let hashes = entries.filter_map(|entry| entry.value.in_vault());
            hashes.filter(|hash| !part.stakes.in_ref.contains_key(hash))
        });
        let attached = operation.attachments.iter().flat_map(Attachment::contents);
        let others = attached.chain(also).filter_map(Content::in_vault);
        let mut texts = Vec::from_iter(operation.texts());
        for stored in &operation.before {
            texts.extend(self.groups(stored)?.iter().map(|group| group.files));
        }
        self.sync(texts.into_iter().chain(at_stake).chain(others))?;
        self.write_manifest(snapshot, disk::sync)?;
        Ok(disk::flush(&[self.folder("snapshots")])?)
    }

    /// For a checkpoint that holds no loss, which a crash may take.
    pub fn store_unsynced(&self, snapshot: &Snapshot) -> Result<()> {
        self.write_manifest(snapshot, |_| Ok(()))
    }

    fn write_manifest(
        &self,
        snapshot: &Snapshot,
        settle: fn(&File) -> io::Result<()>,
    ) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.staging())?;
        file.as_file_mut().write_all(&snapshot.encode()?)?;
        settle(file.as_file())?;
        file.persist(self.manifest_path(&snapshot.operation.id))
            .map_err(io::Error::from)?;
        self.add_to_catalog([&snapshot.operation]);
        Ok(())
    }

    /// Fails, with the cause, if the vault takes nothing more.
    pub fn check_writable(&self) -> Result<()> {
        let _in_use = self.enter()?;
        let written =
            tempfile::tempfile_in(self.staging()).and_then(|mut file| file.write_all(&[1; 8192]));
        written.context("cannot write to the vault")
    }

    /// The disk that the vault's files take, but for those that a project shares.
    pub fn size(&self) -> Result<u64> {
        let mirrors = self.folder("mirrors");
        let files = disk::walk(&self.root)?.into_iter();
        let own = files.filter(|(path, stat)| {
            stat.is_file()
                && (stat.links == 1 || !path.starts_with(&mirrors))
                && !Self::is_shared_clone(path)
        });
        Ok(own.map(|(_, stat)| stat.disk_use).sum())
    }

    /// What the last pruning measured, and all that was added since.
    pub fn size_estimate(&self) -> u64 {
        sum_of_lines(&self.folder("size"))
    }

    pub fn note_growth(&self, bytes: u64) {
        if bytes > 0 {
            self.append(&self.folder("size"), format!("{bytes}\n").as_bytes());
        }
    }

    pub fn note_size(&self, bytes: u64) -> io::Result<()> {
        self.replace(&self.folder("size"), format!("{bytes}\n").as_bytes())
    }
}

fn open_to_append(path: &Path) -> io::Result<File> {
    disk::private_options().append(true).create(true).open(path)
}

/// What [`Vault::replace_json`] wrote. None if the file is missing or damaged.
pub fn read_json<T: serde::de::DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

pub fn sum_of_lines(file: &Path) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines().flat_map(str::parse::<u64>).sum()
}
