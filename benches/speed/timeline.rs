//! Finding and undoing work in a long history.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::calls::EMPTY_PROGRAM;
use crate::compare::{Bench, Hook, Row, Target};
use crate::world::{FILES_PER_FOLDER, World, tracked_file};

const CALLS_PER_TURN: usize = 4;
const NEEDLE: &str = "round_half_even";

pub fn run(bench: &Bench) -> Result<()> {
    let count = bench.scale.stored_snapshots * 2 / 5;
    past_gone_turns(bench, count)?;
    merging_undo(bench, bench.scale.restored_files / 10)?;
    rewind(bench, bench.scale.stored_snapshots / 5)?;
    let row = |work: &str, snapshots: usize, milliseconds: f64| Row {
        name: format!("`guard {work}` among {snapshots} snapshots"),
        baseline: EMPTY_PROGRAM,
        target: Target {
            milliseconds: Some(milliseconds),
            ..Target::default()
        },
        rounds: 11,
    };
    let views = [
        (row("list", count, 300.0), &["list"][..], "Turn"),
        (row("diff", count, 300.0), &["diff"], "+++ b/draft"),
        (
            row("list -- PATH", count, 300.0),
            &["list", "--", "draft0.rs"],
            "draft0.rs",
        ),
        (
            row("show -- PATH", count, 300.0),
            &["show", "--", "lost.rs"],
            NEEDLE,
        ),
        (
            row("list --grep", count, 1000.0),
            &["list", "--grep", NEEDLE],
            "lost.rs:1",
        ),
    ];
    let undos = [
        (row("undo", count, 300.0), &["undo"][..]),
        (row("undo --since", count, 300.0), &["undo", "--since"]),
    ];
    let by_path = row("restore -- PATH", bench.scale.stored_snapshots, 200.0);
    let rows = views
        .iter()
        .map(|view| &view.0)
        .chain(undos.iter().map(|undo| &undo.0));
    if !rows.chain([&by_path]).any(|row| bench.wants(row)) {
        return Ok(());
    }

    let world = World::new(bench, 10 * FILES_PER_FOLDER)?;
    world.sh(&format!("echo 'fn {NEEDLE}() {{}}' >lost.rs"))?;
    call(&world, "rm lost.rs", || world.sh("rm lost.rs").map(drop))?;
    // Twenty minutes of work is about a hundred calls.
    let recent = count.min(100);
    work(&world, count - recent, "")?;
    let since = jiff::Timestamp::now().to_string();
    work(&world, recent, "")?;
    let baseline = || world.empty_program();
    for (row, args, expected) in &views {
        let view = || {
            let run = world.guard(args)?;
            ensure!(run.stdout.contains(expected), "it printed {}", run.stdout);
            Ok(run.sample)
        };
        bench.compare(row, &view, &baseline)?;
    }
    for (row, args) in &undos {
        let undo = || {
            let time = args.contains(&"--since").then_some(since.as_str());
            let before = world.read("draft0.rs")?;
            let run = world.guard(&[args, time.as_slice()].concat())?;
            ensure!(
                world.read("draft0.rs").ok() != Some(before),
                "nothing was undone"
            );
            let (_, id) = run.stdout.trim().rsplit_once(' ').context("no way back")?;
            world.guard(&["restore", id])?;
            Ok(run.sample)
        };
        bench.compare(row, &undo, &baseline)?;
    }
    if bench.wants(&by_path) {
        work(&world, bench.scale.stored_snapshots - count, "")?;
    }
    let restore = || {
        let run = world.guard(&["restore", "--", "lost.rs"])?;
        ensure!(world.read("lost.rs")?.contains(NEEDLE), "it is not back");
        world.sh("rm lost.rs")?;
        Ok(run.sample)
    };
    bench.compare(&by_path, &restore, &baseline)
}

fn under_300_ms(name: String) -> Row {
    Row {
        name,
        baseline: EMPTY_PROGRAM,
        target: Target {
            milliseconds: Some(300.0),
            ..Target::default()
        },
        rounds: 11,
    }
}

