//! Finds the SQL that code hands to a database, and records it as the input of a client.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::calls::{Reader, operand, statement};
use super::tokens::Token::{self, Group, Mark, Member, Name, Text};
use super::values::{MAX_EXPRESSION, keyword, positional};
use crate::model::call::Language::{JavaScript, Php, Python, Ruby};
use crate::model::word::{UNKNOWN, Word, is_known};
use crate::programs::{is_in, listed};
use crate::shell::eval::CallSite;
use crate::shell::languages::sql::{self, SQL_DRIVER};

/// The drivers' methods that take SQL first. Others have these names too, so only what reads as
/// SQL is judged.
const TAKE_SQL: &str = "query execute exec run prepare sql raw unsafe batch none any do \
    executemany executescript executeMultiple execute_batch execute_sql exec_driver_sql exec_query \
    exec_params fetch statement unprepared delete update multi_query $executeRaw $executeRawUnsafe \
    $queryRaw $queryRawUnsafe queryArray queryObject";
/// These take a connection, and then the SQL.
const TAKE_SQL_LAST: &str = "pg_query pg_exec mysqli_query mysqli_multi_query";
const READ_FILE: &str = "open Path read readFile readFileSync readTextFile file_get_contents";

#[derive(Default)]
pub struct Databases {
    /// The address behind each variable that holds a connection or a cursor.
    pub handles: HashMap<String, String>,
    /// An address may not be the one that the code will use.
    pub is_unsure: bool,
    /// The file whose text each of these variables holds.
    loaded: HashMap<String, String>,
    opened: BTreeSet<String>,
    /// By address. None has what goes to a connection that guard could not follow.
    sent: BTreeMap<Option<String>, Sent>,
    commits: bool,
}

#[derive(Default)]
struct Sent {
    statements: Vec<String>,
    files: Vec<String>,
}

