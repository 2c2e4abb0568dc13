//! Random turns of file and git operations, with other people's work in between, and back again.
//!
//! `GUARD_TEST_SEEDS=0..2000 cargo test --test guard random_undo` runs more seeds.
//!
//! The agent keeps to `work/` and to its own branches and stashes. All that the person and the
//! second agent make has `theirs` in its name, so each line of a fingerprint has one owner.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::json;

use super::Agent;
use crate::sandbox::{Ran, Template, run};
use crate::snapshots::fingerprint::Fingerprint;
use crate::snapshots::property::seeds;
use crate::snapshots::trip::{Trip, undo_id};

/// Both commits of `side` conflict with both of `main`, and `calm` conflicts with neither.
const START: &str = "git init -qb main --template=; git config core.editor true
    git config maintenance.auto false
    mkdir -p work/dir; for file in a b c dir/d; do echo base >work/$file; done; echo base >top
    git add -A; git commit -qm base; git tag v1; git branch theirs
    git switch -qc calm; echo calm >work/e; git add -A; git commit -qm calm
    for branch in side main; do
        git switch -qC $branch v1
        for file in a b; do echo $branch >work/$file; git commit -qam $branch-$file; done
    done
    echo idea >>work/c; git stash -qm idea";

/// `work/c`, `work/dir` and `work/new` are files in some states and folders in others.
const FILES: [&str; 9] = [
    "work/a",
    "work/b",
    "work/c",
    "work/c/inner",
    "work/dir",
    "work/dir/d",
    "work/new",
    "work/new/deep/f",
    "work/with space",
];

const BRANCHES: [&str; 4] = ["main", "side", "calm", "extra"];

/// The words in capitals are filled in. Steps are drawn blindly, so some of them fail.
const EDITS: &[&str] = &[
    "echo TEXT >FILE",
    "echo TEXT >FILE",
    "echo TEXT >>FILE",
    "echo TEXT >>FILE",
    ": >FILE",
    r"printf 'TEXT\r\n\0\377' >FILE",
    "rm FILE",
    "rm -r FILE",
    "mv FILE TARGET",
    "cp -R FILE TARGET",
    "chmod 755 FILE",
    "chmod go= FILE",
    "ln -sf TEXT FILE",
    "ln -s b FILE",
    "mkdir -p FILE",
    "mkdir -p work/new/deep; echo TEXT >work/new/deep/f",
    "rm -r FILE; mkdir FILE; echo TEXT >FILE/inner",
    "rm -r FILE; echo TEXT >FILE",
];

const GIT_STEPS: &[&str] = &[
    "git add -A work",
    "git add FILE",
    "git rm -q --cached FILE",
    "git mv FILE TARGET",
    "git add -A work; git commit -qm TEXT",
    "git commit -qam TEXT",
    "git commit -qa --amend -m TEXT",
    "git reset -q",
    "git reset -q --soft HEAD~",
    "git reset -q HEAD~",
    "git reset -q --hard BRANCH",
    "git branch extra",
    "git branch -f BRANCH",
    "git branch -qD BRANCH",
    "git switch -q BRANCH",
    "git switch -qc extra",
    "git switch -q --detach BRANCH",
    "git tag TEXT",
    "git tag -fam TEXT v1",
    "git tag -d v1",
    "git stash push -qm TEXT",
    "git stash push -qum TEXT -- work",
    "git stash pop -q STASH",
    "git stash drop -q STASH",
];

/// These commit first, since git starts few of them on top of uncommitted work.
const OPERATIONS: &[&str] = &[
    "git commit -qam TEXT; git merge -q side",
    "git commit -qam TEXT; git merge -q BRANCH",
    "git commit -qam TEXT; git cherry-pick BRANCH",
    "git commit -qam TEXT; git cherry-pick side~ side",
    "git commit -qam TEXT; git rebase -q side",
    "git commit -qam TEXT; git rebase -q --apply side",
    "git commit -qam TEXT; git rebase -q BRANCH",
];

