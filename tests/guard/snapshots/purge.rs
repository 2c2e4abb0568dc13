//! What `guard uninstall` leaves, and what `--purge` deletes.

use serde_json::json;

use super::trip::{Trip, assert_mentions};
use crate::sandbox::{GUARD, fixture, run};

const PURGE: [&str; 3] = ["uninstall", "--purge", "--yes"];
const SECRET: &str = "q8Zt3vLw0Xr7Kp2Mn5Bc";
const REFS: &str = "git for-each-ref refs/guard; git -C ../other for-each-ref refs/guard";

/// With refs in two repositories, a pin, a log, and a secret in the vault.
fn used() -> Trip {
    let trip = Trip::shop()
        .with("git init -q ../other; cd ../other; git commit -q --allow-empty -m a; echo a >a")
        .with_limits(json!({ "keepDays": 20 }));
    trip.write(".env", format!("API_KEY={SECRET}\n"));
    trip.guard(&["install", "claude"]).ok();
    trip.guard(&["env", "set", "PORT=1"]).ok();
    trip.prompt();
    trip.call("echo $API_KEY");
    let id = trip.destroy_watched("git clean -fdx").id;
    trip.guard(&["pin", &id]).ok();
    trip.sh(&format!("cd ../other; '{GUARD}' snapshot"));
    assert_eq!(trip.sh(REFS).lines().count(), 2);
    assert_ne!(holders_of_the_secret(&trip), "");
    trip
}

fn holders_of_the_secret(trip: &Trip) -> String {
    trip.sh(&format!("grep -rl {SECRET} ~ || true"))
}

fn is_hooked(trip: &Trip) -> bool {
    trip.home.join(".claude/settings.json").exists()
}

#[test]
fn uninstall_says_what_stays_and_where() {
    let trip = used();
    let said = trip.guard(&["uninstall"]).ok();
    let [vault, config] = [trip.vault(), trip.user_config()].map(|it| it.display().to_string());
    assert_mentions(
        &said,
        &[
            &vault,
            "secrets",
            "shop/.git  (1 ref",
            "other/.git  (1 ref",
            &config,
            "guard uninstall --purge",
        ],
    );
    trip.restore(&[]).ok();
    assert_mentions(&trip.read(".env"), &[SECRET]);
}

#[test]
fn purge_leaves_no_copy_and_harms_no_work() {
    let trip = used();
    let before = trip.fingerprint();
    trip.guard(&PURGE).ok();
    assert!(!trip.vault().exists() && !is_hooked(&trip) && trip.user_config().exists());
    assert_eq!(trip.sh(REFS) + &holders_of_the_secret(&trip), "");
    assert_eq!(
        trip.sh("find .git ../other/.git -name '*guard*' -o -name '*.pack'"),
        ""
    );
    assert_eq!(trip.fingerprint(), before);
    trip.fsck();
    trip.guard(&["uninstall", "--purge"]).ok();
    assert!(!trip.vault().exists());
}

#[test]
fn without_a_yes_nothing_changes() {
    let trip = used();
    let ran = run(trip.command(GUARD).args(&PURGE[..2]), "y\n");
    assert_eq!(ran.code, Some(1));
    assert_mentions(&ran.stderr, &["--yes"]);
    let Some(shown) = trip.on_a_terminal("uninstall --purge || echo exit $?", "\n") else {
        return;
    };
    assert_mentions(&shown, &["other/.git", "Nothing was changed", "exit 1"]);
    assert!(is_hooked(&trip) && trip.sh(REFS).lines().count() == 2);
    trip.on_a_terminal("uninstall --purge", "y\n");
    assert!(!is_hooked(&trip) && !trip.vault().exists());
}

#[test]
fn what_it_cannot_reach_or_does_not_own_is_left_and_named() {
    let trip = used().with("mv ../other ../moved");
    trip.write(trip.vault().join("notes.txt"), "mine\n");
    let said = trip.guard(&PURGE).ok();
    assert_mentions(&said, &["repository that was at", "not guard's"]);
    assert_eq!(trip.sh(&format!("ls {:?}", trip.vault())), "notes.txt\n");
    trip.sh(&format!("cd ../moved; '{GUARD}' uninstall --purge --yes"));
    assert_eq!(trip.sh("git -C ../moved for-each-ref refs/guard"), "");
}

#[test]
fn a_moved_repository_and_another_projects_hook_are_named() {
    let trip = used().with("mv ../other ../moved");
    trip.guard(&["install", "codex", "--project"]).ok();
    let said = trip.sh(&format!("cd; '{GUARD}' uninstall"));
    let hooked = format!("in each of these projects:\n  {}\n", trip.project.display());
    assert_mentions(&said, &["repository that was at", &hooked]);
}

#[test]
fn what_git_has_repacked_is_named_with_the_command_that_drops_it() {
    let trip = Trip::shop().with("echo private >settings.json");
    let blob = trip.sh("git hash-object settings.json");
    trip.snapshot();
    trip.sh("git gc -q; rm settings.json");
    let said = trip.guard(&PURGE).ok();
    let (_, command) = said.split_once("at once with: ").expect(&said);
    let has_blob = format!("git cat-file -t {} || true", blob.trim());
    assert_eq!(trip.sh(&has_blob), "blob\n");
    trip.sh(command.lines().next().unwrap());
    assert_eq!(trip.sh(&has_blob), "");
}

#[test]
fn a_vault_behind_a_link_is_emptied_and_still_works() {
    let trip = Trip::shop();
    let vault = trip.vault();
    trip.sh(&format!(
        "mkdir -p ~/disk {:?}; ln -s ~/disk {vault:?}",
        vault.parent().unwrap()
    ));
    trip.snapshot();
    trip.guard(&PURGE).ok();
    assert_eq!(trip.sh("ls -A ~/disk"), "");
    trip.snapshot();
}

#[test]
fn the_vault_of_each_earlier_format_is_purged() {
    for version in ["v1", "v2"] {
        let (trip, stored) = (Trip::empty(), fixture("snapshots").join(version));
        trip.sh(&format!(
            "git init -qb main; git fetch -qu {stored:?}/repository.bundle 'refs/*:refs/*'
            mkdir -p {vault:?}; cp -R {stored:?}/vault/. {vault:?}",
            vault = trip.vault()
        ));
        trip.guard(&PURGE).ok();
        assert!(!trip.vault().exists(), "{version}");
        assert_eq!(trip.sh("git for-each-ref refs/guard"), "");
    }
}

#[test]
fn an_agent_is_denied_it_and_an_override_only_asks() {
    let trip = Trip::shop();
    for command in [
        "guard uninstall --purge --yes",
        "echo y | guard uninstall claude --purge",
    ] {
        let ran = trip.ask(command);
        assert_eq!(ran.verdict(), "deny");
        assert_mentions(&ran.to_agent(), &["guard.snapshots"]);
        assert_eq!(trip.ask_override(command).verdict(), "ask");
    }
}

#[test]
fn a_config_in_the_vault_is_not_passed_over_in_silence() {
    let trip = Trip::shop();
    trip.write(trip.vault().join("config.json"), "{}");
    let report = trip.guard(&["doctor"]).stdout;
    assert_mentions(
        &report,
        &[
            "config.json is not read: move it to",
            trip.user_config().to_str().unwrap(),
        ],
    );
    trip.guard(&PURGE).ok();
    assert!(trip.vault().join("config.json").exists());
}
