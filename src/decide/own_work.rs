//! Lets a conversation delete what it made itself, after a save.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::Context;
use super::trace::FiredRule;
use crate::model::rebuildable::is_proven;
use crate::model::stake::Stake;
use crate::platform::disk::{self, Stat};
use crate::rules::{Class, RM_RF};
use crate::snapshot::model::is_in_git_folder;
use crate::snapshot::watch::call_times;

/// A larger tree is denied like any other.
const TIME_TO_LOOK: Duration = Duration::from_millis(250);

/// Turns the denial of such an `rm -rf` into a save that must succeed.
pub fn spare(hits: &mut [FiredRule], context: Context) {
    if context.config.policy.strict || context.conversation.is_empty() {
        return;
    }
    let calls = LazyCell::new(|| call_times(context.conversation, context.places));
    let deadline = Instant::now() + TIME_TO_LOOK;
    let is_own = |stake: &Stake| match stake {
        Stake::Path(path) => {
            !belongs_to_git(path, context)
                && is_all_made_during(path, &calls, deadline) == Some(true)
        }
        _ => false,
    };
    for hit in hits
        .iter_mut()
        .filter(|hit| hit.id == RM_RF && hit.class == Class::Destructive)
    {
        if hit.stakes.iter().all(is_own) {
            hit.class = Class::MustSave;
        }
    }
}

/// What is committed or staged is source, whoever wrote it.
fn belongs_to_git(path: &Path, context: Context) -> bool {
    is_in_git_folder(path) || context.repos.tracks(path)
}

/// Whether each file was created and last changed while a call ran. One that was moved in is older.
fn is_all_made_during(top: &Path, calls: &[Range<SystemTime>], deadline: Instant) -> Option<bool> {
    let is_in_a_call = |time: SystemTime| calls.iter().any(|call| call.contains(&time));
    let mut queue = vec![top.to_owned()];
    while let Some(path) = queue.pop() {
        let (stat, dates) = (Stat::of(&path).ok()??, path.symlink_metadata().ok()?);
        let created = dates.created().or_else(|_| dates.modified()).ok()?;
        if Instant::now() > deadline
            || !is_in_a_call(created)
            || !(stat.is_folder() || is_in_a_call(stat.changed_at()))
        {
            return Some(false);
        }
        if stat.is_folder() && !is_proven(&path) {
            queue.extend(disk::children(&path).ok()?);
        }
    }
    Some(true)
}
