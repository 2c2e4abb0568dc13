//! What the agent most likely wanted to know, so that a denial costs it no second call.

use crate::model::text::{first_of, path_from};
use crate::rules::command::Command;
use crate::secrets::env_file::EnvFile;
use crate::secrets::{Kind, Secret, content, listing};

const MOST_FILES: usize = 3;
const MOST_NAMES: usize = 80;

/// The files that a glob matches, or the names in each env file.
pub fn of(command: &Command, secrets: &[Secret], matched: &[Secret]) -> Vec<String> {
    if command.run.is_remote() {
        return Vec::new();
    }
    let shown = |secret: &Secret| path_from(&command.call.places.cwd, &secret.path);

    if !matched.is_empty() {
        let names = first_of(matched.iter().map(shown), MOST_NAMES);
        return vec![format!("The secret files that match: {names}")];
    }
    let mut lines = Vec::new();
    for secret in secrets
        .iter()
        .filter(|it| it.kind == Kind::Env)
        .take(MOST_FILES)
    {
        let Ok(bytes) = content::read(&secret.path) else {
            continue;
        };
        let rows = listing::rows(&EnvFile::from_bytes(&bytes), &secret.path);
        let width = rows
            .iter()
            .map(|[name, ..]| name.len())
            .max()
            .unwrap_or_default();
        let row = |[name, state, value]: &[String; 3]| {
            format!("  {name:width$}  {state:5}  {value}")
                .trim_end()
                .to_owned()
        };
        if !rows.is_empty() {
            lines.push(format!("{} holds:", shown(secret)));
        }
        lines.extend(rows.iter().take(MOST_NAMES).map(row));
        if rows.len() > MOST_NAMES {
            lines.push(format!("  and {} more", rows.len() - MOST_NAMES));
        }
    }
    lines
}
