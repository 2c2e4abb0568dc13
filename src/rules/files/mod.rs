//! Rules on deleting and overwriting files.

pub mod copy;
pub mod delete;
pub mod write;

use super::Hit;
use super::changes::Change;

/// A hit on these changes, whether or not their files exist now.
fn hit<'a>(changes: impl Iterator<Item = &'a Change>) -> Option<Hit> {
    Hit::if_any(changes.filter_map(Change::stake))
}
