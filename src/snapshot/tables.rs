//! What a database holds, without its values, and how two such outlines differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::text::{and_list, count, printable, some_of};

/// How the names begin of the tables that frameworks empty in the course of ordinary work.
const TRANSIENT: &str = "django_session django_cache solid_cache_ solid_cable_ solid_queue_ good_job oban_jobs delayed_jobs pgboss. password_reset";
/// With one of these in its name, a table is transient if a column says that its rows wait or expire.
const MAYBE_TRANSIENT: &str = "session cache token verification job lock";
const TRANSIENT_COLUMNS: &str = "expir last_activity queue session_id user_agent";
const SAMPLE: usize = 4;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub tables: BTreeMap<String, Table>,
    /// A hash of each definition, by a name such as "table orders" or "index by_day".
    pub objects: BTreeMap<String, u64>,
}

/// Its digests are sums of hashes, so the order of the rows does not count.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Table {
    rows: usize,
    digest: u64,
    columns: Vec<Column>,
    /// Only where single rows are to be compared.
    #[serde(skip)]
    row_hashes: Option<Vec<u64>>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Column {
    name: String,
    /// 0 if all its values are NULL.
    digest: u64,
    /// The smallest hashes of its values, in order. They are still there after a few more rows.
    sample: Vec<u32>,
}

impl Column {
    fn add(&mut self, value: &[u8]) {
        let hash = xxh3_64(value);
        self.digest = self.digest.wrapping_add(hash);
        let short = hash as u32;
        if self.sample.get(SAMPLE - 1).is_none_or(|last| short < *last)
            && let Err(at) = self.sample.binary_search(&short)
        {
            self.sample.insert(at, short);
            self.sample.truncate(SAMPLE);
        }
    }

    fn seems_to_hold(&self, other: &Self) -> bool {
        let is_in_range =
            |hash: &&u32| self.sample.get(SAMPLE - 1).is_none_or(|last| *hash <= last);
        let mut comparable = other.sample.iter().filter(is_in_range).peekable();
        comparable.peek().is_some() && comparable.all(|it| self.sample.contains(it))
    }
}

impl Table {
    pub fn new(keeps_rows: bool) -> Self {
        Self {
            row_hashes: keeps_rows.then(Vec::new),
            ..Self::default()
        }
    }

    pub fn set_columns(&mut self, names: impl IntoIterator<Item = String>) {
        self.columns = names
            .into_iter()
            .map(|name| Column {
                name,
                ..Column::default()
            })
            .collect();
    }

    pub fn add_row(&mut self, row: &[u8]) {
        let hash = xxh3_64(row);
        self.rows += 1;
        self.digest = self.digest.wrapping_add(hash);
        if let Some(hashes) = &mut self.row_hashes {
            hashes.push(hash);
        }
    }

