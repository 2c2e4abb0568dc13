//! Saves the project before each call that may write, and looks again after it.

mod background;
mod between;
mod checkpoints;
mod closing;
mod conversation;
mod databases;
mod opening;
mod overrides;
mod recording;
mod status;
mod taken_back;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};

pub use background::save_in_background;
pub use checkpoints::{at_prompt, at_stop};
pub use closing::Loss;
pub use conversation::call_times;
pub use databases::catch_up;
pub use status::{WatchStatus, check_vault, earlier_secret_files, watch_status};

use self::opening::open;
use crate::model::database::Database;
use crate::model::places::Places;
use crate::model::stake::Stake;
use crate::platform::OrLog;
use crate::platform::clock;
use crate::platform::disk::lock_within;
use crate::snapshot::capture::{LookScope, can_watch};
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::databases::DatabaseNews;
use crate::snapshot::model::Kind;
use crate::snapshot::retention;
use crate::snapshot::store::events::{Denial, Event};
use crate::snapshot::store::open_call::{OpenCall, note_missed_call};
use crate::snapshot::store::vault::Vault;

/// A tool call that is about to run.
#[derive(Debug, Default)]
pub struct Watched<'a> {
    pub conversation: &'a str,
    /// The subagent that makes it.
    pub agent: Option<&'a str>,
    /// The same in the event after the call.
    pub key: &'a str,
    pub scope: LookScope,
    /// The paths in its command. With `true`, all below one counts as named too.
    pub named: Vec<(PathBuf, bool)>,
    /// All that it can change, with all below each, if its effects are known.
    pub owned: Option<Vec<PathBuf>>,
    /// What its known steps write, if it has others too.
    pub expected: Vec<PathBuf>,
    /// What only its scripts put at stake, with all below each.
    pub staked_by_scripts: Vec<PathBuf>,
    /// What its command says that it does besides changing files.
    pub deeds: Vec<String>,
    pub is_opaque: bool,
    pub runs_git: bool,
    /// Through a known client or a migration tool.
    pub writes_databases: bool,
    /// Those of them that are on a server, as far as guard can tell.
    pub written_databases: Vec<Database>,
    pub may_start_a_server: bool,
    /// It runs `guard undo` or another revert.
    pub takes_back: bool,
    pub goes_on_in_background: bool,
    pub edits_secrets: bool,
    /// It has an override comment that `"override": "auto"` would have spared.
    pub could_be_automatic: bool,
    /// A step that may write comes before a destructive one, so anything may be at stake.
    pub needs_everything: bool,
}

/// What a look has to tell.
#[derive(Debug, Default)]
pub struct News {
    pub losses: Vec<Loss>,
    pub status: Option<WatchStatus>,
    /// Why a look could not be saved, and whether the one before it was.
    pub failure: Option<(String, bool)>,
    /// This project's ignored files were saved for the first time.
    pub saved_ignored_first: bool,
    /// Several overrides in a row have lost nothing, and the person has not heard that yet.
    pub has_needless_overrides: bool,
    /// What others took back since the conversation's last prompt, in words.
    pub taken_back: Vec<String>,
    pub databases: DatabaseNews,
}

pub struct Before {
    pub saved: Saved,
    /// Why something that is required is not in the snapshot. The rest is.
    pub shortfall: Option<anyhow::Error>,
    pub news: News,
}

/// `request` is a checkpoint if the rules put nothing at stake.
pub fn before_call(
    request: Request<'_>,
    mut call: Watched<'_>,
    context: SaveContext<'_>,
) -> Before {
    let (vault, mut news) = (Vault::of(context.places), News::default());
    let is_override = request.kind == Kind::Override;
    let is_on = context.limits.checkpoints || is_override;
    let looks = is_override
        || (is_on
            && !call.scope.roots.is_empty()
            && !status::is_resting(&vault, &context.places.project));
    call.scope
        .roots
        .retain(|root| looks && can_watch(root, context.places));
    if !is_on {
        call.scope.paths.clear();
    }
    let is_idle = request.kind == Kind::Checkpoint
        && [&call.scope.roots, &call.scope.paths, &call.scope.touched]
            .iter()
            .all(|it| it.is_empty());

    let (unknown, known): (Vec<_>, Vec<_>) = request
        .required
        .iter()
        .cloned()
        .partition(|stake| matches!(stake, Stake::Unknown(_)));
    let mut shortfall = unknown.into_iter().find_map(|stake| match stake {
        Stake::Unknown(cause) => Some(anyhow!(cause)),
        _ => None,
    });
    let kind = if shortfall.is_some()
        && known.is_empty()
        && request.optional.is_empty()
        && request.unless_covered.is_empty()
    {
        Kind::Checkpoint
    } else {
        request.kind
    };
    let request = Request { kind, ..request };
    let taken = if is_idle {
        Ok(Default::default())
    } else {
        let request = Request {
            required: &known,
            ..request
        };
        open(request, &call, is_on, &mut news, context)
    };
    let (saved, lacking) = taken.unwrap_or_else(|error| {
        let optional = [&known, request.optional, request.unless_covered].concat();
        let rest = Request {
            kind: Kind::Quiet,
            required: &[],
            optional: &optional,
            unless_covered: &[],
            ..request
        };
        let note_failure = || {
            note_missed_call(&vault, &context.places.project);
            status::note_failure(&vault, &context.places.project, &error)
        };
        match request.kind {
            Kind::Checkpoint => {
                news.failure = Some(note_failure());
                (Saved::default(), None)
            }
            Kind::Quiet if known.is_empty() && request.unless_covered.is_empty() => {
                note_failure();
                let unsaved = vec![format!("what this call changes ({error:#})")];
                (
                    Saved {
                        unsaved,
                        ..Saved::default()
                    },
                    None,
                )
            }
            // Save as much as can be, with nothing required.
            _ => {
                let (saved, _) = open(rest, &call, is_on, &mut news, context)
                    .inspect_err(|_| drop(note_failure()))
                    .or_log()
                    .unwrap_or_default();
                (saved, Some(error))
            }
        }
    });
    shortfall = shortfall.or(lacking);
    if !is_idle {
        retention::prune_if_due(context);
    }
    Before {
        saved,
        shortfall,
        news,
    }
}

/// Lets another hook entry that sees the same call finish first, so that its snapshot can be shared.
fn lock_project(vault: &Vault, project: &Path) -> Option<std::fs::File> {
    lock_within(
        std::fs::File::create(vault.note(project, "lock")).ok()?,
        Duration::from_secs(1),
    )
}

/// It costs one failed `open` for a call that had no look before it.
pub fn after_call(
    conversation: &str,
    key: &str,
    still_running: bool,
    named_databases: &dyn Fn() -> Vec<Database>,
    context: SaveContext<'_>,
) -> Result<News> {
    let vault = Vault::of(context.places);
    match OpenCall::load(&vault, conversation, key) {
        Some(call) => closing::close_on_time(call, still_running, named_databases, context),
        None => Ok(News::default()),
    }
}

/// Keeps a denial for `guard list`, which shows it in its turn. `command` is as it may be stored.
pub fn note_denial(conversation: &str, rule: &str, command: &str, places: &Places) {
    let vault = Vault::of(places);
    if let Some(_in_use) = vault.enter().or_log() {
        let turn = conversation::current_or_new(&vault, conversation, &places.project);
        let command = command.chars().take(500).collect();
        Denial {
            time: clock::now(),
            turn,
            rule: rule.to_owned(),
            command,
        }
        .add(&vault, &places.project);
    }
}
