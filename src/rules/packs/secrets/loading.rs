//! `source .env`, or `$(…)` of it, in front of a program. That is the same as `--env-file`, unless a
//! later step prints what was loaded.

use super::printers::is_seen;
use super::{filtering, inline_code};
use crate::programs::{family, is_in};
use crate::rules::command::Command;
use crate::secrets::env_file::EnvFile;
use crate::secrets::values::{Source, secret_parts};
use crate::secrets::variables::is_secret_name;
use crate::secrets::{Kind, Secret, content};
use crate::shell::{Invocation, Origin, Stdout};

const FILTERS: &str = "cat grep rg sed awk cut tr head tail sort echo printf base64";
const SETTING_UP: &str = "set export declare typeset local readonly source . eval cd unset true :";

struct Loaded<'a> {
    /// None for a file that guard cannot read, in which any variable may be secret.
    files: Option<&'a [EnvFile]>,
    secrets: &'a [Secret],
    /// Its text went into a substitution, and from there perhaps into any variable.
    is_captured: bool,
    /// The whole command, in which other variables may be given a secret.
    text: &'a str,
}

pub fn only_hands_over(command: &Command, secrets: &[Secret]) -> bool {
    let Some((earlier, later)) = command.neighbours() else {
        return false;
    };
    let is_filter = |run: &Invocation| {
        (run.program.is_empty() || is_in(FILTERS, family(&run.program)))
            && run.only_reads()
            && !run.source.contains(">&2")
            && !run.source.contains("/dev/std")
    };
    let is_captured = command.run.stdout == Stdout::Captured && is_filter(command.run);
    let is_sourced = is_in("source .", command.name)
        && command
            .run
            .redirects
            .iter()
            .all(|it| it.target.text == "/dev/null");
    if !(is_captured || is_sourced) || secrets.iter().any(|it| it.kind != Kind::Env) {
        return false;
    }
    let read = |secret: &Secret| {
        if command.run.is_remote() {
            return None;
        }
        let bytes = content::read(&secret.path).ok()?;
        Some(EnvFile::from_bytes(&bytes))
    };
    let files: Option<Vec<_>> = secrets.iter().map(read).collect();
    let loaded = Loaded {
        files: files.as_deref(),
        secrets,
        is_captured,
        text: command.call.text,
    };
    // A project's own script gets the variables as any program does.
    let typed = || later.iter().filter(|it| it.scripts.is_empty());
    let is_program = |run: &Invocation| {
        let is_nothing = run.program.is_empty() && !run.may_do_more;
        let is_part_of_loading = run.stdout == Stdout::Captured && is_filter(run);
        !(is_nothing || is_part_of_loading || is_in(SETTING_UP, &run.program))
    };
    let takes_file = |run: &Invocation| {
        !is_filter(run) && secrets.iter().any(|it| run.stdin_files.contains(&it.path))
    };
    let shows = |(at, run): (usize, &Invocation)| {
        run.scripts.is_empty() && (loaded.is_shown_by(run, &later[at + 1..]) || takes_file(run))
    };
    typed().any(is_program)
        && !later.iter().enumerate().any(shows)
        && !earlier
            .iter()
            .filter(|it| it.scripts.is_empty())
            .chain(typed())
            .any(turns_on_tracing)
}

/// With `set -x`, the shell prints each assignment.
fn turns_on_tracing(run: &Invocation) -> bool {
    let mut words = run.source.split_whitespace();
    words.any(|word| is_in("set sh bash zsh", word))
        && words
            .take_while(|it| {
                it.starts_with('-') || is_in("xtrace verbose pipefail errexit allexport", it)
            })
            .any(|word| {
                is_in("xtrace verbose", word)
                    || word.starts_with('-') && !word.starts_with("--") && word.contains(['x', 'v'])
            })
}

