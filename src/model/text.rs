//! Wording helpers for whatever people and agents read.

use std::path::Path;

use gix::bstr::ByteSlice;
use jiff::Timestamp;
use unit_prefix::NumberPrefix;

use crate::platform::clock;
use crate::platform::paths::{as_bytes, as_text};

/// Escapes control and direction-changing characters, so that the text cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// [`printable`], cut to `width` characters.
pub fn shortened(text: &str, width: usize) -> String {
    let shown = printable(&text.chars().take(width + 1).collect::<String>());
    if shown.chars().count() <= width {
        return shown;
    }
    shown.chars().take(width - 1).chain(['…']).collect()
}

/// `path` relative to `base` when it is inside it.
pub fn path_from(base: &Path, path: &Path) -> String {
    let inside = path.strip_prefix(base).ok();
    let shown = inside.filter(|rest| !rest.as_os_str().is_empty());
    printable(&as_text(shown.unwrap_or(path)))
}

/// As a word of a command for a person to paste. It is [`printable`], and has no backtick, since
/// advice stands between those.
pub fn quoted_word(word: impl AsRef<[u8]>) -> String {
    let bytes = word.as_ref();
    let is_shown = |text: &&str| printable(text) == *text && !text.contains('`');
    let Some(text) = str::from_utf8(bytes).ok().filter(is_shown) else {
        return through_printf(bytes);
    };
    // shlex would also quote `HEAD~1` and `résumé.md`.
    let is_plain = |c: char| c.is_alphanumeric() || "/._-~@+:".contains(c);
    if !text.is_empty() && !text.starts_with('~') && text.chars().all(is_plain) {
        return text.to_owned();
    }
    let quoted = shlex::try_quote(text).expect("a printable text has no NUL");
    quoted.into_owned()
}

/// dash has no `$'…'`, so that is only for the newlines at the end, which `$(…)` would drop.
fn through_printf(bytes: &[u8]) -> String {
    let newlines = bytes.iter().rev().take_while(|it| **it == b'\n').count();
    let mut escaped = String::new();
    for (start, end, c) in bytes[..bytes.len() - newlines].char_indices() {
        if c.is_alphanumeric() || "/._ ".contains(c) {
            escaped.push(c);
        } else {
            escaped.extend(bytes[start..end].iter().map(|byte| format!("\\{byte:03o}")));
        }
    }
    format!("\"$(printf '{escaped}')\"{}", r"$'\n'".repeat(newlines))
}

/// [`quoted_word`] for a path, which no program will take for an option.
pub fn quoted_path(path: &Path) -> String {
    let bytes = as_bytes(path);
    let start: &[u8] = if bytes.starts_with(b"-") { b"./" } else { b"" };
    quoted_word([start, &bytes].concat())
}

/// [`quoted_path`] for git, which would take `[id].tsx` or `:x` for a pattern.
pub fn quoted_pathspec(path: &Path) -> String {
    let bytes = as_bytes(path);
    if bytes.starts_with(b":") || bytes.iter().any(|it| br"*?[\".contains(it)) {
        return quoted_word([b":(literal)".as_slice(), &bytes].concat());
    }
    quoted_path(path)
}

/// [`quoted_path`] for a command that runs in `cwd`.
pub fn quoted_path_from(cwd: &Path, path: &Path) -> String {
    let inside = path.strip_prefix(cwd).ok();
    quoted_path(inside.filter(|it| *it != Path::new("")).unwrap_or(path))
}

/// "1 file", "2 files", "2 stashes".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => {
            format!("{number} {noun}es")
        }
        _ => format!("{number} {noun}s"),
    }
}

/// "a", "a and b", "a, b and c".
pub fn and_list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} and {last}", rest.join(", ")),
    }
}

/// The first three names, and how many more there are.
pub fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    first_of(names, 3)
}

pub fn first_of(names: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = names.len().saturating_sub(most);
    let first = names.take(most).collect::<Vec<_>>().join(", ");
    match more {
        0 => first,
        _ => format!("{first} and {more} more"),
    }
}

pub fn bytes(size: u64) -> String {
    match NumberPrefix::binary(size as f64) {
        NumberPrefix::Standalone(number) => format!("{number} B"),
        NumberPrefix::Prefixed(prefix, number) => format!("{number:.2} {prefix}B"),
    }
}

/// "just now", "5 min ago", "3 days ago".
pub fn ago(time: Timestamp) -> String {
    match clock::since(time).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1440 => format!("{} ago", count(minutes as usize / 60, "hour")),
        minutes => format!("{} ago", count(minutes as usize / 1440, "day")),
    }
}

/// Whether a list of names with spaces between holds this one.
pub fn listed(names: &str, name: &str) -> bool {
    names.contains(name) && names.split_ascii_whitespace().any(|each| each == name)
}

pub fn add_line(note: &mut Option<String>, line: &str) {
    match note {
        Some(note) => note.extend(["\n", line]),
        None => *note = Some(line.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn plurals() {
        let counted = ["ignored path", "stash", "branch", "day"].map(|noun| super::count(2, noun));
        assert_eq!(
            counted,
            ["2 ignored paths", "2 stashes", "2 branches", "2 days"]
        );
    }
}
