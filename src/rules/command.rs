//! What a rule gets to look at.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::context::CallContext;
use super::git_call::Setup;
use super::paths::find::Search;
use super::paths::target::{self, Reach, Target, climbs, path_of};
use super::paths::{Change, How};
use crate::git::{Repo, facts::Facts};
use crate::model::call::Action;
use crate::programs::{self, options::Options};
use crate::shell::{Find, Invocation, Origin, Word};

/// For all the `find`s of one call.
const TIME_TO_SEARCH: Duration = Duration::from_secs(3);

pub struct Command<'a> {
    pub call: &'a CallContext<'a>,
    pub run: &'a Invocation,
    /// The program, or git with its subcommand: `rm`, `git reset`. Empty for a file tool.
    pub name: &'a str,
    /// What follows the name.
    pub args: &'a [Word],
    pub options: Options<'a>,
    /// Where it runs, when that is known and on this machine.
    pub dir: Option<PathBuf>,
    pub git: Setup,
    /// Set for a file tool.
    pub action: Option<&'a Action>,
    pub changes: Vec<Change>,
    /// The paths of `changes` with their positions, sorted when first needed.
    changed_paths: OnceCell<BTreeSet<(PathBuf, usize)>>,
    /// The secrets that it touches, found when first needed.
    pub secrets: OnceCell<Vec<crate::secrets::Secret>>,
}

impl<'a> Command<'a> {
    /// `changes` is still empty, so that the caller can set the directory first.
    pub fn new(
        call: &'a CallContext<'a>,
        run: &'a Invocation,
        name: &'a str,
        args: &'a [Word],
    ) -> Self {
        Self {
            call,
            run,
            name,
            args,
            options: Options::parse(programs::syntax(name), args),
            dir: run.dir.clone().filter(|_| !run.is_remote()),
            git: Setup::default(),
            action: None,
            changes: Vec::new(),
            changed_paths: OnceCell::new(),
            secrets: OnceCell::new(),
        }
    }

    /// The invocations before and after it. None for one that only another program starts, as a git alias does.
    pub fn neighbours(&self) -> Option<(&'a [Invocation], &'a [Invocation])> {
        let all = self.call.invocations;
        let at = all.element_offset(self.run)?;
        Some((&all[..at], &all[at + 1..]))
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

    /// One target, or as many as a `find` selects. An empty argument names nothing.
    pub fn targets(&self, word: &Word, reach: Reach) -> Vec<Target> {
        match &word.origin {
            Origin::Found(find) => {
                let deadline = self.call.started + TIME_TO_SEARCH;
                let dir = find.dir.as_deref().filter(|_| !self.run.is_remote());
                Search::parse(&find.args).targets(dir, reach, self.run.is_remote(), deadline)
            }
            _ if word.text.is_empty() && word.is_known() => Vec::new(),
            _ => vec![self.locate(word, reach)],
        }
    }

    /// The shell opens the file, so git's `-C` does not apply.
    pub fn redirect_target(&self, word: &Word) -> Target {
        let run = self.run;
        match run.dir.as_deref().filter(|_| !run.is_remote()) {
            dir if dir == self.dir.as_deref() => self.locate(word, Reach::Content),
            dir => target::locate(word, dir, Reach::Content, run.is_remote()),
        }
    }

    /// As [`target::locate`], also in a directory of which only the start is known.
    pub fn locate(&self, word: &Word, reach: Reach) -> Target {
        let mut target = target::locate(word, self.dir.as_deref(), reach, self.run.is_remote());
        let stays_inside = word.is_known() && path_of(word).is_relative() && !climbs(path_of(word));
        if let (Target::Unknown { prefix, .. }, Some(start)) = (&mut target, &self.run.dir_start)
            && stays_inside
            && !self.name.starts_with("git ")
        {
            *prefix = target::known_start(&Word::literal(start), None);
        }
        target
    }

    pub fn change<'w>(
        &self,
        how: How,
        reach: Reach,
        words: impl IntoIterator<Item = &'w Word>,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for word in words {
            changes.extend(self.targets(word, reach).into_iter().map(|target| Change {
                how: how.clone(),
                target,
                word: word.clone(),
            }));
        }
        changes
    }

    /// The changes that lose something if the file is there: those outside scratch space.
    pub fn losses(&self, is_wanted: impl Fn(&Change) -> bool) -> impl Iterator<Item = &Change> {
        let changes = self.changes.iter().filter(move |change| is_wanted(change));
        changes.filter(|change| !self.call.is_scratch(&change.target))
    }

    /// For `find` itself, a word that stands for what it selects.
    pub fn found(&self) -> Word {
        let find = Find {
            args: self.args.to_vec(),
            dir: self.dir.clone(),
        };
        Word {
            origin: Origin::Found(find.into()),
            ..Word::literal("{}")
        }
    }

    /// The changes to `path` and to what is below it.
    pub fn changes_below(&self, path: &Path) -> impl Iterator<Item = &Change> {
        let entry = target::place(path, Reach::Entry);
        let paths = self.changed_paths.get_or_init(|| {
            let placed = |(it, at): (&Change, _)| Some((it.target.path()?.to_owned(), at));
            self.changes.iter().zip(0..).filter_map(placed).collect()
        });
        let from_entry = paths.range((entry.clone(), 0)..);
        let below = from_entry.take_while(move |(path, _)| path.starts_with(&entry));
        below.map(|(_, at)| &self.changes[*at])
    }

    pub fn facts(&self) -> Facts {
        let facts = self.dir.as_deref().map(|dir| self.call.facts(dir));
        facts.unwrap_or_default()
    }

    pub fn repo(&self) -> Option<Rc<Repo>> {
        self.call.repos.containing(self.dir.as_deref()?).ok()?
    }

    pub fn config(&self, key: &str) -> Option<String> {
        self.git
            .given(self.call, key)
            .or_else(|| self.facts().config(key).pop())
    }

    /// Every value of a key that can have several.
    pub fn config_values(&self, key: &str) -> Vec<String> {
        [self.facts().config(key), self.git.all_given(self.call, key)].concat()
    }

    pub fn config_flag(&self, key: &str) -> Option<bool> {
        let flag = gix::config::Boolean::try_from(gix::bstr::BStr::new(&self.config(key)?));
        flag.ok().map(bool::from)
    }

    /// The branch that it will run on, if that is known.
    pub fn branch(&self) -> Option<String> {
        match self.call.steps.borrow().switches.last() {
            Some(switched) => switched.clone(),
            None => self.facts().branch(),
        }
    }
}
