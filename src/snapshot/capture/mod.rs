//! Takes a look: drafts what it will hold, reads the content, and seals it as a snapshot.

mod budget;
mod conversions;
mod draft;
mod drafts;

mod fill;
mod gaps;
mod git_stakes;
mod groups;
mod known;
mod look;
mod paths;
mod ref_stakes;

mod scan;
mod seal;
mod sqlite;
mod submodules;
mod unlisted;
mod walk;
mod watched;
mod whole;
mod worktree_stakes;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

pub use draft::Effort;
pub use look::Look;

pub use seal::{attach, new_operation};
pub use watched::can_watch;

use self::draft::{Capture, Need};
use self::drafts::Drafts;
use self::whole::stake_everything;
use crate::model::stake::Stake;
use crate::platform::OrLog;
use crate::platform::threads;
use crate::snapshot::client::Patience;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::databases::{Observer, coverage, first_save_in_words};
use crate::snapshot::kinds;
use crate::snapshot::model::Kind;
use crate::snapshot::progress::Progress;
use crate::snapshot::store::vault::Vault;

pub const TIME_IF_REQUIRED: Duration = Duration::from_secs(20);
/// Shorter, since a failed look is tried again with nothing required, and a slow dump may be why it failed.
const TIME_FOR_OPTIONAL_ROOTS: Duration = Duration::from_secs(8);
pub const TIME_OTHERWISE: Duration = Duration::from_secs(2);

/// What a look holds besides the stakes.
#[derive(Debug, Clone, Default)]
pub struct LookScope {
    /// Worktrees and plain folders, to be held whole.
    pub roots: Vec<PathBuf>,
    /// Single paths, to be held as they are, or as absent.
    pub paths: Vec<PathBuf>,
    /// What a step of a lossy command moves, replaces or deletes. It is at stake unless a root covers it.
    pub touched: Vec<PathBuf>,
    pub effort: Effort,
    /// In place of the usual limit, where nothing is required.
    pub time: Option<Duration>,
}

/// Saves what is at stake, or for `guard snapshot` the project. The snapshot is whole and on disk
/// when this returns. An error names the cause and the way forward.
pub fn take(request: Request<'_>, context: SaveContext<'_>) -> Result<Saved> {
    let (vault, project) = (Vault::of(context.places), &context.places.project);
    // With the ignored files too, as a checkpoint has them.
    let is_watched = request.kind == Kind::Manual
        && context.limits.checkpoints
        && can_watch(project, context.places);
    let scope = LookScope {
        roots: Vec::from_iter(is_watched.then(|| project.clone())),
        effort: if request.kind == Kind::Manual {
            Effort::Complete
        } else {
            Effort::Usual
        },
        ..LookScope::default()
    };
    let mut look = look(request, &scope, context)?;
    let mut observer = (is_watched && context.limits.databases).then(|| Observer::new(context));
    if let Some(observer) = &mut observer {
        observer.is_thorough = true;
        observer.patience = Patience::within(Duration::from_mins(2));
        look.attach(
            observer
                .save_own(|_| false)
                .into_iter()
                .filter_map(|(_, it)| it)
                .collect(),
        )?;
    }
    if !look.is_empty() {
        let operation = new_operation(request, &vault, &context.places.project);
        look.saved.id = Some(look.seal(operation, &vault)?);
    }
    if let Some((mut observer, id)) = observer.zip(look.saved.id.as_ref()) {
        observer.held_by(id, &look.attachments);
        let first_save = observer.finish().first_save;
        look.saved
            .caveats
            .extend(first_save.map(|it| first_save_in_words(&it)));
        look.saved.caveats.extend(
            coverage(context.places)
                .uncovered
                .iter()
                .map(|it| format!("Not saved: {it}.")),
        );
    }
    Ok(look.saved)
}

