//! Which of a project's hook files git is to see: personal ones go in `.git/info/exclude`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::Repo;
use crate::host::setup;
use crate::model::places::Places;
use crate::model::text::{and_list, path_from};

/// Has git ignore a personal file. Returns false if it is too late, because git tracks the file.
pub fn add(file: &Path, places: &Places) -> Result<bool> {
    let Some(repo) = Repo::containing(&places.project)? else {
        return Ok(true);
    };
    let path = file.strip_prefix(&places.project)?;
    if !repo.stages(path)?.is_empty() {
        return Ok(false);
    }
    let exclude = repo.common_dir.join("info/exclude");
    let mut patterns = setup::read_if_present(&exclude)?.unwrap_or_default();
    let pattern = pattern_for(path);
    if !patterns.lines().any(|line| line == pattern) {
        if !patterns.is_empty() && !patterns.ends_with('\n') {
            patterns.push('\n');
        }
        setup::replace_file(&exclude, &(patterns + &exclusion(path)))?;
    }
    Ok(true)
}

/// Lets git see these paths, and says what the person must do for the team to get them.
pub fn share(paths: &[PathBuf], places: &Places) -> Result<String> {
    for path in paths {
        remove(path, places)?;
    }
    let mut ignored = Vec::new();
    if let Some(repo) = Repo::containing(&places.project)? {
        for path in paths {
            if repo.ignores(path.strip_prefix(&places.project)?, path.is_dir())? {
                ignored.push(path);
            }
        }
    }
    let names = |paths: Vec<&PathBuf>| {
        and_list(&Vec::from_iter(
            paths.iter().map(|path| path_from(&places.project, path)),
        ))
    };
    let mut advice = format!(
        "For your team to get it, commit {}.",
        names(paths.iter().collect())
    );
    if !ignored.is_empty() {
        advice += &format!(
            " git ignores {}, so that takes `git add -f`.",
            names(ignored)
        );
    }
    Ok(advice)
}

fn remove(file: &Path, places: &Places) -> Result<()> {
    let Some(repo) = Repo::containing(&places.project)? else {
        return Ok(());
    };
    let exclude = repo.common_dir.join("info/exclude");
    let patterns = setup::read_if_present(&exclude)?.unwrap_or_default();
    let lines = exclusion(file.strip_prefix(&places.project)?);
    if patterns.contains(&lines) {
        setup::replace_file(&exclude, &patterns.replace(&lines, ""))?;
    }
    Ok(())
}

/// The comment tells guard's line from one that the person wrote.
fn exclusion(path: &Path) -> String {
    format!("# Added by guard install\n{}\n", pattern_for(path))
}

fn pattern_for(path: &Path) -> String {
    String::from_iter(path.iter().map(|name| format!("/{}", name.display())))
}

/// Once a project's file is gone, so are its empty folders and guard's line in git's excludes.
pub fn tidy_up_after(file: &Path, places: &Places) -> Result<()> {
    let path = file.strip_prefix(&places.project)?;
    if file.symlink_metadata().is_ok() {
        return Ok(());
    }
    setup::remove_empty_folders_above(file, path.iter().count() - 1);
    // Worktrees share the excludes.
    let worktrees = crate::git::facts::sibling_worktrees(&places.project);
    if worktrees.iter().any(|it| it.join(path).exists()) {
        return Ok(());
    }
    remove(file, places)
}
