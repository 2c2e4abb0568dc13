//! The names and values in a file of any usual format: JSON, INI, TOML, YAML, `.netrc` or `.pgpass`.

use serde_json::Value;

/// Commented out or not. A line with no name, as in a key, has an empty one.
pub fn settings(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}');
    json_settings(text).unwrap_or_else(|| text.lines().map(setting).collect())
}

fn setting(line: &str) -> (String, String) {
    let line = line.trim_start_matches(['#', ';', ' ', '\t']).trim_end();
    let assigned = (line.split_once('=')).filter(|(name, value)| {
        // The padding of base64 assigns nothing, and nor does a URL's query.
        let is_padding = value.trim_matches('=').is_empty() && !name.contains('_');
        !is_padding && !name.contains("://")
    });
    let splits = [assigned, line.split_once(": "), line.split_once("\":")];
    let earliest = splits
        .into_iter()
        .flatten()
        .min_by_key(|(name, _)| name.len());
    let (name, value) = earliest
        .or_else(|| Some(("password", password_in(line)?)))
        .unwrap_or(("", line));
    let bare = |text: &str| {
        text.trim_matches([' ', '\t', '"', '\'', ',', ';'])
            .to_owned()
    };
    let name = name.trim_end().rsplit([' ', ':']).next().unwrap_or(name);
    let value = value.trim_start();
    let quoted = value
        .strip_prefix(['"', '\''])
        .and_then(|rest| rest.rsplit_once(&value[..1]));
    let value = match quoted {
        Some((inside, _)) => inside,
        None => value.split(" #").next().unwrap_or(value),
    };
    (bare(name), bare(value))
}

/// In a line of `.netrc` or `.pgpass`.
fn password_in(line: &str) -> Option<&str> {
    let words = Vec::from_iter(line.split_whitespace());
    let is_netrc = matches!(
        words[..],
        ["password", _] | ["machine" | "login" | "default", ..]
    );
    if is_netrc {
        return words.into_iter().skip_while(|it| *it != "password").nth(1);
    }
    match Vec::from_iter(line.splitn(5, ':'))[..] {
        [_, port, _, _, password] if port == "*" || port.parse::<u16>().is_ok() => Some(password),
        _ => None,
    }
}

pub fn json_settings(text: &str) -> Option<Vec<(String, String)>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut pending = vec![(String::new(), serde_json::from_str(text).ok()?)];
    let mut found = Vec::new();
    while let Some((name, value)) = pending.pop() {
        match value {
            Value::String(text) => found.push((name, text)),
            Value::Object(fields) => pending.extend(fields),
            Value::Array(items) => pending.extend(items.into_iter().map(|it| (name.clone(), it))),
            _ => {}
        }
    }
    Some(found)
}
