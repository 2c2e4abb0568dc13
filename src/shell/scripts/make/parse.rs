//! Reads the rules, variables, conditions and includes of a makefile.

use std::path::{Path, PathBuf};

use super::variables::{Variables, find_outside_references};
use crate::model::word::is_known;
use crate::secrets::has_env_format;
use crate::shell::escapes::find_unescaped;
use crate::shell::eval::words::holes::Hole;
use crate::shell::eval::{State, Walker};
use crate::shell::glob;
use crate::shell::scripts::{logical_lines, possible_outputs, read};

pub struct Makefile {
    pub rules: Vec<Rule>,
    pub variables: Variables,
    pub state: State,
    /// A variable was set under a condition that cannot be known, or a file could not be read.
    pub is_in_doubt: bool,
    files: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Rule {
    targets: Vec<String>,
    pub prerequisites: Vec<String>,
    pub recipe: Vec<String>,
    /// As in `test: DB = shop_test`.
    pub assignment: Option<String>,
    /// With `::`, its recipe adds to the earlier ones for its target, and otherwise it replaces them.
    adds: bool,
    /// At least one line of its recipe is outside any `ifeq` whose outcome is unknown.
    has_sure_recipe: bool,
}

/// One `ifeq` and its `else`s. None is what cannot be known.
struct Condition {
    holds: Option<bool>,
    held_earlier: Option<bool>,
}

impl Makefile {
    pub fn new(state: State) -> Self {
        Self {
            rules: Vec::new(),
            variables: Variables::new(&state),
            state,
            is_in_doubt: false,
            files: Vec::new(),
        }
    }

    pub fn read(&mut self, walker: &mut Walker, file: &Path) {
        if self.files.iter().any(|it| it == file) {
            return;
        }
        self.files.push(file.to_owned());
        if has_env_format(file) {
            self.variables.leave_to(file);
            return self.state.load_env_file(file.to_owned());
        }
        let text = read(walker, file).unwrap_or_default();
        let mut lines = logical_lines(&text).into_iter();
        let mut conditions = Vec::<Condition>::new();
        while let Some(line) = lines
            .next()
            .filter(|it| walker.budget.spend(it.len() + conditions.len()))
        {
            let is_skipped = conditions.iter().any(|it| it.holds == Some(false));
            let is_sure = conditions.iter().all(|it| it.holds == Some(true));
            if let (Some(command), Some(rule)) = (line.strip_prefix('\t'), self.rules.last_mut()) {
                if !is_skipped {
                    rule.recipe.push(command.to_owned());
                }
                rule.has_sure_recipe |= is_sure;
                continue;
            }
            let code = line[..find_unescaped(&line, '#').unwrap_or(line.len())].replace("\\#", "#");
            let code = code.trim();
            let (keyword, rest) = code.split_once([' ', '\t']).unwrap_or((code, ""));
            match keyword {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    let holds = self.test(walker, code);
                    conditions.push(Condition {
                        holds,
                        held_earlier: Some(false),
                    });
                }
                "else" => {
                    let holds = self.test(walker, rest.trim());
                    if let Some(condition) = conditions.last_mut() {
                        condition.enter_else(holds);
                    }
                }
                "endif" => drop(conditions.pop()),
                "define" => {
                    let body: Vec<_> = lines
                        .by_ref()
                        .take_while(|it| it.trim() != "endef")
                        .collect();
                    if !is_skipped {
                        self.variables
                            .set(rest.trim_matches([' ', '=', ':']), &body.join("\n"));
                    }
                }
                _ if is_skipped => {}
                "include" | "-include" | "sinclude" => {
                    for name in self.variables.expand(walker, rest).split_whitespace() {
                        self.include(walker, name);
                    }
                }
                _ if self.variables.assign(walker, code) => {
                    self.is_in_doubt |= !is_sure;
                }
                _ => self.add_rule(walker, code, is_sure),
            }
        }
    }

    /// `name` is a file, a glob, or what `$(wildcard ...)` or `$(shell ...)` gives.
    fn include(&mut self, walker: &mut Walker, name: &str) {
        let names = match walker.holes.only(name).cloned() {
            Some(Hole::OutputOf(command)) => {
                split_names(&possible_outputs(walker, &command, &self.state).join(" "))
            }
            _ if glob::is_pattern(name) => {
                let matches = walker.globber(&self.state).words(name, name);
                matches.into_iter().map(|it| it.text).collect()
            }
            _ => vec![name.to_owned()],
        };
        for name in names {
            match self.state.path(&name) {
                Some(file) => walker.deeper(|walker| self.read(walker, &file)),
                None => self.is_in_doubt = true,
            }
        }
    }

