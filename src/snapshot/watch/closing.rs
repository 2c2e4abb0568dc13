//! Ends calls: at their own events, or at a later look where none came.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

use super::checkpoints::Trigger;
use super::overrides;
use super::recording::{self, Closed};
use super::{News, WatchStatus, between, conversation, databases};
use crate::model::database::Database;
use crate::platform::{OrLog, disk};
use crate::snapshot::capture::Look;
use crate::snapshot::context::SaveContext;
use crate::snapshot::model::{Kind, Role};
use crate::snapshot::store::events::{Event, RevertByAgent};
use crate::snapshot::store::open_call::{OpenCall, note_edit};
use crate::snapshot::store::vault::Vault;

/// Something that a call lost, and that its command did not name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loss {
    /// None if the snapshot holds nothing of it.
    pub id: Option<String>,
    pub command: String,
    /// Such as "deleted var/app.db, which git does not hold".
    pub what: String,
    /// The commands that bring back what only an earlier snapshot has.
    pub earlier: Vec<String>,
    /// The same when two overlapping calls see one loss.
    pub(super) fingerprint: String,
    pub is_unsure: bool,
}

impl Loss {
    /// With no `command`, it is not known which one did it.
    pub(super) fn of_a_database(id: &str, command: &str, what: String, is_unsure: bool) -> Self {
        Self {
            id: Some(id.to_owned()),
            command: command.to_owned(),
            fingerprint: what.clone(),
            what,
            earlier: Vec::new(),
            is_unsure,
        }
    }
}

/// At the call's own event.
pub fn close_on_time(
    mut call: OpenCall,
    still_running: bool,
    named_databases: &dyn Fn() -> Vec<Database>,
    context: SaveContext<'_>,
) -> Result<News> {
    let (vault, mut news) = (Vault::of(context.places), News::default());
    let _in_use = vault.enter()?;
    let ended = SystemTime::now();
    call.is_in_background |= still_running;
    if !call.remove(&vault) || !call.keeps_record {
        return Ok(news);
    }
    if call.takes_back {
        for way_back in &call.restores {
            let event = RevertByAgent {
                way_back: way_back.clone(),
                conversation: call.conversation.clone(),
            };
            event.add(&vault, &context.places.project);
        }
    }
    if call.is_in_background {
        call.is_closed = false;
        call.save(&vault)?;
    }
    let is_unsure = call.is_in_background || call.is_overlapped;
    let Some(before) = recording::load(&call, &vault)? else {
        return Ok(news);
    };
    let look = recording::look_again(&call, &before, context)?;
    let Closed {
        operation,
        loss,
        has_lost,
    } = recording::record(&call, before, &look, is_unsure, context)?;
    if operation.end.is_none()
        && operation.deeds.is_empty()
        && operation.attachments.is_empty()
        && operation.kind == Kind::Checkpoint
        && call.is_repeat
        && !call.is_in_background
    {
        disk::remove_file(vault.manifest_path(&operation.id))?;
    }
    databases::after_call(
        &call,
        &operation.attachments,
        named_databases,
        &mut news,
        context,
    )
    .or_log();
    if call.could_be_automatic && !is_unsure {
        let has_stake = operation
            .attachments
            .iter()
            .any(|it| it.role == Role::AtStake);
        news.has_needless_overrides = overrides::note(&vault, has_lost || has_stake);
    }
    if !is_unsure {
        conversation::note_call(&vault, &call.conversation, call.announced..ended);
    }
    if operation.end.is_some() {
        between::add_call(&vault, &call.id, &call.roots);
        if look.parts.iter().all(|part| !part.is_watched) {
            note_edit(&vault, &call);
        }
    }
    if look
        .parts
        .iter()
        .any(|part| part.is_watched && part.root == operation.project)
    {
        let mut status =
            WatchStatus::after(&look, &vault, &operation.project, context, Some(&mut news));
        // Another call may be half-way through destroying what the mirror is there for.
        let is_alone = || {
            OpenCall::all(&vault)
                .iter()
                .all(|other| other.is_closed || !other.is_near(&call.roots))
        };
        if !has_lost && is_alone() {
            status = status.with_mirrors(&look, &vault);
        }
        news.status = Some(status.save(&vault, &operation.project));
    }
    news.losses
        .extend(loss.filter(|loss| is_news(loss, &call, &vault)));
    Ok(news)
}

/// Before a call: closes those that are still open in its worktrees, and notes who overlaps whom.
pub fn close_all_late(next: &mut OpenCall, look: &Look, context: SaveContext<'_>) -> Vec<Loss> {
    let (vault, mut losses) = (Vault::of(context.places), Vec::new());
    for mut call in OpenCall::all_that_may_report(&vault) {
        let is_own = call.conversation == next.conversation;
        if call.is_near(&next.roots) || (is_own && has_lost_a_root(&call)) {
            let is_other_agents = is_own && call.agent != next.agent;
            let gets_new_mark =
                (!is_own && !call.is_overlapped) || (is_other_agents && !call.is_shared);
            next.is_overlapped |= !is_own && !call.is_closed;
            next.is_shared |= is_other_agents && !call.is_closed;
            call.is_overlapped |= !is_own;
            call.is_shared |= is_other_agents;
            if gets_new_mark && call.is_closed {
                call.save(&vault).or_log();
            }
            losses.extend(close_late(call, Some(look), is_own, context));
        }
    }
    losses
}

/// At a prompt or a stop, after which only a command in the background can still report.
pub fn close_turn(conversation: &str, trigger: Trigger, context: SaveContext<'_>) -> Vec<Loss> {
    let (vault, mut losses) = (Vault::of(context.places), Vec::new());
    for call in OpenCall::all_that_may_report(&vault) {
        let is_own = call.conversation == conversation;
        // Since a call that was interrupted or declined, the person has had the keyboard.
        let is_to_blame = is_own && (trigger == Trigger::Stop || call.is_in_background);
        if is_own || call.is_near(std::slice::from_ref(&context.places.project)) {
            losses.extend(close_late(call, None, is_to_blame, context));
        }
    }
    losses
}

fn has_lost_a_root(call: &OpenCall) -> bool {
    call.roots.iter().any(|root| !root.exists())
}

/// `fresh` is a look that was just taken. It is used if it covers all that the call's own look did.
fn close_late(
    mut call: OpenCall,
    fresh: Option<&Look>,
    is_told: bool,
    context: SaveContext<'_>,
) -> Option<Loss> {
    let vault = Vault::of(context.places);
    if call.is_closed {
        return None;
    }
    // First, so that a comparison that is killed is not tried before every call.
    call.is_closed = true;
    call.save(&vault).or_log()?;
    let before = recording::load(&call, &vault).or_log()??;
    if !call.keeps_record {
        return None;
    }
    let has_all = |look: &&Look| {
        let is_in_look = |root| look.parts.iter().any(|it| it.is_watched && it.root == root);
        look.failure.is_none()
            && before
                .parts
                .iter()
                .all(|it| it.is_watched && is_in_look(it.root.as_path()))
    };
    let look = match fresh.filter(has_all) {
        Some(look) => look,
        None => &recording::look_again(&call, &before, context).or_log()?,
    };
    let loss = recording::record(&call, before, look, true, context)
        .or_log()?
        .loss;
    loss.filter(|loss| is_told && is_news(loss, &call, &vault))
}

fn is_news(loss: &Loss, call: &OpenCall, vault: &Vault) -> bool {
    conversation::is_news(vault, &call.conversation, &loss.fingerprint, call.started)
}
