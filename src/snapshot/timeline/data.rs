//! Which of the databases that some calls changed an undo takes back, and how they changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Contents, Net, NetFile, value_at};
use crate::model::text::path_from;
use crate::platform::{OrLog, disk};
use crate::programs::guard::Undo;
use crate::snapshot::compare::database::{databases_among, saved_tables};
use crate::snapshot::kinds;
use crate::snapshot::model::{Operation, Value};
use crate::snapshot::root_kind::RootChange;
use crate::snapshot::sqlite::tables::{Source, Tables};
use crate::snapshot::sqlite::{beside, unit_of};
use crate::snapshot::tables::Outline;

const ONLY_ROWS: &str = "only had rows written by a program";
const NOT_ASKED: &str = "--no-data leaves alone";

/// When an undo takes back a database or a volume.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataPolicy {
    /// If a known client wrote to it, it lost something or its schema changed, and it has not changed since.
    IfWork,
    Always,
    Never,
}

impl DataPolicy {
    pub fn of(undo: &Undo) -> Self {
        match (undo.data, undo.no_data) {
            (true, _) => Self::Always,
            (_, true) => Self::Never,
            _ => Self::IfWork,
        }
    }
}

/// What an undo does with a SQLite database.
enum Fate {
    NothingToTakeBack,
    /// With the reason.
    Stays(String),
    GoesBack,
}

#[derive(Default)]
pub struct ChosenData {
    pub roots: Vec<RootChange>,
    /// What stays, each with why.
    pub left: Vec<String>,
    /// The SQLite databases that go back, each with the later rows that it would lose.
    pub compared: BTreeMap<PathBuf, Vec<String>>,
    /// The SQLite databases that stay, and that no other note need name.
    pub kept_files: Vec<PathBuf>,
}

impl ChosenData {
    pub fn add_roots(&mut self, roots: &[RootChange], data: DataPolicy) -> Result<()> {
        for root in roots {
            let name = kinds::describe(&root.before)?.long;
            match data {
                DataPolicy::Never => self.left.push(format!("{name}, which {NOT_ASKED}")),
                DataPolicy::IfWork if !root.is_work => {
                    self.left.push(format!("{name}, which {ONLY_ROWS}"))
                }
                _ => self.roots.push(RootChange {
                    only_if_as_left: data == DataPolicy::IfWork,
                    ..root.clone()
                }),
            }
        }
        Ok(())
    }

    /// SQLite moves pages between its files by itself, so their bytes do not tell whether it has changed.
    pub fn add_files(&mut self, net: &Net<'_>, data: DataPolicy, contents: &Contents<'_>) {
        for file in DatabaseFile::all_in(net, contents) {
            let name = path_from(&file.changes[0].first_call.project, &file.path);
            let is_ignored = file.changes.iter().any(|it| it.ignored);
            let is_work = file.changes.iter().any(|it| it.is_work());
            if !is_ignored && data == DataPolicy::IfWork {
                continue;
            }
            let Some([before, after]) = file.outlines(true, contents) else {
                continue;
            };
            let Some(now) = outline_now(&file.path) else {
                continue;
            };
            let fate = match data {
                _ if now.difference_to(&before).lines.is_empty() => Fate::NothingToTakeBack,
                DataPolicy::Never => Fate::Stays(NOT_ASKED.to_owned()),
                DataPolicy::IfWork if !is_work && before.difference_to(&after).lines.is_empty() => {
                    Fate::NothingToTakeBack
                }
                DataPolicy::IfWork if !is_work => Fate::Stays(ONLY_ROWS.to_owned()),
                DataPolicy::IfWork => after.changed_in(&now).map_or(Fate::GoesBack, |it| {
                    Fate::Stays(format!("has changed since, in {it}"))
                }),
                DataPolicy::Always => Fate::GoesBack,
            };
            match fate {
                Fate::NothingToTakeBack if is_ignored => self.kept_files.push(file.path),
                Fate::NothingToTakeBack => {}
                Fate::Stays(cause) => {
                    self.left.push(format!("{name}, which {cause}"));
                    self.kept_files.push(file.path);
                }
                Fate::GoesBack => {
                    let later = now.later_than(&before, &after);
                    self.compared.insert(
                        file.path,
                        later
                            .iter()
                            .map(|rows| format!("{rows} in {name}"))
                            .collect(),
                    );
                }
            }
        }
    }
}

