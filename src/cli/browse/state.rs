//! What is chosen on the screen, and how the keys move that.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::ListState;

use super::kept::{Kept, Spot};
use super::past::{Page, Past, Row};
use super::reverting::Reverting;
use crate::cli::view::hunks::Piece;
use crate::programs::guard::{Redo, TakingBack};
use crate::snapshot::timeline::{Narrowing, Turn};

pub enum Exit {
    Quit,
    /// The log has changed.
    Reverted {
        summary: String,
        report: Vec<String>,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Turns,
    Files,
    Diff,
}

/// What the last line of the screen is used for.
pub enum Footer {
    Keys,
    Searching(String),
    /// The page shows its plan.
    Asking(Box<Reverting>),
    Saying(String),
}

/// What outlasts a new reading of the log.
#[derive(Default)]
pub struct Bookmark {
    pane: Pane,
    search: String,
    turn: String,
    row: usize,
    piece: usize,
    kept: Kept,
    news: Option<String>,
}

pub struct State<'a> {
    pub past: &'a Past<'a>,
    pub pane: Pane,
    pub footer: Footer,
    pub search: String,
    /// The positions of the turns that match the search.
    pub shown: Vec<usize>,
    found_files: HashSet<PathBuf>,
    pub turn: ListState,
    pub rows: Vec<Row<'a>>,
    pub row: ListState,
    pub page: Page,
    /// The page's line that the cursor is on.
    pub cursor: usize,
    /// The page's first line in sight.
    pub top_line: usize,
    pub left_column: u16,
    pub height: usize,
    pub kept: Kept,
}

fn step(position: usize, by: isize, length: usize) -> usize {
    position
        .saturating_add_signed(by)
        .min(length.saturating_sub(1))
}

impl<'a> State<'a> {
    pub fn new(past: &'a Past<'a>, bookmark: Bookmark) -> Self {
        let mut state = Self {
            past,
            pane: Pane::Turns,
            footer: Footer::Keys,
            search: String::new(),
            shown: Vec::new(),
            found_files: HashSet::new(),
            turn: ListState::default(),
            rows: Vec::new(),
            row: ListState::default(),
            page: Page::default(),
            cursor: 0,
            top_line: 0,
            left_column: 0,
            height: 1,
            kept: bookmark.kept,
        };
        state.search_for(bookmark.search);
        if let Some(position) = state
            .shown
            .iter()
            .position(|it| past.turns[*it].first().id == bookmark.turn)
        {
            state.choose_turn(position);
            state.choose_row(step(bookmark.row, 0, state.rows.len()));
            state.go_to_piece(bookmark.piece);
            state.pane = bookmark.pane;
        }
        if let Some(news) = bookmark.news {
            state.footer = Footer::Saying(news);
        }
        state
    }

    pub fn into_bookmark(self, news: String) -> Bookmark {
        Bookmark {
            turn: self
                .chosen_turn()
                .map(|it| it.first().id.clone())
                .unwrap_or_default(),
            row: self.row.selected().unwrap_or(0),
            piece: self.piece_at_cursor().unwrap_or(0),
            pane: self.pane,
            search: self.search,
            kept: self.kept,
            news: Some(news),
        }
    }

    pub fn chosen_turn(&self) -> Option<&'a Turn<'a>> {
        Some(&self.past.turns[*self.shown.get(self.turn.selected()?)?])
    }

