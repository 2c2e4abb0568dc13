//! Reads git's own options and expands aliases, down to the subcommand that runs.

use std::borrow::Cow;
use std::path::PathBuf;

use super::Setup;

use crate::rules::command::Scene;
use crate::rules::options::Value;
use crate::rules::programs::{is_git_builtin, is_in};
use crate::rules::target::{self, Reach, Target, is_known};
use crate::shell::{Invocation, Word};

/// git refuses aliases that loop, so the end of a longer chain does not run.
const MAX_ALIASES: usize = 32;

pub struct GitCall<'a> {
    pub dir: Option<PathBuf>,
    pub setup: Setup,
    pub resolved: Resolved<'a>,
}

pub enum Resolved<'a> {
    /// `name` is such as `git reset`.
    Subcommand { name: String, args: Cow<'a, [Word]> },
    /// A `!` alias with its arguments.
    Shell(String),
    /// It prints help, or guard cannot tell what it runs.
    Nothing,
}

pub fn resolve<'a>(scene: &Scene, run: &Invocation, args: &'a [Word]) -> GitCall<'a> {
    let mut call = GitCall {
        dir: run.dir.clone().filter(|_| !run.remote),
        setup: Setup::default(),
        resolved: Resolved::Nothing,
    };
    let redirects = |name: &str| is_in("GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR", name);
    call.setup.redirected = run.env.iter().any(|(name, _)| redirects(name));
    call.resolved = call.subcommand(scene, Cow::Borrowed(args));
    call.dir.take_if(|_| call.setup.redirected);
    call
}

impl<'a> GitCall<'a> {
    fn subcommand(&mut self, scene: &Scene, mut args: Cow<'a, [Word]>) -> Resolved<'a> {
        for _ in 0..MAX_ALIASES {
            let Some(at) = self.read_options(&args) else {
                break;
            };
            let (name, rest) = (&args[at].text, &args[at + 1..]);
            let Some(alias) = self.alias(scene, name) else {
                if asks_for_help(rest) {
                    break;
                }
                let name = format!("git {name}");
                let args = match args {
                    Cow::Borrowed(args) => Cow::Borrowed(&args[at + 1..]),
                    Cow::Owned(mut args) => Cow::Owned(args.split_off(at + 1)),
                };
                return Resolved::Subcommand { name, args };
            };
            if let Some(body) = alias.strip_prefix('!') {
                return Resolved::Shell(with_arguments(body, rest));
            }
            let words = shlex::split(&alias).unwrap_or_default();
            let words = words.iter().map(|text| target::word(text));
            args = Cow::Owned(words.chain(rest.iter().cloned()).collect());
        }
        Resolved::Nothing
    }

    /// Returns the position of the subcommand.
    fn read_options(&mut self, args: &[Word]) -> Option<usize> {
        const WITH_VALUE: &str =
            "-C -c --git-dir --work-tree --namespace --config-env --attr-source";
        let mut words = args.iter().enumerate();
        loop {
            let (at, word) = words.next()?;
            if !word.text.starts_with('-') {
                return Some(at);
            }
            let (option, value) = match word.text.split_once('=') {
                Some((option, text)) => (option, Value { word, text }),
                None if is_in(WITH_VALUE, &word.text) => (&*word.text, words.next()?.1.into()),
                None if is_in("--help -h --version", &word.text) => return None,
                None => continue,
            };
            match option {
                "-C" => self.change_dir(value.word),
                "-c" => {
                    let (key, value) = value.text.split_once('=').unwrap_or((value.text, "true"));
                    self.setup.config.push((key.to_owned(), value.to_owned()));
                }
                "--git-dir" | "--work-tree" => self.setup.redirected = true,
                _ => {}
            }
        }
    }

    fn change_dir(&mut self, to: &Word) {
        self.dir = match target::locate(to, self.dir.as_deref(), Reach::Content, false) {
            Target::Path(dir) => Some(dir),
            _ => None,
        };
    }

    fn alias(&self, scene: &Scene, name: &str) -> Option<String> {
        if is_git_builtin(name) {
            return None;
        }
        let key = format!("alias.{name}");
        let dir = self.dir.as_ref().unwrap_or(&scene.places.cwd);
        let given = self.setup.given(scene, &key);
        given.or_else(|| scene.facts(dir).config(&key).pop())
    }
}

impl Setup {
    /// A config value from `-c`, or from a `git config` earlier in the call.
    pub(super) fn given(&self, scene: &Scene, key: &str) -> Option<String> {
        let earlier = scene.earlier.borrow();
        let mut settings = earlier.config.iter().chain(&self.config);
        let (_, value) = settings.rfind(|(name, _)| name.eq_ignore_ascii_case(key))?;
        Some(value.clone())
    }
}

/// After a short option, or among other words, `-h` can be a value or an option of its own.
fn asks_for_help(args: &[Word]) -> bool {
    let is_short = |word: &Word| word.text.starts_with('-') && !word.text.starts_with("--");
    match args {
        [first, ..] if first.text == "--help" => true,
        [only] => only.text == "-h",
        [.., before, last] => {
            last.text == "--help" && !is_short(before) && !args.iter().any(|word| word.text == "--")
        }
        [] => false,
    }
}

/// git runs `sh -c 'BODY "$@"' BODY ARGS...`. An argument that is not known stays so.
fn with_arguments(body: &str, args: &[Word]) -> String {
    if args.is_empty() {
        return body.to_owned();
    }
    let quote = |word: &Word| match shlex::try_quote(&word.text) {
        Ok(quoted) if is_known(word) => quoted.into_owned(),
        _ => "\"$ARGUMENT\"".to_owned(),
    };
    let args: Vec<_> = args.iter().map(quote).collect();
    let script = quote(&target::word(&format!("{body} \"$@\"")));
    format!("sh -c {script} git {}", args.join(" "))
}
