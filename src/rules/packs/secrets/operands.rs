//! Finds the secrets that a shell command's arguments and redirections name.

use std::path::Path;

use super::globs::{glob_aims_at, leans_to_secrets, secret_glob};
use super::unread::{introduces_text, opened, opens_no_operand};
use super::{allowed, patches, scripts, secret_at};
use crate::platform::paths::as_text;
use crate::platform::paths::typed;
use crate::programs::{self, is_in};
use crate::rules::command::Command;
use crate::rules::paths::find::Search;
use crate::rules::paths::target::{Target, exists};
use crate::secrets::Secret;
use crate::shell::{Origin, Redirect, RedirectKind, Word};

/// The longest path that the system opens.
const MAX_PATH: usize = 4096;

pub fn secrets(command: &Command) -> Vec<Secret> {
    let only_counts = allowed::only_counts(command);
    let redirects = command.run.redirects.iter();
    let mut found: Vec<_> = redirects
        .filter(|it| !only_counts || it.kind != RedirectKind::Read)
        .filter_map(|it| of_redirect(command, it))
        .collect();
    if only_counts || opens_no_operand(command) || allowed::copies_onto_nothing(command) {
        return found;
    }
    let patched = patches::files(command);
    found.extend(patched.iter().filter_map(|file| secret_at(command, file)));
    if !programs::takes_pattern_first(command.name) {
        found.extend(opened(command).filter_map(|word| of_word(command, word)));
        return found;
    }
    let files = command
        .file_operands()
        .iter()
        .copied()
        .chain(jq_files(command));
    let (scripts, globs) = (
        command.options.values("file"),
        command.options.values("glob"),
    );
    found.extend(files.filter_map(|word| of_word(command, word)));
    found.extend(scripts.filter_map(|it| of_text(command, it.text)));
    found.extend(globs.filter_map(|it| secret_glob(command, it.text)));
    let in_scripts = inline_scripts(command).flat_map(|it| scripts::opened_by(command.name, it));
    found.extend(in_scripts.filter_map(|file| of_path(command, file)));
    found
}

fn inline_scripts<'a>(command: &'a Command) -> impl Iterator<Item = &'a str> {
    let operands = command.operands();
    let before_files = &operands[..operands.len() - command.file_operands().len()];
    let by_option = command.options.values("pattern").map(|it| it.text);
    by_option.chain(before_files.iter().map(|word| word.text.as_str()))
}

/// The files of `--rawfile NAME FILE` and `--slurpfile NAME FILE`.
fn jq_files<'a>(command: &'a Command) -> impl Iterator<Item = &'a Word> {
    let loads =
        |words: &&[Word]| command.name == "jq" && is_in("--rawfile --slurpfile", &words[0].text);
    command.args.windows(3).filter(loads).map(|words| &words[2])
}

fn of_redirect(command: &Command, redirect: &Redirect) -> Option<Secret> {
    // A folder such as `/tmp/run-$$` is new, and so is a file written in it.
    let creates_scratch_file = || {
        let target = command.redirect_target(&redirect.target);
        redirect.kind != RedirectKind::Read
            && matches!(target, Target::Unknown { .. })
            && command.call.is_scratch(&target)
    };
    of_word(command, &redirect.target).filter(|_| !creates_scratch_file())
}

fn of_word(command: &Command, word: &Word) -> Option<Secret> {
    match &word.origin {
        Origin::Found(find) => {
            let search = Search::parse(&find.args);
            let patterns = search.wanted_patterns();
            let roots = search.roots().into_iter().filter(|_| patterns.is_empty());
            let by_root = roots.filter_map(|root| of_text(command, &root.text));
            let by_pattern = patterns
                .iter()
                .filter_map(|glob| secret_glob(command, glob));
            let named = by_pattern.chain(by_root).next();
            named.or_else(|| selected_by(command, &search, find.dir.as_deref()))
        }
        // `rm *` is about the folder, whatever is in it.
        Origin::Glob(glob) if command.name == "rm" => secret_glob(command, glob),
        // It asks for secrets, even where only a template matches.
        Origin::Glob(glob) if glob.ends_with(".env.*") => secret_glob(command, glob),
        Origin::Unknown { .. } => {
            of_text(command, &word.text).or_else(|| of_text(command, &default_value(&word.text)?))
        }
        _ => match word.raw.as_ref().zip(command.dir.as_ref()) {
            Some((name, dir)) => secret_at(command, &typed(dir, name)),
            None => of_text(command, &word.text),
        },
    }
}

