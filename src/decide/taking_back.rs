//! An agent's own `guard undo`, `redo` or `rewind` runs, unless its plan may take back a person's work.

use std::path::PathBuf;

use anyhow::Result;

use super::trace::FiredRule;
use crate::model::places::Places;
use crate::model::text::first_of;
use crate::model::word::Origin;
use crate::platform::OrLog;
use crate::programs::guard::TakingBack;
use crate::rules::TAKE_BACK;
use crate::shell::{Invocation, Script};
use crate::snapshot::Snapshots;
use crate::snapshot::timeline::{Contents, Narrowing, Prepared, Ready, Timeline};

const MOST_NAMES: usize = 10;
const MOST_STEPS: usize = 30;

/// Drops the rule's findings on the commands that take back only an agent's work, and has the others name what they would take.
pub fn keep_doubtful(hits: &mut Vec<FiredRule>, script: &Script) {
    // What the earlier steps of the same command will have taken back.
    let mut undone = Vec::new();
    hits.retain_mut(|hit| {
        let Some(run) = hit
            .invocation
            .filter(|_| hit.id == TAKE_BACK)
            .map(|at| &script.invocations[at])
        else {
            return true;
        };
        if !hit.blocks() {
            return false;
        }
        if run.dir.is_none()
            || run
                .args
                .iter()
                .any(|it| matches!(it.origin, Origin::Unknown { .. }))
        {
            hit.reason =
                "guard cannot tell what this would take back, so it may be the user's own work."
                    .to_owned();
            return true;
        }
        // What cannot be planned here fails when it runs, too.
        explain(hit, run, &mut undone).or_log() == Some(true)
    });
}

/// False if there is nothing to ask about.
fn explain(hit: &mut FiredRule, run: &Invocation, undone: &mut Vec<String>) -> Result<bool> {
    let request = TakingBack::of_arguments(run.args.iter().map(|it| it.text.as_str()));
    let Some((request, dir)) = request
        .filter(|it| !it.consent().dry_run)
        .zip(run.dir.as_ref())
    else {
        return Ok(false);
    };
    let places = Places::of(dir)?;
    let snapshots = Snapshots::open(&places)?;
    let (mut timeline, contents) = (
        Timeline::for_request(&snapshots, &request)?,
        Contents::new(&snapshots),
    );
    timeline.assume_undone(undone);
    let Prepared::Ready(ready) =
        timeline.prepare(&request, &Narrowing::of(&request, &places)?, &contents)?
    else {
        return Ok(false);
    };
    let (plan, is_forced) = (&ready.plan, request.consent().force);
    // After an earlier step, what conflicts now may no longer.
    if !plan.losses.is_empty() && !is_forced && undone.is_empty() {
        return Ok(false);
    }
    undone.extend_from_slice(plan.undone_calls());
    let mut causes = plan.doubtful().in_words(MOST_NAMES);
    if is_forced && !plan.losses.is_empty() {
        causes.push(format!(
            "With --force it also takes back: {}",
            first_of(plan.losses.iter().cloned(), MOST_NAMES)
        ));
    }
    hit.reason = [vec![hit.reason.clone()], causes.clone()]
        .concat()
        .join("\n");
    hit.plan = plan_and_ways_forward(&ready, &places);
    Ok(!causes.is_empty())
}

fn plan_and_ways_forward(
    Ready {
        title,
        plan,
        request,
        net,
    }: &Ready<'_>,
    places: &Places,
) -> Vec<String> {
    let steps = plan.steps(&places.project);
    let mut lines = vec![format!("It would {} {title}:", request.verb())];
    lines.extend(steps.iter().take(MOST_STEPS).map(|it| {
        format!("  {} {} {}", it.action, it.subject, it.mark())
            .trim_end()
            .to_owned()
    }));
    lines.extend(
        (steps.len() > MOST_STEPS).then(|| format!("  and {} more", steps.len() - MOST_STEPS)),
    );
    lines.push(format!(
        "The user can run it: {}",
        request.command(request.consent().force.then_some("--force"), None)
    ));
    let sure = net
        .edits()
        .filter(|(file, it)| plan.changes_file(file) && !it.doubt.is_any());
    let mut own = Vec::from_iter(
        sure.map(|(file, _)| file.strip_prefix(&places.cwd).unwrap_or(file).to_owned()),
    );
    if own.is_empty() || own.len() > MOST_STEPS || !plan.losses.is_empty() {
        own = vec![PathBuf::from("PATH")];
    }
    if !matches!(request, TakingBack::Redo(_)) {
        lines.push(format!(
            "Or name only the files that you changed yourself: {}",
            request.command(None, Some(&own))
        ));
    }
    lines
}
