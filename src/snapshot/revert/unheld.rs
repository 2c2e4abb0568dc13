//! Finds what a restore would replace or drop that git does not otherwise hold. Snapshots do not count.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Exists;

use super::file_plan::{FilePlan, PlannedFile};
use super::git_plan::GitPlan;
use super::wanted::Reason;
use crate::git::index::leaf_of;
use crate::git::{Digest, Repo, Repos};
use crate::model::text::{count, path_from};
use crate::platform::OrLog;
use crate::snapshot::model::summary::ref_name;
use crate::snapshot::model::{Content, Value};
use crate::snapshot::sqlite::is_index;
use crate::snapshot::store::sources::Sources;

/// What is not found in history by then counts as not held, which costs only a `--force`.
const TIME_TO_SEARCH: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Assessment {
    pub losses: Vec<String>,
    pub notes: Vec<String>,
}

/// Content that is about to go, and is safe only if history has one of these blobs.
struct AtRisk {
    file: PathBuf,
    is_staged: bool,
    blobs: Option<(Rc<Repo>, Vec<ObjectId>)>,
}

struct Assessor {
    repos: Repos,
    /// Content that the restore itself writes somewhere, as when it undoes a `mv`.
    written: HashSet<Content>,
    restaged: HashSet<PathBuf>,
}

/// Also takes out of `files` the removal of any file that a commit implies and that has since been edited.
pub fn assess(
    files: &mut FilePlan,
    git: &[GitPlan],
    sources: &Sources,
    project: &Path,
) -> Result<Assessment> {
    let staged = || {
        git.iter().flat_map(|plan| {
            plan.index
                .iter()
                .map(|change| (plan.change.root.join(&change.path), change))
        })
    };
    let in_files = files
        .changes
        .values()
        .filter_map(|change| change.want.value.content());
    let in_index =
        staged().flat_map(|(_, change)| change.after.iter().map(|stage| Content::Git(stage.id)));
    let repos = Repos::default();
    // A worktree that `core.worktree` names has no `.git` to be found by.
    for repo in sources
        .repos()
        .filter(|repo| !repo.root.join(".git").exists())
    {
        repos.at(&repo.git_dir).or_log();
    }
    let assessor = Assessor {
        repos,
        written: in_files.chain(in_index).collect(),
        restaged: staged().map(|(file, _)| file).collect(),
    };

    let mut risks = Vec::new();
    for (file, change) in &files.changes {
        risks.extend(assessor.risk_to_file(file, change)?);
    }
    let as_left = git.iter().flat_map(|plan| {
        let as_left = plan.index.iter().filter(|it| {
            plan.change
                .index
                .get(&it.path)
                .is_some_and(|staged| staged.ended_as(&it.before))
        });
        as_left.map(|it| plan.change.root.join(&it.path))
    });
    let as_left: HashSet<_> = as_left.collect();
    for (file, change) in staged().filter(|(file, _)| !as_left.contains(file)) {
        for id in change.before.iter().filter_map(|stage| stage.blob()) {
            risks.extend(assessor.risk_to_staged(&file, id, !files.changes.contains_key(&file))?);
        }
    }
    let mut found = Assessment::default();
    for risk in not_in_history(risks)? {
        let name = path_from(project, &risk.file);
        let is_implied_removal = files
            .changes
            .get(&risk.file)
            .is_some_and(|change| change.want.is_implied() && change.want.value == Value::Absent);
        if risk.is_staged {
            found.losses.push(format!("what is staged for {name}"));
        } else if is_implied_removal {
            files.changes.remove(&risk.file);
            found.notes.push(format!(
                "Left in place: {name}, which has changes of its own"
            ));
        } else {
            found.losses.push(name);
        }
    }

    found.losses.extend(files.unknown_commits(project));
    for plan in git {
        found
            .losses
            .extend(dropped_commits(plan.repo(sources), plan)?);
    }
    found.losses.dedup();
    Ok(found)
}

