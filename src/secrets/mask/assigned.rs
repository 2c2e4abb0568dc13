//! Secrets that guard has never read, known by what stands before them: a secret-like name, or a URL's user.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::{Basis, Found};
use crate::secrets::randomness::looks_random;
use crate::secrets::values::{could_be_secret, is_public_id, is_stand_in};
use crate::secrets::variables::Name;

const SHORTEST: usize = 12;
const LONGEST_NAME: usize = 80;
const LONGEST_LOGIN: usize = 300;
/// The agent needs a paging cursor or a CSRF token for its next call.
const NEEDED_NEXT: &str = "next prev previous page paging pagination continuation continue cursor \
    sync resume starting skip delta change after before idempotency idempotence authenticity \
    verification cache partition sort primary foreign routing request action task grant lock upload gpg";

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

fn is_quote(byte: &u8) -> bool {
    b"\"'`".contains(byte)
}

fn ends_value(byte: &u8) -> bool {
    !byte.is_ascii_graphic() || is_quote(byte) || *byte == b'\\'
}

/// The position after the bytes that pass `test`, at most `most` bytes on.
fn skip_forward(text: &[u8], from: usize, most: usize, test: impl Fn(&u8) -> bool) -> usize {
    let bytes = text[from..].iter().take(most);
    from + bytes.take_while(|it| test(it)).count()
}

/// The position before the bytes that pass `test`, at most `most` bytes back.
fn skip_back(text: &[u8], from: usize, most: usize, test: impl Fn(&u8) -> bool) -> usize {
    let bytes = text[..from].iter().rev().take(most);
    from - bytes.take_while(|it| test(it)).count()
}

/// Random-looking values under secret-like names, and the passwords in URLs.
pub fn find(text: &[u8], found: &mut Vec<Found>) {
    let mut at = 0;
    while let Some(gap) = text[at..].find_byteset(b"=:") {
        let sign = at + gap;
        at = sign + 1;
        if text[sign..].starts_with(b"://") {
            found.extend(url_password(text, sign));
        } else if let Some((name, value)) = assignment(text, sign) {
            // Not reading a value twice keeps the time linear.
            at = value.end;
            let value_text = text[value.clone()].to_str_lossy();
            let is_bare = !is_quote(&text[value.start - 1]) && value.start > sign + 1;
            if is_generated(&value_text) && !is_code(&value_text, is_bare, text.get(value.end)) {
                found.push(Found::new(value, name, Basis::Context));
            }
        }
    }
}

/// The secret-like name before a `=` or `:`, and the value after it.
fn assignment(text: &[u8], sign: usize) -> Option<(&str, Range<usize>)> {
    let mut start = skip_forward(text, sign + 1, 40, |it| b" \t>".contains(it));
    let opening = skip_forward(text, start, 4, |it| is_quote(it) || *it == b'\\');
    let is_quoted = opening > start;
    start = opening;
    let schemes = ["Bearer ", "bearer ", "Basic ", "Token ", "token "];
    let scheme = schemes
        .iter()
        .find(|it| text[start..].starts_with(it.as_bytes()));
    start += scheme.map_or(0, |it| it.len());
    if skip_forward(text, start, SHORTEST, |it| !ends_value(it)) < start + SHORTEST {
        return None;
    }

    let mut name = name_before(text, sign);
    if text[name.clone()].eq_ignore_ascii_case(b"value") {
        name = paired_name(text, name.start)?;
    }
    // As in `arn:aws:secretsmanager:secret:name`.
    if text[..name.start].ends_with(b":") && text[sign] == b':' && start == sign + 1 {
        return None;
    }
    let is_in_query = text[..name.start].ends_with(b"?") || text[..name.start].ends_with(b"&");
    let name = text[name].to_str().ok()?;
    let is_variable = name.contains('_') && !name.contains(|c: char| c.is_ascii_lowercase());
    if !may_be_secret(name) || !is_secret(name, is_variable, is_in_query) {
        return None;
    }
    // A URL's own parts are judged next.
    if text[start..skip_forward(text, start, 32, |it| !ends_value(it))].contains_str("://") {
        return None;
    }
    let is_in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=_-.~%".contains(byte);
    let is_whole_word = !is_in_query && (is_quoted || is_variable && start == sign + 1);
    let end = if is_whole_word {
        skip_forward(text, start, usize::MAX, |it| !ends_value(it))
    } else {
        skip_forward(text, start, usize::MAX, is_in_token)
    };
    // Outside quotes, a mark at the end belongs to the text around the value.
    let has_mark = !is_quoted && matches!(text[..end], [.., b'.' | b',' | b';']);
    let end = if has_mark { end - 1 } else { end };
    Some((name, start..end.max(start)))
}

