//! Times whole guard processes, interleaved with their baselines, and prints a Markdown table.
//!
//! `cargo bench` runs every row. `cargo bench -- --help` lists the options.

mod calls;
mod compare;
mod databases;
mod ignored;
mod launcher;
mod masking;
mod repository;
mod room;
mod timeline;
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
    /// Store ten times as many versions, checkpoints and snapshots, to see how the cost grows
    #[arg(long, conflicts_with = "tiny")]
    tenfold: bool,
    /// Passed by `cargo bench`, and not by `cargo test --benches`, which gets the tiny sizes
    #[arg(long, hide = true)]
    bench: bool,
}

/// How much work the rows are given.
#[derive(Debug)]
pub struct Scale {
    pub repositories: &'static [usize],
    /// In an ignored `node_modules`.
    pub installed_files: usize,
    /// In an ignored folder that is saved.
    pub uploaded_files: usize,
    pub days: usize,
    /// Multiplies the numbers of versions and checkpoints whose size is measured.
    pub room_factor: f64,
    pub many_untracked: usize,
    pub restored_files: usize,
    pub big_file_megabytes: usize,
    pub stored_snapshots: usize,
    pub most_rounds: usize,
}

const FULL: Scale = Scale {
    repositories: &[500, 10_000, 50_000, 100_000],
    installed_files: 50_000,
    uploaded_files: 20_000,
    days: 30,
    room_factor: 1.0,
    many_untracked: 5_000,
    restored_files: 1_000,
    big_file_megabytes: 1_000,
    stored_snapshots: 5_000,
    most_rounds: usize::MAX,
};

const TINY: Scale = Scale {
    repositories: &[300],
    installed_files: 100,
    uploaded_files: 600,
    days: 1,
    room_factor: 0.02,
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
    let folder = tempfile::tempdir()?;
    // Start-up depends on how the kernel has cached the binary, so each run installs it anew.
    let guard = folder.path().join("guard");
    std::fs::copy(&options.guard, &guard)
        .with_context(|| format!("cannot copy {}", options.guard.display()))?;
    let bench = Bench {
        guard,
        peer: peer
            .map(|words| words.context("--peer is not a command"))
            .transpose()?,
        empty_program: world::build_empty_program(folder.path())?,
        launcher: Launcher::start()?,
        filters: options.filters,
        scale: match (options.bench && !options.tiny, options.tenfold) {
            (false, _) => TINY,
            (true, false) => FULL,
            (true, true) => Scale {
                room_factor: 10.0,
                stored_snapshots: 10 * FULL.stored_snapshots,
                ..FULL
            },
        },
    };
    bench.print_heading();
    calls::run(&bench)?;
    masking::run(&bench)?;
    for &files in bench.scale.repositories {
        repository::run(&bench, files)?;
    }
    ignored::run(&bench)?;
    room::run(&bench)?;
    databases::run(&bench)?;
    vault::run(&bench)?;
    timeline::run(&bench)
}
