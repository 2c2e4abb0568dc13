//! Plain values that every layer shares, and text helpers.

pub mod call;
pub mod containers;
pub mod database;
pub(crate) mod encoding;
pub mod globs;
pub(crate) mod installs;
pub mod location;
pub(crate) mod patch;
pub mod places;
pub(crate) mod rebuildable;
pub mod settings_files;
pub mod stake;
pub(crate) mod text;
pub(crate) mod text_file;
pub(crate) mod when;
pub mod word;
