//! The inside of the `guard` binary. This library is internal and has no stable API: the public
//! interface is the command line, its JSON, the config and the stored snapshots.
//! A module is public only if a test needs it, so that the compiler finds unused code in the rest.

pub mod call;
mod cli;
mod clock;
pub mod config;
pub mod decide;
mod disk;
mod encoding;
pub mod host;
mod journal;
mod patch;
pub mod places;
mod redact;
mod repo;
pub mod rules;
pub mod shell;
mod snapshot;
pub mod stake;
mod text;

pub use cli::main;