impl Reader<'_> {
    pub fn bind_for_databases(&mut self, name: &str, value: &[Token]) {
        self.bind_connection(name, value);
        match self.file_read_by(value) {
            Some(file) => self.databases.loaded.insert(name.to_owned(), file),
            None => self.databases.loaded.remove(name),
        };
    }

    /// Looks at a pair of round brackets, which may be the arguments of a call that connects.
    pub fn note_connection(&mut self, before: &[Token], args: &[Token]) {
        let address = self.opened_by(before, args);
        self.databases.opened.extend(address);
    }

    /// Looks at a name, which may be that of a method.
    pub fn database_call(&mut self, before: &[Token], name: &str, after: &[Token]) {
        let receiver = match before {
            [receiver @ .., Mark('.') | Member] => operand(receiver),
            _ => &[],
        };
        let args = match after {
            [Group('(', args), ..] => args,
            // A tagged template.
            [Text { .. }, ..] if self.language == JavaScript => &after[..1],
            _ if self.language.is_shell_like() => statement(after),
            _ => &[],
        };
        self.databases.commits |= name == "commit";
        self.framework_command(receiver, name, after, args);

        if self.empties_table(receiver, name, args) {
            let truncation = format!("TRUNCATE {UNKNOWN}");
            self.sent_to(receiver).statements.push(truncation);
            return;
        }
        let is_regex = matches!(receiver, [Name("regex" | "re" | "pattern")]);
        let (connection, sql) = if listed(TAKE_SQL, name) && !is_regex {
            let named = keyword(args, "sql").or(keyword(args, "text"));
            (receiver, named.or(positional(args).next()))
        } else if listed(TAKE_SQL_LAST, name) {
            (args, positional(args).last())
        } else {
            return;
        };
        let Some(sql) = sql else {
            return;
        };
        match self.file_read_by(sql) {
            Some(file) => self.sent_to(connection).files.push(file),
            None => {
                let mut statements = self.list(sql);
                statements.retain(|it| it.trim().contains(' ') || is_about_transaction(it));
                if !statements.is_empty() {
                    self.sent_to(connection).statements.extend(statements);
                }
            }
        }
    }

    fn sent_to(&mut self, connection: &[Token]) -> &mut Sent {
        let address = self.database_of(connection);
        self.databases.sent.entry(address).or_default()
    }

    /// The calls of the common mappers and clients that lose as much as a `TRUNCATE`.
    fn empties_table(&self, receiver: &[Token], name: &str, args: &[Token]) -> bool {
        let has_no_filter = match args {
            [Group('{', filter)] => filter.is_empty(),
            _ => args.is_empty(),
        };
        match (self.language, receiver, name) {
            (_, [], _) => false,
            (Php, _, "truncate") => has_no_filter,
            (Php, [.., Name("Schema")], "drop" | "dropIfExists" | "dropAllTables") => true,
            (Ruby, [Name(model)], "delete_all" | "destroy_all") => {
                model.starts_with(char::is_uppercase)
            }
            (Python, [.., Name("objects"), _, Name("all"), _], "delete") => true,
            (Python, [.., Name("query"), Group(..)], "delete") => true,
            (Python, _, "drop_all") => true,
            (_, _, "flushall" | "flushdb" | "flushAll" | "flushDb") => true,
            (JavaScript, [.., Name("schema")], "dropTable" | "dropTableIfExists") => true,
            (JavaScript, _, "deleteMany" | "dropDatabase") => has_no_filter,
            _ => false,
        }
    }

    /// Records `Artisan::call('migrate:fresh')` and its like as the command line that does the same.
    fn framework_command(
        &mut self,
        receiver: &[Token],
        name: &str,
        after: &[Token],
        args: &[Token],
    ) {
        let (program, args) = match (receiver, name, after) {
            ([.., Name("Artisan")], "call", _) => ("artisan", args),
            (_, "call_command", [Group('(', _), ..]) => ("manage.py", args),
            ([Name("Rake")], "Task", [Group('[', task), _, Name("invoke" | "execute"), ..]) => {
                ("rake", &task[..])
            }
            _ => return,
        };
        let mut words = Vec::new();
        for argument in positional(args).filter(|it| !matches!(it, [Group('[', _)])) {
            words.extend(self.value(argument).split_whitespace().map(Word::literal));
        }
        for key in ["database", "--database", "--pretend"] {
            if let Some(value) = keyword(args, key) {
                let option = format!("--{}={}", key.trim_start_matches('-'), self.value(value));
                words.push(Word::literal(option));
            }
        }
        let mut state = self.state.clone();
        let words = match &self.console {
            Some(console) => console.command(&words),
            None => {
                // Code that starts the framework itself may give it any settings.
                state.env_unsure = true;
                [vec![Word::literal(program)], words].concat()
            }
        };
        let site = &mut CallSite::new(self.source);
        self.walker
            .record(&words[0].text, &words[1..], site, &state);
    }

    /// The file of `open("a.sql").read()` and its like, or of a variable that was set to that.
    fn file_read_by(&mut self, expression: &[Token]) -> Option<String> {
        if let [Name(name)] | [Name(name), Mark('.'), Name("read"), Group(..)] = expression {
            return self.databases.loaded.get(*name).cloned();
        }
        let mut pairs = expression.windows(2).take(MAX_EXPRESSION);
        let path = pairs.find_map(|pair| match pair {
            [Name(name), Group('(', args)] if listed(READ_FILE, name) => positional(args).next(),
            _ => None,
        })?;
        Some(self.value(path)).filter(|it| is_known(it))
    }

    /// Records what each database is sent, once all the code is read.
    pub fn record_sql(&mut self) {
        let databases = std::mem::take(&mut self.databases);
        let mut state = self.state.clone();
        if let Some(file) = self.env_file.as_ref().and_then(|it| state.path(it)) {
            state.load_env_file(file);
        }
        let is_statement = |text: &str, verb: &str| {
            let start = text.trim_start().get(..verb.len());
            start.is_some_and(|it| it.eq_ignore_ascii_case(verb))
        };
        for (address, mut sent) in databases.sent {
            // Code that both commits and rolls back does so in different branches, so assume the commit.
            if databases.commits || sent.statements.iter().any(|it| is_statement(it, "commit")) {
                sent.statements.retain(|it| !is_statement(it, "rollback"));
            }
            let uses_own_connection = address.is_some() || !databases.opened.is_empty();
            let framework_shell = match self.console {
                Some(console) if !uses_own_connection => console.sql_shell(),
                _ => None,
            };
            let mut words = framework_shell
                .unwrap_or_else(|| driver_command(address, &databases.opened, databases.is_unsure));
            let files = sent.files.iter();
            words.extend(files.map(|it| Word::literal(format!("--file={it}"))));
            let text = sent.statements.join("\n;\n");
            sql::record(self.walker, &words, &text, self.source, state.clone());
        }
    }
}

/// The arguments that [`SQL_DRIVER`] documents. With no address, any opened database may be meant.
fn driver_command(
    address: Option<String>,
    opened: &BTreeSet<String>,
    is_unsure: bool,
) -> Vec<Word> {
    let mut words = vec![Word::literal(SQL_DRIVER)];
    if address.is_none() || is_unsure {
        words.push(Word::literal("--unsure"));
    }
    match address {
        Some(address) => words.push(Word::literal(address)),
        None => words.extend(opened.iter().map(Word::literal)),
    }
    words
}

/// The statements of one word that bear on what the others lose.
fn is_about_transaction(statement: &str) -> bool {
    let word = statement.trim().trim_end_matches(';');
    is_in("begin commit end rollback", word)
}

/// As in `process.env.URL = ...` or `os.environ["URL"] = ...`.
pub fn sets_variable(name: &str, after: &[Token]) -> bool {
    let rest = match after {
        _ if name == "putenv" => return true,
        _ if !listed("env environ ENV $ENV $_ENV", name) => return false,
        [Mark('.'), Name("update" | "setdefault"), ..] => return true,
        [Mark('.'), Name(_), rest @ ..] | [Group(..), rest @ ..] => rest,
        _ => return false,
    };
    matches!(rest, [Mark('='), next, ..] if *next != Mark('='))
}
