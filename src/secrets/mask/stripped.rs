//! Text without what output can have in the middle of a name or a value: the colour codes of
//! `grep`, and the NULs of a UTF-16 file that was printed as it is.

use std::ops::Range;

pub struct Stripped {
    pub text: Vec<u8>,
    /// Each place in `text` where something was, and how many bytes are left out up to there.
    shifts: Vec<(usize, usize)>,
}

impl Stripped {
    /// None for text with nothing to leave out.
    pub fn of(output: &[u8]) -> Option<Self> {
        let (mut text, mut shifts, mut copied) = (Vec::new(), Vec::new(), 0);
        for start in memchr::memchr2_iter(b'\x1b', 0, output) {
            if let Some(end) = colour_end(output, start).or_else(|| padding_end(output, start)) {
                text.extend_from_slice(&output[copied..start]);
                copied = end;
                shifts.push((text.len(), copied - text.len()));
            }
        }
        (copied > 0).then(|| {
            text.extend_from_slice(&output[copied..]);
            Self { text, shifts }
        })
    }

    /// The same stretch of the output.
    pub fn original(&self, range: &Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let before = self.shifts.partition_point(|(place, _)| *place <= at);
            at + self.shifts[..before].last().map_or(0, |(_, shift)| *shift)
        };
        place(range.start)..place(range.end - 1) + 1
    }
}

fn colour_end(output: &[u8], start: usize) -> Option<usize> {
    let code = output[start..].strip_prefix(b"\x1b[")?;
    let last = code.iter().position(|it| !b"0123456789;".contains(it))?;
    matches!(code[last], b'm' | b'K').then_some(start + 2 + last + 1)
}

/// In UTF-16 every second byte of ASCII is a NUL. One that parts longer words, as in `env -0`, stays.
fn padding_end(output: &[u8], start: usize) -> Option<usize> {
    let is_padding = matches!(output[start..], [0, 1..=255, 0, ..])
        || matches!(output[..=start], [.., 0, 1..=255, 0]);
    is_padding.then_some(start + 1)
}
