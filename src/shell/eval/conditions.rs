//! Follows `&&`, `if` and `case`. In a project's script, it decides the tests that its arguments settle.

use super::state::{split, tidy};
use super::words::glob;
use super::{State, Walker};
use crate::model::word::is_known;
use crate::shell::syntax::{Arm, Node, Part, TEST_SEPARATOR, Token};

pub fn run_chain(
    walker: &mut Walker,
    first: &Node,
    later: &[(bool, Node)],
    states: Vec<State>,
) -> Vec<State> {
    let mut states = walker.run_tested(first, states);
    for (index, (after_success, node)) in later.iter().enumerate() {
        let (reached, skipped) = split(states, *after_success);
        if reached.is_empty() {
            walker.run_unreachable(node, &skipped);
        }
        states = if index + 1 == later.len() {
            walker.run(node, reached)
        } else {
            walker.run_tested(node, reached)
        };
        states.extend(skipped);
        states = tidy(states);
    }
    states
}

pub fn run_if(
    walker: &mut Walker,
    branches: &[(Node, Node)],
    otherwise: &Node,
    mut states: Vec<State>,
) -> Vec<State> {
    let near = states.clone();
    let mut after = Vec::new();
    for (condition, branch) in branches {
        if states.is_empty() {
            walker.run_unreachable(condition, &near);
        }
        let taken;
        (taken, states) = split(walker.run_tested(condition, states), true);
        after.extend(run_branch(walker, branch, taken, &near));
        after = tidy(after);
    }
    after.extend(run_branch(walker, otherwise, states, &near));
    after
}

fn run_branch(
    walker: &mut Walker,
    branch: &Node,
    states: Vec<State>,
    near: &[State],
) -> Vec<State> {
    if states.is_empty() {
        walker.run_unreachable(branch, near);
    }
    let states = states.into_iter().map(|state| state.ending(None)).collect();
    walker.run(branch, states)
}

/// In the command itself every arm is judged. In a script, only those that `subject` can reach.
pub fn run_case(
    walker: &mut Walker,
    subject: &Token,
    arms: &[Arm],
    mut state: State,
) -> Vec<State> {
    let subject = walker.expander(&mut state).text(&subject.parts).text;
    let is_settled = walker.is_in_script() && is_known(&subject);
    let (mut after, mut falls_in, mut is_done) = (Vec::new(), false, false);
    for arm in arms {
        let (mut may_match, mut must_match) = (falls_in, false);
        for pattern in &arm.patterns {
            let pattern = walker.expander(&mut state).text(&pattern.parts).pattern;
            let is_certain = is_settled && is_known(&pattern);
            let matches = glob::matches(&pattern, subject.as_bytes());
            may_match |= !is_done && (matches || !is_certain);
            must_match |= is_certain && matches;
        }
        if may_match {
            after.extend(walker.run(&arm.body, vec![state.clone()]));
            after = tidy(after);
        }
        falls_in = may_match && arm.falls_through;
        is_done = (is_done || must_match) && !(may_match && arm.tests_on);
    }
    if !is_done {
        after.insert(0, state.ending(None));
    }
    after
}

/// The result of `[[ ... ]]`. Like any use of the words, this follows the commands in them.
pub fn bracketed(walker: &mut Walker, parts: &[Part], state: &mut State) -> Option<bool> {
    let text = walker.expander(state).text(parts).text;
    test(&Vec::from_iter(text.split_terminator(TEST_SEPARATOR)))
}

/// The result of `test`. None when it depends on a file or on an unknown value.
pub fn test(words: &[&str]) -> Option<bool> {
    let join = |operators: [&str; 2], deciding: bool| {
        let parts = words.split(|word| operators.contains(word));
        let results: Vec<_> = parts.map(test).collect();
        if results.contains(&Some(deciding)) {
            Some(deciding)
        } else {
            results.iter().all(Option::is_some).then_some(!deciding)
        }
    };
    let has =
        |operators: [&str; 2]| words.len() > 3 && words.iter().any(|it| operators.contains(it));
    match words {
        _ if words.len() > 64 || words.contains(&"(") => None,
        _ if has(["||", "-o"]) => join(["||", "-o"], true),
        _ if has(["&&", "-a"]) => join(["&&", "-a"], false),
        ["!", rest @ ..] => test(rest).map(|holds| !holds),
        _ if !words.iter().all(|word| is_known(word)) => None,
        [] | ["-z"] => Some(!words.is_empty()),
        [text] | ["-n", text] => Some(!text.is_empty()),
        ["-z", text] => Some(text.is_empty()),
        [left, operator @ ("=" | "==" | "!="), right] => {
            Some((left == right || glob::matches(right, left.as_bytes())) != (*operator == "!="))
        }
        [left, operator, right] => {
            let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
            match *operator {
                "-eq" => Some(order.is_eq()),
                "-ne" => Some(order.is_ne()),
                "-lt" => Some(order.is_lt()),
                "-le" => Some(order.is_le()),
                "-gt" => Some(order.is_gt()),
                "-ge" => Some(order.is_ge()),
                _ => None,
            }
        }
        _ => None,
    }
}
