//! New content on its way into the vault. Large content is cut where its own bytes say, so that
//! two versions share all the pieces that did not change.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use blake3::Hash;
use fastcdc::v2020::{MASKS, cut};
use rayon::prelude::*;
use tempfile::TempPath;

use super::Vault;
use crate::platform::disk::{self, if_present};
use crate::platform::threads::side_by_side;

const LARGEST_WHOLE: usize = 128 << 10;
/// How much of a stream is in memory at once, twice over. It holds two of the largest pieces.
const WINDOW: usize = 8 << 20;
pub const LARGEST_TEXT: usize = 64 << 10;
const LONGEST_LIST: usize = 60;
const DISK_BLOCK: u64 = 4096;

pub struct Batch<'a> {
    pub(super) vault: &'a Vault,
    /// By the path that each will have.
    staged: Mutex<HashMap<PathBuf, Staged>>,
    growth: AtomicU64,
}

struct Staged {
    file: TempPath,
    replaces_damage: bool,
}

impl<'a> Batch<'a> {
    /// The caller has entered the vault.
    pub fn new(vault: &'a Vault) -> Self {
        Self {
            vault,
            staged: Mutex::default(),
            growth: AtomicU64::new(0),
        }
    }

    pub fn add(&self, bytes: &[u8]) -> io::Result<Hash> {
        match bytes.len() {
            ..=LARGEST_WHOLE => self.add_whole(bytes),
            size => self.add_sized(bytes, size as u64),
        }
    }

    /// For content whose size is not known beforehand.
    pub fn add_stream(&self, stream: impl Read) -> io::Result<Hash> {
        self.add_sized(stream, 64 << 20)
    }

    /// `size` only sets the size of the pieces: a file has about a thousand.
    pub fn add_sized(&self, mut stream: impl Read, size: u64) -> io::Result<Hash> {
        let average = (size / 1024).next_power_of_two().clamp(32 << 10, 1 << 20) as usize;
        let (mut whole, mut hashes) = (blake3::Hasher::new(), Vec::new());
        let mut ready = Vec::<u8>::new();
        let mut ready_cuts = Vec::<Range<usize>>::new();
        let (mut window, mut is_over) = (Vec::new(), false);
        while !(is_over && ready_cuts.is_empty()) {
            let store = || -> io::Result<Vec<Hash>> {
                let pieces = ready_cuts.par_iter().map(|cut| &ready[cut.clone()]);
                pieces.map(|piece| self.add_whole(piece)).collect()
            };
            // One window is stored while the next is read and cut.
            let (stored, cuts) = side_by_side(store, || {
                let (start, room) = (window.len(), WINDOW - window.len());
                window.reserve_exact(room.min(size as usize + 1));
                is_over = stream.by_ref().take(room as u64).read_to_end(&mut window)? < room;
                whole.update(&window[start..]);
                io::Result::Ok(pieces_of(&window, average))
            });
            let mut cuts = cuts?;
            hashes.extend(stored?);
            // The window's end is no place to cut, so its last piece starts the next one.
            let carried = cuts.pop_if(|_| !is_over).unwrap_or_default();
            ready.clear();
            ready.extend_from_slice(&window[carried]);
            std::mem::swap(&mut ready, &mut window);
            ready_cuts = cuts;
        }
        self.add_list(whole.finalize(), hashes)
    }

