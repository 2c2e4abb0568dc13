//! Finds the snapshot that each path should come from, when no id is given.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::{Extent, Plan};
use crate::model::text::{path_from, some_of};
use crate::snapshot::find::Snapshots;
use crate::snapshot::find::lookup::{Held, Lookup};
use crate::snapshot::model::{Entry, Kind, Operation};

/// For each path, the newest snapshot that holds other content than it has now. By snapshot id.
pub fn newest_for(
    snapshots: &Snapshots<'_>,
    paths: &BTreeSet<PathBuf>,
) -> Result<BTreeMap<String, BTreeSet<PathBuf>>> {
    let is_outermost =
        |path: &&PathBuf| !path.ancestors().skip(1).any(|above| paths.contains(above));
    let mut open: BTreeSet<_> = paths.iter().filter(is_outermost).cloned().collect();
    let mut sources = BTreeMap::<PathBuf, String>::new();
    let mut failure = None;
    let operations = snapshots.list(true)?;
    let mut lookup = Lookup::new(snapshots);
    let mut seen = HashSet::new();
    for operation in &operations {
        if open.is_empty() {
            break;
        }
        let held: Vec<_> = open
            .iter()
            .filter_map(|path| lookup.at(operation, path).ok())
            .collect();
        // Thousands of snapshots can hold the same content, so plan only the newest of them.
        let is_new = operation.kind == Kind::Restore || seen.insert(fingerprint(operation, &held));
        let holds_any = held
            .iter()
            .any(|held| !held.entries.is_empty() || !held.committed.is_empty());
        // Only a call's record has the files of a git folder.
        let may_have_taken =
            operation.has_lost() && open.iter().flatten().any(|name| name == ".git");
        if !(is_new && holds_any || may_have_taken) {
            continue;
        }
        let preview = |id: &str| Plan::preview(snapshots, id, &Extent::Paths(open.clone()), None);
        let plan = match preview(&operation.id) {
            Ok(plan) => plan,
            Err(error) => {
                failure.get_or_insert(error);
                continue;
            }
        };
        let undone = operation.reverted_id().and_then(|id| preview(id).ok());
        for path in &open - &plan.selection.lacking {
            // Going back to what the last restore replaced would make a second run undo the first.
            let in_place = undone.as_ref().filter(|undone| {
                path.symlink_metadata().is_ok()
                    && !undone.selection.lacking.contains(&path)
                    && !writes_content(undone, &path)
            });
            match in_place.or(writes_content(&plan, &path).then_some(&plan)) {
                Some(source) => {
                    open.remove(&path);
                    sources.insert(path, source.operation().id.clone());
                }
                None => _ = sources.entry(path).or_insert_with(|| operation.id.clone()),
            }
        }
    }
    open.retain(|path| !sources.contains_key(path));
    if !open.is_empty() {
        let names = some_of(
            open.iter()
                .map(|path| path_from(&snapshots.places.cwd, path)),
        );
        return Err(failure.unwrap_or_else(|| {
            anyhow!("no snapshot holds {names}\nTo see what there is: guard list")
        }));
    }
    let earlier = lost_earlier(snapshots, &mut lookup, &operations, &sources);
    let mut by_id = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, id) in sources.into_iter().chain(earlier) {
        by_id.entry(id).or_default().insert(path);
    }
    Ok(by_id)
}

/// The files that other calls took from the folders among `sources`, and that are still missing.
fn lost_earlier(
    snapshots: &Snapshots<'_>,
    lookup: &mut Lookup<'_>,
    operations: &[Operation],
    sources: &BTreeMap<PathBuf, String>,
) -> BTreeMap<PathBuf, String> {
    let mut folders = BTreeSet::new();
    let mut planned = BTreeSet::new();
    for (path, id) in sources.iter().filter(|(path, _)| !path.is_file()) {
        let Ok(plan) = Plan::preview(
            snapshots,
            id,
            &Extent::Paths(BTreeSet::from([path.clone()])),
            None,
        ) else {
            continue;
        };
        let changes = plan.files.changes;
        if changes
            .get(path)
            .map_or(path.is_dir(), |change| change.want.value.is_folder())
        {
            folders.insert(path.clone());
            planned.extend(
                changes
                    .into_iter()
                    .filter(|(_, change)| !change.want.value.is_folder())
                    .map(|(file, _)| file),
            );
        }
    }
    let mut found = BTreeMap::new();
    if folders.is_empty() {
        return found;
    }
    // A checkpoint also holds what was renamed or deleted on purpose.
    let is_of_a_loss =
        |operation: &&Operation| matches!(operation.kind, Kind::Quiet | Kind::Override);
    for operation in operations.iter().filter(is_of_a_loss) {
        let held = folders
            .iter()
            .filter_map(|folder| lookup.at(operation, folder).ok());
        let is_missing = |entry: Entry| {
            entry.value.is_file_or_link()
                && !planned.contains(&entry.path)
                && entry.path.symlink_metadata().is_err()
        };
        if !held.flat_map(|held| held.entries).any(is_missing) {
            continue;
        }
        let Ok(plan) = Plan::preview(snapshots, &operation.id, &Extent::Stake, None) else {
            continue;
        };
        let changes = &plan.files.changes;
        for (file, change) in changes {
            let is_in_the_way = |above: &Path| {
                planned.contains(above)
                    || above.ends_with(".git")
                    || changes
                        .get(above)
                        .is_some_and(|it| it.now.is_some() && !it.keeps_what_is_there())
            };
            if change.writes_content()
                && file.ancestors().any(|above| folders.contains(above))
                && !file.ancestors().any(is_in_the_way)
                && !planned
                    .range(file.clone()..)
                    .next()
                    .is_some_and(|below| below.starts_with(file))
            {
                planned.insert(file.clone());
                found.insert(file.clone(), operation.id.clone());
            }
        }
    }
    found
}

/// Equal for snapshots that would restore the same.
fn fingerprint(operation: &Operation, held: &[Held]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&[
        u8::from(operation.kind == Kind::Checkpoint),
        u8::from(operation.has_lost()),
    ]);
    for held in held {
        for entry in &held.entries {
            let _ = serde_json::to_writer(&mut hasher, entry);
        }
        for leaf in &held.committed {
            hasher.update(leaf.id.as_bytes());
        }
    }
    hasher.finalize()
}

/// Whether it would put other content in a file, and not only remove one or change its mode.
fn writes_content(plan: &Plan, path: &Path) -> bool {
    let from_here = plan.files.changes.range(path.to_owned()..);
    from_here
        .take_while(|(file, _)| file.starts_with(path))
        .any(|(_, change)| change.writes_content())
}
