//! All that a command can change, where guard knows each of its steps.

use std::path::{Path, PathBuf};

use super::watching::itself;
use crate::model::places::resolve;
use crate::model::word::{Origin, RedirectKind, Word};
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
        let paths = written_by(run)?;
        // A later step may write through a link that this one puts in place.
        let brings_links = run.program == "ln"
            || (matches!(&*run.program, "mv" | "cp")
                && paths.iter().any(|it| it.is_symlink() || it.is_dir()));
        if (brings_links && at + 1 < writers.len()) || all.len() + paths.len() > MOST {
            return None;
        }
        all.extend(paths);
    }
    let is_gits = |path: &PathBuf| path.iter().any(|name| name == ".git");
    (!all.iter().any(is_gits)).then_some(all)
}

fn written_by(run: &Invocation) -> Option<Vec<PathBuf>> {
    // These take the names of their files from elsewhere.
    let is_indirect = matches!(&*run.program, "git" | "apply_patch" | "applypatch");
    if run.is_opaque() || run.is_remote() || run.guessed || (is_indirect && run.writes_operands()) {
        return None;
    }
    let operands = run.args.iter().filter(|_| run.writes_operands());
    let redirects = run
        .redirects
        .iter()
        .filter(|it| it.kind != RedirectKind::Read);
    let (dir, mut paths) = (run.dir.as_ref()?, Vec::new());
    for word in operands.chain(redirects.map(|it| &it.target)) {
        if !matches!(
            word.origin,
            Origin::Literal | Origin::Expanded | Origin::Glob(_)
        ) || word.raw.is_some()
        {
            return None;
        }
        for file in names_in(word, &run.program).map(|text| typed(dir, text)) {
            paths.extend([itself(&file), resolve(&file)]);
        }
    }
    Some(paths)
}

/// The word itself, a value that is joined to an option, and the link that `ln` makes without being told where.
fn names_in<'a>(word: &'a Word, program: &str) -> impl Iterator<Item = &'a Path> {
    let text = word.text.as_str();
    let joined = text
        .split_once('=')
        .map(|it| it.1)
        .or(text.strip_prefix('-').and_then(|it| it.get(1..)));
    let link = Path::new(text)
        .file_name()
        .filter(|_| program == "ln")
        .map(Path::new);
    [text]
        .into_iter()
        .chain(joined)
        .filter(|it| !it.is_empty())
        .map(Path::new)
        .chain(link)
}
