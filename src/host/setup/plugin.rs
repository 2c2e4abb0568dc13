//! A host's plugin file, with the way to start guard written into it.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::settings::{read_if_present, remove_file, replace_file};
use super::{Launch, Registration, Scope};

const LAUNCH_LINE: &str = "const LAUNCH = ";

fn source_for(source: &str, launch: &Launch) -> String {
    let value =
        json!({ "program": launch.program, "args": launch.args, "optional": launch.optional });
    let lines = source.lines().map(|line| {
        if line.starts_with(LAUNCH_LINE) {
            format!("{LAUNCH_LINE}{value};\n")
        } else {
            format!("{line}\n")
        }
    });
    lines.collect()
}

/// None for a file that is not guard's plugin.
fn launch_in(source: &str) -> Option<Launch> {
    let line = source.lines().find_map(|it| it.strip_prefix(LAUNCH_LINE))?;
    let value: Value = serde_json::from_str(line.strip_suffix(';')?).ok()?;
    // OpenCode's first plugin had its arguments built in.
    let args = serde_json::from_value(value["args"].clone());
    Some(Launch {
        args: args.unwrap_or(Launch::shared("opencode").args),
        program: value["program"].as_str()?.to_owned(),
        optional: value["optional"].as_bool()?,
    })
}

pub fn register(file: &Path, source: &str, launch: Option<&Launch>) -> Result<bool> {
    let old = read_if_present(file)?;
    let is_foreign = old.as_deref().is_some_and(|old| launch_in(old).is_none());
    let new = launch.map(|launch| source_for(source, launch));
    match &new {
        _ if new == old => return Ok(false),
        Some(_) if is_foreign => bail!("{} is another plugin: rename it", file.display()),
        Some(source) => replace_file(file, source)?,
        None if is_foreign => return Ok(false),
        None => remove_file(file)?,
    }
    Ok(true)
}

pub fn registration(file: &Path, source: &str, scope: Scope) -> Result<Option<Registration>> {
    let found = read_if_present(file)?.unwrap_or_default();
    let is_body = |line: &&str| !line.starts_with(LAUNCH_LINE);
    let differs = (found.lines().filter(is_body)).ne(source.lines().filter(is_body));
    Ok(launch_in(&found).map(|launch| Registration {
        gap: differs.then(|| "is not this version's plugin".to_owned()),
        ..Registration::new(file, scope, launch)
    }))
}
