//! `guard undo`, `redo` and `rewind`: shows the plan, asks where it should, and carries it out.

mod by_hunk;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::question::ask;
use super::restore::report::{list_losses, list_notes, list_steps};
use super::table::{BAD, BOLD, NOTABLE};
use crate::decide::journal;
use crate::model::places::Places;
use crate::model::text::printable;
use crate::programs::guard::{TakingBack, Undo};
use crate::snapshot::Snapshots;
use crate::snapshot::timeline::{Contents, Narrowing, Prepared, Ready, Timeline};

const ROWS: usize = 20;

pub fn run(mut request: TakingBack) -> Result<ExitCode> {
    let places = super::places_up_to_date()?;
    let snapshots = Snapshots::open(&places)?;
    let timeline = Timeline::for_request(&snapshots, &request)?;
    let contents = Contents::new(&snapshots);
    let mut narrowing = Narrowing::of(&request, &places)?;
    let mut is_by_hunk = matches!(request, TakingBack::Undo(Undo { patch: true, .. }));
    let consent = request.consent();
    let mut may_ask = io::stdin().is_terminal() && io::stdout().is_terminal() && !consent.force;
    // An answer narrows the request, which is then planned again.
    loop {
        let ready = match timeline.prepare(&request, &narrowing, &contents)? {
            Prepared::Ready(ready) => ready,
            Prepared::Nothing(why) => {
                why.lines().for_each(|line| println!("{}", printable(line)));
                return Ok(ExitCode::SUCCESS);
            }
        };
        request = ready.request.clone();
        if std::mem::take(&mut is_by_hunk) {
            narrowing.only = by_hunk::choose(&ready, &contents, &narrowing)?;
            if narrowing.only.is_empty() {
                println!("Nothing was changed.");
                return Ok(ExitCode::SUCCESS);
            }
            continue;
        }
        let is_refused = !ready.plan.losses.is_empty() && !consent.force;
        let is_doubtful = may_ask && !ready.plan.doubtful().is_empty();
        let must_ask =
            may_ask && !is_refused && (is_doubtful || matches!(request, TakingBack::Rewind(_)));
        if consent.dry_run || must_ask {
            ready.plan.verify()?;
            report(
                &ready,
                &format!("Would {}", request.verb()),
                usize::MAX,
                &places,
            )?;
        }
        if is_refused {
            return refuse(&ready, &places).map(|()| ExitCode::FAILURE);
        }
        if consent.dry_run {
            println!(
                "To go ahead: {}",
                request.command(consent.force.then_some("--force"), None)
            );
            return Ok(ExitCode::SUCCESS);
        }
        if must_ask {
            let question = if is_doubtful {
                "Go ahead? With k, what is marked is kept. [y/k/N]"
            } else {
                "Go ahead? [y/N]"
            };
            match ask(question)?.as_deref() {
                Some("y" | "yes") => {}
                Some("k" | "keep") if is_doubtful => {
                    narrowing.keeps_doubtful = true;
                    may_ask = false;
                    continue;
                }
                _ => {
                    println!("Nothing was changed.");
                    return Ok(ExitCode::FAILURE);
                }
            }
        }
        return carry_out(&ready, &snapshots).map(|()| ExitCode::SUCCESS);
    }
}

pub fn past_tense(request: &TakingBack) -> &'static str {
    match request {
        TakingBack::Undo(_) => "Undid",
        TakingBack::Redo(_) => "Redid",
        TakingBack::Rewind(_) => "Rewound",
    }
}

fn carry_out(ready: &Ready<'_>, snapshots: &Snapshots<'_>) -> Result<()> {
    let applied = ready.plan.apply(snapshots)?;
    journal::record_restore(
        snapshots.places,
        &ready.plan.operation().id,
        applied.way_back.as_deref(),
    );
    report(ready, past_tense(&ready.request), ROWS, snapshots.places)?;
    let mut out = anstream::stdout();
    for refusal in &applied.refusals {
        writeln!(out, "{}", printable(refusal))?;
    }
    if let Some(id) = &applied.way_back {
        writeln!(out, "Undo: {BOLD}guard restore {id}{BOLD:#}")?;
    }
    Ok(())
}

fn report(
    Ready { title, plan, .. }: &Ready<'_>,
    verb: &str,
    rows: usize,
    places: &Places,
) -> Result<()> {
    let mut out = anstream::stdout().lock();
    writeln!(out, "{verb} {title}")?;
    list_steps(&mut out, plan, rows, places)?;
    for line in plan.doubtful().in_words(3) {
        writeln!(out, "{NOTABLE}{line}{NOTABLE:#}")?;
    }
    Ok(list_notes(&mut out, plan, rows, places)?)
}

fn refuse(
    Ready {
        title,
        plan,
        request,
        ..
    }: &Ready<'_>,
    places: &Places,
) -> Result<()> {
    let mut out = anstream::stderr().lock();
    writeln!(
        out,
        "{BAD}Nothing was changed.{BAD:#} To {} {title} would also take back:",
        request.verb()
    )?;
    list_losses(&mut out, &Vec::from_iter(&plan.losses))?;
    let mut ways = vec![(
        "To go ahead, with that saved first",
        request.command(Some("--force"), None),
    )];
    if plan.has_conflicting_lines() {
        ways.push((
            "To resolve the lines by hand",
            request.command(Some("--merge"), None),
        ));
    }
    if plan.moves_a_ref() && !matches!(request, TakingBack::Redo(_)) {
        let project = &plan.operation().project;
        let top = if *project == places.cwd {
            ".".into()
        } else {
            project.clone()
        };
        ways.push((
            "To take back only the files",
            request.command(None, Some(&[top])),
        ));
    }
    if let TakingBack::Undo(_) = request {
        ways.push((
            "To see what the turn changed",
            format!("guard diff {} --turn", plan.operation().id),
        ));
    }
    for (purpose, command) in ways {
        writeln!(out, "{:35} {BOLD}{command}{BOLD:#}", format!("{purpose}:"))?;
    }
    Ok(())
}
