//! Which file a line of output is from, where the output says so: after grep's `PATH:`, in a diff, or under a heading.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use crate::secrets::values::is_surely_secret;

const LONGEST_PATH: usize = 400;

/// The file of this name, if its lines are wanted.
pub type Select<'a> = &'a dyn Fn(&[u8]) -> Option<PathBuf>;
/// Gets a file, and where a line of its own text is in the output.
pub type Visit<'a> = &'a mut dyn FnMut(&Path, Range<usize>);

/// How the lines under a heading start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Diff,
    Numbered,
    Bare,
}

/// Visits the lines under a diff's header, `head`'s `==> PATH <==`, or a path above numbered lines.
pub fn under_headings(text: &[u8], select: Select, visit: Visit) {
    let mut heading: Option<(PathBuf, Layout)> = None;
    let mut previous = &b""[..];
    // How much `git log --graph` draws before each line. None before the first diff.
    let mut indent = None;
    for (start, line) in lines(text) {
        let end = start + line.len();
        let drawn = line.iter().take_while(|it| b"| ".contains(it)).count();
        if line[drawn..].starts_with(b"diff --git ") {
            indent = Some(drawn);
        }
        let line = &line[indent.unwrap_or(0).min(drawn)..];
        let start = end - line.len();
        if indent.is_none()
            && let Some(at) = changed_variable(line)
            && let Some(file) = select(b".env")
        {
            visit(&file, start + at..end);
        }
        let new_heading = heading_in(line, previous);
        if let Some((name, layout)) = new_heading {
            heading = select(name).map(|file| (file, layout));
        }
        if let Some((file, layout)) = &heading {
            match layout.content_of(line) {
                Some(at) => visit(file, start + at..end),
                None if new_heading.is_none() => heading = None,
                None => {}
            }
        }
        previous = line;
    }
}

/// Visits what follows the path in lines such as `PATH:text`, `PATH:12:text` and `PATH-13-text`.
pub fn after_paths(text: &[u8], select: Select, visit: Visit) {
    let mut searched = BTreeMap::new();
    // A search prints the same path line after line.
    let mut passed_over = &b""[..];
    let mut select_new = |name| {
        let file = (name != passed_over).then(|| select(name))?;
        if file.is_none() && name.contains(&b'.') {
            passed_over = name;
        }
        file
    };
    let mut visit_after = |file: &Path, (start, line): (usize, &[u8]), path_end: usize| {
        let from = path_end + 1 + number_in(&line[path_end + 1..]).unwrap_or(0);
        visit(file, start + from..start + line.len());
    };
    for (start, line) in lines(text) {
        if let Some((file, end)) =
            paths_in(line).find_map(|it| Some((select_new(&line[it.clone()])?, it.end)))
        {
            visit_after(&file, (start, line), end);
            searched.insert(&line[..end], file);
        }
    }
    if searched.is_empty() {
        return;
    }
    // The lines around a match have a dash in place of the colon.
    for (start, line) in lines(text) {
        for end in line[..line.len().min(LONGEST_PATH)].find_iter("-") {
            if let Some(file) = searched.get(&line[..end]) {
                visit_after(file, (start, line), end);
            }
        }
    }
}

/// Where a path may be that a colon follows. `git grep` puts a revision first, and Windows a drive.
fn paths_in(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let start = &line[..line.len().min(LONGEST_PATH)];
    let first = start.find_byte(b':');
    let second = first.and_then(|first| Some(first + 1 + start[first + 1..].find_byte(b':')?));
    let later = first.zip(second).map(|(first, second)| {
        if first == 1 {
            0..second
        } else {
            first + 1..second
        }
    });
    // As in `process.env: …`.
    let is_prose = |it: &Range<usize>| {
        line.get(it.end + 1) == Some(&b' ')
            && !line[it.clone()].contains(&b'/')
            && line[it.start] != b'.'
    };
    first
        .map(|first| 0..first)
        .into_iter()
        .chain(later)
        .filter(move |it| !is_prose(it))
}

fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.lines_with_terminator().scan(0, |at, line| {
        let start = std::mem::replace(at, *at + line.len());
        Some((start, line.trim_ascii_end()))
    })
}

