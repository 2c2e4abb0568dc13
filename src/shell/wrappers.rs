//! Programs that run the command in their arguments.

use super::Word;
use super::command::{Site, command_line, joined};
use super::options::{Options, listed};
use super::state::State;
use super::syntax::is_name;
use super::walk::Walker;

/// Each list holds names with spaces between.
#[derive(Clone, Copy)]
pub struct Wrapper {
    programs: &'static str,
    /// The words after the program that make it a wrapper, as the `run` of `uv run`.
    subcommands: &'static [&'static str],
    /// Options that take a value, besides those below.
    valued: &'static str,
    /// How many operands come before the command, as the duration of `timeout`.
    operands: usize,
    /// Options whose value is the folder to run in.
    folder: &'static str,
    /// Options whose value is shell text to run.
    script: &'static str,
    /// Options with which it runs nothing.
    inert: &'static str,
    runs: Runs,
    remote: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Runs {
    Program,
    /// It may also be a builtin, which acts on the calling shell.
    InThisShell,
    /// The words are joined, and a shell parses them.
    Text,
}

const PLAIN: Wrapper = Wrapper {
    programs: "",
    subcommands: &[],
    valued: "",
    operands: 0,
    folder: "",
    script: "",
    inert: "",
    runs: Runs::Program,
    remote: false,
};
const CONTAINER: Wrapper = Wrapper {
    valued: "-e --env --env-file -u --user -w --workdir -f --file -p --project-name --profile -H --host --context --index",
    operands: 1,
    remote: true,
    ..PLAIN
};

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    Wrapper { programs: "nohup setsid busybox toybox chronic unbuffer fakeroot torsocks proxychains valgrind coproc", ..PLAIN },
    Wrapper { programs: "command builtin noglob nocorrect", inert: "-v -V", runs: Runs::InThisShell, ..PLAIN },
    Wrapper { programs: "exec", valued: "-a", ..PLAIN },
    Wrapper { programs: "sudo", valued: "-u --user -g --group -h --host -p --prompt -C -r -t -T -U -R", folder: "-D --chdir", inert: "-l --list -v -e --edit", ..PLAIN },
    Wrapper { programs: "doas pkexec run0", valued: "-u --user -C", ..PLAIN },
    Wrapper { programs: "su runuser", valued: "-s --shell -g --group -u --user", script: "-c --command", operands: 1, ..PLAIN },
    Wrapper { programs: "env genv", valued: "-u --unset -P", folder: "-C --chdir", script: "-S --split-string", ..PLAIN },
    Wrapper { programs: "timeout gtimeout", valued: "-s --signal -k --kill-after", operands: 1, ..PLAIN },
    Wrapper { programs: "nice ionice", valued: "-n --adjustment -c --class --classdata", ..PLAIN },
    Wrapper { programs: "taskset chrt", operands: 1, ..PLAIN },
    Wrapper { programs: "time gtime", valued: "-f --format -o --output", ..PLAIN },
    Wrapper { programs: "stdbuf", valued: "-i -o -e --input --output --error", ..PLAIN },
    Wrapper { programs: "caffeinate", valued: "-t -w", ..PLAIN },
    Wrapper { programs: "strace ltrace", valued: "-o -e -p -s -u -E", ..PLAIN },
    Wrapper { programs: "xvfb-run", valued: "-n -s -e -f -p -w", ..PLAIN },
    Wrapper { programs: "flock", valued: "-w --wait --timeout -E --conflict-exit-code", script: "-c --command", operands: 1, ..PLAIN },
    Wrapper { programs: "script", script: "-c --command", operands: 1, ..PLAIN },
    Wrapper { programs: "watch", valued: "-n --interval", runs: Runs::Text, ..PLAIN },
    Wrapper { programs: "npx bunx pnpx", valued: "-p --package", script: "-c --call", ..PLAIN },
    Wrapper { programs: "npm pnpm yarn bundle", subcommands: &["exec"], valued: "-p --package -w --workspace --filter", folder: "-C --dir --prefix --cwd", script: "-c --call", ..PLAIN },
    Wrapper { programs: "pnpm yarn", subcommands: &["dlx"], valued: "-p --package", ..PLAIN },
    Wrapper { programs: "uv poetry pipenv pdm hatch rye pixi conda mamba micromamba", subcommands: &["run"], valued: "--with -p --python --project --package --extra --group --env-file -n --name --prefix -e", folder: "--directory --cwd", ..PLAIN },
    Wrapper { programs: "direnv", subcommands: &["exec"], operands: 1, ..PLAIN },
    Wrapper { programs: "asdf rbenv pyenv", subcommands: &["exec"], ..PLAIN },
    Wrapper { programs: "nix-shell", valued: "-p -A -I", script: "--run --command", operands: 1, ..PLAIN },
    Wrapper { programs: "ssh", valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", operands: 1, runs: Runs::Text, remote: true, ..PLAIN },
    Wrapper { programs: "sshpass", valued: "-p -f -d -P", ..PLAIN },
    Wrapper { programs: "docker podman nerdctl docker-compose", subcommands: &["exec"], ..CONTAINER },
    Wrapper { programs: "docker podman", subcommands: &["compose", "exec"], ..CONTAINER },
    Wrapper { programs: "docker podman", subcommands: &["container", "exec"], ..CONTAINER },
    Wrapper { programs: "kubectl oc", subcommands: &["exec"], valued: "-n --namespace -c --container --context --kubeconfig", ..CONTAINER },
];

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
                None if wrapped.script.is_some() => break,
                _ => wrapped.command = options.operands.get(1..)?,
            }
        }
        let has_work = !wrapped.command.is_empty() || wrapped.script.is_some();
        (has_work || self.remote).then_some(wrapped)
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
            None if wrapper.runs != Runs::Text => None,
            None if wrapped.command.is_empty() => Some("sh".to_owned()),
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
