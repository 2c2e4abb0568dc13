//! The shell commands, code and SQL that a tool which guard does not know is given to run.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::payload::Fields;
use super::unknown_tools::{plain_name, words_in};
use crate::model::call::{Action, Dialect, Language};
use crate::programs::{listed, starts_as_sql};

// Words in a tool's name.
const RUNS: &str = "run exec execute eval evaluate apply";
const INTERPRETS: &str = "runner process interpreter repl sandbox shell terminal tinker kernel";
/// Without a word of [`RUNS`], the tool only looks at or keeps what it is given.
const HANDLES_TEXT: &str = "search lookup explain format lint validate check analyze analyse \
    parse review translate convert transpile generate suggest optimize save store remember snippet \
    note issue comment gist history help describe";
const SEARCHES: &str = "search find lookup ask get list retrieve recall resolve doc docs \
    documentation wiki knowledge memory rag";
/// Like [`SEARCHES`], unless the name also says that the tool runs something or is a database's.
const MAY_SEARCH: &str = "research reason extract retrieval grep fetch browse answer logs codebase \
    web semantic similar vector embeddings";
const DATABASES: &str = "sql db database pg psql postgres postgresql mysql mariadb mssql sqlite \
    duckdb clickhouse snowflake bigquery oracle supabase neon turso planetscale";
/// Its scripts run in a page or an application, and are no shell's.
const OTHER_SCRIPTS: &str = "browser page puppeteer playwright chrome applescript osascript";
const ON_ANOTHER_MACHINE: &str = "ssh pod container";

// Names of arguments, as `plain_name` gives them.
const COMMAND: &str =
    "command cmd commandline commandstring shellcommand bashcommand clicommand argv";
const COMMANDS: &str = "commands cmds";
const SQL: &str = "sqls sqlquery sqlstatement sqlstatements sqlscript ddl";
const QUERY: &str = "query queries querystring querytext statement statements";
const LANGUAGE: &str = "language lang languageid runtime interpreter shell";
const MACHINE: &str = "host hostname pod podname container containerid containername";
const FOLDER: &str =
    "cwd workdir workingdir workingdirectory currentdirectory execdir directory dir";
/// These hold the real arguments in some tools, or those of each step.
const ENVELOPES: &str = "params parameters arguments args input request options steps commands";

#[derive(Default)]
pub struct Commands {
    pub actions: Vec<Action>,
    /// Where they run, if an argument says.
    pub workdir: Option<PathBuf>,
}

pub fn of(tool: &str, input: Fields<'_>) -> Commands {
    let name = ToolName {
        own: words_in(tool.rsplit("__").next().unwrap_or(tool)),
        whole: words_in(tool),
    };
    let mut commands = Commands::default();
    let is_dry_run = has_word(&name.own, "dry") || input.flag("dry_run") || input.flag("dryRun");
    // `EXPLAIN ANALYZE` runs its statement.
    let runs = has_word(&name.own, RUNS) || input.flag("analyze");
    if !is_dry_run && (runs || !has_word(&name.own, HANDLES_TEXT)) {
        commands.collect(&name, input.0);
    }
    commands
}

/// The words of a tool's name, without and with its server's.
struct ToolName {
    own: Vec<String>,
    whole: Vec<String>,
}

impl ToolName {
    fn searches(&self) -> bool {
        let runs_sql = has_word(&self.own, RUNS) || has_word(&self.own, "sql");
        has_word(&self.own, SEARCHES)
            || (has_word(&self.whole, SEARCHES) && !runs_sql)
            || (has_word(&self.whole, MAY_SEARCH) && !self.says_sql())
    }

    fn says_sql(&self) -> bool {
        has_word(&self.own, RUNS) || has_word(&self.whole, DATABASES)
    }

    /// `gcloud` for `run_gcloud_command`.
    fn program(&self) -> Option<&str> {
        match &self.own[..] {
            [verb, program, last] if listed(RUNS, verb) && last == "command" => Some(program),
            _ => None,
        }
    }

    fn dialect(&self) -> Option<Dialect> {
        self.whole.iter().rev().find_map(|it| dialect_named(it))
    }

    fn runs_code(&self) -> bool {
        has_word(&self.own, RUNS)
            || has_word(&self.own, INTERPRETS)
            || self
                .own
                .last()
                .is_some_and(|it| dialect_named(it).is_some())
    }
}

fn has_word(words: &[String], list: &str) -> bool {
    words.iter().any(|word| listed(list, word))
}

impl Commands {
    fn collect(&mut self, tool: &ToolName, value: &Value) {
        let members = match value {
            Value::Object(members) => members,
            Value::Array(items) => return items.iter().for_each(|it| self.collect(tool, it)),
            _ => return,
        };
        let arguments = Arguments { tool, members };
        for (name, value) in members {
            let name = plain_name(name);
            if let Some((command, dialect)) = arguments.command_in(&name, value) {
                if !matches!(dialect, Dialect::Sql | Dialect::Remote) {
                    let folder = arguments.text(FOLDER).map(PathBuf::from);
                    self.workdir = self.workdir.take().or(folder);
                }
                self.actions.push(Action::Shell { command, dialect });
            } else if listed(ENVELOPES, &name) {
                self.collect(tool, value);
            }
        }
    }
}

struct Arguments<'a> {
    tool: &'a ToolName,
    members: &'a Map<String, Value>,
}

