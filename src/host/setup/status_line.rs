//! `guard status --line` in a host's status line. A host has room for one command, so the
//! person's own is wrapped, and unwrapped again when guard goes.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::entries::or_insert;
use super::launch::is_named_guard;
use super::{Launch, Settings, Setup, Syntax};
use crate::model::places::Places;
use crate::platform::shell::IS_POSIX;

const ARGS: [&str; 2] = ["status", "--line"];
/// Both commands get the host's input, and each starts on a line of its own.
const BEFORE_THEIRS: &str = "guard_input=$(cat); guard_theirs=$(printf %s \"$guard_input\" | {\n";
const AFTER_THEIRS: &str = "\n}); printf '%s\\n' \"$guard_theirs\"; printf %s \"$guard_input\" | ";
/// A command that fails blanks the whole line, as it would once guard's binary is gone.
const AFTER_OURS: &str = " || true";

/// Says what it did.
pub fn add(setup: &Setup, places: &Places) -> Result<String> {
    let Some((name, keys)) = setup.status_line else {
        return Ok("has no status line that guard can join".to_owned());
    };
    let path = setup.files.at_home(name, places);
    let file = path.display();
    let mut settings = Settings::read(&path, Syntax::JsonWithComments)?;
    let mut line = &mut settings.value;
    for key in keys {
        line = or_insert(line, key, json!({}));
        ensure!(line.is_object(), "`{key}` in {file} is not an object");
    }
    let launch = Launch {
        args: ARGS.map(str::to_owned).to_vec(),
        ..Launch::personal("")?
    };
    let ours = launch.command();
    let theirs = theirs_in(line["command"].as_str().unwrap_or_default()).to_owned();
    if theirs.contains("guard status --line") {
        return Ok(format!("your status line in {file} already shows guard"));
    }
    if *or_insert(line, "type", json!("command")) != "command" || !(IS_POSIX || theirs.is_empty()) {
        return Ok(format!(
            "left your status line in {file} as it is. To show guard there, have it run: {ours}"
        ));
    }
    line["command"] = if theirs.is_empty() {
        ours.into()
    } else {
        format!("{BEFORE_THEIRS}{theirs}{AFTER_THEIRS}{ours}{AFTER_OURS}").into()
    };
    Ok(match (settings.save()?, theirs.is_empty()) {
        (false, _) => format!("already in the status line in {file}"),
        (true, true) => format!("added a status line to {file}"),
        (true, false) => format!("added a line below your status line in {file}"),
    })
}

/// Returns the file if it changed.
pub fn remove(setup: &Setup, places: &Places) -> Result<Option<PathBuf>> {
    let Some((name, keys)) = setup.status_line else {
        return Ok(None);
    };
    let path = setup.files.at_home(name, places);
    let mut settings = Settings::read(&path, Syntax::JsonWithComments)?;
    unwrap(&mut settings.value, keys);
    Ok(settings.save_or_delete()?.then_some(path))
}

/// Returns whether nothing but guard's status line was in `value`.
fn unwrap(value: &mut Value, keys: &[&str]) -> bool {
    let [key, inner @ ..] = keys else {
        let Some(Value::String(command)) = value.get_mut("command").filter(|it| **it != "") else {
            return false;
        };
        *command = theirs_in(command).to_owned();
        return command.is_empty();
    };
    let Value::Object(members) = value else {
        return false;
    };
    members.get_mut(*key).is_some_and(|it| unwrap(it, inner))
        && members.shift_remove(*key).is_some()
        && members.is_empty()
}

/// The person's own part of a command.
fn theirs_in(command: &str) -> &str {
    let wrapped = command.strip_prefix(BEFORE_THEIRS);
    if let Some((theirs, _)) = wrapped.and_then(|it| it.rsplit_once(AFTER_THEIRS)) {
        return theirs;
    }
    match shlex::split(command).as_deref() {
        Some([program, args @ ..]) if is_named_guard(program) && args == ARGS => "",
        _ => command,
    }
}
