//! The net under scripts that guard cannot read.

use serde_json::json;

use super::trip::{MINUTE, Trip, assert_mentions, assert_silent};

#[test]
fn undoes_a_script_that_guard_cannot_read() {
    let trip = Trip::shop().with("echo 'git checkout -q .; rm draft.txt notes/*' >../tidy");
    let loss = trip.lose("sh ../tidy", || {
        assert_silent(&trip.ask("sh ../tidy"));
        trip.ids("checkpoint").remove(0)
    });
    loss.comes_back();
}

#[test]
fn each_prompt_takes_one_if_something_changed() {
    let trip = Trip::shop();
    trip.changes_nothing(|| trip.prompt());
    trip.prompt();
    assert_eq!(trip.ids("checkpoint").len(), 1);
    trip.write("draft.txt", "DRAFT\n");
    trip.prompt();
    assert_eq!(trip.ids("checkpoint").len(), 2);
}

#[test]
fn shell_call_takes_one_when_the_last_is_over_five_minutes_old() {
    let mut trip = Trip::shop();
    trip.prompt();
    trip.write("draft.txt", "changed\n");
    for (minutes, expected) in [(3, 1), (6, 2)] {
        trip.set_clock(minutes * MINUTE);
        assert_silent(&trip.ask("ls"));
        assert_eq!(trip.ids("checkpoint").len(), expected, "{minutes} min");
    }
}

#[test]
fn holds_no_secret_or_ignored_file() {
    let trip = Trip::shop().with("echo KEY=canary >prod.env");
    trip.prompt();
    assert!(trip.blob(trip.read("draft.txt")).exists());
    for path in [".env", "prod.env", "var/app.db"] {
        assert!(!trip.blob(trip.read(path)).exists(), "{path}");
    }
}

#[test]
fn none_for_a_clean_worktree() {
    let trip = Trip::shop().with("git add -A; git commit -qm all");
    trip.prompt();
    assert_eq!(trip.ids("checkpoint"), [""; 0]);
}

#[test]
fn none_when_switched_off() {
    let trip = Trip::shop().with_limits(json!({ "checkpoints": false }));
    trip.prompt();
    assert_eq!(trip.ids("checkpoint"), [""; 0]);
}

#[test]
fn never_with_the_home_folder_as_root() {
    let trip = Trip::empty().with("git init -q ../..; echo draft >draft.txt");
    trip.prompt();
    assert_eq!(trip.ids("checkpoint"), [""; 0]);
}

#[test]
fn over_budget_is_listed_and_not_retried_on_every_call() {
    let trip = Trip::shop().with_limits(json!({ "maxFiles": 10 }));
    trip.sh("mkdir many; touch many/{1..20}");
    assert_eq!(trip.ask("ls").verdict(), "allow");
    let listed = trip.guard(&["list"]);
    assert_mentions(&(listed.stdout + &listed.stderr), &["covered"]);

    // A retry would now succeed.
    trip.sh("rm -r many");
    assert_silent(&trip.ask("ls"));
    assert_eq!(trip.ids("checkpoint"), [""; 0]);
}

#[test]
fn the_one_from_before_the_loss_is_suggested() {
    let trip = Trip::shop();
    trip.prompt();
    let before = trip.ids("checkpoint").remove(0);
    trip.sh("git reset -q --hard");
    trip.prompt();
    assert_mentions(
        &trip.refuses(&[]),
        &["nothing new", &format!("guard restore {before}")],
    );
}

#[test]
fn clean_files_that_a_script_deleted_come_back_too() {
    let trip = Trip::shop();
    let loss = trip.lose("rm -rf src docs", || {
        trip.prompt();
        trip.ids("checkpoint").remove(0)
    });
    trip.restore(&["--", "src"]).ok();
    assert!(trip.has("src/lib.rs"));
    assert_mentions(&trip.restore(&[&loss.id]).ok(), &["docs/guide.md", "--all"]);
    trip.restore(&[&loss.id, "--all"]).ok();
    loss.is_back("after the restore");
}

#[test]
fn routine_command_with_unknown_targets_gets_a_fresh_one() {
    let trip = Trip::shop();
    trip.prompt();
    trip.write("draft.txt", "newer");
    let command = "grep -rl newer . | xargs rm";
    assert_silent(&trip.ask(command));
    trip.sh("rm draft.txt");
    trip.restore(&["--", "draft.txt"]).ok();
    assert_eq!(trip.read("draft.txt"), "newer");
}
