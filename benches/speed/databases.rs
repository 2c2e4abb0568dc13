//! What the project's own PostgreSQL database adds to a turn, and what saving a large one takes.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::compare::{Bench, Hook, Row, Target};
use crate::launcher::Sample;
use crate::room;
use crate::world::{FILES_PER_FOLDER, Run, World};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
/// Each takes about 200 bytes of a dump.
const ROWS_PER_MEGABYTE: usize = 5_000;

pub fn run(bench: &Bench) -> Result<()> {
    unchanged(bench)?;
    changed(bench)
}

fn unchanged(bench: &Bench) -> Result<()> {
    let turn = Row {
        name: "database, unchanged: what it adds to a turn".into(),
        baseline: "`psql -c 'select 1'`",
        target: Target::ratio(2.5),
        rounds: 41,
    };
    let reading = Row {
        name: "database, unchanged: both hooks around a call that only reads".into(),
        baseline: "with databases off",
        // The target is nothing added. The tenth is for noise.
        target: Target::ratio(1.1),
        rounds: 201,
    };
    if !bench.wants(&turn) && !bench.wants(&reading) {
        return Ok(());
    }
    let Some(server) = Server::start()? else {
        return Ok(());
    };
    let (on, off) = (server.project(bench)?, server.project(bench)?);
    off.write_user_config(&json!({ "snapshots": { "databases": false } }))?;
    server.fill(&on, 1)?;
    whole_turn(&on)?;
    whole_turn(&off)?;
    let added = || {
        let (with, without) = (whole_turn(&on)?, whole_turn(&off)?);
        Ok(Sample {
            milliseconds: with.milliseconds - without.milliseconds,
            ..with
        })
    };
    bench.compare(&turn, &added, &|| Ok(server.sql(&on, "select 1")?.sample))?;
    // Each is its turn's first call, which is when a save would be due.
    let read = |world: &World| {
        world.prompt()?;
        let sample = world.around(&world.shell_call("cat README.md"), || Ok(()))?;
        stop(world).map(|_| sample)
    };
    bench.compare(&reading, &|| read(&on), &|| read(&off))?;
    server.ensure_saved(&on)
}

fn changed(bench: &Bench) -> Result<()> {
    let (megabytes, versions) = (bench.scale.big_file_megabytes / 10, room::scaled(bench, 20));
    // The peak is that of guard or of a client that it starts, whichever is larger.
    let save = Row {
        name: format!("database of {megabytes} MB, changed: the hooks that save it"),
        baseline: "`pg_dump`",
        target: Target::ratio(1.5).and_megabytes(64.0),
        rounds: 7,
    };
    let room = format!("database of {megabytes} MB: room for {versions} versions");
    if !bench.wants(&save) && !bench.wants_name(&room) {
        return Ok(());
    }
    let Some(server) = Server::start()? else {
        return Ok(());
    };
    let world = server.project(bench)?;
    server.fill(&world, megabytes)?;
    let change_and_save = || {
        let ids = [(); 5].map(|()| fastrand::usize(1..=megabytes * ROWS_PER_MEGABYTE).to_string());
        let ids = ids.join(", ");
        server.sql(
            &world,
            &format!("UPDATE orders SET total = total + 1 WHERE id IN ({ids})"),
        )?;
        let (saving, _) = turn(&world, || Ok(()))?;
        Ok(saving)
    };
    let dump = |to: &str| world.sh(&format!("pg_dump {} | {to}", server.url));
    if bench.wants_name(&room) {
        let empty = world.vault_megabytes()?;
        let samples = (0..versions).map(|_| change_and_save());
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let bytes: f64 = dump("wc -c")?.stdout.trim().parse()?;
        let (grown, baseline) = (world.vault_megabytes()? - empty, ("one dump", bytes / 1e6));
        room::print(
            &room,
            grown,
            &samples,
            Some(baseline),
            bench.scale.room_factor <= 1.0,
        );
    }
    bench.compare(&save, &change_and_save, &|| {
        Ok(dump("cat >/dev/null")?.sample)
    })?;
    server.ensure_saved(&world)
}

fn sum(first: Sample, second: Sample) -> Sample {
    Sample {
        milliseconds: first.milliseconds + second.milliseconds,
        peak_megabytes: first.peak_megabytes.max(second.peak_megabytes),
        ..second
    }
}

fn allows(reply: &Value) -> Result<()> {
    let decision = &reply["hookSpecificOutput"]["permissionDecision"];
    ensure!(decision.is_null(), "the call was held up");
    Ok(())
}

