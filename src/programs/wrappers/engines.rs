//! Which engine and Compose project a command of `docker` or its like means.

use std::path::Path;

use super::containers::{ENGINE_OPTIONS, ENGINES};
use crate::model::containers::{EngineCommand, Exec};
use crate::model::word::{Word, is_known};
use crate::programs::listed;
use crate::programs::options::Options;

const COMPOSE_OPTIONS: &str =
    "compatibility dry-run all-resources verbose no-ansi H|host= c|context= f|p|*=";
const EXEC_OPTIONS: &str =
    "detach interactive tty no-TTY no-tty privileged e|env= env-file= index= u|user= w|*=";

/// None if one of them is not known.
pub fn known_texts(words: &[Word]) -> Option<Vec<String>> {
    let text = |word: &Word| (word.is_known() && is_known(&word.text)).then(|| word.text.clone());
    words.iter().map(text).collect()
}

/// Also returns the rest of `args`, which starts with the verb.
pub fn engine_command<'a>(
    program: &str,
    args: &'a [Word],
    folder: &Path,
) -> Option<(EngineCommand, &'a [Word])> {
    if !listed(ENGINES, program) {
        return None;
    }
    let engine = program.trim_end_matches("-compose");
    let mut command = EngineCommand::plain(engine, folder.to_owned());
    let mut start = vec![program.to_owned()];
    let mut rest = args;
    if engine == program {
        rest = Options::leading(ENGINE_OPTIONS, args).rest;
        command.options = known_texts(&args[..args.len() - rest.len()])?;
        match rest.split_first() {
            Some((verb, after)) if verb.text == "compose" => rest = after,
            _ => return Some((command, rest)),
        }
        start.push("compose".to_owned());
    }
    let options = Options::leading(COMPOSE_OPTIONS, rest);
    let own = known_texts(&rest[..rest.len() - options.rest.len()])?;
    // With `-f -` the Compose file comes from stdin, so guard could not repeat the command.
    if options.has_any(&["host", "context"]) || own.iter().any(|it| it == "-") {
        return None;
    }
    command.compose = Some([start, own].concat());
    Some((command, options.rest))
}

/// `args` end before the program that it runs. Also returns the variables that it sets for that.
pub fn exec(program: &str, args: &[Word], folder: &Path) -> Option<(Exec, Vec<(String, String)>)> {
    let (command, rest) = engine_command(program, args, folder)?;
    let at = rest.iter().take(2).position(|it| it.text == "exec")?;
    known_texts(rest)?;
    let options = Options::leading(EXEC_OPTIONS, &rest[at + 1..]);
    let [target] = options.rest else { return None };
    if options.has_any(&["env-file", "index"]) {
        return None;
    }
    let variables = options.values("env").map(|it| {
        let (name, value) = it.text.split_once('=')?;
        Some((name.to_owned(), value.to_owned()))
    });
    let exec = Exec {
        command,
        target: target.text.clone(),
        user: options.text("user").map(str::to_owned),
    };
    Some((exec, variables.collect::<Option<_>>()?))
}
