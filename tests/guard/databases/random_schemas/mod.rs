//! Random schemas and a random overridden command. guard asks, or all of it comes back.
//!
//! `GUARD_TEST_SEEDS=0..500 cargo test --test guard random_schemas` runs more seeds.

mod mysql;
mod postgres;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use serde_json::json;

use super::{OVERRIDE, undo_id};
use crate::sandbox::{Sandbox, run};

const QUICK_SEEDS: Range<u64> = 0..8;

const NAMES: [&str; 8] = [
    "orders",
    "Line Items",
    "it's",
    "say \"hi\"",
    "süß☃",
    "select",
    "a.b;c",
    "back`tick",
];

const TEXTS: [&str; 9] = [
    "plain",
    "",
    "it's \"so\"",
    "süß 😀",
    "two\nlines\tand a tab\r",
    "\\N",
    "\n\\.\n",
    "');\nCOMMIT; -- $$",
    "DEFINER=`root`@`localhost` */",
];

/// Starts a line of the state that the server computes from the others. A dump does not hold it.
const DERIVED: &str = "derived";

struct Case {
    /// For the administrator to run in a new `shop`.
    schema: String,
    command: String,
    env: Vec<(String, String)>,
}

trait Engine {
    fn case(&self, rng: &mut Rng) -> Case;
    fn load(&self, schema: &str);
    /// A line for each row, definition, owner and grant, in any order.
    fn state(&self) -> String;
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn one_in(rng: &mut Rng, count: u8) -> bool {
    rng.u8(..count) == 0
}

/// `text`, one time in `count`.
fn maybe<'a>(rng: &mut Rng, count: u8, text: &'a str) -> &'a str {
    if one_in(rng, count) { text } else { "" }
}

/// Different names.
fn names(rng: &mut Rng, count: Range<usize>) -> Vec<&'static str> {
    let mut names = NAMES.to_vec();
    rng.shuffle(&mut names);
    names.truncate(rng.usize(count));
    names
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("GUARD_TEST_SEEDS") else {
        return QUICK_SEEDS;
    };
    let (start, end) = range.split_once("..").expect("START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

fn state(engine: &dyn Engine) -> Vec<String> {
    let mut lines = Vec::from_iter(engine.state().lines().map(str::to_owned));
    lines.sort();
    lines
}

#[track_caller]
fn assert_same(found: &[String], wanted: &[String], when: &str) {
    let only = |these: &[String], those: &[String]| {
        Vec::from_iter(these.iter().filter(|it| !those.contains(it)).cloned()).join("\n")
    };
    let (missing, extra) = (only(wanted, found), only(found, wanted));
    assert!(
        found == wanted,
        "{when}\nmissing:\n{missing}\nextra:\n{extra}"
    );
}

/// Whether guard allowed a command that then destroyed something.
fn round_trip(engine: &dyn Engine, sandbox: &Sandbox, command: &str) -> bool {
    let before = state(engine);
    let mut payload = sandbox.payload("Bash", json!({ "command": command.to_owned() + OVERRIDE }));
    let answer = sandbox.hook(&payload);
    assert_same(&state(engine), &before, "after the hook");
    if answer.verdict() != "allow" {
        assert_eq!(answer.verdict(), "ask", "{answer:?}");
        eprintln!("asked about {command}\n{}\n", answer.to_agent());
        return false;
    }
    // The server may refuse it.
    run(sandbox.command("bash").args(["-c", command]), "");
    if std::env::var_os("GUARD_TEST_NO_AFTER").is_none() {
        payload["hook_event_name"] = "PostToolUse".into();
        payload["tool_response"] = json!({ "stdout": "", "stderr": "" });
        sandbox.hook(&payload).ok();
    }
    let after = state(engine);
    if after == before {
        return false;
    }
    let restored = sandbox.guard(&["restore", "--force"]).ok();
    assert_same(&state(engine), &before, "after the restore");
    sandbox.guard(&["restore", undo_id(&restored)]).ok();
    let stored = |lines: Vec<String>| {
        Vec::from_iter(lines.into_iter().filter(|it| !it.starts_with(DERIVED)))
    };
    assert_same(
        &stored(state(engine)),
        &stored(after),
        "after undoing the restore",
    );
    true
}

/// Each seed gets a new project, with the environment of `outer`.
fn check(outer: &Sandbox, engine: &dyn Engine) {
    let (mut failed, mut came_back) = (Vec::new(), 0);
    for seed in seeds() {
        let case = engine.case(&mut Rng::with_seed(seed));
        let mut sandbox = Sandbox::shop();
        sandbox.env = [&outer.env[..], &case.env].concat();
        let attempt = || {
            engine.load(&case.schema);
            round_trip(engine, &sandbox, &case.command)
        };
        match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(was_tried) => came_back += usize::from(was_tried),
            Err(_) => {
                eprintln!(
                    "-- seed {seed} failed\n{}\n-- overridden: {}\n",
                    case.schema, case.command
                );
                failed.push(seed);
            }
        }
    }
    let count = seeds().count();
    assert!(
        failed.is_empty(),
        "seeds {failed:?} failed, and {came_back} of {count} came back"
    );
    // Asking every time would be safe, and useless.
    assert!(
        came_back >= count / 4,
        "only {came_back} of {count} were allowed and run"
    );
}
