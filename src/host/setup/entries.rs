//! guard's entries under the `hooks` key of a host's JSON file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Launch, Registration, Scope, Settings, Syntax};

pub struct Layout {
    pub syntax: Syntax,
    /// Whether the host reads a file that starts with a byte order mark. Most skip it or stop.
    pub reads_bom: bool,
    /// The first comes before a tool call.
    pub events: &'static [&'static str],
    /// Without these guard still works, so a file that lacks them is not broken.
    pub optional_events: &'static [&'static str],
    pub shape: Shape,
    /// The handler for an event.
    pub handler: fn(&Launch, &str) -> Value,
}

#[derive(PartialEq, Eq)]
pub enum Shape {
    /// Each event lists groups, and each group has a `matcher` and its own `hooks`.
    Grouped,
    /// Each event lists handlers, and the file has a `version`.
    Flat,
    /// Grouped, with no `hooks` key around the events. While the file is missing, the host reads
    /// `hooks` in this other file.
    TopLevel { or_in: &'static str },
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
    /// Where the host looks for the hooks of `file`. Creating it must not silence those in another.
    pub(super) fn files(&self, file: PathBuf) -> Vec<PathBuf> {
        let Shape::TopLevel { or_in } = self.shape else {
            return vec![file];
        };
        let other = file.with_file_name(or_in);
        let settings = Settings::read(&other, Syntax::JsonWithComments);
        if !file.exists() && settings.is_ok_and(|it| it.value["hooks"].is_object()) {
            vec![other]
        } else {
            vec![file, other]
        }
    }

    fn is_top_level(&self, file: &Path) -> bool {
        matches!(self.shape, Shape::TopLevel { or_in } if !file.ends_with(or_in))
    }

    pub(super) fn register(&self, file: &Path, launch: Option<&Launch>) -> Result<bool> {
        let mut settings = Settings::read(file, self.syntax)?;
        let root = &mut settings.value;
        let Some(launch) = launch else {
            if self.is_top_level(file) {
                remove_all(root);
            } else if root.get_mut("hooks").is_some_and(remove_all)
                && let Value::Object(members) = root
            {
                members.shift_remove("hooks");
            }
            return settings.save_or_delete();
        };
        if self.shape == Shape::Flat {
            or_insert(root, "version", json!(1));
        }
        let hooks = if self.is_top_level(file) {
            root
        } else {
            or_insert(root, "hooks", json!({}))
        };
        self.add_all(hooks, launch)
            .with_context(|| format!("{} is not laid out as expected", file.display()))?;
        settings.bom &= self.reads_bom;
        settings.save()
    }

    fn add_all(&self, hooks: &mut Value, launch: &Launch) -> Result<()> {
        anyhow::ensure!(hooks.is_object(), "`hooks` is not an object");
        for event in self.events.iter().chain(self.optional_events) {
            let list = or_insert(hooks, event, json!([])).as_array_mut();
            let list = list.with_context(|| format!("`hooks.{event}` is not a list"))?;
            let handler = (self.handler)(launch, event);
            // Codex trusts a hook by its position, so an entry is replaced where it stands.
            let was_at = list.iter().position(|item| handlers(item).any(is_guard));
            remove_from(list);
            let item = match self.shape {
                Shape::Flat => handler,
                _ => json!({ "hooks": [handler] }),
            };
            list.insert(was_at.unwrap_or(list.len()), item);
        }
        Ok(())
    }

    pub(super) fn registration(&self, file: &Path, scope: Scope) -> Result<Option<Registration>> {
        let settings = Settings::read(file, self.syntax)?;
        let entries = entries(if self.is_top_level(file) {
            &settings.value
        } else {
            &settings.value["hooks"]
        });
        let before_tool = entries.iter().find(|entry| entry.event == self.events[0]);
        let main_entry = before_tool.or(entries.first());
        let Some(launch) = main_entry.and_then(|entry| launch_of(&entry.handler)) else {
            return Ok(None);
        };
        let is_missing = |event: &&str| !entries.iter().any(|entry| entry.event == *event);
        let optional_events = self.optional_events.iter().copied();
        Ok(Some(Registration {
            gap: self.gap(&settings, &entries, &launch),
            missing_events: optional_events.filter(is_missing).collect(),
            entries,
            ..Registration::new(file, scope, launch)
        }))
    }

    fn gap(&self, settings: &Settings, entries: &[Entry], launch: &Launch) -> Option<String> {
        if settings.bom && !self.reads_bom {
            return Some("starts with a byte order mark, which the agent cannot read".to_owned());
        }
        let entry_for = |event: &str| entries.iter().find(|entry| entry.event == event);
        if let Some(event) = self.events.iter().find(|event| entry_for(event).is_none()) {
            return Some(format!("has no {event} entry"));
        }
        let before_tool = entry_for(self.events[0])?;
        if let Some(matcher) = &before_tool.matcher
            && !matches_every_tool(matcher)
        {
            return Some(format!("shows guard only the tools `{matcher}`"));
        }
        let on_failure = &(self.handler)(launch, self.events[0])["onFailure"];
        (!on_failure.is_null() && before_tool.handler["onFailure"] != *on_failure)
            .then(|| "lets a call run when guard cannot start".to_owned())
    }
}

pub(super) fn matches_every_tool(matcher: &str) -> bool {
    matches!(matcher, "" | "*" | ".*")
}

pub(super) fn or_insert<'a>(object: &'a mut Value, key: &str, default: Value) -> &'a mut Value {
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

fn entries(hooks: &Value) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (event, list) in hooks.as_object().into_iter().flatten() {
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

/// Takes guard's handlers out, and with them each container that held nothing else. Returns
/// whether that emptied `hooks`.
fn remove_all(hooks: &mut Value) -> bool {
    let Value::Object(hooks) = hooks else {
        return false;
    };
    let was_empty = hooks.is_empty();
    hooks.retain(|_, list| !list.as_array_mut().is_some_and(remove_from));
    hooks.is_empty() && !was_empty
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