    fn test(&self, walker: &mut Walker, condition: &str) -> Option<bool> {
        let Some((keyword, operands)) = condition.split_once(' ') else {
            return Some(true);
        };
        let holds = if keyword.ends_with("def") {
            self.variables.is_defined(operands.trim())?
        } else {
            let pair = operands.trim().strip_prefix('(')?.strip_suffix(')')?;
            let (left, right) = pair.split_at(find_outside_references(pair, ',')?);
            let [left, right] =
                [left, &right[1..]].map(|it| self.variables.expand_to_test(walker, it));
            (is_known(&left) && is_known(&right)).then(|| left.trim() == right.trim())?
        };
        Some(holds != keyword.starts_with("ifn"))
    }

    fn add_rule(&mut self, walker: &mut Walker, line: &str, is_sure: bool) {
        let Some(colon) = find_outside_references(line, ':') else {
            return;
        };
        let mut names = |text| {
            let names = self.variables.expand(walker, text).replace('|', " ");
            split_names(&names)
        };
        let mut rule = Rule {
            targets: names(&line[..colon]),
            adds: line[colon..].starts_with("::"),
            ..Rule::default()
        };
        let rest = line[colon..].trim_start_matches(':');
        let (head, command) = rest.split_once(';').unwrap_or((rest, ""));
        if find_outside_references(head, '=').is_some() {
            rule.assignment = Some(rest.trim().to_owned());
        } else {
            rule.prerequisites = names(head);
            if !command.is_empty() {
                rule.recipe.push(command.to_owned());
                rule.has_sure_recipe = is_sure;
            }
        }
        self.rules.push(rule);
    }

    pub fn default_goal(&self, walker: &mut Walker) -> Option<String> {
        if self.variables.is_defined(".DEFAULT_GOAL") == Some(true) {
            return Some(self.variables.expand(walker, "$(.DEFAULT_GOAL)"));
        }
        let rules = self.rules.iter().filter(|rule| rule.assignment.is_none());
        let mut targets = rules.flat_map(|rule| &rule.targets);
        targets
            .find(|it| !it.starts_with('.') && !it.contains('%'))
            .cloned()
    }

    /// Each with what its `%` stands for. A pattern applies where no rule by name has a recipe.
    pub fn rules_for<'a>(&'a self, target: &'a str) -> Vec<(&'a Rule, &'a str)> {
        let named = self
            .rules
            .iter()
            .filter(|rule| rule.targets.iter().any(|it| it == target));
        let mut rules: Vec<_> = named.map(|rule| (rule, "")).collect();
        if !target.starts_with('.') && rules.iter().all(|(rule, _)| rule.recipe.is_empty()) {
            let stem = |pattern: &String| {
                let (start, end) = pattern.split_once('%')?;
                target.strip_prefix(start)?.strip_suffix(end)
            };
            let fitting = |rule: &'a Rule| Some((rule, rule.targets.iter().find_map(stem)?));
            rules.extend(
                self.rules
                    .iter()
                    .filter_map(fitting)
                    .min_by_key(|(_, stem)| stem.len()),
            );
        }
        rules
    }
}

/// Of the rules for one target, those whose recipes run.
pub fn with_recipes<'a>(rules: &[(&'a Rule, &'a str)]) -> Vec<(&'a Rule, &'a str)> {
    let mut rules = rules.to_vec();
    rules.retain(|(rule, _)| !rule.recipe.is_empty());
    let last = rules
        .iter()
        .rposition(|(rule, _)| rule.has_sure_recipe && !rule.adds);
    rules.split_off(last.unwrap_or(0))
}

/// A backslash makes a space or a colon part of a name.
fn split_names(text: &str) -> Vec<String> {
    let text = text.replace("\\:", ":").replace("\\ ", "\0");
    text.split_whitespace()
        .map(|it| it.replace('\0', " "))
        .collect()
}

impl Condition {
    /// Goes on to an `else`, which may have a test of its own.
    fn enter_else(&mut self, test: Option<bool>) {
        self.held_earlier = match (self.held_earlier, self.holds) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (earlier, Some(false)) => earlier,
            (_, None) => None,
        };
        self.holds = match self.held_earlier {
            Some(true) => Some(false),
            Some(false) => test,
            None => test.filter(|holds| !holds),
        };
    }
}
