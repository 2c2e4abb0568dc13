//! Chooses among the packages of a monorepo, as `--filter` and `--workspace` do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gix::glob::wildmatch;

use super::packages::Package;
use crate::model::word::is_known;
use crate::platform::paths::as_bytes;
use crate::shell::eval::State;
use crate::shell::glob;

/// With no name and no folder, it matches every package.
#[derive(Default)]
pub struct Filter {
    pub excludes: bool,
    /// `api` also stands for `@shop/api`, if that is the only such package.
    pub scope_is_optional: bool,
    name: Option<String>,
    /// A glob. One that is relative starts from the monorepo's top.
    folder: Option<PathBuf>,
    with_dependencies: bool,
    with_dependents: bool,
    without_matches: bool,
    without_dev_dependencies: bool,
    /// It may match fewer packages than it seems to, as with `[origin/main]` or a variable.
    is_unsure: bool,
}

/// Positions in the list of packages.
type Chosen = BTreeSet<usize>;

impl Filter {
    /// The notation of pnpm, which bun and turbo share: `!`, then `...` or `...^` for dependents,
    /// `NAME{FOLDER}[SINCE]` or `./FOLDER`, and `...` or `^...` for dependencies.
    pub fn parse(mut text: &str, state: &State) -> Self {
        let mut filter = Self {
            excludes: cut_start(&mut text, "!"),
            ..Self::default()
        };
        filter.with_dependencies = cut_end(&mut text, "...");
        filter.without_matches = filter.with_dependencies && cut_end(&mut text, "^");
        filter.with_dependents = cut_start(&mut text, "...");
        filter.without_matches |= filter.with_dependents && cut_start(&mut text, "^");
        if let Some((before, _)) = text.split_once('[')
            && text.ends_with(']')
        {
            filter.is_unsure = true;
            text = before.trim_end_matches("...");
        }
        // pnpm ignores the dots after `./FOLDER`, and turbo follows them.
        filter.is_unsure |= filter.with_dependencies && text.starts_with('.');
        let (name, folder) = match text.split_once('{') {
            Some((name, folder)) => (name, Some(folder.trim_end_matches('}'))),
            None if text.starts_with('.') => ("", Some(text)),
            None => (text, None),
        };
        filter.folder = folder.and_then(|it| state.path(it));
        filter.name = (!name.is_empty() && is_known(name)).then(|| name.to_owned());
        filter.is_unsure |= !is_known(name) || (folder.is_some() && filter.folder.is_none());
        filter
    }

    pub fn named(name: &str) -> Self {
        Self {
            name: is_known(name).then(|| name.to_owned()),
            is_unsure: !is_known(name),
            ..Self::default()
        }
    }

    pub fn at(folder: PathBuf) -> Self {
        Self {
            folder: Some(folder),
            ..Self::default()
        }
    }

    pub fn with_dependencies(mut self) -> Self {
        self.with_dependencies = true;
        self
    }

    pub fn only_for_production(mut self) -> Self {
        self.without_dev_dependencies = true;
        self
    }

    fn choose(&self, packages: &[Package], top: &Path) -> Chosen {
        let mut matches = self.by_name(packages);
        if let Some(pattern) = &self.folder {
            // The top's own name may hold brackets.
            let below_top =
                |path: &Path| as_bytes(path.strip_prefix(top).unwrap_or(path)).into_owned();
            let pattern = below_top(pattern);
            matches.retain(|at| {
                let folder = below_top(&packages[*at].folder);
                wildmatch(
                    pattern.as_ref(),
                    folder.as_ref(),
                    wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
                )
            });
        }
        // Settings decide whether a range without `workspace:` means the member. To miss no script,
        // it counts as a dependency when including packages, and not when excluding them.
        let needs = |one: usize, other: usize| {
            let range =
                packages[one].range_of(packages[other].name(), !self.without_dev_dependencies);
            range.is_some_and(|it| it.starts_with("workspace:") || !self.excludes)
        };
        let mut chosen = Chosen::new();
        if self.with_dependents {
            chosen = reached(&matches, packages.len(), |from, to| needs(to, from));
        }
        if self.with_dependencies {
            chosen.extend(reached(&(&matches | &chosen), packages.len(), needs));
        }
        if !self.without_matches {
            chosen.extend(matches);
        }
        chosen
    }

    fn by_name(&self, packages: &[Package]) -> Chosen {
        let matching = |pattern: &str| {
            let matches = |at: &usize| glob::matches(pattern, packages[*at].name().as_bytes());
            Chosen::from_iter((0..packages.len()).filter(matches))
        };
        let name = self.name.as_deref().unwrap_or("*");
        let exact = matching(name);
        if exact.is_empty() && self.scope_is_optional {
            let scoped = matching(&format!("@*/{name}"));
            if scoped.len() == 1 {
                return scoped;
            }
        }
        exact
    }
}

/// Applies the filters in order. If the first one excludes, it starts from all the packages.
pub fn apply(filters: &[Filter], packages: &[Package], top: &Path) -> Chosen {
    let mut chosen = Chosen::new();
    if filters.first().is_none_or(|it| it.excludes) {
        chosen.extend(0..packages.len());
    }
    for filter in filters {
        if !filter.excludes {
            chosen.extend(filter.choose(packages, top));
        } else if !filter.is_unsure {
            chosen = &chosen - &filter.choose(packages, top);
        }
    }
    chosen
}

/// All that one or more steps lead to from `start`.
fn reached(start: &Chosen, count: usize, is_step: impl Fn(usize, usize) -> bool) -> Chosen {
    let (mut found, mut waiting) = (Chosen::new(), Vec::from_iter(start.iter().copied()));
    while let Some(from) = waiting.pop() {
        waiting.extend((0..count).filter(|to| is_step(from, *to) && found.insert(*to)));
    }
    found
}

fn cut_start(text: &mut &str, start: &str) -> bool {
    let Some(rest) = text.strip_prefix(start) else {
        return false;
    };
    *text = rest;
    true
}

fn cut_end(text: &mut &str, end: &str) -> bool {
    let Some(rest) = text.strip_suffix(end) else {
        return false;
    };
    *text = rest;
    true
}
