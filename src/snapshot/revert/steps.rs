//! A plan in words.

use std::collections::HashSet;
use std::path::Path;

use gix::bstr::ByteSlice;

use super::Plan;
use super::file_plan::{Merge, PlannedFile};
use super::git_plan::GitPlan;
use crate::git::Repo;
use crate::model::text::{first_of, path_from, printable, shortened};
use crate::snapshot::model::Value;
use crate::snapshot::model::summary::{ref_name, target_name};
use crate::snapshot::root_kind::Step;

/// The subjects of the steps that may take back a person's work.
#[derive(Default)]
pub struct Doubtful {
    /// They changed while a program ran, whose writes guard cannot tell from a person's.
    pub during_a_program: Vec<String>,
    pub outside_the_calls: Vec<String>,
}

impl Doubtful {
    pub fn is_empty(&self) -> bool {
        self.during_a_program.is_empty() && self.outside_the_calls.is_empty()
    }

    /// One sentence for each kind that there is, with at most this many names.
    pub fn in_words(&self, most: usize) -> Vec<String> {
        let kinds = [
            (
                "Changed while a program ran, so a person's work may be among it",
                &self.during_a_program,
            ),
            (
                "Changed by hand, or by something other than an agent's call",
                &self.outside_the_calls,
            ),
        ];
        let present = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        present
            .map(|(words, names)| format!("{words}: {}", first_of(names.iter().cloned(), most)))
            .collect()
    }
}

impl Plan {
    pub fn doubtful(&self) -> Doubtful {
        let mut found = Doubtful::default();
        let mut named = HashSet::new();
        let steps = self.steps(&self.operation().project).into_iter();
        // A file and what is staged for it have one name.
        for step in steps.filter(|it| it.doubt.is_any() && named.insert(it.subject.clone())) {
            if step.doubt.is_interrupted {
                found.outside_the_calls.push(step.subject);
            } else {
                found.during_a_program.push(step.subject);
            }
        }
        found
    }

    /// Paths are relative to `base` where they are below it.
    pub fn steps(&self, base: &Path) -> Vec<Step> {
        let mut steps = Vec::from_iter(self.others.iter().flat_map(|it| it.steps(base)));
        steps.extend(self.files.moves.iter().map(|it| {
            Step::new(
                "move",
                format!(
                    "{} to {}",
                    path_from(base, &it.from),
                    path_from(base, &it.to)
                ),
            )
        }));
        for git in &self.git {
            let root = &git.change.root;
            let place = if root == &self.operation().project {
                String::new()
            } else {
                format!(" in {}", path_from(base, root))
            };
            steps.extend(ref_steps(git).into_iter().map(|it| Step {
                subject: it.subject + &place,
                ..it
            }));
        }
        for folder in &self.files.git_folders {
            let name = path_from(base, &folder.path);
            steps.push(if folder.is_replaced {
                Step::new("move aside", format!("{name}, into {name}/guard-aside-*"))
            } else {
                Step::new("remove", format!("{name}/"))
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
                && change.digest.is_none()
                && changes
                    .peek()
                    .is_some_and(|(next, _)| next.starts_with(file))
            {
                continue;
            }
            let subject = path_from(base, file) + if is_folder { "/" } else { "" };
            steps.push(Step::new(action(change), subject).doubting(change.want.doubt));
        }
        steps.extend(
            self.git
                .iter()
                .flat_map(|git| index_steps(git, git.repo(&self.selection.sources), base)),
        );
        steps
    }
}

fn action(change: &PlannedFile) -> &'static str {
    match change.now {
        None => "bring back",
        Some(_) if change.want.value == Value::Absent => "remove",
        Some(_) if change.keeps_what_is_there() => "set mode",
        Some(_) if change.merge == Some(Merge::Clean) => "merge",
        Some(_) if change.merge.is_some() => "conflict",
        Some(_) => "replace",
    }
}

fn ref_steps(git: &GitPlan) -> Vec<Step> {
    let mut steps = Vec::new();
    for (name, before, after) in git.ref_changes() {
        let doubt = git.change.refs[name].doubt;
        let name = ref_name(name.as_bstr());
        let step = match (before, after) {
            (_, None) => Step::new("remove", name),
            (None, Some(after)) => {
                Step::new("bring back", format!("{name} at {}", target_name(after)))
            }
            (Some(before), Some(after)) => Step::new(
                "move",
                format!(
                    "{name} from {} to {}",
                    target_name(before),
                    target_name(after)
                ),
            ),
        };
        steps.push(step.doubting(doubt));
    }
    if let Some(head) = &git.change.head
        && git.before.head != git.after.head
    {
        steps.push(
            Step::new(
                "switch",
                format!("HEAD to {}", target_name(&git.after.head)),
            )
            .doubting(head.doubt),
        );
    }
    let of_stash = git
        .change
        .stash
        .as_ref()
        .map(|it| it.doubt)
        .unwrap_or_default();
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
            let subject = format!(
                "stash@{{{position}}}: {}",
                shortened(&entry.message.to_str_lossy(), 60)
            );
            steps.push(Step::new(action, subject).doubting(of_stash));
        }
    }
    let mut step = |action, subject| steps.push(Step::new(action, subject));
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
        let doubt = git
            .change
            .index
            .get(&change.path)
            .map(|it| it.doubt)
            .unwrap_or_default();
        Some(
            Step::new(action, path_from(base, &git.change.root.join(&change.path))).doubting(doubt),
        )
    };
    git.index.iter().filter_map(step).collect()
}
