//! The recipes that `make` would run for its goals.

mod parse;
mod variables;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use self::parse::{Makefile, Rule, with_recipes};
use self::variables::Variables;
use super::{exists, inherited, run_text, task_name, within};
use crate::model::word::Word;
use crate::programs::options::Options;
use crate::shell::eval::{State, Walker};
use crate::shell::limits::STEP;

const SYNTAX: &str = "C|directory= f|makefile|file= I|o|W|include-dir= j|l|jobs? B|always-make \
    e|environment-overrides n|q|t|just-print|recon|question|touch|dry-run v|h|version|help";
/// What may stand in front of a recipe's line.
const PREFIXES: [char; 5] = ['@', '-', '+', ' ', '\t'];
const DEFAULT_FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub fn run(walker: &mut Walker, args: &[Word], state: &State) {
    let options = Options::parse(SYNTAX, args);
    let folders = options.values("directory").map(|it| it.text);
    let mut state = folders.fold(state.clone(), State::in_folder);
    state.env_unsure |= options.has("environment-overrides");
    let mut files: Vec<_> = options
        .values("file")
        .filter_map(|it| state.path(it.text))
        .collect();
    if !options.has("file") {
        let mut defaults = DEFAULT_FILES.iter().filter_map(|name| state.path(name));
        files.extend(defaults.find(|path| exists(walker, path)));
    }
    if files.is_empty() || options.has("help") {
        return;
    }
    let is_dry_run = options.has("dry-run") || inherits_dry_run(&state);
    let mut makefile = Makefile::new(state);
    let mut goals = Vec::new();
    for word in &options.operands {
        match word.text.split_once('=') {
            Some((name, value)) => makefile.variables.give(name, value),
            // The number of `-j 4`.
            None if word.text.parse::<u32>().is_ok() => {}
            None => goals.push(word.text.clone()),
        }
    }
    makefile.variables.set("MAKECMDGOALS", &goals.join(" "));
    files.iter().for_each(|file| makefile.read(walker, file));
    if goals.is_empty() {
        goals.extend(makefile.default_goal(walker));
    }
    let mut build = Build {
        makefile: &makefile,
        file: files[0].clone(),
        always: options.has("always-make"),
        is_dry_run,
        seen: HashSet::new(),
    };
    for goal in &goals {
        build.make(walker, goal, &makefile.variables);
    }
}

/// That is how `make -n` reaches the `$(MAKE)` in a recipe.
fn inherits_dry_run(state: &State) -> bool {
    let flags = inherited("MAKEFLAGS", state).unwrap_or_default();
    let letters = flags.split(' ').next().unwrap_or_default();
    let letters = letters.strip_prefix('-').unwrap_or(letters);
    letters.contains('n') && letters.chars().all(|it| "Beiknrsw".contains(it))
}

struct Build<'a> {
    makefile: &'a Makefile,
    file: PathBuf,
    always: bool,
    is_dry_run: bool,
    seen: HashSet<String>,
}

impl Build<'_> {
    fn make(&mut self, walker: &mut Walker, target: &str, outer: &Variables) {
        let makefile = self.makefile;
        if !self.seen.insert(target.to_owned()) || !walker.budget.spend(makefile.rules.len()) {
            return;
        }
        let rules = makefile.rules_for(target);
        if rules.is_empty() || !walker.budget.spend(outer.len() * STEP / 4) {
            return;
        }
        // What is set for a target holds for its prerequisites too.
        let mut variables = outer.clone();
        for line in rules
            .iter()
            .filter_map(|(rule, _)| rule.assignment.as_ref())
        {
            variables.assign(walker, line);
        }
        let needs = |(rule, stem): &(&Rule, &str)| {
            let names = rule.prerequisites.iter().map(|it| it.replace('%', stem));
            names.collect::<Vec<_>>()
        };
        let prerequisites: Vec<_> = rules.iter().flat_map(needs).collect();
        within(walker, task_name(walker, target, &self.file), |walker| {
            for prerequisite in &prerequisites {
                self.make(walker, prerequisite, &variables);
            }
            if self.is_up_to_date(target, &prerequisites) {
                return;
            }
            variables.set("@", target);
            variables.set("<", prerequisites.first().map_or("", String::as_str));
            variables.set("^", &prerequisites.join(" "));
            for (rule, stem) in with_recipes(&rules) {
                variables.set("*", stem);
                self.run_recipe(walker, rule, &variables);
            }
        });
    }

    fn is_up_to_date(&self, target: &str, prerequisites: &[String]) -> bool {
        if self.always {
            return false;
        }
        let phony = self.makefile.rules_for(".PHONY");
        let modified = |name: &str| -> Option<SystemTime> {
            let mut phony_names = phony.iter().flat_map(|(rule, _)| &rule.prerequisites);
            if phony_names.any(|it| it == name) {
                return None;
            }
            let path = self.makefile.state.path(name)?;
            path.metadata().ok()?.modified().ok()
        };
        let Some(made) = modified(target) else {
            return false;
        };
        let is_older = |name: &String| modified(name).is_some_and(|it| it <= made);
        prerequisites.iter().all(is_older)
    }

    fn run_recipe(&self, walker: &mut Walker, rule: &Rule, variables: &Variables) {
        let mut state = self.makefile.state.clone();
        variables.export(walker, &mut state);
        if self.is_dry_run {
            state.export("MAKEFLAGS", vec!["n".to_owned()]);
        }
        state.env_unsure |= self.makefile.is_in_doubt;
        let mut lines = Vec::new();
        for written in &rule.recipe {
            let starts_make = written.contains("$(MAKE)") || written.contains("${MAKE}");
            for line in variables.expand(walker, written).lines() {
                lines.push(Line {
                    text: line.trim_start_matches(PREFIXES).to_owned(),
                    runs_in_dry_run: starts_make || has_plus(written) || has_plus(line),
                });
            }
        }
        if !self.makefile.rules_for(".ONESHELL").is_empty() {
            lines = vec![Line {
                text: Vec::from_iter(lines.iter().map(|it| it.text.as_str())).join("\n"),
                runs_in_dry_run: lines.iter().any(|it| it.runs_in_dry_run),
            }];
        }
        for line in lines {
            if line.runs_in_dry_run || !self.is_dry_run {
                run_text(walker, &line.text, &state);
            }
        }
    }
}

fn has_plus(line: &str) -> bool {
    let mut prefixes = line.chars().take_while(|it| PREFIXES.contains(it));
    prefixes.any(|it| it == '+')
}

/// What one shell is given of a recipe.
struct Line {
    text: String,
    runs_in_dry_run: bool,
}