/// The turn edits the first line of each file, and the person then adds a last one.
fn merging_undo(bench: &Bench, files: usize) -> Result<()> {
    let row = under_300_ms(format!("`guard undo` that merges {files} files"));
    if !bench.wants(&row) {
        return Ok(());
    }
    let world = World::new(bench, 10 * FILES_PER_FOLDER)?;
    let paths = Vec::from_iter((0..files).map(tracked_file));
    let edit_all = |script: &str| {
        world
            .sh(&format!("perl -pi -e '{script}' {}", paths.join(" ")))
            .map(drop)
    };
    call(&world, "generate-code", || {
        edit_all("s/^/agent / if !$seen{$ARGV}++")
    })?;
    edit_all(r#"$_ .= "mine\n" if eof"#)?;
    let undo = || {
        let run = world.guard(&["undo"])?;
        for path in &paths {
            let text = world.read(path)?;
            ensure!(
                !text.contains("agent") && text.ends_with("mine\n"),
                "{path} was not merged"
            );
        }
        world.guard(&["redo"])?;
        Ok(run.sample)
    };
    bench.compare(&row, &undo, &|| world.empty_program())
}

/// Each call rewrites one of 100 committed files.
fn rewind(bench: &Bench, calls: usize) -> Result<()> {
    let row = under_300_ms(format!("`guard rewind` over {calls} calls"));
    if !bench.wants(&row) {
        return Ok(());
    }
    let world = World::new(bench, 10 * FILES_PER_FOLDER)?;
    let changes = || world.git(&["status", "--porcelain"]).map(|run| run.stdout);
    let before = changes()?;
    world.guard(&["snapshot", "-m", "start"])?;
    for number in 0..calls {
        if number % CALLS_PER_TURN == 0 {
            world.prompt()?;
        }
        call(&world, "generate-code", || {
            world.write_fresh(&tracked_file(number % 100)).map(drop)
        })?;
    }
    let rewind = || {
        ensure!(changes()? != before, "there is nothing to rewind");
        let run = world.guard(&["rewind", "start"])?;
        ensure!(changes()? == before, "it printed {}", run.stdout);
        world.guard(&["redo"])?;
        Ok(run.sample)
    };
    bench.compare(&row, &rewind, &|| world.empty_program())
}

/// The person throws away the work of every turn but the first.
fn past_gone_turns(bench: &Bench, count: usize) -> Result<()> {
    let row = under_300_ms(format!(
        "`guard undo` past {count} snapshots whose changes are gone"
    ));
    if !bench.wants(&row) {
        return Ok(());
    }
    let world = World::new(bench, 10 * FILES_PER_FOLDER)?;
    call(&world, "generate-code", || {
        world.write_fresh("first.rs").map(drop)
    })?;
    work(&world, count, "rm -f draft?.rs")?;
    world.sh("rm -f draft?.rs")?;
    let undo = || {
        let run = world.guard(&["undo"])?;
        ensure!(world.read("first.rs").is_err(), "it printed {}", run.stdout);
        let (_, id) = run.stdout.trim().rsplit_once(' ').context("no way back")?;
        world.guard(&["restore", id])?;
        Ok(run.sample)
    };
    bench.compare(&row, &undo, &|| world.empty_program())
}

fn work(world: &World<'_>, calls: usize, between_turns: &str) -> Result<()> {
    for number in 0..calls {
        if number % CALLS_PER_TURN == 0 {
            if !between_turns.is_empty() {
                world.sh(between_turns)?;
            }
            let prompt = json!({
                "session_id": "bench",
                "cwd": world.project,
                "hook_event_name": "UserPromptSubmit",
                "prompt": format!("Turn {number}"),
            });
            tell(world, &prompt)?;
        }
        let path = format!("draft{}.rs", number % CALLS_PER_TURN);
        call(world, "generate-code", || {
            world.write_fresh(&path).map(drop)
        })?;
    }
    Ok(())
}

fn call(world: &World<'_>, command: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    world.around(&world.shell_call(command), work).map(drop)
}

fn tell(world: &World<'_>, payload: &Value) -> Result<()> {
    world.hook(Hook::Guard, payload, |_| Ok(())).map(drop)
}
