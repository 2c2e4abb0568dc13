//! Undo and redo keep later edits: in files, in the index, and between a turn's calls.

use std::fs;

use super::{NUMBERED, refused, refuses, undo};
use crate::snapshots::trip::{Trip, assert_mentions};

fn edited_twice(later: &str) -> Trip {
    let trip = Trip::shop().with(NUMBERED);
    trip.turn(
        "go",
        &["sed -i '2s/.*/agent/; 20s/.*/agent/' list.txt; echo new >new.txt"],
    );
    trip.with(later)
}

#[test]
fn later_edits_stay_through_an_undo_and_a_redo() {
    let trip = edited_twice("sed -i 38s/.*/mine/ list.txt");
    assert_mentions(&undo(&trip, &[]), &["merge   list.txt"]);
    assert_eq!(trip.edits(), "38:mine");
    trip.sh("sed -i 1imine list.txt; sed -i 1d list.txt; sed -i 10s/.*/again/ list.txt");
    trip.guard(&["redo"]).ok();
    assert_eq!(trip.edits(), "2:agent 10:again 20:agent 38:mine");
    assert_mentions(&refuses(&trip, &["redo"]), &["no undo or rewind is left"]);
}

#[test]
fn a_conflict_is_named_by_todays_lines_and_forced_or_marked() {
    let trip = edited_twice("sed -i '20s/.*/mine/; 38s/.*/mine/; 10a7' list.txt");
    let conflicting = trip.fingerprint();
    assert_mentions(
        &refused(&trip, &[]),
        &[
            "list.txt, which was changed since at line 21",
            "--force",
            "--merge",
        ],
    );
    undo(&trip, &["--force"]);
    assert_eq!(trip.edits(), "39:mine");
    trip.guard(&["redo"]).ok();
    conflicting.assert_same(&trip.fingerprint(), "after the redo");
    assert_mentions(
        &undo(&trip, &["--merge"]),
        &["Conflict markers to resolve: list.txt"],
    );
    assert_eq!(
        trip.edits(),
        "21:<<<<<<< now 22:mine 23:======= 25:>>>>>>> taken back 43:mine"
    );
    assert!(!trip.has("new.txt"));
}

#[test]
fn a_redo_that_conflicts_changes_nothing() {
    let trip = edited_twice(":");
    undo(&trip, &[]);
    trip.sh("sed -i 2s/.*/mine/ list.txt");
    assert_mentions(
        &refuses(&trip, &["redo"]),
        &["list.txt, which was changed since at line 2"],
    );
}

