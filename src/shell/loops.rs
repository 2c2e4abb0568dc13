//! Follows loops: item by item when the items are known, and otherwise until nothing new is learnt.

use super::holes::is_known;
use super::state::{ARGUMENTS, Jump, State, land, split, tidy};
use super::syntax::{Node, Token, is_name};
use super::walk::Walker;

impl Walker {
    pub fn run_for(
        &mut self,
        variable: &Token,
        items: Option<&[Token]>,
        body: &Node,
        mut state: State,
    ) -> Vec<State> {
        let name = variable.source.as_str();
        let unknown = self.holes.written(&format!("${name}")).to_string();
        let items = match items {
            Some(items) => self.expand_values(items, &mut state),
            None if is_name(name) => match state.variable(ARGUMENTS) {
                Some(arguments) => arguments.values.clone(),
                None => vec![unknown.clone()],
            },
            None => {
                self.expand_text(&variable.parts, &mut state);
                vec![unknown.clone()]
            }
        };
        let mut states = vec![state];
        if items.is_empty() {
            self.run_unreachable(body, &states);
        }
        for item in items {
            let is_last = self.budget.is_low();
            let item = if is_last { unknown.clone() } else { item };
            let round = |walker: &mut Self, mut states: Vec<State>| {
                for state in states.iter_mut().filter(|state| state.jump.is_none()) {
                    state.set(name, vec![item.clone()]);
                }
                walker.run_round(body, states)
            };
            // An unknown item stands for any number of them.
            states = if is_known(&item) {
                round(self, states)
            } else {
                self.repeat(states, round)
            };
            if is_last {
                break;
            }
        }
        land(&mut states, Jump::Break);
        states
    }

    pub fn run_while(
        &mut self,
        condition: &Node,
        body: &Node,
        mut states: Vec<State>,
    ) -> Vec<State> {
        let mut finished = Vec::new();
        let mut entered = false;
        let mut round = |walker: &mut Self, states: Vec<State>| {
            let (going, stopped) = split(walker.run_tested(condition, states), true);
            if going.is_empty() && !entered {
                walker.run_unreachable(body, &stopped);
            }
            entered = true;
            finished.extend(stopped);
            finished = tidy(std::mem::take(&mut finished));
            walker.run_round(body, going)
        };
        // While `read` is using up known input, each line gets its own round.
        while let Some(unread) = unread_input(&states) {
            if self.budget.is_low() {
                states.iter_mut().for_each(|state| state.stdin = None);
                break;
            }
            let start = self.script.invocations.len();
            let after = round(self, states.clone());
            if unread_input(&after) == Some(unread) {
                self.script.invocations.truncate(start);
                break;
            }
            states = after;
        }
        if !states.is_empty() {
            states = self.repeat(states, round);
        }
        states.extend(finished);
        land(&mut states, Jump::Break);
        states.into_iter().map(|state| state.ending(None)).collect()
    }

    fn run_round(&mut self, body: &Node, states: Vec<State>) -> Vec<State> {
        let mut states = self.run(body, states);
        land(&mut states, Jump::Continue);
        states
    }

    /// Runs one round, and if that changed anything, another in which what it changed is unknown.
    fn repeat(
        &mut self,
        before: Vec<State>,
        mut round: impl FnMut(&mut Self, Vec<State>) -> Vec<State>,
    ) -> Vec<State> {
        let start = self.script.invocations.len();
        let mut after = round(self, before.clone());
        let is_new = |state: &State| !before.iter().any(|old| old.is_like(state));
        let widened = |state: &State| {
            let mut widened = state.clone();
            widened.merge(before.first().unwrap_or(state));
            widened.stdout.clone_from(&state.stdout);
            widened
        };
        let changed = after
            .iter()
            .filter(|state| state.jump.is_none() && is_new(state));
        let later_rounds: Vec<_> = changed.map(widened).filter(is_new).collect();
        if !later_rounds.is_empty() {
            let again = self.script.invocations.len();
            after.extend(round(self, tidy(later_rounds)));
            self.drop_repeats(start, again);
        }
        tidy(after)
    }
}

fn unread_input(states: &[State]) -> Option<usize> {
    let live = states.iter().filter(|state| state.jump.is_none());
    let inputs = live.filter_map(|state| state.stdin.as_ref());
    inputs.map(|input| input.len()).max()
}