impl Arguments<'_> {
    fn get(&self, names: &str) -> Option<&Value> {
        let mut members = self.members.iter();
        let (_, value) = members.find(|(name, _)| listed(names, &plain_name(name)))?;
        Some(value)
    }

    fn text(&self, names: &str) -> Option<&str> {
        self.get(names)?.as_str().filter(|it| !it.is_empty())
    }

    fn command_in(&self, name: &str, value: &Value) -> Option<(String, Dialect)> {
        let texts = texts_in(value)?;
        let is_query = listed(QUERY, name)
            && !self.tool.searches()
            && (self.tool.says_sql() || !is_about_truncating(texts[0]));
        let (command, dialect) = match name {
            _ if is_query || name.ends_with("sql") || listed(SQL, name) => {
                // On a line of its own, no comment can swallow the semicolon.
                (texts.join("\n;\n"), Dialect::Sql)
            }
            "code" | "cellsource" | "script" => {
                let dialect = self.dialect_of_code(name)?;
                (texts.join("\n"), cell_magic(texts[0]).unwrap_or(dialect))
            }
            "args" if value.is_array() && self.get(COMMAND).is_none() => {
                self.command(vec![self.tool.program()?], false)
            }
            _ if listed(COMMAND, name) => self.command(texts, value.is_array()),
            _ if listed(COMMANDS, name) => (texts.join("\n"), self.dialect_of_line(texts[0])),
            _ => return None,
        };
        let is_elsewhere = has_word(&self.tool.whole, ON_ANOTHER_MACHINE)
            || self.text(MACHINE).is_some_and(|it| it != "localhost");
        match dialect {
            Dialect::Posix | Dialect::Argv if is_elsewhere => Some((command, Dialect::Remote)),
            _ => Some((command, dialect)),
        }
    }

    fn dialect_of_line(&self, line: &str) -> Dialect {
        let of_database = has_word(&self.tool.whole, DATABASES).then_some(Dialect::Sql);
        let by_tool = self.tool.dialect().or(of_database);
        let by_tool = by_tool.filter(|dialect| match dialect {
            Dialect::Sql => starts_as_sql(line),
            Dialect::Code(_) => false,
            _ => true,
        });
        let named = self.text(LANGUAGE).and_then(dialect_named);
        named.or(by_tool).unwrap_or(Dialect::Posix)
    }

    fn dialect_of_code(&self, name: &str) -> Option<Dialect> {
        if !self.tool.runs_code() || has_word(&self.tool.whole, OTHER_SCRIPTS) {
            return None;
        }
        if let Some(language) = self.text(LANGUAGE) {
            return dialect_named(language);
        }
        // With no language named, a script is taken for shell, and other code for a notebook's Python.
        self.tool.dialect().or(Some(match name {
            "script" => Dialect::Posix,
            _ => Dialect::Code(Language::Python),
        }))
    }

    /// A command line, or a program and its arguments as the line that means the same.
    fn command(&self, texts: Vec<&str>, is_list: bool) -> (String, Dialect) {
        let args = self.get("args arguments").filter(|it| it.is_array());
        let args = args.and_then(texts_in).unwrap_or_default();
        let words: Vec<String> = if is_list {
            texts.iter().map(|it| it.to_string()).collect()
        } else if !args.is_empty()
            && let Some(words) = shlex::split(texts[0])
        {
            words
        } else {
            return (texts.concat(), self.dialect_of_line(texts[0]));
        };
        let words: Vec<_> = words.iter().map(String::as_str).chain(args).collect();
        match words[..] {
            [line] => (line.to_owned(), Dialect::Posix),
            // Unwrapped, so that an override comment in the line counts.
            [shell, "-c" | "-lc", line]
                if let Some(dialect @ (Dialect::Posix | Dialect::Zsh)) = dialect_named(shell) =>
            {
                (line.to_owned(), dialect)
            }
            _ => {
                let line = shlex::Quoter::new().allow_nul(true).join(words);
                (line.unwrap_or_default(), Dialect::Argv)
            }
        }
    }
}

/// "truncate string" is valid SQL, but more likely a search.
fn is_about_truncating(query: &str) -> bool {
    let words: Vec<_> = query.split_whitespace().take(3).collect();
    matches!(words[..], ["truncate" | "Truncate", name] if !name.contains([';', '.', '"']))
}

/// A notebook's cell that starts with `%%bash` is in that language.
fn cell_magic(code: &str) -> Option<Dialect> {
    let magic = code.trim_start().strip_prefix("%%")?;
    dialect_named(magic.split_whitespace().next()?).filter(|it| *it != Dialect::Sql)
}

/// A string, or a list of nothing else. Never empty.
fn texts_in(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(Value::as_str).collect(),
        _ => value.as_str().map(|text| vec![text]),
    }
}

/// By the name of a language, or the path of its interpreter.
fn dialect_named(name: &str) -> Option<Dialect> {
    let name = name.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    Some(match name.trim_end_matches(".exe") {
        "sh" | "bash" | "dash" | "shell" | "shellscript" => Dialect::Posix,
        "zsh" => Dialect::Zsh,
        "powershell" | "pwsh" => Dialect::PowerShell,
        "sql" | "psql" | "postgres" | "postgresql" | "mysql" | "sqlite" => Dialect::Sql,
        "javascript" | "js" | "typescript" | "ts" => Dialect::Code(Language::JavaScript),
        "ipython" | "jupyter" => Dialect::Code(Language::Python),
        "tinker" => Dialect::Code(Language::Php),
        program => Dialect::Code(Language::of(program)?),
    })
}
