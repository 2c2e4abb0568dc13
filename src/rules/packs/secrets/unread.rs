//! Which arguments a program does not open: names that it only lists, prose, patterns and keys.

use crate::programs::{self, is_in};
use crate::rules::command::Command;
use crate::rules::paths::target::exists;
use crate::shell::Word;

/// The arguments that the program may open.
pub fn opened<'a>(command: &'a Command) -> impl Iterator<Item = &'a Word> {
    let mut previous = "";
    command.args.iter().filter(move |word| {
        let is_text = introduces_text(command.name, previous)
            || uses_key_unseen(command, previous, word)
            || is_address(command, previous, word)
            || is_dotted_key(command, word);
        // zip's `-x` takes every word up to the next option.
        if (command.name, previous) != ("zip", "-x") || word.text.starts_with('-') {
            previous = &word.text;
        }
        !is_text
    })
}

/// Whether the word is a key that is only signed with, served or mounted.
fn uses_key_unseen(command: &Command, previous: &str, word: &Word) -> bool {
    let has_arg = |list| command.args.iter().any(|word| is_in(list, &word.text));
    let file = word.text.split(':').next().unwrap_or_default();
    let is_key_file = file.ends_with(".pem") || file.ends_with(".key");
    match (command.name, previous) {
        ("openssl", "-in") => {
            is_in("x509 crl", command.verb())
                || has_arg("-noout -pubout -out") && !has_arg("-text /dev/stdout -")
        }
        ("openssl", _) => is_in(
            "-key -signkey -CAkey -inkey -sign -cert -CA -CAfile",
            previous,
        ),
        ("docker" | "podman", "-v" | "--volume") => is_key_file,
        (_, "-K" | "-E" | "-key" | "-cert") => is_key_file,
        _ => false,
    }
}

/// A URL without its scheme, such as `localhost:3000/.env`.
fn is_address(command: &Command, previous: &str, word: &Word) -> bool {
    let host = word.text.split_once('/').map_or("", |(host, _)| host);
    let is_host = host == "localhost"
        || (host.contains(['.', ':'])
            && host.starts_with(char::is_alphanumeric)
            && !host.contains(['@', '='])
            && host != "file:");
    is_host && is_in("curl wget", command.name) && !is_in("-T --upload-file", previous)
}

/// A key, module or host such as `pod.spec.containers.env`, when no file has that name.
fn is_dotted_key(command: &Command, word: &Word) -> bool {
    const TAKE_KEYS: &str = "kubectl oc helm terraform tofu go npm pnpm yarn gcloud az cargo pip \
        pip3 pytest mypy pylint pydoc conda mamba micromamba pyenv defaults redis-cli dig nslookup ping";
    const BUILD_TOOLS: &str = "mvn mvnw gradle gradlew sbt ant java bazel";
    let text = word.text.as_str();
    let key = match text {
        _ if !text.contains('.') || text.contains('=') => return false,
        // A property or a task: `-Dapp.env`, `:app.env`.
        _ if is_in(BUILD_TOOLS, command.name) => {
            let property = text.strip_prefix("-D").or(text.strip_prefix("-P"));
            property.unwrap_or(text).rsplit(':').next().unwrap_or(text)
        }
        _ if is_in(TAKE_KEYS, command.name) => text,
        _ => return false,
    };
    let is_key = key.starts_with(char::is_alphabetic) && !key.contains(['/', ':']);
    let is_absent = |dir: &std::path::PathBuf| !exists(&dir.join(key));
    is_key && command.dir.as_ref().is_some_and(is_absent)
}

