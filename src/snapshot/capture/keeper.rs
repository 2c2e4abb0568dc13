//! Reads one file, and keeps its content in the place where it belongs.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use gix::ObjectId;
use gix::objs::{Exists, Kind};

use crate::disk::{self, Digest, Stat};
use crate::snapshot::manifest::{Content, Node};
use crate::snapshot::pace::Pace;
use crate::snapshot::pack::PackWriter;
use crate::snapshot::vault::Batch;

/// A larger file goes to the vault, where it is streamed or reflinked and swells no repository.
const LARGEST_IN_REPOSITORY: u64 = 32 << 20;
const LARGEST_BUFFERED: u64 = 4 << 20;
const ATTEMPTS: u32 = 4;

pub struct Keeper<'a> {
    pub batch: Batch<'a>,
    pub pace: &'a Pace,
}

/// The repository as a home for new content.
#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub pack: &'a PackWriter,
    pub objects: &'a gix::odb::HandleArc,
    pub hash: gix::hash::Kind,
}

/// Tells a file that cannot be read, which may be passed over, from a copy that cannot be written.
#[derive(Debug)]
pub enum Failure {
    Reading(io::Error),
    Writing(io::Error),
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Reading(error) | Failure::Writing(error)) = failure;
        error
    }
}

impl Keeper<'_> {
    pub fn keep_in_vault(&self, file: &Path) -> io::Result<Node> {
        let Some(stat) = Stat::of(file)? else {
            return Ok(Node::Absent);
        };
        Ok(self.keep(file, &stat, None, None)?)
    }

    /// Content equal to `known` is not copied. Other content goes to `store` if given, else to the vault.
    pub fn keep(
        &self,
        file: &Path,
        stat: &Stat,
        known: Option<ObjectId>,
        store: Option<Store<'_>>,
    ) -> Result<Node, Failure> {
        if stat.is_folder() {
            return Ok(Node::Folder { mode: stat.mode });
        }
        if stat.is_link() {
            return Ok(Node::Link {
                target: std::fs::read_link(file).map_err(Failure::Reading)?,
            });
        }
        for attempt in 1..=ATTEMPTS {
            if let Some(node) = self.keep_if_still(file, known, store)? {
                return Ok(node);
            }
            std::thread::sleep(Duration::from_millis(5) * attempt);
        }
        Err(Failure::Reading(io::Error::other(
            "it keeps changing while it is read",
        )))
    }

    /// None if the file changed meanwhile.
    fn keep_if_still(
        &self,
        path: &Path,
        known: Option<ObjectId>,
        store: Option<Store<'_>>,
    ) -> Result<Option<Node>, Failure> {
        let (mut file, before) = disk::open(path).map_err(Failure::Reading)?;
        let is_still =
            |file: &std::fs::File| Stat::of_open(file).is_ok_and(|after| after == before);
        let store = store.filter(|_| before.size <= LARGEST_IN_REPOSITORY);
        let content = if store.is_some() || before.size <= LARGEST_BUFFERED {
            let mut bytes = Vec::with_capacity(before.size as usize + 1);
            self.pace
                .watch(&file)
                .take(before.size + 1)
                .read_to_end(&mut bytes)
                .map_err(Failure::Reading)?;
            if bytes.len() as u64 != before.size || !is_still(&file) {
                return Ok(None);
            }
            self.keep_bytes(&bytes, known, store)
                .map_err(Failure::Writing)?
        } else {
            let stream = self.pace.watch(&file).take(before.size);
            let digest = Digest::of_stream(stream, before.size, known.map(|id| id.kind()))
                .map_err(Failure::Reading)?;
            let content = match digest.git.filter(|id| Some(*id) == known) {
                Some(id) => Content::Git(id),
                None if !is_still(&file) => return Ok(None),
                None => Content::Vault(
                    self.batch
                        .add_large(path, &mut file, digest.vault, self.pace)
                        .map_err(Failure::Writing)?,
                ),
            };
            if !is_still(&file) {
                return Ok(None);
            }
            content
        };
        Ok(Some(Node::File {
            mode: before.mode,
            content,
        }))
    }

    fn keep_bytes(
        &self,
        bytes: &[u8],
        known: Option<ObjectId>,
        store: Option<Store<'_>>,
    ) -> io::Result<Content> {
        let hash = known.map(|id| id.kind()).or(store.map(|store| store.hash));
        // Hashing fails only on a crafted SHA-1 collision, which the vault can hold.
        match (
            hash.and_then(|hash| gix::objs::compute_hash(hash, Kind::Blob, bytes).ok()),
            store,
        ) {
            (Some(id), _) if Some(id) == known => Ok(Content::Git(id)),
            (Some(id), Some(store)) => {
                if !store.objects.exists(&id) {
                    store.pack.add_as(id, Kind::Blob, bytes)?;
                }
                Ok(Content::Git(id))
            }
            _ => self.batch.add(bytes).map(Content::Vault),
        }
    }
}
