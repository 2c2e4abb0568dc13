//! The snapshot of all that a restore is about to change.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::Plan;
use super::file_plan::Change;
use super::git_folder;
use super::git_plan::GitPlan;
use crate::disk::{self, Stat};
use crate::repo::{Repo, as_bytes};
use crate::snapshot::capture::{Keeper, Label, new_header};
use crate::snapshot::manifest::{
    Content, Entry, GitState, IndexPath, Manifest, Node, Part, Ref, Section,
};
use crate::snapshot::pace::Pace;
use crate::snapshot::vault::Batch;
use crate::snapshot::{Kind, Library, Site, rescue, summary};

/// Returns its id.
pub fn save(plan: &Plan, library: &Library<'_>) -> Result<String> {
    let vault = &library.vault;
    let (_in_use, pace) = (vault.enter()?, Pace::unlimited());
    let keeper = Keeper {
        batch: Batch::new(vault)?,
        pace: &pace,
    };
    let mut parts: Vec<_> = plan
        .sites
        .iter()
        .map(|site| Part {
            root: site.part.root.clone(),
            ..Part::default()
        })
        .collect();
    let mut outside = Part {
        root: "/".into(),
        brought_back: brought_back(plan)?,
        ..Part::default()
    };

    for (site, file, node) in files_as_they_are(plan, &keeper)? {
        let is_git_state = plan.sites[site]
            .git()
            .is_some_and(|(repo, _)| file.starts_with(&repo.git_dir));
        let part = if file.starts_with(&parts[site].root) && !is_git_state {
            &mut parts[site]
        } else {
            &mut outside
        };
        // Even a part with no content in git needs its kind of hash, to know what was brought back.
        if part.repository.is_none() {
            part.repository = plan.sites[site].part.repository.clone();
        }
        part.files.push(Entry::at_stake(
            file.strip_prefix(&part.root)?.to_owned(),
            node,
        ));
    }
    for git in plan.git.iter().filter(|git| !git.only_adds_history()) {
        let Some(repo) = &plan.sites[git.site].repo else {
            continue;
        };
        let mut state = state_before(git);
        let objects = dropped_objects(repo, git)?;
        state.archive = rescue::archive(repo, &objects, vault, &keeper)?;
        (parts[git.site].git, parts[git.site].repository) =
            (Some(state), Some(repo.common_dir.clone()));
    }
    parts.retain(|part| !part.files.is_empty() || part.git.is_some());
    parts.push(outside);

    let command = format!("guard restore {}", plan.header.id);
    let mut header = new_header(
        Label {
            kind: Kind::Restore,
            command: &command,
            reason: "",
        },
        vault,
        &plan.header.project,
    );
    header.summary = summary::of_stake(&parts.iter().collect::<Vec<_>>());
    header.undoes = Some(plan.header.id.clone());
    keeper.batch.commit()?;
    let manifest = Manifest::new(header, parts);
    vault.store(&manifest)?;
    // A repeat of the restored command is a new call, not the twin of the one before.
    let _ = std::fs::remove_file(vault.project_note(&plan.header.project, "last"));
    Ok(manifest.header.id)
}

fn files_as_they_are(
    plan: &Plan,
    keeper: &Keeper<'_>,
) -> Result<Vec<(usize, std::path::PathBuf, Node)>> {
    let cleared = &plan.files.git_folders;
    let mut files = Vec::new();
    for (file, change) in plan
        .files
        .changes
        .iter()
        .filter(|(file, _)| !cleared.iter().any(|folder| file.starts_with(&folder.path)))
    {
        let committed = if cleared.is_empty() {
            as_committed(&plan.sites[change.want.site], file, change)?
        } else {
            None
        };
        files.push((change.want.site, file.clone(), change.now, committed));
    }
    for folder in cleared {
        files.extend(
            disk::walk(&folder.path)?
                .into_iter()
                .map(|(file, stat)| (folder.site, file, Some(stat), None)),
        );
    }
    let can_be_kept = |stat: &Stat| stat.is_file() || stat.is_link() || stat.is_folder();
    let keep =
        |(site, file, stat, committed): (usize, std::path::PathBuf, Option<Stat>, Option<Node>)| {
            let node = match (committed, stat.filter(can_be_kept)) {
                (Some(node), _) => node,
                (None, Some(stat)) => keeper
                    .keep(&file, &stat, None, None)
                    .map_err(std::io::Error::from)?,
                (None, None) => Node::Absent,
            };
            Ok((site, file, node))
        };
    files.into_par_iter().map(keep).collect()
}

