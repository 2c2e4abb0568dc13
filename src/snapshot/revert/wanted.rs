//! What each path should be after a revert, and what the operation left there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::ObjectId;

use super::selection::{Manner, Selection};
use crate::git::{Repo, in_progress};
use crate::model::text::path_from;
use crate::snapshot::model::{Change, Doubt, Entry, Part, Value};

/// By absolute path.
pub type Wanted = BTreeMap<PathBuf, Want>;

#[derive(Debug, Clone)]
pub struct Want {
    pub value: Value,
    pub left: Value,
    pub reason: Reason,
    /// The value is an unedited checkout of this blob.
    pub checkout_of: Option<ObjectId>,
    pub doubt: Doubt,
    pub ignored: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Selected,
    /// It follows from a commit, or from what is below it.
    Implied,
    /// What is there is in the way of something else.
    MakesWay,
    /// What is there is left over from a merge or rebase that has ended.
    Leftover,
}

impl Want {
    pub fn new(value: Value, reason: Reason) -> Self {
        Self {
            value,
            left: Value::Unknown,
            reason,
            checkout_of: None,
            doubt: Doubt::default(),
            ignored: false,
        }
    }

    pub fn is_implied(&self) -> bool {
        self.reason == Reason::Implied
    }
}

/// Takes the files out of the selection.
pub fn of(selection: &mut Selection) -> Result<Wanted> {
    let files = std::mem::take(&mut selection.changes.files);
    let wants = files.into_iter().map(|change| {
        let is_implied = change.follows_head && selection.manner == Manner::Restore;
        let want = Want {
            checkout_of: change.checkout_of.or(change.before.blob()),
            value: change.before,
            left: change.after,
            reason: if is_implied {
                Reason::Implied
            } else {
                Reason::Selected
            },
            doubt: change.doubt,
            ignored: change.ignored,
        };
        (change.path, want)
    });
    let mut wanted: Wanted = wants.collect();
    for git in &selection.changes.git {
        if let Some((change, source)) = git
            .in_progress
            .as_ref()
            .zip(selection.sources.at(&git.root))
        {
            add_in_progress(&mut wanted, change, &source.repo)?;
        }
    }
    add_folders_above(&mut wanted, selection)?;
    Ok(wanted)
}

fn add_in_progress(wanted: &mut Wanted, change: &Change<Vec<Entry>>, repo: &Repo) -> Result<()> {
    let reason = if in_progress::is_under_way(repo) {
        Reason::Selected
    } else {
        Reason::Leftover
    };
    let located = |entries: &[Entry]| -> BTreeMap<_, _> {
        entries
            .iter()
            .map(|it| (repo.git_dir.join(&it.path), it.value.clone()))
            .collect()
    };
    let before = located(&change.before);
    let after = change.after().map(|it| located(it));
    let now = in_progress::files(repo)?.into_iter().map(|(file, _)| file);
    for file in now.chain(before.keys().cloned()) {
        let value_in =
            |side: &BTreeMap<PathBuf, Value>| side.get(&file).cloned().unwrap_or(Value::Absent);
        let want = Want {
            left: after.as_ref().map_or(Value::Unknown, value_in),
            doubt: change.doubt,
            ..Want::new(value_in(&before), reason)
        };
        wanted.insert(file, want);
    }
    Ok(())
}

fn add_folders_above(wanted: &mut Wanted, selection: &Selection) -> Result<()> {
    let present = wanted
        .iter()
        .filter(|(_, want)| want.value != Value::Absent)
        .map(|(file, _)| file);
    let parents: BTreeSet<&Path> = present.filter_map(|file| file.parent()).collect();
    let folders: BTreeSet<PathBuf> = parents
        .into_iter()
        .flat_map(Path::ancestors)
        .map(Path::to_owned)
        .collect();
    for folder in folders {
        let usual = selection
            .sources
            .holder(&folder)
            .map_or(Value::Folder { mode: 0o755 }, Part::usual_folder);
        let name = path_from(&selection.operation.project, &folder);
        let want = wanted
            .entry(folder)
            .or_insert(Want::new(Value::Absent, Reason::Implied));
        match want.value {
            Value::Folder { .. } => {}
            Value::Absent => {
                want.value = usual;
                want.reason = Reason::Implied;
            }
            _ => bail!("it has both the file or link {name} and something below it"),
        }
    }
    Ok(())
}
