//! What an awk program of one rule may print. Any field that it uses counts, unless it is only tested.

use super::line::Line;
use super::pattern::{self, Syntax, delimited};
use crate::programs::options::Options;
use crate::shell::Word;

pub fn apply(args: &[Word], lines: Vec<Line>) -> Option<Vec<Line>> {
    let options = Options::leading("F= v|f|other", args);
    let separator = options.text("F").filter(|it| *it != " ");
    if options.has("other") || separator.is_some_and(|it| it.len() != 1) {
        return None;
    }
    let program = options.rest.first()?.text.trim();
    let (condition, action) = match program.rfind('}') {
        Some(_) => split_rule(program)?,
        None => (program, "print"),
    };
    if ["system", "getline", "@"]
        .iter()
        .any(|it| program.contains(it))
    {
        return None;
    }
    let printed = printed_fields(action)?;
    let mut result = Vec::new();
    for line in lines {
        // Between spaces, any field may be any part of the line.
        let fields = separator.map(|it| line.split(it));
        if may_select(condition.trim(), &line, fields.as_deref())? {
            let field = |number: &usize| match &fields {
                Some(fields) if *number > 0 => fields.get(number - 1).cloned(),
                _ => Some(line.clone()),
            };
            // guard does not know how awk lays the fields out, so it cannot follow a secret into a later stage.
            if printed.iter().filter_map(field).any(|it| it.has_secret()) {
                return None;
            }
            result.push(Line::default());
        }
    }
    Some(result)
}

/// None for more than one rule.
fn split_rule(program: &str) -> Option<(&str, &str)> {
    let (condition, action) = program.strip_suffix('}')?.split_once('{')?;
    let mut depths = action.chars().scan(0, |depth, c| {
        *depth += i32::from(c == '{') - i32::from(c == '}');
        Some(*depth)
    });
    (depths.all(|depth| depth >= 0) && !condition.contains("END")).then_some((condition, action))
}

/// A condition that is not `/PATTERN/`, `$1 ~ /PATTERN/` or `$1 == "NAME"` may select any line.
fn may_select(condition: &str, line: &Line, fields: Option<&[Line]>) -> Option<bool> {
    let (subject, test) = match condition.strip_prefix("$1") {
        Some(_) if fields.is_none() => return Some(true),
        Some(test) => (&fields?[0].text, test.trim_start()),
        None => (&line.text, condition),
    };
    if let Some(name) = test
        .strip_prefix("==")
        .and_then(|it| it.trim().strip_prefix('"'))
        && let Some((name, "")) = delimited(name, '"')
    {
        return Some(subject == name);
    }
    match test
        .trim_start_matches(['~', ' '])
        .strip_prefix('/')
        .and_then(|it| delimited(it, '/'))
    {
        Some((pattern, "")) => pattern::compile(pattern, Syntax::Extended, false)?
            .is_match(subject)
            .ok(),
        _ => Some(true),
    }
}

/// By number, with 0 for the whole line. None if the action changes a field or picks one by a variable.
fn printed_fields(action: &str) -> Option<Vec<usize>> {
    let (mut code, mut rest) = (String::new(), action);
    while let Some((before, string)) = rest.split_once('"') {
        code.extend([before, "\"\""]);
        rest = delimited(string, '"')?.1;
    }
    let code = (code + rest).replace(' ', "");
    let prints_line =
        |(at, _): (usize, &str)| !code[at + "print".len()..].starts_with(|c| !";}\n".contains(c));
    let mut fields = Vec::from_iter(code.match_indices("print").any(prints_line).then_some(0));
    for (at, _) in code.match_indices('$') {
        let after = code[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = code[at + 1..code.len() - after.len()].parse().ok()?;
        let is_tested = code[..at].ends_with("length(") && after.starts_with(')')
            || ["==", "!=", "~", "!~", "?"]
                .iter()
                .any(|it| after.starts_with(it))
            || code[..at].ends_with("if(") && after.starts_with(')');
        if !is_tested {
            fields.push(number);
        }
    }
    let after_print = code
        .split_once("print")
        .map_or("", |(_, rest)| rest)
        .replace("||", "")
        .replace(")>", "");
    let does_more =
        ["sub(", "FS", "RS"].iter().any(|it| code.contains(it)) || after_print.contains(['>', '|']);
    (!does_more).then_some(fields)
}
