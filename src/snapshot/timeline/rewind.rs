//! Selects for `guard rewind`: all that differs between a moment and now, with what of it no agent's call did.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::moment::Moment;
use super::net::{EditsBetween, changes_of};
use super::take_back::{TakeBack, why_they_stay};
use super::{Contents, Narrowing, Net, Timeline};
use crate::git::merge::OnConflict;
use crate::git::refs::{Refs, Target, is_shared};
use crate::snapshot::kinds;
use crate::snapshot::model::{
    Change, Doubt, GitChange, Operation, Reverted, Stage, is_in_git_folder, section_of,
};
use crate::snapshot::revert::{Manner, Plan, Selection};
use crate::snapshot::root_kind::RootChange;
use crate::snapshot::store::events::{Event, RevertByAgent};
use crate::snapshot::store::sources::Sources;

const BY_HAND: Doubt = Doubt {
    is_interrupted: true,
    is_unsure: false,
    is_opaque: false,
};

/// With `takes_data`, the ignored files and the databases too.
pub fn plan<'h>(
    timeline: &'h Timeline<'_>,
    contents: &Contents<'_>,
    moment: Moment<'h>,
    takes_data: bool,
    narrowing: &Narrowing,
) -> Result<(Plan, Net<'h>)> {
    let vault = &timeline.snapshots.vault;
    let project = &timeline.snapshots.places.project;
    let then = timeline.state_at(moment)?;
    let mut changes = timeline.changes_since(moment, &then, None)?;
    for git in &mut changes.git {
        keep_head_and_index(git, &then.git_corrections, &then.sources)?;
    }
    let mut net = Net::of_states(changes, [moment.operation; 2], contents);
    // A snapshot that did not look at ignored files does not know that one was absent.
    let knows_ignored = then
        .sources
        .parts
        .iter()
        .all(|it| it.mirrored_as.is_some() || it.git.is_none());
    for file in net.files.values_mut() {
        file.change.named = takes_data && knows_ignored;
    }
    let later = Vec::from_iter(
        timeline
            .of_this_worktree()
            .rev()
            .filter(|it| it.number >= moment.number()),
    );
    let by_agents: HashSet<_> = RevertByAgent::all(vault, project)
        .into_iter()
        .map(|it| it.way_back)
        .collect();
    let seen = Vec::from_iter(
        later
            .iter()
            .copied()
            .filter(|it| it.end.is_some() && (it.reverts.is_none() || by_agents.contains(&it.id))),
    );
    let by_calls = Net::of_changes(
        &seen,
        changes_of(&seen, vault)?,
        &[],
        EditsBetween::MarkThem,
        contents,
    )?;
    add_doubts(&mut net, &by_calls, contents);
    add_moves(&mut net, by_calls, contents);

    let narrowed = narrowing.apply(net, contents)?;
    let (taken, left) =
        TakeBack::new(timeline, contents, OnConflict::TakeOldSide).sort_out(&narrowed.net);
    let mut notes = why_they_stay(&left, project);
    if knows_ignored
        && left
            .iter()
            .any(|it| !it.is_work() && !it.has_unknown_side())
    {
        notes.push("To rewind the ignored files too, add --data".to_owned());
    } else if takes_data && !knows_ignored {
        notes.push("That snapshot holds no ignored files, so they stay as they are".to_owned());
    }
    let changed = kinds::net(later.iter().copied());
    let mut roots = Vec::new();
    if narrowed.only.is_none() {
        let at_start = roots_at_start_of(&later, &changed);
        if takes_data {
            roots = at_start;
        } else {
            notes.extend(notes_on_data_left(&at_start, &changed)?);
        }
    }
    notes.extend(narrowed.notes.iter().cloned());
    let changes = narrowed.net.changes_with(&taken);
    let operation = Operation {
        project: project.clone(),
        ..moment.operation.clone()
    };
    let selection = Selection {
        reverts: Reverted {
            rewound_from: Some(moment.number()),
            only: narrowed.only.clone(),
            ..Reverted::of(&operation.id)
        },
        roots,
        notes,
        ..Selection::new(operation, Manner::Rewind, changes, then.sources)
    };
    Ok((Plan::of(selection, vault)?, narrowed.net))
}

/// One for each of `roots` that has changed since the moment.
fn notes_on_data_left(roots: &[RootChange], changed: &[RootChange]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for root in roots {
        if changed
            .iter()
            .any(|it| kinds::is_same_root(&root.before, &it.before))
        {
            let name = kinds::describe(&root.before)?.long;
            notes.push(format!(
                "Left in place: {name}. To rewind it too, add --data"
            ));
        }
    }
    Ok(notes)
}

