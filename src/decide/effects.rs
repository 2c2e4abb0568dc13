//! All that a command can change, where guard knows each of its steps.

use std::path::{Path, PathBuf};

use super::watching::{LONGEST_PATH, target_of};
use crate::model::places::itself;
use crate::model::word::{Origin, RedirectKind, Word};
use crate::platform::disk::Stat;
use crate::platform::paths::typed;
use crate::shell::{Invocation, Script};

const MOST: usize = 4000;

/// Each path stands for all below it too. None if the command may change anything.
pub fn of(script: &Script) -> Option<Vec<PathBuf>> {
    if script.not_parsed || script.fork_bomb {
        return None;
    }
    let writers = Vec::from_iter(script.invocations.iter().filter(|run| !run.only_reads()));
    let mut all = Vec::new();
    for (at, run) in writers.iter().enumerate() {
        if run.is_opaque() || run.is_remote() || run.guessed {
            return None;
        }
        let dir = run.dir.as_ref()?;
        if dir.as_os_str().len() > LONGEST_PATH {
            return None;
        }
        let mut files = redirected(run, dir)?;
        // A glob may match what an earlier step has yet to make.
        if at > 0
            && run
                .args
                .iter()
                .any(|it| matches!(it.origin, Origin::Glob(_)))
        {
            return None;
        }
        if run.writes_operands() {
            files.extend(written_operands(run, dir, at + 1 == writers.len())?);
        }
        // A file with several names changes under each.
        let has_other_names = |file: &PathBuf| {
            Stat::of(&target_of(file))
                .is_ok_and(|it| it.is_some_and(|it| it.is_file() && it.links > 1))
        };
        if all.len() + files.len() > MOST || files.iter().any(has_other_names) {
            return None;
        }
        all.extend(
            files
                .iter()
                .flat_map(|file| [itself(file), target_of(file)]),
        );
    }
    let is_in_git_folder = |path: &PathBuf| path.iter().any(|name| name == ".git");
    (!all.iter().any(is_in_git_folder)).then_some(all)
}

/// The files that a command's redirections and known steps name for writing, whatever its other steps do.
pub fn of_known_steps(script: &Script) -> Vec<PathBuf> {
    let local = script
        .invocations
        .iter()
        .filter(|run| !run.is_remote() && !run.guessed);
    let written = local.filter_map(|run| {
        let dir = run
            .dir
            .as_ref()
            .filter(|it| it.as_os_str().len() <= LONGEST_PATH)?;
        let operands = run
            .writes_operands()
            .then(|| written_operands(run, dir, true))
            .flatten();
        Some(redirected(run, dir).into_iter().chain(operands).flatten())
    });
    written
        .flatten()
        .take(MOST)
        .map(|file| target_of(&file))
        .collect()
}

fn redirected(run: &Invocation, dir: &Path) -> Option<Vec<PathBuf>> {
    let redirects = run
        .redirects
        .iter()
        .filter(|it| it.kind != RedirectKind::Read);
    redirects
        .map(|it| Some(typed(dir, text_of(&it.target)?)))
        .collect()
}

fn text_of(word: &Word) -> Option<&str> {
    let is_known = matches!(
        word.origin,
        Origin::Literal | Origin::Expanded | Origin::Glob(_)
    );
    (is_known && word.raw.is_none() && word.text.len() <= LONGEST_PATH).then_some(&word.text)
}

/// An option's value may be taken for an operand. That only adds a path where there is no file.
fn written_operands(run: &Invocation, dir: &Path, is_last: bool) -> Option<Vec<PathBuf>> {
    let words = run.args.iter().map(text_of).collect::<Option<Vec<_>>>()?;
    let (mixed, rest) = words.split_at(
        words
            .iter()
            .position(|it| *it == "--")
            .unwrap_or(words.len()),
    );
    let (options, mut operands): (Vec<&str>, Vec<&str>) = mixed
        .iter()
        .partition(|it| it.len() > 1 && it.starts_with('-'));
    operands.extend(rest.iter().skip(1));
    operands.retain(|it| !it.is_empty());
    let has_only = |letters: &str| {
        options
            .iter()
            .all(|it| it[1..].chars().all(|letter| letters.contains(letter)))
    };
    let located = |names: &[&str]| names.iter().map(|name| typed(dir, name)).collect();
    match &*run.program {
        "rm" | "rmdir" | "unlink" | "shred" | "mkdir" | "touch" | "chmod" | "chown" | "tee"
        | "truncate" => Some(located(&operands)),
        "dd" => Some(located(&Vec::from_iter(
            operands.iter().filter_map(|it| it.strip_prefix("of=")),
        ))),
        // With a suffix after it, `-i` makes a backup.
        "sed"
            if has_only("Eeinrsz")
                && !words
                    .windows(2)
                    .any(|it| it[0] == "-i" && it[1].starts_with('.')) =>
        {
            options
                .iter()
                .all(|it| it.find('i').is_none_or(|at| at + 1 == it.len()))
                .then(|| located(&operands))
        }
        "cp" | "mv" | "ln" if has_only("RafinprsuvP") => {
            let (target, sources) = operands
                .split_last()
                .filter(|(_, sources)| !sources.is_empty())?;
            let (target, mut written) = (typed(dir, target), Vec::new());
            for name in sources {
                let source = typed(dir, name);
                let is_into =
                    target.is_dir() && !target.is_symlink() && !name.ends_with(['/', '.']);
                let copy = if is_into {
                    target.join(source.file_name()?)
                } else {
                    target.clone()
                };
                // A later step, or the copy of a folder over another, may write through a link.
                let brings_links = run.program == "ln" || source.is_symlink() || source.is_dir();
                if (brings_links && !is_last) || (copy.is_dir() && (source.is_dir() || !is_into)) {
                    return None;
                }
                written.push(copy);
                if run.program == "mv" {
                    written.push(source);
                }
            }
            Some(written)
        }
        _ => None,
    }
}
