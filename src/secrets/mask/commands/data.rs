//! What a command writes to a secret file or feeds to a password prompt, whatever its shape.

use std::ops::Range;

use super::MARK;
use super::values::{after_spaces, is_name, is_quote, value_at};

const RUNNERS: [&str; 3] = ["sh", "bash", "zsh"];

pub fn without_secret_data(text: &str) -> String {
    let mut text = without_heredocs(text);
    let is_fed = writes_secret_file(&text) || reads_password(&text);
    text = hide_after(&text, |name| name == "env", values_set);
    let names_one = names_secret_file(&text);
    if is_fed {
        text = hide_after(&text, |name| matches!(name, "echo" | "printf"), printed);
    }
    if is_fed || names_one {
        text = without_here_strings(&text);
    }
    if names_one {
        let edits = |name: &str| matches!(name, "sed" | "gsed" | "perl" | "awk");
        text = hide_after(&text, edits, |text, at| scripts(text, at, is_fed));
    }
    if names_one && text.split_inclusive('(').any(ends_in_write_call) {
        text = hide_after(&text, is_write_function, written_strings);
        text = hide_after(&text, is_variable, quoted_setting);
    }
    text
}

/// What to hide, in order, and where the search for it stopped.
type Found = (Vec<Range<usize>>, usize);

/// Hides what `find` finds after each wanted name. Going on where it stopped keeps the time linear.
fn hide_after(
    text: &str,
    is_wanted: impl Fn(&str) -> bool,
    find: impl Fn(&str, Range<usize>) -> Found,
) -> String {
    let mut kept = String::with_capacity(text.len());
    let (mut at, mut copied) = (0, 0);
    while let Some(gap) = text[at..].find(is_name) {
        let start = at + gap;
        at = text.len() - text[start..].trim_start_matches(is_name).len();
        if is_wanted(&text[start..at]) {
            let (secrets, end) = find(text, start..at);
            for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
                kept.extend([&text[copied..secret.start], MARK]);
                copied = secret.end;
            }
            at = end.max(copied);
        }
    }
    kept + &text[copied..]
}

/// The shell words that follow a program's name, up to the first operator.
fn arguments(text: &str, start: usize) -> Found {
    let mut words: Vec<Range<usize>> = Vec::new();
    if !text[start..].starts_with([' ', '\t']) {
        return (words, start);
    }
    let (mut quote, mut escaped) = (None, false);
    for (at, c) in text[start..].char_indices().map(|(at, c)| (start + at, c)) {
        let end = at + c.len_utf8();
        let word = words.last_mut().filter(|word| word.end == at);
        // As in `sh -c 'echo a'`.
        let closes_outer_quote = is_quote(c)
            && word.is_some()
            && !text[..at].ends_with(['=', ':'])
            && text[end..]
                .chars()
                .next()
                .is_none_or(|c| " \n;".contains(c));
        match c {
            _ if escaped => escaped = false,
            '\\' if quote != Some('\'') => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
            ' ' | '\t' => continue,
            _ if closes_outer_quote || ";&|<>\n".contains(c) => return (words, at),
            _ => quote = Some(c).filter(|c| is_quote(*c)),
        }
        match word {
            Some(word) => word.end = end,
            None => words.push(at..end),
        }
    }
    (words, text.len())
}

/// The values of `guard env set NAME=VALUE`, whatever their names.
fn values_set(text: &str, name: Range<usize>) -> Found {
    // `--file F` may come first.
    let ahead = &text[name.end..text.floor_char_boundary(name.end + 300)];
    if !words(ahead).take(3).any(|word| word == "set") {
        return (Vec::new(), name.end);
    }
    let (words, end) = arguments(text, name.end);
    let value = |word: &Range<usize>| {
        let written = &text[word.clone()];
        // guard's own advice has the placeholder.
        let is_setting = !written.starts_with('-') && !written.starts_with("NAME=VALUE");
        let sign = written.find('=').filter(|_| is_setting)?;
        let outer_quote = written.starts_with(is_quote) && written.ends_with(is_quote);
        Some(word.start + sign + 1..word.end - usize::from(outer_quote))
    };
    (words.iter().filter_map(value).collect(), end)
}

/// What goes to a shell or `xargs` is a command or its target, and stays.
fn printed(text: &str, name: Range<usize>) -> Found {
    let (words, end) = arguments(text, name.end);
    let reader = text[end..]
        .strip_prefix('|')
        .and_then(|rest| self::words(rest).next());
    let is_run = reader.is_some_and(|it| it == "xargs" || RUNNERS.contains(&it));
    let all = words.first().zip(words.last()).filter(|_| !is_run);
    (Vec::from_iter(all.map(|(a, z)| a.start..z.end)), end)
}

/// The scripts of a `sed` or the like that works on a secret file. One such as `1,5p` holds no text.
fn scripts(text: &str, name: Range<usize>, is_fed: bool) -> Found {
    let (words, end) = arguments(text, name.end);
    let (mut scripts, mut is_next, mut on_secret) = (Vec::new(), true, is_fed);
    for range in words {
        let word = text[range.clone()].trim_matches(is_quote);
        if word.starts_with("--expression=") || is_next && !word.starts_with('-') {
            is_next = word.is_empty();
            scripts.extend(word.contains(['/', '|', '#', '=', ' ']).then_some(range));
        } else if word.starts_with('-') {
            is_next |= word.ends_with('e') || matches!(word, "--expression" | "-v");
        } else {
            on_secret |= may_hold_secrets(word);
        }
    }
    (if on_secret { scripts } else { Vec::new() }, end)
}

