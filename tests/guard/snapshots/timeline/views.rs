//! `guard status`, `list`, `show` and `diff`.

use serde_json::json;

use crate::sandbox::GUARD;
use crate::snapshots::fingerprint::Fingerprint;
use crate::snapshots::trip::{HOUR, Trip, assert_mentions, noise};

#[test]
fn list_has_turns_with_their_calls() {
    let mut trip = Trip::shop();
    trip.turn("Tidy up\nand more", &["rm draft.txt", "cat README.md"]);
    trip.set_clock(3 * HOUR);
    trip.turn("Write many", &["touch f1 f2 f3 f4 f5 f6"]);
    let listed = trip.guard(&["list"]).ok();
    let order =
        ["\"Write many\"", "6 files", "\"Tidy up\"", "rm draft.txt"].map(|text| listed.find(text));
    assert!(
        order.is_sorted() && order[0].is_some() && !listed.contains("cat "),
        "{listed}"
    );
    let rows = trip.rows(&["--since", "2h"]);
    assert!(
        rows.iter()
            .all(|row| row["prompt"] == "Write many" && row["session"] == "s1")
    );
    assert!(
        rows.iter()
            .any(|row| row["changed"] == json!(["f1", "f2", "f3", "f4", "f5", "f6"]))
    );
}

#[test]
fn each_version_of_a_file_is_listed_once_and_printed() {
    let trip = Trip::shop();
    let commands = [
        "echo two >README.md",
        "touch other",
        "git commit -qam two",
        "echo three >README.md",
        "rm README.md",
    ];
    trip.turn("go", &commands);
    let print = |row: &serde_json::Value| {
        trip.guard(&["show", row["id"].as_str().unwrap(), "--", "README.md"])
            .ok()
    };
    let versions: Vec<_> = trip.rows(&["--", "README.md"]).iter().map(print).collect();
    assert_eq!(versions, ["three\n", "two\n", "README.md one\n"]);
    assert_eq!(trip.guard(&["show", "--", "README.md"]).ok(), "three\n");
    assert_mentions(
        &trip
            .guard(&["show", &trip.id_of("touch other"), "--", "other"])
            .stderr,
        &["holds no file other"],
    );
}

#[test]
fn deleted_code_is_found_by_a_word() {
    let trip = Trip::shop().with("printf 'a\\nfn round_half_even() {}\\n' >money.rs; git add money.rs; git commit -qm money money.rs; echo 'Round_Half notes' >idea");
    trip.turn("go", &["rm idea", "echo gone >money.rs"]);
    let found = trip.guard(&["list", "--grep", "round_half"]).ok();
    let restore = format!(
        "guard restore {} -- money.rs",
        trip.id_of("echo gone >money.rs")
    );
    assert_mentions(
        &found,
        &["money.rs:2", "fn round_half_even()", "idea:1", &restore],
    );
    assert_eq!(trip.rows(&["--grep", "Round_Half"]).len(), 1);
    assert_eq!(trip.rows(&["--grep", "nowhere"]).len(), 0);
}

#[test]
fn no_view_prints_a_secret_or_an_unnamed_ignored_file() {
    let trip =
        Trip::shop().with("echo 'TOKEN=canary-tracked' >.env.production; git add .env.production");
    let token = format!("ghp_{}", "canary".repeat(6));
    let agent = trip.agent("s1");
    agent.prompt(&format!("use {token}"));
    agent.run_program("echo API_KEY=canary-new | tee .env >.env.production; rm var/app.db");
    let id = trip.id_of("some-program");
    let views: [&[&str]; 11] = [
        &["status"],
        &["list"],
        &["list", "--json"],
        &["list", "--grep", "canary"],
        &["list", "--grep", "canary", "--", ".env", ".env.production"],
        &["diff"],
        &["diff", "--", ".env", ".env.production"],
        &["show", &id, "--patch"],
        &["show", &id, "--", ".env"],
        &["show", &id, "--", ".env.production"],
        &["undo", "--dry-run"],
    ];
    for args in views {
        let ran = trip.guard(args);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            !printed.is_empty() && !printed.contains("canary"),
            "{args:?}: {printed}"
        );
    }
    assert_eq!(trip.rows(&["--grep", "canary", "--", ".env"]).len(), 0);
    let named: [&[&str]; 3] = [&["diff"], &["show", &id], &["list", "--grep", "rows"]];
    for args in named {
        assert_mentions(
            &trip.guard(&[args, &["--", "var/app.db"]].concat()).ok(),
            &["rows canary"],
        );
    }
}

