//! What a `find` would select. A test that guard cannot evaluate may go either way, so the answer
//! can be too wide but not too narrow.

mod expression;

use std::ffi::OsStr;
use std::fs::FileType;
use std::path::Path;
use std::time::Instant;

use crate::model::rebuildable::is_tools_folder;
use crate::platform::paths::as_bytes;
use crate::rules::paths::target::{self, Reach, Target};
use crate::shell::Word;
use expression::{Expression, Test};
use gix::glob::wildmatch::Mode;

/// How many entries are looked at however long that takes.
const BUDGET: usize = 20_000;
/// Links that lead this deep go round in a circle.
const MAX_DEPTH: usize = 64;
/// With more selected in one folder, the answer is "something in this folder".
const MOST_NAMED: usize = 10_000;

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
            [] => vec![Word::literal(".")],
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

    /// Whether all that it selects has passed a `-name` test whose pattern is one of these.
    pub fn selects_only_names(&self, is_listed: impl Fn(&str) -> bool) -> bool {
        let other_name = self.expression.evaluate(&|test| match test {
            Test::Name(name, _) if is_listed(name) => Some(false),
            _ => None,
        });
        !other_name.selected
    }

    pub fn selects_only_folders(&self, has_name: fn(&OsStr) -> bool) -> bool {
        let folder = self.expression.evaluate(&|test| match test {
            Test::Type(kinds) => Some(kinds.contains('d')),
            _ => None,
        });
        folder.selected && self.selects_only_names(|name| has_name(name.as_ref()))
    }

    /// The first selected file for which `test` has an answer. Shallow files are tried first, so that
    /// a large folder does not use up the budget before them.
    pub fn find_file<T>(&self, dir: Option<&Path>, test: impl Fn(&Path) -> Option<T>) -> Option<T> {
        [1, 3, usize::MAX].into_iter().find_map(|max_depth| {
            let mut walk = Walk::new(&self.expression, Reach::Content);
            walk.max_depth = walk.max_depth.min(max_depth);
            for root in self.roots() {
                if let Target::Path(path) = target::locate(&root, dir, Reach::Content, false) {
                    walk.visit_root(&path, target::path_of(&root));
                }
            }
            walk.selected.iter().find_map(|it| test(it.path()?))
        })
    }

    /// A large tree is searched until the `deadline`, and what is left of it is then not known.
    pub fn targets(
        &self,
        dir: Option<&Path>,
        reach: Reach,
        remote: bool,
        deadline: Instant,
    ) -> Vec<Target> {
        // A search for tools' caches gets no extra time, since those that it misses are no loss.
        let is_routine = self.selects_only_folders(is_tools_folder);
        let mut walk = Walk::new(&self.expression, reach);
        walk.deadline = (!is_routine).then_some(deadline);
        let mut targets = Vec::new();
        let root_reach = if self.follows_roots {
            Reach::Content
        } else {
            Reach::Entry
        };
        for root in self.roots() {
            match target::locate(&root, dir, root_reach, remote) {
                Target::Path(path) => {
                    let finished = walk.visit_root(&path, target::path_of(&root)).is_some();
                    targets.append(&mut walk.selected);
                    if !finished && !is_routine {
                        targets.push(Target::Unknown {
                            cause: format!(
                                "`{}` is too large to search: narrow the find",
                                root.text
                            ),
                            prefix: Some(path.join("*").to_string_lossy().into_owned()),
                        });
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
    /// Once the budget is spent, the walk may go on until this time.
    deadline: Option<Instant>,
    selected: Vec<Target>,
}

impl<'a> Walk<'a> {
    fn new(expression: &'a Expression<'a>, reach: Reach) -> Self {
        Self {
            expression,
            reach,
            max_depth: expression.max_depth,
            budget: BUDGET,
            deadline: None,
            selected: Vec::new(),
        }
    }

    fn visit_root(&mut self, path: &Path, shown: &Path) -> Option<bool> {
        match path.symlink_metadata() {
            Ok(meta) => self.visit(path, shown, meta.file_type(), 0),
            Err(_) => Some(false),
        }
    }

    /// Whether all at and below `path` is selected, or None when time is up. `path` is resolved, and
    /// `shown` is the path as find prints it.
    fn visit(&mut self, path: &Path, shown: &Path, kind: FileType, depth: usize) -> Option<bool> {
        if self.budget > 0 {
            self.budget -= 1;
        } else if self.deadline.is_none_or(|it| Instant::now() >= it) {
            return None;
        }
        let expression = self.expression;
        if expression.follows_links && kind.is_symlink() && path.is_dir() {
            let folder = target::place(path, Reach::Content);
            // find does not enter a link to a folder that it is already in.
            let is_loop = path.starts_with(&folder) || depth > MAX_DEPTH;
            return if is_loop {
                Some(false)
            } else {
                self.visit(&folder, shown, folder.metadata().ok()?.file_type(), depth)
            };
        }
        let outcome = if depth >= expression.min_depth {
            expression.evaluate(&|test| passes(test, path, shown, kind))
        } else {
            Default::default()
        };
        if outcome.selected && (!kind.is_dir() || self.reach == Reach::Tree) {
            self.selected.push(Target::Path(if kind.is_symlink() {
                target::place(path, self.reach)
            } else {
                path.to_owned()
            }));
            return Some(true);
        }
        if !kind.is_dir() {
            return Some(false);
        }
        let descends = depth < self.max_depth && !outcome.pruned;
        let (first, mut whole) = (self.selected.len(), outcome.selected);
        for entry in path.read_dir().into_iter().flatten().flatten() {
            let shown = shown.join(entry.file_name());
            let Ok(kind) = entry.file_type() else {
                continue;
            };
            whole &= descends && self.visit(&entry.path(), &shown, kind, depth + 1)?;
        }
        if whole && self.reach == Reach::Entry {
            self.selected
                .splice(first.., [Target::Path(path.to_owned())]);
        } else if self.selected.len() - first > MOST_NAMED && !target::exists(&path.join(".git")) {
            self.selected
                .splice(first.., [Target::Within(path.to_owned())]);
        }
        Some(whole)
    }
}

fn passes(test: &Test, path: &Path, shown: &Path, kind: FileType) -> Option<bool> {
    let matches = |pattern: &str, text: &std::ffi::OsStr, mode: Mode| {
        gix::glob::wildmatch(pattern.into(), &as_bytes(text.as_ref()), mode)
    };
    match *test {
        Test::Name(pattern, mode) => {
            let name = shown.file_name().unwrap_or(shown.as_os_str());
            Some(matches(pattern, name, mode))
        }
        Test::Path(pattern, mode) => Some(matches(pattern, shown.as_os_str(), mode)),
        Test::Type(kinds) if kind.is_dir() => Some(kinds.contains('d')),
        Test::Type(kinds) if kind.is_file() => Some(kinds.contains('f')),
        Test::Type(kinds) if kind.is_symlink() && kinds.contains('l') => Some(true),
        Test::Type(_) => None,
        // `-delete` can empty a folder before it is tested.
        Test::Empty if kind.is_dir() => path.read_dir().ok()?.next().is_none().then_some(true),
        Test::Empty => Some(path.symlink_metadata().ok()?.len() == 0),
    }
}
