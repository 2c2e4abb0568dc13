//! Content alone decides what is a loss, and a notice blames only a command that can have done it.

use serde_json::json;

use super::super::trip::Trip;
use super::noticed;

#[track_caller]
fn assert_reverting_is_a_loss(committed: &str, edited: &str) {
    let trip = Trip::shop();
    trip.write("sum.py", committed);
    trip.sh("git add sum.py; git commit -qm sum sum.py");
    trip.write("sum.py", edited);
    noticed(&trip, "git checkout -q sum.py", &["sum.py"]).comes_back();
}

#[test]
fn lost_brackets_are_a_loss() {
    assert_reverting_is_a_loss("x = a + b * c\n", "x = (a + b) * c\n");
}

#[test]
fn lost_indentation_is_a_loss() {
    assert_reverting_is_a_loss("if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n");
}

#[test]
fn same_loss_after_a_restore_gets_a_second_notice() {
    for path in ["var/app.db", "draft.txt"] {
        let trip = Trip::shop();
        for _ in 0..2 {
            trip.turn("carry on", &[]);
            let loss = noticed(&trip, &format!("rm {path}"), &[path]);
            trip.restore(&[&loss.id]).ok();
        }
    }
}

#[test]
fn same_loss_after_the_person_wrote_it_again_gets_a_second_notice() {
    let trip = Trip::shop();
    for _ in 0..2 {
        trip.write("plan.md", "only copy\n");
        noticed(&trip, "rm plan.md", &["plan.md"]);
    }
}

#[test]
fn command_with_known_effects_is_not_blamed_for_what_a_dev_server_deletes() {
    for command in ["echo two >>README.md", "mkdir out", "cp README.md copy.md"] {
        let trip = Trip::shop().with("echo x >config.timestamp-1.mjs");
        let payload = trip.payload("Bash", json!({ "command": command }));
        trip.hook(&payload).reply();
        trip.sh(&format!("{command}; rm config.timestamp-1.mjs"));
        let told = trip.hook_after(&payload).reply().to_string();
        assert!(!told.contains(command), "{told}");
    }
}
