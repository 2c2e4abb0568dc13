//! Credentials that are known by their shape: the well-known token formats, and private keys.

mod formats;

use std::ops::Range;

use gix::bstr::ByteSlice;

pub use formats::FORMATS;

/// A prefix, and what its tail looks like.
pub struct Format {
    pub prefix: &'static str,
    least: usize,
    most: usize,
    /// What the tail may hold besides letters and digits.
    punctuation: &'static [u8],
    /// Which letters it may hold, if not all.
    letters: Option<fn(&u8) -> bool>,
    /// What it must hold.
    infix: &'static str,
    /// The prefix also turns up in names of files, branches or variables, or by chance in base64.
    is_common: bool,
}

/// No token is longer, so a stream holds no more back.
const MAX_TOKEN: usize = 8192;
/// The most that may stand between two lines of a key, such as the file name that `grep` adds.
const MAX_GAP: usize = 200;
const KEY_LINE: usize = 40;
const BEGIN: &[u8] = b"-----BEGIN ";

impl Format {
    fn holds(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric() || self.punctuation.contains(&byte)
    }

    fn has_its_letters(&self, tail: &[u8]) -> bool {
        let mut letters = tail.iter().filter(|it| it.is_ascii_alphabetic());
        self.letters
            .is_none_or(|is_allowed| letters.all(is_allowed))
    }

    fn accepts(&self, tail: &[u8]) -> bool {
        let is_unmistakable = || {
            self.letters.is_some()
                || !self.is_common
                || tail.split(|byte| b"-.".contains(byte)).any(is_random)
        };
        (self.least..=self.most).contains(&tail.len())
            && tail.contains_str(self.infix)
            && self.has_its_letters(tail)
            && is_unmistakable()
            && !is_placeholder(tail)
    }

    /// Whether a match may be chance, in the middle of a longer stretch of base64.
    fn is_inside_base64(&self, before: &[u8], after: &[u8]) -> bool {
        self.is_common
            && self.prefix.bytes().all(|it| it.is_ascii_alphanumeric())
            && matches!(before.last(), Some(b'+' | b'/'))
            && matches!(after.first(), Some(b'+' | b'/' | b'='))
    }
}

fn is_random(run: &[u8]) -> bool {
    let has = |test: fn(&u8) -> bool| run.iter().any(test);
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    run.len() >= 16 && (is_mixed || has(u8::is_ascii_digit))
}

/// What documentation writes in place of a token's tail.
fn is_placeholder(tail: &[u8]) -> bool {
    let pieces = || tail.split(|byte| !byte.is_ascii_alphanumeric());
    let is_word = |piece: &[u8]| {
        let is_all = |test: fn(&u8) -> bool| piece.iter().all(test);
        piece.len() < 16 && (is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_uppercase))
    };
    let is_yours = |piece: &[u8]| matches!(piece.get(..4), Some(b"your" | b"Your" | b"YOUR"));
    (["EXAMPLE", "xxxxxxxx", "XXXXXXXX"].iter()).any(|mark| tail.contains_str(mark))
        || pieces().flatten().all(|byte| b"xX0".contains(byte))
        || pieces().all(is_word)
        || pieces().any(is_yours)
}

/// The formats by the first two bytes of their prefix, as linked lists of their places in the table.
struct Index {
    first: [[u8; 128]; 128],
    next: [u8; FORMATS.len()],
}

const END_OF_LIST: u8 = u8::MAX;

static INDEX: Index = {
    assert!(FORMATS.len() <= END_OF_LIST as usize);
    let mut first = [[END_OF_LIST; 128]; 128];
    let mut next = [END_OF_LIST; FORMATS.len()];
    let mut at = FORMATS.len();
    while at > 0 {
        at -= 1;
        let prefix = FORMATS[at].prefix.as_bytes();
        let list = &mut first[prefix[0] as usize][prefix[1] as usize];
        next[at] = *list;
        *list = at as u8;
    }
    Index { first, next }
};

pub fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    // Skipping what a format has scanned keeps the time linear.
    let (mut found, mut scanned) = (Vec::new(), [0; FORMATS.len()]);
    for (start, pair) in text.windows(2).enumerate() {
        let mut next = INDEX.first[usize::from(pair[0] % 128)][usize::from(pair[1] % 128)];
        if next == END_OF_LIST || !ends_between_words(&text[..start]) {
            continue;
        }
        while next != END_OF_LIST {
            let at = usize::from(next);
            next = INDEX.next[at];
            let format = &FORMATS[at];
            if start < scanned[at] || !text[start..].starts_with(format.prefix.as_bytes()) {
                continue;
            }
            let from = start + format.prefix.len();
            let length = text[from..].iter().take_while(|it| format.holds(**it));
            let end = from + length.count();
            scanned[at] = end;
            let tail = text[from..end].trim_end_with(|c| c == '.');
            if format.accepts(tail) && !format.is_inside_base64(&text[..start], &text[end..]) {
                found.push(start..from + tail.len());
            }
        }
    }
    found
}

