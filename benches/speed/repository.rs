//! Denials, snapshots and restores in a large repository, against git doing like work.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::compare::{Bench, Hook, Row, Target};
use crate::launcher::Sample;
use crate::world::{
    FILES_PER_FOLDER, World, denies, has_no_opinion, saved_as, tracked_file, tracked_folder,
};

const EDITED: usize = 100;
const UNTRACKED: usize = 100;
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
    // These targets are set for the largest repository. The others show how the work grows.
    let if_largest = |target| match bench.scale.repositories.last() == Some(&files) {
        true => target,
        false => Target::default(),
    };
    let prompt_denial = Target {
        milliseconds: Some(300.0),
        ..Target::ratio(1.0)
    };
    let few = format!("Override with {EDITED} edited and {UNTRACKED} untracked");
    let many = format!("Override with {} untracked", bench.scale.many_untracked);
    let restoring = format!("Restore of {} files", bench.scale.restored_files);
    let temporary_index = "`git add -A`, `write-tree`, `commit-tree`";
    let mut rows: Vec<(Row, Work)> = vec![
        (row("Denial", STATUS, prompt_denial, 11), denial),
        (
            row("Checkpoint with no change", STATUS, Target::ratio(1.0), 11),
            idle_checkpoint,
        ),
        (
            row(
                "Quiet save of one file",
                STATUS,
                if_largest(Target::ratio(0.15)),
                11,
            ),
            quiet_save,
        ),
        (
            row(
                &few,
                STATUS,
                if_largest(Target::ratio(1.0).and_megabytes(100.0)),
                11,
            ),
            small_override,
        ),
        (
            row(&restoring, "`git checkout`", Target::ratio(1.0), 5),
            restore,
        ),
        // Last, since its baseline litters the repository with loose objects.
        (
            row(&many, temporary_index, if_largest(Target::ratio(0.4)), 5),
            large_override,
        ),
    ];
    rows.retain(|(row, _)| bench.wants(row));
    if rows.is_empty() {
        return Ok(());
    }
    let world = World::new(bench, files)?;
    let repository = Repository {
        bench,
        world,
        files,
    };
    rows.iter()
        .try_for_each(|(row, work)| work(&repository, row))
}

impl Repository<'_> {
    /// Gives fresh content to files all over the tree, and to this many untracked ones.
    fn make_dirty(&self, untracked: usize) -> Result<()> {
        for edit in 0..EDITED {
            self.world
                .write_fresh(&tracked_file(edit * self.files / EDITED))?;
        }
        for number in 0..untracked {
            self.world.write_fresh(&untracked_file(number))?;
        }
        Ok(())
    }

    fn status(&self) -> Result<Sample> {
        let run = self.world.git(&["status", "--porcelain", "-uall"])?;
        ensure!(
            run.stdout.lines().count() == EDITED + UNTRACKED,
            "git status saw other changes"
        );
        Ok(run.sample)
    }

    fn overridden_wipe(&self, hook: Hook, untracked: usize) -> Result<Sample> {
        self.make_dirty(untracked)?;
        let world = &self.world;
        let payload = world.overridden("git reset --hard && git clean -fd");
        world.hook(hook, &payload, |reply| {
            for path in [tracked_file(0), untracked_file(untracked - 1)] {
                let saved =
                    world.git(&["show", &format!("refs/guard/{}:{path}", saved_as(reply)?)])?;
                ensure!(saved.stdout == world.read(&path)?, "{path} was not saved");
            }
            Ok(())
        })
    }
}

fn untracked_file(number: usize) -> String {
    format!("new/folder{}/file{number}.rs", number / FILES_PER_FOLDER)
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
    // guard reads a file again until it is two whole seconds old.
    world.sh("sleep 2")?;
    world.settle()?;
    let prompt = json!({
        "session_id": "bench",
        "cwd": world.project,
        "hook_event_name": "UserPromptSubmit",
        "prompt": "carry on",
    });
    let stored = || -> Result<_> {
        let blobs = world.sh(&format!(
            "find {:?} -type f | sort",
            world.vault().join("blobs")
        ))?;
        Ok((world.snapshots("checkpoint")?, blobs.stdout))
    };
    world.hook(Hook::Guard, &prompt, has_no_opinion)?;
    let before = stored()?;
    ensure!(!before.0.is_empty(), "the first prompt took no checkpoint");
    let checkpoint = || {
        let sample = world.hook(Hook::Guard, &prompt, has_no_opinion)?;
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
        world.hook(hook, &world.shell_call(&format!("rm {path}")), |reply| {
            ensure!(
                world.snapshots("quiet")?.len() > earlier,
                "nothing was saved"
            );
            has_no_opinion(reply)
        })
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
        world.hook(
            Hook::Guard,
            &world.overridden("git reset --hard"),
            |reply| saved_as(reply).map(|saved| id.push_str(saved)),
        )?;
        world.git(&["reset", "-q", "--hard"])?;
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
