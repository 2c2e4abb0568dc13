//! What snapshots cost, who gives way when the vault is full, and what damage can and cannot stop.

use std::os::unix::fs::{FileExt, MetadataExt};

use serde_json::json;

use super::fingerprint::walk;
use super::trip::{DAY, HOUR, Trip, noise};

const MB: u64 = 1 << 20;

fn disk_use(trip: &Trip) -> u64 {
    let files = walk(&trip.vault(), &[])
        .into_iter()
        .map(|(_, metadata)| metadata);
    files
        .filter(|it| it.is_file() && it.nlink() == 1)
        .map(|it| it.blocks() * 512)
        .sum()
}

#[test]
fn small_change_to_a_big_file_costs_little() {
    let (trip, mut content) = (Trip::shop(), noise(12 << 20));
    let mut versions = Vec::new();
    for round in 0..6 {
        // An insertion shifts all that follows it.
        content.splice(round << 20..round << 20, noise(100));
        trip.write("var/big", &content);
        trip.prompt();
        versions.push((trip.ids("checkpoint").remove(0), content.clone()));
    }
    assert!(disk_use(&trip) < 16 * MB, "{}", disk_use(&trip));
    for (id, content) in versions.into_iter().step_by(2) {
        trip.restore(&[&id, "--force", "--", "var/big"]).ok();
        assert!(std::fs::read(trip.project.join("var/big")).unwrap() == content);
    }
}

#[test]
fn sparse_file_stays_sparse() {
    let trip = Trip::shop();
    let path = trip.project.join("var/disk.img");
    let file = std::fs::File::create(&path).unwrap();
    file.set_len(64 * MB).unwrap();
    file.write_all_at(b"middle", 32 * MB).unwrap();
    let sum = trip.sh("cksum var/disk.img");
    trip.call("rm var/disk.img");
    trip.restore(&[]).ok();
    assert_eq!(trip.sh("cksum var/disk.img"), sum);
    assert!(disk_use(&trip) < 3 * MB && path.metadata().unwrap().blocks() * 512 < MB);
}

#[test]
fn checkpoint_costs_what_changed() {
    let trip = Trip::shop().with("mkdir many; touch many/a-rather-long-name-{1..2000}");
    trip.prompt();
    let first = disk_use(&trip);
    for round in 0..5 {
        trip.write("many/a-rather-long-name-1000", round.to_string());
        trip.prompt();
    }
    assert_eq!(trip.ids("checkpoint").len(), 6);
    assert!(disk_use(&trip) - first < 5 * (50 << 10));
}

#[test]
fn busy_project_gives_way_first_and_is_thinned() {
    let mut trip = Trip::shop()
        .with("git init -q ../busy")
        .with_limits(json!({ "maxVaultBytes": 6 * MB }));
    trip.prompt();
    trip.call("rm var/app.db");
    let (quiet, shop) = (trip.list(), trip.project.clone());
    trip.project.set_file_name("busy");
    for hour in 1..=8 {
        trip.set_clock(hour * 60);
        trip.write("model", noise(MB as usize));
        trip.prompt();
    }
    let busy = trip.ids("checkpoint")[..8].to_vec();
    trip.set_clock(HOUR);
    trip.guard(&["prune"]).ok();
    assert!(disk_use(&trip) <= 6 * MB);
    let is_kept: Vec<_> = busy
        .iter()
        .map(|id| trip.ids("checkpoint").contains(id))
        .collect();
    assert_eq!(is_kept, [true, true, true, false, true, false, true, false]);
    assert!(trip.list().ends_with(&quiet));
    trip.project = shop;
    trip.restore(&["--", "var/app.db"]).ok();
}

