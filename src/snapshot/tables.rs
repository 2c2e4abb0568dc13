//! What a database holds, without its values, and how two such outlines differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::text::{and_list, count, listed, printable, some_of};

/// Frameworks empty these in the course of ordinary work.
const PASSING: &str =
    "django_session django_cache cache cache_locks solid_cache_entries solid_cable_messages";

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
    /// Each with the digest of its values, which is 0 if all are NULL.
    columns: Vec<(String, u64)>,
    /// Only where single rows are to be compared.
    #[serde(skip)]
    row_hashes: Option<Vec<u64>>,
}

impl Table {
    pub fn new(keeps_rows: bool) -> Self {
        Self {
            row_hashes: keeps_rows.then(Vec::new),
            ..Self::default()
        }
    }

    pub fn set_columns(&mut self, names: impl IntoIterator<Item = String>) {
        self.columns = names.into_iter().map(|name| (name, 0)).collect();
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
        if let Some((_, digest)) = self.columns.get_mut(column) {
            *digest = digest.wrapping_add(xxh3_64(value));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn has_same_rows(&self, other: &Self) -> bool {
        (self.rows, self.digest) == (other.rows, other.digest)
    }

    fn column(&self, name: &str) -> Option<u64> {
        self.columns
            .iter()
            .find(|(it, _)| it == name)
            .map(|(_, digest)| *digest)
    }

    fn holds(&self, values: u64) -> bool {
        self.columns.iter().any(|(_, digest)| *digest == values)
    }

    fn filled_columns(&self) -> impl Iterator<Item = &(String, u64)> {
        self.columns.iter().filter(|(_, digest)| *digest != 0)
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
    /// Each completes "`COMMAND` ...", as "emptied the table orders (3 rows)" does.
    pub losses: Vec<String>,
    pub changes_schema: bool,
}

impl Difference {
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
    /// The same rows in the same objects. A restore may spell a definition in another way, so those do not count.
    pub fn has_same_data(&self, other: &Self) -> bool {
        self.objects.keys().eq(other.objects.keys()) && self.tables_unlike(other).next().is_none()
    }

    pub fn tables_unlike<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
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
        let labels = BTreeSet::from_iter(self.objects.keys().chain(after.objects.keys()));
        let mut redefined = BTreeSet::from_iter(
            labels
                .into_iter()
                .filter(|it| self.objects.get(*it) != after.objects.get(*it)),
        );
        let mut found = Difference {
            changes_schema: !redefined.is_empty(),
            ..Difference::default()
        };
        for name in self.tables_unlike(after) {
            let (old, new) = (self.tables.get(name), after.tables.get(name));
            let is_redefined = redefined.remove(&format!("table {name}"));
            found
                .lines
                .push(printable(&format!("{name}: {}", change_in_words(old, new))));
            if let Some(old) = old.filter(|it| !it.is_empty() && !listed(PASSING, name)) {
                found.losses.extend(
                    self.loss(name, old, after, is_redefined)
                        .map(|it| printable(&it)),
                );
            }
        }
        if !redefined.is_empty() {
            found.lines.push(format!(
                "definitions: {}",
                some_of(redefined.into_iter().map(|it| printable(it)))
            ));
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
                it.rows == old.rows && old.filled_columns().all(|(_, values)| it.holds(*values))
            })
        };
        match after.tables.get(name) {
            None => (!has_moved()).then(|| format!("dropped the table {name} ({rows})")),
            Some(new) if new.is_empty() => {
                (!has_moved()).then(|| format!("emptied the table {name} ({rows})"))
            }
            Some(new) => {
                // To change its type, a migration may drop a column and add it again.
                let is_gone =
                    |column: &str| new.column(column).is_none_or(|it| it == 0 && is_redefined);
                let is_renamed = |values: u64| {
                    new.columns
                        .iter()
                        .any(|(it, now)| *now == values && old.column(it) != Some(values))
                };
                let gone = old
                    .filled_columns()
                    .filter(|(column, values)| is_gone(column) && !is_renamed(*values));
                let gone = Vec::from_iter(gone.map(|(column, _)| column.clone()));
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
            .filter(|(name, _)| without.column(name).is_none());
        let names = Vec::from_iter(names.map(|(name, _)| name.clone()));
        words.extend((!names.is_empty()).then(|| format!("{verb} {}", columns(&names))));
    }
    let is_changed =
        |(name, values): &&(String, u64)| after.column(name).is_some_and(|it| it != *values);
    let changed = Vec::from_iter(
        before
            .columns
            .iter()
            .filter(is_changed)
            .map(|(name, _)| name.clone()),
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
