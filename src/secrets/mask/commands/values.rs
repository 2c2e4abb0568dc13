//! Secrets of one word: tokens, and the values of options, variables, headers and URLs.

use std::ops::Range;

use super::MARK;
use crate::secrets::tokens::resembles_token;
use crate::secrets::variables::is_secret_name;

/// A word that names a program or subcommand, and the short option that then takes a password.
const PASSWORD_OPTIONS: &[(&str, &str)] = &[
    ("mysql", "-p"),
    ("mysqldump", "-p"),
    ("mysqladmin", "-p"),
    ("mariadb", "-p"),
    ("mariadb-admin", "-p"),
    ("mariadb-dump", "-p"),
    ("mycli", "-p"),
    ("mysqlsh", "-p"),
    ("cqlsh", "-p"),
    ("mongorestore", "-p"),
    ("mongoimport", "-p"),
    ("mongo", "-p"),
    ("mongosh", "-p"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("redis-cli", "-a"),
    ("valkey-cli", "-a"),
    ("keydb-cli", "-a"),
    ("sqlcmd", "-P"),
];

/// Walks the names in the text, and hides each credential that one is or introduces. A value that
/// has been scanned is always skipped, which keeps the time linear.
pub fn without_values(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let (mut at, mut previous, mut password_option) = (0, "", None);
    while let Some(gap) = text[at..].find(is_name) {
        let start = at + gap;
        let end = end_of(text, start, |c| !is_name(c));
        let name = &text[start..end];
        if text[at..start].contains([';', '|', '&', '\n']) {
            password_option = None;
        }
        let known = PASSWORD_OPTIONS.iter().find(|(word, _)| *word == name);
        password_option = known.map(|(_, option)| *option).or(password_option);

        let secret = match password_option.and_then(|option| end_of_option(name, option)) {
            Some(end) => Some(value_at(text, after_spaces(text, start + end))),
            None => credential(text, start..end, previous),
        };
        match secret.filter(|secret| !secret.is_empty()) {
            Some(secret) => {
                kept.extend([&text[at..secret.start], MARK]);
                at = secret.end;
            }
            None => {
                kept.push_str(&text[at..end]);
                at = end;
            }
        }
        previous = name;
    }
    kept + &text[at..]
}

/// Where a short option ends in a word, also behind switches that take no value, as in `-fpSECRET`.
fn end_of_option(word: &str, option: &str) -> Option<usize> {
    let after_switches = word
        .strip_prefix('-')?
        .trim_start_matches(['A', 'B', 'E', 'N', 'f', 'q', 's', 't', 'v']);
    Some(word.len() - after_switches.strip_prefix(&option[1..])?.len())
}

fn credential(text: &str, name: Range<usize>, previous: &str) -> Option<Range<usize>> {
    let (word, rest) = (&text[name.clone()], &text[name.end..]);
    let next_word = || value_at(text, after_spaces(text, name.end));
    if resembles_token(word) {
        Some(name)
    } else if rest.starts_with("://") {
        url_password(text, word, name.end + 3)
    } else if matches!(word, "-u" | "--user" | "--proxy-user") {
        login_password(text, name.end)
    } else if word == "Bearer" {
        Some(next_word())
    } else if !(is_sensitive(word) || is_secret_name(word))
        || is_location(text, name.clone(), previous)
    {
        None
    } else if let Some(value) = assigned_value(text, name.clone()) {
        Some(value)
    } else {
        let takes_a_value = word.starts_with('-') || previous == "set";
        let has_one = rest.starts_with(' ') && !rest.trim_start().starts_with('-');
        // A prompt says "set the password to X" or "my token is X".
        let verb = [" to ", " is "]
            .into_iter()
            .find(|verb| rest.starts_with(verb));
        let said = verb.map(|verb| value_at(text, name.end + verb.len()));
        let is_no_word = |value: &Range<usize>| {
            !text[value.clone()]
                .trim_end_matches(['.', ',', ')'])
                .chars()
                .all(char::is_lowercase)
        };
        (said.filter(|value| takes_a_value || is_no_word(value)))
            .or_else(|| (takes_a_value && has_one).then(next_word))
    }
}

/// The value in `NAME=value`, `"name": "value"` or `Header: some value`.
fn assigned_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let closed = end_of(text, name.end, |c| !matches!(c, '"' | '\'' | '\\'));
    let sign = after_spaces(text, closed);
    let is_header = text[sign..].starts_with(':');
    if !is_header && !text[sign..].starts_with('=') {
        return None;
    }
    let start = if is_header || sign > closed {
        after_spaces(text, sign + 1)
    } else {
        sign + 1
    };
    let opening = text[..name.start].chars().next_back();
    Some(
        match opening.filter(|c| is_quote(*c) && closed == name.end) {
            Some(quote) if !text[start..].starts_with(quote) => {
                value_until(text, start, |c| c == quote || c == '\n')
            }
            _ if text[name].to_ascii_lowercase().ends_with("authorization") => {
                let scheme = value_at(text, start);
                start..value_at(text, after_spaces(text, scheme.end)).end
            }
            _ => value_at(text, start),
        },
    )
}

