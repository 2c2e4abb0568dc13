//! Undo takes back what a call did, and nothing that someone else did meanwhile.

use super::Agent;
use crate::snapshots::trip::Trip;

const THEIR_WORK: &str = "echo work >work; git add work; git commit -qm work
    git switch -qc next; echo more >>work; git stash -q";
const REFS: &str = "git for-each-ref refs/heads refs/tags; git stash list --format=%H";

fn shop_with_another_worktree() -> Trip {
    Trip::shop().with("git worktree add -q ../other topic")
}

fn subagent<'a>(trip: &'a Trip, id: &'a str) -> Agent<'a> {
    Agent {
        subagent: Some(id),
        ..trip.agent("s1")
    }
}

#[test]
fn branches_and_stash_of_an_agent_in_another_worktree_stay() {
    let trip = shop_with_another_worktree();
    let (ours, theirs) = (trip.agent("s1"), trip.agent("s2").beside("other"));
    ours.prompt("test it");
    ours.during("npm test", || {
        theirs.prompt("work");
        theirs.call(THEIR_WORK);
        theirs.stop();
    });
    ours.call("echo own >own.txt");
    ours.stop();
    let refs = trip.sh(REFS);
    let printed = trip.guard(&["undo"]).ok();
    assert_eq!(trip.sh(REFS), refs, "{printed}");
    assert!(!trip.has("own.txt"), "{printed}");
}

#[test]
fn persons_commit_in_another_worktree_stays() {
    let trip = shop_with_another_worktree();
    let agent = trip.agent("s1");
    agent.prompt("test it");
    agent.run_program("echo own >own.txt; git -C ../other commit -qm mine --allow-empty");
    agent.stop();
    let refs = trip.sh(REFS);
    let printed = trip.try_undo();
    assert_eq!(trip.sh(REFS), refs, "{printed}");
}

/// A call may wait for the person's permission between its two events.
#[test]
fn persons_commit_during_mkdir_stays() {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.prompt("go");
    trip.sh("echo mine >>README.md");
    let mut theirs = None;
    agent.during("mkdir out", || {
        trip.sh("git commit -qam mine");
        theirs = Some(trip.fingerprint());
        trip.sh("mkdir out");
    });
    agent.stop();
    let printed = trip.guard(&["undo"]).ok();
    theirs.unwrap().assert_same(&trip.fingerprint(), &printed);
}

fn assert_undo_leaves(persons_edits: &str, command: &str) {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.prompt("go");
    let mut theirs = None;
    agent.during(command, || {
        trip.sh(persons_edits);
        theirs = Some(trip.fingerprint());
        trip.sh(command);
    });
    agent.stop();
    trip.guard(&["undo"]).ok();
    theirs.unwrap().assert_same(&trip.fingerprint(), command);
}

#[test]
fn persons_edits_during_a_command_with_known_effects_stay() {
    for command in [
        "cp README.md copy.md",
        "echo new >src/lib.rs",
        "rm draft.txt",
    ] {
        assert_undo_leaves(
            "echo mine >mine; echo mine >>docs/guide.md; git add mine; git tag mine",
            command,
        );
    }
}

#[test]
fn what_a_dev_server_deletes_during_echo_is_not_brought_back() {
    let trip = Trip::shop().with("echo x >config.timestamp-1.mjs");
    let (readme, agent) = (trip.read("README.md"), trip.agent("s1"));
    agent.prompt("go");
    agent.during("echo two >>README.md", || {
        trip.sh("echo two >>README.md; rm config.timestamp-1.mjs");
    });
    agent.stop();
    let printed = trip.guard(&["undo"]).ok();
    assert_eq!(trip.read("README.md"), readme);
    assert!(!trip.has("config.timestamp-1.mjs"), "{printed}");
}

