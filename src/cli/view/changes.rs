//! What calls changed, as patches and in words.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::patch::FilePatch;
use crate::git::as_bytes;
use crate::model::text::{count, path_from, printable};
use crate::platform::paths::as_text;
use crate::snapshot::kinds;
use crate::snapshot::model::Operation;
use crate::snapshot::timeline::{Contents, NetFile, Shown};

/// `Err` is why the file is not shown. An ignored file is shown only at or below a `named` path.
pub fn patch_of(
    contents: &Contents<'_>,
    file: &Path,
    change: &NetFile<'_>,
    named: &[PathBuf],
) -> Result<Result<FilePatch, &'static str>> {
    let first = change.first_call;
    let last = change.last_call;
    // This comes first, since naming a secret would not show it.
    if change.ignored && contents.is_secret(last, file, &[])? {
        return Ok(Err("secret, not shown"));
    }
    if change.ignored && !named.iter().any(|path| file.starts_with(path)) {
        return Ok(Err("ignored, not shown unless named"));
    }
    if change.has_unknown_side() {
        return Ok(Err("too large to show"));
    }
    let name = as_bytes(file.strip_prefix(&first.project).unwrap_or(file)).to_vec();
    Ok(
        match (
            contents.version(first, file, &change.before)?,
            contents.version(last, file, &change.after)?,
        ) {
            (Shown::Is(old), Shown::Is(new)) => Ok(FilePatch { name, old, new }),
            (Shown::Secret, _) | (_, Shown::Secret) => Err("secret, not shown"),
            _ => Err("too large to show"),
        },
    )
}

/// Its command or its note, with paths as they are from the project.
pub fn occasion_of(operation: &Operation) -> String {
    operation
        .occasion()
        .replace(&format!(" {}/", as_text(&operation.project)), " ")
}

/// What a call or a revert did, or else what a snapshot brings back.
pub fn summary_of(operation: &Operation) -> String {
    let files = operation
        .end
        .as_ref()
        .filter(|end| end.changed > 0)
        .map(|end| {
            let names = Vec::from_iter(
                end.sample
                    .iter()
                    .map(|path| path_from(&operation.project, path)),
            )
            .join(", ");
            if end.changed <= 2 {
                names
            } else {
                format!("{}: {names}", count(end.changed, "file"))
            }
        });
    let data = operation
        .changed_roots()
        .flat_map(kinds::describe)
        .map(|it| printable(&it.short));
    let all = Vec::from_iter(
        data.chain(operation.deeds.iter().map(|it| printable(it)))
            .chain(files),
    );
    match operation.call_end() {
        _ if !all.is_empty() => all.join("; "),
        Some(_) => "folders, refs or the index".to_owned(),
        None => operation.summary.clone(),
    }
}
