//! Takes a change out of a text by lines, with git's own merge. `before` and `left` are the two sides of that change.

use std::borrow::Cow;
use std::ops::Range;

use gix::bstr::ByteSlice;
use gix::diff::blob::{Algorithm, Diff, InternedInput, sources::byte_lines};
use gix::merge::blob::Resolution;
use gix::merge::blob::builtin_driver::text::{Conflict, Labels, Merge};

use super::conversion::with_crlf;

/// Lines count from 0.
type Lines = Range<usize>;

/// Lines that differ between two texts, with no equal line among them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub old: Lines,
    pub new: Lines,
}

/// What becomes of lines that were changed again since.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    TakeOldSide,
    LeaveMarkers,
}

pub struct Merged {
    pub bytes: Vec<u8>,
    /// Where the conflicts are in today's text. None if it merged cleanly.
    pub conflicts: Option<Vec<Lines>>,
}

/// As git decides it.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

pub fn lines_of(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

fn diff(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(byte_lines(old), byte_lines(new));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let lines = |range: Range<u32>| range.start as usize..range.end as usize;
    let hunks = diff.hunks().map(|it| Hunk {
        old: lines(it.before),
        new: lines(it.after),
    });
    hunks.collect()
}

/// The hunks of a change, aligned as the merge that reverts it aligns them.
pub fn hunks(before: &[u8], left: &[u8]) -> Vec<Hunk> {
    let reversed = diff(left, before).into_iter();
    reversed
        .map(|it| Hunk {
            old: it.new,
            new: it.old,
        })
        .collect()
}

/// `left` with only these of its hunks taken back. They are in order.
pub fn without_hunks(before: &[u8], left: &[u8], hunks: &[Hunk]) -> Vec<u8> {
    let (before, left) = (lines_of(before), lines_of(left));
    let (mut lines, mut done) = (Vec::new(), 0);
    for hunk in hunks {
        lines.extend_from_slice(&left[done..hunk.new.start]);
        lines.extend_from_slice(&before[hunk.old.clone()]);
        done = hunk.new.end;
    }
    lines.extend_from_slice(&left[done..]);
    lines.concat()
}

/// A hunk of a change, as it stands in today's text.
pub struct Standing {
    pub hunk: Hunk,
    /// With the later edits that touch it.
    pub lines_now: Lines,
    was_edited: bool,
}

/// The hunks that no one has taken back yet.
pub fn standing_hunks(now: &[u8], left: &[u8], before: &[u8]) -> Vec<Standing> {
    let edits = diff(left, &with_line_ends_of(left, now));
    let (old_lines, today) = (lines_of(before), lines_of(now));
    let stand = |hunk: Hunk| {
        let Range { start, end } = hunk.new;
        let earlier = edits.partition_point(|it| it.old.end < start);
        let touching = &edits[earlier..edits.partition_point(|it| it.old.start <= end)];
        let lines_now = match (touching.first(), touching.last()) {
            (Some(first), Some(last)) => {
                first.new.start - first.old.start.saturating_sub(start)
                    ..last.new.end + end.saturating_sub(last.old.end)
            }
            _ => {
                let start_now = edits[..earlier]
                    .last()
                    .map_or(start, |it| it.new.end + start - it.old.end);
                start_now..start_now + end - start
            }
        };
        let is_gone = matches!(touching, [edit] if edit.old == hunk.new)
            && today[lines_now.clone()] == old_lines[hunk.old.clone()];
        let was_edited = !touching.is_empty();
        (!is_gone).then_some(Standing {
            hunk,
            lines_now,
            was_edited,
        })
    };
    hunks(before, left).into_iter().filter_map(stand).collect()
}

/// Whether its lines end in CRLF. None if it has both kinds, or no line end.
fn has_crlf(text: &[u8]) -> Option<bool> {
    let mut ends = text.find_iter("\n").map(|at| text[..at].ends_with(b"\r"));
    let first = ends.next()?;
    ends.all(|it| it == first).then_some(first)
}

/// An editor or a checkout may convert every line end, which is no edit of every line.
fn with_line_ends_of<'a>(model: &[u8], text: &'a [u8]) -> Cow<'a, [u8]> {
    match (has_crlf(model), has_crlf(text)) {
        (Some(true), Some(false)) => with_crlf(text),
        (Some(false), Some(true)) => text.replace("\r\n", "\n").into(),
        _ => text.into(),
    }
}

/// `now` without the change. None if one of the three is binary.
pub fn revert(now: &[u8], left: &[u8], before: &[u8], on_conflict: OnConflict) -> Option<Merged> {
    if [now, left, before].into_iter().any(is_binary) {
        return None;
    }
    let base = with_line_ends_of(now, left);
    let was_converted = base.len() != left.len();
    let before = if was_converted {
        with_line_ends_of(now, before)
    } else {
        before.into()
    };
    let conflict = match on_conflict {
        OnConflict::TakeOldSide => Conflict::ResolveWithTheirs,
        OnConflict::LeaveMarkers => Conflict::default(),
    };
    let labels = Labels {
        ancestor: None,
        current: Some("now".into()),
        other: Some("taken back".into()),
    };
    let (mut input, mut bytes) = (InternedInput::default(), Vec::new());
    let resolution = Merge::new(&mut input, now, &base, &before, Algorithm::Myers)
        .run(&mut bytes, labels, conflict);
    let conflicts = (resolution != Resolution::Complete).then(|| {
        let edited = standing_hunks(now, &base, &before)
            .into_iter()
            .filter(|it| it.was_edited);
        let mut conflicts = Vec::from_iter(edited.map(|it| it.lines_now));
        conflicts.dedup();
        conflicts
    });
    Some(Merged { bytes, conflicts })
}

/// The permission bits that the change set or cleared go back, and the others stay as they are now.
pub fn revert_mode(now: u32, left: u32, before: u32) -> u32 {
    let changed = left ^ before;
    (now & !changed) | (before & changed)
}
