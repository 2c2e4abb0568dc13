//! A plan in words.

use std::path::Path;

use gix::bstr::ByteSlice;

use super::Plan;
use super::file_plan::Change;
use super::git_plan::GitPlan;
use crate::git::Repo;
use crate::model::text::{path_from, printable, shortened};
use crate::snapshot::model::Value;
use crate::snapshot::model::summary::{ref_name, target_name};
use crate::snapshot::root_kind::Step;

impl Plan {
    /// Paths are relative to `base` where they are below it.
    pub fn steps(&self, base: &Path) -> Vec<Step> {
        let mut steps = Vec::from_iter(self.others.iter().flat_map(|it| it.steps(base)));
        steps.extend(self.files.moves.iter().map(|it| Step {
            action: "move",
            subject: format!(
                "{} to {}",
                path_from(base, &it.from),
                path_from(base, &it.to)
            ),
        }));
        steps.extend(self.git.iter().flat_map(ref_steps));
        for folder in &self.files.git_folders {
            let name = path_from(base, &folder.path);
            steps.push(match folder.is_replaced {
                true => Step {
                    action: "move aside",
                    subject: format!("{name}, into {name}/guard-aside-*"),
                },
                false => Step {
                    action: "remove",
                    subject: format!("{name}/"),
                },
            });
        }
        let mut changes = self.files.changes.iter().peekable();
        while let Some((file, change)) = changes.next() {
            let is_folder = change.want.value.is_folder()
                || (change.want.value == Value::Absent && change.digest.is_none());
            // A repository is one step, and a folder with content needs no step of its own.
            if file.ends_with(".git") && change.now.is_none() {
                while changes
                    .next_if(|(inside, _)| inside.starts_with(file))
                    .is_some()
                {}
            } else if is_folder
                && changes
                    .peek()
                    .is_some_and(|(next, _)| next.starts_with(file))
            {
                continue;
            }
            steps.push(Step {
                action: action(change),
                subject: path_from(base, file) + if is_folder { "/" } else { "" },
            });
        }
        steps.extend(
            self.git
                .iter()
                .flat_map(|git| index_steps(git, git.repo(&self.selection.sources), base)),
        );
        steps
    }
}

fn action(change: &Change) -> &'static str {
    match change.now {
        None => "bring back",
        Some(_) if change.want.value == Value::Absent => "remove",
        Some(_) if change.keeps_what_is_there() => "set mode",
        Some(_) => "replace",
    }
}

fn ref_steps(git: &GitPlan) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut step = |action, subject| steps.push(Step { action, subject });
    for (name, before, after) in git.ref_changes() {
        let name = ref_name(name.as_bstr());
        match (before, after) {
            (_, None) => step("remove", name),
            (None, Some(after)) => step("bring back", format!("{name} at {}", target_name(after))),
            (Some(before), Some(after)) => step(
                "move",
                format!(
                    "{name} from {} to {}",
                    target_name(before),
                    target_name(after)
                ),
            ),
        }
    }
    if git.before.head != git.after.head {
        step(
            "switch",
            format!("HEAD to {}", target_name(&git.after.head)),
        );
    }
    for (action, from, to) in [
        ("bring back", &git.after, &git.before),
        ("remove", &git.before, &git.after),
    ] {
        let entries = from
            .stash
            .iter()
            .rev()
            .enumerate()
            .filter(|(_, entry)| !to.stash.contains(entry));
        for (position, entry) in entries.filter(|(_, entry)| !entry.signature.is_empty()) {
            step(
                action,
                format!(
                    "stash@{{{position}}}: {}",
                    shortened(&entry.message.to_str_lossy(), 60)
                ),
            );
        }
    }
    for ((kind, name), _, after) in &git.config {
        step(
            if after.is_empty() { "remove" } else { "set" },
            format!("config {kind}.{}", printable(&name.to_str_lossy())),
        );
    }
    if !git.objects.is_empty() {
        step("bring back", "objects that git had lost".to_owned());
    }
    if !git.reflogs.is_empty() {
        step(
            "bring back",
            crate::model::text::count(git.reflogs.len(), "reflog"),
        );
    }
    steps
}

fn index_steps(git: &GitPlan, repo: &Repo, base: &Path) -> Vec<Step> {
    let committed = |path: &Path| {
        let trees = &repo.trees;
        Some(
            trees
                .leaf(trees.of_commit(git.after.head_commit()).ok()?, path)
                .ok()??
                .id,
        )
    };
    let is_head_moving = git.before.head_commit() != git.after.head_commit();
    let step = |change: &super::index_plan::IndexChange| {
        let is_as_committed = change.after.len() < 2
            && change.after.first().map(|stage| stage.id) == committed(&change.path);
        let action = match is_as_committed {
            // The index follows HEAD as a matter of course.
            true if is_head_moving => return None,
            true => "unstage",
            false if change.after.len() > 1 => "conflict",
            false => "stage",
        };
        Some(Step {
            action,
            subject: path_from(base, &git.change.root.join(&change.path)),
        })
    };
    git.index.iter().filter_map(step).collect()
}
