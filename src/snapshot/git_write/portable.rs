//! The manifest that travels in a repository. On the way in it loses all that is private. On the
//! way out it is not trusted, since anyone can push a `refs/guard/` commit.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gix::bstr::{BStr, ByteSlice};
use gix::objs::FindExt;
use gix::validate::path::component;

use crate::git::refs::{Target, is_ordinary};
use crate::git::{Repo, as_bytes, in_progress};
use crate::model::text::{count, printable};

use crate::snapshot::model::{Content, Entry, GitState, Operation, Part, Snapshot, Stakes, Value};

/// Config keys that run no program.
const BRANCH_KEYS: [&str; 5] = ["remote", "merge", "rebase", "pushremote", "description"];

/// The part with git's names for the content that went into its ref.
pub fn with_blobs(part: &Part) -> Part {
    let mut part = part.clone();
    let in_progress = part.git.iter_mut().flat_map(|state| &mut state.in_progress);
    for entry in part.files.iter_mut().chain(in_progress) {
        if let Value::File { content, .. } = &mut entry.value
            && let Some(id) = content
                .in_vault()
                .and_then(|hash| part.stakes.in_ref.get(&hash))
        {
            *content = Content::Git(*id);
        }
    }
    part
}

fn is_in_vault(entry: &Entry) -> bool {
    matches!(entry.value.content(), Some(Content::Vault(_)))
}

pub fn of(operation: &Operation, part: &Part, in_tree: &BTreeSet<PathBuf>) -> Snapshot {
    let (files, left_out): (Vec<_>, Vec<_>) = part
        .files
        .iter()
        .cloned()
        .partition(|entry| in_tree.contains(&entry.path) && !is_in_vault(entry));
    let is_missed = |entry: &&Entry| {
        entry.value.is_file_or_link() && (part.is_at_stake(entry) || !entry.ignored)
    };
    let left_out = left_out.iter().filter(is_missed).count();
    let skipped =
        (left_out > 0).then(|| format!("{} that only the vault holds", count(left_out, "file")));
    let at_stake = files.iter().filter(|entry| part.is_at_stake(entry));
    let mut stakes = Stakes {
        files: at_stake.map(|entry| entry.path.clone()).collect(),
        skipped: skipped.into_iter().collect(),
        ..part.stakes.clone()
    };
    let git = part.git.clone().map(|mut state| {
        state.in_progress.retain(|entry| !is_in_vault(entry));
        keep_harmless(&mut state, &mut stakes);
        state
    });
    Snapshot {
        operation: Operation {
            project: part.root.clone(),
            project_id: None,
            repository: None,
            turn: None,
            ..operation.clone()
        },
        parts: vec![Part {
            files,
            git,
            stakes,
            ..Part::default()
        }],
    }
}

fn keep_harmless(state: &mut GitState, stakes: &mut Stakes) {
    stakes.archive.clear();
    stakes.in_ref.clear();
    stakes.config.retain(|(kind, _)| kind == "branch");
    state.config.retain(|(kind, _), _| kind == "branch");
    for section in state.config.values_mut() {
        section.0.retain(|(key, value)| {
            let text = value.to_str_lossy();
            let is_remote_name = !key.to_lowercase().ends_with("remote") || !text.contains(':');
            BRANCH_KEYS.contains(&key.to_lowercase().as_str()) && is_remote_name
        });
    }
}

