//! The text that a command is given to carry out, such as SQL in a file or on its stdin.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::command::Command;
use crate::model::places::resolve;
use crate::model::text_file;
use crate::platform::paths;
use crate::programs::http::Body;

const MAX_FILES: usize = 200;
const MAX_TEXT_BYTES: u64 = 4 << 20;

pub type Input<'a> = Box<dyn BufRead + 'a>;

/// Where a name in an argument leads, if that is known and on this machine.
pub fn path(command: &Command, name: &str) -> Option<PathBuf> {
    Some(paths::typed(command.dir.as_deref()?, name))
}

/// As an earlier step of the call writes it, or else as it is now. A pipe or a device might never
/// end, so only a regular file is read.
pub fn file<'a>(command: &Command<'a>, path: &Path) -> Option<Input<'a>> {
    let mut written = command.run.written.iter();
    if let Some((_, text)) = written.find(|(it, _)| resolve(it) == resolve(path)) {
        return Some(Box::new(text.as_bytes()));
    }
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    Some(Box::new(BufReader::new(file)))
}

pub fn stdin<'a>(command: &Command<'a>) -> Option<Input<'a>> {
    let run = command.run;
    if let Some(text) = &run.stdin {
        return Some(Box::new(text.as_bytes()));
    }
    let files = run.stdin_files.iter().take(MAX_FILES);
    let files = files.filter_map(|path| file(command, path));
    files.reduce(|first, next| Box::new(first.chain(next)))
}

/// The start of it, for what cannot be read piece by piece.
pub fn text_of(input: Input) -> String {
    let mut bytes = Vec::new();
    let _ = input.take(MAX_TEXT_BYTES).read_to_end(&mut bytes);
    text_file::decode(&bytes).into_owned()
}

/// What a request sends, wherever that comes from.
pub fn body(command: &Command, body: &Body) -> Option<String> {
    let named = |name| file(command, &path(command, name)?);
    let input = match body {
        Body::Text(text) => match substituted_file(text) {
            Some(name) => named(name),
            None => return Some(text.clone()),
        },
        Body::File(name) => named(name),
        Body::Stdin => stdin(command),
    };
    input.map(text_of)
}

/// The file of `$(cat FILE)` or `$(< FILE)`, which the shell analysis leaves as it was written.
pub fn substituted_file(text: &str) -> Option<&str> {
    let inner = text.strip_prefix("$(")?.strip_suffix(')')?;
    let name = inner.strip_prefix("cat ").or(inner.strip_prefix('<'))?;
    Some(name.trim().trim_matches(['"', '\'']))
}
