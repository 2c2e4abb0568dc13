//! `guard browse`: turns with their commands and files on the left, the diff on the right.

mod actions;
mod draw;
mod kept;
mod past;
mod reverting;
mod state;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use self::past::Past;
use self::state::{Bookmark, Exit, State};
use crate::snapshot::Snapshots;
use crate::snapshot::timeline::Timeline;

pub fn run() -> Result<ExitCode> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "guard browse needs a terminal\nIn a pipe, use guard list and guard diff"
    );
    let places = super::places_up_to_date()?;
    let snapshots = Snapshots::open(&places)?;
    let timeline = Timeline::open(&snapshots, false)?;
    ensure!(
        timeline.operations.iter().any(|it| it.did_something()),
        "no turn has changed this project yet\nTo see what is saved: guard list"
    );
    let mut done = Vec::new();
    let ended = ratatui::try_init()
        .map_err(Into::into)
        .and_then(|mut terminal| show(&mut terminal, timeline, &mut done));
    ratatui::restore();
    // On the ordinary screen, what was done and each way back stay in sight.
    done.iter().for_each(|line| println!("{line}"));
    ended.map(|()| ExitCode::SUCCESS)
}

/// Reads the log anew after each revert, and returns to the same place in it.
fn show(
    terminal: &mut DefaultTerminal,
    mut timeline: Timeline<'_>,
    done: &mut Vec<String>,
) -> Result<()> {
    let mut bookmark = Bookmark::default();
    loop {
        let past = Past::new(&timeline);
        let mut state = State::new(&past, bookmark);
        let exit = loop {
            terminal.draw(|frame| draw::all(frame, &mut state))?;
            if let Event::Key(key) = event::read()?
                && key.is_press()
                && let Some(exit) = state.press(key)
            {
                break exit;
            }
        };
        let Exit::Reverted { summary, report } = exit else {
            return Ok(());
        };
        bookmark = state.into_bookmark(summary);
        done.extend(report);
        // A long revert draws its progress over the screen.
        terminal.clear()?;
        timeline = Timeline::open(timeline.snapshots, false)?;
    }
}
