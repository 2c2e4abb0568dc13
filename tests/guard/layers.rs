//! Imports run down the layers of `docs/architecture.md`, and only `platform/` knows the OS.

use std::fs;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;

/// From the top down.
const LAYERS: [&str; 12] = [
    "cli", "host", "decide", "snapshot", "rules", "shell", "programs", "config", "secrets", "git",
    "model", "platform",
];

/// Each file below `src/` with its text, by its path from there.
fn sources() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut found, mut folders) = (Vec::new(), vec![root.clone()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
            } else if folder_depth(path.strip_prefix(&root).unwrap()) > 0 {
                let text = fs::read_to_string(&path).unwrap();
                found.push((path.strip_prefix(&root).unwrap().to_owned(), text));
            }
        }
    }
    found
}

fn folder_depth(path: &Path) -> usize {
    path.components().count() - 1
}

fn rank(name: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| *layer == name)
}

/// The paths in a file that leave its layer other than downward.
fn upward_imports(path: &Path, text: &str) -> Vec<String> {
    let layer = path.iter().next().unwrap().to_str().unwrap();
    let own = rank(layer).unwrap_or_else(|| panic!("{layer} is not a layer"));
    let to_root = folder_depth(path) + usize::from(!path.ends_with("mod.rs"));
    // A group such as `crate::{a, b}` would hide its members, so it counts as upward too.
    let from_root = Regex::new(&format!(
        r"\b(?:crate::|(?:super::){{{to_root}}})(\w+|\{{|\*)"
    ));
    let from_root = from_root.unwrap();
    // In a file's own test module, `super` is the file.
    let code = text.split("#[cfg(test)]").next().unwrap();
    let found = from_root.captures_iter(code).map(Result::unwrap);
    found
        .filter(|found| rank(&found[1]).is_none_or(|target| target < own))
        .map(|found| format!("{}: {}", path.display(), &found[0]))
        .collect()
}

#[test]
fn no_import_runs_upward() {
    let sources = sources();
    assert!(sources.len() > 100);
    let upward = sources
        .iter()
        .flat_map(|(path, text)| upward_imports(path, text));
    assert_eq!(upward.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_upward_import_is_found_however_it_is_spelled() {
    let found = |text| upward_imports(Path::new("config/keys.rs"), text).len();
    assert_eq!(found("use crate::rules::Rule;"), 1);
    assert_eq!(found("use crate::{model, rules};"), 1);
    assert_eq!(found("super::super::snapshot::take()"), 1);
    assert_eq!(found("use crate::model::text; use super::file;"), 0);
}

/// The lines of a file that name a system, or a crate that speaks to one.
fn os_specific(path: &Path, text: &str) -> Vec<String> {
    let names = r"\bstd::(\{.*\b)?os::|\b(rustix|libc|windows_sys)::|\bconsts::(OS|FAMILY)\b";
    let conditions = r"\bcfg(_attr|!)?\([^\]]*\b(unix|windows|target_(os|family|vendor|env))\b";
    let pattern = Regex::new(&format!("{names}|{conditions}")).unwrap();
    let lines = text.lines().filter(|line| pattern.is_match(*line).unwrap());
    lines
        .map(|line| format!("{}: {line}", path.display()))
        .collect()
}

#[test]
fn only_platform_knows_the_system() {
    let sources = sources();
    let others = sources.iter().filter(|it| !it.0.starts_with("platform"));
    let found = others.flat_map(|(path, text)| os_specific(path, text));
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn code_for_one_system_is_found_however_it_is_spelled() {
    let found = |text| os_specific(Path::new("git/mod.rs"), text).len();
    assert_eq!(found("use std::os::unix::fs::symlink;"), 1);
    assert_eq!(found("use std::{fs, os::fd::AsFd};"), 1);
    assert_eq!(found("rustix::fs::stat(path)"), 1);
    assert_eq!(found("#[cfg(not(target_os = \"linux\"))]"), 1);
    assert_eq!(found("if cfg!(windows) {"), 1);
    assert_eq!(found("#[cfg(test)] use super::windows::tokens;"), 0);
}

/// `strict` is left out, since it hands the text that it finds back to the judge.
#[test]
fn the_rules_engine_has_no_circle() {
    let mut imports = Vec::new();
    for (path, text) in sources() {
        let inside = path.strip_prefix("rules").ok();
        let Some(inside) = inside.filter(|it| !it.starts_with("packs/strict")) else {
            continue;
        };
        let name = |text: &str| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap()
                .to_owned()
        };
        let start = if folder_depth(inside) == 0 {
            "super::"
        } else {
            "crate::rules::"
        };
        let from = name(inside.to_str().unwrap());
        let used = text.split(start).skip(1).map(name).filter(|to| *to != from);
        imports.extend(used.map(|to| (from.clone(), to)));
    }
    assert!(imports.len() > 50);
    // An import of a module that imports nothing is in no circle.
    while let Some(at) = imports
        .iter()
        .position(|(_, to)| imports.iter().all(|(from, _)| from != to))
    {
        imports.swap_remove(at);
    }
    assert_eq!(imports, []);
}

/// From the top down.
const SNAPSHOT_PARTS: &str = "watch retention timeline revert compare capture describe find migration kinds \
    databases volumes engine root_kind client store git_write remote coverage context model progress sqlite tables";

#[test]
fn no_part_of_snapshot_is_in_a_circle() {
    let rank = |name: &str| {
        SNAPSHOT_PARTS
            .split_whitespace()
            .position(|part| part == name)
    };
    let (mut imports, mut upward) = (0, Vec::new());
    for (path, text) in sources() {
        let Some(inside) = path
            .strip_prefix("snapshot")
            .ok()
            .filter(|it| *it != "mod.rs")
        else {
            continue;
        };
        let part = Path::new(inside.iter().next().unwrap())
            .file_stem()
            .unwrap();
        let own = rank(part.to_str().unwrap()).unwrap_or_else(|| panic!("{part:?} has no place"));
        let to_top = folder_depth(inside) + usize::from(!path.ends_with("mod.rs"));
        let pattern =
            format!(r"\b(?:crate::snapshot::|(?<!::)(?:super::){{{to_top}}})(\w+|\{{|\*)");
        let code = text.split("#[cfg(test)]").next().unwrap();
        for found in Regex::new(&pattern)
            .unwrap()
            .captures_iter(code)
            .map(Result::unwrap)
        {
            imports += 1;
            if rank(&found[1]).is_none_or(|target| target < own) {
                upward.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert!(imports > 200);
    assert_eq!(upward, [""; 0]);
}
