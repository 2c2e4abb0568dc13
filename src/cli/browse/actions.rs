//! The keys that keep, take back or restore what is chosen.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ratatui::crossterm::event::KeyCode;

use super::kept::Spot;
use super::reverting::Reverting;
use super::state::{Exit, Footer, Pane, State};
use crate::cli::view::hunks::{Piece, pieces_of, portion_of};
use crate::model::text::printable;
use crate::programs::guard::{Redo, TakingBack, Undo};
use crate::snapshot::timeline::{Narrowing, Portion};

impl State<'_> {
    /// Marks or unmarks what the cursor is on, and moves on.
    pub(super) fn keep(&mut self) {
        let piece = self.chosen_piece();
        let spot = match self.pane {
            Pane::Turns => self
                .chosen_turn()
                .map(|turn| Spot::new(&turn.first().id, None, None)),
            _ => self
                .chosen_row()
                .and_then(|row| self.spot(row, piece.map(|at| &self.page.pieces[at]))),
        };
        if spot.is_some_and(|spot| self.kept.toggle(spot)) {
            match piece {
                Some(at) => self.go_to_piece(at + 1),
                None => self.move_by(self.pane, 1),
            }
        }
    }

    /// None unless the cursor is in the diff.
    fn chosen_piece(&self) -> Option<usize> {
        match self.pane {
            Pane::Diff => self.piece_at_cursor(),
            Pane::Turns | Pane::Files => None,
        }
    }

    /// The chosen turn's marks.
    fn kept_portions(&self) -> Result<Vec<(PathBuf, Portion)>> {
        let mut portions = Vec::new();
        let mut seen = HashSet::new();
        let turn = &self.chosen_turn().context("No turn is chosen")?.first().id;
        for file in self
            .rows
            .iter()
            .filter_map(|it| it.file.as_ref())
            .filter(|it| self.kept.has_some_of(turn, &it.path) && seen.insert(&it.path))
        {
            let pieces = pieces_of(&self.past.contents, file, &[])?;
            let kept = Vec::from_iter(
                pieces
                    .iter()
                    .filter(|it| self.kept.has(&Spot::new(turn, Some(&file.path), Some(it)))),
            );
            if kept.is_empty() {
                continue;
            }
            let portion = if kept.len() == pieces.len() {
                Portion::All
            } else {
                portion_of(kept)
            };
            portions.push((file.path.clone(), portion));
        }
        Ok(portions)
    }

    fn undo_request(&self, is_of_one_call: bool) -> Result<TakingBack> {
        let turn = self.chosen_turn().context("No turn is chosen")?;
        ensure!(
            !turn.calls().is_empty(),
            "This is no turn that changed something. r restores a file"
        );
        ensure!(
            !self.past.timeline.standing(turn).is_empty(),
            "This turn is undone. z redoes the last undo"
        );
        let call = match self.chosen_row() {
            Some(row) if is_of_one_call => row.call,
            _ => turn.first(),
        };
        Ok(TakingBack::Undo(Undo {
            id: Some(call.id.clone()),
            call: is_of_one_call,
            ..Undo::default()
        }))
    }

    /// The hunk or the file that the cursor is on.
    pub(super) fn undo_of_part(&self) -> Result<Reverting> {
        let request = self.undo_request(false)?;
        let row = self.chosen_row().context("No file is chosen")?;
        let at_cursor = self.chosen_piece();
        let chosen = self
            .page
            .pieces
            .iter()
            .enumerate()
            .filter(|(at, _)| at_cursor.is_none_or(|it| it == *at));
        let is_kept = |piece: &Piece| {
            self.spot(row, Some(piece))
                .is_some_and(|it| self.kept.has(&it))
        };
        let pieces = Vec::from_iter(chosen.map(|(_, piece)| piece).filter(|it| !is_kept(it)));
        let (Some(file), false) = (&row.file, pieces.is_empty()) else {
            bail!("It is marked to keep. a removes the mark");
        };
        Reverting::of(
            &request,
            Narrowing {
                only: vec![(file.path.clone(), portion_of(pieces))],
                ..Narrowing::default()
            },
            self.past,
        )
    }

    /// The turn or the call, less what is marked to keep. Of an undo or a rewind, its redo.
    pub(super) fn undo_of_calls(&self, is_of_one_call: bool) -> Result<Reverting> {
        let turn = self.chosen_turn().context("No turn is chosen")?;
        let id = &turn.first().id;
        if turn
            .first()
            .reverts
            .as_ref()
            .is_some_and(|it| it.can_be_redone())
        {
            return Reverting::of(
                &TakingBack::Redo(Redo {
                    id: Some(id.clone()),
                    ..Redo::default()
                }),
                Narrowing::default(),
                self.past,
            );
        }
        ensure!(
            !self.kept.has(&Spot::new(id, None, None)),
            "It is marked to keep. a removes the mark"
        );
        let mut kept = self.kept_portions()?;
        if is_of_one_call {
            // One call's hunks are not the turn's.
            for (_, portion) in &mut kept {
                *portion = Portion::All;
            }
        }
        Reverting::of(
            &self.undo_request(is_of_one_call)?,
            Narrowing {
                kept,
                ..Narrowing::default()
            },
            self.past,
        )
    }

    pub(super) fn restore_of_file(&self) -> Result<Reverting> {
        let file = self
            .chosen_row()
            .and_then(|it| it.file.as_ref())
            .context("No file is chosen")?;
        let held = if file.first_call.end.is_some() {
            &file.before
        } else {
            &file.after
        };
        ensure!(
            held.is_file_or_link(),
            "There is no version of it to restore. x takes it back"
        );
        Reverting::of_restore(&file.first_call.id, &file.path, self.past)
    }

    pub(super) fn offer(&mut self, reverting: Result<Reverting>) {
        if let Some(reverting) = self.or_say(reverting) {
            self.page = reverting.page();
            self.cursor = 0;
            self.top_line = 0;
            self.left_column = 0;
            self.footer = Footer::Asking(Box::new(reverting));
        }
    }

    /// Asks only if later work would go too.
    pub(super) fn go_ahead(&mut self, reverting: Result<Reverting>) -> Option<Exit> {
        match reverting {
            Ok(reverting) if !reverting.needs_force() => Some(self.carry_out(&reverting)),
            other => {
                self.offer(other);
                None
            }
        }
    }

    /// One that fails may have changed the log too.
    fn carry_out(&self, reverting: &Reverting) -> Exit {
        let (summary, report) = reverting.carry_out(self.past).unwrap_or_else(|error| {
            let lines = Vec::from_iter(format!("guard: {error:#}").lines().map(printable));
            (lines.join(". "), lines)
        });
        Exit::Reverted { summary, report }
    }

    pub(super) fn answer(&mut self, reverting: Reverting, code: KeyCode) -> Option<Exit> {
        let consent_key = if reverting.needs_force() { 'f' } else { 'y' };
        let other = match code {
            KeyCode::Char(key) if key == consent_key => return Some(self.carry_out(&reverting)),
            KeyCode::Char('k') => reverting.without_doubtful(self.past),
            KeyCode::Char('m') => reverting.with_markers(self.past),
            KeyCode::Down
            | KeyCode::PageDown
            | KeyCode::Char(' ')
            | KeyCode::Up
            | KeyCode::PageUp => {
                let way = if matches!(code, KeyCode::Up | KeyCode::PageUp) {
                    -1
                } else {
                    1
                };
                self.turn_page(way * (self.height as isize / 2).max(1));
                self.footer = Footer::Asking(Box::new(reverting));
                return None;
            }
            _ => None,
        };
        self.choose_row(self.row.selected().unwrap_or(0));
        if let Some(other) = other {
            self.offer(other);
        }
        None
    }
}