    /// Cuts only between lines, so that each piece can be read by itself. None but the last is under `least` bytes.
    pub fn add_text(&self, text: &[u8], least: usize) -> io::Result<Hash> {
        let (mut hashes, mut start, mut end) = (Vec::new(), 0, 0);
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            end += line.len();
            let length = end - start;
            let is_cut = length >= LARGEST_TEXT
                || (length >= least && crc32fast::hash(line).is_multiple_of(12));
            if is_cut || end == text.len() {
                hashes.push(self.add_whole(&text[start..end])?);
                start = end;
            }
        }
        self.add_list(blake3::hash(text), hashes)
    }

    /// Takes in a file that no one will ever write to, without copying it.
    pub fn adopt(&self, file: &Path) -> io::Result<Hash> {
        let hash = blake3::Hasher::new()
            .update_reader(disk::open(file)?.0)?
            .finalize();
        let path = self.vault.object_path(&hash);
        if self.vault.verify(&hash).is_err() {
            let link = tempfile::Builder::new()
                .make_in(self.vault.staging(), |link| fs::hard_link(file, link));
            match link {
                Ok(link) => self.stage(path, link.into_temp_path(), true),
                Err(_) => return self.add_stream(disk::open(file)?.0),
            }
        }
        Ok(hash)
    }

    fn add_whole(&self, bytes: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(bytes);
        self.put(self.vault.object_path(&hash), bytes)
            .map(|()| hash)
    }

    /// A long list is cut into lists too, or it would be most of what a small change costs.
    fn add_list(&self, name: Hash, mut pieces: Vec<Hash>) -> io::Result<Hash> {
        let text = |pieces: &[Hash]| -> String {
            pieces.iter().map(|piece| format!("{piece}\n")).collect()
        };
        while pieces.len() > LONGEST_LIST {
            let mut length = 0;
            let groups = pieces.split_inclusive(|piece| {
                length += 1;
                let is_last = length == LONGEST_LIST || (length > 8 && piece.as_bytes()[0] < 12);
                if is_last {
                    length = 0;
                }
                is_last
            });
            let add_group = |group| {
                let text = text(group);
                // A name of its own kind, or a file with this very text would be taken for it.
                let name = blake3::derive_key("guard list of pieces", text.as_bytes()).into();
                self.put(self.vault.list_path(&name), text.as_bytes())
                    .map(|()| name)
            };
            pieces = groups.map(add_group).collect::<io::Result<_>>()?;
        }
        match pieces[..] {
            [] => self.add_whole(&[]),
            [only] => Ok(only),
            _ => {
                let (path, text) = (self.vault.list_path(&name), text(&pieces));
                // The same content may be there already, cut at other places.
                let is_other = fs::read(&path).is_ok_and(|stored| stored != text.as_bytes());
                if !(is_other && self.vault.verify(&name).is_ok()) {
                    self.put(path, text.as_bytes())?;
                }
                Ok(name)
            }
        }
    }

    pub(super) fn put(&self, path: PathBuf, bytes: &[u8]) -> io::Result<()> {
        if self
            .staged
            .lock()
            .expect("no holder panics")
            .contains_key(&path)
        {
            return Ok(());
        }
        // Comparing, and not only looking, keeps what a crash damaged from spoiling new snapshots.
        let stored = if_present(fs::read(&path))?;
        if stored.as_deref() != Some(bytes) {
            let mut file = tempfile::NamedTempFile::new_in(self.vault.staging())?;
            file.as_file_mut().write_all(bytes)?;
            let disk_use = (bytes.len() as u64).next_multiple_of(DISK_BLOCK);
            self.growth.fetch_add(disk_use, Ordering::Relaxed);
            self.stage(path, file.into_temp_path(), stored.is_some());
        }
        Ok(())
    }

    pub(super) fn stage(&self, path: PathBuf, file: TempPath, replaces_damage: bool) {
        let staged = Staged {
            file,
            replaces_damage,
        };
        self.staged
            .lock()
            .expect("no holder panics")
            .insert(path, staged);
    }

    /// Gives the content its names. Only [`Vault::sync`] makes it outlast a crash.
    pub fn commit(self) -> io::Result<()> {
        for (path, staged) in self.staged.into_inner().expect("no holder panics") {
            // Another guard may have synced its copy by now, so that one stays.
            let persist = |file: TempPath| {
                if staged.replaces_damage {
                    file.persist(&path)
                } else {
                    file.persist_noclobber(&path)
                }
            };
            let persisted = persist(staged.file).or_else(|failed| {
                let _ = disk::folder_builder(0o700).create(path.parent().unwrap_or(&path));
                persist(failed.path)
            });
            match persisted.map_err(io::Error::from) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        self.vault.note_growth(self.growth.into_inner());
        Ok(())
    }
}

/// `FastCDC::new` would link libm for a logarithm, and every hook call would have to load that.
fn pieces_of(bytes: &[u8], average: usize) -> Vec<Range<usize>> {
    let [strict, lax] = [average.ilog2() + 1, average.ilog2() - 1].map(|bits| MASKS[bits as usize]);
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < bytes.len() {
        let (least, most) = (average / 2, average * 4);
        let (_, length) = cut(
            &bytes[start..],
            least,
            average,
            most,
            strict,
            lax,
            strict << 1,
            lax << 1,
        );
        pieces.push(start..start + length);
        start += length;
    }
    pieces
}
