//! The kinds of root besides files. A new one needs only a place in [`ALL`].

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::model::text::path_from;
use crate::platform::disk;
use crate::snapshot::databases::Databases;
use crate::snapshot::model::{Attachment, Operation};
use crate::snapshot::root_kind::{Description, RootChange, RootKind, Step, Writes};
use crate::snapshot::store::vault::{Batch, Vault};
use crate::snapshot::tables::Difference;
use crate::snapshot::volumes::Volumes;

pub(super) const ALL: [&dyn RootKind; 2] = [&Volumes, &Databases];

fn kind_of(attachment: &Attachment) -> Result<&'static dyn RootKind> {
    let kind = ALL.into_iter().find(|it| it.name() == attachment.kind);
    kind.context("it holds a kind of data that needs a newer guard")
}

pub fn describe(attachment: &Attachment) -> Result<Description> {
    kind_of(attachment)?.describe(attachment)
}

pub(super) fn compare(
    before: &Attachment,
    after: &Attachment,
    vault: &Vault,
) -> Result<Difference> {
    kind_of(before)?.compare(before, after, vault)
}

pub(super) fn is_same_root(a: &Attachment, b: &Attachment) -> bool {
    let both = describe(a).ok().zip(describe(b).ok());
    both.is_some_and(|(a, b)| a.identities.iter().any(|it| b.identities.contains(it)))
}

pub(super) fn is_same_state(a: &Attachment, b: &Attachment) -> bool {
    describe(a).ok().map(|it| it.state) == describe(b).ok().map(|it| it.state)
}

/// The first save of each root.
pub(super) fn first_saves<'a>(saves: impl IntoIterator<Item = &'a Attachment>) -> Vec<RootChange> {
    let mut roots = Vec::<RootChange>::new();
    for save in saves {
        if roots.iter().all(|it| !is_same_root(&it.before, save)) {
            roots.push(RootChange::of(save));
        }
    }
    roots
}

/// What these calls, which are oldest first, did to each root in all.
pub(super) fn net<'a>(calls: impl IntoIterator<Item = &'a Operation>) -> Vec<RootChange> {
    let mut net = Vec::<RootChange>::new();
    for next in calls
        .into_iter()
        .flat_map(Operation::changed_roots)
        .map(RootChange::of)
    {
        let Some(so_far) = net
            .iter_mut()
            .find(|it| is_same_root(it.after.as_ref().unwrap_or(&it.before), &next.before))
        else {
            net.push(next);
            continue;
        };
        so_far.doubt.add(next.doubt);
        so_far.doubt.is_interrupted |= so_far
            .after
            .as_ref()
            .is_some_and(|it| !is_same_state(it, &next.before));
        so_far.is_work |= next.is_work;
        so_far.after = next.after;
    }
    net.retain(|it| {
        it.after
            .as_ref()
            .is_none_or(|after| !is_same_state(&it.before, after))
    });
    net
}

/// Only the kinds that have something to write. With `to`, the roots become files in that folder.
pub(super) fn revert(
    changes: &[RootChange],
    project: &Path,
    to: Option<&Path>,
    left: &mut Vec<String>,
    vault: &Vault,
) -> Result<Vec<Box<dyn Writes>>> {
    let mut plans = Vec::<Box<dyn Writes>>::new();
    if let Some(folder) = to {
        plans.push(Box::new(Export::of(changes, folder)?));
    } else {
        for kind in ALL {
            let own = Vec::from_iter(changes.iter().filter(|it| it.before.kind == kind.name()));
            plans.push(kind.revert(&own, project, left, vault)?);
        }
    }
    plans.retain(|writes| !writes.steps(project).is_empty());
    Ok(plans)
}

struct Export(Vec<(blake3::Hash, PathBuf)>);

impl Export {
    fn of(changes: &[RootChange], folder: &Path) -> Result<Self> {
        let mut files = Vec::new();
        for RootChange { before, .. } in changes {
            let root = describe(before)?;
            let Some(content) = before.content.in_vault().filter(|_| root.bytes.is_some()) else {
                continue;
            };
            let (stem, ending) = root.file_name.rsplit_once('.').unwrap_or_default();
            let mut stem = stem.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
            let path = |stem: &str| folder.join(format!("{stem}.{ending}"));
            while files.iter().any(|(_, taken)| *taken == path(&stem)) {
                stem.push('_');
            }
            let path = path(&stem);
            ensure!(
                path.symlink_metadata().is_err(),
                "{} exists, and --to replaces nothing",
                path_from(Path::new(""), &path)
            );
            files.push((content, path));
        }
        Ok(Self(files))
    }
}

impl Writes for Export {
    fn steps(&self, base: &Path) -> Vec<Step> {
        self.0
            .iter()
            .map(|(_, path)| Step::new("bring back", path_from(base, path)))
            .collect()
    }

    fn losses(&self) -> &[String] {
        &[]
    }

    fn save_present(&self, _: &Batch<'_>) -> Result<Vec<Attachment>> {
        Ok(Vec::new())
    }

    fn apply(&self, vault: &Vault) -> Result<Vec<String>> {
        for (content, path) in &self.0 {
            std::fs::create_dir_all(path.with_file_name(""))?;
            let mut file = disk::private_options()
                .write(true)
                .create_new(true)
                .open(path)?;
            io::copy(&mut vault.open(content), &mut file)
                .inspect_err(|_| drop(disk::remove_file(path)))?;
        }
        Ok(Vec::new())
    }
}
