//! Trials of what guard asks of a file system: links, locks and clones.

use std::fs::{self, File};
use std::io::{Read, Write};

use anyhow::{Result, ensure};

use super::project::{APP, Project};
use super::trial::{Ability, Trial};
use crate::platform::disk::{self, Stat};
use crate::snapshot::CLONED_FROM;

pub const LINKS: &[Trial] = &[
    Trial::new(
        "symlinks come back, and what they lead to is left alone",
        symlinks,
    )
    .needing(Ability::Symlink),
    Trial::new("a restore does not write through a hard link", hard_link)
        .needing(Ability::HardLink),
    Trial::new("read-only and executable files come back so", modes),
];

pub const LOCKS: &[Trial] = &[
    Trial::new("a lock keeps a second one out", file_locks),
    Trial::new(
        "a restore changes nothing while git has its index locked",
        index_lock,
    ),
    Trial::new(
        "overrides at the same time each get a snapshot",
        parallel_overrides,
    ),
];

pub const CLONES: &[Trial] = &[Trial::new(
    "a file too large to copy is cloned, and comes back",
    cloned_file,
)
.needing(Ability::Clone)];

fn symlinks(project: &Project) -> Result<()> {
    project.write("links/file", "text\n")?;
    project.write("../other/kept", "outside\n")?;
    for (name, target) in [
        ("to-file", "file"),
        ("to-folder", "../../other"),
        ("dangling", "gone"),
    ] {
        disk::symlink(target, project.path("links").join(name))?;
    }
    let destroy = || project.overriding("rm -rf links", || project.remove("links"));
    project.expect_round_trip(destroy, &["restore"])
}

fn hard_link(project: &Project) -> Result<()> {
    project.write(APP, "edited\n")?;
    project.overriding_git(&["checkout", "--", APP])?;
    let (other_name, checked_out) = (project.path("other name"), fs::read(project.path(APP))?);
    fs::hard_link(project.path(APP), &other_name)?;
    project.guard(&["restore"])?;
    ensure!(
        fs::read(project.path(APP))? == b"edited\n",
        "the edit did not come back"
    );
    ensure!(
        fs::read(other_name)? == checked_out,
        "its other name changed too"
    );
    Ok(())
}

fn modes(project: &Project) -> Result<()> {
    for (name, mode) in [
        ("bin/run", 0o755),
        ("bin/fixed", 0o444),
        ("bin/private", 0o600),
    ] {
        project.write(name, name)?;
        disk::set_mode(&project.path(name), mode)?;
    }
    let destroy = || project.overriding("rm -rf bin", || project.remove("bin"));
    project.expect_round_trip(destroy, &["restore"])
}

fn file_locks(project: &Project) -> Result<()> {
    let (file, folder) = (project.path(APP), project.path("src"));
    let of_file = || File::options().read(true).write(true).open(&file);
    let of_folder = || disk::open_to_lock(&folder);
    for (first, second) in [(of_file()?, of_file()?), (of_folder()?, of_folder()?)] {
        first.lock_shared()?;
        ensure!(second.try_lock().is_err(), "both were taken");
        drop(first);
        second.try_lock()?;
    }
    Ok(())
}

fn index_lock(project: &Project) -> Result<()> {
    const LOCK: &str = ".git/index.lock";
    project.write(APP, "staged\n")?;
    project.git(&["add", "-A"])?;
    let destroy = || {
        project.overriding_git(&["reset", "--hard"])?;
        let reset = project.state()?;
        project.write(LOCK, "")?;
        let printed = project.expect_refusal(&["restore"])?;
        ensure!(printed.contains("index.lock"), "the lock was not named");
        ensure!(project.path(LOCK).exists(), "the lock was removed");
        project.remove(LOCK)?;
        project.expect_state(&reset, "a refused restore")
    };
    project.expect_round_trip(destroy, &["restore"])
}

fn parallel_overrides(project: &Project) -> Result<()> {
    let folders = ["a", "b", "c", "d"];
    for folder in folders {
        project.write(&format!("{folder}/only copy"), folder)?;
    }
    let before = project.state()?;
    std::thread::scope(|scope| {
        let delete =
            |folder| project.overriding(&format!("rm -rf {folder}"), || project.remove(folder));
        let threads = folders.map(|folder| scope.spawn(move || delete(folder)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("a trial does not panic"))
    })?;
    for folder in folders {
        project.guard(&["restore", "--", folder])?;
    }
    project.expect_state(&before, "restoring each")
}

/// The file is nearly all a hole, so it takes no room.
fn cloned_file(project: &Project) -> Result<()> {
    let (path, size) = (project.path("../film"), 2 * CLONED_FROM);
    project.write(
        ".guard.json",
        format!(r#"{{"snapshots": {{"maxBytes": {CLONED_FROM}}}}}"#),
    )?;
    let mut file = File::create(&path)?;
    file.write_all(b"first")?;
    file.set_len(size)?;
    drop(file);
    project
        .bench
        .call("rm ../film", || project.remove("../film"))?;
    project.guard(&["restore"])?;
    let mut start = [0; 5];
    File::open(&path)?.read_exact(&mut start)?;
    let is_whole = Stat::of(&path)?.is_some_and(|stat| stat.size == size);
    ensure!(is_whole && start == *b"first", "it came back changed");
    Ok(())
}
