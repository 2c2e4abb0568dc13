//! Reads one file, and keeps its content in the place where it belongs.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::time::Duration;

use blake3::Hash;
use gix::ObjectId;
use gix::objs::Kind;

use super::vault::CLONED_FROM;
use crate::git::Digest;
use crate::platform::disk::{self, Stat};
use crate::secrets::mask::Masker;
use crate::snapshot::git_write::ref_pack::RefPack;
use crate::snapshot::model::{Content, Value};
use crate::snapshot::progress::Progress;
use crate::snapshot::store::vault::{Batch, Vault};

/// A larger file goes to the vault, where it is streamed and swells no repository.
pub const LARGE: u64 = 32 << 20;
const LARGEST_BUFFERED: u64 = 1 << 20;
pub const ATTEMPTS: u32 = 4;

pub struct FileSaver<'a> {
    pub batch: Batch<'a>,
    pub progress: &'a Progress,
}

/// Where content goes that the snapshot's ref is to hold.
#[derive(Clone, Copy)]
pub struct RefStore<'a> {
    pub pack: &'a RefPack,
    pub hash: gix::hash::Kind,
    /// The vault gets the content too.
    pub with_copy: bool,
    /// Content with a value that it knows goes to the vault alone.
    pub masker: &'a Masker,
}

/// A value, and its blob if the content went both to the vault and to the repository.
pub type Kept = (Value, Option<ObjectId>);

/// Tells a file that cannot be read, which may be passed over, from a copy that cannot be written.
#[derive(Debug)]
pub enum Failure {
    Reading(io::Error),
    Writing(io::Error),
}

impl Failure {
    pub fn keeps_changing() -> Self {
        Self::Reading(io::Error::other("it keeps changing while it is read"))
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Reading(error) | Failure::Writing(error)) = failure;
        error
    }
}

impl<'a> FileSaver<'a> {
    pub fn new(vault: &'a Vault, progress: &'a Progress) -> Self {
        Self {
            batch: Batch::new(vault),
            progress,
        }
    }

    pub fn keep_in_vault(&self, file: &Path) -> io::Result<Value> {
        let Some(stat) = Stat::of(file)? else {
            return Ok(Value::Absent);
        };
        Ok(self.keep(file, &stat, None, None)?.0)
    }

    /// Content equal to `head_blob` is not copied. Other content goes to `store` if given, else to the vault.
    pub fn keep(
        &self,
        file: &Path,
        stat: &Stat,
        head_blob: Option<ObjectId>,
        store: Option<RefStore<'_>>,
    ) -> Result<Kept, Failure> {
        if stat.is_folder() {
            return Ok((Value::Folder { mode: stat.mode }, None));
        }
        if stat.is_link() {
            let target = std::fs::read_link(file).map_err(Failure::Reading)?;
            return Ok((Value::Link { target }, None));
        }
        if stat.size > CLONED_FROM
            && head_blob.is_none()
            && let Ok(kept) = self.keep_as_clone(file, stat)
        {
            return Ok(kept);
        }
        for attempt in 1..=ATTEMPTS {
            if let Some(kept) = self.keep_if_still(file, head_blob, store)? {
                return Ok(kept);
            }
            std::thread::sleep(Duration::from_millis(5) * attempt);
        }
        Err(Failure::keeps_changing())
    }

    pub fn keep_as_clone(&self, file: &Path, stat: &Stat) -> Result<Kept, Failure> {
        let name = self.batch.add_clone(file).map_err(Failure::Reading)?;
        let (mode, content) = (stat.mode, Content::Vault(name));
        Ok((Value::File { mode, content }, None))
    }

