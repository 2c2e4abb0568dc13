//! A user's regex. Compiling one costs more than all the rest of a call, so it is only parsed
//! on loading, and compiled when a text holds the literals that any match would need.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use fancy_regex::{BytesMode, CompileError, Error, Expr, LookAround, Regex, RegexBuilder};

const BACKTRACK_LIMIT: usize = 1_000_000;
const TIME_FOR_ALL_PATTERNS: Duration = Duration::from_millis(700);
const TOO_SLOW: &str = "it backtracks too much on this text";

#[derive(Debug)]
pub struct Pattern {
    /// As written in the config.
    pub source: String,
    case_sensitive: bool,
    tree: Expr,
}

/// When the time for one call's matching is up.
#[derive(Debug, Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn start() -> Self {
        Self(Instant::now() + TIME_FOR_ALL_PATTERNS)
    }
}

impl Pattern {
    pub fn new(source: &str, case_sensitive: bool) -> Result<Self> {
        let tree = Expr::parse_tree(&from_python(source)).map_err(cause)?.expr;
        if !surely_compiles(&tree) {
            compile(source, case_sensitive, BytesMode::Unicode)?;
        }
        Ok(Self {
            source: source.to_owned(),
            case_sensitive,
            tree,
        })
    }

    /// The form of a text that [`Self::may_match`] takes. Both steps are needed for `ſ` and `K`.
    pub fn fold(text: &str) -> String {
        text.to_uppercase().to_lowercase()
    }

    /// False when no part of the folded text can match.
    pub fn may_match(&self, folded: &str) -> bool {
        has_needed_literals(&self.tree, folded)
    }

    /// Whether it begins like `^src/` or `^(npm|yarn)`, and not like `^/`, `^.*` or `^(?!`.
    pub fn starts_with_name(&self) -> bool {
        let rest = self.source.strip_prefix('^').unwrap_or_default();
        let rest = rest.trim_start_matches("(?:").trim_start_matches('(');
        rest.starts_with(|c: char| c.is_alphanumeric() || c == '_') || rest.starts_with(r"\.")
    }

    /// Whether each text matches. The backtracking limit does not count the work inside a
    /// look-around, so the matching runs on a thread that is left behind at the deadline.
    pub fn matches(&self, texts: Vec<String>, deadline: Deadline) -> Result<Vec<bool>> {
        let time_left = deadline.0.saturating_duration_since(Instant::now());
        if time_left.is_zero() {
            bail!("an earlier pattern used up the time for matching");
        }
        let (source, case_sensitive) = (self.source.clone(), self.case_sensitive);
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new()
            .spawn(move || sender.send(match_each(&source, case_sensitive, &texts)))?;
        let answer = receiver.recv_timeout(time_left);
        answer.unwrap_or_else(|_| bail!(TOO_SLOW))
    }
}

fn match_each(source: &str, case_sensitive: bool, texts: &[String]) -> Result<Vec<bool>> {
    // Unicode's classes take many times longer to compile, and plain text does not need them.
    let is_ascii = source.is_ascii() && texts.iter().all(|text| text.is_ascii());
    let for_ascii = is_ascii.then(|| compile(source, case_sensitive, BytesMode::Ascii));
    let regex = match for_ascii {
        Some(Ok(regex)) => regex,
        _ => compile(source, case_sensitive, BytesMode::Unicode)?,
    };
    let results = texts.iter().map(|text| regex.is_match(text.as_str()));
    results.map(|result| result.map_err(cause)).collect()
}

fn compile(source: &str, case_sensitive: bool, mode: BytesMode) -> Result<Regex> {
    RegexBuilder::new(&from_python(source))
        .case_insensitive(!case_sensitive)
        .bytes_mode(mode)
        .backtrack_limit(BACKTRACK_LIMIT)
        .max_prog_size(100_000)
        .build()
        .map_err(cause)
}

fn cause(error: Error) -> anyhow::Error {
    match error {
        Error::ParseError(_, cause) => anyhow!("{cause}"),
        Error::RuntimeError(_) => anyhow!(TOO_SLOW),
        Error::CompileError(cause) => match &*cause {
            CompileError::InnerError(inner) => match inner.syntax_error() {
                Some(regex_syntax::Error::Parse(syntax)) => anyhow!("{}", syntax.kind()),
                Some(regex_syntax::Error::Translate(syntax)) => anyhow!("{}", syntax.kind()),
                _ => anyhow!("it is too large"),
            },
            cause => anyhow!("{cause}"),
        },
        other => other.into(),
    }
}

/// command-guard's patterns are Python's, where `\<`, `\>`, and `[`, `&` and `~` inside a class,
/// are plain characters.
fn from_python(source: &str) -> String {
    let mut regex = String::with_capacity(source.len());
    let mut chars = source.chars().peekable();
    let mut open_classes = 0;
    while let Some(c) = chars.next() {
        match c {
            '\\' if matches!(chars.peek(), Some('<' | '>')) => continue,
            '\\' => {
                regex.extend([c].into_iter().chain(chars.next()));
                continue;
            }
            '[' if open_classes == 0 || chars.peek() == Some(&':') => open_classes += 1,
            ']' if open_classes > 0 => open_classes -= 1,
            '[' | '&' | '~' if open_classes > 0 => regex.push('\\'),
            _ => {}
        }
        regex.push(c);
    }
    regex
}

