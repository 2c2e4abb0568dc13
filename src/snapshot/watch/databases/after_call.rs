//! Ends a call that was known to write to a database.

use anyhow::Result;

use super::note::TurnNote;
use super::with_end;
use crate::model::database::Database;
use crate::platform::clock;
use crate::snapshot::context::SaveContext;
use crate::snapshot::databases::{KIND, Observer};
use crate::snapshot::kinds::is_same_root;
use crate::snapshot::model::{Attachment, Kind, Role};
use crate::snapshot::store::events::{DatabaseWrite, Event};
use crate::snapshot::store::open_call::OpenCall;
use crate::snapshot::store::vault::Vault;
use crate::snapshot::watch::{Loss, News};

/// Looks again at the databases that a call was known to write to. `named` gives those of its command.
pub fn after_call(
    call: &OpenCall,
    attachments: &[Attachment],
    named: &dyn Fn() -> Vec<Database>,
    news: &mut News,
    context: SaveContext<'_>,
) -> Result<()> {
    let is_compared = |it: &Attachment| it.kind == KIND && it.role != Role::Watched;
    // A command in the background has only begun, so the turn's end sees what it did.
    if call.is_in_background || !attachments.iter().any(is_compared) {
        return Ok(());
    }
    let vault = Vault::of(context.places);
    let Some(mut snapshot) = vault.load_grouped(&call.id)? else {
        return Ok(());
    };
    let operation = &mut snapshot.operation;
    let mut observer = Observer::new(context);
    observer.named = named();
    observer.is_thorough = true;
    let command = operation.occasion().to_owned();
    for attachment in operation
        .attachments
        .iter_mut()
        .filter(|it| is_compared(it))
    {
        let Some(now) = observer.look_again(attachment) else {
            continue;
        };
        let (ended, lost) = with_end(attachment, &now, true, &vault)?;
        *attachment = ended;
        if attachment.role != Role::AtStake
            && let Some(what) = lost
        {
            let is_unsure = call.is_overlapped || call.is_shared;
            news.losses
                .push(Loss::of_a_database(&call.id, &command, what, is_unsure));
        }
    }
    DatabaseWrite {
        time: clock::now(),
        call: call.id.clone(),
    }
    .add(&vault, &context.places.project);
    let file = TurnNote::file(&call.conversation, &context.places.project, &vault);
    if let Some(mut note) = TurnNote::read(&file) {
        for baseline in &mut note.baselines {
            let seen = operation
                .attachments
                .iter()
                .find(|it| it.end.is_some() && is_same_root(it, &baseline.saved));
            let now = match seen {
                Some(Attachment {
                    role: Role::Written,
                    end: Some(end),
                    ..
                }) => Some(end.after.in_role(Role::Watched)),
                // The command's user may see more of it than the project's does.
                Some(_) => observer
                    .look_again(&baseline.saved)
                    .inspect(|it| operation.attachments.push(it.clone())),
                None => None,
            };
            if let Some(now) = now {
                baseline.saved = now;
                baseline.time = clock::now();
            }
        }
        vault.replace_json(&file, &note)?;
    }
    observer.held_by(&operation.id, &operation.attachments);
    news.databases = observer.finish();
    if operation.kind == Kind::Checkpoint && operation.has_lost() {
        operation.kind = Kind::Quiet;
    }
    match operation.kind {
        Kind::Checkpoint => vault.store_unsynced(&snapshot),
        _ => vault.store_synced(&snapshot, []),
    }
}