fn is_write_function(name: &str) -> bool {
    let method = name.rsplit('.').next().unwrap_or(name);
    let verbs = ["write", "append", "print", "puts", "set_key", "file_put"];
    verbs.iter().any(|verb| method.starts_with(verb))
}

fn ends_in_write_call(code: &str) -> bool {
    let name = code.strip_suffix('(').unwrap_or_default();
    is_write_function(&name[name.trim_end_matches(is_name).len()..])
}

/// The strings in a call such as `write("A=1")`, apart from the file's name.
fn written_strings(text: &str, name: Range<usize>) -> Found {
    let (mut strings, mut at) = (Vec::new(), name.end);
    if !text[at..].starts_with('(') {
        return (strings, at);
    }
    while let Some(gap) = text[at..].find(['"', '\'', ')']) {
        at += gap;
        let quote = &text[at..=at];
        if quote == ")" {
            return (strings, at);
        }
        let fence = if text[..at].ends_with('\\') {
            &text[at - 1..=at]
        } else {
            quote
        };
        let start = at + 1;
        let end = text[start..]
            .find(fence)
            .map_or(text.len(), |it| start + it);
        let string = &text[start..end];
        if string.contains(['=', ' ']) || !may_hold_secrets(string) {
            strings.push(start..end);
        }
        at = text.len().min(end + fence.len());
    }
    (strings, text.len())
}

/// In a string, a name can follow `\n`.
fn is_variable(name: &str) -> bool {
    let name = name.strip_prefix('n').unwrap_or(name);
    name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains(char::is_lowercase)
}

/// The value in a string such as `"A=1\nB=2"`.
fn quoted_setting(text: &str, name: Range<usize>) -> Found {
    let in_string = text[..name.start].ends_with(['"', '\'', '\\']);
    let Some(value) = text[name.end..].strip_prefix('=').filter(|_| in_string) else {
        return (Vec::new(), name.end);
    };
    let start = name.end + 1;
    let end = start + value.find(['"', '\'', '\\', '\n']).unwrap_or(value.len());
    (Vec::from_iter(Some(start..end)), end)
}

fn without_here_strings(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find("<<<") {
        let data = value_at(rest, after_spaces(rest, at + 3));
        kept.extend([&rest[..data.start], if data.is_empty() { "" } else { MARK }]);
        rest = &rest[data.end..];
    }
    kept + rest
}

/// A heredoc that a shell runs is commands, which the person must see.
fn without_heredocs(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        kept.push_str(line);
        let Some(delimiter) = heredoc_delimiter(line).filter(|_| line.ends_with('\n')) else {
            continue;
        };
        let is_run = words(line).any(|word| word == "ssh" || RUNNERS.contains(&word));
        if writes_secret_file(line) || reads_password(line) || names_secret_file(line) && !is_run {
            let end = lines.find(|line| line.trim() == delimiter);
            kept.extend([MARK, "\n", end.unwrap_or_default()]);
        }
    }
    kept
}

fn heredoc_delimiter(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<")?;
    let rest = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    rest.split(|c| !is_name(c))
        .next()
        .filter(|word| !word.is_empty())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || is_quote(c) || ";|&<>()".contains(c));
    words.filter(|word| !word.is_empty())
}

fn names_secret_file(text: &str) -> bool {
    words(text).any(may_hold_secrets)
}

fn writes_secret_file(text: &str) -> bool {
    let mut is_written = false;
    for word in text.split_inclusive([' ', '\t', '>', '\'', '"', ';', '|', '\n']) {
        if (is_written || word.starts_with("of=")) && may_hold_secrets(word) {
            return true;
        }
        let is_filler = word.starts_with([' ', '\t', '\'', '"', '-', '|']);
        is_written = word.ends_with('>') || word == "tee " || is_written && is_filler;
    }
    false
}

/// Whether a program takes a password on its standard input.
fn reads_password(text: &str) -> bool {
    const SIGNS: [&str; 6] = [
        "--password-stdin",
        "--passphrase-fd",
        "--with-token",
        "chpasswd",
        "passwd",
        "cryptsetup",
    ];
    let (mut in_sudo, mut previous) = (false, "");
    words(text).any(|word| {
        let is_option = word.starts_with('-');
        let from_stdin = in_sudo && is_option && (word.contains('S') || word == "--stdin");
        in_sudo = word.ends_with("sudo") || in_sudo && (is_option || previous == "-u");
        previous = word;
        from_stdin || SIGNS.contains(&word)
    })
}

/// Wider than the files that guard denies, since hiding too much costs little.
fn may_hold_secrets(path: &str) -> bool {
    const PARTS: [&str; 13] = [
        "env",
        "vars",
        "envrc",
        "pem",
        "key",
        "netrc",
        "npmrc",
        "pypirc",
        "pgpass",
        "credentials",
        "secret",
        "secrets",
        "ssh",
    ];
    let mut parts = path.split(|c: char| !c.is_ascii_alphanumeric());
    let is_path = path.contains(['.', '/']) && !path.contains("process.env");
    path.starts_with("id_") || is_path && parts.any(|part| PARTS.contains(&part))
}
