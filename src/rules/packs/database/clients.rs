//! The programs that run SQL: where each takes it from, and which database it connects to.

use super::frameworks;
use super::sql::{Flavor, Reader};
use super::statement::Session;
use super::target::{self, Target, existing, set};
use super::transaction::Rollback;
use super::variables::{Doubt, Lookup};
use crate::model::database::{Database, Engine};
use crate::model::word::Word;
use crate::programs::is_in;
use crate::programs::options::{Options, Value};
use crate::rules::command::Command;
use crate::rules::forms::Tool;
use crate::rules::input;
use crate::rules::risk::Risk;

pub const PSQL: &str = "c|command|sql= f|file= d|dbname|database= h|host= p|port= U|username|user= \
    v|set|variable= L|log-file= o|output= F|field-separator= R|record-separator= P|pset= \
    T|table-attr= cluster= l|list|help|V|version|inert";
pub const MYSQL: &str = "e|execute|sql= D|database= h|host= P|port= S|socket= u|user= init-command= \
    p|password? protocol= default-character-set= connect-timeout= ssl ssl-ca= ssl-cert= ssl-key= \
    ssl-mode= ssl-capath= ssl-cipher= tls-version= default-auth= plugin-dir= max-allowed-packet= \
    tee= prompt= delimiter= I|help|V|version|print-defaults|inert";

/// What follows `--` goes to the `psql` or `mysql` that the tool starts.
const PASSED_ON: &str = "c|e|command|execute|sql= f|file=";

pub struct Client {
    /// The subcommands that run SQL, in the notation of [`crate::rules::forms`].
    forms: &'static [&'static str],
    flavor: Flavor,
    rollback: Rollback,
    /// Its options: `sql` and `file` hold statements, and with `inert` it runs none.
    syntax: &'static str,
    /// From which operand on they are SQL too, or a file of it.
    sql_from: Option<usize>,
    /// The code in its framework's console is recorded as its input, and may pass it any text.
    may_get_prose: bool,
    connect: fn(&Lookup) -> Result<Vec<Target>, Doubt>,
}

