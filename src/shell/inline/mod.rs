//! Reads inline Python, JavaScript, Ruby and Perl for deletes, shell-outs and opened files.

mod calls;
mod dotenv;
mod listings;
mod tokens;
mod values;

use super::Word;
use super::options::Options;
use super::state::State;
use super::walk::Walker;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
}

impl Language {
    pub fn of(program: &str) -> Option<Self> {
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "pypy" | "py" => Some(Self::Python),
            "node" | "nodejs" | "bun" | "deno" | "tsx" | "ts-node" => Some(Self::JavaScript),
            "ruby" => Some(Self::Ruby),
            "perl" => Some(Self::Perl),
            _ => None,
        }
    }

    /// The options whose value is code, and all that take a value.
    fn options(self) -> (&'static str, &'static str) {
        match self {
            Self::Python => ("-c", "-c -m -W -X"),
            Self::JavaScript => ("-e --eval", "-e --eval -r --require --import --input-type"),
            Self::Ruby => ("-e", "-e -r -I -F -E"),
            Self::Perl => ("-e -E", "-e -E -M -m -I -F"),
        }
    }

    /// Whether a call needs no parentheses, and backquotes run a command.
    fn is_shell_like(self) -> bool {
        matches!(self, Self::Ruby | Self::Perl)
    }
}

impl Walker {
    pub fn run_inline(&mut self, language: Language, args: &[Word], source: &str, state: &State) {
        let Some(code) = self.inline_code(language, args, state) else {
            return;
        };
        if self.budget.spend(code.len() * 8) {
            let mut state = state.clone().in_new_shell();
            (state.stdin, state.stdout) = (None, None);
            match tokens::read(&code, language) {
                Ok(tokens) => calls::Reader::new(self, language, source, state).read(&tokens),
                Err(limit) => self.budget.over = Some(limit),
            }
        }
    }

    fn inline_code(&self, language: Language, args: &[Word], state: &State) -> Option<String> {
        let (holds_code, valued) = language.options();
        let options = Options::parse(args, valued);
        let is_javascript = language == Language::JavaScript;
        let file = match options.operands {
            _ if options.has(holds_code) => {
                return Some(options.values(holds_code).collect::<Vec<_>>().join("\n"));
            }
            _ if language == Language::Python && options.has("-m") => return None,
            [code, ..] if is_javascript && options.has("-p --print") => {
                return Some(code.text.clone());
            }
            [eval, code, ..] if is_javascript && eval.text == "eval" => {
                return Some(code.text.clone());
            }
            [file, ..] => &file.text,
            [] => "-",
        };
        self.content_of(file, state).as_deref().cloned()
    }
}
