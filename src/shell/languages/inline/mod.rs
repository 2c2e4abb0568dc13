//! Reads inline Python, JavaScript, Ruby, Perl and PHP for deletes, shell-outs, opened files and SQL.

mod calls;
mod connections;
mod consoles;
mod databases;
mod dotenv;
mod listings;
mod requests;
mod tokens;
mod values;

pub use consoles::Console;

use crate::model::call::Language;
use crate::model::word::Word;
use crate::programs::options::Options;
use crate::shell::eval::{CallSite, Files, State, Walker};

impl Language {
    /// The value of `e` is code.
    fn syntax(self) -> &'static str {
        match self {
            Self::Python => "c|e= m= W|X=",
            Self::JavaScript => "eval|e= p|print r|require|import|input-type=",
            Self::Ruby => "e= r|I|F|E=",
            Self::Perl => "E|e= M|m|I|F=",
            Self::Php => "r|run|e= d|c=",
        }
    }

    /// Whether a call needs no parentheses, and backquotes run a command.
    fn is_shell_like(self) -> bool {
        matches!(self, Self::Ruby | Self::Perl)
    }

    /// Whether `.` joins strings, and `$name` is filled in inside one.
    fn is_perl_like(self) -> bool {
        matches!(self, Self::Perl | Self::Php)
    }
}

pub fn run_inline(
    walker: &mut Walker,
    language: Language,
    args: &[Word],
    source: &str,
    state: &State,
) {
    if let Some(code) = inline_code(&walker.files, language, args, state) {
        read(walker, language, &code, None, source, state);
    }
}

pub fn run_console(walker: &mut Walker, console: Console, source: &str, state: &State) {
    read(
        walker,
        console.language,
        &console.code,
        Some(&console),
        source,
        state,
    );
}

/// Reads code that a tool runs with no command around it. Returns its comments.
pub fn run_alone(
    walker: &mut Walker,
    language: Language,
    code: &str,
    state: &State,
) -> Vec<String> {
    let mut site = CallSite::new(code);
    site.may_do_more = true;
    walker.record_site(&mut site, state);
    read(walker, language, code, None, code, state)
}

/// Returns the code's comments.
fn read(
    walker: &mut Walker,
    language: Language,
    code: &str,
    console: Option<&Console>,
    source: &str,
    state: &State,
) -> Vec<String> {
    let mut comments = Vec::new();
    if walker.budget.spend(code.len() * 8) {
        let mut state = state.clone().in_new_shell();
        state.stdin = None;
        state.stdout = None;
        match tokens::read(code, language, &mut comments) {
            Ok(tokens) => {
                let mut reader = calls::Reader::new(walker, language, source, state);
                reader.console = console;
                reader.read(&tokens);
                reader.record_sql();
            }
            Err(limit) => walker.budget.over = Some(limit),
        }
    }
    comments
}

fn inline_code(files: &Files, language: Language, args: &[Word], state: &State) -> Option<String> {
    let options = Options::leading(language.syntax(), args);
    let is_javascript = language == Language::JavaScript;
    let file = match options.rest {
        _ if options.has("e") => {
            let lines: Vec<_> = options.values("e").map(|it| it.text).collect();
            return Some(lines.join("\n"));
        }
        _ if language == Language::Python && options.has("m") => return None,
        [code, ..] if is_javascript && options.has("print") => {
            return Some(code.text.clone());
        }
        [eval, code, ..] if is_javascript && eval.text == "eval" => {
            return Some(code.text.clone());
        }
        [file, ..] => &file.text,
        [] => "-",
    };
    files.content_of(file, state).as_deref().cloned()
}