/// For a command that is stored or quoted. Looser than [`tokens`], since hiding too much there costs little.
pub fn resembles_token(word: &str) -> bool {
    let is_long = |tail: &str| {
        tail.len() >= 16 || tail.len() >= 12 && tail.contains(|c: char| c.is_ascii_digit())
    };
    let is_no_word = |run: &str| {
        let is_word = run.bytes().all(|c| c.is_ascii_lowercase());
        let is_number = run.bytes().all(|c| c.is_ascii_digit());
        run.len() >= 24 || run.len() >= 12 && !is_word && !is_number
    };
    FORMATS.iter().any(|format| {
        (word.strip_prefix(format.prefix)).is_some_and(|tail| {
            if format.is_common {
                format.has_its_letters(tail.as_bytes())
                    && tail.split(['-', '_', '.']).any(is_no_word)
            } else {
                is_long(tail)
            }
        })
    })
}

/// The letter that ends `\n` or a colour code is no part of the next word.
fn ends_between_words(before: &[u8]) -> bool {
    let [rest @ .., last] = before else {
        return true;
    };
    let parameters = rest.iter().rev().take(16);
    let parameters = parameters.take_while(|it| it.is_ascii_digit() || **it == b';');
    !last.is_ascii_alphanumeric()
        || rest.ends_with(b"\\")
        || rest[..rest.len() - parameters.count()].ends_with(b"\x1b[")
}

/// The body of each private key. It is empty where the header stands alone, as in source code.
pub fn private_keys(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut scanned = 0;
    text.find_iter(BEGIN).filter_map(move |start| {
        let label = start + BEGIN.len();
        let length = window(text, label, 40).find("-----")?;
        let is_private = text[label..label + length].contains_str("PRIVATE KEY");
        (is_private && start >= scanned).then(|| {
            let body = key_body(text, label + length + 5);
            scanned = body.end;
            body
        })
    })
}

fn key_body(text: &[u8], from: usize) -> Range<usize> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let (mut start, mut end, mut at) = (None, from, from);
    while at < text.len() && at - end <= MAX_GAP && !text[at..].starts_with(b"-----") {
        let run = text[at..].iter().take_while(|it| is_base64(it)).count();
        if run >= KEY_LINE && text[at..at + run].iter().any(u8::is_ascii_uppercase) {
            start.get_or_insert(at);
            end = at + run;
        }
        at += if text[at] == b'\\' { 2 } else { run.max(1) };
    }
    let is_closed = window(text, at, 8) == b"-----END";
    let body = window(text, from, at - from);
    let is_bare = |byte: &u8| is_base64(byte) || byte.is_ascii_whitespace();
    if is_closed && (start.is_some() || body.iter().all(is_bare) && body.contains(&b'\n')) {
        let first = from + body.len() - body.trim_ascii_start().len();
        let last = from + body.trim_ascii_end().len();
        return start.unwrap_or(first).min(last)..last;
    }
    start.unwrap_or(end)..end
}

fn window(text: &[u8], from: usize, length: usize) -> &[u8] {
    &text[from.min(text.len())..text.len().min(from + length)]
}

/// Where a token or key starts that more text could still complete or extend.
pub fn unfinished(text: &[u8]) -> Option<usize> {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.+/=~@".contains(byte);
    let word = text.iter().rev().take(MAX_TOKEN).take_while(is_in_word);
    let token = (text.len() - word.count()..text.len()).find(|at| {
        let rest = &text[*at..];
        let starts = |prefix: &[u8]| rest.starts_with(prefix) || prefix.starts_with(rest);
        ends_between_words(&text[..*at])
            && (starts(BEGIN) || FORMATS.iter().any(|it| starts(it.prefix.as_bytes())))
    });
    let key = text.rfind(BEGIN).filter(|start| {
        let key = &text[*start..];
        let read = private_keys(key).next().map_or(0, |body| body.end);
        key.len() - read <= MAX_GAP + KEY_LINE && !key[read..].contains_str("-----END")
    });
    token.into_iter().chain(key).min()
}

#[cfg(test)]
mod tests;