/// True for the everyday constructs, whose faults the parser alone finds.
fn surely_compiles(expr: &Expr) -> bool {
    let is_look_around = |expr: &Expr| matches!(expr, Expr::LookAround(..));
    let is_repeat = |expr: &Expr| matches!(expr, Expr::Repeat { lo: 2.., .. });
    let is_everyday = match expr {
        Expr::Empty | Expr::Any { .. } | Expr::Assertion(_) | Expr::Literal { .. } => true,
        Expr::Concat(_) | Expr::Alt(_) | Expr::Group(_) | Expr::AtomicGroup(_) => true,
        Expr::LookAround(_, LookAround::LookAhead | LookAround::LookAheadNeg) => true,
        Expr::LookAround(behind, _) => !behind.has_descendant_or_self(is_look_around),
        Expr::Repeat { child, lo, hi, .. } => {
            let count = if *hi == usize::MAX { *lo } else { *hi };
            lo <= hi && (count < 2 || count <= 100 && !child.has_descendant_or_self(is_repeat))
        }
        Expr::Delegate { inner, .. } => is_valid_class(inner),
        _ => false,
    };
    is_everyday && expr.children_iter().all(surely_compiles)
}

fn is_valid_class(class: &str) -> bool {
    let names_a_property = class.contains(r"\p") || class.contains(r"\P");
    matches!(class, r"\s" | r"\S" | r"\w" | r"\W" | r"\d" | r"\D")
        || !names_a_property && regex_syntax::ast::parse::Parser::new().parse(class).is_ok()
}

fn has_needed_literals(expr: &Expr, folded: &str) -> bool {
    let holds = |expr| has_needed_literals(expr, folded);
    match expr {
        Expr::Literal { .. } => has_run(std::slice::from_ref(expr), folded),
        Expr::Concat(parts) => parts
            .chunk_by(|a, b| ascii_literal(a).is_some() && ascii_literal(b).is_some())
            .all(|run| match run {
                [only] => holds(only),
                run => has_run(run, folded),
            }),
        Expr::Alt(choices) => choices.iter().any(holds),
        Expr::Group(inner) => holds(inner),
        Expr::AtomicGroup(inner)
        | Expr::LookAround(inner, LookAround::LookAhead | LookAround::LookBehind)
        | Expr::Repeat {
            child: inner,
            lo: 1..,
            ..
        } => holds(inner),
        _ => true,
    }
}

fn has_run(literals: &[Expr], folded: &str) -> bool {
    let mut run: String = literals.iter().filter_map(ascii_literal).collect();
    run.make_ascii_lowercase();
    folded.contains(&run)
}

fn ascii_literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Literal { val, .. } if val.is_ascii() => Some(val),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(source: &str, text: &str) -> bool {
        let pattern = Pattern::new(source, false).unwrap();
        let far_off = Deadline(Instant::now() + Duration::from_secs(60));
        pattern.may_match(&Pattern::fold(text))
            && pattern.matches(vec![text.to_owned()], far_off).unwrap()[0]
    }

    #[test]
    fn a_pattern_whose_literals_are_missing_is_not_a_candidate() {
        for source in [
            r"git\s+push",
            "^(npm|yarn) i",
            r"(?=.*-f)git",
            r"(sudo )?rm\b",
        ] {
            let pattern = Pattern::new(source, false).unwrap();
            assert!(!pattern.may_match("git status"), "{source}");
        }
    }

    #[test]
    fn patterns_mean_what_they_mean_in_python() {
        assert!(matches(r"\>\s*/dev/sd", "cat a > /dev/sda"));
        assert!(matches(r"[;&&|]x[[]", "a &x["));
        assert!(matches(r"(?P<word>\w+) (?P=word)", "go go"));
        assert!(matches("ÉTÉ", "été"));
        assert!(matches(r"^\p{Lu}\w+$", "Word"));
        assert!(!matches(r"push(?! --dry-run)", "git push --dry-run"));
    }

    /// Loading and the literal test are shortcuts, so both must agree with the real compiler.
    #[test]
    fn shortcuts_agree_with_the_compiler_on_random_patterns() {
        let pieces: Vec<_> = r"a b K s ſ ab ( ) ( ) (?: (?= (?! (?<= (?<! (?> (?i) (?-i) | ? * + {2} {0} {2,1} [ab] [b-a] [^a] \s \b \1 . ^ $ \p{No} \p{Nope}"
            .split(' ')
            .collect();
        let texts = ["", "a", "AB", "ba ab", "aab", "\u{212a}", "ſb", "ks"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..4000 {
            let length = random.usize(1..7);
            let source: String = (0..length)
                .map(|_| *random.choice(&pieces).unwrap())
                .collect();
            let compiled = compile(&source, false, BytesMode::Unicode);
            let loaded = Pattern::new(&source, false);
            assert_eq!(loaded.is_ok(), compiled.is_ok(), "{source}");
            let (Ok(pattern), Ok(regex)) = (loaded, compiled) else {
                continue;
            };
            for text in texts.iter().filter(|text| regex.is_match(**text).unwrap()) {
                assert!(pattern.may_match(&Pattern::fold(text)), "{source} {text}");
            }
        }
    }
}
