//! The outline of a SQLite database, read from its bytes and with no lock.

use anyhow::Result;
use sqlparser::tokenizer::Token;
use xxhash_rust::xxh3::xxh3_64;

pub use super::pages::{Source, committed_pages};

use super::pages::{Field, Pages};
use crate::model::text::listed;
use crate::rules::{Flavor, is_keyword};
use crate::snapshot::tables::{Outline, Table};

const CONSTRAINTS: &str = "constraint primary unique check foreign";

/// A row of `sqlite_schema`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Object {
    kind: String,
    name: String,
    sql: String,
    /// 0 for all that has no rows of its own.
    root: usize,
}

#[derive(Default)]
struct Column {
    name: String,
    /// What a row has there that is older than the column.
    default: Option<Vec<u8>>,
    is_key: bool,
}

pub struct Tables {
    pages: Pages,
    objects: Vec<Object>,
}

impl Tables {
    pub fn open(file: Box<dyn Source>, wal: Option<Box<dyn Source>>) -> Result<Self> {
        let (mut pages, mut objects) = (Pages::new(file, wal)?, Vec::new());
        pages.rows(1, |_, row| {
            let text = |at: usize| {
                String::from_utf8_lossy(row.get(at).map_or(&[], |it| it.1)).into_owned()
            };
            let root: &[u8] = match row.get(3) {
                Some((_, bytes)) if text(0) == "table" => bytes,
                _ => &[],
            };
            let root = root.iter().fold(0, |sum, it| sum << 8 | usize::from(*it));
            objects.push(Object {
                kind: text(0),
                name: text(1),
                sql: text(4),
                root,
            });
        })?;
        objects.retain(|it| !it.name.starts_with("sqlite_"));
        objects.sort();
        Ok(Self { pages, objects })
    }

    /// Whether the schema differs, or a table was emptied. That takes no look at the rows.
    pub fn may_lose_in(&mut self, after: &mut Self) -> Result<bool> {
        if !self
            .objects
            .iter()
            .map(|it| &it.sql)
            .eq(after.objects.iter().map(|it| &it.sql))
        {
            return Ok(true);
        }
        for (old, new) in self
            .objects
            .iter()
            .zip(&after.objects)
            .filter(|(it, _)| it.root > 0)
        {
            if after.pages.is_empty(new.root)? && !self.pages.is_empty(old.root)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn outline(mut self, keeps_rows: bool) -> Result<Outline> {
        let mut outline = Outline::default();
        for Object {
            kind,
            name,
            sql,
            root,
        } in &self.objects
        {
            outline
                .objects
                .insert(format!("{kind} {name}"), xxh3_64(sql.as_bytes()));
            // A full-text index keeps its own tables, and empties them as it likes.
            let is_inner = |it: &Object| {
                it.kind == "table"
                    && it.root == 0
                    && name.strip_prefix(&it.name).is_some_and(|it| {
                        listed("_data _idx _docsize _config _segments _segdir _stat", it)
                    })
            };
            if *root == 0 || self.objects.iter().any(is_inner) {
                continue;
            }
            let mut table = Table::new(keeps_rows);
            let columns = stored_columns(sql);
            let mut row = Vec::new();
            table.set_columns(columns.iter().map(|it| it.name.clone()));
            self.pages.rows(*root, |rowid, fields| {
                row.clear();
                for (at, column) in columns.iter().enumerate() {
                    let start = row.len();
                    match (fields.get(at), &column.default) {
                        // An INTEGER PRIMARY KEY is stored as the rowid.
                        (Some((0, _)), _) if column.is_key => row.extend(rowid.to_string().bytes()),
                        (Some((0, _)), _) | (None, None) => {}
                        (Some(field), _) => write_value(*field, &mut row),
                        (None, Some(default)) => row.extend(default),
                    }
                    if row.len() > start {
                        table.add_value(at, &row[start..]);
                    }
                    row.push(0xff);
                }
                table.add_row(&row);
            })?;
            outline.tables.insert(name.clone(), table);
        }
        Ok(outline)
    }
}

/// As a default spells it, so that a row is the same once SQLite has written that in.
fn write_value((kind, bytes): Field<'_>, out: &mut Vec<u8>) {
    match kind {
        1..=6 => {
            let sign = -i64::from(bytes[0] >> 7);
            out.extend(
                bytes
                    .iter()
                    .fold(sign, |sum, it| sum << 8 | i64::from(*it))
                    .to_string()
                    .bytes(),
            );
        }
        8 | 9 => out.push(b'0' + u8::from(kind == 9)),
        _ => out.extend([b"'", bytes].concat()),
    }
}

fn name_in(token: &Token) -> Option<String> {
    match token {
        Token::Word(word) => Some(word.value.clone()),
        Token::SingleQuotedString(text) => Some(text.clone()),
        _ => None,
    }
}

/// Of a `CREATE TABLE`, in the order that its rows have them.
fn stored_columns(sql: &str) -> Vec<Column> {
    let (tokens, _) = Flavor::Sqlite.tokens(sql);
    // Each column or constraint, with what it has in brackets.
    let mut parts = Vec::<(Vec<&Token>, Vec<&Token>)>::new();
    let mut depth = 0;
    let mut has_rowids = true;
    for token in &tokens {
        depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        match (depth, token, parts.last_mut()) {
            (0, ..) => has_rowids &= parts.is_empty() || !is_keyword(token, "without"),
            (1, Token::LParen | Token::Comma, _) => parts.push(Default::default()),
            (1, _, Some((words, _))) => words.push(token),
            (_, _, Some((_, inner))) => inner.push(token),
            _ => {}
        }
    }
    let (mut columns, mut keys) = (Vec::new(), Vec::new());
    for (words, inner) in &parts {
        let has = |word: &str| words.iter().any(|it| is_keyword(it, word));
        let Some(name) = words
            .first()
            .filter(|it| !is_keyword(it, CONSTRAINTS))
            .and_then(|it| name_in(it))
        else {
            if has("primary") {
                keys.extend(inner.iter().filter_map(|it| name_in(it)));
            }
            continue;
        };
        if has("primary") {
            keys.push(name.clone());
        }
        let default = words
            .iter()
            .skip_while(|it| !is_keyword(it, "default"))
            .nth(1)
            .filter(|it| !is_keyword(it, "null"));
        let default = default.map(|it| match it {
            Token::SingleQuotedString(text) => format!("'{text}").into_bytes(),
            other => other.to_string().into_bytes(),
        });
        let is_virtual = has("as") && !has("stored");
        if !is_virtual {
            columns.push(Column {
                name,
                default,
                is_key: false,
            });
        }
    }
    let rank = |column: &Column| {
        keys.iter()
            .position(|it| it.eq_ignore_ascii_case(&column.name))
    };
    if has_rowids {
        columns
            .iter_mut()
            .for_each(|it| it.is_key = keys.len() == 1 && rank(it).is_some());
    } else {
        columns.sort_by_key(|it| rank(it).unwrap_or(usize::MAX));
    }
    columns
}
