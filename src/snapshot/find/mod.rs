//! Finds snapshots, in the vault and in refs, and looks through many at once.

pub mod lookup;
pub mod refs;
pub mod search;
mod snapshots;

pub use snapshots::{Choice, Snapshots};
