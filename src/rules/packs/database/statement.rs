//! Which SQL statements lose a table's data, and in which database.

use std::collections::BTreeSet;

use sqlparser::tokenizer::Token;

use super::prose::is_prose;
use super::sql::Flavor;
use super::transaction::{Rollback, Step};
use super::variables::UNKNOWN;
use crate::model::database::{Depth, Destroys};
use crate::model::word::is_known;
use crate::programs::is_in;

/// What can be dropped without losing a row.
const HOLDS_NO_ROWS: &str = "index view materialized trigger policy rule event statistics \
    publication subscription role user group server foreign prepare temporary tablespace continuous";
/// The same, unless `CASCADE` takes the columns that use it.
const TAKES_COLUMNS_ALONG: &str = "type domain extension function procedure routine aggregate \
    collation operator cast language text macro";
/// What `ALTER TABLE ... DROP` can name other than a column or a partition.
const NOT_A_COLUMN: &str = "constraint default not index key primary foreign check identity \
    expression unique";
/// How the statements begin that change nothing, as far as their text shows.
const ONLY_READING: &str = "select table values show describe desc explain pragma use set begin start \
    commit rollback end status";
const MAX_NESTING: usize = 8;

/// A database, as SQL refers to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DatabaseRef {
    /// The database that the client was started on.
    Connected,
    /// Another on the same server. For SQLite, a file.
    Named(String),
    Unknown(&'static str),
}

pub struct Session {
    pub flavor: Flavor,
    pub current: DatabaseRef,
    pub losses: Vec<DatabaseRef>,
    /// Of all those losses together.
    pub destroys: Destroys,
    /// Where a statement other than a query ran.
    pub written: Vec<DatabaseRef>,
    /// Nothing but its shape says that the text is SQL.
    pub may_be_prose: bool,
    rollback: Rollback,
    /// While a transaction is open, how many of the losses came before it.
    transaction: Option<usize>,
    /// The lines that follow are the rows of a `COPY`.
    pub is_in_rows: bool,
    /// What a later statement can reach under another name: attached files and renamed databases.
    reachable: Vec<DatabaseRef>,
    temporary_tables: Vec<String>,
    /// How many blocks of a trigger or routine are open. Defining one does not run it.
    open_blocks: usize,
    /// How deep this is in `DO` blocks and SQL that is built from strings.
    nesting: usize,
}

impl Session {
    pub fn new(flavor: Flavor, rollback: Rollback) -> Self {
        Self {
            flavor,
            current: DatabaseRef::Connected,
            losses: Vec::new(),
            destroys: Destroys {
                depth: Depth::Rows,
                tables: Some(BTreeSet::new()),
            },
            written: Vec::new(),
            may_be_prose: false,
            rollback,
            transaction: None,
            is_in_rows: false,
            reachable: Vec::new(),
            temporary_tables: Vec::new(),
            open_blocks: 0,
            nesting: 0,
        }
    }

    pub fn lose(&mut self, database: DatabaseRef) {
        for database in self.reachable.iter().cloned().chain([database]) {
            if !self.losses.contains(&database) {
                self.losses.push(database);
            }
        }
    }

    /// Notes a possible write to the current database, as by SQL that guard cannot read.
    pub fn may_write(&mut self) {
        if !self.written.contains(&self.current) {
            self.written.push(self.current.clone());
        }
    }

    fn lose_database(&mut self, name: Option<&Token>) {
        self.destroys.add(Destroys::any(Depth::Database));
        self.lose(self.name(name));
    }

    fn name(&self, token: Option<&Token>) -> DatabaseRef {
        match token {
            Some(Token::Word(word))
                if self.flavor == Flavor::Postgres && word.quote_style.is_none() =>
            {
                DatabaseRef::Named(word.value.to_ascii_lowercase())
            }
            Some(Token::Word(word)) => DatabaseRef::Named(word.value.clone()),
            _ => DatabaseRef::Unknown("the name of the database is not known"),
        }
    }

    pub fn end_input(&mut self) {
        self.open_blocks = 0;
        self.is_in_rows = false;
    }

    /// No later `ROLLBACK` is sure to take back what was lost so far.
    pub fn may_commit(&mut self) {
        self.transaction = None;
    }

    fn follow_transaction(&mut self, tokens: &[Token]) {
        let words = [0, 1, 2].map(|at| keyword(tokens, at));
        // In a block, `BEGIN` and `END` are only brackets.
        let is_nested = self.nesting > 0;
        match self.rollback.step(words.each_ref().map(String::as_str)) {
            Step::Begin if !is_nested => self.transaction = Some(self.losses.len()),
            Step::RollBack if !is_nested => {
                let earlier = self.transaction.take().unwrap_or(self.losses.len());
                self.losses.truncate(earlier);
            }
            Step::MayCommit if !is_nested || words[0] == "commit" => self.may_commit(),
            _ => {}
        }
    }

