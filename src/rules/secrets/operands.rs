//! Which arguments of a shell command are files that it opens, and which are only text.

use std::path::Path;

use super::names::Kind;
use crate::rules::command::Command;
use crate::rules::find::Search;
use crate::rules::programs::{self, is_in};
use crate::rules::target::exists;
use crate::shell::{Origin, Word};

/// The longest path that the system opens.
const MAX_PATH: usize = 4096;

pub fn kinds(command: &Command) -> Vec<Kind> {
    let redirects = command
        .run
        .redirects
        .iter()
        .map(|redirect| &redirect.target);
    let mut kinds: Vec<_> = redirects
        .filter_map(|word| of_word(command, word))
        .collect();
    if opens_no_operand(command) {
        return kinds;
    }
    let options = &command.options;
    if programs::takes_pattern_first(command.name) {
        let files = command.file_operands().iter().copied();
        kinds.extend(files.filter_map(|word| of_word(command, word)));
        kinds.extend(
            options
                .values("file")
                .filter_map(|it| of_text(command, it.text)),
        );
        kinds.extend(
            options
                .values("glob")
                .filter_map(|it| command.secret_glob(it.text)),
        );
        return kinds;
    }
    let mut previous = "";
    for word in command.args {
        let is_text = introduces_text(command.name, previous)
            || is_address(command, previous, word)
            || is_setting(command, word);
        if !is_text {
            kinds.extend(of_word(command, word));
        }
        previous = &word.text;
    }
    kinds
}

/// A URL without its scheme, such as `localhost:3000/.env`.
fn is_address(command: &Command, previous: &str, word: &Word) -> bool {
    let host = word.text.split_once('/').map_or("", |(host, _)| host);
    let is_host = host == "localhost"
        || (host.contains(['.', ':'])
            && host.starts_with(char::is_alphanumeric)
            && !host.contains(['@', '='])
            && host != "file:");
    is_host && is_in("curl wget", command.name) && !is_in("-T --upload-file", previous)
}

/// A dotted key such as `pod.spec.containers.env`, when no file has that name.
fn is_setting(command: &Command, word: &Word) -> bool {
    let is_key = word.text.starts_with(char::is_alphabetic)
        && word.text.contains('.')
        && !word.text.contains(['/', ':', '=']);
    let is_absent = |dir: &std::path::PathBuf| !exists(&dir.join(&word.text));
    is_key
        && is_in(
            "kubectl oc helm terraform tofu go npm pnpm yarn gcloud az",
            command.name,
        )
        && command.dir.as_ref().is_some_and(is_absent)
}

fn opens_no_operand(command: &Command) -> bool {
    const GIT_ON_NAMES: &str = "check-ignore check-attr ls-files ls-tree status reset clean \
        update-index filter-repo filter-branch branch switch tag push pull fetch merge rebase \
        remote worktree rev-parse sparse-checkout lfs";
    let name = command.name;
    let has_arg = |list| command.args.iter().any(|word| is_in(list, &word.text));
    match name.strip_prefix("git ") {
        Some("rm") => command.has("cached"),
        Some("restore") => command.has("staged") && !command.has("worktree"),
        Some("log" | "shortlog" | "rev-list") => !command.options.has_any(&["patch", "L"]),
        Some("diff" | "show") => {
            has_arg("--name-only --name-status --stat --quiet")
                && !has_arg("-p --patch")
                && !command
                    .operands()
                    .iter()
                    .any(|word| word.text.contains(':'))
        }
        Some("config") => !command.has("file"),
        Some(subcommand) => is_in(GIT_ON_NAMES, subcommand),
        None => {
            programs::takes_text(name)
                || programs::reads_only_names(name)
                || is_in("ssh ssh-add ssh-keygen ssh-copy-id", name)
                || (name == "rg" && command.has("files"))
                || (name == "gh" && command.verb() == "search")
                || (is_in("python python3 uv", name) && has_arg("venv virtualenv"))
        }
    }
}

