//! Turns a call's findings into an answer, and takes the snapshot that the answer needs.

use crate::call::{Answer, Call};

/// An error means that guard itself failed, and the host layer denies the tool call.
pub fn answer(_call: &Call) -> anyhow::Result<Answer> {
    todo!()
}
