//! How the bytes of a file that git calls clean come from its blob.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::index::Entry;
use gix::objs::{FindExt, FindHeader};
use serde::{Deserialize, Serialize};

use super::{Digest, Repo, as_path};
use crate::platform::disk::Stat;

const LARGEST_POINTER: u64 = 1024;
const LARGEST_TEXT: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conversion {
    None,
    Crlf,
    Lfs,
    /// Nothing that git has gives these bytes without running a filter.
    Other,
    /// The same, and the filter left git less than the file has, so the rest is uncommitted work.
    Stripped,
}

/// As git does, it leaves alone what is binary or has a CR already.
pub fn with_crlf(blob: &[u8]) -> Cow<'_, [u8]> {
    if blob.find_byteset(b"\0\r").is_some() || !blob.contains(&b'\n') {
        return Cow::Borrowed(blob);
    }
    Cow::Owned(blob.replace("\n", "\r\n"))
}

/// The SHA-256 of the content that an LFS pointer stands for.
pub fn lfs_id(pointer: &[u8]) -> Option<&str> {
    let id = pointer
        .lines()
        .find_map(|line| line.strip_prefix(b"oid sha256:"))?;
    let is_id = id.len() == 64 && id.iter().all(u8::is_ascii_hexdigit);
    id.to_str().ok().filter(|_| is_id)
}

pub fn lfs_object(common_dir: &Path, id: &str) -> PathBuf {
    common_dir
        .join("lfs/objects")
        .join(&id[..2])
        .join(&id[2..4])
        .join(id)
}

impl Repo {
    pub fn checks_out_crlf(&self) -> bool {
        self.is_enabled("core.autocrlf") == Some(true)
    }

    /// `usual` is the answer wherever it gives the file's bytes.
    pub fn conversion_of(
        &self,
        entry: &Entry,
        is_filtered: bool,
        usual: Conversion,
    ) -> Result<Conversion> {
        // A partial clone lacks some blobs, and fetches them when it needs them.
        let Some(blob_size) = self.objects.try_header(&entry.id)?.map(|it| it.size) else {
            return Ok(usual);
        };
        if !is_filtered && usual == Conversion::None && blob_size as u32 == entry.stat.size {
            return Ok(usual);
        }
        let file = self.root.join(as_path(entry.path(self.index()?)));
        let Some(stat) = Stat::of(&file)?.filter(|stat| !stat.is_placeholder) else {
            return Ok(usual);
        };
        let mut buffer = Vec::new();
        let blob = if blob_size <= LARGEST_TEXT {
            Some(self.objects.find_blob(&entry.id, &mut buffer)?.data)
        } else {
            None
        };
        let pointer = blob.filter(|_| is_filtered && blob_size < LARGEST_POINTER);
        if let Some(id) = pointer.and_then(lfs_id)
            && Stat::of(&lfs_object(&self.common_dir, id))?.is_some_and(|it| it.size == stat.size)
        {
            return Ok(Conversion::Lfs);
        }
        let converted = blob.map(with_crlf);
        let has_blob =
            || Digest::of(&file, &stat, Some(self.hash())).is_ok_and(|it| it.git == Some(entry.id));
        if stat.size == blob_size && (!is_filtered || has_blob()) {
            let is_unconverted = matches!(converted, Some(Cow::Borrowed(_)));
            return Ok(if is_unconverted {
                usual
            } else {
                Conversion::None
            });
        }
        let is_crlf = converted.is_some_and(|bytes| {
            bytes.len() as u64 == stat.size && std::fs::read(&file).is_ok_and(|it| it == *bytes)
        });
        Ok(if is_crlf {
            Conversion::Crlf
        } else if is_filtered
            && stat.size > blob_size
            && self.filter_test()?(as_path(entry.path(self.index()?)))?
        {
            Conversion::Stripped
        } else {
            Conversion::Other
        })
    }
}
