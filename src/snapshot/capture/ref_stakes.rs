//! Drafts what a git command puts at stake among refs, reflogs and history.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};

use super::draft::{Draft, EntryList, Need};
use super::paths::add_to_list;

use super::worktree_stakes::stake_edits;
use crate::git::pathspec::Pathspec;
use crate::git::refs::{OPERATION_REFS, STASH, Target, is_ordinary};
use crate::git::{as_bytes, as_path, in_progress};
use crate::platform::disk;

use crate::snapshot::model::{Section, WholeStake, section_of};

/// Adds the refs, their upstreams, the stash and any operation under way, with none at stake.
pub fn add_refs(draft: &mut Draft) -> Result<()> {
    let repo = draft.repo()?;
    let (refs, sections) = (repo.refs()?, repo.sections()?);
    let state = draft.state()?;
    let local = refs
        .named
        .iter()
        .filter(|(name, _)| !name.starts_with(b"refs/remotes/"));
    state
        .refs
        .extend(local.map(|(name, target)| (name.clone(), target.clone())));
    let branches = sections
        .into_iter()
        .filter(|((kind, _), _)| kind == "branch");
    state
        .config
        .extend(branches.map(|(key, values)| (key, Section(values))));
    state.stash = refs.stash.clone();
    add_operation(draft, Need::Extra).map(drop)
}

fn add_operation(draft: &mut Draft, need: Need) -> Result<bool> {
    let repo = draft.repo()?;
    let is_under_way = in_progress::is_under_way(&repo);
    if is_under_way || need == Need::Extra {
        add_to_list(
            draft,
            EntryList::InProgress,
            in_progress::files(&repo)?,
            need,
        )?;
    }
    if is_under_way {
        draft.tips.extend(in_progress::tips(&repo));
    }
    Ok(is_under_way)
}

pub fn stake_operation(draft: &mut Draft, need: Need) -> Result<()> {
    if !add_operation(draft, need)? {
        return Ok(());
    }
    let repo = draft.repo()?;
    stake_whole(draft, WholeStake::InProgress)?;
    let in_table = OPERATION_REFS
        .map(BString::from)
        .into_iter()
        .filter(|name| repo.refs().is_ok_and(|refs| refs.named.contains_key(name)));
    stake_refs(draft, in_table.collect())?;
    let origin = in_progress::origin(&repo);
    if origin.is_some() {
        stake_current_branch(draft, need)?;
    }
    // Once a rebase ends, the rest of the command works on the branch that it returns to.
    if let Some(branch) = in_progress::rebased_branch(&repo) {
        stake_ref(draft, branch.as_bstr(), need)?;
    }
    stake_edits(
        draft,
        &mut Pathspec::everything(&repo)?,
        origin.as_deref(),
        need,
    )
}

pub fn stake_stash(draft: &mut Draft) -> Result<()> {
    let stash = draft.repo()?.refs()?.stash.clone();
    if !stash.is_empty() {
        stake_whole(draft, WholeStake::Stash)?;
        draft.state()?.stash = stash;
    }
    Ok(())
}

pub fn stake_current_branch(draft: &mut Draft, need: Need) -> Result<()> {
    stake_whole(draft, WholeStake::Head)?;
    match draft.repo()?.refs()?.current_branch() {
        Some(name) => stake_ref(draft, name, need),
        None => Ok(()),
    }
}

