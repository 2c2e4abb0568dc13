//! The scripts of a `package.json`, as npm, pnpm, yarn and bun run them.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use serde_json::Value;

use super::managers::{CommandLine, is_own_command};
use super::{isolated, read, run_text, task_name, within};
use crate::model::word::{Word, texts};
use crate::shell::eval::command::command_line;
use crate::shell::eval::{CallSite, State, Walker};
use crate::shell::glob;

const ON_INSTALL: [&str; 2] = ["install", "prepare"];

pub struct Package {
    pub folder: PathBuf,
    pub manifest: Value,
}

impl Package {
    pub fn at(walker: &Walker, folder: &Path) -> Option<Self> {
        let manifest = serde_json::from_str(&read(walker, &folder.join("package.json"))?).ok()?;
        let folder = folder.to_owned();
        Some(Self { folder, manifest })
    }

    pub fn without_manifest(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            manifest: Value::Null,
        }
    }

    pub fn nearest(walker: &Walker, state: &State) -> Option<Self> {
        let mut folders = state.dir.as_ref()?.ancestors();
        folders.find_map(|folder| Self::at(walker, folder))
    }

    pub fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or_default()
    }

    /// The range of versions that it asks for, if it depends on that package.
    pub fn range_of(&self, name: &str, with_dev: bool) -> Option<&str> {
        let keys = ["dependencies", "optionalDependencies", "peerDependencies"];
        let mut keys = keys
            .into_iter()
            .chain(with_dev.then_some("devDependencies"));
        keys.find_map(|key| self.manifest[key][name].as_str())
    }

    fn script_names(&self) -> impl Iterator<Item = &str> {
        let scripts = self.manifest["scripts"].as_object().into_iter().flatten();
        scripts.map(|(name, _)| name.as_str())
    }

    /// Returns whether any script's name matches.
    fn run_matching(&self, walker: &mut Walker, pattern: &str, state: &State) -> bool {
        let names = self.script_names();
        let names: Vec<_> = names
            .filter(|it| glob::matches(pattern, it.as_bytes()))
            .collect();
        for name in &names {
            self.run(walker, name, &[], true, state);
        }
        !names.is_empty()
    }

    fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    /// With `hooks`, also the scripts before and after it.
    fn run(&self, walker: &mut Walker, name: &str, args: &[Word], hooks: bool, state: &State) {
        let mut state = state.clone();
        state.dir = Some(self.folder.as_path().into());
        for (stage, args) in [("pre", &[][..]), ("", args), ("post", &[])] {
            let name = format!("{stage}{name}");
            if (hooks || stage.is_empty())
                && let Some(script) = self.script(&name)
            {
                let text = format!("{script} {}", command_line(args));
                let name = task_name(walker, &name, &self.folder.join("package.json"));
                isolated(walker, |walker| {
                    within(walker, name, |it| run_text(it, &text, &state))
                });
            }
        }
    }
}

pub fn run(walker: &mut Walker, manager: &str, args: &[Word], source: &str, state: &State) {
    // To npm, `-ws` is one option.
    let spelled_out = |word: &Word| match word.text.as_str() {
        "-ws" if manager == "npm" => Word::literal("--workspaces"),
        _ => word.clone(),
    };
    let args: Vec<_> = args.iter().map(spelled_out).collect();
    let line = CommandLine::read(manager, &args);
    if line.has("dry-run") {
        return;
    }
    let mut state = line.values("dir").fold(state.clone(), State::in_folder);
    state.env_unsure |= line.has("env-file");
    if manager == "bun"
        && let Some(file) = state.path(".env")
    {
        state.load_env_file(file);
    }
    if line.has("several") {
        return run_several(walker, &line, &state);
    }
    let words = &line.words;
    let hooks = !line.has("ignore-scripts");
    let names_no_package = words.iter().skip(1).all(|it| it.text.starts_with('-'));
    let (name, rest) = match (&texts(words)[..], manager) {
        (["run" | "run-script" | "rum" | "urn", name, ..], "npm") => (*name, &words[2..]),
        (["test" | "t" | "tst", ..], "npm" | "pnpm") if !line.says_run => ("test", &words[1..]),
        ([name @ ("start" | "stop" | "restart"), ..], _) => (*name, &words[1..]),
        (["install" | "i" | "ci", ..], _) | ([], "yarn") if !line.says_run && names_no_package => {
            if hooks && let Some(package) = Package::nearest(walker, &state) {
                for name in ON_INSTALL {
                    package.run(walker, name, &[], true, &state);
                }
            }
            return;
        }
        ([name, ..], "pnpm" | "yarn" | "bun")
            if line.says_run || !is_own_command(manager, name) =>
        {
            (*name, &words[1..])
        }
        _ => return,
    };
    let rest = rest.strip_prefix(&[Word::literal("--")]).unwrap_or(rest);
    let regex = match manager {
        "pnpm" => script_regex(name),
        _ => None,
    };
    let is_meant = |script: &&str| match &regex {
        Some(regex) => regex.is_match(*script).unwrap_or(true),
        None => *script == name,
    };
    let mut is_script = false;
    for package in line.packages(walker, &state) {
        for script in package.script_names().filter(is_meant) {
            is_script = true;
            package.run(walker, script, rest, hooks, &state);
        }
    }
    // As in `pnpm prisma migrate`: with no script of that name, it is a program.
    if !is_script && manager != "npm" && line.may_name_program(name) {
        if line.selects_packages() {
            state.dir = None;
        }
        walker.in_subshell(state, |walker, state| {
            walker.run_program(words, &mut CallSite::new(source), state)
        });
    }
}

/// `pnpm run '/^db:/'` runs each script that matches.
fn script_regex(name: &str) -> Option<Regex> {
    Regex::new(name.strip_prefix('/')?.strip_suffix('/')?).ok()
}

/// To `bun run --parallel` and `--sequential`, each word is a script, a glob of them, or a command.
fn run_several(walker: &mut Walker, line: &CommandLine, state: &State) {
    let packages = line.packages(walker, state);
    for word in &line.words {
        let mut is_script = false;
        for package in &packages {
            is_script |= package.run_matching(walker, &word.text, state);
        }
        if !is_script && !line.selects_packages() {
            run_text(walker, &word.text, state);
        }
    }
}

/// `run-s clean 'db:*'` and its kin.
pub fn run_all(walker: &mut Walker, args: &[Word], state: &State) {
    let Some(package) = Package::nearest(walker, state) else {
        return;
    };
    for pattern in args.iter().filter_map(|it| it.text.split(' ').next()) {
        package.run_matching(walker, pattern, state);
    }
}

/// `turbo run TASK` runs that script of each member. What a task depends on is not read.
pub fn run_turbo(walker: &mut Walker, args: &[Word], state: &State) {
    let line = CommandLine::read("turbo", args);
    if line.has("dry-run") || line.has("graph") {
        return;
    }
    for package in line.packages(walker, state) {
        for task in &line.words {
            if package.script(&task.text).is_some() {
                package.run(walker, &task.text, &[], true, state);
            }
        }
    }
}
