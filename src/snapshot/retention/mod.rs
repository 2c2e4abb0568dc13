//! Removes snapshots that are too old or too many, and the content that only they named.

mod leftovers;
mod purge;
mod refs;
mod rewrite;
mod room;
mod usage;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};

pub use self::purge::Stored;
use self::room::Worth;
use self::usage::Usage;
use super::context::SaveContext;
use super::migration;
use super::progress::Progress;
use super::store::open_call::{LONGEST_CALL, unfinished_calls};
use super::store::vault::{Vault, read_json};
use crate::config::Limits;
use crate::platform::disk::{self, if_present, lock_within};
use crate::platform::process;
use crate::platform::{OrLog, clock};
use crate::snapshot::model::{Kind, Operation};

const INTERVAL: SignedDuration = SignedDuration::from_hours(1);
const JUMP: SignedDuration = SignedDuration::from_hours(24);
const OVERRIDES_STAY: SignedDuration = SignedDuration::from_hours(24);
/// An id that was just printed must still work, whatever the vault's size.
const ALL_STAY: SignedDuration = SignedDuration::from_mins(10);
/// What a call spends on pruning. A process of its own does the rest.
const TIME_IN_A_CALL: Duration = Duration::from_millis(60);
const REMOVED_AT_ONCE: usize = 100;

#[derive(Debug, Default)]
pub struct Pruned {
    pub snapshots: usize,
    pub bytes: u64,
    /// Manifests that are damaged or a newer guard's. The content that they name stays.
    pub unreadable: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pruning {
    Asked,
    InBackground,
    InACall,
}

struct Pruner<'a> {
    vault: Vault,
    context: SaveContext<'a>,
    manner: Pruning,
    progress: Progress,
    /// The time by which a snapshot expires if it may be the only copy of something. It lags after the clock jumps ahead.
    trusted_time: Timestamp,
    pruned: Pruned,
}

pub fn prune(manner: Pruning, context: SaveContext<'_>) -> Result<Pruned> {
    let vault = Vault::of(context.places);
    ensure!(
        manner != Pruning::InACall || !migration::is_due(&vault),
        "a migration takes longer than a call may"
    );
    migration::run(&vault)?;
    let mut pruner = Pruner {
        trusted_time: trusted_time(&vault)
            .filter(|_| manner != Pruning::Asked)
            .unwrap_or_else(clock::now),
        vault,
        context,
        manner,
        progress: match manner {
            Pruning::InACall => Progress::within(TIME_IN_A_CALL),
            _ => Progress::unlimited(),
        },
        pruned: Pruned::default(),
    };
    drop(pruner.vault.enter()?);
    let _only_one = lock_within(pruner.vault.lock_file("pruning")?, pruner.patience())
        .context("another guard is pruning: try again")?;
    pruner.run().map(|()| pruner.pruned)
}

/// Prunes once an hour, or every ten minutes while the vault is over its limit. It fails no call,
/// and `guard prune` names whatever stops it.
pub fn prune_if_due(context: SaveContext<'_>) {
    let vault = Vault::of(context.places);
    let stamp = vault.folder("pruned");
    let last = fs::metadata(&stamp).and_then(|stamp| stamp.modified()).ok();
    let last = last.and_then(|last| Timestamp::try_from(last).ok());
    let age = last.map(|last| clock::since(last).abs());
    let is_due = age.is_none_or(|age| {
        age > INTERVAL || (age > ALL_STAY && vault.size_estimate() > context.limits.max_vault_bytes)
    });
    let mark = || fs::File::create(&stamp)?.set_modified(clock::system_now());
    if !is_due || !context.limits.may_prune || mark().is_err() {
        return;
    }
    if let Some(last) = last.filter(|last| clock::since(*last) > JUMP) {
        vault
            .replace_json(&vault.folder("jump"), &[last, clock::now()])
            .or_log();
    }
    // A vault that has only just been made has nothing to prune.
    let is_new = age.is_none() && !migration::is_due(&vault);
    if !is_new && prune(Pruning::InACall, context).or_log().is_none() {
        prune_in_background(context).or_log();
    }
}

/// The time before the clock last jumped ahead, for a day after it did. A pause in the work looks the same.
fn trusted_time(vault: &Vault) -> Option<Timestamp> {
    let [from, to]: [Timestamp; 2] = read_json(&vault.folder("jump"))?;
    (SignedDuration::ZERO..JUMP)
        .contains(&clock::since(to))
        .then_some(from)
}

fn prune_in_background(context: SaveContext<'_>) -> std::io::Result<()> {
    let folder = [&context.places.project, &context.places.home]
        .into_iter()
        .find(|it| it.is_dir());
    process::start_in_background(
        &["prune", "--in-background"],
        folder.unwrap_or(&context.places.vault),
    )
}

