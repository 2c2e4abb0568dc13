//! Restoring never loses what was done since.

use super::trip::{Trip, assert_mentions, undo_id};

#[test]
fn files_outside_the_stake_are_untouched() {
    let trip = Trip::shop();
    let id = trip.destroy("git checkout -- src/main.rs").id;
    trip.sh("echo later | tee README.md draft.txt new.txt; git add README.md; rm notes/todo.md");
    trip.restore(&[&id]).ok();
    assert_eq!(
        trip.sh("git status --porcelain; cat README.md draft.txt"),
        "M  README.md\n M src/main.rs\nMM src/util.rs\n?? draft.txt\n?? new.txt\nlater\nlater\n"
    );
}

#[test]
fn later_edit_to_a_file_that_was_clean_stays() {
    let trip = Trip::shop();
    let loss = trip
        .destroy("git reset --hard")
        .then("echo later >README.md");
    trip.restore(&[&loss.id]).ok();
    assert_eq!(trip.read("README.md"), "later\n");
    assert_mentions(&trip.read("src/main.rs"), &["unstaged"]);
}

#[test]
fn new_files_in_a_restored_folder_stay_even_after_the_undo() {
    let trip = Trip::shop();
    let id = trip.destroy("rm -rf notes").id;
    trip.write("notes/before.md", "later\n");
    let undo = undo_id(&trip.restore(&[&id]).ok());
    assert_eq!(trip.sh("ls notes"), "before.md\ntodo.md\n");
    trip.write("notes/after.md", "later\n");
    trip.restore(&[&undo]).ok();
    assert_eq!(trip.sh("ls notes"), "after.md\nbefore.md\n");
}

#[test]
fn newer_stashes_stay_on_top() {
    let trip = Trip::shop();
    let loss = trip.destroy("git stash clear").then("git stash -qm later");
    trip.restore(&[&loss.id]).ok();
    assert_eq!(
        trip.sh("git stash list --format=%gs"),
        "On main: later\nOn main: newer idea\nOn main: older idea\n"
    );
}

#[test]
fn newer_branches_and_tags_stay() {
    let trip = Trip::shop();
    let loss = trip.destroy("git branch -D topic");
    trip.sh("git branch later; git tag v9");
    trip.restore(&[&loss.id, "--all"]).ok();
    trip.sh("git rev-parse topic later v9");
}

#[test]
fn later_content_is_named_and_replaced_only_by_force() {
    let trip = Trip::shop();
    let loss = trip.destroy("git reset --hard && git clean -fd");
    trip.sh("echo later | tee src/main.rs draft.txt");
    assert_mentions(&trip.refuses(&[&loss.id]), &["src/main.rs", "draft.txt"]);
    loss.comes_back_only_by_force();
}

#[test]
fn content_that_only_a_snapshot_holds_still_needs_force() {
    let trip = Trip::shop();
    let loss = trip.destroy("git reset --hard");
    trip.write("src/main.rs", "later\n");
    trip.snapshot();
    loss.comes_back_only_by_force();
}

#[test]
fn content_that_only_the_index_holds_needs_force() {
    let trip = Trip::shop();
    let later = "echo later >src/util.rs; git add -u; git restore -s HEAD src/util.rs";
    let loss = trip.destroy("git reset --hard").then(later);
    loss.comes_back_only_by_force();
}

#[test]
fn later_commit_is_dropped_only_by_force() {
    let trip = Trip::shop();
    let later = "echo later >later.txt; git add later.txt; git commit -qm 'later work'";
    let loss = trip.destroy("git reset --hard HEAD~1").then(later);
    assert_mentions(&trip.refuses(&[&loss.id]), &["main"]);
    loss.comes_back_only_by_force();
}

#[test]
fn later_commit_that_another_branch_holds_needs_no_force() {
    let trip = Trip::shop();
    let id = trip.destroy("git reset --hard HEAD~1").id;
    trip.sh("echo later >later.txt; git add later.txt; git commit -qm later; git branch kept");
    trip.restore(&[&id]).ok();
    let tips = trip.sh("git log -1 --format=%s main; git log -1 --format=%s kept");
    assert_eq!(tips, "not pushed\nlater\n");
    assert!(!trip.has("later.txt"));
}

#[test]
fn edited_file_is_not_removed_when_head_moves_back() {
    let trip = Trip::shop();
    let id = trip.destroy("git checkout -f topic").id;
    trip.write("topic.txt", "later\n");
    let ran = trip.restore(&[&id]);
    assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
    assert_eq!(trip.read("topic.txt"), "later\n");
}

#[test]
fn undo_does_not_remove_what_was_edited_since() {
    let trip = Trip::shop();
    let id = trip.destroy("git clean -fd").id;
    let undo = undo_id(&trip.restore(&[&id]).ok());
    trip.write("draft.txt", "later\n");
    assert_mentions(&trip.refuses(&[&undo]), &["draft.txt"]);
}

#[test]
fn file_and_folder_that_swapped_places_need_force() {
    let trip = Trip::shop();
    let later = "echo later >notes; mkdir draft.txt; echo later >draft.txt/inside";
    let loss = trip.destroy("git clean -fd").then(later);
    loss.comes_back_only_by_force();
}

#[test]
fn git_folder_in_the_way_is_moved_aside_whole() {
    let trip = Trip::shop();
    let loss = trip.destroy("rm -rf .git");
    let fresh = trip.sh("git init -qb fresh; git commit -q --allow-empty -m x; git rev-parse HEAD");
    trip.restore(&[&loss.id, "--force"]).ok();
    loss.is_back("after the restore");
    let aside = trip.sh("git --git-dir .git/guard-aside-* rev-list fresh");
    assert_eq!(aside, fresh);
    trip.sh(&format!("! git cat-file -e {fresh}"));
}

#[test]
fn stashes_keep_their_order_whichever_drop_is_restored_last() {
    let trip = Trip::shop().with("git stash -q");
    let first = trip.destroy("git stash drop stash@{1}");
    let second = trip.destroy("git stash drop");
    trip.restore(&[&first.id]).ok();
    trip.restore(&[&second.id]).ok();
    first.is_back("after both restores");
}

#[test]
fn later_merge_is_pointed_out() {
    let trip = Trip::shop().with("git stash -qu");
    let id = trip.snapshot();
    trip.sh("git merge -q --no-commit --no-ff topic");
    assert_mentions(&trip.restore(&[&id]).ok(), &["still under way"]);
}

#[test]
fn ignored_file_that_the_command_spared_keeps_its_later_content() {
    let trip = Trip::shop();
    let id = trip
        .destroy("git fetch && git reset --hard origin/main && git clean -fd")
        .id;
    trip.write("var/app.db", "later rows");
    trip.restore(&[&id]).ok();
    assert!(trip.has("draft.txt"));
    assert_eq!(trip.read("var/app.db"), "later rows");
}
