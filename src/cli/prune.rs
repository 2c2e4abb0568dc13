//! `guard prune` and `guard pin`: what is kept.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::config::Config;
use crate::model::places::Places;
use crate::model::text::{bytes, count, path_from};
use crate::snapshot::{self, Pruning, Snapshots};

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
    let snapshots = Snapshots::open(&places)?;
    let id = snapshots.complete(&args.id)?;
    snapshots.set_pinned(&id, !args.remove)?;
    if args.remove {
        writeln!(io::stdout(), "{id} is no longer pinned.")?
    } else {
        writeln!(
            io::stdout(),
            "Pinned {id}: pruning leaves it. To let it go: guard pin {id} --remove"
        )?
    }
    Ok(ExitCode::SUCCESS)
}

#[derive(Debug, clap::Args)]
pub struct Args {
    /// As a hook starts it, when pruning takes too long for a call
    #[arg(long, hide = true)]
    in_background: bool,
}

pub fn prune(args: Args) -> Result<ExitCode> {
    let places = Places::here()?;
    let config = Config::load(&places, crate::rules::lookup);
    ensure!(
        config.snapshots.may_prune,
        "nothing was pruned: your config has a fault, and may be meant to keep more\n{}",
        config.problems.join("\n")
    );
    let pruned = snapshot::prune(
        if args.in_background {
            Pruning::InBackground
        } else {
            Pruning::Asked
        },
        snapshot::SaveContext::new(&places, &config, &Default::default()),
    )?;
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
            "{} cannot be read, so it stays for now, with the content that it names. Delete it if it is damaged, or prune with the newer guard that wrote it.",
            path_from(Path::new(""), manifest)
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
