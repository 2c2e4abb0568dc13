//! An agent's own `guard undo`, `redo` or `rewind` runs, unless its plan may take back a person's work.

use std::path::PathBuf;

use anyhow::Result;

use super::trace::FiredRule;
use crate::model::places::Places;
use crate::model::text::first_of;
use crate::model::word::{Origin, Word};
use crate::platform::OrLog;
use crate::programs::guard::{TakingBack, Undo};
use crate::programs::listed;
use crate::rules::TAKE_BACK;
use crate::shell::{Invocation, Script};
use crate::snapshot::Snapshots;
use crate::snapshot::timeline::{Contents, Narrowing, Prepared, Ready, Timeline};

const MOST_NAMES: usize = 10;
const MOST_STEPS: usize = 30;

/// Drops the rule's findings on the commands that take back only an agent's work, and has the others name what they would take.
pub fn keep_doubtful(hits: &mut Vec<FiredRule>, script: &Script) {
    let mut earlier = Earlier::default();
    hits.retain_mut(|hit| {
        let Some(at) = hit.invocation.filter(|_| hit.id == TAKE_BACK) else {
            return true;
        };
        // What cannot be planned here fails when it runs, too.
        hit.blocks() && explain(hit, at, script, &mut earlier).or_log() == Some(true)
    });
}

/// The undos of whole turns among a command's earlier steps.
#[derive(Default)]
struct Earlier {
    steps: Vec<usize>,
    calls: Vec<String>,
}

/// Whether the step may change which turn is the last, or what conflicts.
fn may_change_the_plan(run: &Invocation) -> bool {
    let is_dry = || run.args.iter().any(|it| listed("-n --dry-run", &it.text));
    let only_looks = |verb| listed("status diff list show log", verb) || is_dry();
    !(run.only_reads() || run.guard_verb().is_some_and(only_looks))
}

/// False if there is nothing to ask about.
fn explain(hit: &mut FiredRule, at: usize, script: &Script, earlier: &mut Earlier) -> Result<bool> {
    let run = &script.invocations[at];
    let mut cannot_tell = || {
        hit.reason = "guard cannot tell what this would take back, so it may be the user's own work. It can if the command is spelled out, and runs by itself.".to_owned();
        Ok(true)
    };
    let is_unknown = |word: &Word| matches!(word.origin, Origin::Unknown { .. });
    let dir = match &run.dir {
        Some(dir) if !run.args.iter().any(is_unknown) => dir,
        _ => return cannot_tell(),
    };
    let request = TakingBack::of_arguments(run.args.iter().map(|it| it.text.as_str()));
    let Some(request) = request.filter(|it| !it.consent().dry_run) else {
        return Ok(false);
    };
    let mut writers = (0..at).filter(|it| may_change_the_plan(&script.invocations[*it]));
    let is_first = writers.clone().next().is_none();
    let means_the_last_turn = matches!(&request, TakingBack::Undo(Undo { id: None, since: None, paths, .. }) if paths.is_empty());
    if means_the_last_turn && (script.repeats || writers.any(|it| !earlier.steps.contains(&it))) {
        return cannot_tell();
    }
    let places = Places::of(dir)?;
    let snapshots = Snapshots::open(&places)?;
    let mut timeline = Timeline::for_request(&snapshots, &request)?;
    let contents = Contents::new(&snapshots);
    timeline.assume_undone(&earlier.calls);
    let Prepared::Ready(ready) =
        timeline.prepare(&request, &Narrowing::of(&request, &places)?, &contents)?
    else {
        return Ok(false);
    };
    let (plan, is_forced) = (&ready.plan, request.consent().force);
    // A plan with conflicts is refused when it runs, unless it is forced or an earlier step resolves them.
    if !plan.losses.is_empty() && !is_forced && is_first {
        return Ok(false);
    }
    if !plan.undone_calls().is_empty() {
        earlier.steps.push(at);
    }
    earlier.calls.extend_from_slice(plan.undone_calls());
    let mut causes = plan.doubtful().in_words(MOST_NAMES);
    if is_forced && !plan.losses.is_empty() {
        causes.push(format!(
            "With --force it also takes back: {}",
            first_of(plan.losses.iter().cloned(), MOST_NAMES)
        ));
    }
    causes
        .iter()
        .for_each(|cause| hit.reason.extend(["\n", cause]));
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
    lines.extend(steps.iter().take(MOST_STEPS).map(|it| it.line()));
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
