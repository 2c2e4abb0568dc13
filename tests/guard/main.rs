//! Tests of the real binary with real git. They are one program, so that they link once.

mod rules;
mod policy;
pub mod sandbox;
mod shell;
mod snapshots;
