//! Tests of the real binary with real git. They are one program, so that they link once.
//! Most build their cases with Unix tools. `guard doctor --full` has those that run everywhere.

#[cfg(unix)]
mod databases;
#[cfg(unix)]
mod encodings;
#[cfg(unix)]
mod hosts;
mod layers;
#[cfg(unix)]
mod pasting;
mod platform;
#[cfg(unix)]
mod policy;
#[cfg(unix)]
mod rules;
#[cfg(unix)]
pub mod sandbox;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod snapshots;
