//! Snapshots that earlier builds stored. Every later build must restore them.

use serde_json::json;

use super::trip::Trip;
use crate::sandbox::fixture;

/// Each folder was written by `fixtures/snapshots/record.sh`.
const VERSIONS: [&str; 1] = ["v1"];

#[test]
fn every_stored_version_is_restored() {
    for version in VERSIONS {
        let stored = fixture("snapshots").join(version);
        let trip = Trip::empty().with_limits(json!({ "keepDays": 100_000 }));
        trip.sh(&format!(
            "git init -qb main; git fetch -qu {stored:?}/repository.bundle 'refs/*:refs/*'
            git reset -q --hard; mkdir -p {vault:?}; cp -R {stored:?}/vault/. {vault:?}",
            vault = trip.vault()
        ));
        trip.restore(&[&trip.ids("override")[0]]).ok();
        let state = trip.sh(&format!("sh {:?}", fixture("snapshots/state.sh")));
        assert_eq!(state, trip.read(stored.join("state.txt")), "{version}");
    }
}
