//! The disk that many versions, many checkpoints and a month of work take.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};

use anyhow::{Result, ensure};

use crate::compare::Bench;
use crate::launcher::Sample;
use crate::world::{FILES_PER_FOLDER, World, tracked_file};

const PAGE: usize = 4096;
const CALLS_A_DAY: usize = 200;

pub fn run(bench: &Bench) -> Result<()> {
    database_versions(bench)?;
    checkpoints(bench)?;
    month(bench)
}

pub fn scaled(bench: &Bench, count: usize) -> usize {
    ((count as f64 * bench.scale.room_factor) as usize).max(2)
}

/// The times of the first and the last tenth show whether a save slows as the history grows.
pub fn print(
    name: &str,
    megabytes: f64,
    samples: &[Sample],
    baseline: Option<(&str, f64)>,
    has_target: bool,
) {
    let median =
        |samples: &[Sample]| crate::compare::median(samples.iter().map(|it| it.milliseconds));
    let tenth = samples.len().div_ceil(10);
    let (early, late) = (
        median(&samples[..tenth]),
        median(&samples[samples.len() - tenth..]),
    );
    let peak = samples
        .iter()
        .map(|sample| sample.peak_megabytes)
        .fold(0.0, f64::max);
    let against = baseline.map_or(" | ".to_owned(), |(name, size)| {
        format!("{name}: {size:.1} MB | {:.2}x", megabytes / size)
    });
    let result = match baseline.filter(|_| has_target) {
        Some((_, size)) if megabytes < 2.0 * size => "2x | pass",
        Some(_) => "2x | **miss**",
        None => " | ",
    };
    println!(
        "| {name} | {megabytes:.1} MB of disk; {early:.1} ms each at first, {late:.1} ms at last | {peak:.1} MB | {against} | {result} |"
    );
}

fn database(world: &World, bytes: usize) -> Result<File> {
    world.sh("echo app.db >>.git/info/exclude")?;
    let mut content = vec![0; bytes];
    fastrand::fill(&mut content);
    let path = world.project.join("app.db");
    fs::write(&path, content)?;
    Ok(File::options().write(true).open(path)?)
}

/// The first page, as every SQLite commit does, and four others.
fn change_pages(mut file: &File) -> Result<()> {
    let (pages, mut page) = (file.metadata()?.len() / PAGE as u64, [0; PAGE]);
    for number in std::iter::once(0).chain((0..4).map(|_| fastrand::u64(..pages))) {
        fastrand::fill(&mut page);
        file.seek(SeekFrom::Start(number * PAGE as u64))?;
        file.write_all(&page)?;
    }
    Ok(())
}

fn saved_after(
    world: &World,
    count: usize,
    change: impl Fn() -> Result<()>,
) -> Result<Vec<Sample>> {
    let samples = (1..count).map(|_| change().and_then(|()| world.prompt()));
    let samples = samples.collect::<Result<Vec<_>>>()?;
    ensure!(
        world.snapshots("checkpoint")?.len() >= count,
        "some were not saved"
    );
    Ok(samples)
}

fn database_versions(bench: &Bench) -> Result<()> {
    let (count, megabytes) = (scaled(bench, 20), bench.scale.big_file_megabytes / 4);
    let name = format!("Room for {count} versions of a database of {megabytes} MB");
    if bench.wants_name(&name) {
        let world = World::new(bench, FILES_PER_FOLDER)?;
        let file = database(&world, megabytes * 1_000_000)?;
        world.prompt()?;
        let samples = saved_after(&world, count, || change_pages(&file))?;
        ensure!(
            world.vault_megabytes()? > megabytes as f64,
            "the file is not in the vault"
        );
        let baseline = Some(("its size", megabytes as f64));
        print(
            &name,
            world.vault_megabytes()?,
            &samples,
            baseline,
            bench.scale.room_factor <= 1.0,
        );
    }
    Ok(())
}

fn checkpoints(bench: &Bench) -> Result<()> {
    let (count, files) = (scaled(bench, 300), 2 * bench.scale.many_untracked);
    let name = format!("Room for {count} checkpoints of {files} untracked files");
    if bench.wants_name(&name) {
        let world = World::new(bench, FILES_PER_FOLDER)?;
        let write = |number| {
            world
                .write_fresh(&format!("new/{}", tracked_file(number)))
                .map(drop)
        };
        (0..files).try_for_each(write)?;
        world.settle()?;
        world.prompt()?;
        let first = world.vault_megabytes()?;
        let samples = saved_after(&world, count, || write(fastrand::usize(..files)))?;
        print(
            &name,
            world.vault_megabytes()?,
            &samples,
            Some(("the first", first)),
            bench.scale.room_factor <= 1.0,
        );
    }
    Ok(())
}

/// Every second call edits a source file, every tenth writes to a database of 5 MB, and every
/// fiftieth commits. A turn has four calls.
fn month(bench: &Bench) -> Result<()> {
    let name = format!("Room for {} days of {CALLS_A_DAY} calls", bench.scale.days);
    if !bench.wants_name(&name) {
        return Ok(());
    }
    let world = World::new(bench, 5 * FILES_PER_FOLDER)?;
    let (file, mut samples) = (database(&world, 5_000_000)?, Vec::new());
    for number in 0..bench.scale.days * CALLS_A_DAY {
        world
            .clock
            .set(number / CALLS_A_DAY * 86_400 + number % CALLS_A_DAY * 150);
        if number % 4 == 0 {
            world.prompt()?;
        }
        samples.push(world.around(&world.shell_call("make"), || {
            if number % 2 == 0 {
                world.write_fresh(&tracked_file(fastrand::usize(..5 * FILES_PER_FOLDER)))?;
            }
            if number % 10 == 0 {
                change_pages(&file)?;
            }
            if number % 50 == 49 {
                world.git(&["commit", "-qam", "work"])?;
            }
            Ok(())
        })?);
    }
    print(&name, world.vault_megabytes()?, &samples, None, false);
    Ok(())
}
