//! Which values are secret: one under a secret-like name, a URL's password, or one that looks like a token.

use super::randomness::{is_mixed_case_token, is_one_case_token, looks_random};
use super::settings::json_settings;
use super::tokens;
use super::variables::Name;

/// Anything shorter turns up in ordinary text by chance.
const MIN_LENGTH: usize = 8;
/// Words that stand where a secret would, in examples and in development.
const STAND_INS: &str = "password passwd pass pwd pw secret token key your my me here change changeme \
    example sample dummy fake test testing todo replace placeholder default insecure dev local \
    user username name admin root guest postgres mysql redis foo bar baz tiger redacted masked hidden";

/// Where a variable was found. In the environment, a hexadecimal value is mostly a commit or an id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    SecretFile,
    Environment,
}

/// The [`Part::lead`] of each line but the first in a value of several lines.
pub const LINE_START: &str = "\n";

/// A piece of a value that must not be shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Part {
    pub text: String,
    /// What stands before it in its own line: its name, a URL's user, or [`LINE_START`].
    pub lead: String,
    /// It does not turn up in other text by chance, so it is secret wherever it stands.
    pub is_distinctive: bool,
    /// Its name or its form leaves no doubt that it is a secret.
    pub is_conclusive: bool,
}

impl Part {
    fn new(text: &str, lead: &str, is_conclusive: bool) -> Self {
        let is_identifier = text
            .chars()
            .all(|c| c.is_alphabetic() || " -_./:".contains(c));
        let is_passphrase = text.len() >= 20 && !Name::of(text).has(STAND_INS);
        let is_number = text.len() < 12 && text.bytes().all(|it| it.is_ascii_digit());
        let is_no_word = is_conclusive && !is_number && (!is_identifier || is_passphrase);
        Self {
            text: text.to_owned(),
            lead: lead.to_owned(),
            is_conclusive,
            is_distinctive: text.len() >= MIN_LENGTH && (is_no_word || looks_random(text)),
        }
    }
}

/// All of the value, each of its lines, or the credentials in a URL, a connection string or JSON.
pub fn secret_parts(name: &str, value: &str, source: Source) -> Vec<Part> {
    let value = value.trim();
    if !could_be_secret(value) {
        return Vec::new();
    }
    let mut parts = Vec::new();
    if let Some((user, password)) =
        url_login(value).filter(|(_, password)| could_be_secret(password))
    {
        let decoded = percent_encoding::percent_decode_str(password).decode_utf8_lossy();
        parts.extend([password, &decoded].map(|it| Part::new(it, user, true)));
    }
    if value.contains("://") || name.is_empty() {
        let pieces = value.split(['/', ':', '@', '?', '&', '=', ' ', ',', '"', '\'']);
        parts.extend(
            pieces
                .filter(|it| is_token(it, source))
                .map(|it| Part::new(it, "", true)),
        );
    }
    for (name, value) in fields(value) {
        parts.extend(secret_parts(&name, &value, source));
    }
    let found = tokens::tokens(value.as_bytes()).into_iter();
    parts.extend(found.map(|token| Part::new(&value[token], name, true)));
    let is_token_like = is_token_like(value, source);
    let words = Name::of(name);
    let is_key = value.contains("PRIVATE KEY-----");
    let is_named = words.is_secret_like() && !is_path(value) && !is_address(value);
    if is_named || is_key || is_token_like && !words.rules_out_secret() {
        let is_conclusive = words.is_conclusive() || is_key || is_token_like;
        for (at, line) in secret_lines(value).into_iter().enumerate() {
            let lead = if at == 0 { name } else { LINE_START };
            parts.push(Part::new(line, lead, is_conclusive));
        }
    }
    parts.dedup();
    parts
}

fn is_token(text: &str, source: Source) -> bool {
    is_mixed_case_token(text) || source == Source::SecretFile && is_one_case_token(text)
}

/// A token, alone or after an id or a label, as in `123:TOKEN` or `key-TOKEN`.
fn is_token_like(value: &str, source: Source) -> bool {
    let is_labelled_token = |(label, rest): (&str, &str)| {
        source == Source::SecretFile
            && label.len() <= 12
            && !label.starts_with("sha")
            && !rest.starts_with('/')
            && is_token(rest, source)
    };
    let mut splits = [':', '-']
        .into_iter()
        .filter_map(|mark| value.split_once(mark));
    !is_path(value)
        && !is_public_id(value)
        && (is_token(value, source) || splits.any(is_labelled_token))
}

/// The lines of a secret value, without a key's `-----` lines or the members of multi-line JSON.
fn secret_lines(value: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(value.lines().map(str::trim));
    if value.contains("-----") {
        lines = lines.into_iter().flat_map(|it| it.split("\\n")).collect();
    }
    let is_one_line = lines.len() == 1;
    lines.retain(|it| {
        !it.is_empty() && !it.starts_with("-----") && (is_one_line || !it.contains("\": "))
    });
    lines
}

