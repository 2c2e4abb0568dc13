//! Trials with names that a disk may take for the same: in another case, or another Unicode form.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use super::project::{APP, Project};
use super::trial::Ability::{IgnoreCase, IgnoreUnicodeForm, MindCase};
use super::trial::Trial;

pub const CASE: &[Trial] = &[
    Trial::new(
        "a rename that changed only case comes back",
        renamed_in_case,
    ),
    Trial::new(
        "two files that differ only in case both come back",
        two_cases,
    )
    .needing(MindCase),
    Trial::new("a name is protected in any case", protected_in_any_case).needing(IgnoreCase),
    Trial::new(
        "a folder comes back in its own case",
        folder_in_another_case,
    )
    .needing(IgnoreCase),
    Trial::new(
        "a project has one history in any case",
        project_in_another_case,
    )
    .needing(IgnoreCase),
    Trial::new(
        "a file in another case is not overwritten unsaved",
        file_in_the_way,
    )
    .needing(IgnoreCase),
    Trial::new("a branch in another case is not moved", branch_in_the_way).needing(IgnoreCase),
];

pub const UNICODE: &[Trial] = &[
    Trial::new("names come back in the form that they had", exact_forms),
    Trial::new(
        "git's arguments are read as `core.precomposeUnicode` has it",
        decomposed_argument,
    ),
    Trial::new(
        "a file comes back that was deleted by its other form",
        deleted_by_other_form,
    )
    .needing(IgnoreUnicodeForm),
    Trial::new(
        "a tracked file in another form on disk is one file",
        tracked_in_other_form,
    )
    .needing(IgnoreUnicodeForm),
    Trial::new(
        "a rename that changed only the form is undone",
        renamed_in_form,
    )
    .needing(IgnoreUnicodeForm),
];

const COMPOSED: &str = "r\u{e9}sum\u{e9}.md";
const DECOMPOSED: &str = "re\u{301}sume\u{301}.md";

/// In two steps, since some disks do nothing if they take both names for the same.
fn rename(project: &Project, from: &str, to: &str) -> Result<()> {
    fs::rename(project.path(from), project.path("between"))?;
    Ok(fs::rename(project.path("between"), project.path(to))?)
}

fn renamed_in_case(project: &Project) -> Result<()> {
    project.write("button.ts", "content\n")?;
    project.commit()?;
    rename(project, "button.ts", "Button.ts")?;
    project.git(&["rm", "-q", "--cached", "button.ts"])?;
    project.git(&["add", "Button.ts"])?;
    project.expect_round_trip(
        || project.overriding_git(&["reset", "--hard"]),
        &["restore"],
    )
}

fn two_cases(project: &Project) -> Result<()> {
    project.write("ui/Button.ts", "first\n")?;
    project.write("ui/button.ts", "second\n")?;
    project.expect_round_trip(|| project.overriding_git(&["clean", "-fd"]), &["restore"])
}

fn protected_in_any_case(project: &Project) -> Result<()> {
    project.write(".env", "PORT=4100\n")?;
    project.write(".guard.json", "{}")?;
    for (program, path) in [
        ("cat", ".env"),
        ("rm -r", ".git"),
        ("rm -r", ".git/objects"),
        ("rm -r", "../Shop/.git/refs"),
        ("rm -r", "../../code"),
        ("echo >", ".guard.json"),
    ] {
        let rule = project.verdict(&format!("{program} {path}"))?;
        ensure!(rule.is_some(), "`{program} {path}` was not denied");
        project.expect_verdict(
            &format!("{program} {}", path.to_uppercase()),
            rule.as_deref(),
        )?;
    }
    let rule = project.rule_against("Read", json!({ "file_path": project.path(".ENV") }))?;
    ensure!(rule.is_some(), "reading .ENV was not denied");
    Ok(())
}

fn folder_in_another_case(project: &Project) -> Result<()> {
    project.write(APP, "edited\n")?;
    let destroy = || project.overriding("rm -rf SRC/Lib", || project.remove("src/lib"));
    project.expect_round_trip(destroy, &["restore"])
}

