//! A commit or a push that takes a secret value into git's history.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::FindExt;

use super::advice::{as_argument, from_here};
use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::git::trees::Leaf;
use crate::model::text::{quoted_pathspec, some_of};
use crate::model::text_file;
use crate::rules::command::Command;
use crate::rules::packs::git::unpushed_commits;
use crate::rules::risk::Risk;
use crate::secrets::mask::{Basis, Found, Masker};
use crate::secrets::variables::Name;
use crate::secrets::{has_env_format, values};

/// For all of a call. What is not read by then is taken to hold no secret.
const TIME_TO_SEARCH: Duration = Duration::from_secs(4);
const LARGEST: u64 = 32 << 20;

/// Looks for secrets that some trees do not have yet.
pub struct Search<'a> {
    command: &'a Command<'a>,
    repo: &'a Repo,
    bases: Vec<ObjectId>,
}

fn has_time(command: &Command) -> bool {
    command.call.started.elapsed() < TIME_TO_SEARCH
}

fn names_of(found: Vec<Found>) -> Option<String> {
    let names = BTreeSet::from_iter(found.into_iter().map(|it| it.label));
    (!names.is_empty()).then(|| some_of(names.into_iter()))
}

/// The names of the known values in a message or a command.
pub fn known_in(command: &Command, text: &[u8]) -> Option<String> {
    names_of(command.call.masker().unpublishable_in(text))
}

impl<'a> Search<'a> {
    /// For the next commit.
    pub fn from_head(command: &'a Command<'a>, repo: &'a Repo) -> Self {
        let parents = ["HEAD", "MERGE_HEAD"]
            .into_iter()
            .filter_map(|it| repo.revision(it));
        Self::from_parents(command, repo, parents)
    }

    fn from_parents(
        command: &'a Command<'a>,
        repo: &'a Repo,
        parents: impl Iterator<Item = ObjectId>,
    ) -> Self {
        let bases = parents
            .filter_map(|it| repo.trees.of_commit(Some(it)).ok())
            .collect();
        Self {
            command,
            repo,
            bases,
        }
    }

    pub fn on_disk(&self, inside: &Path) -> Option<String> {
        let path = self.repo.root.join(inside);
        self.new_secrets(inside, || {
            path.symlink_metadata()
                .ok()
                .filter(|it| it.is_file() && it.len() <= LARGEST)?;
            text_file::read(&path).ok()
        })
    }