pub fn opens_no_operand(command: &Command) -> bool {
    const GIT_ON_NAMES: &str = "check-ignore check-attr ls-files ls-tree status reset clean \
        update-index filter-repo filter-branch branch switch tag push pull fetch merge rebase \
        remote worktree rev-parse sparse-checkout lfs";
    let name = command.name;
    let has_arg = |list| command.args.iter().any(|word| is_in(list, &word.text));
    match name.strip_prefix("git ") {
        Some("rm") => command.has("cached"),
        Some("restore") => command.has("staged") && !command.has("worktree"),
        Some("log" | "shortlog" | "rev-list") => !command.options.has_any(&["patch", "L"]),
        Some("diff" | "show") => {
            has_arg("--name-only --name-status --stat --numstat --shortstat --quiet")
                && !command.args.iter().any(|word| asks_for_patch(&word.text))
                && !command
                    .operands()
                    .iter()
                    .any(|word| word.text.contains(':'))
        }
        Some("add") => command.has("dry-run"),
        Some("cat-file") => has_arg("-e -s -t"),
        Some("config") => !command.has("file"),
        Some(subcommand) => is_in(GIT_ON_NAMES, subcommand),
        None => {
            programs::takes_text(name)
                || programs::reads_only_names(name)
                || is_in("ssh ssh-add ssh-copy-id", name)
                || (name == "ssh-keygen" && !replaces_key(command))
                || (name == "direnv" && is_in("allow deny permit block", command.verb()))
                || (is_in("terraform tofu terragrunt", name) && has_arg("fmt") && !has_arg("-diff"))
                || (name == "rg" && command.has("files"))
                || (name == "gh" && is_in("search label", command.verb()))
                || (is_in("python python3 uv", name) && has_arg("venv virtualenv"))
        }
    }
}

/// Whether `ssh-keygen` makes a new key where one is.
fn replaces_key(command: &Command) -> bool {
    let path = command.options.value("file").zip(command.dir.as_ref());
    command.has("type") && path.is_some_and(|(file, dir)| exists(&dir.join(file.text)))
}

/// Whether what follows this option is prose, a pattern, or a file that only the program reads.
pub fn introduces_text(program: &str, option: &str) -> bool {
    const TEXT: &str = "message title body description comment subject notes search query grep \
        regexp pattern label name jq template format netrc-file identity identityfile \
        dotenv-path watch testnamepattern";
    const HANDED_OVER: &str = "key keyfile key-file key-path cert certfile cert-file certificate \
        kubeconfig userconfig var-file defaults-file defaults-extra-file";
    const TEST_RUNNERS: &str = "jest vitest mocha pytest go npm pnpm yarn bun";
    let name = option
        .trim_start_matches('-')
        .to_ascii_lowercase()
        .replace('_', "-");
    match option {
        "-m" if is_in("python python3 hg svn jj", program) => true,
        _ if program.starts_with("git ") && !option.starts_with("--") && option.ends_with('m') => {
            option.starts_with('-')
        }
        "-i" => is_in("scp sftp mosh", program),
        "-b" | "-B" => program == "gh" || program == "git checkout",
        "-t" | "-k" | "-g" | "-run" if is_in(TEST_RUNNERS, program) => true,
        "-t" | "-q" => program == "gh",
        "-e" | "--env" if is_in("docker podman", program) => true,
        "-p" | "-r" => is_in("sg ast-grep", program),
        "-x" => is_in("zip diff", program),
        "-var-file" | "-backend-config" => true,
        _ if !option.starts_with("--") || option.contains('=') => false,
        _ => {
            // kubectl's `--from-env-file` can print what it read.
            let hands_over = name.contains("env-file") && !name.starts_with("from-")
                || HANDED_OVER.split(' ').any(|end| name.ends_with(end))
                || (program, &*name) == ("twine", "config-file");
            is_in(TEXT, &name) || hands_over || excludes_pattern(name.trim_start_matches("extend-"))
        }
    }
}

/// `--exclude` takes a pattern. `--ignore-case` is a flag, and `--exclude-from` opens its file.
fn excludes_pattern(option: &str) -> bool {
    let (verb, kind) = option.split_once('-').unwrap_or((option, ""));
    is_in("exclude excludes ignore", verb)
        && (kind.is_empty() || is_in("dir file files path pattern glob", kind))
}

/// These bring back the patch that `--stat` would leave out.
fn asks_for_patch(option: &str) -> bool {
    let starts = [
        "-p",
        "-u",
        "-U",
        "--patch",
        "--unified",
        "--binary",
        "--cc",
        "--check",
    ];
    starts.iter().any(|start| option.starts_with(start))
}
