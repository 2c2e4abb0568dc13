//! The timeline as the rows and lines of the screen.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::view::changes::patch_of;
use crate::model::text::{self, path_from, printable};
use crate::snapshot::Kind;
use crate::snapshot::model::{Operation, Value};
use crate::snapshot::timeline::{Contents, Net, NetFile, Timeline, Turn, grep, uncommitted_work};

pub struct Past<'a> {
    timeline: &'a Timeline<'a>,
    contents: Contents<'a>,
    /// Those that changed something, and the snapshots that were taken on purpose.
    pub turns: Vec<Turn<'a>>,
}

pub struct File<'a> {
    pub path: PathBuf,
    pub label: String,
    change: NetFile<'a>,
    /// The snapshot to restore it from. None for a file that the turn made.
    pub source: Option<&'a Operation>,
}

impl<'a> Past<'a> {
    pub fn new(timeline: &'a Timeline<'a>) -> Self {
        let is_shown = |operation: &&Operation| {
            operation.call_end().is_some() || operation.kind != Kind::Checkpoint
        };
        let turns = Turn::all_in(timeline.operations.iter().filter(is_shown));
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
        let mark = if self.timeline.is_undone(first) {
            "(undone) "
        } else {
            ""
        };
        [
            text::ago(turn.started()).replace(" ago", ""),
            format!("{mark}{}", printable(words)),
        ]
    }

    pub fn files(&self, turn: &Turn<'a>) -> Result<Vec<File<'a>>> {
        let (calls, first) = (turn.calls(), turn.first());
        let net = match calls.is_empty() {
            true => uncommitted_work(&self.contents, first)?,
            false => Net::of(&calls, &self.contents)?,
        };
        let files = net
            .edits()
            .filter(|(_, change)| change.is_work())
            .map(|(path, change)| (path.clone(), change.clone()));
        let file = |(path, change): (PathBuf, NetFile<'a>)| {
            let is_there = |value: &Value| value.is_file_or_link();
            let (was, is) = (
                is_there(&change.before),
                is_there(&change.after) || change.after == Value::Unknown,
            );
            let mark = if !was {
                'A'
            } else if is {
                'M'
            } else {
                'D'
            };
            let label = format!("{mark} {}", path_from(&first.project, &path));
            let source = if calls.is_empty() { is } else { was }.then_some(change.calls[0]);
            File {
                path,
                label,
                change,
                source,
            }
        };
        Ok(files.map(file).collect())
    }

    pub fn patch(&self, file: &File<'_>) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        match patch_of(&self.contents, &file.path, &file.change, &[])? {
            Ok(patch) => patch.write(&mut text, None)?,
            Err(cause) => text = format!("# {cause}").into_bytes(),
        }
        Ok(text)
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
