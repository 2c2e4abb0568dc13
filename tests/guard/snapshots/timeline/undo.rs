//! `guard undo`, judged by comparing the whole project before a turn and after its undo.

use serde_json::json;

use super::{refused, undo};
use crate::sandbox::GUARD;
use crate::snapshots::trip::{DIVERGED, MINUTE, Trip, assert_mentions, undo_id};

#[test]
fn takes_back_one_turn_after_another_and_can_be_undone() {
    let trip = Trip::shop();
    let start = trip.fingerprint();
    trip.turn("first", &["echo more >>README.md", "rm draft.txt"]);
    let middle = trip.fingerprint();
    let agent = trip.agent("s1");
    agent.prompt("second");
    agent.write("src/new/deep/file.rs", "new\n");
    agent.write("src/lib.rs", "rewritten\n");
    agent.call("git add -A && git commit -qm work");
    agent.call("echo later >>src/lib.rs; git add src/lib.rs; chmod -x tools/run.sh");
    agent.stop();
    trip.turn(
        "only a question",
        &["cat README.md", "touch scratch", "rm scratch"],
    );
    let end = trip.fingerprint();

    let plan = trip.changes_nothing(|| undo(&trip, &["--dry-run"]));
    assert_mentions(
        &plan,
        &["Would undo", "\"second\"", "src/new/deep/file.rs", "main"],
    );
    let second = undo_id(&undo(&trip, &[]));
    middle.assert_same(&trip.fingerprint(), "after one undo");
    let first = undo_id(&undo(&trip, &[]));
    start.assert_same(&trip.fingerprint(), "after two");
    assert_mentions(&refused(&trip, &[]), &["no turn is left"]);
    assert_mentions(&trip.guard(&["list"]).ok(), &["undone"]);

    trip.sh("git reflog expire --expire-unreachable=now HEAD main; git gc -q --prune=now");
    trip.restore(&[&first]).ok();
    trip.restore(&[&second]).ok();
    end.assert_same(&trip.fingerprint(), "after undoing both");
    trip.fsck();
    undo(&trip, &[]);
    middle.assert_same(&trip.fingerprint(), "after undoing the same turn again");
}

#[test]
fn takes_back_each_kind_of_change() {
    let scripts = [
        "git switch -qc feature; git commit -qam work; git branch -qu origin/main",
        "git stash -qu",
        "git stash drop -q 'stash@{1}'",
        "git stash pop -q",
        "git branch -qD topic; git tag -d v1; git tag v2",
        "git commit -qa --amend -m other",
        "git reset -q --hard HEAD~",
        "git stash -q; git switch -q --detach topic",
        "mv notes old; rm README.md; ln -s docs README.md; rm -r docs; echo file >docs",
        "rm var/app.db .env",
        "rm -rf .git",
    ];
    for script in scripts {
        let trip = Trip::shop();
        let (before, agent) = (trip.fingerprint(), trip.agent("s1"));
        agent.prompt("go");
        agent.run_program(script);
        let after = trip.fingerprint();
        let way_back = undo_id(&undo(&trip, &[]));
        before.assert_same(&trip.fingerprint(), script);
        trip.restore(&[&way_back]).ok();
        after.assert_same(&trip.fingerprint(), script);
    }
}

#[test]
fn takes_back_a_merge_that_was_left_in_conflict() {
    let trip = Trip::empty().with(DIVERGED);
    let before = trip.fingerprint();
    trip.turn("merge", &["git merge other || true"]);
    undo(&trip, &[]);
    before.assert_same(&trip.fingerprint(), "after the undo");
}

#[test]
fn works_in_a_folder_with_no_repository() {
    let trip = Trip::empty().with("echo one >a; echo two >b");
    let before = trip.fingerprint();
    trip.turn("go", &["rm a; echo more >>b; mkdir c; echo new >c/d"]);
    undo(&trip, &[]);
    before.assert_same(&trip.fingerprint(), "after the undo");
}

