//! The files that `git apply`, `git am` and `patch` change, which only the patch names.

use std::path::PathBuf;

use crate::model::text_file;
use crate::platform::paths::typed;
use crate::rules::command::Command;

const MAX_BYTES: u64 = 16 << 20;

pub fn applies(command: &Command) -> bool {
    matches!(command.name, "git apply" | "git am" | "patch")
        && (!command.has("dry-run") || command.has("apply"))
}

pub fn files(command: &Command) -> Vec<PathBuf> {
    let Some(dir) = command.dir.as_ref().filter(|_| applies(command)) else {
        return Vec::new();
    };
    let options = &command.options;
    let below = dir.join(options.value("directory").map_or("", |it| it.text));
    let strip = options.value("strip").and_then(|it| it.text.parse().ok());
    let place = |name: &str| {
        // With no `-p`, git drops the first name, and `patch` all but the last.
        let names = name.split('/').count();
        let usual = if command.name == "patch" { names } else { 1 };
        let kept = name.split('/').skip(strip.unwrap_or(usual).min(names - 1));
        below.join(kept.collect::<Vec<_>>().join("/"))
    };
    let texts = texts(command);
    texts.iter().flat_map(|it| names(it)).map(place).collect()
}

pub fn texts(command: &Command) -> Vec<String> {
    let dir = command.dir.as_ref().unwrap_or(&command.call.places.cwd);
    let operands = (command.options).operands_from(usize::from(command.name == "patch"));
    let named = (operands.iter().map(|word| word.text.as_str()))
        .chain(command.options.values("input").map(|it| it.text));
    let read = |path: PathBuf| match path.metadata() {
        Ok(meta) if meta.is_file() && meta.len() <= MAX_BYTES => text_file::read(path).ok(),
        Ok(_) => None,
        // An earlier command of the call writes it.
        Err(_) => Some(command.call.text.to_owned()),
    };
    let files = named.map(|name| typed(dir, name));
    (files.chain(command.run.stdin_files.iter().cloned()))
        .filter_map(read)
        .chain(command.run.stdin.clone())
        .collect()
}

/// The names in a diff's headers, as written. A lone `--- x` is a removed line.
fn names(patch: &str) -> Vec<&str> {
    let (mut names, mut previous) = (Vec::new(), "");
    for line in patch.lines() {
        if let Some(pair) = previous.strip_prefix("--- ").zip(line.strip_prefix("+++ ")) {
            names.extend([pair.0, pair.1]);
        } else if let Some(both) = line.strip_prefix("diff --git ") {
            // A rename or a binary patch has no other header.
            let second = both.find(" b/").unwrap_or(both.len());
            names.extend(
                [&both[..second], &both[second..]]
                    .into_iter()
                    .filter(|it| !it.is_empty()),
            );
        }
        previous = line;
    }
    let bare = names.into_iter().filter_map(|name| name.split('\t').next());
    bare.map(|name| name.trim().trim_matches('"')).collect()
}
