//! Finds the snapshot that each path should come from, when no id is given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::{Extent, Plan};
use crate::snapshot::Library;
use crate::snapshot::manifest::Part;
use crate::text::{path_from, some_of};

/// For each path, the newest snapshot that holds other content than it has now. By snapshot id.
pub fn newest_for(
    library: &Library<'_>,
    paths: &BTreeSet<PathBuf>,
) -> Result<BTreeMap<String, BTreeSet<PathBuf>>> {
    let is_outermost =
        |path: &&PathBuf| !path.ancestors().skip(1).any(|above| paths.contains(above));
    let mut open: BTreeSet<_> = paths.iter().filter(is_outermost).cloned().collect();
    let (mut sources, mut failure) = (BTreeMap::<PathBuf, String>::new(), None);
    for header in library.list(true)? {
        if open.is_empty() {
            break;
        }
        let manifest = library.load(&header.id);
        if !manifest.is_ok_and(|found| found.parts.iter().any(|part| may_hold(part, &open))) {
            continue;
        }
        let preview = |id: &str| Plan::preview(library, id, &Extent::Paths(open.clone()), None);
        let plan = match preview(&header.id) {
            Ok(plan) => plan,
            Err(error) => {
                failure.get_or_insert(error);
                continue;
            }
        };
        let undone = header.undoes.and_then(|id| preview(&id).ok());
        for path in &open - &plan.lacking {
            // Going back to what the last restore replaced would make a second run undo the first.
            let in_place = undone.as_ref().filter(|undone| {
                path.symlink_metadata().is_ok()
                    && !undone.lacking.contains(&path)
                    && !writes_content(undone, &path)
            });
            match in_place.or(writes_content(&plan, &path).then_some(&plan)) {
                Some(source) => {
                    open.remove(&path);
                    sources.insert(path, source.header.id.clone());
                }
                None => _ = sources.entry(path).or_insert_with(|| header.id.clone()),
            }
        }
    }
    open.retain(|path| !sources.contains_key(path));
    if !open.is_empty() {
        let names = some_of(open.iter().map(|path| path_from(&library.places.cwd, path)));
        return Err(failure.unwrap_or_else(|| {
            anyhow!("no snapshot holds {names}\nTo see what there is: guard list")
        }));
    }
    let mut by_id = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, id) in sources {
        by_id.entry(id).or_default().insert(path);
    }
    Ok(by_id)
}

fn may_hold(part: &Part, paths: &BTreeSet<PathBuf>) -> bool {
    let overlaps = |path: &PathBuf| path.starts_with(&part.root) || part.root.starts_with(path);
    let is_whole = part.git.as_ref().is_some_and(|state| state.scope.whole);
    let is_named = |file: PathBuf| file.ancestors().any(|path| paths.contains(path));
    paths.iter().any(overlaps)
        && (is_whole
            || part
                .files
                .iter()
                .any(|entry| is_named(part.root.join(&entry.path))))
}

/// Whether it would put other content in a file, and not only remove one or change its mode.
fn writes_content(plan: &Plan, path: &Path) -> bool {
    let from_here = plan.files.changes.range(path.to_owned()..);
    from_here
        .take_while(|(file, _)| file.starts_with(path))
        .any(|(_, change)| change.writes_content())
}
