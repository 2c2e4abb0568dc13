//! Finds what an undo, a redo or a rewind would take back that needs `--force`.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::file_plan::{FilePlan, Merge};
use super::git_plan::GitPlan;
use super::selection::{Manner, Selection};
use super::unheld::Assessment;
use super::wanted::Reason;
use crate::git::Repo;
use crate::git::merge::OnConflict;
use crate::git::refs::Refs;
use crate::model::text::{count, path_from, some_of};
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{Doubt, is_in_git_folder};
use crate::snapshot::sqlite;

struct Conflicts<'a> {
    selection: &'a Selection,
    found: Assessment,
}

/// With `is_resumed`, a file may be absent because a stopped undo was about to replace it.
pub fn find(
    files: &FilePlan,
    git: &[GitPlan],
    selection: &Selection,
    is_resumed: bool,
) -> Result<Assessment> {
    let mut conflicts = Conflicts {
        selection,
        found: Assessment::default(),
    };
    for plan in git {
        conflicts.in_repository(plan)?;
    }
    conflicts.in_files(files, is_resumed);
    Ok(conflicts.found)
}

/// "line 2", or "lines 2, 7-9". Where lines were removed, it is the line after them.
fn line_numbers(conflicts: &[Range<usize>]) -> String {
    let numbers = conflicts.iter().map(|lines| match lines.len() {
        0 | 1 => (lines.start + 1).to_string(),
        _ => format!("{}-{}", lines.start + 1, lines.end),
    });
    let is_one = matches!(conflicts, [lines] if lines.len() < 2);
    format!(
        "{} {}",
        if is_one { "line" } else { "lines" },
        some_of(numbers)
    )
}

impl Conflicts<'_> {
    fn in_files(&mut self, files: &FilePlan, is_resumed: bool) {
        let project = &self.selection.operation.project;
        self.found.losses.extend(files.unknown_commits(project));
        for (file, change) in &files.changes {
            if !change.want.value.is_file_or_link() && change.now.is_none_or(|now| now.is_folder())
            {
                continue;
            }
            if self.selection.compared.contains_key(&sqlite::unit_of(file)) {
                continue;
            }
            let name = path_from(project, file);
            let doubt = change.want.doubt;
            match (change.want.reason, &change.merge) {
                (Reason::Leftover, _) => {}
                (Reason::MakesWay, _) if is_in_git_folder(file) || sqlite::is_index(file) => {}
                (Reason::MakesWay | Reason::Implied, _) if !change.is_as_left => self
                    .found
                    .losses
                    .push(format!("{name}, which is in the way")),
                (_, Some(Merge::Conflicts(lines)))
                    if self.selection.on_conflict == OnConflict::LeaveMarkers =>
                {
                    let lines = line_numbers(lines);
                    self.found.notes.push(format!(
                        "Conflict markers to resolve: {name}, for what was at {lines}"
                    ));
                    self.add_if_loss(name, doubt, true);
                }
                (_, Some(Merge::Conflicts(lines))) => {
                    self.found.losses.push(format!(
                        "{name}, which was changed since at {}",
                        line_numbers(lines)
                    ));
                }
                (_, merge) => {
                    let keeps_later_work = merge.is_some()
                        || change.is_as_left
                        || (is_resumed && change.now.is_none());
                    self.add_if_loss(name, doubt, keeps_later_work);
                }
            }
        }
    }

    fn add_if_loss(&mut self, name: String, doubt: Doubt, keeps_later_work: bool) {
        if !self.selection.manner.merges() {
            return;
        }
        let cause = if !keeps_later_work {
            "was changed since"
        } else if doubt.is_interrupted {
            "someone else changed between two calls"
        } else if doubt.is_unsure {
            "someone else may have changed while the call ran"
        } else {
            return;
        };
        self.found.losses.push(format!("{name}, which {cause}"));
    }

    fn in_repository(&mut self, plan: &GitPlan) -> Result<()> {
        let Selection {
            sources,
            operation,
            manner,
            ..
        } = self.selection;
        let change = &plan.change;
        let now = &plan.before;
        let repo = plan.repo(sources);
        if let Some(head) = &change.head
            && head.before != now.head
        {
            self.add_if_loss("HEAD".to_owned(), head.doubt, head.ended_as(&now.head));
        }
        for (name, target, _) in plan.ref_changes() {
            let words = ref_name(name.as_bstr());
            let moved = &change.refs[name];
            self.add_if_loss(words, moved.doubt, moved.ended_as(&target.cloned()));
        }
        let switched_to = plan
            .after
            .current_branch()
            .filter(|_| plan.after.head != now.head);
        let branches: BTreeSet<_> = plan
            .ref_changes()
            .map(|(name, ..)| name.as_bstr())
            .chain(switched_to)
            .collect();
        for name in branches {
            let mut others = repo
                .other_worktrees()
                .filter(|other| sources.repos().all(|it| it.git_dir != other.git_dir));
            if others.any(|other| other.is_on(name)) {
                self.found.losses.push(format!(
                    "{}, which another worktree has checked out",
                    ref_name(name)
                ));
            }
        }
        for planned in &plan.index {
            if let Some(staged) = change.index.get(&planned.path) {
                let name = path_from(&operation.project, &change.root.join(&planned.path));
                let is_merged = planned.is_cleanly_merged();
                self.add_if_loss(
                    format!("what is staged for {name}"),
                    staged.doubt,
                    is_merged || staged.ended_as(&planned.before),
                );
            }
        }
        if let Some(stash) = &change.stash
            && now.stash.iter().any(|it| !plan.after.stash.contains(it))
        {
            self.add_if_loss("the stash".to_owned(), stash.doubt, true);
        }
        if *manner != Manner::Redo
            && let pushed @ 1.. = pushed_commits(repo, now, &plan.after)?
        {
            self.found.losses.push(format!(
                "{} that a remote has, as pushed or pulled",
                count(pushed, "commit")
            ));
        }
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
    let remote = tips(now, "refs/remotes/");
    let mut pushed = BTreeSet::new();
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
