//! Writes objects, refs and locks in a repository.

pub mod commit;
pub mod lock;
pub mod pack;
pub mod portable;
pub mod reclaim;
pub mod ref_edits;
pub mod ref_pack;
