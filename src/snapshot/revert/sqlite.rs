//! A SQLite database and the files beside it are one unit. SQLite would replay a later `-wal` or
//! `-journal` over a restored database, and without its own it lacks the newest rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::file_plan::FilePlan;
use super::selection::Selection;
use super::wanted::{Reason, Want, Wanted};
use crate::model::text::path_from;
use crate::platform::{clock, disk};
use crate::snapshot::model::Value;
use crate::snapshot::sqlite::{
    ENDINGS, LOGS, beside, database_of, has_magic, has_pages, is_database, is_index,
};

/// Adds the rest of each unit of which one file is wanted.
pub fn complete(wanted: &mut Wanted, selection: &Selection) {
    let Selection {
        sources, operation, ..
    } = selection;
    let mut saved = BTreeMap::new();
    for part in &sources.parts {
        for companion in &part.files {
            let Some(database) = database_of(&companion.path) else {
                continue;
            };
            for entry in part.entry(&database).into_iter().chain([companion]) {
                saved.insert(
                    part.locate(&entry.path),
                    Want::new(entry.value.clone(), Reason::Selected),
                );
            }
        }
    }
    let files = wanted.iter().filter(|(_, want)| !want.value.is_folder());
    let folders: BTreeSet<_> = files.filter_map(|(file, _)| file.parent()).collect();
    let on_disk = folders.into_iter().flat_map(|folder| {
        let names = disk::list(folder).unwrap_or_default();
        names.into_iter().map(|name| folder.join(name))
    });
    let databases: BTreeSet<_> = on_disk
        .chain(saved.keys().cloned())
        .filter_map(|file| database_of(&file))
        .collect();
    for database in databases {
        let companions = ENDINGS.map(|ending| beside(&database, ending));
        let has_log = companions[..LOGS.len()]
            .iter()
            .any(|file| wanted.contains_key(file));
        let own = wanted
            .get(&database)
            .or(saved.get(&database).filter(|_| has_log));
        let Some(own) = own.cloned() else { continue };

        let was_one = own
            .value
            .content()
            .is_some_and(|it| sources.reader.open(it).is_ok_and(has_magic));
        if !was_one && !is_database(&database) {
            continue;
        }
        for file in companions {
            // One that has not been written since is the database's own, whether it was saved or not.
            let is_own = || {
                file.metadata()
                    .and_then(|it| it.modified())
                    .is_ok_and(|time| time <= clock::as_system_time(operation.time))
            };
            let absent = || (!is_own()).then(|| Want::new(Value::Absent, Reason::MakesWay));
            if let Some(want) = saved.get(&file).cloned().or_else(absent) {
                wanted.entry(file).or_insert(want);
            }
        }
        wanted.insert(database, own);
    }
}

/// An index is no reason to touch a database that is otherwise as saved.
pub fn spare_settled_indexes(plan: &mut FilePlan) {
    let is_settled = |file: &PathBuf| {
        database_of(file)
            .filter(|_| is_index(file))
            .is_some_and(|database| {
                let is_kept =
                    |ending: &&str| !plan.changes.contains_key(&beside(&database, ending));
                is_kept(&"") && LOGS.iter().all(is_kept)
            })
    };
    let present = plan
        .changes
        .iter()
        .filter(|(_, change)| change.now.is_some());
    let settled: Vec<_> = present
        .map(|(file, _)| file.clone())
        .filter(is_settled)
        .collect();
    for file in settled {
        plan.changes.remove(&file);
    }
}

/// A program that has a database open would go on writing to the file that was replaced.
pub fn check_closed(plan: &FilePlan, project: &Path) -> Result<()> {
    let touched = plan
        .changes
        .iter()
        .filter(|(_, change)| !change.keeps_what_is_there());
    let databases = touched.filter_map(|(file, change)| {
        database_of(file).or_else(|| change.now.filter(has_pages).map(|_| file.clone()))
    });
    for database in databases.collect::<BTreeSet<_>>() {
        let may_be_one = is_database(&database) || beside(&database, "-shm").exists();
        ensure!(
            !may_be_one || !disk::is_database_in_use(&database)?,
            "another program has the database {} open, so nothing was changed\nStop it and run this again. An undo also takes --no-data, and a restore --to DIR",
            path_from(project, &database)
        );
    }
    Ok(())
}