/// A pattern such as `*env*` does not aim at secrets, so the files that it selects decide.
fn selected_by(command: &Command, search: &Search, dir: Option<&Path>) -> Option<Secret> {
    let may_select = search.wanted_patterns().into_iter().any(leans_to_secrets);
    if !may_select || command.name == "rm" || command.run.is_remote() {
        return None;
    }
    search.find_file(dir, |path| secret_at(command, path))
}

/// The `.env` of `${ENV_FILE:-.env}`.
fn default_value(text: &str) -> Option<String> {
    let (_, reference) = text.rsplit_once("${")?;
    let operator = reference.trim_start_matches(|c: char| c.is_alphanumeric() || "_:".contains(c));
    Some(operator.strip_prefix(['-', '='])?.replace('}', ""))
}

/// Tries the argument as a path, then what follows `--file=`, `if=`, `@` or `REVISION:` in it, and
/// the source of a mount such as `FILE:/app/config`.
fn of_text(command: &Command, text: &str) -> Option<Secret> {
    let is_url = text.contains("://") && !text.starts_with("file:");
    let is_exclusion = ["!", ":!", ":^", ":(exclude"]
        .iter()
        .any(|it| text.starts_with(it));
    if text.len() > MAX_PATH || is_url || is_exclusion {
        return None;
    }
    // A test's id, as in `tests/test_app.py::test_load.env`, opens only its file.
    let id = text
        .split_once("::")
        .filter(|(file, test)| file.contains('.') && !test.contains('/'));
    let text = id.map_or(text, |(file, _)| file);
    let value = match text.split_once('=') {
        Some((key, value))
            if !value.starts_with('@')
                && introduces_text("", &format!("--{}", key.trim_start_matches('-'))) =>
        {
            return None;
        }
        Some((_, value)) => Some(value),
        None => None,
    };
    let last = text.rsplit_once(['@', ':']).map(|(_, rest)| rest);
    let mounted = text.split_once(":/").map(|(source, _)| source);
    let parts = value
        .into_iter()
        .chain(last)
        .chain(mounted)
        .filter(|_| !is_prose(text));
    [text]
        .into_iter()
        .chain(parts)
        .find_map(|path| of_path(command, path))
}

fn of_path(command: &Command, text: &str) -> Option<Secret> {
    let dir = command.dir.as_ref().unwrap_or(&command.call.places.cwd);
    let is_windows = text.starts_with(".\\") || text.get(1..3) == Some(":\\");
    let path = match text.strip_prefix("~/") {
        _ if text.is_empty() => return None,
        Some(rest) => command.call.places.home.join(rest),
        None if is_windows => dir.join(text.replace('\\', "/")),
        None => typed(dir, text),
    };
    let name = path.file_name()?.to_string_lossy();
    let is_path = !is_prose(&name) && (!is_prose(text) || is_windows || is_in_folder(&path, text));
    if is_path && name.contains(['*', '?', '[']) {
        glob_aims_at(command, &as_text(&path))
    } else if is_path || exists(&path) {
        secret_at(command, &path)
    } else {
        None
    }
}

/// A folder's name can hold spaces, and so can a substitution such as `$(git rev-parse ...)`.
fn is_in_folder(path: &Path, text: &str) -> bool {
    text.starts_with(['$', '`', '/']) || path.parent().is_some_and(Path::is_dir)
}

/// A sentence, code, a regex or a template such as `{.spec.env}`.
fn is_prose(text: &str) -> bool {
    text.contains(|c: char| c.is_whitespace() || "()'\"|;^\\".contains(c)) || text.contains("{.")
}
