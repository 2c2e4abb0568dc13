//! Fits a rule's safer alternative to the command at hand, so that it can be run as it is shown.

use super::Hit;
use super::command::Command;
use super::target::is_known;
use crate::shell::Word;

/// With more names than this, a placeholder is easier to read.
const MAX_NAMES: usize = 4;

#[derive(Debug, Default)]
pub enum Advice {
    /// The rule's own.
    #[default]
    General,
    /// The rule's own, with these names in place of a word such as `PATH`.
    Filled {
        placeholder: &'static str,
        names: String,
    },
    Other(String),
}

impl Advice {
    /// None when the rule's `general` advice stands.
    pub fn fitted(self, general: &str) -> Option<String> {
        match self {
            Self::General => None,
            Self::Filled { placeholder, names } => Some(general.replace(placeholder, &names)),
            Self::Other(advice) => Some(advice),
        }
    }
}

impl Hit {
    pub fn naming(mut self, placeholder: &'static str, command: &Command, words: &[&Word]) -> Self {
        // After `git -C`, a path would mean something else in the advice.
        if let Some(names) = spelled(words).filter(|_| command.dir == command.run.dir) {
            self.advice = Advice::Filled { placeholder, names };
        }
        self
    }

    pub fn advising(mut self, advice: Option<String>) -> Self {
        self.advice = advice.map_or(self.advice, Advice::Other);
        self
    }
}

/// The words as arguments. None unless they are few, known, and need no quotes.
pub fn spelled(words: &[&Word]) -> Option<String> {
    let is_plain = |word: &&Word| {
        let is_safe = |c: char| c.is_alphanumeric() || "/._-~^@{}+".contains(c);
        let text = &word.text;
        is_known(word)
            && !text.is_empty()
            && !text.starts_with(['-', '~'])
            && text.chars().all(is_safe)
    };
    let fits = (1..=MAX_NAMES).contains(&words.len()) && words.iter().all(is_plain);
    let texts = words.iter().map(|word| word.text.as_str());
    fits.then(|| texts.collect::<Vec<_>>().join(" "))
}