    pub fn chosen_row(&self) -> Option<&Row<'a>> {
        self.rows.get(self.row.selected()?)
    }

    pub fn piece_at_cursor(&self) -> Option<usize> {
        self.page
            .lines
            .get(self.cursor..)?
            .iter()
            .find_map(|it| it.piece)
    }

    /// In the chosen turn. None for a row that is no file's.
    pub fn spot(&self, row: &Row<'_>, piece: Option<&Piece>) -> Option<Spot> {
        Some(Spot::new(
            &self.chosen_turn()?.first().id,
            Some(&row.file.as_ref()?.path),
            piece,
        ))
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Exit> {
        if key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL) {
            return Some(Exit::Quit);
        }
        match (std::mem::replace(&mut self.footer, Footer::Keys), key.code) {
            (Footer::Asking(reverting), code) => return self.answer(*reverting, code),
            (Footer::Searching(_), KeyCode::Esc) => {}
            (Footer::Searching(text), KeyCode::Enter) => self.search_for(text),
            (Footer::Searching(mut text), code) => {
                match code {
                    KeyCode::Backspace => _ = text.pop(),
                    code => text.extend(code.as_char()),
                }
                self.footer = Footer::Searching(text);
            }
            (_, KeyCode::Esc) if !self.search.is_empty() => self.search_for(String::new()),
            (_, KeyCode::Char('q') | KeyCode::Esc) => return Some(Exit::Quit),
            (_, KeyCode::Char('x'))
                if self.pane != Pane::Turns
                    && self.chosen_row().is_some_and(|it| it.file.is_some()) =>
            {
                return self.go_ahead(self.undo_of_part());
            }
            (_, KeyCode::Char('z')) => {
                return self.go_ahead(Reverting::of(
                    &TakingBack::Redo(Redo::default()),
                    Narrowing::default(),
                    self.past,
                ));
            }
            (_, KeyCode::Char('x')) => self.offer(self.undo_of_calls(self.pane != Pane::Turns)),
            (_, KeyCode::Char('u')) => self.offer(self.undo_of_calls(false)),
            (_, KeyCode::Char('r')) => self.offer(self.restore_of_file()),
            (_, KeyCode::Char('a')) => self.keep(),
            (_, KeyCode::Char('/')) => self.footer = Footer::Searching(String::new()),
            (_, code) => self.navigate(code),
        }
        None
    }

    fn navigate(&mut self, code: KeyCode) {
        let height = self.height as isize;
        let [previous, next] = match self.pane {
            Pane::Turns => [Pane::Diff, Pane::Files],
            Pane::Files => [Pane::Turns, Pane::Diff],
            Pane::Diff => [Pane::Files, Pane::Turns],
        };
        let is_in_diff = self.pane == Pane::Diff;
        let piece = self.piece_at_cursor().unwrap_or(0);
        match code {
            KeyCode::Down | KeyCode::Char('j') => self.move_by(self.pane, 1),
            KeyCode::Up | KeyCode::Char('k') => self.move_by(self.pane, -1),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(self.pane, isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.move_by(self.pane, isize::MAX),
            KeyCode::PageDown | KeyCode::Char(' ') => self.turn_page(height),
            KeyCode::PageUp | KeyCode::Char('b') => self.turn_page(-height),
            KeyCode::Char('n') => {
                // From another pane, it goes to the hunk that the cursor is already in.
                self.go_to_piece(if is_in_diff { piece + 1 } else { piece });
                self.pane = Pane::Diff;
            }
            KeyCode::Char('p') => {
                self.go_to_piece(piece.saturating_sub(1));
                self.pane = Pane::Diff;
            }
            KeyCode::Right | KeyCode::Char('l') if is_in_diff => {
                self.left_column = self.left_column.saturating_add(16)
            }
            KeyCode::Left | KeyCode::Char('h') if is_in_diff && self.left_column > 0 => {
                self.left_column = self.left_column.saturating_sub(16)
            }
            KeyCode::Left | KeyCode::Char('h') if self.pane == Pane::Turns => {}
            KeyCode::Tab | KeyCode::Enter | KeyCode::Right | KeyCode::Char('l') => self.pane = next,
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => self.pane = previous,
            _ => {}
        }
    }

    pub(super) fn move_by(&mut self, pane: Pane, by: isize) {
        let moved = |list: &ListState, length| step(list.selected().unwrap_or(0), by, length);
        match pane {
            Pane::Turns => self.choose_turn(moved(&self.turn, self.shown.len())),
            Pane::Files => self.choose_row(moved(&self.row, self.rows.len())),
            Pane::Diff => self.cursor = step(self.cursor, by, self.page.lines.len()),
        }
    }

    pub(super) fn turn_page(&mut self, by: isize) {
        self.top_line = step(
            self.top_line,
            by,
            (self.page.lines.len() + 1).saturating_sub(self.height),
        );
        self.move_by(Pane::Diff, by);
    }

    pub(super) fn go_to_piece(&mut self, position: usize) {
        let piece = Some(step(position, 0, self.page.pieces.len()));
        if let Some(start) = self.page.lines.iter().position(|it| it.piece == piece) {
            let end = start
                + self.page.lines[start..]
                    .iter()
                    .take_while(|it| it.piece == piece)
                    .count();
            self.cursor = start;
            self.top_line = if position == 0 {
                0
            } else {
                self.top_line
                    .max(end.saturating_sub(self.height))
                    .min(start)
            };
        }
    }

    fn search_for(&mut self, text: String) {
        (self.shown, self.found_files) = if text.is_empty() {
            ((0..self.past.turns.len()).collect(), HashSet::new())
        } else {
            self.past.search(&text)
        };
        self.search = text;
        self.pane = Pane::Turns;
        self.choose_turn(0);
        if self.shown.is_empty() {
            self.footer = Footer::Saying("No turn has that text. Esc shows them all".to_owned());
        }
    }

    fn choose_turn(&mut self, position: usize) {
        self.turn.select(Some(position));
        let rows = self
            .chosen_turn()
            .map_or(Ok(Vec::new()), |turn| self.past.rows(turn));
        self.rows = self.or_say(rows).unwrap_or_default();
        let files = || self.rows.iter().map(|it| it.file.as_ref());
        let found =
            files().position(|file| file.is_some_and(|it| self.found_files.contains(&it.path)));
        self.choose_row(found.or(files().position(|it| it.is_some())).unwrap_or(0));
    }

    pub(super) fn choose_row(&mut self, position: usize) {
        self.row.select(Some(position));
        let page = self
            .chosen_row()
            .map_or(Ok(Page::default()), |row| self.past.page(row, &self.rows));
        self.page = self.or_say(page).unwrap_or_default();
        let text = self.search.to_lowercase();
        let found = self
            .page
            .lines
            .iter()
            .position(|it| it.piece.is_some() && it.text.to_lowercase().contains(&text));
        self.cursor = found.unwrap_or(0);
        self.top_line = if text.is_empty() {
            0
        } else {
            self.cursor.saturating_sub(self.height / 2)
        };
        self.left_column = 0;
    }

    /// One damaged snapshot, or a revert that cannot be made, is no reason to leave the screen.
    pub(super) fn or_say<T>(&mut self, result: Result<T>) -> Option<T> {
        let say = |error: &anyhow::Error| {
            self.footer = Footer::Saying(format!("{error:#}").replace('\n', ". "))
        };
        result.inspect_err(say).ok()
    }
}
