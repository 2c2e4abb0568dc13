//! `guard env run`: a command with the file loaded and its output masked.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{read, shown};
use crate::config::Config;
use crate::decide::shown_masks;
use crate::model::places::Places;
use crate::platform::{paths, process};
use crate::secrets::env_file::NOT_TEXT;
use crate::secrets::mask::{Masker, Stream};

/// A daemon that the command started can hold the pipes open for ever.
const QUIET_AFTER_EXIT: Duration = Duration::from_millis(500);

enum Event {
    /// From stdout (0) or stderr (1).
    Output(usize, Vec<u8>),
    Exit(io::Result<ExitStatus>),
}

pub fn run(path: &Path, command: &[OsString]) -> Result<ExitCode> {
    let (file, storage) = read(path)?;
    let variables = file.load(|name| std::env::var(name).ok());
    if let Some((name, _)) = variables.iter().find(|(_, value)| !storage.is_valid(value)) {
        bail!("the value of {name} in {} is {NOT_TEXT}", shown(path));
    }
    let places = Places::here()?;
    let config = Config::load(&places, crate::rules::lookup);
    let mut masker = config.policy.secrets.masker(&places).clone();
    masker.add_content(file.text().as_bytes(), path);
    let (program, args) = command.split_first().context("name a command to run")?;
    // Windows finds `npm.cmd` only by its full name.
    let found = (program.to_str().filter(|_| paths::IS_WINDOWS)).and_then(paths::find_program);
    let started = Command::new(found.as_deref().unwrap_or(program.as_ref()))
        .args(args)
        .envs(variables)
        .stdout(unless_file(&io::stdout()))
        .stderr(unless_file(&io::stderr()))
        .spawn();
    let mut child = match started {
        Ok(child) => child,
        Err(error) => {
            eprintln!("guard: cannot run {}: {error}", shown(program.as_ref()));
            let is_missing = error.kind() == ErrorKind::NotFound;
            return Ok(ExitCode::from(if is_missing { 127 } else { 126 }));
        }
    };
    process::pass_signals_to(&child)?;
    let (sender, events) = mpsc::sync_channel(4);
    if let Some(pipe) = child.stdout.take() {
        send_output(0, pipe, sender.clone());
    }
    if let Some(pipe) = child.stderr.take() {
        send_output(1, pipe, sender.clone());
    }
    std::thread::spawn(move || sender.send(Event::Exit(child.wait())).is_ok());
    Ok(process::exit_code(show_output(&events, &masker, &places)?))
}

/// A file gets the real bytes, since a mask in it would stay. If the agent reads it, the hook masks that.
fn unless_file(output: &impl process::Output) -> Stdio {
    if process::is_redirected_to_file(output) {
        Stdio::inherit()
    } else {
        Stdio::piped()
    }
}

fn send_output(number: usize, mut pipe: impl Read + Send + 'static, sender: SyncSender<Event>) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            let output = Event::Output(number, buffer[..length].to_vec());
            if sender.send(output).is_err() {
                break;
            }
        }
    });
}

fn show_output(events: &Receiver<Event>, masker: &Masker, places: &Places) -> Result<ExitStatus> {
    let mut streams = [Stream::new(masker), Stream::new(masker)];
    let mut outputs: [Box<dyn Write>; 2] = [Box::new(io::stdout()), Box::new(io::stderr())];
    let mut noted = [0; 2];
    let mut show = |number: usize, bytes: Option<&[u8]>| {
        let stream = &mut streams[number];
        let masked = match bytes {
            Some(bytes) => stream.push(bytes),
            None => stream.finish(),
        };
        if std::mem::replace(&mut noted[number], stream.masks.len()) < stream.masks.len() {
            shown_masks::note(&stream.masks, places);
        }
        outputs[number].write_all(&masked)?;
        outputs[number].flush()
    };
    let mut status = None;
    while let Some(event) = match status {
        None => events.recv().ok(),
        Some(_) => events.recv_timeout(QUIET_AFTER_EXIT).ok(),
    } {
        match event {
            Event::Output(number, bytes) => show(number, Some(&bytes))?,
            Event::Exit(exit) => status = Some(exit?),
        }
    }
    show(0, None)?;
    show(1, None)?;
    status.context("the command's end was not seen")
}
