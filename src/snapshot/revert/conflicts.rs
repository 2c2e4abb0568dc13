//! Finds what an undo would take back that may be someone else's work.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::file_plan::{Change, FilePlan};
use super::git_plan::GitPlan;
use super::sqlite;
use super::wanted::Reason;
use crate::git::index::leaf_of;
use crate::git::refs::Refs;
use crate::git::{Repo, Repos};
use crate::model::text::{count, path_from};
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{Doubt, Value, is_in_git_folder};
use crate::snapshot::store::sources::Sources;

#[derive(Default)]
pub struct Conflicts {
    pub losses: Vec<String>,
    /// What changed while a program ran whose writes guard cannot tell from a person's.
    pub unattributed: Vec<String>,
}

/// With `is_resumed`, a file may be absent because a stopped undo was about to replace it.
pub fn find(
    files: &FilePlan,
    git: &[GitPlan],
    sources: &Sources,
    project: &Path,
    is_resumed: bool,
) -> Result<Conflicts> {
    let (mut found, repos) = (Conflicts::default(), Repos::default());
    for plan in git {
        found.in_repository(plan, sources, project)?;
    }
    for (file, change) in &files.changes {
        if !change.want.value.is_file_or_link() && change.now.is_none_or(|now| now.is_folder()) {
            continue;
        }
        let name = path_from(project, file);
        match change.want.reason {
            Reason::Leftover => {}
            Reason::MakesWay if is_in_git_folder(file) || sqlite::is_index(file) => {}
            Reason::MakesWay | Reason::Implied if !change.is_as_left => {
                found.losses.push(format!("{name}, which is in the way"))
            }
            _ => {
                let is_as_left =
                    is_as_left(file, change, &repos) || (is_resumed && change.now.is_none());
                found.note(name, change.want.doubt, is_as_left);
            }
        }
    }
    Ok(found)
}

fn is_as_left(file: &Path, change: &Change, repos: &Repos) -> bool {
    let (Value::File { mode, content }, Some(now)) = (&change.want.left, change.now) else {
        return change.is_as_left;
    };
    // git may have checked the same blob out again, with other line ends.
    let is_checkout = || {
        let repo = repos.owning(file)?;
        let stages = repo.stages(file.strip_prefix(&repo.root).ok()?).ok()?;
        Some(Some(leaf_of(stages)?.id) == content.blob() && now.is_as_indexed(&stages[0].stat))
    };
    now.is_file()
        && (mode ^ now.mode) & 0o100 == 0
        && (change.is_as_left || is_checkout() == Some(true))
}

impl Conflicts {
    fn note(&mut self, name: String, doubt: Doubt, is_as_left: bool) {
        self.unattributed
            .extend(doubt.is_opaque.then(|| name.clone()));
        let cause = match doubt {
            _ if !is_as_left => "was changed since",
            Doubt {
                is_interrupted: true,
                ..
            } => "someone else changed between two calls",
            Doubt {
                is_unsure: true, ..
            } => "someone else may have changed while the call ran",
            _ => return,
        };
        self.losses.push(format!("{name}, which {cause}"));
    }

    fn in_repository(&mut self, plan: &GitPlan, sources: &Sources, project: &Path) -> Result<()> {
        let (change, now, repo) = (&plan.change, &plan.before, plan.repo(sources));
        for head in change.head.iter().filter(|it| it.before != now.head) {
            self.note("HEAD".to_owned(), head.doubt, head.ended_as(&now.head));
        }
        for (name, target, _) in plan.ref_changes() {
            let (words, moved) = (ref_name(name.as_bstr()), &change.refs[name]);
            self.note(words.clone(), moved.doubt, moved.ended_as(&target.cloned()));
            let mut others = repo
                .other_worktrees()
                .filter(|other| sources.repos().all(|it| it.git_dir != other.git_dir));
            if others.any(|other| other.is_on(name.as_bstr())) {
                self.losses
                    .push(format!("{words}, which another worktree has checked out"));
            }
        }
        for planned in &plan.index {
            if let Some(staged) = change.index.get(&planned.path) {
                let name = format!(
                    "what is staged for {}",
                    path_from(project, &change.root.join(&planned.path))
                );
                self.note(name, staged.doubt, staged.ended_as(&planned.before));
            }
        }
        for stash in change
            .stash
            .iter()
            .filter(|_| now.stash.iter().any(|it| !plan.after.stash.contains(it)))
        {
            self.note("the stash".to_owned(), stash.doubt, true);
        }
        let pushed = pushed_commits(repo, now, &plan.after)?;
        self.losses.extend((pushed > 0).then(|| {
            format!(
                "{} that a remote has, as pushed or pulled",
                count(pushed, "commit")
            )
        }));
        Ok(())
    }
}

/// How many of the commits that leave the local branches are on a remote.
fn pushed_commits(repo: &Repo, now: &Refs, undone: &Refs) -> Result<usize> {
    let tips = |refs: &Refs, prefix: &str| -> BTreeSet<_> {
        let named = refs
            .named
            .iter()
            .filter(|(name, _)| name.starts_with(prefix.as_bytes()));
        named.filter_map(|(_, target)| target.object()).collect()
    };
    let (remote, mut pushed) = (tips(now, "refs/remotes/"), BTreeSet::new());
    for (name, target) in now
        .named
        .iter()
        .filter(|(name, target)| undone.named.get(*name) != Some(target))
    {
        let tip = BTreeSet::from_iter(target.object());
        let mut lasting = match undone.named.get(name) {
            Some(before) => BTreeSet::from_iter(before.object()),
            None => tips(undone, "refs/heads/"),
        };
        let dropped = BTreeSet::from_iter(repo.commits_only_on(&tip, &lasting)?);
        lasting.extend(&remote);
        pushed.extend(&dropped - &BTreeSet::from_iter(repo.commits_only_on(&tip, &lasting)?));
    }
    Ok(pushed.len())
}
