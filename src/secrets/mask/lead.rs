//! A secret such as `postgres` is also an ordinary word, so it is masked only after its lead: the
//! name or user that stands before it in the secret file.

use std::ops::Range;

use crate::secrets::values::LINE_START;

#[derive(Clone)]
pub struct Lead {
    pub text: String,
    pub label: String,
    /// The name surely means a secret, so `name: value`, tables and any case match too, and not only `NAME=value`.
    pub is_conclusive: bool,
}

impl Lead {
    /// Whether the range is a whole value, after this and such marks as `=` or `": "`.
    pub fn is_before(&self, text: &[u8], range: &Range<usize>) -> bool {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let (before, after) = (&text[..range.start], text.get(range.end));
        if self.text == LINE_START {
            return before.last().is_some_and(|it| b"\n:+-".contains(it))
                && after.is_none_or(|it| b"\r\n\"'`".contains(it));
        }
        let (mut rest, marks) = without_marks(before, b" \t=:,>|]\"'`\\");
        if self.is_conclusive
            && let Some(pair) = rest.strip_suffix(b"value")
        {
            rest = without_marks(pair, b" \t\r\n,\"\\").0;
        }
        let is_assigned = if self.is_conclusive {
            marks.iter().any(|it| b"=:|\t".contains(it))
                || marks.starts_with(b"  ")
                || marks.starts_with(b"',")
                || marks.starts_with(b"\",")
        } else {
            matches!(marks, b"=" | b"=\"" | b"='") || marks == b":" && after == Some(&b'@')
        };
        let Some(name_start) = rest.len().checked_sub(self.text.len()) else {
            return false;
        };
        let (start, name) = rest.split_at(name_start);
        let is_named = name == self.text.as_bytes()
            || self.is_conclusive && name.eq_ignore_ascii_case(self.text.as_bytes());
        let starts_word = self.text.starts_with('/')
            || !start.last().is_some_and(is_in_word)
            || start.ends_with(b"\\n");
        is_assigned && is_named && starts_word && !after.is_some_and(is_in_word)
    }
}

fn without_marks<'a>(text: &'a [u8], marks: &[u8]) -> (&'a [u8], &'a [u8]) {
    let length = text
        .iter()
        .rev()
        .take(40)
        .take_while(|it| marks.contains(it))
        .count();
    text.split_at(text.len() - length)
}
