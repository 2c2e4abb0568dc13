//! Reads content by its hash. It is one file, a clone, or a list of pieces that may be lists in turn.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use blake3::Hash;

use super::Vault;
use crate::platform::disk::{self, OpenFolder, Stat, if_present};
use crate::platform::paths::as_bytes;

pub const LIST_ENDING: &str = "list";
/// A run of zeros this long becomes a hole.
const BLOCK: usize = 16 << 10;
/// Room for a record or a piece of a state, so that one read takes it all.
const USUAL_TEXT: usize = 8 << 10;

pub enum Object {
    Whole(File),
    Pieces(Vec<Hash>),
}

impl Object {
    /// Of a whole object. Empty for a list.
    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(USUAL_TEXT);
        if let Self::Whole(file) = self {
            // A bare file would first be asked for its size and position.
            file.take(u64::MAX).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }
}

fn fanned_out(mut folder: PathBuf, hash: &Hash) -> PathBuf {
    let hex = hash.to_hex();
    folder.reserve(hex.len() + 4);
    folder.extend([&hex[..2], hex.as_str()]);
    folder
}

fn damaged(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

impl Vault {
    pub fn object_path(&self, hash: &Hash) -> PathBuf {
        fanned_out(self.folder("objects"), hash)
    }

    pub fn list_path(&self, hash: &Hash) -> PathBuf {
        self.object_path(hash).with_extension(LIST_ENDING)
    }

    fn locate(&self, hash: &Hash) -> io::Result<(PathBuf, Object)> {
        let whole = self.object_path(hash);
        if let Some(file) = if_present(File::open(&whole))? {
            return Ok((whole, Object::Whole(file)));
        }
        let list = self.list_path(hash);
        if let Some(text) = if_present(fs::read_to_string(&list))? {
            let pieces = text
                .lines()
                .map(Hash::from_hex)
                .collect::<Result<Vec<_>, _>>();
            let pieces = pieces.ok().filter(|pieces| !pieces.is_empty());
            let pieces = pieces.ok_or_else(|| damaged("its list of pieces is damaged"))?;
            return Ok((list, Object::Pieces(pieces)));
        }
        let clone = self.clone_path(hash);
        if let Some(file) = if_present(File::open(&clone))? {
            return Ok((clone, Object::Whole(file)));
        }
        Err(io::Error::new(
            io::ErrorKind::NotFound,
            "the vault has lost its content",
        ))
    }

    pub fn object(&self, hash: &Hash) -> io::Result<Object> {
        Ok(self.locate(hash)?.1)
    }

    /// The content as it is stored. Only [`Vault::read`] and [`Vault::verify`] check it.
    pub fn open(&self, hash: &Hash) -> impl Read + Send + use<> {
        Stream {
            vault: self.clone(),
            current: None,
            ahead: vec![*hash],
        }
    }

    pub fn read(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(USUAL_TEXT);
        self.open(hash).read_to_end(&mut bytes)?;
        check(blake3::hash(&bytes), hash).map(|()| bytes)
    }

    /// Returns the content's size. A clone has no hash to be checked by.
    pub fn verify(&self, hash: &Hash) -> io::Result<u64> {
        if super::is_clone(hash) {
            return self.size_of(hash);
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.open(hash))?;
        check(hasher.finalize(), hash).map(|()| hasher.count())
    }

    /// The size of the content, going by the files that hold it.
    pub fn size_of(&self, hash: &Hash) -> io::Result<u64> {
        if let Some(stat) = Stat::of(&self.object_path(hash))? {
            return Ok(stat.size);
        }
        match self.object(hash)? {
            Object::Whole(file) => Ok(file.metadata()?.len()),
            Object::Pieces(pieces) => pieces.iter().map(|piece| self.size_of(piece)).sum(),
        }
    }

    /// [`Vault::size_of`] for many hashes, with the way to their folder walked once.
    pub fn sizes(&self) -> impl Fn(&Hash) -> io::Result<u64> + use<> {
        let (vault, objects) = (self.clone(), OpenFolder::at(&self.folder("objects")).ok());
        move |hash| {
            let path = fanned_out(PathBuf::new(), hash);
            let whole = objects
                .as_ref()
                .and_then(|it| it.stat(&as_bytes(&path)).ok());
            whole.map_or_else(|| vault.size_of(hash), |stat| Ok(stat.size))
        }
    }

    /// Makes a new file of the content, readable only by its owner, and sparse where it has zeros.
    pub fn copy_to(&self, hash: &Hash, path: &Path) -> io::Result<File> {
        if self.clone_to(hash, path) {
            return File::options().write(true).open(path);
        }
        let (mut file, mut stream) = (disk::create_private(path)?, self.open(hash));
        let (mut buffer, mut ends_in_hole) = (Vec::new(), false);
        let is_hole = |block: &[u8]| block == [0; BLOCK];
        loop {
            buffer.clear();
            if stream
                .by_ref()
                .take(64 * BLOCK as u64)
                .read_to_end(&mut buffer)?
                == 0
            {
                break;
            }
            let blocks = Vec::from_iter(buffer.chunks(BLOCK).map(is_hole));
            let mut rest = &buffer[..];
            for run in blocks.chunk_by(|a, b| a == b) {
                let (bytes, later) = rest.split_at(rest.len().min(run.len() * BLOCK));
                rest = later;
                ends_in_hole = run[0];
                if ends_in_hole {
                    file.seek_relative(bytes.len() as i64)?
                } else {
                    file.write_all(bytes)?
                }
            }
        }
        if ends_in_hole {
            let length = file.stream_position()?;
            file.set_len(length)?;
        }
        Ok(file)
    }

    /// Like [`Vault::copy_to`], for a file that is only read. It costs nothing for a whole object.
    pub fn link_to(&self, hash: &Hash, path: &Path) -> io::Result<()> {
        match self.locate(hash)? {
            (file, Object::Whole(_)) if fs::hard_link(&file, path).is_ok() => Ok(()),
            _ => self.copy_to(hash, path).map(drop),
        }
    }

    /// Writes this content through to the disk, with the names that lead to it.
    pub fn sync(&self, hashes: impl IntoIterator<Item = Hash>) -> io::Result<()> {
        let (mut queue, mut seen) = (Vec::from_iter(hashes), HashSet::new());
        let (mut files, mut folders) = (Vec::new(), BTreeSet::from([self.folder("objects")]));
        while let Some(hash) = queue.pop() {
            if seen.insert(hash) {
                let (file, object) = self.locate(&hash)?;
                if let Object::Pieces(pieces) = object {
                    queue.extend(pieces);
                }
                folders.extend(file.parent().map(Path::to_owned));
                files.push(file);
            }
        }
        files.extend(folders);
        disk::flush(&files)
    }
}

fn check(found: Hash, expected: &Hash) -> io::Result<()> {
    (found == *expected)
        .then_some(())
        .ok_or_else(|| damaged("the stored content does not match its hash"))
}

struct Stream {
    vault: Vault,
    current: Option<File>,
    /// The next piece is last.
    ahead: Vec<Hash>,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(file) = &mut self.current {
                match file.read(buffer)? {
                    0 if !buffer.is_empty() => self.current = None,
                    length => return Ok(length),
                }
            }
            let Some(hash) = self.ahead.pop() else {
                return Ok(0);
            };
            match self.vault.object(&hash)? {
                Object::Whole(file) => self.current = Some(file),
                Object::Pieces(pieces) => self.ahead.extend(pieces.into_iter().rev()),
            }
        }
    }
}
