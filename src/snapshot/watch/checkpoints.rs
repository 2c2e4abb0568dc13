//! The looks that belong to no call: at a prompt, at a stop, and at other worktrees.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::taken_back;
use super::{News, WatchStatus, between, closing, conversation, databases, lock_project, status};
use crate::git::{common_dir_of, worktree_records};
use crate::snapshot::capture::Effort;
use crate::snapshot::capture::{self, LookScope, can_watch, new_operation};
use crate::snapshot::context::{Request, SaveContext};
use crate::snapshot::model::Part;
use crate::snapshot::retention;
use crate::snapshot::store::vault::Vault;

/// What a checkpoint is taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Prompt,
    Stop,
    /// After what an earlier look deferred has been saved.
    InBackground,
}

const TIME_AT_A_PROMPT: Duration = Duration::from_secs(4);
const TIME_FOR_OTHER_WORKTREES: Duration = Duration::from_millis(500);
/// Some hosts wait only a second when a session ends.
const TIME_AT_THE_END: Duration = Duration::from_millis(600);

pub fn at_prompt(conversation: &str, prompt: &str, context: SaveContext<'_>) -> News {
    let vault = Vault::of(context.places);
    let last_turn = conversation::current(&vault, conversation);
    if vault.enter().is_ok() {
        conversation::begin_turn(
            &vault,
            conversation,
            &conversation::title_of(prompt, context),
            &context.places.project,
        );
    }
    let mut news = checkpoint(conversation, Trigger::Prompt, TIME_AT_A_PROMPT, context);
    if let Some(turn) = last_turn {
        news.taken_back = taken_back::since(turn.started, conversation, context.places, &vault);
    }
    if context.limits.checkpoints {
        save_worktrees(other_worktrees(context), conversation, context);
    }
    retention::prune_if_due(context);
    news
}

pub fn at_stop(conversation: &str, is_hurried: bool, context: SaveContext<'_>) -> News {
    let time = if is_hurried {
        TIME_AT_THE_END
    } else {
        capture::TIME_OTHERWISE
    };
    checkpoint(conversation, Trigger::Stop, time, context)
}

fn checkpoint(
    conversation: &str,
    trigger: Trigger,
    time: Duration,
    context: SaveContext<'_>,
) -> News {
    let mut news = News::default();
    if !context.limits.checkpoints {
        return news;
    }
    let (vault, project) = (Vault::of(context.places), &context.places.project);
    let is_watched = can_watch(project, context.places);
    let saved = vault.enter().and_then(|_in_use| {
        news.losses = closing::close_turn(conversation, trigger, context);
        if time > TIME_AT_THE_END {
            databases::end_turn(conversation, trigger == Trigger::Stop, &mut news, context);
        }
        if is_watched {
            save_worktree(project, conversation, trigger, time, &mut news, context)
        } else {
            Ok(())
        }
    });
    if is_watched && let Err(error) = saved {
        news.failure = Some(status::note_failure(&vault, project, &error));
    }
    news
}

/// Lists a checkpoint if the state is new.
pub(super) fn save_worktree(
    root: &Path,
    conversation: &str,
    trigger: Trigger,
    time: Duration,
    news: &mut News,
    context: SaveContext<'_>,
) -> Result<()> {
    let vault = Vault::of(context.places);
    let _lock = lock_project(&vault, root);
    let scope = LookScope {
        roots: vec![root.to_owned()],
        effort: if trigger == Trigger::Prompt {
            Effort::Thorough
        } else {
            Effort::Light
        },
        time: Some(time),
        ..LookScope::default()
    };
    let mut look = match trigger {
        // A file that never stands still would keep it going for ever.
        Trigger::InBackground => capture::look(Request::CHECKPOINT, &scope, context)?,
        Trigger::Prompt | Trigger::Stop => {
            super::background::look(Request::CHECKPOINT, &scope, conversation, context)?
        }
    };
    let mut status = WatchStatus::after(
        &look,
        &vault,
        root,
        context,
        (trigger != Trigger::InBackground).then_some(&mut *news),
    );
    between::keep_what_is_gone(&vault, root, &look);
    let mut operation = new_operation(Request::CHECKPOINT, &vault, root);
    operation.turn = Some(conversation::turn(&vault, conversation, &operation));
    let is_wanted = look.parts.iter().any(Part::has_work)
        || ((status.listed_state().is_some() || root.join(".git").is_file()) && !look.is_empty());
    if is_wanted && status.lists(&operation.id, &look.state, &vault) {
        look.seal(operation, &vault)?;
    }
    news.status = Some(status.with_mirrors(&look, &vault).save(&vault, root));
    Ok(())
}

fn other_worktrees(context: SaveContext<'_>) -> Vec<PathBuf> {
    let project = &context.places.project;
    let Some((common_dir, _)) = common_dir_of(project) else {
        return Vec::new();
    };
    let linked = worktree_records(&common_dir)
        .unwrap_or_default()
        .into_iter()
        .map(|(_, root)| root);
    let main = common_dir.parent().filter(|_| common_dir.ends_with(".git"));
    let mut roots = Vec::from_iter(linked.chain(main.map(Path::to_owned)));
    roots.retain(|root| {
        root != project && root.join(".git").exists() && can_watch(root, context.places)
    });
    roots
}

/// The least recently saved first, for as long as their time lasts.
pub fn save_worktrees(mut roots: Vec<PathBuf>, conversation: &str, context: SaveContext<'_>) {
    let (vault, start) = (Vault::of(context.places), Instant::now());
    roots.sort_by_cached_key(|root| WatchStatus::load(&vault, root).map(|status| status.time));
    for root in roots {
        if let Some(time) = TIME_FOR_OTHER_WORKTREES.checked_sub(start.elapsed())
            && let Err(error) = save_worktree(
                &root,
                conversation,
                Trigger::Prompt,
                time,
                &mut News::default(),
                context,
            )
        {
            status::note_failure(&vault, &root, &error);
        }
    }
}
