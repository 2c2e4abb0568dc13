//! Crowds, full disks, odd files and damage lose nothing and leave no half snapshot.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Barrier;
use std::thread;

use serde_json::json;

use super::fingerprint::walk;
use super::trip::{Trip, assert_mentions, noise, skip, undo_id};
use crate::sandbox::{GUARD, Ran, run};

#[test]
fn sixteen_hooks_at_once() {
    let trip = Trip::shop().with("for n in {0..15}; do mkdir $n; echo $n | tee $n/a var/$n; done");
    let before = trip.fingerprint();
    let commands: Vec<_> = (0..16).map(|n| format!("rm -rf {n} var/{n}")).collect();
    let start = Barrier::new(commands.len());
    let save = |command| {
        start.wait();
        trip.save(command)
    };
    let ids: BTreeSet<String> = thread::scope(|scope| {
        let hooks = commands.iter().map(|command| scope.spawn(|| save(command)));
        let hooks: Vec<_> = hooks.collect();
        hooks.into_iter().map(|hook| hook.join().unwrap()).collect()
    });
    assert_eq!(ids, BTreeSet::from_iter(trip.ids("override")));
    trip.sh(&commands.join("\n"));
    for id in &ids {
        trip.restore(&[id]).ok();
    }
    before.assert_same(&trip.fingerprint(), "after restoring all sixteen");
    trip.fsck();
}

const SMALL_DISK: &str = "GUARD_TEST_SMALL_DISK";
const SMALL_DISK_BYTES: usize = 16 << 20;

/// Runs the named test again in a mount namespace of its own, with a small tmpfs for its
/// temporary files. Only that second run calls `body`.
fn on_a_small_disk(test: &str, body: fn()) {
    if std::env::var_os(SMALL_DISK).is_some() {
        return body();
    }
    let disk = assert_fs::TempDir::new().unwrap();
    let mounted = |then: &str| {
        let mount = format!("mount -t tmpfs -o size={SMALL_DISK_BYTES} tmpfs \"$TMPDIR\"");
        let mut unshare = Command::new("unshare");
        unshare.args(["-rm", "sh", "-c", &format!("{mount} && {then}")]);
        unshare.arg(std::env::current_exe().unwrap());
        unshare.env("TMPDIR", disk.path()).env(SMALL_DISK, "1");
        unshare.output()
    };
    if !mounted("true").is_ok_and(|output| output.status.success()) {
        return skip("cannot mount a tmpfs in a mount namespace");
    }
    let again = mounted(&format!("\"$0\" faults::{test}")).unwrap();
    assert_mentions(&Ran::from(again).ok(), &["1 passed"]);
}

/// Fills the small disk but for `free` bytes, and returns the file that fills it.
fn fill_disk(trip: &Trip, free: u64) -> PathBuf {
    let path = trip.root.join("filler");
    let mut filler = File::create(&path).unwrap();
    filler.write_all(&vec![1; SMALL_DISK_BYTES]).unwrap_err();
    let length = filler.metadata().unwrap().len();
    filler.set_len(length - free).unwrap();
    path
}

fn shop_with_big_files() -> Trip {
    let trip = Trip::shop();
    trip.write("notes/big", noise(1 << 20));
    trip.write("var/big", noise(1 << 20));
    trip
}

#[test]
fn full_disk_during_a_snapshot() {
    on_a_small_disk("full_disk_during_a_snapshot", || {
        let trip = shop_with_big_files();
        for free in [0, 16 << 10, 512 << 10, 1536 << 10] {
            let filler = fill_disk(&trip, free);
            let cause = trip.changes_nothing(|| trip.cannot_save("git clean -fdx"));
            assert_mentions(&cause, &["space"]);
            fs::remove_file(filler).unwrap();
            assert_eq!(trip.ids("override"), [""; 0]);
            trip.fsck();
        }
        trip.destroy("git clean -fdx").comes_back();
    });
}

