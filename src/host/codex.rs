//! Codex CLI. It runs the call if a reply says `ask` or has a key that Codex does not know.

use anyhow::Result;

use super::claude::{self, Claude};
use super::payload::{Fields, Reply};
use super::{Host, Moment, patch};
use crate::call::{Action, Answer, Call};

#[derive(Debug)]
pub struct Codex;

impl Host for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn sent(&self, payload: Fields<'_>) -> bool {
        payload.has("turn_id") && !payload.has("prompt_id")
    }

    fn moment(&self, payload: Fields<'_>) -> Moment {
        Claude.moment(payload)
    }

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call> {
        Ok(Call {
            can_ask: false,
            ..claude::call_with(payload, moment, actions)?
        })
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        Claude.reply(payload, moment, answer)
    }
}

fn actions(tool: &str, input: Fields<'_>) -> Result<Vec<Action>> {
    match tool {
        "apply_patch" => patch::actions(input.text("command")?),
        _ => claude::actions(tool, input),
    }
}