    /// With `runs_result`, the last statement is a query whose rows are run as SQL.
    pub fn run(&mut self, tokens: &[Token], runs_result: bool) {
        let mut statements = tokens.split(|it| matches!(it, Token::SemiColon | Token::Backslash));
        let mut previous: &[Token] = &[];
        for statement in &mut statements {
            match keyword(statement, 0).as_str() {
                "gexec" => self.run_strings(previous),
                "c" | "connect" => {
                    self.current = DatabaseRef::Unknown("its SQL connects elsewhere")
                }
                _ => {}
            }
            // What follows `\g` or `\gexec` on the next line is a statement of its own.
            let after_command = is_in("g gx gset gexec", &keyword(statement, 0));
            self.statement(&statement[usize::from(after_command)..]);
            previous = statement;
        }
        if runs_result {
            self.run_strings(previous);
        }
    }

    /// Runs the strings of an expression such as `'DROP TABLE ' || name`, with a name between each two.
    fn run_strings(&mut self, tokens: &[Token]) {
        let strings: Vec<_> = tokens.iter().filter_map(string).collect();
        self.run_nested(&(strings.join(" … ") + " …"));
    }

    fn run_nested(&mut self, text: &str) {
        if self.nesting < MAX_NESTING {
            self.nesting += 1;
            self.run(&self.flavor.tokens(text).0, false);
            self.nesting -= 1;
        }
    }

    fn statement(&mut self, tokens: &[Token]) {
        let word = |at: usize| keyword(tokens, at);
        if self.open_blocks > 0 {
            return self.count_blocks(tokens);
        }
        self.follow_transaction(tokens);
        // After a backslash, one word of a client's own command is left.
        if tokens.len() > 1 && !word(0).is_empty() && !is_in(ONLY_READING, &word(0)) {
            self.may_write();
        }
        match word(0).as_str() {
            _ if self.may_be_prose && is_prose(tokens) => {}
            "create" => self.create(tokens),
            "drop" => self.drop(tokens),
            "truncate" => self.lose_tables(tokens, Depth::Rows),
            "alter" if position(tokens, "table").is_some_and(|at| at < 4) => {
                let drops = |at: usize| match word(at).as_str() {
                    "drop" => !is_in(NOT_A_COLUMN, &word(at + 1)),
                    other => other == "truncate",
                };
                if (1..tokens.len()).any(drops) {
                    self.lose_tables(
                        &tokens[..position(tokens, "drop").unwrap_or(tokens.len())],
                        Depth::Tables,
                    );
                }
            }
            "alter" if word(1) == "database" && word(3) == "rename" => {
                self.reachable.push(self.name(tokens.get(2)));
            }
            "delete" | "update" | "with" => self.change_rows(tokens),
            "explain" if position(tokens, "analyze analyse").is_some() => self.change_rows(tokens),
            "use" => self.current = self.name(tokens.get(1)),
            "attach" => self.reachable.push(match tokens.iter().find_map(string) {
                Some(file) => DatabaseRef::Named(file.to_owned()),
                None => self.name(tokens.iter().skip(1).find(|it| !is(it, "database"))),
            }),
            "copy" => self.is_in_rows = position(tokens, "stdin").is_some(),
            "do" => (tokens.iter().filter_map(string)).for_each(|body| self.run_nested(body)),
            "execute" | "exec" | "prepare" => self.run_strings(tokens),
            "begin" | "else" | "loop" => self.statement_after(tokens, "begin else loop"),
            "if" | "elsif" | "when" | "exception" | "case" | "for" | "foreach" | "while" => {
                self.statement_after(tokens, "then loop begin drop");
            }
            _ => {}
        }
    }

    /// The statement inside a procedural one. T-SQL has no `THEN`, so there a `DROP` starts it.
    fn statement_after(&mut self, tokens: &[Token], openers: &str) {
        if let Some(at) = position(tokens, openers).filter(|_| self.nesting < 8 * MAX_NESTING) {
            self.nesting += 1;
            self.statement(&tokens[at + usize::from(!is(&tokens[at], "drop"))..]);
            self.nesting -= 1;
        }
    }

    fn create(&mut self, tokens: &[Token]) {
        let kinds = "table database schema view index trigger procedure function event";
        let Some(at) = position(tokens, kinds) else {
            return;
        };
        let before = |words| position(&tokens[..at], words).is_some();
        match keyword(tokens, at).as_str() {
            "table" if before("temp temporary") => {
                let table = tokens[at + 1..].iter().find(|it| !is(it, "if not exists"));
                self.temporary_tables.extend(table.map(Token::to_string));
            }
            "table" if before("replace") => {
                self.lose_tables(&tokens[..tokens.len().min(at + 4)], Depth::Tables)
            }
            "database" | "schema" if before("replace") => self.lose_database(tokens.get(at + 1)),
            "trigger" | "procedure" | "function" | "event" => self.count_blocks(tokens),
            _ => {}
        }
    }