/// Each root as these operations first saved it, and as `changed`, their net change, left it.
fn roots_at_start_of(operations: &[&Operation], changed: &[RootChange]) -> Vec<RootChange> {
    let mut roots = kinds::first_saves(operations.iter().flat_map(|it| &it.attachments));
    for root in &mut roots {
        root.after = None;
        root.doubt = BY_HAND;
    }
    for change in changed {
        if let Some(root) = roots.iter_mut().find(|it| {
            kinds::is_same_root(&it.before, &change.before)
                && kinds::is_same_state(&it.before, &change.before)
        }) {
            root.after = change.after.clone();
            root.doubt = change.doubt;
        }
    }
    roots
}

/// Other branches, the tags and the stash stay as they are.
fn keep_head_and_index(
    git: &mut GitChange,
    corrections: &[GitChange],
    sources: &Sources,
) -> Result<()> {
    let Some(source) = sources.at(&git.root) else {
        return Ok(());
    };
    let now: &Refs = source.repo.refs()?;
    for correction in corrections
        .iter()
        .filter(|it| it.root == source.repo.root)
        .cloned()
    {
        if let Some(head) = correction.head {
            git.head = Change::between(head.before, now.head.clone());
        }
        for (name, it) in correction.refs {
            git.refs.insert(
                name.clone(),
                Change::new(it.before, now.named.get(&name).cloned()),
            );
        }
        for (path, it) in correction.index {
            git.index.insert(
                path.clone(),
                Change::new(it.before, Stage::all_of(source.repo.stages(&path)?)),
            );
        }
    }
    let head = git.head.as_ref().map_or(&now.head, |it| &it.before).clone();
    git.refs.retain(|name, it| {
        !it.ended_as(&it.before) && (!is_shared(name) || head == Target::Symbolic(name.clone()))
    });
    git.index.retain(|_, it| !it.ended_as(&it.before));
    let sections = Vec::from_iter(git.refs.keys().filter_map(|name| section_of(name)));
    git.config.retain(|key, _| sections.contains(key));
    git.stash = None;
    Ok(())
}

/// A change is the agents' own if their calls account for all of it.
fn add_doubts(net: &mut Net<'_>, by_calls: &Net<'_>, contents: &Contents<'_>) {
    fn doubt_in<T: PartialEq>(change: &mut Change<T>, by_calls: Option<&Change<T>>) {
        let same = by_calls.filter(|it| it.before == change.before && it.after == change.after);
        change.doubt = same.map_or(BY_HAND, |it| it.doubt);
    }
    fn doubts_in<K: Ord, T: PartialEq>(
        changes: &mut BTreeMap<K, Change<T>>,
        by_calls: &BTreeMap<K, Change<T>>,
    ) {
        for (key, change) in changes {
            doubt_in(change, by_calls.get(key));
        }
    }
    for (path, file) in net
        .files
        .iter_mut()
        .filter(|(path, it)| it.is_of_file() && !is_in_git_folder(path))
    {
        let call = file.first_call;
        let recorded = by_calls.files.get(path);
        let same = recorded.filter(|it| {
            contents.is_same(path, (it.first_call, &it.before), (call, &file.before))
                && contents.is_same(path, (it.last_call, &it.after), (call, &file.after))
        });
        // Of a large file, guard may not have seen what a call left.
        let is_unseen = recorded.is_some_and(|it| it.has_unknown_side());
        let unexplained = if is_unseen {
            Doubt {
                is_unsure: true,
                ..Doubt::default()
            }
        } else {
            BY_HAND
        };
        file.change.doubt = same.map_or(unexplained, |it| it.doubt);
    }
    let none = GitChange::default();
    for (root, git) in &mut net.git {
        let own = by_calls.git.get(root).unwrap_or(&none);
        if let Some(head) = &mut git.head {
            doubt_in(head, own.head.as_ref());
        }
        doubts_in(&mut git.refs, &own.refs);
        doubts_in(&mut git.index, &own.index);
    }
}

/// Takes from the calls what two states cannot show: a rename with an edit, and a move of something unsaved.
fn add_moves(net: &mut Net<'_>, by_calls: Net<'_>, contents: &Contents<'_>) {
    for (path, file) in by_calls.files {
        if let Some(own) = net.files.get_mut(&path) {
            own.renamed_from = file.renamed_from.or(own.renamed_from.take());
        }
    }
    net.name_what_belongs_with_work();
    net.moves = by_calls.moves;
    net.moves.retain(|it| it.to.symlink_metadata().is_ok());
    net.files.retain(|path, _| {
        net.moves
            .iter()
            .all(|it| !path.starts_with(&it.to) && *path != it.from)
    });
    net.mark_what_may_stand_in(contents);
}
