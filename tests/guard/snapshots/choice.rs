//! Which snapshot `guard restore` takes when it is not told.

use super::trip::{HOUR, MINUTE, Trip, assert_mentions, undo_id};

#[test]
fn newest_override() {
    let trip = Trip::shop();
    trip.destroy("git clean -fd");
    let newest = trip.destroy("git reset --hard");
    trip.restore(&[]).ok();
    newest.is_back("after the restore");
}

#[test]
fn newest_quiet_save_or_manual_snapshot() {
    let trip = Trip::shop();
    trip.routine("rm draft.txt");
    trip.restore(&[]).ok();
    assert!(trip.has("draft.txt"));

    let loss = trip.lose("rm notes/todo.md", || trip.snapshot());
    trip.restore(&[]).ok();
    loss.is_back("after the restore");
}

#[test]
fn never_a_checkpoint_or_an_undo() {
    let trip = Trip::shop();
    let loss = trip.destroy("git reset --hard");
    trip.prompt();
    trip.restore(&[]).ok();
    assert_mentions(&trip.restore(&[]).ok(), &["Nothing to restore"]);
    loss.is_back("after restoring twice");
}

#[test]
fn never_that_of_another_project() {
    let mut trip = Trip::shop().with("git init -q ../other");
    trip.destroy("git reset --hard");
    trip.project.set_file_name("other");
    trip.refuses(&[]);
}

#[test]
fn does_not_guess_when_the_newest_is_over_an_hour_old() {
    let mut trip = Trip::shop();
    let id = trip.destroy("git reset --hard").id;
    trip.set_clock(HOUR + MINUTE);
    assert_mentions(&trip.refuses(&[]), &[&id, "guard restore"]);
    trip.set_clock(HOUR - 10 * MINUTE);
    trip.restore(&[]).ok();
}

#[test]
fn does_not_guess_between_a_quiet_save_and_an_unrestored_override() {
    let trip = Trip::shop();
    let overridden = trip.destroy("git reset --hard").id;
    let quiet = trip.routine("rm draft.txt").id;
    assert_mentions(&trip.refuses(&[]), &[&overridden, &quiet]);

    trip.restore(&[&overridden]).ok();
    trip.restore(&[]).ok();
    assert!(trip.has("draft.txt"));
}

#[test]
fn person_at_a_terminal_picks_instead() {
    let mut trip = Trip::shop().with_limits(serde_json::json!({ "checkpoints": false }));
    let id = trip.destroy("git clean -fd").id;
    trip.set_clock(2 * HOUR);
    if let Some(shown) = trip.on_a_terminal("restore", "7\nzz\n1\n") {
        assert_mentions(&shown, &[&id, "from 1 to 1", "no snapshot has the id zz"]);
        assert!(trip.has("draft.txt"), "{shown}");
    }
}

#[test]
fn older_override_does_not_cloud_a_quiet_save() {
    let mut trip = Trip::shop();
    trip.destroy("git reset --hard");
    trip.set_clock(2 * HOUR);
    let loss = trip.routine("rm draft.txt");
    trip.restore(&[]).ok();
    loss.is_back("after the restore");
}

#[test]
fn with_paths_the_newest_of_any_kind_that_holds_other_content() {
    let mut trip = Trip::shop();
    trip.snapshot();
    trip.write("src/main.rs", "in the checkpoint\n");
    trip.prompt();
    trip.sh("git checkout -q src/main.rs");
    trip.snapshot();
    trip.set_clock(3 * HOUR);
    trip.restore(&["--", "src/main.rs"]).ok();
    assert_eq!(trip.read("src/main.rs"), "in the checkpoint\n");
}

#[test]
fn unique_prefix_is_enough() {
    let trip = Trip::shop();
    let loss = trip.destroy("git reset --hard");
    let prefix = &loss.id[..4];
    assert_mentions(&trip.guard(&["show", prefix]).ok(), &[&loss.id]);
    trip.guard(&["pin", prefix]).ok();
    trip.restore(&[prefix]).ok();
    loss.is_back("after the restore");
}

#[test]
fn ambiguous_prefix_is_refused() {
    let trip = Trip::empty().with("git init -q");
    let mut ids: Vec<String> = Vec::new();
    loop {
        trip.write("file", ids.len().to_string());
        let id = trip.save("git clean -f");
        if let Some(twin) = ids.iter().find(|other| other[..1] == id[..1]) {
            return assert_mentions(&trip.refuses(&[&id[..1], "--force"]), &[twin, &id]);
        }
        ids.push(id);
    }
}

#[test]
fn unknown_id_or_path_is_named() {
    let trip = Trip::shop();
    trip.refuses(&[]);
    trip.destroy("git reset --hard");
    assert_mentions(&trip.refuses(&["nosuch"]), &["nosuch"]);
    assert_mentions(&trip.refuses(&["--", "never.txt"]), &["never.txt"]);
}

#[test]
fn each_path_comes_from_its_own_newest_snapshot() {
    let trip = Trip::shop();
    trip.snapshot();
    for path in ["notes/a", "notes/b", "draft.txt"] {
        trip.write(path, path);
        trip.routine(&format!("rm {path}"));
    }
    trip.sh("rm -r notes");
    let args = ["--", "notes/a", "notes/b", "draft.txt"];
    trip.write("draft.txt", "later");
    assert_mentions(&trip.refuses(&args), &["guard restore --force -- notes/a"]);
    trip.sh("rm draft.txt");
    trip.restore(&args).ok();
    trip.changes_nothing(|| trip.restore(&args).ok());
    for path in &args[1..] {
        assert_eq!(trip.read(path), *path);
    }
}

#[test]
fn path_comes_back_again_after_an_undo() {
    let trip = Trip::shop();
    trip.routine("rm draft.txt");
    let undo = undo_id(&trip.restore(&[]).ok());
    trip.restore(&[&undo]).ok();
    trip.restore(&["--", "draft.txt"]).ok();
    assert!(trip.has("draft.txt"));
}

#[test]
fn points_to_an_earlier_loss_that_is_not_restored() {
    let trip = Trip::shop();
    let earlier = trip.destroy("git reset --hard");
    trip.destroy("git clean -fd");
    let advice = format!("guard restore {}", earlier.id);
    assert_mentions(&trip.restore(&[]).ok(), &[&advice]);
    trip.restore(&[&earlier.id]).ok();
    assert!(!trip.restore(&[]).ok().contains(&advice));
}

#[test]
fn list_never_suggests_undoing_the_restore() {
    let trip = Trip::shop();
    let id = trip.destroy("git reset --hard").id;
    trip.restore(&[]).ok();
    assert!(
        trip.guard(&["list"])
            .ok()
            .ends_with(&format!("guard restore {id}\n"))
    );
}

#[test]
fn deleted_path_in_place_of_an_id_gets_a_hint() {
    let trip = Trip::shop().with("echo x >TODO");
    trip.routine("rm draft.txt TODO");
    for (word, is_path) in [("draft.txt", true), ("TODO", true), ("zzzzzz", false)] {
        let said = trip.restore(&[word]).stderr;
        let hint = format!("guard restore -- {word}");
        assert_eq!(said.contains(&hint), is_path, "{said}");
    }
}
