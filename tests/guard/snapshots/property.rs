//! Random repositories, random destruction, and back again.
//!
//! `GUARD_TEST_SEEDS=0..2000 cargo test --test guard property` runs more seeds.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use rayon::prelude::*;

use super::trip::{Trip, undo_id};
use crate::sandbox::run;

const QUICK_SEEDS: Range<u64> = 0..24;

/// Shell words. `a` and `dir/sub` are files in some states and folders in others.
const FILES: [&str; 11] = [
    "a",
    "a/inner",
    "b.txt",
    "'with space'",
    r"$'line\nbreak'",
    "dir/c",
    "dir/sub",
    "dir/sub/d",
    "dir/ignored.log",
    "cache/ignored",
    "dir/.env",
];

/// Most repositories are plain.
const SHAPES: [&str; 6] = [
    "",
    "",
    "",
    "",
    "--object-format=sha256",
    "--ref-format=reftable",
];

const START: &str = r#"git init -qb main --template= SHAPE || git init -qb main --template=
printf '*.log\ncache/\n.env\n' >.gitignore
put() { [[ $1 != */* || -d ${1%/*} ]] || mkdir -p "${1%/*}"; [[ -L $1 ]] || printf "$2" >"$1"; }"#;

/// `FILE` and `TEXT` are filled in. A step may fail, which leaves the state as it was.
const EDITS: &[&str] = &[
    "put FILE TEXT",
    "put FILE TEXT",
    "put FILE TEXT",
    "put FILE TEXT",
    r"put FILE 'TEXT\r\n\0\377'",
    "put FILE ''",
    "rm -rf FILE",
    "rm -rf FILE; put FILE TEXT",
    "rm -rf FILE; mkdir -p FILE",
    "ln -s missing/TEXT FILE",
    "[[ -f FILE ]] && chmod 600 FILE",
    "chmod 750 FILE",
    "mkdir -p dir/empty/TEXT",
    "put FILE TEXT; git add FILE",
];

const GIT_STEPS: &[&str] = &[
    "git add -A; git commit -qm TEXT",
    "git add -A",
    "git stash -qm TEXT",
    "git stash -qum TEXT",
    "git checkout -qB side; git add -A; git commit -qm TEXT; git checkout -q main",
    "git branch -t other main",
    "git tag -fam TEXT v1",
    "git checkout -q --detach",
    "git merge -q --no-edit side",
    "put FILE TEXT; git add -N FILE",
    "git rm -q --cached FILE",
    "git pack-refs --all",
];

const DESTRUCTIVE: &[&str] = &[
    "git reset --hard",
    "git reset --hard HEAD~1",
    "git reset --hard side",
    "git checkout .",
    "git checkout -f",
    "git checkout -f side",
    "git restore --staged --worktree .",
    "git clean -fd",
    "git clean -fdx",
    "rm -rf dir",
    "rm -rf a cache b.txt",
    "rm -rf ./*",
    "git stash drop",
    "git stash drop 'stash@{1}'",
    "git stash clear",
    "git branch -D side other",
    "git branch -M side other",
    "git branch -f side main",
    "git tag -d v1",
    "git tag -f v1",
    "git update-ref -d refs/heads/side",
    "git checkout -fB main side",
    "git switch --discard-changes side",
    "git checkout -f --detach HEAD~1",
    "git checkout side -- .",
    "git restore --source side .",
    "git -C dir checkout .",
    "git -C dir clean -fdx",
    "git clean -fdX",
    "git add -A && git reset --hard",
    "git stash -u; git stash clear",
    "git reset --hard side && git clean -fdx",
    "git checkout -f side && git reset --hard HEAD~1",
    "git stash -a; git stash clear",
    "git rm -rfq . && git clean -fd",
    "git rm -rfq --cached . && git clean -fdx",
    "rm -f .git/index && git reset --hard",
    "git checkout -fB other side",
    "chmod -R 777 dir",
    "find dir -type f -delete",
    "mv -T dir moved && rm -rf moved",
    "git reflog expire --expire=now --all && git gc -q --prune=now",
];

struct Scenario {
    set_up: String,
    commands: Vec<&'static str>,
}

impl Scenario {
    fn from_seed(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut steps = vec![START.replace("SHAPE", rng.choice(SHAPES).unwrap())];
        steps.extend(fill(rng, EDITS, 4..9));
        if rng.u8(..10) > 0 {
            steps.push("git add -A; git commit -qm first".to_owned());
        }
        for _ in 0..rng.usize(1..6) {
            steps.extend(fill(rng, EDITS, 1..4));
            steps.extend(fill(rng, GIT_STEPS, 1..2));
        }
        steps.extend(fill(rng, EDITS, 2..7));

        let mut commands: Vec<_> = (0..rng.usize(1..5))
            .map(|_| *rng.choice(DESTRUCTIVE).unwrap())
            .collect();
        if rng.u8(..10) == 0 {
            commands.push("rm -rf .git");
        }
        Self {
            set_up: steps.join("\n"),
            commands,
        }
    }

    fn check(&self) {
        let trip = Trip::empty();
        // Steps and commands are drawn blindly, so some of them fail.
        let attempt = |script: &str| run(trip.command("bash").args(["-c", script]), "");
        attempt(&self.set_up);
        assert!(trip.has(".git"));
        let first = trip.fingerprint();
        let mut ids = Vec::new();
        for command in &self.commands {
            let payload = trip.override_payload(command);
            let ran = trip.hook(&payload);
            assert_eq!(ran.verdict(), "allow", "{command}: {ran:?}");
            ids.push(undo_id(&ran.to_agent()));
            attempt(command);
            trip.tell_of_end(payload);
        }
        for id in ids.iter().rev() {
            trip.restore(&[id]).ok();
        }
        first.assert_same(&trip.fingerprint(), "after restoring every snapshot");
        trip.fsck();
    }
}

fn fill(rng: &mut Rng, templates: &[&str], count: Range<usize>) -> Vec<String> {
    (0..rng.usize(count))
        .map(|_| {
            let template = rng.choice(templates).unwrap();
            let text = format!("text{}", rng.u8(..20));
            template
                .replace("FILE", rng.choice(FILES).unwrap())
                .replace("TEXT", &text)
        })
        .collect()
}

pub fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("GUARD_TEST_SEEDS") else {
        return QUICK_SEEDS;
    };
    let parse = |(start, end): (&str, &str)| Some(start.parse().ok()?..end.parse().ok()?);
    let seeds = range.split_once("..").and_then(parse);
    seeds
        .filter(|seeds| !seeds.is_empty())
        .expect("GUARD_TEST_SEEDS must be START..END")
}

#[test]
fn restoring_newest_first_brings_back_the_first_state() {
    let fails = |&seed: &u64| {
        let scenario = Scenario::from_seed(seed);
        let failed = catch_unwind(AssertUnwindSafe(|| scenario.check())).is_err();
        if failed {
            let (set_up, commands) = (scenario.set_up, scenario.commands.join("\n"));
            eprintln!("# seed {seed} failed\n{set_up}\n# overridden:\n{commands}\n");
        }
        failed
    };
    let failed: Vec<u64> = seeds().into_par_iter().filter(fails).collect();
    assert!(failed.is_empty(), "failed seeds: {failed:?}");
}
