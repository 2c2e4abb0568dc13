//! The command line. A subcommand's arguments are next to its output.

mod browse;
mod check;
mod completions;
mod debug_log;
mod diff;
mod doctor;
mod env;
mod hook;
mod install;
mod list;
mod log;
mod question;
mod status;
mod take_back;
mod view;

mod prune;
mod replay;
mod restore;
mod rules;
mod show;
mod snapshot;
pub mod table;

use std::process::ExitCode;

use crate::config::Config;
use crate::model::places::Places;
use crate::snapshot::{SaveContext, watch};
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
    /// Show what is covered here, the last turn, and the vault's size
    Status(status::Args),
    #[command(flatten)]
    TakingBack(crate::programs::guard::TakingBack),
    /// Show what the last turn or one call changed, or all that changed since a moment
    Diff(diff::Args),
    /// Review the turns in the terminal, and take back or keep each hunk, file or turn
    Browse,
    /// Bring back what a snapshot holds. It can be undone
    Restore(restore::Args),
    /// List what each turn did here, a file's versions, or those with some text
    List(list::Args),
    /// Show what a snapshot holds, or print one of its files
    Show(show::Args),
    /// Save the worktree, index, stash and refs now
    Snapshot(snapshot::Args),
    /// Keep a snapshot however old it gets
    Pin(prune::PinArgs),
    /// Remove the snapshots that are past the configured age or size
    Prune(prune::Args),
    /// List, change and use a .env file without seeing its secrets
    Env(env::Args),
    /// Answer an agent's hook payload on stdin
    Hook(hook::Args),
    /// Explain what the hook would do with a command. Exits 0 if it would run
    Check(check::Args),
    /// Count what guard would have denied in your past conversations. Runs nothing
    Replay(replay::Args),
    /// List the built-in rules and your own
    Rules(rules::Args),
    /// Show past denials, overrides and restores
    Log(log::Args),
    /// Hook guard into your agents
    Install(install::Args),
    /// Take guard out of your agents. Snapshots are kept, unless you add --purge
    Uninstall(install::uninstall::Args),
    /// Prove that each hook denies and that a snapshot restores. Exits 1 on a problem
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the manual page, for `man`
    Man,
}

pub fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            for (number, line) in format!("{error:#}").lines().enumerate() {
                let prefix = if number == 0 { "guard: " } else { "" };
                eprintln!("{prefix}{}", crate::model::text::printable(line));
            }
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<ExitCode> {
    debug_log::start();
    if let Some(args) = hook::Args::of_hook_entry() {
        return hook::run(&args);
    }
    match Cli::parse().command {
        Command::Status(args) => status::run(&args),
        Command::TakingBack(request) => take_back::run(request),
        Command::Diff(args) => diff::run(args),
        Command::Browse => browse::run(),
        Command::Restore(args) => restore::run(args),
        Command::List(args) => list::run(args),
        Command::Show(args) => show::run(args),
        Command::Snapshot(args) => snapshot::run(args),
        Command::Pin(args) => prune::pin(args),
        Command::Prune(args) => prune::prune(args),
        Command::Env(args) => env::run(args),
        Command::Hook(args) => hook::run(&args),
        Command::Check(args) => check::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Log(args) => log::run(args),
        Command::Install(args) => install::install(&args),
        Command::Uninstall(args) => install::uninstall::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Completions(args) => completions::run(&args),
        Command::Man => completions::man(),
    }
}

/// As after `guard list | head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io = error.downcast_ref::<std::io::Error>();
    io.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

/// The current places, after recording in the log what an unfinished turn did to the project's databases.
fn places_up_to_date() -> anyhow::Result<Places> {
    let places = Places::here()?;
    let config = Config::load(&places, crate::rules::lookup);
    watch::catch_up(SaveContext::new(&places, &config, &Default::default()));
    Ok(places)
}