#[test]
fn keeps_a_persons_work_and_by_products() {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.prompt("go");
    agent.call("mkdir out; echo agent >out/a");
    trip.sh("echo mine >>README.md");
    agent.run_program("echo agent >>src/lib.rs; echo cache >var/cache");
    agent.stop();
    trip.sh("echo mine >out/b; git branch mine");
    undo(&trip, &[]);
    assert!(!trip.has("out/a") && trip.has("out/b") && trip.has("var/cache"));
    assert!(
        trip.read("README.md").ends_with("mine\n") && !trip.read("src/lib.rs").contains("agent")
    );
    trip.sh("git rev-parse mine");
}

#[test]
fn needs_force_for_what_may_be_someone_elses() {
    let cases = [
        (
            "",
            "echo mine >>README.md",
            "README.md, which was changed since",
        ),
        ("", "rm README.md", "README.md, which was changed since"),
        ("echo mine >>README.md", "", "between two calls"),
        (
            "",
            "git commit -qm mine --allow-empty",
            "main, which was changed since",
        ),
        ("", "git push -q", "1 commit that a remote has"),
    ];
    for (between, after, cause) in cases {
        let trip = Trip::shop();
        let (readme, agent) = (trip.read("README.md"), trip.agent("s1"));
        agent.prompt("go");
        agent.call("echo one >>README.md");
        trip.sh(between);
        agent.call("echo two >>README.md; git commit -qm work README.md");
        agent.stop();
        trip.sh(after);
        let theirs = trip.fingerprint();
        assert_mentions(&refused(&trip, &[]), &[cause, "--force"]);
        let way_back = undo_id(&undo(&trip, &["--force"]));
        assert_eq!(trip.read("README.md"), readme);
        trip.restore(&[&way_back]).ok();
        theirs.assert_same(&trip.fingerprint(), cause);
    }
}

#[test]
fn needs_force_for_a_call_that_was_never_seen_to_end() {
    let trip = Trip::shop();
    trip.agent("s1").prompt("go");
    trip.ask("some-program");
    trip.sh("echo whose >>README.md");
    trip.agent("s1").prompt("next");
    assert_mentions(&refused(&trip, &[]), &["README.md", "while the call ran"]);
}

#[test]
fn interrupted_call_does_not_make_the_turn_before_it_the_last() {
    let trip = Trip::shop();
    trip.turn("good", &["echo a >a"]);
    trip.agent("s1").prompt("bad");
    trip.ask("some-program");
    trip.sh("rm draft.txt");
    assert_mentions(
        &refused(&trip, &[]),
        &[
            "`some-program` has not been seen to end",
            &trip.id_of("some-program"),
        ],
    );
}

#[test]
fn agent_undoes_turns_from_within_a_later_one() {
    let trip = Trip::shop();
    let before = trip.fingerprint();
    trip.turn("one", &["echo a >a; git add a"]);
    trip.turn("two", &["echo b >>a; git commit -qam work"]);
    let command = format!(
        "PATH={:?}:$PATH; guard undo",
        std::path::Path::new(GUARD).parent().unwrap()
    );
    trip.turn("undo that", &[&command]);
    trip.turn("and that", &[&command]);
    before.assert_same(&trip.fingerprint(), "after both");
    assert_mentions(&refused(&trip, &[]), &["no turn is left"]);
}

#[test]
fn two_conversations_must_be_told_apart() {
    let trip = Trip::shop();
    let [one, other] = ["s1", "s2"].map(|session| trip.agent(session));
    one.prompt("write a");
    other.prompt("write b");
    other.call("echo b >b");
    one.call("echo a >a");
    for args in [&[][..], &["--since", "1h"]] {
        assert_mentions(&refused(&trip, args), &["\"write a\"", "\"write b\""]);
    }
    undo(&trip, &[&trip.id_of("echo b >b")]);
    assert!(trip.has("a") && !trip.has("b"));
    undo(&trip, &[]);
    assert!(!trip.has("a"));
}

#[test]
fn considers_only_this_worktree() {
    let mut trip = Trip::shop().with("git worktree add -q ../linked");
    trip.turn("here", &["echo a >a"]);
    trip.project.set_file_name("linked");
    trip.turn("there", &["echo b >b"]);
    trip.project.set_file_name("shop");
    undo(&trip, &[]);
    assert!(!trip.has("a") && trip.has("../linked/b"));
}

