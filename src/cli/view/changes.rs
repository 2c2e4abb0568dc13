//! What calls changed, as patches and in words.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::patch::FilePatch;
use crate::git::as_bytes;
use crate::model::text::{self, count, path_from, printable, shortened};
use crate::snapshot::model::Operation;
use crate::snapshot::timeline::{Contents, NetFile, Shown, Turn};

/// `Err` is why the file is not shown. An ignored file is shown only at or below a `named` path.
pub fn patch_of(
    contents: &Contents<'_>,
    file: &Path,
    change: &NetFile<'_>,
    named: &[PathBuf],
) -> Result<Result<FilePatch, &'static str>> {
    let [first, last] = change.calls;
    let after = match &change.after {
        // Naming it would not help.
        _ if change.ignored && contents.is_secret(last, file, &[])? => {
            return Ok(Err("secret, not shown"));
        }
        _ if change.ignored && !named.iter().any(|path| file.starts_with(path)) => {
            return Ok(Err("ignored, not shown unless named"));
        }
        _ if change.has_unknown_side() => return Ok(Err("too large to show")),
        after => after,
    };
    let name = as_bytes(file.strip_prefix(&first.project).unwrap_or(file)).to_vec();
    Ok(
        match (
            contents.version(first, file, &change.before)?,
            contents.version(last, file, after)?,
        ) {
            (Shown::Is(old), Shown::Is(new)) => Ok(FilePatch { name, old, new }),
            (Shown::Secret, _) | (_, Shown::Secret) => Err("secret, not shown"),
            _ => Err("too large to show"),
        },
    )
}

/// The prompt in quotes, cut to `width`.
pub fn prompt_of(turn: &Turn<'_>, width: usize) -> String {
    turn.prompt().map_or(
        "a turn whose prompt guard did not see".to_owned(),
        |prompt| format!("\"{}\"", shortened(prompt, width)),
    )
}

/// `k3f9a2 (5 min ago) "Fix the rounding"`
pub fn title_of(turn: &Turn<'_>) -> String {
    format!(
        "{} ({}) {}",
        printable(&turn.first().id),
        text::ago(turn.started()),
        prompt_of(turn, 60)
    )
}

/// What a call changed, or else what a snapshot brings back.
pub fn summary_of(operation: &Operation) -> String {
    let Some(end) = operation.call_end() else {
        return operation.summary.clone();
    };
    let names: Vec<_> = end
        .sample
        .iter()
        .map(|path| path_from(&operation.project, path))
        .collect();
    match end.changed {
        0 => "git's refs or index".to_owned(),
        1 | 2 if !names.is_empty() => names.join(", "),
        files => format!("{}: {}", count(files, "file"), names.join(", ")),
    }
}
