//! Reads the rows of a SQLite file, as <https://sqlite.org/fileformat2.html> lays it out.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};

const DAMAGED: &str = "it is damaged";
const WAL_HEADER: u64 = 32;
const FRAME_HEADER: usize = 24;

pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// A field's type and its bytes. Type 0 is NULL.
pub type Field<'a> = (u64, &'a [u8]);

pub struct Pages {
    file: Box<dyn Source>,
    wal: Option<Box<dyn Source>>,
    /// Where the `-wal` has a page's last committed version.
    logged: HashMap<u32, u64>,
    size: usize,
    /// Of each page, less what an extension reserves.
    usable: usize,
    /// More reads than pages mean that they lead in a circle.
    most_reads: u64,
}

fn number(bytes: &[u8], at: usize, length: usize) -> Result<usize> {
    let digits = bytes.get(at..at + length).context(DAMAGED)?;
    Ok(digits.iter().fold(0, |sum, it| sum << 8 | usize::from(*it)))
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for at in 0..9 {
        let next = *bytes.split_off_first().context(DAMAGED)?;
        value = if at == 8 {
            value << 8 | u64::from(next)
        } else {
            value << 7 | u64::from(next & 0x7f)
        };
        if next < 0x80 {
            break;
        }
    }
    Ok(value)
}

/// Each committed page of a `-wal`, by its number, with where its bytes start.
pub fn committed_pages(wal: impl Read) -> io::Result<HashMap<u32, u64>> {
    let word = |bytes: &[u8]| u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
    let (mut wal, mut header) = (io::BufReader::new(wal), [0; WAL_HEADER as usize]);
    let (mut pending, mut committed, mut end) = (Vec::new(), HashMap::new(), WAL_HEADER);
    if wal.read_exact(&mut header).is_err() {
        return Ok(committed);
    }
    let mut frame = vec![0; FRAME_HEADER + word(&header[8..]).min(65_536) as usize];
    // A frame with another salt is left over from before the log began again.
    while wal.read_exact(&mut frame).is_ok() && frame[8..16] == header[16..24] {
        pending.push((word(&frame), end + FRAME_HEADER as u64));
        end += frame.len() as u64;
        let pages_at_commit = word(&frame[4..]);
        if pages_at_commit > 0 {
            committed.extend(pending.drain(..));
        }
        if pages_at_commit > 0 && committed.len() > pages_at_commit as usize {
            committed.retain(|position, _| *position <= pages_at_commit);
        }
    }
    Ok(committed)
}

impl Pages {
    pub fn new(mut file: Box<dyn Source>, mut wal: Option<Box<dyn Source>>) -> Result<Self> {
        let mut header = [0; 100];
        file.read_exact(&mut header)?;
        ensure!(
            header.starts_with(b"SQLite format 3\0"),
            "it is no SQLite database"
        );
        ensure!(header[59] <= 1, "its text is UTF-16");
        let size = match number(&header, 16, 2)? {
            1 => 65_536,
            size @ 512.. => size,
            _ => bail!(DAMAGED),
        };
        let logged = wal
            .as_mut()
            .map(committed_pages)
            .transpose()?
            .unwrap_or_default();
        let most_reads = file.seek(SeekFrom::End(0))? / size as u64 + logged.len() as u64;
        Ok(Self {
            file,
            wal,
            logged,
            size,
            usable: size - usize::from(header[20]),
            most_reads,
        })
    }

    fn page(&mut self, position: usize, reads: &mut u64) -> Result<Vec<u8>> {
        *reads += 1;
        ensure!(position > 0 && *reads <= self.most_reads, DAMAGED);
        let (source, start) = match self
            .wal
            .as_mut()
            .zip(self.logged.get(&u32::try_from(position)?))
        {
            Some((wal, start)) => (wal, *start),
            None => (&mut self.file, (position as u64 - 1) * self.size as u64),
        };
        let mut page = vec![0; self.size];
        source.seek(SeekFrom::Start(start))?;
        source.read_exact(&mut page)?;
        Ok(page)
    }

    pub fn is_empty(&mut self, root: usize) -> Result<bool> {
        let page = self.page(root, &mut 0)?;
        Ok(page[0] & 8 != 0 && number(&page, 3, 2)? == 0)
    }

    /// Visits each row of the tree at `root`, in no order, with its rowid if it has one.
    pub fn rows(&mut self, root: usize, mut visit: impl FnMut(u64, &[Field<'_>])) -> Result<()> {
        let (mut queue, mut reads) = (vec![root], 0);
        while let Some(position) = queue.pop() {
            let page = self.page(position, &mut reads)?;
            let start = if position == 1 { 100 } else { 0 };
            ensure!(matches!(page[start], 2 | 5 | 10 | 13), DAMAGED);
            let (is_leaf, has_rowids) = (page[start] & 8 != 0, page[start] & 1 != 0);
            if !is_leaf {
                queue.push(number(&page, start + 8, 4)?);
            }
            let pointers = start + if is_leaf { 8 } else { 12 };
            for cell in 0..number(&page, start + 3, 2)? {
                let mut cell = page
                    .get(number(&page, pointers + 2 * cell, 2)?..)
                    .context(DAMAGED)?;
                if !is_leaf {
                    queue.push(number(cell, 0, 4)?);
                    cell = &cell[4..];
                }
                if is_leaf || !has_rowids {
                    let length = usize::try_from(varint(&mut cell)?)?;
                    let rowid = if has_rowids { varint(&mut cell)? } else { 0 };
                    visit(
                        rowid,
                        &fields(&self.payload(cell, length, has_rowids, &mut reads)?)?,
                    );
                }
            }
        }
        Ok(())
    }

    /// What does not fit in a cell goes on in a chain of pages.
    fn payload(
        &mut self,
        cell: &[u8],
        length: usize,
        has_rowids: bool,
        reads: &mut u64,
    ) -> Result<Vec<u8>> {
        let share = |parts: usize| (self.usable - 12) * parts / 255 - 23;
        let least = share(32);
        let most = if has_rowids {
            self.usable - 35
        } else {
            share(64)
        };
        let local = if length <= most {
            length
        } else {
            let with_full_pages = least + (length - least) % (self.usable - 4);
            if with_full_pages <= most {
                with_full_pages
            } else {
                least
            }
        };
        let mut bytes = cell.get(..local).context(DAMAGED)?.to_vec();
        let mut next = if local < length {
            number(cell, local, 4)?
        } else {
            0
        };
        while bytes.len() < length {
            let page = self.page(next, reads)?;
            next = number(&page, 0, 4)?;
            bytes.extend_from_slice(&page[4..self.usable.min(4 + length - bytes.len())]);
        }
        Ok(bytes)
    }
}

fn fields(record: &[u8]) -> Result<Vec<Field<'_>>> {
    let mut rest = record;
    let end = usize::try_from(varint(&mut rest)?)?;
    let mut types = record
        .get(record.len() - rest.len()..end)
        .context(DAMAGED)?;
    let (mut values, mut fields) = (&record[end..], Vec::new());
    while !types.is_empty() {
        let kind = varint(&mut types)?;
        let length = match kind {
            1..=4 => kind,
            5 => 6,
            6 | 7 => 8,
            12.. => (kind - 12) / 2,
            _ => 0,
        };
        fields.push((
            kind,
            values
                .split_off(..usize::try_from(length)?)
                .context(DAMAGED)?,
        ));
    }
    Ok(fields)
}
