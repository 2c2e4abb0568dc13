//! The known wrappers, and how each finds its command.

/// Each list holds names with spaces between.
#[derive(Clone, Copy)]
pub struct Wrapper {
    pub programs: &'static str,
    /// The words after the program that make it a wrapper, as the `run` of `uv run`.
    pub subcommands: &'static [&'static str],
    /// Options that take a value, besides those below.
    pub valued: &'static str,
    /// How many operands come before the command, as the duration of `timeout`.
    pub operands: usize,
    /// Options whose value is the folder to run in.
    pub folder: &'static str,
    /// Options whose value is shell text to run.
    pub script: &'static str,
    /// Options with which it runs nothing.
    pub inert: &'static str,
    /// Words that must stand before the command, when what comes earlier is not understood.
    pub after: &'static str,
    /// Given no command, it starts a shell on its input.
    pub starts_shell: bool,
    pub runs: Runs,
    pub remote: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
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
    after: "",
    starts_shell: false,
    runs: Runs::Program,
    remote: false,
};
const CONTAINER: Wrapper = Wrapper {
    valued: "-e --env --env-file -u --user -w --workdir -f --file -p --project-name --profile -H --host --context --index",
    operands: 1,
    remote: true,
    ..PLAIN
};
const REMOTE_SHELL: Wrapper = Wrapper {
    starts_shell: true,
    runs: Runs::Text,
    remote: true,
    ..PLAIN
};

#[rustfmt::skip]
pub const WRAPPERS: &[Wrapper] = &[
    Wrapper { programs: "nohup setsid busybox toybox chronic unbuffer fakeroot torsocks proxychains valgrind coproc", ..PLAIN },
    Wrapper { programs: "command builtin noglob nocorrect", inert: "-v -V", runs: Runs::InThisShell, ..PLAIN },
    Wrapper { programs: "exec", valued: "-a", ..PLAIN },
    Wrapper { programs: "sudo", valued: "-u --user -g --group -h --host -p --prompt -C -r -t -T -U -R", folder: "-D --chdir", inert: "-l --list -v -e --edit", starts_shell: true, ..PLAIN },
    Wrapper { programs: "doas pkexec run0 runuser", valued: "-u --user -C", ..PLAIN },
    Wrapper { programs: "su runuser", valued: "-s --shell -g --group", script: "-c --command", inert: "-u --user", operands: 1, starts_shell: true, ..PLAIN },
    Wrapper { programs: "env genv", valued: "-u --unset -P", folder: "-C --chdir", script: "-S --split-string", ..PLAIN },
    Wrapper { programs: "timeout gtimeout", valued: "-s --signal -k --kill-after", operands: 1, ..PLAIN },
    Wrapper { programs: "nice ionice", valued: "-n --adjustment -c --class --classdata", ..PLAIN },
    Wrapper { programs: "taskset chrt gosu su-exec", operands: 1, ..PLAIN },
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
    Wrapper { programs: "mise aws-vault", subcommands: &["exec"], after: "--", ..PLAIN },
    Wrapper { programs: "mise", subcommands: &["x"], after: "--", ..PLAIN },
    Wrapper { programs: "op doppler infisical dotenvx devbox", subcommands: &["run"], after: "--", ..PLAIN },
    Wrapper { programs: "dotenv dotenv-cli", after: "--", ..PLAIN },
    Wrapper { programs: "env-cmd", valued: "-f --file -e --environments -r --rc-file", ..PLAIN },
    Wrapper { programs: "nix", after: "-c --command", ..PLAIN },
    Wrapper { programs: "wsl", valued: "-d --distribution -u --user", folder: "--cd", ..PLAIN },
    Wrapper { programs: "nix-shell", valued: "-p -A -I", script: "--run --command", operands: 1, ..PLAIN },
    Wrapper { programs: "ssh", valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", operands: 1, starts_shell: true, runs: Runs::Text, remote: true, ..PLAIN },
    Wrapper { programs: "vagrant", subcommands: &["ssh"], after: "-c --command", runs: Runs::Text, remote: true, ..PLAIN },
    Wrapper { programs: "gcloud", subcommands: &["compute", "ssh"], after: "--command", runs: Runs::Text, remote: true, ..PLAIN },
    Wrapper { programs: "heroku", subcommands: &["run"], valued: "-a --app -r --remote -s --size -e --env --type", ..REMOTE_SHELL },
    Wrapper { programs: "fly flyctl", subcommands: &["ssh", "console"], valued: "-a --app -c --config -u --user -r --region -g --process-group --machine", script: "-C --command", ..REMOTE_SHELL },
    Wrapper { programs: "adb", subcommands: &["shell"], valued: "-s -H -P", ..REMOTE_SHELL },
    Wrapper { programs: "minikube colima railway", subcommands: &["ssh"], valued: "-p --profile -n --node -s --service -e --environment", ..REMOTE_SHELL },
    Wrapper { programs: "ansible", valued: "-m --module-name -i --inventory -u --user -l --limit -e --extra-vars -f --forks --become-user --private-key", script: "-a --args", inert: "-C --check", operands: 1, remote: true, ..PLAIN },
    Wrapper { programs: "lxc incus multipass", subcommands: &["exec"], valued: "--env --user --group --cwd --project -d --working-directory", ..CONTAINER },
    Wrapper { programs: "limactl", subcommands: &["shell"], ..CONTAINER },
    Wrapper { programs: "kubectl oc", after: "--", ..CONTAINER },
    Wrapper { programs: "cross-env", ..PLAIN },
    Wrapper { programs: "sshpass", valued: "-p -f -d -P", ..PLAIN },
    Wrapper { programs: "docker podman nerdctl docker-compose podman-compose", subcommands: &["exec"], ..CONTAINER },
    Wrapper { programs: "docker podman", subcommands: &["compose", "exec"], ..CONTAINER },
    Wrapper { programs: "docker podman", subcommands: &["container", "exec"], ..CONTAINER },
    Wrapper { programs: "kubectl oc", subcommands: &["exec"], valued: "-n --namespace -c --container --context --kubeconfig", ..CONTAINER },
];
