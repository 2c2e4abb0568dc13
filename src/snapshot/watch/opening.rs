//! Takes the snapshot before a call, and notes the call for the event after it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow};

use super::databases::DatabaseWatch;
use super::{
    News, WatchStatus, Watched, between, checkpoints, closing, conversation, lock_project,
};
use crate::model::text::{path_from, some_of};
use crate::platform::paths::key_of;
use crate::platform::{OrLog, disk};
use crate::programs::deeds;
use crate::snapshot::capture::{Look, new_operation};
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::model::{Gap, Kind, Part};
use crate::snapshot::store::open_call::{OpenCall, PathSet, name_of};
use crate::snapshot::store::vault::Vault;

/// Takes the call's snapshot. Also returns what an override needs and it lacks.
pub fn open(
    request: Request<'_>,
    call: &Watched<'_>,
    keeps_record: bool,
    news: &mut News,
    context: SaveContext<'_>,
) -> Result<(Saved, Option<anyhow::Error>)> {
    let (vault, project) = (Vault::of(context.places), &context.places.project);
    let announced = SystemTime::now();
    let _in_use = vault.enter()?;
    let _lock = lock_project(&vault, project);
    let mut look = super::background::look(request, &call.scope, call.conversation, context)?;
    let kind = match request.kind {
        Kind::Override => Kind::Override,
        _ if look.has_stake() => Kind::Quiet,
        _ => Kind::Checkpoint,
    };
    let lacking = call
        .needs_everything
        .then(|| what_stayed_out(&look, project))
        .flatten();
    let request = Request { kind, ..request };
    let mut opened = open_call(call, &look, request, keeps_record, announced);
    if let Some(id) = opened.snapshot_of_same_call(&vault) {
        look.saved.id = Some(id);
        return Ok((look.saved, lacking));
    }
    let is_whole = !call.scope.roots.is_empty();
    if is_whole {
        news.losses = closing::close_all_late(&mut opened, &look, context);
        between::keep_what_is_gone(&vault, project, &look);
        // A call that removes one of them is compared with its last checkpoint.
        let inner = look.parts.iter().flat_map(Part::inner_worktrees);
        let busy =
            inner.filter(|root| !opened.roots.contains(root) && between::has_calls(&vault, root));
        checkpoints::save_worktrees(busy.collect(), call.conversation, context);
    }
    let mut status =
        is_whole.then(|| WatchStatus::after(&look, &vault, project, context, Some(news)));
    let databases =
        DatabaseWatch::before_call(call, request.command, &mut look.attachments, news, context);
    if !look.is_empty() {
        let mut operation = new_operation(request, &vault, project);
        operation.turn = Some(conversation::turn(&vault, call.conversation, &operation));
        operation.deeds = call.deeds.clone();
        opened.id = look.seal(operation, &vault)?;
        opened.is_repeat = status
            .as_mut()
            .is_none_or(|status| !status.lists(&opened.id, &look.state, &vault));
        look.saved.id = (kind != Kind::Checkpoint).then(|| opened.id.clone());
        // Without it there is only no record.
        opened.save(&vault).or_log();
    }
    if let Some(databases) = databases {
        databases.finish(&opened.id, &look.attachments, news);
    }
    news.status = status.map(|status| status.with_mirrors(&look, &vault).save(&vault, project));
    Ok((look.saved, lacking))
}

fn open_call(
    call: &Watched<'_>,
    look: &Look,
    request: Request<'_>,
    keeps_record: bool,
    announced: SystemTime,
) -> OpenCall {
    let mut named = PathSet::default();
    call.named
        .iter()
        .for_each(|(path, with_all_below)| named.add(path, *with_all_below));
    let owned = call.owned.as_ref().map(|paths| {
        let mut owned = PathSet::default();
        for (steps, path) in paths.iter().flat_map(|path| path.ancestors().enumerate()) {
            owned.add(path, steps == 0);
        }
        owned
    });
    let mut expected = PathSet::default();
    call.expected
        .iter()
        .for_each(|path| expected.add(path, false));
    let stakes = Vec::from_iter(
        look.parts
            .iter()
            .map(|it| (&it.stakes.files, &it.stakes.refs, &it.stakes.whole)),
    );
    let description = format!(
        "{:?}",
        (
            request.call_id,
            request.kind,
            request.command,
            &look.state,
            stakes,
            &look.attachments
        )
    );
    let gaps = uncovered_gaps(look);
    let gaps = Vec::from_iter(gaps.map(|gap| gap.path));
    let size_of = |path: &PathBuf| {
        let found = path.symlink_metadata().ok().filter(|it| it.is_file())?;
        Some((key_of(path), found.len()))
    };
    let mut staked_by_scripts = PathSet::default();
    call.staked_by_scripts
        .iter()
        .for_each(|path| staked_by_scripts.add(path, true));
    OpenCall {
        id: String::new(),
        name: name_of(call.conversation, call.key),
        conversation: call.conversation.to_owned(),
        agent: call.agent.map(str::to_owned),
        announced,
        started: SystemTime::now(),
        roots: look
            .parts
            .iter()
            .map(|part| part.root.clone())
            .filter(|root| root.parent().is_some())
            .collect(),
        repository: look.watched.first().map(|repo| repo.common_dir.clone()),
        fingerprint: key_of(Path::new(&description)),
        named,
        owned,
        expected,
        runs_git: call.runs_git,
        writes_databases: call.writes_databases,
        migrates: call.deeds.iter().any(|it| it == deeds::MIGRATION),
        takes_back: call.takes_back,
        staked_by_scripts,
        unseen_sizes: gaps.iter().filter_map(size_of).collect(),
        unseen: gaps
            .into_iter()
            .filter_map(|path| disk::identity(&path).map(|it| (path, it)))
            .collect(),
        keeps_record,
        is_opaque: call.is_opaque,
        edits_secrets: call.edits_secrets,
        is_in_background: call.goes_on_in_background,
        could_be_automatic: call.could_be_automatic,
        is_repeat: false,
        is_closed: false,
        is_overlapped: false,
        is_shared: false,
        restores: Vec::new(),
        edits_beside: Vec::new(),
    }
}

fn uncovered_gaps(look: &Look) -> impl Iterator<Item = Gap> {
    let gaps = look.parts.iter().flat_map(Part::located_gaps);
    gaps.filter(|gap| gap.kind.is_uncovered())
}

fn what_stayed_out(look: &Look, project: &Path) -> Option<anyhow::Error> {
    let mut names: Vec<_> = look
        .failure
        .iter()
        .map(|cause| format!("the project ({cause})"))
        .collect();
    let gaps = uncovered_gaps(look);
    names.extend(gaps.map(|gap| format!("{} ({})", path_from(project, &gap.path), gap.cause)));
    (!names.is_empty()).then(|| {
        let names = some_of(names.into_iter());
        anyhow!("an earlier step may put anything at stake, and the snapshot lacks {names}: run the destructive step by itself")
    })
}
