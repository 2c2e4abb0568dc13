//! `mysqldump` writes a `FLOAT` with six digits, so the rows of a table that has one are read by a query of guard's own.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};

use anyhow::Result;

use super::{MYSQL, as_sql, quoted, settled};
use crate::model::database::Database;
use crate::model::text::listed;
use crate::snapshot::client::{Client, Output, Patience};

const RAW: [&str; 6] = [
    "--batch",
    "--raw",
    "--quick",
    "--skip-column-names",
    "--default-character-set=utf8mb4",
    "--max-allowed-packet=1G",
];
const NUMBERS: &str = "tinyint smallint mediumint int bigint decimal double year";
const TEXTS: &str = "char varchar tinytext text mediumtext longtext enum set json date time datetime timestamp uuid inet4 inet6";

/// A dump with those rows in place of its own.
struct ExactDump {
    dump: BufReader<Output>,
    /// How each such table's rows begin, and the client that prints them. That is taken at the first row.
    tables: Vec<(String, Option<Client>)>,
    rows: Option<BufReader<Output>>,
    line: VecDeque<u8>,
    patience: Patience,
}

/// The SQL for a column's value as a dump spells it.
fn literal(column: &str, kind: &str) -> String {
    let value = match kind {
        "float" => format!("{column} + 0e0"),
        "bit" => format!("{column} + 0"),
        _ if listed(NUMBERS, kind) => column.to_owned(),
        _ if listed(TEXTS, kind) => format!(
            r"REPLACE(REPLACE(QUOTE(CONVERT({column} USING utf8mb4)), '\n', '\\n'), '\r', '\\r')"
        ),
        _ => format!("CONCAT('X''', HEX({column}), '''')"),
    };
    format!("IF({column} IS NULL, 'NULL', CONVERT({value} USING utf8mb4))")
}

pub fn exact(
    dump: Client,
    database: &Database,
    patience: Patience,
) -> Result<Box<dyn Read + Send>> {
    let name = as_sql(&database.name);
    let columns = format!(
        "--execute=SELECT table_name, column_name, data_type FROM information_schema.columns
        WHERE table_schema = {name} AND extra NOT REGEXP '(VIRTUAL|STORED) GENERATED' AND table_name IN
            (SELECT table_name FROM information_schema.columns WHERE table_schema = {name} AND data_type = 'float')
        ORDER BY ordinal_position"
    );
    let ask = |query: &str| settled(MYSQL, database, &[&RAW[..], &[query]].concat());
    let listing = ask(&columns).text(patience)?;
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for line in listing.lines() {
        if let [table, column, kind] = Vec::from_iter(line.split('\t'))[..] {
            tables
                .entry(quoted(table))
                .or_default()
                .push((quoted(column), kind));
        }
    }
    if tables.is_empty() {
        return Ok(Box::new(dump.output(patience)?));
    }
    let query = |(table, columns): (String, Vec<(String, &str)>)| {
        let names = Vec::from_iter(columns.iter().map(|(name, _)| name.as_str())).join(", ");
        let values =
            Vec::from_iter(columns.iter().map(|(name, kind)| literal(name, kind))).join(", ',', ");
        let start = format!("INSERT INTO {table} ({names}) VALUES (")
            .replace('\\', r"\\")
            .replace('\'', "''");
        let select = format!(
            "--execute=SET sql_mode = '', time_zone = '+00:00'; SELECT CONCAT('{start}', {values}, ');') FROM {}.{table}",
            quoted(&database.name)
        );
        (format!("INSERT INTO {table} "), Some(ask(&select)))
    };
    Ok(Box::new(ExactDump {
        tables: tables.into_iter().map(query).collect(),
        dump: BufReader::new(dump.output(patience)?),
        rows: None,
        line: VecDeque::new(),
        patience,
    }))
}

impl ExactDump {
    /// Empty at the end.
    fn next_line(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let mut line = Vec::new();
            if let Some(rows) = &mut self.rows {
                match rows.read_until(b'\n', &mut line)? {
                    0 => self.rows = None,
                    _ if line.starts_with(b"NULL") => {
                        return Err(io::Error::other(
                            "a row is over the server's max_allowed_packet",
                        ));
                    }
                    _ => return Ok(line),
                }
            }
            self.dump.read_until(b'\n', &mut line)?;
            let Some((_, client)) = self
                .tables
                .iter_mut()
                .find(|(start, _)| line.starts_with(start.as_bytes()))
            else {
                return Ok(line);
            };
            let rows = client.take().map(|it| it.output(self.patience)).transpose();
            self.rows = rows.map_err(io::Error::other)?.map(BufReader::new);
        }
    }
}

impl Read for ExactDump {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.is_empty() {
            self.line = self.next_line()?.into();
        }
        self.line.read(buffer)
    }
}
