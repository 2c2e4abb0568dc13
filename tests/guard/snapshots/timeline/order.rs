//! Undo takes the last step and only that: in a rebase, across worktrees, and whatever the clock says.

use super::Agent;
use crate::snapshots::trip::{DAY, MINUTE, Trip, assert_mentions, undo_id};

/// Both commits of `work` conflict with `main`.
const TWO_CONFLICTS: &str = "git init -qb main; git config core.editor true
    git commit -qm base --allow-empty; git switch -qc work
    for n in 1 2; do echo work >c$n; git add c$n; git commit -qm work$n; done
    git switch -q main; echo main | tee c1 >c2; git add c1 c2; git commit -qm main";

/// Undoes each of the two steps of an operation, does it again, and expects both commits.
#[track_caller]
fn assert_each_step_is_undone(start: &str, operation: &str) {
    let trip = Trip::empty().with(TWO_CONFLICTS);
    trip.sh(&format!("{start} || true"));
    for file in ["c1", "c2"] {
        let step = format!("echo both >{file}; git add {file}; git {operation} --continue || true");
        let before = trip.fingerprint();
        trip.program_turn(&step);
        let after = trip.fingerprint();
        let printed = trip.guard(&["undo"]).ok();
        before.assert_same(&trip.fingerprint(), &printed);
        trip.restore(&[&undo_id(&printed)]).ok();
        after.assert_same(&trip.fingerprint(), "after undoing the undo");
        trip.guard(&["undo"]).ok();
        trip.sh(&step);
    }
    assert_eq!(trip.sh("git log --format=%s"), "work2\nwork1\nmain\nbase\n");
}

#[test]
fn undoing_a_step_of_a_rebase_is_exact() {
    assert_each_step_is_undone("git rebase main work", "rebase");
}

#[test]
fn undoing_a_step_of_a_rebase_by_patches_is_exact() {
    assert_each_step_is_undone("git rebase --apply main work", "rebase");
}

#[test]
fn undoing_a_step_of_a_cherry_pick_is_exact() {
    assert_each_step_is_undone("git cherry-pick work~ work", "cherry-pick");
}

#[test]
fn turns_keep_their_order_when_the_clock_jumps() {
    for offsets in [[MINUTE, 0, -MINUTE], [0, DAY, 0]] {
        let mut trip = Trip::shop();
        let mut states = Vec::new();
        for (number, offset) in offsets.into_iter().enumerate() {
            states.push(trip.fingerprint());
            trip.set_clock(offset);
            trip.turn("go", &[&format!("echo new >file{number}")]);
        }
        for state in states.iter().rev() {
            let printed = trip.guard(&["undo"]).ok();
            state.assert_same(&trip.fingerprint(), &printed);
        }
    }
}

#[test]
fn calls_keep_their_order_when_the_clock_goes_back() {
    let mut trip = Trip::shop();
    let before = trip.fingerprint();
    let commands = ["echo one >>README.md", "echo two >>README.md"];
    trip.agent("s1").prompt("go");
    trip.agent("s1").call(commands[0]);
    trip.set_clock(-10 * MINUTE);
    trip.agent("s1").call(commands[1]);
    trip.agent("s1").stop();
    let rows = trip.rows(&[]);
    let place = |command| rows.iter().position(|row| row["command"] == command);
    let [older, newer] = commands.map(|command| place(command).unwrap());
    assert!(newer < older, "the list is not newest first: {rows:?}");
    let printed = trip.guard(&["undo"]).ok();
    before.assert_same(&trip.fingerprint(), &printed);
}

#[test]
fn turn_that_worked_in_a_new_worktree_is_not_passed_over() {
    let trip = Trip::shop();
    trip.turn("good", &["echo good >keep.txt"]);
    let agent = trip.agent("s1");
    let inside = Agent {
        folder: trip.project.join("var/side"),
        ..trip.agent("s1")
    };
    agent.prompt("work on the side");
    agent.call("git worktree add -q var/side -b side");
    inside.call("echo x >x.txt");
    agent.stop();
    let printed = trip.try_undo();
    assert!(trip.has("keep.txt"), "{printed}");
}

#[test]
fn turn_that_worked_in_another_worktree_is_undone_or_named() {
    let trip = Trip::shop().with("git worktree add -q ../linked topic");
    trip.turn("good", &["echo good >keep.txt"]);
    let agent = trip.agent("s1");
    agent.prompt("work over there");
    trip.agent("s1").beside("linked").call("echo x >x.txt");
    agent.stop();
    let ran = trip.guard(&["undo"]);
    assert!(trip.has("keep.txt"), "{ran:?}");
    if trip.has("../linked/x.txt") {
        assert_eq!(ran.code, Some(1), "{ran:?}");
        assert_mentions(&(ran.stdout + &ran.stderr), &["linked"]);
    }
}

#[test]
fn turn_that_only_made_a_worktree_is_not_passed_over() {
    let trip = Trip::shop();
    trip.turn("good", &["echo good >keep.txt"]);
    trip.turn("branch off", &["git worktree add -q -b side ../side"]);
    let ran = trip.guard(&["undo"]);
    assert!(ran.code == Some(1) && trip.has("keep.txt"), "{ran:?}");
    assert_mentions(&ran.stderr, &["branch side"]);
}

#[test]
fn line_of_the_catalog_that_was_cut_short_hides_no_turn() {
    for fragment in [r#"{"format":3,"i"#, r#"{"format":3,"id":"zzzzzz","numb"#] {
        let trip = Trip::shop();
        trip.turn("good", &["echo good >keep.txt"]);
        let catalog = trip.vault().join("v3/catalog.jsonl");
        trip.program_turn(&format!(
            "echo bad >new.txt; printf %s '{fragment}' >>{catalog:?}"
        ));
        let printed = trip.guard(&["undo"]).ok();
        assert!(trip.has("keep.txt") && !trip.has("new.txt"), "{printed}");
    }
}

#[test]
fn catalog_that_takes_no_more_lines_hides_no_turn() {
    let trip = Trip::shop();
    trip.turn("good", &["echo good >keep.txt"]);
    let mut payload = trip.payload("Bash", serde_json::json!({ "command": "some-program" }));
    let agent = trip.agent("s1");
    agent.prompt("run it");
    agent.tell(payload.clone(), "PreToolUse");
    trip.sh(&format!(
        "echo bad >new.txt; yes '' | head -c 300000 >>{:?}",
        trip.vault().join("v3/catalog.jsonl")
    ));
    payload["session_id"] = "s1".into();
    payload["hook_event_name"] = "PostToolUse".into();
    payload["tool_response"] = serde_json::json!({ "stdout": "", "stderr": "" });
    crate::sandbox::run(
        trip.guard_with_room_for(100).arg("hook"),
        payload.to_string(),
    )
    .ok();
    let printed = trip.guard(&["undo"]).ok();
    assert!(trip.has("keep.txt") && !trip.has("new.txt"), "{printed}");
}
