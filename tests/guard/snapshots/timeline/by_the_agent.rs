//! What an agent hears of a person's revert, and when its own is put to the person.

use serde_json::json;

use super::{NUMBERED, undo};
use crate::sandbox::{GUARD, run};
use crate::snapshots::trip::{Trip, assert_mentions};

fn heard_at_a_prompt(trip: &Trip, session: &str) -> String {
    let reply = trip
        .agent(session)
        .send(json!({ "prompt": "go on" }), "UserPromptSubmit")
        .reply();
    reply["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

#[test]
fn each_conversation_that_was_there_hears_once() {
    let trip = Trip::shop().with("echo {} >package.json");
    trip.agent("s2").prompt("only a question");
    trip.turn(
        "go",
        &["echo new >feature.txt; echo [] >package.json; git add -A; git commit -qm work"],
    );
    undo(&trip, &[]);
    for session in ["s1", "s2"] {
        assert_mentions(
            &heard_at_a_prompt(&trip, session),
            &["removed feature.txt", "branch main", "npm install"],
        );
        assert_eq!(heard_at_a_prompt(&trip, session), "");
    }
    assert_eq!(heard_at_a_prompt(&trip, "new"), "");
}

#[test]
fn it_hears_nothing_of_its_own_undo_or_of_one_that_was_redone() {
    let trip = Trip::shop();
    trip.turn("go", &["echo new >feature.txt"]);
    undo(&trip, &[]);
    trip.guard(&["redo"]).ok();
    assert_eq!(heard_at_a_prompt(&trip, "s1"), "");
    trip.agent("s1")
        .during("guard undo", || drop(undo(&trip, &[])));
    assert_eq!(heard_at_a_prompt(&trip, "s1"), "");
}

#[test]
fn it_hears_of_the_undo_that_a_person_ran_in_place_of_its_own() {
    let trip = Trip::shop();
    trip.program_turn("echo a >a; echo mine >mine");
    assert_eq!(trip.ask("guard undo").verdict(), "ask");
    undo(&trip, &["--", "a"]);
    assert_mentions(
        &heard_at_a_prompt(&trip, "s1"),
        &["The user's `guard undo` removed a "],
    );
}

#[test]
fn its_undo_of_its_own_work_is_not_held_up() {
    let trip = Trip::shop();
    let id = trip.snapshot();
    let commands = [
        "echo a >a; git add -A; git commit -qm work",
        "git switch -qc trial",
        "echo b >b && perl -e 1",
        "echo c >>a; git stash -q",
    ];
    trip.turn("go", &commands);
    for command in [
        "guard undo",
        "guard undo --since 1h",
        "guard undo --bad-flag",
        "guard diff --stat && guard undo -n && guard undo | tail",
        "guard redo",
        &format!("guard rewind {id}"),
    ] {
        let answer = trip.ask(command);
        assert_eq!(answer.verdict(), "allow", "{command}: {answer:?}");
    }
}

#[test]
fn the_person_is_asked_about_what_may_be_theirs() {
    let trip = Trip::shop().with(NUMBERED);
    let (id, agent) = (trip.snapshot(), trip.agent("s1"));
    agent.prompt("first");
    agent.call("sed -i 2s/.*/agent/ list.txt");
    agent.run_program("echo mine >notes/mine.md");
    trip.turn("second", &["echo own >own.txt"]);
    let first = trip.id_of("some-program");
    trip.sh("echo by-hand >hand.md");
    let asked = [
        (format!("guard undo {first}"), "notes/mine.md"),
        (
            format!("cd notes && guard undo {first} -- ."),
            "notes/mine.md",
        ),
        (
            format!("guard undo {first} --force # OVERRIDE: it is surely fine"),
            "notes/mine.md",
        ),
        ("guard undo && guard undo".to_owned(), "notes/mine.md"),
        (format!("guard rewind {id}"), "hand.md"),
        ("guard undo $(cat id)".to_owned(), "cannot tell"),
        (
            "guard undo -- own.txt && guard undo".to_owned(),
            "cannot tell",
        ),
        ("rm own.txt && guard undo".to_owned(), "cannot tell"),
        ("while guard undo; do :; done".to_owned(), "cannot tell"),
    ];
    for (command, name) in asked {
        let answer = trip.ask(&command);
        assert_eq!(answer.verdict(), "ask", "{command}");
        assert_mentions(&answer.to_agent(), &["guard.take-back", name]);
    }
    for command in [
        "guard undo".to_owned(),
        format!("guard undo {first} -n"),
        format!("guard undo {first} -- list.txt notes/mine.md"),
    ] {
        assert_eq!(trip.ask(&command).verdict(), "allow", "{command}");
    }
    trip.sh("sed -i 2s/.*/mine/ list.txt");
    let forced = trip.ask(&format!("guard undo {first} --force -- list.txt"));
    assert_mentions(
        &forced.to_agent(),
        &["list.txt, which was changed since at line 2"],
    );
}

#[test]
fn a_host_that_cannot_ask_gets_the_plan_and_a_narrower_command() {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.write("own file.txt", "own\n");
    agent.run_program("echo mine >mine.md");
    let payload = json!({ "cwd": trip.project, "input": { "tool": "bash" }, "output": { "args": { "command": "guard undo" } } });
    let reply = run(
        trip.command(GUARD).args(["hook", "--host", "opencode"]),
        payload.to_string(),
    )
    .reply();
    let reason = reply["reason"].as_str().unwrap();
    assert_mentions(
        reason,
        &[
            "BLOCKED",
            "remove mine.md (doubtful)\n",
            "The user can run it: guard undo ",
        ],
    );
    let (_, narrower) = reason
        .lines()
        .find_map(|line| line.split_once("yourself: guard"))
        .unwrap();
    assert_eq!(trip.ask(&format!("guard {narrower}")).verdict(), "allow");
    trip.sh(&format!("{GUARD} {narrower}"));
    assert!(trip.has("mine.md") && !trip.has("own file.txt"));
}

#[test]
fn the_list_tells_what_it_did_in_each_turn() {
    let trip = Trip::shop();
    let agent = trip.agent("s1");
    agent.prompt("Ship it");
    agent.run_program(
        "git commit -qam 'Add the tax rule'; git commit -q --allow-empty -m 'Round it'",
    );
    agent.run_program("git push -q");
    for command in [
        "python3 manage.py migrate",
        "npx prisma migrate status",
        "pytest -k migrate",
        "git push --tags",
    ] {
        agent.during(command, || ());
    }
    for number in 0..9 {
        agent.write(&format!("file{number}"), "text\n");
    }
    agent.prompt("Start over");
    assert_eq!(trip.ask("git reset --hard").verdict(), "deny");
    let shown = trip.guard(&["list"]).ok();
    let expected = [
        "\"Start over\"",
        "denied",
        "git.reset-hard",
        "\"Ship it\"",
        "git push --tags",
        "migration",
        "manage.py migrate",
        "push to origin/main",
        "2 commits",
        "Round it",
        "Add the tax rule",
    ];
    let mut rest = shown.as_str();
    for part in expected {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part} in its place in:\n{shown}"))
            .1;
    }
    assert_eq!(shown.matches("migration").count(), 1, "{shown}");
}
