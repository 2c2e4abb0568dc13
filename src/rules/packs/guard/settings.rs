//! Whether a change to a host's settings touches guard's entries or switches hooks off.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::call::Action;
use crate::model::places::{Places, resolve};
use crate::model::text_file;
use crate::rules::command::Command;
use crate::rules::paths::{Change, How};

const OFF_SWITCHES: [&str; 3] = ["disableAllHooks", "hooksDisabled", "GUARD_DISABLE"];
/// VS Code's, which stop hooks when they or a location below them are false.
const ON_SWITCHES: [&str; 3] = [
    "chat.useHooks",
    "chat.useClaudeHooks",
    "chat.hookFilesLocations",
];
const HOOK_LOCATIONS: [&str; 3] = [".github/hooks", ".copilot/hooks", ".claude/settings"];

/// As [`Path::ends_with`], in any case.
pub fn ends_with(path: &Path, ending: &str) -> bool {
    let mut names = path.iter().rev();
    let is_next = |name| names.next().is_some_and(|it| it.eq_ignore_ascii_case(name));
    ending.rsplit('/').all(is_next)
}

/// Whether a host would load hooks from this file.
pub fn is_settings(path: &Path, places: &Places) -> bool {
    places.hosts.iter().any(|host| {
        let is_alike = |name| Path::new(name).file_name() == path.file_name();
        let was_moved = |name| host.moved(name).is_some_and(|file| resolve(&file) == path);
        (host.names()).any(|name| ends_with(path, name) || is_alike(name) && was_moved(name))
    })
}

/// Of a settings file: whether all of it is guard's.
pub fn is_plugin(path: &Path) -> bool {
    let is_in_mod = (path.ancestors().nth(2)).is_some_and(|it| ends_with(it, "skills/guard-mod"));
    is_in_mod || ends_with(path, "guard.js")
}

/// The name of guard's plugin or mod, with or without `@MARKETPLACE`.
pub fn is_plugin_id(id: &str) -> bool {
    matches!(id.split('@').next(), Some("guard" | "guard-mod"))
}

/// Every file that can hook guard in for this project.
pub fn files(places: &Places) -> impl Iterator<Item = PathBuf> {
    places.hosts.iter().flat_map(move |host| {
        let moved = host.names().filter_map(|name| host.moved(name));
        let usual = |name| [places.project.join(name), places.home.join(name)];
        (moved.map(|file| resolve(&file))).chain(host.names().flat_map(usual))
    })
}

pub fn has_hook(file: &Path) -> bool {
    (is_plugin(file) && file.exists()) || !Hooking::of(&read(file)).entries.is_empty()
}

pub fn weakens(command: &Command, change: &Change, file: &Path) -> bool {
    let old_text = read(file);
    let before = Hooking::of(&old_text);
    match new_text(command, change, &old_text) {
        Some(new_text) => {
            let after = Hooking::of(&new_text);
            before
                .entries
                .iter()
                .any(|entry| !after.entries.contains(entry))
                || after.off.iter().any(|switch| !before.off.contains(switch))
        }
        None => {
            let mentions = |text: &str, names: &[&str]| names.iter().any(|it| text.contains(it));
            let names_switch = |text| mentions(text, &OFF_SWITCHES) || mentions(text, &ON_SWITCHES);
            let in_edit = matches!(command.action, Some(Action::Edit { replacements, .. })
                if replacements.iter().any(|(_, new)| names_switch(new)));
            !before.entries.is_empty()
                || mentions(&old_text, &ON_SWITCHES)
                || names_switch(command.call.text)
                || in_edit
        }
    }
}

fn read(file: &Path) -> String {
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    text_file::decode(&bytes.unwrap_or_default()).replace("\r\n", "\n")
}

