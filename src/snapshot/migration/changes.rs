//! What the calls and the restores of formats 1 and 2 changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use serde_with::serde_as;

use crate::git::refs::{StashEntry, Target};
use crate::git::{Digest, Repo};
use crate::model::encoding::Text;
use crate::platform::disk::Stat;
use crate::snapshot::model::{
    Change, Changes, Content, FileChange, GitChange, GitState, Part, Seen, Stage, Value,
    WholeStake, has_stash, parse,
};

#[derive(Deserialize)]
struct FirstLine {
    git: Vec<OldGitChange>,
}

/// Each pair is before and after.
#[serde_as]
#[derive(Deserialize)]
struct OldGitChange {
    #[serde_as(as = "Text")]
    root: PathBuf,
    head: [Target; 2],
    head_commit: [Option<String>; 2],
    lost_head: bool,
    refs: Vec<RefChange>,
    stash: [Vec<StashEntry>; 2],
    lost_stash: usize,
    index: Vec<IndexChange>,
}

#[serde_as]
#[derive(Deserialize)]
struct RefChange {
    #[serde_as(as = "Text")]
    name: BString,
    before: Option<Target>,
    after: Option<Target>,
    lost: bool,
}

#[serde_as]
#[derive(Deserialize)]
struct IndexChange {
    #[serde_as(as = "Text")]
    path: PathBuf,
    before: Vec<Stage>,
    after: Vec<Stage>,
    follows_head: bool,
}

pub fn of_call(text: &[u8], before: &[Part], after: &[&Part]) -> Result<Changes> {
    let mut lines = text.lines();
    let first_line: FirstLine = parse(lines.next().unwrap_or_default())?;
    let mut changes = Changes::default();
    for line in lines {
        let mut change: Json = parse(line)?;
        if change.is_object() && change["after"].is_null() {
            change["after"] = json!({ "type": "unknown" });
        }
        let mut change = FileChange::deserialize(change)?;
        // The vault's copy outlasts a ref's.
        if let Some(entry) = before.iter().find_map(|part| {
            let entry = part.entry(change.path.strip_prefix(&part.root).ok()?)?;
            let id = part.stakes.in_ref.get(&entry.value.in_vault()?)?;
            (change.before.blob() == Some(*id)).then_some(entry)
        }) {
            change.before = entry.value.clone();
        }
        changes.files.push(change);
    }
    for old in first_line.git {
        let ([head, head_after], [stash, stash_after]) = (old.head, old.stash);
        let refs = old.refs.into_iter().map(|it| {
            (
                it.name,
                Change {
                    lost: it.lost,
                    ..Change::new(it.before, it.after)
                },
            )
        });
        let index = old.index.into_iter().map(|it| {
            (
                it.path,
                Change {
                    follows_head: it.follows_head,
                    ..Change::new(it.before, it.after)
                },
            )
        });
        let mut change = GitChange {
            head: Change::between(head, head_after).map(|it| Change {
                lost: old.lost_head,
                ..it
            }),
            has_other_commit: old.head_commit[0] != old.head_commit[1],
            refs: refs.collect(),
            stash: Change::between(stash, stash_after),
            lost_stashes: old.lost_stash,
            index: index.collect(),
            ..GitChange::at(&old.root)
        };
        let was = before.iter().find(|it| it.root == old.root);
        let is = after.iter().find(|it| it.root == old.root);
        if let Some(was) = was.and_then(|part| part.git.as_ref())
            && let Some(is) = is.and_then(|part| part.git.as_ref())
        {
            change.add_what_goes_along(was, is);
        }
        changes.git.push(change);
    }
    Ok(changes)
}

/// A restore kept only the hashes of what it wrote, so what it left is known where that is still in place.
pub fn of_restore(parts: &[Part], written: &HashSet<String>) -> Changes {
    let mut changes = Changes::default();
    for part in parts {
        for entry in &part.files {
            let file = part.locate(&entry.path);
            let after = left_at(&file, written).unwrap_or(Value::Unknown);
            changes
                .files
                .push(FileChange::new(file, entry.value.clone(), after));
        }
        changes.git.extend(
            part.git
                .iter()
                .map(|state| of_repository(part, state, written)),
        );
    }
    changes.files.sort_by(|a, b| a.path.cmp(&b.path));
    changes
}

fn left_at(file: &Path, written: &HashSet<String>) -> Option<Value> {
    let stat = Stat::of(file)
        .ok()?
        .filter(|it| it.is_file() || it.is_link())?;
    let is_written = |digest: &Digest| {
        written.contains(&digest.vault.to_string())
            || digest
                .git
                .is_some_and(|id| written.contains(&id.to_string()))
    };
    let kinds = [gix::hash::Kind::Sha1, gix::hash::Kind::Sha256].into_iter();
    let digest = kinds
        .filter_map(|kind| Digest::of(file, &stat, Some(kind)).ok())
        .find(is_written)?;
    Some(if stat.is_link() {
        Value::Link {
            target: file.read_link().ok()?,
        }
    } else {
        Value::File {
            mode: stat.mode,
            content: Content::Vault(digest.vault),
        }
    })
}

fn of_repository(part: &Part, state: &GitState, written: &HashSet<String>) -> GitChange {
    let mut change = GitChange::at_stake(&part.root, state, &part.stakes);
    let Ok(repo) = Repo::at(&part.root) else {
        return change;
    };
    let Ok(now) = repo.refs() else { return change };
    let is_written = |id: ObjectId| written.contains(&id.to_string());
    for (name, moved) in &mut change.refs {
        if let Some(target) = now
            .named
            .get(name)
            .filter(|it| it.object().is_some_and(is_written))
        {
            moved.after = Seen::Is(Some(target.clone()));
        }
    }
    if let Some(head) = &mut change.head
        && now.head.object().is_some_and(is_written)
    {
        head.after = Seen::Is(now.head.clone());
    }
    for (path, staged) in &mut change.index {
        let stages = Stage::all_of(repo.stages(path).unwrap_or_default());
        if stages.iter().all(|stage| is_written(stage.id)) {
            staged.after = Seen::Is(stages);
        }
    }
    if part.stakes.has(WholeStake::Stash) {
        let made = now
            .stash
            .iter()
            .filter(|it| is_written(it.id) && !has_stash(&state.stash, it));
        change.stash = Some(Change::new(state.stash.clone(), made.cloned().collect()));
    }
    change
}
