//! The timeline as the rows and lines of the screen.

use std::collections::HashSet;
use std::path::PathBuf;

use anstyle::Style;
use anyhow::Result;

use crate::cli::table::{BOLD, DIM, NOTABLE, PLAIN};
use crate::cli::view::changes::{occasion_of, summary_of};
use crate::cli::view::hunks::{Piece, pieces_of};
use crate::cli::view::patch::{harmless, styled_lines};
use crate::model::text::{self, path_from, printable, shortened};
use crate::snapshot::model::{Operation, Value};
use crate::snapshot::timeline::{Contents, NetFile, Timeline, Turn, grep, uncommitted_work};

pub struct Past<'a> {
    pub timeline: &'a Timeline<'a>,
    pub contents: Contents<'a>,
    /// Those that did something, the reverts, and the snapshots that were taken on purpose.
    pub turns: Vec<Turn<'a>>,
}

/// A call, or a file below each call that changed it.
pub struct Row<'a> {
    pub call: &'a Operation,
    pub file: Option<NetFile<'a>>,
    pub label: String,
}

/// The right side of the screen.
#[derive(Default)]
pub struct Page {
    pub lines: Vec<PageLine>,
    pub pieces: Vec<Piece>,
}

pub struct PageLine {
    pub style: Style,
    pub text: String,
    /// The position of the piece that it belongs to.
    pub piece: Option<usize>,
}

impl Page {
    pub fn add(&mut self, style: Style, line: impl Into<String>) {
        self.lines.push(PageLine {
            style,
            text: line.into(),
            piece: None,
        });
    }
}

fn command_of(call: &Operation) -> String {
    let command = occasion_of(call);
    if call.command.is_empty() {
        format!("{} {command}", call.kind.name())
    } else {
        format!("$ {command}")
    }
}

fn page_of_call(call: &Operation) -> Page {
    let mut page = Page::default();
    for line in command_of(call).lines() {
        page.add(BOLD, harmless(line.as_bytes()));
    }
    page.add(
        DIM,
        format!(
            "{} ({}), {}",
            printable(&call.id),
            call.kind.name(),
            text::ago(call.time)
        ),
    );
    page.add(PLAIN, "");
    for part in summary_of(call).split("; ") {
        page.add(PLAIN, part);
    }
    for commit in &call.commits {
        page.add(NOTABLE, format!("commit {}", printable(commit)));
    }
    page
}

impl<'a> Past<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        let turns = Turn::all_in(timeline.operations.iter().filter(|it| it.did_something()));
        Self {
            timeline,
            contents: Contents::new(timeline.snapshots),
            turns,
        }
    }

    pub fn label(&self, turn: &Turn<'_>) -> [String; 2] {
        let first = turn.first();
        let words = [
            turn.prompt().unwrap_or_default(),
            first.occasion(),
            first.kind.name(),
        ];
        let words = words
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or_default();
        let is_undone = !turn.calls().is_empty() && self.timeline.standing(turn).is_empty();
        let mark = if is_undone { "(undone) " } else { "" };
        [
            text::ago(turn.started()).replace(" ago", ""),
            format!("{mark}{}", printable(words)),
        ]
    }

    /// What still stands of a turn, or all of one that was undone.
    pub fn rows(&self, turn: &Turn<'a>) -> Result<Vec<Row<'a>>> {
        let standing = self.timeline.standing(turn);
        let first = turn.first();
        let mut calls = if standing.is_empty() {
            turn.calls()
        } else {
            standing
        };
        calls.extend(first.reverts.is_some().then_some(first));
        let net = if calls.is_empty() && first.deeds.is_empty() {
            uncommitted_work(&self.contents, first)?
        } else {
            self.timeline.net(&calls, &self.contents)?
        };
        let mut rows = Vec::new();
        for &call in turn.snapshots.iter().rev() {
            rows.push(Row {
                call,
                file: None,
                label: shortened(&command_of(call), 200),
            });
            let own: HashSet<_> = self
                .timeline
                .changed_by(call)
                .into_iter()
                .map(|it| call.project.join(it))
                .collect();
            let is_own = |path: &PathBuf| {
                if calls.is_empty() {
                    call.id == first.id
                } else {
                    own.contains(path)
                }
            };
            for (path, change) in net
                .edits()
                .filter(|(path, it)| it.is_work() && is_own(path))
            {
                let mark = match (&change.before, &change.after) {
                    (Value::Absent | Value::Folder { .. }, _) => 'A',
                    (_, Value::Absent | Value::Folder { .. }) => 'D',
                    _ => 'M',
                };
                rows.push(Row {
                    call,
                    file: Some(change.clone()),
                    label: format!("{mark} {}", path_from(&first.project, path)),
                });
            }
        }
        Ok(rows)
    }

    /// `rows` are all of the turn's.
    pub fn page(&self, row: &Row<'_>, rows: &[Row<'_>]) -> Result<Page> {
        let Some(change) = &row.file else {
            return Ok(page_of_call(row.call));
        };
        let mut page = Page::default();
        page.add(BOLD, &row.label);
        let of_this_file = rows
            .iter()
            .filter(|it| it.file.as_ref().is_some_and(|it| it.path == change.path));
        of_this_file
            .take(5)
            .for_each(|it| page.add(DIM, shortened(&command_of(it.call), 200)));
        if change.doubt.is_any() {
            page.add(NOTABLE, "Doubtful: a person's work may be among it");
        }
        page.pieces = pieces_of(&self.contents, change, &[])?;
        for (at, piece) in page.pieces.iter().enumerate() {
            page.lines
                .extend(styled_lines(&piece.patch).map(|(style, text)| PageLine {
                    style,
                    text,
                    piece: Some(at),
                }));
        }
        Ok(page)
    }

    /// The positions of the turns whose prompt, commands, file names or files have the text, and those files.
    pub fn search(&self, text: &str) -> (Vec<usize>, HashSet<PathBuf>) {
        let operations: Vec<_> = self
            .turns
            .iter()
            .flat_map(|turn| turn.snapshots.iter().copied())
            .collect();
        let found = grep(&self.contents, &operations, text, &[]);
        let ids: HashSet<_> = found.iter().map(|found| &found.operation.id).collect();
        let has_text = |words: &str| words.to_lowercase().contains(&text.to_lowercase());
        let matches = |operation: &&Operation| {
            let mut names = operation.end.iter().flat_map(|end| &end.sample);
            ids.contains(&operation.id)
                || has_text(&operation.command)
                || has_text(&operation.reason)
                || names.any(|name| has_text(&name.to_string_lossy()))
        };
        let turns = self.turns.iter().enumerate().filter(|(_, turn)| {
            turn.prompt().is_some_and(has_text) || turn.snapshots.iter().any(matches)
        });
        (
            turns.map(|(position, _)| position).collect(),
            found.iter().map(|found| found.path.clone()).collect(),
        )
    }
}
