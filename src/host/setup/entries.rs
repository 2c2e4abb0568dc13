//! guard's entries under the `hooks` key of a host's JSON file.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Launch, Registration, Scope, Settings, Syntax};

pub struct Layout {
    pub syntax: Syntax,
    /// Whether the host reads a file that starts with a byte order mark. Most skip it or stop.
    pub reads_bom: bool,
    /// The first comes before a tool call.
    pub events: &'static [&'static str],
    pub shape: Shape,
    /// The handler for a shell command. The flag is set for the event before a tool call.
    pub handler: fn(&str, bool) -> Value,
}

#[derive(PartialEq, Eq)]
pub enum Shape {
    /// Each event lists groups, and each group has a `matcher` and its own `hooks`.
    Grouped,
    /// Each event lists handlers, and the file has a `version`.
    Flat,
}

/// One of guard's handlers, as found.
#[derive(Debug)]
pub struct Entry {
    pub event: String,
    /// The index in the event's list, and in that group's `hooks`.
    pub position: (usize, usize),
    pub matcher: Option<String>,
    pub handler: Value,
}

impl Layout {
    pub(super) fn register(&self, file: &Path, launch: Option<&Launch>) -> Result<bool> {
        let mut settings = Settings::read(file, self.syntax)?;
        let Some(launch) = launch else {
            remove_all(&mut settings.value);
            return settings.save_or_delete();
        };
        settings.bom &= self.reads_bom;
        self.add_all(&mut settings.value, &launch.command()?)
            .with_context(|| format!("{} is not laid out as expected", file.display()))?;
        settings.save()
    }

    fn add_all(&self, settings: &mut Value, command: &str) -> Result<()> {
        if self.shape == Shape::Flat {
            or_insert(settings, "version", json!(1));
        }
        let hooks = or_insert(settings, "hooks", json!({}));
        anyhow::ensure!(hooks.is_object(), "`hooks` is not an object");
        for event in self.events {
            let list = or_insert(hooks, event, json!([])).as_array_mut();
            let list = list.with_context(|| format!("`hooks.{event}` is not a list"))?;
            let handler = (self.handler)(command, *event == self.events[0]);
            // Codex trusts a hook by its position, so an entry is replaced where it stands.
            let was_at = list.iter().position(|item| handlers(item).any(is_guard));
            remove_from(list);
            let item = match self.shape {
                Shape::Grouped => json!({ "hooks": [handler] }),
                Shape::Flat => handler,
            };
            list.insert(was_at.unwrap_or(list.len()), item);
        }
        Ok(())
    }

    pub(super) fn registration(&self, file: &Path, scope: Scope) -> Result<Option<Registration>> {
        let settings = Settings::read(file, self.syntax)?;
        let entries = entries(&settings.value);
        let before_tool = entries.iter().find(|entry| entry.event == self.events[0]);
        let main_entry = before_tool.or(entries.first());
        let Some(launch) = main_entry.and_then(|entry| launch_of(&entry.handler)) else {
            return Ok(None);
        };
        Ok(Some(Registration {
            file: file.to_owned(),
            scope,
            launch,
            gap: self.gap(&settings, &entries),
            entries,
            remedy: None,
        }))
    }

    fn gap(&self, settings: &Settings, entries: &[Entry]) -> Option<String> {
        if settings.bom && !self.reads_bom {
            return Some("starts with a byte order mark, which the agent cannot read".to_owned());
        }
        let entry_for = |event: &str| entries.iter().find(|entry| entry.event == event);
        if let Some(event) = self.events.iter().find(|event| entry_for(event).is_none()) {
            return Some(format!("has no {event} entry"));
        }
        let before_tool = entry_for(self.events[0])?;
        if let Some(matcher) = &before_tool.matcher
            && !matches!(&**matcher, "" | "*" | ".*")
        {
            return Some(format!("shows guard only the tools `{matcher}`"));
        }
        let on_failure = &(self.handler)("", true)["onFailure"];
        (!on_failure.is_null() && before_tool.handler["onFailure"] != *on_failure)
            .then(|| "lets a call run when guard cannot start".to_owned())
    }
}

fn or_insert<'a>(object: &'a mut Value, key: &str, default: Value) -> &'a mut Value {
    let member = &mut object[key];
    if member.is_null() {
        *member = default;
    }
    member
}

fn launch_of(handler: &Value) -> Option<Launch> {
    let command = handler["command"].as_str().or(handler["bash"].as_str())?;
    let Some(args) = handler["args"].as_array() else {
        return Launch::parse(command);
    };
    let args = args.iter().filter_map(Value::as_str);
    Launch::parse(&shlex::try_join([command].into_iter().chain(args)).ok()?)
}

fn is_guard(handler: &Value) -> bool {
    launch_of(handler).is_some()
}

/// A group's handlers, or the item itself.
fn handlers(item: &Value) -> impl Iterator<Item = &Value> {
    let group = item["hooks"].as_array().map(Vec::as_slice);
    group.unwrap_or(std::slice::from_ref(item)).iter()
}

fn entries(settings: &Value) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
        for (outer, item) in list.as_array().into_iter().flatten().enumerate() {
            let ours = handlers(item).enumerate().filter(|(_, it)| is_guard(it));
            entries.extend(ours.map(|(inner, handler)| Entry {
                event: event.clone(),
                position: (outer, inner),
                matcher: item["matcher"].as_str().map(str::to_owned),
                handler: handler.clone(),
            }));
        }
    }
    entries
}

/// Takes guard's handlers out, and with them each container that held nothing else.
fn remove_all(settings: &mut Value) {
    let Some(hooks) = settings.get_mut("hooks").and_then(Value::as_object_mut) else {
        return;
    };
    let was_empty = hooks.is_empty();
    hooks.retain(|_, list| !list.as_array_mut().is_some_and(remove_from));
    if hooks.is_empty()
        && !was_empty
        && let Value::Object(members) = settings
    {
        members.shift_remove("hooks");
    }
}

/// Returns whether that emptied the list.
fn remove_from(list: &mut Vec<Value>) -> bool {
    let was_empty = list.is_empty();
    list.retain_mut(|item| match item.get_mut("hooks") {
        Some(Value::Array(group)) => !remove_from(group),
        _ => !is_guard(item),
    });
    list.is_empty() && !was_empty
}
