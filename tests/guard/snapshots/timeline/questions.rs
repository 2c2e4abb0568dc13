//! What undo and rewind ask a person, in a real terminal.

use super::NUMBERED;
use super::screen::Screen;
use crate::snapshots::trip::{Trip, assert_mentions};

#[test]
fn patch_asks_for_each_hunk_and_shows_no_secret() {
    for columns in [80, 160] {
        let trip = Trip::shop().with(NUMBERED);
        let env = trip.read(".env");
        trip.turn(
            "Edit",
            &["sed -i '2s/.*/good/; 4s/.*/bad/; 30s/.*/worse/' list.txt; echo new >new.txt"],
        );
        trip.agent("s1")
            .run_program("echo API_KEY=canary-new >.env");
        let Some(screen) = Screen::open(&trip, "undo --patch", columns) else {
            return;
        };
        let first = screen.after("''", "(1/1) Take back all of this change");
        assert!(
            first.contains("secret, not shown") && !first.contains("canary"),
            "{first}"
        );
        let second = screen.after("y Enter", "(1/3) Take back this hunk");
        assert!(
            second.contains("+good") && !second.contains("+bad"),
            "{second}"
        );
        screen.after("? Enter", "keep all the rest");
        screen.after("n Enter", "+bad");
        screen.after("a Enter", "Remove this new file");
        screen.after("n Enter", "exit 0");
        assert_eq!(
            (trip.edits(), trip.read(".env")),
            ("2:good".to_owned(), env)
        );
        assert!(trip.has("new.txt"));
    }
}

#[test]
fn doubtful_changes_are_marked_and_can_be_kept() {
    for (answer, code, left) in [
        ("n", 1, "mine.md own.txt"),
        ("k", 0, "mine.md"),
        ("y", 0, ""),
    ] {
        let trip = Trip::empty().with("git init -q");
        let agent = trip.agent("s1");
        agent.prompt("go");
        agent.write("own.txt", "own\n");
        agent.run_program("echo mine >mine.md");
        let Some(screen) = Screen::open(&trip, "undo", 80) else {
            return;
        };
        assert_mentions(
            &screen.after("''", "[y/k/N]"),
            &["remove  mine.md  (doubtful)\n", "remove  own.txt\n"],
        );
        screen.after(&format!("{answer} Enter"), &format!("exit {code}"));
        assert_eq!(trip.sh("ls | xargs").trim(), left);
    }
}

#[test]
fn rewind_asks_and_can_keep_what_was_changed_by_hand() {
    let trip = Trip::shop();
    let id = trip.snapshot();
    trip.turn("go", &["echo a >a.txt"]);
    let Some(screen) = Screen::open(&trip, &format!("rewind {id}"), 80) else {
        return;
    };
    screen.after("''", "[y/N]");
    screen.after("Enter", "exit 1");
    drop(screen);
    assert!(trip.has("a.txt"));
    trip.sh("echo mine >mine.md");
    let screen = Screen::open(&trip, &format!("rewind {id}"), 80).unwrap();
    screen.after("''", "mine.md  (by hand)");
    screen.after("k Enter", "exit 0");
    assert!(trip.has("mine.md") && !trip.has("a.txt"));
}

#[test]
fn keeping_the_doubtful_keeps_a_file_that_was_renamed_since() {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.run_program("echo mine >>draft.txt");
    agent.call("mv draft.txt notes.txt; echo own >own.txt");
    let Some(screen) = Screen::open(&trip, "undo", 80) else {
        return;
    };
    screen.after("''", "[y/k/N]");
    screen.after("k Enter", "exit 0");
    assert!(trip.read("notes.txt").ends_with("mine\n") && !trip.has("own.txt"));
    trip.guard(&["undo", &trip.id_of("some-program"), "--", "notes.txt"])
        .ok();
    assert!(trip.read("draft.txt") == "draft\n" && !trip.has("notes.txt"));
}
