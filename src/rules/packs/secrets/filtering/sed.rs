//! What sed prints of some lines, for scripts of `p`, `d` and `s`.

use std::ops::RangeInclusive;

use fancy_regex::Regex;

use super::Input;
use super::line::Line;
use super::pattern::{self, Syntax, delimited};
use crate::programs::options::Options;
use crate::shell::Word;

struct Step<'a> {
    address: Address,
    is_negated: bool,
    action: Action<'a>,
}

enum Address {
    All,
    Numbers(RangeInclusive<usize>),
    Matching(Regex),
}

enum Action<'a> {
    Print,
    Delete,
    Substitute {
        regex: Regex,
        replacement: &'a str,
        flags: &'a str,
    },
}

pub fn apply(args: &[Word], lines: Vec<Line>, input: Input) -> Option<Vec<Line>> {
    let syntax = "e|expression= n|silent|quiet E|r|regexp-extended f|file|z|null-data|debug|other";
    let options = Options::parse(syntax, args);
    let mut scripts = Vec::from_iter(options.values("expression").map(|it| it.text));
    if scripts.is_empty() {
        scripts.push(&options.operands.first()?.text);
    }
    let script = scripts.join("\n");
    let syntax = if options.has("regexp-extended") {
        Syntax::Extended
    } else {
        Syntax::Basic
    };
    if options.has("other") {
        return None;
    }
    let steps = parse(&script, syntax)?;
    let mut printed = Vec::new();
    'lines: for (number, mut line) in (1..).zip(lines) {
        for step in &steps {
            let is_addressed = match &step.address {
                Address::All => true,
                Address::Numbers(range) => input.is_whole.then(|| range.contains(&number))?,
                Address::Matching(regex) => regex.is_match(&line.text).ok()?,
            };
            match &step.action {
                _ if is_addressed == step.is_negated => {}
                Action::Print => printed.push(line.clone()),
                Action::Delete => continue 'lines,
                Action::Substitute {
                    regex,
                    replacement,
                    flags,
                } => {
                    if regex.is_match(&line.text).ok()? {
                        line = substituted(&line, regex, replacement, flags.contains('g'))?;
                        if flags.contains('p') {
                            printed.push(line.clone());
                        }
                    }
                }
            }
        }
        if !options.has("quiet") {
            printed.push(line);
        }
    }
    Some(printed)
}

fn parse(mut script: &str, syntax: Syntax) -> Option<Vec<Step<'_>>> {
    let compile = |pattern: &str, ignores_case| {
        // An empty pattern stands for the last one.
        if pattern.is_empty() {
            return None;
        }
        pattern::compile(pattern, syntax, ignores_case)
    };
    let mut steps = Vec::new();
    loop {
        script = script.trim_start_matches([';', ' ', '\n']);
        if script.is_empty() {
            return Some(steps);
        }
        let after_numbers = script.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let numbers = &script[..script.len() - after_numbers.len()];
        let (address, rest) = if let Some(rest) = script.strip_prefix('/') {
            let (pattern, rest) = delimited(rest, '/')?;
            (Address::Matching(compile(pattern, false)?), rest)
        } else if numbers.is_empty() {
            (Address::All, script)
        } else {
            let (first, last) = numbers.split_once(',').unwrap_or((numbers, numbers));
            let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
            (Address::Numbers(first..=last.max(first)), after_numbers)
        };
        let is_negated = rest.trim_start().starts_with('!');
        let mut chars = rest.trim_start_matches([' ', '!']).chars();
        let action = match chars.next()? {
            'p' => Action::Print,
            'd' => Action::Delete,
            's' => {
                let delimiter = chars.next()?;
                let (pattern, rest) = delimited(chars.as_str(), delimiter)?;
                let (replacement, rest) = delimited(rest, delimiter)?;
                chars = rest.trim_start_matches(['g', 'p', 'i', 'I']).chars();
                let flags = &rest[..rest.len() - chars.as_str().len()];
                let regex = compile(pattern, flags.contains(['i', 'I']))?;
                Action::Substitute {
                    regex,
                    replacement,
                    flags,
                }
            }
            _ => return None,
        };
        script = chars.as_str();
        if !script.is_empty() && !script.starts_with([';', ' ', '\n']) {
            return None;
        }
        steps.push(Step {
            address,
            is_negated,
            action,
        });
    }
}

fn substituted(line: &Line, regex: &Regex, replacement: &str, is_global: bool) -> Option<Line> {
    let (mut result, mut copied) = (Line::default(), 0);
    for groups in regex
        .captures_iter(&line.text)
        .take(if is_global { usize::MAX } else { 1 })
    {
        let groups = groups.ok()?;
        let group = |number| {
            groups
                .get(number)
                .map_or_else(Line::default, |it| line.part(it.range()))
        };
        result.push(line.part(copied..groups.get(0)?.start()));
        let mut chars = replacement.chars();
        while let Some(c) = chars.next() {
            result.push(match c {
                '&' => group(0),
                '\\' => match chars.next()? {
                    digit @ '0'..='9' => group(digit as usize - '0' as usize),
                    // These change the case, or break the line.
                    letter if letter.is_ascii_alphabetic() => return None,
                    c => Line::plain(&c.to_string()),
                },
                c => Line::plain(&c.to_string()),
            });
        }
        copied = groups.get(0)?.end();
    }
    result.push(line.part(copied..line.text.len()));
    Some(result)
}
