//! The words of a command.

use std::path::PathBuf;

/// One argument after expansion. Braces, globs that match and split variables give a word each.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Word {
    /// The value without quotes. What cannot be known stays as written, such as `$DIR/out`.
    pub text: String,
    /// The exact name, when a glob matched one that is not UTF-8.
    pub raw: Option<std::ffi::OsString>,
    pub origin: Origin,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Written out, perhaps in quotes or braces.
    #[default]
    Literal,
    /// Known, through `~`, a variable or a substitution. A `mktemp` result is a made-up name in the
    /// folder that `mktemp` would use.
    Expanded,
    /// A name that this glob matched, or the glob itself when it matched nothing.
    Glob(String),
    /// Stands for what a `find` selects, as `{}` in `-exec` or through `| xargs`. Holds the
    /// arguments and directory of that `find`.
    Found(std::rc::Rc<Find>),
    /// Part of it cannot be known. `text[..known_prefix]` can.
    Unknown { known_prefix: usize },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Find {
    pub args: Vec<Word>,
    pub dir: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Redirect {
    pub kind: RedirectKind,
    pub target: Word,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RedirectKind {
    Read,
    Overwrite,
    Append,
}

impl Word {
    pub fn new(text: impl Into<String>, origin: Origin) -> Self {
        Self {
            text: text.into(),
            raw: None,
            origin,
        }
    }

    pub fn literal(text: impl Into<String>) -> Self {
        Self::new(text, Origin::Literal)
    }

    /// Whether its text is the value that the program gets, and stands for nothing else.
    pub fn is_known(&self) -> bool {
        !matches!(self.origin, Origin::Unknown { .. } | Origin::Found(_))
    }
}

/// While a command is analysed, a private-use character, a hole, stands for each unknown piece.
/// This one has no story, such as an unknown program's output.
pub const UNKNOWN: char = '\u{100000}';

pub fn is_hole(c: char) -> bool {
    c >= UNKNOWN
}

pub fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_hole)
}

/// The words with spaces between, to be parsed again, as `eval` and `ssh` join them.
pub fn joined(words: &[Word]) -> String {
    texts(words).join(" ")
}

pub fn texts(words: &[Word]) -> Vec<&str> {
    words.iter().map(|word| word.text.as_str()).collect()
}
