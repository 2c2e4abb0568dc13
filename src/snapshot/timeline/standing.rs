//! Which operations were taken back, going by the reverts in the log that were not themselves taken back.

use std::collections::HashSet;

use crate::snapshot::model::Operation;

#[derive(Default)]
pub struct TakenBack {
    /// The calls that an undo or a rewind took back.
    pub undone: HashSet<String>,
    /// The snapshots that were restored, and the reverts that were redone.
    pub restored: HashSet<String>,
    /// The calls whose last undo left a database or a volume as it was.
    pub data_left: HashSet<String>,
    /// The calls whose undo was stopped.
    pub half_undone: HashSet<String>,
    /// The positions of the undos of only some paths, newest first.
    pub parts_undone: Vec<usize>,
    /// The positions of the undos and rewinds, newest first.
    pub redoable: Vec<usize>,
}

impl TakenBack {
    /// `operations` are newest first. `unfinished` are the ids of the reverts that were stopped.
    pub fn in_log(operations: &[Operation], unfinished: &[String]) -> Self {
        let mut found = Self::default();
        let mut superseded = HashSet::new();
        let mut rewinds = Vec::<(&Operation, u64)>::new();
        for (position, operation) in operations.iter().enumerate() {
            let id = &operation.id;
            if rewinds.iter().any(|(rewind, from)| {
                rewind.project == operation.project && operation.number >= *from
            }) {
                if operation.is_a_change() {
                    found.undone.insert(id.clone());
                }
                continue;
            }
            let Some(reverts) = &operation.reverts else {
                continue;
            };
            superseded.extend(&reverts.finishes);
            if superseded.contains(id) || found.restored.contains(id) {
                continue;
            }
            if reverts.can_be_redone() {
                found.redoable.push(position);
            }
            let calls = reverts.calls.iter().cloned();
            let is_partial = reverts.only.is_some();
            if unfinished.contains(id) {
                if !is_partial {
                    found.half_undone.extend(calls);
                }
            } else if is_partial {
                if !reverts.calls.is_empty() {
                    found.parts_undone.push(position);
                }
            } else if let Some(from) = reverts.rewound_from {
                rewinds.push((operation, from));
            } else if reverts.calls.is_empty() {
                found.restored.insert(reverts.id.clone());
            } else {
                if reverts.leaves_data {
                    let is_last_undo = |call: &String| !found.undone.contains(call);
                    found.data_left.extend(calls.clone().filter(is_last_undo));
                }
                found.undone.extend(calls);
            }
        }
        found
    }
}
