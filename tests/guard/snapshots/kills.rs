//! `kill -9` at moments spread over a whole snapshot and a whole restore.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use super::fingerprint::{Fingerprint, walk};
use super::trip::{Trip, noise};
use crate::sandbox::GUARD;

const MOMENTS: u32 = 200;

/// Runs guard, with a `kill -9` after `delay`. Returns how long it ran, or None if it was killed.
fn run_until(trip: &Trip, args: &[&str], input: &str, delay: Option<Duration>) -> Option<Duration> {
    let mut command = trip.command(GUARD);
    command.args(args).stdin(Stdio::piped());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let start = Instant::now();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    drop(stdin);
    if let Some(delay) = delay {
        std::thread::sleep(delay);
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();
    assert!(status.success() || status.signal() == Some(9), "{status}");
    status.success().then(|| start.elapsed())
}

/// Calls `attempt` with each delay. The duration is measured again as it goes, since the load on
/// the machine changes.
fn at_every_moment(mut attempt: impl FnMut(Option<Duration>) -> Option<Duration>) {
    let mut duration = Duration::ZERO;
    let mut killed = 0;
    for moment in 0..MOMENTS {
        if moment % 20 == 0 {
            duration = attempt(None).unwrap();
        }
        killed += u32::from(attempt(Some(duration * moment / MOMENTS)).is_none());
    }
    assert!(killed > MOMENTS / 4, "only {killed} runs were killed");
}

fn write_fresh_files(trip: &Trip) {
    for number in 0..4 {
        trip.write(format!("notes/{number}"), noise(2000));
        trip.write(format!("var/{number}"), noise(2000));
    }
}

fn assert_no_lock_is_left(trip: &Trip) {
    let paths = walk(&trip.project.join(".git"), &["guard"]).into_iter();
    let locks: Vec<_> = paths
        .map(|(path, _)| path)
        .filter(|path| path.extension().is_some_and(|end| end == "lock"))
        .collect();
    assert!(locks.is_empty(), "{locks:?}");
}

#[test]
fn killed_snapshot_is_whole_or_absent() {
    let trip = Trip::shop().with_limits(json!({ "checkpoints": false }));
    let mut known = 0;
    at_every_moment(|delay| {
        write_fresh_files(&trip);
        let before = Fingerprint::of_files(&trip.project);
        let payload = trip.override_payload("rm -rf notes var").to_string();
        let ran = trip.changes_nothing(|| run_until(&trip, &["hook"], &payload, delay));
        let ids = trip.ids("override");
        if ids.len() > known {
            known = ids.len();
            trip.sh("rm -rf notes var");
            trip.restore(&[&ids[0]]).ok();
            let after = Fingerprint::of_files(&trip.project);
            before.assert_same(&after, &format!("after a kill at {delay:?}"));
        } else {
            assert!(ran.is_none(), "the hook finished and left no snapshot");
        }
        ran
    });
    trip.destroy("git clean -fdx").comes_back();
    trip.sh("git gc -q --prune=now");
}

#[test]
fn killed_restore_is_finished_by_running_it_again() {
    let command = "git reset -q --hard HEAD~1 && git clean -qfdx && git stash clear \
        && git branch -qD topic";
    let trip = Trip::shop().with("git branch -qu origin/main topic");
    write_fresh_files(&trip);
    let loss = trip.destroy(command);
    at_every_moment(|delay| {
        let ran = run_until(&trip, &["restore", &loss.id], "", delay);
        trip.restore(&[&loss.id]).ok();
        loss.is_back(&format!("after a kill at {delay:?} and a second restore"));
        assert_no_lock_is_left(&trip);
        trip.sh(command);
        ran
    });
    loss.comes_back();
}
