//! Denials, snapshots and restores in a large repository, against git doing like work.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::compare::{Bench, Hook, Row, Target};
use crate::launcher::Sample;
use crate::world::{
    FILES_PER_FOLDER, World, denies, has_no_opinion, saved_as, tracked_file, tracked_folder,
};

const EDITED: usize = 100;
const UNTRACKED: usize = 100;
const FEW: usize = 10;
const STATUS: &str = "`git status`";

type Work = fn(&Repository, &Row) -> Result<()>;

struct Repository<'a> {
    bench: &'a Bench,
    world: World<'a>,
    files: usize,
}

pub fn run(bench: &Bench, files: usize) -> Result<()> {
    let row = |work: &str, baseline, target, rounds| Row {
        name: format!("{work}, in {files} files"),
        baseline,
        target,
        rounds,
    };
    // Each target is set for one size. The others show how the work grows.
    let at = |size: usize, target| {
        if files == size {
            target
        } else {
            Target::default()
        }
    };
    let prompt_denial = Target {
        milliseconds: Some(300.0),
        ..Target::ratio(1.0)
    };
    let around_a_call = match files {
        500 => Target {
            median_milliseconds: Some(15.0),
            ..Target::default()
        },
        10_000 => Target::ratio(1.5),
        _ => at(100_000, Target::ratio(1.25)),
    };
    let few = format!("Override with {EDITED} edited and {UNTRACKED} untracked");
    let many = format!("Override with {} untracked", bench.scale.many_untracked);
    let restoring = format!("Restore of {} files", bench.scale.restored_files);
    let temporary_index = "`git add -A`, `write-tree`, `commit-tree`";
    let mut rows: Vec<(Row, Work)> = vec![
        (
            row(
                "Both hooks around a call that may write",
                STATUS,
                around_a_call,
                21,
            ),
            watched_call,
        ),
        (
            row(
                "Both hooks around an edit tool",
                STATUS,
                Target::default(),
                21,
            ),
            edit_tool,
        ),
        (
            row(
                &few,
                STATUS,
                at(50_000, Target::ratio(1.25).and_megabytes(100.0)),
                11,
            ),
            small_override,
        ),
    ];
    if files == 500 {
        // The usual changes are two fifths of so small a project.
        let work = format!("Both hooks around a call with {FEW} edited and {FEW} untracked");
        rows.insert(
            0,
            (row(&work, STATUS, around_a_call, 21), call_with_few_changes),
        );
    }
    if !matches!(files, 500 | 50_000) {
        rows.extend([
            (
                row(
                    "The hook before a call that follows an interrupted one",
                    STATUS,
                    Target::ratio(1.0),
                    11,
                ),
                after_an_interrupt as Work,
            ),
            (row("Denial", STATUS, prompt_denial, 11), denial),
            (
                row("Checkpoint with no change", STATUS, Target::ratio(1.0), 11),
                idle_checkpoint,
            ),
            (
                row("Quiet save of one file", STATUS, Target::default(), 11),
                quiet_save,
            ),
            (
                row(&restoring, "`git checkout`", Target::ratio(1.0), 9),
                restore,
            ),
            // Last, since its baseline litters the repository with loose objects.
            (
                row(&many, temporary_index, at(100_000, Target::ratio(0.4)), 5),
                large_override,
            ),
        ]);
    }
    rows.retain(|(row, _)| bench.wants(row));
    if rows.is_empty() {
        return Ok(());
    }
    let world = World::new(bench, files)?;
    world.sh("echo node_modules >>.git/info/exclude")?;
    for number in 0..bench.scale.installed_files {
        world.write_fresh(&format!("node_modules/{}", tracked_file(number)))?;
    }
    world.sh("sync")?;
    let repository = Repository {
        bench,
        world,
        files,
    };
    rows.iter()
        .try_for_each(|(row, work)| work(&repository, row))
}

