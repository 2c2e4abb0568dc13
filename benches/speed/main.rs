//! Times whole guard processes, interleaved with their baselines, and prints a Markdown table.
//!
//! `cargo bench` runs every row. `cargo bench -- --help` lists the options.

mod calls;
mod compare;
mod launcher;
mod repository;
mod vault;
mod world;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

use compare::Bench;
use launcher::Launcher;

#[derive(Debug, Parser)]
#[command(name = "cargo bench --", about = "Times guard against its targets")]
struct Options {
    /// Run only the rows whose names contain one of these
    filters: Vec<String>,
    /// The binary to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_guard"))]
    guard: PathBuf,
    /// Another Claude Code hook to time on the same payloads: its absolute path and arguments
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    /// Shrink the work, to check the benchmark itself. The figures mean nothing
    #[arg(long)]
    tiny: bool,
    /// Passed by `cargo bench`, and not by `cargo test --benches`, which gets the tiny sizes
    #[arg(long, hide = true)]
    bench: bool,
}

/// How much work the rows are given.
#[derive(Debug)]
pub struct Scale {
    pub repositories: &'static [usize],
    pub many_untracked: usize,
    pub restored_files: usize,
    pub big_file_megabytes: usize,
    pub stored_snapshots: usize,
    pub most_rounds: usize,
}

const FULL: Scale = Scale {
    repositories: &[10_000, 100_000],
    many_untracked: 5_000,
    restored_files: 1_000,
    big_file_megabytes: 1_000,
    stored_snapshots: 5_000,
    most_rounds: usize::MAX,
};

const TINY: Scale = Scale {
    repositories: &[300],
    many_untracked: 200,
    restored_files: 200,
    big_file_megabytes: 40,
    stored_snapshots: 10,
    most_rounds: 1,
};

fn main() -> Result<()> {
    if launcher::is_this_process() {
        return launcher::serve();
    }
    let options = Options::parse();
    let split = |command: String| shlex::split(&command).filter(|words| !words.is_empty());
    let peer = options.peer.map(split);
    let guard = options.guard.canonicalize();
    let folder = tempfile::tempdir()?;
    let bench = Bench {
        guard: guard.with_context(|| format!("cannot find {}", options.guard.display()))?,
        peer: peer
            .map(|words| words.context("--peer is not a command"))
            .transpose()?,
        empty_program: world::build_empty_program(folder.path())?,
        launcher: Launcher::start()?,
        filters: options.filters,
        scale: if options.bench && !options.tiny {
            FULL
        } else {
            TINY
        },
    };
    bench.print_heading();
    calls::run(&bench)?;
    for &files in bench.scale.repositories {
        repository::run(&bench, files)?;
    }
    vault::run(&bench)
}
