//! Programs that run the command in their arguments.

mod containers;
pub mod engines;
mod table;
pub mod unknown;

pub use self::containers::{Container, uses_other_engine};
pub use self::table::Runs;
use self::table::{Env, WRAPPERS, Wrapper};
use super::listed;
use super::options::Options;
use crate::model::word::Word;

/// What a wrapper was asked to run.
pub struct Wrapped<'a> {
    pub wrapper: &'static Wrapper,
    pub args: &'a [Word],
    pub runs: Runs,
    pub folder: Option<&'a str>,
    pub script: Option<&'a str>,
    pub command: &'a [Word],
    pub env_files: Vec<&'a str>,
    /// The command gets another user, or variables that are not in `env_files`.
    pub changes_env: bool,
}

pub fn unwrap<'a>(program: &str, args: &'a [Word]) -> Option<Wrapped<'a>> {
    let mut candidates = WRAPPERS
        .iter()
        .filter(|wrapper| listed(wrapper.programs, program));
    candidates.find_map(|wrapper| wrapper.read(args))
}

impl Wrapper {
    fn read<'a>(&'static self, args: &'a [Word]) -> Option<Wrapped<'a>> {
        let mut wrapped = Wrapped {
            wrapper: self,
            args,
            runs: self.runs,
            folder: None,
            script: None,
            command: args,
            env_files: Vec::new(),
            changes_env: self.env == Env::Other,
        };
        if !self.after.is_empty() {
            let marker = args.iter().position(|arg| listed(self.after, &arg.text))?;
            wrapped.command = &args[marker + 1..];
            let is_asked = self
                .subcommands
                .iter()
                .zip(args)
                .all(|(wanted, arg)| arg.text == *wanted);
            return (is_asked && !wrapped.command.is_empty()).then_some(wrapped);
        }
        // Options may stand before and after each subcommand and operand.
        for position in 0..=self.subcommands.len() + self.operands {
            if let [dash, rest @ ..] = wrapped.command
                && dash.text == "-"
            {
                wrapped.changes_env = true;
                wrapped.command = rest;
            }
            let options = Options::leading(self.options, wrapped.command);
            wrapped.folder = options.text("folder").or(wrapped.folder);
            wrapped.script = options.text("shell-text").or(wrapped.script);
            wrapped
                .env_files
                .extend(options.values("env-file").map(|it| it.text));
            wrapped.changes_env |= options.has_any(&["other-env", "unset"]);
            if options.has("no-shell") {
                wrapped.runs = Runs::Program;
            }
            wrapped.command = options.rest;
            let next = options.rest.first().map(|word| word.text.as_str());
            match self.subcommands.get(position) {
                _ if options.has("inert") || next.is_some_and(|it| listed(self.own, it)) => {
                    return None;
                }
                Some(subcommand) if next != Some(subcommand) => return None,
                None if position == self.subcommands.len() + self.operands => break,
                None if next.is_none() => break,
                _ => wrapped.command = options.rest.get(1..)?,
            }
        }
        if self.env == Env::FromFile && wrapped.env_files.is_empty() {
            wrapped.env_files.push(".env");
        }
        let has_work = !wrapped.command.is_empty() || wrapped.script.is_some();
        (has_work || self.starts_shell).then_some(wrapped)
    }
}