impl Repository<'_> {
    fn make_dirty(&self, untracked: usize) -> Result<()> {
        self.change(EDITED, untracked)
    }

    /// Gives fresh content to files all over the tree, and to untracked ones.
    fn change(&self, edited: usize, untracked: usize) -> Result<()> {
        for edit in 0..edited {
            self.world
                .write_fresh(&tracked_file(edit * self.files / edited))?;
        }
        for number in 0..untracked {
            self.world.write_fresh(&untracked_file(number))?;
        }
        Ok(())
    }

    fn status(&self) -> Result<Sample> {
        self.status_of(EDITED + UNTRACKED)
    }

    fn status_of(&self, changes: usize) -> Result<Sample> {
        let run = self.world.git(&["status", "--porcelain", "-uall"])?;
        ensure!(
            run.stdout.lines().count() == changes,
            "git status saw other changes"
        );
        Ok(run.sample)
    }

    fn overridden_wipe(&self, hook: Hook, untracked: usize) -> Result<Sample> {
        self.make_dirty(untracked)?;
        let world = &self.world;
        let payload = world.overridden("git reset --hard && git clean -fd");
        let sample = world.hook(hook, &payload, |reply| {
            for path in [tracked_file(0), untracked_file(untracked - 1)] {
                let saved =
                    world.git(&["show", &format!("refs/guard/{}:{path}", saved_as(reply)?)])?;
                ensure!(saved.stdout == world.read(&path)?, "{path} was not saved");
            }
            Ok(())
        })?;
        world.hook_after(&payload).map(|_| sample)
    }
}

fn untracked_file(number: usize) -> String {
    format!("new/folder{}/file{number}.rs", number / FILES_PER_FOLDER)
}

fn build_and_test(world: &World) -> Value {
    world.shell_call("cargo fmt && cargo test --workspace 2>&1 | tail -n 20")
}

fn watched_call(repository: &Repository, row: &Row) -> Result<()> {
    around(repository, row, [EDITED, UNTRACKED], build_and_test)
}

fn call_with_few_changes(repository: &Repository, row: &Row) -> Result<()> {
    around(repository, row, [FEW, FEW], build_and_test)
}

fn edit_tool(repository: &Repository, row: &Row) -> Result<()> {
    around(repository, row, [EDITED, UNTRACKED], |world| {
        let file = world.project.join(tracked_file(0));
        world.call(
            "Edit",
            json!({ "file_path": file, "old_string": "u32", "new_string": "u64" }),
        )
    })
}

/// The call edits one file, so the second hook has a change to record.
fn around(
    repository: &Repository,
    row: &Row,
    [edited, untracked]: [usize; 2],
    payload: fn(&World) -> Value,
) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    repository.change(edited, untracked)?;
    world.settle()?;
    let call = || {
        let sample = world.around(&payload(world), || {
            world.write_fresh(&tracked_file(0)).map(drop)
        })?;
        let listed: Value = serde_json::from_str(&world.guard(&["list", "--json"])?.stdout)?;
        ensure!(
            listed[0]["changed"] == json!([tracked_file(0)]),
            "the change was not recorded"
        );
        Ok(sample)
    };
    bench.compare(row, &call, &|| repository.status_of(edited + untracked))
}

fn after_an_interrupt(repository: &Repository, row: &Row) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    repository.make_dirty(UNTRACKED)?;
    world.settle()?;
    let call = || {
        world.hook(Hook::Guard, &build_and_test(world), |_| Ok(()))?;
        world.write_fresh(&tracked_file(0))?;
        let next = build_and_test(world);
        let sample = world.hook(Hook::Guard, &next, has_no_opinion)?;
        let listed: Value = serde_json::from_str(&world.guard(&["list", "--json"])?.stdout)?;
        ensure!(
            listed[1]["changed"] == json!([tracked_file(0)]),
            "the change was not recorded"
        );
        world.hook_after(&next).map(|_| sample)
    };
    bench.compare(row, &call, &|| repository.status())
}

fn denial(repository: &Repository, row: &Row) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    repository.make_dirty(UNTRACKED)?;
    let deny = |hook: Hook| {
        world.hook(hook, &world.shell_call("git reset --hard"), |reply| {
            ensure!(
                reply.to_string().contains("At stake:"),
                "the stake is not named"
            );
            denies(reply)
        })
    };
    bench.compare_hooks(row, &deny, &|| repository.status())
}