/// The file's node, if HEAD has its very bytes, so that they need no copy.
fn as_committed(site: &Site, file: &Path, change: &Change) -> Result<Option<Node>> {
    let (Some((repo, _)), Some(now), Some(id)) = (
        site.git(),
        change.now,
        change.digest.and_then(|digest| digest.git),
    ) else {
        return Ok(None);
    };
    let Ok(path) = file.strip_prefix(&repo.root) else {
        return Ok(None);
    };
    let is_committed = now.is_file()
        && repo.committed(path)?.is_some_and(|leaf| leaf.id == id)
        && gix::objs::Exists::exists(&repo.objects, &id);
    Ok(is_committed.then_some(Node::File {
        mode: now.mode,
        content: Content::Git(id),
    }))
}

fn state_before(git: &GitPlan) -> GitState {
    let mut state = GitState::new(&git.before);
    state.scope.head = git.before.head != git.after.head;
    state.refs = git
        .ref_changes()
        .map(|(name, before, _)| Ref {
            name: name.clone(),
            target: before.cloned(),
            at_stake: true,
        })
        .collect();
    if git.before.stash != git.after.stash {
        (state.scope.stash, state.stash) = (true, git.before.stash.clone());
    }
    state.index = git
        .index
        .iter()
        .map(|change| IndexPath {
            path: change.path.clone(),
            stages: change.before.clone(),
            at_stake: true,
        })
        .collect();
    let sections = git.config.iter().cloned();
    state.config = sections
        .map(|((kind, name), values, _)| Section {
            kind,
            name,
            values,
            at_stake: true,
        })
        .collect();
    state
}

/// What nothing will keep from `git gc` once the restore is done.
fn dropped_objects(repo: &Repo, git: &GitPlan) -> Result<BTreeSet<gix::ObjectId>> {
    let mut tips = git.before.tips();
    for change in &git.index {
        tips.extend(rescue::uncommitted_blobs(
            repo,
            &change.path,
            &change.before,
        )?);
    }
    repo.objects_only_on(&tips, &git.after.tips())
}

/// The hashes of all that the restore writes.
fn brought_back(plan: &Plan) -> Result<Vec<String>> {
    let mut hashes = BTreeSet::new();
    for (file, change) in &plan.files.changes {
        match &change.want.node {
            Node::File { content, .. } => _ = hashes.insert(content.hex()),
            Node::Link { target } => {
                hashes.insert(blake3::hash(as_bytes(target)).to_string());
            }
            Node::Folder { .. } if file.ends_with(".git") => {
                let inside = plan
                    .files
                    .changes
                    .range(file.clone()..)
                    .take_while(|(other, _)| other.starts_with(file));
                let inside = inside.map(|(other, change)| (other.as_path(), &change.want.node));
                hashes.extend(
                    git_folder::tips_in(file, inside, &plan.sites[change.want.site])?
                        .iter()
                        .map(ToString::to_string),
                );
            }
            Node::Folder { .. } | Node::Absent => {}
        }
    }
    for git in &plan.git {
        let staged = git
            .index
            .iter()
            .flat_map(|change| &change.after)
            .map(|stage| stage.id);
        let refs = git
            .ref_changes()
            .filter_map(|(_, _, after)| after?.object())
            .chain(git.after.head.object());
        let stashes = git
            .after
            .stash
            .iter()
            .filter(|entry| !git.before.stash.contains(entry))
            .map(|entry| entry.id);
        hashes.extend(staged.chain(refs).chain(stashes).map(|id| id.to_string()));
    }
    Ok(hashes.into_iter().collect())
}
