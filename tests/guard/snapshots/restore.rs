//! The options of `guard restore`, and where it works from.

use super::fingerprint::Fingerprint;
use super::trip::{Trip, assert_mentions, undo_id};
use crate::sandbox::{GUARD, run};

const WIPE: &str =
    "git reset --hard HEAD~1 && git clean -fd && git stash clear && git branch -D topic";

#[test]
fn dry_run_prints_the_plan_and_writes_nothing() {
    let trip = Trip::shop();
    let id = trip.destroy(WIPE).id;
    let plan = trip.changes_nothing(|| trip.restore(&[&id, "--dry-run"]).ok());
    assert_mentions(&plan, &["src/main.rs", "draft.txt", "topic", "stash"]);
    assert_eq!(trip.ids("restore"), [""; 0]);
}

#[test]
fn paths_narrow_it() {
    let trip = Trip::shop();
    let id = trip.destroy(WIPE).id;
    trip.restore(&[&id, "--", "src/util.rs", "notes"]).ok();
    let status = trip.sh("git status --porcelain; git stash list; git branch");
    assert_eq!(status, "MM src/util.rs\n?? notes/\n* main\n");
}

#[test]
fn paths_are_relative_to_the_current_directory() {
    let trip = Trip::shop();
    trip.destroy("git reset --hard");
    trip.sh(&format!("cd src; '{GUARD}' restore -- main.rs"));
    assert_eq!(trip.sh("git status --porcelain -uno"), " M src/main.rs\n");
}

#[test]
fn all_widens_it_to_the_whole_snapshot() {
    let trip = Trip::shop();
    let loss = trip.destroy("git branch -D topic");
    trip.sh("git reset -q --hard; git clean -qfd; git stash clear; git tag -d v1");
    trip.restore(&[&loss.id]).ok();
    assert!(!trip.has("draft.txt"));
    loss.comes_back_with(&["--all"]);
}

#[test]
fn manual_snapshot_brings_back_everything() {
    let trip = Trip::shop();
    trip.lose(WIPE, || trip.snapshot()).comes_back();
}

#[test]
fn to_writes_the_files_elsewhere_and_changes_nothing() {
    let trip = Trip::shop().with("chmod 600 src/main.rs; ln -s main.rs src/link; mkdir src/empty");
    let expected = Fingerprint::of_files(&trip.project.join("src"));
    let id = trip.destroy("rm -rf src var").id;
    let out = trip.root.join("out");
    trip.changes_nothing(|| trip.restore(&[&id, "--to", out.to_str().unwrap()]).ok());
    expected.assert_same(&Fingerprint::of_files(&out.join("src")), "in the copy");
    assert_eq!(trip.read(out.join("var/app.db")), "rows canary-7be204\n");
}

#[test]
fn to_does_not_replace_what_is_there() {
    let trip = Trip::shop().with("mkdir ../copy; echo mine >../copy/draft.txt");
    let id = trip.destroy("git clean -fd").id;
    trip.refuses(&[&id, "--to", "../copy"]);
}

#[test]
fn takes_a_snapshot_first_and_only_when_there_is_something_to_do() {
    let trip = Trip::shop();
    let id = trip.destroy(WIPE).id;
    let undo = undo_id(&trip.restore(&[&id]).ok());
    let again = trip.changes_nothing(|| trip.restore(&[&id]).ok());
    assert_mentions(&again, &["Nothing to restore"]);
    assert_eq!(trip.ids("restore"), [undo]);
}

#[test]
fn id_works_from_any_directory() {
    let trip = Trip::shop().with("git init -q ../other");
    let loss = trip.destroy(WIPE);
    let mut guard = trip.command(GUARD);
    guard.current_dir(trip.project.with_file_name("other"));
    run(guard.args(["restore", &loss.id]), "").ok();
    loss.is_back("after the restore");
}

#[test]
fn ref_is_enough_when_the_vault_is_gone() {
    let trip = Trip::shop().with("chmod 600 draft.txt; mkdir notes/empty");
    let loss = trip.destroy(WIPE);
    trip.lose_vault();
    assert_eq!(trip.ids("override"), [loss.id.as_str()]);
    loss.comes_back();
}

#[test]
fn says_what_was_lost_with_the_vault() {
    let trip = Trip::shop();
    let id = trip.destroy("git clean -fdx").id;
    trip.lose_vault();
    let ran = trip.restore(&[&id]);
    assert_mentions(&(ran.stdout + &ran.stderr), &["vault"]);
    trip.restore(&[&id, "--", "draft.txt"]).ok();
    assert_eq!(trip.read("draft.txt"), "draft\n");
}

#[test]
fn follows_a_repository_that_moved() {
    let mut trip = Trip::shop();
    let before = trip.fingerprint();
    trip.destroy(&format!("{WIPE} && git clean -fdx"));
    trip.sh("mv ../shop ../moved");
    trip.project.set_file_name("moved");
    trip.restore(&[]).ok();
    assert!(!trip.has("../shop"));
    trip.sh("mv ../moved ../shop");
    before.assert_same(&trip.fingerprint(), "after the restore");
}

#[test]
fn vault_content_comes_back_when_the_project_is_gone() {
    let trip = Trip::shop();
    let id = trip.routine("rm var/app.db draft.txt").id;
    trip.sh("cd ..; rm -rf shop");
    trip.restore(&[&id]).ok();
    assert!(trip.has("var/app.db") && trip.has("draft.txt"));
}

#[test]
fn with_the_repository_gone_to_gives_what_the_vault_holds() {
    let trip = Trip::shop();
    let edited = trip.read("src/main.rs");
    let id = trip.routine("rm -r src").then("rm -rf .git").id;
    assert_mentions(&trip.refuses(&[&id]), &["is gone", "--to DIR"]);
    assert_mentions(&trip.restore(&[&id, "--to", "out"]).ok(), &["is gone"]);
    assert_eq!(trip.read("out/src/main.rs"), edited);
    assert!(!trip.has("out/src/lib.rs"));
}
