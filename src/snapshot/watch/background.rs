//! Goes on, in a process of its own, with a look that did not fit its time.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::checkpoints::{self, Trigger};
use super::{News, status};
use crate::platform::{OrLog, disk, process};
use crate::snapshot::capture::{self, Effort, Look, LookScope};
use crate::snapshot::context::{Request, SaveContext};
use crate::snapshot::store::open_call::OpenCall;
use crate::snapshot::store::vault::Vault;

/// Takes a look, and starts a process to save what it had no time for.
pub(super) fn look(
    request: Request<'_>,
    scope: &LookScope,
    conversation: &str,
    context: SaveContext<'_>,
) -> Result<Look> {
    let look = capture::look(request, scope, context)?;
    let vault = Vault::of(context.places);
    for root in &scope.roots {
        if look.unfinished.iter().any(|it| it.starts_with(root))
            && place_in_line(&vault, root).is_some()
        {
            let option = format!("--in-background={conversation}");
            process::start_in_background(&["snapshot", &option], root).or_log();
        }
    }
    Ok(look)
}

/// One process saves a project, and at most one waits to. None if one is waiting already.
fn place_in_line(vault: &Vault, root: &Path) -> Option<File> {
    let file = File::create(vault.note(root, "waiting")).or_log()?;
    file.try_lock().is_ok().then_some(file)
}

/// Saves all that a checkpoint of the project can hold, however long that takes.
pub fn save_in_background(conversation: &str, context: SaveContext<'_>) -> Result<()> {
    let (vault, project) = (Vault::of(context.places), &context.places.project);
    process::lower_priority();
    let Some(waiting) = place_in_line(&vault, project) else {
        return Ok(());
    };
    let saving = File::create(vault.note(project, "saving"))?;
    saving.lock()?;
    drop(waiting);
    // A file that was written within this tick would be read, and not remembered for the next look.
    std::thread::sleep(disk::TICK);
    let scope = LookScope {
        roots: vec![project.clone()],
        effort: Effort::Complete,
        ..LookScope::default()
    };
    let look = capture::look(Request::CHECKPOINT, &scope, context)
        .inspect_err(|error| drop(status::note_failure(&vault, project, error)))?;
    // Files may have changed during so long a look. A second finds the content saved, and so has time for all of it.
    let is_running = |call: &OpenCall| !call.is_closed && call.is_near(&scope.roots);
    if look.failure.is_none() && !OpenCall::all(&vault).iter().any(is_running) {
        let context = SaveContext {
            repos: &Default::default(),
            ..context
        };
        checkpoints::save_worktree(
            project,
            conversation,
            Trigger::InBackground,
            capture::TIME_OTHERWISE,
            &mut News::default(),
            context,
        )?;
    }
    Ok(())
}
