//! Reads the recipes, variables and settings of a justfile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::model::word::UNKNOWN;
use crate::platform::SYSTEM_NAMES;
use crate::programs::listed;
use crate::programs::options::Options;
use crate::shell::eval::{State, Walker};
use crate::shell::limits::STEP;
use crate::shell::scripts::{inherited, logical_lines, read};

const SYSTEMS: &str = "linux macos windows unix android dragonfly freebsd netbsd openbsd";
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Justfile {
    recipes: Vec<Recipe>,
    /// Each variable's expression. Settings and aliases are here as `set NAME` and `alias NAME`.
    definitions: BTreeMap<String, String>,
    exported: Vec<String>,
    /// Values from the command line.
    pub given: Bindings,
    pub files: Vec<PathBuf>,
}

pub struct Recipe {
    pub name: String,
    /// As written, such as `env='dev'`, `$PORT` or `*args`.
    pub parameters: Vec<String>,
    /// Each as its name and arguments.
    pub dependencies: Vec<Vec<String>>,
    /// Only their names.
    attributes: Vec<String>,
    /// How many imports lead to it.
    depth: usize,
    pub body: Vec<String>,
}

/// Values by the name of their variable or parameter.
pub type Bindings = BTreeMap<String, String>;

impl Recipe {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|it| it == attribute)
    }

    fn is_for_this_system(&self) -> bool {
        let names_some = self.attributes.iter().any(|it| listed(SYSTEMS, it));
        !names_some || SYSTEM_NAMES.iter().any(|it| self.has(it))
    }
}

