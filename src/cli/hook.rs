//! `guard hook`: a host's payload on stdin, the reply on stdout.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::host::{self, Host, Response};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The agent that sends the payload
    #[arg(long, default_value = "claude", value_parser = host_parser())]
    host: &'static dyn Host,
}

pub fn host_parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    let names = PossibleValuesParser::new(host::ALL.map(Host::name));
    names.try_map(|name| host::named(&name).context("unknown host"))
}

impl Args {
    /// The two spellings that hook entries use, read without building every subcommand's parser.
    pub fn of_hook_entry() -> Option<Self> {
        let args: Vec<_> = std::env::args_os().skip(1).collect();
        let host = match args.as_slice() {
            [hook] if hook == "hook" => host::CLAUDE,
            [hook, flag, name] if hook == "hook" && flag == "--host" => {
                host::named(name.to_str()?)?
            }
            _ => return None,
        };
        Some(Self { host })
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut input = Vec::with_capacity(8 << 10);
    let limit = host::READ_LIMIT as u64;
    let read = io::stdin().take(limit + 1).read_to_end(&mut input);
    if input.len() > host::READ_LIMIT {
        // A host that cannot finish writing may count the hook as failed, and ignore its reply.
        let _ = io::copy(&mut io::stdin().take(32 * limit), &mut io::sink());
    }
    let payload = read.map(|_| &input[..]).context("cannot read the payload");
    match host::respond(args.host, payload) {
        Response::Silence => {}
        Response::Output(text) => writeln!(io::stdout(), "{text}")?,
        Response::Refusal(reason) => {
            // The status denies the call even if the reason cannot be written.
            let _ = writeln!(io::stderr(), "{reason}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
