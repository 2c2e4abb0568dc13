//! `guard undo`: takes back a turn, through the same plan and writes as a restore.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::restore::report::{list_losses, list_notes, list_steps};
use super::table::{BAD, BOLD};
use super::view::changes::title_of;
use super::view::when;
use crate::decide::journal;
use crate::model::places::Places;
use crate::model::text::{count, shortened, some_of};
use crate::snapshot::model::Operation;
use crate::snapshot::revert::Plan;
use crate::snapshot::timeline::{Contents, Net, Outcome, TakeBack, Timeline, Turn};
use crate::snapshot::{Kind, Snapshots};

const ROWS: usize = 20;

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    /// The id of any call in the turn, or the start of it [default: the last turn that changed something]
    pub id: Option<String>,
    /// Take back only that call, not its turn
    #[arg(long, requires = "id", conflicts_with = "since")]
    pub call: bool,
    /// Take back all that one conversation changed since then: 20m, 2h, yesterday, 14:30
    #[arg(long, value_name = "TIME", value_parser = when::parse)]
    pub since: Option<Timestamp>,
    /// Print the plan and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Go ahead even where someone else's work or a pushed commit goes too. It is saved first
    #[arg(short, long)]
    pub force: bool,
}

/// Calls to take back, oldest first.
struct Choice<'a> {
    title: String,
    calls: Vec<&'a Operation>,
    /// The turns that a person must choose among first.
    rivals: Vec<Turn<'a>>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let snapshots = Snapshots::open(&places)?;
    let id = args
        .id
        .as_ref()
        .map(|id| snapshots.complete(id))
        .transpose()?;
    let timeline = Timeline::around(&snapshots, id.as_deref())?;
    let contents = Contents::new(&snapshots);
    let named = id.as_deref().map(|id| timeline.operation(id)).transpose()?;
    if let Some(Operation { id, .. }) =
        named.filter(|operation| operation.turn.is_none() || operation.kind == Kind::Restore)
    {
        bail!("snapshot {id} belongs to no turn\nTo go back to it: guard restore {id}");
    }
    let take_back = TakeBack::new(&timeline, &contents);
    let Some(choice) = named_choice(&timeline, named, args) else {
        return undo_last_turn(&timeline, &contents, &take_back, args);
    };
    match take_back.of(&choice.calls, &Net::of(&choice.calls, &contents)?)? {
        Outcome::Plan(plan) => return carry_out(*plan, &choice, &timeline, args),
        Outcome::BeyondUndo(reasons) => bail!("{}", beyond_undo(&choice.title, &reasons)),
        Outcome::OnlyByProducts => {
            println!("Nothing to undo: those calls changed only files that git ignores")
        }
        Outcome::Gone => {
            println!("Nothing to undo: what those calls changed is as it was before them")
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The newest turn that still changes something is the one meant.
fn undo_last_turn(
    timeline: &Timeline<'_>,
    contents: &Contents<'_>,
    take_back: &TakeBack<'_>,
    args: &Args,
) -> Result<ExitCode> {
    let (unfinished, mut passed_over) = (timeline.unfinished_call(), None);
    let mut turns = timeline.standing_turns(contents);
    while let Some((turn, net)) = turns.next().transpose()? {
        let (calls, title) = (timeline.standing(&turn), || {
            format!("turn {}", title_of(&turn))
        });
        let mut plan = match take_back.of(&calls, &net)? {
            Outcome::Plan(plan) => *plan,
            Outcome::BeyondUndo(reasons) => {
                let earlier = turns.flatten().find(|(_, net)| net.has_work());
                let hint = earlier.map(|(turn, _)| {
                    format!(
                        "\nTo undo the turn before it: guard undo {}",
                        turn.first().id
                    )
                });
                bail!(
                    "{}{}",
                    beyond_undo(&title(), &reasons),
                    hint.unwrap_or_default()
                )
            }
            Outcome::OnlyByProducts => {
                passed_over.get_or_insert_with(title);
                continue;
            }
            Outcome::Gone => continue,
        };
        // The last turn may be that call's, and the one before it was not asked for.
        if let Some(call) = unfinished
            .filter(|it| it.turn_key() != calls[0].turn_key() && it.number > calls[0].number)
        {
            bail!(
                "{}\nTo undo the turn before it: guard undo {}",
                unknown(call),
                calls[0].id
            );
        }
        if !plan.is_resumed() && timeline.has_missed_a_call_since(calls[calls.len() - 1]) {
            bail!(
                "guard could not save before a later call, so what that changed is not known\nTo undo the turn before it: guard undo {}",
                calls[0].id
            );
        }
        let note =
            |title| format!("Passed over {title}, which changed only files that git ignores");
        plan.notes.extend(passed_over.map(note));
        let mut rivals = timeline.rivals_of(&turn);
        if !rivals.is_empty() && !plan.is_resumed() {
            rivals.insert(0, turn.clone());
        } else {
            rivals.clear();
        }
        return carry_out(
            plan,
            &Choice {
                title: title(),
                calls,
                rivals,
            },
            timeline,
            args,
        );
    }
    match unfinished {
        Some(call) => bail!("{}", unknown(call)),
        None => bail!("no turn is left to undo in this worktree\nTo see what is saved: guard list"),
    }
}

fn beyond_undo(title: &str, reasons: &[String]) -> String {
    format!(
        "nothing was changed: undo can take back nothing of {title}\n{}",
        reasons.join("\n")
    )
}

fn unknown(call: &Operation) -> String {
    format!(
        "`{}` has not been seen to end, so what it changed is not known until the agent's next step\nTo bring back the work from before it: guard restore {}",
        shortened(call.occasion(), 60),
        call.id
    )
}

/// None if the arguments name no calls.
fn named_choice<'a>(
    timeline: &'a Timeline<'_>,
    named: Option<&'a Operation>,
    args: &Args,
) -> Option<Choice<'a>> {
    Some(match (named, args.since) {
        (_, Some(since)) => {
            let mut calls = timeline.standing_calls_since(since);
            calls.retain(|call| named.is_none_or(|named| named.session() == call.session()));
            let mut turns = Turn::all_in(calls.iter().rev().copied());
            let title = format!(
                "{} in {}",
                count(calls.len(), "call"),
                count(turns.len(), "turn")
            );
            let mut sessions = std::collections::HashSet::new();
            turns.retain(|turn| sessions.insert(turn.session()));
            Choice {
                title,
                calls,
                rivals: if turns.len() > 1 { turns } else { Vec::new() },
            }
        }
        (Some(call), None) if args.call => Choice {
            title: format!("call {} ({})", call.id, shortened(call.occasion(), 60)),
            calls: Vec::from_iter(call.is_a_change().then_some(call)),
            rivals: Vec::new(),
        },
        (Some(operation), None) => {
            let turn = timeline.turn_of(operation);
            Choice {
                title: format!("turn {}", title_of(&turn)),
                calls: timeline.standing(&turn),
                rivals: Vec::new(),
            }
        }
        (None, None) => return None,
    })
}

