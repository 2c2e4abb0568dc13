//! How other programs read a `.env` file. Each has its own rules, and the tests compare these
//! models with the real programs.

use std::collections::BTreeMap;

use super::parse::{without_comment, without_export};
use crate::model::text_file::BOM;

const QUOTES: [char; 3] = ['\'', '"', '`'];

/// A `${NAME}` is still as written.
pub type Variables = BTreeMap<String, String>;

pub struct Loader {
    pub name: &'static str,
    pub read: fn(&str) -> Variables,
}

/// The loaders that must agree on what guard writes.
pub const LOADERS: [Loader; 4] = [
    Loader {
        name: "Node's dotenv",
        read: node_dotenv,
    },
    Loader {
        name: "Python's dotenv",
        read: python_dotenv,
    },
    Loader {
        name: "`node --env-file`",
        read: |text| node_env_file(text, NodeVersion::From22),
    },
    Loader {
        name: "Node 20's `--env-file`",
        read: |text| node_env_file(text, NodeVersion::Before22),
    },
];

fn node_dotenv(text: &str) -> Variables {
    let text = with_line_feeds(text);
    let (mut variables, mut rest) = (Variables::new(), text.as_str());
    while !rest.is_empty() {
        let line = without_export(rest.trim_start());
        let after_name =
            line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
        let name = &line[..line.len() - after_name.len()];
        let after_sign = (after_name.trim_start().strip_prefix('=')).or_else(|| {
            after_name
                .strip_prefix(':')?
                .strip_prefix(char::is_whitespace)
        });
        let after_sign = match after_sign {
            Some(after_sign) if !name.is_empty() => after_sign,
            _ => {
                rest = split_line(line).1;
                continue;
            }
        };
        let (written, after) = node_dotenv_quoted(after_sign.trim_start()).unwrap_or_else(|| {
            let end = after_sign.find(['#', '\n']).unwrap_or(after_sign.len());
            after_sign.split_at(end)
        });
        let written = written.trim();
        let inside = (QUOTES.iter()).find_map(|it| written.strip_prefix(*it)?.strip_suffix(*it));
        let mut value = inside.unwrap_or(written).to_owned();
        if written.starts_with('"') {
            value = value.replace("\\n", "\n").replace("\\r", "\r");
        }
        variables.insert(name.to_owned(), value);
        rest = split_line(after).1;
    }
    variables
}

/// The longest quoted value that ends its line, and what follows. An escaped quote may close it.
fn node_dotenv_quoted(text: &str) -> Option<(&str, &str)> {
    let mark = text.chars().next().filter(|it| QUOTES.contains(it))?;
    let mut longest = None;
    for (at, _) in text.match_indices(mark).skip(1) {
        if ends_line(&text[at + 1..]) {
            longest = Some(text.split_at(at + 1));
        }
        if !text[..at].ends_with('\\') {
            break;
        }
    }
    longest
}

fn python_dotenv(text: &str) -> Variables {
    let text = with_line_feeds(text);
    let (mut variables, mut rest) = (Variables::new(), text.as_str());
    while !rest.is_empty() {
        let line = without_export(rest.trim_start());
        let name_end = line.find(|c: char| c.is_whitespace() || "=#".contains(c));
        let (name, after_name) = line.split_at(name_end.unwrap_or(line.len()));
        let Some(after_sign) = after_name.trim_start_matches([' ', '\t']).strip_prefix('=') else {
            // A name that stands alone has no value from here on.
            if ends_line(after_name) {
                variables.remove(name);
            }
            rest = split_line(line).1;
            continue;
        };
        let written = after_sign.trim_start_matches([' ', '\t']);
        let (value, after) = if written.starts_with(['\'', '"']) {
            match python_quoted(written) {
                Some((value, after)) => (ends_line(after).then_some(value), after),
                None => (None, written),
            }
        } else {
            // Up to version 1.2.2 at least, the value of `NAME= # note` is the comment.
            let value = without_comment(split_line(written).0).trim_start();
            (Some(value.to_owned()), written)
        };
        variables.extend(value.map(|value| (name.to_owned(), value)));
        rest = split_line(after).1;
    }
    variables
}

/// A quoted value without its escapes, and what follows it.
fn python_quoted(text: &str) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    let mark = chars.next()?;
    loop {
        match chars.next()? {
            '\\' => {
                let escaped = chars.next()?;
                // These letters stand for the bytes 7 to 13, in order.
                match "abtnvfr".find(escaped) {
                    Some(at) if mark == '"' => value.push(char::from(b'\x07' + at as u8)),
                    _ if ['\\', '\'', mark].contains(&escaped) => value.push(escaped),
                    _ => value.extend(['\\', escaped]),
                }
            }
            c if c == mark => return Some((value, chars.as_str())),
            c => value.push(c),
        }
    }
}