#[test]
fn only_copy_of_something_lost_goes_last() {
    let mut trip = Trip::shop().with_limits(json!({ "maxVaultBytes": 2 * MB }));
    let lost = noise(MB as usize);
    trip.write("var/lost", &lost);
    trip.call("perl -e 'unlink glob q(var/l*)'");
    for _ in 0..3 {
        trip.write("var/edited", noise(MB as usize));
        trip.prompt();
    }
    trip.set_clock(HOUR);
    trip.guard(&["prune"]).ok();
    assert!(disk_use(&trip) <= 2 * MB);
    trip.restore(&["--", "var/lost"]).ok();
    assert!(std::fs::read(trip.project.join("var/lost")).unwrap() == lost);
}

#[test]
fn loss_does_not_go_for_a_large_file_beside_it_or_for_what_was_discarded() {
    let trip = Trip::shop().with_limits(json!({ "maxVaultBytes": 2 * MB }));
    trip.write("var/large", noise(3 * MB as usize));
    trip.call("perl -e 'unlink glob q(draft*)'");
    for _ in 0..4 {
        trip.write("scratch", noise(MB as usize));
        trip.call("rm scratch");
    }
    trip.guard(&["prune"]).ok();
    assert!(disk_use(&trip) <= 2 * MB);
    trip.restore(&["--", "draft.txt"]).ok();
}

#[test]
fn snapshot_of_a_running_call_stays() {
    let trip = Trip::shop().with_limits(json!({ "maxVaultBytes": MB }));
    trip.write("var/large", noise(2 * MB as usize));
    let payload = trip.payload("Bash", json!({ "command": "make" }));
    trip.hook(&payload);
    trip.sh("rm draft.txt");
    trip.guard(&["prune"]).ok();
    assert!(
        trip.hook_after(&payload)
            .to_agent()
            .contains("deleted draft.txt")
    );
}

#[test]
fn small_files_count_by_the_disk_that_they_take() {
    let trip = Trip::shop().with_limits(json!({ "maxVaultBytes": MB }));
    for round in 0..3 {
        trip.sh(&format!(
            "mkdir var/s; for n in {{1..150}}; do echo {round}.$n >var/s/$n; done"
        ));
        trip.call("rm -r var/s");
    }
    trip.guard(&["prune"]).ok();
    assert!(disk_use(&trip) <= MB && !trip.ids("quiet").is_empty());
}

#[test]
fn packs_in_the_repository_count_too() {
    let mut trip = Trip::shop().with_limits(json!({ "maxVaultBytes": 5 * MB, "keepDays": 100 }));
    for day in 0..5 {
        trip.set_clock(2 * day * DAY);
        trip.write("notes/output", noise(MB as usize));
        trip.call("rm -rf notes # OVERRIDE: testing");
    }
    trip.guard(&["prune"]).ok();
    assert_eq!(trip.ids("override").len(), 2);
    let kibibytes: u64 = trip
        .sh("du -sk .git/objects/pack | cut -f1")
        .trim()
        .parse()
        .unwrap();
    assert!(kibibytes < 3 << 10);
    trip.fsck();
}

#[test]
fn damaged_manifest_stops_no_collection_and_expires() {
    let mut trip = Trip::shop().with_limits(json!({ "keepDays": 1, "checkpoints": false }));
    let blob = trip.blob(trip.read("var/app.db"));
    trip.call("rm var/app.db");
    trip.call("rm draft.txt");
    let damaged = trip
        .vault()
        .join(format!("v3/snapshots/{}.jsonl", trip.ids("quiet")[0]));
    trip.sh(&format!(
        "truncate -s 100 {damaged:?}; rm {:?}",
        trip.vault().join("v3/catalog.jsonl")
    ));
    trip.set_clock(2 * DAY);
    trip.guard(&["prune"]).ok();
    assert!(!blob.exists() && !damaged.exists());
}

#[test]
fn content_that_a_crash_cut_short_or_pruning_took_is_saved_again() {
    let mut trip = Trip::shop().with("sleep 0.1");
    let blob = trip.blob(trip.read("var/app.db"));
    trip.prompt();
    trip.write(&blob, "");
    trip.prompt();
    assert_eq!(trip.read(&blob), trip.read("var/app.db"));
    trip.set_clock(15 * DAY);
    trip.guard(&["prune"]).ok();
    assert!(!blob.exists());
    trip.prompt();
    assert!(blob.exists());
}