#[test]
fn full_disk_during_a_restore() {
    on_a_small_disk("full_disk_during_a_restore", || {
        let trip = shop_with_big_files();
        let loss = trip.destroy("git reset --hard && git clean -fdx");
        for free in [0, 512 << 10] {
            let filler = fill_disk(&trip, free);
            let ran = trip.restore(&[&loss.id]);
            assert_eq!(ran.code, Some(1), "{ran:?}");
            assert_mentions(&ran.stderr, &["space"]);
            fs::remove_file(filler).unwrap();
        }
        trip.restore(&[&loss.id]).ok();
        loss.is_back("once there is room");
    });
}

/// Root can read and write anything, so under root guard runs as `nobody`, who is given the sandbox.
fn guard_without_root(trip: &Trip) -> std::process::Command {
    const NOBODY: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return trip.command(GUARD);
    }
    let root = &trip.root;
    trip.sh(&format!(
        "cp '{GUARD}' {root:?}; chown -R {NOBODY} {root:?}"
    ));
    let mut guard = trip.command(root.join("guard"));
    guard.uid(NOBODY).gid(NOBODY);
    guard
}

fn ask_without_root(trip: &Trip, command: &str) -> Ran {
    let payload = trip.payload("Bash", json!({ "command": command }));
    run(guard_without_root(trip).arg("hook"), payload.to_string())
}

#[test]
fn read_only_folders_are_restored_into_and_out_of() {
    let trip = Trip::empty().with("mkdir -p top/closed; echo work >top/closed/file; chmod 444 top/closed/file; chmod 555 top/closed top");
    let restore =
        |id: &str| undo_id(&run(guard_without_root(&trip).args(["restore", id]), "").ok());
    let loss = trip.lose("chmod -R u+w top; rm -r top/closed; chmod 555 top", || {
        trip.save("rm -rf top/closed")
    });
    let damaged = trip.fingerprint();
    let undo = restore(&loss.id);
    loss.is_back("after the restore");
    restore(&undo);
    damaged.assert_same(&trip.fingerprint(), "after the undo");
    trip.sh("chmod u+w top");
}

#[test]
fn damaged_manifest_points_to_the_ref_and_is_named_by_prune() {
    let trip = Trip::shop();
    let loss = trip.destroy("git reset --hard");
    let manifest = trip.vault().join(format!("v3/snapshots/{}.jsonl", loss.id));
    trip.write(&manifest, "junk");
    let name = manifest.to_str().unwrap();
    assert_mentions(&trip.guard(&["prune"]).ok(), &[name]);
    assert_mentions(&trip.refuses(&[&loss.id]), &["ref is intact", name]);
    fs::remove_file(&manifest).unwrap();
    loss.comes_back();
}

#[test]
fn unreadable_file_or_folder() {
    for make in ["echo hidden >", "mkdir"] {
        let trip = Trip::shop().with(&format!("{make} notes/locked; chmod 0 notes/locked"));
        for (command, verdict) in [
            ("rm -rf notes # OVERRIDE: testing", "ask"),
            ("rm -r notes", "ask"),
            ("mv notes/locked \"$TMPDIR/x\"", "allow"),
        ] {
            let ran = ask_without_root(&trip, command);
            assert_eq!(ran.verdict(), verdict, "{command}: {ran:?}");
            assert_mentions(&ran.stdout, &["notes/locked"]);
        }
        assert_eq!(trip.ids("override"), [""; 0]);
        trip.sh("chmod 700 notes/locked");
    }
}

#[test]
fn file_that_changes_while_it_is_read() {
    for path in ["notes/growing", "var/growing"] {
        let trip = Trip::shop();
        let mut content = noise(2 << 20);
        let at_the_start = content.len();
        trip.write(path, &content);
        let full_path = trip.project.join(path);
        let mut file = File::options().append(true).open(&full_path).unwrap();
        let ran = thread::scope(|scope| {
            let hook = scope.spawn(|| trip.ask_override("rm -rf notes var"));
            while !hook.is_finished() {
                let more = noise(16);
                file.write_all(&more).unwrap();
                content.extend(more);
                thread::sleep(std::time::Duration::from_micros(100));
            }
            hook.join().unwrap()
        });
        trip.fsck();
        if ran.verdict() == "ask" {
            assert_mentions(&ran.to_agent(), &[path]);
            assert_eq!(trip.ids("override"), [""; 0]);
        } else {
            trip.sh("rm -rf notes var");
            trip.restore(&[&undo_id(&ran.to_agent())]).ok();
            let saved = fs::read(full_path).unwrap();
            assert!(saved.len() >= at_the_start && content.starts_with(&saved));
        }
    }
}

