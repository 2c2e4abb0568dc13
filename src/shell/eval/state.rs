//! What a shell knows at one point of one way through a command.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::model::location::Location;
use crate::model::word::{UNKNOWN, is_hole, is_known};
use crate::platform::paths;
use crate::shell::limits::{Budget, MAX_STATES, MAX_VARIABLES};

/// The positional parameters are kept as an array of this name.
pub const ARGUMENTS: &str = "@";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    pub dir: Option<Rc<Path>>,
    /// How the directory's path begins, when only that is known.
    pub dir_start: Option<Rc<str>>,
    variables: Rc<BTreeMap<Rc<str>, Rc<Variable>>>,
    /// What is left to read, when it comes from a pipe, a heredoc or a file written earlier.
    pub stdin: Option<Rc<String>>,
    pub stdin_files: Option<Rc<[PathBuf]>>,
    pub env_files: Option<Rc<[PathBuf]>>,
    pub env_files_stay_in_shell: bool,
    pub env_unsure: bool,
    /// What has been printed, while a pipe, a substitution or a file is listening.
    pub stdout: Option<Rc<String>>,
    /// Whether the last command succeeded, when that is certain.
    pub succeeded: Option<bool>,
    /// A secret file that a test has shown to be missing.
    pub absent: Option<Rc<Path>>,
    pub jump: Option<Jump>,
    /// Trap actions, which are followed when the shell ends.
    pub traps: Option<Rc<BTreeSet<Rc<str>>>>,
    pub exits_on_error: bool,
    pub exports_all: bool,
    pub globs_dot_files: bool,
    pub is_zsh: bool,
    /// As in zsh by default, a variable's value is neither split nor globbed.
    pub keeps_values_whole: bool,
    pub location: Location,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Variable {
    /// One for a plain variable, and none for one that is known to be unset.
    pub values: Vec<String>,
    pub exported: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Jump {
    Continue,
    Break,
    Return,
    Exit,
}

impl State {
    pub fn variable(&self, name: &str) -> Option<&Rc<Variable>> {
        self.variables.get(name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        Some(self.variable(name)?.values.first()?)
    }

    pub fn temporary_folder(&self) -> &str {
        self.value("TMPDIR")
            .filter(|dir| !dir.is_empty())
            .unwrap_or("/tmp")
    }

    /// Forgets the variables that arithmetic such as `i++` may assign to.
    pub fn forget_counters(&mut self, arithmetic: &str) {
        if !arithmetic.starts_with("[[")
            && ["=", "++", "--"]
                .iter()
                .any(|operator| arithmetic.contains(operator))
        {
            for name in arithmetic.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                if self
                    .value(name)
                    .is_some_and(|value| value.parse::<i64>().is_ok())
                {
                    self.put(name, None);
                }
            }
        }
    }

    /// With None, the variable becomes unknown.
    pub fn put(&mut self, name: &str, variable: Option<Rc<Variable>>) {
        let has_room = self.variables.len() < MAX_VARIABLES || self.variables.contains_key(name);
        let variables = Rc::make_mut(&mut self.variables);
        match variable.filter(|_| has_room) {
            Some(variable) => variables.insert(name.into(), variable),
            None => variables.remove(name),
        };
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        let exported = self.variable(name).is_some_and(|old| old.exported);
        self.put(name, Some(Rc::new(Variable { values, exported })));
    }

    pub fn export(&mut self, name: &str, values: Vec<String>) {
        let exported = true;
        self.put(name, Some(Rc::new(Variable { values, exported })));
    }

    pub fn load_env_file(&mut self, file: PathBuf) {
        let earlier = self.env_files.as_deref().unwrap_or_default();
        if earlier.len() >= MAX_STATES {
            self.env_unsure = true;
        } else if !earlier.contains(&file) {
            self.env_files = Some([earlier, &[file]].concat().into());
        }
    }

    /// Roughly what it costs to copy or compare.
    pub fn size(&self) -> usize {
        self.variables.len() + self.traps.as_ref().map_or(0, |traps| traps.len())
    }

    pub fn exported(&self) -> impl Iterator<Item = (&str, &str)> {
        let exported = self.variables.iter().filter(|(_, each)| each.exported);
        exported.filter_map(|(name, each)| Some((&**name, each.values.first()?.as_str())))
    }

    /// The state that a shell started from this one begins in.
    pub fn in_new_shell(mut self) -> Self {
        let inherited = |name: &str| matches!(name, "HOME" | "TMPDIR");
        Rc::make_mut(&mut self.variables).retain(|name, each| each.exported || inherited(name));
        self.exits_on_error = false;
        self.exports_all = false;
        self.globs_dot_files = false;
        self.in_zsh(false)
    }

    pub fn in_zsh(mut self, is_zsh: bool) -> Self {
        (self.is_zsh, self.keeps_values_whole) = (is_zsh, is_zsh);
        self
    }

    pub fn at(self, location: Location) -> Self {
        // Another machine's container is on that machine.
        let location = match (self.location, location) {
            (Location::AnotherMachine, Location::Container(None)) => Location::AnotherMachine,
            (Location::Here, location) => location,
            (Location::AnotherMachine, Location::Entered(_)) => Location::AnotherMachine,
            (_, Location::Entered(_)) => Location::Container(None),
            (_, location) => location,
        };
        Self {
            stdin: self.stdin,
            stdin_files: self.stdin_files,
            stdout: self.stdout,
            location,
            ..Self::default()
        }
    }

    /// With None, it prints something unknown.
    pub fn print(&mut self, text: Option<&str>, budget: &mut Budget) {
        let unknown = format!("{UNKNOWN}\n");
        if let Some(output) = &mut self.stdout
            && (text.is_some() || !output.ends_with(&unknown))
        {
            let text = text.unwrap_or(&unknown);
            if budget.spend(text.len() + output.len() / 16) {
                Rc::make_mut(output).push_str(text);
            }
        }
    }

    pub fn ending(mut self, succeeded: Option<bool>) -> Self {
        self.succeeded = succeeded;
        self
    }

    /// Where `text` leads from here. As in `cd`, `..` takes off the name before it.
    pub fn path(&self, text: &str) -> Option<PathBuf> {
        if self.location.is_remote() || !is_known(text) {
            return None;
        }
        let (mut path, typed) = (PathBuf::new(), paths::native(text.as_ref()));
        if !typed.is_absolute() {
            path.push(self.dir.as_ref()?);
        }
        for component in typed.components() {
            match component {
                Component::ParentDir => drop(path.pop()),
                Component::CurDir => {}
                name => path.push(name),
            }
        }
        Some(path)
    }

    pub fn in_folder(mut self, text: &str) -> Self {
        let dir = self.path(text).map(Rc::from);
        self.dir_start = dir.is_none().then(|| self.start_of(text)).flatten();
        self.dir = dir;
        self
    }

    fn start_of(&self, text: &str) -> Option<Rc<str>> {
        let known = text
            .split(is_hole)
            .next()
            .filter(|known| !known.is_empty() && !text.contains(".."))?;
        match &self.dir {
            _ if Path::new(known).has_root() => Some(known.into()),
            Some(dir) => Some(format!("{}/{known}", dir.to_str()?).into()),
            None => self.dir_start.clone(),
        }
    }

    /// Whether the two differ at most in the result of the last command.
    pub fn is_like(&self, other: &Self) -> bool {
        *self == other.clone().ending(self.succeeded)
    }

    /// Forgets whatever `other` disagrees on.
    pub fn merge(&mut self, other: &Self) {
        if self.variables != other.variables {
            let mut merged = BTreeMap::new();
            for (name, mine) in self.variables.iter().chain(other.variables.iter()) {
                if self.variable(name) == other.variable(name) {
                    merged.insert(name.clone(), mine.clone());
                } else if mine.exported {
                    let values = vec![UNKNOWN.into()];
                    let exported = true;
                    merged.insert(name.clone(), Rc::new(Variable { values, exported }));
                }
            }
            self.variables = Rc::new(merged);
        }
        if self.stdout != other.stdout {
            self.stdout = Some(Rc::new(format!("{UNKNOWN}\n")));
        }
        self.dir.take_if(|dir| Some(&*dir) != other.dir.as_ref());
        self.dir_start
            .take_if(|start| Some(&*start) != other.dir_start.as_ref());
        self.stdin
            .take_if(|stdin| Some(&*stdin) != other.stdin.as_ref());
        self.succeeded
            .take_if(|mine| Some(*mine) != other.succeeded);
        self.absent
            .take_if(|path| Some(&*path) != other.absent.as_ref());
        self.jump.take_if(|jump| Some(*jump) != other.jump);
        if let Some(traps) = other.traps.as_ref().filter(|_| self.traps != other.traps) {
            Rc::make_mut(self.traps.get_or_insert_default()).extend(traps.iter().cloned());
        }
        self.stdin_files = self.stdin_files.take().or(other.stdin_files.clone());
        for file in other.env_files.as_deref().unwrap_or_default() {
            self.load_env_file(file.clone());
        }
        self.env_files_stay_in_shell |= other.env_files_stay_in_shell;
        self.env_unsure |= other.env_unsure || self.exports_all != other.exports_all;
        self.exits_on_error &= other.exits_on_error;
        self.keeps_values_whole &= other.keeps_values_whole;
        self.globs_dot_files |= other.globs_dot_files;
    }
}

/// Drops repeats. If too many states are left, it merges them, keeping directories apart if it can.
pub fn tidy(states: Vec<State>) -> Vec<State> {
    let mut states = merge_alike(states, State::is_like);
    if states.len() > MAX_STATES {
        states = merge_alike(states, |a, b| {
            a.jump == b.jump && a.dir == b.dir && a.traps == b.traps
        });
    }
    if states.len() > MAX_STATES {
        states = merge_alike(states, |a, b| a.jump == b.jump);
    }
    states
}

fn merge_alike(states: Vec<State>, alike: impl Fn(&State, &State) -> bool) -> Vec<State> {
    if states.len() < 2 {
        return states;
    }
    let mut kept: Vec<State> = Vec::new();
    for state in states {
        match kept.iter_mut().find(|earlier| alike(earlier, &state)) {
            Some(earlier) => earlier.merge(&state),
            None => kept.push(state),
        }
    }
    kept
}

/// The states in which the last command may have had this result, and those in which it may not.
pub fn split(states: Vec<State>, succeeded: bool) -> (Vec<State>, Vec<State>) {
    let (mut matching, mut others) = (Vec::new(), Vec::new());
    for state in states {
        match state.succeeded {
            _ if state.jump.is_some() => others.push(state),
            Some(result) if result == succeeded => matching.push(state),
            Some(_) => others.push(state),
            None => {
                matching.push(state.clone().ending(Some(succeeded)));
                others.push(state.ending(Some(!succeeded)));
            }
        }
    }
    (matching, others)
}

/// Lets the states that made this jump run again.
pub fn land(states: &mut [State], jump: Jump) {
    for state in states {
        state.jump.take_if(|made| *made == jump);
    }
}
