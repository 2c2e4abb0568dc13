//! What a call lost, in words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::{Comparison, Harm};
use crate::model::text::{and_list, count, path_from, some_of};
use crate::snapshot::model::summary::ref_name;

use crate::snapshot::sqlite;

use crate::snapshot::model::{Changes, GitChange, Kind, Snapshot, Value, WholeStake};

pub struct Words {
    /// Completes "`COMMAND` ...".
    pub text: String,
    /// A restore brings at least some of it back.
    pub is_saved: bool,
}

/// None if the command named all that it lost, or a rule did. `saved_earlier` is what has vanished
/// unsaved, and of which some snapshot holds a version or a part.
pub fn words(
    found: &Comparison,
    before: &Snapshot,
    names: &dyn Fn(&Path) -> bool,
    saved_earlier: &BTreeSet<&PathBuf>,
) -> Option<Words> {
    let project = &before.operation.project;
    let mut by_harm = BTreeMap::<Harm, Vec<String>>::new();
    for file in found.lost_files.iter().filter(|file| !file.is_named) {
        let database =
            sqlite::database_of(&file.path).filter(|_| file.harm == Harm::ReplacedDatabase);
        by_harm
            .entry(file.harm)
            .or_default()
            .push(path_from(project, database.as_ref().unwrap_or(&file.path)));
    }
    let mut clauses = Vec::new();
    for folder in found
        .lost_repositories
        .iter()
        .filter(|folder| !names(folder))
    {
        clauses.push(if project.exists() || !folder.starts_with(project) {
            format!("destroyed the repository {}", path_from(project, folder))
        } else {
            "deleted the whole project with its .git".to_owned()
        });
    }
    clauses.dedup();
    let has_files = !by_harm.is_empty() && clauses.is_empty();
    clauses.extend(by_harm.into_iter().map(|(harm, names)| {
        let files = match names.len() {
            ..=3 => and_list(&names),
            number => format!("{number} files ({})", some_of(names.into_iter())),
        };
        match harm {
            Harm::Deleted => format!("deleted {files}"),
            Harm::Emptied => format!("emptied {files}"),
            Harm::CutShort => format!("took most of the content out of {files}"),
            Harm::Reverted => format!("put committed content over {files}"),
            Harm::ReplacedDatabase => format!("replaced the database {files}"),
            Harm::ChangedSecret => format!("dropped or changed a value in {files}"),
        }
    }));
    let of_files = clauses.len();
    for (database, difference) in &found.databases {
        let is_told = found
            .lost_files
            .iter()
            .any(|it| it.path == *database && !it.is_named);
        let is_at_stake = before.operation.kind == Kind::Override
            && before.parts.iter().any(|part| {
                part.stakes
                    .files
                    .iter()
                    .any(|it| part.locate(it) == *database)
            });
        if !is_told && !is_at_stake {
            clauses.extend(difference.losses_in(&path_from(project, database)));
        }
    }
    clauses.extend(of_git(found, before));
    let is_saved = !clauses.is_empty();
    let mut text = and_list(&clauses);
    if has_files && clauses.len() == of_files {
        text.push_str(", which git does not hold");
    }
    let (in_part, for_good): (Vec<_>, Vec<_>) = found
        .vanished
        .iter()
        .partition(|gap| saved_earlier.contains(&gap.path));
    for (gaps, ending) in [
        (for_good, "which guard had not saved and cannot bring back"),
        (
            in_part,
            "of which guard has only an earlier version or a part",
        ),
    ] {
        let Some(first) = gaps.first() else { continue };
        let gone = some_of(
            gaps.iter()
                .map(|gap| format!("{} ({})", path_from(project, &gap.path), gap.cause)),
        );
        let verb = if first.path.exists() {
            "replaced or cut short"
        } else {
            "removed"
        };
        let start = if text.is_empty() { "" } else { ". It also " };
        text.push_str(&format!("{start}{verb} {gone}, {ending}"));
    }
    (!text.is_empty()).then_some(Words { text, is_saved })
}

fn of_git(found: &Comparison, before: &Snapshot) -> Vec<String> {
    let mut clauses = Vec::new();
    for change in &found.changes.git {
        let part = before.parts.iter().find(|part| part.root == change.root);
        let Some(stakes) = part.map(|part| &part.stakes) else {
            continue;
        };
        let refs = change
            .refs
            .iter()
            .filter(|(name, moved)| moved.lost && !stakes.refs.contains(*name));
        let mut places: Vec<_> = refs.map(|(name, _)| ref_name(name.as_bstr())).collect();
        if change.lost_head() && !stakes.has(WholeStake::Head) {
            places.push("the detached HEAD".to_owned());
        }
        if !places.is_empty() {
            clauses.push(format!(
                "dropped commits of {}",
                some_of(places.into_iter())
            ));
        }
        if change.lost_stashes > 0 && !stakes.has(WholeStake::Stash) {
            clauses.push(format!("dropped {}", count(change.lost_stashes, "stash")));
        }
    }
    clauses
}

/// What a restore brings back: "3 files and 1 stash".
pub fn summary(changes: &Changes) -> String {
    let files = changes
        .of_files()
        .filter(|it| !matches!(it.before, Value::Absent | Value::Unknown) && !it.follows_head)
        .count();
    let stashes = changes
        .git
        .iter()
        .flat_map(GitChange::dropped_stashes)
        .count();
    let refs = changes
        .git
        .iter()
        .flat_map(|it| &it.refs)
        .filter(|(_, it)| it.lost || it.ended_as(&None));
    let counted = [(files, "file"), (stashes, "stash")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    let mut items: Vec<_> = counted.map(|(number, noun)| count(number, noun)).collect();
    items.extend(refs.take(2).map(|(name, _)| ref_name(name.as_bstr())));
    if changes
        .files
        .iter()
        .any(|it| it.lost && it.before.is_folder())
    {
        items.push(".git".to_owned());
    }
    if items.is_empty() {
        "nothing".to_owned()
    } else {
        and_list(&items)
    }
}
