//! A dump as a list of objects, whichever engine wrote it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use gix::bstr::{BString, ByteSlice};
use xxhash_rust::xxh3::xxh3_64;

use super::{mysql, postgres};
use crate::model::database::Engine;
use crate::snapshot::tables::{Outline, Table};

pub const TABLE: &str = "TABLE";
pub const ROWS: &str = "TABLE DATA";
pub const DATABASE: &str = "DATABASE";
/// All of them are one entry, and count as a table.
pub const LARGE_OBJECTS: &str = "LARGE OBJECTS";
/// The kinds of entry that define nothing.
const DATA: [&str; 4] = [
    ROWS,
    LARGE_OBJECTS,
    "SEQUENCE SET",
    "MATERIALIZED VIEW DATA",
];

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: String,
    pub schema: String,
    pub name: String,
    /// Tells apart those of one name, such as operators.
    pub nth: usize,
}

impl Key {
    pub fn new(kind: &str, schema: &str, name: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            schema: schema.to_owned(),
            name: name.to_owned(),
            nth: 0,
        }
    }

    /// Another entry about the same thing.
    pub fn of_kind(&self, kind: &str) -> Self {
        Self::new(kind, &self.schema, &self.name)
    }

    pub fn full_name(&self) -> String {
        match self.schema.as_str() {
            "" | "public" => self.name.clone(),
            schema => format!("{schema}.{}", self.name),
        }
    }

    /// "view paid".
    pub fn label(&self) -> String {
        format!("{} {}", self.kind.to_lowercase(), self.full_name())
    }

    pub fn has_rows(&self) -> bool {
        self.kind == ROWS || self.kind == LARGE_OBJECTS
    }
}

#[derive(Debug, Default)]
pub struct Entry {
    pub key: Key,
    /// Empty if the dump names none.
    pub owner: String,
    /// Its statements, without the rows.
    pub text: BString,
    /// Only a verbose dump of PostgreSQL has them.
    pub ids: postgres::Ids,
}

impl Entry {
    /// A hash that stays the same when a server spells the definition in another way after a load.
    fn normalized_definition(&self) -> u64 {
        if matches!(self.key.kind.as_str(), "FUNCTION" | "PROCEDURE") {
            return self.definition();
        }
        // PostgreSQL moves casts and brackets, and MySQL spells out a collation's character set.
        let text = self
            .without_counters()
            .replace("::text[]", "")
            .replace("::text", "")
            .replace(" CHARACTER SET utf8mb4 COLLATE", " COLLATE");
        xxh3_64(&Vec::from_iter(
            text.into_iter().filter(|it| !b"()".contains(it)),
        ))
    }

    pub fn definition(&self) -> u64 {
        xxh3_64(&self.without_counters())
    }

    fn without_counters(&self) -> Vec<u8> {
        let lines =
            ByteSlice::lines(self.text.as_slice()).filter(|line| !line.starts_with(b"DO SETVAL("));
        let parts = lines.flat_map(|line| {
            mysql::split_at_counter(line).map_or([line, b""], |[before, _, after]| [before, after])
        });
        Vec::from_iter(parts).concat()
    }
}

pub enum Line {
    /// It starts an entry, and may be that entry's first statement too.
    Heading {
        entry: Box<Entry>,
        is_text: bool,
    },
    Text,
    Row,
    /// It sets up the session for whatever follows.
    Setting,
    /// A comment, or what only a whole load needs.
    Noise,
}

/// Follows one engine's dump line by line. A line comes without its end.
pub trait Scanner: Send {
    fn advance(&mut self, line: &[u8]) -> Line;

    /// The names of the columns, if the last line has made them known.
    fn take_columns(&mut self) -> Option<Vec<String>>;

    fn add_row(&mut self, line: &[u8], table: &mut Table);
}

#[derive(Default)]
pub struct Script {
    pub entries: Vec<Entry>,
    positions: HashMap<Key, usize>,
    pub outline: Outline,
}

impl Script {
    /// With each row's hash.
    pub fn read(engine: Engine, dump: impl Read) -> io::Result<Self> {
        let mut reading = Reading::new(engine, dump, true);
        while reading.next_line()?.is_some() {}
        Ok(reading.finish())
    }

    pub fn get(&self, key: &Key) -> Option<&Entry> {
        self.positions.get(key).map(|at| &self.entries[*at])
    }

    /// Its own keys, and then those that only `other` has.
    pub fn keys_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Key> {
        let added = other
            .entries
            .iter()
            .filter(|it| self.get(&it.key).is_none());
        self.entries.iter().chain(added).map(|it| &it.key)
    }

    /// Whether both have this entry, with the same statements and rows.
    pub fn agrees_on(&self, key: &Key, other: &Self) -> bool {
        let has_same_rows = || {
            let [own, theirs] = [self, other].map(|it| it.outline.tables.get(&key.full_name()));
            own.zip(theirs)
                .is_some_and(|(own, theirs)| own.has_same_rows(theirs))
        };
        let both = self.get(key).zip(other.get(key));
        both.is_some_and(|(own, theirs)| own.text == theirs.text)
            && (!key.has_rows() || has_same_rows())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.entries.len() == other.entries.len()
            && self.entries.iter().all(|it| self.agrees_on(&it.key, other))
    }
}

