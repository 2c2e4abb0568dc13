//! Undo of some files or lines, and of the rest later.

use super::{NUMBERED, refused, undo};
use crate::sandbox::{GUARD, run};
use crate::snapshots::trip::{Trip, assert_mentions};

#[test]
fn a_file_that_was_taken_back_is_no_longer_the_turns() {
    let trip = Trip::shop();
    let start = trip.fingerprint();
    trip.turn("good", &["echo good >keep.txt"]);
    trip.turn(
        "mixed",
        &["mkdir -p css/parts; echo a >css/parts/a.css; echo b >b.js; git add b.js css"],
    );
    let mixed = trip.fingerprint();
    undo(&trip, &["--", "css/parts/a.css"]);
    assert!(!trip.has("css") && trip.has("b.js"));
    assert_eq!(trip.sh("git ls-files b.js css"), "b.js\n");
    assert_mentions(&trip.guard(&["list"]).ok(), &["part undone"]);
    trip.sh("mkdir -p css/parts; echo mine >css/parts/a.css");
    assert!(!trip.guard(&["diff"]).ok().contains("a.css"));
    undo(&trip, &[]);
    assert!(!trip.has("b.js") && trip.has("keep.txt"));
    assert_eq!(trip.sh("cat css/parts/a.css; rm -r css"), "mine\n");
    trip.guard(&["redo"]).ok();
    trip.guard(&["redo"]).ok();
    mixed.assert_same(&trip.fingerprint(), "after two redos");
    undo(&trip, &["--", "."]);
    undo(&trip, &[]);
    start.assert_same(
        &trip.fingerprint(),
        "a turn with nothing left is passed over",
    );
}

#[test]
fn a_path_that_the_last_turn_left_alone_names_the_turn_that_changed_it() {
    let trip = Trip::shop();
    trip.turn("style", &["echo a >a.css"]);
    trip.turn("logic", &["echo b >b.js"]);
    let id = trip.id_of("echo a >a.css");
    assert_mentions(
        &refused(&trip, &["--", "a.css"]),
        &[&format!("guard undo {id} -- a.css")],
    );
    assert_mentions(
        &refused(&trip, &["--", "b.js", "typo"]),
        &["no change of typo"],
    );
    undo(&trip, &[&id, "--", "a.css"]);
    assert!(!trip.has("a.css") && trip.has("b.js"));
}

#[test]
fn lines_are_those_of_todays_file_and_the_index_follows() {
    let trip = Trip::shop().with(NUMBERED);
    trip.turn(
        "go",
        &["sed -i '2s/.*/one/; 10d; 20s/.*/two/; 30s/.*/three/' list.txt; git add list.txt"],
    );
    trip.sh("sed -i '5a0\\n0\\n0' list.txt");
    assert_mentions(
        &refused(&trip, &["--lines", "19-20", "--", "list.txt"]),
        &["touches lines 19-20"],
    );
    undo(&trip, &["--lines", "22", "--", "list.txt"]);
    assert_eq!(
        [trip.staged_edits(), trip.edits()],
        ["2:one 29:three", "2:one 32:three"]
    );
    undo(&trip, &["--lines", "12-13", "--", "list.txt"]);
    assert_eq!(trip.edits(), "2:one 33:three");
    // These lines are the person's again.
    trip.sh("sed -i 23s/.*/mine/ list.txt");
    undo(&trip, &[]);
    assert_eq!([trip.staged_edits(), trip.edits()], ["", "23:mine"]);
}

#[test]
fn bad_lines_are_refused_with_their_cause() {
    let trip = Trip::shop();
    trip.program_turn(r"printf '\0' >data.bin; echo a >a");
    assert_mentions(
        &refused(&trip, &["--lines", "1", "--", "data.bin"]),
        &["binary"],
    );
    assert_mentions(
        &refused(&trip, &["--lines", "1", "--", "a", "data.bin"]),
        &["one file"],
    );
    for lines in ["0", "4-2", "x"] {
        assert_mentions(
            &trip.guard(&["undo", "--lines", lines, "--", "a"]).stderr,
            &["36-40"],
        );
    }
}

#[test]
fn a_commit_stays_until_the_rest_of_its_turn_goes() {
    let trip = Trip::shop().with("git add -A; git commit -qm clean");
    let before = trip.fingerprint();
    trip.turn(
        "go",
        &["echo a >>README.md; echo b >b.js; git add -A; git commit -qm work"],
    );
    assert_mentions(
        &undo(&trip, &["--", "README.md"]),
        &["The commits and branches stay"],
    );
    assert_eq!(
        trip.sh("git status --short; git log -1 --format=%s"),
        " M README.md\nwork\n"
    );
    undo(&trip, &[]);
    before.assert_same(&trip.fingerprint(), "after the rest");
}

#[test]
fn an_ignored_file_goes_back_when_it_is_named() {
    let trip = Trip::shop();
    let rows = trip.read("var/app.db");
    trip.program_turn("echo more >>var/app.db; echo a >a");
    undo(&trip, &["--", "var/app.db"]);
    assert!(trip.read("var/app.db") == rows && trip.has("a"));
}

#[test]
fn patch_takes_its_answers_from_a_pipe_and_the_end_of_it_is_no() {
    let trip = Trip::shop().with(NUMBERED);
    trip.turn(
        "go",
        &["sed -i '2s/.*/one/; 20s/.*/two/; 30s/.*/three/' list.txt"],
    );
    let patch = |answers: &str| run(trip.command(GUARD).args(["undo", "-p"]), answers).ok();
    assert_mentions(
        &trip.changes_nothing(|| patch("")),
        &["Nothing was changed"],
    );
    patch("n\ny\n");
    assert_eq!(trip.edits(), "2:one 30:three");
}

#[test]
fn a_new_name_goes_only_with_the_old_one_coming_back() {
    for (command, name) in [
        ("mv draft.txt notes.txt", "notes.txt"),
        ("git mv tools/run.sh go.sh", "go.sh"),
    ] {
        let trip = Trip::shop();
        let before = trip.fingerprint();
        trip.turn(
            "go",
            &[command, &format!("echo more >>{name}"), "echo x >x"],
        );
        undo(&trip, &["--", name]);
        trip.sh("rm x");
        before.assert_same(&trip.fingerprint(), command);
    }
}
