//! Removes credentials from command text before it is stored or shown. It goes by shape, errs
//! toward hiding, and takes linear time.

use std::ops::Range;

const MARK: &str = "[redacted]";

const TOKEN_PREFIXES: &[&str] = &[
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "hvs.",
    "dop_v1_",
    "SG.",
    "eyJ",
];

/// A word that names a program or subcommand, and the short option that then takes a password.
const PASSWORD_OPTIONS: &[(&str, &str)] = &[
    ("mysql", "-p"),
    ("mysqldump", "-p"),
    ("mysqladmin", "-p"),
    ("mariadb", "-p"),
    ("mongo", "-p"),
    ("mongosh", "-p"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("redis-cli", "-a"),
    ("sqlcmd", "-P"),
];

pub fn redact(text: &str) -> String {
    without_values(&without_private_keys(&without_secret_file_data(text)))
}

/// Hides what a heredoc, here-string, `echo` or `printf` writes to a secret file.
fn without_secret_file_data(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        let Some(target) = secret_file_in(line) else {
            kept.push_str(line);
            continue;
        };
        match inline_data(line, target) {
            Some(data) => kept.extend([&line[..data.start], MARK, &line[data.end..]]),
            None => kept.push_str(line),
        }
        if let Some(delimiter) = heredoc_delimiter(line).filter(|_| line.ends_with('\n')) {
            let end = lines.find(|line| line.trim() == delimiter);
            kept.extend([MARK, "\n", end.unwrap_or_default()]);
        }
    }
    kept
}

/// Where the line first names a file that may hold secrets, outside the text that it prints.
fn secret_file_in(line: &str) -> Option<usize> {
    const PARTS: [&str; 12] = [
        "env",
        "envrc",
        "pem",
        "key",
        "netrc",
        "npmrc",
        "pypirc",
        "pgpass",
        "credentials",
        "secret",
        "secrets",
        "ssh",
    ];
    let mut at = line.find(['>', '|']).or_else(|| line.find("tee "))?;
    if line.contains("<<") {
        at = 0;
    }
    for word in line[at..].split_inclusive([' ', '\t', '>', '\'', '"', ';', '\n']) {
        let mut parts = word.split(|c: char| !c.is_ascii_alphanumeric());
        let is_path = word.contains(['.', '/']);
        if is_path && parts.any(|part| PARTS.contains(&part)) || word.starts_with("id_") {
            return Some(at);
        }
        at += word.len();
    }
    None
}

/// The here-string of a line, or what it prints into the file named at `target`.
fn inline_data(line: &str, target: usize) -> Option<Range<usize>> {
    if let Some(at) = line.find("<<<") {
        return Some(value_at(line, after_spaces(line, at + 3))).filter(|data| !data.is_empty());
    }
    let printers = ["echo ", "printf "].into_iter();
    let starts = printers.filter_map(|name| Some(line[..target].rfind(name)? + name.len()));
    let start = starts.max()?;
    let (data, _) = line[start..target].rsplit_once(['>', '|'])?;
    Some(start..start + data.trim_end_matches(['>', ' ']).len())
}

fn heredoc_delimiter(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("<<")?;
    let rest = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    rest.split(|c| !is_name(c))
        .next()
        .filter(|word| !word.is_empty())
}

fn without_private_keys(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(label) = rest.find("PRIVATE KEY") {
        let (head, body) = rest.split_at(label + "PRIVATE KEY".len());
        kept.push_str(head);
        rest = body;
        let opens = body.starts_with("-----") || body.starts_with(" BLOCK-----");
        if opens
            && head
                .rsplit("-----")
                .next()
                .is_some_and(|s| s.starts_with("BEGIN"))
        {
            kept.extend(["-----", MARK]);
            rest = body.find("-----END").map_or("", |end| &body[end..]);
        }
    }
    kept + rest
}

/// Walks the names in the text, and hides each credential that one is or introduces.
fn without_values(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let (mut at, mut previous, mut password_option) = (0, "", None);
    while let Some(gap) = text[at..].find(is_name) {
        let start = at + gap;
        let end = end_of(text, start, |c| !is_name(c));
        let name = &text[start..end];
        if text[at..start].contains([';', '|', '&', '\n']) {
            password_option = None;
        }
        let known = PASSWORD_OPTIONS.iter().find(|(word, _)| *word == name);
        password_option = known.map(|(_, option)| *option).or(password_option);

        let secret = match password_option.filter(|option| name.starts_with(option)) {
            Some(option) => Some(value_at(text, after_spaces(text, start + option.len()))),
            None => credential(text, start..end, previous),
        };
        match secret.filter(|secret| is_worth_hiding(&text[secret.clone()])) {
            Some(secret) => {
                kept.extend([&text[at..secret.start], MARK]);
                at = secret.end;
            }
            None => {
                kept.push_str(&text[at..end]);
                at = end;
            }
        }
        previous = name;
    }
    kept + &text[at..]
}