#[rustfmt::skip]
fn client(tool: &str) -> Option<Client> {
    use Flavor::{MySql, Postgres, Sqlite};
    use Rollback::{Everything, Nothing};
    let hosted = Client { forms: &[""], flavor: Postgres, rollback: Rollback::Rows, syntax: "", sql_from: None, may_get_prose: false, connect: elsewhere };
    let postgres = Client { rollback: Everything, ..hosted };
    let by_host = Client { connect: on_its_host, ..hosted };
    let framework = Client { may_get_prose: true, ..hosted };
    Some(match tool {
        "psql" | "pgcli" => Client { syntax: PSQL, connect: psql, ..postgres },
        "mysql" | "mariadb" | "mycli" => Client { flavor: MySql, syntax: MYSQL, connect: mysql, ..hosted },
        "sqlite3" | "sqlite" | "duckdb" => Client { flavor: Sqlite, rollback: Everything, connect: sqlite, ..hosted },
        "prisma" => Client { forms: &["db execute"], syntax: "file= url= schema= config=", connect: frameworks::prisma, ..hosted },
        "manage.py" | "django-admin" => Client { forms: &["dbshell"], syntax: "database= settings= file=", sql_from: Some(1), connect: frameworks::django, ..framework },
        "rails" => Client { forms: &["dbconsole|db"], syntax: "e|environment= file=", connect: frameworks::rails, ..framework },
        "artisan" | "art" => Client { forms: &["db"], syntax: "env= file=", connect: frameworks::laravel_shell, ..framework },
        "console" => Client { forms: &["dbal:run-sql|doctrine:query:sql|d:q:s"], syntax: "e|env= connection=", sql_from: Some(1), connect: frameworks::symfony, ..hosted },
        "wp" => Client { forms: &["db query|cli|connect|import"], flavor: MySql, syntax: "execute|sql=", sql_from: Some(2), ..hosted },
        "drush" => Client { forms: &[".. sql:query|sql-query|sqlq|sql:cli|sql-cli|sqlc"], flavor: MySql, syntax: "input-file|file=", sql_from: Some(1), ..framework },
        "mysqlsh" => Client { flavor: MySql, syntax: "e|execute|sql= f|file= D|schema|database= h|host=", ..hosted },
        "usql" => Client { syntax: "c|command|sql= f|file=", ..hosted },
        "cockroach" => Client { forms: &["sql"], syntax: "e|execute|sql= f|file= d|database= url|host=", ..by_host },
        "sqlcmd" => Client { flavor: Sqlite, rollback: Everything, syntax: "q|Q|query|sql= i|file= d|database= S|host= U= P=", ..by_host },
        "clickhouse-client" | "clickhouse" => Client { flavor: MySql, rollback: Nothing, syntax: "q|query|sql= queries-file|file= d|database= h|host=", ..by_host },
        "cqlsh" => Client { rollback: Nothing, syntax: "e|execute|sql= f|file= k|keyspace|database=", ..hosted },
        "influx" => Client { rollback: Nothing, syntax: "- execute|sql= database= host=", ..by_host },
        "snowsql" => Client { syntax: "q|query|sql= f|filename|file= d|dbname|database=", ..hosted },
        "bq" => Client { forms: &["query !--dry_run"], flavor: MySql, sql_from: Some(1), ..hosted },
        "turso" => Client { forms: &["db shell"], flavor: Sqlite, sql_from: Some(3), ..hosted },
        "wrangler" => Client { forms: &["d1 execute"], flavor: Sqlite, syntax: "command|sql= file=", ..hosted },
        "pscale" => Client { forms: &["sql|shell"], flavor: MySql, syntax: "query|sql=", ..hosted },
        "supabase" => Client { forms: &["db query"], syntax: "f|file= db-url=", sql_from: Some(2), ..postgres },
        "heroku" => Client { forms: &["data:pg:psql|pg:psql|psql"], syntax: "c|command|sql= f|file= a|app=", ..postgres },
        "neonctl" | "neon" => Client { forms: &["psql", "--psql"], syntax: "database-name|database=", ..postgres },
        "fly" | "flyctl" => Client { forms: &["postgres|pg|mpg connect"], syntax: "d|database= a|app=", ..postgres },
        "railway" => Client { forms: &["connect"], ..hosted },
        _ => return None,
    })
}

pub fn find<'a>(command: &Command<'a>) -> Option<(Tool<'a>, Client)> {
    frameworks::find_tool(command, client)
}

/// SQL, or the name of a file of it.
enum Source<'a> {
    Text(&'a str),
    File(Word),
}

pub fn check(command: &Command, tool: Tool, client: Client) -> Option<Risk> {
    let lookup = Lookup::new(command, tool, client.syntax);
    if !tool.matches(client.forms) || lookup.options.has("inert") {
        return None;
    }
    let (sources, reads_stdin) = if is_sqlite(tool.name) {
        let arguments = SqliteArguments::of(tool.args)?;
        (arguments.sources, !arguments.has_sql_operand)
    } else {
        sources(&lookup, &client)
    };
    let mut reader = Reader::new(command, client.flavor, client.rollback);
    let has_sources = !sources.is_empty();
    reader.session.may_be_prose = client.may_get_prose;
    // A second lookup, so that a doubt about a file's name does not count against the database.
    let expansions = Lookup::new(command, tool, "");
    for source in sources {
        match source {
            Source::Text(text) => match input::substituted_file(text) {
                Some(file) => reader.read_file(file),
                None => reader.read_text(text),
            },
            Source::File(file) => reader.read_file(&expansions.text(&file)),
        }
    }
    match input::stdin(command).filter(|_| reads_stdin) {
        Some(stdin) => reader.read(stdin),
        // Another program prints it, as in `gunzip -c dump.gz | psql`.
        None if !has_sources => reader.session.may_write(),
        None => {}
    }
    let Session {
        losses,
        written,
        destroys,
        ..
    } = reader.session;
    if losses.is_empty() && written.is_empty() {
        return None;
    }
    let connected = (client.connect)(&lookup).unwrap_or_else(|it| vec![Target::unknown(it)]);
    let targets = |databases| target::lost(databases, &connected, is_sqlite(tool.name), &lookup);
    target::note_writes(targets(written), &lookup);
    target::risk(targets(losses), &destroys, &lookup)
}

