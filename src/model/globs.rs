//! The config's lists of globs, which read like a `.gitignore`.

use std::path::Path;

use gix::glob::Pattern;
use gix::glob::pattern::Case;
use gix::glob::wildmatch::Mode;

use crate::platform::paths::{as_bytes, composed, root_of};

/// One list from each config file. They are matched apart, so that a project's `!` cannot take
/// back what the user listed.
#[derive(Debug, Clone, Default, Hash)]
pub struct Globs {
    lists: Vec<Vec<Glob>>,
}

#[derive(Debug, Clone, Hash)]
struct Glob {
    pattern: Pattern,
    start: Start,
}

/// The folder that a glob is relative to.
#[derive(Debug, Clone, Copy, Hash)]
enum Start {
    Project,
    Home,
    RootOrProject,
    /// A name at any depth.
    Anywhere,
}

/// One path, as seen from each folder that a glob can start in and that holds it.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    from_root: &'a Path,
    from_home: Option<&'a Path>,
    from_project: Option<&'a Path>,
    /// The whole path, unless this is one of the folders above the path that was asked about.
    asked: Option<&'a Path>,
}

impl Globs {
    pub fn add_list<'a>(&mut self, globs: impl IntoIterator<Item = &'a str>) {
        let list: Vec<_> = globs.into_iter().filter_map(Glob::parse).collect();
        if !list.is_empty() {
            self.lists.push(list);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    /// The last glob that matches decides, and a folder that is covered covers all that is in it.
    pub fn covers(&self, path: &Path, project: &Path, home: &Path) -> bool {
        if self.is_empty() {
            return false;
        }
        let candidate = Candidate {
            from_root: path.strip_prefix(root_of(path)).unwrap_or(path),
            from_home: path.strip_prefix(home).ok(),
            from_project: path.strip_prefix(project).ok(),
            asked: Some(path),
        };
        std::iter::successors(Some(candidate), Candidate::parent).any(|candidate| {
            self.lists.iter().any(|list| {
                let last = list.iter().rfind(|glob| glob.matches(&candidate));
                last.is_some_and(|glob| !glob.pattern.is_negative())
            })
        })
    }
}

impl Glob {
    fn parse(text: &str) -> Option<Self> {
        let (negation, text) = text.strip_prefix('!').map_or(("", text), |it| ("!", it));
        let (start, anchor, text) = if let Some(rest) = text.strip_prefix("~/") {
            (Start::Home, "/", rest)
        } else if let Some(rest) = text.strip_prefix('/') {
            (Start::RootOrProject, "/", rest)
        } else if text.trim_end_matches('/').contains('/') && !text.starts_with("**/") {
            (Start::Project, "/", text.trim_start_matches("./"))
        } else {
            (Start::Anywhere, "", text)
        };
        let text = format!("{negation}{anchor}{}", composed(text.as_ref()).display());
        let pattern = Pattern::from_bytes(text.as_bytes())?;
        Some(Self { pattern, start })
    }

    fn matches(&self, candidate: &Candidate) -> bool {
        let matches = |relative: Option<&Path>| {
            relative.is_some_and(|relative| self.matches_relative(relative, candidate.asked))
        };
        match self.start {
            Start::Project => matches(candidate.from_project),
            Start::Home => matches(candidate.from_home),
            Start::RootOrProject => {
                matches(Some(candidate.from_root)) || matches(candidate.from_project)
            }
            // The folders above the project say nothing about what is in it.
            Start::Anywhere => matches(candidate.from_project.or(Some(candidate.from_root))),
        }
    }

    fn matches_relative(&self, relative: &Path, asked: Option<&Path>) -> bool {
        let relative = composed(relative);
        let bytes = as_bytes(&relative);
        let name_start = bytes.iter().rposition(|it| *it == b'/').map(|at| at + 1);
        let matches = |is_folder| {
            let mode = Mode::NO_MATCH_SLASH_LITERAL;
            self.pattern.matches_repo_relative_path(
                &bytes,
                name_start,
                Some(is_folder),
                Case::Fold,
                mode,
            )
        };
        // Only a glob that ends in `/` asks the disk. A path that is missing stays covered.
        let is_folder = |path: &Path| {
            if self.pattern.is_negative() {
                path.is_dir()
            } else {
                !path.is_file()
            }
        };
        !bytes.is_empty() && matches(true) && (matches(false) || asked.is_none_or(is_folder))
    }
}

impl Candidate<'_> {
    /// A folder above the project or the home is the empty path from there, which no glob matches.
    fn parent(&self) -> Option<Self> {
        Some(Self {
            from_root: self.from_root.parent()?,
            from_home: self.from_home.map(|it| it.parent().unwrap_or(it)),
            from_project: self.from_project.map(|it| it.parent().unwrap_or(it)),
            asked: None,
        })
    }
}
