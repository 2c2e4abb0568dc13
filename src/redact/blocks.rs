//! Secrets that can span lines: private keys, and what a command writes to a secret file.

use super::MARK;
use super::values::{after_spaces, is_name, value_at};

/// Hides what a heredoc, here-string, `echo` or `printf` writes to a secret file.
pub fn without_secret_file_data(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut lines = text.split_inclusive('\n');
    // Where in `kept` the arguments of the last `echo` or `printf` start.
    let mut printed = None;
    while let Some(line) = lines.next() {
        let target = secret_target(line);
        let (head, tail) = line.split_at(target.unwrap_or(line.len()));
        printed = printed_text(head).map(|at| kept.len() + at).or(printed);
        if target.is_none() {
            kept.push_str(line);
        } else if let Some(at) = line.find("<<<") {
            let data = value_at(line, after_spaces(line, at + 3));
            kept.extend([&line[..data.start], MARK, &line[data.end..]]);
        } else if let Some(delimiter) = heredoc_delimiter(line).filter(|_| line.ends_with('\n')) {
            let end = lines.find(|line| line.trim() == delimiter);
            kept.extend([line, MARK, "\n", end.unwrap_or_default()]);
        } else if let Some((start, sign)) = printed.take().zip(head.rfind(['>', '|'])) {
            let end = head[..sign].trim_end_matches(['>', ' ']).len();
            kept.push_str(&head[..end]);
            kept.truncate(start);
            kept.extend([MARK, &head[end..], tail]);
        } else {
            kept.push_str(line);
        }
    }
    kept
}

/// Where the line names a secret file to write to. With a heredoc, any mention counts.
fn secret_target(line: &str) -> Option<usize> {
    let has_heredoc = line.contains("<<");
    let (mut at, mut is_written) = (0, false);
    for word in line.split_inclusive([' ', '\t', '>', '\'', '"', ';', '\n']) {
        if (is_written || has_heredoc) && may_hold_secrets(word) {
            return Some(at);
        }
        let is_filler = word.starts_with([' ', '\t', '\'', '"', '-']);
        is_written = word.ends_with('>') || word == "tee " || is_written && is_filler;
        at += word.len();
    }
    None
}

/// Wider than the files that guard denies, since hiding too much costs little.
fn may_hold_secrets(path: &str) -> bool {
    const PARTS: [&str; 12] = [
        "env",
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
    path.starts_with("id_") || path.contains(['.', '/']) && parts.any(|part| PARTS.contains(&part))
}

fn printed_text(line: &str) -> Option<usize> {
    let after = |name: &str| Some(line.rfind(name)? + name.len());
    after("echo ").max(after("printf "))
}

fn heredoc_delimiter(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<")?;
    let rest = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    rest.split(|c| !is_name(c))
        .next()
        .filter(|word| !word.is_empty())
}

pub fn without_private_keys(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(label) = rest.find("PRIVATE KEY") {
        let (head, body) = rest.split_at(label + "PRIVATE KEY".len());
        kept.push_str(head);
        rest = body;
        let opens = body.starts_with("-----") || body.starts_with(" BLOCK-----");
        if opens
            && head
                .rsplit("-----")
                .next()
                .is_some_and(|s| s.starts_with("BEGIN"))
        {
            kept.extend(["-----", MARK]);
            rest = body.find("-----END").map_or("", |end| &body[end..]);
        }
    }
    kept + rest
}
