//! Two versions of a file as a patch that `git apply` takes.

use std::io::Write;
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use gix::bstr::ByteSlice;

use crate::cli::table::{BAD, BOLD, DIM, GOOD, PLAIN};
use crate::git::merge::{self, Hunk};
use crate::model::text::printable;
use crate::snapshot::timeline::Version;

const CONTEXT: usize = 3;

pub struct FilePatch {
    /// Relative to the worktree, with `/` between its names.
    pub name: Vec<u8>,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl FilePatch {
    fn sides(&self) -> [&[u8]; 2] {
        [&self.old, &self.new].map(|side| side.as_ref().map_or(&[][..], |it| &it.bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.old == self.new
    }

    fn is_binary(&self) -> bool {
        self.sides().iter().any(|bytes| bytes.contains(&0))
    }

    /// The lines added and removed. None for a binary file.
    pub fn line_counts(&self) -> Option<[usize; 2]> {
        let [old, new] = self.sides();
        let hunks = (!self.is_binary()).then(|| merge::hunks(old, new))?;
        Some([
            hunks.iter().map(|it| it.new.len()).sum(),
            hunks.iter().map(|it| it.old.len()).sum(),
        ])
    }

    /// Each hunk with its own patch. None unless this is an edit of a text file's lines.
    pub fn split(&self) -> Option<Vec<(Hunk, Vec<u8>)>> {
        let is_file =
            |side: &Option<Version>| side.as_ref().is_some_and(|it| it.mode >> 12 == 0o10);
        let [old, new] = self.sides();
        if !is_file(&self.old) || !is_file(&self.new) || self.is_binary() || old == new {
            return None;
        }
        let hunks = merge::hunks(old, new);
        let lines = self.sides().map(merge::lines_of);
        let with_patch = |at: usize| (hunks[at].clone(), hunk_text(&hunks, at..at + 1, &lines));
        Some((0..hunks.len()).map(with_patch).collect())
    }

    /// With `hash`, the kind of the repository's object ids, it has the bytes of a binary file too.
    pub fn write(self, out: &mut Vec<u8>, hash: Option<gix::hash::Kind>) -> Result<()> {
        let old_name = quoted("a/", &self.name);
        let new_name = quoted("b/", &self.name);
        let modes = [&self.old, &self.new].map(|side| side.as_ref().map(|it| it.mode));
        // To git, a file that becomes a link is one removed and another added.
        if let [Some(old), Some(new)] = modes
            && old >> 12 != new >> 12
        {
            Self {
                name: self.name.clone(),
                old: self.old,
                new: None,
            }
            .write(out, hash)?;
            return Self { old: None, ..self }.write(out, hash);
        }
        writeln!(out, "diff --git {old_name} {new_name}")?;
        match modes {
            [None, Some(mode)] => writeln!(out, "new file mode {mode:o}")?,
            [Some(mode), None] => writeln!(out, "deleted file mode {mode:o}")?,
            [Some(old), Some(new)] if old != new => {
                writeln!(out, "old mode {old:o}\nnew mode {new:o}")?
            }
            _ => {}
        }
        let [old, new] = self.sides();
        let label = |name: &str, mode: Option<u32>| match mode {
            None => "/dev/null".to_owned(),
            Some(_) if name.contains(' ') => format!("{name}\t"),
            Some(_) => name.to_owned(),
        };
        let old_label = label(&old_name, modes[0]);
        let new_label = label(&new_name, modes[1]);
        match hash {
            _ if old == new => Ok(()),
            _ if !self.is_binary() => {
                writeln!(out, "--- {old_label}\n+++ {new_label}")?;
                self.write_hunks(out);
                Ok(())
            }
            None => Ok(writeln!(
                out,
                "Binary files {old_label} and {new_label} differ"
            )?),
            Some(hash) => {
                let id = |bytes, mode: Option<u32>| {
                    mode.map_or(Ok(hash.null()), |_| {
                        gix::objs::compute_hash(hash, gix::objs::Kind::Blob, bytes)
                    })
                };
                writeln!(
                    out,
                    "index {}..{}\nGIT binary patch",
                    id(old, modes[0])?,
                    id(new, modes[1])?
                )?;
                [new, old]
                    .into_iter()
                    .try_for_each(|bytes| write_literal(out, bytes))
            }
        }
    }

    fn write_hunks(&self, out: &mut Vec<u8>) {
        let [old, new] = self.sides();
        let hunks = merge::hunks(old, new);
        let lines = self.sides().map(merge::lines_of);
        let mut start = 0;
        for group in hunks.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT) {
            out.extend(hunk_text(&hunks, start..start + group.len(), &lines));
            start += group.len();
        }
    }
}

/// Some of `all` under one heading, with the equal lines around and between them.
fn hunk_text(all: &[Hunk], chosen: Range<usize>, [old, new]: &[Vec<&[u8]>; 2]) -> Vec<u8> {
    let first = &all[chosen.start];
    let last = &all[chosen.end - 1];
    let above =
        CONTEXT.min(first.old.start - all[..chosen.start].last().map_or(0, |it| it.old.end));
    let below =
        CONTEXT.min(all.get(chosen.end).map_or(old.len(), |it| it.old.start) - last.old.end);
    let [old_span, new_span] = [(&first.old, &last.old), (&first.new, &last.new)]
        .map(|(first, last)| span(first.start - above..last.end + below));
    let mut text = format!("@@ -{old_span} +{new_span} @@\n").into_bytes();
    let mut add = |mark: u8, lines: &[&[u8]]| {
        for line in lines {
            text.push(mark);
            text.extend(*line);
            if !line.ends_with(b"\n") {
                text.extend(b"\n\\ No newline at end of file\n");
            }
        }
    };
    let mut done = first.old.start - above;
    for hunk in &all[chosen] {
        add(b' ', &old[done..hunk.old.start]);
        add(b'-', &old[hunk.old.clone()]);
        add(b'+', &new[hunk.new.clone()]);
        done = hunk.old.end;
    }
    add(b' ', &old[done..done + below]);
    text
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

/// In C's quotes if need be, as git writes names.
fn quoted(prefix: &str, name: &[u8]) -> String {
    let is_special = |text: &str| text.contains(['"', '\\']) || printable(text) != text;
    match name.to_str() {
        Ok(text) if !is_special(text) => format!("{prefix}{text}"),
        _ => {
            let escaped = name.iter().map(|&byte| match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            });
            format!("\"{prefix}{}\"", escaped.collect::<String>())
        }
    }
}

/// Deflated, in git's base 85, each line led by a letter for its length.
fn write_literal(out: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    writeln!(out, "literal {}", bytes.len())?;
    let mut deflater = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    deflater.write_all(bytes)?;
    for line in deflater.finish()?.chunks(52) {
        out.push(DIGITS[9 + line.len()]);
        for group in line.chunks(4) {
            let value = u32::from_be_bytes(std::array::from_fn(|at| {
                group.get(at).copied().unwrap_or(0)
            }));
            out.extend(
                (0..5)
                    .rev()
                    .map(|place| DIGITS[(value / 85_u32.pow(place) % 85) as usize]),
            );
        }
        out.push(b'\n');
    }
    Ok(writeln!(out)?)
}

/// A line of a file, harmless on a terminal.
pub fn harmless(line: &[u8]) -> String {
    printable(&line.to_str_lossy().replace('\t', "    "))
}

pub fn styled_lines(patch: &[u8]) -> impl Iterator<Item = (Style, String)> {
    let mut is_in_hunk = false;
    patch.lines().map(move |line| {
        is_in_hunk = line.starts_with(b"@@") || (is_in_hunk && !line.starts_with(b"diff "));
        let style = match line.first() {
            Some(b'#' | b'\\') => DIM,
            _ if !is_in_hunk => BOLD,
            Some(b'@') => AnsiColor::Cyan.on_default(),
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            _ => PLAIN,
        };
        (style, harmless(line))
    })
}

/// Prints `heading` and a patch: exact for a program that applies it, and coloured for a person.
pub fn print(mut heading: Vec<u8>, patch: &[u8]) -> Result<()> {
    if !super::pager::is_for_a_person() {
        anstream::stdout().write_all(&heading)?;
        return Ok(std::io::stdout().write_all(patch)?);
    }
    for (style, line) in styled_lines(patch) {
        writeln!(heading, "{style}{line}{style:#}")?;
    }
    Ok(super::pager::page(&heading)?)
}
