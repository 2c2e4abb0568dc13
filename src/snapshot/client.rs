//! Runs the programs of a database or a container engine, so that none can hang guard or outlive it.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use crate::model::text::shortened;
use crate::platform::paths::find_program;

const CHUNK_BYTES: u64 = 256 << 10;
const MAX_COMPLAINT_BYTES: u64 = 64 << 10;

/// How long guard waits for a program.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    pub deadline: Option<Instant>,
    /// For its next output.
    pub silence: Duration,
    /// For a lock that another session holds in a database.
    pub lock_wait: Duration,
}

impl Patience {
    /// For a person at a terminal, who can interrupt it.
    pub const ENDLESS: Self = Self {
        deadline: None,
        silence: Duration::MAX,
        lock_wait: Duration::from_secs(10),
    };

    pub fn within(time: Duration) -> Self {
        Self {
            deadline: Some(Instant::now() + time),
            ..Self::ENDLESS
        }
    }

    fn left(self) -> Duration {
        let until = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        self.deadline.map_or(Duration::MAX, until).min(self.silence)
    }
}

pub fn is_timeout(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|it| it.downcast_ref::<io::Error>());
    causes.any(|it| it.kind() == io::ErrorKind::TimedOut)
}

/// A program, under each name that it is installed by.
pub struct Client {
    pub names: Vec<String>,
    pub args: Vec<String>,
    /// Variables of guard's own environment that start with one of these could name another server.
    pub cleared: &'static [&'static str],
    pub variables: Vec<(String, String)>,
    pub folder: Option<PathBuf>,
}

impl Client {
    pub fn of(names: &[&str], cleared: &'static [&'static str]) -> Self {
        Self {
            names: names.iter().map(|it| (*it).to_owned()).collect(),
            args: Vec::new(),
            cleared,
            variables: Vec::new(),
            folder: None,
        }
    }

    pub fn with(mut self, args: &[impl AsRef<str>]) -> Self {
        self.args
            .extend(args.iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    fn start(&self, stdin: fn() -> Stdio, stdout: fn() -> Stdio) -> Result<Running> {
        for name in &self.names {
            let Some(program) = find_program(name) else {
                continue;
            };
            let mut command = Command::new(program);
            for (variable, _) in std::env::vars_os() {
                let text = variable.to_string_lossy();
                if self.cleared.iter().any(|start| text.starts_with(start)) {
                    command.env_remove(&variable);
                }
            }
            command.args(&self.args).envs(self.variables.clone());
            if let Some(folder) = &self.folder {
                command.current_dir(folder);
            }
            command
                .stdin(stdin())
                .stdout(stdout())
                .stderr(Stdio::piped());
            let child = command
                .spawn()
                .with_context(|| format!("cannot start {name}"))?;
            return Ok(Running::new(name, child));
        }
        Err(anyhow!("{} is not on the PATH", self.names.join(" or ")))
    }

    /// What it prints. Reading ends in an error if the program fails or takes too long.
    pub fn output(&self, patience: Patience) -> Result<Output> {
        let mut running = self.start(Stdio::null, Stdio::piped)?;
        let mut stdout = running.child.stdout.take().expect("it is piped");
        let (sender, chunks) = mpsc::sync_channel(4);
        thread::spawn(move || {
            loop {
                let mut chunk = Vec::new();
                let read = (&mut stdout).take(CHUNK_BYTES).read_to_end(&mut chunk);
                if matches!(read, Ok(0)) || sender.send(read.map(|_| chunk)).is_err() {
                    break;
                }
            }
        });
        Ok(Output {
            running,
            chunks,
            chunk: Cursor::default(),
            patience,
            is_over: false,
        })
    }

    pub fn text(&self, patience: Patience) -> Result<String> {
        let mut bytes = Vec::new();
        self.output(patience)?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Has `write` supply its input, and returns what it complained of without failing.
    pub fn feed(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<String> {
        let mut running = self.start(Stdio::piped, Stdio::null)?;
        let mut stdin = BufWriter::new(running.child.stdin.take().expect("it is piped"));
        let written = write(&mut stdin).and_then(|()| stdin.flush());
        drop(stdin);
        // When the program gives up, its own words say more than the broken pipe.
        let complaints = running.finish()?;
        written?;
        Ok(complaints)
    }
}

struct Running {
    name: String,
    child: Child,
    complaints: Receiver<String>,
}

impl Running {
    fn new(name: &str, mut child: Child) -> Self {
        let mut stderr = child.stderr.take().expect("it is piped");
        let (sender, complaints) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let mut start = (&mut stderr).take(MAX_COMPLAINT_BYTES);
            let _ = start.read_to_end(&mut bytes);
            let _ = io::copy(&mut stderr, &mut io::sink());
            let _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
        });
        Self {
            name: name.to_owned(),
            child,
            complaints,
        }
    }

    fn finish(&mut self) -> io::Result<String> {
        let status = self.child.wait()?;
        let complaints = self.complaints.recv_timeout(Duration::from_secs(5));
        let complaints = complaints.unwrap_or_default();
        if status.success() {
            return Ok(complaints);
        }
        let is_error = |line: &&str| line.to_lowercase().contains("error");
        let mut lines = complaints.lines();
        let cause = lines.clone().find(is_error).or_else(|| lines.next_back());
        let cause = cause.map_or_else(|| status.to_string(), |line| shortened(line.trim(), 300));
        Err(io::Error::other(format!("{} failed ({cause})", self.name)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Output {
    running: Running,
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    patience: Patience,
    is_over: bool,
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.chunk.read(buffer)?;
            if length > 0 || buffer.is_empty() || self.is_over {
                return Ok(length);
            }
            let next = match self.patience.left() {
                Duration::ZERO => Err(RecvTimeoutError::Timeout),
                left => self.chunks.recv_timeout(left),
            };
            match next {
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Disconnected) => {
                    self.running.finish()?;
                    self.is_over = true;
                }
                Err(RecvTimeoutError::Timeout) => {
                    let cause = format!("{} takes longer than the time limit", self.running.name);
                    return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
                }
            }
        }
    }
}
