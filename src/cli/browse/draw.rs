//! Paints the screen.

use anstyle::{AnsiColor, Effects};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, List, Paragraph, Wrap};

use super::kept::Spot;
use super::state::{Footer, Pane, State};
use crate::model::text::printable;

const KEYS: &str =
    "Tab pane  n next hunk  x take back  a keep  u undo turn  z redo  / find  q quit";
const KEPT: &str = "✓";

pub fn all(frame: &mut Frame<'_>, state: &mut State<'_>) {
    let Rect { width, height, .. } = frame.area();
    let left = (width * 2 / 5).min(60);
    let body = height.saturating_sub(1);
    let top = body / 2;
    let pane = state.pane;
    let block = |own: Pane, title: String| {
        let style = if own == pane {
            Style::new().bold()
        } else {
            Style::new().dim()
        };
        Block::bordered()
            .title(format!(" {title} "))
            .border_style(style)
    };
    let list = |own: Pane, title: String, rows: Vec<Line<'static>>| {
        let chosen = if own == pane {
            Style::new().reversed()
        } else {
            Style::new().bold()
        };
        List::new(rows)
            .block(block(own, title))
            .highlight_style(chosen)
            .highlight_symbol(">")
    };

    let turns = state.shown.iter().map(|position| {
        let turn = &state.past.turns[*position];
        let [when, words] = state.past.label(turn);
        let mark = if state.kept.has(&Spot::new(&turn.first().id, None, None)) {
            KEPT.green()
        } else {
            " ".into()
        };
        Line::from(vec![format!("{when:8}").dim(), mark, words.into()])
    });
    let title = if state.search.is_empty() {
        "Turns".to_owned()
    } else {
        format!("Turns with {}", printable(&state.search))
    };
    let turns = list(Pane::Turns, title, turns.collect());
    frame.render_stateful_widget(turns, Rect::new(0, 0, left, top), &mut state.turn);

    let rows = state.rows.iter().map(|row| match state.spot(row, None) {
        None => Line::from(row.label.clone().dim()),
        Some(spot) => {
            let mark = if state.kept.has(&spot) { KEPT } else { " " };
            Line::from(vec![
                mark.green(),
                " ".into(),
                end_of(&row.label, usize::from(left).saturating_sub(5)).into(),
            ])
        }
    });
    let title = state
        .chosen_turn()
        .map(|turn| format!("Calls of {}", printable(&turn.first().id)));
    let rows = list(
        Pane::Files,
        title.unwrap_or("Calls".to_owned()),
        rows.collect(),
    );
    frame.render_stateful_widget(rows, Rect::new(0, top, left, body - top), &mut state.row);

    let is_asking = matches!(state.footer, Footer::Asking(_));
    let border = block(
        Pane::Diff,
        if is_asking { "Plan" } else { "Diff" }.to_owned(),
    );
    let area = Rect::new(left, 0, width - left, body);
    let inside = border.inner(area);
    frame.render_widget(border, area);
    page(frame, inside, state);

    let footer = match &state.footer {
        Footer::Keys => KEYS.dim(),
        Footer::Searching(text) => format!("/{}", printable(text)).into(),
        Footer::Asking(reverting) => reverting.question().bold(),
        Footer::Saying(words) => printable(words).bold(),
    };
    frame.render_widget(footer, Rect::new(0, body, width, height - body));
}

/// A bar beside a hunk shows that the cursor is in it.
fn page(frame: &mut Frame<'_>, area: Rect, state: &mut State<'_>) {
    state.height = usize::from(area.height).max(1);
    if !state.page.pieces.is_empty() || state.pane == Pane::Diff {
        state.top_line = state.top_line.clamp(
            (state.cursor + 1).saturating_sub(state.height),
            state.cursor,
        );
    }
    let is_active = state.pane == Pane::Diff;
    let current = state.piece_at_cursor();
    let in_sight = state
        .page
        .lines
        .iter()
        .enumerate()
        .skip(state.top_line)
        .take(state.height);
    let lines = Vec::from_iter(
        in_sight
            .clone()
            .map(|(_, line)| Line::styled(line.text.as_str(), converted(line.style))),
    );
    if state.page.pieces.is_empty() {
        return frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), area);
    }
    let marks = in_sight.map(|(at, line)| {
        let spot = state
            .chosen_row()
            .zip(line.piece)
            .and_then(|(row, piece)| state.spot(row, Some(&state.page.pieces[piece])));
        Line::from(match line.piece {
            _ if is_active && at == state.cursor => ">".bold(),
            _ if spot.is_some_and(|it| state.kept.has(&it)) => KEPT.green(),
            Some(_) if is_active && line.piece == current => "▌".yellow(),
            _ => " ".into(),
        })
    });
    let [gutter, text] =
        Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    frame.render_widget(Paragraph::new(Vec::from_iter(marks)), gutter);
    frame.render_widget(Paragraph::new(lines).scroll((0, state.left_column)), text);
}

/// A file's mark, and as much of the end of its path as fits.
fn end_of(label: &str, width: usize) -> String {
    match label.chars().count().saturating_sub(width) {
        0 => label.to_owned(),
        over => label
            .chars()
            .take(2)
            .chain(['…'])
            .chain(label.chars().skip(over + 3))
            .collect(),
    }
}

fn converted(style: anstyle::Style) -> Style {
    match style.get_fg_color() {
        Some(anstyle::Color::Ansi(AnsiColor::Green)) => Style::new().fg(Color::Green),
        Some(anstyle::Color::Ansi(AnsiColor::Red)) => Style::new().fg(Color::Red),
        Some(anstyle::Color::Ansi(AnsiColor::Yellow)) => Style::new().fg(Color::Yellow),
        Some(_) => Style::new().fg(Color::Cyan),
        None if style.get_effects().contains(Effects::BOLD) => Style::new().bold(),
        None if style.get_effects().contains(Effects::DIMMED) => Style::new().dim(),
        None => Style::new(),
    }
}
