//! `guard rewind` and `guard diff A..B`, which go by states and not by who changed them.

use super::{refuses, undo};
use crate::snapshots::trip::{DIVERGED, HOUR, Trip, assert_mentions};

#[track_caller]
fn rewind(trip: &Trip, args: &[&str]) -> String {
    trip.guard(&[&["rewind"], args].concat()).ok()
}

#[test]
fn goes_back_to_a_message_whoever_changed_what_and_can_be_redone() {
    let trip = Trip::shop();
    trip.turn("earlier", &["echo good >keep.txt"]);
    let saved = trip.guard(&["snapshot", "-m", "before the refactor"]).ok();
    assert_mentions(
        &saved,
        &[&format!("guard rewind {}", trip.ids("manual")[0])],
    );
    let then = trip.fingerprint();
    trip.turn("refactor", &["mkdir -p new/deep; echo a >new/deep/a; git rm -qrf docs; git add -A; git commit -qm work"]);
    trip.sh("echo mine >mine.md; rm draft.txt; chmod +x README.md; git add mine.md");
    let now = trip.fingerprint();
    let plan = trip.changes_nothing(|| rewind(&trip, &["refactor", "--dry-run"]));
    let marked = Vec::from_iter(plan.lines().filter(|it| it.ends_with("(by hand)"))).concat();
    assert!(
        marked.contains("mine.md")
            && marked.contains("draft.txt")
            && !marked.contains("new/")
            && !marked.contains("main"),
        "{plan}"
    );
    rewind(&trip, &["before the refactor"]);
    then.assert_same(&trip.fingerprint(), "after the rewind");
    assert_mentions(
        &rewind(&trip, &["before the refactor"]),
        &["Nothing to rewind"],
    );
    assert_mentions(&undo(&trip, &["--dry-run"]), &["\"earlier\""]);
    trip.guard(&["redo"]).ok();
    now.assert_same(&trip.fingerprint(), "after the redo");
    assert_mentions(
        &refuses(&trip, &["rewind", "no such thing"]),
        &["guard list"],
    );
}

#[test]
fn goes_back_to_a_file_tools_call_and_to_before_an_undo() {
    for set_up in [
        "git init -q; echo base >base; git add -A; git commit -qm base",
        "echo base >base",
    ] {
        let trip = Trip::empty().with(set_up);
        let (start, agent) = (trip.fingerprint(), trip.agent("s1"));
        agent.prompt("go");
        agent.write("a/one", "1\n");
        let middle = trip.fingerprint();
        agent.write("base", "edited\n");
        agent.write("a/one", "2\n");
        agent.stop();
        let end = trip.fingerprint();
        let writes = Vec::from_iter(
            trip.list()
                .into_iter()
                .filter(|it| it["command"] != "")
                .map(|it| it["id"].as_str().unwrap().to_owned()),
        );
        undo(&trip, &[]);
        for (id, expected) in [
            (&trip.ids("restore")[0], &end),
            (&writes[1], &middle),
            (&writes[2], &start),
        ] {
            let printed = rewind(&trip, &[id]);
            expected.assert_same(&trip.fingerprint(), &printed);
        }
    }
}

#[test]
fn goes_back_to_a_time() {
    let mut trip = Trip::shop();
    let start = trip.fingerprint();
    trip.turn("old", &["echo a >a"]);
    let then = trip.fingerprint();
    trip.set_clock(HOUR);
    trip.sh("echo mine >mine");
    trip.turn("recent", &["echo b >b"]);
    rewind(&trip, &["30m"]);
    then.assert_same(&trip.fingerprint(), "half an hour ago");
    assert_mentions(&rewind(&trip, &["3d"]), &["has nothing that old"]);
    start.assert_same(&trip.fingerprint(), "the oldest state");
}

#[test]
fn leaves_ignored_files_unless_asked_and_never_the_other_branches() {
    let trip = Trip::shop();
    let (id, rows) = (trip.snapshot(), trip.read("var/app.db"));
    trip.program_turn("echo more >>var/app.db; echo new >var/new.db; git switch -qc trial; git commit -qam trial; git tag v9");
    trip.restore(&[&id, "--dry-run"])
        .ok()
        .lines()
        .for_each(|it| assert!(!it.contains("var/"), "{it}"));
    assert_mentions(&rewind(&trip, &[&id]), &["var/app.db", "--data"]);
    assert_eq!(
        trip.sh("git branch --show-current; git log -1 --format=%s trial; git tag -l v9"),
        "main\ntrial\nv9\n"
    );
    assert!(trip.read("var/app.db") != rows && trip.has("var/new.db"));
    rewind(&trip, &[&id, "--data"]);
    assert!(trip.read("var/app.db") == rows && !trip.has("var/new.db"));
    assert!(trip.has("node_modules") && trip.has(".env"));
}

