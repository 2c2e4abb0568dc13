//! How two states differ, however far apart they are and whoever changed them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::view::View;
use super::{files, git, unknown};
use crate::git::Repos;
use crate::snapshot::model::{Changes, FileChange, Value, is_in_git_folder};
use crate::snapshot::store::reader::Reader;
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::Vault;

/// If `new` is the present, `since` is the time of `old`. What that left out and has changed is then listed as unknown.
pub fn between(
    old: &Sources,
    new: &Sources,
    since: Option<SystemTime>,
    vault: &Vault,
) -> Result<Changes> {
    let (reader, repos) = (
        Reader::new(vault, old.repos().chain(new.repos())),
        Repos::default(),
    );
    let (old, new) = (View::of_sources(old)?, View::of_sources(new)?);
    let mut found = BTreeMap::<PathBuf, FileChange>::new();
    let mut paths = Vec::from_iter(files::candidates(&old, &new)?.into_iter().flatten());
    while let Some(path) = paths.pop() {
        if !found.contains_key(&path)
            && let Some(change) = change_at(&path, &old, &new, &reader)?
        {
            // A new folder is not listed once git tracks what is in it.
            if change.before == Value::Absent {
                paths.extend(path.parent().map(Path::to_owned));
            }
            found.insert(path, change);
        }
    }
    let mut unseen = unknown::arrivals(&old, &new, &repos)?;
    if let Some(since) = since {
        let touched = old
            .parts
            .iter()
            .flat_map(|view| unknown::touched(view.part, since));
        unseen.extend(touched.map(|(gap, is_gone)| unknown::change_of(&gap, is_gone, &repos)));
    }
    found.extend(unseen.into_iter().map(|it| (it.path.clone(), it)));
    let new_roots = Vec::from_iter(unknown::new_roots(&old, &new));
    for change in found.values_mut() {
        change.depends_on_unknown = new_roots.iter().any(|root| change.path.starts_with(root));
    }
    let git = old
        .pairs_with(&new)
        .filter_map(|(past, present)| git::between(past, present).transpose());
    Ok(Changes {
        files: found.into_values().collect(),
        git: git.collect::<Result<_>>()?,
        ..Changes::default()
    })
}

fn change_at(
    file: &Path,
    old: &View<'_>,
    new: &View<'_>,
    reader: &Reader,
) -> Result<Option<FileChange>> {
    let Some(before) = old.at(file)?.filter(|_| !is_in_git_folder(file)) else {
        return Ok(None);
    };
    let after = new.at(file)?;
    let value = after.as_ref().map_or(Value::Unknown, |it| it.value.clone());
    let is_same = match (&before.value, &value) {
        (
            Value::File { mode, content },
            Value::File {
                mode: later_mode,
                content: later,
            },
        ) => mode == later_mode && reader.is_same(*content, *later),
        // A folder that the later look left out has no content to put back.
        (Value::Folder { .. }, Value::Unknown) => true,
        (one, other) => one == other,
    };
    Ok((!is_same).then(|| before.change_to(file, value, after.and_then(|it| it.entry))))
}
