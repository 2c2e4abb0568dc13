//! Holds undo's merge to `git merge-file`, on random edits of files with many equal lines.
//!
//! `GUARD_TEST_SEEDS=0..2000 cargo test --test guard random_merge` runs more seeds.

use std::fs;

use fastrand::Rng;
use rayon::prelude::*;

use super::undo;
use crate::snapshots::property::seeds;
use crate::snapshots::trip::Trip;

const FILES: usize = 30;

fn line(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..7) {
        0 => b"\n".to_vec(),
        1 => b"}\n".to_vec(),
        2 => b"    caf\xe9();\n".to_vec(),
        _ => format!("line {}\n", rng.u16(..)).into_bytes(),
    }
}

fn edited(lines: &[Vec<u8>], rng: &mut Rng) -> Vec<Vec<u8>> {
    let mut lines = lines.to_vec();
    for _ in 0..rng.usize(1..=3) {
        let start = rng.usize(..=lines.len());
        let end = lines.len().min(start + rng.usize(..4));
        lines.splice(
            start..end,
            Vec::from_iter((0..rng.usize(..5)).map(|_| line(rng))),
        );
    }
    lines
}

/// Before the turn, after it, and after a later edit.
fn versions(rng: &mut Rng) -> [Vec<u8>; 3] {
    let before = Vec::from_iter((0..rng.usize(..60)).map(|_| line(rng)));
    let left = edited(&before, rng);
    let now = edited(&left, rng);
    let has_crlf = rng.u8(..4) == 0;
    [before, left, now].map(|lines| {
        let mut text = Vec::new();
        for byte in lines.concat() {
            text.extend((has_crlf && byte == b'\n').then_some(b'\r'));
            text.push(byte);
        }
        text.truncate(text.len().saturating_sub(usize::from(rng.u8(..12) == 0)));
        text
    })
}

/// Returns how many files git merged cleanly.
fn check(seed: u64) -> usize {
    let (trip, mut rng) = (Trip::empty().with("git init -q"), Rng::with_seed(seed));
    let files = Vec::from_iter((0..FILES).map(|_| versions(&mut rng)));
    let write_all = |side: usize| {
        for (name, file) in files.iter().enumerate() {
            trip.write(format!("f{name}"), &file[side]);
            trip.write(format!("../sides/{side}/f{name}"), &file[side]);
        }
    };
    write_all(0);
    if seed.is_multiple_of(2) {
        trip.sh("git add -A; git commit -qm base");
    }
    trip.agent("s1").during("./tool", || write_all(1));
    write_all(2);
    let clean = trip.sh("for f in f*; do if git merge-file -q ../sides/2/$f ../sides/1/$f ../sides/0/$f; then echo $f; fi; done");
    let (later, plan) = (
        trip.fingerprint(),
        trip.guard(&["undo", "--dry-run"]).stdout,
    );
    undo(&trip, &["--force"]);
    for name in clean.lines() {
        let [ours, gits] = [name.to_owned(), format!("../sides/2/{name}")]
            .map(|it| fs::read(trip.project.join(it)).unwrap());
        assert!(ours == gits, "seed {seed}: {name} differs from git's");
        let is_conflict = |line: &str| line.split_whitespace().take(2).eq(["conflict", name]);
        assert!(
            !plan.lines().any(is_conflict),
            "seed {seed}: {name} is no conflict to git"
        );
    }
    trip.guard(&["redo"]).ok();
    later.assert_same(&trip.fingerprint(), &format!("seed {seed}, after the redo"));
    clean.lines().count()
}

#[test]
fn undo_gives_gits_bytes_and_redo_is_exact() {
    let clean: usize = seeds().into_par_iter().map(check).sum();
    let all = seeds().count() * FILES;
    assert!(
        clean > all / 4 && clean < all,
        "{clean} of {all} merged cleanly"
    );
}
