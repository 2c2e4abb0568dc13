//! Tests of the real binary with real git. They are one program, so that they link once.

mod hosts;
mod policy;
mod rules;
pub mod sandbox;
mod shell;
mod snapshots;
