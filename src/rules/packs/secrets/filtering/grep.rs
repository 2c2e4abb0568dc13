//! What grep or ripgrep prints of some lines.

use super::Input;
use super::line::Line;
use super::pattern::{self, Syntax};
use crate::programs::options::Options;
use crate::shell::Word;

/// `other` stands for the options that change what matches or is printed in ways that are not followed.
const GREP: &str = "e|regexp|pattern= i|y|ignore-case v|invert-match w|word-regexp x|line-regexp \
    o|only-matching n|line-number h|no-filename H|with-filename F|fixed-strings E|extended-regexp \
    P|perl-regexp A|after-context= B|before-context= C|context= m|max-count= include= exclude= \
    exclude-dir= d= D= color|colour? q|c|l|L|quiet|silent|count|files-with-matches|no-lines \
    f|file|z|null-data|Z|null|b|byte-offset|T|label|exclude-from|1|2|3|4|5|6|7|8|9|other";
const RIPGREP: &str = "e|regexp|pattern= i|ignore-case v|invert-match w|word-regexp \
    x|line-regexp o|only-matching n|line-number I|no-filename H|with-filename F|fixed-strings \
    A|after-context= B|before-context= C|context= m|max-count= g|iglob|glob= t|type= T|type-not= \
    d|max-depth= color= sort= q|c|l|quiet|count|files-with-matches|no-lines \
    f|file|S|smart-case|r|replace|U|multiline|passthru|passthrough|json|pre|b|byte-offset|column|vimgrep|0|null|null-data|p|pretty|other";

pub fn apply(program: &str, args: &[Word], lines: Vec<Line>, input: Input) -> Option<Vec<Line>> {
    let options = Options::parse(if program == "rg" { RIPGREP } else { GREP }, args);
    if options.has("other") || options.text("colour") == Some("always") {
        return None;
    }
    if options.has("no-lines") {
        return Some(Vec::new());
    }
    let ignores_case = options.has("ignore-case");
    let regex = pattern::compile(&regex_of(program, &options)?, Syntax::Perl, ignores_case)?;
    let is_selected =
        |line: &Line| Some(regex.is_match(&line.text).ok()? != options.has("invert-match"));
    let selected: Vec<_> = lines.iter().map(is_selected).collect::<Option<_>>()?;
    let around = |name| match options.text(name).or(options.text("context")) {
        Some(count) if input.is_whole || input.label.is_some() => count.parse().ok(),
        Some(_) => None,
        None => Some(0),
    };
    let (before, after): (usize, usize) = (around("before-context")?, around("after-context")?);
    let mut printed = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let near =
            at.saturating_sub(after)..at.saturating_add(before).saturating_add(1).min(lines.len());
        if !selected[near].contains(&true) {
            continue;
        }
        let mut parts = vec![line.clone()];
        if options.has("only-matching") && !options.has("invert-match") && before + after == 0 {
            let matches = regex
                .find_iter(&line.text)
                .map(|it| Some(line.part(it.ok()?.range())));
            parts = matches.collect::<Option<_>>()?;
        }
        let label = match input.label {
            _ if options.has("no-filename") => None,
            None if options.has("with-filename") => Some(Line::plain("file")),
            label => label.map(Line::plain),
        };
        let number = options
            .has("line-number")
            .then(|| Line::plain(&(at + 1).to_string()));
        let mark = if selected[at] { ":" } else { "-" };
        for part in parts {
            let columns = [label.clone(), number.clone(), Some(part)];
            printed.push(Line::joined(columns.into_iter().flatten(), mark));
        }
    }
    Some(printed)
}

fn regex_of(program: &str, options: &Options) -> Option<String> {
    let mut patterns = Vec::from_iter(options.values("pattern").map(|it| it.text));
    if patterns.is_empty() {
        patterns.push(&options.operands.first()?.text);
    }
    let syntax = if program == "fgrep" || options.has("fixed-strings") {
        Syntax::Fixed
    } else if program == "rg" || options.has("perl-regexp") {
        Syntax::Perl
    } else if program == "egrep" || options.has("extended-regexp") {
        Syntax::Extended
    } else {
        Syntax::Basic
    };
    let each = patterns.into_iter().flat_map(|it| it.split('\n'));
    let any: Vec<_> = each
        .map(|it| pattern::translated(it, syntax))
        .collect::<Option<_>>()?;
    let any = any.join("|");
    Some(if options.has("line-regexp") {
        format!("^(?:{any})$")
    } else if options.has("word-regexp") {
        format!(r"(?<!\w)(?:{any})(?!\w)")
    } else {
        any
    })
}