/// Python's dotenv fills in `${NAME}` and `${NAME:-default}` in any quotes, and has no escape.
pub fn python_would_expand(value: &str) -> bool {
    value.match_indices("${").any(|(at, _)| {
        let after_name = value[at..].trim_start_matches(|c| !"}:".contains(c));
        after_name.starts_with('}') || after_name.starts_with(":-") && after_name.contains('}')
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NodeVersion {
    /// A line with no `=` becomes part of the next name.
    Before22,
    /// After `NAME=` and a space, the next line becomes the value. With no value, `export` stays
    /// in the name.
    From22,
}

fn node_env_file(text: &str, version: NodeVersion) -> Variables {
    let (blanks, name_ends): (&[char], &[char]) = match version {
        NodeVersion::Before22 => (&[' '], &['=']),
        NodeVersion::From22 => (&[' ', '\t', '\n'], &['=', '\n']),
    };
    let text = text.replace('\r', "");
    let (mut variables, mut rest) = (Variables::new(), text.trim_matches(blanks));
    while let Some(end) = rest.find(name_ends) {
        if rest.starts_with(['\n', '#']) || rest[end..].starts_with('\n') {
            rest = split_line(rest).1;
            continue;
        }
        let mut name = rest[..end].trim_matches(blanks);
        let mut written = &rest[end + 1..];
        let is_empty = split_line(written).0.is_empty();
        if !is_empty {
            written = written.trim_start_matches(blanks);
        }
        if let Some(exported) = name.strip_prefix("export ") {
            name = match version {
                NodeVersion::Before22 => exported,
                NodeVersion::From22 if is_empty => name,
                NodeVersion::From22 => exported.trim_start_matches(blanks),
            };
        }
        let line = split_line(written).0;
        let (value, after) = match written.chars().next().filter(|it| QUOTES.contains(it)) {
            Some(mark) => match written[1..].split_once(mark) {
                Some((inside, after)) if mark == '"' => (inside.replace("\\n", "\n"), after),
                Some((inside, after)) => (inside.to_owned(), after),
                None => (line.to_owned(), written),
            },
            None => {
                let value = line.split_once('#').map_or(line, |(value, _)| value);
                (value.trim_matches(blanks).to_owned(), written)
            }
        };
        variables.insert(name.to_owned(), value);
        rest = split_line(after).1;
    }
    variables
}

/// `docker run --env-file` takes the rest of the line, with its quotes and comments.
pub fn docker_value(after_sign: &str) -> &str {
    after_sign.lines().next().unwrap_or_default()
}

/// What a shell's `source` assigns, with each `$NAME` unset. `None` if it would run a command,
/// fill in a `${NAME}`, or go on reading after the end of `after_sign`.
pub fn shell_value(after_sign: &str) -> Option<String> {
    let (mut value, mut chars) = (String::new(), after_sign.chars());
    let mut quote = None;
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote == Some('\'') => value.push(c),
            '\\' => match chars.next()? {
                '\n' => {}
                escaped if quote.is_none() || "$`\"\\".contains(escaped) => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            '`' => return None,
            '$' if rest.starts_with(['(', '{', '[']) => return None,
            '$' if quote.is_none() && rest.starts_with(['\'', '"']) => return None,
            '$' if rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) => {
                chars.next();
            }
            '$' if rest.starts_with(is_in_shell_name) => {
                chars = rest.trim_start_matches(is_in_shell_name).chars();
            }
            _ if quote.is_some() => value.push(c),
            '\'' | '"' => quote = Some(c),
            '\n' => return Some(value),
            ' ' | '\t' | ';' => return ends_line(rest).then_some(value),
            '&' | '|' | '<' | '>' | '(' | ')' => return None,
            _ => value.push(c),
        }
    }
    quote.is_none().then_some(value)
}

pub fn is_shell_name(name: &str) -> bool {
    name.chars().all(is_in_shell_name) && !name.starts_with(|c: char| c.is_ascii_digit())
}

fn is_in_shell_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn with_line_feeds(text: &str) -> String {
    let text = text.trim_start_matches(BOM);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The first line, and what follows its ending.
fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// Whether at most a comment is left on this line.
fn ends_line(rest: &str) -> bool {
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
    rest.is_empty() || rest.starts_with(['#', '\n'])
}
