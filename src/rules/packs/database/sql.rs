//! Reads a client's input: SQL, with the client's own commands between the statements.

use std::any::TypeId;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::statement::{DatabaseRef, Session};
use super::transaction::Rollback;
use crate::programs::is_in;
use crate::rules::command::Command;
use crate::rules::input::{self, Input};

const MAX_STATEMENT_BYTES: usize = 2 << 20;
const MAX_INCLUDE_DEPTH: usize = 8;
const TIME_TO_TOKENIZE: Duration = Duration::from_secs(3);
const TIME_TO_SKIM: Duration = Duration::from_secs(6);

/// How a client quotes, and which commands of its own it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Postgres,
    MySql,
    Sqlite,
}

/// sqlparser's own dialects would link its whole parser into the binary.
impl Dialect for Flavor {
    fn dialect(&self) -> TypeId {
        match self {
            Self::Postgres => TypeId::of::<PostgreSqlDialect>(),
            Self::MySql => TypeId::of::<MySqlDialect>(),
            Self::Sqlite => TypeId::of::<SQLiteDialect>(),
        }
    }
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_' || !(c.is_ascii() || c.is_whitespace())
    }
    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit() || c == '$'
    }
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        match self {
            Self::Postgres => c == '"',
            Self::MySql => c == '`',
            Self::Sqlite => matches!(c, '"' | '`' | '['),
        }
    }
    fn supports_string_escape_constant(&self) -> bool {
        *self == Self::Postgres
    }
    fn supports_nested_comments(&self) -> bool {
        *self == Self::Postgres
    }
    fn supports_dollar_placeholder(&self) -> bool {
        *self != Self::Postgres
    }
    fn supports_string_literal_backslash_escape(&self) -> bool {
        *self == Self::MySql
    }
    fn supports_hash_comment(&self) -> bool {
        *self == Self::MySql
    }
    fn requires_single_line_comment_whitespace(&self) -> bool {
        *self == Self::MySql
    }
    fn supports_multiline_comment_hints(&self) -> bool {
        *self == Self::MySql
    }
    fn supports_numeric_prefix(&self) -> bool {
        *self == Self::MySql
    }
}

impl Flavor {
    /// The tokens without space and comments, and whether the text ends outside any string.
    pub fn tokens(self, text: &str) -> (Vec<Token>, bool) {
        let mut tokens = Vec::new();
        let read = Tokenizer::new(&self, text).tokenize_with_location_into_buf(&mut tokens);
        let tokens = tokens.into_iter().map(|it| it.token);
        let tokens = tokens.filter(|token| !matches!(token, Token::Whitespace(_)));
        (tokens.collect(), read.is_ok())
    }

    fn is_client_command(self, line: &str) -> bool {
        let first = line.split_whitespace().next().unwrap_or_default();
        match self {
            Self::Postgres => first.starts_with('\\'),
            Self::MySql => {
                let is_named = ["source", "delimiter", "use", "connect"]
                    .iter()
                    .any(|name| first.eq_ignore_ascii_case(name));
                let ends_line = line.trim_end().trim_end_matches(';').find(';').is_none();
                (is_named || first.starts_with('\\')) && ends_line
            }
            // `GO` is how sqlcmd ends a batch, and it quotes as SQLite does.
            Self::Sqlite => first.starts_with('.') || first.eq_ignore_ascii_case("go"),
        }
    }
}

pub struct Reader<'a> {
    command: &'a Command<'a>,
    pub session: Session,
    /// The folders of the files that are being read, innermost last.
    folders: Vec<PathBuf>,
    delimiter: String,
}

impl<'a> Reader<'a> {
    pub fn new(command: &'a Command<'a>, flavor: Flavor, rollback: Rollback) -> Self {
        Self {
            command,
            session: Session::new(flavor, rollback),
            folders: Vec::new(),
            delimiter: ";".to_owned(),
        }
    }

    pub fn read_text(&mut self, text: &str) {
        self.read(Box::new(text.as_bytes()));
    }

    pub fn read_file(&mut self, name: &str) {
        match input::path(self.command, name) {
            Some(path) => self.read_path(&path),
            None => self.skip_unread(),
        }
    }

    fn skip_unread(&mut self) {
        self.session.may_commit();
        self.session.may_write();
    }

    fn read_path(&mut self, path: &Path) {
        let file = input::file(self.command, path);
        if let Some(file) = file.filter(|_| self.folders.len() < MAX_INCLUDE_DEPTH) {
            self.folders.push(path.with_file_name(""));
            self.read(file);
            self.folders.pop();
        } else {
            self.skip_unread();
        }
    }

