//! Where the files that earlier commands of a call move or link into place are now.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::changes::{Change, How};
use super::command::Command;
use super::files::copy;
use super::find::Search;
use super::target::{self, Reach, Target};
use crate::places::resolve;
use crate::shell::{self, Origin, Word};
use crate::stake::Stake;

/// How many moves one call may look through, over all its commands.
const MAX_FOLLOWED: usize = 20_000;

#[derive(Debug, Default)]
pub struct Arrivals {
    /// What was moved, by where it went.
    moves: BTreeMap<PathBuf, Vec<Target>>,
    /// Where each new symlink leads.
    links: BTreeMap<PathBuf, PathBuf>,
    followed: Cell<usize>,
}

impl Arrivals {
    pub fn note(&mut self, command: &Command) {
        for change in &command.changes {
            let to = match &change.how {
                How::MoveTo(Target::Path(to) | Target::Within(to)) => to.clone(),
                How::MoveTo(Target::Unknown {
                    prefix: Some(prefix),
                    ..
                }) => prefix.into(),
                _ => continue,
            };
            let origins = self.moves.entry(to).or_default();
            origins.push(change.target.clone());
        }
        if command.name == "ln"
            && command.has("symbolic")
            && let Some((_, sources)) = copy::arguments(command)
        {
            for (source, change) in sources.iter().zip(&command.changes) {
                let link = change.target.path().filter(|_| target::is_known(source));
                if let Some((link, folder)) = link.and_then(|it| Some((it, it.parent()?))) {
                    let leads_to = resolve(&folder.join(target::path_of(source)));
                    self.links.insert(link.to_owned(), leads_to);
                }
            }
        }
    }

    /// What a command that empties `folder` also takes, because it will have been moved there.
    pub fn stakes_in(&self, folder: &Path) -> Vec<Stake> {
        let origins = self.origins(folder).into_iter();
        origins.filter_map(Target::into_stake).collect()
    }

    /// The same changes, to the files that will have arrived where `command` makes `changes`.
    pub fn reached_by(&self, command: &Command, changes: &[Change]) -> Vec<Change> {
        if self.moves.is_empty() && self.links.is_empty() {
            return Vec::new();
        }
        let mut reached = Vec::new();
        let mut add = |how: &How, targets: Vec<Target>| {
            reached.extend(targets.into_iter().map(|target| Change {
                how: how.clone(),
                word: target::word(&target.path().unwrap_or(Path::new("")).to_string_lossy()),
                target,
            }));
        };
        let mut globs = BTreeSet::new();
        for change in changes.iter().filter(|change| change.how != How::Alter) {
            if let Some(path) = change.target.path() {
                add(&change.how, self.origins(path));
                add(&change.how, self.through_link(change, path));
            }
            if let (Origin::Glob(glob), Some(dir)) = (&change.word.origin, &command.dir)
                && globs.insert(glob)
            {
                add(&change.how, self.matching(&resolve(&dir.join(glob))));
            }
        }
        for root in roots_deleted_in(command) {
            add(&How::Delete, self.origins(&root));
        }
        reached
    }

    /// What will have been moved to `path`, into it, or around it.
    fn origins(&self, path: &Path) -> Vec<Target> {
        let inside = self.moves.range(path.to_owned()..);
        let inside = inside.take_while(|(to, _)| to.starts_with(path));
        let inside = inside.flat_map(|(_, from)| from).cloned();
        let around = path.ancestors().skip(1).flat_map(|above| {
            let rest = path.strip_prefix(above).unwrap_or(path);
            self.moves
                .get(above)
                .into_iter()
                .flatten()
                .map(move |from| match from {
                    Target::Path(from) => Target::Path(from.join(rest)),
                    other => other.clone(),
                })
        });
        self.follow(inside.chain(around).map(Some))
    }

    /// The distinct origins among `steps`. Past the limit, where things came from is unknown.
    fn follow(&self, steps: impl Iterator<Item = Option<Target>>) -> Vec<Target> {
        let mut origins = BTreeSet::new();
        for origin in steps {
            if self.followed.replace(self.followed.get() + 1) >= MAX_FOLLOWED {
                let cause = "too many files are moved to follow: split the command up".to_owned();
                return vec![Target::Unknown {
                    cause,
                    prefix: None,
                }];
            }
            origins.extend(origin);
        }
        origins.into_iter().collect()
    }

    /// A glob is expanded against the disk, where what is yet to be moved does not match.
    fn matching(&self, glob: &Path) -> Vec<Target> {
        let matches = |to: &Path| {
            glob.iter().zip(to).all(|(pattern, name)| {
                shell::glob::matches(pattern.as_encoded_bytes(), name.as_encoded_bytes())
            })
        };
        self.follow(self.moves.iter().flat_map(|(to, from)| {
            let is_match = matches(to);
            from.iter().map(move |from| is_match.then(|| from.clone()))
        }))
    }

    fn through_link(&self, change: &Change, path: &Path) -> Vec<Target> {
        let follows_last = change.how == How::Overwrite || change.word.text.ends_with('/');
        let links = path.ancestors().skip(usize::from(!follows_last));
        let behind = links.filter_map(|link| {
            let rest = path.strip_prefix(link).ok()?;
            Some(self.links.get(link)?.iter().chain(rest).collect())
        });
        behind.map(Target::Path).collect()
    }
}

/// The folders of a `find` whose matches the command deletes.
fn roots_deleted_in(command: &Command) -> Vec<PathBuf> {
    let Some(Origin::Found(find)) = super::files::delete::found(command).map(|it| it.origin) else {
        return Vec::new();
    };
    let search = Search::parse(&find.args);
    if search.selects_only_rebuildable() {
        return Vec::new();
    }
    let locate = |root: &Word| {
        let root = target::locate(root, find.dir.as_deref(), Reach::Entry, command.run.remote);
        root.path().map(Path::to_owned)
    };
    search.roots().iter().filter_map(locate).collect()
}
