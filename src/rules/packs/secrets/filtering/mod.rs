//! A search or filter of a secret file, tried on the file itself to see whether a secret gets through.

mod awk;
mod grep;
mod line;
mod pattern;
mod sed;

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::{globs, secret_at};
use crate::model::call::{Action, Shows};
use crate::platform::paths::typed;
use crate::programs::options::Options;
use crate::programs::{family, is_in};
use crate::rules::command::Command;
use crate::secrets::env_file::EnvFile;
use crate::secrets::mask::{Found, Masker};
use crate::secrets::{Kind, Secret, content};
use crate::shell::{Invocation, RedirectKind, Stdout, Word};
use line::Line;
use pattern::Syntax;

/// Where a stage's input comes from.
#[derive(Clone, Copy)]
struct Input<'a> {
    /// The lines are all of the file's, in order.
    is_whole: bool,
    /// The file as a search would name it before each line, if it does.
    label: Option<&'a str>,
}

pub fn shows_no_secret(command: &Command) -> bool {
    let is_safe = match command.action {
        Some(Action::Search { paths, shows, .. }) => of_tool(command, paths, shows),
        Some(_) => None,
        None => of_pipeline(command),
    };
    is_safe == Some(true)
}

fn of_tool(command: &Command, paths: &[PathBuf], shows: &Shows) -> Option<bool> {
    let regex = match shows {
        Shows::NamesOrCounts => return Some(true),
        Shows::LinesMatching(pattern) => pattern::compile(pattern, Syntax::Perl, true)?,
        Shows::Listing | Shows::Anything => return None,
    };
    let named = paths.iter().map(|it| command.call.places.tool_path(it));
    let is_shown = |line: &Line| line.has_secret() && regex.is_match(&line.text).unwrap_or(true);
    all_files(command, named.collect(), |_, lines| {
        Some(!lines.iter().any(is_shown))
    })
}

fn of_pipeline(command: &Command) -> Option<bool> {
    let (earlier, later) = command.neighbours()?;
    let (run, dir) = (command.run, command.dir.as_ref()?);

    let writes_secret = run.redirects.iter().any(|it| {
        it.kind != RedirectKind::Read
            && (!it.target.is_known() || secret_at(command, &typed(dir, &it.target.text)).is_some())
    });
    let edits_env = earlier
        .iter()
        .any(|it| it.guard_verb().is_some() && it.source.contains(" set "));
    // An awk program is read below.
    if (run.is_opaque() && command.name != "awk")
        || run.writes_operands()
        || writes_secret
        || edits_env
        || !run.args.iter().all(Word::is_known)
    {
        return None;
    }
    let stages = Vec::from_iter([run].into_iter().chain(readers(run, later)));
    let operands = match command.name {
        "grep" | "rg" | "sed" | "awk" => command.file_operands(),
        _ => command.operands(),
    };
    let mut named = Vec::from_iter(operands.iter().map(|it| typed(dir, &it.text)));
    named.extend(
        run.redirects
            .iter()
            .filter(|it| it.kind == RedirectKind::Read)
            .map(|it| typed(dir, &it.target.text)),
    );
    let is_one_file = matches!(&named[..], [file] if file.is_file());
    all_files(command, named, |path, lines| {
        let label = path.strip_prefix(dir).unwrap_or(path).to_string_lossy();
        let input = Input {
            is_whole: is_one_file,
            label: (!is_one_file).then_some(&*label),
        };
        hide_all(stages.iter().copied(), lines, input)
    })
}

/// Whether the pipe after `env` takes each secret of these variables out.
pub fn hides_variables(run: &Invocation, later: &[Invocation], file: &EnvFile) -> bool {
    let text = String::from_iter(
        file.entries
            .iter()
            .map(|it| format!("{}={}\n", it.name, it.value)),
    );
    let lines = Line::all(
        &text,
        &Masker::find_in_file(text.as_bytes(), Path::new(".env")),
    );
    let is_one_line_each = lines.len() == file.entries.len();
    let input = Input {
        is_whole: false,
        label: None,
    };
    is_one_line_each && hide_all(readers(run, later), lines, input) == Some(true)
}

/// The next stages of its pipe, as far as each hands all of its output on.
fn readers<'a>(run: &Invocation, later: &'a [Invocation]) -> &'a [Invocation] {
    let is_redirected = |run: &Invocation| {
        run.source.replace("2>", "").contains(">&")
            || run
                .redirects
                .iter()
                .any(|it| it.kind != RedirectKind::Read && it.target.text != "/dev/null")
    };
    let readers = match &run.stdout {
        Stdout::Piped(readers) if !is_redirected(run) => {
            later.get(..readers.len()).unwrap_or_default()
        }
        _ => &[],
    };
    let usable = readers
        .iter()
        .position(|it| is_redirected(it) || !it.args.iter().all(Word::is_known));
    &readers[..usable.unwrap_or(readers.len())]
}