fn credential(text: &str, name: Range<usize>, previous: &str) -> Option<Range<usize>> {
    let (word, rest) = (&text[name.clone()], &text[name.end..]);
    let next_word = || value_at(text, after_spaces(text, name.end));
    if is_token(word) {
        Some(name)
    } else if rest.starts_with("://") {
        url_password(text, word, name.end + 3)
    } else if matches!(word, "-u" | "--user" | "--proxy-user") {
        let login = value_at(
            text,
            after_spaces(text, name.end + usize::from(rest.starts_with('='))),
        );
        Some(login.start + text[login.clone()].find(':')? + 1..login.end)
    } else if word.eq_ignore_ascii_case("bearer") {
        Some(next_word())
    } else if !is_sensitive(word) {
        None
    } else if let Some(value) = assigned_value(text, name.clone()) {
        Some(value)
    } else {
        let takes_a_value = word.starts_with('-') || previous == "set";
        Some(next_word()).filter(|value| takes_a_value && !text[value.clone()].starts_with('-'))
    }
}

/// The value in `NAME=value`, `"name": "value"` or `Header: some value`.
fn assigned_value(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let closed = end_of(text, name.end, |c| !matches!(c, '"' | '\'' | '\\'));
    let sign = after_spaces(text, closed);
    let is_header = text[sign..].starts_with(':');
    if !is_header && !text[sign..].starts_with('=') {
        return None;
    }
    let start = match is_header || sign > closed {
        true => after_spaces(text, sign + 1),
        false => sign + 1,
    };
    let opening = text[..name.start].chars().next_back();
    Some(
        match opening.filter(|c| is_quote(*c) && closed == name.end) {
            Some(quote) if !text[start..].starts_with(quote) => {
                start..end_of(text, start, |c| c == quote || c == '\n')
            }
            _ if text[name].to_ascii_lowercase().ends_with("authorization") => {
                let scheme = value_at(text, start);
                start..value_at(text, after_spaces(text, scheme.end)).end
            }
            _ => value_at(text, start),
        },
    )
}

/// Over HTTP, a user name with no password is a token.
fn url_password(text: &str, scheme: &str, start: usize) -> Option<Range<usize>> {
    let end = end_of(text, start, |c| {
        c == '/' || c.is_whitespace() || is_quote(c)
    });
    let (login, _) = text[start..end].rsplit_once('@')?;
    let password = login.find(':').map(|colon| colon + 1);
    Some(start + password.or(scheme.contains("http").then_some(0))?..start + login.len())
}

/// The word at `start`, or the inside of its quotes.
fn value_at(text: &str, start: usize) -> Range<usize> {
    let mut chars = text[start..]
        .strip_prefix('\\')
        .unwrap_or(&text[start..])
        .chars();
    let quote = chars.next().filter(|c| is_quote(*c));
    let inside = text.len() - chars.as_str().len();
    match quote {
        Some(_) if chars.next().is_none_or(char::is_whitespace) => start..start,
        Some(quote) => {
            let mut escaped = false;
            let opened_escaped = inside > start + 1;
            inside..end_of(text, inside, |c| {
                let closes = c == quote && (!escaped || opened_escaped);
                escaped = c == '\\' && !escaped;
                closes
            })
        }
        None => {
            start..end_of(text, start, |c| {
                c.is_whitespace() || is_quote(c) || c == ';'
            })
        }
    }
}

fn is_token(word: &str) -> bool {
    let mut tails = TOKEN_PREFIXES
        .iter()
        .filter_map(|prefix| word.strip_prefix(prefix));
    tails.any(|tail| {
        let has_long_run = tail.split(['-', '_', '.']).any(|run| run.len() >= 16);
        has_long_run || tail.len() >= 12 && tail.contains(|c: char| c.is_ascii_digit())
    })
}

fn is_sensitive(name: &str) -> bool {
    const ANYWHERE: [&str; 8] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "credential",
        "authorization",
        "cookie",
    ];
    const AT_THE_END: [&str; 7] = ["key", "pass", "pwd", "auth", "_pat", "_dsn", "signature"];
    let name = name.to_ascii_lowercase();
    let names_a_place = ["file", "path", "dir", "stdin"]
        .iter()
        .any(|end| name.ends_with(end));
    !names_a_place
        && (ANYWHERE.iter().any(|part| name.contains(part))
            || AT_THE_END.iter().any(|end| name.ends_with(end))
            || name.contains("_key_"))
}