/// Fails if what is required cannot be saved. Of the rest it holds what it can.
pub fn look(request: Request<'_>, scope: &LookScope, context: SaveContext<'_>) -> Result<Look> {
    let is_override = request.kind == Kind::Override;
    let has_required = is_override || !request.required.is_empty();
    let usual = match scope.effort {
        Effort::Complete => Duration::MAX,
        _ if is_override => TIME_IF_REQUIRED,
        _ => scope.time.unwrap_or(TIME_OTHERWISE),
    };
    let limit = if has_required || !request.unless_covered.is_empty() {
        usual.max(TIME_IF_REQUIRED)
    } else {
        usual
    };
    let in_use = Vault::of(context.places).enter()?;
    threads::join_the_pool();
    let start = Instant::now();
    let capture = Capture {
        context,
        progress: Progress::within(limit),
        started: jiff::Timestamp::now(),
        effort: if is_override {
            Effort::Thorough
        } else {
            scope.effort
        },
        is_routine: matches!(request.kind, Kind::Quiet | Kind::Checkpoint),
        has_required,
    };
    let stakes = request.required.iter().chain(request.optional);
    let mut drafts = Drafts::new(request.kind, stakes, !scope.roots.is_empty(), &capture);
    let failure = draft_scope(&mut drafts, scope);
    draft_stakes(&mut drafts, request, &capture)?;
    for stake in request.unless_covered {
        if !watched::covers(&mut drafts, stake) {
            drafts.add(stake, Need::Required)?;
        }
    }
    for stake in scope.touched.iter().cloned().map(Stake::Path) {
        if !watched::covers(&mut drafts, &stake) {
            add_optional(&mut drafts, &stake);
        }
    }
    let mut drafts = drafts.finish()?;
    budget::enforce(&mut drafts, &capture)?;
    let search_time = start.elapsed();
    // Reading gets at least half of the time, or a project that is slow to search would never have a file saved.
    let for_reading =
        [limit, usual].map(|time| Progress::within(time.saturating_sub(search_time).max(time / 2)));
    let mut look = Look::read(drafts, in_use, for_reading.each_ref(), &capture)?;
    let mut time = limit
        .saturating_sub(start.elapsed())
        .max(limit / 2)
        .min(TIME_IF_REQUIRED);
    if request.required.is_empty() {
        time = time.min(TIME_FOR_OPTIONAL_ROOTS);
    }
    let patience = Patience::within(time);
    for kind in kinds::ALL {
        let attachments = kind.look(request, patience, &mut look.saved, context)?;
        look.attach(attachments)?;
    }
    log::info!(
        "{} look at {:?}: {} entries, found in {search_time:?}, saved after {:?}",
        request.kind.name(),
        scope.roots,
        look.parts
            .iter()
            .map(|part| part.files.len())
            .sum::<usize>(),
        start.elapsed()
    );
    look.failure = failure;
    look.search_time = search_time;
    Ok(look)
}

/// Returns the first error among the roots. The other roots and the stakes are drafted all the same.
fn draft_scope(drafts: &mut Drafts<'_>, scope: &LookScope) -> Option<String> {
    let mut failure = None;
    for root in &scope.roots {
        if let Err(error) = watched::watch(drafts, root)
            && failure.is_none()
        {
            failure = Some(format!("{error:#}"));
        }
    }
    for path in &scope.paths {
        // A path that cannot be looked at stays unknown.
        watched::observe(drafts, path).or_log();
    }
    failure
}

fn draft_stakes<'a>(
    drafts: &mut Drafts<'a>,
    request: Request<'a>,
    capture: &'a Capture<'a>,
) -> Result<()> {
    let places = capture.places;
    match request.kind {
        Kind::Manual => match capture.repos.containing(&places.project)? {
            Some(top) => {
                for repo in drafts.with_submodules(top)? {
                    stake_everything(drafts.whole_of(repo)?)?;
                }
            }
            None => {
                ensure!(
                    !places.home.starts_with(&places.project),
                    "this is not a project: run it in a repository or a project's folder"
                );
                drafts.add(&Stake::Path(places.project.clone()), Need::Required)?;
            }
        },
        Kind::Override => {
            if let Err(error) = drafts.add_project() {
                let skipped = format!("the worktree ({error:#})");
                drafts.outside(&places.project).gaps.skipped.push(skipped);
            }
        }
        _ => {}
    }
    for stake in request.required {
        drafts.add(stake, Need::Required)?;
    }
    request
        .optional
        .iter()
        .for_each(|stake| add_optional(drafts, stake));
    Ok(())
}

fn add_optional(drafts: &mut Drafts<'_>, stake: &Stake) {
    if let Err(error) = drafts.add(stake, Need::Wanted) {
        let project = &drafts.capture.places.project;
        drafts
            .outside(project)
            .gaps
            .unsaved
            .push(format!("{error:#}"));
    }
}