/// Adds a ref with its reflog and its upstream, which git deletes along with it.
pub fn stake_ref(draft: &mut Draft, name: &BStr, need: Need) -> Result<()> {
    match name.as_bytes() {
        b"HEAD" => return stake_current_branch(draft, need),
        name if name == STASH.as_bytes() => return stake_stash(draft),
        name if !is_ordinary(name) || gix::validate::reference::name(name.as_bstr()).is_err() => {
            return Ok(());
        }
        _ => {}
    }
    let repo = draft.repo()?;
    // Writing to a symbolic ref moves the ref that it points to.
    let named = &repo.refs()?.named;
    let hops = std::iter::successors(Some(name.to_owned()), |name| match named.get(name)? {
        Target::Symbolic(next) => Some(next.clone()),
        Target::Object(_) => None,
    });
    stake_refs(
        draft,
        hops.take(6).filter(|name| is_ordinary(name)).collect(),
    )?;
    if repo.refs()?.current_branch() != Some(name) {
        let log = disk::walk(&repo.common_dir.join("logs").join(as_path(name)))?;
        add_to_list(
            draft,
            EntryList::Archive,
            log.into_iter().filter(|(_, stat)| stat.is_file()).collect(),
            need,
        )?;
    }
    let Some(key) = section_of(name) else {
        return Ok(());
    };
    stake_sections(draft, |kind, name| kind == key.0 && name == key.1)?;
    draft.stakes.config.insert(key);
    Ok(())
}

pub fn stake_whole(draft: &mut Draft, stake: WholeStake) -> Result<()> {
    draft.stakes.whole.insert(stake);
    draft.state().map(drop)
}

fn stake_refs(draft: &mut Draft, names: BTreeSet<BString>) -> Result<()> {
    let repo = draft.repo()?;
    let now = &repo.refs()?.named;
    let found = names
        .iter()
        .filter_map(|name| Some((name.clone(), now.get(name)?.clone())));
    draft.state()?.refs.extend(found);
    draft.stakes.refs.extend(names);
    Ok(())
}

pub fn stake_sections(draft: &mut Draft, is_at_stake: impl Fn(&str, &[u8]) -> bool) -> Result<()> {
    for (key, values) in draft.repo()?.sections()? {
        if is_at_stake(&key.0, &key.1) {
            draft.stakes.config.insert(key.clone());
            draft.state()?.config.insert(key, Section(values));
        }
    }
    Ok(())
}

/// Copies the object store and the reflogs. Telling the unreachable objects from the rest takes longer.
pub fn stake_unreachable(draft: &mut Draft, need: Need) -> Result<()> {
    let common = draft.repo()?.common_dir.clone();
    let is_kept = |path: &Path| {
        let name = as_bytes(Path::new(path.file_name().unwrap_or_default()));
        match path
            .iter()
            .map(|name| name.as_encoded_bytes())
            .collect::<Vec<_>>()[..]
        {
            [b"objects", b"pack", _] => name.starts_with(b"pack-") && !name.ends_with(b".bitmap"),
            [b"objects", folder, _] => folder.len() == 2 && name.iter().all(u8::is_ascii_hexdigit),
            [b"logs", ..] | [b"worktrees", _, b"logs", ..] => !path.ends_with(STASH),
            _ => false,
        }
    };
    for folder in ["objects", "logs", "worktrees"] {
        let mut files = disk::walk(&common.join(folder))?;
        files
            .retain(|(file, stat)| stat.is_file() && file.strip_prefix(&common).is_ok_and(is_kept));
        add_to_list(draft, EntryList::Archive, files, need)?;
    }
    if draft.repo()?.is_reftable() {
        draft.gaps.caveats.push(
            "The commits are saved, but not the reflogs of a reftable repository.".to_owned(),
        );
    }
    stake_whole(draft, WholeStake::Unreachable)
}

pub fn stake_history(draft: &mut Draft, need: Need) -> Result<()> {
    let repo = draft.repo()?;
    let names = repo.refs()?.named.keys();
    // filter-repo turns each branch of `origin` into a local one.
    let adopted = names
        .clone()
        .filter_map(|name| name.strip_prefix(b"refs/remotes/origin/"))
        .filter(|branch| *branch != b"HEAD");
    stake_refs(
        draft,
        adopted
            .map(|branch| [b"refs/heads/", branch].concat().into())
            .chain(names.cloned())
            .collect(),
    )?;
    stake_sections(draft, |kind, _| matches!(kind, "branch" | "remote"))?;
    stake_stash(draft)?;
    stake_unreachable(draft, need)?;

    stake_edits(draft, &mut Pathspec::everything(&repo)?, None, need)?;
    stake_whole(draft, WholeStake::Head)?;
    stake_whole(draft, WholeStake::History)
}
