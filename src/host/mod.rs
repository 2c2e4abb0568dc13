//! Each host's JSON, settings files and quirks.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod exchange;
mod gemini;
mod opencode;
mod other_tools;
mod payload;
pub mod setup;

use anyhow::Result;

use crate::call::{Answer, Call};
use crate::places::Places;
pub use exchange::{PAYLOAD_LIMIT, parse, respond};
use payload::{Fields, Reply};
use setup::{Registration, Setup};

/// A payload is put down to the first host that recognises it.
pub const ALL: [&dyn Host; 6] = [
    CLAUDE,
    &opencode::OpenCode,
    &cursor::Cursor,
    &codex::Codex,
    &gemini::Gemini,
    &copilot::Copilot,
];
pub const CLAUDE: &dyn Host = &claude::Claude;

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.name() == name)
}

/// Which event a payload is for. It is known before the rest is read, to word a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Prompt,
    Stop,
    Other,
}

pub trait Host: std::fmt::Debug + Sync {
    /// As typed on the command line.
    fn name(&self) -> &'static str;

    fn setup(&self) -> &'static Setup;

    /// guard as the host's own plugin manager installed it.
    fn plugin(&self, _places: &Places) -> Option<Registration> {
        None
    }

    /// Whether this host sent a payload that came through one of Claude Code's hook entries.
    fn sent(&self, _payload: Fields<'_>) -> bool {
        false
    }

    /// A payload that does not say is taken to come before a tool, where guard fails closed.
    fn moment(&self, payload: Fields<'_>) -> Moment;

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call>;

    fn answer(&self, call: &Call) -> Result<Answer> {
        crate::decide::answer(call)
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply;
}
