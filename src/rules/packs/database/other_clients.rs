//! A client that guard has no row for. Its name, subcommand or option says that it takes SQL.

use super::sql::{Flavor, Reader};
use super::target::{self, Target};
use super::transaction::Rollback;
use super::variables::Lookup;
use crate::model::call::Language;
use crate::model::database::Destroys;
use crate::programs::{self, is_in, listed};
use crate::rules::command::Command;
use crate::rules::forms::{self, Tool};
use crate::rules::input;
use crate::rules::risk::Risk;

const SQL_OPTIONS: &str = "--sql --query --query-string --execute --statement --ddl";
/// How the name of a program or a subcommand that runs SQL ends.
const NAME_ENDINGS: [&str; 5] = ["sql", "sqlsh", "sqlplus", "query", "litecli"];
/// They run the project's own code or tests, or take text of any kind.
const NOT_CLIENTS: &str = "cargo go java dotnet make just npm pnpm yarn gh glab cat head tail \
    claude codex gemini";
/// Among the first words, these mean that the SQL is only looked at.
const ONLY_LOOKS: &str = "search find lint format fmt parse check validate explain test docs";
const SUBCOMMAND_WORDS: usize = 4;
const SYNTAX: &str = "d|db|dbname|database= h|host|hostname|server|url= f|file=";

pub fn check(command: &Command) -> Option<Risk> {
    let (name, args) = (command.name, command.args);
    let words = args.iter().map(|word| word.text.as_str());
    let subcommands = words.clone().take(SUBCOMMAND_WORDS);
    let subcommands = subcommands.filter(|it| !it.contains(['/', '.', ' ', '=']));
    let mut names = subcommands
        .clone()
        .take_while(|it| !it.starts_with('-'))
        .chain([name]);
    let is_named = names.any(|it| NAME_ENDINGS.iter().any(|ending| it.ends_with(ending)));
    let is_sql_option = |word: &str| listed(SQL_OPTIONS, word.split('=').next().unwrap_or(word));
    if !is_named && !words.clone().any(is_sql_option) {
        return None;
    }
    let mut parts = subcommands
        .chain([name])
        .flat_map(|it| it.split(['-', '_', ':']));
    let is_client = !name.is_empty()
        && programs::may_run_arguments(name)
        && !name.starts_with("git")
        && !is_in(NOT_CLIENTS, name)
        && Language::of(name).is_none()
        && !command.run.source.contains(&format!("/{name}"));
    let only_looks = parts.any(|it| is_in(ONLY_LOOKS, it))
        || forms::has_flag(args, "--dry-run|--dry_run|--help");
    if !is_client || only_looks {
        return None;
    }

    let lookup = Lookup::new(command, Tool::of(command), SYNTAX);
    let mut reader = Reader::new(command, Flavor::Postgres, Rollback::Rows);
    reader.session.may_be_prose = true;
    let mut previous = "";
    for word in words {
        let attached = word
            .split_once('=')
            .filter(|(option, _)| option.starts_with("--"));
        let (option, text) = attached.unwrap_or((previous, word));
        if is_named || listed(SQL_OPTIONS, option) {
            reader.read_text(text);
        }
        previous = word;
    }
    if is_named {
        for file in lookup.options.values("file") {
            reader.read_file(file.text);
        }
        if let Some(stdin) = input::stdin(command) {
            reader.read(stdin);
        }
    }
    let connected = [Target::of_client(&lookup)];
    target::risk(
        target::lost(reader.session.losses, &connected, false, &lookup),
        &Destroys::default(),
        &lookup,
    )
}
