//! The skill that teaches an agent to use guard. Each host reads skills from a folder beside its settings.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::{read_if_present, remove_empty_folders_above, remove_file, replace_file};
use super::{Scope, Setup};
use crate::model::places::Places;

const TEXT: &str = include_str!("../../../hooks/skills/guard/SKILL.md");
/// It tells guard's copy from a person's own skill of that name.
const MARK: &str = "<!-- guard install writes this file, and guard uninstall removes it. -->";

pub enum Installed {
    Now,
    Already,
    /// A skill of the person's own has its place.
    No,
}

/// None for a host that has no settings in this scope.
pub fn file(setup: &Setup, scope: Scope, places: &Places) -> Option<PathBuf> {
    let folder = match scope {
        Scope::User => setup.folder(places),
        Scope::Project => {
            let settings_file = Path::new(setup.files.project.first()?);
            places.project.join(settings_file.iter().next()?)
        }
    };
    Some(folder.join("skills").join("guard").join("SKILL.md"))
}

pub fn add(file: &Path) -> Result<Installed> {
    let text = format!("{TEXT}\n{MARK}\n");
    Ok(match read_if_present(file)? {
        Some(old) if old == text => Installed::Already,
        Some(old) if !old.contains(MARK) => Installed::No,
        _ => {
            replace_file(file, &text)?;
            Installed::Now
        }
    })
}

/// Returns whether it was there.
pub fn remove(file: &Path) -> Result<bool> {
    if !read_if_present(file)?.is_some_and(|text| text.contains(MARK)) {
        return Ok(false);
    }
    remove_file(file)?;
    remove_empty_folders_above(file, 2);
    Ok(true)
}
