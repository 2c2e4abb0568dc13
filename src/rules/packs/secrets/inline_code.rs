//! Inline code that prints the environment or a secret variable, as `console.log(process.env.API_KEY)` does.

use crate::model::call::Language;
use crate::programs::is_in;
use crate::shell::Invocation;

const PRINTS: [&str; 6] = [
    "console.",
    "print",
    "puts ",
    "echo ",
    "var_dump(",
    "stdout.write(",
];
const READS: [&str; 6] = [
    "process.env",
    "os.environ",
    "os.getenv",
    "getenv",
    "ENV",
    "$",
];
/// Around a value, these leave only whether it is set, or its length.
const TESTS_BEFORE: [&str; 6] = ["!", "Boolean(", "bool(", "len(", " in", "if"];
const TESTS_AFTER: [&str; 7] = [
    ".length",
    "?.length",
    "? ",
    "==",
    "!=",
    "is ",
    ".startsWith",
];

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn prints_secret(code: &str, run: &Invocation, is_secret: impl Fn(&str) -> bool) -> bool {
    if run.program == "jq" {
        return jq_prints_secret(code, &is_secret);
    }
    let Some(language) = Language::of(&run.program) else {
        return false;
    };
    let prints_result =
        language == Language::JavaScript && run.args.iter().any(|it| is_in("-p --print", &it.text));
    // The variables of the code that are assigned a secret.
    let mut holders = Vec::new();
    code.split([';', '\n']).any(|statement| {
        let start = PRINTS.iter().filter_map(|it| statement.find(it)).min();
        if let Some(printed) = start
            .or(prints_result.then_some(0))
            .map(|at| &statement[at..])
        {
            let shows_holder = |name: &&str| {
                printed
                    .match_indices(name)
                    .any(|(at, _)| is_shown(&printed[..at], &printed[at + name.len()..]))
            };
            return reads_secret(printed, &is_secret) || holders.iter().any(shows_holder);
        }
        // Only `key = process.env.KEY` copies the secret. `client = Client(process.env.KEY)` does not.
        let assigned = statement
            .split_once('=')
            .filter(|(_, value)| READS.iter().any(|it| value.trim_start().starts_with(it)));
        if let Some((target, _)) = assigned.filter(|(_, value)| reads_secret(value, &is_secret)) {
            holders.extend(target.split(|c| !is_in_name(c)).rfind(|it| !it.is_empty()));
        }
        false
    })
}

/// As `env`, `$ENV` or `env.API_KEY` does.
fn jq_prints_secret(filter: &str, is_secret: &impl Fn(&str) -> bool) -> bool {
    let Some(rest) = filter.strip_prefix("env").or(filter.strip_prefix("$ENV")) else {
        return false;
    };
    if rest.starts_with(is_in_name) {
        return false;
    }
    let mut names = rest.trim_start_matches('.').split(|c| !is_in_name(c));
    let name = names.next().unwrap_or_default();
    name.is_empty() || is_secret(name)
}

fn reads_secret(code: &str, is_secret: &impl Fn(&str) -> bool) -> bool {
    READS
        .iter()
        .flat_map(|read| code.match_indices(read))
        .any(|(at, read)| {
            let (before, rest) = (&code[..at], &code[at + read.len()..]);
            let key = rest
                .trim_start_matches(".get(")
                .trim_start_matches(['.', '[', '(', '{', '"', '\'']);
            let after = key.trim_start_matches(is_in_name);
            let name = &key[..key.len() - after.len()];
            let is_read = match read {
                // The shell puts its own variables in.
                "$" => !name.is_empty() && !name.contains(char::is_lowercase) && is_secret(name),
                _ => {
                    !rest.starts_with(is_in_name)
                        && !before.ends_with('.')
                        && (is_in("items values", name) || name.is_empty() || is_secret(name))
                }
            };
            let after = after.trim_start_matches(['"', '\'', ']']);
            let after = match after.strip_prefix(')') {
                Some(after_call) if rest.contains('(') => after_call,
                _ => after,
            };
            is_read && is_shown(before, after)
        })
}

fn is_shown(before: &str, after: &str) -> bool {
    let is_whole_word = !before.ends_with(is_in_name) && !after.starts_with(is_in_name);
    is_whole_word
        && !TESTS_BEFORE
            .iter()
            .any(|it| before.trim_end().ends_with(it))
        && !TESTS_AFTER
            .iter()
            .any(|it| after.trim_start().starts_with(it))
}
