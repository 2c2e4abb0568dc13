//! Programs that run the command in their arguments.

mod containers;
mod table;

pub use self::containers::Container;
use self::table::{Runs, WRAPPERS, Wrapper};
use super::Word;
use super::command::{Site, command_line, joined};
use super::options::{Options, listed};
use super::state::State;
use super::syntax::is_name;
use super::walk::Walker;

/// What a wrapper was asked to run.
pub struct Wrapped<'a> {
    wrapper: &'static Wrapper,
    folder: Option<&'a str>,
    script: Option<&'a str>,
    command: &'a [Word],
}

pub fn unwrap<'a>(program: &str, args: &'a [Word]) -> Option<Wrapped<'a>> {
    let mut candidates = WRAPPERS
        .iter()
        .filter(|wrapper| listed(wrapper.programs, program));
    candidates.find_map(|wrapper| wrapper.read(args))
}

impl Wrapper {
    fn read<'a>(&'static self, args: &'a [Word]) -> Option<Wrapped<'a>> {
        let valued = [self.valued, self.folder, self.script].join(" ");
        let mut wrapped = Wrapped {
            wrapper: self,
            folder: None,
            script: None,
            command: args,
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
                wrapped.command = rest;
            }
            let options = Options::parse(wrapped.command, &valued);
            wrapped.folder = options.value(self.folder).or(wrapped.folder);
            wrapped.script = options.value(self.script).or(wrapped.script);
            wrapped.command = options.operands;
            let next = options.operands.first().map(|word| word.text.as_str());
            match self.subcommands.get(position) {
                _ if options.has(self.inert) => return None,
                Some(subcommand) if next != Some(subcommand) => return None,
                None if position == self.subcommands.len() + self.operands => break,
                None if next.is_none() => break,
                _ => wrapped.command = options.operands.get(1..)?,
            }
        }
        let has_work = !wrapped.command.is_empty() || wrapped.script.is_some();
        (has_work || self.starts_shell).then_some(wrapped)
    }
}

impl Walker {
    pub fn run_wrapped(&mut self, wrapped: &Wrapped, site: &mut Site, state: State) -> Vec<State> {
        let wrapper = wrapped.wrapper;
        if wrapper.runs == Runs::InThisShell {
            return self.run_program(wrapped.command, site, state);
        }
        let text = match wrapped.script {
            Some(script) => Some(format!("{script} {}", command_line(wrapped.command))),
            None if wrapped.command.is_empty() => Some("sh".to_owned()),
            None if wrapper.runs != Runs::Text => None,
            None => Some(joined(wrapped.command)),
        };
        // The redirections belong to this machine and this folder.
        if text.is_some()
            || wrapper.remote
            || (wrapped.folder.is_some() && !site.redirects.is_empty())
        {
            self.record_site(site, &state);
        }
        vec![self.in_subshell(state, |walker, mut state| {
            if wrapper.remote {
                state = state.on_another_machine();
            }
            if let Some(folder) = wrapped.folder {
                state = state.in_folder(folder);
            }
            if let Some(text) = text {
                return walker.run_text(&text, state.in_new_shell());
            }
            let mut command = wrapped.command;
            while let [first, rest @ ..] = command
                && let Some((name, value)) =
                    first.text.split_once('=').filter(|(name, _)| is_name(name))
            {
                state.export(name, vec![value.to_owned()]);
                command = rest;
            }
            walker.run_program(command, site, state)
        })]
    }
}