#[test]
fn takes_back_a_span_of_time_or_one_call() {
    let mut trip = Trip::shop();
    trip.turn("old", &["echo a >a", "echo b >b"]);
    let before = trip.fingerprint();
    for minutes in [30, 40] {
        trip.set_clock(minutes * MINUTE);
        trip.turn("recent", &["echo more >>a", "git add a"]);
    }
    assert_mentions(&undo(&trip, &["--since", "20m"]), &["4 calls in 2 turns"]);
    before.assert_same(&trip.fingerprint(), "after the undo");
    undo(&trip, &[&trip.id_of("echo a >a"), "--call"]);
    assert!(!trip.has("a") && trip.has("b"));
    assert_mentions(&trip.guard(&["undo", "--since", "soon"]).stderr, &["20m"]);
}

#[test]
fn a_file_tool_beside_a_long_call_is_not_that_calls_doing() {
    let trip = Trip::shop();
    let (ours, theirs) = (trip.agent("s1"), trip.agent("s2"));
    ours.prompt("test it");
    ours.around(trip.payload("Bash", json!({ "command": "make" })), || {
        theirs.write("other/new.txt", "theirs\n");
        theirs.write("README.md", "theirs\n");
        trip.sh("echo made >made; echo formatted >>README.md");
    });
    undo(&trip, &[&trip.id_of("make")]);
    assert_eq!(trip.sh("cat other/new.txt README.md"), "theirs\ntheirs\n");
    assert!(!trip.has("made"));
}

#[test]
fn a_turn_whose_calls_overlap_needs_no_force() {
    let trip = Trip::shop();
    let (before, agent) = (trip.fingerprint(), trip.agent("s1"));
    agent.prompt("serve it");
    agent.call("perl -e 1 &");
    agent.write("README.md", "edited\n");
    agent.around(trip.payload("Bash", json!({ "command": "make" })), || {
        agent.call("echo more >>src/lib.rs; git add src/lib.rs");
    });
    agent.stop();
    undo(&trip, &[]);
    before.assert_same(&trip.fingerprint(), "after the undo");
}

#[test]
fn takes_back_moves_new_folders_and_chores_on_env() {
    let set = format!("{GUARD} env set PORT=4100");
    for (set_up, command) in [
        (
            "mkdir ../downloads; echo logo >../downloads/logo",
            "mv ../downloads/logo src",
        ),
        (
            "mkdir ../downloads; echo logo >../downloads/logo",
            "mv ../downloads src",
        ),
        (":", "perl -e 'rename glob(q(var/*.db)), q(rows)'"),
        (
            ":",
            "mkdir -p deep/er && echo 1 >deep/er/file && git add deep",
        ),
        (":", &set),
        ("rm .env", "cp .env.example .env"),
    ] {
        let trip = Trip::shop().with(set_up);
        trip.turn("first", &["echo more >>README.md"]);
        let everything = "find . ../downloads -name .git -prune -o -print 2>/dev/null | sort; cat .env README.md || true";
        let before = trip.sh(everything);
        trip.turn("second", &[command]);
        undo(&trip, &[]);
        assert_eq!(trip.sh(everything), before, "{command}");
    }
}

#[test]
fn says_what_it_passes_over_and_what_may_be_a_persons() {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.prompt("first");
    agent.during("./make", || drop(trip.sh("touch made; echo mine >mine")));
    agent.prompt("second");
    agent.run_program("echo line >var/test.log");
    assert_mentions(
        &undo(&trip, &["--dry-run"]),
        &[
            "Passed over turn",
            "\"second\"",
            "may be among it: made, mine\n",
        ],
    );
}

#[test]
fn stops_at_a_turn_that_changed_only_an_ignored_database() {
    let trip = Trip::shop();
    trip.turn("good", &["echo good >keep.txt"]);
    trip.program_turn("echo rows >>var/app.db");
    let (before, ran) = (trip.fingerprint(), trip.guard(&["undo"]));
    assert_eq!(ran.code, Some(1), "{ran:?}");
    let earlier = format!("guard undo {}", trip.id_of("echo good >keep.txt"));
    assert_mentions(&ran.stderr, &["var/app.db", &earlier]);
    before.assert_same(&trip.fingerprint(), "after the refusal");
}
