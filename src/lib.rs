//! The inside of the `guard` binary. This library is internal and has no stable API: the public
//! interface is the command line, its JSON, the config and the stored snapshots.

pub mod call;
pub mod cli;
pub mod clock;
pub mod config;
pub mod decide;
pub mod disk;
pub mod encoding;
pub mod host;
pub mod journal;
mod patch;
pub mod places;
pub mod redact;
pub mod repo;
pub mod rules;
pub mod shell;
pub mod snapshot;
pub mod stake;
pub mod text;

pub use cli::main;
