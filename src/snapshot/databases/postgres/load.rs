//! Carries a plan out, through `psql`.

use std::io::{self, Read, Write};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::catalog::is_optional;
use super::plan::Plan;
use super::{maintain, psql};
use crate::model::database::Engine;
use crate::snapshot::databases::connection::Connection;
use crate::snapshot::databases::script::{
    DATABASE, Entry, Key, LARGE_OBJECTS, Piece, ROWS, Reading, Script,
};

const SETTINGS: &str =
    "SET lock_timeout = '10s'; SET client_min_messages = warning; SET search_path = '';";
const REFUSED: &str = "guard was refused: ";
const PUT_CHECKS_BACK: &str = "SELECT pg_temp.guard_put_checks_back();";
const MATERIALIZED: &str = "MATERIALIZED VIEW DATA";
/// These run the database's own functions, which may name a table without its schema.
const RUNNING_FUNCTIONS: [&str; 5] = [
    ROWS,
    MATERIALIZED,
    "INDEX",
    "CONSTRAINT",
    "CHECK CONSTRAINT",
];

/// PostgreSQL's codes for these errors.
const OUT_OF_LOCKS: &str = " 53200:";
const CHECK_VIOLATION: &str = " 23514:";

#[derive(Clone, Copy)]
struct LoadMode {
    /// One transaction has locks for about a thousand tables. Without one, a second run finishes what a failed one began.
    is_atomic: bool,
    lifts_checks: bool,
}

/// An empty database, with the settings that the load's session needs.
pub fn create(connection: &Connection, saved: &Script) -> Result<()> {
    let database = &connection.database;
    let entry = saved.entries.iter().find(|it| it.key.kind == DATABASE);
    let mut statement = entry
        .and_then(|it| it.text.lines().next())
        .context("the dump is cut off")?
        .to_vec();
    // A newer pg_dump writes this for a server that does not know it.
    if connection.version < 150_000 {
        statement = statement.replace(" LOCALE_PROVIDER = libc", "");
    }
    maintain(database, &statement).context("cannot create it: do that, and restore again")?;
    let mut settings = saved
        .entries
        .iter()
        .filter(|it| it.key.kind.starts_with(DATABASE));
    psql(database, &database.name)
        .feed(|psql| settings.try_for_each(|it| write_optional(&without_creation(it), psql)))?;
    Ok(())
}

/// In one transaction, so a failure changes nothing, and a running application keeps its connections.
/// Returns notes on what did not come back.
pub fn load<R: Read>(
    connection: &Connection,
    plan: &Plan,
    saved: &Script,
    is_superuser: bool,
    dump: impl Fn() -> R,
) -> Result<Vec<String>> {
    let database = &connection.database;
    let run = |mode: LoadMode| {
        let (begin, commit) = if mode.is_atomic {
            ("BEGIN; ", "COMMIT;")
        } else {
            ("", "")
        };
        psql(database, &database.name).feed(|psql| {
            // With psql's own --single-transaction, input that breaks off would be committed.
            writeln!(psql, "{begin}{SETTINGS}")?;
            if is_superuser {
                // No event trigger is to fire.
                writeln!(psql, "SET session_replication_role = replica;")?;
            }
            if mode.lifts_checks {
                writeln!(psql, "{}", include_str!("checks.sql"))?;
            }
            plan.clearing
                .iter()
                .try_for_each(|it| writeln!(psql, "{it}"))?;
            plan.resets
                .iter()
                .try_for_each(|it| write_optional(it.as_bytes(), psql))?;
            write_entries(
                plan,
                saved,
                Reading::new(Engine::Postgres, dump(), false),
                mode,
                psql,
            )?;
            writeln!(psql, "{commit}")
        })
    };
    let mut mode = LoadMode {
        is_atomic: true,
        lifts_checks: false,
    };
    let complaints = loop {
        let error = match run(mode) {
            Ok(complaints) => break complaints,
            Err(error) => error,
        };
        // Only after a rollback is the plan still good.
        match error.to_string() {
            text if mode.is_atomic && text.contains(OUT_OF_LOCKS) => mode.is_atomic = false,
            text if mode.is_atomic && text.contains(CHECK_VIOLATION) && !mode.lifts_checks => {
                mode.lifts_checks = true
            }
            _ => return Err(error),
        }
    };
    let refusals = complaints.lines().filter_map(|it| it.split_once(REFUSED));
    let note = |(_, cause)| format!("Not restored as it was: {cause}");
    Ok(refusals.map(note).take(5).collect())
}

