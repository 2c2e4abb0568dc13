//! The past as plain values: states, the operations between them, and what those changed.
//! `docs/format.md` describes their stored form, which every later release must read.

mod attachment;
mod changes;
mod git_change;
mod group;
mod manifest;
mod operation;
mod part;
mod repository;
mod stakes;
pub mod summary;
mod value;

pub use attachment::*;
pub use changes::*;
pub use git_change::*;
pub use group::*;
pub use manifest::*;
pub use operation::*;
pub use part::*;
pub use repository::*;
pub use stakes::*;
pub use value::*;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
