//! Finds the assignments. It takes what the common loaders and shells agree on, and never fails.

use super::quoting::Quote;
use super::{Entry, EnvFile};
use crate::model::text_file::BOM;

const LINE_ENDS: [char; 2] = ['\n', '\r'];

impl EnvFile {
    pub fn parse(text: String) -> Self {
        let (mut entries, mut unread_lines) = (Vec::new(), Vec::new());
        let (mut at, mut number) = (text.len() - text.trim_start_matches(BOM).len(), 1);
        while at < text.len() {
            let mut next = next_line(&text, at);
            let line = text[at..next].trim();
            if let Some(entry) = assignment(&text, at) {
                next = entry.lines.end;
                entries.push(entry);
            } else if !line.is_empty() && !line.starts_with('#') {
                unread_lines.push(number);
            }
            number += text[at..next].matches('\n').count().max(1);
            at = next;
        }
        Self {
            text,
            entries,
            unread_lines,
        }
    }
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(['-', '.']) && text.chars().all(is_in_name)
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-')
}

pub fn without_export(line: &str) -> &str {
    let rest = line.strip_prefix("export");
    let rest = rest.filter(|rest| rest.starts_with(char::is_whitespace));
    rest.map_or(line, str::trim_start)
}

fn assignment(text: &str, start: usize) -> Option<Entry> {
    let end = line_end(text, start);
    let line = without_export(text[start..end].trim_start());
    let (name, rest) = line.split_at(line.find(|c| !is_in_name(c))?);
    let rest = (rest.trim_start().strip_prefix('=')).or_else(|| rest.strip_prefix(": "))?;
    if !is_name(name) || is_end_of_base64(name, rest) {
        return None;
    }
    let value = rest.trim_start();
    let from = end - value.len();
    let (quote, written) = match quoted(&text[from..]) {
        Some((quote, length)) => (quote, from..from + length),
        None if value.is_empty() || value.starts_with('#') && value.len() < rest.len() => {
            (Quote::None, end - rest.len()..end - rest.len())
        }
        None => {
            let length = pasted_key(&text[from..]).unwrap_or_else(|| without_comment(value).len());
            let written = from..from + length;
            (Quote::around(&text[written.clone()]), written)
        }
    };
    let lines = start..next_line(text, written.end);
    Some(Entry {
        name: name.to_owned(),
        value: quote.decode(&text[written.clone()], None),
        quote,
        source: text[lines.clone()].to_owned(),
        lines,
        written,
    })
}

/// A stray last line of a key, whose padding would make it a name, and names are printed.
fn is_end_of_base64(name: &str, rest: &str) -> bool {
    let is_mixed = name.contains(char::is_lowercase) && name.contains(char::is_uppercase);
    let is_padded = match rest.trim().trim_end_matches(['"', '\'']) {
        "" => name.len() % 4 == 3 && name.contains(|c: char| c.is_ascii_digit()),
        rest => rest == "=",
    };
    is_mixed && is_padded && !name.contains(['_', '.'])
}

/// The length of a quoted value. Only a comment may follow it, or else a quote that was never
/// closed would swallow the next lines.
fn quoted(text: &str) -> Option<(Quote, usize)> {
    let mark = text.chars().next()?;
    let quote = Quote::of(mark)?;
    let mut escaped = false;
    let unescaped = text[1..].find(|c| {
        let closes = c == mark && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    // In `'C:\temp\'`, the backslash escapes nothing.
    let first = match quote {
        Quote::Double => None,
        _ => text[1..].find(mark),
    };
    let mut lengths = unescaped.into_iter().chain(first).map(|inside| inside + 2);
    let length = lengths.find(|length| {
        let rest = text[*length..line_end(text, *length)].trim();
        let rest = rest.strip_prefix(';').map_or(rest, str::trim_start);
        rest.is_empty() || rest.starts_with('#')
    })?;
    Some((quote, length))
}

/// The length of a key or certificate that was pasted without quotes.
fn pasted_key(text: &str) -> Option<usize> {
    let body = text.strip_prefix("-----BEGIN")?;
    let mut at = text.len() - body.len();
    while at < text.len() {
        let line = &text[at..line_end(text, at)];
        if line.contains("-----END") {
            return Some(at + line.trim_end().len());
        }
        at = next_line(text, at);
        let next = text[at..line_end(text, at)].trim_end_matches(['=', ' ']);
        if next.contains('=') {
            break;
        }
    }
    None
}

pub fn without_comment(value: &str) -> &str {
    let mut marks = value.match_indices('#').map(|(at, _)| &value[..at]);
    let before = marks.find(|before| before.ends_with(char::is_whitespace));
    before.unwrap_or(value).trim_end()
}

fn line_end(text: &str, from: usize) -> usize {
    let length = text[from..].find(LINE_ENDS);
    length.map_or(text.len(), |length| from + length)
}

fn next_line(text: &str, from: usize) -> usize {
    let end = line_end(text, from);
    let ending = if text[end..].starts_with("\r\n") {
        2
    } else {
        1
    };
    text.len().min(end + ending)
}