fn write_entries(
    plan: &Plan,
    saved: &Script,
    mut dump: Reading<impl Read>,
    LoadMode {
        is_atomic,
        lifts_checks,
    }: LoadMode,
    psql: &mut dyn Write,
) -> io::Result<()> {
    let (mut is_copying, mut counters) = (false, Vec::new());
    while let Some(piece) = dump.next_line()? {
        let (line, key) = (dump.line.trim_ascii_end(), dump.entry().map(|it| &it.key));
        let is_in = |kind: &str| key.is_some_and(|it: &Key| it.kind == kind);
        match piece {
            // A newer pg_dump sets a timeout that an older server does not know.
            Piece::Setting if line.ends_with(b"_timeout = 0;") => {}
            Piece::Setting => psql.write_all(&dump.line)?,
            Piece::Statement
                if is_atomic && is_in(LARGE_OBJECTS) && matches!(line, b"BEGIN;" | b"COMMIT;") => {}
            Piece::Statement if is_copying => psql.write_all(&dump.line)?,
            Piece::Statement | Piece::Noise => {}
            Piece::Start => {
                let entry = key
                    .filter(|it| plan.runs.contains(*it))
                    .and_then(|it| saved.get(it));
                is_copying = entry.is_some_and(|it| it.key.has_rows());
                match key.filter(|_| lifts_checks) {
                    Some(key) if key.kind == ROWS && is_copying => {
                        let [schema, name] = [&key.schema, &key.name]
                            .map(|it| it.replace('"', "\"\"").replace('\'', "''"));
                        writeln!(
                            psql,
                            "SELECT pg_temp.guard_lift_checks('\"{schema}\".\"{name}\"');"
                        )?;
                    }
                    Some(key) if !key.has_rows() => writeln!(psql, "{PUT_CHECKS_BACK}")?,
                    _ => {}
                }
                match entry {
                    Some(entry) if is_in("SEQUENCE SET") => counters.extend_from_slice(&entry.text),
                    Some(entry) => write_entry(entry, plan, psql)?,
                    None => {}
                }
            }
        }
    }
    if lifts_checks {
        writeln!(psql, "{PUT_CHECKS_BACK}")?;
    }
    // No rollback takes these back, so they wait until all else has worked.
    psql.write_all(&counters)
}

fn write_entry(entry: &Entry, plan: &Plan, psql: &mut dyn Write) -> io::Result<()> {
    let key = &entry.key;
    let path = if RUNNING_FUNCTIONS.contains(&key.kind.as_str()) {
        "DEFAULT"
    } else {
        "''"
    };
    writeln!(psql, "SET search_path = {path};")?;
    match key.kind.as_str() {
        _ if key.has_rows() => Ok(()),
        DATABASE => write_optional(&without_creation(entry), psql),
        _ if plan.standing.contains(key) => write_optional(&without_creation(entry), psql),
        _ if is_optional(key) || key.kind == MATERIALIZED => write_optional(&entry.text, psql),
        _ => psql.write_all(&entry.text),
    }
}

fn without_creation(entry: &Entry) -> Vec<u8> {
    let lines = entry.text.lines_with_terminator();
    Vec::from_iter(lines.filter(|it| !it.starts_with(b"CREATE "))).concat()
}

fn write_optional(statements: &[u8], psql: &mut dyn Write) -> io::Result<()> {
    let quote = format!("$guard_{}$", &blake3::hash(statements).to_hex()[..16]);
    writeln!(psql, "DO {quote} BEGIN")?;
    psql.write_all(statements)?;
    writeln!(
        psql,
        "\nEXCEPTION WHEN out_of_memory THEN RAISE; WHEN OTHERS THEN RAISE WARNING '{REFUSED}%', SQLERRM; END {quote};"
    )
}
