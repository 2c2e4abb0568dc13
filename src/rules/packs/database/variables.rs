//! The variables that a command gets, as far as guard can be sure of them.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use crate::model::places::resolve;
use crate::model::text_file;
use crate::model::word::Word;
use crate::programs::options::{Options, Value};
use crate::rules::command::Command;
use crate::rules::forms::Tool;
use crate::secrets::env_file::EnvFile;
use crate::secrets::{content, has_env_format};

/// Stands for text that is not known. What is around it may still show a test database's name.
pub const UNKNOWN: &str = "…";

const ENVIRONMENT_UNSURE: &str = "its user or variables may not be those that guard sees";

/// Why guard is not sure which database a command means.
pub type Doubt = String;

/// How a tool loads `.env` files. Unless it overrides, the real environment wins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    FirstWins,
    InSomeOrder,
    Overriding,
    /// Nothing shows that it loads them, but what starts it may.
    Perhaps,
}

pub struct EnvFiles {
    pub paths: Vec<PathBuf>,
    pub loading: Loading,
}

impl EnvFiles {
    pub fn new(folder: &Path, names: &[&str], loading: Loading) -> Self {
        let paths = names.iter().map(|name| folder.join(name)).collect();
        Self { paths, loading }
    }
}

/// Looks values up for one tool, and remembers the first that was in doubt.
pub struct Lookup<'a> {
    pub command: &'a Command<'a>,
    pub tool: Tool<'a>,
    pub options: Options<'a>,
    doubt: RefCell<Option<Doubt>>,
}

impl<'a> Lookup<'a> {
    pub fn new(command: &'a Command<'a>, tool: Tool<'a>, syntax: &'static str) -> Self {
        Self {
            command,
            tool,
            options: Options::parse(syntax, tool.args),
            doubt: RefCell::default(),
        }
    }

    /// Notes a doubt, and returns [`UNKNOWN`].
    pub fn doubt(&self, doubt: impl Into<Doubt>) -> String {
        self.doubt.borrow_mut().get_or_insert_with(|| doubt.into());
        UNKNOWN.to_owned()
    }

    /// What a file says now is not what it will say if an earlier step of the call writes it.
    pub fn note_if_rewritten(&self, path: &Path) {
        let call = self.command.call;
        let may_be_set = has_env_format(path)
            && ["guard env set", "guard env unset"]
                .iter()
                .any(|it| call.text.contains(it));
        if may_be_set || call.steps.borrow().written.around(&resolve(path)).is_some() {
            let name = path.file_name().unwrap_or_default().display();
            self.doubt(format!(
                "an earlier step may change {name}: run that by itself"
            ));
        }
    }

    pub fn first_doubt(&self) -> Option<Doubt> {
        self.doubt.borrow().clone()
    }

