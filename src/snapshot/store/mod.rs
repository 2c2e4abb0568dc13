//! What is at rest in the vault, and how it is written and read.

pub mod events;
pub mod mirror;
pub mod open_call;
pub mod reader;
pub mod rescue;
pub mod saver;
pub mod sources;
pub mod vault;