/// The SQL in the arguments, in the order that it runs, and whether the client reads its stdin too.
fn sources<'a>(lookup: &Lookup<'a>, client: &Client) -> (Vec<Source<'a>>, bool) {
    let (options, args) = (&lookup.options, lookup.tool.args);
    let dashes = args.iter().position(|it| it.text == "--");
    let passed_on = Options::parse(PASSED_ON, dashes.map_or(&[], |at| &args[at + 1..]));
    let values = |name| options.values(name).chain(passed_on.values(name));
    let mut given: Vec<_> = values("sql").map(|it| (it, false)).collect();
    given.extend(values("file").map(|it| (it, true)));
    for operand in client
        .sql_from
        .map_or(&[][..], |at| options.operands_from(at))
    {
        let is_file = operand.text.ends_with(".sql") && !operand.text.contains(' ');
        given.push((Value::from(*operand), is_file));
    }
    given.sort_by_key(|(value, _)| args.element_offset(value.word));
    // Given SQL, a client takes its stdin for data, as in `COPY t FROM STDIN`.
    let names_stdin = given.iter().any(|(it, _)| is_in("- /dev/stdin", it.text));
    let is_given = |(value, is_file): &(Value, bool)| *is_file || value.text.contains(' ');
    let reads_stdin = names_stdin || !given.iter().any(is_given);
    let first = options.values("init-command").map(|it| (it, false));
    let sources = first.chain(given).map(|(value, is_file)| {
        if is_file {
            Source::File(value.to_word())
        } else {
            Source::Text(value.text)
        }
    });
    (sources.collect(), reads_stdin)
}

fn elsewhere(lookup: &Lookup) -> Result<Vec<Target>, Doubt> {
    Ok(vec![Target::of_client(lookup)])
}

/// For a client that connects to this machine unless it is given a host.
fn on_its_host(lookup: &Lookup) -> Result<Vec<Target>, Doubt> {
    let host = lookup.option("host");
    // A port may follow, in sqlcmd after a comma.
    let host = host.as_deref().and_then(|it| it.split([':', ',']).next());
    Ok(vec![Target::of_client(lookup).on(host)])
}

fn psql(lookup: &Lookup) -> Result<Vec<Target>, Doubt> {
    let mut operands = (0..2).filter_map(|at| lookup.operand(at));
    let name = lookup.option("database").or_else(|| operands.next());
    let user = lookup.option("user").or_else(|| operands.next());
    Ok(vec![Target::Server(postgres(lookup, name, user))])
}

/// As PostgreSQL's programs connect. `name` may be a URL or a connection string, which wins.
pub fn postgres(lookup: &Lookup, name: Option<String>, user: Option<String>) -> Database {
    let mut database = Database::new(Engine::Postgres);
    set(&mut database, "host", lookup.option("host"), lookup);
    set(&mut database, "port", lookup.option("port"), lookup);
    set(&mut database, "user", user, lookup);
    set(&mut database, "service", lookup.option("cluster"), lookup);
    let name = name.unwrap_or_default();
    let read = if name.contains("://") {
        database.set_url(&name)
    } else if name.contains('=') {
        let pairs = shlex::split(&name).unwrap_or_else(|| vec![String::new()]);
        pairs.iter().try_for_each(|pair| {
            let pair = pair.split_once('=').filter(|(key, _)| !key.is_empty());
            let (key, value) = pair.ok_or("guard cannot read its connection string")?;
            database.set(key, value)
        })
    } else {
        database.set("dbname", &name)
    };
    if let Err(doubt) = read {
        database.name = lookup.doubt(doubt);
    }
    target::complete_postgres(&mut database, lookup);
    database
}

