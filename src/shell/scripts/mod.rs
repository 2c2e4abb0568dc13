//! Reads package scripts, make and just targets and shell scripts. Nothing runs.

mod filters;
mod installed;
mod just;
mod make;
mod managers;
mod packages;
mod workspaces;

use std::mem;
use std::path::{Path, PathBuf};

use super::eval::functions::{self, Functions};
use super::eval::{CallSite, State, Walker};
use super::limits::{Budget, MAX_SCRIPT_BYTES, MAX_SCRIPT_DEPTH, STEP};
use crate::model::places::worktree_of;
use crate::model::text::path_from;
use crate::model::text_file;
use crate::model::word::{UNKNOWN, Word, is_hole};
use crate::platform::paths::find_program;
use crate::secrets::has_env_format;

#[derive(Default)]
pub struct Scripts {
    /// The functions of each file that the command itself has sourced.
    sourced: Vec<(String, Functions)>,
    pub project: PathBuf,
    /// The ones being read, outermost first, as a denial names them.
    pub open: Vec<String>,
    /// Apart from the command's own, so that a long script is cut short and the call is not denied.
    pub budget: Budget,
}

/// Follows a task runner into what it was asked to run.
pub fn run_tasks(walker: &mut Walker, program: &str, args: &[Word], source: &str, state: &State) {
    match program {
        _ if state.location.is_remote() => {}
        "make" | "gmake" => isolated(walker, |it| make::run(it, args, state)),
        "just" => isolated(walker, |it| just::run(it, args, state)),
        "npm" | "pnpm" | "yarn" | "bun" => packages::run(walker, program, args, source, state),
        "npm-run-all" | "run-s" | "run-p" => packages::run_all(walker, args, state),
        "turbo" => packages::run_turbo(walker, args, state),
        _ => {}
    }
}

/// Follows `./tools/reset.sh`, if its first line names a shell or it ends in `.sh`.
pub fn run_executable(walker: &mut Walker, file: &Word, args: &[Word], state: &State) {
    let Some((path, text)) = read_script(walker, &file.text, state) else {
        return;
    };
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let words = match interpreter {
        Some(line) if names_shell(line) => line.split_whitespace().map(Word::literal).collect(),
        None if path.extension().is_some_and(|it| it == "sh") => vec![Word::literal("sh")],
        _ => return,
    };
    let words = [&words, std::slice::from_ref(file), args].concat();
    run_file(walker, path, text, &words, state);
}

/// Follows `tidy.sh` on the `PATH`. To look up every other name would slow every call.
pub fn run_from_path(walker: &mut Walker, name: &str, args: &[Word], state: &State) {
    if name.ends_with(".sh")
        && let Some(path) = find_program(name)
    {
        let file = Word::literal(walker.holes.name(path));
        run_executable(walker, &file, args, state);
    }
}

/// Follows `bash tools/reset.sh`. `words` is all of that command.
pub fn run_operand(walker: &mut Walker, file: &str, words: &[Word], state: &State) {
    if let Some((path, text)) = read_script(walker, file, state) {
        run_file(walker, path, text, words, state);
    }
}

/// Follows `bash < tools/reset.sh` and `cat tools/reset.sh | bash`.
pub fn run_stdin(walker: &mut Walker, shell: &str, args: &[Word], state: &State) {
    let mut state = state.clone();
    state.stdin = None;
    let files = state.stdin_files.take().unwrap_or_default();
    for file in files.iter().filter_map(|path| path.to_str()) {
        let words = [&[shell, file].map(Word::literal), args].concat();
        run_operand(walker, file, &words, &state);
    }
}

/// The shell finds `text` as it would a file that the command had written.
fn run_file(walker: &mut Walker, path: PathBuf, text: String, words: &[Word], state: &State) {
    let name = path_from(&walker.scripts.project, &path);
    isolated(walker, |walker| {
        walker.files.contents.insert(path, text.into());
        within(walker, name, |walker| {
            walker.run_program(words, &mut CallSite::new(""), state.clone());
        });
    });
}

/// Follows `source FILE`. What it sets is taken up only by another script, so that no rule on the
/// command itself rests on it.
pub fn source(walker: &mut Walker, file: &str, mut state: State) -> Vec<State> {
    if let Some(path) = state.path(file).filter(|path| has_env_format(path)) {
        state.load_env_file(path);
        state.env_files_stay_in_shell |= !state.exports_all;
        return vec![state.ending(None)];
    }
    let mut ends = Vec::new();
    if let Some((path, text)) = read_script(walker, file, &state) {
        let name = path_from(&walker.scripts.project, &path);
        let run = |walker: &mut Walker| ends = walker.run_sourced(file, &text, state.clone());
        if walker.is_in_script() {
            within(walker, name, run);
        } else {
            isolated(walker, |walker| {
                within(walker, name.clone(), run);
                walker
                    .scripts
                    .sourced
                    .push((name, mem::take(&mut walker.functions)));
            });
        }
    }
    if ends.is_empty() || !walker.is_in_script() {
        // A virtual environment sets only the path.
        state.env_unsure |= !file.ends_with("/activate");
        return vec![state.ending(None)];
    }
    ends
}