impl Pruner<'_> {
    fn patience(&self) -> Duration {
        Duration::from_secs(if self.manner == Pruning::InACall {
            0
        } else {
            30
        })
    }

    /// Calls wait while this is held, so each use is short.
    fn alone(&self) -> Result<fs::File> {
        let alone = self.vault.enter_alone(self.patience())?;
        alone.context("another guard is using the vault: try again")
    }

    fn has_expired(&self, operation: &Operation) -> bool {
        let may_be_only_copy = room::worth(operation, false) >= Worth::Discarded;
        let now = if may_be_only_copy {
            self.trusted_time
        } else {
            clock::now()
        };
        is_expired(operation.time, now, self.context.limits) && !must_stay(operation, &self.vault)
    }

    fn run(&mut self) -> Result<()> {
        let limits = self.context.limits;
        let (expired, mut kept): (Vec<_>, Vec<_>) = (self.vault.operations()?.into_iter())
            .partition(|operation| self.has_expired(operation));
        self.remove(&Vec::from_iter(&expired))?;
        self.pruned.snapshots += refs::remove_unstored(self)?;
        let is_needed = self.manner != Pruning::InACall
            || !expired.is_empty()
            || self.vault.size_estimate() > limits.max_vault_bytes;
        if !is_needed {
            return Ok(());
        }
        self.pruned.unreadable = leftovers::sort_out_unreadable(&self.vault, limits)?;
        if self.manner == Pruning::Asked {
            rewrite::drop_excluded(&self.vault, &mut kept, self.context)?;
        }
        let slack = if self.manner == Pruning::Asked {
            Duration::ZERO
        } else {
            Duration::from_hours(1)
        };
        leftovers::tidy_mirrors(self, &kept, slack)?;

        let mut usage = Usage::measure(&self.vault, &kept, limits.max_vault_bytes, &self.progress)?;
        let youngest = if self.manner == Pruning::Asked {
            SignedDuration::ZERO
        } else {
            ALL_STAY
        };
        let (vault, unfinished) = (self.vault.clone(), unfinished_calls(&self.vault));
        let may_go = |operation: &Operation| {
            let age = clock::since(operation.time).abs();
            let may_be_running =
                unfinished.contains(&operation.id) && age.unsigned_abs() < LONGEST_CALL;
            !must_stay(operation, &vault) && !may_be_running && age >= youngest
        };
        // Of a project that a call was seen to delete, the mirror is as precious as the loss.
        let needs_mirror = |operation: &Operation| !may_go(operation) || operation.has_lost();
        leftovers::evict_mirrors(
            self,
            &mut usage,
            &kept,
            needs_mirror,
            limits.max_vault_bytes / 2,
        )?;
        let mut has_freed_packs = self.evict(&mut usage, &mut kept, may_go, Worth::Routine)?;
        leftovers::evict_mirrors(self, &mut usage, &kept, needs_mirror, 0)?;
        has_freed_packs |= self.evict(&mut usage, &mut kept, may_go, Worth::Deliberate)?;
        if usage.total() > limits.max_vault_bytes {
            for operation in kept.iter_mut().filter(|operation| may_go(operation)) {
                self.progress.check()?;
                rewrite::slim(&vault, operation)?;
            }
            usage = Usage::measure(&vault, &kept, limits.max_vault_bytes, &self.progress)?;
            has_freed_packs |= self.evict(&mut usage, &mut kept, may_go, Worth::OnlyCopy)?;
            leftovers::evict_mirrors(self, &mut usage, &kept, needs_mirror, 0)?;
        }
        if has_freed_packs {
            leftovers::tidy_mirrors(self, &kept, slack)?;
        }
        self.sweep(usage)
    }

    /// Returns whether one that went had a ref.
    fn evict(
        &mut self,
        usage: &mut Usage,
        kept: &mut Vec<Operation>,
        may_go: impl Fn(&Operation) -> bool,
        most: Worth,
    ) -> Result<bool> {
        let limit = self.context.limits.max_vault_bytes;
        let evicted = room::make(usage, kept, may_go, limit, most);
        self.remove(&evicted)?;
        let had_ref = evicted.iter().any(|operation| operation.has_ref);
        let ids: HashSet<_> = evicted
            .iter()
            .map(|operation| operation.id.clone())
            .collect();
        kept.retain(|operation| !ids.contains(&operation.id));
        Ok(had_ref)
    }

    fn remove(&mut self, doomed: &[&Operation]) -> Result<()> {
        if doomed.is_empty() {
            return Ok(());
        }
        let ids: HashSet<&str> = doomed
            .iter()
            .map(|operation| operation.id.as_str())
            .collect();
        let repositories = refs::repositories(doomed.iter().copied(), self.context);
        for batch in doomed.chunks(REMOVED_AT_ONCE) {
            let _alone = self.alone()?;
            for operation in batch {
                if_present(disk::remove_file(self.vault.manifest_path(&operation.id)))?;
            }
            self.pruned.snapshots += batch.len();
            if batch.len() == REMOVED_AT_ONCE {
                self.progress.check()?;
            }
        }
        self.pruned.bytes += refs::remove(&repositories, &ids, &self.vault, self.patience());
        // No manifest may come back after a crash to find its content gone.
        Ok(disk::flush(&[self.vault.folder("snapshots")])?)
    }

    fn sweep(&mut self, mut usage: Usage) -> Result<()> {
        loop {
            self.progress.check()?;
            let alone = self.alone()?;
            let (bytes, is_done) = usage.sweep_some()?;
            self.pruned.bytes += bytes;
            if is_done {
                leftovers::clear(&self.vault, self.context)?;
                self.vault.compact_catalog()?;
                return Ok(self.vault.note_size(usage.total())?);
            }
            drop(alone);
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn must_stay(operation: &Operation, vault: &Vault) -> bool {
    (operation.kind == Kind::Override && clock::since(operation.time) < OVERRIDES_STAY)
        || vault.pin(&operation.id).exists()
}

fn is_expired(time: Timestamp, now: Timestamp, limits: &Limits) -> bool {
    now.duration_since(time).as_secs_f64() > limits.keep_days as f64 * 86_400.0
}
