//! Globs that aim at secrets. `.env*` does. `*` and `*env*` merely include them.

use gix::glob::wildmatch::Mode;
use std::path::PathBuf;

use super::secret_at;
use crate::model::call::Action;
use crate::model::places;
use crate::model::rebuildable;
use crate::platform::paths::typed;
use crate::rules::command::Command;
use crate::rules::paths::find::Search;
use crate::secrets::Secret;
use crate::shell::Origin;
use crate::shell::glob;

const SECRET_NAMES: [&str; 7] = [
    ".env",
    ".dev.vars",
    "prod.env",
    "id_rsa",
    "id_ed25519",
    ".netrc",
    ".git-credentials",
];
const ORDINARY_NAMES: [&str; 9] = [
    "env.ts",
    "main.ex",
    "venv",
    ".gitignore",
    ".bashrc",
    "data",
    "data.csv",
    "id_map.rs",
    "credentials",
];

pub(super) fn secret_glob(command: &Command, glob: &str) -> Option<Secret> {
    (included_by(glob).iter()).find_map(|glob| glob_aims_at(command, glob))
}

/// A search tool takes several globs in one string, some of them to leave files out.
fn included_by(globs: &str) -> Vec<String> {
    let globs = glob::alternatives(globs);
    let globs = globs.iter().flat_map(|glob| glob.split([',', ' ']));
    globs
        .filter(|glob| !glob.starts_with('!'))
        .map(str::to_owned)
        .collect()
}

fn matches_name(glob: &str, name: &[u8]) -> bool {
    gix::glob::wildmatch(glob.into(), name.into(), Mode::IGNORE_CASE)
}

/// For one glob with no braces.
pub(super) fn glob_aims_at(command: &Command, glob: &str) -> Option<Secret> {
    let (folder, name) = glob.split_at(glob.rfind('/').map_or(0, |slash| slash + 1));
    let matches = |sample: &&str| matches_name(name, sample.as_bytes());
    let is_broad = ORDINARY_NAMES.iter().any(matches);
    let known = SECRET_NAMES
        .into_iter()
        .filter(|it| !is_broad && matches(it));
    let (shortest, filled) = (name.replace('*', ""), name.replace('*', "x"));
    let folder = folder.replace('*', "x");
    let folder = match root_outside_project(command).filter(|_| !folder.starts_with('~')) {
        Some(root) => root.join(folder),
        None => command.call.places.tool_path(folder.as_ref()),
    };
    let samples = known.map(str::to_owned).chain([shortest, filled]);
    samples
        .filter(|it| !it.is_empty())
        .find_map(|it| secret_at(command, &folder.join(it)))
}

/// The first root of the search that is outside the project, where a project's config allows no secret.
fn root_outside_project(command: &Command) -> Option<PathBuf> {
    let (mut roots, globs) = roots_and_globs(command)?;
    if globs.is_empty() {
        roots.clear();
    }
    for word in command.args {
        if let Origin::Found(find) = &word.origin {
            let dir = find.dir.as_ref()?;
            roots.extend(
                Search::parse(&find.args)
                    .roots()
                    .iter()
                    .map(|it| typed(dir, &it.text)),
            );
        }
    }
    let mut roots = roots.into_iter().map(|it| places::resolve(&it));
    roots.find(|it| !command.call.is_in_project(it))
}

/// Whether a glob can match a secret's name, and is narrower than `*` or `*.*`.
pub fn leans_to_secrets(glob: &str) -> bool {
    let name = glob.rsplit('/').next().unwrap_or(glob);
    let matches = |it: &str| matches_name(name, it.as_bytes());
    let mut samples = SECRET_NAMES
        .into_iter()
        .chain([".env.local", ".env.production"]);
    samples.any(matches) && !matches("a.b")
}

/// The secret files that the globs of a search select. None if there is too much to look through.
pub fn selected(command: &Command) -> Option<Vec<Secret>> {
    const MOST_ENTRIES: usize = 100_000;
    let (mut folders, globs) = roots_and_globs(command)?;
    let globs = Vec::from_iter(globs.into_iter().flat_map(included_by));
    let names = Vec::from_iter(globs.iter().filter_map(|it| it.rsplit('/').next()));
    if names.is_empty() {
        return Some(Vec::new());
    }
    let mut found = Vec::new();
    let mut seen = 0;
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name());
            let is_matched = |glob: &&str| matches_name(glob, name.as_encoded_bytes());
            seen += 1;
            if seen >= MOST_ENTRIES {
                return None;
            }
            if entry.file_type().ok()?.is_dir() {
                if name != ".git" && !rebuildable::is_proven(&path) {
                    folders.push(path);
                }
            } else if names.iter().any(is_matched) {
                found.extend(secret_at(command, &path));
            }
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Some(found)
}

fn roots_and_globs<'a>(command: &'a Command) -> Option<(Vec<PathBuf>, Vec<&'a str>)> {
    let dir = command.dir.as_ref()?;
    let (mut roots, globs): (Vec<_>, Vec<_>) = match command.action {
        Some(Action::Search { paths, globs, .. }) => (
            paths
                .iter()
                .map(|it| command.call.places.tool_path(it))
                .collect(),
            globs.iter().map(String::as_str).collect(),
        ),
        _ => (
            command
                .file_operands()
                .iter()
                .map(|it| typed(dir, &it.text))
                .collect(),
            command.options.values("glob").map(|it| it.text).collect(),
        ),
    };
    if roots.is_empty() {
        roots.push(dir.clone());
    }
    // Such a glob leads away from the roots.
    let leaves = globs
        .iter()
        .any(|it| it.starts_with(['/', '~']) || it.contains(".."));
    (!leaves).then_some((roots, globs))
}
