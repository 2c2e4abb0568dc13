//! Starts, times and reaps the measured processes.
//!
//! The kernel counts a parent's memory into its child's peak. So the measured processes are
//! children of a second copy of this program, which holds no data. Its own few megabytes are the
//! least that a peak can read.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const SERVE_FLAG: &str = "--launcher";

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    pub stdin: PathBuf,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub milliseconds: f64,
    pub peak_megabytes: f64,
    pub succeeded: bool,
}

pub struct Launcher {
    jobs: ChildStdin,
    samples: RefCell<BufReader<ChildStdout>>,
}

impl Launcher {
    /// The second process ends when this value is dropped.
    pub fn start() -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(SERVE_FLAG);
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (jobs, samples) = child.stdin.zip(child.stdout).context("no pipes")?;
        Ok(Self {
            jobs,
            samples: RefCell::new(BufReader::new(samples)),
        })
    }

    pub fn measure(&self, job: &Job) -> Result<Sample> {
        writeln!(&self.jobs, "{}", serde_json::to_string(job)?)?;
        let mut line = String::new();
        self.samples.borrow_mut().read_line(&mut line)?;
        serde_json::from_str(&line).context("the launcher stopped")
    }
}

pub fn is_this_process() -> bool {
    std::env::args().nth(1).as_deref() == Some(SERVE_FLAG)
}

pub fn serve() -> Result<()> {
    for line in std::io::stdin().lines() {
        let job: Job = serde_json::from_str(&line?)?;
        let sample = time(&job).with_context(|| format!("cannot run {}", job.program.display()))?;
        println!("{}", serde_json::to_string(&sample)?);
    }
    Ok(())
}

fn time(job: &Job) -> Result<Sample> {
    let mut command = Command::new(&job.program);
    command
        .args(&job.args)
        .current_dir(&job.cwd)
        .env_clear()
        .envs(job.env.iter().cloned())
        .stdin(File::open(&job.stdin)?)
        .stdout(File::create(&job.stdout)?)
        .stderr(File::create(&job.stderr)?);
    let start = Instant::now();
    let (status, usage) = reap(command.spawn()?.id())?;
    let bytes_per_unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    Ok(Sample {
        milliseconds: start.elapsed().as_secs_f64() * 1e3,
        peak_megabytes: usage.ru_maxrss as f64 * bytes_per_unit / 1e6,
        succeeded: status.success(),
    })
}

fn reap(pid: u32) -> Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so all zeroes is a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals.
    let reaped = unsafe { libc::wait4(pid.try_into()?, &mut status, 0, &mut usage) };
    ensure!(reaped > 0, std::io::Error::last_os_error());
    Ok((ExitStatus::from_raw(status), usage))
}
