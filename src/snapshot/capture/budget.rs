//! Holds drafts to the configured size and to their time, before anything is copied.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::objs::FindHeader;

use super::draft::{Capture, Draft, Effort, EntryList, Need, Pending};
use super::known::Fact;
use crate::config::Limits;
use crate::model::places::Places;
use crate::model::rebuildable::{is_built, is_by_product};
use crate::model::text::{self, path_from};
use crate::platform::disk::Stat;
use crate::secrets::Secrets;
use crate::snapshot::context::SaveContext;
use crate::snapshot::sqlite;
use crate::snapshot::store::saver::LARGE;
use crate::snapshot::store::vault::CLONED_FROM;

/// The new build output that a look reads while a call waits.
const OUTPUT_FILES: usize = 500;
const OUTPUT_BYTES: u64 = 16 << 20;

/// What a file is to a person. The first is saved first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// git tracks it, or would.
    Work,
    /// A secret, a database, or what the config includes.
    Precious,
    HandMade,
    /// Build output and other by-products.
    Output,
    /// A large file in an output folder that may be a result, such as a trained model. It is saved
    /// last, but unlike output it is reported if it does not fit.
    LargeResult,
}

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

pub fn is_precious(file: &Path, secrets: &Secrets, places: &Places) -> bool {
    sqlite::is_named_like_a_database(file) || secrets.may_be_secret(file, places)
}

/// Gives the class of a path that git does not look after, on any thread.
pub fn classifier<'d>(draft: &'d Draft) -> impl Fn(&Path, Option<&Stat>) -> Class + Sync + 'd {
    let SaveContext {
        places,
        limits,
        secrets,
        ..
    } = draft.capture.context;
    let (root, is_ignored) = (&draft.root, draft.repo.is_some());
    move |path, stat| {
        let file = root.join(path);
        if is_precious(&file, secrets, places) || limits.selection.includes(&file, places) {
            Class::Precious
        } else if !is_by_product(path, is_ignored) {
            Class::HandMade
        } else if stat.is_some_and(|it| it.size > LARGE && !is_built(path, it.is_executable())) {
            Class::LargeResult
        } else {
            Class::Output
        }
    }
}

pub fn class_of(draft: &Draft, path: &Path, pending: &Pending) -> Class {
    if draft.is_unlisted(pending) {
        classifier(draft)(path, pending.stat.as_ref())
    } else {
        Class::Work
    }
}

/// What is at stake comes first, then each class from small to large. Large files come after all
/// but output, so that one never costs the others their cover. The files of a group stay together.
pub fn rank(draft: &Draft, path: &Path, pending: &Pending) -> impl Ord + use<> {
    let class = class_of(draft, path, pending);
    let size = if pending.is_grouped {
        1
    } else {
        pending.size()
    };
    (
        Reverse(pending.need),
        class >= Class::Output,
        pending.cost() > LARGE,
        class,
        size,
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
    let number = files().count();
    let bytes = files().map(|(_, _, pending)| pending.cost()).sum();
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

/// Marks the files that need no copy: the vault has them, HEAD may have them, or they can be cloned.
fn recall(draft: &mut Draft) {
    let mut pendings = std::mem::take(&mut draft.pending);
    for ((list, path), pending) in &mut pendings {
        let Some(stat) = pending.stat.filter(Stat::is_file) else {
            continue;
        };
        let is_of_files = *list == EntryList::Files;
        if pending.need == Need::Extra && draft.is_watched && is_of_files {
            pending.saved = draft.known().recall(path, &stat);
        }
        let size_of = |id: &gix::oid| Some(draft.repo.as_ref()?.objects.try_header(id).ok()??.size);
        let will_be_read = pending.saved.is_none() || draft.wants_ref;
        pending
            .head_blob
            .take_if(|id| !will_be_read || size_of(id) != Some(stat.size));
        if is_of_files && pending.cost() > CLONED_FROM.min(draft.capture.limits.max_bytes) {
            pending.is_cloned = draft.can_clone(path, &stat);
        }
    }
    draft.pending = pendings;
}

/// Leaves out what is not to be read now.
fn put_off(draft: &mut Draft) -> Result<()> {
    let (mut pendings, capture) = (std::mem::take(&mut draft.pending), draft.capture);
    let is_unread = |pending: &Pending| pending.need == Need::Extra && pending.saved.is_none();
    let in_cloud = pendings.extract_if(.., |_, it| {
        is_unread(it) && it.stat.is_some_and(|it| it.is_file() && it.is_placeholder)
    });
    for ((list, path), pending) in in_cloud {
        draft.fail(
            &draft.location(list, &path),
            &pending,
            "it is only in the cloud",
        )?;
    }
    let may_defer = draft.is_watched && capture.effort < Effort::Complete;
    let (mut files_left, mut bytes_left) = (OUTPUT_FILES, OUTPUT_BYTES);
    let deferred = pendings.extract_if(.., |(list, path), pending| {
        let cost = pending.cost();
        // What is over the limit would not be saved later either.
        let is_candidate = is_unread(pending) && (1..=capture.limits.max_bytes).contains(&cost);
        if !may_defer || !is_candidate || *list != EntryList::Files {
            return false;
        }
        if class_of(draft, path, pending) != Class::Output {
            let takes_too_long = |draft: &mut Draft| {
                capture.is_routine && draft.known().recalls(path, Fact::TakesTooLong)
            };
            return cost > LARGE && (takes_too_long(draft) || capture.effort == Effort::Light);
        }
        if draft.needed_now.iter().any(|it| path.starts_with(it)) {
            return false;
        }
        let fits = files_left > 0 && cost <= bytes_left;
        if fits {
            files_left -= 1;
            bytes_left -= cost;
        }
        !fits
    });
    let deferred = deferred
        .map(|((_, path), pending)| (path, pending))
        .collect();
    draft.defer(deferred);
    draft.pending = pendings;
    Ok(())
}

/// Fails if what is required is over a limit. Of the rest it keeps what fits.
pub fn enforce(drafts: &mut [Draft], capture: &Capture<'_>) -> Result<()> {
    drafts.iter_mut().for_each(recall);
    drafts.iter_mut().try_for_each(put_off)?;
    let (mut number, mut bytes) = check_required(drafts, capture)?;
    let mut rest: Vec<_> = files_of(drafts)
        .filter(|(_, _, pending)| pending.need < Need::Required)
        .collect();
    let cost: u64 = rest.iter().map(|(_, _, pending)| pending.cost()).sum();
    if excess(number + rest.len() as u64, bytes + cost, capture.limits).is_none() {
        return Ok(());
    }
    rest.sort_by_cached_key(|(at, (_, path), pending)| rank(&drafts[*at], path, pending));
    let mut dropped = Vec::new();
    for (at, key, pending) in rest {
        match excess(number + 1, bytes + pending.cost(), capture.limits) {
            Some(cause) => dropped.push((at, key.clone(), cause)),
            None => {
                number += 1;
                bytes += pending.cost();
            }
        }
    }
    dropped
        .into_iter()
        .try_for_each(|(at, key, cause)| drafts[at].drop_pending(&key, cause))
}
