//! Rules on git, and what they share: the repository that a command acts on, and its stakes.

mod chain;
pub mod checkout;
pub mod history;
pub mod linked;
pub mod push;
pub mod refs;
mod resolve;
pub mod revert;
pub mod worktree;

use std::path::Path;

pub use resolve::{Resolved, resolve};

use super::Hit;
use super::command::Command;
use super::target::{self, is_known};
use crate::repo::facts::Facts;
use crate::shell::Word;
use crate::stake::{GitStake, Stake};

/// What git's own options and environment say.
#[derive(Default)]
pub struct Setup {
    /// From `-c`.
    config: Vec<(String, String)>,
    /// `--git-dir` or the like points git away from its directory.
    redirected: bool,
}

/// A value from the command line, or why it cannot be known.
pub type Known<T> = Result<T, String>;

fn text(word: &Word) -> Known<String> {
    match is_known(word) {
        true => Ok(word.text.clone()),
        false => Err(target::not_known(word)),
    }
}

fn texts(words: &[&Word]) -> Known<Vec<String>> {
    words.iter().map(|word| text(word)).collect()
}

pub fn edits(pathspecs: Vec<String>, source: Option<String>) -> GitStake {
    GitStake::Edits { pathspecs, source }
}

pub fn branch_ref(name: &str) -> GitStake {
    GitStake::Ref(format!("refs/heads/{name}"))
}

fn stakes_at(dir: &Path, parts: &[GitStake]) -> impl Iterator<Item = Stake> {
    parts.iter().map(|part| part.clone().at(dir))
}

impl Command<'_> {
    fn facts(&self) -> Facts {
        let facts = self.dir.as_deref().map(|dir| self.scene.facts(dir));
        facts.unwrap_or_default()
    }

    fn config(&self, key: &str) -> Option<String> {
        self.git
            .given(self.scene, key)
            .or_else(|| self.facts().config(key).pop())
    }

    fn config_flag(&self, key: &str) -> Option<bool> {
        let value = self.config(key)?;
        Some(
            gix::config::Boolean::try_from(gix::bstr::BStr::new(&value))
                .ok()?
                .0,
        )
    }

    /// The branch that it will run on.
    fn branch(&self) -> Option<String> {
        let switched = self.scene.earlier.borrow().branch.clone();
        switched.or_else(|| self.facts().branch())
    }

    /// The operands as pathspecs, from this position on.
    fn pathspecs(&self, from: usize) -> Known<Vec<String>> {
        if self.options.has_any(&["pathspec-from-file", "stdin"]) {
            return Err("the paths are read from a file or a pipe: spell them out".to_owned());
        }
        texts(self.options.operands_from(from))
    }

    /// Pathspecs that cover the operands from whichever directory a later command runs in.
    pub fn pathspecs_from_anywhere(&self) -> Vec<String> {
        let same_dir = self.dir.as_ref() == Some(&self.scene.places.project);
        let pathspecs = self.pathspecs(0).ok().filter(|_| same_dir);
        let from_top = |pathspec: String| match pathspec.starts_with([':', '/', '.']) {
            true => None,
            false => Some(format!(":/{pathspec}")),
        };
        let pathspecs = pathspecs.and_then(|all| all.into_iter().map(from_top).collect());
        pathspecs.unwrap_or_default()
    }

    /// A hit on these parts of the command's repository.
    fn at_stake(&self, parts: Known<Vec<GitStake>>) -> Option<Hit> {
        let stakes = match (&self.dir, parts) {
            (_, Err(cause)) => vec![Stake::Unknown(cause)],
            (None, _) if self.git.redirected => vec![Stake::Unknown(
                "--git-dir, --work-tree or a GIT_ variable hides the repository: use git -C FOLDER"
                    .to_owned(),
            )],
            (None, _) => vec![Stake::Unknown(
                "the folder that git runs in is not known: spell it out".to_owned(),
            )],
            (Some(dir), Ok(parts)) => stakes_at(&self.where_it_is_now(dir), &parts).collect(),
        };
        Hit::if_any(stakes)
    }

    /// The branch that HEAD is on now, and those that earlier commands switch to.
    fn current_branch(&self) -> Known<Vec<GitStake>> {
        let earlier = self.scene.earlier.borrow();
        let visited = earlier
            .visited
            .iter()
            .map(|name| Ok(branch_ref(&name.clone()?)));
        [Ok(GitStake::CurrentBranch)]
            .into_iter()
            .chain(visited)
            .collect()
    }

    fn submodule_edits(&self) -> impl Iterator<Item = Stake> {
        self.facts().submodules().into_iter().flat_map(|dir| {
            [edits(Vec::new(), None), GitStake::CurrentBranch].map(|part| part.at(&dir))
        })
    }
}
