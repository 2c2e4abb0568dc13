//! Saves what is at stake, and puts it back. `docs/architecture.md` has the order of its parts.

mod capture;
mod client;
mod compare;
mod context;
mod coverage;
mod databases;
mod describe;
mod engine;
mod find;
mod git_write;
pub mod kinds;
mod migration;
pub mod model;
mod progress;
mod remote;
mod retention;
pub mod revert;
mod root_kind;
mod sqlite;
mod store;
mod tables;
pub mod timeline;
mod volumes;
pub mod watch;

use anyhow::Result;

pub use capture::{LookScope, take};
pub use context::{Request, SaveContext, Saved};
pub use databases::{coverage as database_coverage, first_save_in_words};
pub use describe::describe;
pub use find::{Choice, Snapshots};
pub use model::Kind;
pub use retention::{Pruning, Stored, prune};
pub use sqlite::files_of_database;
pub use store::sources::Sources;
pub use store::vault::CLONED_FROM;
pub use watch::{earlier_secret_files, watch_status};

use crate::model::places::Places;

/// The bytes that the vault takes up.
pub fn vault_size(places: &Places) -> Result<u64> {
    store::vault::Vault::of(places).size()
}

/// Costs one small file's read.
pub fn vault_size_estimate(places: &Places) -> u64 {
    store::vault::Vault::of(places).size_estimate()
}