const WHILE_UNDER_WAY: &[&str] = &[
    "echo TEXT >work/a; git add -A work",
    "echo TEXT >work/a; git add -A work; git OPERATION --continue",
    "git add -A work; git OPERATION --continue",
    "git add -A work; git OPERATION --continue",
    "git OPERATION --skip",
    "git OPERATION --abort",
];

const BY_THE_PERSON: &[&str] = &[
    "echo TEXT >theirs.txt",
    "echo TEXT >>theirs.txt",
    "rm -f theirs.txt",
    "mkdir -p theirs-notes; echo TEXT >theirs-notes/TEXT",
];

const BY_THE_SECOND_AGENT: &[&str] = &[
    "echo TEXT >>top; git commit -qam TEXT",
    "git branch theirs-TEXT",
    "git switch -qc theirs-TEXT; echo TEXT >>top; git commit -qam TEXT",
    "echo TEXT >>top; git stash push -qm theirs-TEXT",
];

/// The second agent's worktree, beside the project.
const LINKED: &str = "theirs";

struct State {
    ours: Fingerprint,
    theirs: Fingerprint,
}

impl State {
    fn of(trip: &Trip) -> Self {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        let mut stashes = Vec::new();
        for line in trip.fingerprint().into_lines() {
            // Both worktrees show what the repository holds, so the project's view is enough.
            let is_repeated = ["[ref]", "[stash]", "[config]"]
                .iter()
                .any(|view| line.starts_with(&format!("{LINKED} {view}")));
            if is_repeated || line.contains("[ref] refs/stash=") {
                continue;
            }
            if let Some((_, entry)) = line.split_once("[stash] stash@{") {
                let (place, entry) = entry.split_once('}').unwrap();
                stashes.push((place.parse::<usize>().unwrap(), entry.to_owned()));
            } else if line.contains("theirs") {
                theirs.push(line);
            } else {
                ours.push(line);
            }
        }
        // One owner's push renumbers the other's entries, so each owner's are counted apart.
        stashes.sort();
        let (their_stashes, our_stashes): (Vec<_>, Vec<_>) = stashes
            .into_iter()
            .partition(|(_, entry)| entry.contains("theirs"));
        for (lines, stashes) in [(&mut ours, our_stashes), (&mut theirs, their_stashes)] {
            let numbered = stashes.iter().enumerate();
            lines.extend(numbered.map(|(place, (_, entry))| format!("[stash] {place}{entry}")));
        }
        Self {
            ours: ours.into_iter().collect(),
            theirs: theirs.into_iter().collect(),
        }
    }
}

struct Scenario<'a> {
    trip: &'a Trip,
    agent: Agent<'a>,
    rng: Rng,
    /// All that was done, to print after a failure.
    steps: Vec<String>,
}

