//! The git subcommands that run a command of the caller's choice.

use std::path::Path;
use std::rc::Rc;

use crate::model::places::worktree_of;
use crate::model::text_file;
use crate::model::word::{Word, texts};
use crate::programs::{git, options::Options};
use crate::shell::eval::command::command_line;
use crate::shell::eval::{CallSite, State, Walker};

pub fn run_for_git(walker: &mut Walker, args: &[Word], source: &str, state: &State) {
    let global = git::global_options(args);
    let Some((subcommand, args)) = global.rest.split_first() else {
        return;
    };
    if !matches!(&*subcommand.text, "submodule" | "rebase" | "bisect") {
        return;
    }
    let mut state = state
        .clone()
        .in_folder(global.text("C").unwrap_or("."))
        .in_new_shell();
    // All three run their command from the top of the worktree.
    let top = state.dir.as_deref().and_then(worktree_of).map(Rc::from);
    state.dir = top.or(state.dir);
    match (&*subcommand.text, Options::leading("", args).rest) {
        ("submodule", [action, rest @ ..]) if action.text == "foreach" => {
            run_in_submodules(walker, rest, state)
        }
        ("bisect", [action, command @ ..]) if action.text == "run" => {
            walker.run_program(command, &mut CallSite::new(source), state);
        }
        ("rebase", _) => {
            for text in rebase_commands(&texts(args)) {
                walker.run_text(text, state.clone());
            }
        }
        _ => {}
    }
}

fn run_in_submodules(walker: &mut Walker, args: &[Word], mut state: State) {
    let options = Options::leading("recursive", args);
    let Some((first, rest)) = options.rest.split_first() else {
        return;
    };
    let text = format!("{} {}", first.text, command_line(rest));
    let mut folders = Vec::new();
    if let Some(top) = &state.dir {
        find_submodules(top, options.has("recursive"), &mut folders);
    }
    if folders.is_empty() {
        state.dir = None;
        walker.run_text(&text, state.clone());
    }
    for folder in folders {
        state.dir = Some(folder);
        walker.run_text(&text, state.clone());
    }
}

fn rebase_commands<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let command = |(at, arg): (usize, &&'a str)| match *arg {
        "-x" | "-ix" | "--ex" | "--exe" | "--exec" => args.get(at + 1).copied(),
        _ => ["--ex=", "--exe=", "--exec=", "-x"]
            .iter()
            .find_map(|option| arg.strip_prefix(option)),
    };
    args.iter().enumerate().filter_map(command).collect()
}

fn find_submodules(top: &Path, recursive: bool, folders: &mut Vec<Rc<Path>>) {
    let file = top.join(".gitmodules");
    let text = file.is_file().then(|| text_file::read(file));
    let text = text.and_then(Result::ok).unwrap_or_default();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        if key.trim() != "path" {
            continue;
        }
        let folder = crate::model::places::resolve(&top.join(value.trim().trim_matches('"')));
        if !folders.iter().any(|known| **known == folder) {
            folders.push(folder.as_path().into());
            if recursive {
                find_submodules(&folder, recursive, folders);
            }
        }
    }
}
