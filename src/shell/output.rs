//! What the few programs whose output can be known would print.

use std::path::Path;
use std::rc::Rc;

use super::command::{joined, texts};
use super::holes::{Hole, UNKNOWN, is_known};
use super::launchers::generated_command;
use super::options::Options;
use super::state::State;
use super::walk::Walker;
use super::{Word, escapes};
use crate::places::worktree_of;

impl Walker {
    /// Applies what a program does to the output and to the files that later commands rely on.
    pub fn finish(&mut self, program: &str, args: &[Word], mut state: State) -> State {
        match program {
            "mkdir" => self.make_folders(args, &state),
            "tee" => self.tee(args, &state),
            _ => {}
        }
        if state.stdout.is_some() {
            let text = self.printed_by(program, args, &state);
            self.print(text.as_deref(), &mut state);
        }
        state.ending(
            matches!(program, "echo" | "printf" | "mkdir" | "mktemp" | "pwd").then_some(true),
        )
    }

    /// With None, it prints something unknown.
    pub fn print(&mut self, text: Option<&str>, state: &mut State) {
        let unknown = format!("{UNKNOWN}\n");
        if let Some(output) = &mut state.stdout
            && (text.is_some() || !output.ends_with(&unknown))
        {
            let text = text.unwrap_or(&unknown);
            if self.budget.spend(text.len() + output.len() / 16) {
                Rc::make_mut(output).push_str(text);
            }
        }
    }

    fn printed_by(&mut self, program: &str, args: &[Word], state: &State) -> Option<String> {
        let line = match (program, &texts(args)[..]) {
            ("echo", _) => return Some(echo(args)),
            ("printf", ["--", format, values @ ..] | [format, values @ ..]) => {
                let size = format.len().saturating_mul(values.len());
                return self.budget.spend(size).then(|| printf(format, values))?;
            }
            ("cat", []) | ("tee", _) => return state.stdin.as_deref().cloned(),
            ("cat", files) => {
                let contents: Vec<_> = files
                    .iter()
                    .map(|file| self.content_of(file, state))
                    .collect::<Option<_>>()?;
                let size = contents.iter().map(|content| content.len()).sum();
                return self
                    .budget
                    .spend(size)
                    .then(|| contents.iter().map(|content| content.as_str()).collect());
            }
            ("mkdir" | "chmod" | "touch" | "sleep", _) => return Some(String::new()),
            ("sort" | "uniq" | "head" | "tail" | "tac" | "grep", _) => {
                return self.filtered(program, args, state);
            }
            ("sed" | "awk", [.., script]) => generated_command(program, script)?,
            ("pwd", _) => self.holes.name(state.dir.as_ref()?.as_os_str()),
            ("git", ["rev-parse", "--show-toplevel"]) => {
                self.holes.name(worktree_of(state.dir.as_ref()?)?)
            }
            ("git", ["ls-files", ..]) => some_path(),
            ("git", ["diff", options @ ..]) if options.contains(&"--name-only") => some_path(),
            ("ls", _) => listed_as_named(args, state)?,
            ("mktemp", _) => self.make_temporary(args, state)?,
            ("which", [name]) | ("command" | "type", ["-v" | "-p" | "-P", name]) => {
                format!("{UNKNOWN}/{name}")
            }
            ("realpath", [path]) | ("readlink", ["-f", path]) => {
                self.holes.name(crate::places::resolve(&state.path(path)?))
            }
            ("basename", [path]) if is_known(path) => {
                Path::new(path).file_name()?.to_str()?.to_owned()
            }
            ("dirname", [path]) if is_known(path) => match Path::new(path).parent()?.to_str()? {
                "" => ".".to_owned(),
                parent => parent.to_owned(),
            },
            _ => return None,
        };
        Some(line + "\n")
    }

    /// Some of what a `find` selected is still within what it selected, and some paths are paths.
    fn filtered(&self, program: &str, args: &[Word], state: &State) -> Option<String> {
        let input = state.stdin.as_deref()?;
        let options = Options::parse(args, "-n -k -t");
        let rewrites = options.has("-c -o -l -L -r -R -e -f --only-matching") && program != "sort";
        let reads_files = options.operands.len() > usize::from(program == "grep");
        let is_found = matches!(self.holes.only(input.trim_end()), Some(Hole::Found(_)));
        match () {
            () if rewrites || reads_files => None,
            () if is_found || input.trim_end() == some_path() => Some(input.clone()),
            // Any of the lines may be left, and a shell may be about to run them.
            () => input.contains(' ').then(|| format!("{UNKNOWN}\n{input}")),
        }
    }