#[test]
fn git_applies_the_diff_in_both_directions() {
    let trip = Trip::shop().with("seq 100 >long; printf 'a\\r\\nb\\rc\\n\\377' >odd; echo x >'two words'; : >empty; ln -s long link; echo x >kind");
    trip.write("binary", [&[0][..], &noise(500)].concat());
    let agent = trip.agent("s1");
    let before = Fingerprint::of_files(&trip.project);
    agent.prompt("go");
    agent.run_program(r#"sed -i '1d; 20s/$/x/; 50a new
        100d' long; printf 'a\r\nb\rd\n\376\n' >odd; printf y >'two words'; rm empty draft.txt; : >blank; ln -sf odd link; ln -sf long kind
        chmod -x tools/run.sh; printf '\0\1' >>binary; printf '\0' >new.bin; echo x >$'q"uo\te'; echo '-- a' >>README.md"#);
    let after = Fingerprint::of_files(&trip.project);
    trip.sh(&format!(
        "'{GUARD}' diff >$TMPDIR/patch; git apply -R $TMPDIR/patch"
    ));
    before.assert_same(
        &Fingerprint::of_files(&trip.project),
        "after the reverse patch",
    );
    trip.sh("git apply $TMPDIR/patch");
    after.assert_same(&Fingerprint::of_files(&trip.project), "after the patch");
}

#[test]
fn diff_is_of_the_last_turn_or_of_what_is_named() {
    let trip = Trip::shop();
    trip.turn("first", &["echo a >a"]);
    trip.turn("second", &["echo b >b", "echo c >c"]);
    let files = |args: &[&str]| -> String {
        let patch = trip.guard(&[&["diff"], args].concat()).ok();
        patch
            .lines()
            .filter_map(|line| line.strip_prefix("+++ b/"))
            .collect()
    };
    let id = trip.id_of("echo b >b");
    assert_eq!(
        [
            files(&[]),
            files(&[&id]),
            files(&[&id, "--turn"]),
            files(&["--", "c"]),
            files(&["--since", "1h"])
        ],
        ["bc", "b", "bc", "c", "abc"]
    );
    assert_eq!(
        trip.guard(&["diff", &id, "--stat"]).ok(),
        "b  +1  -0  new\n1 file changed, 1 line added, 0 removed\n"
    );
}

#[test]
fn pager_and_colour_are_for_a_terminal_only() {
    let mut trip = Trip::shop();
    trip.turn("go", &["printf 'a\\033]0;title\\007\\n' >a"]);
    trip.env.extend([
        ("TERM".into(), "xterm".into()),
        ("PAGER".into(), "sed s/^/paged:/".into()),
    ]);
    assert!(trip.guard(&["diff"]).ok().starts_with("diff --git"));
    if let Some(shown) = trip.on_a_terminal("diff", "") {
        assert_mentions(&shown, &["paged:\x1b[32m+a"]);
        assert!(!shown.contains('\x07'));
    }
}

#[test]
fn status_names_what_is_not_covered_and_the_last_turn() {
    let trip = Trip::shop().with_limits(json!({ "maxBytes": 100_000 }));
    assert_mentions(&trip.guard(&["status"]).ok(), &["no hook has looked"]);
    trip.write("huge.bin", noise(200_000));
    trip.turn("Tidy up", &["rm draft.txt"]);
    assert_mentions(
        &trip.guard(&["status"]).ok(),
        &[
            "Not covered",
            "huge.bin",
            "\"Tidy up\"",
            "1 file (draft.txt)",
            "Vault",
        ],
    );
    let line = trip.guard(&["status", "--line"]).ok();
    assert!(
        line.starts_with("guard: saved just now, 1 path not covered") && line.lines().count() == 1,
        "{line}"
    );
}

#[test]
fn bash_completes_ids() {
    let trip = Trip::shop();
    let id = trip.snapshot();
    let complete = |words: &str| {
        trip.sh(&format!("PATH=$(dirname '{GUARD}'):$PATH; eval \"$(guard completions bash)\"; set +e
            COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _guard_with_ids guard \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo ${{COMPREPLY[@]}}"))
    };
    for verb in ["undo", "redo", "rewind"] {
        assert_eq!(complete(&format!("guard {verb} {}", &id[..2])).trim(), id);
    }
    assert!(!complete("guard undo --lines ''").contains(&id));
    assert_eq!(complete("guard undo --dr").trim(), "--dry-run");
    assert!(!complete("guard restore -- ''").contains(&id));
}

#[test]
fn values_of_secret_files_stay_out_of_prompts_commands_and_backups() {
    let trip = Trip::shop().with("echo API_KEY=made-up-value-1 >.env");
    let agent = trip.agent("s1");
    agent.prompt("use made-up-value-1 for it");
    agent.call("touch new; : made-up-value-1");
    agent.run_program("cp .env .env-old; echo _authToken=made-up-value-1 >.npmrc.bak");
    for args in [
        &["list", "--json"][..],
        &["diff"],
        &["list", "--grep", "made-up"],
    ] {
        let shown = trip.guard(args).ok();
        assert!(!shown.contains("value-1"), "{shown}");
    }
    assert_eq!(trip.rows(&[])[0]["prompt"], "use [masked:API_KEY] for it");
}

#[test]
fn list_fits_a_narrow_terminal() {
    let trip = Trip::shop();
    let name = "a-file-with-a-name-that-is-long-enough-to-fill-a-column";
    trip.turn("write", &[&format!("touch {name}")]);
    trip.agent("s1").write("src/short.rs", "new\n");
    assert!(trip.guard(&["list"]).ok().contains("Write src/short.rs"));
    let narrow = "--version; stty cols 80; NO_COLOR=1 PAGER=cat";
    let list = format!("{narrow} '{}' list", crate::sandbox::GUARD);
    if let Some(shown) = trip.on_a_terminal(&list, "") {
        let widest = shown.lines().map(|line| line.chars().count()).max();
        assert_eq!(widest, Some(80), "{shown}");
    }
}