/// Makes a script of a dump as it goes by. As a reader it gives the dump less what differs each time.
pub struct Reading<R> {
    dump: BufReader<R>,
    scanner: Box<dyn Scanner>,
    script: Script,
    keeps_rows: bool,
    /// The position of the entry that the line is in.
    current: Option<usize>,
    table: Table,
    pub line: Vec<u8>,
    /// How much of the line a reader has had.
    given: usize,
}

/// What a line is to a load.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Start,
    Statement,
    Setting,
    Noise,
}

impl<R: Read> Reading<R> {
    pub fn new(engine: Engine, dump: R, keeps_rows: bool) -> Self {
        let scanner: Box<dyn Scanner> = match engine {
            Engine::Postgres => Box::<postgres::Position>::default(),
            Engine::MySql => Box::<mysql::Position>::default(),
        };
        Self {
            dump: BufReader::with_capacity(256 << 10, dump),
            scanner,
            script: Script::default(),
            keeps_rows,
            current: None,
            table: Table::default(),
            line: Vec::new(),
            given: 0,
        }
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.current.map(|at| &self.script.entries[at])
    }

    pub fn next_line(&mut self) -> io::Result<Option<Piece>> {
        self.line.clear();
        self.given = 0;
        if self.dump.read_until(b'\n', &mut self.line)? == 0 {
            return Ok(None);
        }
        let bare = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        let bare = bare.strip_suffix(b"\r").unwrap_or(bare);
        let kind = self.scanner.advance(bare);
        let columns = self.scanner.take_columns();
        let (piece, is_text) = match kind {
            Line::Row => {
                if let Some(columns) = columns {
                    self.table.set_columns(columns);
                }
                self.scanner.add_row(bare, &mut self.table);
                return Ok(Some(Piece::Statement));
            }
            Line::Heading { entry, is_text } => {
                self.start(*entry);
                (Piece::Start, is_text)
            }
            Line::Text => (Piece::Statement, true),
            Line::Setting => (Piece::Setting, false),
            Line::Noise => (Piece::Noise, false),
        };
        if let Some(columns) = columns {
            self.table.set_columns(columns);
        }
        if is_text && let Some(at) = self.current {
            self.script.entries[at].text.extend_from_slice(&self.line);
        }
        Ok(Some(piece))
    }

    fn start(&mut self, mut entry: Entry) {
        self.end_entry();
        let script = &mut self.script;
        while entry.key.kind != LARGE_OBJECTS && script.positions.contains_key(&entry.key) {
            entry.key.nth += 1;
        }
        if entry.key.has_rows() {
            let so_far = script.outline.tables.remove(&entry.key.full_name());
            self.table = so_far.unwrap_or_else(|| Table::new(self.keeps_rows));
        }
        let next = script.entries.len();
        let at = *script.positions.entry(entry.key.clone()).or_insert(next);
        if at == next {
            script.entries.push(entry);
        }
        self.current = Some(at);
    }

    fn end_entry(&mut self) {
        let Some(entry) = self.current.map(|at| &mut self.script.entries[at]) else {
            return;
        };
        if entry.key.has_rows() {
            self.script
                .outline
                .tables
                .insert(entry.key.full_name(), std::mem::take(&mut self.table));
        }
    }

    pub fn finish(mut self) -> Script {
        self.end_entry();
        for entry in &mut self.script.entries {
            // What sets one entry off from the next.
            let is_a_gap = |line: &&[u8]| matches!(line.trim_ascii(), b"" | b"--");
            let mut lines = Vec::from_iter(entry.text.lines_with_terminator().skip_while(is_a_gap));
            while lines.pop_if(|line| is_a_gap(line)).is_some() {}
            entry.text = lines.concat().into();
            if !DATA.contains(&entry.key.kind.as_str()) {
                let digest = self
                    .script
                    .outline
                    .objects
                    .entry(entry.key.label())
                    .or_default();
                *digest = digest.wrapping_add(entry.normalized_definition());
            }
        }
        self.script
    }
}

impl<R: Read> Read for Reading<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            if self.given == self.line.len() {
                match self.next_line()? {
                    None => break,
                    Some(Piece::Noise) if postgres::has_random_key(&self.line) => self.line.clear(),
                    Some(_) => {}
                }
            }
            let length = (&self.line[self.given..]).read(&mut buffer[filled..])?;
            self.given += length;
            filled += length;
        }
        Ok(filled)
    }
}

/// The names in `a, "b c"`, with this quote around those that need it.
pub fn quoted_names(list: &[u8], quote: char) -> Vec<String> {
    let (mut names, mut is_quoted, mut last) = (vec![String::new()], false, ' ');
    for next in list.chars() {
        let name = names.last_mut().expect("it starts with one");
        match next {
            _ if next == quote => {
                // A doubled quote stands for itself.
                if !is_quoted && last == quote {
                    name.push(quote);
                }
                is_quoted = !is_quoted;
            }
            ',' if !is_quoted => names.push(String::new()),
            ' ' if !is_quoted => {}
            _ => name.push(next),
        }
        last = next;
    }
    names
}