    /// Whether it exists now, or will by this point of the command.
    pub fn is_folder(&self, path: &Path) -> bool {
        self.made_folders.contains(path) || path.is_dir()
    }

    fn make_folders(&mut self, args: &[Word], state: &State) {
        let options = Options::parse(args, "-m --mode");
        // An absolute path that is known only in part is the same folder when it is written again.
        let path = |word: &Word| {
            let is_absolute = word.text.starts_with('/') && !state.remote;
            state
                .path(&word.text)
                .or_else(|| is_absolute.then(|| word.text.clone().into()))
        };
        for folder in options.operands.iter().filter_map(path) {
            let size = folder.as_os_str().len() * folder.components().count();
            if (options.has("-p --parents")
                || folder.parent().is_some_and(|parent| self.is_folder(parent)))
                && self.budget.can_spare(size)
            {
                self.made_folders
                    .extend(folder.ancestors().map(Path::to_owned));
            }
        }
    }

    fn tee(&mut self, args: &[Word], state: &State) {
        let files = Options::parse(args, "").operands;
        for file in files.iter().filter_map(|word| state.path(&word.text)) {
            match &state.stdin {
                Some(input) => self.files.insert(file, input.clone()),
                None => self.files.remove(&file),
            };
        }
    }

    /// A made-up name in the folder that `mktemp` would use.
    pub fn make_temporary(&mut self, args: &[Word], state: &State) -> Option<String> {
        let options = Options::parse(args, "-p --suffix");
        let template = options.operands.first().map(|word| word.text.as_str());
        let in_temporary = template.is_none() || options.has("-t --tmpdir");

        let folder = options
            .value("-p --tmpdir")
            .or(in_temporary.then_some(state.temporary_folder()));
        self.made_up_names += 1;
        let name = format!(
            "{}XXXXXX{}",
            template.unwrap_or("tmp.").trim_end_matches('X'),
            self.made_up_names
        );
        let path = folder.map_or(name.clone(), |folder| {
            format!("{}/{name}", folder.trim_end_matches('/'))
        });
        self.made_folders.extend(state.path(&path));
        Some(path)
    }
}

/// Unknown, but sure to be a relative path and not, say, a branch.
fn some_path() -> String {
    format!("./{UNKNOWN}")
}

/// What `ls` prints when it only repeats its operands.
fn listed_as_named(args: &[Word], state: &State) -> Option<String> {
    let names = Options::parse(args, "").operands;
    let flags = joined(&args[..args.len() - names.len()]);
    let is_repeated = |name: &Word| {
        flags.contains('d') || state.path(&name.text).is_some_and(|path| path.is_file())
    };
    let is_plain = flags.chars().all(|flag| " -1aAdrt".contains(flag));
    (is_plain && !names.is_empty() && names.iter().all(is_repeated))
        .then(|| texts(names).join("\n"))
}

fn echo(args: &[Word]) -> String {
    let is_flags = |word: &&Word| {
        word.text.strip_prefix('-').is_some_and(|flags| {
            !flags.is_empty() && flags.chars().all(|flag| "neE".contains(flag))
        })
    };
    let (flags, words) = args.split_at(args.iter().take_while(is_flags).count());
    let flags = joined(flags);
    let text = joined(words) + if flags.contains('n') { "" } else { "\n" };
    if flags.contains('e') {
        escapes::decode(&text)
    } else {
        text
    }
}

/// None for a format with anything but plain conversions.
fn printf(format: &str, values: &[&str]) -> Option<String> {
    let format = escapes::decode(format);
    let mut values = values.iter().copied();
    let mut text = String::new();
    loop {
        let waiting = values.len();
        let mut chars = format.chars();
        while let Some(c) = chars.next() {
            if c != '%' {
                text.push(c);
                continue;
            }
            match chars.next()? {
                '%' => text.push('%'),
                's' | 'd' => text.push_str(values.next().unwrap_or_default()),
                'b' => text.push_str(&escapes::decode(values.next().unwrap_or_default())),
                'q' => text.push_str(&escapes::quote(values.next().unwrap_or_default())),
                _ => return None,
            }
        }
        if values.len() == 0 || values.len() == waiting {
            return Some(text);
        }
    }
}