#[test]
fn needs_force_to_drop_a_pushed_commit() {
    let trip = Trip::shop();
    let (id, head) = (trip.snapshot(), trip.sh("git rev-parse HEAD"));
    trip.turn("ship", &["git commit -qam work && git push -q"]);
    assert_mentions(
        &refuses(&trip, &["rewind", &id]),
        &["1 commit that a remote has", "--force"],
    );
    rewind(&trip, &[&id, "--force"]);
    assert_eq!(trip.sh("git rev-parse HEAD"), head);
}

#[test]
fn brings_back_a_commit_that_git_has_pruned_and_ends_a_merge() {
    let trip = Trip::empty().with(DIVERGED);
    let then = trip.fingerprint();
    trip.program_turn("git commit -q --amend -m other; git merge other || true");
    trip.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    rewind(&trip, &[&trip.id_of("some-program")]);
    then.assert_same(&trip.fingerprint(), "after the rewind");
    trip.fsck();
}

#[test]
fn leaves_a_repository_that_came_since() {
    let trip = Trip::shop();
    let id = trip.snapshot();
    trip.sh("git init -q inner; echo work >inner/file; echo a >a");
    assert_mentions(&rewind(&trip, &[&id]), &["Left in place", "inner"]);
    assert!(trip.has("inner/file") && !trip.has("a"));
}

#[test]
fn a_range_is_a_patch_between_its_two_states() {
    let trip = Trip::shop();
    let id = trip.snapshot();
    trip.sh("cp -R . ../copy");
    trip.turn(
        "one",
        &["echo first >a.txt; echo more >>README.md; git add -A; git commit -qm one"],
    );
    trip.turn("two", &["echo second >a.txt"]);
    trip.sh(
        "echo by-hand >c.txt; echo API_KEY=canary-new >.env; git checkout -q HEAD~ -- README.md",
    );
    let between = trip
        .guard(&[
            "diff",
            &format!("{id}..{}", trip.id_of("echo second >a.txt")),
        ])
        .ok();
    assert!(
        between.contains("+first") && between.contains("+more") && !between.contains("second"),
        "{between}"
    );
    let since = trip.guard(&["diff", &id]).ok();
    assert_eq!(since, trip.guard(&["diff", &format!("{id}..")]).ok());
    assert!(!since.contains("canary"), "{since}");
    trip.write("../since.patch", since);
    trip.sh("cd ../copy; git apply ../since.patch; diff -r -x .git -x .env . ../shop");
}

#[test]
fn marks_a_file_in_a_folders_place_and_what_a_person_brought_back() {
    let trip = Trip::shop();
    trip.turn("overwrite", &["echo agent >README.md"]);
    let id = trip.snapshot();
    undo(&trip, &[]);
    trip.program_turn("rm -r docs");
    trip.sh("echo mine >docs");
    let plan = rewind(&trip, &[&id, "--dry-run"]);
    assert_mentions(&plan, &["agent's call: README.md, docs/\n"]);
}

#[test]
fn moves_back_what_was_ignored_or_not_saved() {
    for (set_up, command) in [
        (":", "mv var store"),
        (":", "mv var/app.db rows; echo more >>rows; echo a >a"),
        (
            "mkdir var/bulk; cd var/bulk; seq 3000 | xargs touch",
            "mv var/bulk bulk",
        ),
    ] {
        let trip = Trip::shop().with(set_up);
        let (id, then) = (trip.snapshot(), trip.fingerprint());
        trip.turn("move", &Vec::from_iter(command.split("; ")));
        let printed = rewind(&trip, &[&id]);
        then.assert_same(&trip.fingerprint(), &printed);
    }
}

#[test]
fn keeps_what_a_person_did_before_a_moment_that_guard_did_not_see_whole() {
    let trip = Trip::shop();
    trip.turn("go", &["echo a >a"]);
    trip.sh("echo mine >>README.md; echo mine >new.md; git add new.md; git commit -qm mine new.md");
    let then = trip.fingerprint();
    let time = jiff::Timestamp::now().to_string();
    undo(&trip, &[]);
    let way_back = trip.ids("restore").remove(0);
    trip.sh("sleep 0.1; echo later >later.md; rm draft.txt");
    trip.turn("more", &["echo b >>README.md"]);
    for moment in [&time, &way_back] {
        let printed = rewind(&trip, &[moment]);
        then.assert_same(&trip.fingerprint(), &printed);
        trip.guard(&["redo"]).ok();
    }
}

#[test]
fn works_without_checkpoints_and_says_that_it_has_no_ignored_files() {
    let trip = Trip::shop().with_limits(serde_json::json!({ "checkpoints": false }));
    let (id, then) = (trip.snapshot(), trip.fingerprint());
    trip.sh("echo a >a; git add -A; git commit -qm work");
    assert_mentions(
        &rewind(&trip, &[&id, "--data"]),
        &["holds no ignored files"],
    );
    then.assert_same(&trip.fingerprint(), "after the rewind");
}
