//! guard's items in a JSON file whose `hooks` is one list, where each item names its `trigger`.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::entries::{matches_every_tool, or_insert};
use super::{Launch, Registration, Scope, Settings, Syntax, TIMEOUT_SECONDS, remove_file};

const VERSION: &str = "v1";

pub fn register(file: &Path, events: &[&str], launch: Option<&Launch>) -> Result<bool> {
    let mut settings = Settings::read(file, Syntax::Json)?;
    let Some(launch) = launch else {
        return remove(settings, file);
    };
    settings.value["version"] = VERSION.into();
    let hooks = or_insert(&mut settings.value, "hooks", json!([])).as_array_mut();
    let hooks = hooks.with_context(|| format!("`hooks` in {} is not a list", file.display()))?;
    hooks.retain(|hook| launch_of(hook).is_none());
    hooks.extend(events.iter().map(|event| {
        json!({
            "name": format!("guard {event}"),
            "trigger": event,
            "action": { "type": "command", "command": launch.command_at(event) },
            "timeout": TIMEOUT_SECONDS,
        })
    }));
    settings.bom = false;
    settings.save()
}

fn remove(mut settings: Settings, file: &Path) -> Result<bool> {
    let Some(Value::Array(hooks)) = settings.value.get_mut("hooks") else {
        return Ok(false);
    };
    let had = hooks.len();
    hooks.retain(|hook| launch_of(hook).is_none());
    let is_emptied = had > 0 && settings.value == json!({ "version": VERSION, "hooks": [] });
    if is_emptied && !file.is_symlink() {
        return remove_file(file).map(|()| true);
    }
    settings.save()
}

pub fn registration(file: &Path, events: &[&str], scope: Scope) -> Result<Option<Registration>> {
    let settings = Settings::read(file, Syntax::Json)?.value;
    let hooks = settings["hooks"].as_array().into_iter().flatten();
    let ours: Vec<_> = hooks.filter(|hook| launch_of(hook).is_some()).collect();
    let entry_for = |event: &str| ours.iter().find(|hook| hook["trigger"] == event);
    let main_entry = entry_for(events[0]).or(ours.first());
    let Some(launch) = main_entry.and_then(|hook| launch_of(hook)) else {
        return Ok(None);
    };
    let gap_at = |event: &&str| {
        let Some(hook) = entry_for(event) else {
            return Some(format!("has no {event} entry"));
        };
        if hook["enabled"] == false {
            return Some(format!("has its {event} entry switched off"));
        }
        let matcher = hook["matcher"].as_str()?;
        (!matches_every_tool(matcher)).then(|| format!("shows guard only `{matcher}`"))
    };
    let wrong_version =
        (settings["version"] != VERSION).then(|| format!("is not version {VERSION}"));
    Ok(Some(Registration {
        gap: wrong_version.or_else(|| events.iter().find_map(gap_at)),
        ..Registration::new(file, scope, launch)
    }))
}

fn launch_of(hook: &Value) -> Option<Launch> {
    Launch::parse(hook["action"]["command"].as_str()?)
}
