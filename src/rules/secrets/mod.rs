//! Files whose content must not reach the model.

mod globs;
mod names;
mod operands;
mod scripts;
mod unread;

pub use names::Secrets;

use std::path::{Path, PathBuf};

use super::changes::{Change, How};
use super::command::Command;
use super::target::{self, Reach, Target, exists};
use super::{Class, Hit, Rule};
use crate::call::Action;
use crate::shell::Origin;
use names::Kind;

/// Reading one of these folders whole reads the keys in it.
const KEY_FOLDERS: [&str; 2] = [".ssh", ".aws"];

pub const RULES: &[Rule] = &[
    Rule {
        id: "secrets.env-file",
        class: Class::BeyondUndo,
        reason: "environment files hold secrets, which must not be read into the conversation or changed.",
        instead: "read the template with `cat .env.example`, or ask the user to make the change",
        examples: &[
            "cat .env",
            "echo A=1 >> prod.env",
            "git show HEAD:.env",
            "grep -r --include='.env*' KEY",
        ],
        near_misses: &[
            "cat .env.example",
            "ls -l .env",
            "grep process.env src/main.rs",
            "echo A=1 > /tmp/scratch/.env",
        ],
        commands: &[],
        check: |command| touches(command, Kind::Env),
    },
    Rule {
        id: "secrets.credentials",
        class: Class::BeyondUndo,
        reason: "private keys and stored passwords must not be read into the conversation or changed.",
        instead: "let the program that needs it read it, as in `ssh -i ~/.ssh/id_ed25519 HOST`",
        examples: &[
            "cat ~/.ssh/id_ed25519",
            "grep -r key ~/.aws",
            "cp ~/.netrc .",
        ],
        near_misses: &[
            "cat ~/.ssh/id_ed25519.pub",
            "cat ~/.aws/config",
            "ssh-add ~/.ssh/id_rsa",
        ],
        commands: &[],
        check: |command| touches(command, Kind::Credentials),
    },
    Rule {
        id: "secrets.configured",
        class: Class::BeyondUndo,
        reason: "guard's config lists this file as a secret.",
        instead: "ask the user for what you need from it",
        examples: &["cat server.pem"],
        near_misses: &["ls server.pem"],
        commands: &[],
        check: |command| touches(command, Kind::Configured),
    },
];

fn touches(command: &Command, kind: Kind) -> Option<Hit> {
    let kinds = command.secrets.get_or_init(|| kinds(command));
    kinds
        .contains(&kind)
        .then(|| Hit::default().advising(advice(command, kind)))
}

/// For the cases that the rule's own advice does not fit.
fn advice(command: &Command, kind: Kind) -> Option<String> {
    let dir = command.dir.as_ref()?;
    let matched = command.args.iter().find_map(|word| match &word.origin {
        Origin::Glob(glob) if *glob != word.text => {
            (command.secret_at(&dir.join(&word.text)) == Some(kind)).then_some((glob, &word.text))
        }
        _ => None,
    });
    if let Some((glob, name)) = matched {
        return Some(format!(
            "name the files that you need, since {glob} matches {name}"
        ));
    }
    let advice = match kind {
        _ if command
            .args
            .iter()
            .any(|it| matches!(it.origin, Origin::Found(_))) =>
        {
            "leave secrets out of what find selects, as with `find . -name PATTERN ! -name '*.env*'`"
        }
        Kind::Env if matches!(command.name, "source" | ".") => {
            "let the program load the file itself, as with its --env-file option"
        }
        Kind::Env if !exists(&dir.join(".env.example")) => {
            "ask the user for the names that you need from it, or to make the change"
        }
        _ => return None,
    };
    Some(advice.to_owned())
}

