//! Holds drafts to the configured size before anything is copied.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::objs::FindHeader;

use super::draft::{Capture, Draft, EntryList, Need, Pending};
use super::known::Fact;
use crate::config::Limits;
use crate::model::text::{self, path_from};
use crate::platform::disk::Stat;
use crate::snapshot::sqlite;
use crate::snapshot::store::saver::LARGE;

const MOST_IGNORED: u64 = 1 << 30;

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

pub fn is_precious(file: &Path, capture: &Capture<'_>) -> bool {
    sqlite::is_named_like_a_database(file) || capture.secrets.may_be_secret(file, capture.places)
}

/// What is at stake comes first, then uncommitted work, then secrets and databases, then the rest,
/// each from small to large. Large files come last, so that one never costs the others their cover.
pub fn rank(file: &Path, pending: &Pending, capture: &Capture<'_>) -> impl Ord + use<> {
    let class =
        u8::from(pending.is_ignored) + u8::from(pending.is_ignored && !is_precious(file, capture));
    (
        Reverse(pending.need),
        pending.cost() > LARGE,
        class,
        pending.size(),
    )
}

/// Each file and link, with the position of its draft.
fn files_of<'d>(
    drafts: &'d [Draft],
) -> impl Iterator<Item = (usize, &'d (EntryList, PathBuf), &'d Pending)> {
    let all = drafts.iter().enumerate().flat_map(|(at, draft)| {
        draft
            .pending
            .iter()
            .map(move |(key, pending)| (at, key, pending))
    });
    all.filter(|(_, _, pending)| pending.stat.is_some_and(|stat| !stat.is_folder()))
}

/// Fails if the required files are over a limit. Returns their number and bytes.
fn check_required(drafts: &[Draft], capture: &Capture<'_>) -> Result<(u64, u64)> {
    let files = || files_of(drafts).filter(|(_, _, pending)| pending.need == Need::Required);
    let (number, bytes) = (
        files().count(),
        files().map(|(_, _, pending)| pending.cost()).sum(),
    );
    if let Some(cause) = excess(number as u64, bytes, capture.limits)
        && let Some((at, (list, path), _)) = files().max_by_key(|(_, _, pending)| pending.cost())
    {
        let largest = path_from(&capture.places.project, &drafts[at].location(*list, path));
        bail!(
            "{} in {} (the largest is {largest}) is {cause}",
            text::bytes(bytes),
            text::count(number, "file")
        );
    }
    Ok((number as u64, bytes))
}

/// Finds what needs no copy, and leaves out what is not to be read now.
fn recall(draft: &mut Draft) -> Result<()> {
    let (mut pending, mut dropped) = (std::mem::take(&mut draft.pending), Vec::new());
    for ((list, path), pending) in &mut pending {
        let Some(stat) = pending.stat.filter(Stat::is_file) else {
            continue;
        };
        let is_extra = pending.need == Need::Extra;
        if is_extra && draft.is_watched && *list == EntryList::Files {
            pending.saved = draft.known().recall(path, &stat);
        }
        let size_of = |id: &gix::oid| Some(draft.repo.as_ref()?.objects.try_header(id).ok()??.size);
        let will_be_read = pending.saved.is_none() || draft.wants_ref;
        pending
            .known
            .take_if(|id| !will_be_read || size_of(id) != Some(stat.size));
        let is_large = draft.is_watched && pending.cost() > LARGE;
        let cause = if !is_extra {
            continue;
        } else if stat.is_placeholder && pending.saved.is_none() {
            "it is only in the cloud".to_owned()
        } else if is_large && !draft.capture.is_thorough {
            format!("over {}, and so saved only at prompts", text::bytes(LARGE))
        } else if is_large
            && !draft.capture.has_required
            && draft.known().recalls(path, Fact::TakesTooLong)
        {
            "it takes too long to save".to_owned()
        } else {
            continue;
        };
        dropped.push(((*list, path.clone()), cause));
    }
    draft.pending = pending;
    dropped
        .into_iter()
        .try_for_each(|(key, cause)| draft.drop_pending(&key, cause))
}

/// Fails if what is required is over a limit. Of the rest it keeps what fits.
pub fn enforce(drafts: &mut [Draft], capture: &Capture<'_>) -> Result<()> {
    drafts.iter_mut().try_for_each(recall)?;
    let (mut number, mut bytes) = check_required(drafts, capture)?;
    let mut rest: Vec<_> = files_of(drafts)
        .filter(|(_, _, pending)| pending.need < Need::Required)
        .collect();
    let ignored_size = |pending: &Pending| {
        if pending.is_ignored && pending.need == Need::Extra {
            pending.size()
        } else {
            0
        }
    };
    let total =
        |of: &dyn Fn(&Pending) -> u64| rest.iter().map(|(_, _, pending)| of(pending)).sum::<u64>();
    if excess(
        number + rest.len() as u64,
        bytes + total(&Pending::cost),
        capture.limits,
    )
    .is_none()
        && total(&ignored_size) <= MOST_IGNORED
    {
        return Ok(());
    }
    rest.sort_by_cached_key(|(at, (list, path), pending)| {
        rank(&drafts[*at].location(*list, path), pending, capture)
    });
    let (mut dropped, mut ignored) = (Vec::new(), 0);
    for (at, key, pending) in rest {
        let too_much_ignored = || {
            (ignored + ignored_size(pending) > MOST_IGNORED).then(|| {
                format!(
                    "over the {} of ignored files that guard keeps of a project",
                    text::bytes(MOST_IGNORED)
                )
            })
        };
        match excess(number + 1, bytes + pending.cost(), capture.limits).or_else(too_much_ignored) {
            Some(cause) => dropped.push((at, key.clone(), cause)),
            None => {
                (number, bytes, ignored) = (
                    number + 1,
                    bytes + pending.cost(),
                    ignored + ignored_size(pending),
                )
            }
        }
    }
    dropped
        .into_iter()
        .try_for_each(|(at, key, cause)| drafts[at].drop_pending(&key, cause))
}