impl Justfile {
    pub fn read(&mut self, walker: &mut Walker, file: &Path, depth: usize) {
        if self.files.iter().any(|it| it == file) {
            return;
        }
        self.files.push(file.to_owned());
        let mut attributes = Vec::new();
        for line in logical_lines(&read(walker, file).unwrap_or_default()) {
            if !walker.budget.spend(line.len()) {
                return;
            }
            if line.starts_with([' ', '\t']) {
                if let Some(recipe) = self.recipes.last_mut() {
                    recipe.body.push(line);
                }
                continue;
            }
            let words = tokens(&line);
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                _ if line.starts_with('[') => attributes.extend(attribute_names(&line)),
                ["import" | "import?", name] => {
                    let import = file.with_file_name(name.trim_matches(['"', '\'']));
                    walker.deeper(|walker| self.read(walker, &import, depth + 1));
                }
                ["set", name] => {
                    self.definitions
                        .insert(format!("set {name}"), "true".into());
                }
                _ if let Some(at) = words.iter().position(|it| it == ":=") => {
                    let name = words[..at].join(" ");
                    self.exported
                        .extend(name.strip_prefix("export ").map(str::to_owned));
                    let name = name.trim_start_matches("export ").to_owned();
                    self.definitions.insert(name, words[at + 1..].join(" "));
                }
                _ if let Some(colon @ 1..) = words.iter().position(|it| it == ":") => {
                    let needs = words[colon + 1..].iter().filter(|it| *it != "&&");
                    let call = |it: &String| {
                        tokens(
                            it.strip_prefix('(')
                                .map_or(it, |it| it.trim_end_matches(')')),
                        )
                    };
                    self.recipes.push(Recipe {
                        name: words[0].trim_start_matches('@').to_owned(),
                        parameters: words[1..colon].to_vec(),
                        dependencies: needs.map(call).collect(),
                        attributes: std::mem::take(&mut attributes),
                        depth,
                        body: Vec::new(),
                    });
                }
                _ => {}
            }
        }
    }

    pub fn recipe(&self, name: &str) -> Option<&Recipe> {
        let name = self
            .definitions
            .get(&format!("alias {name}"))
            .map_or(name, String::as_str);
        // Where duplicates are allowed, the last one wins, but not one from an import.
        let named = self.enabled_recipes().filter(|it| it.name == name);
        named.rev().min_by_key(|it| it.depth)
    }

    pub fn default_recipe(&self) -> Option<&Recipe> {
        let marked = self.enabled_recipes().find(|it| it.has("default"));
        let first = || self.enabled_recipes().min_by_key(|it| it.depth);
        self.recipe(&marked.or_else(first)?.name)
    }

    fn enabled_recipes(&self) -> impl DoubleEndedIterator<Item = &Recipe> {
        self.recipes.iter().filter(|it| it.is_for_this_system())
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        let value = self.definitions.get(&format!("set {name}"))?;
        Some(value.trim_matches(['"', '\''])).filter(|value| *value != "false")
    }

    pub fn first_state(&self, walker: &mut Walker, options: &Options, outer: &State) -> State {
        let mut state = outer.clone();
        state.dir = self.files[0].parent().map(Into::into);
        if let Some(folder) = options.text("working-directory") {
            state.dir = outer.path(folder).map(Into::into);
        }
        let named = options.text("dotenv-filename");
        let named = named
            .or(self.setting("dotenv-path"))
            .or(self.setting("dotenv-filename"));
        let loads = self
            .setting("dotenv-load")
            .or(self.setting("dotenv-required"));
        if let Some(file) = named
            .or(loads.map(|_| ".env"))
            .and_then(|it| state.path(it))
        {
            state.load_env_file(file);
        }
        state = state.in_folder(self.setting("working-directory").unwrap_or("."));
        let names = self.definitions.keys().filter(|name| !name.contains(' '));
        for name in
            names.filter(|it| self.setting("export").is_some() || self.exported.contains(it))
        {
            let value = self.value(walker, name, &Bindings::new(), outer, 0);
            state.export(name, vec![value]);
        }
        state
    }

    /// Strings and names, joined by `+` or `/`, and `env(...)`. Anything else is unknown.
    pub fn value(
        &self,
        walker: &mut Walker,
        expression: &str,
        parameters: &Bindings,
        state: &State,
        depth: usize,
    ) -> String {
        if depth > MAX_DEPTH || !walker.budget.spend(expression.len() + STEP) {
            return UNKNOWN.into();
        }
        let mut value = String::new();
        for token in tokens(expression) {
            let call = token.strip_suffix(')').and_then(|it| it.split_once('('));
            value += &match (token.as_str(), call) {
                ("+", _) => continue,
                ("/", _) => token.clone(),
                (text, _) if text.starts_with(['"', '\'']) => {
                    text.trim_matches(|c| text.starts_with(c)).to_owned()
                }
                (name, _) if let Some(value) = parameters.get(name).or(self.given.get(name)) => {
                    value.clone()
                }
                (name, _) if let Some(expression) = self.definitions.get(name) => {
                    self.value(walker, expression, &Bindings::new(), state, depth + 1)
                }
                (_, Some(("just_executable", _))) => "just".to_owned(),
                (_, Some(("" | "quote", inside))) => {
                    self.value(walker, inside, parameters, state, depth + 1)
                }
                (_, Some(("env" | "env_var" | "env_var_or_default", inside))) => {
                    let mut parts = inside
                        .split(',')
                        .map(|it| it.trim_matches([' ', '"', '\'']));
                    let name = parts.next().unwrap_or_default();
                    let default = parts.next().map(|it| format!(":-{it}")).unwrap_or_default();
                    let unknown = || {
                        walker
                            .holes
                            .written(&format!("${{{name}{default}}}"))
                            .into()
                    };
                    inherited(name, state).unwrap_or_else(unknown)
                }
                _ => return UNKNOWN.into(),
            };
        }
        value
    }
}

/// `linux` and `group` for `[linux, group('db')]`.
fn attribute_names(line: &str) -> Vec<String> {
    let mut outside_strings = String::new();
    let mut quote = None;
    for c in line.chars() {
        match (quote, c) {
            (Some(open), _) => quote = (c != open).then_some(open),
            (_, '#') => break,
            (_, '"' | '\'') => quote = Some(c),
            _ => outside_strings.push(c),
        }
    }
    let names = outside_strings.split(|c: char| !c.is_alphanumeric() && c != '-');
    names
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The words of a line up to its comment. A string or a bracket stays whole, and `:` stands alone.
fn tokens(line: &str) -> Vec<String> {
    let mut spaced = String::new();
    let (mut quote, mut depth) = (None, 0_usize);
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) => quote = (c != open).then_some(open),
            (_, '#') => break,
            (_, '"' | '\'' | '`') => quote = Some(c),
            (_, '(') => depth += 1,
            (_, ')') => depth = depth.saturating_sub(1),
            (_, ' ' | '\t' | ':') if depth == 0 => {
                spaced += match c {
                    ':' if chars.next_if_eq(&'=').is_some() => "\n:=\n",
                    ':' => "\n:\n",
                    _ => "\n",
                };
                continue;
            }
            _ => {}
        }
        spaced.push(c);
    }
    spaced
        .lines()
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}
