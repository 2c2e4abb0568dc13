//! What the commands that look into the past have in common.

pub mod changes;
pub mod hunks;
pub mod pager;
pub mod patch;
