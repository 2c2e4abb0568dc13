//! Reads content, wherever it is kept.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::objs::{FindExt, Kind};

use super::mirror::Mirror;
use super::vault::{Vault, identity_of, is_clone, is_clone_of};
use crate::git::conversion::{lfs_id, lfs_object, with_crlf};
use crate::git::{Digest, Repo, merge};
use crate::platform::disk::{self, Stat};
use crate::snapshot::model::{Content, Part, Value};

/// A larger file is not compared, searched or merged.
pub const LARGEST_IN_MEMORY: u64 = 64 << 20;
const MISMATCH: &str = "the stored content does not match its hash";

/// Each thread needs a clone of its own.
#[derive(Clone)]
pub struct Reader {
    vault: Vault,
    objects: Vec<gix::odb::HandleArc>,
    /// Where LFS objects may be.
    git_folders: Vec<PathBuf>,
    in_ref: Arc<HashMap<blake3::Hash, ObjectId>>,
}

impl Reader {
    pub fn new<'a>(vault: &Vault, repos: impl IntoIterator<Item = &'a Repo>) -> Self {
        let mut reader = Self {
            vault: vault.clone(),
            objects: Vec::new(),
            git_folders: Vec::new(),
            in_ref: Arc::default(),
        };
        for repo in repos {
            reader.objects.push(repo.objects.store().to_cache_arc());
            let mirrored = Mirror::of(vault, &repo.common_dir).git_dir();
            reader
                .git_folders
                .extend([repo.common_dir.clone(), mirrored]);
        }
        reader
    }

    /// Of content that a ref has too, only that copy is sure to have reached the disk.
    pub fn preferring_refs(mut self, parts: &[Part]) -> Self {
        self.in_ref = Arc::new(
            parts
                .iter()
                .flat_map(|part| part.stakes.in_ref.clone())
                .collect(),
        );
        self
    }

    /// Makes the clone for each thread.
    pub fn for_threads(&self) -> impl Fn() -> Self + Sync + use<> {
        let reader = Mutex::new(self.clone());
        move || reader.lock().expect("no holder panics").clone()
    }

    /// Whether a merge made it.
    pub fn is_made(&self, content: Content) -> bool {
        self.vault.held(content).is_some()
    }

    /// What a merge made, or a ref has a copy of.
    fn copy_elsewhere(&self, hash: blake3::Hash) -> Option<Vec<u8>> {
        if let Some(made) = self.vault.held(Content::Vault(hash)) {
            return Some(made.to_vec());
        }
        let bytes = self.blob(*self.in_ref.get(&hash)?).ok()?;
        (blake3::hash(&bytes) == hash).then_some(bytes)
    }

    pub fn open(&self, content: Content) -> Result<Box<dyn Read>> {
        let bytes = match content {
            Content::Vault(hash) => match self.copy_elsewhere(hash) {
                Some(bytes) => bytes,
                None => return Ok(Box::new(self.vault.open(&hash))),
            },
            Content::Git(id) => self.blob(id)?,
            Content::Crlf(id) => with_crlf(&self.blob(id)?).into_owned(),
            Content::Lfs(id) => return Ok(Box::new(self.lfs_file(&self.blob(id)?)?)),
        };
        Ok(Box::new(Cursor::new(bytes)))
    }

    pub fn bytes(&self, content: Content) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(content)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// None if it is binary, or too large to merge in memory.
    pub fn text(&self, content: Content) -> Result<Option<Vec<u8>>> {
        Ok(text_from(self.open(content)?)?)
    }

    /// The same for the same bytes, wherever they are, unless they are in a clone.
    pub fn hash(&self, content: Content) -> Result<blake3::Hash> {
        match content {
            Content::Vault(hash) => Ok(identity_of(hash)),
            _ => self.hash_by_reading(content),
        }
    }

    fn hash_by_reading(&self, content: Content) -> Result<blake3::Hash> {
        Ok(blake3::Hasher::new()
            .update_reader(self.open(content)?)?
            .finalize())
    }

    pub fn is_same(&self, one: Content, other: Content) -> bool {
        if one == other {
            return true;
        }
        // Two different blobs that are read in the same way give different bytes.
        if discriminant(&one) == discriminant(&other) && one.in_vault().is_none() {
            return false;
        }
        matches!((self.hash(one), self.hash(other)), (Ok(one), Ok(other)) if one == other)
    }

    fn is_digest_of(&self, stat: &Stat, digest: &Digest, content: Content) -> bool {
        match (content, digest.git) {
            (Content::Git(id), Some(found)) if id.kind() == found.kind() => id == found,
            (Content::Vault(name), _) if is_clone(&name) => {
                is_clone_of(&name, stat)
                    || (self
                        .vault
                        .size_of(&name)
                        .is_ok_and(|size| size == stat.size)
                        && self
                            .hash_by_reading(content)
                            .is_ok_and(|hash| hash == digest.vault))
            }
            _ => self.hash(content).is_ok_and(|hash| hash == digest.vault),
        }
    }

    /// Whether the file or link of this digest has the value's content.
    pub fn has_content(&self, stat: &Stat, digest: &Digest, value: &Value) -> bool {
        match value {
            Value::File { content, .. } => {
                stat.is_file() && self.is_digest_of(stat, digest, *content)
            }
            Value::Link { target } => {
                stat.is_link() && digest.vault == blake3::hash(&crate::git::as_bytes(target))
            }
            _ => false,
        }
    }

    /// Reads the file.
    pub fn is_in(&self, file: &Path, stat: &Stat, content: Content) -> bool {
        if content
            .in_vault()
            .is_some_and(|name| is_clone_of(&name, stat))
        {
            return true;
        }
        let kind = content.blob().map(|id| id.kind());
        stat.is_file()
            && !stat.is_placeholder
            && Digest::of(file, stat, kind)
                .is_ok_and(|digest| self.is_digest_of(stat, &digest, content))
    }

    /// Returns about the content's size.
    pub fn verify(&self, content: Content) -> Result<u64> {
        let id = match content {
            Content::Vault(hash) => match self.copy_elsewhere(hash) {
                Some(bytes) => return Ok(bytes.len() as u64),
                None => return Ok(self.vault.verify(&hash)?),
            },
            Content::Git(id) | Content::Crlf(id) | Content::Lfs(id) => id,
        };
        let blob = self.blob(id)?;
        ensure!(
            gix::objs::compute_hash(id.kind(), Kind::Blob, &blob)? == id,
            MISMATCH
        );
        if content != Content::Lfs(id) {
            return Ok(blob.len() as u64);
        }
        let mut hasher = gix::hash::io::Write::new(io::sink(), gix::hash::Kind::Sha256);
        let size = io::copy(&mut self.lfs_file(&blob)?, &mut hasher)?;
        ensure!(
            lfs_id(&blob) == Some(&hasher.hash.try_finalize()?.to_string()),
            MISMATCH
        );
        Ok(size)
    }

    /// Makes a new file of the content, readable only by its owner.
    pub fn copy_to(&self, content: Content, path: &Path) -> Result<File> {
        if let Some(hash) = content
            .in_vault()
            .filter(|it| !self.in_ref.contains_key(it) && !self.is_made(content))
        {
            return Ok(self.vault.copy_to(&hash, path)?);
        }
        let mut file = disk::create_private(path)?;
        io::copy(&mut self.open(content)?, &mut file)?;
        Ok(file)
    }

    fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        ensure!(
            !self.objects.is_empty(),
            "its content is in a repository that is gone"
        );
        let mut buffer = Vec::new();
        let mut stores = self
            .objects
            .iter()
            .filter(|it| it.store_ref().object_hash() == id.kind());
        let found = stores.find_map(|it| Some(it.find_blob(&id, &mut buffer).ok()?.data.to_vec()));
        found.context("git no longer has its content")
    }

    fn lfs_file(&self, pointer: &[u8]) -> Result<File> {
        let id = lfs_id(pointer).context("it is no LFS pointer")?;
        let found = self
            .git_folders
            .iter()
            .find_map(|folder| disk::open(&lfs_object(folder, id)).ok());
        Ok(found
            .context("LFS no longer has its content: try git lfs fetch")?
            .0)
    }
}

/// None if it is binary, or too large to merge in memory.
pub fn text_from(stream: impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    stream.take(LARGEST_IN_MEMORY + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes).filter(|it| it.len() as u64 <= LARGEST_IN_MEMORY && !merge::is_binary(it)))
}