fn ask_for_a_name(turns: &[Turn<'_>], args: &Args) -> Result<ExitCode> {
    let mut out = anstream::stderr().lock();
    writeln!(
        out,
        "{BAD}Nothing was changed.{BAD:#} Several conversations changed this worktree in that time:"
    )?;
    for turn in turns {
        writeln!(
            out,
            "  {}, {}",
            title_of(turn),
            count(turn.calls().len(), "call")
        )?;
    }
    writeln!(
        out,
        "Name one, as in: {BOLD}{}{BOLD:#}",
        command(&turns[0].first().id, args)
    )?;
    Ok(ExitCode::FAILURE)
}

/// The same undo again, whatever happens meanwhile.
fn command(id: &str, args: &Args) -> String {
    let since = args
        .since
        .map(|time| format!(" --since {time}"))
        .unwrap_or_default();
    format!(
        "guard undo {id}{}{since}",
        if args.call { " --call" } else { "" }
    )
}

fn carry_out(
    mut plan: Plan,
    choice: &Choice<'_>,
    timeline: &Timeline<'_>,
    args: &Args,
) -> Result<ExitCode> {
    if !choice.rivals.is_empty() {
        return ask_for_a_name(&choice.rivals, args);
    }
    let unfinished = timeline.unfinished_call().map(unknown).unwrap_or_default();
    plan.notes.extend(unfinished.lines().map(str::to_owned));
    let (plan, title, places) = (&plan, &choice.title, timeline.snapshots.places);
    let (mut out, again) = (anstream::stdout(), command(&plan.operation().id, args));
    let mut report = |verb: &str, rows: usize| -> Result<()> {
        writeln!(out, "{verb} {title}")?;
        list_steps(&mut out, plan, rows, places)?;
        Ok(list_notes(&mut out, plan, rows)?)
    };
    let is_refused = !plan.losses.is_empty() && !args.force;
    let can_ask = io::stdin().is_terminal() && io::stdout().is_terminal();
    let must_ask = can_ask && !plan.unattributed.is_empty() && !args.force && !is_refused;
    if args.dry_run || must_ask {
        plan.verify()?;
        report("Would undo", usize::MAX)?;
    }
    if is_refused {
        let mut out = anstream::stderr().lock();
        writeln!(
            out,
            "{BAD}Nothing was changed.{BAD:#} Undoing {title} would also take back:"
        )?;
        list_losses(&mut out, &plan.losses.iter().collect::<Vec<_>>())?;
        writeln!(
            out,
            "To go ahead, with that saved first: {BOLD}{again} --force{BOLD:#}"
        )?;
        writeln!(
            out,
            "To see what the turn changed:       guard diff {} --turn",
            plan.operation().id
        )?;
        return Ok(ExitCode::FAILURE);
    }
    if args.dry_run {
        if !plan.unattributed.is_empty() {
            let names = some_of(plan.unattributed.iter().cloned());
            println!("Changed while a program ran, so a person's work may be among it: {names}");
        }
        println!(
            "To go ahead: {again}{}",
            if args.force { " --force" } else { "" }
        );
        return Ok(ExitCode::SUCCESS);
    }
    if must_ask
        && !agrees(
            "Some of this was changed while a program ran, so an edit of yours may be among it. Undo?",
        )?
    {
        println!("Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    }
    let applied = plan.apply(timeline.snapshots)?;
    let way_back = &applied.way_back;
    journal::record_restore(places, &plan.operation().id, way_back.as_deref());
    report("Undid", ROWS)?;
    if let Some(id) = way_back {
        writeln!(out, "Undo: {BOLD}guard restore {id}{BOLD:#}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn agrees(question: &str) -> io::Result<bool> {
    print!("{question} [y/N] ");
    io::stdout().flush()?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