impl Loaded<'_> {
    fn is_secret(&self, name: &str) -> bool {
        let Some(files) = self.files else {
            return true;
        };
        match files.iter().find_map(|file| file.get(name)) {
            Some(value) => !secret_parts(name, value, Source::SecretFile).is_empty(),
            None => {
                let mut assignments = self.text.match_indices(name).filter_map(|(at, _)| {
                    let starts_word =
                        !self.text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
                    self.text[at + name.len()..]
                        .strip_prefix('=')
                        .filter(|_| starts_word)
                });
                // With no text to search, only one assignment is followed, so `A=$B; B=$A` cannot loop.
                let is_given_secret = |rest: &str| {
                    Loaded { text: "", ..*self }.expands_to_secret(assigned_word(rest))
                };
                let is_loop_variable = self.is_captured && name.contains(char::is_lowercase);
                assignments.any(is_given_secret) || is_secret_name(name) || is_loop_variable
            }
        }
    }

    fn is_shown_by(&self, run: &Invocation, later: &[Invocation]) -> bool {
        let operands = || {
            run.args
                .iter()
                .map(|it| &*it.text)
                .filter(|it| !it.starts_with('-'))
        };
        let unknown = || {
            run.args
                .iter()
                .filter(|it| matches!(it.origin, Origin::Unknown { .. }))
        };
        let is_seen = is_seen(run);
        let reaches_output = is_seen || run.stdout == Stdout::Captured;
        match family(&run.program) {
            "env" | "printenv" if operands().next().is_none() => {
                let hides = |file| filtering::hides_variables(run, later, file);
                reaches_output && !self.files.is_some_and(|files| files.iter().all(hides))
            }
            "printenv" => reaches_output && operands().any(|it| self.is_secret(it)),
            "set" => run.args.is_empty() && reaches_output,
            "export" | "declare" | "typeset" => {
                let mut named = operands().filter(|it| !it.contains(['=', '$', '`', '…']));
                let lists = run.args.iter().any(|it| it.text == "-p");
                reaches_output
                    && (operands().next().is_none() || lists && named.any(|it| self.is_secret(it)))
            }
            "echo" | "printf" | "print" | "sed" | "awk" => {
                is_seen && unknown().any(|it| self.expands_to_secret(&it.text))
            }
            "source" | "." | "eval" | "" => false,
            program => {
                let prints_input = run.only_reads() || is_in(FILTERS, program) || program == "tee";
                // A here-string that is one variable has no known text.
                let here_string = run.source.split_once("<<<").map(|(_, text)| text);
                let input = run.stdin.as_deref().or(here_string).unwrap_or_default();
                let reads_it = |it: &str| {
                    it.ends_with("/environ") || self.is_captured && it.starts_with("/dev/fd/")
                };
                (is_seen && prints_input && self.expands_to_secret(input))
                    || (prints_input && operands().any(reads_it))
                    || unknown().any(|it| self.is_whole_file_in(&it.text))
                    || operands().chain(run.stdin.as_deref()).any(|code| {
                        inline_code::prints_secret(code, run, |name| self.is_secret(name))
                    })
            }
        }
    }

    fn names_file(&self, text: &str) -> bool {
        let mut names = self
            .secrets
            .iter()
            .filter_map(|it| it.path.file_name()?.to_str());
        names.any(|name| text.contains(name))
    }

    /// As in `git commit -m "$(cat .env)"`.
    fn is_whole_file_in(&self, word: &str) -> bool {
        self.names_file(word)
            && !["grep", "rg ", "sed ", "awk "]
                .iter()
                .any(|it| word.contains(it))
    }

    /// `text` is as it was written, with its variables and substitutions.
    fn expands_to_secret(&self, text: &str) -> bool {
        let mut rest = text;
        while let Some(at) = rest.find(['$', '`']) {
            let (is_backtick, after) = (rest[at..].starts_with('`'), &rest[at + 1..]);
            rest = after;
            if let Some(inner) = after.strip_prefix('(').or(is_backtick.then_some(after)) {
                let program = inner.split_whitespace().next().unwrap_or_default();
                if !is_in(FILTERS, family(program)) && !program.starts_with('<') {
                    // What a program makes of a secret is its own output.
                    rest = &inner[end_of_substitution(inner)..];
                } else if self.names_file(&inner[..end_of_substitution(inner)]) {
                    return true;
                }
                continue;
            }
            let reference = after.strip_prefix('{').unwrap_or(after);
            let modifier =
                reference.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let name = &reference[..reference.len() - modifier.len()];
            let only_tests =
                after.starts_with('{') && (modifier.starts_with(":+") || modifier.starts_with('+'));
            if after.starts_with("{!") || !name.is_empty() && !only_tests && self.is_secret(name) {
                return true;
            }
        }
        false
    }
}

/// `inner` starts just after the opening `$(` or backtick.
fn end_of_substitution(inner: &str) -> usize {
    let mut depth = 1;
    let end = inner.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 || c == '`'
    });
    end.map_or(inner.len(), |at| at + 1)
}

/// The value at the start of this text, after `NAME=`.
fn assigned_word(text: &str) -> &str {
    let start = text.len() - text.trim_start_matches('"').len();
    let end = match text[start..]
        .strip_prefix("$(")
        .or(text[start..].strip_prefix('`'))
    {
        Some(inner) => text.len() - inner.len() + end_of_substitution(inner),
        None => text.find([' ', ';', '\n', '&']).unwrap_or(text.len()),
    };
    &text[..end]
}