fn stop(world: &World) -> Result<Sample> {
    let payload = json!({
        "session_id": "bench",
        "cwd": world.project,
        "hook_event_name": "Stop",
        "stop_hook_active": false,
    });
    world.hook(Hook::Guard, &payload, allows)
}

/// A turn in which a program that guard cannot read does `work`. Times the hooks before and after that.
fn turn(world: &World, work: impl FnOnce() -> Result<()>) -> Result<(Sample, Sample)> {
    let mut call = world.shell_call("./tool");
    let before = sum(world.prompt()?, world.hook(Hook::Guard, &call, allows)?);
    work()?;
    call["hook_event_name"] = "PostToolUse".into();
    call["tool_response"] = json!({ "stdout": "done\n", "stderr": "" });
    let after = sum(world.hook(Hook::Guard, &call, allows)?, stop(world)?);
    Ok((before, after))
}

fn whole_turn(world: &World) -> Result<Sample> {
    turn(world, || Ok(())).map(|(before, after)| sum(before, after))
}

struct Server {
    process: Child,
    url: String,
    _folder: TempDir,
}

/// Debian keeps the server's programs off the PATH.
fn server_programs() -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let versions = Path::new("/usr/lib/postgresql")
        .read_dir()
        .into_iter()
        .flatten();
    std::env::split_paths(&path)
        .chain(versions.flatten().map(|version| version.path().join("bin")))
        .find(|folder| {
            ["initdb", "createdb"]
                .iter()
                .all(|it| folder.join(it).is_file())
        })
}

impl Server {
    fn start() -> Result<Option<Self>> {
        let Some(programs) = server_programs() else {
            eprintln!("skipped: the database rows need PostgreSQL");
            return Ok(None);
        };
        let folder = tempfile::tempdir()?;
        let is_root = rustix::process::geteuid().is_root();
        if is_root {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let command = |name: &str, args: &str| {
            let mut command = Command::new(programs.join(name));
            command
                .args(args.split(' '))
                .current_dir(folder.path())
                .env_clear();
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let made = command(
            "initdb",
            "-D data -U app -E UTF8 --locale=C --no-sync -A trust",
        )
        .status()?;
        ensure!(made.success(), "initdb failed");
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut postgres = command("postgres", &format!("-D data -F -h 127.0.0.1 -p {port} -k"));
        let process = postgres.arg(folder.path()).spawn()?;
        let mut create = command("createdb", &format!("-h 127.0.0.1 -p {port} -U app shop"));
        let server = Self {
            process,
            url: format!("postgres://app@127.0.0.1:{port}/shop"),
            _folder: folder,
        };
        let is_up = (0..300).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            create.status().is_ok_and(|status| status.success())
        });
        is_up
            .then_some(Some(server))
            .context("PostgreSQL did not start")
    }

    fn project<'a>(&self, bench: &'a Bench) -> Result<World<'a>> {
        let world = World::new(bench, FILES_PER_FOLDER)?;
        world.sh("echo .env >>.git/info/exclude")?;
        fs::write(
            world.project.join(".env"),
            format!("DATABASE_URL={}\n", self.url),
        )?;
        Ok(world)
    }

    fn sql(&self, world: &World, sql: &str) -> Result<Run> {
        world.time("psql", &["-XAtc", sql, &self.url], "")
    }

    /// The vacuum leaves the server nothing to do in the background.
    fn fill(&self, world: &World, megabytes: usize) -> Result<()> {
        let rows = megabytes * ROWS_PER_MEGABYTE;
        let create = format!(
            "CREATE TABLE orders (id int PRIMARY KEY, total int, token text, note text);
             INSERT INTO orders SELECT n, n % 997, encode(sha512(n::text::bytea), 'hex'),
                 'Please leave it with the neighbour at number ' || n || ', thank you' FROM generate_series(1, {rows}) n"
        );
        self.sql(world, &create)?;
        self.sql(world, "VACUUM ANALYZE").map(drop)
    }

    /// A figure means nothing if guard was not keeping the database.
    fn ensure_saved(&self, world: &World) -> Result<()> {
        let total =
            || Ok::<_, anyhow::Error>(self.sql(world, "SELECT sum(total) FROM orders")?.stdout);
        let before = total()?;
        turn(world, || self.sql(world, "TRUNCATE orders").map(drop))?;
        world
            .guard(&["undo"])
            .context("the database was not saved")?;
        ensure!(total()? == before, "the database did not come back");
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let pid = rustix::process::Pid::from_child(&self.process);
        // This signal stops it at once, with its children.
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::QUIT);
        let _ = self.process.wait();
    }
}