    pub fn add_value(&mut self, column: usize, value: &[u8]) {
        if let Some(column) = self.columns.get_mut(column) {
            column.add(value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn has_same_rows(&self, other: &Self) -> bool {
        (self.rows, self.digest) == (other.rows, other.digest)
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|it| it.name == name)
    }

    /// Its columns that have the values which `old` had at this position, and perhaps those of newer rows.
    fn holders<'a>(&'a self, old: &'a Self, position: usize) -> impl Iterator<Item = &'a Column> {
        let wanted = &old.columns[position];
        let grown = self
            .columns
            .get(position)
            .filter(|it| self.rows > old.rows && it.seems_to_hold(wanted));
        self.columns
            .iter()
            .filter(|it| it.digest == wanted.digest)
            .chain(grown)
    }

    fn is_transient(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let says_so = |column: &Column| {
            TRANSIENT_COLUMNS
                .split(' ')
                .any(|it| column.name.to_lowercase().starts_with(it))
        };
        TRANSIENT.split(' ').any(|it| name.starts_with(it))
            || (MAYBE_TRANSIENT.split(' ').any(|it| name.contains(it))
                && self.columns.iter().any(says_so))
    }

    fn filled_columns(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns
            .iter()
            .enumerate()
            .filter(|(_, it)| it.digest != 0)
    }

    fn sorted_rows(&self) -> Vec<u64> {
        let mut hashes = self.row_hashes.clone().unwrap_or_default();
        hashes.sort_unstable();
        hashes
    }
}

#[derive(Debug, Default)]
pub struct Difference {
    /// One for each table that differs, and one for all else.
    pub lines: Vec<String>,
    /// What each line is about: a table's name, or "definitions".
    pub subjects: Vec<String>,
    /// Each completes "`COMMAND` ...", as "emptied the table orders (3 rows)" does.
    pub losses: Vec<String>,
    pub changes_schema: bool,
}

impl Difference {
    fn add_line(&mut self, subject: &str, change: &str) {
        self.lines.push(printable(&format!("{subject}: {change}")));
        self.subjects.push(printable(subject));
    }

    /// "emptied the table orders (3 rows) in DATABASE".
    pub fn losses_in(&self, database: &str) -> Option<String> {
        (!self.losses.is_empty()).then(|| {
            format!(
                "{} in {}",
                some_of(self.losses.iter().cloned()),
                printable(database)
            )
        })
    }

    /// For a list. Empty if nothing differs.
    pub fn summary(&self, database: &str) -> String {
        match self.lines.len() {
            0 => String::new(),
            1..=3 => format!("{} ({})", printable(database), self.lines.join("; ")),
            all => format!(
                "{} ({}; and {} more)",
                printable(database),
                self.lines[..3].join("; "),
                all - 3
            ),
        }
    }
}

impl Outline {
    /// Where it differs from a later one, in words. None if it does not.
    pub fn changed_in(&self, later: &Self) -> Option<String> {
        let mut names = Vec::from_iter(self.tables_unlike(later).cloned());
        let is_listed = |label: &str| {
            let table = label.strip_prefix("table ");
            table.is_some_and(|table| names.iter().any(|name| name == table))
        };
        let others = Vec::from_iter(
            self.objects_unlike(later)
                .filter(|it| !is_listed(it))
                .cloned(),
        );
        names.extend(others);
        (!names.is_empty()).then(|| some_of(names.into_iter()))
    }

    fn objects_unlike<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        let labels = BTreeSet::from_iter(self.objects.keys().chain(other.objects.keys()));
        labels
            .into_iter()
            .filter(|it| self.objects.get(*it) != other.objects.get(*it))
    }

    /// The rows and definitions that came after both of these, in words.
    pub fn later_than(&self, before: &Self, after: &Self) -> Vec<String> {
        let is_later = |label: &&String| {
            self.objects
                .get(*label)
                .is_some_and(|it| before.objects.get(*label) != Some(it))
        };
        let definitions = self
            .objects_unlike(after)
            .filter(is_later)
            .map(|it| printable(&format!("the later definition of {it}")));
        self.rows_only_here(&[before, after])
            .into_iter()
            .chain(definitions)
            .collect()
    }

    fn tables_unlike<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        let names = BTreeSet::from_iter(self.tables.keys().chain(other.tables.keys()));
        names.into_iter().filter(|name| {
            let both = self.tables.get(*name).zip(other.tables.get(*name));
            both.is_none_or(|(own, other)| {
                !own.has_same_rows(other) || own.columns != other.columns
            })
        })
    }

    /// Such as "2 rows of orders", for the rows that none of `others` has just as they are here.
    pub fn rows_only_here(&self, others: &[&Self]) -> Vec<String> {
        let only_here = |name: &String, table: &Table| {
            let mut rows = table.sorted_rows();
            for other in others.iter().filter_map(|it| it.tables.get(name)) {
                let mut theirs = other.sorted_rows().into_iter().peekable();
                rows.retain(|row| {
                    while theirs.next_if(|it| it < row).is_some() {}
                    theirs.next_if_eq(row).is_none()
                });
            }
            rows.len()
        };
        let counted = self
            .tables
            .iter()
            .map(|(name, table)| (name, only_here(name, table)));
        let some = counted.filter(|(_, rows)| *rows > 0);
        some.map(|(name, rows)| printable(&format!("{} of {name}", count(rows, "row"))))
            .collect()
    }

