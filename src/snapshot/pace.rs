//! The time limit and the progress bar of long work.

use std::io::{self, Read};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// Less than this is over before a bar could be read.
const LONG_WORK: u64 = 64 << 20;

pub struct Pace {
    start: Instant,
    limit: Duration,
    bar: OnceLock<ProgressBar>,
}

impl Pace {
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
        if bytes + files as u64 * (16 << 10) >= LONG_WORK {
            let style = ProgressStyle::with_template(
                "{msg} {wide_bar} {binary_bytes}/{binary_total_bytes}",
            );
            self.bar.get_or_init(|| {
                ProgressBar::new(bytes)
                    .with_style(style.expect("the template is valid"))
                    .with_message(label)
            });
        }
    }

    pub fn advance(&self, bytes: u64) {
        self.bar.get().inspect(|bar| bar.inc(bytes));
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
        Watched { pace: self, stream }
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}

struct Watched<'a, R> {
    pace: &'a Pace,
    stream: R,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pace.check()?;
        self.stream
            .read(buffer)
            .inspect(|length| self.pace.advance(*length as u64))
    }
}
