//! `guard browse`: turns and their files on the left, the diff on the right.

mod draw;
mod past;
mod state;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ratatui::crossterm::event::{self, Event};

use self::past::Past;
use self::state::{Action, State};
use super::{restore, undo};
use crate::model::places::Places;
use crate::snapshot::Snapshots;
use crate::snapshot::timeline::Timeline;

pub fn run() -> Result<ExitCode> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "guard browse needs a terminal\nIn a pipe, use guard list and guard diff"
    );
    let places = Places::here()?;
    let snapshots = Snapshots::open(&places)?;
    let timeline = Timeline::open(&snapshots, false)?;
    let past = Past::new(&timeline);
    ensure!(
        !past.turns.is_empty(),
        "no turn has changed this project yet\nTo see what is saved: guard list"
    );
    let mut state = State::new(&past);
    let action = ratatui::try_init().and_then(|mut terminal| {
        loop {
            terminal.draw(|frame| draw::all(frame, &mut state))?;
            if let Event::Key(key) = event::read()?
                && key.is_press()
                && let Some(action) = state.press(key)
            {
                return Ok(action);
            }
        }
    });
    ratatui::restore();
    // Back on the ordinary screen, so that what was done and the way back stay in sight.
    match action? {
        Action::Quit => Ok(ExitCode::SUCCESS),
        Action::Restore(id, file) => restore::run(restore::Args::of_file(id, file)),
        Action::Undo(id) => undo::run(&undo::Args {
            id: Some(id),
            ..Default::default()
        }),
    }
}
