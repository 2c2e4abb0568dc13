//! What a `find` would select. A test that guard cannot evaluate may go either way, so the answer
//! can be too wide but not too narrow.

mod expression;

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::is_rebuildable;
use super::target::{self, Reach, Target};
use crate::shell::Word;
use expression::{Expression, Test};
use gix::glob::wildmatch::Mode;

/// How many entries are looked at before the answer becomes "something below the root".
const BUDGET: usize = 20_000;

pub struct Search<'a> {
    roots: &'a [Word],
    follows_roots: bool,
    expression: Expression<'a>,
}

impl<'a> Search<'a> {
    pub fn parse(args: &'a [Word]) -> Self {
        let is_flag = |word: &&Word| {
            let flags = ["-H", "-L", "-P", "-E", "-X", "-d", "-s", "-x", "-f", "--"];
            flags.contains(&word.text.as_str()) || word.text.starts_with("-O")
        };
        let (flags, args) = args.split_at(args.iter().take_while(is_flag).count());
        let is_root =
            |word: &&Word| !word.text.starts_with('-') && !["(", "!"].contains(&&*word.text);
        let (roots, rest) = args.split_at(args.iter().take_while(is_root).count());
        let has = |flag| flags.iter().any(|word| word.text == flag);
        let mut expression = Expression::parse(rest);
        expression.follows_links |= has("-L");
        Self {
            roots,
            follows_roots: has("-H") || expression.follows_links,
            expression,
        }
    }

    pub fn roots(&self) -> Vec<Word> {
        match self.roots {
            [] => vec![target::word(".")],
            roots => roots.to_vec(),
        }
    }

    pub fn deletes(&self) -> bool {
        self.expression.deletes
    }

    /// The patterns of the `-name` and `-path` tests that a selected file can have passed.
    pub fn wanted_patterns(&self) -> Vec<&'a str> {
        let mut patterns = self.expression.patterns.clone();
        patterns.retain(|wanted| {
            let outcome = self.expression.evaluate(&|test| match test {
                Test::Name(pattern, _) | Test::Path(pattern, _) => {
                    (pattern == wanted).then_some(true)
                }
                _ => None,
            });
            outcome.selected
        });
        patterns
    }

    pub fn selects_only_rebuildable(&self) -> bool {
        let other_name = self.expression.evaluate(&|test| match test {
            Test::Name(name, _) if is_rebuildable(name.as_ref()) => Some(false),
            _ => None,
        });
        let folder = self.expression.evaluate(&|test| match test {
            Test::Type(kinds) => Some(kinds.contains('d')),
            _ => None,
        });
        !other_name.selected && folder.selected
    }

    /// The first selected file for which `test` has an answer. Shallow files are tried first, so that
    /// a large folder does not use up the budget before them.
    pub fn find_file<T>(&self, dir: Option<&Path>, test: impl Fn(&Path) -> Option<T>) -> Option<T> {
        [1, 3, usize::MAX].into_iter().find_map(|max_depth| {
            let mut walk = Walk::new(&self.expression, Reach::Content);
            walk.max_depth = walk.max_depth.min(max_depth);
            for root in self.roots() {
                if let Target::Path(path) = target::locate(&root, dir, Reach::Content, false) {
                    walk.visit(&path, target::path_of(&root), 0);
                }
            }
            walk.selected.iter().find_map(|path| test(path))
        })
    }

    pub fn targets(&self, dir: Option<&Path>, reach: Reach, remote: bool) -> Vec<Target> {
        let mut walk = Walk::new(&self.expression, reach);
        let mut targets = Vec::new();
        let root_reach = match self.follows_roots {
            true => Reach::Content,
            false => Reach::Entry,
        };
        for root in self.roots() {
            match target::locate(&root, dir, root_reach, remote) {
                Target::Path(path) => {
                    let finished = walk.visit(&path, target::path_of(&root), 0).is_some();
                    let selected = std::mem::take(&mut walk.selected);
                    if finished || self.selects_only_rebuildable() {
                        targets.extend(selected.into_iter().map(Target::Path));
                    } else {
                        targets.push(Target::Within(path));
                    }
                }
                other => targets.push(other),
            }
        }
        targets
    }
}

struct Walk<'a> {
    expression: &'a Expression<'a>,
    reach: Reach,
    max_depth: usize,
    budget: usize,
    selected: Vec<PathBuf>,
}

impl<'a> Walk<'a> {
    fn new(expression: &'a Expression<'a>, reach: Reach) -> Self {
        Self {
            expression,
            reach,
            max_depth: expression.max_depth,
            budget: BUDGET,
            selected: Vec::new(),
        }
    }

    /// Whether all at and below `path` is selected, or None when the budget is spent. `shown` is
    /// the path as find prints it.
    fn visit(&mut self, path: &Path, shown: &Path, depth: usize) -> Option<bool> {
        self.budget = self.budget.checked_sub(1)?;
        let expression = self.expression;
        if expression.follows_links && path.is_symlink() && path.is_dir() {
            return self.visit(&target::place(path, Reach::Content), shown, depth);
        }
        let Ok(meta) = path.symlink_metadata() else {
            return Some(false);
        };
        let outcome = match depth >= expression.min_depth {
            true => expression.evaluate(&|test| passes(test, path, shown, &meta)),
            false => Default::default(),
        };
        if outcome.selected && (!meta.is_dir() || self.reach == Reach::Tree) {
            self.selected.push(target::place(path, self.reach));
            return Some(true);
        }
        if !meta.is_dir() {
            return Some(false);
        }
        let descends = depth < self.max_depth && !outcome.pruned;
        let (first, mut whole) = (self.selected.len(), outcome.selected);
        for entry in path.read_dir().into_iter().flatten().flatten() {
            let shown = shown.join(entry.file_name());
            whole &= descends && self.visit(&entry.path(), &shown, depth + 1)?;
        }
        if whole && self.reach == Reach::Entry {
            self.selected.truncate(first);
            self.selected.push(path.to_owned());
        }
        Some(whole)
    }
}

fn passes(test: &Test, path: &Path, shown: &Path, meta: &Metadata) -> Option<bool> {
    let matches = |pattern: &str, text: &std::ffi::OsStr, mode: Mode| {
        gix::glob::wildmatch(pattern.into(), text.as_encoded_bytes().into(), mode)
    };
    match *test {
        Test::Name(pattern, mode) => {
            let name = shown.file_name().unwrap_or(shown.as_os_str());
            Some(matches(pattern, name, mode))
        }
        Test::Path(pattern, mode) => Some(matches(pattern, shown.as_os_str(), mode)),
        Test::Type(kinds) if meta.is_dir() => Some(kinds.contains('d')),
        Test::Type(kinds) if meta.is_file() => Some(kinds.contains('f')),
        Test::Type(kinds) if meta.is_symlink() && kinds.contains('l') => Some(true),
        Test::Type(_) => None,
        // `-delete` can empty a folder before it is tested.
        Test::Empty if meta.is_dir() => path.read_dir().ok()?.next().is_none().then_some(true),
        Test::Empty => Some(meta.len() == 0),
    }
}
