//! Each host's JSON, settings files and quirks.

mod claude;
pub mod claude_mod;
mod codex;
mod common;
mod copilot;
mod cursor;
mod droid;
mod exchange;
mod gemini;
mod guests;
pub mod history;
mod kimi;
mod kiro;
mod notes;
mod opencode;
mod output;
mod payload;
mod pi;
mod qwen;
mod reply;
mod salvage;
pub mod setup;
mod tools;
mod transcript;
mod unchecked;
mod unknown_commands;
mod unknown_tools;
mod vscode;

use anyhow::Result;
use serde_json::Value;

use crate::model::call::{Answer, Call};
use crate::model::places::Places;
use crate::model::settings_files::SettingsFiles;
pub use exchange::{READ_LIMIT, Response, parse, respond};
use notes::Hearing;
use payload::Fields;
use reply::Reply;
use setup::{Registration, Setup};
use tools::Tools;

/// A payload is put down to the first host that recognises it.
pub const ALL: [&dyn Host; 13] = [
    CLAUDE,
    &opencode::PluginHost::OpenCode,
    &cursor::Cursor::OwnEntry,
    &codex::Codex,
    &gemini::Gemini,
    &copilot::Copilot,
    &vscode::VsCode,
    &pi::Pi,
    &opencode::PluginHost::Kilo,
    &qwen::Qwen,
    &kimi::Kimi,
    &droid::Droid,
    &kiro::Kiro,
];
pub const CLAUDE: &dyn Host = &claude::Claude;

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.name() == name)
}

/// For [`Places::hosts`].
pub fn settings_files() -> Vec<&'static SettingsFiles> {
    ALL.map(|host| &host.setup().files).to_vec()
}

/// Which event a payload is for. It is known before the rest is read, to word a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Output,
    Prompt,
    Stop,
    End,
    Other,
}

impl Moment {
    fn has_output(self) -> bool {
        matches!(self, Self::AfterTool | Self::Output)
    }
}

/// An agent that `guard install` knows.
pub trait Host: Protocol {
    /// As typed on the command line.
    fn name(&self) -> &'static str {
        self.setup().program
    }

    fn setup(&self) -> &'static Setup;

    /// guard as the host's own plugin manager installed it.
    fn plugin(&self, _places: &Places) -> Option<Registration> {
        None
    }
}

/// How an agent talks to a hook. The defaults are the protocol that most of them share.
pub trait Protocol: std::fmt::Debug + Sync {
    /// Whether this agent sent a payload that came through one of Claude Code's hook entries.
    fn sent(&self, _payload: Fields<'_>) -> bool {
        false
    }

    /// A payload that does not say is taken to come before a tool, where guard fails closed.
    fn moment(&self, payload: Fields<'_>) -> Moment {
        common::moment(payload)
    }

    fn tools(&self) -> &'static Tools;

    /// For a payload that was cut off: replaces its partial result with one in a shape that the
    /// host accepts in a reply, or with null if there is no such shape.
    fn mend_result(&self, _payload: &mut Value) {}

    fn call(&self, payload: Fields<'_>, moment: Moment) -> Result<Call>;

    fn hearing(&self, _payload: Fields<'_>) -> Hearing {
        Hearing::USUAL
    }

    fn reply(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Reply {
        common::reply(payload, moment, answer)
    }

    /// For a host that does not read JSON, this takes the place of [`Self::reply`].
    fn response(&self, payload: Fields<'_>, moment: Moment, answer: &Answer) -> Response {
        let json = self.reply(payload, moment, answer).into_json();
        json.map_or(Response::Silence, Response::Output)
    }
}
