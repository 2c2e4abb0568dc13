//! guard's mod for Claude Code, which alone can mask the output of a call that failed.
//! Claude Code loads a plugin that lies in a skills folder with no entry in its settings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::claude::{self, SETUP};
use super::setup::{
    Launch, Problem, Registration, SCOPES, Scope, plugin, read_if_present,
    remove_empty_folders_above, remove_file, replace_file,
};
use crate::model::places::{Places, folder_from, launch_folder, resolve};
use crate::platform::paths::find_program;

const ID: &str = "guard-mod@skills-dir";
const SOURCE: &str = include_str!("../../hooks/claude/mod.js");

pub const SCRIPT: &str = ".claude/skills/guard-mod/hooks/guard.js";
pub const MODULE_LIST: &str = ".claude/skills/guard-mod/hooks/hooks.json";
pub const MANIFEST: &str = ".claude/skills/guard-mod/.claude-plugin/plugin.json";

const FIXED_FILES: [(&str, &str); 2] = [
    (MODULE_LIST, "{ \"modules\": [\"./guard.js\"] }\n"),
    (
        MANIFEST,
        "{ \"name\": \"guard-mod\", \"description\": \"Masks secrets in the output of calls that fail.\" }\n",
    ),
];

fn file(name: &str, scope: Scope, places: &Places) -> PathBuf {
    match scope {
        Scope::User => SETUP.files.at_home(name, places),
        Scope::Project => places.project.join(name),
    }
}

pub fn folder(scope: Scope, places: &Places) -> PathBuf {
    file(".claude/skills/guard-mod", scope, places)
}

/// Whether one of the fixed files is there with another text.
fn has_changed_file(scope: Scope, places: &Places) -> bool {
    FIXED_FILES.iter().any(|(name, text)| {
        let found = fs::read_to_string(file(name, scope, places));
        found.is_ok_and(|found| found.trim_end() != text.trim_end())
    })
}

/// Whether the folder holds a plugin of the person's own.
fn is_foreign(scope: Scope, places: &Places) -> Result<bool> {
    let script = file(SCRIPT, scope, places);
    let is_ours = plugin::registration(&script, SOURCE, scope)?.is_some();
    Ok(!is_ours && (script.exists() || has_changed_file(scope, places)))
}

/// Returns whether anything changed.
pub fn add(launch: &Launch, scope: Scope, places: &Places) -> Result<bool> {
    ensure!(
        !is_foreign(scope, places)?,
        "{} is another plugin: rename it",
        folder(scope, places).display()
    );
    let mut changed = plugin::register(&file(SCRIPT, scope, places), SOURCE, Some(launch))?;
    for (name, text) in FIXED_FILES {
        let file = file(name, scope, places);
        if read_if_present(&file)?.as_deref() != Some(text) {
            replace_file(&file, text)?;
            changed = true;
        }
    }
    Ok(changed)
}

/// Returns whether it was there.
pub fn remove(scope: Scope, places: &Places) -> Result<bool> {
    if is_foreign(scope, places)? {
        return Ok(false);
    }
    let mut was_there = plugin::register(&file(SCRIPT, scope, places), SOURCE, None)?;
    for (name, _) in FIXED_FILES {
        let file = file(name, scope, places);
        if file.exists() {
            remove_file(&file)?;
            was_there = true;
        }
        if was_there {
            remove_empty_folders_above(&file, 3);
        }
    }
    Ok(was_there)
}

/// The copy that Claude Code takes: the user's hides the project's.
fn installed(places: &Places) -> Option<Registration> {
    SCOPES.into_iter().find_map(|scope| {
        let has_all = (FIXED_FILES.iter()).all(|(name, _)| file(name, scope, places).is_file());
        if !has_all {
            return None;
        }
        plugin::registration(&file(SCRIPT, scope, places), SOURCE, scope).ok()?
    })
}

/// Whether this mod or the plugin's runs in the Claude Code that started this hook.
pub fn is_loaded(cwd: &Path) -> bool {
    if folder_from("CLAUDE_PLUGIN_ROOT").is_some() {
        return true;
    }
    let started_in = launch_folder();
    let Ok(places) = Places::of(started_in.as_deref().unwrap_or(cwd)) else {
        return false;
    };
    let is_at_top = started_in.is_none() || places.cwd == places.project;
    let loads = |it: Registration| {
        (it.scope == Scope::User || is_at_top) && obstacle(&it, &places).is_none()
    };
    installed(&places).is_some_and(loads) || claude::plugin(&places).is_some()
}

/// What is wrong with the mod that belongs to guard's entries in this scope.
pub fn problem(scope: Scope, places: &Places) -> Option<Problem> {
    let install = |scope: Scope| format!("run: {}", scope.install_command("claude"));
    // The plugin has a mod of its own.
    let is_needed = claude::plugin(places).is_none();
    let Some(found) = installed(places) else {
        return is_needed.then(|| unmasked("guard's mod is not installed", &install(scope)));
    };
    let (file, program) = (found.file.display(), &found.launch.program);
    if found.gap.is_some() || has_changed_file(found.scope, places) {
        let what = format!(
            "{} is not this version's mod",
            folder(found.scope, places).display()
        );
        return Some(Problem::new(what, install(found.scope)));
    }
    if !found.launch.optional && find_program(program).is_none() {
        let what = format!("{file} runs {program}, which has moved or is gone");
        return Some(Problem::new(what, install(found.scope)));
    }
    if !is_needed {
        return None;
    }
    obstacle(&found, places)
}

fn obstacle(installed: &Registration, places: &Places) -> Option<Problem> {
    let choice = claude::layers(places)
        .into_iter()
        .find_map(|(file, settings)| Some((file, settings["enabledPlugins"][ID].as_bool()?)));
    if let Some((file, false)) = choice {
        let cause = format!("{} disables guard's mod", file.display());
        let remedy = format!("remove {ID} from `enabledPlugins`");
        return Some(unmasked(&cause, &remedy));
    }
    (installed.scope == Scope::Project && !is_trusted(places)).then(|| {
        unmasked(
            "Claude Code skips guard's mod in a project that it does not trust",
            "start claude in the project's top folder and trust it",
        )
    })
}

fn unmasked(cause: &str, remedy: &str) -> Problem {
    let what = format!("{cause}, so a failing command's output is not masked");
    Problem::new(what, remedy)
}

/// Trust in a folder above the project does not count for its plugins.
fn is_trusted(places: &Places) -> bool {
    let folder = folder_from("CLAUDE_CONFIG_DIR").unwrap_or(places.home.clone());
    let text = fs::read(folder.join(".claude.json")).unwrap_or_default();
    let state: Value = serde_json::from_slice(&text).unwrap_or_default();
    let mut projects = state["projects"].as_object().into_iter().flatten();
    projects.any(|(path, project)| {
        project["hasTrustDialogAccepted"] == true && resolve(Path::new(path)) == places.project
    })
}
