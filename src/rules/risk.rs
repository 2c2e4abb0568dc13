//! What a check finds: the stakes, and a safer command that can be run as it is shown.

use std::path::Path;

use super::command::Command;
use super::paths::target::path_of;
use crate::model::stake::Stake;
use crate::model::text::{quoted_path, quoted_pathspec, quoted_word};
use crate::shell::Word;

/// With more names than this, a placeholder is easier to read.
const MAX_NAMES: usize = 4;
/// Advice can repeat the names, and must still fit its line whole.
const MAX_NAMES_BYTES: usize = 1000;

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

/// What a rule's check found.
#[derive(Debug, Default)]
pub struct Risk {
    pub stakes: Vec<Stake>,
    /// More stakes of a lossy rule. If one of these cannot be saved, the person is asked.
    pub must_save: Vec<Stake>,
    pub advice: Advice,
    /// No snapshot can hold the loss this time, which makes a destructive rule stricter.
    pub is_beyond_undo: bool,
    /// It is a secret of the person's own, which a project's config cannot open.
    pub is_outside_project: bool,
    /// Lines that tell the agent what it may know of what it asked for.
    pub answer: Vec<String>,
}

impl FromIterator<Stake> for Risk {
    fn from_iter<I: IntoIterator<Item = Stake>>(stakes: I) -> Self {
        Self {
            stakes: stakes.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl Risk {
    /// A risk, unless nothing is at stake.
    pub fn if_any(stakes: impl IntoIterator<Item = Stake>) -> Option<Self> {
        let risk: Self = stakes.into_iter().collect();
        (!risk.stakes.is_empty()).then_some(risk)
    }

    /// Moves the known stakes of a lossy rule to `must_save`. An unknown one never stops the command.
    pub fn that_must_be_saved(mut self) -> Self {
        let known = self
            .stakes
            .extract_if(.., |it| !matches!(it, Stake::Unknown(_)));
        self.must_save.extend(known);
        self
    }

    /// A loss that no snapshot can hold, with the cause.
    pub fn beyond_undo(cause: impl Into<String>) -> Self {
        Self {
            is_beyond_undo: true,
            ..Self::from_iter([Stake::Unknown(cause.into())])
        }
    }

    pub fn on_another_machine() -> Self {
        Self::beyond_undo("it is on another machine, where guard can save nothing")
    }

    pub fn naming(
        mut self,
        placeholder: &'static str,
        command: &Command,
        names: Option<String>,
    ) -> Self {
        // After `git -C`, a path would mean something else in the advice.
        if let Some(names) = names.filter(|_| command.dir == command.run.dir) {
            self.advice = Advice::Filled { placeholder, names };
        }
        self
    }

    pub fn advising(mut self, advice: impl Into<Option<String>>) -> Self {
        self.advice = advice.into().map_or(self.advice, Advice::Other);
        self
    }
}

/// One name as an argument, or else the placeholder.
pub fn spelled_or(name: &str, placeholder: &str) -> String {
    spelled(&[&Word::literal(name)]).unwrap_or_else(|| placeholder.to_owned())
}

/// Names of branches, remotes or commits as arguments. None if one would read as an option.
pub fn spelled(words: &[&Word]) -> Option<String> {
    let has_option = words.iter().any(|word| word.text.starts_with('-'));
    let quote = |name: &Path| quoted_word(name.as_os_str().as_encoded_bytes());
    quoted_with(quote, words).filter(|_| !has_option)
}

/// Paths as arguments. One that was typed as a pattern for git still is one.
pub fn spelled_paths(words: &[&Word]) -> Option<String> {
    quoted_with(quoted_path, words)
}

/// The paths that another program was given, as arguments for git.
pub fn spelled_for_git(words: &[&Word]) -> Option<String> {
    quoted_with(quoted_pathspec, words)
}

/// None unless the words are few and known.
fn quoted_with(quote: fn(&Path) -> String, words: &[&Word]) -> Option<String> {
    let is_usable = |word: &&Word| word.is_known() && !word.text.is_empty();
    if !(1..=MAX_NAMES).contains(&words.len()) || !words.iter().all(is_usable) {
        return None;
    }
    let names = Vec::from_iter(words.iter().map(|word| quote(path_of(word)))).join(" ");
    (names.len() <= MAX_NAMES_BYTES).then_some(names)
}
