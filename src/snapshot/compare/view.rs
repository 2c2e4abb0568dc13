//! What a look says of any path, whether it lists it or not.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use gix::ObjectId;
use gix::objs::Exists;
use gix::objs::tree::EntryKind;

use crate::git::{Repo, Repos, alternates_line};
use crate::snapshot::model::{Entry, FileChange, GitState, Group, Part, Value};
use crate::snapshot::store::mirror::Mirror;
use crate::snapshot::store::sources::Sources;
use crate::snapshot::store::vault::Vault;

pub struct View<'a> {
    /// The deepest root first.
    pub parts: Vec<PartView<'a>>,
    /// Where the entries of groups are. Sources have none.
    vault: Option<Vault>,
}

pub struct PartView<'a> {
    pub part: &'a Part,
    pub listed: HashMap<&'a Path, &'a Entry>,
    /// For a watched repository, with the tree of the commit that was checked out.
    pub git: Option<(Rc<Repo>, &'a GitState, ObjectId)>,
    _objects: Option<tempfile::TempDir>,
}

/// What was at a path.
pub struct AtPath<'a> {
    pub value: Value,
    /// None if it follows from HEAD, or from not being listed.
    pub entry: Option<&'a Entry>,
}

impl AtPath<'_> {
    /// `listed_later` is the later look's entry, if it has one.
    pub fn change_to(self, file: &Path, after: Value, listed_later: Option<&Entry>) -> FileChange {
        FileChange {
            checkout_of: self
                .entry
                .and_then(|it| it.clean)
                .filter(|_| self.value.blob().is_none()),
            ignored: self.entry.or(listed_later).is_some_and(|it| it.ignored),
            ..FileChange::new(file.to_owned(), self.value, after)
        }
    }

    pub fn is_clean(&self) -> bool {
        self.entry.is_none_or(|entry| entry.clean.is_some())
    }
}

impl<'a> View<'a> {
    /// It reads the objects that the repository has since lost from the mirror.
    pub fn of_the_past(
        parts: impl Iterator<Item = &'a Part>,
        vault: &Vault,
        repos: &Repos,
    ) -> Result<Self> {
        Self::new(
            parts.map(|part| PartView::new(part, Some(vault), repos)),
            Some(vault),
        )
    }

    pub fn of_the_present(parts: &'a [Part], vault: &Vault, repos: &Repos) -> Result<Self> {
        Self::new(
            parts.iter().map(|part| PartView::new(part, None, repos)),
            Some(vault),
        )
    }

    /// It leaves out the parts whose repositories are gone.
    pub fn of_sources(sources: &'a Sources) -> Result<Self> {
        let standing = sources
            .parts
            .iter()
            .filter(|it| it.git.is_none() || sources.git(it).is_some());
        Self::new(
            standing.map(|part| {
                let mut view = PartView::without_git(part);
                if let Some((source, state)) = sources.at(&part.root).zip(part.git.as_ref()) {
                    view.git = Some((
                        source.repo.clone(),
                        state,
                        source.repo.trees.of_commit(state.head_commit)?,
                    ));
                }
                Ok(view)
            }),
            None,
        )
    }

    fn new(
        parts: impl Iterator<Item = Result<PartView<'a>>>,
        vault: Option<&Vault>,
    ) -> Result<Self> {
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        parts.sort_by(|a, b| b.part.root.cmp(&a.part.root));
        Ok(Self {
            parts,
            vault: vault.cloned(),
        })
    }

    pub fn entries_of(&self, group: &'a Group) -> Result<&'a [Entry]> {
        self.vault
            .as_ref()
            .context("its files were not read")?
            .entries_of(group)
    }

    /// What one of its parts lists at a path, by itself or in a group.
    pub fn entry(&self, view: &PartView<'a>, path: &Path) -> Result<Option<&'a Entry>> {
        match (
            view.listed.get(path),
            Group::spanning(&view.part.groups, path),
        ) {
            (None, Some(group)) => {
                let entries = self.entries_of(group)?;
                let at = entries.binary_search_by(|it| it.path.as_path().cmp(path));
                Ok(at.ok().map(|at| &entries[at]))
            }
            (listed, _) => Ok(listed.copied()),
        }
    }

    /// It reads every group.
    pub fn entries(&self) -> Result<impl Iterator<Item = &'a Entry>> {
        let mut lists = Vec::new();
        for PartView { part, .. } in &self.parts {
            lists.push(&part.files[..]);
            for group in &part.groups {
                lists.push(self.entries_of(group)?);
            }
        }
        Ok(lists.into_iter().flatten())
    }

    /// The repositories that both looks watched.
    pub fn pairs_with<'b>(
        &self,
        later: &'b View<'b>,
    ) -> impl Iterator<Item = (&PartView<'a>, &'b PartView<'b>)> {
        let with_git = self.parts.iter().filter(|view| view.git.is_some());
        with_git.filter_map(|view| {
            Some((
                view,
                later
                    .at_root(&view.part.root)
                    .filter(|it| it.git.is_some())?,
            ))
        })
    }