/// Follows the command's call of a function from a file that it has sourced.
pub fn run_sourced_function(walker: &mut Walker, words: &[Word], state: &State) {
    let defines = |(_, functions): &(String, Functions)| functions.has(&words[0].text);
    let at = walker.scripts.sourced.iter().rposition(defines);
    if let Some(at) = at
        && !walker.is_in_script()
    {
        isolated(walker, |walker| {
            walker.functions = mem::take(&mut walker.scripts.sourced[at].1);
            within(walker, walker.scripts.sourced[at].0.clone(), |walker| {
                functions::run_defined(walker, words, state);
            });
            walker.scripts.sourced[at].1 = mem::take(&mut walker.functions);
        });
    }
}

/// What `work` defines or writes is forgotten after it, and it spends the scripts' budget.
fn isolated(walker: &mut Walker, work: impl FnOnce(&mut Walker)) {
    let is_outermost = !walker.is_in_script();
    let swap_budgets = |walker: &mut Walker| {
        if is_outermost {
            mem::swap(&mut walker.budget, &mut walker.scripts.budget);
        }
    };
    swap_budgets(walker);
    if walker.budget.spend(walker.files.size() * STEP) {
        let functions = mem::take(&mut walker.functions);
        let files = walker.files.clone();
        let not_parsed = walker.script.not_parsed;
        work(walker);
        walker.functions = functions;
        walker.files = files;
        walker.script.not_parsed = not_parsed;
    }
    swap_budgets(walker);
}

/// What `work` records comes from the script `name`.
fn within(walker: &mut Walker, name: String, work: impl FnOnce(&mut Walker)) {
    let open = &walker.scripts.open;
    // A task may call itself with other arguments.
    if open.len() < MAX_SCRIPT_DEPTH && open.iter().filter(|it| **it == name).count() < 2 {
        walker.scripts.open.push(name);
        walker.deeper(work);
        walker.scripts.open.pop();
    }
}

/// Runs one line or body of a task in a new shell.
fn run_text(walker: &mut Walker, text: &str, state: &State) {
    walker.in_subshell(state.clone().in_new_shell(), |walker, state| {
        walker.run_text(text, state)
    });
}

fn task_name(walker: &Walker, task: &str, file: &Path) -> String {
    format!("`{task}` in {}", path_from(&walker.scripts.project, file))
}

fn names_shell(interpreter: &str) -> bool {
    let mut words = interpreter.split([' ', '/']);
    words.any(|word| matches!(word, "sh" | "bash" | "zsh" | "dash" | "ksh"))
}

/// A shell script wherever it lies, unless it is part of an installed program.
fn read_script(walker: &Walker, file: &str, state: &State) -> Option<(PathBuf, String)> {
    let path = state.path(file).filter(|path| !has_env_format(path))?;
    let worktree = || worktree_of(state.dir.as_ref()?);
    let is_in_project = path.starts_with(&walker.scripts.project)
        || worktree().is_some_and(|top| path.starts_with(top));
    let is_installed = if is_in_project {
        path.iter().any(|name| name == "node_modules")
    } else {
        installed::is_installed(&path)
    };
    if is_installed {
        return None;
    }
    let text = read(walker, &path)?;
    Some((path, text))
}

/// What a command may print as its last line, for each way through it. Its programs are not judged.
pub fn possible_outputs(walker: &mut Walker, command: &str, state: &State) -> Vec<String> {
    let mut listening = state.clone().in_new_shell();
    listening.stdout = Some(Default::default());
    let outer = mem::take(&mut walker.script);
    let mut ends = Vec::new();
    within(walker, command.to_owned(), |walker| {
        isolated(walker, |walker| ends = walker.run_text(command, listening));
    });
    walker.script = outer;
    let outputs = ends
        .iter()
        .filter_map(|end| end.stdout.as_ref()?.lines().last());
    let mut outputs: Vec<_> = outputs.map(str::to_owned).collect();
    outputs.sort();
    outputs.dedup();
    outputs
}

/// Whether the file is on disk, or the command has written it.
fn exists(walker: &Walker, path: &Path) -> bool {
    path.is_file() || walker.files.contents.contains_key(path)
}

/// The file as the command has left it. A pipe or a device might never end, and is not read.
fn read(walker: &Walker, path: &Path) -> Option<String> {
    if let Some(written) = walker.files.contents.get(path) {
        return Some(written.to_string());
    }
    let is_small_file = |it: &std::fs::Metadata| it.is_file() && it.len() <= MAX_SCRIPT_BYTES;
    path.metadata().ok().filter(is_small_file)?;
    let text = text_file::read(path).ok()?.replace("\r\n", "\n");
    Some(text.replace(is_hole, &UNKNOWN.to_string()))
}

/// The value that a task runner would find in its environment.
fn inherited(name: &str, state: &State) -> Option<String> {
    let set = state.exported().find(|(each, _)| *each == name);
    set.map(|(_, value)| value.to_owned())
}

/// The lines of `text`, each joined to those that a backslash continues it with.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        match lines.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                *last += " ";
                *last += line.trim_start();
            }
            None => lines.push(line.to_owned()),
        }
    }
    lines
}
