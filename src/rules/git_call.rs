//! Reads git's own options and expands aliases, down to the subcommand that runs.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::context::CallContext;
use super::paths::target::{self, Reach, Target};
use crate::platform::paths::composed;
use crate::programs::{self, is_in};
use crate::shell::{Invocation, Word};

/// git refuses aliases that loop, so the end of a longer chain does not run.
const MAX_ALIASES: usize = 32;

/// What git's own options and environment say.
#[derive(Default)]
pub struct Setup {
    /// From `-c`.
    config: Vec<(String, String)>,
    /// `--git-dir` or the like points git away from its directory.
    pub redirected: bool,
    /// How the path of its directory begins, where only that is known.
    pub dir_start: Option<String>,
}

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

pub fn resolve<'a>(call: &CallContext, run: &Invocation, args: &'a [Word]) -> GitCall<'a> {
    let mut git = GitCall {
        dir: run.dir.clone().filter(|_| !run.is_remote()),
        setup: Setup::default(),
        resolved: Resolved::Nothing,
    };
    let redirects = |name: &str| is_in("GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR", name);
    git.setup.redirected = run.env.iter().any(|(name, _)| redirects(name));
    git.setup.dir_start =
        (run.dir_start.as_ref()).and_then(|it| target::known_start(&Word::literal(it), None));
    git.setup.config.extend(config_from_variables(run));
    git.resolved = git.subcommand(call, Cow::Borrowed(args));
    if git.setup.redirected {
        git.dir = None;
    }
    git
}

/// `GIT_CONFIG_KEY_0` with `GIT_CONFIG_VALUE_0`, and so on.
fn config_from_variables(run: &Invocation) -> impl Iterator<Item = (String, String)> {
    let value = |name: String| Some(run.env.iter().rfind(|it| it.0 == name)?.1.text.clone());
    (0..).map_while(move |n| {
        value(format!("GIT_CONFIG_KEY_{n}")).zip(value(format!("GIT_CONFIG_VALUE_{n}")))
    })
}

impl<'a> GitCall<'a> {
    fn subcommand(&mut self, call: &CallContext, mut args: Cow<'a, [Word]>) -> Resolved<'a> {
        for _ in 0..MAX_ALIASES {
            let Some(at) = self.read_options(&args) else {
                break;
            };
            let (name, rest) = (&args[at].text, &args[at + 1..]);
            let Some(alias) = self.alias(call, name) else {
                if asks_for_help(rest) {
                    break;
                }
                let name = format!("git {name}");
                let args = match args {
                    Cow::Borrowed(args) => Cow::Borrowed(&args[at + 1..]),
                    Cow::Owned(mut args) => Cow::Owned(args.split_off(at + 1)),
                };
                let args = self.precomposed(call, args);
                return Resolved::Subcommand { name, args };
            };
            if let Some(body) = alias.strip_prefix('!') {
                return Resolved::Shell(with_arguments(body, rest));
            }
            let words = shlex::split(&alias).unwrap_or_default();
            let words = words.iter().map(Word::literal);
            args = Cow::Owned(words.chain(rest.iter().cloned()).collect());
        }
        Resolved::Nothing
    }

    /// Under `core.precomposeUnicode` git composes its arguments, names of branches included.
    fn precomposed(&self, call: &CallContext, mut args: Cow<'a, [Word]>) -> Cow<'a, [Word]> {
        let changes =
            |word: &Word| word.is_known() && composed(word.text.as_ref()) != Path::new(&word.text);
        let precomposes = |dir: &PathBuf| match self.setup.given(call, "core.precomposeUnicode") {
            Some(value) => crate::config::is_on(&value),
            None => call.facts(dir).precomposes(),
        };
        if args.iter().any(changes) && self.dir.as_ref().is_some_and(precomposes) {
            for word in args.to_mut().iter_mut().filter(|word| changes(word)) {
                word.text = composed(word.text.as_ref()).display().to_string();
            }
        }
        args
    }

    /// Returns the position of the subcommand.
    fn read_options(&mut self, args: &[Word]) -> Option<usize> {
        let options = programs::git::global_options(args);
        options.values("C").for_each(|to| self.change_dir(to.word));
        for given in options.values("c") {
            let (key, value) = given.text.split_once('=').unwrap_or((given.text, "true"));
            self.setup.config.push((key.to_owned(), value.to_owned()));
        }
        self.setup.redirected |= options.has("work-tree");
        let runs = !options.has("help") && !options.rest.is_empty();
        runs.then(|| args.len() - options.rest.len())
    }

    fn change_dir(&mut self, to: &Word) {
        (self.dir, self.setup.dir_start) =
            match target::locate(to, self.dir.as_deref(), Reach::Content, false) {
                Target::Path(dir) => (Some(dir), None),
                Target::Unknown { prefix, .. } => (None, prefix),
                _ => (None, None),
            };
    }

    fn alias(&self, call: &CallContext, name: &str) -> Option<String> {
        if programs::git::is_builtin(name) {
            return None;
        }
        let dir = self.dir.as_ref().unwrap_or(&call.places.cwd);
        let keys = [format!("alias.{name}.command"), format!("alias.{name}")];
        let given = keys.iter().find_map(|key| self.setup.given(call, key));
        given.or_else(|| {
            keys.iter()
                .find_map(|key| call.facts(dir).config(key).pop())
        })
    }
}

impl Setup {
    /// A config value from `-c`, or from a `git config` earlier in the call.
    pub fn given(&self, call: &CallContext, key: &str) -> Option<String> {
        self.all_given(call, key).pop()
    }

    pub fn all_given(&self, call: &CallContext, key: &str) -> Vec<String> {
        let steps = call.steps.borrow();
        let settings = steps.config.iter().chain(&self.config);
        let matching = settings.filter(|(name, _)| name.eq_ignore_ascii_case(key));
        matching.map(|(_, value)| value.clone()).collect()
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
        Ok(quoted) if word.is_known() => quoted.into_owned(),
        _ => "\"$ARGUMENT\"".to_owned(),
    };
    let args: Vec<_> = args.iter().map(quote).collect();
    let script = quote(&Word::literal(format!("{body} \"$@\"")));
    format!("sh -c {script} git {}", args.join(" "))
}
