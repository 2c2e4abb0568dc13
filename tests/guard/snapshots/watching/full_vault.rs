//! A look that cannot be saved is told to the person at once, and shown by `guard status`.

use serde_json::{Value, json};

use super::super::trip::Trip;
use super::to_person;
use crate::sandbox::{Ran, run};

/// A project that was covered, with new work that the vault does not hold yet.
fn shop_with_unsaved_work() -> Trip {
    let trip = Trip::shop();
    trip.prompt();
    assert!(is_covered(&trip));
    trip.with("echo only copy >plan.md")
}

fn hook_with_no_room(trip: &Trip, payload: &Value) -> Ran {
    run(trip.guard_with_room_for(0).arg("hook"), payload.to_string())
}

fn is_covered(trip: &Trip) -> bool {
    trip.guard(&["status"]).stdout.contains("Covered")
}

#[test]
fn person_is_told_at_the_prompt() {
    let trip = shop_with_unsaved_work();
    let prompt = json!({
        "session_id": "s1",
        "cwd": trip.project,
        "hook_event_name": "UserPromptSubmit",
        "prompt": "carry on",
    });
    let ran = hook_with_no_room(&trip, &prompt);
    assert_eq!(ran.verdict(), "allow", "{ran:?}");
    assert_ne!(to_person(&ran), "", "{ran:?}");
}

#[test]
fn person_is_told_before_a_program_runs() {
    let trip = shop_with_unsaved_work();
    let ran = hook_with_no_room(&trip, &trip.payload("Bash", json!({ "command": "./tool" })));
    assert_ne!(to_person(&ran), "", "{ran:?}");
}

#[test]
fn status_does_not_say_covered_until_a_look_is_saved_again() {
    let trip = shop_with_unsaved_work();
    hook_with_no_room(&trip, &trip.payload("Bash", json!({ "command": "./tool" }))).reply();
    assert!(!is_covered(&trip), "{}", trip.guard(&["status"]).ok());
    let line = trip.guard(&["status", "--line"]).ok();
    assert!(!line.starts_with("guard: saved"), "{line}");
    trip.call("perl -e 1");
    assert!(is_covered(&trip));
}

#[test]
fn undo_does_not_pass_over_a_call_that_could_not_be_saved() {
    let trip = Trip::shop();
    trip.turn("good", &["echo good >keep.txt"]);
    hook_with_no_room(&trip, &trip.payload("Bash", json!({ "command": "./tool" }))).reply();
    let ran = trip.guard(&["undo"]);
    assert!(ran.code == Some(1) && trip.has("keep.txt"), "{ran:?}");
}