/// Whether what follows this option is prose, a pattern, or a file that only the program reads.
fn introduces_text(program: &str, option: &str) -> bool {
    const TEXT: &str = "message title body description comment subject notes search query grep \
        regexp pattern label name jq template format key-file netrc-file private-key identity identityfile";
    let name = option
        .trim_start_matches('-')
        .to_ascii_lowercase()
        .replace('_', "-");
    match option {
        "-m" if is_in("python python3 hg svn jj", program) => true,
        _ if program.starts_with("git ") && !option.starts_with("--") && option.ends_with('m') => {
            option.starts_with('-')
        }
        "-i" => is_in("scp sftp mosh", program),
        "-b" | "-B" => program == "gh" || program == "git checkout",
        "-t" | "-q" => program == "gh",
        "-x" => is_in("zip diff", program),
        _ if !option.starts_with("--") || option.contains('=') => false,
        _ => {
            let leaves_out = name.starts_with("exclude") || name.starts_with("ignore");
            is_in(TEXT, &name) || name.contains("env-file") || (leaves_out && takes_pattern(&name))
        }
    }
}

/// `--exclude` takes a pattern. `--ignore-case` is a flag, and `--exclude-from` opens its file.
fn takes_pattern(option: &str) -> bool {
    let kind = option.split_once('-').map_or("", |(_, kind)| kind);
    matches!(
        kind,
        "" | "dir" | "file" | "files" | "path" | "pattern" | "glob"
    )
}

fn of_word(command: &Command, word: &Word) -> Option<Kind> {
    match &word.origin {
        Origin::Found(find) => {
            let search = Search::parse(&find.args);
            let patterns = search.wanted_patterns();
            let roots = search.roots().into_iter().filter(|_| patterns.is_empty());
            let by_root = roots.filter_map(|root| of_text(command, &root.text));
            let by_pattern = patterns.iter().filter_map(|glob| command.secret_glob(glob));
            by_pattern.chain(by_root).next()
        }
        // `rm *` is about the folder, whatever is in it.
        Origin::Glob(glob) if command.name == "rm" => command.secret_glob(glob),
        _ => of_text(command, &word.text),
    }
}

/// Tries the argument as a path, then what follows `--file=`, `if=`, `@` or `REVISION:` in it.
fn of_text(command: &Command, text: &str) -> Option<Kind> {
    let is_url = text.contains("://") && !text.starts_with("file:");
    let is_exclusion = ["!", ":!", ":^", ":(exclude"]
        .iter()
        .any(|it| text.starts_with(it));
    if text.len() > MAX_PATH || is_url || is_exclusion {
        return None;
    }
    let value = match text.split_once('=') {
        Some((key, _)) if introduces_text("", &format!("--{}", key.trim_start_matches('-'))) => {
            return None;
        }
        Some((_, value)) => Some(value),
        None => None,
    };
    let last = text.rsplit_once(['@', ':']).map(|(_, rest)| rest);
    let parts = value.into_iter().chain(last).filter(|_| !is_prose(text));
    [text]
        .into_iter()
        .chain(parts)
        .find_map(|path| of_path(command, path))
}

fn of_path(command: &Command, text: &str) -> Option<Kind> {
    let dir = command.dir.as_ref().unwrap_or(&command.scene.places.cwd);
    let is_windows = text.starts_with(".\\") || text.get(1..3) == Some(":\\");
    let path = match text.strip_prefix("~/") {
        _ if text.is_empty() => return None,
        Some(rest) => command.scene.places.home.join(rest),
        None if is_windows => dir.join(text.replace('\\', "/")),
        None => dir.join(text),
    };
    let name = path.file_name()?.to_string_lossy();
    let is_path = !is_prose(&name) && (!is_prose(text) || is_windows || is_in_folder(&path, text));
    if is_path && name.contains(['*', '?', '[']) {
        command.glob_aims_at(&path.to_string_lossy())
    } else if is_path || exists(&path) {
        command.secret_at(&path)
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