    pub fn difference_to(&self, after: &Self) -> Difference {
        let mut redefined = BTreeSet::from_iter(self.objects_unlike(after));
        let mut found = Difference {
            changes_schema: !redefined.is_empty(),
            ..Difference::default()
        };
        for name in self.tables_unlike(after) {
            let (old, new) = (self.tables.get(name), after.tables.get(name));
            let is_redefined = redefined.remove(&format!("table {name}"));
            found.add_line(name, &change_in_words(old, new));
            if let Some(old) =
                old.filter(|it| !it.is_empty() && (new.is_none() || !it.is_transient(name)))
            {
                found.losses.extend(
                    self.loss(name, old, after, is_redefined)
                        .map(|it| printable(&it)),
                );
            }
        }
        if !redefined.is_empty() {
            found.add_line("definitions", &some_of(redefined.into_iter().cloned()));
        }
        found
    }

    /// Values that are still there under another name are no loss.
    fn loss(&self, name: &str, old: &Table, after: &Self, is_redefined: bool) -> Option<String> {
        let rows = count(old.rows, "row");
        let has_moved = || {
            let mut filled = after
                .tables
                .iter()
                .filter(|(name, _)| self.tables.get(*name).is_none_or(Table::is_empty));
            filled.any(|(_, it)| {
                it.rows >= old.rows
                    && old
                        .filled_columns()
                        .all(|(at, _)| it.holders(old, at).next().is_some())
            })
        };
        match after.tables.get(name) {
            None => (!has_moved()).then(|| format!("dropped the table {name} ({rows})")),
            Some(new) if new.is_empty() => {
                (!has_moved()).then(|| format!("emptied the table {name} ({rows})"))
            }
            Some(new) => {
                // To change its type, a migration may drop a column and add it again.
                let is_gone = |column: &Column| {
                    new.column(&column.name)
                        .is_none_or(|it| it.digest == 0 && is_redefined)
                };
                let is_renamed = |at: usize| {
                    new.holders(old, at)
                        .any(|it| old.column(&it.name).is_none_or(|was| was.digest == 0))
                };
                let gone = old
                    .filled_columns()
                    .filter(|(at, column)| is_gone(column) && !is_renamed(*at));
                let gone = Vec::from_iter(gone.map(|(_, column)| column.name.clone()));
                (!gone.is_empty()).then(|| format!("dropped the {} of {name}", columns(&gone)))
            }
        }
    }
}

fn columns(names: &[String]) -> String {
    format!(
        "column{} {}",
        if names.len() == 1 { "" } else { "s" },
        and_list(names)
    )
}

fn change_in_words(old: Option<&Table>, new: Option<&Table>) -> String {
    let rows = |table: Option<&Table>| count(table.map_or(0, |it| it.rows), "row");
    let (Some(before), Some(after)) = (old, new) else {
        return if old.is_none() {
            format!("new, {}", rows(new))
        } else {
            format!("dropped, had {}", rows(old))
        };
    };
    let mut words = Vec::new();
    for (verb, with, without) in [("dropped", before, after), ("added", after, before)] {
        let names = with
            .columns
            .iter()
            .filter(|it| without.column(&it.name).is_none());
        let names = Vec::from_iter(names.map(|it| it.name.clone()));
        words.extend((!names.is_empty()).then(|| format!("{verb} {}", columns(&names))));
    }
    let is_changed = |old: &&Column| {
        after
            .column(&old.name)
            .is_some_and(|it| it.digest != old.digest)
    };
    let changed = Vec::from_iter(
        before
            .columns
            .iter()
            .filter(is_changed)
            .map(|it| it.name.clone()),
    );
    if before.rows != after.rows {
        words.push(format!("{}, was {}", rows(new), before.rows));
    } else {
        words.extend(
            (!changed.is_empty()).then(|| format!("changed values in {}", columns(&changed))),
        );
        words.push(rows(new));
    }
    words.join(", ")
}