/// Its bytes are read as any file's are. SQLite itself never opens it.
fn outline_now(database: &Path) -> Option<Outline> {
    let open = |file: &Path| Some(Box::new(disk::open(file).ok()?.0) as Box<dyn Source>);
    Tables::open(open(database)?, open(&beside(database, "-wal")))
        .and_then(|it| it.outline(true))
        .or_log()
}

struct DatabaseFile<'n, 'h> {
    path: PathBuf,
    changes: Vec<&'n NetFile<'h>>,
}

impl<'n, 'h> DatabaseFile<'n, 'h> {
    fn all_in(net: &'n Net<'h>, contents: &Contents<'_>) -> impl Iterator<Item = Self> {
        let databases = databases_among(
            net.files.iter().map(|(path, it)| (path, &it.before)),
            &contents.snapshots.vault,
        );
        databases.into_iter().map(|path| Self {
            changes: net
                .files
                .values()
                .filter(|it| unit_of(&it.path) == path)
                .collect(),
            path,
        })
    }

    /// Before the calls, and after them.
    fn outlines(&self, keeps_rows: bool, contents: &Contents<'_>) -> Option<[Outline; 2]> {
        let first: &Operation = self
            .changes
            .iter()
            .map(|it| it.first_call)
            .min_by_key(|it| it.number)?;
        let outline = |side: fn(&NetFile<'_>) -> Value| {
            let value = |file: &Path| match self.changes.iter().find(|it| it.path == file) {
                Some(change) => Some(side(change)),
                None => value_at(contents, first, file).ok(),
            };
            saved_tables(&self.path, value, &contents.snapshots.vault)?
                .outline(keeps_rows)
                .or_log()
        };
        Some([
            outline(|it| it.before.clone())?,
            outline(|it| it.after.clone())?,
        ])
    }
}

/// A database or a volume that differs.
pub struct DataChange {
    pub name: String,
    /// Only a SQLite database has one.
    pub file: Option<PathBuf>,
    /// They name tables and columns, and no value. Empty if its end was not seen.
    pub lines: Vec<String>,
}

impl Net<'_> {
    pub fn data_changes(&self, contents: &Contents<'_>) -> Result<Vec<DataChange>> {
        let mut found = Vec::new();
        for RootChange { before, after, .. } in &self.roots {
            let lines = after
                .as_ref()
                .map(|it| kinds::compare(before, it, &contents.snapshots.vault))
                .transpose()?;
            found.push(DataChange {
                name: kinds::describe(before)?.long,
                file: None,
                lines: lines.map(|it| it.lines).unwrap_or_default(),
            });
        }
        for file in DatabaseFile::all_in(self, contents) {
            let name = path_from(&file.changes[0].first_call.project, &file.path);
            let lines = file
                .outlines(false, contents)
                .map(|[before, after]| before.difference_to(&after).lines);
            found.extend(lines.filter(|it| !it.is_empty()).map(|lines| DataChange {
                name,
                file: Some(file.path),
                lines,
            }));
        }
        Ok(found)
    }

    /// Less all that is no database or volume.
    pub(super) fn only_data(mut self, contents: &Contents<'_>) -> Self {
        let databases = Vec::from_iter(DatabaseFile::all_in(&self, contents).map(|it| it.path));
        self.files
            .retain(|path, _| databases.contains(&unit_of(path)));
        Self {
            files: self.files,
            roots: self.roots,
            ..Self::default()
        }
    }

    pub fn root_names(&self) -> impl Iterator<Item = String> {
        self.roots
            .iter()
            .flat_map(|it| kinds::describe(&it.before))
            .map(|it| it.short)
    }
}
