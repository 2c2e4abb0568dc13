//! Trials of what guard is for: denying, restoring after an override, and undoing a turn.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::project::{APP, Project};
use super::trial::Trial;
use crate::platform::disk;

pub const DENYING: &[Trial] = &[
    Trial::new(
        "destructive commands and secrets are denied, and ordinary work is not",
        denials,
    ),
    Trial::new("a deeply nested command is stopped", deep_nesting),
    Trial::new("a full log is set aside for a new one", log_rotation),
    Trial::new("a new hook entry denies, and is protected", installed_hook),
];

pub const RESTORING: &[Trial] = &[
    Trial::new(
        "staged and unstaged edits come back after `git reset --hard`",
        hard_reset,
    ),
    Trial::new(
        "untracked and ignored files come back after `git clean -fdx`",
        clean,
    ),
    Trial::new(
        "a branch and a stash come back after `git gc`",
        branch_and_stash,
    ),
    Trial::new("a deleted .git folder comes back", git_folder),
    Trial::new(
        "a folder outside the project comes back",
        outside_the_project,
    ),
    Trial::new("what a script deleted is named, and comes back", script),
    Trial::new(
        "a large file comes back from a manual snapshot",
        manual_snapshot,
    ),
    Trial::new("old snapshots are pruned with their refs", pruning),
];

pub const UNDOING: &[Trial] = &[
    Trial::new("a turn with a commit is undone", turn_with_commit),
    Trial::new(
        "undo keeps a later edit, and redo puts the turn back",
        merging,
    ),
];

const NOTE: &str = "notes/día 1.md";

/// Staged, unstaged, untracked and ignored.
fn leave_work(project: &Project) -> Result<()> {
    project.write(APP, "staged\r\n")?;
    project.git(&["add", "-A"])?;
    project.write(APP, "edited\r\n")?;
    project.write(NOTE, "draft\n")?;
    project.write(".env", "PORT=4100\n")
}

fn denials(project: &Project) -> Result<()> {
    leave_work(project)?;
    for (command, rule) in [
        ("git reset --hard", Some("git.reset-hard")),
        ("rm -rf src", Some("files.rm-rf")),
        ("git status", None),
        ("rm -rf node_modules", None),
        ("echo x >/dev/null", None),
    ] {
        project.expect_verdict(command, rule)?;
    }
    let rule = project.rule_against("Read", json!({ "file_path": project.path(".env") }))?;
    ensure!(
        rule.as_deref() == Some("secrets.env-file"),
        "reading .env was not denied"
    );
    ensure!(
        project.guard(&["log"])?.contains("git.reset-hard"),
        "the log lacks a denial"
    );
    Ok(())
}

/// Systems give a program stacks of different sizes.
fn deep_nesting(project: &Project) -> Result<()> {
    for depth in [30, 60, 95, 1000] {
        for (opening, closing) in [("echo $(", ")"), ("if true; then ", "; fi")] {
            let command = opening.repeat(depth) + "git reset --hard" + &closing.repeat(depth);
            let objection = project
                .bench
                .objection_to("Bash", json!({ "command": command }))?;
            ensure!(objection.is_some(), "it ran {depth} levels deep");
        }
    }
    Ok(())
}

fn log_rotation(project: &Project) -> Result<()> {
    project.verdict("git reset --hard")?;
    let mut files = disk::walk(&project.bench.home)?.into_iter();
    let (log, _) = files
        .find(|(path, _)| path.ends_with("log.jsonl"))
        .context("there is no log")?;
    let line = fs::read(&log)?;
    fs::write(&log, line.repeat(1_100_000 / line.len().max(1)))?;
    project.verdict("git clean -fd")?;
    ensure!(
        fs::read_to_string(&log)?.lines().count() == 1,
        "the log grew on"
    );
    Ok(())
}

fn installed_hook(project: &Project) -> Result<()> {
    project.guard(&["install", "claude"])?;
    project.guard(&["doctor"])?;
    project.expect_verdict("rm ~/.claude/settings.json", Some("guard.hooks"))?;
    project.guard(&["uninstall", "claude", "--purge", "--yes"])?;
    let files = disk::walk(&project.bench.home)?.into_iter();
    let mut left =
        files.filter(|(path, stat)| !stat.is_folder() && !path.starts_with(&project.bench.project));
    ensure!(
        left.next().is_none(),
        "`guard uninstall --purge` left a file"
    );
    Ok(())
}

fn hard_reset(project: &Project) -> Result<()> {
    leave_work(project)?;
    project.expect_round_trip(
        || project.overriding_git(&["reset", "--hard"]),
        &["restore"],
    )
}