/// As in `token = a.b` or `token=a(b)`.
fn is_code(value: &str, is_bare: bool, next: Option<&u8>) -> bool {
    let is_name = |it: &str| {
        it.len() <= 20
            && it.starts_with(char::is_alphabetic)
            && it.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    next.is_some_and(|it| b"([".contains(it))
        || is_bare
            && (value.contains('.') || next.is_some_and(|it| b",;)".contains(it)))
            && value.split('.').all(is_name)
}

fn name_before(text: &[u8], sign: usize) -> Range<usize> {
    let end = skip_back(text, sign, 40, |it| b" \t\\]".contains(it) || is_quote(it));
    let start = skip_back(text, end, LONGEST_NAME, is_in_name);
    // The letter of a `\n` is no part of it, and nor are an option's dashes.
    let start = start + usize::from(start < end && text[..start].ends_with(b"\\"));
    skip_forward(text, start, end - start, |it| *it == b'-')..end
}

/// The `X` of `{"name": "X", "value": …}`, in JSON or YAML.
fn paired_name(text: &[u8], value_field: usize) -> Option<Range<usize>> {
    let is_between = |it: &u8| it.is_ascii_whitespace() || is_quote(it) || b",\\".contains(it);
    let end = skip_back(text, value_field, 80, is_between);
    let start = skip_back(text, end, LONGEST_NAME, |it| is_in_name(it) || *it == b'/');
    let sign = skip_back(text, start, 8, is_between).checked_sub(1)?;
    let field = &text[name_before(text, sign)];
    let is_name = field.eq_ignore_ascii_case(b"name") || field.eq_ignore_ascii_case(b"key");
    (text[sign] == b':' && is_name).then_some(start..end)
}

/// A quick test that rules out most names before [`is_secret`] splits them into words.
fn may_be_secret(name: &str) -> bool {
    name.as_bytes().array_windows().any(|triple: &[u8; 3]| {
        matches!(
            &triple.map(|it| it.to_ascii_lowercase()),
            b"key" | b"tok" | b"sec" | b"pas" | b"pwd" | b"_pw" | b"aut" | b"cre" | b"pat" | b"sig"
        )
    })
}

/// A bare `key` in code or JSON is mostly a map's.
fn is_secret(name: &str, is_variable: bool, is_in_query: bool) -> bool {
    let words = Name::of(name);
    let is_secret = words.is_conclusive()
        || is_variable && words.is_secret_like()
        || is_in_query && words.ends_in("key auth sig signature");
    is_secret
        && !name.ends_with("lientToken")
        && !words.has(NEEDED_NEXT)
        && !words.has_part("csrf xsrf nexttoken pagetoken jsonwebtoken")
}

fn is_generated(value: &str) -> bool {
    const MADE_UP: &str = "example abcdef 123456 xxxxx your dummy fake blah deadbeef a-z 0-9]";
    let folded = value.to_ascii_lowercase();
    value.len() >= SHORTEST
        && could_be_secret(value)
        && !is_public_id(value)
        && !MADE_UP.split(' ').any(|it| folded.contains(it))
        && looks_random(value)
}

fn url_password(text: &[u8], sign: usize) -> Option<Found> {
    let start = sign + 3;
    let end = skip_forward(text, start, LONGEST_LOGIN, |it| {
        !ends_value(it) && !b"/<>".contains(it)
    });
    let (login, host) = text[start..end].to_str().ok()?.rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or(("", login));
    let is_template =
        password.contains(['{', '[']) || password.starts_with('$') || password == "%s";
    let is_image_tag = host.starts_with("sha256:");
    let is_secret = if !login.contains(':') {
        // Over HTTP, a token can stand for the user.
        text[..sign].ends_with(b"https") && password.len() >= 20 && is_generated(password)
    } else if looks_random(password) {
        true
    } else {
        password.len() > 3 && password != user && !is_stand_in(password) && !is_made_up(host)
    };
    let end = start + login.len();
    (is_secret && !is_template && !is_image_tag && !user.contains(['?', '#', ',']))
        .then(|| Found::new(end - password.len()..end, "password", Basis::Context))
}

/// A host that only examples name.
fn is_made_up(host: &str) -> bool {
    let name = host.split(':').next().unwrap_or(host);
    matches!(
        name,
        "" | "host" | "hostname" | "example.com" | "example.org" | "www.example.com"
    )
}

/// Where a value starts that more text could complete.
pub fn unfinished(text: &[u8]) -> Option<usize> {
    let word = skip_back(text, text.len(), 8192, |it| !ends_value(it));
    let line = &text[skip_back(text, word, 120, |it| *it != b'\n')..];
    let is_open = |sign: usize| {
        let name = line[name_before(line, sign)].to_str_lossy();
        line[sign..].starts_with(b"://")
            || may_be_secret(&name)
            || name.eq_ignore_ascii_case("value")
    };
    let mut signs = (0..line.len()).filter(|at| b"=:".contains(&line[*at]));
    signs.any(is_open).then_some(word)
}
