//! `guard browse`, in a real terminal.

use super::screen::Screen;
use super::{NUMBERED, undo};
use crate::snapshots::trip::{Trip, assert_mentions};

fn two_turns() -> Trip {
    let trip = Trip::shop().with("echo 'fn round_half_even' >money.rs");
    trip.turn("Drop the old code", &["rm money.rs"]);
    trip.agent("s1").prompt("Count things");
    trip.agent("s1")
        .run_program("seq 1000 1100 >numbers; echo API_KEY=canary-new >.env");
    trip
}

#[test]
fn shows_turns_commands_files_and_diffs_and_restores_what_a_search_found() {
    for columns in [80, 160] {
        let trip = two_turns();
        let Some(screen) = Screen::open(&trip, "browse", columns) else {
            return;
        };
        let first = screen.after("''", "q quit");
        assert_mentions(
            &first,
            &[
                "Count things",
                "Drop the old code",
                "$ some-program",
                "M .env",
                "A numbers",
                "secret, not shown",
                "Doubtful",
            ],
        );
        assert!(!first.contains("canary"), "{first}");
        screen.after("Tab Down", "+1000");
        screen.after("Tab G", "+1100");
        let found = screen.after("/ half_even Enter", "-fn round_half_even");
        assert!(!found.contains("Count things"), "{found}");
        screen.after("r", "Restore this?");
        screen.after("y", "Restored money.rs");
        assert_mentions(&screen.after("q", "exit 0"), &["Undo: guard restore"]);
        assert_eq!(trip.read("money.rs"), "fn round_half_even\n");
    }
}

#[test]
fn undoes_a_turn_only_when_told_yes_and_survives_a_tiny_window() {
    let trip = two_turns();
    let Some(screen) = Screen::open(&trip, "browse", 80) else {
        return;
    };
    screen.after("''", "q quit");
    screen.tmux("resize-window -x 4 -y 2");
    screen.after("Down", "Tab");
    screen.tmux("resize-window -x 80 -y 24");
    assert_mentions(&screen.after("u", "Undo this?"), &["bring back money.rs"]);
    screen.after("n", "q quit");
    assert!(!trip.has("money.rs"));
    screen.after("u y", "(undone) Drop");
    assert!(trip.has("money.rs") && trip.has("numbers"));
}

#[test]
fn takes_back_the_hunk_under_the_cursor_and_keeps_what_is_marked() {
    for columns in [80, 160] {
        let trip = Trip::shop().with(NUMBERED);
        trip.turn(
            "Edit",
            &[
                "sed -i '2s/.*/first/; 15s/.*/second/; 30s/.*/third/' list.txt",
                "echo new >new.txt",
            ],
        );
        trip.sh("sed -i 39s/.*/mine/ list.txt");
        let Some(screen) = Screen::open(&trip, "browse", columns) else {
            return;
        };
        screen.after("''", "+first");
        let shown = screen.after("n n x", "Undid list.txt");
        assert!(
            !shown.contains("+second") && shown.contains("+third"),
            "{shown}"
        );
        assert_eq!(trip.edits(), "2:first 30:third 39:mine");
        screen.after("z", "Redid list.txt");
        assert_eq!(trip.edits(), "2:first 15:second 30:third 39:mine");
        screen.after("p p a", "✓");
        screen.after("u y", "(undone) Edit");
        assert_eq!(trip.edits(), "2:first 39:mine");
        assert!(!trip.has("new.txt"));
    }
}

#[test]
fn takes_back_a_file_and_asks_before_a_later_edit_goes() {
    let trip = Trip::shop().with(NUMBERED);
    trip.turn("Edit", &["echo new >a.txt", "sed -i 2s/.*/agent/ list.txt"]);
    trip.sh("sed -i 2s/.*/mine/ list.txt");
    let Some(screen) = Screen::open(&trip, "browse", 80) else {
        return;
    };
    screen.after("''", "q quit");
    screen.after("Tab x", "Undid a.txt");
    assert!(!trip.has("a.txt"));
    assert_mentions(
        &screen.after("G x", "f force"),
        &["list.txt, which was changed since"],
    );
    screen.after("y", "q quit");
    assert_eq!(trip.edits(), "2:mine");
    screen.after("x f", "Undid list.txt");
    assert_eq!(trip.edits(), "");
}

#[test]
fn shows_an_undo_a_redo_and_a_commit_as_they_happened() {
    let trip = Trip::shop();
    trip.turn("Commit it", &["git commit -qam 'Add the tax rule'"]);
    trip.turn("Write", &["echo hello >new.txt"]);
    undo(&trip, &[]);
    trip.guard(&["redo"]).ok();
    let Some(screen) = Screen::open(&trip, "browse", 80) else {
        return;
    };
    assert_mentions(
        &screen.after("''", "+hello"),
        &["$ guard redo", "A new.txt"],
    );
    assert_mentions(
        &screen.after("Down", "-hello"),
        &["$ guard undo", "D new.txt"],
    );
    assert_mentions(&screen.after("G", "1 commit"), &["Add the tax rule"]);
}

#[test]
fn says_that_it_needs_a_terminal() {
    assert_mentions(
        &Trip::shop().guard(&["browse"]).stderr,
        &["needs a terminal"],
    );
}