fn clean(project: &Project) -> Result<()> {
    leave_work(project)?;
    project.expect_round_trip(|| project.overriding_git(&["clean", "-fdx"]), &["restore"])
}

fn branch_and_stash(project: &Project) -> Result<()> {
    leave_work(project)?;
    project.git(&["stash"])?;
    project.git(&["branch", "team/topic", &project.loose_commit("only here")?])?;
    for command in [&["branch", "-D", "team/topic"][..], &["stash", "clear"]] {
        let destroy = || {
            project.overriding_git(command)?;
            project.git(&["reflog", "expire", "--expire-unreachable=now", "HEAD"])?;
            project.git(&["gc", "-q", "--prune=now"]).map(drop)
        };
        project.expect_round_trip(destroy, &["restore"])?;
    }
    Ok(())
}

fn git_folder(project: &Project) -> Result<()> {
    leave_work(project)?;
    let before = project.state()?;
    project.overriding("rm -rf .git", || project.remove(".git"))?;
    project.guard(&["restore"])?;
    project.expect_state(&before, "guard restore")
}

fn outside_the_project(project: &Project) -> Result<()> {
    project.write("../other/a/b.txt", "only copy\n")?;
    let destroy = || project.overriding("rm -rf ../other", || project.remove("../other"));
    project.expect_round_trip(destroy, &["restore"])
}

fn script(project: &Project) -> Result<()> {
    leave_work(project)?;
    let destroy = || {
        let effect = || {
            [".env", "notes"]
                .iter()
                .try_for_each(|it| project.remove(it))
        };
        let said = project.bench.call("node seed.js", effect)?;
        ensure!(
            said.contains("guard restore"),
            "guard did not name the loss"
        );
        Ok(())
    };
    project.expect_round_trip(destroy, &["restore"])
}

fn manual_snapshot(project: &Project) -> Result<()> {
    leave_work(project)?;
    project.write("big.bin", "0123456789abcde\n".repeat(2_200_000))?;
    project.guard(&["snapshot"])?;
    let snapshots = project.snapshots()?;
    let id = snapshots
        .first()
        .and_then(|it| it["id"].as_str())
        .context("it is not listed")?;
    ensure!(
        project.guard(&["show", id])?.contains("app.ts"),
        "`guard show` lacks a file"
    );
    let destroy = || {
        ["notes", "big.bin"]
            .iter()
            .try_for_each(|it| project.remove(it))?;
        project.guard(&["prune"]).map(drop)
    };
    project.expect_round_trip(destroy, &["restore", id, "--", NOTE, "big.bin"])
}

fn pruning(project: &Project) -> Result<()> {
    let has_ref =
        || Ok::<_, anyhow::Error>(project.git(&["for-each-ref"])?.contains("refs/guard/"));
    leave_work(project)?;
    project.overriding_git(&["reset", "--hard"])?;
    ensure!(has_ref()?, "the override wrote no ref");
    let mut prune = Project::guard_command(&["prune"])?;
    prune.env("GUARD_TEST_CLOCK_OFFSET", (100 * 86_400).to_string());
    project.bench.run(&mut prune, "").context("guard prune")?;
    ensure!(
        project.snapshots()?.is_empty(),
        "a snapshot is still listed"
    );
    ensure!(!has_ref()?, "a ref is left");
    let packs = disk::list(&project.path(".git/objects/pack"))?;
    ensure!(
        !packs
            .iter()
            .any(|it| it.to_string_lossy().starts_with("pack-")),
        "a pack is left"
    );
    Ok(())
}

fn turn_with_commit(project: &Project) -> Result<()> {
    leave_work(project)?;
    let work = || {
        project.write(APP, "the agent's\n")?;
        project.write("src/new.ts", "new\n")?;
        project.remove("notes")?;
        project.commit()
    };
    let turn = || {
        project.turn("node tidy.js", work)?;
        ensure!(
            project.guard(&["diff"])?.contains("+++ b/src/new.ts"),
            "`guard diff` lacks a file"
        );
        Ok(())
    };
    project.expect_round_trip(turn, &["undo"])
}

fn merging(project: &Project) -> Result<()> {
    let write =
        |first: &str, last: &str| project.write(APP, format!("{first}\n1\n2\n3\n4\n{last}\n"));
    write("old", "mine")?;
    let undone = project.state()?;
    write("old", "old")?;
    project.turn("node edit.js", || write("the agent's", "old"))?;
    write("the agent's", "mine")?;
    let redone = project.state()?;
    project.guard(&["undo"])?;
    project.expect_state(&undone, "guard undo")?;
    project.guard(&["redo"])?;
    project.expect_state(&redone, "guard redo")
}
