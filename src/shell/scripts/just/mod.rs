//! The recipes that `just` would run, with their arguments.

mod justfile;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::justfile::{Bindings, Justfile, Recipe};
use super::{exists, names_shell, run_text, task_name, within};
use crate::model::word::{Word, texts};
use crate::programs::options::Options;
use crate::shell::eval::{ARGUMENTS, State, Walker};

const SYNTAX: &str = "f|justfile= d|working-directory= E|dotenv-path|dotenv-filename= \
    color|command-color|shell|shell-arg|tempdir|timestamp-format|ceiling= set= no-deps \
    n|l|s|e|h|V|list|show|summary|dump|json|groups|usage|init|evaluate|variables|edit|fmt|choose|\
    help|version|dry-run";
const FILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

pub fn run(walker: &mut Walker, args: &[Word], state: &State) {
    let paired = with_paired_sets(args);
    let options = Options::leading(SYNTAX, &paired);
    let set: Vec<_> = options.values("set").map(|it| it.text.to_owned()).collect();
    let mut given: Bindings = set
        .chunks_exact(2)
        .map(|it| (it[0].clone(), it[1].clone()))
        .collect();
    let mut words = texts(&args[args.len() - options.rest.len()..]);
    let overrides = words.iter().take_while(|it| it.contains('=')).count();
    let overrides = words.drain(..overrides).filter_map(|it| it.split_once('='));
    given.extend(overrides.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let (folder, name) = split_folder(words.first().copied().unwrap_or_default());
    if !folder.is_empty() {
        words.splice(..1, (!name.is_empty()).then_some(name));
    }
    let file = match options.text("justfile") {
        Some(file) => state.path(file),
        None => state
            .path(folder)
            .and_then(|it| nearest_justfile(walker, &it)),
    };
    let Some(file) = file else {
        return;
    };
    if options.has("dry-run") {
        return;
    }
    let mut justfile = Justfile::default();
    justfile.given = given;
    justfile.read(walker, &file, 0);
    let mut words = &words[..];
    let state = justfile.first_state(walker, &options, state);
    let mut run = Run {
        justfile: &justfile,
        state,
        seen: HashSet::new(),
        runs_dependencies: !options.has("no-deps"),
    };
    if let (Some(default), []) = (justfile.default_recipe(), words) {
        run.recipe(walker, default, &[]);
    }
    while let Some(recipe) = words.first().and_then(|name| justfile.recipe(name)) {
        let takes_all = recipe
            .parameters
            .iter()
            .any(|it| it.starts_with(['*', '+']));
        let count = if takes_all {
            words.len()
        } else {
            recipe.parameters.len() + 1
        };
        let (own, later) = words.split_at(count.min(words.len()));
        run.recipe(
            walker,
            recipe,
            &Vec::from_iter(own[1..].iter().map(|it| it.to_string())),
        );
        words = later;
    }
}

/// `--set NAME VALUE` takes two words. This makes the second a `--set` of its own.
fn with_paired_sets(args: &[Word]) -> Vec<Word> {
    let mut paired = args.to_vec();
    for at in (2..args.len()).filter(|at| args[at - 2].text == "--set") {
        paired[at].text.insert_str(0, "--set=");
    }
    paired
}

/// `just api/test` looks for the justfile from `api/`.
fn split_folder(word: &str) -> (&str, &str) {
    match word {
        "." | ".." => (word, ""),
        _ => word.split_at(word.rfind('/').map_or(0, |at| at + 1)),
    }
}

fn nearest_justfile(walker: &Walker, folder: &Path) -> Option<PathBuf> {
    let mut paths = folder
        .ancestors()
        .flat_map(|it| FILES.map(|name| it.join(name)));
    paths.find(|path| exists(walker, path))
}

struct Run<'a> {
    justfile: &'a Justfile,
    state: State,
    seen: HashSet<(String, Vec<String>)>,
    runs_dependencies: bool,
}

impl Run<'_> {
    fn recipe(&mut self, walker: &mut Walker, recipe: &Recipe, args: &[String]) {
        if !self.seen.insert((recipe.name.clone(), args.to_vec())) {
            return;
        }
        let justfile = self.justfile;
        let mut state = self.state.clone();
        let mut parameters = Bindings::new();
        for (at, parameter) in recipe.parameters.iter().enumerate() {
            let (written, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = match args.get(at) {
                Some(_) if written.starts_with(['*', '+']) => args[at..].join(" "),
                Some(value) => value.clone(),
                None => justfile.value(walker, default, &parameters, &state, 0),
            };
            let name = written.trim_start_matches(['*', '+', '$']);
            if written.contains('$') || justfile.setting("export").is_some() {
                state.export(name, vec![value.clone()]);
            }
            parameters.insert(name.to_owned(), value);
        }
        state.export(ARGUMENTS, args.to_vec());
        if recipe.has("no-cd") || recipe.has("working-directory") {
            state.dir = None;
        }
        let name = task_name(walker, &recipe.name, &justfile.files[0]);
        within(walker, name, |walker| {
            let value = |walker: &mut Walker, text: &str| {
                justfile.value(walker, text, &parameters, &state, 0)
            };
            for (name, args) in recipe.dependencies.iter().filter_map(|it| it.split_first()) {
                let args: Vec<_> = args.iter().map(|it| value(walker, it)).collect();
                if self.runs_dependencies
                    && let Some(dependency) = justfile.recipe(name)
                {
                    self.recipe(walker, dependency, &args);
                }
            }
            let mut lines = Vec::new();
            for line in &recipe.body {
                lines.push(interpolated(line, |expression| value(walker, expression)));
            }
            run_body(walker, &lines, &state);
        });
    }
}

/// A line of a recipe, with its value in place of each `{{expression}}`.
fn interpolated(line: &str, mut value: impl FnMut(&str) -> String) -> String {
    let mut pieces = line.trim_start().split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (expression, after) = piece.split_once("}}").unwrap_or(("", piece));
        text += &value(expression);
        text += after;
    }
    text
}

/// A body that starts with `#!` is one script. In any other, each line gets a shell of its own.
fn run_body(walker: &mut Walker, lines: &[String], state: &State) {
    match lines.first().and_then(|line| line.strip_prefix("#!")) {
        Some(interpreter) if names_shell(interpreter) => run_text(walker, &lines.join("\n"), state),
        Some(_) => {}
        None => {
            for line in lines {
                run_text(walker, line.trim_start_matches(['@', '-']), state);
            }
        }
    }
}
