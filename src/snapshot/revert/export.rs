//! `--to`: the same files, below another folder.

use std::path::Path;

use anyhow::{Result, bail};

use super::file_plan::FilePlan;
use super::wanted::{Reason, Want, Wanted};
use crate::model::text::path_from;
use crate::platform::paths;
use crate::snapshot::model::Value;

/// A file of the project keeps its path in the project. Any other keeps its whole path.
pub fn redirect(wanted: Wanted, project: &Path, folder: &Path) -> Wanted {
    let mut redirected = Wanted::default();
    for (file, want) in wanted
        .into_iter()
        .filter(|(file, want)| want.value != Value::Absent && !project.starts_with(file))
    {
        let target = match file.strip_prefix(project) {
            Ok(inside) => folder.join(inside),
            Err(_) => folder.join(paths::made_relative(&file)),
        };
        for above in target.ancestors().skip(1) {
            let implied = Want::new(Value::Folder { mode: 0o755 }, Reason::Implied);
            redirected.entry(above.to_owned()).or_insert(implied);
        }
        // A folder that is already there is not the snapshot's to change.
        let reason = if want.value.is_folder() {
            Reason::Implied
        } else {
            Reason::Selected
        };
        redirected.insert(target, Want::new(want.value, reason));
    }
    redirected
}

pub fn check_replaces_nothing(plan: &FilePlan) -> Result<()> {
    let replaced = plan
        .changes
        .iter()
        .filter(|(_, change)| change.now.is_some())
        .map(|(file, _)| file);
    match replaced
        .chain(plan.git_folders.iter().map(|found| &found.path))
        .next()
    {
        Some(file) => bail!(
            "{} exists, and --to replaces nothing\nName an empty folder",
            path_from(Path::new(""), file)
        ),
        None => Ok(()),
    }
}
