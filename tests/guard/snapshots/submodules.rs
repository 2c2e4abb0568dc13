//! Work inside a submodule is work too.

use super::trip::{Trip, assert_mentions};

const DISCARD: &str = "cd sub; git checkout -q .; rm new";

/// `HEAD~1` has an older commit of the submodule, and `HEAD~2` has none.
fn shop_with_work_in_a_submodule() -> Trip {
    Trip::shop().with(
        "git init -q ../lib; (cd ../lib; echo one >file; git add file; git commit -qm one)
        git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" sub; git commit -qm add
        (cd sub; echo two >file; echo calm >calm; git add .; git commit -qm two)
        git commit -qm bump sub; echo edit >sub/file; echo new >sub/new",
    )
}

#[test]
fn recursive_reset() {
    for revision in ["HEAD", "HEAD~1", "HEAD~2"] {
        let trip = shop_with_work_in_a_submodule();
        let loss = trip.destroy(&format!("git reset --hard --recurse-submodules {revision}"));
        trip.restore(&[]).ok();
        loss.is_back(revision);
    }
}

#[test]
fn manual_snapshot_holds_it() {
    let trip = shop_with_work_in_a_submodule();
    trip.lose(DISCARD, || trip.snapshot()).comes_back();
}

#[test]
fn checkpoint_holds_it() {
    let trip = shop_with_work_in_a_submodule();
    let checkpoint = || {
        trip.prompt();
        trip.ids("checkpoint").remove(0)
    };
    trip.lose(DISCARD, checkpoint).comes_back();
}

#[test]
fn repository_that_is_no_submodule_is_rewound_and_not_restored_unasked() {
    let trip = Trip::shop()
        .with("git init -q vendor; cd vendor; echo one >file; git add file; git commit -qm one");
    let (id, then) = (trip.snapshot(), trip.fingerprint());
    trip.sh("cd vendor; echo two >file; git commit -qam two");
    assert_mentions(&trip.restore(&[&id]).ok(), &["Nothing to restore"]);
    assert_mentions(&trip.guard(&["rewind", &id]).ok(), &[" in vendor"]);
    then.assert_same(&trip.fingerprint(), "after the rewind");
}

#[test]
fn without_checkpoints_such_a_repository_is_named_as_not_saved() {
    let trip = Trip::shop()
        .with_limits(serde_json::json!({ "checkpoints": false }))
        .with("git init -q vendor; echo one >vendor/file");
    assert_mentions(&trip.guard(&["snapshot"]).ok(), &["Not saved: vendor"]);
}

#[test]
fn cleaned_away_after_a_move_to_a_commit_without_it() {
    for switch in ["git checkout -qf topic", "git reset -q --hard HEAD~2"] {
        let trip = shop_with_work_in_a_submodule();
        trip.destroy(&format!("{switch} && git clean -ffd"))
            .comes_back();
    }
}
