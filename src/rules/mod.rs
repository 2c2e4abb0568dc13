//! The one shared rule set.
//!
//! `judge` turns each invocation or file tool into a `Command`: its options parsed, and its
//! `effects` on files resolved. Every [`Rule`] of the `packs` for that command then checks it.

mod command;
mod context;

mod effects;
mod forms;
mod git_call;
mod input;
mod judge;
mod packs;
mod paths;
mod risk;
mod rule;
mod scripts;
mod stashing;
mod steps;

pub use judge::{judge_prompt, judge_tool};
pub use packs::database::{Flavor, is_keyword, own_databases};
pub use packs::files::delete::RM_RF;
pub use packs::guard::TAKE_BACK;
pub use packs::{all, lookup};
pub use rule::{Class, Finding, Judgement, Rule};
