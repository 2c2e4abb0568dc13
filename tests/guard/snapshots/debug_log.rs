//! `GUARD_LOG=FILE`.

use serde_json::json;

use super::trip::{Trip, assert_mentions};
use crate::sandbox::{GUARD, run};

#[test]
fn tells_of_rules_looks_and_unshown_errors_but_no_secret() {
    let trip = Trip::shop();
    let (log, token) = (
        trip.root.join("debug.log"),
        format!("ghp_{}", "a1B2".repeat(9)),
    );
    let hook = |command: &str| {
        let payload = trip.payload("Bash", json!({ "command": command }));
        run(
            trip.command(GUARD).arg("hook").env("GUARD_LOG", &log),
            payload.to_string(),
        )
        .reply();
    };
    hook(&format!("TOKEN={token} git reset --hard"));
    hook(&format!("./deploy --token {token}"));
    trip.sh(&format!(
        "cd {:?}; rm v3/counter; mkdir v3/counter",
        trip.vault()
    ));
    hook("./tool");
    let text = trip.read(&log);
    assert_mentions(
        &text,
        &[
            "rule git.reset-hard fired",
            "checkpoint look at",
            "saved after",
            "not shown, at src/",
        ],
    );
    assert!(!text.contains(&token) && !text.contains("canary"), "{text}");
}
