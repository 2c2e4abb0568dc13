//! What only some tips keep alive.

use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use gix::objs::{Find, FindExt, Kind};

use super::Repo;
use super::reach::Reach;
use crate::platform::OrLog;

pub struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub time: i64,
}

/// Where an object leads once its tags are taken off.
pub struct Peeled {
    pub tags: Vec<ObjectId>,
    pub kind: Kind,
    pub id: ObjectId,
}

impl Repo {
    /// None for any other object, and for one that is missing.
    pub fn small_blob(&self, id: ObjectId, most_bytes: u64) -> Option<Vec<u8>> {
        let header = gix::objs::FindHeader::try_header(&self.objects, &id).ok()??;
        if header.kind != Kind::Blob || header.size > most_bytes {
            return None;
        }
        Some(
            self.objects
                .find_blob(&id, &mut Vec::new())
                .ok()?
                .data
                .to_vec(),
        )
    }

    /// None when the object is missing, as beyond the edge of a shallow clone.
    pub fn commit(&self, id: ObjectId) -> Result<Option<Commit>> {
        let mut buffer = Vec::new();
        let Some(object) = self.objects.try_find(&id, &mut buffer)? else {
            return Ok(None);
        };
        let gix::objs::ObjectRef::Commit(commit) = object.decode()? else {
            return Ok(None);
        };
        let time = commit
            .committer()
            .map_or(0, |committer| committer.seconds());
        Ok(Some(Commit {
            tree: commit.tree(),
            parents: commit.parents().collect(),
            time,
        }))
    }

    /// None when an object on the way is missing.
    pub fn peel(&self, mut id: ObjectId) -> Result<Option<Peeled>> {
        let (mut tags, mut buffer) = (Vec::new(), Vec::new());
        while let Some(object) = self.objects.try_find(&id, &mut buffer)? {
            match object.decode()? {
                gix::objs::ObjectRef::Tag(tag) => {
                    tags.push(std::mem::replace(&mut id, tag.target()))
                }
                _ => {
                    return Ok(Some(Peeled {
                        tags,
                        kind: object.kind,
                        id,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// The commits that `tips` reach and `others` do not. Skewed dates can add some, never drop one.
    pub fn commits_only_on(
        &self,
        tips: &BTreeSet<ObjectId>,
        others: &BTreeSet<ObjectId>,
    ) -> Result<Vec<ObjectId>> {
        if tips.is_subset(others) {
            return Ok(Vec::new());
        }
        let mut walk = Painting {
            repo: self,
            queue: BinaryHeap::new(),
            is_shared: HashMap::new(),
            exclusive_queued: 0,
        };
        for (ids, is_shared) in [(others, true), (tips, false)] {
            for id in ids {
                if let Some(peeled) = self.peel(*id)? {
                    walk.paint(peeled.id, is_shared)?;
                }
            }
        }
        // Commits of one second come in any order, so go on to the end of the oldest one's second.
        let mut oldest_exclusive = i64::MAX;
        while let Some((time, is_shared, parents)) = walk.queue.pop() {
            if !is_shared {
                walk.exclusive_queued -= 1;
                oldest_exclusive = oldest_exclusive.min(time);
            } else if walk.exclusive_queued == 0 && time < oldest_exclusive {
                break;
            }
            for parent in parents {
                walk.paint(parent, is_shared)?;
            }
        }
        Ok(walk
            .is_shared
            .into_iter()
            .filter_map(|(id, is_shared)| (!is_shared).then_some(id))
            .collect())
    }

    /// The tags, commits, trees and blobs that would go if `tips` went and `others` stayed.
    pub fn objects_only_on(
        &self,
        tips: &BTreeSet<ObjectId>,
        others: &BTreeSet<ObjectId>,
    ) -> Result<BTreeSet<ObjectId>> {
        let mut found = BTreeSet::new();
        for tip in tips.difference(others) {
            let Some(peeled) = self.peel(*tip)? else {
                continue;
            };
            found.extend(peeled.tags);
            match peeled.kind {
                Kind::Tree => self.add_new_in_tree(peeled.id, self.trees.empty(), &mut found)?,
                Kind::Blob => found.extend([peeled.id]),
                Kind::Commit | Kind::Tag => {}
            }
        }
        for id in self.commits_only_on(tips, others)? {
            let Some(commit) = self.commit(id)? else {
                continue;
            };
            let parent = commit
                .parents
                .first()
                .map(|id| self.commit(*id))
                .transpose()?
                .flatten();
            self.add_new_in_tree(
                commit.tree,
                parent.map_or(self.trees.empty(), |parent| parent.tree),
                &mut found,
            )?;
            found.insert(id);
        }
        Ok(found)
    }

    /// Adds `tree`, and what it has that `base` does not have at the same path.
    pub fn add_new_in_tree(
        &self,
        tree: ObjectId,
        base: ObjectId,
        found: &mut BTreeSet<ObjectId>,
    ) -> Result<()> {
        found.insert(tree);
        let before = self.trees.list(base)?;
        for (name, leaf) in self
            .trees
            .list(tree)?
            .iter()
            .filter(|(name, leaf)| before.get(*name) != Some(leaf))
        {
            if leaf.is_tree() {
                let base = before.get(name).filter(|old| old.is_tree());
                self.add_new_in_tree(
                    leaf.id,
                    base.map_or(self.trees.empty(), |old| old.id),
                    found,
                )?;
            } else if leaf.kind != EntryKind::Commit {
                found.insert(leaf.id);
            }
        }
        Ok(())
    }

    /// Removes from `blobs` those that the history of `tips` holds, searching until `deadline`.
    pub fn discard_reachable(
        &self,
        blobs: &mut HashSet<ObjectId>,
        tips: &BTreeSet<ObjectId>,
        deadline: Instant,
    ) -> Result<()> {
        let mut reach = Reach::new(self, std::mem::take(blobs), Some(deadline));
        // Damage ends the search as the deadline does.
        reach.from(tips.iter().copied()).or_log();
        *blobs = reach.sought;
        Ok(())
    }
}

/// A walk from newest to oldest that marks each commit as shared or exclusive.
struct Painting<'a> {
    repo: &'a Repo,
    /// A commit's time, mark and parents.
    queue: BinaryHeap<(i64, bool, Vec<ObjectId>)>,
    is_shared: HashMap<ObjectId, bool>,
    exclusive_queued: usize,
}

impl Painting<'_> {
    fn paint(&mut self, id: ObjectId, is_shared: bool) -> Result<()> {
        let is_news = self
            .is_shared
            .get(&id)
            .is_none_or(|was_shared| is_shared && !was_shared);
        if is_news && let Some(commit) = self.repo.commit(id)? {
            self.is_shared.insert(id, is_shared);
            self.exclusive_queued += usize::from(!is_shared);
            self.queue.push((commit.time, is_shared, commit.parents));
        }
        Ok(())
    }
}