/// The kinds of secret that the command reads or changes.
fn kinds(command: &Command) -> Vec<Kind> {
    let named = |path: &PathBuf| command.secret_at(&command.tool_path(path));
    match command.action {
        None => operands::kinds(command),
        Some(Action::Search { paths, globs }) => {
            let globs = globs.iter().filter_map(|glob| command.secret_glob(glob));
            paths.iter().filter_map(named).chain(globs).collect()
        }
        Some(
            Action::Read { path }
            | Action::Write { path, .. }
            | Action::Edit { path, .. }
            | Action::Delete { path },
        ) => named(path).into_iter().collect(),
        Some(Action::Shell { .. }) => Vec::new(),
    }
}

impl Command<'_> {
    /// The kind of secret that the command would expose or change at an absolute path.
    fn secret_at(&self, path: &Path) -> Option<Kind> {
        let by_name = |path: &Path| self.scene.policy.secrets.kind_of(path, self.scene.places);
        if KEY_FOLDERS.iter().any(|name| path.ends_with(name)) {
            return by_name(&path.join("credentials")).filter(|_| !self.only_changes(path));
        }
        let meta = (!self.run.remote).then(|| path.metadata().ok()).flatten();
        let kind = match meta {
            None => by_name(path).filter(|_| !is_code(path)),
            // A Python environment is often a folder named `.env`.
            Some(meta) if meta.is_dir() => by_name(path).filter(|kind| *kind != Kind::Env),
            Some(_) => by_name(path)
                .or_else(|| by_name(&path.canonicalize().ok()?).filter(|_| !self.deletes(path))),
        };
        kind.filter(|_| !self.is_scratch_secret(path))
    }

    /// Whether the folder is a destination or is deleted, and so is not read.
    fn only_changes(&self, folder: &Path) -> bool {
        let mut changes = self.changes_below(folder);
        changes.any(|change| !matches!(change.how, How::MoveTo(_)))
    }

    fn deletes(&self, path: &Path) -> bool {
        self.changes_below(path).any(Change::deletes)
    }

    /// A file in scratch space that this call creates or deletes.
    fn is_scratch_secret(&self, path: &Path) -> bool {
        let real = target::place(path, Reach::Content);
        let is_written = || self.only_changes(path) || self.scene.earlier.borrow().wrote(&real);
        self.scene.is_scratch(&Target::Path(real.clone()))
            && (self.deletes(path) || (!exists(path) && is_written()))
    }

    fn changes_below(&self, path: &Path) -> impl Iterator<Item = &Change> {
        let entry = target::place(path, Reach::Entry);
        let paths = self.changed_paths.get_or_init(|| {
            let paths = self.changes.iter().map(|change| change.target.path());
            paths
                .enumerate()
                .filter_map(|(at, path)| Some((path?.to_owned(), at)))
                .collect()
        });
        let from_entry = paths.range((entry.clone(), 0)..);
        let below = from_entry.take_while(move |(path, _)| path.starts_with(&entry));
        below.map(|(_, at)| &self.changes[*at])
    }

    /// Whether a word of free text is the name of a secret.
    pub fn mentions_secret(&self, word: &str) -> bool {
        self.secret_at(&self.tool_path(word.as_ref())).is_some()
    }
}

/// `process.env` and its like, when no file has that name.
fn is_code(path: &Path) -> bool {
    const OBJECTS: &str = "process.env import.meta.env Deno.env Bun.env os.env sys.env ctx.env \
        this.env self.env Rails.env Mix.env";
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| super::programs::is_in(OBJECTS, name))
}

/// The paths that a host attaches to a prompt: `@path` or `@"a path"` at the start of a word.
pub fn mentions(prompt: &str) -> impl Iterator<Item = PathBuf> {
    prompt.match_indices('@').filter_map(|(at, _)| {
        let before = prompt[..at].chars().next_back();
        let rest = before
            .is_none_or(char::is_whitespace)
            .then(|| &prompt[at + 1..])?;
        let path = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next()?,
            None => rest.split(char::is_whitespace).next()?,
        };
        let path = path.split('#').next()?;
        Some(
            path.trim_end_matches([',', '.', ';', ':', '!', '?', ')', '\'', '"'])
                .into(),
        )
    })
}

pub type Kinds = std::cell::OnceCell<Vec<Kind>>;