#[test]
fn undoing_one_subagents_call_spares_the_work_of_another() {
    let trip = Trip::shop();
    let [tester, writer] = ["a1", "a2"].map(|id| subagent(&trip, id));
    trip.agent("s1").prompt("split the work");
    tester.during("npm test", || {
        writer.run_program("echo work >work; git add work; git commit -qm work work");
        trip.sh("echo report >report");
    });
    trip.agent("s1").stop();
    let refs = trip.sh(REFS);
    let ran = trip.guard(&["undo", &trip.id_of("npm test"), "--call"]);
    assert!(matches!(ran.code, Some(0 | 1)), "{ran:?}");
    assert!(trip.has("work"), "{ran:?}");
    assert_eq!(trip.sh(REFS), refs, "{ran:?}");
}

#[test]
fn turn_whose_subagents_overlap_is_undone_whole() {
    let trip = Trip::shop();
    let before = trip.fingerprint();
    let [tester, writer] = ["a1", "a2"].map(|id| subagent(&trip, id));
    trip.agent("s1").prompt("split the work");
    tester.during("npm test", || {
        writer.call("echo work >>README.md; git commit -qm work README.md");
        trip.sh("echo report >report");
    });
    trip.agent("s1").stop();
    let printed = trip.guard(&["undo"]).ok();
    before.assert_same(&trip.fingerprint(), &printed);
}

#[test]
fn restore_spares_what_the_person_moved_into_place() {
    let trip = Trip::shop().with("echo old a >a.md; echo old b >b.md");
    trip.program_turn("echo new >a.md; rm b.md");
    trip.sh("mv a.md b.md");
    let ran = trip.restore(&[]);
    assert_eq!(trip.read("b.md"), "new\n", "{ran:?}");
}

#[test]
fn persons_edits_to_a_source_or_a_like_name_stay() {
    for command in ["mkdir -p d", "cp -rp draft.txt lib"] {
        assert_undo_leaves(
            "echo mine | tee -a draft.txt docs.md package.json >library.md",
            command,
        );
    }
}

#[test]
fn all_that_a_known_command_writes_in_roundabout_ways_goes_back() {
    for (set_up, command) in [
        (
            "mkdir t to; ln -s ../README.md to/x; echo t >t/x",
            "cp t/* to/",
        ),
        ("true", "cp -vtsrc README.md"),
        ("ln -s ../new.txt src/link", "echo new >src/link"),
        ("mkdir a", "cp README.md a/new.md && mv a/*.md src"),
        ("true", "sed -i.old s/a/b/ draft.txt"),
        ("ln draft.txt twin.txt", "echo more >>draft.txt"),
        ("true", "ln -s ../README.md src/link; echo more >>src/link"),
    ] {
        let trip = Trip::shop().with(set_up);
        trip.turn("good", &["echo good >keep.txt"]);
        let before = trip.fingerprint();
        trip.turn("bad", &[command]);
        trip.guard(&["undo"]).ok();
        before.assert_same(&trip.fingerprint(), command);
    }
}

#[test]
fn what_a_call_destroys_after_its_own_undo_is_recorded() {
    let trip = Trip::shop();
    trip.program_turn("rm draft.txt");
    let agent = trip.agent("s1");
    agent.prompt("once more");
    agent.during("guard undo -- draft.txt && ./tool", || {
        trip.guard(&["undo"]).ok();
        trip.sh("rm draft.txt");
    });
    agent.stop();
    trip.guard(&["undo"]).ok();
    assert_eq!(trip.read("draft.txt"), "draft\n");
}

#[test]
fn worktree_that_lost_its_record_and_a_clean_file_gets_both_back() {
    let trip = shop_with_another_worktree()
        .with("cd ../other; echo clean >clean; git add clean; git commit -qm clean; echo new >new");
    let (agent, status) = (
        trip.agent("s1").beside("other"),
        "git -C ../other status -sb",
    );
    let before = trip.sh(status);
    agent.prompt("tidy up");
    agent.run_program(r#"rm -r clean "$(git rev-parse --git-dir)""#);
    agent.stop();
    agent.sh(&format!("{:?} undo", crate::sandbox::GUARD));
    assert_eq!(trip.sh(status), before);
    assert_eq!(trip.read("../other/clean"), "clean\n");
}
