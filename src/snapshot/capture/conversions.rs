//! Drafts the clean files whose bytes are not their blob's, as under `eol=crlf`, LFS or another filter.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use gix::bstr::ByteSlice;
use gix::index::{Entry, State};

use super::draft::{Draft, Need};
use super::scan::WorktreeScan;
use crate::git::as_path;
use crate::git::conversion::Conversion;
use crate::platform::OrLog;
use crate::platform::disk::Stat;
use crate::snapshot::model::Content;
use crate::snapshot::store::vault::{Vault, read_json};

/// A cache by the digest of one folder's clean index entries. It has the position and the
/// conversion of each entry that is not converted in the repository's usual way.
type Unusual = BTreeMap<String, Vec<(usize, Conversion)>>;

/// The state must be whole, and have no clean file yet.
pub fn add_converted(draft: &mut Draft, scan: &WorktreeScan) -> Result<()> {
    let repo = draft.repo()?;
    if !draft.relies_on_git || repo.is_bare() || !repo.may_convert()? {
        return Ok(());
    }
    draft.state()?.crlf = repo.checks_out_crlf();
    let usual = if repo.checks_out_crlf() {
        Conversion::Crlf
    } else {
        Conversion::None
    };
    let (vault, index) = (Vault::of(draft.capture.places), repo.index()?);
    let note = vault.note(&repo.root, "conversions");
    let old: Unusual = read_json(&note).unwrap_or_default();

    let mut runs = Vec::from_iter(scan.survey.clean.iter().map(|it| it.positions.clone()));
    runs.sort_by_key(|run| run.start);
    // The survey has read these, and found their blobs' very bytes.
    let touched: HashSet<&Path> = scan.survey.touched.iter().map(AsRef::as_ref).collect();
    let path_of = |entry: &Entry| as_path(entry.path(index));
    let (mut clean, mut unusual) = (Vec::new(), Vec::new());
    for entry in runs.into_iter().flat_map(|run| &index.entries()[run]) {
        if touched.is_empty() || !touched.contains(path_of(entry)) {
            clean.push(entry);
        } else if usual != Conversion::None {
            unusual.push((entry, Conversion::None));
        }
    }

    let (mut new, mut is_rewritten) = (Unusual::new(), None);
    let folder_of = |entry: &Entry| entry.path(index).rsplit_once_str("/").map(|it| it.0);
    for group in clean.chunk_by(|a, b| folder_of(a) == folder_of(b)) {
        let key = key_of(group, index, usual);
        let mut conversion_of = |entry: &Entry| {
            let is_rewritten = match &mut is_rewritten {
                Some(test) => test,
                None => is_rewritten.insert(repo.rewrite_test()?),
            };
            repo.conversion_of(entry, is_rewritten(path_of(entry))?, usual)
        };
        // An LFS object can go while its file stays as it is.
        let is_lasting = |known: &&Vec<(usize, Conversion)>| {
            let mut in_lfs = known
                .iter()
                .filter(|it| it.1 == Conversion::Lfs)
                .filter_map(|it| group.get(it.0));
            in_lfs.all(|entry| {
                repo.conversion_of(entry, true, usual)
                    .is_ok_and(|it| it == Conversion::Lfs)
            })
        };
        let found = match old.get(&key).filter(is_lasting) {
            Some(cached) => cached.clone(),
            None => {
                let mut found = Vec::new();
                for (at, entry) in group.iter().enumerate() {
                    let conversion = conversion_of(entry)?;
                    if conversion != usual {
                        found.push((at, conversion));
                    }
                }
                found
            }
        };
        unusual.extend(
            found
                .iter()
                .filter_map(|(at, it)| Some((*group.get(*at)?, *it))),
        );
        new.insert(key, found);
    }
    if new != old {
        vault.replace(&note, &serde_json::to_vec(&new)?).or_log();
    }

    for (entry, conversion) in unusual
        .into_iter()
        .filter(|it| !scan.staged.contains(path_of(it.0)))
    {
        let path = path_of(entry);
        let pending = draft.add(path, Stat::of(&repo.root.join(path))?, Need::Extra);
        pending.held = match conversion {
            Conversion::None => Some(Content::Git(entry.id)),
            Conversion::Crlf => Some(Content::Crlf(entry.id)),
            Conversion::Lfs => Some(Content::Lfs(entry.id)),
            Conversion::Other | Conversion::Stripped => None,
        };
        if conversion != Conversion::None {
            pending.head_blob = None;
        }
        if conversion == Conversion::Stripped {
            pending.clean = None;
        }
    }
    Ok(())
}

/// A clean file has the status that its index entry records, so the key needs no `lstat`.
fn key_of(entries: &[&Entry], index: &State, usual: Conversion) -> String {
    let mut bytes = vec![usual as u8];
    for entry in entries {
        let stat = &entry.stat;
        bytes.extend_from_slice(entry.path(index));
        bytes.extend_from_slice(entry.id.as_bytes());
        for number in [stat.size, stat.ino, stat.mtime.secs, stat.mtime.nsecs] {
            bytes.extend_from_slice(&number.to_le_bytes());
        }
    }
    blake3::hash(&bytes).to_hex()[..24].to_owned()
}