#[test]
fn pruning_beside_saves_takes_nothing_that_they_reuse() {
    let mut trip = Trip::shop().with_limits(json!({ "keepDays": 1 }));
    for round in 1..=8 {
        trip.set_clock(2 * round * DAY);
        std::thread::scope(|scope| {
            scope.spawn(|| trip.guard(&["prune"]).ok());
            trip.call("perl -e 'unlink glob q(var/*)'");
        });
        trip.restore(&[]).ok();
        assert_eq!(trip.read("var/app.db"), "rows canary-7be204\n");
    }
}

#[test]
fn old_mirror_stays_for_a_call_that_began_before_pruning_reached_it() {
    let mut trip = Trip::shop().with_limits(json!({ "keepDays": 1 }));
    trip.sh("echo 'rm -rf .git' >../tidy");
    let (vault, before) = (trip.vault(), trip.fingerprint());
    let mirrors = || std::fs::read_dir(vault.join("v3/mirrors")).unwrap().count();
    let date_mirror = |trip: &Trip, when: &str| {
        trip.sh(&format!("touch -d '{when}' {vault:?}/v3/mirrors/*"));
    };
    trip.prompt();
    trip.set_clock(2 * DAY);
    date_mirror(&trip, "2 days");
    trip.guard(&["prune"]).ok();
    date_mirror(&trip, "now");

    let running_call = std::fs::File::open(vault.join("v3/in-use")).unwrap();
    running_call.lock_shared().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| trip.guard(&["prune"]).ok());
        std::thread::sleep(std::time::Duration::from_secs(1));
        let left = mirrors();
        trip.call("sh ../tidy");
        drop(running_call);
        assert_eq!(left, 1);
    });
    trip.restore(&[]).ok();
    before.assert_same(&trip.fingerprint(), "a deleted .git");

    trip.set_clock(6 * DAY);
    trip.guard(&["prune"]).ok();
    assert_eq!(mirrors(), 0);
}

#[test]
fn database_comes_back_with_the_rows_in_its_wal() {
    let open = "import os, sqlite3; db = sqlite3.connect('var/shop.db', isolation_level=None)";
    let rows =
        "pragma journal_mode=wal; create table orders(id); insert into orders values (1), (2)";
    for (limits, command) in [
        (json!({ "checkpoints": false }), "rm var/shop.db"),
        (json!({}), "perl -e 'unlink glob q(var/shop*)'"),
    ] {
        let trip = Trip::shop().with_limits(limits);
        trip.sh(&format!(
            "python3 -c \"{open}; db.executescript('{rows}'); os._exit(0)\""
        ));
        trip.call(command);
        trip.sh("rm -f var/shop.db-*");
        trip.restore(&[]).ok();
        let count = format!(
            "python3 -c \"{open}; print(db.execute('select count(*) from orders').fetchone())\""
        );
        assert_eq!(trip.sh(&count), "(2,)\n");
    }
}

#[test]
fn growing_log_is_saved_up_to_the_length_first_seen() {
    let (trip, start) = (Trip::shop(), noise(3 << 20));
    trip.write("var/server.log", &start);
    let path = trip.project.join("var/server.log");
    let mut log = std::fs::File::options().append(true).open(&path).unwrap();
    let id = std::thread::scope(|scope| {
        let hook = scope.spawn(|| trip.save("rm -rf var"));
        while !hook.is_finished() {
            std::io::Write::write_all(&mut log, b"GET /\n").unwrap();
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        hook.join().unwrap()
    });
    trip.sh("rm -rf var");
    trip.restore(&[&id]).ok();
    assert!(std::fs::read(path).unwrap().starts_with(&start));
}
