//! What to do instead. On a `.env` file, that is the `guard env` command that fits.

use std::path::{Path, PathBuf};

use super::{patches, secret_at, staging};
use crate::model::call::Action;
use crate::model::text::quoted_path;
use crate::platform::paths::typed;
use crate::programs::is_in;
use crate::rules::command::Command;
use crate::rules::paths::How;
use crate::rules::paths::target::{self, Reach, exists};
use crate::secrets::env_file::file_option;
use crate::secrets::{Kind, Secret, is_template, templates_of};
use crate::shell::{Origin, Stdout, Word};

/// None where the rule's own advice fits.
pub fn fitting(command: &Command, secret: &Secret) -> Option<String> {
    if matches!(command.name, "git add" | "git stage") {
        return Some(staging::advice(command, secret));
    }
    let narrower = narrower_selection(command, secret);
    let with_env = (secret.kind == Kind::Env).then(|| env_command(command, &secret.path));
    match (narrower, with_env) {
        (Some(narrower), Some(with_env)) => Some(format!("{narrower}; {with_env}")),
        (narrower, with_env) => narrower.or(with_env),
    }
}

/// For a command that only happened to take a secret in.
fn narrower_selection(command: &Command, secret: &Secret) -> Option<String> {
    let dir = command.dir.as_ref()?;
    command.args.iter().find_map(|word| match &word.origin {
        Origin::Glob(glob) if *glob != word.text => {
            let name = &word.text;
            secret_at(command, &typed(dir, name)).filter(|it| it.kind == secret.kind)?;
            let name = quoted_path(name.as_ref());
            Some(format!("name the files that you need, since {glob} matches {name}"))
        }
        Origin::Found(_) => Some(
            "leave secrets out of what find selects, as with `find . -name PATTERN ! -name '*.env*'`"
                .to_owned(),
        ),
        _ => None,
    })
}

fn env_command(command: &Command, path: &Path) -> String {
    let typed = from_here(command, path);
    let (file, option) = (quoted_path(&typed), file_option(&typed));
    let is_strict = command.call.policy.strict;
    // In strict mode a command may not even name the file.
    if command.run.is_remote() || is_strict && !option.is_empty() {
        return "ask the user for the names that you need from it, or to make the change".into();
    }
    let list = format!("`guard env list{option}` shows its names, and which are set");
    let set = format!(
        "`guard env set NAME=VALUE{option}` or `guard env set NAME --generate{option}` sets one line"
    );
    let unset = format!("`guard env unset NAME{option}` removes one");
    let template = templates_of(path).next();
    let is_named = |it: &&Word| !matches!(it.origin, Origin::Glob(_));
    let names_template =
        (command.args.iter().filter(is_named)).any(|it| is_template(it.text.as_ref()));
    let change = command.changes_below(path).next().map(|it| &it.how);
    let is_written = matches!(change, Some(How::Alter | How::EditInPlace | How::Overwrite))
        || matches!(
            command.action,
            Some(Action::Write { .. } | Action::Edit { .. })
        )
        || patches::applies(command);
    match template {
        _ if is_strict => format!("{list}, and the user can make a change"),
        Some(template) if !exists(path) => {
            let template = as_argument(command, &template);
            format!("`cp {template} {file}` creates it, and {set}")
        }
        None if !exists(path) => format!("{set}, and creates the file"),
        Some(_) if names_template => {
            format!("`guard env diff{option}` compares its names with the template's, and {set}")
        }
        _ if is_written => format!("{set}, and {unset}"),
        _ if change.is_some() => format!("{unset} line; ask the user to move or delete the file"),
        _ if loads(command) => {
            format!("`guard env run{option} -- COMMAND` runs a program with its variables")
        }
        _ => list,
    }
}

/// As in `source .env`, `export $(cat .env)` or `xargs < .env`.
fn loads(command: &Command) -> bool {
    is_in("source . xargs", command.name) || command.run.stdout == Stdout::Captured
}

/// The path as the next command can take it.
pub fn from_here(command: &Command, path: &Path) -> PathBuf {
    let path = target::place(path, Reach::Entry);
    let inside = path.strip_prefix(&command.call.places.cwd);
    inside.unwrap_or(&path).to_owned()
}

pub fn as_argument(command: &Command, path: &Path) -> String {
    quoted_path(&from_here(command, path))
}
