//! Reads what `pg_dump` writes. Each object has a heading such as
//! `-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: shop`.

use gix::bstr::ByteSlice;

use crate::snapshot::databases::script::{
    DATABASE, Entry, Key, LARGE_OBJECTS, Line, ROWS, Scanner, quoted_names,
};
use crate::snapshot::tables::Table;

/// The oids of a catalog, and of an object's row in it.
pub type Address = (u32, u32);

#[derive(Debug, Clone, Copy, Default)]
pub struct Ids {
    /// Its number in the dump, and that of the entry that it is about.
    pub own: u32,
    pub subject: u32,
    pub address: Option<Address>,
}

#[derive(Default)]
pub struct Position {
    kind: String,
    is_in_rows: bool,
    columns: Option<Vec<String>>,
    /// They come before the heading.
    ids: Ids,
    is_over: bool,
}

/// `pg_dump` makes up a new key each time, and an older `psql` does not know the commands.
pub fn has_random_key(line: &[u8]) -> bool {
    line.starts_with(b"\\restrict ") || line.starts_with(b"\\unrestrict ")
}

fn numbers(text: &[u8]) -> Vec<u32> {
    let words = text.split(|it| !it.is_ascii_digit());
    words
        .filter_map(|it| it.to_str().ok()?.parse().ok())
        .collect()
}

impl Scanner for Position {
    fn advance(&mut self, line: &[u8]) -> Line {
        if self.is_in_rows {
            self.is_in_rows = line != b"\\.";
            return if self.is_in_rows {
                Line::Row
            } else {
                Line::Text
            };
        }
        self.is_over |= line.starts_with(b"-- PostgreSQL database dump complete")
            || line.starts_with(b"-- Completed on ");
        if !self.is_over
            && let Some(entry) = heading(line)
        {
            self.kind.clone_from(&entry.key.kind);
            let entry = Box::new(Entry {
                ids: std::mem::take(&mut self.ids),
                ..entry
            });
            return Line::Heading {
                entry,
                is_text: false,
            };
        }
        if let Some([own, class, id]) = line.strip_prefix(b"-- TOC entry ").map(numbers).as_deref()
        {
            self.ids = Ids {
                own: *own,
                subject: 0,
                address: (*class != 0).then_some((*class, *id)),
            };
            return Line::Noise;
        }
        if let Some(ids) = line.strip_prefix(b"-- Dependencies:") {
            self.ids.subject = numbers(ids).first().copied().unwrap_or_default();
            return Line::Noise;
        }
        // After these it connects again, and sets the session up.
        let is_at_start = self.kind.is_empty() || self.kind.starts_with(DATABASE);
        let defaults = [
            "SET default_tablespace = ",
            "SET default_table_access_method = ",
            "SET default_with_oids = ",
        ];
        match line {
            _ if self.is_over => Line::Noise,
            _ if is_at_start && line.starts_with(b"SET ") => Line::Setting,
            _ if is_at_start && !line.starts_with(b"CREATE ") && !line.starts_with(b"ALTER ") => {
                Line::Noise
            }
            _ if defaults.iter().any(|it| line.starts_with_str(it)) => Line::Setting,
            _ if self.kind == LARGE_OBJECTS && line.starts_with(b"SELECT pg_catalog.lowrite(") => {
                Line::Row
            }
            _ => {
                if self.kind == ROWS
                    && let Some(start) = line.strip_suffix(b" FROM stdin;")
                {
                    self.is_in_rows = true;
                    self.columns = Some(columns_in(start));
                }
                Line::Text
            }
        }
    }

    fn take_columns(&mut self) -> Option<Vec<String>> {
        self.columns.take()
    }

    fn add_row(&mut self, line: &[u8], table: &mut Table) {
        table.add_row(line);
        let mut start = 0;
        for (column, end) in memchr::memchr_iter(b'\t', line)
            .chain([line.len()])
            .enumerate()
        {
            if &line[start..end] != b"\\N" {
                table.add_value(column, &line[start..end]);
            }
            start = end + 1;
        }
    }
}

/// Of `COPY public.orders (id, "a b")`.
fn columns_in(statement: &[u8]) -> Vec<String> {
    let mut is_quoted = false;
    let opening = statement.iter().position(|it| {
        is_quoted ^= *it == b'"';
        *it == b'(' && !is_quoted
    });
    let list = opening.and_then(|at| statement[at + 1..].strip_suffix(b")"));
    list.map(|it| quoted_names(it, '"')).unwrap_or_default()
}

fn heading(line: &[u8]) -> Option<Entry> {
    let rest = line.strip_prefix(b"-- Name: ");
    let rest = rest
        .or_else(|| line.strip_prefix(b"-- Data for Name: "))?
        .to_str_lossy();
    let (name, rest) = rest.rsplit_once("; Type: ")?;
    let (kind, rest) = rest.split_once("; Schema: ")?;
    let (schema, rest) = rest.split_once("; Owner: ")?;
    let owner = rest.split("; Tablespace: ").next().unwrap_or(rest);
    let [schema, owner] = [schema, owner].map(|it| if it == "-" { "" } else { it });
    let key = match kind {
        _ if kind.starts_with("BLOB")
            || (schema.is_empty() && name.starts_with("LARGE OBJECT")) =>
        {
            Key::new(LARGE_OBJECTS, "", "large objects")
        }
        "DEFAULT ACL" => Key::new(kind, schema, &format!("{name} OF {owner}")),
        _ => Key::new(kind, schema, name),
    };
    Some(Entry {
        key,
        owner: owner.to_owned(),
        ..Entry::default()
    })
}
