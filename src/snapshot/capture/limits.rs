//! Holds drafts to the configured size before anything is copied.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::draft::{Draft, Need, Pending, Shared, Shelf};
use crate::snapshot::Limits;
use crate::text::{self, path_from};

pub fn too_many_files(limits: &Limits) -> String {
    format!(
        "over the limit of {} a snapshot; snapshots.maxFiles in your guard config raises it",
        text::count(limits.max_files as usize, "file")
    )
}

fn excess(files: u64, bytes: u64, limits: &Limits) -> Option<String> {
    if files > limits.max_files {
        return Some(too_many_files(limits));
    }
    (bytes > limits.max_bytes).then(|| {
        format!(
            "over the limit of {} a snapshot; snapshots.maxBytes in your guard config raises it",
            text::bytes(limits.max_bytes)
        )
    })
}

/// Each file and link, with the position of its draft.
fn files_of(drafts: &[Draft]) -> impl Iterator<Item = (usize, &(Shelf, PathBuf), &Pending)> {
    let all = drafts.iter().enumerate().flat_map(|(at, draft)| {
        draft
            .pending
            .iter()
            .map(move |(key, pending)| (at, key, pending))
    });
    all.filter(|(_, _, pending)| pending.stat.is_some_and(|stat| !stat.is_folder()))
}

/// Fails unless all that is at stake fits.
pub fn check_all_fits(drafts: &[Draft], shared: &Shared<'_>) -> Result<()> {
    check(drafts, Need::Wanted, shared).map(drop)
}

/// Fails if the files of at least this need are over a limit. Returns their number and bytes.
fn check(drafts: &[Draft], need: Need, shared: &Shared<'_>) -> Result<(u64, u64)> {
    let limits = shared.setting.limits;
    let files = || files_of(drafts).filter(|(_, _, pending)| pending.need >= need);
    let (number, bytes) = (
        files().count(),
        files().map(|(_, _, pending)| pending.cost()).sum(),
    );
    if let Some(cause) = excess(number as u64, bytes, limits)
        && let Some((at, (shelf, path), _)) = files().max_by_key(|(_, _, pending)| pending.cost())
    {
        let largest = path_from(
            &shared.setting.places.project,
            &drafts[at].location(*shelf, path),
        );
        bail!(
            "{} in {} (the largest is {largest}) is {cause}",
            text::bytes(bytes),
            text::count(number, "file")
        );
    }
    Ok((number as u64, bytes))
}

/// Fails if what is required is over a limit. Of the rest it keeps what fits, the smallest first.
pub fn enforce(drafts: &mut [Draft], shared: &Shared<'_>) -> Result<()> {
    let (mut number, mut bytes) = check(drafts, Need::Required, shared)?;
    let mut rest: Vec<_> = files_of(drafts)
        .filter(|(_, _, pending)| pending.need < Need::Required)
        .collect();
    rest.sort_by_key(|(_, _, pending)| (std::cmp::Reverse(pending.need), pending.cost()));
    let mut dropped = Vec::new();
    for (at, key, pending) in rest {
        match excess(number + 1, bytes + pending.cost(), shared.setting.limits) {
            Some(cause) => dropped.push((at, key.clone(), pending.need, cause)),
            None => (number, bytes) = (number + 1, bytes + pending.cost()),
        }
    }
    for (at, key, need, cause) in dropped {
        let draft = &mut drafts[at];
        draft.give_up(&draft.location(key.0, &key.1), need, cause, shared)?;
        draft.pending.remove(&key);
    }
    Ok(())
}
