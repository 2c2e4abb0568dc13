//! What a rule gets to look at.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::changes::{self, Change};
use super::earlier::Earlier;
use super::options::Options;
use super::{Policy, git, programs, secrets};
use crate::call::Action;
use crate::places::Places;
use crate::repo::facts::Facts;
use crate::shell::{Invocation, Word};

/// What all the commands of one call share.
pub struct Scene<'a> {
    pub places: &'a Places,
    pub policy: &'a Policy,
    /// The whole shell command. Empty for a file tool.
    pub text: &'a str,
    pub earlier: RefCell<Earlier>,
    pub worktrees: OnceCell<Vec<PathBuf>>,
    pub has_unknown_target: Cell<bool>,
    pub started: Instant,
}

impl<'a> Scene<'a> {
    pub fn new(places: &'a Places, policy: &'a Policy, text: &'a str) -> Self {
        Self {
            places,
            policy,
            text,
            earlier: RefCell::default(),
            worktrees: OnceCell::new(),
            has_unknown_target: Cell::new(false),
            started: Instant::now(),
        }
    }

    pub fn facts(&self, dir: &Path) -> Facts {
        Facts::of(&self.places.repos, dir)
    }
}

pub struct Command<'a> {
    pub scene: &'a Scene<'a>,
    pub run: &'a Invocation,
    /// The program, or git with its subcommand: `rm`, `git reset`. Empty for a file tool.
    pub name: &'a str,
    /// What follows the name.
    pub args: &'a [Word],
    pub options: Options<'a>,
    /// Where it runs, when that is known and on this machine.
    pub dir: Option<PathBuf>,
    pub git: git::Setup,
    /// Set for a file tool.
    pub action: Option<&'a Action>,
    pub changes: Vec<Change>,
    /// The paths of `changes` with their positions, sorted when first needed.
    pub changed_paths: OnceCell<BTreeSet<(PathBuf, usize)>>,
    pub secrets: secrets::Kinds,
}

impl<'a> Command<'a> {
    /// `changes` is still empty, so that the caller can set the directory first.
    pub fn new(scene: &'a Scene<'a>, run: &'a Invocation, name: &'a str, args: &'a [Word]) -> Self {
        Self {
            scene,
            run,
            name,
            args,
            options: Options::parse(programs::syntax(name), args),
            dir: run.dir.clone().filter(|_| !run.remote),
            git: git::Setup::default(),
            action: None,
            changes: Vec::new(),
            changed_paths: OnceCell::new(),
            secrets: OnceCell::new(),
        }
    }

    pub fn with_changes(mut self) -> Self {
        self.changes = changes::of(&self);
        self
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.has(option)
    }

    pub fn operands(&self) -> &[&'a Word] {
        &self.options.operands
    }

    /// The first operand, as `drop` in `git stash drop`. Empty when there is none.
    pub fn verb(&self) -> &'a str {
        self.operands().first().map_or("", |word| &word.text)
    }

    /// For a program that takes a pattern or a script first, the operands after it.
    pub fn file_operands(&self) -> &[&'a Word] {
        let by_option = self.options.has_any(&["pattern", "file"]);
        let before = match self.name {
            // BSD sed takes the backup suffix as an argument of its own: `sed -i '' ...`.
            "sed" => usize::from(self.verb().is_empty()),
            // `--arg NAME VALUE` has two values, and yq has a subcommand.
            "jq" => self.options.count("arg") + usize::from(matches!(self.verb(), "e" | "eval")),
            _ => 0,
        };
        let skipped = before + usize::from(!by_option);
        self.options.operands_from(skipped)
    }
}