/// Whether the secrets are all gone at some point of the pipe, after a stage that selects or cuts.
fn hide_all<'a>(
    stages: impl IntoIterator<Item = &'a Invocation>,
    mut lines: Vec<Line>,
    mut input: Input,
) -> Option<bool> {
    let mut is_filtered = false;
    for stage in stages {
        lines = apply(&stage.program, &stage.args, lines, input)?;
        input = Input {
            is_whole: input.is_whole && stage.program == "cat",
            label: None,
        };
        is_filtered |= !is_in("cat sort head tail tr", &stage.program);
        if is_filtered && !lines.iter().any(Line::has_secret) {
            return Some(true);
        }
    }
    Some(false)
}

/// Tests each secret file among those that are named or that the call's globs select. None if there
/// is no such file, or one that guard cannot take apart.
fn all_files(
    command: &Command,
    named: Vec<PathBuf>,
    is_safe: impl Fn(&Path, Vec<Line>) -> Option<bool>,
) -> Option<bool> {
    let mut files = Vec::from_iter(named.iter().filter_map(|it| secret_at(command, it)));
    files.extend(globs::selected(command)?);
    files.retain(|it| it.path.exists() || command.call.steps.borrow().written.has_within(&it.path));
    let test = |secret: &Secret| is_safe(&secret.path, lines_of(command, secret)?);
    (!files.is_empty()).then(|| files.iter().all(|it| test(it) == Some(true)))
}

fn lines_of(command: &Command, secret: &Secret) -> Option<Vec<Line>> {
    let is_rewritten = command.call.steps.borrow().written.has_within(&secret.path);
    let bytes = content::read(&secret.path)
        .ok()
        .filter(|it| !is_rewritten && !it.contains(&0))?;
    // Not decoded, since `grep` and `sed` see a byte order mark, and do not read UTF-16.
    let text = String::from_utf8_lossy(&bytes);
    let found = Masker::find_in_file(text.as_bytes(), &secret.path);
    // Their `.*` stops at a byte that is not UTF-8, and would leave the rest of the line.
    let follows_invalid_byte = |secret: &Found| {
        let line = text.as_bytes()[..secret.range.end].lines().next_back();
        line.is_some_and(|line| line.contains_str("\u{fffd}"))
    };
    if found.iter().any(follows_invalid_byte) {
        return None;
    }
    // If guard finds no secret in a credentials file, it does not know the format.
    let is_understood =
        secret.kind == Kind::Env || secret.kind == Kind::Credentials && !found.is_empty();
    is_understood.then(|| Line::all(&text, &found))
}

/// At least what the program would print. None for a program or an option that guard does not follow.
fn apply(program: &str, args: &[Word], lines: Vec<Line>, input: Input) -> Option<Vec<Line>> {
    match family(program) {
        "grep" | "rg" if is_in("grep egrep fgrep ggrep rg", program) => {
            grep::apply(program, args, lines, input)
        }
        "sed" => sed::apply(args, lines, input),
        "awk" => awk::apply(args, lines),
        "cut" => cut(args, lines),
        "wc" => Some(Vec::new()),
        "tr" => {
            matches!(args, [flag, set] if flag.text == "-d" && matches!(&*set.text, "\\r" | "\r"))
                .then_some(lines)
        }
        "cat" => args
            .iter()
            .all(|it| !it.text.starts_with('-'))
            .then_some(lines),
        "sort" | "head" | "tail" => {
            let cuts_bytes = args
                .iter()
                .any(|it| it.text.starts_with("-c") || it.text.starts_with("--"));
            (!cuts_bytes).then_some(lines)
        }
        _ => None,
    }
}

fn cut(args: &[Word], lines: Vec<Line>) -> Option<Vec<Line>> {
    let options = Options::parse(
        "d|delimiter= f|fields= s|only-delimited z|b|c|complement|other",
        args,
    );
    let delimiter = options.text("delimiter").unwrap_or("\t");
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let number = |text: &str, default| {
            if text.is_empty() {
                Some(default)
            } else {
                text.parse().ok()
            }
        };
        Some(number(first, 1)?..=number(last, usize::MAX)?)
    };
    let wanted: Vec<_> = options
        .text("fields")?
        .split(',')
        .map(range)
        .collect::<Option<_>>()?;
    let cut = |line: Line| {
        let fields = line.split(delimiter);
        if fields.len() == 1 {
            return (!options.has("only-delimited")).then_some(line);
        }
        let kept = (1..)
            .zip(fields)
            .filter(|(number, _)| wanted.iter().any(|it| it.contains(number)));
        Some(Line::joined(kept.map(|(_, field)| field), delimiter))
    };
    (!options.has("other") && delimiter.len() == 1)
        .then(|| lines.into_iter().filter_map(cut).collect())
}