    /// None if the file changed meanwhile.
    fn keep_if_still(
        &self,
        path: &Path,
        head_blob: Option<ObjectId>,
        store: Option<RefStore<'_>>,
    ) -> Result<Option<Kept>, Failure> {
        self.progress.check().map_err(Failure::Reading)?;
        let (file, before) = disk::open(path).map_err(Failure::Reading)?;
        let source = OpenFile {
            file,
            before,
            progress: self.progress,
        };
        let store = store.filter(|_| before.size <= LARGE);
        let kept = if store.is_some() || before.size <= LARGEST_BUFFERED {
            let mut bytes = Vec::with_capacity(before.size as usize + 1);
            (source.stream().read_to_end(&mut bytes)).map_err(Failure::Reading)?;
            let is_whole = bytes.len() as u64 == before.size;
            if !is_whole || !source.still_starts_with(|| blake3::hash(&bytes))? {
                return Ok(None);
            }
            Some(
                self.keep_bytes(&bytes, head_blob, store)
                    .map_err(Failure::Writing)?,
            )
        } else {
            self.keep_large(&source, head_blob)?
                .map(|content| (content, None))
        };
        let mode = before.mode;
        Ok(kept.map(|(content, blob)| (Value::File { mode, content }, blob)))
    }

    fn keep_large(
        &self,
        source: &OpenFile<'_>,
        head_blob: Option<ObjectId>,
    ) -> Result<Option<Content>, Failure> {
        if let Some(id) = head_blob {
            let digest = source.digest(Some(id.kind()))?;
            if digest.git == head_blob {
                return Ok(source
                    .still_starts_with(|| digest.vault)?
                    .then_some(Content::Git(id)));
            }
            (&source.file).rewind().map_err(Failure::Reading)?;
        }
        let mut stream = FailureTracking {
            stream: source.stream(),
            has_failed: false,
        };
        match self.batch.add_sized(&mut stream, source.before.size) {
            Ok(hash) => Ok(source
                .still_starts_with(|| hash)?
                .then_some(Content::Vault(hash))),
            Err(error) if stream.has_failed => Err(Failure::Reading(error)),
            Err(error) => Err(Failure::Writing(error)),
        }
    }

    fn keep_bytes(
        &self,
        bytes: &[u8],
        head_blob: Option<ObjectId>,
        store: Option<RefStore<'_>>,
    ) -> io::Result<(Content, Option<ObjectId>)> {
        let hash = head_blob
            .map(|id| id.kind())
            .or(store.map(|store| store.hash));
        // Hashing fails only on a crafted SHA-1 collision, which the vault can hold.
        let id = hash.and_then(|hash| gix::objs::compute_hash(hash, Kind::Blob, bytes).ok());
        match (id, store) {
            (Some(id), _) if Some(id) == head_blob => Ok((Content::Git(id), None)),
            (Some(id), Some(store)) if store.masker.unpublishable_in(bytes).is_empty() => {
                store.pack.add_unless_kept(id, Kind::Blob, bytes)?;
                Ok(if store.with_copy {
                    (Content::Vault(self.batch.add(bytes)?), Some(id))
                } else {
                    (Content::Git(id), None)
                })
            }
            _ => Ok((Content::Vault(self.batch.add(bytes)?), None)),
        }
    }
}

/// An open file, read up to the length that it had at first.
struct OpenFile<'a> {
    file: File,
    before: Stat,
    progress: &'a Progress,
}

impl OpenFile<'_> {
    fn stream(&self) -> impl Read {
        self.progress.watch(&self.file).take(self.before.size)
    }

    fn digest(&self, git: Option<gix::hash::Kind>) -> Result<Digest, Failure> {
        (&self.file).rewind().map_err(Failure::Reading)?;
        Digest::of_stream(self.stream(), self.before.size, git).map_err(Failure::Reading)
    }

    /// Whether the file is unchanged, or has only grown, as a log does.
    fn still_starts_with(&self, read: impl FnOnce() -> Hash) -> Result<bool, Failure> {
        let now = Stat::of_open(&self.file).map_err(Failure::Reading)?;
        Ok(now == self.before
            || (now.size > self.before.size && self.digest(None)?.vault == read()))
    }
}

/// Remembers whether an error was the reader's.
struct FailureTracking<R> {
    stream: R,
    has_failed: bool,
}

impl<R: Read> Read for FailureTracking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream
            .read(buffer)
            .inspect_err(|_| self.has_failed = true)
    }
}
