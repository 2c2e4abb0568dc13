//! Follows every way through a tree of commands.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Script;
use super::functions::{Functions, forks_itself};
use super::holes::{Holes, UNKNOWN};
use super::limits::{Budget, Limit, MAX_DEPTH, STEP};
use super::state::{Jump, State, split, tidy};
use super::syntax::{self, Node, Token};
use crate::places::Places;

pub struct Walker {
    pub script: Script,
    pub holes: Holes,
    pub budget: Budget,
    pub functions: Functions,
    /// What the command has written to each file so far.
    pub files: HashMap<PathBuf, Rc<String>>,
    pub made_folders: HashSet<PathBuf>,

    pub glob_entries: usize,
    /// Counts the names made up for `mktemp` and process substitutions.
    pub made_up_names: usize,

    pub guessing: bool,
    /// A failure is being tested for, so `set -e` does not apply.
    testing: bool,
    running_scripts: Vec<String>,
    depth: usize,
}

impl Walker {
    pub fn new(command: &str) -> Self {
        Self {
            script: Script::default(),
            holes: Holes::default(),
            budget: Budget::for_command(command),
            functions: Functions::default(),
            files: HashMap::new(),
            made_folders: HashSet::new(),

            glob_entries: 0,
            made_up_names: 0,

            guessing: false,
            testing: false,
            running_scripts: Vec::new(),
            depth: 0,
        }
    }

    pub fn first_state(&mut self, dir: &Path, places: &Places) -> State {
        let mut state = State::default();
        state.dir = Some(dir.into());
        state.set("HOME", vec![self.holes.name(&places.home)]);
        state.set(
            "TMPDIR",
            places
                .tmpdir
                .iter()
                .map(|dir| self.holes.name(dir))
                .collect(),
        );
        state
    }

