//! guard in a real terminal.

use std::time::{Duration, Instant};

use crate::sandbox::GUARD;
use crate::snapshots::trip::{Trip, skip};

/// A tmux server of the test's own.
pub struct Screen<'a> {
    trip: &'a Trip,
    socket: String,
}

impl<'a> Screen<'a> {
    /// Runs guard with these arguments, and then prints its exit code.
    pub fn open(trip: &'a Trip, args: &str, columns: u16) -> Option<Self> {
        if trip.sh("command -v tmux || true").is_empty() {
            skip("tmux is not installed");
            return None;
        }
        let screen = Self {
            trip,
            socket: format!("tmux{}", fastrand::u16(..)),
        };
        screen.tmux(&format!(
            "-f /dev/null new -d -x {columns} -y 24 \"'{GUARD}' {args}; echo exit \\$?; sleep 600\""
        ));
        Some(screen)
    }

    pub fn tmux(&self, args: &str) -> String {
        self.trip.sh(&format!(
            "SHELL=/bin/sh tmux -u -S $TMPDIR/{} {args}",
            self.socket
        ))
    }

    /// Presses the keys, and returns the screen once it has `text`.
    #[track_caller]
    pub fn after(&self, keys: &str, text: &str) -> String {
        self.tmux(&format!("send-keys {keys}"));
        let start = Instant::now();
        loop {
            let shown = self.tmux("capture-pane -p");
            if shown.contains(text) {
                return shown;
            }
            assert!(
                start.elapsed() < Duration::from_secs(30),
                "no {text:?} in:\n{shown}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tmux("kill-server || true");
    }
}
