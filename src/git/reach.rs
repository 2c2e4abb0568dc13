//! What a repository keeps alive, as `git gc` would find it.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::time::Instant;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::{Find, FindHeader, Kind, ObjectRef};

use super::Repo;
use crate::platform::disk::{self, if_present};

/// What the refs, reflogs, index and operation of each worktree name, apart from guard's own refs.
pub fn roots(repo: &Repo) -> Result<Vec<ObjectId>> {
    let linked = disk::children(&repo.common_dir.join("worktrees"))?;
    let mut roots = Vec::new();
    for git_dir in linked.into_iter().chain([repo.common_dir.clone()]) {
        let worktree = Repo::at(&git_dir)?;
        roots.extend(worktree.read_refs()?.tips());
        let index = worktree.read_index()?;
        roots.extend(index.entries().iter().map(|entry| entry.id));
        let mut cached = Vec::from_iter(index.tree());
        while let Some(tree) = cached.pop() {
            roots.push(tree.id);
            cached.extend(&tree.children);
        }
        let mut add_ids = |text: &[u8]| {
            roots.extend(
                text.fields()
                    .filter_map(|word| ObjectId::from_hex(word).ok()),
            );
        };
        if repo.is_reftable() {
            add_ids(&worktree.run_git(["rev-list", "--no-walk", "--reflog"])?);
        }
        for name in disk::list(&git_dir)? {
            let text = name.to_string_lossy();
            // Such as ORIG_HEAD, FETCH_HEAD and AUTO_MERGE.
            let is_root_ref = text.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
            if is_root_ref
                || ["logs", "rebase-merge", "rebase-apply", "sequencer"].contains(&&*text)
            {
                for (file, _) in disk::walk(&git_dir.join(&name))?
                    .iter()
                    .filter(|(_, stat)| stat.is_file())
                {
                    add_ids(&if_present(fs::read(file))?.unwrap_or_default());
                }
            }
        }
    }
    roots.retain(|id| id.kind() == repo.hash() && !id.is_null());
    Ok(roots)
}

/// Searches history for some objects, and visits none twice however often it is asked.
pub struct Reach<'a> {
    repo: &'a Repo,
    /// Those not found so far.
    pub sought: HashSet<ObjectId>,
    seen: HashSet<ObjectId>,
    deadline: Option<Instant>,
}

impl<'a> Reach<'a> {
    pub fn new(repo: &'a Repo, sought: HashSet<ObjectId>, deadline: Option<Instant>) -> Self {
        Self {
            repo,
            sought,
            seen: HashSet::new(),
            deadline,
        }
    }

    /// The sought objects that `roots` reach and no earlier ones did, each before those that it
    /// leads to. None if time ran out.
    pub fn from(
        &mut self,
        roots: impl IntoIterator<Item = ObjectId>,
    ) -> Result<Option<Vec<ObjectId>>> {
        let objects = &self.repo.objects;
        // Trees go first and parents last, so that recent history is searched before old.
        let mut queue: VecDeque<_> = roots.into_iter().map(|id| (id, None)).collect();
        let (mut found, mut buffer) = (Vec::new(), Vec::new());
        while let Some((id, kind)) = queue.pop_front().filter(|_| !self.sought.is_empty()) {
            if !self.seen.insert(id) {
                continue;
            }
            found.extend(self.sought.take(&id));
            let kind = match kind {
                Some(kind) => Some(kind),
                None => objects.try_header(&id)?.map(|header| header.kind),
            };
            if kind.is_none_or(|kind| kind == Kind::Blob) {
                continue;
            }
            if self
                .deadline
                .is_some_and(|deadline| Instant::now() > deadline)
            {
                return Ok(None);
            }
            // A shallow or partial clone lacks some.
            match objects
                .try_find(&id, &mut buffer)?
                .map(|it| it.decode())
                .transpose()?
            {
                Some(ObjectRef::Commit(commit)) => {
                    queue.extend(commit.parents().map(|id| (id, Some(Kind::Commit))));
                    queue.push_front((commit.tree(), Some(Kind::Tree)));
                }
                Some(ObjectRef::Tag(tag)) => queue.push_back((tag.target(), None)),
                Some(ObjectRef::Tree(tree)) => {
                    for entry in tree.entries.iter().filter(|entry| !entry.mode.is_commit()) {
                        let id = entry.oid.to_owned();
                        if entry.mode.is_tree() {
                            queue.push_front((id, Some(Kind::Tree)))
                        } else {
                            found.extend(self.sought.take(&id))
                        }
                    }
                }
                Some(ObjectRef::Blob(_)) | None => {}
            }
        }
        Ok(Some(found))
    }
}