    /// Holds little more than a statement at a time, since a dump can be of any size.
    pub fn read(&mut self, mut input: Input) {
        let flavor = self.session.flavor;
        let mut bytes = Vec::new();
        // The lines that have not run yet, and the length at which to tokenize them again.
        let mut pending = String::new();
        let mut next_try = 0;
        loop {
            bytes.clear();
            let mut rest = (&mut input).take(MAX_STATEMENT_BYTES as u64 + 1);
            if rest.read_until(b'\n', &mut bytes).unwrap_or(0) == 0 {
                break;
            }
            if pending.len() + bytes.len() > MAX_STATEMENT_BYTES
                || self.command.call.started.elapsed() > TIME_TO_TOKENIZE
            {
                self.session.may_write();
                if self.may_lose(pending.as_bytes().chain(&bytes[..]).chain(input)) {
                    self.session.may_commit();
                    (self.session).lose(DatabaseRef::Unknown("its SQL is too long to read"));
                }
                return;
            }
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim_start_matches('\u{feff}');
            if self.session.is_in_rows {
                self.session.is_in_rows = line.trim_end() != "\\.";
                continue;
            }
            if flavor.is_client_command(line)
                && let (tokens, true) = flavor.tokens(&pending)
                // In the middle of a statement, `source` is a column.
                && (line.trim_start().starts_with(['\\', 'G', 'g'])
                    || tokens.last().is_none_or(|last| *last == Token::SemiColon))
            {
                let runs_result = line.trim_start().starts_with("\\gexec");
                self.session.run(&tokens, runs_result);
                pending.clear();
                next_try = 0;
                self.client_command(line.trim());
                continue;
            }
            pending.push_str(&line.replace(&self.delimiter, ";"));
            if pending.trim_end().ends_with(';') && pending.len() >= next_try {
                match flavor.tokens(&pending) {
                    (tokens, true) => {
                        self.session.run(&tokens, false);
                        pending.clear();
                        next_try = 0;
                    }
                    // A long function body is not read again at each of its lines.
                    _ => next_try = pending.len() + pending.len() / 16,
                }
            }
        }
        self.session.run(&flavor.tokens(&pending).0, false);
        self.session.end_input();
    }

    /// Skims what is too long to tokenize, so that a large seed of plain rows still runs.
    fn may_lose(&self, mut input: impl BufRead) -> bool {
        let starts_loss = |piece: &[u8]| {
            let word = piece
                .trim_ascii_start()
                .split(u8::is_ascii_whitespace)
                .next();
            let word = word.and_then(|it| str::from_utf8(it).ok());
            word.is_some_and(|it| is_in("drop truncate delete update", it))
        };
        let mut bytes = Vec::new();
        while self.command.call.started.elapsed() < TIME_TO_SKIM {
            bytes.clear();
            let mut rest = (&mut input).take(MAX_STATEMENT_BYTES as u64);
            if rest.read_until(b';', &mut bytes).unwrap_or(0) == 0 {
                return false;
            }
            if bytes.split(|byte| *byte == b'\n').any(starts_loss) {
                break;
            }
        }
        true
    }

    fn client_command(&mut self, line: &str) {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let operand = rest.trim().trim_end_matches(';');
        let operand = operand.trim_matches(['\'', '"', '`']);
        let is_plain = !operand.contains([' ', '=', ':']) && !matches!(operand, "" | "-");
        match name.to_lowercase().as_str() {
            "\\i" | "\\include" | "\\." | "source" | ".read" => self.read_file(operand),
            "\\ir" | "\\include_relative" => match self.folders.last() {
                Some(folder) => self.read_path(&folder.join(operand)),
                None => self.read_file(operand),
            },
            "\\c" | "\\connect" | "\\u" | "use" | "connect" | ".open" => {
                self.session.may_commit();
                self.session.current = if is_plain {
                    DatabaseRef::Named(operand.to_owned())
                } else {
                    DatabaseRef::Unknown("its SQL connects to another database")
                };
            }
            "\\copy" => self.session.is_in_rows = rest.to_lowercase().contains("from stdin"),
            "\\if" => self.session.may_commit(),
            ".restore" => {
                self.session.may_commit();
                self.session.lose(self.session.current.clone());
            }
            "delimiter" if !rest.trim().is_empty() => self.delimiter = rest.trim().to_owned(),
            _ => {}
        }
    }
}
