//! What a command does that matters to a person and may leave no trace in the project's files.

use super::{git, listed};
use crate::model::word::Word;

pub const PUSH: &str = "push";
pub const MIGRATION: &str = "migration";

/// Runs of words by which the tools apply or roll back migrations.
const MIGRATING: &str = "migrate,migrations apply,migration up,migration down,migration:run,migration:revert,\
    migrations:migrate,ecto.migrate,ecto.rollback,db:migrate,db:rollback,db:push,db push,db upgrade,db downgrade,\
    database update,alembic upgrade,alembic downgrade,drizzle-kit push,migration run,migration revert,dbmate up,goose up";
/// Such a run must start among this many words, the program included.
const LEADING_WORDS: usize = 6;
const ONLY_LOOKING: &str = "status diff generate create make add list new --help -h --dry-run --plan --check --create-only";

/// [`PUSH`] or [`MIGRATION`], if the command is one.
pub fn of(program: &str, args: &[Word]) -> Option<&'static str> {
    let words =
        Vec::from_iter(std::iter::once(program).chain(args.iter().map(|it| it.text.as_str())));
    if program == "git" {
        let subcommand = git::global_options(args).rest.first();
        let is_push = subcommand.is_some_and(|it| it.text == "push");
        let is_dry_run = || words.iter().any(|it| listed("-n --dry-run", it));
        return (is_push && !is_dry_run()).then_some(PUSH);
    }
    // `migrate:latest` and `db:migrate:redo` count, and `migrate:status` does not.
    let is_word = |word: &str, known: &str| {
        word.strip_prefix(known)
            .is_some_and(|it| it.is_empty() || it.starts_with(':'))
    };
    let starts_at = |at: usize, phrase: &str| {
        let is_a_value = at > 1 && words[at - 1].starts_with('-');
        let mut expected = phrase.split(' ').zip(at..);
        !is_a_value
            && expected.all(|(known, at)| words.get(at).is_some_and(|word| is_word(word, known)))
    };
    let migrates = || {
        MIGRATING
            .split(',')
            .any(|phrase| (0..words.len().min(LEADING_WORDS)).any(|at| starts_at(at, phrase)))
    };
    let only_looks = || {
        words
            .iter()
            .flat_map(|it| it.split(':'))
            .any(|it| listed(ONLY_LOOKING, it))
    };
    (migrates() && !only_looks()).then_some(MIGRATION)
}
