//! Reads what `mysqldump` writes, with one row to a line.

use gix::bstr::ByteSlice;

use crate::snapshot::databases::script::{
    DATABASE, Entry, Key, Line, ROWS, Scanner, TABLE, quoted_names,
};
use crate::snapshot::tables::Table;

/// All of one table's, which go when it is dropped.
pub const TRIGGERS: &str = "TRIGGERS OF";
/// It has a view's columns, so that other views can be made before that one is.
pub const STAND_IN: &str = "COLUMNS OF VIEW";

/// How the line starts that begins an entry. The object's name follows.
const HEADINGS: [(&str, &str); 10] = [
    ("CREATE DATABASE ", DATABASE),
    ("-- Sequence structure for ", "SEQUENCE"),
    ("-- Table structure for table ", TABLE),
    ("-- Dumping data for table ", ROWS),
    ("-- Temporary table structure for view ", STAND_IN),
    ("-- Temporary view structure for view ", STAND_IN),
    ("-- Final view structure for view ", "VIEW"),
    ("/*!50106 DROP EVENT IF EXISTS ", "EVENT"),
    ("/*!50003 DROP FUNCTION IF EXISTS ", "FUNCTION"),
    ("/*!50003 DROP PROCEDURE IF EXISTS ", "PROCEDURE"),
];
const ONLY_FOR_SPEED: [&str; 3] = ["LOCK TABLES ", "UNLOCK TABLES", "/*!40000 ALTER TABLE "];

#[derive(Default)]
pub struct Position {
    key: Key,
    /// In a routine or a trigger, where a line may be anything.
    is_in_body: bool,
    /// Those of the last table. A row lists its own if some are generated.
    columns: Vec<String>,
    new_columns: Option<Vec<String>>,
    /// Where the values start in each row of this table.
    values_from: Option<usize>,
}

/// The text before a table's `AUTO_INCREMENT=5`, that option, and the rest.
pub fn split_at_counter(line: &[u8]) -> Option<[&[u8]; 3]> {
    const OPTION: &[u8] = b" AUTO_INCREMENT=";
    let start = line.starts_with(b") ").then(|| line.find(OPTION))??;
    let digits = line[start + OPTION.len()..]
        .iter()
        .take_while(|it| it.is_ascii_digit());
    let end = start + OPTION.len() + digits.count();
    Some([&line[..start], &line[start..end], &line[end..]])
}

/// Where `word` first stands outside backticks.
fn find_unquoted(text: &[u8], word: &str) -> Option<usize> {
    text.find_iter(word)
        .find(|at| text[..*at].find_iter("`").count().is_multiple_of(2))
}

fn first_name(text: &[u8]) -> String {
    let text = &text[text.find_byte(b'`').unwrap_or_default()..];
    quoted_names(&text[..find_unquoted(text, " ").unwrap_or(text.len())], '`').swap_remove(0)
}

/// `SET`, also inside `/*!40101 ... */`, and what else is about the session.
fn is_setting(line: &[u8]) -> bool {
    let versioned = line
        .strip_prefix(b"/*!")
        .map(|it| it.trim_start_with(|it| it.is_ascii_digit() || it == ' '));
    let first = versioned
        .unwrap_or(line)
        .split(|it| !it.is_ascii_alphabetic())
        .next()
        .unwrap_or_default();
    ["SET", "USE", "DELIMITER", "COMMIT"]
        .iter()
        .any(|it| first.eq_ignore_ascii_case(it.as_bytes()))
        || line.starts_with(b"ALTER DATABASE ")
}

impl Position {
    fn start(&mut self, key: Key, is_text: bool) -> Line {
        match key.kind.as_str() {
            TABLE => self.columns.clear(),
            ROWS => {
                self.new_columns = Some(self.columns.clone());
                self.values_from = None;
            }
            _ => {}
        }
        self.key = key.clone();
        Line::Heading {
            entry: Box::new(Entry {
                key,
                ..Entry::default()
            }),
            is_text,
        }
    }

    fn first_row(&mut self, line: &[u8]) {
        let at = find_unquoted(line, " VALUES").unwrap_or_default();
        self.values_from = Some(at + " VALUES (".len());
        let list =
            find_unquoted(&line[..at], "(").and_then(|from| line[from + 1..at].strip_suffix(b")"));
        let Some(listed) = list.map(|it| quoted_names(it, '`')) else {
            return;
        };
        let generated = self
            .columns
            .iter()
            .filter(|it| !listed.contains(it))
            .cloned();
        self.new_columns = Some(listed.iter().cloned().chain(generated).collect());
    }
}

impl Scanner for Position {
    fn advance(&mut self, line: &[u8]) -> Line {
        let goes_on = !line.ends_with(b";;");
        if self.is_in_body {
            self.is_in_body = goes_on;
            return Line::Text;
        }
        if self.key.kind == ROWS && line.starts_with(b"INSERT INTO ") {
            if self.values_from.is_none() {
                self.first_row(line);
            }
            return Line::Row;
        }
        if let Some((_, kind)) = HEADINGS
            .iter()
            .find(|(start, _)| line.starts_with_str(start))
        {
            return self.start(
                Key::new(kind, "", &first_name(line)),
                !line.starts_with(b"--"),
            );
        }
        if line.starts_with(b"/*!50003 CREATE*/") && self.key.kind != TRIGGERS {
            self.is_in_body = goes_on;
            return self.start(self.key.of_kind(TRIGGERS), true);
        }
        match line {
            _ if line.is_empty() || line.starts_with(b"--") || line.starts_with(b"/*M!999999") => {
                Line::Noise
            }
            _ if ONLY_FOR_SPEED.iter().any(|it| line.starts_with_str(it)) => Line::Noise,
            _ if is_setting(line) => Line::Setting,
            _ => {
                let has_body = matches!(
                    self.key.kind.as_str(),
                    TRIGGERS | "EVENT" | "FUNCTION" | "PROCEDURE"
                );
                self.is_in_body = has_body && goes_on;
                if self.key.kind == TABLE && line.starts_with(b"  `") {
                    self.columns.push(first_name(line));
                }
                Line::Text
            }
        }
    }

    fn take_columns(&mut self) -> Option<Vec<String>> {
        self.new_columns.take()
    }

    fn add_row(&mut self, line: &[u8], table: &mut Table) {
        let values = line
            .get(self.values_from.unwrap_or_default()..)
            .unwrap_or_default();
        let values = values.strip_suffix(b");").unwrap_or(values);
        table.add_row(values);
        let (mut column, mut start, mut is_quoted, mut escaped) = (0, 0, false, usize::MAX);
        for at in memchr::memchr3_iter(b',', b'\'', b'\\', values).chain([values.len()]) {
            match values.get(at) {
                _ if at == escaped => {}
                Some(b'\\') => escaped = at + 1,
                Some(b'\'') => is_quoted = !is_quoted,
                Some(_) if is_quoted => {}
                _ => {
                    if &values[start..at] != b"NULL" {
                        table.add_value(column, &values[start..at]);
                    }
                    column += 1;
                    start = at + 1;
                }
            }
        }
    }
}
