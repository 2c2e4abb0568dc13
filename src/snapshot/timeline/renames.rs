//! Pairs a file that went with the one that its content came to, so that the two halves go back together.

use std::collections::{HashMap, HashSet};

use super::{Contents, Net, NetFile};
use crate::snapshot::model::{FileChange, Move, Operation, Value};
use crate::snapshot::sqlite;

impl Net<'_> {
    /// What was doubtful under its old name still is.
    pub(super) fn add_renames(&mut self, renames: Vec<Move>) {
        for Move { from, to } in renames {
            let Some(old) = self.files.get(&from) else {
                continue;
            };
            let doubt = old.doubt;
            let origin = old.renamed_from.clone().unwrap_or(from);
            if let Some(new) = self.files.get_mut(&to) {
                new.change.doubt.add(doubt);
                new.renamed_from = Some(origin);
            }
        }
    }

    /// An ignored file goes back too if it was moved or copied to where git sees it and is gone, or is part of a database that goes back.
    pub(super) fn name_what_belongs_with_work(&mut self) {
        let work = || self.files.values().filter(|it| it.is_work());
        let moved: HashSet<_> = work().filter_map(|it| it.renamed_from.clone()).collect();
        let made = work().filter(|it| it.before == Value::Absent);
        let copied: HashSet<_> = made.filter_map(|it| it.after.content()).collect();
        let paths: HashSet<_> = work().map(|it| it.path.clone()).collect();
        for NetFile { change, .. } in self.files.values_mut() {
            let is_copied = change
                .before
                .content()
                .is_some_and(|it| copied.contains(&it));
            change.named |= moved.contains(&change.path)
                || (is_copied && change.after == Value::Absent)
                || sqlite::database_of(&change.path).is_some_and(|it| paths.contains(&it));
        }
    }

    /// Those of which it has both halves.
    pub(super) fn renames(&self) -> Vec<Move> {
        let renames = self.files.values().filter_map(|it| {
            Some(Move {
                from: it.renamed_from.clone()?,
                to: it.path.clone(),
            })
        });
        renames
            .filter(|it| self.files.contains_key(&it.from))
            .collect()
    }
}

/// The files that went while their content came to another path.
pub(super) fn renames_in(
    changes: &[FileChange],
    call: &Operation,
    contents: &Contents<'_>,
) -> Vec<Move> {
    let (gone, others): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.after == Value::Absent);
    if gone.is_empty() || others.iter().all(|it| it.after.content().is_none()) {
        return Vec::new();
    }
    let hash =
        |file: &FileChange, value: &Value| contents.hash(call, &file.path, value.content()?).ok();
    let mut sources = HashMap::<_, Vec<_>>::new();
    for file in gone.into_iter().rev() {
        sources
            .entry(hash(file, &file.before))
            .or_default()
            .push(&file.path);
    }
    let rename = |file: &FileChange| {
        let from = sources.get_mut(&Some(hash(file, &file.after)?))?.pop()?;
        Some(Move {
            from: from.clone(),
            to: file.path.clone(),
        })
    };
    others.into_iter().filter_map(rename).collect()
}
