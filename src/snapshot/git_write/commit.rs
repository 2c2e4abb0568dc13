//! A snapshot as the commit at `refs/guard/<id>`.
//!
//! Its tree is the worktree. Its parents are HEAD, the index, the stash entries, the tips at stake,
//! and last a commit with the manifest and the objects that no parent can hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::objs::tree::EntryKind;
use gix::objs::{Exists, FindExt, Kind, WriteTo};

use super::portable;
use super::ref_pack::RefPack;
use crate::git::refs::GUARD_REFS;
use crate::git::trees::Leaf;
use crate::git::{Repo, as_bytes};
use crate::snapshot::model::{Content, GitState, Operation, Part, Value};

const TITLE: &str = "guard snapshot";
const MANIFEST: &str = "manifest.jsonl";
/// No parent or tree entry can hold a tag object, so its text is kept as a blob in this folder.
const TAGS: &str = "tags";

/// Adds the commit and all that it needs to `pack`. `in_tree` are the files whose content may be seen.
pub fn write(
    repo: &Repo,
    operation: &Operation,
    part: &Part,
    in_tree: &BTreeSet<PathBuf>,
    tips: &[ObjectId],
    pack: &RefPack,
) -> Result<ObjectId> {
    let part = &portable::with_blobs(part);
    let state = part
        .git
        .as_ref()
        .context("a snapshot with a ref has git's state")?;

    let writer = Writer {
        repo,
        operation,
        pack,
    };
    let mut parents = Vec::from_iter(state.head_commit);
    parents.push(writer.commit(
        repo.index_tree()?,
        &parents,
        "Index of guard snapshot",
        Vec::new(),
    )?);

    let mut extras = writer.loose_blobs(state);
    for tip in part.stakes.tips(state).chain(tips.iter().copied()) {
        let Some(peeled) = repo.peel(tip)? else {
            continue;
        };
        for tag in peeled.tags {
            let id = pack
                .writer
                .add(Kind::Blob, repo.objects.find(&tag, &mut Vec::new())?.data)?;
            extras.insert(format!("{TAGS}/{tag}"), blob(id));
        }
        match peeled.kind {
            Kind::Commit if parents.contains(&peeled.id) => {}
            Kind::Commit => parents.push(peeled.id),
            Kind::Tree => {
                extras.insert(format!("trees/{}", peeled.id), Leaf::tree(peeled.id));
            }
            Kind::Blob | Kind::Tag => {
                extras.insert(format!("blobs/{}", peeled.id), blob(peeled.id));
            }
        }
    }
    let manifest = portable::of(operation, part, in_tree).encode()?;
    extras.insert(
        MANIFEST.to_owned(),
        blob(pack.writer.add(Kind::Blob, &manifest)?),
    );
    let extras: Vec<_> = extras
        .iter()
        .map(|(path, leaf)| (path.as_bytes(), Some(*leaf)))
        .collect();
    let extras = repo.trees.edit(repo.trees.empty(), &extras)?;
    parents.push(writer.commit(extras, &[], "Manifest of guard snapshot", Vec::new())?);

    // In the message, these would make `git reset --hard :/text` find the snapshot taken for it.
    let labels = [
        ("guard-command", &operation.command),
        ("guard-reason", &operation.reason),
    ];
    let labels = labels.into_iter().filter(|(_, text)| !text.is_empty());
    let labels =
        labels.map(|(name, text)| (name.into(), crate::model::text::printable(text).into()));
    writer.commit(
        writer.worktree(part, in_tree)?,
        &parents,
        TITLE,
        labels.collect(),
    )
}

fn blob(id: ObjectId) -> Leaf {
    Leaf {
        kind: EntryKind::Blob,
        id,
    }
}

struct Writer<'a> {
    repo: &'a Repo,

    operation: &'a Operation,
    pack: &'a RefPack,
}

