//! Takes a snapshot in three steps: draft what it will hold, read the content, and seal it.

mod draft;
mod drafts;
mod fill;
mod git_stakes;
mod keeper;
mod limits;
mod look;
mod paths;
mod ref_stakes;
mod seal;
mod submodules;
mod whole;
mod worktree_stakes;

use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use keeper::Keeper;
pub use seal::{Label, new_header};
pub use worktree_stakes::covers;

use self::draft::{Draft, Need, Shared};
use self::drafts::Drafts;
use super::pace::Pace;
use super::{Kind, Request, Saved, Setting};
use crate::stake::Stake;

const TIME_IF_REQUIRED: Duration = Duration::from_secs(20);
const TIME_OTHERWISE: Duration = Duration::from_secs(2);

/// The snapshot is whole and on disk when this returns. An error names the cause and the way forward.
pub fn take(request: Request<'_>, setting: Setting<'_>) -> Result<Saved> {
    let pace = match request.kind {
        Kind::Manual => Pace::unlimited(),
        Kind::Quiet if request.required.is_empty() => Pace::within(TIME_OTHERWISE),
        _ => Pace::within(TIME_IF_REQUIRED),
    };
    let shared = Shared {
        setting,
        repos: &setting.places.repos,
        pace,
    };
    let mut drafts = draft(&request, &shared)?;
    limits::enforce(&mut drafts, &shared)?;
    let label = Label {
        kind: request.kind,
        command: request.command,
        reason: request.reason,
    };
    let twin = (request.kind != Kind::Manual).then(|| request.call_id.unwrap_or_default());
    seal::seal(drafts, label, twin, &shared)
}

fn draft<'a>(request: &Request<'a>, shared: &'a Shared<'a>) -> Result<Vec<Draft>> {
    let mut drafts = Drafts::new(
        request.kind,
        request.required.iter().chain(request.optional),
        shared,
    );
    let places = shared.setting.places;
    match request.kind {
        Kind::Manual => match shared.repos.containing(&places.project)? {
            Some(top) => {
                for repo in drafts.with_submodules(top)? {
                    drafts.whole_of(repo)?.stake_everything(shared)?;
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
                drafts
                    .outside()
                    .gaps
                    .skipped
                    .push(format!("the worktree ({error:#})"));
            }
        }
        _ => {}
    }
    for stake in request.required {
        drafts.add(stake, Need::Required)?;
    }
    for stake in request.optional {
        if let Err(error) = drafts.add(stake, Need::Wanted) {
            drafts.outside().gaps.unsaved.push(format!("{error:#}"));
        }
    }
    drafts.finish()
}

/// What became of a checkpoint.
pub struct Checkpointed {
    /// Of the files' status, if they are all old enough for that to vouch for their content.
    pub status: Option<String>,
    /// Of what the newest checkpoint holds.
    pub content: String,
}

/// Saves the project's uncommitted work, unless it is as `last` left it.
pub fn checkpoint(last: &Checkpointed, setting: Setting<'_>) -> Result<Checkpointed> {
    let shared = Shared {
        setting,
        repos: &setting.places.repos,
        pace: Pace::within(TIME_OTHERWISE),
    };
    let mut drafts = Drafts::new(Kind::Checkpoint, std::iter::empty(), &shared);
    let repo = shared.repos.containing(&setting.places.project)?;
    let repo = repo.context("there is no repository here")?;
    let (mut statuses, mut with_work) = (Vec::new(), Vec::new());
    for repo in drafts.with_submodules(repo)? {
        let look = drafts.of(repo.clone())?.look(&shared)?;
        if with_work.is_empty() || look.has_work() {
            statuses.push(look.status_digest(&repo)?);
            with_work.push(repo);
        }
    }
    let status = statuses.into_iter().collect::<Option<String>>();
    if status.is_some() && status == last.status {
        return Ok(Checkpointed {
            status,
            content: last.content.clone(),
        });
    }
    for repo in with_work {
        let draft = drafts.whole_of(repo)?;
        ensure!(
            draft.gaps.unsaved.is_empty(),
            "{}",
            draft.gaps.unsaved.join(", ")
        );
        draft.stake_uncommitted_work(&shared)?;
    }
    let drafts = drafts.finish()?;
    limits::check_all_fits(&drafts, &shared)?;
    Ok(Checkpointed {
        status,
        content: seal::seal_checkpoint(drafts, &last.content, &shared)?,
    })
}
