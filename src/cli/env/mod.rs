//! `guard env`: the chores on a `.env` file, done without showing a secret.

mod edit;
mod run;
mod view;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::model::text;
use crate::model::text_file::{self, Storage};
use crate::platform::disk;
use crate::secrets::content;
use crate::secrets::env_file::{self, EnvFile};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file to work on
    #[arg(short, long, global = true, default_value = ".env")]
    file: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the names, and whether each is set. Only harmless values are shown
    List,
    /// List the names that the file and its template do not share
    Diff,
    /// Change or add a line, after saving the file. With no value, ask for it at the terminal
    Set {
        #[arg(required = true, value_name = "NAME[=VALUE]")]
        settings: Vec<String>,
        /// Give each name 32 random bytes, in hexadecimal
        #[arg(long)]
        generate: bool,
    },
    /// Remove a line, after saving the file
    Unset {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Run a command with the file loaded, and mask the secrets in its output
    Run {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
}

pub fn run(Args { file, command }: Args) -> Result<ExitCode> {
    match command {
        Command::List => view::list(&file)?,
        Command::Diff => view::diff(&file)?,
        Command::Set { settings, generate } => edit::set(&file, &settings, generate)?,
        Command::Unset { names } => edit::unset(&file, &names)?,
        Command::Run { command } => return run::run(&file, &command),
    }
    Ok(ExitCode::SUCCESS)
}

fn shown(path: &Path) -> String {
    text::printable(&path.to_string_lossy())
}

fn read(path: &Path) -> Result<(EnvFile, Storage)> {
    let missing = || format!("there is no {} here: name another with --file", shown(path));
    read_if_present(path)?.with_context(missing)
}

fn read_if_present(path: &Path) -> Result<Option<(EnvFile, Storage)>> {
    let failure = || format!("cannot read {}", shown(path));
    let Some(bytes) = disk::if_present(content::read(path)).with_context(failure)? else {
        return Ok(None);
    };
    let (text, storage) = text_file::decode_to_edit(&bytes);
    ensure!(
        !text.contains('\0'),
        "{}: {}",
        failure(),
        env_file::NOT_TEXT
    );
    let file = EnvFile::parse(text);
    if !file.unread_lines.is_empty() {
        let lines = text::some_of(file.unread_lines.iter().map(usize::to_string));
        eprintln!(
            "guard: {}: skipped what is not NAME=VALUE, on line {lines}",
            shown(path)
        );
    }
    Ok(Some((file, storage)))
}