    pub fn at_root(&self, root: &Path) -> Option<&PartView<'a>> {
        self.parts.iter().find(|view| view.part.root == root)
    }

    /// The innermost watched part that a file is in, and its path there.
    pub fn holder<'p>(&self, file: &'p Path) -> Option<(&PartView<'a>, &'p Path)> {
        self.around(file).find(|(view, _)| view.part.is_watched)
    }

    fn around<'p>(&self, file: &'p Path) -> impl Iterator<Item = (&PartView<'a>, &'p Path)> {
        self.parts
            .iter()
            .filter_map(move |view| Some((view, file.strip_prefix(&view.part.root).ok()?)))
    }

    /// None if the look cannot tell.
    pub fn at(&self, file: &Path) -> Result<Option<AtPath<'a>>> {
        for (view, path) in self.around(file) {
            if let Some(entry) = self.entry(view, path)? {
                return Ok(Some(AtPath {
                    value: entry.value.clone(),
                    entry: Some(entry),
                }));
            }
        }
        let implied = self
            .holder(file)
            .map(|(view, path)| view.implied(path))
            .transpose()?;
        Ok(implied.flatten().map(|value| AtPath { value, entry: None }))
    }
}

impl<'a> PartView<'a> {
    fn without_git(part: &'a Part) -> Self {
        Self {
            part,
            listed: part
                .files
                .iter()
                .map(|entry| (entry.path.as_path(), entry))
                .collect(),
            git: None,
            _objects: None,
        }
    }

    fn new(part: &'a Part, vault: Option<&Vault>, repos: &Repos) -> Result<Self> {
        let mut view = Self::without_git(part);
        let Some((state, mirrored)) = part.git.as_ref().zip(part.mirrored_as.as_ref()) else {
            return Ok(view);
        };
        let Some(mut repo) = repos.containing(&part.root)? else {
            return Ok(view);
        };
        if let Some(vault) = vault.filter(|_| lacks_objects(&repo, state)) {
            let store = tempfile::tempdir_in(vault.staging())?;
            let folders = [
                &repo.common_dir,
                &Mirror::of(vault, &mirrored.common_dir).git_dir(),
            ];
            let lines = folders.map(|folder| alternates_line(&folder.join("objects")));
            fs::create_dir(store.path().join("info"))?;
            fs::write(store.path().join("info/alternates"), lines.concat())?;
            let mut with_mirror = Repo::at(&part.root)?;
            with_mirror.read_objects_from(gix::odb::at(store.path(), repo.hash())?);
            repo = Rc::new(with_mirror);
            view._objects = Some(store);
        }
        let tree = repo.trees.of_commit(state.head_commit)?;
        view.git = Some((repo, state, tree));
        Ok(view)
    }

    /// A look lists a folder that is empty, so one with nothing left in it was not there.
    fn is_deleted_folder(&self, path: &Path, repo: &Repo, tree: ObjectId) -> Result<bool> {
        let mut below = self.part.at_and_below(path).peekable();
        Ok(below.peek().is_some()
            && below.all(|entry| entry.value == Value::Absent)
            && !self
                .part
                .gaps
                .iter()
                .any(|gap| gap.path.starts_with(path) || path.starts_with(&gap.path))
            && repo
                .trees
                .leaves(tree, path)?
                .iter()
                .all(|(file, _)| self.listed.contains_key(file.as_path())))
    }

    fn implied(&self, path: &Path) -> Result<Option<Value>> {
        if self.part.hides_committed(path) || path.starts_with(".git") || path == Path::new("") {
            return Ok(None);
        }
        if let Some((repo, state, tree)) = &self.git
            && let Some(leaf) = repo.trees.leaf(*tree, path)?
        {
            return Ok(match leaf.kind {
                EntryKind::Commit => None,
                EntryKind::Tree if self.is_deleted_folder(path, repo, *tree)? => {
                    Some(Value::Absent)
                }
                _ => Some(state.value_of(leaf, repo)?),
            });
        }
        if self.part.is_in_gap(path) {
            return Ok(None);
        }
        // A folder that only the index tracks is not listed, but its files are.
        if self
            .part
            .at_and_below(path)
            .any(|entry| entry.value != Value::Absent)
        {
            return Ok(Some(self.part.usual_folder()));
        }
        Ok(self.part.has_all_untracked().then_some(Value::Absent))
    }
}

fn lacks_objects(repo: &Repo, state: &GitState) -> bool {
    let now = repo.refs().map(|refs| refs.tips()).unwrap_or_default();
    let staged = state
        .index
        .values()
        .flatten()
        .filter_map(|stage| stage.blob());
    (state.tips().filter(|tip| !now.contains(tip)).chain(staged))
        .any(|id| !repo.objects.exists(&id))
}