/// The password in the `user:password` that follows an option.
fn login_password(text: &str, option_end: usize) -> Option<Range<usize>> {
    let rest = text[option_end..].strip_prefix([' ', '='])?;
    let user = text.len() - rest.trim_start_matches(is_quote).len();
    let colon = end_of(text, user, |c| !is_name(c) && c != '@');
    let is_user_id = text[user..colon].parse::<u32>().is_ok();
    (text[colon..].starts_with(':') && !is_user_id).then(|| value_at(text, colon + 1))
}

/// Over HTTP, a user name with no password is a token.
fn url_password(text: &str, scheme: &str, start: usize) -> Option<Range<usize>> {
    let end = end_of(text, start, |c| {
        c == '/' || c.is_whitespace() || is_quote(c)
    });
    let (login, _) = text[start..end].rsplit_once('@')?;
    let password = login.find(':').map(|colon| colon + 1);
    Some(start + password.or(scheme.contains("http").then_some(0))?..start + login.len())
}

/// The word at `start`, or the inside of its quotes.
pub fn value_at(text: &str, start: usize) -> Range<usize> {
    let mut chars = text[start..]
        .strip_prefix('\\')
        .unwrap_or(&text[start..])
        .chars();
    let quote = chars.next().filter(|c| is_quote(*c));
    let inside = text.len() - chars.as_str().len();
    match quote {
        Some(_) if chars.next().is_none_or(char::is_whitespace) => start..start,
        Some(quote) => {
            let mut escaped = false;
            let opened_escaped = inside > start + 1;
            value_until(text, inside, |c| {
                let closes = c == quote && (!escaped || opened_escaped);
                escaped = c == '\\' && !escaped;
                closes
            })
        }
        None => value_until(text, start, |c| {
            c.is_whitespace() || is_quote(c) || c == ';'
        }),
    }
}

/// Whether `name:value` is a refspec, a mount or a path on a host or in a commit, and no header.
fn is_location(text: &str, name: Range<usize>, previous: &str) -> bool {
    const HEADERS: [&str; 6] = [
        "authorization",
        "cookie",
        "api-key",
        "apikey",
        "private-token",
        "password",
    ];
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let Some(value) = after.trim_start_matches(is_quote).strip_prefix(':') else {
        return false;
    };
    let word = text[name].to_ascii_lowercase();
    let is_header = matches!(previous, "-H" | "--header")
        || word.starts_with("x-")
        || HEADERS.contains(&&*word);
    let is_member = after.starts_with(is_quote) || value.starts_with([' ', '\t', '"', '\'', '\\']);
    let is_header = is_header && !before.ends_with('/');
    before.ends_with('$') || !(is_header || is_member || before.ends_with(['{', ',']))
}

/// Also where the name's words run together, as in `DBPASS`.
fn is_sensitive(name: &str) -> bool {
    const ANYWHERE: [&str; 8] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "credential",
        "authorization",
        "cookie",
    ];
    const AT_THE_END: [&str; 7] = ["key", "pass", "pwd", "auth", "_pat", "_dsn", "signature"];
    let name = name.to_ascii_lowercase();
    let names_a_place = ["file", "path", "dir", "stdin"]
        .iter()
        .any(|end| name.ends_with(end));
    !names_a_place
        && (ANYWHERE.iter().any(|part| name.contains(part))
            || AT_THE_END.iter().any(|end| name.ends_with(end))
            || name.contains("_key_"))
}

/// Empty for a variable or a substitution, whose text gives nothing away.
fn value_until(text: &str, start: usize, ends: impl FnMut(char) -> bool) -> Range<usize> {
    let is_expansion = text[start..].strip_prefix('$').is_some_and(|name| {
        let rest = name.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '_');
        name.starts_with(['(', '{']) || !rest.starts_with(char::is_alphanumeric)
    });
    start..if is_expansion {
        start
    } else {
        end_of(text, start, ends)
    }
}

pub fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

pub fn is_quote(c: char) -> bool {
    matches!(c, '"' | '\'')
}

pub fn after_spaces(text: &str, start: usize) -> usize {
    end_of(text, start, |c| c != ' ' && c != '\t')
}

fn end_of(text: &str, start: usize, ends: impl FnMut(char) -> bool) -> usize {
    text[start..]
        .find(ends)
        .map_or(text.len(), |length| start + length)
}