    pub fn dir(&self) -> Result<&'a Path, Doubt> {
        let dir = self.command.dir.as_deref();
        dir.ok_or_else(|| "the folder that it runs in is not known".to_owned())
    }

    pub fn option(&self, name: &str) -> Option<String> {
        self.options.value(name).map(|value| self.value(value))
    }

    pub fn operand(&self, at: usize) -> Option<String> {
        self.options.operands.get(at).map(|word| self.text(word))
    }

    fn value(&self, value: Value) -> String {
        self.text(&value.to_word())
    }

    /// The word, with the variables that the shell analysis could not know.
    pub fn text(&self, word: &Word) -> String {
        if word.is_known() {
            return word.text.clone();
        }
        let unknown = || self.doubt("a part of its address is not known: spell it out");
        let (mut text, mut rest) = (String::new(), word.text.as_str());
        if !rest.contains('$') || rest.contains(UNKNOWN) || rest.contains('`') {
            return unknown();
        }
        while let Some((before, after)) = rest.split_once('$') {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let reference;
            (reference, rest) = match after.chars().next() {
                Some('{') => after[1..].split_once('}').unwrap_or((after, "")),
                Some('(') => ("", after.rsplit_once(')').map_or("", |(_, rest)| rest)),
                _ => after.split_at(after.find(|c| !is_name(c)).unwrap_or(after.len())),
            };
            let (name, default) = match reference.split_once(":-") {
                Some((name, default)) => (name, Some(default).filter(|it| !it.contains('$'))),
                None => (reference, None),
            };
            let value = (!name.is_empty() && name.chars().all(is_name)).then(|| {
                let value = self
                    .inherited(name, false)
                    .filter(|value| !value.is_empty());
                let value = value.or(default.map(str::to_owned));
                value.unwrap_or_else(|| {
                    self.doubt(format!("guard does not see a value for ${name}"))
                })
            });
            text = text + before + &value.unwrap_or_else(unknown);
        }
        text + rest
    }

    /// A variable of the tool's real environment.
    pub fn variable(&self, name: &str) -> Option<String> {
        let run = self.command.run;
        if let Some(wrapper) = self.tool.wrapper {
            return Some(self.doubt(format!("{wrapper} may set its variables")));
        }
        let Some((_, word)) = run.env.iter().rfind(|(it, _)| it == name) else {
            return self.inherited(name, true);
        };
        let value = self.text(word);
        let is_prefix = run.source.contains(&format!("{name}="));
        if !is_prefix && self.loaded(name, true).iter().any(|it| *it != value) {
            return Some(self.doubt(format!("{name} is both set and loaded from a file")));
        }
        if run.env_unsure {
            self.doubt(ENVIRONMENT_UNSURE);
        }
        Some(value)
    }

    /// A variable that the command does not set by name, as the tool or else its shell has it.
    fn inherited(&self, name: &str, is_for_tool: bool) -> Option<String> {
        let run = self.command.run;
        // What the container sets, it sets for guard's own client there too.
        if is_for_tool && run.location.exec().is_some() && !run.env_unsure {
            return None;
        }
        if run.is_remote() || run.env_unsure {
            return Some(self.doubt(ENVIRONMENT_UNSURE));
        }
        let mut values = self.loaded(name, is_for_tool);
        values.extend(std::env::var(name).ok());
        values.dedup();
        match values.len() {
            0 | 1 => values.pop(),
            _ => Some(self.doubt(format!("{name} has more than one value"))),
        }
    }

    /// Its values in the files that the command loads before the tool starts.
    fn loaded(&self, name: &str, is_for_tool: bool) -> Vec<String> {
        let run = self.command.run;
        let in_file = |path: &PathBuf| {
            let value = self.in_file(path, name, |other| std::env::var(other).ok())?;
            let is_exported = || {
                let text = text_file::read(path).unwrap_or_default();
                text.contains(&format!("export {name}="))
            };
            Some(
                if is_for_tool && run.env_files_stay_in_shell && !is_exported() {
                    self.doubt(format!("{name} is loaded, but may not be exported"))
                } else {
                    value
                },
            )
        };
        run.env_files.iter().filter_map(in_file).collect()
    }

    /// A variable as the tool's config sees it. With a fallback, a file that may not be loaded
    /// leaves two values possible.
    pub fn setting(&self, name: &str, files: &EnvFiles, has_fallback: bool) -> Option<String> {
        let real = self.variable(name);
        if real.is_some() && files.loading != Loading::Overriding {
            return real;
        }
        let in_files = files
            .paths
            .iter()
            .filter_map(|path| self.in_file(path, name, |it| self.variable(it)));
        let mut values: Vec<_> = real.into_iter().chain(in_files).collect();
        values.dedup();
        match (&values[..], files.loading) {
            ([], _) => None,
            (_, Loading::Perhaps) if has_fallback => {
                Some(self.doubt(format!("{name} is in a .env file that may not be loaded")))
            }
            ([_], _) | (_, Loading::FirstWins) => values.into_iter().next(),
            _ => Some(self.doubt(format!("{name} has more than one value in the .env files"))),
        }
    }

    fn in_file(
        &self,
        path: &Path,
        name: &str,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        self.note_if_rewritten(path);
        let file = match content::read(path) {
            Ok(bytes) => EnvFile::from_bytes(&bytes),
            Err(_) if !path.exists() || path.is_dir() => return None,
            Err(error) => return Some(self.doubt(format!("{}: {error}", path.display()))),
        };
        let written = file.get(name)?;
        if written.contains("$(") || written.starts_with("encrypted:") {
            return Some(self.doubt(format!("{name} is worked out when it is loaded")));
        }
        let environment = |other: &str| {
            let is_used = other != name && written.contains(other);
            is_used.then(|| environment(other))?
        };
        file.load(environment).remove(name)
    }
}
