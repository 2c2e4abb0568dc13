//! Every header in one file, so that a listing need not open each manifest. It is only a cache.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::Vault;
use crate::snapshot::manifest::{Header, json_line};

impl Vault {
    fn catalog(&self) -> PathBuf {
        self.root.join("catalog.jsonl")
    }

    /// The readable headers, newest first.
    pub fn headers(&self) -> Result<Vec<Header>> {
        let mut unseen: HashSet<String> = self.ids()?.into_iter().collect();
        let catalog = fs::read(self.catalog()).unwrap_or_default();
        let lines = catalog.rsplit_str("\n");
        let listed = lines.filter_map(|line| serde_json::from_slice::<Header>(line).ok());
        let mut headers: Vec<_> = listed.filter(|header| unseen.remove(&header.id)).collect();
        headers.extend(unseen.iter().filter_map(|id| self.read_header(id)));
        headers.sort_by_key(|header| std::cmp::Reverse(header.time));
        Ok(headers)
    }

    fn read_header(&self, id: &str) -> Option<Header> {
        let file = BufReader::new(File::open(self.manifest_path(id)).ok()?);
        Header::decode(&file.split(b'\n').next()?.ok()?).ok()
    }

    pub(super) fn add_to_catalog(&self, header: &Header) {
        let file = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(self.catalog());
        if let (Ok(mut file), Ok(line)) = (file, json_line(header)) {
            let _ = file.write_all(&line);
        }
    }

    /// Drops the lines of snapshots that are gone.
    pub fn compact_catalog(&self) -> Result<()> {
        let lines = self
            .headers()?
            .iter()
            .rev()
            .map(json_line)
            .collect::<Result<Vec<_>>>()?;
        let mut file = tempfile::NamedTempFile::new_in(self.staging())?;
        file.write_all(&lines.concat())?;
        file.persist(self.catalog())?;
        Ok(())
    }
}
