//! What a host's tools are, and the event for a call of one.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use super::payload::Fields;
use super::{Moment, output, unknown_commands, unknown_tools};
use crate::model::call::{Action, Event, Tool, ToolKind};
use crate::model::text::listed;

/// What a shell or a file tool does. None for any other tool.
pub type Actions = Option<Result<Vec<Action>>>;

pub struct Tools {
    /// The tool's name and arguments in a payload.
    pub used: for<'a> fn(Fields<'a>) -> Result<(&'a str, Fields<'a>)>,
    pub actions: fn(&str, Fields<'_>) -> Actions,
    /// The names of the [`ToolKind::Inert`] tools.
    pub inert: &'static str,
    /// The arguments that give a shell call a directory of its own.
    pub workdir: &'static [&'static str],
    /// The part of a payload that holds the result, if guard can replace it.
    pub output: for<'a> fn(Fields<'a>) -> Fields<'a>,
    /// The part that holds a result which reaches the model whatever guard replies.
    pub unmaskable: for<'a> fn(Fields<'a>) -> Fields<'a>,
    /// Whether the result says that the command goes on.
    pub runs_on: fn(Fields<'_>) -> bool,
}

/// The hosts' ways to start a command in the background.
const BACKGROUND_TOOLS: [&str; 3] = ["Monitor", "monitor", "background_process"];
const BACKGROUND_FLAGS: [&str; 6] = [
    "run_in_background",
    "is_background",
    "isBackground",
    "background",
    "fireAndForget",
    "detach",
];

impl Tools {
    pub const NONE: Self = Self {
        used: |payload| Ok((payload.text("tool_name")?, payload.get("tool_input"))),
        actions: |_, _| None,
        inert: "",
        workdir: &[],
        output: |_| Fields::NONE,
        unmaskable: |_| Fields::NONE,
        runs_on: |_| false,
    };

    /// The event, and the call's own directory.
    pub fn event(&self, payload: Fields<'_>, moment: Moment) -> Result<(Event, Option<PathBuf>)> {
        let (name, input) = (self.used)(payload)?;
        // Some hosts send the arguments as JSON text.
        let decoded: Option<Value> = input
            .0
            .as_str()
            .and_then(|it| serde_json::from_str(it).ok());
        let input = (decoded.as_ref().filter(|it| it.is_object())).map_or(input, Fields);
        let bad_arguments = || format!("bad arguments for the tool {name}");
        let mut tool = self.tool(name, input).with_context(bad_arguments)?;

        let mut workdir = None;
        if tool.kind == ToolKind::Unknown {
            let commands = unknown_commands::of(name, input);
            tool.actions.extend(commands.actions);
            workdir = commands.workdir;
        }
        if tool.kind == ToolKind::Shell {
            for key in self.workdir {
                let named = input.optional(key).with_context(bad_arguments)?;
                workdir = workdir.or(named.filter(|it| !it.is_empty()).map(PathBuf::from));
            }
        }
        let event = match moment {
            Moment::AfterTool => Event::AfterTool {
                still_running: tool.kind == ToolKind::Shell
                    && (starts_in_background(name, input) || (self.runs_on)(payload)),
                tool,
                output: output::texts((self.output)(payload)),
                unmaskable: output::texts((self.unmaskable)(payload)),
            },
            _ => Event::BeforeTool(tool),
        };
        Ok((event, workdir))
    }

    fn tool(&self, name: &str, input: Fields<'_>) -> Result<Tool> {
        let (kind, actions) = match (self.actions)(name, input).transpose()? {
            Some(actions) if matches!(actions[..], [Action::Shell { .. }, ..]) => {
                (ToolKind::Shell, actions)
            }
            Some(actions) => (ToolKind::File, actions),
            None if self.is_inert(name) => (ToolKind::Inert, unknown_tools::reads(input)),
            None => (ToolKind::Unknown, unknown_tools::actions(name, input)),
        };
        Ok(Tool {
            name: name.to_owned(),
            kind,
            actions,
        })
    }

    pub fn is_inert(&self, name: &str) -> bool {
        listed(self.inert, name)
    }
}

fn starts_in_background(name: &str, input: Fields<'_>) -> bool {
    BACKGROUND_TOOLS.contains(&name)
        || BACKGROUND_FLAGS.iter().any(|flag| input.flag(flag))
        || input.label("mode") == Some("async")
}
