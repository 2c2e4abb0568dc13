//! Follows loops: item by item when the items are known, and otherwise until nothing new is learnt.

use super::state::{ARGUMENTS, Jump, land, split, tidy};
use super::{State, Walker};
use crate::model::word::is_known;
use crate::shell::syntax::{Node, Token, is_name};

pub fn run_for(
    walker: &mut Walker,
    variable: &Token,
    items: Option<&[Token]>,
    body: &Node,
    mut state: State,
) -> Vec<State> {
    let name = variable.source.as_str();
    let unknown = walker.holes.written(&format!("${name}")).to_string();
    let items = match items {
        Some(items) => walker.expander(&mut state).values(items),
        None if is_name(name) => match state.variable(ARGUMENTS) {
            Some(arguments) => arguments.values.clone(),
            None => vec![unknown.clone()],
        },
        None => {
            walker.expander(&mut state).text(&variable.parts);
            vec![unknown.clone()]
        }
    };
    let mut states = vec![state];
    if items.is_empty() {
        walker.run_unreachable(body, &states);
    }
    for item in items {
        let is_last = walker.budget.is_low();
        let item = if is_last { unknown.clone() } else { item };
        let round = |walker: &mut Walker, mut states: Vec<State>| {
            for state in states.iter_mut().filter(|state| state.jump.is_none()) {
                state.set(name, vec![item.clone()]);
            }
            run_round(walker, body, states)
        };
        // An unknown item stands for any number of them.
        states = if is_known(&item) {
            round(walker, states)
        } else {
            repeat(walker, states, round)
        };
        if is_last {
            break;
        }
    }
    land(&mut states, Jump::Break);
    states
}

pub fn run_while(
    walker: &mut Walker,
    condition: &Node,
    body: &Node,
    mut states: Vec<State>,
) -> Vec<State> {
    let mut finished = Vec::new();
    let mut entered = false;
    let mut round = |walker: &mut Walker, states: Vec<State>| {
        let (going, stopped) = split(walker.run_tested(condition, states), true);
        if going.is_empty() && !entered {
            walker.run_unreachable(body, &stopped);
        }
        entered = true;
        finished.extend(stopped);
        finished = tidy(std::mem::take(&mut finished));
        run_round(walker, body, going)
    };
    // While `read` is using up known input, or a script's `shift` its arguments, each gets its own round.
    while let Some(unread) = unread_input(walker, &states) {
        if walker.budget.is_low() {
            states.iter_mut().for_each(|state| state.stdin = None);
            break;
        }
        let start = walker.script.invocations.len();
        let after = round(walker, states.clone());
        if unread_input(walker, &after) == Some(unread) {
            walker.script.invocations.truncate(start);
            break;
        }
        states = after;
    }
    if !states.is_empty() {
        states = repeat(walker, states, round);
    }
    states.extend(finished);
    land(&mut states, Jump::Break);
    states.into_iter().map(|state| state.ending(None)).collect()
}

fn run_round(walker: &mut Walker, body: &Node, states: Vec<State>) -> Vec<State> {
    let mut states = walker.run(body, states);
    land(&mut states, Jump::Continue);
    states
}

/// Runs one round, and if that changed anything, another in which what it changed is unknown.
fn repeat(
    walker: &mut Walker,
    before: Vec<State>,
    mut round: impl FnMut(&mut Walker, Vec<State>) -> Vec<State>,
) -> Vec<State> {
    walker.script.repeats = true;
    let start = walker.script.invocations.len();
    let mut after = round(walker, before.clone());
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
        let again = walker.script.invocations.len();
        after.extend(round(walker, tidy(later_rounds)));
        walker.drop_repeats(start, again);
    }
    tidy(after)
}

fn unread_input(walker: &Walker, states: &[State]) -> Option<(Option<usize>, Option<usize>)> {
    let live = states.iter().filter(|state| state.jump.is_none());
    let unread = live.map(|state| {
        let arguments = state.variable(ARGUMENTS).filter(|_| walker.is_in_script());
        (
            state.stdin.as_ref().map(|it| it.len()),
            arguments.map(|it| it.values.len()),
        )
    });
    unread.max().filter(|unread| *unread != (None, None))
}