/// The settings within a value, as in JSON, a query or a connection string.
fn fields(value: &str) -> Vec<(String, String)> {
    json_settings(value).unwrap_or_else(|| {
        let pairs = value.split(['?', '&', ';', ' ']).filter(|it| *it != value);
        let pairs = pairs.filter_map(|pair| pair.split_once('='));
        (pairs.map(|(name, value)| (name.to_owned(), value.to_owned()))).collect()
    })
}

/// Whether the setting alone makes a file secret, which `sort_key = "name"` and `password: CHANGE_ME` do not.
pub fn is_surely_secret(name: &str, value: &str) -> bool {
    let is_sure =
        |part: &Part| (part.is_distinctive || part.is_conclusive) && !is_label(&part.text);
    let has_form = url_login(value).is_some() || !tokens::tokens(value.as_bytes()).is_empty();
    (has_form || !name.is_empty())
        && secret_parts(name, value, Source::SecretFile)
            .iter()
            .any(is_sure)
}

/// Words that only say what belongs in their place, as `CHANGE_ME` or `the API key` do.
fn is_label(text: &str) -> bool {
    let words = Name::of(text);
    let is_phrase_or_constant = text.contains(' ') || !text.contains(char::is_lowercase);
    text.chars().all(|c| c.is_alphabetic() || " _-".contains(c))
        && (words.has_only(STAND_INS) || words.is_secret_like() && is_phrase_or_constant)
}

/// Random, but made to be seen: an id or a publishable key of Stripe's, or an address on a chain.
pub fn is_public_id(value: &str) -> bool {
    ["price_", "prod_", "plan_", "acct_", "pk_"]
        .iter()
        .any(|it| value.starts_with(it))
        || value.starts_with("0x") && value.len() == 42
}

/// False for a flag, a public key, and what only says where the value comes from.
pub fn could_be_secret(value: &str) -> bool {
    const NOTHING: &str = "true false 0 1 null none inherit read write { [ {} [] |";
    const REFERENCES: [&str; 14] = [
        "${",
        "`",
        "[\"",
        "$(",
        "{{",
        "%env(",
        "ENC[",
        "encrypted:",
        "op://",
        "!secret",
        "!vault",
        "ssh-rsa ",
        "ssh-ed25519 ",
        "[masked:",
    ];
    let is_variable = |name: &str| name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    !(value.is_empty()
        || NOTHING.split(' ').any(|it| value.eq_ignore_ascii_case(it))
        || REFERENCES.iter().any(|it| value.starts_with(it))
        || value.starts_with('<') && value.ends_with('>')
        || value
            .strip_prefix('$')
            .and_then(|it| it.split('/').next())
            .is_some_and(is_variable))
}

/// As `changeme`, `your_password` or `xxxx`.
pub fn is_stand_in(value: &str) -> bool {
    if value.chars().all(|c| "xX*.…".contains(c)) {
        return true;
    }
    if looks_random(value) {
        return false;
    }
    let words = Name::of(value);
    words.has(STAND_INS) || words.has_part("pass secret")
}

/// Whether the value is a flag, a port or a mode, which anyone may see.
pub fn is_plain_setting(name: &str, value: &str) -> bool {
    const FLAGS: &str = "true false yes no on off 0 1";
    const MODES: &str = "development dev production prod test testing staging local preview \
        trace debug info warn warning error silent";
    let (name, value) = (Name::of(name), value.to_ascii_lowercase());
    let is_port = value.parse::<u16>().is_ok() && name.has_part("port");
    let is_plain = is_port
        || FLAGS
            .split(' ')
            .chain(MODES.split(' '))
            .any(|it| it == value);
    matches!(&*value, "true" | "false") || is_plain && !name.is_secret_like()
}

/// The user, with the `//` before it, and the password.
fn url_login(value: &str) -> Option<(&str, &str)> {
    // Go's MySQL driver has no scheme.
    let bare = || value.contains("@tcp(").then_some(0);
    let start = value.find("://").map(|at| at + 1).or_else(bare)?;
    // People leave `@`, `/` and `#` in a password unescaped.
    let (login, _) = value[start..].split('?').next()?.rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    let is_port = (password.split_once('/')).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.trim_start_matches('/').contains('/') && !is_port).then_some((user, password))
}

/// Base64 can start with a slash too.
fn is_path(value: &str) -> bool {
    let is_rooted = ["./", "../", "~/"].iter().any(|it| value.starts_with(it));
    let has_word = || {
        value
            .split('/')
            .any(|it| it.len() >= 3 && it.bytes().all(|it| it.is_ascii_lowercase()))
    };
    is_rooted
        || [".json", ".pem", ".key", ".p8", ".p12", ".crt", ".txt"]
            .iter()
            .any(|it| value.ends_with(it))
        || value.get(1..3) == Some(":\\")
        || value.starts_with('/') && (has_word() || !is_mixed_case_token(value))
}

fn is_address(value: &str) -> bool {
    let is_scheme = |(scheme, _): (&str, &str)| {
        scheme
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'+')
    };
    value.split_once("://").is_some_and(is_scheme) && !value.contains('@')
}
