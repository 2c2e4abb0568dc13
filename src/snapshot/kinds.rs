//! The kinds of root besides files. A new one needs only a place in [`ALL`].

use std::path::Path;

use anyhow::Result;

use crate::snapshot::databases::Databases;
use crate::snapshot::model::Attachment;
use crate::snapshot::root_kind::{Description, RootKind, Writes};
use crate::snapshot::store::vault::Vault;

pub(super) const ALL: [&dyn RootKind; 1] = [&Databases];

fn by_kind(
    attachments: &[Attachment],
) -> impl Iterator<Item = (&'static dyn RootKind, Vec<&Attachment>)> {
    let own = |kind: &dyn RootKind| {
        attachments
            .iter()
            .filter(|it| it.kind == kind.name())
            .collect()
    };
    ALL.into_iter().map(move |kind| (kind, own(kind)))
}

/// Each with the name of its kind.
pub fn describe(attachments: &[Attachment]) -> Result<Vec<(&'static str, Description)>> {
    let described = by_kind(attachments).flat_map(|(kind, own)| {
        own.into_iter()
            .map(move |it| Ok((kind.name(), kind.describe(it)?)))
    });
    described.collect()
}

/// The same for each save of one root.
pub(super) fn name_of(attachment: &Attachment) -> Option<(&'static str, String)> {
    let (kind, description) = describe(std::slice::from_ref(attachment)).ok()?.pop()?;
    Some((kind, description.long))
}

/// Only the kinds that have something to write.
pub(super) fn revert(
    before: &[Attachment],
    project: &Path,
    to: Option<&Path>,
    vault: &Vault,
) -> Result<Vec<Box<dyn Writes>>> {
    let plans = by_kind(before).map(|(kind, own)| kind.revert(&own, project, to, vault));
    let mut plans = plans.collect::<Result<Vec<_>>>()?;
    plans.retain(|writes| !writes.steps(project).is_empty());
    Ok(plans)
}