    /// The first file of a tree with a new secret, and the names of those in it.
    fn in_tree(
        &self,
        tree: ObjectId,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Option<(PathBuf, String)> {
        let base = self
            .bases
            .first()
            .copied()
            .unwrap_or(self.repo.trees.empty());
        let changes = self.repo.trees.diff(base, tree).ok()?.into_iter();
        changes.filter(|it| is_wanted(&it.path)).find_map(|change| {
            let names = self.new_secrets(&change.path, || self.text_of(change.new?))?;
            Some((change.path, names))
        })
    }

    fn text_of(&self, leaf: Leaf) -> Option<String> {
        let is_readable = leaf.is_file() && has_time(self.command);
        let bytes = is_readable.then(|| self.repo.small_blob(leaf.id, LARGEST))??;
        Some(text_file::decode(&bytes).into_owned())
    }

    /// The names of the secrets in a file that none of `bases` has yet.
    fn new_secrets(&self, inside: &Path, read: impl Fn() -> Option<String>) -> Option<String> {
        let (call, path) = (self.command.call, self.repo.root.join(inside));
        let may_be_secret = call.policy.secrets.may_be_secret(&path, call.places);
        let is_worth_reading =
            has_time(self.command) && (may_be_secret || call.masker().knows_unpublishable_values());
        let new = is_worth_reading.then(read)??.into_bytes();
        let mut found = call.masker().unpublishable_in(&new);
        if call.policy.secrets.is_secret_with(&path, &new, call.places) {
            // In a secret file any setting counts. A private key does not, since projects commit keys for their tests.
            let is_sure = |it: &Found| {
                let value = new[it.range.clone()].to_str_lossy();
                let name = Name::of(&it.label);
                it.label != "private-key"
                    && !name.is_for_browsers()
                    && !values::is_stand_in(&value)
                    && (!name.is_secret_like() || values::is_surely_secret(&it.label, &value))
            };
            let is_key_file = new.contains_str("-----BEGIN") && !has_env_format(&path);
            if !is_key_file {
                found.extend(
                    Masker::find_in_file(&new, &path)
                        .into_iter()
                        .filter(is_sure),
                );
            }
        }
        found.sort_by_key(|it| &new[it.range.clone()]);
        found.dedup_by_key(|it| &new[it.range.clone()]);
        found.retain(|it| !self.is_committed(&new[it.range.clone()], it.basis, inside));
        names_of(found)
    }

    /// A plain value could be in any file by chance, so it counts only in this one.
    fn is_committed(&self, value: &[u8], basis: Basis, inside: &Path) -> bool {
        let has_it = |leaf: Leaf| {
            self.text_of(leaf)
                .is_some_and(|it| it.as_bytes().contains_str(value))
        };
        let trees = &self.repo.trees;
        self.bases.iter().any(|base| {
            let anywhere = || {
                trees
                    .leaves(*base, Path::new(""))
                    .unwrap_or_default()
                    .into_iter()
                    .any(|(_, leaf)| has_it(leaf))
            };
            trees.leaf(*base, inside).ok().flatten().is_some_and(has_it)
                || basis == Basis::KnownValue && anywhere()
        })
    }
}

pub fn check_message(command: &Command) -> Option<Risk> {
    let messages = command.options.values("message").map(|it| it.text);
    let names = messages
        .chain(command.run.stdin.as_deref())
        .find_map(|it| known_in(command, it.as_bytes()))?;
    Some(Risk::default().advising(format!("take the value of {names} out of the message")))
}

pub fn check_commit(command: &Command) -> Option<Risk> {
    let repo = command.repo().filter(|_| !command.has("dry-run"))?;
    let search = Search::from_head(command, &repo);
    let (inside, names) = from_worktree(&search).or_else(|| from_index(&search))?;
    let path = repo.root.join(&inside);
    let file = as_argument(command, &path);
    let pathspec = quoted_pathspec(&from_here(command, &path));
    let remedy = if has_env_format(&inside) {
        format!(
            "commit the other files by name, or stop tracking it with `git rm --cached {pathspec}`"
        )
    } else {
        format!(
            "have it read the variable, or leave it out with `git restore --staged {pathspec}` and no `-a`"
        )
    };
    Some(Risk::default().advising(format!("{file} holds {names}, so {remedy}")))
}

/// What `-a` or a pathspec takes.
fn from_worktree(search: &Search) -> Option<(PathBuf, String)> {
    let Search { command, repo, .. } = *search;
    let pathspecs = Vec::from_iter(command.operands().iter().map(|it| it.text.clone()));
    let mut pathspec = match (pathspecs.is_empty(), command.has("all")) {
        (true, false) => return None,
        (true, true) => Pathspec::everything(repo).ok()?,
        (false, _) => Pathspec::new(repo, command.dir.as_ref()?, &pathspecs).ok()?,
    };
    let mut paths = repo.survey_matching(&mut pathspec).ok()?;
    paths.extend(
        repo.staged()
            .ok()?
            .into_iter()
            .filter(|it| pathspec.matches(it, false)),
    );
    let steps = command.call.steps.borrow();
    paths.retain(|it| steps.untracked.around(&repo.root.join(it)).is_none() && repo.tracks(it));
    paths
        .into_iter()
        .find_map(|path| search.on_disk(&path).map(|names| (path, names)))
}

fn from_index(search: &Search) -> Option<(PathBuf, String)> {
    let Search { command, repo, .. } = *search;
    if command.has("all") || (!command.operands().is_empty() && !command.has("include")) {
        return None;
    }
    let steps = command.call.steps.borrow();
    search.in_tree(repo.index_tree().ok()?, |it| {
        steps.restaged.around(&repo.root.join(it)).is_none()
    })
}

pub fn check_push(command: &Command) -> Option<Risk> {
    let repo = command.repo()?;
    let commits = unpushed_commits(command, &repo)?.into_iter();
    commits.take_while(|_| has_time(command)).find_map(|id| {
        let commit = repo.commit(id).ok()??;
        let search = Search::from_parents(command, &repo, commit.parents.into_iter());
        let in_message = || known_in(command, repo.objects.find(&id, &mut Vec::new()).ok()?.data);
        let (place, names) = match search.in_tree(commit.tree, |_| true) {
            Some((inside, names)) => (as_argument(command, &repo.root.join(inside)), names),
            None => ("its message".to_owned(), in_message()?),
        };
        Some(Risk::default().advising(format!(
            "commit {} has {names} in {place}. Take it out of that commit, since a later one would leave it in the history, and then push in another call",
            id.to_hex_with_len(7)
        )))
    })
}