/// Ties a manifest to the repository that it was found in, and refuses one that reaches further.
pub fn adopt(mut manifest: Snapshot, id: &str, repo: &Repo) -> Result<Snapshot> {
    let operation = &mut manifest.operation;
    let is_worktree = |root: &Path| {
        Repo::at(root).ok().filter(|other| {
            other.common_dir == repo.common_dir && other.git.workdir() == Some(root)
        })
    };
    if operation.project != repo.root
        && is_worktree(&operation.project).is_none()
        && !operation.linked_worktree
    {
        operation.project = repo.root.clone();
    }
    ensure!(
        operation.project == repo.root || is_worktree(&operation.project).is_some(),
        "it is of the linked worktree {}, which is gone",
        operation.project.display()
    );
    operation.id = id.to_owned();
    operation.has_ref = true;
    operation.project_id = None;
    operation.others = Vec::new();
    operation.before = Vec::new();
    operation.attachments = Vec::new();
    operation.end = None;
    operation.repository = Some(repo.common_dir.clone());
    operation.turn = None;
    let [part] = &mut manifest.parts[..] else {
        anyhow::bail!("its manifest has more than one part")
    };
    part.root = operation.project.clone();
    part.repository = Some(repo.common_dir.clone());
    part.is_watched = false;
    part.mirrored_as = None;
    let state = part
        .git
        .as_mut()
        .context("its manifest has no state of git")?;
    for path in part
        .files
        .iter()
        .map(|entry| &entry.path)
        .chain(state.index.keys())
        .chain(&part.stakes.index)
    {
        check_worktree_path(repo, path)?;
    }
    for entry in part.files.iter_mut().chain(&mut state.in_progress) {
        ensure!(!is_in_vault(entry), "its manifest reaches into the vault");
        if let Value::File { mode, .. } = &mut entry.value {
            *mode &= 0o777;
        }
    }
    part.files.sort_by(|a, b| a.path.cmp(&b.path));
    state.umask &= 0o777;
    keep_harmless(state, &mut part.stakes);
    check_refs(state, &part.stakes)?;
    check_operation(repo, state, &mut part.stakes.skipped)?;
    Ok(manifest)
}

/// Whether git would take a path into a tree, on any platform.
pub fn is_valid_in_tree(path: &Path) -> bool {
    let options = component::Options {
        protect_windows: false,
        protect_hfs: true,
        protect_ntfs: true,
    };
    path.components().all(|part| match part {
        Component::Normal(name) => component(&as_bytes(Path::new(name)), None, options).is_ok(),
        _ => false,
    })
}

pub fn check_worktree_path(repo: &Repo, path: &Path) -> Result<()> {
    let file = repo.root.join(path);
    let is_safe = is_valid_in_tree(path)
        && file != repo.root
        && !file.starts_with(&repo.git_dir)
        && !file.starts_with(&repo.common_dir);
    ensure!(
        is_safe,
        "it names {}, which is outside the worktree or in .git",
        printable(&path.to_string_lossy())
    );
    Ok(())
}

fn check_refs(state: &GitState, stakes: &Stakes) -> Result<()> {
    let targets = state.refs.values().chain([&state.head]);
    let pointed_at = targets.filter_map(|target| match target {
        Target::Symbolic(name) => Some(name),
        Target::Object(_) => None,
    });
    for name in state.refs.keys().chain(&stakes.refs).chain(pointed_at) {
        let is_valid = gix::validate::reference::name(BStr::new(name)).is_ok();
        ensure!(
            is_valid && is_ordinary(name),
            "it names {name:?}, which is not a ref"
        );
    }
    let is_one_line = |text: &[u8]| !text.contains(&b'\n');
    ensure!(
        state
            .stash
            .iter()
            .all(|entry| is_one_line(&entry.signature) && is_one_line(&entry.message)),
        "its stash is damaged"
    );
    Ok(())
}

fn check_operation(repo: &Repo, state: &mut GitState, skipped: &mut Vec<String>) -> Result<()> {
    let mut runs_commands = false;
    for entry in &state.in_progress {
        let is_own = is_valid_in_tree(&entry.path)
            && in_progress::NAMES
                .iter()
                .any(|name| entry.path.starts_with(name));
        let is_plain =
            entry.value.is_folder() || matches!(entry.value.content(), Some(Content::Git(_)));
        ensure!(
            is_own && is_plain,
            "it names {}, which is no part of a merge or rebase",
            printable(&entry.path.to_string_lossy())
        );
        if let Some(id) = entry
            .value
            .blob()
            .filter(|_| as_bytes(&entry.path).ends_with(b"todo"))
        {
            let mut buffer = Vec::new();
            let mut steps = repo.objects.find_blob(&id, &mut buffer)?.data.lines();
            runs_commands |= steps.any(|step| matches!(step.fields().next(), Some(b"exec" | b"x")));
        }
    }
    if runs_commands {
        state.in_progress.clear();
        skipped.push(
            "the rebase under way, since it would run commands and the vault cannot vouch for them"
                .to_owned(),
        );
    }
    Ok(())
}
