//! The git subcommands that run a command of the caller's choice.

use std::path::Path;
use std::rc::Rc;

use super::Word;
use super::command::{Site, command_line, texts};
use super::options::Options;
use super::state::State;
use super::walk::Walker;
use crate::places::worktree_of;

impl Walker {
    pub fn run_for_git(&mut self, args: &[Word], source: &str, state: &State) {
        let global = Options::parse(args, "-C -c --git-dir --work-tree --namespace");
        let Some((subcommand, args)) = global.operands.split_first() else {
            return;
        };
        if !matches!(&*subcommand.text, "submodule" | "rebase" | "bisect") {
            return;
        }
        let mut state = state
            .clone()
            .in_folder(global.value("-C").unwrap_or("."))
            .in_new_shell();
        // All three run their command from the top of the worktree.
        state.dir = state
            .dir
            .as_deref()
            .and_then(worktree_of)
            .map(Rc::from)
            .or(state.dir);
        match (&*subcommand.text, Options::parse(args, "").operands) {
            ("submodule", [action, rest @ ..]) if action.text == "foreach" => {
                self.run_in_submodules(rest, state)
            }
            ("bisect", [action, command @ ..]) if action.text == "run" => {
                self.run_program(command, &mut Site::new(source), state);
            }
            ("rebase", _) => {
                for text in rebase_commands(&texts(args)) {
                    self.run_text(text, state.clone());
                }
            }
            _ => {}
        }
    }

    fn run_in_submodules(&mut self, args: &[Word], mut state: State) {
        let options = Options::parse(args, "");
        let Some((first, rest)) = options.operands.split_first() else {
            return;
        };
        let text = format!("{} {}", first.text, command_line(rest));
        let mut folders = Vec::new();
        if let Some(top) = &state.dir {
            find_submodules(top, options.has("--recursive"), &mut folders);
        }
        if folders.is_empty() {
            state.dir = None;
            self.run_text(&text, state.clone());
        }
        for folder in folders {
            state.dir = Some(folder);
            self.run_text(&text, state.clone());
        }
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
    let text = file
        .is_file()
        .then(|| std::fs::read_to_string(file).ok())
        .flatten();
    for (key, value) in text
        .iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| line.split_once('='))
    {
        if key.trim() != "path" {
            continue;
        }
        let folder = crate::places::resolve(&top.join(value.trim().trim_matches('"')));
        if !folders.iter().any(|known| **known == folder) {
            folders.push(folder.as_path().into());
            if recursive {
                find_submodules(&folder, recursive, folders);
            }
        }
    }
}
