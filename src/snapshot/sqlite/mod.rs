//! A SQLite database is only whole together with its `-wal` or `-journal`, all from one moment.
//! The same goes for DuckDB's and its `.wal`.

mod pages;
pub mod tables;

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::platform::disk::{self, Stat};

/// The files beside a database that hold rows.
pub const LOGS: [&str; 3] = ["-wal", "-journal", ".wal"];
/// `-shm` is only an index of the `-wal`.
pub const ENDINGS: [&str; 4] = ["-wal", "-journal", ".wal", "-shm"];

/// The database that a file belongs to, going by its name.
pub fn database_of(file: &Path) -> Option<PathBuf> {
    let name = file.file_name()?.to_str()?;
    let stem = ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(ending))?;
    let database = file.with_file_name(stem);
    // Other programs call their logs `.wal` too.
    let is_one =
        || !name.ends_with(".wal") || is_named_like_a_database(&database) || is_database(&database);
    (!stem.is_empty() && is_one()).then_some(database)
}

pub fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

pub fn is_named_like_a_database(file: &Path) -> bool {
    let endings = ["db", "db3", "sqlite", "sqlite3", "duckdb", "ddb"];
    database_of(file).is_some()
        || file
            .extension()
            .is_some_and(|it| endings.iter().any(|end| it == *end))
}

/// A database's size is a number of pages, which spares a look into most files.
pub fn has_pages(stat: &Stat) -> bool {
    stat.is_file() && stat.size.is_multiple_of(512)
}

/// How often the database was changed, or None if the content is no database.
pub fn change_counter(mut content: impl Read) -> Option<u32> {
    let mut start = [0; 28];
    content.read_exact(&mut start).ok()?;
    let counter = u32::from_be_bytes(*start.last_chunk()?);
    start.starts_with(b"SQLite format 3\0").then_some(counter)
}

/// Whether it starts as SQLite's files or DuckDB's do.
pub fn has_magic(mut content: impl Read) -> bool {
    let mut start = [0; 16];
    content.read_exact(&mut start).is_ok()
        && (start == *b"SQLite format 3\0" || start[8..12] == *b"DUCK")
}

pub fn is_database(file: &Path) -> bool {
    disk::open(file).is_ok_and(|(file, _)| has_magic(file))
}

/// A `-shm` is only an index of the `-wal`, which SQLite makes again.
pub fn is_index(file: &Path) -> bool {
    database_of(file).is_some_and(|it| *file == beside(&it, "-shm") && is_database(&it))
}

/// With each log that it may have.
pub fn files_of_database(database: &Path) -> impl Iterator<Item = PathBuf> {
    [""].into_iter()
        .chain(LOGS)
        .map(|ending| beside(database, ending))
}

/// The database that a file belongs to, or else the file.
pub fn unit_of(file: &Path) -> PathBuf {
    database_of(file).unwrap_or_else(|| file.to_owned())
}