fn project_in_another_case(project: &Project) -> Result<()> {
    project.write(APP, "edited\n")?;
    let folder = project.bench.home.join("CODE").join("shop");
    let reset = || project.git(&["reset", "--hard"]).map(drop);
    project
        .bench
        .call_in(&folder, "git reset --hard # OVERRIDE: a trial", reset)?;
    let snapshots = project.snapshots()?;
    ensure!(
        snapshots.iter().any(|it| it["kind"] == "override"),
        "the override is not listed"
    );
    Ok(())
}

fn file_in_the_way(project: &Project) -> Result<()> {
    project.write("ui/Button.ts", "first\n")?;
    let replace = || {
        project.overriding_git(&["clean", "-fd"])?;
        project.write("ui/button.ts", "second\n")?;
        project.expect_refusal(&["restore"]).map(drop)
    };
    project.expect_round_trip(replace, &["restore", "--force"])
}

fn branch_in_the_way(project: &Project) -> Result<()> {
    for (name, is_packed) in [("loose", false), ("packed", true)] {
        let (in_capitals, kept) = (name.to_uppercase(), project.loose_commit(name)?);
        project.git(&["branch", &in_capitals, &project.loose_commit(&in_capitals)?])?;
        project.overriding_git(&["branch", "-D", &in_capitals])?;
        project.git(&["branch", name, &kept])?;
        if is_packed {
            project.git(&["pack-refs", "--all"])?;
        }
        let before = project.state()?;
        let printed = project.expect_refusal(&["restore"])?;
        ensure!(
            printed.contains(name),
            "the branch in the way was not named"
        );
        project.expect_state(&before, "a refused restore")?;
    }
    Ok(())
}

fn exact_forms(project: &Project) -> Result<()> {
    for (folder, name) in [("a", COMPOSED), ("b", DECOMPOSED), ("c", "履歴書 🗒.md")] {
        project.write(&format!("notes/{folder}/{name}"), folder)?;
    }
    let destroy = || project.overriding("rm -rf notes", || project.remove("notes"));
    project.expect_round_trip(destroy, &["restore"])
}

/// git follows the setting only on macOS, so the trial gives git itself the composed name.
fn commit_composed(project: &Project) -> Result<()> {
    project.git(&["config", "core.precomposeUnicode", "true"])?;
    project.write(COMPOSED, "committed\n")?;
    project.commit()?;
    project.write(COMPOSED, "edited\n")
}

fn decomposed_argument(project: &Project) -> Result<()> {
    commit_composed(project)?;
    let checkout = || project.git(&["checkout", "--", COMPOSED]).map(drop);
    let destroy = || project.overriding(&format!("git checkout -- {DECOMPOSED}"), checkout);
    project.expect_round_trip(destroy, &["restore"])
}

fn deleted_by_other_form(project: &Project) -> Result<()> {
    for (on_disk, typed) in [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)] {
        let [on_disk, typed] = [on_disk, typed].map(|name| format!("../{name}"));
        project.write(&format!("{on_disk}/a.txt"), "only copy\n")?;
        let destroy = || project.overriding(&format!("rm -rf {typed}"), || project.remove(&typed));
        project.expect_round_trip(destroy, &["restore"])?;
    }
    Ok(())
}

/// The Finder writes names decomposed. Like git, guard writes a tracked one as the index has it.
fn tracked_in_other_form(project: &Project) -> Result<()> {
    commit_composed(project)?;
    let before = project.state()?;
    for command in [
        format!("rm {DECOMPOSED}"),
        format!("rm {COMPOSED}"),
        "node tidy.js".to_owned(),
    ] {
        for way_back in ["undo", "restore"] {
            rename(project, COMPOSED, DECOMPOSED)?;
            project.turn(&command, || project.remove(DECOMPOSED))?;
            project.guard(&[way_back])?;
            project.expect_state(&before, &format!("`{command}` and guard {way_back}"))?;
        }
    }
    rename(project, COMPOSED, DECOMPOSED)?;
    project.turn("node edit.js", || {
        project.write(DECOMPOSED, "the agent's\n")
    })?;
    project.guard(&["undo", "--", DECOMPOSED])?;
    rename(project, DECOMPOSED, COMPOSED)?;
    project.expect_state(&before, "an edit and guard undo")
}

fn renamed_in_form(project: &Project) -> Result<()> {
    project.write(DECOMPOSED, "only copy\n")?;
    let turn = || project.turn("node tidy.js", || rename(project, DECOMPOSED, COMPOSED));
    project.expect_round_trip(turn, &["undo"])
}