fn idle_checkpoint(repository: &Repository, row: &Row) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    repository.make_dirty(UNTRACKED)?;
    world.settle()?;
    let stored = || -> Result<_> {
        let blobs = world.sh(&format!(
            "find {:?}/v*/objects -type f | sort",
            world.vault()
        ))?;
        Ok((world.snapshots("checkpoint")?, blobs.stdout))
    };
    world.prompt()?;
    let before = stored()?;
    ensure!(!before.0.is_empty(), "the first prompt took no checkpoint");
    let checkpoint = || {
        let sample = world.prompt()?;
        ensure!(
            stored()? == before,
            "a checkpoint with no change wrote content"
        );
        Ok(sample)
    };
    bench.compare(row, &checkpoint, &|| repository.status())
}

fn quiet_save(repository: &Repository, row: &Row) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    repository.make_dirty(UNTRACKED)?;
    let path = tracked_file(0);
    let save = |hook: Hook| {
        world.write_fresh(&path)?;
        let earlier = world.snapshots("quiet")?.len();
        let payload = world.shell_call(&format!("rm {path}"));
        let sample = world.hook(hook, &payload, |reply| {
            ensure!(
                world.snapshots("quiet")?.len() > earlier,
                "nothing was saved"
            );
            has_no_opinion(reply)
        })?;
        world.hook_after(&payload).map(|_| sample)
    };
    bench.compare_hooks(row, &save, &|| repository.status())
}

fn small_override(repository: &Repository, row: &Row) -> Result<()> {
    let status = || {
        repository.make_dirty(UNTRACKED)?;
        repository.status()
    };
    let save = |hook: Hook| repository.overridden_wipe(hook, UNTRACKED);
    repository.bench.compare_hooks(row, &save, &status)
}

fn large_override(repository: &Repository, row: &Row) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    let untracked = bench.scale.many_untracked;
    let with_git = || {
        repository.make_dirty(untracked)?;
        world.sh("cp .git/index .git/temporary-index")?;
        let commit = "export GIT_INDEX_FILE=.git/temporary-index
            git add -A; git commit-tree -m snapshot -p HEAD $(git write-tree)";
        Ok(world.sh(commit)?.sample)
    };
    let save = |hook: Hook| repository.overridden_wipe(hook, untracked);
    bench.compare_hooks(row, &save, &with_git)
}

fn restore(repository: &Repository, row: &Row) -> Result<()> {
    let Repository { bench, world, .. } = repository;
    let paths: Vec<_> = (0..bench.scale.restored_files).map(tracked_file).collect();
    // git matches a few folders much faster than it would a thousand pathspecs.
    let folders: Vec<_> = (0..paths.len() / FILES_PER_FOLDER)
        .map(tracked_folder)
        .collect();
    let lose_and = |bring_back: &dyn Fn(&str) -> Result<Sample>| {
        world.sh("git reset -q --hard; git clean -qfd")?;
        let contents = paths.iter().map(|path| world.write_fresh(path));
        let contents = contents.collect::<Result<Vec<_>>>()?;
        let mut id = String::new();
        let payload = world.overridden("git reset --hard");
        world.hook(Hook::Guard, &payload, |reply| {
            saved_as(reply).map(|saved| id.push_str(saved))
        })?;
        world.git(&["reset", "-q", "--hard"])?;
        world.hook_after(&payload)?;
        world.settle()?;
        let sample = bring_back(&id)?;
        for (path, content) in paths.iter().zip(contents) {
            ensure!(world.read(path)? == content, "{path} was not restored");
        }
        Ok(sample)
    };
    let with_guard = |id: &str| Ok(world.guard(&["restore", id])?.sample);
    let with_git = |id: &str| {
        let source = format!("refs/guard/{id}");
        let mut args = vec!["checkout", "-q", &source, "--"];
        args.extend(folders.iter().map(String::as_str));
        Ok(world.git(&args)?.sample)
    };
    bench.compare(row, &|| lose_and(&with_guard), &|| lose_and(&with_git))?;
    world.git(&["reset", "-q", "--hard"])?;
    world.settle()
}