fn mysql(lookup: &Lookup) -> Result<Vec<Target>, Doubt> {
    let name = lookup.operand(0).or_else(|| lookup.option("database"));
    Ok(vec![Target::Server(mysql_server(lookup, name))])
}

/// As MySQL's programs connect. What their option files add is asked of them before a dump.
pub fn mysql_server(lookup: &Lookup, name: Option<String>) -> Database {
    let mut database = Database::new(Engine::MySql);
    set(
        &mut database,
        "password",
        lookup.variable("MYSQL_PWD"),
        lookup,
    );
    for key in ["socket", "host", "port", "user", "password"] {
        set(&mut database, key, lookup.option(key), lookup);
    }
    match name {
        Some(url) if url.contains("://") => {
            if let Err(doubt) = database.set_url(&url) {
                lookup.doubt(doubt);
            }
        }
        name => set(&mut database, "dbname", name, lookup),
    }
    let protocol = lookup.option("protocol").map(|it| it.to_lowercase());
    match protocol.as_deref() {
        Some("tcp") if database.host.as_deref() == Some("localhost") || database.port.is_some() => {
            database.socket = None;
            target::prefer_tcp(&mut database);
        }
        Some("tcp") if database.host.is_some() => {}
        Some("socket") => database.port = None,
        Some(_) => {
            lookup.doubt("its --protocol comes without a host or port");
        }
        None => {}
    }
    for word in lookup.tool.args {
        if Database::chooses_option_files(&word.text) {
            // The dump does not run in the command's folder.
            let option = lookup.text(word);
            let path = option.split_once("-file=").and_then(|(name, file)| {
                let path = input::path(lookup.command, file)?;
                Some(format!("{name}-file={}", path.display()))
            });
            database.option_files.push(path.unwrap_or(option));
        }
    }
    target::hand_on_variables(&mut database, lookup);
    database
}

fn is_sqlite(tool: &str) -> bool {
    matches!(tool, "sqlite3" | "sqlite" | "duckdb")
}

/// Its options are whole words with one dash or two.
#[derive(Default)]
struct SqliteArguments<'a> {
    file: Option<&'a Word>,
    sources: Vec<Source<'a>>,
    has_sql_operand: bool,
}

impl<'a> SqliteArguments<'a> {
    /// None when it cannot write to the file.
    fn of(args: &'a [Word]) -> Option<Self> {
        let (mut found, mut args) = (Self::default(), args.iter());
        while let Some(word) = args.next() {
            let is_option = word.text.starts_with('-') && !word.text.contains(char::is_whitespace);
            match is_option.then(|| word.text.trim_start_matches('-')) {
                Some("readonly" | "deserialize" | "version") => return None,
                Some("cmd" | "c" | "s") => found
                    .sources
                    .extend(args.next().map(|it| Source::Text(&it.text))),
                Some("init") => found.sources.insert(0, Source::File(args.next()?.clone())),
                Some("f") => found.sources.extend(args.next().cloned().map(Source::File)),
                Some(
                    "separator" | "newline" | "nullvalue" | "vfs" | "mmap" | "maxsize" | "nonce"
                    | "escape",
                ) => {
                    args.next();
                }
                Some("lookaside" | "pagecache") => {
                    args.nth(1);
                }
                Some(_) => {}
                None if found.file.is_none() => found.file = Some(word),
                None => {
                    found.sources.push(Source::Text(&word.text));
                    found.has_sql_operand = true;
                }
            }
        }
        Some(found)
    }
}

fn sqlite(lookup: &Lookup) -> Result<Vec<Target>, Doubt> {
    let file = SqliteArguments::of(lookup.tool.args).and_then(|it| it.file);
    Ok(file.map_or(Vec::new(), |file| existing(&lookup.text(file), lookup)))
}