impl Scenario<'_> {
    fn check(&mut self) {
        self.trip
            .sh(&format!("git worktree add -q ../{LINKED} theirs"));
        for _ in 0..self.rng.usize(..3) {
            let script = self.draw_script();
            self.steps.push(format!("before guard: {script}"));
            self.attempt(&script);
        }
        let mut now = State::of(self.trip);
        let mut states = vec![now.ours.clone()];
        for _ in 0..self.rng.usize(1..=3) {
            now = self.turn(&now.ours);
            states.push(now.ours.clone());
        }

        let mut ways_back = Vec::new();
        for turn in states.windows(2).rev() {
            let printed = self.revert(&["undo"], &turn[0], &mut now);
            ways_back.push((undo_id(&printed), &turn[1]));
        }
        for (id, after) in ways_back.into_iter().rev() {
            let args: &[&str] = if self.rng.bool() {
                &["redo"]
            } else {
                &["restore", &id]
            };
            self.revert(args, after, &mut now);
        }
        self.rewind(&states[0]);
        self.trip.fsck();
    }

    /// To the first call, and forward again. Other branches, the tags and the stash are not its business.
    fn rewind(&mut self, start: &Fingerprint) {
        let mut calls = self
            .trip
            .list()
            .into_iter()
            .filter(|it| it["session"] == "s1" && it["command"] != "");
        let (first, now) = (
            calls.next_back().unwrap()["id"]
                .as_str()
                .unwrap()
                .to_owned(),
            self.trip.fingerprint(),
        );
        self.steps.push("guard rewind".to_owned());
        let printed = self.trip.guard(&["rewind", &first]).ok();
        let of_the_worktree = |it: Fingerprint| -> Fingerprint {
            let is_shared = |line: &String| {
                ["[ref] refs/", "[stash]", "[config]"]
                    .iter()
                    .any(|it| line.contains(it))
            };
            it.into_lines().filter(|it| !is_shared(it)).collect()
        };
        of_the_worktree(start.clone())
            .assert_same(&of_the_worktree(State::of(self.trip).ours), &printed);
        if !printed.starts_with("Nothing") {
            let printed = self.trip.guard(&["redo"]).ok();
            now.assert_same(&self.trip.fingerprint(), &printed);
        }
    }

    /// Runs guard, which must make the agent's part `expected` and leave the rest as it is.
    fn revert(&mut self, args: &[&str], expected: &Fingerprint, now: &mut State) -> String {
        if self.others_may_work() {
            *now = State::of(self.trip);
        }
        self.steps.push(format!("guard {}", args.join(" ")));
        let printed = self.trip.guard(args).ok();
        let found = State::of(self.trip);
        expected.assert_same(&found.ours, &format!("{printed}the agent's work"));
        now.theirs
            .assert_same(&found.theirs, &format!("{printed}the others' work"));
        *now = found;
        printed
    }

    fn turn(&mut self, before: &Fingerprint) -> State {
        self.others_may_work();
        self.steps.push("prompt".to_owned());
        self.agent.prompt("go on");
        for _ in 0..self.rng.usize(1..=3) {
            self.call();
            self.others_may_work();
        }
        let mut after = State::of(self.trip);
        // Undo would pass over a turn that changed nothing.
        if after.ours == *before {
            self.write(&format!("work/{}", self.fresh_text()));
            after = State::of(self.trip);
        }
        self.steps.push("stop".to_owned());
        self.agent.stop();
        after
    }

    fn call(&mut self) {
        let manner = self.rng.u8(..7);
        let file = self.rng.choice(FILES).unwrap();
        if manner == 0 && self.can_write(file) {
            return self.write(file);
        }
        let script = self.draw_script();
        let command = if manner < 4 { &script } else { "some-program" };
        let mut payload = self.trip.payload("Bash", json!({ "command": command }));
        let mut label = if manner < 4 { "shell" } else { "program" };
        // A question counts as answered with yes.
        if self.agent.send(payload.clone(), "PreToolUse").verdict() == "deny" {
            label = "override";
            payload = self.trip.override_payload(command);
            let ran = self.agent.send(payload.clone(), "PreToolUse");
            assert_ne!(ran.verdict(), "deny", "{script}: {ran:?}");
        }
        self.steps.push(format!("  {label}: {script}"));
        let ran = self.attempt(&script);
        if ran.code == Some(0) {
            payload["tool_response"] = json!({ "stdout": ran.stdout, "stderr": ran.stderr });
            self.agent.tell(payload, "PostToolUse");
        } else {
            payload["error"] = json!(format!("Exit code 1\n{}", ran.stderr));
            self.agent.tell(payload, "PostToolUseFailure");
        }
    }

    fn can_write(&self, file: &str) -> bool {
        let path = self.trip.project.join(file);
        let is_file_or_absent = fs::symlink_metadata(&path).map_or(true, |it| it.is_file());
        let mut parents = path.ancestors().skip(1);
        is_file_or_absent
            && parents.all(|parent| fs::symlink_metadata(parent).map_or(true, |it| it.is_dir()))
    }

    fn write(&mut self, file: &str) {
        let text = self.fresh_text();
        self.steps.push(format!("  Write: {text} to {file}"));
        self.agent.write(file, &format!("{text}\n"));
    }

    /// Says whether anyone did.
    fn others_may_work(&mut self) -> bool {
        match self.rng.u8(..8) {
            0 => {
                let script = self.draw(BY_THE_PERSON);
                self.steps.push(format!("    person: {script}"));
                self.trip.sh(&script);
            }
            1 => {
                let script = self.draw(BY_THE_SECOND_AGENT);
                self.steps.push(format!("    second agent: {script}"));
                let second = self.trip.agent("s2").beside(LINKED);
                second.prompt("work beside it");
                second.call(&script);
                second.stop();
            }
            _ => return false,
        }
        true
    }

    fn draw_script(&mut self) -> String {
        if self.operation().is_some() && self.rng.u8(..4) > 0 {
            return self.draw(WHILE_UNDER_WAY);
        }
        let mut steps: Vec<_> = (0..self.rng.usize(..3)).map(|_| self.draw(EDITS)).collect();
        let last = self.rng.choice([EDITS, GIT_STEPS, GIT_STEPS, OPERATIONS]);
        steps.push(self.draw(last.unwrap()));
        steps.join("; ")
    }

    fn draw(&mut self, templates: &[&str]) -> String {
        let mut step = (self.rng.choice(templates).unwrap())
            .replace("FILE", &format!("'{}'", self.rng.choice(FILES).unwrap()))
            .replace("TARGET", &format!("'{}'", self.rng.choice(FILES).unwrap()))
            .replace("BRANCH", self.rng.choice(BRANCHES).unwrap())
            .replace("OPERATION", self.operation().unwrap_or_default())
            .replace("TEXT", &format!("text{}", self.rng.u32(..)));
        if step.contains("STASH") {
            let list = self.trip.sh("git stash list");
            let own = list.lines().position(|entry| !entry.contains("theirs"));
            step = match own {
                Some(place) => step.replace("STASH", &format!("'stash@{{{place}}}'")),
                None => self.draw(templates),
            };
        }
        step
    }

    fn fresh_text(&self) -> String {
        format!("step{}", self.steps.len())
    }

    fn operation(&self) -> Option<&'static str> {
        let marks = [
            (".git/rebase-merge", "rebase"),
            (".git/rebase-apply", "rebase"),
            (".git/MERGE_HEAD", "merge"),
            (".git/CHERRY_PICK_HEAD", "cherry-pick"),
            (".git/sequencer", "cherry-pick"),
        ];
        let found = marks.into_iter().find(|(mark, _)| self.trip.has(mark));
        found.map(|(_, operation)| operation)
    }

    fn attempt(&self, script: &str) -> Ran {
        run(self.trip.command("bash").args(["-c", script]), "")
    }
}

#[test]
fn undo_takes_back_exactly_one_turn_and_can_be_undone() {
    static PROJECT: LazyLock<Template> = LazyLock::new(|| Template::built_by(START));
    let fails = |&seed: &u64| {
        let trip = Trip::copy_of(&PROJECT);
        let mut scenario = Scenario {
            trip: &trip,
            agent: trip.agent("s1"),
            rng: Rng::with_seed(seed),
            steps: Vec::new(),
        };
        let failed = catch_unwind(AssertUnwindSafe(|| scenario.check())).is_err();
        if failed {
            eprintln!("# seed {seed} failed\n{}\n", scenario.steps.join("\n"));
        }
        failed
    };
    let failed: Vec<u64> = seeds().into_par_iter().filter(fails).collect();
    assert!(failed.is_empty(), "failed seeds: {failed:?}");
}