impl Assessor {
    fn risk_to_file(&self, file: &Path, change: &PlannedFile) -> Result<Option<AtRisk>> {
        let Some(now) = change.now.filter(|now| {
            !now.is_folder()
                && !change.keeps_what_is_there()
                && !change.is_as_left
                && change.want.reason != Reason::Leftover
        }) else {
            return Ok(None);
        };
        let at_risk = |blobs| {
            Ok(Some(AtRisk {
                file: file.to_owned(),
                is_staged: false,
                blobs,
            }))
        };
        let Some(digest) = change.digest else {
            return at_risk(None);
        };
        let names = digest
            .git
            .map(Content::Git)
            .into_iter()
            .chain([Content::Vault(digest.vault)]);
        if now.size == 0
            || is_submodule_config(file)
            || is_index(file)
            || names.into_iter().any(|name| self.written.contains(&name))
        {
            return Ok(None);
        }
        let Some(repo) = self.repos.owning(file) else {
            return at_risk(None);
        };
        let path = file.strip_prefix(&repo.root)?;
        let raw = match digest.git.filter(|id| id.kind() == repo.hash()) {
            Some(id) => Some(id),
            None => Digest::of(file, &now, Some(repo.hash()))?.git,
        };
        if repo
            .committed(path)?
            .is_some_and(|leaf| Some(leaf.id) == raw)
        {
            return Ok(None);
        }
        let stages = repo.stages(path)?;
        let indexed = leaf_of(stages).map(|leaf| leaf.id);
        let checked_out = indexed.filter(|_| now.is_as_indexed(&stages[0].stat));
        let normalised = repo
            .may_convert()?
            .then(|| repo.id_with_unix_line_ends(file, &now))
            .flatten();
        let blobs: Vec<_> = [raw, checked_out, normalised]
            .into_iter()
            .flatten()
            .collect();
        let stays_staged =
            indexed.is_some_and(|id| blobs.contains(&id)) && !self.restaged.contains(file);
        if stays_staged {
            Ok(None)
        } else {
            at_risk(Some((repo.clone(), blobs)))
        }
    }

    fn risk_to_staged(
        &self,
        file: &Path,
        id: ObjectId,
        file_stays: bool,
    ) -> Result<Option<AtRisk>> {
        let Some(repo) = self.repos.owning(file) else {
            return Ok(None);
        };
        let is_in_file = || {
            let digest = crate::platform::disk::Stat::of(file)
                .ok()
                .flatten()
                .and_then(|stat| Digest::of(file, &stat, Some(id.kind())).ok());
            digest.is_some_and(|digest| digest.git == Some(id))
        };
        let is_committed = repo
            .committed(file.strip_prefix(&repo.root)?)?
            .is_some_and(|leaf| leaf.id == id);
        let is_safe = is_committed
            || id.is_empty_blob()
            || self.written.contains(&Content::Git(id))
            || (file_stays && is_in_file());
        Ok((!is_safe).then(|| AtRisk {
            file: file.to_owned(),
            is_staged: true,
            blobs: Some((repo, vec![id])),
        }))
    }
}

/// `git submodule deinit` edits this file, and it holds no one's work.
fn is_submodule_config(file: &Path) -> bool {
    file.ends_with("config")
        && file
            .ancestors()
            .any(|folder| folder.ends_with(".git/modules"))
}

/// Searches each repository's history once, for all the blobs at risk in it.
fn not_in_history(mut risks: Vec<AtRisk>) -> Result<Vec<AtRisk>> {
    let deadline = Instant::now() + TIME_TO_SEARCH;
    let mut sought = BTreeMap::<PathBuf, (Rc<Repo>, HashSet<ObjectId>)>::new();
    for (repo, blobs) in risks.iter_mut().filter_map(|risk| risk.blobs.as_mut()) {
        blobs.retain(|id| repo.objects.exists(id));
        sought
            .entry(repo.root.clone())
            .or_insert_with(|| (repo.clone(), HashSet::new()))
            .1
            .extend(blobs.iter());
    }
    for (repo, blobs) in sought.values_mut() {
        repo.discard_reachable(blobs, &repo.refs()?.tips(), deadline)?;
    }
    risks.retain(|risk| {
        risk.blobs
            .as_ref()
            .is_none_or(|(repo, blobs)| blobs.iter().all(|id| sought[&repo.root].1.contains(id)))
    });
    Ok(risks)
}

fn dropped_commits(repo: &Repo, plan: &GitPlan) -> Result<Vec<String>> {
    let lasting = plan.after.tips();
    let named = plan
        .ref_changes()
        .filter(|(name, now, _)| !plan.change.refs[*name].ended_as(&now.cloned()))
        .filter_map(|(name, before, _)| Some((ref_name(name.as_bstr()), before?.object()?)));
    let is_head_as_left = plan
        .change
        .head
        .as_ref()
        .is_some_and(|it| it.ended_as(&plan.before.head));
    let detached = match plan.before.head.object() {
        Some(id) if !is_head_as_left => Some(("the detached HEAD".to_owned(), id)),
        _ => None,
    };
    let mut dropped = Vec::new();
    for (name, tip) in named.chain(detached) {
        let commits = repo
            .commits_only_on(&BTreeSet::from([tip]), &lasting)?
            .len();
        if commits > 0 {
            dropped.push(format!("{} on {name}", count(commits, "commit")));
        }
    }
    Ok(dropped)
}
