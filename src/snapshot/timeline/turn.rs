//! A turn: the operations that one prompt led to.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::model::text::{ago, printable, shortened};
use crate::snapshot::model::Operation;

/// The snapshots from one prompt to the agent's stop, or one snapshot that belongs to no turn.
#[derive(Clone)]
pub struct Turn<'a> {
    /// Newest first, and never empty.
    pub snapshots: Vec<&'a Operation>,
}

impl<'a> Turn<'a> {
    /// Newest first, by the last snapshot of each.
    pub fn all_in(operations: impl IntoIterator<Item = &'a Operation>) -> Vec<Self> {
        let mut turns = Vec::<Self>::new();
        let mut positions = HashMap::new();
        for operation in operations {
            let key = operation.turn_key();
            let position = key.map_or(turns.len(), |key| {
                *positions.entry(key).or_insert(turns.len())
            });
            match turns.get_mut(position) {
                Some(turn) => turn.snapshots.push(operation),
                None => turns.push(Self {
                    snapshots: vec![operation],
                }),
            }
        }
        turns
    }

    /// The calls that changed something, oldest first.
    pub fn calls(&self) -> Vec<&'a Operation> {
        let oldest_first = self.snapshots.iter().rev().copied();
        oldest_first
            .filter(|operation| operation.is_a_change())
            .collect()
    }

    /// Its first call that changed something, whose id stands for the turn.
    pub fn first(&self) -> &'a Operation {
        let oldest = self.snapshots[self.snapshots.len() - 1];
        self.calls().first().copied().unwrap_or(oldest)
    }

    pub fn session(&self) -> Option<&'a str> {
        self.snapshots[0].session()
    }

    pub fn prompt(&self) -> Option<&'a str> {
        let turn = self.snapshots[0].turn.as_ref()?;
        (!turn.prompt.is_empty()).then_some(&turn.prompt)
    }

    /// `k3f9a2 (5 min ago) "Fix the rounding"`
    pub fn title(&self) -> String {
        format!(
            "{} ({}) {}",
            printable(&self.first().id),
            ago(self.started()),
            quoted_prompt(self.prompt().unwrap_or_default())
        )
    }

    pub fn started(&self) -> Timestamp {
        let newest = self.snapshots[0];
        newest
            .turn
            .as_ref()
            .map_or(newest.time, |turn| turn.started)
    }
}

/// The start of a prompt, in quotes.
pub fn quoted_prompt(prompt: &str) -> String {
    if prompt.is_empty() {
        "a turn whose prompt guard did not see".to_owned()
    } else {
        format!("\"{}\"", shortened(prompt, 60))
    }
}
