//! What all the commands of one call share, and which of its folders are scratch space.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::paths::target::{Target, before_wildcard};
use super::steps::EarlierSteps;
use crate::config::Policy;
use crate::git::Repos;
use crate::git::facts::{self, Facts};
use crate::model::database::DatabaseWrites;
use crate::model::places::Places;
use crate::platform::paths::as_text;
use crate::secrets::mask::Masker;
use crate::shell::Invocation;

pub struct CallContext<'a> {
    pub places: &'a Places,
    pub repos: &'a Repos,
    pub policy: &'a Policy,
    /// The whole shell command. Empty for a file tool.
    pub text: &'a str,
    /// All that it runs, in order.
    pub invocations: &'a [Invocation],
    pub steps: RefCell<EarlierSteps>,
    pub database_writes: RefCell<DatabaseWrites>,
    worktrees: OnceCell<Vec<PathBuf>>,
    pub started: Instant,
}

impl<'a> CallContext<'a> {
    pub fn new(places: &'a Places, repos: &'a Repos, policy: &'a Policy, text: &'a str) -> Self {
        Self {
            places,
            repos,
            policy,
            text,
            invocations: &[],
            steps: RefCell::default(),
            database_writes: RefCell::default(),
            worktrees: OnceCell::new(),
            started: Instant::now(),
        }
    }

    pub fn masker(&self) -> &'a Masker {
        self.policy.secrets.masker(self.places)
    }

    pub fn facts(&self, dir: &Path) -> Facts {
        Facts::of(self.repos, dir)
    }

    /// Whether all that the target can be is below a temporary folder, and clear of the project,
    /// its linked worktrees and the home folder.
    pub fn is_in_scratch_space(&self, target: &Target) -> bool {
        if self.policy.strict {
            return false;
        }
        let roots = || self.places.temporary_roots();
        // `$TMPDIR` is often below `/tmp`, and other programs' files are in it.
        let below_root = |path: &Path| {
            roots().any(|root| path.starts_with(root))
                && !roots().any(|root| root.starts_with(path))
        };
        let is_clear = |path: &Path| {
            let is_in = |folder: &Path| {
                if folder == self.places.home {
                    self.places.is_at_home(path)
                } else {
                    path.starts_with(folder)
                }
            };
            !self
                .work_folders()
                .any(|folder| is_in(folder) || folder.starts_with(path))
        };
        match target {
            Target::Path(path) => below_root(path) && is_clear(path),
            Target::Within(path) => {
                (below_root(path) || self.is_temporary_root(path)) && is_clear(path)
            }
            Target::Unknown { prefix, .. } => prefix.as_ref().is_some_and(|prefix| {
                let may_name = |folder: &Path| as_text(folder).starts_with(prefix);
                below_root(prefix.as_ref())
                    && is_clear(prefix.as_ref())
                    && !self.work_folders().any(may_name)
            }),
            Target::Device(_) => false,
        }
    }

    /// Whether nothing in the target is work.
    pub fn is_scratch(&self, target: &Target) -> bool {
        self.is_in_scratch_space(target) && !self.is_given_work(target)
    }

    /// Whether an earlier step moves work to, into or around the target.
    pub fn is_given_work(&self, target: &Target) -> bool {
        target.start().is_some_and(|path| {
            self.steps
                .borrow()
                .given_work
                .overlaps(before_wildcard(path))
        })
    }

    pub fn is_temporary_root(&self, path: &Path) -> bool {
        self.places.temporary_roots().any(|root| path == root)
    }

    /// Its linked worktrees count too.
    pub fn is_in_project(&self, path: &Path) -> bool {
        let mut folders = self
            .work_folders()
            .filter(|it| *it != self.places.home || *it == self.places.project);
        folders.any(|folder| path.starts_with(folder))
    }

    /// The project, its linked worktrees and the home folder.
    pub fn work_folders(&self) -> impl Iterator<Item = &Path> {
        let places = self.places;
        let worktrees = self
            .worktrees
            .get_or_init(|| facts::sibling_worktrees(&places.project));
        let project = places.has_project().then_some(&places.project);
        let folders = project.into_iter().chain([&places.home]).chain(worktrees);
        // In a container, the working directory or home can be the root, which holds everything.
        folders
            .map(PathBuf::as_path)
            .filter(|path| path.parent().is_some())
    }
}