    fn count_blocks(&mut self, tokens: &[Token]) {
        for at in 0..tokens.len() {
            let follows_end = at > 0 && is(&tokens[at - 1], "end");
            let ends_other = is_in("if loop while repeat for", &keyword(tokens, at + 1));
            match keyword(tokens, at).as_str() {
                "begin" | "case" if !follows_end => self.open_blocks += 1,
                "end" if !ends_other => self.open_blocks = self.open_blocks.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn drop(&mut self, tokens: &[Token]) {
        let kind = keyword(tokens, 1);
        let cascades = position(tokens, "cascade").is_some();
        if is_in(HOLDS_NO_ROWS, &kind) || (is_in(TAKES_COLUMNS_ALONG, &kind) && !cascades) {
            return;
        }
        if is_in("database keyspace", &kind) || (kind == "schema" && self.flavor == Flavor::MySql) {
            return self.lose_database(tokens[2..].iter().find(|it| !is(it, "if exists")));
        }
        let depth = if is_in("table tables", &kind) {
            Depth::Tables
        } else {
            Depth::Objects
        };
        self.lose_tables(tokens, depth);
    }

    /// Finds each `DELETE` or `UPDATE` that is the statement, or one of its `WITH` queries.
    fn change_rows(&mut self, tokens: &[Token]) {
        for (at, token) in tokens.iter().enumerate() {
            let starts_query = |before: &Token| {
                matches!(before, Token::LParen | Token::RParen)
                    || is(before, "analyze analyse verbose")
            };
            if is(token, "delete update") && (at == 0 || starts_query(&tokens[at - 1])) {
                let query = until_closed(&tokens[at..]);
                if !has_condition(query) {
                    self.lose_tables(query, Depth::Rows);
                }
            }
        }
    }

    /// Loses the database of each table that the statement names.
    fn lose_tables(&mut self, tokens: &[Token], depth: Depth) {
        let words = BTreeSet::from_iter(tokens.iter().filter_map(|it| match it {
            Token::Word(word) => Some(word.value.to_lowercase()),
            _ => None,
        }));
        let is_spelled_out = self.nesting == 0
            && !tokens.contains(&Token::Colon)
            && words
                .iter()
                .all(|it| !it.contains('$') && !it.contains(UNKNOWN) && is_known(it));
        self.destroys.add(Destroys {
            depth,
            tables: is_spelled_out.then_some(words),
        });
        let before_names = "table tables exists truncate from join update ignore low_priority only";
        let (mut in_list, mut names_any) = (true, false);
        for (at, pair) in tokens.windows(2).enumerate() {
            in_list &= !is(&pair[0], "set on where order returning");
            let is_name = (is(&pair[0], before_names) || (in_list && pair[0] == Token::Comma))
                && !is(&pair[1], before_names)
                && !is(&pair[1], "if");
            if !is_name {
                continue;
            }
            names_any = true;
            if self.flavor == Flavor::MySql && tokens.get(at + 2) == Some(&Token::Period) {
                self.lose(self.name(Some(&pair[1])));
            } else if !self.temporary_tables.contains(&pair[1].to_string()) {
                self.lose(self.current.clone());
            }
        }
        if !names_any {
            self.lose(self.current.clone());
        }
    }
}

/// The tokens up to the bracket that closes the one they are in.
fn until_closed(tokens: &[Token]) -> &[Token] {
    let end = depths(tokens).position(|(depth, _)| depth < 0);
    &tokens[..end.unwrap_or(tokens.len())]
}

fn depths(tokens: &[Token]) -> impl Iterator<Item = (i32, &Token)> {
    tokens.iter().scan(0, |depth, token| {
        *depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        Some((*depth, token))
    })
}

/// It has a `WHERE` of its own, other than `WHERE true` or `WHERE 1 = 1`.
fn has_condition(query: &[Token]) -> bool {
    let at = depths(query).position(|(depth, token)| depth == 0 && is(token, "where"));
    at.is_some_and(|at| {
        let condition = query[at + 1..].iter().take_while(|it| !is(it, "returning"));
        let condition = condition.filter(|it| !matches!(it, Token::LParen | Token::RParen));
        match condition.collect::<Vec<_>>()[..] {
            [only] => !is(only, "true") && !matches!(only, Token::Number(n, _) if n != "0"),
            [left, Token::Eq, right] => left != right || is(left, UNKNOWN),
            _ => true,
        }
    })
}

/// Whether the token is one of these words, unquoted.
pub fn is(token: &Token, words: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && is_in(words, &word.value))
}

pub fn position(tokens: &[Token], words: &str) -> Option<usize> {
    tokens.iter().position(|token| is(token, words))
}

/// The unquoted word at this position in lower case, or nothing.
pub fn keyword(tokens: &[Token], at: usize) -> String {
    match tokens.get(at) {
        Some(Token::Word(word)) if word.quote_style.is_none() => word.value.to_lowercase(),
        _ => String::new(),
    }
}

fn string(token: &Token) -> Option<&str> {
    match token {
        Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) => Some(text),
        Token::DollarQuotedString(quoted) => Some(&quoted.value),
        _ => None,
    }
}
