//! Snapshots are found again after a project moved, lost its `.git`, or was reached from another.

use super::trip::{Trip, assert_mentions};
use crate::sandbox::GUARD;

const OTHER: &str = "git init -q ../other; cd ../other; echo old >file; git add file; git commit -qm old; echo work >file";

#[test]
fn repository_that_was_hit_from_another_lists_the_snapshot() {
    for (command, name) in [
        ("git -C ../other reset --hard", "other"),
        ("git -C ../other reset --hard", "moved"),
        ("rm -f -r ../other/file", "other"),
    ] {
        let mut trip = Trip::shop().with(OTHER);
        trip.destroy(command);
        trip.sh(&format!("[ -e ../{name} ] || mv ../other ../{name}"));
        trip.project.set_file_name(name);
        assert_mentions(&trip.restore(&[]).ok(), &["  file\n"]);
        assert_eq!(trip.read("file"), "work\n");
        assert!(!trip.has("draft.txt"));
    }
}

#[test]
fn quiet_save_follows_a_renamed_project() {
    let mut trip = Trip::shop();
    if trip.project.metadata().unwrap().created().is_err() {
        return super::trip::skip("this file system has no birth times");
    }
    trip.routine("rm draft.txt README.md");
    trip.sh("mv ../shop ../moved");
    trip.project.set_file_name("moved");
    trip.restore(&[]).ok();
    assert!(trip.has("draft.txt") && trip.has("README.md") && !trip.has("../shop"));
}

#[test]
fn new_folder_does_not_inherit_the_snapshots_of_a_deleted_one() {
    let mut trip = Trip::shop();
    trip.routine("rm draft.txt");
    trip.sh("cd ..; rm -rf shop; git init -q new");
    trip.project.set_file_name("new");
    trip.refuses(&[]);
}

#[test]
fn project_that_lost_its_git_folder_inside_another_repository() {
    let trip = Trip::shop().with("git init -q ..");
    let loss = trip.destroy("rm -rf .git");
    trip.restore(&[]).ok();
    loss.is_back("after the restore");
}

#[test]
fn shell_that_stands_in_the_deleted_project() {
    let trip = Trip::shop();
    let before = trip.fingerprint();
    trip.save("rm -rf ../shop");
    let printed = trip.sh(&format!("rm -rf ../shop; '{GUARD}' restore"));
    assert_mentions(&printed, &["cd /"]);
    before.assert_same(&trip.fingerprint(), "after the restore");
}

#[test]
fn linked_worktree_that_is_reset_and_then_deleted() {
    for removal in ["cd .. && rm -rf linked", "git worktree remove --force ."] {
        let mut trip = Trip::shop().with("git worktree add -q ../linked topic; cd ../linked; echo new >staged; git add staged; echo edit >>README.md");
        trip.project.set_file_name("linked");
        let loss = trip.destroy(&format!("git reset --hard && {removal}"));
        trip.restore(&[&loss.id]).ok();
        loss.is_back(removal);
    }
}

#[test]
fn branch_of_another_worktree_stays_where_its_work_is() {
    let trip = Trip::shop().with("git worktree add -q ../linked topic");
    let id = trip.snapshot();
    let later = trip
        .sh("rm draft.txt; cd ../linked; git commit -qm later --allow-empty; git rev-parse topic");
    assert_mentions(&trip.restore(&[&id]).ok(), &["another worktree"]);
    assert_eq!(trip.sh("git rev-parse topic"), later);
    assert!(trip.has("draft.txt"));
}

#[test]
fn patch_hides_what_the_snapshots_own_project_calls_secret() {
    let mut trip = Trip::shop().with(OTHER);
    trip.write(".guard.json", r#"{"secrets": {"deny": ["*.key"]}}"#);
    trip.write("api.key", "canary\n");
    let id = trip.snapshot();
    trip.project.set_file_name("other");
    let shown = trip.guard(&["show", &id, "--patch"]).ok();
    assert!(
        shown.contains("api.key: secret") && !shown.contains("canary"),
        "{shown}"
    );
}
