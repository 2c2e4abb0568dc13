//! The command that brings installed packages in line with a manifest or a lock file.

use std::collections::BTreeSet;
use std::path::Path;

use super::text::{quoted_path, quoted_path_from};

/// A manifest, a lock file and their command. The last row of a manifest is for when it has no lock file.
const TOOLS: [(&str, &str, &str); 19] = [
    ("package.json", "pnpm-lock.yaml", "pnpm install"),
    ("package.json", "yarn.lock", "yarn install"),
    ("package.json", "bun.lock", "bun install"),
    ("package.json", "bun.lockb", "bun install"),
    ("package.json", "npm-shrinkwrap.json", "npm install"),
    ("package.json", "package-lock.json", "npm install"),
    ("deno.json", "deno.lock", "deno install"),
    ("pyproject.toml", "uv.lock", "uv sync"),
    ("pyproject.toml", "poetry.lock", "poetry install"),
    ("pyproject.toml", "pdm.lock", "pdm sync"),
    ("pyproject.toml", "", "pip install -e ."),
    ("Pipfile", "Pipfile.lock", "pipenv install"),
    ("Cargo.toml", "Cargo.lock", "cargo fetch"),
    ("go.mod", "go.sum", "go mod download"),
    ("Gemfile", "Gemfile.lock", "bundle install"),
    ("composer.json", "composer.lock", "composer install"),
    ("mix.exs", "mix.lock", "mix deps.get"),
    ("pubspec.yaml", "pubspec.lock", "dart pub get"),
    ("Podfile", "Podfile.lock", "pod install"),
];

/// One sentence for each command, for a reader in `cwd`.
/// `exists` tells what is there once the `changed` files are written.
pub fn advice<'a>(
    changed: impl Iterator<Item = &'a Path>,
    project: &Path,
    cwd: &Path,
    exists: &dyn Fn(&Path) -> bool,
) -> Vec<String> {
    let inside = changed.filter(|file| file.starts_with(project));
    let commands: BTreeSet<_> = inside
        .filter_map(|file| command_for(file, project, exists))
        .collect();
    let sentence = |(folder, command): (&Path, String)| {
        let place = if folder == cwd {
            String::new()
        } else {
            format!(" in {}", quoted_path_from(cwd, folder))
        };
        format!("The dependencies may have changed. To install them{place}: {command}")
    };
    commands.into_iter().map(sentence).collect()
}

/// With the folder to run it in.
fn command_for<'a>(
    file: &'a Path,
    project: &Path,
    exists: &dyn Fn(&Path) -> bool,
) -> Option<(&'a Path, String)> {
    let (folder, name) = (file.parent()?, file.file_name()?.to_str()?);
    if name.starts_with("requirements") && name.ends_with(".txt") {
        let command = format!("pip install -r {}", quoted_path(Path::new(name)));
        return exists(file).then_some((folder, command));
    }
    let (manifest, ..) = TOOLS
        .iter()
        .find(|(manifest, lock, _)| [*manifest, *lock].contains(&name))?;
    let is_of_a_dependency = folder
        .strip_prefix(project)
        .ok()?
        .iter()
        .any(|it| it == "node_modules" || it == "vendor");
    if is_of_a_dependency || !exists(&folder.join(manifest)) {
        return None;
    }
    let tools = || TOOLS.iter().filter(|(each, ..)| each == manifest);
    // A workspace has its lock file at its top.
    for top in folder.ancestors().take_while(|it| it.starts_with(project)) {
        for (_, lock, command) in tools() {
            if !lock.is_empty() && exists(&top.join(lock)) {
                return Some((top, (*command).to_owned()));
            }
        }
    }
    let (.., command) = tools().next_back()?;
    Some((folder, (*command).to_owned()))
}
