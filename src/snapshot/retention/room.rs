//! Chooses the snapshots that go when the vault is over its limit.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::usage::{Usage, project_of};
use crate::snapshot::model::{Kind, Operation, Role};

/// In the order in which they go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// A checkpoint that lost nothing, and has a newer one.
    Routine,
    /// Taken on purpose, or the newest of its project, but nothing is known to be only here.
    Deliberate,
    /// The only copy of what a routine command was told to delete.
    Discarded,
    /// It may be the only copy of something.
    OnlyCopy,
}

pub fn worth(operation: &Operation, is_newest: bool) -> Worth {
    if operation
        .attachments
        .iter()
        .any(|it| it.has_lost() || (it.role == Role::AtStake && it.is_changed()))
    {
        return Worth::OnlyCopy;
    }
    match (operation.kind, operation.call_end()) {
        (Kind::Quiet, Some(end)) if end.lost && !end.noticed => Worth::Discarded,
        (_, Some(end)) if end.lost => Worth::OnlyCopy,
        (Kind::Checkpoint, _) if !is_newest => Worth::Routine,
        (Kind::Checkpoint | Kind::Manual, _) | (_, Some(_)) => Worth::Deliberate,
        (Kind::Override | Kind::Quiet | Kind::Restore, None) => Worth::OnlyCopy,
    }
}

/// Releases snapshots until the rest fit, and returns them. `operations` are newest first.
/// It stops before the first that is worth more than `most`.
pub fn make<'h>(
    usage: &mut Usage,
    operations: &'h [Operation],
    may_go: impl Fn(&Operation) -> bool,
    limit: u64,
    most: Worth,
) -> Vec<&'h Operation> {
    if usage.total() <= limit {
        return Vec::new();
    }
    let mut queues = HashMap::<&Path, Vec<(Worth, &Operation)>>::new();
    for operation in operations {
        let is_newest = !queues.contains_key(project_of(operation));
        let queue = queues.entry(project_of(operation)).or_default();
        if may_go(operation) {
            queue.push((worth(operation, is_newest), operation));
        }
    }
    queues.values_mut().for_each(put_in_order);
    let mut evicted = Vec::new();
    while usage.total() > limit {
        // A small project has little to give, so it is left alone while a large one has anything.
        let next = queues.iter_mut().filter_map(|(project, queue)| {
            let (used, worth) = (usage.used_by(project), queue.last()?.0);
            Some(((used < limit / 50, worth, Reverse(used)), queue))
        });
        let Some((_, operation)) = next
            .min_by_key(|(rank, _)| *rank)
            .and_then(|(_, queue)| queue.pop())
            .filter(|(worth, _)| *worth <= most)
        else {
            break;
        };
        usage.release(&operation.id);
        evicted.push(operation);
    }
    evicted
}

/// The first to go comes last. Routine checkpoints are thinned: every second one, then every second
/// of the rest. Others go by age.
fn put_in_order(queue: &mut Vec<(Worth, &Operation)>) {
    let mut ranked: Vec<_> = queue.drain(..).rev().zip(1_usize..).collect();
    ranked.sort_by_key(|&((worth, _), position)| {
        let round = if worth == Worth::Routine {
            position.trailing_zeros()
        } else {
            0
        };
        Reverse((worth, round, position))
    });
    queue.extend(ranked.into_iter().map(|(candidate, _)| candidate));
}