impl Writer<'_> {
    fn worktree(&self, part: &Part, in_tree: &BTreeSet<PathBuf>) -> Result<ObjectId> {
        let mut edits = Vec::new();
        for entry in part
            .files
            .iter()
            .filter(|entry| in_tree.contains(&entry.path))
        {
            let leaf = match &entry.value {
                Value::File {
                    mode,
                    content: Content::Git(id),
                } if mode & 0o100 == 0 => Some(blob(*id)),
                Value::File {
                    content: Content::Git(id),
                    ..
                } => Some(Leaf {
                    kind: EntryKind::BlobExecutable,
                    id: *id,
                }),
                Value::Link { target } => Some(Leaf {
                    kind: EntryKind::Link,
                    id: self.pack.writer.add(Kind::Blob, &as_bytes(target))?,
                }),
                Value::Absent => None,
                Value::Folder { .. }
                    if self
                        .repo
                        .stages(&entry.path)?
                        .iter()
                        .any(|entry| !entry.mode.is_submodule()) =>
                {
                    None
                }
                Value::File { .. } | Value::Folder { .. } | Value::Unknown => continue,
            };
            // Clean files stay as the index has them, converted or not.
            if entry.clean.is_none() || entry.clean != leaf.map(|leaf| leaf.id) {
                edits.push((as_bytes(&entry.path), leaf));
            }
        }
        let edits = Vec::from_iter(edits.iter().map(|(path, leaf)| (&path[..] as &[u8], *leaf)));
        self.repo.trees.edit(self.repo.index_tree()?, &edits)
    }

    /// Conflict stages and the files of an operation, which neither tree has.
    fn loose_blobs(&self, state: &GitState) -> BTreeMap<String, Leaf> {
        let conflicts = state
            .index
            .values()
            .flatten()
            .filter(|stage| stage.flags != 0);
        let staged = conflicts
            .filter_map(|stage| stage.blob())
            .filter(|id| self.repo.objects.exists(id));
        let in_progress = state
            .in_progress
            .iter()
            .filter_map(|entry| entry.value.blob());
        staged
            .chain(in_progress)
            .map(|id| (format!("blobs/{id}"), blob(id)))
            .collect()
    }

    fn commit(
        &self,
        tree: ObjectId,
        parents: &[ObjectId],
        title: &str,
        extra_headers: Vec<(BString, BString)>,
    ) -> Result<ObjectId> {
        let (mut new, head) = (BTreeSet::new(), self.repo.head_tree()?);
        // A new repository's HEAD has the empty tree without storing it, which `git fsck` wants.
        if tree != head || tree.is_empty_tree() {
            self.repo.add_new_in_tree(tree, head, &mut new)?;
        }
        // What was not built here is in the index, or is a file's content and already added.
        for (id, data) in self.repo.trees.built_for(tree)? {
            if new.contains(&id) {
                self.pack.add_unless_kept(id, Kind::Tree, &data)?;
            }
        }
        let commit = gix::objs::Commit {
            tree,
            parents: parents.into(),
            author: signature(self.operation.time),
            committer: signature(self.operation.time),
            encoding: None,
            message: format!("{title} {}\n", self.operation.id).into(),
            extra_headers,
        };
        let mut data = Vec::new();
        commit.write_to(&mut data)?;
        self.pack.writer.add(Kind::Commit, &data)
    }
}

/// guard signs as itself, so it needs no `user.name`.
pub fn signature(time: jiff::Timestamp) -> gix::actor::Signature {
    let time = gix::date::Time::new(time.as_second(), 0);
    gix::actor::Signature {
        name: "guard".into(),
        email: "guard@localhost".into(),
        time,
    }
}

/// The id of the snapshot, if this is the text of its commit.
pub fn snapshot_of(commit: &[u8]) -> Option<String> {
    let (_, message) = commit.split_once_str("\n\n")?;
    let id = message
        .to_str()
        .ok()?
        .strip_prefix(TITLE)?
        .strip_prefix(' ')?;
    Some(id.trim_end().to_owned())
}

/// The commit of a snapshot, if the repository has its ref.
pub fn find(repo: &Repo, id: &str) -> Option<ObjectId> {
    repo.revision(&format!("{GUARD_REFS}{id}"))
}

fn extras_of(repo: &Repo, commit: ObjectId) -> Result<ObjectId> {
    let parents = repo
        .commit(commit)?
        .context("its commit is missing")?
        .parents;
    repo.trees.of_commit(parents.last().copied())
}

pub fn manifest_text(repo: &Repo, commit: ObjectId) -> Result<Vec<u8>> {
    let leaf = repo
        .trees
        .leaf(extras_of(repo, commit)?, Path::new(MANIFEST))?;
    let leaf = leaf.context("its commit has no manifest")?;
    Ok(repo
        .objects
        .find_blob(&leaf.id, &mut Vec::new())?
        .data
        .to_vec())
}

/// The text of each tag object that a snapshot's commit keeps and the repository has lost.
pub fn lost_tags(repo: &Repo, commit: ObjectId) -> Result<Vec<Vec<u8>>> {
    let mut lost = Vec::new();
    for (_, leaf) in repo
        .trees
        .leaves(extras_of(repo, commit)?, Path::new(TAGS))?
    {
        let text = repo
            .objects
            .find_blob(&leaf.id, &mut Vec::new())?
            .data
            .to_vec();
        if !repo
            .objects
            .exists(&gix::objs::compute_hash(repo.hash(), Kind::Tag, &text)?)
        {
            lost.push(text);
        }
    }
    Ok(lost)
}