#[test]
fn fifo_and_socket_are_skipped_and_listed() {
    let trip = Trip::shop();
    let before = trip.fingerprint();
    trip.sh("mkfifo notes/pipe");
    std::os::unix::net::UnixListener::bind(trip.project.join("notes/sock")).unwrap();
    let id = trip.destroy("rm -rf notes").id;
    let shown = trip.guard(&["show", &id]).ok();
    assert_mentions(&shown, &["notes/pipe", "notes/sock"]);
    trip.restore(&[&id]).ok();
    before.assert_same(&trip.fingerprint(), "after the restore");
}

/// Stored files may be read-only, so this replaces the file.
fn damage(path: &Path, change: fn(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
}

fn flip_a_bit(bytes: &mut Vec<u8>) {
    let middle = bytes.len() / 2;
    bytes.splice(middle..=middle, [bytes[middle] ^ 1]);
}

fn cut_in_half(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() / 2);
}

#[test]
fn damaged_or_missing_content_is_found_before_anything_is_written() {
    let trip = Trip::shop();
    let blob = trip.blob(trip.read("var/app.db"));
    let id = trip.destroy("git reset --hard && git clean -fdx").id;
    for change in [flip_a_bit, cut_in_half] {
        damage(&blob, change);
        assert_mentions(&trip.refuses(&[&id, "--force"]), &["app.db"]);
    }
    fs::remove_file(blob).unwrap();
    assert_mentions(&trip.refuses(&[&id, "--force"]), &["app.db"]);
}

#[test]
fn damaged_manifest_is_refused_and_hides_no_other_snapshot() {
    for change in [flip_a_bit, cut_in_half] {
        let trip = Trip::shop();
        let sound = trip.routine("rm draft.txt").id;
        let id = trip.routine("rm -r src notes").id;
        damage(
            &trip.vault().join(format!("v3/snapshots/{id}.jsonl")),
            change,
        );
        assert_mentions(&trip.refuses(&[&id, "--force"]), &[&id]);
        assert!(trip.ids("quiet").contains(&sound));
        trip.restore(&[&sound]).ok();
    }
}

#[test]
fn damaged_git_object_is_found_before_anything_is_written() {
    let trip = Trip::shop().with_limits(json!({ "checkpoints": false }));
    trip.write("notes/big", noise(100_000));
    let (big, id) = (
        std::fs::read(trip.project.join("notes/big")).unwrap(),
        trip.destroy("git reset --hard && git clean -fd").id,
    );
    let objects = walk(&trip.project.join(".git/objects"), &[]).into_iter();
    let files = objects.filter(|(_, metadata)| metadata.is_file());
    let (biggest, _) = files.max_by_key(|(_, metadata)| metadata.len()).unwrap();
    damage(&biggest, flip_a_bit);
    let copy = trip.root.join("copy");
    trip.restore(&[&id, "--to", copy.to_str().unwrap()]).ok();
    assert!(
        std::fs::read(copy.join("notes/big")).unwrap() == big,
        "the vault has it too"
    );
    damage(&trip.blob(&big), flip_a_bit);
    assert_mentions(&trip.refuses(&[&id, "--force"]), &["notes/big"]);
}

#[test]
fn damaged_content_is_not_trusted_by_the_next_snapshot() {
    let trip = Trip::shop();
    trip.save("rm -rf var");
    damage(&trip.blob(trip.read("var/app.db")), cut_in_half);
    trip.destroy("rm -rf var").comes_back();
}

#[test]
fn read_only_git_folder_leaves_the_saving_to_the_vault() {
    let trip = Trip::shop().with("chmod -R a-w .git");
    let ran = ask_without_root(&trip, "rm -rf notes # OVERRIDE: testing");
    assert_eq!(ran.verdict(), "allow", "{ran:?}");
    trip.sh("rm -r notes");
    let id = undo_id(&ran.to_agent());
    run(guard_without_root(&trip).args(["restore", &id]), "").ok();
    assert_eq!(trip.read("notes/todo.md"), "todo\n");
    trip.sh("chmod -R u+w .git");
}
