//! The commands that a program unknown to guard may run, going by its arguments.

use super::options::Options;
use super::programs::{self, is_in};
use crate::shell::{Invocation, Word};

/// The arguments of a git command, as in `rtk git reset --hard` or `$GIT reset --hard`.
pub fn git<'a>(name: &str, run: &'a Invocation) -> Option<&'a [Word]> {
    let args = &run.args[..];
    let Some(position) = args.iter().position(|word| is_program(word, "git")) else {
        let stands_for_git = run.program.is_empty() && run.source.to_lowercase().contains("git");
        return stands_for_git.then_some(args);
    };
    programs::may_run_arguments(name).then(|| &args[position + 1..])
}

/// The program and arguments of a forced recursive delete. Many programs have an `rm` of their
/// own, so it must name a file here.
pub fn delete<'a>(name: &str, run: &'a Invocation) -> Option<(&'static str, &'a [Word])> {
    let (program, args) = match &run.args[..] {
        [first, args @ ..] if first.text == "rimraf" && is_in("yarn pnpm bun", name) => {
            ("rimraf", args)
        }
        args => (
            "rm",
            &args[args.iter().position(|word| is_program(word, "rm"))? + 1..],
        ),
    };
    let options = Options::parse(programs::syntax("rm"), args);
    let is_forced = program == "rimraf" || (options.has("recursive") && options.has("force"));
    let dir = run
        .dir
        .as_ref()
        .filter(|_| is_forced && !run.program.is_empty())?;
    let names_file = options
        .operands
        .iter()
        .any(|word| dir.join(&word.text).exists());
    (names_file && programs::may_run_arguments(name)).then_some((program, args))
}

/// The text of a `sh -c`.
pub fn shell_text<'a>(name: &str, run: &'a Invocation) -> Option<&'a str> {
    let is_shell_call = |words: &&[Word]| {
        let flags = &words[1].text;
        let takes_text = flags.starts_with('-') && !flags.starts_with("--") && flags.ends_with('c');
        takes_text
            && ["sh", "bash", "zsh", "dash"]
                .iter()
                .any(|shell| is_program(&words[0], shell))
    };
    let words = run.args.windows(3).find(is_shell_call)?;
    // The shell analysis has followed what comes after a program that is only a variable.
    let is_wrapper = !run.program.is_empty() && programs::may_run_arguments(name);
    is_wrapper.then_some(&words[2].text)
}

fn is_program(word: &Word, name: &str) -> bool {
    let folder = word.text.strip_suffix(name);
    folder.is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}
