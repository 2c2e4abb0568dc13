//! The command line. Each subcommand's arguments and output are in a file of its own.

mod hook;
pub mod table;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Denies a coding agent's destructive commands, and snapshots your work before an override.
#[derive(Debug, Parser)]
#[command(name = "guard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Answer an agent's hook payload on stdin
    Hook(hook::Args),
}

pub fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            for (number, line) in format!("{error:#}").lines().enumerate() {
                let prefix = if number == 0 { "guard: " } else { "" };
                eprintln!("{prefix}{}", crate::text::printable(line));
            }
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<ExitCode> {
    if let Some(args) = hook::Args::of_hook_entry() {
        return hook::run(&args);
    }
    match Cli::parse().command {
        Command::Hook(args) => hook::run(&args),
    }
}

/// As after `guard list | head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io = error.downcast_ref::<std::io::Error>();
    io.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
