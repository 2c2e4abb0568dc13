//! The time limit and the progress bar of long work.

mod bar;

use std::io::{self, IsTerminal, Read};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use self::bar::Bar;

/// Less than this is over before a bar could be read.
const LONG_WORK: u64 = 64 << 20;
const MANY_STEPS: usize = 1000;

pub struct Progress {
    start: Instant,
    limit: Duration,
    bar: OnceLock<Bar>,
}

impl Progress {
    pub fn within(limit: Duration) -> Self {
        Self {
            start: Instant::now(),
            limit,
            bar: OnceLock::new(),
        }
    }

    pub fn unlimited() -> Self {
        Self::within(Duration::MAX)
    }

    /// Shows a bar on a terminal if the work is long.
    pub fn expect(&self, label: &'static str, files: usize, bytes: u64) {
        if bytes + files as u64 * (16 << 10) >= LONG_WORK && io::stderr().is_terminal() {
            self.bar
                .get_or_init(|| Bar::new(label, bytes, crate::model::text::bytes));
        }
    }

    /// For work that goes snapshot by snapshot.
    pub fn expect_steps(&self, label: &'static str, steps: usize) {
        if steps >= MANY_STEPS && io::stderr().is_terminal() {
            self.bar
                .get_or_init(|| Bar::new(label, steps as u64, |steps| steps.to_string()));
        }
    }

    pub fn is_shown(&self) -> bool {
        self.bar.get().is_some()
    }

    pub fn advance(&self, bytes: u64) {
        self.bar.get().inspect(|bar| bar.advance(bytes));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.start.checked_add(self.limit)
    }

    pub fn is_half_over(&self) -> bool {
        self.start.elapsed() > self.limit / 2
    }

    pub fn check(&self) -> io::Result<()> {
        if self.start.elapsed() > self.limit {
            let cause = format!(
                "saving takes longer than the limit of {} s",
                self.limit.as_secs()
            );
            return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
        }
        Ok(())
    }

    /// A reader that moves the bar, and fails when the time is up.
    pub fn watch(&self, stream: impl Read) -> impl Read {
        WithProgress {
            progress: self,
            stream,
        }
    }
}

struct WithProgress<'a, R> {
    progress: &'a Progress,
    stream: R,
}

impl<R: Read> Read for WithProgress<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.progress.check()?;
        let length = buffer.len().min(512 << 10);
        self.stream
            .read(&mut buffer[..length])
            .inspect(|length| self.progress.advance(*length as u64))
    }
}
