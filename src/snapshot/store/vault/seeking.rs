//! Reads stored content at any place, without copying it first.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use blake3::Hash;

use super::{Object, Vault};

pub struct Seeking {
    vault: Vault,
    /// Each whole piece, with where it ends.
    pieces: Vec<(Hash, u64)>,
    open: Option<(usize, File)>,
    position: u64,
}

impl Vault {
    pub fn open_seeking(&self, hash: &Hash) -> io::Result<Seeking> {
        let (mut ahead, mut pieces, mut end) = (vec![*hash], Vec::new(), 0);
        while let Some(hash) = ahead.pop() {
            match self.object(&hash)? {
                Object::Pieces(inner) => ahead.extend(inner.into_iter().rev()),
                Object::Whole(file) => {
                    end += file.metadata()?.len();
                    pieces.push((hash, end));
                }
            }
        }
        Ok(Seeking {
            vault: self.clone(),
            pieces,
            open: None,
            position: 0,
        })
    }
}

impl Read for Seeking {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self
            .pieces
            .partition_point(|(_, end)| *end <= self.position);
        let Some((hash, _)) = self.pieces.get(at) else {
            return Ok(0);
        };
        let mut file = match self.open.take().filter(|(open, _)| *open == at) {
            Some((_, file)) => file,
            None => match self.vault.object(hash)? {
                Object::Whole(file) => file,
                Object::Pieces(_) => return Err(io::ErrorKind::InvalidData.into()),
            },
        };
        let start = self.pieces[..at].last().map_or(0, |(_, end)| *end);
        file.seek(SeekFrom::Start(self.position - start))?;
        let length = file.read(buffer)?;
        self.position += length as u64;
        self.open = Some((at, file));
        Ok(length)
    }
}

impl Seek for Seeking {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self
                .pieces
                .last()
                .map_or(0, |(_, end)| *end)
                .checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
