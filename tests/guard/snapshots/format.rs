//! Snapshots that earlier builds stored. Every later build must restore them.

use serde_json::json;

use super::trip::{DAY, Trip, assert_mentions, noise, skip};
use crate::sandbox::fixture;

/// Each folder was written by `fixtures/snapshots/record.sh`.
const VERSIONS: [&str; 3] = ["v1", "v2", "v3"];

/// The project after the recorded command. No guard has opened its vault yet.
fn untouched(version: &str) -> Trip {
    let stored = fixture("snapshots").join(version);
    let trip = Trip::empty().with_limits(json!({ "keepDays": 100_000 }));
    trip.sh(&format!(
        "git init -qb main; git fetch -qu {stored:?}/repository.bundle 'refs/*:refs/*'
        git reset -q --hard; mkdir -p {vault:?}; cp -R {stored:?}/vault/. {vault:?}",
        vault = trip.vault()
    ));
    trip
}

/// With the id of its override.
fn stored(version: &str) -> (Trip, String) {
    let trip = untouched(version);
    let id = trip.ids("override").remove(0);
    (trip, id)
}

#[track_caller]
fn assert_restores(trip: &Trip, id: &str, version: &str) {
    trip.restore(&[id]).ok();
    let state = trip.sh(&format!("sh {:?}", fixture("snapshots/state.sh")));
    let recorded = fixture("snapshots").join(version).join("state.txt");
    assert_eq!(state, trip.read(recorded), "{version}");
}

#[test]
fn every_stored_version_is_restored() {
    for version in VERSIONS {
        let (trip, id) = stored(version);
        assert_restores(&trip, &id, version);
    }
}

#[test]
fn format_1_is_listed_shown_pinned_and_pruned_beside_a_new_snapshot() {
    let (trip, old) = stored("v1");
    let mut trip = trip
        .with("echo new >new.txt")
        .with_limits(json!({ "keepDays": 1 }));
    trip.guard(&["pin", &old]).ok();
    trip.call("rm new.txt");
    assert_eq!(trip.list().len(), 2);
    assert_mentions(
        &trip.guard(&["show", &old]).ok(),
        &["untracked.txt", "ignored.log"],
    );
    trip.set_clock(10_000 * DAY);
    trip.guard(&["prune"]).ok();
    assert_eq!(trip.list().len(), 1);
    assert_restores(&trip, &old, "v1");

    trip.guard(&["pin", &old, "--remove"]).ok();
    trip.set_clock(20_000 * DAY);
    trip.guard(&["prune"]).ok();
    assert_eq!(trip.ids("override"), [""; 0]);
    let left = trip.sh(&format!(
        "cd {:?}; find v3/snapshots v3/objects -type f; cd - >/dev/null; git for-each-ref refs/guard",
        trip.vault()
    ));
    assert_eq!(left, "");
}

#[test]
fn migrated_vault_keeps_nothing_where_an_older_guard_prunes() {
    for version in ["v1", "v2"] {
        let (trip, id) = stored(version);
        let old = ["v2", "snapshots", "blobs"].map(|name| trip.vault().join(name).exists());
        assert_eq!(old, [false; 3], "{version}");
        assert_restores(&trip, &id, version);
    }
}

#[test]
fn ref_of_every_version_is_restored_without_its_vault() {
    for version in VERSIONS {
        let trip = untouched(version);
        std::fs::remove_dir_all(trip.vault()).unwrap();
        trip.restore(&[&trip.ids("override")[0]]).ok();
        assert_eq!(
            trip.sh("cat untracked.txt; git stash list --format=%s"),
            "untracked\nOn main: idea\n",
            "{version}"
        );
    }
}

#[test]
fn what_an_older_guard_stores_after_a_migration_is_migrated_too() {
    let (trip, id) = stored("v1");
    let later = fixture("snapshots/v2/vault");
    trip.sh(&format!("cp -R {later:?}/. {:?}", trip.vault()));
    let listed = trip.guard(&["list", "--all"]).ok();
    assert_eq!(listed.matches("override").count(), 2, "{listed}");
    trip.guard(&["prune"]).ok();
    assert_restores(&trip, &id, "v1");
}

#[test]
fn snapshot_is_migrated_without_a_state_after_it_that_is_lost() {
    let trip = untouched("v2");
    let manifests = trip.sh(&format!("head -qn1 {:?}/v2/snapshots/*", trip.vault()));
    let mut headers = manifests
        .lines()
        .map(|line| line.parse::<serde_json::Value>().unwrap());
    let lost = headers
        .find_map(|it| Some(it["record"]["after"][0]["rest"].as_str()?.to_owned()))
        .unwrap();
    std::fs::remove_file(trip.vault().join("v2/objects").join(&lost[..2]).join(&lost)).unwrap();
    assert_restores(&trip, &trip.ids("override")[0], "v2");
}

#[cfg(target_os = "linux")]
#[test]
fn migration_that_is_killed_at_any_step_is_finished_by_the_next() {
    use rayon::prelude::*;

    use crate::sandbox::{GUARD, run};

    let was_killed = |version: &str, calls: &str, nth: usize| {
        let trip = untouched(version);
        let mut strace = trip.command("strace");
        strace.args(["-o", "/dev/null", "-e", &format!("trace={calls}"), "-e"]);
        let ran = run(
            strace.args([
                &format!("inject={calls}:signal=KILL:when={nth}"),
                GUARD,
                "list",
            ]),
            "",
        );
        trip.guard(&["prune"]).ok();
        assert_restores(&trip, &trip.ids("override")[0], version);
        ran.code != Some(0)
    };
    for version in ["v1", "v2"] {
        let kills = ["/^rename(at)?$", "renameat2", "unlinkat"]
            .par_iter()
            .map(|calls| {
                (1..)
                    .step_by(if version == "v1" { 1 } else { 3 })
                    .take_while(|nth| was_killed(version, calls, *nth))
                    .count()
            });
        assert!(kills.sum::<usize>() > 5, "{version}");
    }
}

/// Runs the commands that `docs/format.md` gives under a heading.
fn by_hand(trip: &Trip, heading: &str, id: &str, path: &str) -> String {
    let (_, section) = include_str!("../../../docs/format.md")
        .split_once(heading)
        .unwrap();
    let commands = section
        .split("```")
        .nth(1)
        .unwrap()
        .strip_prefix("sh")
        .unwrap();
    let commands = commands.replace("~/.local/share/guard", &format!("{:?}", trip.vault()));
    trip.sh(&format!(
        "id={id} path={path} out={:?}\n{commands}",
        trip.root.join("out")
    ))
}

#[test]
fn documented_commands_recover_by_hand() {
    let trip = Trip::shop();
    if trip.sh("command -v jq || true").is_empty() {
        return skip("jq is not installed");
    }
    let (big, edited) = (noise(5 << 20), trip.read("src/main.rs"));
    trip.write("var/big", &big);
    let id = trip.destroy("git reset --hard && rm -rf var").id;
    by_hand(&trip, "### From a ref", &id, "src/main.rs");
    assert_eq!(trip.read("src/main.rs"), edited);
    for (path, content) in [("var/big", big), ("src/main.rs", edited.into())] {
        assert_mentions(
            &by_hand(&trip, "### From the vault", &id, path),
            &[&id, "var/app.db"],
        );
        assert!(std::fs::read(trip.root.join("out")).unwrap() == content);
    }
    for version in VERSIONS {
        let (trip, id) = stored(version);
        by_hand(&trip, "### From the vault", &id, "ignored.log");
        assert_eq!(trip.read(trip.root.join("out")), "ignored\n");
    }
}