/// What the file will hold, when that can be known.
fn new_text(command: &Command, change: &Change, old: &str) -> Option<String> {
    match (command.action, &change.how) {
        (_, How::Delete | How::DeleteTree | How::MoveTo(_)) => Some(String::new()),
        (Some(Action::Write { content, .. }), _) => Some(content.clone()),
        (Some(Action::Edit { replacements, .. }), _) => {
            replacements
                .iter()
                .try_fold(old.to_owned(), |text, (from, to)| {
                    (!from.is_empty() && text.contains(from)).then(|| text.replace(from, to))
                })
        }
        (_, How::Overwrite) => match (command.name, command.args) {
            ("cat", []) | ("tee", _) => command.run.stdin.clone(),
            ("echo", [text]) if text.is_known() => Some(text.text.clone()),
            _ => None,
        },
        _ if command.name == "touch" => Some(old.to_owned()),
        _ => None,
    }
}

/// All in a settings file that decides whether guard runs.
#[derive(Default)]
struct Hooking {
    /// Each of guard's entries, with the event and matcher that it is under.
    entries: Vec<String>,
    off: Vec<String>,
}

impl Hooking {
    fn of(text: &str) -> Self {
        let mut hooking = Self::default();
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(text).or_else(|_| toml_edit::de::from_str(text)) {
            Ok(settings) => {
                hooking.collect("", &settings);
                // A host skips a file whose version it does not know.
                if let Some(version) = settings.get("version")
                    && !hooking.entries.is_empty()
                {
                    hooking.entries.push(format!("/version {version}"));
                }
            }
            // Some hosts allow comments. Lines then stand in for entries.
            Err(_) => {
                let lines_with = |names: &[&str]| {
                    let lines = text
                        .lines()
                        .filter(|line| names.iter().any(|it| line.contains(it)));
                    lines.map(|line| line.trim().to_owned()).collect()
                };
                hooking.entries =
                    lines_with(&["guard hook", "guard' hook", "guard.exe hook", "/guard\""]);
                hooking.off = lines_with(&[OFF_SWITCHES, ON_SWITCHES, HOOK_LOCATIONS].concat());
            }
        }
        hooking
    }

    fn collect(&mut self, place: &str, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.collect(place, item)),
            Value::Object(fields) if holds_hooks(place) && runs_guard(value) => {
                let mut fields = fields.clone();
                fields.sort_keys();
                self.entries
                    .push(format!("{place} {}", Value::Object(fields)));
            }
            Value::Object(fields) => {
                let matcher = value["matcher"].as_str().unwrap_or_default();
                for (key, value) in fields {
                    self.collect(&format!("{place}{matcher}/{key}"), value);
                }
            }
            _ => self.note(place, value),
        }
    }

    fn note(&mut self, place: &str, value: &Value) {
        let is_on = !matches!(
            value.to_string().trim_matches('"'),
            "" | "0" | "false" | "null"
        );
        let is_our_plugin = place
            .strip_prefix("/enabledPlugins/")
            .is_some_and(is_plugin_id);
        let switches_off = match place {
            "/hooksConfig/enabled" | "/hooks/enabled" => !is_on,
            "/hooksConfig/disabled" | "/hooks/disabled" => value.to_string().contains("guard"),
            _ if is_our_plugin || ON_SWITCHES.iter().any(|it| place.contains(it)) => !is_on,
            _ => is_on && OFF_SWITCHES.iter().any(|name| place.ends_with(name)),
        };
        if switches_off {
            self.off.push(place.to_owned());
        } else if is_our_plugin {
            self.entries.push(place.to_owned());
        }
    }
}

/// Droid's file has the events at its top level.
fn holds_hooks(place: &str) -> bool {
    place.starts_with("/hooks") || place.ends_with("/hooks")
}

fn runs_guard(handler: &Value) -> bool {
    let places = [
        &handler["command"],
        &handler["bash"],
        &handler["action"]["command"],
    ];
    let command = places.into_iter().find_map(Value::as_str);
    let mut words = command.unwrap_or_default().split([' ', '/', '"', '\'']);
    words.any(|word| matches!(word, "guard" | "guard.exe"))
}
