//! git's pathspecs, matched against paths relative to the worktree.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gix::pathspec::Search;

use super::{Repo, as_bytes};
use crate::model::places::resolve;
use crate::platform::paths::{composed, native};

pub struct Pathspec {
    search: Search,
    /// The patterns are composed, and so is each path before it is matched.
    precomposes: bool,
}

impl Pathspec {
    /// `patterns` are relative to `dir`. None at all match everything.
    pub fn new(repo: &Repo, dir: &Path, patterns: &[String]) -> Result<Self> {
        let prefix = &*repo.as_git_reads(dir.strip_prefix(&repo.root).unwrap_or(Path::new("")));
        let parse = |text: &String| {
            let mut pattern = gix::pathspec::parse(
                &as_bytes(&composed_inside(&through_links(text, &repo.root), repo)),
                Default::default(),
            )
            .with_context(|| format!("cannot read the pathspec {text}"))?;
            ensure!(
                pattern.attributes.is_empty(),
                "cannot match the attributes in {text}"
            );
            // gix takes a pathspec that names the root for one that starts with a dot.
            if !pattern.is_excluded() && pattern.clone().normalize(prefix, &repo.root)?.is_nil() {
                pattern = gix::pathspec::parse(b":/", Default::default())?;
            }
            Ok(pattern)
        };
        let parsed = patterns.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let prefix = Some(prefix).filter(|_| !parsed.is_empty());
        Ok(Self {
            search: Search::from_specs(parsed, prefix, &repo.root)?,
            precomposes: repo.precomposes(),
        })
    }

    pub fn everything(repo: &Repo) -> Result<Self> {
        Self::new(repo, &repo.root, &[])
    }

    pub fn matches(&mut self, path: &Path, is_folder: bool) -> bool {
        let path = self.as_git_reads(path);
        let found = self.search.pattern_matching_relative_path(
            &as_bytes(&path),
            Some(is_folder),
            &mut |_, _, _, _| false,
        );
        found.is_some_and(|found| !found.is_excluded())
    }

    pub fn matches_everything(&self) -> bool {
        let is_root =
            |pattern: &gix::pathspec::Pattern| pattern.path().is_empty() && !pattern.is_excluded();
        self.search.patterns().all(is_root)
    }

    pub fn may_match_below(&self, folder: &Path) -> bool {
        self.search
            .can_match_relative_path(&as_bytes(&self.as_git_reads(folder)), Some(true))
    }

    /// What every matching path starts with, whichever way it is spelled.
    pub fn prefix(&self) -> &[u8] {
        let prefix = self.search.common_prefix();
        let first_accent = prefix.iter().position(|byte| !byte.is_ascii());
        match first_accent {
            Some(end) if self.precomposes => &prefix[..end],
            _ => prefix,
        }
    }

    fn as_git_reads<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        if self.precomposes {
            composed(path)
        } else {
            path.into()
        }
    }
}

/// git takes an absolute path that reaches the worktree through a link, such as `/tmp` on macOS.
fn through_links(pattern: &str, root: &Path) -> PathBuf {
    let path = &*native(pattern.as_ref());
    let is_root =
        |folder: &&Path| path.is_absolute() && !path.starts_with(root) && resolve(folder) == root;
    let inside = path
        .ancestors()
        .find(is_root)
        .and_then(|link| path.strip_prefix(link).ok());
    inside.map_or(path.to_owned(), |inside| root.join(inside))
}

/// The worktree's own path stays as it is, since an absolute pattern must start with it.
fn composed_inside(pattern: &Path, repo: &Repo) -> PathBuf {
    match pattern.strip_prefix(&repo.root) {
        Ok(inside) => repo.root.join(repo.as_git_reads(inside)),
        Err(_) => repo.as_git_reads(pattern).into_owned(),
    }
}