/// The file that the lines from here on are from.
fn heading_in<'a>(line: &'a [u8], previous: &'a [u8]) -> Option<(&'a [u8], Layout)> {
    let last_word = |text: &'a [u8]| text.rsplit(|it| *it == b' ').next().unwrap_or(text);
    if line.starts_with(b"diff ") || line.starts_with(b"Index: ") {
        return Some((last_word(line).trim_with(|c| c == '"'), Layout::Diff));
    }
    if let Some(new) = line.strip_prefix(b"+++ ")
        && previous.starts_with(b"--- ")
    {
        let name = if new.starts_with(b"/dev/null") {
            &previous[4..]
        } else {
            new
        };
        let name = name.split(|it| *it == b'\t').next()?;
        return Some((name.trim_with(|c| c == '"'), Layout::Diff));
    }
    if let Some(name) = line
        .strip_prefix(b"==> ")
        .and_then(|it| it.strip_suffix(b" <=="))
    {
        return Some((name, Layout::Bare));
    }
    let is_first = number_in(line).is_some()
        && !previous.is_empty()
        && previous != b"--"
        && number_in(previous).is_none();
    if !is_first {
        return None;
    }
    let name = last_word(previous).trim_end_with(|c| c == ':');
    Some((name, Layout::Numbered))
}

/// Where the setting starts in a line such as `+DB_PASSWORD=hunter2`, when a filter has taken the diff's headings away.
fn changed_variable(line: &[u8]) -> Option<usize> {
    let mark = number_in(line).unwrap_or(0);
    if !b"+- ".contains(line.get(mark)?) {
        return None;
    }
    let at = mark + 1;
    let setting = line[at..].to_str().ok()?;
    let (name, value) = setting.trim_start_matches("export ").split_once('=')?;
    let is_variable = name
        .bytes()
        .all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_');
    (is_variable && is_surely_secret(name, value.trim_matches(['"', '\'']))).then_some(at)
}

/// The length of a line number such as `12:`, `12-`, `L12:` or `  Line 12:`.
fn number_in(line: &[u8]) -> Option<usize> {
    let rest = line.trim_ascii_start();
    let rest = rest
        .strip_prefix(b"Line ")
        .or(rest.strip_prefix(b"L"))
        .unwrap_or(rest);
    let digits = rest.iter().take_while(|it| it.is_ascii_digit()).count();
    (digits > 0 && b":-\t".contains(rest.get(digits)?))
        .then(|| line.len() - rest.len() + digits + 1)
}

fn starts_with_assignment(line: &[u8]) -> bool {
    let mut first_word = line.iter().take_while(|it| **it != b' ');
    line.starts_with(b"export ") || first_word.any(|it| *it == b'=')
}

impl Layout {
    /// Where the file's own text starts. None for a line that is no longer under the heading.
    fn content_of(self, line: &[u8]) -> Option<usize> {
        const HEADERS: [&str; 8] = [
            "index ",
            "new ",
            "old ",
            "deleted ",
            "similarity ",
            "rename ",
            "===",
            "\\",
        ];
        match (self, line) {
            (Self::Bare, _) => Some(0),
            (Self::Numbered, b"--") | (Self::Diff, []) => Some(0),
            (Self::Numbered, _) => number_in(line),
            // git repeats a line of the file after a hunk's numbers.
            (Self::Diff, [b'@', ..]) => Some(
                line.find("@@ ")
                    .and_then(|at| Some(at + 3 + line[at + 3..].find("@ ")? + 2))
                    .unwrap_or(line.len()),
            ),
            (Self::Diff, _) if line.starts_with(b"--- ") || line.starts_with(b"+++ ") => {
                Some(line.len())
            }
            (Self::Diff, [b'+' | b'-' | b' ' | b'<' | b'>' | b'!', ..]) => Some(1),
            // With `--word-diff`, a line has no mark.
            (Self::Diff, [b'#', ..] | [b'[', b'-', ..] | [b'{', b'+', ..]) => Some(0),
            (Self::Diff, _) if starts_with_assignment(line) => Some(0),
            (Self::Diff, _) => {
                let is_range = line.iter().all(|it| b"0123456789,acd".contains(it));
                (is_range || HEADERS.iter().any(|it| line.starts_with(it.as_bytes())))
                    .then_some(line.len())
            }
        }
    }
}