    /// Runs `work` one level deeper, unless a limit has been passed.
    pub fn deeper<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.budget.over = Some(Limit::Nesting);
        }
        if !self.budget.spend(STEP / 4) {
            return T::default();
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs text in the shell that `state` belongs to, as `eval` does.
    pub fn run_text(&mut self, text: &str, state: State) -> Vec<State> {
        if self.budget.spend(STEP + text.len() * 8) {
            match syntax::parse(text) {
                Ok(parsed) => return self.run(&parsed.tree, vec![state]),
                Err(limit) => self.budget.over = Some(limit),
            }
        }
        vec![state]
    }

    /// Runs the whole of a shell's input. A script that runs itself is followed once.
    pub fn run_script(&mut self, text: &str, state: State) -> Vec<State> {
        if self.running_scripts.iter().any(|running| running == text) {
            return vec![state];
        }
        self.running_scripts.push(text.to_owned());
        let states = self.run_text(text, state);
        self.running_scripts.pop();
        states
    }

    pub fn run(&mut self, node: &Node, states: Vec<State>) -> Vec<State> {
        let (live, mut ended): (Vec<_>, Vec<_>) =
            states.into_iter().partition(|state| state.jump.is_none());
        if live.is_empty() {
            self.run_unreachable(node, &ended);
        } else {
            ended.extend(self.deeper(|walker| walker.run_live(node, live)));
        }
        tidy(ended)
    }

    /// A command that seems out of reach is judged too, but changes nothing for those after it.
    pub fn run_unreachable(&mut self, node: &Node, near: &[State]) {
        if let Some(mut state) = near.last().cloned() {
            state.jump = None;
            self.run(node, vec![state]);
        }
    }

    fn run_live(&mut self, node: &Node, mut states: Vec<State>) -> Vec<State> {
        match node {
            Node::Sequence(nodes) => nodes
                .iter()
                .fold(states, |states, node| self.run(node, states)),
            Node::Chain(first, later) => self.run_chain(first, later, states),
            Node::If(branches, otherwise) => self.run_if(branches, otherwise, states),
            Node::While(condition, body) => self.run_while(condition, body, states),
            Node::Not(inner) => {
                states = self.run_tested(inner, states);
                for state in &mut states {
                    state.succeeded = state.succeeded.map(|succeeded| !succeeded);
                }
                states
            }
            Node::Guessed(inner) => {
                self.script.not_parsed = true;
                let outer = std::mem::replace(&mut self.guessing, true);
                states = self.run(inner, states);
                self.guessing = outer;
                states
            }
            _ => self.in_each(states, |walker, state| walker.run_in(node, state)),
        }
    }

    /// Runs a command whose words depend on the state.
    fn run_in(&mut self, node: &Node, state: State) -> Vec<State> {
        match node {
            Node::Simple(command) => {
                let mut states = self.run_simple(command, state);
                if states.iter().any(|state| state.exits_on_error) && !self.testing {
                    states = exit_on_failure(states);
                }
                states
            }
            Node::Pipeline(stages) => vec![self.run_pipeline(stages, state)],
            Node::Subshell(inner) => vec![self.run_apart(inner, state)],
            Node::Background(inner) => vec![self.run_apart(inner, state).ending(Some(true))],
            Node::Redirected(inner, redirections) => {
                self.run_redirected(inner, redirections, state)
            }
            Node::Case(words, branches) => self.run_case(words, branches, state),
            Node::For {
                variable,
                items,
                body,
            } => self.run_for(variable, items.as_deref(), body, state),
            Node::Function(name, body) => {
                self.script.fork_bomb |= forks_itself(name, body, false);
                self.functions.define(name, body);
                vec![state.ending(Some(true))]
            }
            _ => self.run(node, vec![state]),
        }
    }

    /// Does the same work in each state, and records once what is the same in several.
    pub fn in_each(
        &mut self,
        states: Vec<State>,
        mut work: impl FnMut(&mut Self, State) -> Vec<State>,
    ) -> Vec<State> {
        let start = self.script.invocations.len();
        let mut after = Vec::new();
        for state in states {
            let again = self.script.invocations.len();
            self.budget.spend(state.size());
            after.extend(work(self, state));
            self.drop_repeats(start, again);
        }
        after
    }

    /// Drops the invocations from `again` on that were already recorded since `start`.
    pub fn drop_repeats(&mut self, start: usize, again: usize) {
        if start < again && self.budget.spend((again - start) * STEP / 4) {
            let mut later = self.script.invocations.split_off(again);
            let seen: HashSet<_> = self.script.invocations[start..].iter().collect();
            later.retain(|invocation| !seen.contains(invocation));
            self.script.invocations.extend(later);
        }
    }

    pub fn run_tested(&mut self, node: &Node, states: Vec<State>) -> Vec<State> {
        let outer = std::mem::replace(&mut self.testing, true);
        let states = self.run(node, states);
        self.testing = outer;
        states
    }

    fn run_chain(
        &mut self,
        first: &Node,
        later: &[(bool, Node)],
        states: Vec<State>,
    ) -> Vec<State> {
        let mut states = self.run_tested(first, states);
        for (index, (after_success, node)) in later.iter().enumerate() {
            let (reached, skipped) = split(states, *after_success);
            if reached.is_empty() {
                self.run_unreachable(node, &skipped);
            }
            states = if index + 1 == later.len() {
                self.run(node, reached)
            } else {
                self.run_tested(node, reached)
            };
            states.extend(skipped);
            states = tidy(states);
        }
        states
    }

    fn run_if(
        &mut self,
        branches: &[(Node, Node)],
        otherwise: &Node,
        mut states: Vec<State>,
    ) -> Vec<State> {
        let near = states.clone();
        let mut after = Vec::new();
        for (condition, branch) in branches {
            if states.is_empty() {
                self.run_unreachable(condition, &near);
            }
            let taken;
            (taken, states) = split(self.run_tested(condition, states), true);
            after.extend(self.run_branch(branch, taken, &near));
            after = tidy(after);
        }
        after.extend(self.run_branch(otherwise, states, &near));
        after
    }

    pub fn run_branch(&mut self, branch: &Node, states: Vec<State>, near: &[State]) -> Vec<State> {
        if states.is_empty() {
            self.run_unreachable(branch, near);
        }
        let states = states.into_iter().map(|state| state.ending(None)).collect();
        self.run(branch, states)
    }

    fn run_case(&mut self, words: &[Token], branches: &[Node], mut state: State) -> Vec<State> {
        for word in words {
            self.expand_text(&word.parts, &mut state);
        }
        let mut after = vec![state.clone().ending(None)];
        for branch in branches {
            after.extend(self.run(branch, vec![state.clone()]));
            after = tidy(after);
        }
        after
    }

    fn run_pipeline(&mut self, stages: &[Node], state: State) -> State {
        let Some((last, earlier)) = stages.split_last() else {
            return state;
        };

        let mut piped = state.clone();
        for stage in earlier {
            piped.stdin = Some(self.output_of(stage, &piped));
        }
        let mut after = self.run_apart(last, piped);

        after.stdin = state.stdin;
        after.ending(None)
    }

    pub fn output_of(&mut self, node: &Node, state: &State) -> Rc<String> {
        let mut listening = state.clone();
        listening.stdout = Some(Rc::default());
        self.run_apart(node, listening).stdout.unwrap_or_default()
    }

    fn run_apart(&mut self, node: &Node, state: State) -> State {
        self.in_subshell(state, |walker, state| walker.run(node, vec![state]))
    }

    /// Of all that `work` does to the state, only its output and its result are kept.
    pub fn in_subshell(
        &mut self,
        mut state: State,
        work: impl FnOnce(&mut Self, State) -> Vec<State>,
    ) -> State {
        let mut inner = state.clone();
        inner.traps = None;
        let ends = work(self, inner);
        self.run_traps(&ends);

        state.stdout = self.any_output(&ends);
        let result = ends.first().and_then(|end| end.succeeded);
        state.ending(result.filter(|_| ends.iter().all(|end| end.succeeded == result)))
    }

    fn run_traps(&mut self, ends: &[State]) {
        let trapped = ends
            .iter()
            .filter(|end| end.traps.is_some())
            .cloned()
            .collect();
        self.in_each(trapped, |walker, mut end| {
            end.jump = None;
            for action in end.traps.take().iter().flat_map(|actions| actions.iter()) {
                let mut later = walker.run_text(action, end.clone());
                // A trap that sets itself again has been seen already.
                later.retain(|state| !state.traps.iter().any(|traps| traps.contains(action)));
                walker.deeper(|walker| walker.run_traps(&later));
            }
            Vec::new()
        });
    }

    /// Where the ways through differ, the output is unknown, and may hold what any of them printed.
    pub fn any_output(&mut self, ends: &[State]) -> Option<Rc<String>> {
        let first = &ends.first()?.stdout;
        if ends.iter().all(|end| end.stdout == *first) {
            return first.clone();
        }
        let mut all = format!("{UNKNOWN}\n");
        all.extend(
            ends.iter()
                .filter_map(|end| Some(end.stdout.as_ref()?.as_str())),
        );
        self.budget.spend(all.len()).then(|| Rc::new(all))
    }
}

fn exit_on_failure(states: Vec<State>) -> Vec<State> {
    let (mut failed, mut others) = split(states, false);
    for state in failed.iter_mut().filter(|state| state.exits_on_error) {
        state.jump = Some(Jump::Exit);
    }
    others.append(&mut failed);
    others
}
