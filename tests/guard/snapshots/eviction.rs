//! The only copy of a loss outlasts the mirror of a project that is gone, and a jump of the clock.

use serde_json::json;

use super::trip::{DAY, HOUR, Trip, noise, undo_id};

const LIMIT: u64 = 1 << 20;
const DELETE_THE_DATABASE: &str = "perl -e 'unlink glob q(var/*.db)'";

/// Beside the shop is `clone`, which guard has seen, and whose history alone is over the limit.
fn shop_beside_a_large_clone() -> Trip {
    let mut trip = Trip::shop().with_limits(json!({ "maxVaultBytes": LIMIT }));
    trip.project.set_file_name("clone");
    trip.write("file", noise(2 * LIMIT as usize));
    trip.sh("git init -q; git add file; git commit -qm large");
    trip.prompt();
    trip.project.set_file_name("shop");
    trip
}

#[test]
fn mirror_of_a_deleted_clone_goes_before_another_projects_only_copy() {
    let mut trip = shop_beside_a_large_clone();
    let rows = trip.read("var/app.db");
    trip.call(DELETE_THE_DATABASE);
    trip.sh("rm -rf ../clone");
    trip.set_clock(2 * HOUR);
    trip.guard(&["prune"]).ok();
    trip.restore(&["--", "var/app.db"]).ok();
    assert_eq!(trip.read("var/app.db"), rows);
    assert!(trip.vault_bytes() <= LIMIT, "{}", trip.vault_bytes());
}

#[test]
fn mirror_of_a_project_that_a_call_deleted_outlasts_that_of_a_deleted_clone() {
    let mut trip = shop_beside_a_large_clone().with("rm -rf ../clone");
    trip.write("../tidy.pl", "system 'rm', '-rf', '../shop';");
    let before = trip.fingerprint();
    let id = undo_id(&trip.call("perl <../tidy.pl").to_agent());
    trip.set_clock(2 * HOUR);
    trip.guard(&["prune"]).ok();
    trip.restore(&[&id]).ok();
    before.assert_same(&trip.fingerprint(), "after the restore");
    assert!(trip.vault_bytes() <= LIMIT, "{}", trip.vault_bytes());
}

#[test]
fn only_copy_survives_the_pruning_that_follows_a_jump_of_the_clock() {
    let mut trip = Trip::shop();
    trip.prompt();
    trip.call(DELETE_THE_DATABASE);
    trip.set_clock(400 * DAY);
    trip.prompt();
    trip.call("perl -e 1");
    trip.set_clock(0);
    trip.restore(&["--", "var/app.db"]).ok();
}