#[test]
fn line_ends_encoding_and_mode_stay() {
    type Case = [&'static [u8]; 4];
    let cases: [Case; 4] = [
        [
            b"a\r\nb\r\nc\r\n",
            b"A\r\nb\r\nc\r\n",
            b"A\r\nb\r\nC\r\n",
            b"a\r\nb\r\nC\r\n",
        ],
        [
            b"\xef\xbb\xbfa\nb\nc",
            b"\xef\xbb\xbfA\nb\nc",
            b"\xef\xbb\xbfA\nb\n\xe9",
            b"\xef\xbb\xbfa\nb\n\xe9",
        ],
        [b"a\nb\r\nc\n", b"a\nb\r\nC", b"A\nb\r\nC", b"A\nb\r\nc\n"],
        // An editor converted the line ends.
        [
            b"a\nb\nc\n",
            b"A\nb\nc\n",
            b"A\r\nb\r\nC\r\n",
            b"a\r\nb\r\nC\r\n",
        ],
    ];
    let trip = Trip::empty().with("git init -q");
    let write_all = |side: usize| {
        cases
            .iter()
            .enumerate()
            .for_each(|(name, case)| trip.write(name.to_string(), case[side]))
    };
    write_all(0);
    trip.agent("s1").during("./tool", || {
        write_all(1);
        trip.sh("chmod 755 0");
    });
    write_all(2);
    trip.sh("chmod o= 0; chmod 700 1");
    undo(&trip, &[]);
    for (name, case) in cases.iter().enumerate() {
        assert_eq!(
            fs::read(trip.project.join(name.to_string())).unwrap(),
            case[3],
            "{name}"
        );
    }
    assert_eq!(trip.sh("find 0 -perm 640; find 1 -perm 700"), "0\n1\n");
}

#[test]
fn a_binary_file_is_whole_or_a_conflict() {
    let trip = Trip::shop().with(r"printf '\0\n1\n2\n3\n' >data.bin");
    trip.program_turn(r"printf '\0a\n1\n2\n3\n' >data.bin");
    trip.sh("echo mine >>data.bin");
    for args in [&[][..], &["--merge"]] {
        assert_mentions(
            &refused(&trip, args),
            &["data.bin, which was changed since\n"],
        );
    }
    undo(&trip, &["--force"]);
    assert_eq!(trip.read("data.bin"), "\0\n1\n2\n3\n");
}

#[test]
fn a_secret_file_merges_and_no_message_shows_it() {
    let trip = Trip::shop().with(r"printf 'A_KEY=canary-1\nPORT=1\nB_KEY=canary-2\n' >.env");
    trip.program_turn("sed -i s/canary-1/canary-3/ .env");
    trip.sh("sed -i s/canary-3/canary-4/ .env");
    let mut said = refused(&trip, &[]);
    trip.sh("sed -i 's/canary-4/canary-3/; s/canary-2/canary-5/' .env");
    said += &undo(&trip, &[]);
    assert_eq!(
        trip.read(".env"),
        "A_KEY=canary-1\nPORT=1\nB_KEY=canary-5\n"
    );
    said += &trip
        .guard(&["diff", &trip.ids("restore")[0], "--", ".env"])
        .ok();
    assert!(!said.contains("canary"), "{said}");
}

#[test]
fn an_edit_between_two_calls_stays_and_is_not_shown_as_the_agents() {
    let trip = Trip::shop().with(NUMBERED);
    let agent = trip.agent("s1");
    agent.call("sed -i 2s/.*/agent/ list.txt");
    trip.sh("sed -i 20s/.*/mine/ list.txt");
    agent.call("sed -i 38s/.*/agent/ list.txt");
    assert!(!trip.guard(&["diff"]).ok().contains("mine"));
    undo(&trip, &[]);
    assert_eq!(trip.edits(), "20:mine");
}

#[test]
fn a_commit_goes_and_what_was_staged_since_stays_staged() {
    let trip = Trip::shop().with(NUMBERED);
    let head = trip.sh("git rev-parse HEAD");
    trip.turn(
        "go",
        &["sed -i 2s/.*/agent/ list.txt; git commit -qm work list.txt"],
    );
    trip.sh("sed -i 20s/.*/staged/ list.txt; git add list.txt; sed -i 38s/.*/mine/ list.txt");
    let later = trip.fingerprint();
    undo(&trip, &[]);
    assert_eq!(trip.sh("git rev-parse HEAD"), head);
    assert_eq!(
        [trip.staged_edits(), trip.edits()],
        ["20:staged", "20:staged 38:mine"]
    );
    trip.fsck();
    trip.guard(&["redo"]).ok();
    later.assert_same(&trip.fingerprint(), "after the redo");
}

#[test]
fn what_a_person_staged_of_the_turn_leaves_the_index_too() {
    let trip = Trip::shop()
        .with(NUMBERED)
        .with("git add -A; git commit -qm clean");
    let agent = trip.agent("s1");
    agent.prompt("go");
    agent.write(
        "list.txt",
        &trip.read("list.txt").replace("\n2\n", "\nagent\n"),
    );
    agent.write("new.txt", "new\n");
    agent.call("rm README.md");
    trip.sh("sed -i 38s/.*/mine/ list.txt; git add -A");
    undo(&trip, &[]);
    assert_eq!([trip.staged_edits(), trip.edits()], ["38:mine", "38:mine"]);
    assert_eq!(trip.sh("git status --short"), "M  list.txt\n");
}

#[test]
fn what_was_staged_before_the_turn_stays_staged() {
    let trip = Trip::shop()
        .with(NUMBERED)
        .with("sed -i 2s/.*/staged/ list.txt; git add list.txt; echo mine >>list.txt");
    let before = trip.fingerprint();
    trip.program_turn("git checkout -- list.txt");
    undo(&trip, &[]);
    before.assert_same(&trip.fingerprint(), "after the undo");
}

#[test]
fn the_way_back_from_a_reverted_mode_opens_when_the_later_edit_is_committed() {
    let trip = Trip::shop();
    trip.program_turn("chmod +x README.md");
    trip.sh("echo mine >>README.md; git commit -qam mine");
    let before = trip.fingerprint();
    let printed = undo(&trip, &[]);
    let way_back = printed.split_whitespace().last().unwrap();
    let patch = trip.guard(&["diff", way_back]).ok();
    assert_mentions(&patch, &["old mode 100755", "new mode 100644"]);
    assert!(!patch.contains("mine"), "{patch}");
    trip.guard(&["redo"]).ok();
    before.assert_same(&trip.fingerprint(), "after the redo");
}

#[test]
fn a_revert_of_a_manifest_names_the_install_command() {
    let trip = Trip::empty().with("git init -q; mkdir -p web/app api; touch web/pnpm-lock.yaml web/app/package.json api/pyproject.toml api/uv.lock");
    trip.turn(
        "add",
        &["echo x >web/app/package.json; echo x >api/uv.lock; echo x >requirements.txt"],
    );
    let printed = undo(&trip, &[]);
    assert_mentions(&printed, &["in web: pnpm install\n", "in api: uv sync\n"]);
    assert!(!printed.contains("pip"), "{printed}");
    assert_mentions(
        &trip.guard(&["redo"]).ok(),
        &["install them: pip install -r requirements.txt\n"],
    );
}