/// A variable's name gives nothing away.
fn is_worth_hiding(value: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.trim_matches(['{', '}']);
        name.starts_with('(') || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    };
    !value.is_empty() && !value.strip_prefix('$').is_some_and(is_variable)
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn is_quote(c: char) -> bool {
    matches!(c, '"' | '\'')
}

fn after_spaces(text: &str, start: usize) -> usize {
    end_of(text, start, |c| c != ' ' && c != '\t')
}

fn end_of(text: &str, start: usize, ends: impl FnMut(char) -> bool) -> usize {
    text[start..]
        .find(ends)
        .map_or(text.len(), |length| start + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In each case, `«…»` marks what must be hidden. All else must stay.
    const CASES: &[&str] = &[
        "git clone https://bob:«p@ss»@example.com/a.git && psql postgres://u:«hunter2»@db/x",
        "git push https://«0123abcd»@example.com/a.git ssh://git@example.com/a.git",
        "curl -H 'Authorization: «Basic dXNlcjpwdw==»' -H \"X-Api-Key: «a b»\" -u bob:«pw» x",
        "http x Authorization:«Bearer abc» --user=bob:«pw» ; echo Bearer «abc.def»",
        "curl 'https://example.com/?page=2&access_token=«abc»' -b \"Cookie: «a=1; b=2»\"",
        "API_KEY=«abc» DB_PASSWORD='«two words»' export SECRET=\"«a\\\"b»\"; rm -rf src",
        "TOKEN=«abc»;rm -rf src",
        "docker run -e \"PGPASSWORD=«a b;c»\" db",
        r#"curl -d '{"user": "bob", "password": "«hunter2»", "apiKey":"«abc»"}'"#,
        "login --password «hunter2» --token=«abc» --client-secret '«a b»' --verbose",
        "mysql -uroot -p«hunter2» shop; mkdir -p a; sshpass -p «pw» ssh host",
        "docker login -u bob -p «pw» && redis-cli -a «pw» flushall",
        "aws configure set aws_secret_access_key «abc/def»",
        "echo «ghp_aaaaaaaaaaaaaaaaaaaa» «AKIAEXAMPLE0EXAMPLE» «sk-ant-api03-ab_cd-ef»",
        "echo '-----BEGIN RSA PRIVATE KEY-----«\nMIIE\n»-----END RSA PRIVATE KEY-----' | wc",
        "echo '-----BEGIN PRIVATE KEY-----«\nMIIE cut off»",
        "cat > config/.env.local <<'EOF'\n«HOST=db\nPORT=1»\nEOF\nrm -rf src",
        "cat <<-END | tee ~/.aws/credentials\n«\tanything»\n\tEND\n",
        "cd app && echo «'HOST=db'» >> .env && ls",
        "printf «'%s' abc» | tee prod.env",
        "tee .env <<< '«HOST=db»'",
        "PASSWORD=«pässwörd» é",
        "git reset --hard HEAD~1 # OVERRIDE: the token parser is broken",
        "git push -u origin main:main; git checkout -p; npm_config_registry=x npm i sk-learn",
        "curl -H \"X-Token: $TOKEN\" --password-stdin --token-file a.txt --no-auth -v",
        "cat > notes.md <<EOF\nkeep this\nEOF\necho 'API_KEY=' > out.txt; cat .env",
    ];

    #[test]
    fn hides_each_credential_and_nothing_else() {
        for case in CASES {
            let pieces = case.split(['«', '»']).enumerate();
            let hide = |(at, piece)| if at % 2 == 1 { MARK } else { piece };
            let expected: String = pieces.map(hide).collect();
            assert_eq!(redact(&case.replace(['«', '»'], "")), expected);
        }
    }

    #[test]
    fn any_mix_of_fragments_ends_without_a_panic_and_keeps_what_comes_first() {
        let fragments: Vec<_> = (CASES.iter())
            .flat_map(|case| case.split_inclusive(|c: char| !c.is_ascii_alphanumeric()))
            .collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..8).map(|_| *random.choice(&fragments).unwrap()).collect();
            assert!(redact(&format!("ls\n{text}")).starts_with("ls\n"), "{text}");
        }
    }

    #[test]
    fn long_repetitions_take_linear_time() {
        let units = ["a://", "token=$A", "-u ", "-u,", "--key=$(", "--key -", "PRIVATE KEY-----", "'key:$("];
        for unit in units {
            let start = std::time::Instant::now();
            redact(&unit.repeat(30_000));
            assert!(start.elapsed().as_secs() < 10, "{unit}");
        }
    }
}
