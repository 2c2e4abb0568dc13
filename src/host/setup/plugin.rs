//! The OpenCode plugin file, with the way to start guard written into it.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::settings::{read_if_present, remove_file, replace_file};
use super::{Launch, Registration, Scope};

const SOURCE: &str = include_str!("../../../hooks/opencode/guard.js");
const LAUNCH_LINE: &str = "const LAUNCH = ";

fn source_for(launch: &Launch) -> String {
    let value = json!({ "program": launch.program, "optional": launch.optional });
    let lines = SOURCE
        .lines()
        .map(|line| match line.starts_with(LAUNCH_LINE) {
            true => format!("{LAUNCH_LINE}{value};\n"),
            false => format!("{line}\n"),
        });
    lines.collect()
}

/// None for a file that is not guard's plugin.
fn launch_in(source: &str) -> Option<Launch> {
    let line = source.lines().find_map(|it| it.strip_prefix(LAUNCH_LINE))?;
    let value: Value = serde_json::from_str(line.strip_suffix(';')?).ok()?;
    Some(Launch {
        program: value["program"].as_str()?.to_owned(),
        optional: value["optional"].as_bool()?,
        ..Launch::shared("opencode")
    })
}

pub fn register(file: &Path, launch: Option<&Launch>) -> Result<bool> {
    let old = read_if_present(file)?;
    let is_foreign = old.as_deref().is_some_and(|old| launch_in(old).is_none());
    let new = launch.map(source_for);
    match &new {
        _ if new == old => return Ok(false),
        Some(_) if is_foreign => bail!("{} is another plugin: rename it", file.display()),
        Some(source) => replace_file(file, source)?,
        None if is_foreign => return Ok(false),
        None => remove_file(file)?,
    }
    Ok(true)
}

pub fn registration(file: &Path, scope: Scope) -> Result<Option<Registration>> {
    let source = read_if_present(file)?.unwrap_or_default();
    Ok(launch_in(&source).map(|launch| {
        let body = |source: &str| -> Vec<String> {
            let lines = source.lines().filter(|it| !it.starts_with(LAUNCH_LINE));
            lines.map(str::to_owned).collect()
        };
        let differs = body(&source) != body(SOURCE);
        Registration {
            file: file.to_owned(),
            scope,
            launch,
            entries: Vec::new(),
            gap: differs.then(|| "is not this version's plugin".to_owned()),
            remedy: None,
        }
    }))
}
