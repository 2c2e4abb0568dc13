//! `guard prune` and `guard pin`: what is kept.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::config::Config;
use crate::places::Places;
use crate::snapshot::{self, Library};
use crate::text::{bytes, count, path_from};

#[derive(Debug, clap::Args)]
pub struct PinArgs {
    /// The snapshot's id, or the start of it
    id: String,
    /// Take the pin off again
    #[arg(long)]
    remove: bool,
}

pub fn pin(args: PinArgs) -> Result<ExitCode> {
    let places = Places::here()?;
    let library = Library::open(&places);
    let id = library.complete(&args.id)?;
    library.set_pinned(&id, !args.remove)?;
    match args.remove {
        true => writeln!(io::stdout(), "{id} is no longer pinned.")?,
        false => writeln!(
            io::stdout(),
            "Pinned {id}: pruning leaves it. To let it go: guard pin {id} --remove"
        )?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn prune() -> Result<ExitCode> {
    let places = Places::here()?;
    let config = Config::load(&places);
    ensure!(
        config.snapshots.may_prune,
        "nothing was pruned: your config has a fault, and may be meant to keep more\n{}",
        config.problems.join("\n")
    );
    let pruned = snapshot::prune(config.setting(&places))?;
    let left = bytes(snapshot::vault_size(&places)?);
    writeln!(
        io::stdout(),
        "Removed {} and freed {}. The vault holds {left}.",
        count(pruned.snapshots, "snapshot"),
        bytes(pruned.bytes)
    )?;
    for manifest in &pruned.unreadable {
        writeln!(
            io::stdout(),
            "No content is freed while {} cannot be read. Delete it if it is damaged, or prune with the newer guard that wrote it.",
            path_from(Path::new(""), manifest)
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
